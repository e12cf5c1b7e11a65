//! Checks that need no classifier, on values from [`crate::prepare::normalise`].
//!
//! [`screen`] runs before a detector, and finds the duplicates and failed samples that would
//! mislead it. [`against_replicates`] and [`markers`] run after it.

mod duplicates;
mod failures;
mod foreign;
mod map;
mod markers;
mod mixtures;
mod neighbours;
mod poor;
mod records;
mod replicates;
mod screening;
mod split;
#[cfg(test)]
mod tests;

pub use failures::Failure;
pub use map::Map;
pub use markers::{Marker, markers};
pub use mixtures::Mixture;
pub use records::{Factor, Records};
pub use replicates::{Replicates, against_replicates};
pub use screening::{Screening, screen, screening_bytes};
pub use split::{Split, splits};
