//! Whether each sample resembles its own subject's other samples.
//!
//! Conditions and batches are removed. Samples are then correlated over the genes that are most
//! consistent within subjects, chosen without the tested sample's subject. Two samples of one
//! subject have correlations around one value and all others around another, so a sample is
//! mismatched when another subject's fits the first and its own subject's the second.

use ndarray::{Array2, ArrayView1, ArrayView2, Axis, s};
use rayon::prelude::*;

use super::rows::Rows;
use super::signature::{Residuals, consistency, signature};
use super::{Factor, members, require_factors};
use crate::error::require;
use crate::numeric::kernels::{centre_and_spread, median};
use crate::numeric::linalg::product;
use crate::{Job, Result};

/// With fewer subjects that have several samples, no signature can be learnt.
const MIN_SUBJECTS: usize = 4;
/// Up to this many subjects, each is left out of the choice of genes alone; beyond, in a few folds.
const FEW_SUBJECTS: usize = 40;
const FOLDS: usize = 8;
/// Samples compared with all others at once, which bounds the memory and the wait for Ctrl-C.
const TILE_ROWS: usize = 64;
/// Signature sizes tried. A genotype shows strongly in a few genes, a lifestyle weakly in many.
const SIZES: [usize; 3] = [50, 250, 1250];
/// Larger studies try only the first two, as the work is quadratic in the samples.
const LARGE_STUDY: usize = 2000;
/// Fewer genes than this cannot tell people apart.
const MIN_GENES: usize = 20;
/// A subject's own samples must stand this many standard deviations above strangers.
const MIN_SEPARATION: f64 = 2.0;
/// The prior share of samples that belong to another subject.
const PRIOR: f64 = 0.02;
/// The share of true pairs that look like strangers, because one sample is poor.
const POOR_PAIRS: f64 = 0.02;
/// Degrees of freedom of the correlations' tails: strangers can be relatives.
const TAILS: f64 = 20.0;
/// Odds at which a mismatch is reported.
const MIN_ODDS: f64 = 2.0;

/// A sample that fits another subject better than its own.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Mismatch {
    /// The sample's row.
    pub sample: usize,
    /// The row of the other subject's sample that it resembles.
    pub partner: usize,
    /// Its correlation with that sample.
    pub similarity: f64,
    /// Its highest correlation with a sample of its own subject.
    pub own_similarity: f64,
}

/// What [`match_subjects`] found.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Identities {
    /// Samples whose subject has another, and which could thus be tested.
    pub tested: usize,
    /// How many of them resemble their own subject most.
    pub matched: usize,
    /// Whether subjects can be told apart. If not, there are no mismatches.
    pub informative: bool,
    /// In the order of the samples.
    pub mismatches: Vec<Mismatch>,
}

/// One sample's correlations, after Fisher's transformation.
#[derive(Clone, Copy)]
struct Comparison {
    sample: usize,
    own: f64,
    best: f64,
    partner: usize,
    strangers: (f64, f64),
}

/// Each row scaled to length 1, so that products are correlations.
fn directions(signature: ArrayView2<f32>) -> Array2<f32> {
    let lengths = signature.map_axis(Axis(1), |row| row.dot(&row).sqrt().max(f32::EPSILON));
    &signature / &lengths.insert_axis(Axis(1))
}

/// Summarises one sample's correlations with all, if they cover its own subject and another.
fn compare(
    sample: usize,
    correlations: ArrayView1<f32>,
    subjects: &Factor,
    twins: &[usize],
) -> Option<Comparison> {
    /// Keeps Fisher's transformation finite.
    const MAX_CORRELATION: f64 = 0.999;
    let fisher = |correlation: f64| correlation.clamp(-MAX_CORRELATION, MAX_CORRELATION).atanh();
    let (mut own, mut best, mut partner) = (f64::NEG_INFINITY, f64::NEG_INFINITY, None);
    let (mut count, mut sum, mut squares) = (0.0, 0.0, 0.0);
    for (at, correlation) in correlations.iter().map(|&each| f64::from(each)).enumerate() {
        if twins[at] == twins[sample] || subjects[at].is_none() {
            continue;
        }
        if subjects[at] == subjects[sample] {
            own = own.max(correlation);
            continue;
        }
        if correlation > best {
            (best, partner) = (correlation, Some(at));
        }
        (count, sum, squares) = (
            count + 1.0,
            sum + correlation,
            squares + correlation.powi(2),
        );
    }
    let mean = sum / count;
    let spread = (squares / count - mean * mean).max(0.0).sqrt();
    own.is_finite().then_some(Comparison {
        sample,
        own: fisher(own),
        best: fisher(best),
        partner: partner?,
        strangers: (fisher(mean), fisher(mean + spread) - fisher(mean)),
    })
}

