//! Blending the two links by how well they find each entry's own sample, or abstaining.

use ndarray::{Array1, Array2, ArrayView2, Axis};
use rayon::prelude::*;

use super::{learnt, shared, table};
use crate::error::{Result, require};
use crate::identity::pairs::pairs_among;
use crate::numeric::kernels::ranked;
use crate::numeric::rows::Rows;
use crate::posterior::{Cell, Pairs};
use crate::threads::Job;

/// With fewer samples in both assays, nothing can be learnt.
const MIN_PAIRS: usize = 6;
/// The table grows as the square of the samples.
const MAX_SAMPLES: usize = 5000;
/// The most variable features of each assay take part in a learnt link.
const FEATURES: usize = 2000;
/// The share of entries that are allowed to be wrong while the weights are chosen.
const WRONG: f64 = 0.1;
/// Weights that are tried, for scores whose spread among strangers is 1.
const WEIGHTS: [f32; 11] = [0.0, 0.25, 0.5, 0.8, 1.2, 1.7, 2.4, 3.3, 4.5, 6.5, 10.0];
/// The log likelihood ratio, for all entries together, from which there is a link.
const LINKED: f64 = 8.0;
/// Shared features that earn this share of what a perfect link would need no help.
const AMPLE: f64 = 0.8;
/// The link is learnt again without an exchange whose log odds are above minus this.
const SUSPECTED: f32 = 3.0;
/// Terms this far below the largest add nothing to a sum of exponentials.
const NEGLIGIBLE: f32 = -16.0;

/// A further assay of the same specimens.
pub struct Assay<'a> {
    /// Entries x features, normalised and in row-major order.
    pub values: ArrayView2<'a, f32>,
    /// For each sample of the main matrix, the entry under its name.
    pub entries: Vec<Cell>,
    /// The columns of the main matrix and of this one that measure the same thing.
    pub shared: Vec<(usize, usize)>,
    /// Whether the entries are DNA samples, and the values their log ratios with each sample.
    pub is_genotypes: bool,
}

/// What ties an assay to the main matrix.
pub struct Link {
    /// For each sample, the entries that match it.
    pub pairs: Pairs,
    /// Each sample's own position, where the assay has an entry under its name.
    pub cells: Vec<Cell>,
    /// For the entry under each name, the sample that it clearly matches, if there is one.
    pub owners: Vec<Cell>,
    /// For the entry under each name, how well it matches that sample and the best other one, in
    /// standard deviations of strangers' matches, or as log ratios of genotypes.
    pub matches: Vec<Option<[f64; 2]>>,
}

/// The link between `values` and `assay`, or `None` if none is found. `tubes` is as in the sheet.
pub fn link(
    values: ArrayView2<f32>,
    assay: &Assay,
    tubes: &[Cell],
    job: &Job,
) -> Result<Option<Link>> {
    let (all, other) = (Rows::new(&values)?, Rows::new(&assay.values)?);
    require!(
        all.len() <= MAX_SAMPLES,
        "a further assay can be matched in at most {MAX_SAMPLES} samples, but there are {}",
        all.len()
    );
    require!(
        assay.entries.len() == all.len()
            && (!assay.is_genotypes || other.genes() == all.len())
            && (tubes.is_empty() || tubes.len() == all.len())
            && tubes.iter().flatten().all(|&tube| tube < all.len())
            && assay
                .entries
                .iter()
                .flatten()
                .all(|&entry| entry < other.len())
            && assay
                .shared
                .iter()
                .all(|&(a, b)| a < all.genes() && b < other.genes()),
        "the assay's entries and shared features do not fit the two matrices"
    );
    job.install(|| {
        let samples = all.gather(tubes, Vec::new()).0;
        let entries: Vec<Cell> = samples
            .iter()
            .map(|tube| tube.iter().find_map(|&at| assay.entries[at]))
            .collect();
        let paired: Vec<usize> = (0..samples.len())
            .filter(|&row| entries[row].is_some())
            .collect();
        if assay.is_genotypes {
            return Ok(Some(table::of_genotypes(assay.values, &entries, &samples)));
        }
        if paired.len() < MIN_PAIRS {
            return Ok(None);
        }
        let learn = |entries: &[Cell]| -> Result<Option<Array2<f32>>> {
            let mut blend = Blend::new(&paired);
            if !assay.shared.is_empty() {
                let main: Vec<&[f32]> = samples.iter().map(|tube| all.row(tube[0])).collect();
                let theirs =
                    Vec::from_iter(entries.iter().map(|entry| entry.map(|at| other.row(at))));
                blend.add(shared::scores(&main, &theirs, &assay.shared, job)?);
            }
            let is_shared = blend.gain > LINKED;
            if blend.gain < AMPLE * paired.len() as f64 * (paired.len() as f64).ln() {
                blend.add(learnt_scores(&all, &other, &samples, entries, tubes, job)?);
            }
            let is_linked = is_shared || blend.gain > LINKED + learnt::flattery(paired.len());
            Ok(is_linked.then(|| blend.scores()))
        };
        let Some(mut scores) = learn(&entries)? else {
            return Ok(None);
        };
        // Wrong pairs blunt the link that is learnt from them, so it is learnt again with them put right.
        let partners = partners(scores.view(), &paired);
        let mut mended = entries.clone();
        (paired.iter().zip(&partners))
            .for_each(|(&row, &partner)| mended[row] = entries[paired[partner]]);
        if mended != entries
            && let Some(again) = learn(&mended)?
        {
            scores = again.select(Axis(0), &partners);
        }
        Ok(Some(table::of_scores(scores, &paired, &samples, all.len())))
    })
}

