//! Samples by the levels of a factor.

use std::collections::HashMap;
use std::hash::Hash;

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
    let mut seen = HashMap::new();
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
