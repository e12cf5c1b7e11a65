//! Searching the sheets, and weighing those near the best.

mod candidates;
mod climb;
mod coincidence;
pub mod columns;
pub mod decision;
mod options;
pub mod power;
pub mod search;
pub mod state;
mod wide;
