//! How well a whole labelling explains the expression: to compare labellings, and to test one
//! against chance.

use std::ops::Range;

use multiversion::multiversion;
use ndarray::{Array2, ArrayView2, Axis, s};
use rayon::prelude::*;

use super::cohort::Cohort;
use super::covariates::{Adjustment, Covariates};
use super::factors::Factors;
use super::ranking::largest;
use super::shuffles::Shuffles;
use crate::numeric::elementary::{exp, ln};
use crate::numeric::linalg::{parallel_product, product};
use crate::{Job, Result};

/// The most variable genes, on which labellings are compared. Few others can show a difference
/// among so few samples.
const COMPARED_GENES: usize = 2000;
/// When labellings are compared, the power is the same at every size. With a higher one a single
/// gene could decide, and some gene always favours moving an odd sample.
const COMPARED_POWER: f64 = 3.0;
/// The most variable genes, on which labels are tested.
const TESTED_GENES: usize = 6000;
/// A large study is tested on fewer, so that its memory does not grow by another copy.
const TESTED_VALUES: usize = 12_000_000;
/// The weight, in samples, of the typical gene's variance in each gene's: for comparing and testing.
const MODERATION: (f32, f32) = (10.0, 3.0);
/// The prior variance of the labels along all leading factors together, that of the noise being 1.
const FACTOR_PRIOR: f64 = 30.0;
/// With [`RIVALS`], a test at the level of 1.5 %.
const SHUFFLES: usize = 200;
const RIVALS: usize = 3;
/// With few subjects a shuffle often gives the labels back, and must then count as their match.
const TIE: f64 = 1e-4;

/// How the shares of variance that a labelling explains become one number.
#[derive(Clone, Copy)]
enum Statistic {
    /// Their sum.
    Sum,
    /// The log of the mean Bayes factor of moderated F tests, each damped to `(1 − share)^−power`.
    /// Five strong genes can speak in it, as they cannot in a sum.
    Mean { power: f64 },
    /// The same for each class against the rest, averaged. Otherwise the most distinct class would
    /// drown an exchange between two others.
    MeanByClass { power: f64 },
}

/// Genes or factors, ready to score labellings.
pub struct Evidence {
    /// Labelled samples x features, each of length at most 1.
    values: Array2<f32>,
    adjustment: Adjustment,
    statistic: Statistic,
    classes: usize,
}

impl Evidence {
    /// For comparing the labellings of a small study.
    pub fn for_comparison(cohort: &Cohort, job: &Job) -> Result<Self> {
        let adjustment = cohort.covariates.fit_first(cohort.labels.len());
        let genes = moderated(cohort, &adjustment, None, COMPARED_GENES, MODERATION.0, job)?;
        Ok(Self {
            // With so few samples, products are quicker along the genes.
            values: genes.t().as_standard_layout().into_owned(),
            adjustment,
            statistic: match cohort.classes.len() {
                2 => Statistic::Mean {
                    power: COMPARED_POWER,
                },
                _ => Statistic::MeanByClass {
                    power: COMPARED_POWER,
                },
            },
            classes: cohort.classes.len(),
        })
    }

    /// For labels that show in a few genes, as they are or once the leading factors are damped.
    fn of_genes(
        cohort: &Cohort,
        adjustment: Adjustment,
        factors: &Factors,
        job: &Job,
    ) -> Result<Self> {
        let count = TESTED_GENES.min(TESTED_VALUES / cohort.len()).max(1);
        let damping = Adjustment::damping(factors);
        let under = |lens| moderated(cohort, &adjustment, lens, count, MODERATION.1, job);
        let mut genes = under(None)?;
        genes
            .append(Axis(0), under(Some(&damping))?.view())
            .expect("the same samples");
        let power = 0.4 * (cohort.labels.len() as f64 - adjustment.rank() + 10.0);
        Ok(Self {
            values: genes.reversed_axes(),
            adjustment,
            statistic: Statistic::Mean { power },
            classes: cohort.classes.len(),
        })
    }

    /// For labels that show in the leading factors, though perhaps in no single gene.
    fn of_factors(cohort: &Cohort, adjustment: Adjustment, factors: &Factors) -> Self {
        let prior = &factors.variances * (FACTOR_PRIOR / factors.variances.sum());
        let values = &factors.scores.slice(s![..cohort.labels.len(), ..])
            * &prior.mapv(|prior| (prior / (1.0 + prior)).sqrt());
        Self {
            values: values.mapv(|value| value as f32),
            adjustment,
            statistic: Statistic::Sum,
            classes: cohort.classes.len(),
        }
    }

    /// The evidence for `labels`, up to a constant.
    pub fn of(&self, labels: &[usize]) -> f64 {
        self.of_projections(product(self.directions(labels).view(), self.values.view()).view())
    }

    /// `projections` is directions x features, for the directions of one labelling.
    fn of_projections(&self, projections: ArrayView2<f32>) -> f64 {
        let (basis, contrasts) = projections.split_at(Axis(0), self.classes);
        let mut explained = vec![0.0; projections.ncols()];
        for row in basis.rows() {
            ndarray::aview_mut1(&mut explained).zip_mut_with(&row, |sum, each| *sum += each * each);
        }
        // Zellner's g is twice the number of samples: effects are expected to exceed the noise.
        let shrink = 1.0 - 1.0 / (1.0 + 2.0 * self.values.nrows() as f64);
        match self.statistic {
            Statistic::Sum => explained.iter().map(|&share| f64::from(share)).sum(),
            Statistic::Mean { power } => log_sum_of_powers(&explained, shrink, power),
            Statistic::MeanByClass { power } => {
                let each = contrasts.rows().into_iter().map(|contrast| {
                    let partial =
                        |(own, all): (&f32, &f32)| own * own / (own * own + (1.0 - all).max(1e-6));
                    let shares: Vec<f32> = contrast.iter().zip(&explained).map(partial).collect();
                    log_sum_of_powers(&shares, shrink, power)
                });
                each.sum::<f64>() / self.classes as f64
            }
        }
    }

