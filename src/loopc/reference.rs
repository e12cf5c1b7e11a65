//! The LOOPC matrix by plain refits with linfa-svm. It shares no solver code with the fast path.

use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::Duration;

use linfa::prelude::{Dataset, Fit};
use linfa_svm::Svm;
use ndarray::{Array1, Array2, ArrayView2, Axis};
use rayon::prelude::*;

use crate::error::require;
use crate::error::{Error, Result};
use crate::numeric::linalg::symmetric_eigen;
use crate::svm::{require_kernel_problem, side};
use crate::threads::Job;

/// Each entry rebuilds a Gram matrix, so the time grows nearly as n⁵. This many samples take
/// about a minute of CPU time.
pub const MOST_SAMPLES: usize = 120;
/// linfa's stopping tolerance. It is far below [`TIE`](crate::svm::TIE), so that ties come out.
const TOLERANCE: f64 = 1e-11;
/// Eigenvalues under this share of the largest are rounding.
const RANK_CUT: f64 = 1e-14;
/// How often a thread that waits for a fit looks whether the job was cancelled.
const POLL: Duration = Duration::from_millis(100);

/// What [`svm`](super::svm) computes, by n² independent fits. It fails if one does not converge.
pub fn linfa(kernel: ArrayView2<f64>, signs: &[f64], c: f64, job: &Job) -> Result<Array2<i8>> {
    require_kernel_problem(kernel, signs, c)?;
    let n = signs.len();
    require!(
        n <= MOST_SAMPLES,
        "the linfa engine takes at most {MOST_SAMPLES} samples, not {n}; use the default engine"
    );
    let features = factor(kernel)?;
    job.plan(n * n);
    let entries = (0..n * n).into_par_iter().map(|entry| {
        let (i, j) = (entry / n, entry % n);
        let mut signs = signs.to_vec();
        signs[i] = -signs[i];
        job.step()?;
        held_out_decision(&features, &signs, j, c, job).map(side)
    });
    let entries = job.install(|| entries.collect::<Result<Vec<_>>>())?;
    Ok(Array2::from_shape_vec((n, n), entries).expect("there are n * n entries"))
}

/// Features whose Gram matrix is the kernel, since linfa takes no precomputed one.
fn factor(kernel: ArrayView2<f64>) -> Result<Array2<f64>> {
    let (values, vectors) = symmetric_eigen(kernel)
        .ok_or_else(|| Error::Input("the Gram matrix could not be factorised".into()))?;
    let last = values.len() - 1;
    let kept: Vec<usize> = (0..=last)
        .filter(|&k| k == last || values[k] > RANK_CUT * values[last])
        .collect();
    Ok(vectors.select(Axis(1), &kept) * values.select(Axis(0), &kept).mapv(|v| v.max(0.0).sqrt()))
}

fn held_out_decision(x: &Array2<f64>, signs: &[f64], j: usize, c: f64, job: &Job) -> Result<f64> {
    let rest: Vec<usize> = (0..signs.len()).filter(|&k| k != j).collect();
    let targets: Array1<bool> = rest.iter().map(|&k| signs[k] > 0.0).collect();
    let positives = targets.iter().filter(|&&positive| positive).count();
    if positives == 0 || positives == rest.len() {
        return Ok(signs[rest[0]]);
    }
    let model = fit(x.select(Axis(0), &rest), targets, c, job)?;
    let score = |k: usize| model.weighted_sum(&x.row(k));
    // linfa's own bias leaves the midpoint when a dual misses its bound by rounding. The hinge loss
    // falls in the bias until it has passed as many of these kinks as there are positives.
    let mut kinks: Vec<f64> = rest.iter().map(|&k| signs[k] - score(k)).collect();
    kinks.sort_by(f64::total_cmp);
    Ok(score(j) + (kinks[positives - 1] + kinks[positives]) / 2.0)
}

/// A linfa fit cannot be interrupted and may take seconds, so it runs on a thread that can be left.
fn fit(x: Array2<f64>, targets: Array1<bool>, c: f64, job: &Job) -> Result<Svm<f64, bool>> {
    let largest = x
        .rows()
        .into_iter()
        .fold(0.0, |top, row| row.dot(&row).max(top));
    let settings = Svm::<f64, bool>::params()
        .linear_kernel()
        .pos_neg_weights(c, c)
        .eps((f64::EPSILON * c * largest).clamp(TOLERANCE, 1e-7))
        .shrinking(false);
    let (sender, receiver) = mpsc::channel();
    std::thread::Builder::new()
        .spawn(move || {
            sender
                .send(settings.fit(&Dataset::new(x, targets)).ok())
                .is_ok()
        })
        .map_err(|error| Error::Threads(error.to_string()))?;
    let model = loop {
        match receiver.recv_timeout(POLL) {
            Err(RecvTimeoutError::Timeout) => job.check()?,
            outcome => break outcome.ok().flatten(),
        }
    };
    // linfa tells why it stopped only in this text.
    let converged = model.filter(|model| model.to_string().starts_with("Exited after"));
    converged.ok_or_else(|| {
        Error::Input(
            "linfa-svm did not converge; scale the genes, lower C or use the default engine".into(),
        )
    })
}
