//! A further assay as evidence: how likely each of its entries is each sample's specimen.

mod learnt;
mod link;
mod shared;
mod table;

pub use link::{Assay, Link, link};
