//! The study as the model sees it: a row for each tube, in an order that its values decide.
//!
//! Rows and classes are renumbered here, so that no order or name in the input can matter later.

use std::sync::Arc;

use ndarray::{Array2, Axis};
use rustc_hash::FxHashSet;

use super::learnt::bank::GENES;
use super::sheet::{Batch, Cell, Column, Role, Sheet};
use super::tables::{Known, Pairs};
use crate::numeric::groups::{codes, members};
use crate::numeric::kernels::ranked;
use crate::numeric::rows::Rows;

/// The most variable genes are read: these at most, where batches or subjects may cause the variance.
pub const MAX_GENES: usize = 2 * GENES;
/// A number is taken as low, middling or high.
const NUMBER_LEVELS: usize = 3;

pub struct Tubes {
    /// The samples of each row.
    pub samples: Vec<Vec<usize>>,
    /// Rows x genes.
    pub values: Array2<f32>,
    /// By row, and with levels renumbered. A sample that is left out keeps its place in the orders
    /// and turns, as the number of rows plus its own.
    pub sheet: Sheet,
    /// For each column, the caller's code of each level. A number's levels have none.
    pub levels: Vec<Vec<Cell>>,
    row_of: Vec<Cell>,
}

impl Tubes {
    pub fn new(all: &Rows, variances: &[f64], sheet: &Sheet) -> Self {
        let is_plain = sheet.batches.is_empty() && sheet.subjects().is_none();
        let (samples, values) = all.gather(
            &sheet.tubes,
            ranked(variances, if is_plain { GENES } else { MAX_GENES }),
        );
        let firsts = Vec::from_iter(samples.iter().map(|tube| tube[0]));
        let mut row_of = vec![None; all.len()];
        for (row, tube) in samples.iter().enumerate() {
            tube.iter().for_each(|&sample| row_of[sample] = Some(row));
        }
        let place = |sample: usize| row_of[sample].unwrap_or(samples.len() + sample);
        let order = |order: &Vec<usize>| {
            let mut seen = FxHashSet::default();
            let rows = order.iter().map(|&sample| place(sample));
            rows.filter(|&row| seen.insert(row)).collect()
        };
        let turn = |pairs: &Vec<(usize, usize)>| {
            let mut seen = FxHashSet::default();
            let rows = pairs.iter().map(|&(a, b)| (place(a), place(b)));
            rows.filter(|&(a, b)| seen.insert(a) && seen.insert(b))
                .collect()
        };
        let batch = |batch: &Batch| Batch {
            levels: codes(firsts.iter().map(|&at| batch.levels[at])),
            ..*batch
        };
        let (columns, levels) = sheet
            .columns
            .iter()
            .map(|each| renumbered(each, &samples, &row_of))
            .unzip();
        let sheet = Sheet {
            columns,
            batches: sheet.batches.iter().map(batch).collect(),
            tubes: Vec::new(),
            orders: sheet.orders.iter().map(order).collect(),
            turns: sheet.turns.iter().map(turn).collect(),
            expected_error_rate: sheet.expected_error_rate,
        };
        Self {
            samples,
            values,
            sheet,
            levels,
            row_of,
        }
    }

    /// One of the caller's columns, by row.
    pub fn by_row(&self, column: &Column) -> Column {
        renumbered(column, &self.samples, &self.row_of).0
    }

    /// The first sample of a row, or the one that is left out at a place beyond the rows.
    pub fn sample(&self, row: usize) -> usize {
        (self.samples.get(row)).map_or_else(|| row - self.samples.len(), |tube| tube[0])
    }
}

fn renumbered(column: &Column, samples: &[Vec<usize>], row_of: &[Cell]) -> (Column, Vec<Cell>) {
    let firsts = Vec::from_iter(samples.iter().map(|tube| tube[0]));
    let given = Vec::from_iter(
        samples
            .iter()
            .map(|tube| tube.iter().find_map(|&at| column.cells[at])),
    );
    let (cells, levels) = match column.role {
        Role::Assay => (
            given
                .iter()
                .enumerate()
                .map(|(row, cell)| cell.and(Some(row)))
                .collect(),
            firsts.iter().copied().map(Some).collect(),
        ),
        Role::Number => (quantiles(&given), vec![None; NUMBER_LEVELS]),
        _ => {
            // Classes that only the known tables have come last.
            let unrecorded = column.known.first().map_or(0, |known| known.table.ncols());
            let keys = Vec::from_iter(given.iter().flatten().copied().chain(0..unrecorded));
            let (codes, mut levels) = (codes(&keys), Vec::new());
            for (&key, &code) in keys.iter().zip(&codes) {
                levels.extend((code == levels.len()).then_some(Some(key)));
            }
            let mut codes = codes.into_iter();
            (
                given
                    .iter()
                    .map(|cell| cell.and_then(|_| codes.next()))
                    .collect(),
                levels,
            )
        }
    };
    let known = |known: &Known| Known {
        table: known
            .table
            .select(Axis(0), &firsts)
            .select(Axis(1), &Vec::from_iter(levels.iter().flatten().copied())),
        ..*known
    };
    let pairs = |pairs: &Arc<Pairs>| {
        let listed = |&first: &usize| {
            let others = pairs.listed[first]
                .iter()
                .filter_map(|&(other, ratio)| Some((row_of[other]?, ratio)));
            let mut others: Vec<(usize, f32)> = others.collect();
            others.sort_by_key(|each| each.0);
            others.dedup_by_key(|each| each.0);
            others
        };
        Arc::new(Pairs {
            listed: firsts.iter().map(listed).collect(),
            unlisted: firsts.iter().map(|&first| pairs.unlisted[first]).collect(),
            is_known: pairs.is_known,
        })
    };
    let column = Column {
        cells,
        known: column.known.iter().map(known).collect(),
        pairs: column.pairs.as_ref().map(pairs),
        ..*column
    };
    (column, levels)
}

/// Each level's middle rank, on a scale of `NUMBER_LEVELS`.
fn quantiles(given: &[Cell]) -> Vec<Cell> {
    let (mut below, total) = (0, given.iter().flatten().count());
    let mut cells = vec![None; given.len()];
    for rows in members(given.iter().copied()) {
        let level = (2 * below + rows.len()) * NUMBER_LEVELS / (2 * total);
        rows.iter().for_each(|&row| cells[row] = Some(level));
        below += rows.len();
    }
    cells
}
