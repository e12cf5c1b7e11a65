//! Streams rows into one growing matrix. One thread fetches the next block of text while the
//! others parse the last, so little more than the matrix is ever held.

use ndarray::Array2;
use rayon::prelude::*;

use super::keys::Keys;
use super::notation::Tally;
use super::row::{Layout, Part, Role};
use super::split::{Record, records};
use crate::error::{Error, Result, require};
use crate::threads::Job;

/// The longest row. A million values written in full take 25 MB.
pub const MAX_LINE_BYTES: usize = 32_000_000;
/// The most rows, and the most rows to pass over. The largest methylation array has under a
/// million probes, and a spreadsheet can leave a million empty rows.
pub const MAX_ROWS: usize = 2_000_000;
/// The most rows of a table with [`Role::Key`] columns, which may have one for each value.
const MAX_KEYED_ROWS: usize = 500_000_000;
/// Text that one task parses: enough to outweigh the task's own cost.
const TASK_BYTES: usize = 32 << 10;
/// The matrix grows by an eighth, not by half, to stay near its final size.
const GROWTH_DIVISOR: usize = 8;

/// The columns that a [`Layout`] asked for.
#[derive(Debug)]
pub struct Table {
    /// Rows x number and key columns, with NaN for a missing value.
    pub values: Array2<f64>,
    /// For each text column, its cells, each followed by a NUL. Then the same for the distinct
    /// cells of each key column.
    pub texts: Vec<String>,
    /// The first comment or end marker after the last row, if there is one.
    pub closing_remark: Option<String>,
    /// Set when later rows showed that this mark separates thousands. `values` is then wrong:
    /// read again with it as [`Layout::thousands`].
    pub misread_mark: Option<u8>,
}

/// Reads a table from `blocks` of text, which may be cut anywhere and are best near a megabyte.
/// Blank rows and comments are passed over. The first fault in the text is the one reported.
pub fn read(
    mut blocks: impl Iterator<Item = Result<String>> + Send,
    layout: &Layout,
    job: &Job,
) -> Result<Table> {
    require!(layout.delimiter.is_ascii(), "the separator must be ASCII");
    job.install(|| {
        let mut reader = Reader::new(layout);
        let mut pending = String::new();
        let mut next = blocks.next();
        while let Some(block) = next.transpose()? {
            job.check()?;
            pending.push_str(&block);
            let used;
            (next, used) = rayon::join(|| blocks.next(), || reader.take(&pending, false));
            pending.drain(..used?);
            require!(
                pending.len() <= MAX_LINE_BYTES,
                "line {} is longer than the limit of {} MB, or opens a quote that never closes",
                reader.line,
                MAX_LINE_BYTES / 1_000_000
            );
        }
        reader.take(&pending, true)?;
        reader.finish()
    })
}

struct Reader<'a> {
    layout: &'a Layout,
    /// Number and key columns in a row.
    width: usize,
    line: usize,
    rows: usize,
    passed_over: usize,
    values: Vec<f64>,
    texts: Vec<String>,
    keys: Vec<Keys>,
    tally: Tally,
    closing_remark: Option<String>,
}

impl<'a> Reader<'a> {
    fn new(layout: &'a Layout) -> Self {
        Self {
            layout,
            width: layout.count(Role::Number) + layout.count(Role::Key),
            line: 1,
            rows: 0,
            passed_over: 0,
            values: Vec::new(),
            texts: vec![String::new(); layout.count(Role::Text)],
            keys: vec![Keys::default(); layout.count(Role::Key)],
            tally: Tally::default(),
            closing_remark: None,
        }
    }

    /// Reads the whole records in `text`, and returns how many bytes they cover.
    fn take(&mut self, text: &str, complete: bool) -> Result<usize> {
        let mut found = records(text, self.layout.delimiter, complete);
        found.line = self.line;
        let mut rows = Vec::new();
        for record in found.by_ref() {
            if record.line < self.layout.first_line || record.is_blank() {
                self.passed_over += 1;
            } else if record.is_remark(self.layout.roles.len()) {
                self.passed_over += 1;
                self.closing_remark
                    .get_or_insert_with(|| record.text.to_owned());
            } else {
                self.closing_remark = None;
                rows.push(record);
                // Stop at a row too short to be whole, so that it claims no room for later ones.
                if record.text.len() + 1 < self.layout.roles.len() {
                    break;
                }
            }
        }
        self.line = found.line;
        self.rows += rows.len();
        let most = if self.keys.is_empty() {
            MAX_ROWS
        } else {
            MAX_KEYED_ROWS
        };
        require!(
            self.rows <= most && self.passed_over <= MAX_ROWS,
            "the table is longer than the limit of {most} rows, or of {MAX_ROWS} blank ones"
        );
        self.parse(&rows, found.at)?;
        require!(
            self.keys.iter().all(|keys| keys.len() <= MAX_ROWS),
            "a column passes the limit of {MAX_ROWS} different names"
        );
        Ok(found.at)
    }

    fn parse(&mut self, rows: &[Record], bytes: usize) -> Result<()> {
        let per_task = (rows.len() * TASK_BYTES / bytes.max(1)).max(1);
        let (layout, width, filled) = (self.layout, self.width, self.values.len());
        self.grow(rows.len() * width)?;
        let mut rest = &mut self.values[filled..];
        let tasks: Vec<_> = rows
            .chunks(per_task)
            .map(|rows| (rows, rest.split_off_mut(..rows.len() * width)))
            .collect();
        let parts: Vec<_> = tasks
            .into_par_iter()
            .map(|(rows, values)| Part::parse(layout, &self.keys, rows, values.unwrap_or_default()))
            .collect();
        for (task, part) in parts.into_iter().enumerate() {
            let part = part?;
            let values = &mut self.values[filled + task * per_task * width..];
            for key in part.new_keys {
                values[key.at] = self.keys[key.column].add(key.cell) as f64;
            }
            self.tally.absorb(part.tally);
            for (column, cells) in self.texts.iter_mut().zip(part.texts) {
                column
                    .try_reserve(cells.len())
                    .map_err(|_| too_large(self.rows, width))?;
                column.push_str(&cells);
            }
        }
        Ok(())
    }

    fn grow(&mut self, cells: usize) -> Result<()> {
        let text_bytes: usize = self.texts.iter().map(String::len).sum();
        let needed = (self.values.len() + cells) * size_of::<f64>() + text_bytes;
        let spare = self.values.capacity() - self.values.len();
        let more = cells.max(self.values.len() / GROWTH_DIVISOR);
        if needed > self.layout.max_bytes
            || (cells > spare && self.values.try_reserve_exact(more).is_err())
        {
            return Err(too_large(self.rows, self.width));
        }
        // In parallel, because the first touch of fresh memory is a fair share of the work.
        self.values
            .par_extend(rayon::iter::repeat_n(f64::NAN, cells));
        Ok(())
    }

    fn finish(mut self) -> Result<Table> {
        self.values.shrink_to_fit();
        self.texts
            .extend(self.keys.into_iter().map(|keys| keys.joined));
        Ok(Table {
            misread_mark: self.tally.misread_mark(self.layout.delimiter)?,
            values: Array2::from_shape_vec((self.rows, self.width), self.values)
                .expect("every row has its values"),
            texts: self.texts,
            closing_remark: self.closing_remark,
        })
    }
}

fn too_large(rows: usize, columns: usize) -> Error {
    Error::Input(format!(
        "the table does not fit in memory, which ran out at {rows} rows of {columns} values. \
         Keep fewer genes or samples, or use a machine with more memory"
    ))
}