/// The centre and spread of the correlations within subjects and between them.
struct Model {
    own: (f64, f64),
    strangers: (f64, f64),
}

impl Model {
    fn new(comparisons: &[Comparison]) -> Self {
        let of = |measure: fn(&Comparison) -> f64| median(comparisons.iter().map(measure));
        let strangers = (of(|each| each.strangers.0), of(|each| each.strangers.1));
        // Where most samples match, the others are left out: in a small study they are a third.
        let matched = comparisons
            .iter()
            .filter(|each| each.own >= each.best)
            .count();
        let fitting = comparisons
            .iter()
            .filter(|each| each.own >= each.best || 2 * matched <= comparisons.len());
        let (centre, spread) = centre_and_spread(&fitting.map(|each| each.own).collect::<Vec<_>>());
        Self {
            own: (centre, spread.max(strangers.1)),
            strangers,
        }
    }

    fn separation(&self) -> f64 {
        let separation = (self.own.0 - self.strangers.0) / self.own.1.hypot(self.strangers.1)
            * std::f64::consts::SQRT_2;
        if separation.is_finite() {
            separation
        } else {
            0.0
        }
    }

    /// How much likelier a correlation is within a subject than between strangers.
    fn likelihood_ratio(&self, correlation: f64) -> f64 {
        let correlation = correlation.clamp(self.strangers.0, self.own.0);
        let density = |(centre, spread): (f64, f64)| {
            (1.0 + ((correlation - centre) / spread).powi(2) / TAILS).powf(-0.5 * (TAILS + 1.0))
                / spread
        };
        POOR_PAIRS + (1.0 - POOR_PAIRS) * density(self.own) / density(self.strangers)
    }
}

/// Tests each sample against its subject, once the `factors` are removed.
///
/// Samples that share a code in `twins` are duplicates, and are not compared.
pub fn match_subjects(
    values: ArrayView2<f32>,
    subjects: &Factor,
    factors: &[Factor],
    twins: &[usize],
    job: &Job,
) -> Result<Identities> {
    let rows = Rows::new(&values)?;
    require_factors(factors, rows.len())?;
    require_factors(std::slice::from_ref(subjects), rows.len())?;
    require!(
        twins.len() == rows.len(),
        "there must be one code of duplicates for each sample"
    );
    let everyone = members(subjects.iter().copied());
    let repeated: Vec<&Vec<usize>> = everyone
        .iter()
        .filter(|subject| subject.len() > 1)
        .collect();
    if repeated.len() < MIN_SUBJECTS || rows.genes() < MIN_GENES {
        return Ok(Identities::default());
    }
    job.install(|| {
        let pass = |trusted: &[bool]| {
            let residuals = Residuals::new(rows.keeping(|_| true), factors, trusted, job)?;
            compare_all(&residuals, &repeated, trusted, subjects, twins, job)
        };
        let mut trusted = vec![true; subjects.len()];
        let mut comparisons = pass(&trusted)?;
        // A crossed subject favours the genes in which its two donors happen to agree, and so
        // hides its counterpart. The genes are chosen again without such subjects.
        for each in comparisons.iter().filter(|each| each.best > each.own) {
            let subject = subjects[each.sample].expect("tested samples have a subject");
            everyone[subject].iter().for_each(|&at| trusted[at] = false);
        }
        let left = repeated
            .iter()
            .filter(|subject| trusted[subject[0]])
            .count();
        if left < repeated.len() && left >= (MIN_SUBJECTS - 1).max(repeated.len() / 2) {
            comparisons = pass(&trusted)?;
        }
        Ok(decide(comparisons, subjects))
    })
}

