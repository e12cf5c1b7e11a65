//! Genotypes: as another tool compared them, or called from a methylation array's `rs` probes.

use ndarray::ArrayView2;
use rayon::prelude::*;
use rustc_hash::FxHashMap;

use super::pairs::{MAX_REPEATS, ordered, pairs_among, symmetric};
use crate::error::Result;
use crate::numeric::groups::{linked, members};
use crate::posterior::{Cell, Pairs};
use crate::threads::Job;

/// The log ratio of a clear match, and minus that of a clear mismatch.
pub const CLEAR: f32 = 14.0;
/// From this log ratio, two samples have one genotype.
pub const MATCH: f32 = 5.0;
/// Fewer probes cannot tell relatives apart, and the calls of more do not fit a word.
const PROBES: (usize, usize) = (20, 128);
/// The share of equal calls in one individual, and in siblings.
const AGREEMENT: (f32, f32) = (0.96, 0.6);
/// A beta value within this distance of 0, a half or 1 is a call.
const CALL_WIDTH: f32 = 0.2;

/// A comparison of the samples' genotypes.
#[derive(Clone, Debug, Default)]
pub struct Genotypes {
    /// Two samples, and the log ratio that they have one genotype. A pair may come several times.
    pub pairs: Vec<(usize, usize, f32)>,
    /// Any two samples that are marked here differ, unless they are listed.
    pub is_compared: Vec<bool>,
}

impl Genotypes {
    pub(super) fn fits(&self, samples: usize) -> bool {
        let fits = |&(a, b, ratio): &(usize, usize, f32)| a.max(b) < samples && ratio.is_finite();
        self.is_compared.len() == samples && self.pairs.iter().all(fits)
    }

    /// `probes` are beta values, percentages or M values.
    pub(super) fn from_probes(probes: ArrayView2<f32>, job: &Job) -> Result<Option<Self>> {
        if probes.ncols() < PROBES.0 {
            return Ok(None);
        }
        let low = probes.fold(0.0f32, |low, &value| low.min(value));
        let high = probes.fold(0.0f32, |high, &value| high.max(value));
        let beta = |value: f32| match (low < -0.5, high > 1.5) {
            (true, _) => (1.0 + (-value).exp2()).recip(),
            (false, true) => value / 100.0,
            (false, false) => value,
        };
        let calls_of = |row: ndarray::ArrayView1<f32>| {
            [0.0, 0.5, 1.0].map(|centre| {
                let row = row.iter().take(PROBES.1);
                let is_call = row.map(|&value| (beta(value) - centre).abs() < CALL_WIDTH);
                is_call.fold(0u128, |bits, is_call| bits << 1 | u128::from(is_call))
            })
        };
        let calls: Vec<[u128; 3]> = probes.outer_iter().map(calls_of).collect();
        let called: Vec<u128> = calls.iter().map(|[a, b, c]| a | b | c).collect();
        // A failed array, or rows that only bear such names, lack one of the three genotypes.
        let is_compared: Vec<bool> = (calls.iter().zip(&called))
            .map(|(calls, called)| {
                !calls.contains(&0)
                    && 3 * called.count_ones() as usize >= 2 * probes.ncols().min(PROBES.1)
            })
            .collect();
        let equal = (AGREEMENT.0 / AGREEMENT.1).ln();
        let unequal = ((1.0 - AGREEMENT.0) / (1.0 - AGREEMENT.1)).ln();
        let ratio = |a: usize, b: usize| {
            let same = (0..3).fold(0, |same, call| same | calls[a][call] & calls[b][call]);
            let other = called[a] & called[b] & !same;
            equal * same.count_ones() as f32 + unequal * other.count_ones() as f32
        };
        let compared: Vec<usize> = (0..calls.len()).filter(|&at| is_compared[at]).collect();
        let of_sample = |(at, &a): (usize, &usize)| {
            let pairs = compared[..at].iter().map(|&b| (a, b, ratio(a, b)));
            job.check()?;
            Ok(pairs.filter(|pair| pair.2 > -CLEAR).collect())
        };
        let pairs: Vec<Vec<_>> = job
            .install(|| (compared.par_iter().enumerate().map(of_sample)).collect::<Result<_>>())?;
        Ok((2 * compared.len() > calls.len()).then(|| Self {
            pairs: pairs.concat(),
            is_compared,
        }))
    }

    /// The table among the tubes' first samples, and the pairs that match.
    ///
    /// A genotype that several subjects have, as twins and inbred animals do, tells them apart
    /// from the rest only: a match then counts by how rare that genotype is.
    pub(super) fn weigh(
        &self,
        tubes: &[Vec<usize>],
        subjects: &[Cell],
    ) -> (Pairs, Vec<(usize, usize)>) {
        let samples = subjects.len();
        let (mut firsts, mut unlisted) = (vec![None; samples], vec![0.0; samples]);
        for tube in tubes {
            tube.iter().for_each(|&at| firsts[at] = Some(tube[0]));
            if tube.iter().any(|&at| self.is_compared[at]) {
                unlisted[tube[0]] = -CLEAR;
            }
        }
        let mut sums: FxHashMap<(usize, usize), (f32, f32)> = FxHashMap::default();
        for &(a, b, ratio) in &self.pairs {
            if let Some((a, b)) = firsts[a].zip(firsts[b]).filter(|(a, b)| a != b) {
                let (sum, count) = sums.entry(ordered(a, b)).or_default();
                (*sum, *count) = (*sum + ratio.clamp(-CLEAR, CLEAR), *count + 1.0);
            }
        }
        let ratios = || sums.iter().map(|(&pair, (sum, count))| (pair, sum / count));
        let matching = ratios().filter(|&(_, ratio)| ratio >= MATCH);
        let mut matching: Vec<(usize, usize)> = matching.map(|(pair, _)| pair).collect();
        matching.sort_unstable();
        let genotypes = linked(samples, matching.iter().copied());

        let mut is_typed = vec![false; samples];
        for &(a, b) in sums.keys() {
            (is_typed[a], is_typed[b]) = (true, true);
        }
        let is_typed = |at: &usize| is_typed[*at] || unlisted[*at] < 0.0;
        let (mut sizes, mut owners) = (vec![0.0; samples], vec![0; samples]);
        (0..samples)
            .filter(is_typed)
            .for_each(|at| sizes[genotypes[at]] += 1.0);
        let groups = members(subjects.iter().copied());
        for own in &groups {
            let mut own = own
                .iter()
                .filter(|at| is_typed(at))
                .map(|&at| genotypes[at]);
            if let Some(first) = own.next().filter(|&first| own.all(|other| other == first)) {
                owners[first] += 1;
            }
        }
        let typed: f32 = sizes.iter().sum();
        let discounted = ratios().map(|((a, b), ratio)| match owners[genotypes[a]] > 1 {
            true => ((a, b), ratio.min((typed / sizes[genotypes[a]]).ln())),
            false => ((a, b), ratio),
        });
        // The pairs that the sheet claims are listed even where they differ.
        let claimed = groups.iter().filter(|own| own.len() <= MAX_REPEATS);
        let claimed = claimed.flat_map(|own| pairs_among(own));
        let claimed = claimed.filter(|pair| !sums.contains_key(pair));
        let claimed = claimed.map(|(a, b)| ((a, b), f32::max(unlisted[a], unlisted[b])));
        let table = symmetric(discounted.chain(claimed), unlisted.clone(), true);
        (table, matching)
    }
}
