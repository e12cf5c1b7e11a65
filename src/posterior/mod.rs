//! The default detector: one model of the whole sample sheet.
//!
//! ```text
//! P(true sheet | data) ∝ P(recorded sheet | true sheet) × P(expression | true sheet)
//! ```
//!
//! `errors/` holds the first factor, `evidence/` the second, and `inference/` searches the sheets.
//! `docs/specification.md` states the model in full.

mod constants;
mod errors;
mod evidence;
mod inference;
mod judge;
mod repairs;
mod rounds;
mod sheet;
mod tables;
mod tubes;
mod verdicts;

pub use constants::Constants;
pub use inference::decision::SURE;
pub use judge::{judge, working_bytes};
pub use repairs::{Kind, Place, Repair};
pub use sheet::{Batch, Cell, Column, Role, Sheet};
pub use tables::{Known, Pairs};
pub use tubes::MAX_GENES;
pub use verdicts::{CellFindings, ColumnFindings, Judgement, Posterior, Standing, Verdict};
