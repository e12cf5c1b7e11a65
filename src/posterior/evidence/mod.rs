//! How well a sheet fits the expression: `P(expression | true sheet)`, column by column.

pub mod adjustment;
pub mod bank;
mod chosen;
mod coding;
pub mod column;
pub mod genes;
mod kernels;
pub mod moves;
pub mod wilks;
