//! Single fits with their input checked, for callers that need no warm start.

use ndarray::{Array1, ArrayView2, Axis, Zip};

use super::kernel::centred_gram;
use super::require::{require_kernel_problem, require_problem};
use super::solver::{Fit, Solver};
use crate::error::require;
use crate::{Job, Result};

/// A fitted SVM. The decision value of a sample `x` is `weights · x + fit.bias`.
#[derive(Debug, Clone)]
pub struct Model {
    /// One for each gene.
    pub weights: Array1<f64>,
    /// The signed dual of each sample.
    pub duals: Vec<f64>,
    /// The bias, and whether the fit converged.
    pub fit: Fit,
}

/// Fits an SVM to `x` (samples x genes), whose labels are 1 or −1.
pub fn train(x: ArrayView2<f64>, signs: &[f64], c: f64, job: &Job) -> Result<Model> {
    require_problem(x.nrows(), signs, c)?;
    let kernel = centred_gram(x, job)?;
    let mut solver = Solver::within(job);
    let mut fit = solver.fit(kernel.view(), signs, c);
    job.check()?;
    let means = x.sum_axis(Axis(0)) / x.nrows() as f64;
    let mut weights = Array1::zeros(x.ncols());
    let support = x
        .outer_iter()
        .zip(solver.duals())
        .filter(|(_, dual)| **dual != 0.0);
    for (sample, dual) in support {
        let genes = Zip::from(&mut weights).and(sample).and(&means);
        genes.for_each(|weight, value, mean| *weight += dual * (value - mean));
    }
    fit.bias -= weights.dot(&means);
    Ok(Model {
        weights,
        duals: solver.duals().to_vec(),
        fit,
    })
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
