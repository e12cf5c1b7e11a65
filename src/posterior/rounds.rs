//! The rounds in which tables are learnt: each takes its classes from the sum on the one before.

use super::learnt::inputs::FEW_ROWS;
use super::learnt::{Move, Reading};
use super::model::{Learners, Model, SHOWN};
use super::sheet::{Column, Role};
use super::sum::events::Event;
use super::sum::narrow::{self, Sum};
use super::sum::score::{Records, Table, Tables};
use super::sum::{Scope, columns_of};
use crate::error::Result;
use ndarray::Array2;
use rayon::prelude::*;
use std::sync::Arc;

/// The rounds end when no belief has moved by more than this.
const SETTLED: f64 = 0.08;
/// Rounds at most, twice as many in a careless study, and twice that where the user expects one.
const ROUNDS: usize = 3;

/// The tables after a round, with the sum on them.
#[derive(Clone)]
pub struct Learnt {
    pub readings: Vec<Arc<Vec<Reading>>>,
    pub tables: Tables,
    pub sum: Sum,
}

/// A trial on a sheet that has been learnt: what is to be learnt anew, and the rows that matter.
#[derive(Clone, Copy)]
pub struct Trial<'a> {
    pub earlier: &'a Learnt,
    pub scope: Scope,
    pub rows: &'a [usize],
}

impl Model<'_> {
    /// Learns the tables of a sheet. `watch` sees each round.
    pub fn learn(
        &self,
        learners: &Learners,
        records: &Records,
        trial: Option<Trial>,
        mut watch: impl FnMut(&[Arc<Vec<Reading>>]),
    ) -> Result<Learnt> {
        let joint = learners.joint.as_ref().map(|joint| joint.cells(records));
        let cells = Vec::from_iter(records.iter().chain(&joint));
        let subjects = self.sheet.subjects().map(|at| &records[at][..]);
        let (rows, watched) = (records[0].len(), trial.map_or(&[][..], |trial| trial.rows));
        let is_told = self.sheet.expected_error_rate.is_some() && trial.is_none();
        let mut readings = trial.map_or(vec![Arc::default(); learners.all.len()], |trial| {
            trial.earlier.readings.clone()
        });
        let (mut believed, mut doubts) = (Vec::<Vec<Move>>::new(), vec![0.0; rows]);
        for round in 1.. {
            let is_open = |at: usize| {
                learners.all[at].is_some() && trial.is_none_or(|trial| trial.scope >> at & 1 == 1)
            };
            let read = |(at, earlier): (usize, &Arc<Vec<Reading>>)| match &learners.all[at] {
                Some(learner) if is_open(at) && (is_told || !is_blank(earlier)) => {
                    let previous = believed.get(at).map(|moves| (&earlier[..], &moves[..]));
                    learner
                        .read((cells[at], subjects), previous, self.networks, self.job)
                        .map(Arc::new)
                }
                _ => Ok(earlier.clone()),
            };
            readings = readings
                .par_iter()
                .enumerate()
                .map(read)
                .collect::<Result<_>>()?;
            watch(&readings);
            let mut tables = self.tables(learners, &readings);
            for (table, earlier) in tables
                .columns
                .iter_mut()
                .zip(trial.iter().flat_map(|trial| &trial.earlier.tables.columns))
            {
                if !matches!(earlier, Table::Classes(_)) {
                    table.clone_from(earlier);
                }
            }
            let sum_under = |prior| narrow::sum(&self.sheet, prior, &tables, records, watched);
            if (0..readings.len()).any(is_open) {
                let sum = sum_under(&self.generous);
                let before = std::mem::replace(&mut doubts, sum.of_rows(rows, Scope::MAX));
                // A row that is not yet sure to be wrong, but may be, is what another round is for.
                let is_moving = |row: usize| {
                    (watched.is_empty() || watched.contains(&row))
                        && (doubts[row] - before[row]).abs() > SETTLED
                        && (round > 1 || 1.0 - doubts[row] > SETTLED / 16.0)
                };
                let most = ROUNDS
                    * if is_told {
                        4
                    } else {
                        1 + usize::from(sum.careless > 0.5)
                    };
                if round < most && (is_told || (0..rows).any(is_moving)) {
                    let units = narrow::units(&self.sheet, &tables, records);
                    believed = moves(&one_of_each_tie(&sum.events, &units), &tables, records);
                    continue;
                }
            }
            let sum = sum_under(&self.prior);
            return Ok(Learnt {
                readings,
                tables,
                sum,
            });
        }
        unreachable!("the last round returns")
    }

    /// What was learnt, and what is known. Beside a column that expression shows, a blank one has
    /// only noise to add.
    pub fn tables(&self, learners: &Learners, readings: &[Arc<Vec<Reading>>]) -> Tables {
        let rows = self.tubes.samples.len();
        let is_any_shown = readings.iter().any(|own| !own.is_empty() && !is_blank(own));
        let learnt = |at: usize| {
            learners.all[at]
                .as_ref()
                .filter(|_| !(is_any_shown && is_blank(&readings[at])))
                .map(|learner| learner.table(rows, &readings[at]))
        };
        let table = |(at, column): (usize, &Column)| match (column.role, &column.pairs) {
            (Role::Subject, _) => Table::of_subjects(column),
            (Role::Assay, Some(pairs)) => Table::Entries(pairs.clone()),
            (Role::Assay, _) => Table::Silent,
            _ => with_known(learnt(at), column).map_or(Table::Silent, Table::of_classes),
        };
        Tables {
            columns: self.sheet.columns.iter().enumerate().map(table).collect(),
            nearest: learners.nearest.clone(),
            joint: learners
                .joint
                .clone()
                .zip(learnt(self.sheet.columns.len()).map(Arc::new)),
        }
    }
}

