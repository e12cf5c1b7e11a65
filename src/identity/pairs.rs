//! Making, reading and adding symmetric tables of pairs.

use rustc_hash::FxHashMap;

use super::genotypes::CLEAR;
use crate::posterior::Pairs;

/// The pairs of a subject with more samples are too many to list.
pub const MAX_REPEATS: usize = 256;

/// Every pair of these positions, in their order.
pub fn pairs_among(own: &[usize]) -> impl Iterator<Item = (usize, usize)> {
    (0..own.len()).flat_map(move |at| own[..at].iter().map(move |&first| (first, own[at])))
}

/// A table that says nothing.
pub fn unknown(samples: usize) -> Pairs {
    symmetric([], vec![0.0; samples], false)
}

/// A table that lists each of these pairs, which are distinct, in both directions.
pub fn symmetric(
    pairs: impl IntoIterator<Item = ((usize, usize), f32)>,
    unlisted: Vec<f32>,
    is_known: bool,
) -> Pairs {
    let mut listed = vec![Vec::new(); unlisted.len()];
    for ((a, b), ratio) in pairs {
        listed[a].push((b, ratio));
        listed[b].push((a, ratio));
    }
    for list in &mut listed {
        list.sort_unstable_by_key(|&(other, _)| other);
    }
    Pairs {
        listed,
        unlisted,
        is_known,
    }
}

/// The lower position first.
pub fn ordered(a: usize, b: usize) -> (usize, usize) {
    (a.min(b), a.max(b))
}

/// Any entry of a table that [`symmetric`] made.
pub fn entry(pairs: &Pairs, a: usize, b: usize) -> f32 {
    let (list, unlisted) = (&pairs.listed[a], &pairs.unlisted);
    let found = list.binary_search_by_key(&b, |&(other, _)| other);
    found.map_or(unlisted[a].max(unlisted[b]), |at| list[at].1)
}

/// The table of expression and of genotypes. No likeness of profiles offsets a clear mismatch.
pub fn sum(first: &Pairs, second: &Pairs) -> Pairs {
    let mut sums = FxHashMap::default();
    for (a, list) in [first, second]
        .iter()
        .flat_map(|table| table.listed.iter().enumerate())
    {
        for &(b, _) in list.iter().filter(|&&(b, _)| a < b) {
            let (alike, known) = (entry(first, a, b), entry(second, a, b));
            sums.insert(
                (a, b),
                known
                    + if known <= -CLEAR {
                        alike.min(0.0)
                    } else {
                        alike
                    },
            );
        }
    }
    let unlisted = first.unlisted.iter().zip(&second.unlisted);
    let is_known = first.is_known || second.is_known;
    symmetric(sums, unlisted.map(|(a, b)| a + b).collect(), is_known)
}
