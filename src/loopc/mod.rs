//! The leave-one-out perturbed classification (LOOPC) matrix of Malossini, Blanzieri and Ng 2006.
//!
//! Entry `(i, j)` is the prediction for sample `j` by a classifier that is trained without `j` and
//! with the label of `i` flipped. The diagonal is plain leave-one-out. Entries are 1 or −1, or 0
//! where an SVM's decision value is a tie (see [`TIE`](crate::svm::TIE)).

// Some of this module serves only the Python bindings.
#![cfg_attr(not(feature = "python"), allow(dead_code, unused_imports))]

mod furey;
mod knn;
mod neighbours;
mod reference;
mod svm;

pub use furey::furey;
pub use knn::knn;
pub use neighbours::nearest_neighbours;
pub use reference::linfa;
pub use svm::svm;

pub(crate) use furey::furey_doubles;
pub(crate) use neighbours::neighbours_doubles;
pub(crate) use reference::MOST_SAMPLES as LINFA_MOST_SAMPLES;
pub(crate) use svm::{count_columns, svm_doubles};
