//! Numbers the names in a column that repeats them, as a long table repeats its genes and samples.

use std::collections::HashMap;

/// The distinct cells of a column, numbered from 0 in the order in which they first stand.
#[derive(Default, Clone)]
pub(super) struct Keys {
    codes: HashMap<String, usize>,
    /// The cells in that order, each followed by a NUL.
    pub(super) joined: String,
}

impl Keys {
    pub(super) fn len(&self) -> usize {
        self.codes.len()
    }

    pub(super) fn code(&self, cell: &str) -> Option<usize> {
        self.codes.get(cell).copied()
    }

    /// The cell's code, which is the next free one if the cell is new.
    pub(super) fn add(&mut self, cell: String) -> usize {
        let next = self.len();
        *self.codes.entry(cell).or_insert_with_key(|cell| {
            self.joined.push_str(cell);
            self.joined.push('\0');
            next
        })
    }
}
