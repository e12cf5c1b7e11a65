//! Reads delimited text: [`records`] cuts it into rows and cells, and [`read`] turns the chosen
//! columns into numbers, in parallel and a block at a time.
//!
//! What the columns mean is the caller's business, and so are files, compression and encodings.

mod keys;
mod matrix;
mod notation;
mod number;
mod row;
mod split;
#[cfg(test)]
mod tests;

pub use matrix::{MAX_LINE_BYTES, MAX_ROWS, read};
pub use number::Cell;
pub use row::{Layout, Role};
pub use split::{Record, records, unquote};