/// For each entry, the one with which it is probably exchanged, or itself. `scores` are entries x rows.
fn partners(scores: ArrayView2<f32>, paired: &[usize]) -> Vec<usize> {
    let gain = |entry: usize, other: usize| {
        scores[(entry, paired[other])] - scores[(entry, paired[entry])]
    };
    let mut partners = Vec::from_iter(0..paired.len());
    let least = 2.0 * (paired.len() as f32).ln() - SUSPECTED;
    let exchanges = pairs_among(&partners).map(|(a, b)| (gain(a, b) + gain(b, a), a, b));
    let mut exchanges = Vec::from_iter(exchanges.filter(|exchange| exchange.0 > least));
    exchanges.sort_by(|a, b| b.0.total_cmp(&a.0));
    for (_, a, b) in exchanges {
        if partners[a] == a && partners[b] == b {
            partners.swap(a, b);
        }
    }
    partners
}

/// The regression runs on rows in an order that their values decide, and is put back in this one.
fn learnt_scores(
    all: &Rows,
    other: &Rows,
    samples: &[Vec<usize>],
    entries: &[Cell],
    tubes: &[Cell],
    job: &Job,
) -> Result<Array2<f32>> {
    let (sorted, main) = all.gather(
        tubes,
        ranked(
            &all.select(samples.concat()).moments(job)?.variances(),
            FEATURES,
        ),
    );
    let mut place = vec![0; all.len()];
    sorted
        .iter()
        .enumerate()
        .for_each(|(at, tube)| place[tube[0]] = at);
    let places: Vec<usize> = samples.iter().map(|tube| place[tube[0]]).collect();
    let features = ranked(
        &other
            .select(entries.iter().flatten().copied())
            .moments(job)?
            .variances(),
        FEATURES,
    );
    let (mut theirs, mut paired) = (
        Array2::zeros((samples.len(), features.len())),
        vec![false; samples.len()],
    );
    for (&place, entry) in places.iter().zip(entries) {
        if let Some(row) = entry.map(|at| other.row(at)) {
            theirs
                .row_mut(place)
                .iter_mut()
                .zip(&features)
                .for_each(|(out, &at)| *out = row[at]);
            paired[place] = true;
        }
    }
    let scores = learnt::scores(main, theirs, &paired, job)?;
    Ok(Array2::from_shape_fn(scores.dim(), |(i, k)| {
        scores[(places[i], places[k])]
    }))
}

/// Sources of scores, with the weights under which the entries best find their own samples.
struct Blend<'a> {
    paired: &'a [usize],
    /// Entries x rows, each with its weight.
    sources: Vec<(Array2<f32>, f32)>,
    gain: f64,
}

impl<'a> Blend<'a> {
    fn new(paired: &'a [usize]) -> Self {
        Self {
            paired,
            sources: Vec::new(),
            gain: 0.0,
        }
    }

    fn add(&mut self, scores: Array2<f32>) {
        let mut scores = Array2::from_shape_fn((self.paired.len(), scores.nrows()), |(k, i)| {
            scores[(i, self.paired[k])]
        });
        let [by_row, by_entry] = [0, 1].map(|axis| {
            scores
                .mean_axis(Axis(axis))
                .expect("there are pairs")
                .insert_axis(Axis(axis))
        });
        let spread = (&scores - &by_row - by_entry + by_row.mean().unwrap_or(0.0))
            .pow2()
            .mean()
            .unwrap_or(0.0)
            .sqrt();
        scores /= spread.max(1e-6);
        self.sources.push((scores, 0.0));
        // The newest first. With two sources, each is then chosen once more.
        for source in (0..self.sources.len())
            .rev()
            .cycle()
            .take(self.sources.len().pow(2))
        {
            let trial = |weight: f32| {
                let weights = self
                    .sources
                    .iter()
                    .enumerate()
                    .map(|(at, each)| if at == source { weight } else { each.1 });
                (self.gain_at(&weights.collect::<Vec<_>>()), weight)
            };
            let trials: Vec<(f64, f32)> = WEIGHTS.into_par_iter().map(trial).collect();
            (self.gain, self.sources[source].1) = trials
                .into_iter()
                .max_by(|a, b| a.0.total_cmp(&b.0))
                .expect("there are weights");
        }
    }

    fn entry(&self, entry: usize, weights: &[f32]) -> Array1<f32> {
        let mut scores = &self.sources[0].0.row(entry) * weights[0];
        for ((source, _), &weight) in self.sources.iter().zip(weights).skip(1) {
            scores.scaled_add(weight, &source.row(entry));
        }
        scores
    }

    /// The log likelihood ratio of the recorded pairs against chance, less a little for each large
    /// weight, so that a link that never errs is not taken for infinitely sure.
    fn gain_at(&self, weights: &[f32]) -> f64 {
        let of_entry = |(entry, &own): (usize, &usize)| {
            let scores = self.entry(entry, weights);
            ((1.0 - WRONG) * f64::from(scores[own] - log_mean_exp(&scores)).exp() + WRONG).ln()
        };
        let cost: f64 = weights
            .iter()
            .map(|&weight| 0.02 * f64::from(weight).powi(2))
            .sum();
        self.paired.iter().enumerate().map(of_entry).sum::<f64>() - cost
    }

    /// Entries x rows.
    fn scores(self) -> Array2<f32> {
        let weighted = self
            .sources
            .into_iter()
            .map(|(scores, weight)| scores * weight);
        weighted
            .reduce(|sum, scores| sum + scores)
            .expect("there is a source")
    }
}

fn log_mean_exp(scores: &Array1<f32>) -> f32 {
    let top = scores.fold(f32::NEG_INFINITY, |a, &b| a.max(b));
    let near = scores
        .iter()
        .map(|each| each - top)
        .filter(|&each| each > NEGLIGIBLE);
    top + (near.map(f32::exp).sum::<f32>() / scores.len() as f32).ln()
}
