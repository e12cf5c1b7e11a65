//! An accident that changes many rows at once, as the change that mends it.

use std::ops::Range;

use super::prior::WIDE;
use super::score::Records;
use super::{Scope, columns_of};
use crate::posterior::sheet::{Cell, Sheet};

/// Rows that a stretch must change, as fewer are an exchange.
pub const MIN_ROWS: usize = 3;
/// A shift is by at most this many rows.
pub const MAX_SHIFT: isize = 3;

/// The cell at a place of an order or a turn. That of a sample which is left out is not known.
pub fn cell_at(cells: &[Cell], row: usize) -> Cell {
    cells.get(row).copied().flatten()
}

/// Neighbouring rows in one of the sheet's orders.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Stretch {
    pub order: usize,
    pub places: Range<usize>,
}

impl Stretch {
    pub fn rows<'a>(&self, sheet: &'a Sheet) -> &'a [usize] {
        &sheet.orders[self.order][self.places.clone()]
    }

    /// A stretch lies anywhere, but is likelier to reach either end of its order.
    fn share(&self, sheet: &Sheet) -> f64 {
        let rows = sheet.orders[self.order].len();
        // Each end is the order's own in one of three.
        let end = |is_own: bool| if is_own { 3 } else { rows };
        let places = end(self.places.start == 0) * end(self.places.end == rows);
        ((places * sheet.orders.len()) as f64).recip()
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Accident {
    /// Each row's record stands in the next of these, and the last one's in the first.
    Cycle(Vec<usize>),
    /// Each row's record stands this many places further on. Those pushed out come round.
    Shift(Stretch, isize),
    Reversal(Stretch),
    /// One of the sheet's turns of a plate.
    Turn(usize),
    /// Two levels were exchanged in some rows.
    Recode(Extent, [usize; 2]),
}

/// Where codes were exchanged.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Extent {
    Throughout,
    /// A batch column, and one of its levels.
    Batch(usize, usize),
    /// Another column of the sheet, and one of its recorded levels.
    Level(usize, usize),
    Stretch(Stretch),
}

impl Extent {
    pub fn rows(&self, sheet: &Sheet) -> Vec<usize> {
        let rows = 0..sheet.columns[0].cells.len();
        match *self {
            Self::Throughout => rows.collect(),
            Self::Batch(column, level) => rows
                .filter(|&row| sheet.batches[column].levels[row] == level)
                .collect(),
            Self::Level(column, level) => rows
                .filter(|&row| sheet.columns[column].cells[row] == Some(level))
                .collect(),
            Self::Stretch(ref stretch) => (stretch.rows(sheet).iter().copied())
                .filter(|row| rows.contains(row))
                .collect(),
        }
    }

    fn share(&self, sheet: &Sheet) -> f64 {
        let columns = (sheet.batches.len() + sheet.columns.len() - 1) as f64;
        match self {
            Self::Throughout => 1.0,
            // In proportion to its size, a level is one of that many.
            Self::Batch(..) | Self::Level(..) => {
                self.rows(sheet).len() as f64 / sheet.columns[0].cells.len() as f64 / columns
            }
            Self::Stretch(stretch) => stretch.share(sheet),
        }
    }
}

impl Accident {
    pub fn stretch(&self) -> Option<&Stretch> {
        match self {
            Self::Shift(stretch, _)
            | Self::Reversal(stretch)
            | Self::Recode(Extent::Stretch(stretch), _) => Some(stretch),
            _ => None,
        }
    }

    /// Whether both are stretches that move the rows which they share to the same places.
    pub fn runs_as(&self, other: &Self) -> bool {
        let mirror = |stretch: &Stretch| (stretch.order, stretch.places.start + stretch.places.end);
        match (self, other) {
            (Self::Shift(a, by), Self::Shift(b, also)) => (a.order, by) == (b.order, also),
            (Self::Reversal(a), Self::Reversal(b)) => mirror(a) == mirror(b),
            _ => false,
        }
    }

