//! Samples by the levels of a factor.

use std::hash::Hash;

use rustc_hash::FxHashMap;

/// The positions in `factor` of each level.
pub fn members(factor: impl IntoIterator<Item = Option<usize>>) -> Vec<Vec<usize>> {
    let mut members: Vec<Vec<usize>> = Vec::new();
    for (at, level) in factor.into_iter().enumerate() {
        if let Some(level) = level {
            members.resize(members.len().max(level + 1), Vec::new());
            members[level].push(at);
        }
    }
    members
}

/// A code for each key, counted from 0 in the order in which the keys first appear.
pub fn codes<K: Hash + Eq>(keys: impl IntoIterator<Item = K>) -> Vec<usize> {
    let mut seen = FxHashMap::default();
    let code = |key| {
        let next = seen.len();
        *seen.entry(key).or_insert(next)
    };
    keys.into_iter().map(code).collect()
}

/// For each of `count` items, the first item that a chain of `links` joins it to.
pub fn linked(count: usize, links: impl IntoIterator<Item = (usize, usize)>) -> Vec<usize> {
    fn first_of(sets: &[usize], mut at: usize) -> usize {
        while sets[at] != at {
            at = sets[at];
        }
        at
    }
    let mut sets: Vec<usize> = (0..count).collect();
    for (a, b) in links {
        let (a, b) = (first_of(&sets, a), first_of(&sets, b));
        sets[a.max(b)] = a.min(b);
    }
    (0..count).map(|at| first_of(&sets, at)).collect()
}

/// The number of ordered pairs of items that share a code.
pub fn pairs_alike(codes: &[usize]) -> f64 {
    let groups = members(codes.iter().copied().map(Some));
    groups.iter().map(|each| each.len().pow(2) as f64).sum()
}

/// A code for each combination of cells in some columns of this many rows.
pub fn combined<'a>(
    rows: usize,
    columns: impl IntoIterator<Item = &'a [Option<usize>]>,
) -> Vec<usize> {
    let join = |so_far: Vec<usize>, cells: &[Option<usize>]| {
        codes(so_far.into_iter().zip(cells.iter().copied()))
    };
    columns.into_iter().fold(vec![0; rows], join)
}

/// The share of the variance of the indicators of `cells` that `by` explains, and that share
/// beyond what chance gives so many levels.
pub fn explained(cells: &[Option<usize>], by: &[Option<usize>]) -> (f64, f64) {
    let pairs = Vec::from_iter(
        cells
            .iter()
            .zip(by)
            .filter_map(|(&cell, &level)| cell.zip(level)),
    );
    let (count, groups) = (
        pairs.len() as f64,
        members(pairs.iter().map(|each| Some(each.1))),
    );
    let spread =
        |codes: Vec<usize>| codes.len() as f64 - pairs_alike(&codes) / codes.len().max(1) as f64;
    let total = spread(pairs.iter().map(|each| each.0).collect());
    let within: f64 = groups
        .iter()
        .map(|rows| spread(codes(rows.iter().map(|&at| pairs[at].0))))
        .sum();
    let (left, levels) = (
        within / total.max(1e-9),
        groups.iter().filter(|rows| !rows.is_empty()).count() as f64,
    );
    let beyond = if count > levels {
        1.0 - left * (count - 1.0) / (count - levels)
    } else {
        0.0
    };
    (1.0 - left, beyond.max(0.0))
}
