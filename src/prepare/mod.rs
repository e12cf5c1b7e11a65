//! From values as published to values that a detector can use. No step sees a label.
//!
//! [`Plan::new`] reads the matrix once and decides what to do. [`normalise`] then fills a matrix
//! that the caller allocated, so the input is never copied and a sparse one never made dense.
//!
//! ```
//! use labelsift::ndarray::{Array2, array};
//! use labelsift::prepare::{Plan, Scale, Source, normalise};
//!
//! let counts = array![[0.0, 900.0, 12.0], [30.0, 700.0, 8.0], [25.0, 20.0, 9.0]];
//! let (source, job) = (Source::F64(counts.view()), labelsift::Job::new(1)?);
//! let plan = Plan::new(&source, None, &job)?;
//! let mut values = Array2::zeros((plan.samples.len(), plan.genes.len()));
//! normalise(&source, &plan, values.view_mut(), &job)?;
//! assert_eq!(plan.scale, Scale::Counts);
//! # Ok::<(), labelsift::Error>(())
//! ```

mod align;
mod logarithm;
mod plan;
mod scale;
mod source;
mod standardise;
mod survey;

use ndarray::{Array2, ArrayViewMut2};

pub use plan::Plan;
pub use scale::Scale;
pub use source::{Csr, Source};
pub use standardise::{copy_values, scale_genes, scale_samples};

use crate::error::require;
use crate::{Job, Result};

/// Fills `out` with the plan's samples and genes: on a log2 scale, with depth removed and missing
/// values replaced by their gene's mean. Returns whether they were aligned to the mean profile.
pub fn normalise(
    source: &Source,
    plan: &Plan,
    mut out: ArrayViewMut2<f32>,
    job: &Job,
) -> Result<bool> {
    require!(
        source.dim() == plan.input_dim && out.dim() == (plan.samples.len(), plan.genes.len()),
        "the plan was made for a matrix of another shape"
    );
    require!(
        out.is_standard_layout(),
        "the output must be in row-major order"
    );
    let out = out.as_slice_mut().expect("the layout was checked");
    job.plan(2 * plan.samples.len());
    job.install(|| {
        let profile = logarithm::write_logs(source, plan, out, job)?;
        align::align_samples(out, &profile, plan, job)
    })
}

/// The plan's samples x any `genes`, even those that it leaves out: with depth removed and on the
/// log2 scale, but not aligned, and with their missing values.
pub fn logs_of(source: &Source, plan: &Plan, genes: &[usize], job: &Job) -> Result<Array2<f32>> {
    require!(
        source.dim() == plan.input_dim
            && !genes.is_empty()
            && genes.is_sorted_by(|a, b| a < b)
            && genes.iter().all(|&gene| gene < plan.input_dim.1),
        "the genes must be rising positions in the matrix that the plan was made for"
    );
    let plan = Plan {
        genes: genes.to_vec(),
        ..plan.clone()
    };
    let mut out = Array2::zeros((plan.samples.len(), genes.len()));
    let cells = out.as_slice_mut().expect("a new array is row-major");
    job.plan(plan.samples.len());
    job.install(|| logarithm::write_logs(source, &plan, cells, job))?;
    Ok(out)
}

#[cfg(test)]
mod tests;
