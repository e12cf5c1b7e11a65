//! From the weights of events to the probability that each row and cell is wrong, and who is named.

use rustc_hash::FxHashMap;

use super::search::{Explanation, Slot};
use super::state::Sheets;
use crate::posterior::errors::event::{Accident, Event};
use crate::posterior::sheet::Cell;

/// Above this probability an error is all but certain, and a repair may be applied.
pub const SURE: f64 = 0.9;
/// Repairs tie when their weights are within this factor.
pub const TIE: f64 = 3.0;

/// A column, a row, and the cell that it should hold.
pub type Change = (usize, usize, Cell);

/// Events that give one and the same sheet.
pub struct Account {
    /// The likeliest of them.
    pub event: Event,
    pub changes: Vec<Change>,
    pub probability: f64,
}

/// How probably a row or a cell is wrong.
#[derive(Clone, Copy, Default)]
pub struct Doubt {
    pub probability: f64,
    /// Whether it is more probably wrong than right, or part of one of two accounts that tie.
    pub is_named: bool,
    /// For a cell, its likeliest other level, and the weight of the account that gives it.
    pub rival: (Cell, f64),
}

pub struct Decision {
    pub rows: Vec<Doubt>,
    /// By column and row.
    pub cells: FxHashMap<(usize, usize), Doubt>,
    /// The accounts of each slot, the likeliest first.
    pub accounts: Vec<Vec<Account>>,
}

impl Decision {
    pub fn new(sheets: &Sheets, explanation: &Explanation) -> Self {
        let accounts: Vec<_> = explanation
            .slots
            .iter()
            .map(|slot| accounts(sheets, slot))
            .collect();
        let mut rows = vec![Doubt::default(); sheets.model.rows()];
        let mut cells: FxHashMap<(usize, usize), Doubt> = FxHashMap::default();
        for accounts in &accounts {
            let is_certain = accounts.iter().map(|each| each.probability).sum::<f64>() > SURE;
            let named = if is_certain && tied(accounts) == 2 {
                2
            } else {
                0
            };
            // Within a slot the accounts exclude each other, and their probabilities add up.
            let mut sums: FxHashMap<(Option<usize>, usize), Doubt> = FxHashMap::default();
            for (rank, account) in accounts.iter().enumerate() {
                let mut touched: Vec<usize> =
                    account.changes.iter().map(|change| change.1).collect();
                touched.sort_unstable();
                touched.dedup();
                let in_cells = account
                    .changes
                    .iter()
                    .map(|&(column, row, cell)| ((Some(column), row), cell));
                for (key, cell) in touched
                    .into_iter()
                    .map(|row| ((None, row), None))
                    .chain(in_cells)
                {
                    let sum = sums.entry(key).or_insert(Doubt {
                        rival: (cell, account.probability),
                        ..Doubt::default()
                    });
                    sum.probability += account.probability;
                    sum.is_named |= rank < named;
                }
            }
            for ((column, row), sum) in sums {
                let doubt = column.map_or(&mut rows[row], |column| {
                    cells.entry((column, row)).or_default()
                });
                doubt.probability += (1.0 - doubt.probability) * sum.probability.min(1.0);
                doubt.is_named |= sum.is_named || doubt.probability > 0.5;
                if sum.rival.1 >= doubt.rival.1 {
                    doubt.rival = sum.rival;
                }
            }
        }
        Self {
            rows,
            cells,
            accounts,
        }
    }
}

/// How many of the first accounts tie.
pub fn tied(accounts: &[Account]) -> usize {
    accounts
        .iter()
        .take_while(|each| each.probability * TIE >= accounts[0].probability)
        .count()
}

fn accounts(sheets: &Sheets, slot: &Slot) -> Vec<Account> {
    let mut accounts: Vec<Account> = Vec::new();
    for (event, probability) in &slot.options {
        let of_column = |&column: &usize| {
            let changes = match (&event.accident, &slot.base) {
                (&Accident::Slip { row, to }, _) => vec![(row, Some(to))],
                (accident, base) => accident.changes(
                    base.as_ref().unwrap_or(&sheets.recorded).cells(column),
                    sheets.model.sheet,
                ),
            };
            changes
                .into_iter()
                .map(move |(row, cell)| (column, row, cell))
        };
        let mut changes: Vec<Change> = event.columns.iter().flat_map(of_column).collect();
        changes.sort_unstable();
        match accounts.iter_mut().find(|each| each.changes == changes) {
            Some(same) => same.probability += probability,
            None => accounts.push(Account {
                event: event.clone(),
                changes,
                probability: *probability,
            }),
        }
    }
    accounts.sort_by(|a, b| b.probability.total_cmp(&a.probability));
    accounts
}
