//! One accident, as the change that mends it.

use std::ops::Range;
use std::sync::Arc;

use crate::posterior::sheet::{Cell, Sheet};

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
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Accident {
    /// One cell was typed wrongly.
    Slip {
        row: usize,
        to: usize,
    },
    /// Two tubes, the lower row first.
    Exchange(usize, usize),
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
    Batch {
        column: usize,
        level: usize,
    },
    /// The rows that a subject column records at this level.
    Subject {
        column: usize,
        level: usize,
    },
    Stretch(Stretch),
}

impl Extent {
    pub fn rows(&self, sheet: &Sheet) -> Vec<usize> {
        let rows = 0..sheet.columns[0].cells.len();
        match *self {
            Self::Batch { column, level } => rows
                .filter(|&row| sheet.batches[column].levels[row] == level)
                .collect(),
            Self::Subject { column, level } => rows
                .filter(|&row| sheet.columns[column].cells[row] == Some(level))
                .collect(),
            Self::Stretch(ref stretch) => stretch.rows(sheet).to_vec(),
        }
    }
}

/// An accident, and the columns that it struck.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Event {
    pub accident: Accident,
    pub columns: Arc<[usize]>,
}

impl Accident {
    pub fn is_wide(&self) -> bool {
        !matches!(self, Self::Slip { .. } | Self::Exchange(..))
    }

    /// The rows of a slip or an exchange.
    pub fn rows(&self) -> Vec<usize> {
        match *self {
            Self::Slip { row, .. } => vec![row],
            Self::Exchange(a, b) => vec![a, b],
            _ => Vec::new(),
        }
    }

    pub fn stretch(&self) -> Option<&Stretch> {
        match self {
            Self::Shift(stretch, _)
            | Self::Reversal(stretch)
            | Self::Recode(Extent::Stretch(stretch), _) => Some(stretch),
            _ => None,
        }
    }

    /// The same accident in other places of its order.
    pub fn within(&self, places: Range<usize>) -> Self {
        let mut moved = self.clone();
        if let Self::Shift(stretch, _)
        | Self::Reversal(stretch)
        | Self::Recode(Extent::Stretch(stretch), _) = &mut moved
        {
            stretch.places = places;
        }
        moved
    }

    /// Each row that moved, and the row that holds its record. Slips and recodes move none.
    pub fn sources(&self, sheet: &Sheet) -> Vec<(usize, usize)> {
        let both_ways = |&(a, b): &(usize, usize)| [(a, b), (b, a)];
        match self {
            Self::Slip { .. } | Self::Recode(..) => Vec::new(),
            Self::Exchange(a, b) => both_ways(&(*a, *b)).to_vec(),
            Self::Turn(turn) => sheet.turns[*turn].iter().flat_map(both_ways).collect(),
            Self::Reversal(stretch) => {
                let rows = stretch.rows(sheet).iter().copied();
                rows.clone().zip(rows.rev()).collect()
            }
            Self::Shift(stretch, by) => {
                let rows = stretch.rows(sheet);
                let ahead = rows
                    .iter()
                    .cycle()
                    .skip(by.rem_euclid(rows.len() as isize) as usize);
                rows.iter().copied().zip(ahead.copied()).collect()
            }
        }
    }

    /// The rows whose cell it changes, with their new cells.
    pub fn changes(&self, cells: &[Cell], sheet: &Sheet) -> Vec<(usize, Cell)> {
        let mut changes: Vec<(usize, Cell)> = match self {
            Self::Slip { row, to } => vec![(*row, Some(*to))],
            Self::Recode(extent, [a, b]) => {
                let other = |level: usize| {
                    if level == *a {
                        *b
                    } else if level == *b {
                        *a
                    } else {
                        level
                    }
                };
                extent
                    .rows(sheet)
                    .into_iter()
                    .map(|row| (row, cells[row].map(other)))
                    .collect()
            }
            _ => self
                .sources(sheet)
                .into_iter()
                .map(|(row, source)| (row, cells[source]))
                .collect(),
        };
        changes.retain(|&(row, cell)| cells[row] != cell);
        changes
    }
}
