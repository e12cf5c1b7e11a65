//! Numerical pieces that the rest of the crate shares, each written once.

pub mod elementary;
pub mod gram;
pub mod kernels;
pub mod linalg;
