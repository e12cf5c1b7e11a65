//! The rounds in which tables are learnt: each takes its classes from the sum on the one before.

use super::learnt::{Learner, Move, Reading};
use super::model::{Learners, Model};
use super::sheet::{Column, Role};
use super::sum::narrow::{self, Event, Sum};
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

impl Model<'_> {
    /// Learns the tables of a sheet. With `earlier`, only the columns in its scope are learnt anew.
    /// `watch` sees each round.
    pub fn learn(
        &self,
        learners: &Learners,
        records: &Records,
        earlier: Option<(&Learnt, Scope)>,
        mut watch: impl FnMut(&Learnt),
    ) -> Result<Learnt> {
        let joint = learners.joint.as_ref().map(|joint| joint.cells(records));
        let cells = Vec::from_iter(records.iter().chain(&joint));
        let subjects = self.sheet.subjects().map(|at| &records[at][..]);
        let mut last: Option<(Learnt, Vec<Vec<Move>>)> = None;
        for round in 1.. {
            let read = |(at, learner): (usize, &Option<Learner>)| match (learner, earlier) {
                (Some(_), Some((learnt, scope))) if scope >> at & 1 == 0 => {
                    Ok(learnt.readings[at].clone())
                }
                (Some(learner), _) => {
                    let previous = last
                        .as_ref()
                        .map(|(learnt, moves)| (&learnt.readings[at][..], &moves[at][..]));
                    learner
                        .read((cells[at], subjects), previous, self.networks, self.job)
                        .map(Arc::new)
                }
                (None, _) => Ok(Arc::default()),
            };
            let readings: Vec<_> = learners
                .all
                .par_iter()
                .enumerate()
                .map(read)
                .collect::<Result<_>>()?;
            let mut tables = self.tables(learners, &readings);
            if let Some((learnt, _)) = earlier {
                let is_silent = |at: &usize| matches!(learnt.tables.columns[*at], Table::Silent);
                (0..records.len())
                    .filter(is_silent)
                    .for_each(|at| tables.columns[at] = Table::Silent);
            }
            let sum = narrow::sum(&self.sheet, &self.generous, &tables, records);
            let learnt = Learnt {
                readings,
                tables,
                sum,
            };
            let units = narrow::units(&self.sheet, &learnt.tables, records);
            let moves = moves(
                &one_of_each_tie(&learnt.sum.events, &units),
                &learnt.tables,
                records,
            );
            let before = last.as_ref().map(|each| &each.1);
            let is_settled = |at: usize| {
                learners.all[at].is_none()
                    || largest_change(
                        before.map_or(&[], |each| &each[at]),
                        &moves[at],
                        records[0].len(),
                    ) < SETTLED
            };
            watch(&learnt);
            let is_told = self.sheet.expected_error_rate.is_some() && earlier.is_none();
            let is_last = round
                >= ROUNDS
                    * if is_told {
                        4
                    } else {
                        1 + usize::from(learnt.sum.careless > 0.5)
                    };
            let is_done = is_last || !is_told && (0..moves.len()).all(is_settled);
            let (stated, rows) = (
                narrow::sum(&self.sheet, &self.prior, &learnt.tables, records),
                units.len(),
            );
            let [doubts, beliefs] = [&learnt.sum, &stated].map(|sum| sum.of_rows(rows, Scope::MAX));
            // A row that is not yet sure to be wrong, but may be, is what another round is for.
            if is_done
                || doubts
                    .iter()
                    .zip(beliefs)
                    .all(|(&doubt, belief)| doubt < SETTLED || 1.0 - belief < SETTLED / 8.0)
            {
                return Ok(Learnt {
                    sum: stated,
                    ..learnt
                });
            }
            last = Some((learnt, moves));
        }
        unreachable!("the last round returns")
    }

    /// What was learnt, and what is known.
    pub fn tables(&self, learners: &Learners, readings: &[Arc<Vec<Reading>>]) -> Tables {
        let rows = self.tubes.samples.len();
        let learnt = |at: usize| {
            learners.all[at]
                .as_ref()
                .map(|learner| learner.table(rows, &readings[at]))
        };
        let table = |(at, column): (usize, &Column)| match (column.role, &column.pairs) {
            (Role::Subject, Some(pairs)) => Table::Subjects(pairs.clone()),
            (Role::Assay, Some(pairs)) => Table::Entries(pairs.clone()),
            (Role::Subject | Role::Assay, None) => Table::Silent,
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

fn largest_change(before: &[Move], after: &[Move], rows: usize) -> f64 {
    let mut changes = vec![0.0f64; rows];
    before
        .iter()
        .for_each(|&(row, _, probability)| changes[row] -= probability);
    after
        .iter()
        .for_each(|&(row, _, probability)| changes[row] += probability);
    changes
        .into_iter()
        .fold(0.0, |top, each| top.max(each.abs()))
}
