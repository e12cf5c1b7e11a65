//! The soft-margin linear SVM with an unpenalised bias, on a precomputed Gram matrix `K`.
//!
//! ```text
//! minimise  ½ ‖w‖² + C Σ max(0, 1 − yᵢ (w·xᵢ + b))
//! ```
//!
//! is solved through the signed duals `βᵢ = yᵢ αᵢ`, for which `w = Σ βᵢ xᵢ`:
//!
//! ```text
//! minimise  ½ βᵀKβ − yᵀβ   subject to   Σ βᵢ = 0   and   0 ≤ yᵢ βᵢ ≤ C
//! ```
//!
//! With the residuals `r = Kβ + b − y`, a point is optimal when `rᵢ ≥ 0` wherever `βᵢ` could rise
//! and `rᵢ ≤ 0` wherever it could fall. Where a whole interval of biases is optimal its midpoint
//! is taken, and a fit that sees one class predicts that class.

// Some of this module serves only the Python bindings.
#![cfg_attr(not(feature = "python"), allow(dead_code, unused_imports))]

mod active_set;
mod basis;
mod block_pivots;
#[cfg(test)]
pub(crate) mod cases;
mod coarse;
mod conjugate;
mod decision;
mod held_out;
mod integers;
mod kernel;
pub(crate) mod l1;
mod model;
mod optimum;
mod pairs;
mod path;
mod point;
mod require;
mod size;
mod solver;
mod state;
mod sweeps;
mod tasks;
mod vector;

pub use decision::TIE;
pub use held_out::leave_one_out;
pub use kernel::centred_gram;
pub use model::{Model, train};

pub(crate) use coarse::CoarseGram;
pub(crate) use decision::{predict, side};
pub(crate) use held_out::{Need, Problem, Solution, leave_one_out_doubles};
pub(crate) use kernel::{centred_genes, gram_doubles};
pub(crate) use model::{decisions, train_doubles};
pub(crate) use require::{
    require_converged, require_kernel_problem, require_problem, require_signs,
};
pub(crate) use size::Size;
pub(crate) use solver::{Solver, solver_doubles};
pub(crate) use tasks::{check, share_out};
pub(crate) use vector::{for_each_where, maximum, sum_of};