    /// The evidence for the same labels in scrambled orders, one for each draw.
    pub fn of_shuffles(
        &self,
        shuffles: &Shuffles,
        draws: Range<usize>,
        job: &Job,
    ) -> Result<Vec<f64>> {
        // One product serves all the draws, so the genes are read once.
        let directions = draws
            .into_par_iter()
            .map(|draw| self.directions(&shuffles.draw(draw)));
        let directions: Vec<Array2<f32>> = directions.collect();
        let directions: Vec<_> = directions.iter().map(Array2::view).collect();
        let stacked = ndarray::concatenate(Axis(0), &directions).expect("they have one shape");
        let projections = parallel_product(self.values.t(), stacked.t(), job)?;
        let by_draw = projections
            .axis_chunks_iter(Axis(1), directions[0].nrows())
            .into_par_iter();
        Ok(by_draw.map(|each| self.of_projections(each.t())).collect())
    }

    /// A permutation test: whether fewer than [`RIVALS`] of [`SHUFFLES`] shuffles match the labels.
    fn stands_out(&self, cohort: &Cohort, job: &Job) -> Result<bool> {
        let shuffles = Shuffles::new(cohort);
        let (own, mut rivals) = (self.of(&cohort.labels), 0);
        for start in (0..SHUFFLES).step_by(SHUFFLES / 10) {
            let shuffled = self.of_shuffles(&shuffles, start..start + SHUFFLES / 10, job)?;
            rivals += shuffled
                .iter()
                .filter(|&&evidence| evidence >= own - TIE)
                .count();
            if rivals >= RIVALS {
                return Ok(false);
            }
        }
        Ok(true)
    }

    /// Rows of unit length, free of the covariates: an orthonormal basis of the class indicators,
    /// and after it, if the statistic needs them, the indicators themselves.
    fn directions(&self, labels: &[usize]) -> Array2<f32> {
        let copies = 1 + usize::from(matches!(self.statistic, Statistic::MeanByClass { .. }));
        let shape = (copies * self.classes, self.adjustment.samples());
        let mut rows = Array2::from_shape_fn(shape, |(row, i)| {
            f32::from(labels.get(i) == Some(&(row % self.classes)))
        });
        self.adjustment.remove_from(rows.view_mut());
        let mut rows = rows.slice_move(s![.., ..labels.len()]);
        for index in 0..shape.0 {
            let (earlier, mut rest) = rows.view_mut().split_at(Axis(0), index);
            let mut row = rest.row_mut(0);
            if index < self.classes {
                earlier
                    .rows()
                    .into_iter()
                    .for_each(|other| row.scaled_add(-row.dot(&other), &other));
            }
            let length = row.dot(&row).sqrt();
            row *= if length > 0.01 { length.recip() } else { 0.0 };
        }
        rows
    }
}

/// Whether the labels explain more than shuffled ones do, beyond `covariates`.
pub fn beats_chance(
    cohort: &Cohort,
    covariates: &Covariates,
    factors: &Factors,
    job: &Job,
) -> Result<bool> {
    let adjustment = || covariates.fit_first(cohort.labels.len());
    Ok(
        Evidence::of_factors(cohort, adjustment(), factors).stands_out(cohort, job)?
            || Evidence::of_genes(cohort, adjustment(), factors, job)?.stands_out(cohort, job)?,
    )
}

/// Genes x labelled samples: the `count` most variable genes after `lens` and `adjustment`, each
/// divided by its length with `moderation` typical samples added.
fn moderated(
    cohort: &Cohort,
    adjustment: &Adjustment,
    lens: Option<&Adjustment>,
    count: usize,
    moderation: f32,
    job: &Job,
) -> Result<Array2<f32>> {
    let labelled = cohort.labels.len();
    let chosen = largest(cohort.spread.view(), count);
    let mut genes = cohort.genes.select(chosen.iter().copied());
    for each in lens.into_iter().chain([adjustment]) {
        job.check()?;
        each.remove_from(genes.view_mut());
    }
    let mut genes = genes.slice_move(s![.., ..labelled]);
    let freedom = (labelled as f64 - adjustment.rank()).max(1.0);
    let prior = moderation * cohort.typical_variance * (labelled as f64 / freedom) as f32;
    for (mut values, &gene) in genes.rows_mut().into_iter().zip(&chosen) {
        values /= (values.dot(&values) + prior / cohort.spread[gene].powi(2)).sqrt();
    }
    Ok(genes)
}

/// `ln Σ (1 − shrink · share)^−power` over the `explained` shares, without overflow.
#[multiversion(targets = "simd")]
fn log_sum_of_powers(explained: &[f32], shrink: f64, power: f64) -> f64 {
    let log = |share: f32| -power * ln(1.0 - shrink * f64::from(share.min(1.0)));
    // Floats that are not negative order as their bits do, and that maximum vectorises.
    let top = log(f32::from_bits(
        explained
            .iter()
            .fold(0, |most, share| share.to_bits().max(most)),
    ));
    let mut terms = vec![0.0; explained.len()];
    for (term, &share) in terms.iter_mut().zip(explained) {
        *term = exp(log(share) - top);
    }
    top + ndarray::aview1(&terms).sum().ln()
}