/// Whether a column was read, and no view shows it. In a small study, an exchange alone can do that.
fn is_blank(readings: &[Reading]) -> bool {
    let rows: usize = readings
        .iter()
        .map(|part| part.inputs.classes.nrows())
        .sum();
    rows > FEW_ROWS
        && readings
            .iter()
            .all(|part| f64::from(part.inputs.evidence) < SHOWN)
}

/// Tables add. Of those that read the same profile and agree on a row's likelier class, only the
/// strongest counts.
pub fn with_known(mut table: Option<Array2<f32>>, column: &Column) -> Option<Array2<f32>> {
    let (overlapping, others) = column
        .known
        .iter()
        .partition::<Vec<_>, _>(|known| known.reads_profile);
    for known in overlapping.into_iter().chain(others) {
        let table = table.get_or_insert_with(|| Array2::zeros(known.table.dim()));
        for ((mut row, theirs), cell) in table
            .outer_iter_mut()
            .zip(known.table.outer_iter())
            .zip(&column.cells)
        {
            let origins = [row[cell.unwrap_or(0)], theirs[cell.unwrap_or(0)]];
            row.zip_mut_with(&theirs, |own, theirs| {
                let (a, b) = (*own - origins[0], theirs - origins[1]);
                *own = if known.reads_profile && a * b > 0.0 {
                    a.abs().max(b.abs()).copysign(a)
                } else {
                    a + b
                };
            });
        }
    }
    table
}

/// Half of one exchange and half of its rival would blur both classes. So of the exchanges between
/// two units, the likeliest is believed in the place of all.
pub fn one_of_each_tie(events: &[Event], units: &[usize]) -> Vec<Event> {
    let ends = |event: &Event| {
        let [a, b] = event.rows.map(|row| units[row]);
        (a != b).then_some([a.min(b), a.max(b)])
    };
    let believed = |same: &[Event]| {
        let best = same
            .iter()
            .max_by(|a, b| a.probability.total_cmp(&b.probability))
            .expect("there is one");
        let total = |rows: Option<[usize; 2]>| {
            same.iter()
                .filter(|event| rows.is_none_or(|rows| rows == event.rows))
                .map(|event| event.probability)
                .sum::<f64>()
        };
        let (rows, gain) = (
            best.rows,
            total(None) / total(Some(best.rows)).max(f64::MIN_POSITIVE),
        );
        Vec::from_iter(
            same.iter()
                .filter(|event| event.rows == rows)
                .map(|event| Event {
                    probability: gain * event.probability,
                    ..*event
                }),
        )
    };
    events
        .chunk_by(|a, b| ends(a).is_some() && ends(a) == ends(b))
        .flat_map(believed)
        .collect()
}

/// For each column and last for the joint one, where the sum believes rows to be.
pub fn moves(events: &[Event], tables: &Tables, records: &Records) -> Vec<Vec<Move>> {
    let mut moves = vec![Vec::new(); records.len() + 1];
    for event in events {
        for &row in event.touched() {
            let cell = |column: usize| event.cell(records, column, row);
            for column in columns_of(event.scope) {
                moves[column].extend(cell(column).map(|class| (row, class, event.probability)));
            }
            if let Some((joint, _)) = &tables.joint {
                let class = joint
                    .class(cell)
                    .filter(|&class| Some(class) != joint.class(|column| records[column][row]));
                moves[records.len()].extend(class.map(|class| (row, class, event.probability)));
            }
        }
    }
    moves
}
