//! Single fits with their input checked, for callers that need no warm start.

use multiversion::multiversion;
use ndarray::{Array1, ArrayView2, Axis, Zip, s};

use super::coarse::CoarseGram;
use super::kernel::{centred_gram, gram_doubles};
use super::require::{require_kernel_problem, require_problem};
use super::size::Size;
use super::solver::{Solver, solver_doubles};
use super::tasks::{check, share_out};
use super::vector::{add_all_by, sum_of};
use crate::error::Result;
use crate::error::require;
use crate::threads::Job;

/// Corrections of a fit to the coarse Gram matrix. Each gains about four digits, unless samples
/// on the margin differ by little more than their rounding.
const MOST_CORRECTIONS: usize = 8;
/// Shares of the genes. The number is fixed so that threads do not change the rounding.
const PARTS: usize = 8;
/// Genes that are read twice while they are in the cache.
const SLAB: usize = 512;

/// A fitted SVM. The decision value of a sample `x` is `weights · x + bias`.
#[derive(Debug, Clone)]
pub struct Model {
    /// One for each gene.
    pub weights: Array1<f64>,
    /// The midpoint of the optimal biases.
    pub bias: f64,
    /// The signed dual of each sample.
    pub duals: Vec<f64>,
    /// Whether the optimality conditions hold: to about 1e-11, unless `C` times the squared
    /// values is huge.
    pub converged: bool,
    /// The solver's iterations.
    pub steps: usize,
}

/// Fits an SVM to `x` (samples x genes), whose labels are 1 or −1.
///
/// A matrix too small to repay starting threads can be fitted with `None` for the job.
///
/// ```
/// use labelsift::{ndarray::array, svm};
///
/// let model = svm::train(array![[-1.0], [1.0], [3.0]].view(), &[-1.0, 1.0, 1.0], 10.0, None)?;
/// assert!(model.converged && (model.weights[0] - 1.0).abs() < 1e-9);
/// # Ok::<(), labelsift::Error>(())
/// ```
pub fn train<'job>(
    x: ArrayView2<f64>,
    signs: &[f64],
    c: f64,
    job: impl Into<Option<&'job Job>>,
) -> Result<Model> {
    require_problem(x.nrows(), signs, c)?;
    let job = job.into();
    match by_corrections(x, signs, c, job)? {
        Some(model) => Ok(model),
        None => by_exact_gram(x, signs, c, job),
    }
}

/// The doubles that [`train`] or [`decisions`] holds at its peak, with the Gram matrix. The coarse
/// Gram matrix takes less than the exact one, which may follow it.
pub fn train_doubles(size: Size) -> usize {
    gram_doubles(size).max(size.square() + solver_doubles(size))
}

fn by_exact_gram(x: ArrayView2<f64>, signs: &[f64], c: f64, job: Option<&Job>) -> Result<Model> {
    let kernel = centred_gram(x, job)?;
    let mut solver = Solver::within(job);
    let fit = solver.fit(kernel.view(), signs, c);
    check(job)?;
    let means = x.sum_axis(Axis(0)) / x.nrows() as f64;
    let mut weights = Array1::zeros(x.ncols());
    let samples = x.outer_iter().zip(solver.duals());
    for (sample, dual) in samples.filter(|(_, dual)| **dual != 0.0) {
        let genes = Zip::from(&mut weights).and(sample).and(&means);
        genes.for_each(|weight, value, mean| *weight += dual * (value - mean));
    }
    Ok(Model {
        bias: fit.bias - weights.dot(&means),
        weights,
        duals: solver.duals().to_vec(),
        converged: fit.converged,
        steps: fit.steps,
    })
}

/// Iterative refinement. The solver works on the coarse Gram matrix and is told, after each fit,
/// how far its decision values are from the true ones. It is done when that leaves nothing to do.
fn by_corrections(
    x: ArrayView2<f64>,
    signs: &[f64],
    c: f64,
    job: Option<&Job>,
) -> Result<Option<Model>> {
    // With fewer genes the samples are nearly dependent, and rounding matters too much.
    if x.ncols() < 2 * x.nrows() {
        return Ok(None);
    }
    let Some(CoarseGram { kernel, origin, .. }) = CoarseGram::of(x, job)? else {
        return Ok(None);
    };
    let mut solver = Solver::within(job);
    let mut fit = solver.approach(kernel.view(), signs, c, None);
    let mut steps = fit.steps;
    for _ in 0..MOST_CORRECTIONS {
        let (weights, scores) = weights_and_scores(x, &origin, solver.duals(), job)?;
        let true_decisions = Vec::from_iter(scores.iter().map(|score| score + fit.bias));
        fit = solver.approach(kernel.view(), signs, c, Some(&true_decisions));
        check(job)?;
        if fit.steps == 0 {
            return Ok(fit.converged.then(|| Model {
                bias: fit.bias - weights.dot(&origin),
                weights,
                duals: solver.duals().to_vec(),
                converged: true,
                steps,
            }));
        }
        steps += fit.steps;
    }
    Ok(None)
}

