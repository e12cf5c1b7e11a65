//! The Mann-Whitney comparison of two classes, gene by gene.
//!
//! A gene's *lead* is the number of pairs in which the positive sample is higher, less the number
//! in which it is lower. Ties add nothing, and `AUC = ½ + lead / (2 n₊ n₋)`.
//!
//! Several genes are sorted side by side by one sorting network, so no step has a branch.

use multiversion::multiversion;
use ndarray::{ArrayView2, s};

use super::classes::Classes;
use super::matrix::row;
use crate::error::require_finite;

/// Genes handled side by side: enough to fill the vector units, few enough to stay in cache.
const LANES: usize = 32;
const SIGN: u64 = 1 << 63;
/// Keys are given to 512 exponents, from 2⁻²⁵⁶ up, which leaves a bit free for the sample's class.
/// The pairs of a gene with a value outside them are counted one by one.
const SMALLEST: u64 = (1023 - 256) << 52;
const SIZES: u64 = 512 << 52;

#[derive(Clone, Copy)]
#[repr(align(64))]
struct Lanes([f64; LANES]);

/// The lead of every gene, or `None` if a value is not finite.
#[multiversion(targets("x86_64+avx512f+avx512dq+avx512vl", "x86_64+avx2"))]
pub(super) fn leads(x: ArrayView2<f64>, classes: &Classes) -> Option<Vec<f64>> {
    let with_class = |(i, sign): (usize, f64)| (row(x, i), u64::from(sign > 0.0));
    let samples: Vec<_> = classes.members().into_iter().map(with_class).collect();
    let mut tile = vec![Lanes([0.0; LANES]); samples.len()];
    let network = sorting_network(samples.len());
    let mut leads = vec![0.0; x.ncols()];
    for (index, leads) in leads.chunks_mut(LANES).enumerate() {
        let start = index * LANES;
        if fill_with_keys(&mut tile, &samples, start) {
            sort(&mut tile, &network);
            leads.copy_from_slice(&sorted_leads(&tile)[..leads.len()]);
        } else {
            let genes = x.slice(s![.., start..start + leads.len()]);
            require_finite(genes).ok()?;
            for &sample in &classes.positive {
                add_pairs(leads, 1.0, genes, sample, &classes.negative);
            }
        }
    }
    Some(leads)
}

/// Adds `sign` to a gene's lead for each of `others` that `sample` exceeds, and the opposite for
/// each that exceeds it.
#[multiversion(targets = "simd")]
pub(super) fn add_pairs(
    leads: &mut [f64],
    sign: f64,
    x: ArrayView2<f64>,
    sample: usize,
    others: &[usize],
) {
    let values = row(x, sample);
    for &other in others {
        for ((lead, a), b) in leads.iter_mut().zip(values).zip(row(x, other)) {
            *lead += if a > b { sign } else { 0.0 } - if a < b { sign } else { 0.0 };
        }
    }
}

/// Turns the genes from `start` on into keys that order as the values do and end in the class's
/// bit. Says whether every value had such a key.
#[inline(always)]
fn fill_with_keys(tile: &mut [Lanes], samples: &[(&[f64], u64)], start: usize) -> bool {
    let mut sizes = [0; LANES];
    for (Lanes(keys), (values, class)) in tile.iter_mut().zip(samples) {
        let values: [f64; LANES] = match values[start..].first_chunk() {
            Some(whole) => *whole,
            None => std::array::from_fn(|lane| values.get(start + lane).map_or(0.0, |&v| v)),
        };
        for lane in 0..LANES {
            let bits = values[lane].to_bits();
            let nonzero = u64::from(bits & !SIGN != 0).wrapping_neg();
            let size = (bits & !SIGN).wrapping_sub(SMALLEST) & nonzero;
            sizes[lane] |= size;
            // Both zeros get one key, and the 2 keeps every other key apart from it.
            keys[lane] =
                f64::from_bits((((bits & SIGN) | (size << 1).wrapping_add(2)) & nonzero) | class);
        }
    }
    sizes.iter().all(|&size| size < SIZES)
}

/// The pairs of positions that Batcher's merge exchange compares, whatever the data.
fn sorting_network(length: usize) -> Vec<(u32, u32)> {
    let top = length.next_power_of_two() / 2;
    let mut pairs = Vec::new();
    for bit in (0..=top.ilog2()).rev().map(|power| 1 << power) {
        let (mut span, mut wanted, mut distance) = (top, 0, bit);
        while distance > 0 {
            let firsts = (0..length - distance).filter(|i| i & bit == wanted);
            pairs.extend(firsts.map(|i| (i as u32, (i + distance) as u32)));
            (distance, span, wanted) = (span - bit, span / 2, bit);
        }
    }
    pairs
}

#[inline(always)]
fn sort(tile: &mut [Lanes], network: &[(u32, u32)]) {
    for &(i, j) in network {
        let (Lanes(a), Lanes(b)) = (tile[i as usize], tile[j as usize]);
        let (mut low, mut high) = (a, b);
        for lane in 0..LANES {
            low[lane] = if a[lane] < b[lane] { a[lane] } else { b[lane] };
            high[lane] = if a[lane] > b[lane] { a[lane] } else { b[lane] };
        }
        (tile[i as usize], tile[j as usize]) = (Lanes(low), Lanes(high));
    }
}

/// A positive sample gains the negatives strictly below it, and a negative one loses the positives.
#[inline(always)]
fn sorted_leads(tile: &[Lanes]) -> [f64; LANES] {
    let (mut lead, mut previous) = ([0i64; LANES], [u64::MAX; LANES]);
    let (mut positives, mut positives_below, mut below) = (lead, lead, lead);
    for (position, Lanes(keys)) in tile.iter().enumerate() {
        for lane in 0..LANES {
            let key = keys[lane].to_bits();
            let (value, class) = (key >> 1, (key & 1) as i64);
            let rises = -i64::from(value != previous[lane]);
            below[lane] += (position as i64 - below[lane]) & rises;
            positives_below[lane] += (positives[lane] - positives_below[lane]) & rises;
            lead[lane] += (below[lane] & -class) - positives_below[lane];
            positives[lane] += class;
            previous[lane] = value;
        }
    }
    lead.map(|lead| lead as f64)
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::mfmw::cases::{seeded, study};

    proptest! {
        #![proptest_config(seeded())]

        #[test]
        fn sorting_counts_the_pairs_down_to_the_last_bit(
            (x, signs) in study(),
            step in prop::sample::select(vec![1.0, f64::EPSILON, 1e-300, 1e300, 0.5f64.powi(257)]),
            origin in prop::sample::select(vec![-0.0, 1.0, -1.0]),
        ) {
            let x = x.mapv(|value| origin + value.round() * step);
            let classes = Classes::of(x.view(), &signs)?;
            let mut by_pairs = vec![0.0; x.ncols()];
            for &sample in &classes.positive {
                add_pairs(&mut by_pairs, 1.0, x.view(), sample, &classes.negative);
            }
            prop_assert_eq!(leads(x.view(), &classes), Some(by_pairs));
        }
    }
}
