//! Finds mislabelled samples in gene-expression studies.
//!
//! [`detect`] is the whole check in one call. The crate sees numbers and class codes only: matrices are samples x genes, and every long
//! call takes a [`Job`] that owns its threads and can be cancelled.

#![warn(missing_docs)]

pub mod checks;
pub mod detect;
pub mod error;
pub mod identity;
pub mod impact;
pub mod knowledge;
pub mod loopc;
pub mod mfmw;
mod numeric;
pub mod posterior;
pub mod prepare;
pub mod rfe;
pub mod svm;
// Only the bindings read files.
#[cfg_attr(not(feature = "python"), allow(dead_code, unused_imports))]
mod table;
pub mod threads;

#[cfg(feature = "python")]
mod python;

pub use detect::{Findings, Flag, FlagKind, Options, Status, detect};
pub use error::{Error, Result};
pub use ndarray;
pub use posterior::{Column, Sheet, Verdict};
pub use prepare::{Scale, Source};
pub use threads::Job;
