//! Numerical pieces that the rest of the crate shares, each written once.

pub mod batches;
pub mod components;
pub mod genes;
pub mod gram;
pub mod groups;
pub mod kernels;
pub mod linalg;
pub mod rows;