    /// The share of studies in which it happens, to a column of this many levels.
    pub fn prior(&self, sheet: &Sheet, levels: usize) -> f64 {
        /// Cycles of three are this many times as common as each other wide accident.
        const CYCLES: f64 = 8.0;
        let rows = sheet.columns[0].cells.len() as f64;
        WIDE * match self {
            Self::Cycle(cycle) => {
                CYCLES * cycle.len() as f64 * (2.0 * rows).powi(-(cycle.len() as i32)) * 8.0
            }
            Self::Shift(stretch, by) => stretch.share(sheet) * 0.5f64.powi(1 + by.abs() as i32),
            Self::Reversal(stretch) => stretch.share(sheet),
            Self::Turn(_) => (sheet.turns.len() as f64).recip(),
            Self::Recode(extent, _) => extent.share(sheet) / (levels * (levels - 1) / 2) as f64,
        }
    }

    /// The same accident with either end a few rows away.
    pub fn neighbours(&self, sheet: &Sheet) -> Vec<Self> {
        let Some(Stretch { order, places }) = self.stretch() else {
            return Vec::new();
        };
        let steps = (-4..=4).flat_map(|by| [(by, 0), (0, by), (-by, by)]);
        let moved = |(start, end): (isize, isize)| {
            let places =
                places.start.checked_add_signed(start)?..places.end.checked_add_signed(end)?;
            let fits = places.len() >= MIN_ROWS && places.end <= sheet.orders[*order].len();
            let stretch = fits.then_some(Stretch {
                order: *order,
                places,
            })?;
            Some(match *self {
                Self::Shift(_, by) => Self::Shift(stretch, by),
                Self::Recode(_, codes) => Self::Recode(Extent::Stretch(stretch), codes),
                _ => Self::Reversal(stretch),
            })
        };
        steps.filter_map(moved).collect()
    }

    /// Each row that moved, and the row that holds its record. A recode moves none.
    pub fn sources(&self, sheet: &Sheet) -> Vec<(usize, usize)> {
        let rotated = |rows: &[usize], by: isize| {
            let ahead = rows
                .iter()
                .cycle()
                .skip(by.rem_euclid(rows.len() as isize) as usize);
            rows.iter().copied().zip(ahead.copied()).collect()
        };
        match self {
            Self::Recode(..) => Vec::new(),
            Self::Cycle(rows) => rotated(rows, 1),
            Self::Shift(stretch, by) => rotated(stretch.rows(sheet), *by),
            Self::Turn(turn) => sheet.turns[*turn]
                .iter()
                .flat_map(|&(a, b)| [(a, b), (b, a)])
                .collect(),
            Self::Reversal(stretch) => {
                let rows = stretch.rows(sheet).iter().copied();
                rows.clone().zip(rows.rev()).collect()
            }
        }
    }

    /// The rows of a shift whose records come round, which in a real slip they do not.
    pub fn wrapped<'a>(&self, sheet: &'a Sheet) -> &'a [usize] {
        let Self::Shift(stretch, by) = self else {
            return &[];
        };
        let (rows, count) = (
            stretch.rows(sheet),
            by.unsigned_abs().min(stretch.places.len()),
        );
        if *by < 0 {
            &rows[..count]
        } else {
            &rows[rows.len() - count..]
        }
    }

    /// One column, mended.
    pub fn undone(&self, cells: &[Cell], sheet: &Sheet) -> Vec<Cell> {
        let mut mended = cells.to_vec();
        if let Self::Recode(extent, [a, b]) = self {
            let other = |level: usize| {
                if [*a, *b].contains(&level) {
                    a + b - level
                } else {
                    level
                }
            };
            extent
                .rows(sheet)
                .into_iter()
                .for_each(|row| mended[row] = cells[row].map(other));
        }
        for (row, source) in self.sources(sheet) {
            if let Some(cell) = mended.get_mut(row) {
                *cell = cell_at(cells, source);
            }
        }
        mended
    }

    /// The sheet with the columns in `scope` mended.
    pub fn mended(&self, records: &Records, scope: Scope, sheet: &Sheet) -> Records {
        let mut mended = records.clone();
        columns_of(scope).for_each(|column| mended[column] = self.undone(&records[column], sheet));
        mended
    }
}
