//! Clean groups in the most variable genes, found without the labels.
//!
//! With a fifth of thirty labels wrong, no model fitted to them finds the genes. The groups can
//! still be plain to see. Sex and batch make groups too, so they count only when they agree with the
//! labels far beyond chance.

use ndarray::{Array2, ArrayView2, Axis, s};

use super::blend::standardised;
use super::cohort::{Cohort, one_hot};
use super::factors::leading_factors;
use super::mixture::{Mixture, Shape, centres};
use super::noise::{Prior, likeliest};
use super::views::{VARIABLE, at_most};
use crate::numeric::linalg::product;
use crate::{Job, Result};

/// Groups are clean when they hold this share of the variance. Halving one bell curve gives 0.64,
/// and two that lie 4 standard deviations apart give 0.8.
const CLEAN: f64 = 0.8;
/// Lloyd's steps. Clean groups need two or three.
const STEPS: usize = 10;

/// A split of the samples into one group for each class.
pub struct Clusters {
    /// Samples x (classes − 1): the principal components that hold the split.
    pub scores: Array2<f64>,
    /// Labelled samples x classes.
    pub members: Array2<f64>,
    /// The log likelihood ratio of the table of groups and labels, against independence.
    pub agreement: f64,
}

/// The clean split that agrees best with the labels, if that is beyond chance.
/// `independence` is the share of the labels that count as separate evidence.
pub fn agreeing_clusters(
    cohort: &Cohort,
    variable: ArrayView2<f32>,
    independence: f64,
    prior: Prior,
    job: &Job,
) -> Result<Option<Clusters>> {
    let (given, dims) = (cohort.given(), cohort.classes.len() - 1);
    let mut found: Option<Clusters> = None;
    for size in at_most(VARIABLE, variable.nrows()) {
        let genes = variable.slice(s![..size, ..]);
        let factors = leading_factors(genes, genes, dims + 2, job)?;
        if factors.variances.len() < dims {
            continue;
        }
        let scores = (factors.scores * factors.variances.sqrt()).slice_move(s![.., ..dims]);
        let Some(mut clusters) = split(standardised(scores), &given) else {
            continue;
        };
        clusters.agreement *= independence;
        if clusters.agreement
            > found
                .as_ref()
                .map_or(required(dims, given.nrows(), prior), |best| best.agreement)
        {
            found = Some(clusters);
        }
    }
    Ok(found)
}

/// The agreement that an unrelated split reaches about once in a hundred, or most of what the
/// caller's error rate would leave of a true one if that is less.
fn required(dims: usize, samples: usize, prior: Prior) -> f64 {
    let freedom = (dims * dims) as f64;
    let by_chance = freedom / 2.0 + 3.0 * freedom.sqrt();
    let (wrong, right) = (prior.mean, 1.0 - prior.mean);
    let information =
        ((dims + 1) as f64).ln() + right * right.ln() + wrong * (wrong / dims as f64).ln();
    by_chance.min(0.75 * samples as f64 * information)
}

/// k-means from the centres of the given classes. `None` unless the groups are clean.
fn split(scores: Array2<f64>, given: &Array2<f64>) -> Option<Clusters> {
    let fitted = scores.slice(s![..given.nrows(), ..]);
    let (mut members, mut nearest) = (given.clone(), Vec::new());
    for _ in 0..STEPS {
        let centres = centres(fitted, &members);
        nearest =
            likeliest(&(product(fitted, centres.t()) - centres.pow2().sum_axis(Axis(1)) / 2.0));
        members = one_hot(&nearest, given.ncols());
    }
    // k-means cuts the tail off the wider of two groups, which a mixture puts back.
    let mixture = Mixture {
        labels: &nearest,
        start: &members,
        prior: Prior::new(None),
    };
    let members = one_hot(
        &likeliest(&mixture.fit(fitted, Shape::SHARP, STEPS).resemblance),
        given.ncols(),
    );
    let residual = (&fitted - &product(members.view(), centres(fitted, &members).view()))
        .pow2()
        .sum();
    let (sizes, given_sizes) = (members.sum_axis(Axis(0)), given.sum_axis(Axis(0)));
    let clean =
        residual < (1.0 - CLEAN) * fitted.pow2().sum() && sizes.iter().all(|&size| size >= 3.0);
    let table = product(members.t(), given.view());
    let cells = table.indexed_iter().filter(|&(_, &count)| count > 0.0);
    let agreement = cells
        .map(|((group, class), count)| {
            count * (count * given.nrows() as f64 / (sizes[group] * given_sizes[class])).ln()
        })
        .sum();
    clean.then_some(Clusters {
        scores,
        members,
        agreement,
    })
}
