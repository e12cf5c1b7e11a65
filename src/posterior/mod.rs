//! The default detector: tables of evidence, and one sum over accidents.
//!
//! ```text
//! P(true sheet | data) ∝ P(recorded sheet | true sheet) × exp(sum of the true sheet's entries)
//! ```
//!
//! `learnt/` makes the tables from expression, and `sum/` holds the prior and the sum.
//! `docs/specification.md` states the model in full.

mod banks;
mod findings;
mod judge;
mod learnt;
mod model;
mod power;
mod repairs;
mod rounds;
mod safety;
mod sheet;
mod standing;
mod sum;
mod tables;
#[cfg(feature = "python")]
pub(crate) mod training;
mod tubes;
mod verdicts;
mod wide;

pub use findings::{CellFindings, ColumnFindings, Judgement, Posterior, Standing, Verdict};
pub use judge::{judge, working_bytes};
pub use power::Identify;
pub use repairs::{Kind, Place, Repair};
pub use sheet::{Batch, Cell, Column, Role, Sheet};
pub use tables::{Known, Pairs};
pub use tubes::MAX_GENES;
pub use verdicts::SURE;
