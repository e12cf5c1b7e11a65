//! Blending the two links by how well they find each entry's own sample, or abstaining.

use ndarray::{Array1, Array2, ArrayView2, Axis};
use rayon::prelude::*;

use super::{learnt, shared};
use crate::error::{Result, require};
use crate::identity::rows::{gather, members_of};
use crate::numeric::kernels::{centre_and_spread, log_sum_exp, median, ranked};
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
/// Degrees of freedom of the Student distribution of how well true entries match.
const TAIL: f64 = 6.0;
/// Terms this far below the largest add nothing to a sum of exponentials.
const NEGLIGIBLE: f32 = -16.0;

/// The log of the chance that an entry looks unrelated to its own sample.
const FLOOR: f32 = -7.0;

/// A further assay of the same specimens.
pub struct Assay<'a> {
    /// Entries x features, normalised and in row-major order.
    pub values: ArrayView2<'a, f32>,
    /// For each sample of the main matrix, the entry under its name.
    pub entries: Vec<Cell>,
    /// The columns of the main matrix and of this one that measure the same thing.
    pub shared: Vec<(usize, usize)>,
}

/// What ties an assay to the main matrix.
pub struct Link {
    /// The table of a [`Role::Assay`](crate::posterior::Role::Assay).
    pub table: Array2<f32>,
    /// For each sample, the entries that match it.
    pub pairs: Pairs,
    /// For the entry under each name, the sample that it clearly matches, if there is one.
    pub owners: Vec<Cell>,
    /// For the entry under each name, how well it matches that sample and the best other one, in
    /// standard deviations of its matches with all.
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
        let samples = members_of(all.len(), tubes);
        let entries: Vec<Cell> = samples
            .iter()
            .map(|tube| tube.iter().find_map(|&at| assay.entries[at]))
            .collect();
        let paired: Vec<usize> = (0..samples.len())
            .filter(|&row| entries[row].is_some())
            .collect();
        if paired.len() < MIN_PAIRS {
            return Ok(None);
        }
        let mut blend = Blend::new(&paired);
        if !assay.shared.is_empty() {
            let main: Vec<&[f32]> = samples.iter().map(|tube| all.row(tube[0])).collect();
            let theirs: Vec<_> = entries
                .iter()
                .map(|entry| entry.map(|at| other.row(at)))
                .collect();
            blend.add(shared::scores(&main, &theirs, &assay.shared, job)?);
        }
        let is_shared = blend.gain > LINKED;
        if blend.gain < AMPLE * paired.len() as f64 * (paired.len() as f64).ln() {
            blend.add(learnt_scores(&all, &other, &samples, &entries, tubes, job)?);
        }
        Ok(
            (is_shared || blend.gain > LINKED + learnt::flattery(paired.len()))
                .then(|| tabulate(blend.scores(), &paired, &samples, all.len())),
        )
    })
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
    let (sorted, main) = gather(
        all,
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

    /// Entries x rows: the log ratio of each entry's likelihood given a row to its mean over rows.
    fn scores(&self) -> Vec<Array1<f32>> {
        let weights: Vec<f32> = self.sources.iter().map(|each| each.1).collect();
        let of_entry = |entry: usize| {
            let scores = self.entry(entry, &weights);
            let mean = log_mean_exp(&scores);
            scores - mean
        };
        (0..self.paired.len())
            .into_par_iter()
            .map(of_entry)
            .collect()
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

fn tabulate(
    scores: Vec<Array1<f32>>,
    paired: &[usize],
    samples: &[Vec<usize>],
    count: usize,
) -> Link {
    let (mut table, mut owners) = (Array2::zeros((count, count + 1)), vec![None; count]);
    let (mut matches, mut margins) = (vec![None; count], Vec::new());
    // What an entry and its own sample usually score, against what strangers do, shows whether an
    // entry's best row is a match or only the least bad.
    let rows = (samples.len() as f32).ln();
    let contrasts: Vec<(f32, f32)> = scores
        .iter()
        .map(|each| (each.mean().unwrap_or(0.0), each.std(0.0).max(1e-6)))
        .collect();
    let own: Vec<f64> = (scores.iter().zip(paired).zip(&contrasts))
        .map(|((each, &own), (mean, spread))| f64::from((each[own] - mean) / spread))
        .collect();
    let usual = median(own) as f32;
    for ((scores, &own), (mean, spread)) in scores.iter().zip(paired).zip(contrasts) {
        let name = samples[own][0];
        samples
            .iter()
            .zip(scores)
            .for_each(|(tube, &score)| table[(tube[0], name)] = score);
        let (best, &top) = scores
            .iter()
            .enumerate()
            .max_by(|a, b| a.1.total_cmp(b.1))
            .expect("there are rows");
        let is_clear = top > rows - 0.1
            && (top - mean) / spread > 0.5 * (usual + (2.0 * rows).sqrt()).min(1.6 * usual);
        owners[name] = is_clear.then_some(samples[best][0]);
        let others = scores
            .iter()
            .enumerate()
            .filter(|&(row, _)| row != own)
            .map(|(_, &score)| f64::from(score));
        let pair = [
            f64::from(scores[own]),
            others.clone().fold(f64::NEG_INFINITY, f64::max),
        ];
        matches[name] = Some(pair.map(|each| (each - f64::from(mean)) / f64::from(spread)));
        let rest = scores.iter().enumerate().filter(|&(row, _)| row != best);
        let margin = f64::from(top) - log_sum_exp(rest.map(|(_, &score)| f64::from(score)));
        margins.push((name, margin, log_sum_exp(others)));
    }
    // Where entries usually match one sample far better than the rest, one that does not is a stranger's.
    let (usual, spread) = centre_and_spread(&Vec::from_iter(margins.iter().map(|each| each.1)));
    for (name, margin, others) in margins {
        let shortfall = (usual - margin).max(0.0) / spread.max(1.0);
        let surprise = 0.5 * (TAIL + 1.0) * ((shortfall.powi(2) / TAIL).ln_1p() - 1.0);
        table[(name, count)] = (others + (surprise - margin.max(0.0)).max(0.0)) as f32 - rows;
    }
    let mut pairs = Pairs {
        listed: vec![Vec::new(); count],
        unlisted: vec![FLOOR; count],
        is_known: false,
    };
    for name in paired.iter().map(|&row| samples[row][0]) {
        for sample in samples.iter().map(|tube| tube[0]) {
            if sample == name || table[(sample, name)] > FLOOR {
                pairs.listed[sample].push((name, table[(sample, name)].max(FLOOR)));
            }
        }
    }
    Link {
        pairs,
        table,
        owners,
        matches,
    }
}