/// The weights that some duals make, and each sample's product with them, in one pass over `x`.
fn weights_and_scores(
    x: ArrayView2<f64>,
    origin: &Array1<f64>,
    duals: &[f64],
    job: Option<&Job>,
) -> Result<(Array1<f64>, Array1<f64>)> {
    let width = x.ncols().div_ceil(PARTS).next_multiple_of(SLAB);
    let (mut weights, origin) = (
        vec![0.0; x.ncols()],
        origin.as_slice().expect("it is owned"),
    );
    let parts = weights.chunks_mut(width).zip((0..).step_by(width));
    let scores = share_out(job, parts, |(weights, first)| {
        let mut scores = vec![0.0; x.nrows()];
        for (weights, first) in weights.chunks_mut(SLAB).zip((first..).step_by(SLAB)) {
            let genes = first..first + weights.len();
            let slab = x.slice(s![.., genes.clone()]);
            weigh_slab(slab, &origin[genes], duals, weights, &mut scores);
            check(job)?;
        }
        Ok(Array1::from(scores))
    })?;
    let total = scores.into_iter().reduce(|total, part| total + part);
    Ok((weights.into(), total.expect("there is a gene")))
}

#[multiversion(targets("x86_64+avx512f+avx512dq+avx512vl", "x86_64+avx2"))]
fn weigh_slab(
    slab: ArrayView2<f64>,
    origin: &[f64],
    duals: &[f64],
    weights: &mut [f64],
    scores: &mut [f64],
) {
    let rows = Vec::from_iter(
        slab.rows()
            .into_iter()
            .map(|row| row.to_slice().expect("contiguous")),
    );
    let origin = &origin[..weights.len()];
    let terms = duals.iter().copied().zip(rows.iter().copied());
    let support = terms.filter(|&(dual, _)| dual != 0.0);
    add_all_by(weights, support, |gene, value| value - origin[gene]);
    // Backwards, since the last rows are the likeliest to be in the cache still.
    for (row, score) in rows.iter().zip(scores).rev() {
        *score += sum_of([row, origin, weights], |[value, origin, weight]| {
            (value - origin) * weight
        });
    }
}

/// Every sample's decision value under one fit. A sign of 0 keeps a sample out of the fit.
pub fn decisions(kernel: ArrayView2<f64>, signs: &[f64], c: f64, job: &Job) -> Result<Vec<f64>> {
    let fitted = signs.iter().find(|sign| **sign != 0.0);
    require!(fitted.is_some(), "no sample has a label");
    let filled = signs
        .iter()
        .map(|sign| if *sign == 0.0 { fitted } else { Some(sign) });
    require_kernel_problem(kernel, &filled.flatten().copied().collect::<Vec<_>>(), c)?;
    let mut solver = Solver::within(job);
    let fit = solver.fit(kernel, signs, c);
    job.check()?;
    fit.require_converged()?;
    Ok(solver.decisions().to_vec())
}

#[cfg(all(test, target_arch = "x86_64"))]
mod tests {
    use ndarray::Array2;

    use super::*;

    /// Two classes far from zero. Beside one factor, the samples differ by `noise`.
    fn study(noise: f64) -> (Array2<f64>, Vec<f64>) {
        let irregular = |at: usize| (at as f64).powi(2).sin();
        let mut x = Array2::from_shape_fn((45, 2100), |(i, gene)| {
            100.0 + irregular(i + 1) * irregular(gene) + noise * irregular(i * 2100 + gene)
        });
        let copy = x.row(0).to_owned();
        x.row_mut(2).assign(&copy);
        (x, (0..45).map(|i| [1.0, -1.0][i % 2]).collect())
    }

    #[test]
    fn corrections_reach_the_fit_to_the_exact_gram_matrix_whatever_the_threads() {
        let job = Job::new(3).unwrap();
        for (noise, c) in [(1.0, 1.0), (1.0, 1e-3), (1.0, 1e-6), (0.1, 100.0)] {
            let (x, signs) = study(noise);
            let [corrected, shared] = [None, Some(&job)]
                .map(|job| by_corrections(x.view(), &signs, c, job).unwrap().unwrap());
            let exact = by_exact_gram(x.view(), &signs, c, None).unwrap();
            let error = x.dot(&(&corrected.weights - &exact.weights)) + corrected.bias - exact.bias;
            assert!(error.iter().all(|error| error.abs() < 1e-9), "{noise} {c}");
            assert_eq!(
                (corrected.weights, corrected.bias),
                (shared.weights, shared.bias)
            );
        }
    }

    #[test]
    fn samples_that_differ_by_less_than_their_rounding_get_the_exact_gram_matrix() {
        let (x, signs) = study(1e-5);
        assert!(
            by_corrections(x.view(), &signs, 1e7, None)
                .unwrap()
                .is_none()
        );
        assert!(train(x.view(), &signs, 1e7, None).unwrap().converged);
    }
}
