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
//! let plan = Plan::new(&source, None, true, &job)?;
//! let mut values = Array2::zeros((3, plan.genes.len()));
//! normalise(&source, &plan, values.view_mut(), &job)?;
//! assert_eq!(plan.scale, Scale::Counts);
//! # Ok::<(), labelsift::Error>(())
//! ```

mod align;
mod cycles;
mod logarithm;
mod normalise;
mod plan;
mod scale;
mod source;
mod standardise;
mod survey;
mod transform;

pub use align::Alignment;
pub use normalise::{logs_of, normalise};
pub use plan::Plan;
pub use scale::Scale;
pub use source::{Csr, Source};
pub use standardise::{copy_values, scale_genes, scale_samples};
pub use survey::survey_bytes;

#[cfg(test)]
mod tests;
