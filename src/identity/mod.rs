//! Who is who: tables of the log likelihood ratio that two samples come from one individual.

mod assays;
mod genes;
mod rows;

pub use assays::{Assay, Link, link};
