//! Parses rows by their [`Layout`], and words the faults that it meets.

use super::keys::Keys;
use super::notation::Tally;
use super::number::{self, Form};
use super::split::{Record, unquote};
use crate::error::{Error, Result};

/// Longer cells are cut in messages.
const SHOWN_CHARACTERS: usize = 40;

/// What to do with a column.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Role {
    /// Its cells must be numbers or missing, and go into the matrix.
    Number,
    /// Its cells are kept as text.
    Text,
    /// Its cells repeat. Each distinct one is kept once, and its position goes into the matrix.
    Key,
    /// Its cells are passed over.
    Skip,
}

/// How a table is laid out.
#[derive(Debug, Clone)]
pub struct Layout {
    /// An ASCII separator. A space stands for any run of spaces.
    pub delimiter: u8,
    /// The line of the first row of values, counted from 1.
    pub first_line: usize,
    /// One role for each column. Rows must have them all; further cells must be empty.
    pub roles: Vec<Role>,
    /// The columns' names, for messages. Without them columns are numbered.
    pub names: Vec<String>,
    /// The mark in numbers such as `1,234`, when it is known to separate thousands.
    pub thousands: Option<u8>,
    /// The memory that the result may take.
    pub max_bytes: usize,
}

impl Layout {
    /// A layout with numbered columns and no limit on memory.
    #[cfg(test)]
    pub fn new(delimiter: u8, first_line: usize, roles: Vec<Role>) -> Self {
        Self {
            delimiter,
            first_line,
            roles,
            names: Vec::new(),
            thousands: None,
            max_bytes: usize::MAX,
        }
    }

    pub(super) fn count(&self, role: Role) -> usize {
        self.roles.iter().filter(|&&each| each == role).count()
    }

    fn describe(&self, record: &Record, column: usize, cell: &str) -> String {
        let short = |text: &str| text.chars().take(SHOWN_CHARACTERS).collect::<String>();
        let column = match self.names.get(column) {
            Some(name) if !name.is_empty() => format!("'{}'", short(name).escape_debug()),
            _ => (column + 1).to_string(),
        };
        let first = record.cells().next().unwrap_or_default();
        format!(
            "line {} (row '{}'), column {column} holds '{}'",
            record.line,
            short(&unquote(&record.text[first])).escape_debug(),
            short(&unquote(cell)).escape_debug()
        )
    }
}

/// A key that no earlier block held. Tasks cannot number it without depending on their order.
pub(super) struct NewKey {
    /// Which of the key columns holds it.
    pub(super) column: usize,
    /// Where in the task's values its code belongs.
    pub(super) at: usize,
    pub(super) cell: String,
}

/// What one task found besides its values.
pub(super) struct Part {
    pub(super) texts: Vec<String>,
    pub(super) new_keys: Vec<NewKey>,
    pub(super) tally: Tally,
}

impl Part {
    pub(super) fn parse(
        layout: &Layout,
        keys: &[Keys],
        rows: &[Record],
        values: &mut [f64],
    ) -> Result<Self> {
        let mut part = Self {
            texts: vec![String::new(); layout.count(Role::Text)],
            new_keys: Vec::new(),
            tally: Tally::default(),
        };
        let width = values.len() / rows.len();
        for (row, record) in rows.iter().enumerate() {
            part.parse_row(layout, keys, record, values, row * width)?;
        }
        Ok(part)
    }

    /// Fills `values` from `start` on.
    fn parse_row(
        &mut self,
        layout: &Layout,
        keys: &[Keys],
        record: &Record,
        values: &mut [f64],
        start: usize,
    ) -> Result<()> {
        let mut cells = record.cells();
        let (mut numbers, mut texts, mut keyed) = (start, 0, 0);
        for (column, &role) in layout.roles.iter().enumerate() {
            if role == Role::Number
                && let Some(((value, form), cell)) =
                    cells.next_parsed(|bytes| parse_plain(layout, bytes))
            {
                self.tally
                    .add(form, || layout.describe(record, column, &record.text[cell]));
                values[numbers] = value;
                numbers += 1;
                continue;
            }
            let cell = &record.text[cells.next().ok_or_else(|| ragged(layout, record))?];
            match role {
                Role::Number => {
                    let describe = || layout.describe(record, column, cell);
                    values[numbers] = self.parse_unusual(layout, cell, describe)?;
                    numbers += 1;
                }
                Role::Text => {
                    self.texts[texts].push_str(&unquote(cell));
                    self.texts[texts].push('\0');
                    texts += 1;
                }
                Role::Key => {
                    let cell = unquote(cell);
                    match keys[keyed].code(cell.trim()) {
                        Some(code) => values[numbers] = code as f64,
                        None => self.new_keys.push(NewKey {
                            column: keyed,
                            at: numbers,
                            cell: cell.trim().to_owned(),
                        }),
                    }
                    numbers += 1;
                    keyed += 1;
                }
                Role::Skip => {}
            }
        }
        match cells.all(|cell| unquote(&record.text[cell]).trim().is_empty()) {
            true => Ok(()),
            false => Err(ragged(layout, record)),
        }
    }

    fn parse_unusual(
        &mut self,
        layout: &Layout,
        cell: &str,
        describe: impl FnOnce() -> String,
    ) -> Result<f64> {
        let text = unquote(cell);
        if number::is_missing(text.trim()) {
            return Ok(f64::NAN);
        }
        let fault = match number::parse(text.trim(), layout.thousands) {
            Some((value, form)) if !value.is_infinite() => {
                self.tally.add(form, describe);
                return Ok(value);
            }
            // R writes it for the logarithm of zero: a value too low to see.
            Some((f64::NEG_INFINITY, _)) if !text.contains(|c: char| c.is_ascii_digit()) => {
                return Ok(f64::NAN);
            }
            Some(_) => "a finite number",
            None => "a number",
        };
        Err(Error::Input(format!(
            "{}, which is not {fault}. Correct it, or leave the cell empty",
            describe()
        )))
    }
}

#[inline]
fn parse_plain(layout: &Layout, bytes: &[u8]) -> Option<((f64, Form), usize)> {
    number::parse_prefix(bytes, layout.delimiter)
        .filter(|((value, _), _)| value.is_finite() && layout.thousands.is_none())
}

fn ragged(layout: &Layout, record: &Record) -> Error {
    Error::Input(format!(
        "line {} has {} cells where the table has {} columns. The file may be cut short, or a \
         cell may hold the separator without quotes",
        record.line,
        record.cells().count(),
        layout.roles.len()
    ))
}
