//! The table that is learnt from a study's own expression: statistics, and a network that reads them.

pub mod bank;
mod blocks;
pub mod chosen;
pub mod inputs;
mod kernel;
pub mod network;
mod single;

use std::sync::Arc;

use ndarray::{Array2, Axis};
use rayon::prelude::*;

use self::bank::Bank;
pub use self::blocks::{MAX_CLASSES, blocks};
use self::inputs::{Inputs, Round, TRAITS};
use self::network::Networks;
use super::sheet::Cell;
use crate::error::Result;
use crate::numeric::groups::members;
use crate::threads::Job;

/// Some classes of a column, which are judged among themselves, with the genes of their rows.
pub struct Part {
    pub bank: Arc<Bank>,
    /// Rising.
    pub classes: Vec<usize>,
}

impl Part {
    pub fn has(&self, row: usize) -> bool {
        self.bank.rows.binary_search(&row).is_ok()
    }

    /// The log evidence that expression follows the cells that are among its classes.
    pub fn evidence(&self, cells: &[Cell]) -> f64 {
        let place = |&row: &usize| self.classes.binary_search(&cells[row]?).ok();
        self.bank.evidence(self.bank.rows.iter().map(place))
    }
}

/// What was made of one part in one round.
#[derive(Clone)]
pub struct Reading {
    pub inputs: Inputs,
    /// One for each cell of the inputs.
    pub ratios: Vec<f32>,
}

/// A row, a class other than its given one, and the probability that it is of that class.
pub type Move = (usize, usize, f64);

/// Judges one column.
pub struct Learner {
    pub parts: Vec<Part>,
    pub classes: usize,
    pub traits: [f32; TRAITS],
    /// Rows, each with a class that it may rightly resemble.
    pub excused: Vec<(usize, usize)>,
    /// The batch columns that could not be removed.
    pub confounded: Vec<usize>,
}

impl Learner {
    /// One round on a column's cells, beside the subjects if there are any.
    pub fn read(
        &self,
        (cells, subjects): (&[Cell], Option<&[Cell]>),
        previous: Option<(&[Reading], &[Move])>,
        networks: &Networks,
        job: &Job,
    ) -> Result<Vec<Reading>> {
        let groups = subjects
            .map(|each| members(each.iter().copied()))
            .unwrap_or_default();
        let read = |(at, part): (usize, &Part)| {
            let (rows, place) = (&part.bank.rows, |class| {
                part.classes.binary_search(&class).ok()
            });
            // A planted record may be of no class here. Its row then gives a little noise.
            let given = rows
                .iter()
                .map(|&row| cells[row].and_then(place).unwrap_or(0));
            let given: Vec<usize> = given.collect();
            let mut belief = Array2::zeros((rows.len(), part.classes.len()));
            given
                .iter()
                .enumerate()
                .for_each(|(row, &class)| belief[(row, class)] = 1.0);
            // Between two classes of two, either pair could have been exchanged, and the data are the same.
            let sizes = members(given.iter().copied().map(Some));
            let is_tied = |row: usize, class: usize| {
                [given[row], class]
                    .iter()
                    .all(|&class| sizes.get(class).is_some_and(|rows| rows.len() == 2))
            };
            for &(row, class, probability) in previous.map_or(&[][..], |each| each.1) {
                if let (Ok(row), Some(class)) = (rows.binary_search(&row), place(class)) {
                    let moved = probability.min(belief[(row, given[row])]);
                    belief[(row, class)] += moved;
                    belief[(row, given[row])] -= moved;
                }
            }
            let mates = |row: usize, class: usize| -> (f32, Option<usize>) {
                /// A large subject is told by this many of its rows.
                const ENOUGH: usize = 16;
                let Some(subject) = subjects.and_then(|each| each[rows[row]]) else {
                    return (0.0, None);
                };
                let mates = groups[subject]
                    .iter()
                    .filter(|&&mate| mate != rows[row])
                    .take(ENOUGH);
                let alike = mates
                    .clone()
                    .filter(|&&mate| cells[mate] == Some(part.classes[class]));
                let first = alike.clone().find_map(|mate| rows.binary_search(mate).ok());
                (alike.count() as f32 / mates.count().max(1) as f32, first)
            };
            let round = Round {
                given: &given,
                belief: &belief,
                previous: previous
                    .map(|(readings, _)| (&readings[at].inputs, &readings[at].ratios[..])),
                traits: self.traits,
                mates: &mates,
            };
            let inputs = Inputs::new(&part.bank, &round, job)?;
            let (alone, width) = (networks.ratios(&inputs), inputs.classes.ncols());
            let shared = |(((row, _), &class), &ratio): (((usize, usize), &usize), &f32)| {
                let mate =
                    is_tied(row, class).then(|| sizes[given[row]].iter().sum::<usize>() - row);
                let theirs = mate.and_then(|mate| {
                    Some(
                        mate * width
                            + inputs
                                .classes
                                .row(mate)
                                .iter()
                                .position(|&each| each == class)?,
                    )
                });
                let beliefs = |theirs: usize| {
                    (
                        belief[(row, class)] + 1e-6,
                        f64::from(inputs.own[(theirs, 1)]) + 1e-6,
                    )
                };
                theirs.map_or(ratio, |cell| {
                    let (own, other) = beliefs(cell);
                    ratio + (other / (own + other)) as f32 * (alone[cell] - ratio)
                })
            };
            let ratios = inputs
                .classes
                .indexed_iter()
                .zip(&alone)
                .map(shared)
                .collect();
            Ok(Reading { ratios, inputs })
        };
        self.parts.par_iter().enumerate().map(read).collect()
    }

