//! Reads delimited text: [`records`] cuts it into rows and cells, and [`read`] turns the chosen
//! columns into numbers, in parallel and a block at a time.
//!
//! What the columns mean is the caller's business, and so are files, compression and encodings.
//!
//! ```
//! use labelsift::table::{Layout, Role, read};
//!
//! let text = "gene;a;b\nTP53;1,5;NA\nXIST;3;4\n";
//! let layout = Layout::new(b';', 2, vec![Role::Text, Role::Number, Role::Number]);
//! let table = read([Ok(text.to_owned())].into_iter(), &layout, &labelsift::Job::new(1)?)?;
//! assert_eq!(table.values[[0, 0]], 1.5);
//! assert_eq!(table.texts, ["TP53\0XIST\0"]);
//! # Ok::<(), labelsift::Error>(())
//! ```

mod keys;
mod matrix;
mod notation;
mod number;
mod row;
mod split;
#[cfg(test)]
mod tests;

pub use matrix::{MAX_LINE_BYTES, MAX_ROWS, Table, read};
pub use number::Cell;
pub use row::{Layout, Role};
pub use split::{Cells, Record, Records, records, unquote};