/// Compares the samples of the `repeated` subjects, on the signature size that separates best.
/// Genes are chosen on the other folds' `trusted` subjects.
fn compare_all(
    residuals: &Residuals,
    repeated: &[&Vec<usize>],
    trusted: &[bool],
    subjects: &Factor,
    twins: &[usize],
    job: &Job,
) -> Result<Vec<Comparison>> {
    let sizes = &SIZES[..if subjects.len() > LARGE_STUDY { 2 } else { 3 }];
    let fold = if repeated.len() > FEW_SUBJECTS {
        repeated.len().div_ceil(FOLDS)
    } else {
        1
    };
    let folds: Vec<_> = repeated.chunks(fold).collect();
    job.plan(folds.len());
    let parts = folds.par_iter().map(|fold| {
        let teachers = fold.iter().filter(|subject| trusted[subject[0]]);
        consistency(residuals, teachers.map(|subject| subject.as_slice()), job)
    });
    let parts: Vec<Array2<f64>> = parts.collect::<Result<_>>()?;
    let total = parts[1..]
        .iter()
        .fold(parts[0].clone(), |total, part| total + part);
    // Residuals sum to zero, so the other subjects' hold a shadow of the fold's, which goes too.
    let teachers = repeated
        .iter()
        .filter(|subject| trusted[subject[0]])
        .count() as f64;
    let with_shadow = teachers / (teachers - 1.0);
    let by_fold = folds.par_iter().zip(parts).map(|(fold, part)| {
        let signature = signature(
            residuals,
            (&total - part * with_shadow).view(),
            sizes[sizes.len() - 1],
        );
        let tested: Vec<usize> = fold.iter().copied().flatten().copied().collect();
        let of_size = |&size: &usize| {
            let all = directions(signature.slice(s![.., ..size.min(signature.ncols())]));
            let mut found = Vec::new();
            for tile in tested.chunks(TILE_ROWS) {
                let correlations = product(all.select(Axis(0), tile).view(), all.t());
                let rows = tile.iter().zip(correlations.rows());
                found.extend(rows.filter_map(|(&at, row)| compare(at, row, subjects, twins)));
                job.check()?;
            }
            Ok(found)
        };
        job.step()
            .and_then(|()| sizes.iter().map(of_size).collect())
    });
    let by_fold: Vec<Vec<Vec<Comparison>>> = by_fold.collect::<Result<_>>()?;
    let of_size = |size: usize| by_fold.iter().flat_map(|fold| fold[size].clone()).collect();
    let separation = |comparisons: &Vec<Comparison>| Model::new(comparisons).separation();
    let best = (0..sizes.len())
        .map(of_size)
        .max_by(|a, b| separation(a).total_cmp(&separation(b)));
    Ok(best.expect("there is a size"))
}

fn decide(mut comparisons: Vec<Comparison>, subjects: &Factor) -> Identities {
    comparisons.sort_by_key(|each| each.sample);
    let model = Model::new(&comparisons);
    let informative = model.separation() >= MIN_SEPARATION;
    let gain =
        |each: &Comparison| model.likelihood_ratio(each.best) / model.likelihood_ratio(each.own);
    let prior = PRIOR / subjects.len() as f64;
    let unmatched: Vec<&Comparison> = comparisons
        .iter()
        .filter(|each| each.best > each.own)
        .collect();
    // An exchange leaves a second trace: another sample of the other subject fits this one.
    let mirror = |of: &Comparison| {
        let mirrors = unmatched.iter().filter(|each| {
            subjects[each.sample] == subjects[of.partner]
                && subjects[each.partner] == subjects[of.sample]
                && each.partner != of.sample
        });
        mirrors
            .map(|each| model.likelihood_ratio(each.best))
            .fold(1.0, f64::max)
    };
    let mismatched = unmatched.iter().filter(|each| {
        informative && gain(each) > MIN_ODDS && prior * gain(each) * mirror(each) > MIN_ODDS
    });
    Identities {
        tested: comparisons.len(),
        matched: comparisons.len() - unmatched.len(),
        informative,
        mismatches: mismatched
            .map(|each| Mismatch {
                sample: each.sample,
                partner: each.partner,
                similarity: each.best.tanh(),
                own_similarity: each.own.tanh(),
            })
            .collect(),
    }
}