    /// Rows x classes. A class that is not among a row's cells is no likelier than the last that is,
    /// and one that was not judged with it is no likelier than its own either.
    pub fn table(&self, rows: usize, readings: &[Reading]) -> Array2<f32> {
        let mut table = Array2::zeros((rows, self.classes));
        for (part, reading) in self.parts.iter().zip(readings) {
            let cells = reading
                .inputs
                .classes
                .outer_iter()
                .zip(reading.ratios.chunks(reading.inputs.classes.ncols()));
            for (&row, (classes, ratios)) in part.bank.rows.iter().zip(cells) {
                let (mut out, last) = (table.row_mut(row), ratios[ratios.len() - 1]);
                out.fill(last.min(0.0));
                part.classes.iter().for_each(|&class| out[class] = last);
                classes
                    .iter()
                    .zip(ratios)
                    .for_each(|(&class, &ratio)| out[part.classes[class]] = ratio);
            }
        }
        for &cell in &self.excused {
            table[cell] = table[cell].min(0.0);
        }
        table
    }

    /// Rows x a few broad components, which never saw a label. Many classes have none.
    pub fn coordinates(&self, rows: usize) -> Option<Array2<f32>> {
        let [Part { bank, .. }] = &self.parts[..] else {
            return None;
        };
        let own = bank.views[2].coordinates();
        let mut all = Array2::zeros((rows, own.ncols()));
        for (&row, own) in bank.rows.iter().zip(own.outer_iter()) {
            all.row_mut(row).assign(&own);
        }
        Some(all)
    }

    /// Rows x classes: the indicators as the other rows predict them, less their means.
    pub fn scores(&self, rows: usize, readings: &[Reading]) -> Array2<f32> {
        let mut scores = Array2::zeros((rows, self.classes));
        for (part, reading) in self.parts.iter().zip(readings) {
            for (&row, own) in part
                .bank
                .rows
                .iter()
                .zip(reading.inputs.scores.axis_iter(Axis(0)))
            {
                part.classes
                    .iter()
                    .zip(own)
                    .for_each(|(&class, &score)| scores[(row, class)] = score);
            }
        }
        scores
    }
}
