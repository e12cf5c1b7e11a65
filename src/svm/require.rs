//! Refuses problems that the solvers cannot take.

use ndarray::ArrayView2;

use crate::error::Result;
use crate::error::{require, require_finite};

/// Refuses labels that are not one sign for each sample, with both signs present.
pub fn require_signs(samples: usize, signs: &[f64]) -> Result<()> {
    let labels = signs.len();
    require!(
        labels == samples,
        "there are {samples} samples but {labels} labels"
    );
    require!(
        signs.iter().all(|sign| sign.abs() == 1.0),
        "every label must be 1 or -1"
    );
    require!(
        signs.contains(&1.0) && signs.contains(&-1.0),
        "the labels must hold two classes"
    );
    Ok(())
}

/// Refuses what [`require_signs`] refuses, and a `c` that is not positive and finite.
pub fn require_problem(samples: usize, signs: &[f64], c: f64) -> Result<()> {
    require!(
        c > 0.0 && c.is_finite(),
        "C must be a positive, finite number, not {c}"
    );
    require_signs(samples, signs)
}

/// Refuses what [`require_problem`] refuses, and a kernel that is not square and finite.
pub fn require_kernel_problem(kernel: ArrayView2<f64>, signs: &[f64], c: f64) -> Result<()> {
    require!(kernel.is_square(), "the Gram matrix must be square");
    require_problem(kernel.nrows(), signs, c)?;
    require_finite(kernel)
}

/// Turns a fit that did not converge into an error that names the remedy.
pub fn require_converged(converged: bool) -> Result<()> {
    require!(
        converged,
        "the SVM cannot be solved in double precision, because the classes overlap and C times \
         the squared values is too large; scale the genes or lower C"
    );
    Ok(())
}
