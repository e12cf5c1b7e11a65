//! MFMW-outlier (Leung, Chang and Hung 2012): multiple filters, multiple wrappers.
//!
//! 1. Each [`Filter`] lists its best genes, and the lists are joined.
//! 2. Genes are added level by level, each time those that make the [`Wrapper`]s' unanimous vote
//!    on the training samples best.
//! 3. Both steps run without each sample in turn, which the wrappers then judge
//!    ([`leave_one_out`]).
//! 4. Samples that every wrapper gets wrong are removed, until none is left ([`remove_outliers`]).
//!
//! Matrices are samples x genes and are used as they are. Labels are signs, 1 or −1.
//!
//! ```
//! use labelsift::mfmw::{Settings, remove_outliers};
//! use labelsift::{Job, ndarray::Array2};
//!
//! let x = Array2::from_shape_fn((12, 1), |(i, _)| if i < 6 { i } else { i + 20 } as f64);
//! let mut signs: Vec<f64> = (0..12).map(|i| if i < 6 { -1.0 } else { 1.0 }).collect();
//! signs[2] = 1.0;
//! let removal = remove_outliers(x.view(), &signs, &Settings::default(), &Job::new(1)?)?;
//! assert_eq!(removal.outliers(), [2]);
//! # Ok::<(), labelsift::Error>(())
//! ```

// Some of this module serves only the Python bindings.
#![cfg_attr(not(feature = "python"), allow(dead_code, unused_imports))]

#[cfg(test)]
mod cases;
mod classes;
mod committee;
mod filters;
mod matrix;
mod moments;
mod neighbours;
mod outliers;
mod ranks;
mod selection;
mod settings;
mod votes;
mod wrappers;

pub use outliers::{Fold, Removal, leave_one_out, remove_outliers};
pub use settings::{Filter, Settings, Variant, Wrapper};
pub use votes::Vote;

pub(crate) use classes::Classes;
pub(crate) use filters::{Shortlists, strongest};
pub(crate) use outliers::pass_doubles;
pub(crate) use selection::{Level, select_genes, selection_doubles, shortlist};
pub(crate) use wrappers::wrapper_doubles;
