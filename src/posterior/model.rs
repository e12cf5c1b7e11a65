//! A study as the sum takes it: which columns count, and what is removed before each is judged.

use std::sync::Arc;

use rayon::prelude::*;

use super::banks::Banks;
use super::learnt::network::Networks;
use super::learnt::{Learner, MAX_CLASSES, Part, blocks};
use super::sheet::{Cell, Column, Role, Sheet};
use super::sum::prior::{Prior, Rates};
use super::sum::score::{Joint, Records};
use super::tubes::Tubes;
use crate::error::Result;
use crate::numeric::groups::{combined, explained, members};
use crate::numeric::kernels::ranked;
use crate::threads::Job;

/// The log evidence from which expression shows a column or a batch that nobody asked about.
pub const SHOWN: f64 = 3.0;
/// A batch that explains more than this share of a column is confounded with it, and stays in.
const CONFOUNDED: f64 = 0.6;
/// Columns that are judged together, and cells in the table of one, at most.
const MAX_COLUMNS: usize = 24;
const MAX_CELLS: usize = 50_000_000;

pub struct Model<'a> {
    /// The columns that count, of the tubes' sheet.
    pub sheet: Sheet,
    /// Where each stands in that sheet.
    pub positions: Vec<usize>,
    pub batches_shown: Vec<bool>,
    pub prior: Prior,
    /// Under which the rounds take their beliefs.
    pub generous: Prior,
    pub banks: Banks<'a>,
    pub tubes: &'a Tubes,
    pub job: &'a Job,
    pub networks: &'a Networks,
}

/// What judges each column of one sheet, and last the main labels as one.
pub struct Learners {
    pub all: Vec<Option<Learner>>,
    pub joint: Option<Arc<Joint>>,
    pub nearest: Arc<Vec<Cell>>,
}

impl<'a> Model<'a> {
    pub fn new(tubes: &'a Tubes, networks: &'a Networks, job: &'a Job) -> Result<Self> {
        let (all, rows) = (&tubes.sheet, tubes.samples.len());
        let banks = Banks::new(tubes, job);
        let is_asked = |column: &Column| {
            !column.role.is_learnt()
                || !column.optional
                || column.is_main
                || !column.known.is_empty()
        };
        if !all.batches.is_empty() || !all.columns.iter().all(is_asked) {
            banks.plain()?;
        }
        let is_shown = |batch: &super::sheet::Batch| {
            let cells = Vec::from_iter(batch.levels.iter().copied().map(Some));
            Ok(banks.evidence(&cells)? > SHOWN * f64::from(batch.optional))
        };
        let batches_shown: Vec<bool> = all
            .batches
            .par_iter()
            .map(is_shown)
            .collect::<Result<_>>()?;
        // Among many columns, one resembles the expression by chance.
        let many = (all.columns.len() as f64).ln();
        let strength = |(column, levels): (&Column, &Vec<Cell>)| match () {
            _ if !column.can_be_judged()
                || column.role.is_learnt() && rows * levels.len() > MAX_CELLS =>
            {
                Ok(0.0)
            }
            _ if is_asked(column) => Ok(f64::MAX),
            _ => Ok(banks.evidence(&column.cells)? - SHOWN - many),
        };
        let strengths: Vec<f64> = all
            .columns
            .par_iter()
            .zip(&tubes.levels)
            .map(strength)
            .collect::<Result<_>>()?;
        let mut positions = ranked(&strengths, MAX_COLUMNS);
        positions.retain(|&at| strengths[at] > 0.0);
        positions.sort_unstable();
        let sheet = Sheet {
            columns: positions
                .iter()
                .map(|&at| all.columns[at].clone())
                .collect(),
            batches: all.batches.clone(),
            tubes: Vec::new(),
            orders: all.orders.clone(),
            turns: all.turns.clone(),
            expected_error_rate: all.expected_error_rate,
        };
        let counted = all
            .batches
            .iter()
            .zip(&batches_shown)
            .filter(|(batch, shown)| **shown || !batch.optional);
        let counted = Vec::from_iter(
            counted.map(|(batch, _)| Vec::from_iter(batch.levels.iter().copied().map(Some))),
        );
        let strata = combined(rows, counted.iter().map(Vec::as_slice));
        let [prior, generous] =
            [Rates::USUAL, Rates::GENEROUS].map(|rates| Prior::new(&sheet, strata.clone(), rates));
        Ok(Self {
            sheet,
            positions,
            batches_shown,
            prior,
            generous,
            banks,
            tubes,
            job,
            networks,
        })
    }

    pub fn recorded(&self) -> Records {
        self.sheet
            .columns
            .iter()
            .map(|column| column.cells.clone())
            .collect()
    }

    /// The caller's code of each level of a column.
    pub fn levels(&self, column: usize) -> &[Cell] {
        &self.tubes.levels[self.positions[column]]
    }

    /// The batch columns that expression shows: those to remove before these cells are judged, and
    /// those that would take the column with them.
    fn batches_of(&self, cells: &[Cell]) -> (Vec<usize>, Vec<usize>) {
        let (mut removed, mut confounded, mut strata) =
            (Vec::new(), Vec::new(), vec![Some(0); cells.len()]);
        for (at, batch) in self
            .sheet
            .batches
            .iter()
            .enumerate()
            .filter(|each| self.batches_shown[each.0])
        {
            let levels = Vec::from_iter(batch.levels.iter().copied().map(Some));
            let both = Vec::from_iter(
                combined(cells.len(), [&strata[..], &levels])
                    .into_iter()
                    .map(Some),
            );
            if explained(cells, &both).0 <= CONFOUNDED {
                removed.push(at);
                strata = both;
            } else if explained(cells, &levels).1 > CONFOUNDED / 2.0 {
                confounded.push(at);
            }
        }
        (removed, confounded)
    }

    /// A batch that stays in explains why a row resembles the class that most of that batch has.
    fn excused(&self, cells: &[Cell], classes: usize, confounded: &[usize]) -> Vec<(usize, usize)> {
        let batches = confounded.iter().map(|&at| &self.sheet.batches[at].levels);
        let of_level = |rows: Vec<usize>| {
            let mut sizes = vec![0; classes];
            rows.iter()
                .filter_map(|&row| cells[row])
                .for_each(|class| sizes[class] += 1);
            let usual = (0..classes).find(|&class| 2 * sizes[class] > rows.len());
            rows.into_iter().filter_map(move |row| {
                usual
                    .filter(|&class| cells[row] != Some(class))
                    .map(|class| (row, class))
            })
        };
        batches
            .flat_map(|levels| members(levels.iter().copied().map(Some)))
            .flat_map(of_level)
            .collect()
    }

    /// Whether a column's classes go by subject, if there are subjects.
    pub fn follows_subjects(&self, cells: &[Cell], records: &Records) -> Option<bool> {
        self.sheet
            .subjects()
            .map(|at| explained(cells, &records[at]).1 > CONFOUNDED)
    }

    /// The main labels that are also judged as one: all, or of too many the plainest that are shown.
    fn joined(&self, main: &[usize], records: &Records) -> Result<Vec<usize>> {
        if main.len() <= Joint::MOST {
            return Ok(main.to_vec());
        }
        let evidence = main.iter().map(|&at| self.banks.evidence(&records[at]));
        let evidence: Vec<f64> = evidence.collect::<Result<_>>()?;
        let best = ranked(&evidence, Joint::MOST).into_iter();
        Ok(best
            .filter(|&at| evidence[at] > SHOWN)
            .map(|at| main[at])
            .collect())
    }

    pub fn learners(&self, records: &Records) -> Result<Learners> {
        let main = self
            .sheet
            .positions(|column| column.is_main && column.role == Role::Label);
        let joint = Joint::new(self.joined(&main, records)?, records);
        let cells = joint.cells(records);
        let in_pairs = members(cells.iter().copied())
            .iter()
            .filter(|rows| rows.len() > 1)
            .map(Vec::len)
            .sum::<usize>();
        let is_finer = joint
            .columns
            .iter()
            .all(|&at| joint.len() > self.levels(at).len());
        let is_useful = joint.columns.len() > 1
            && is_finer
            && 2 * in_pairs > cells.len()
            && cells.len() * joint.len() <= MAX_CELLS;
        let count = self
            .sheet
            .columns
            .iter()
            .filter(|column| column.role.is_learnt())
            .count();
        let learner = |cells: &[Cell], classes: usize, column: Option<usize>| {
            let others = main
                .iter()
                .filter(|&&at| column.is_some_and(|own| own != at))
                .map(|&at| &records[at][..]);
            let others = Vec::from_iter(combined(cells.len(), others).into_iter().map(Some));
            let follows = self.follows_subjects(cells, records);
            let traits = [
                f32::from(column.is_none()),
                f32::from(column.is_none_or(|at| self.sheet.columns[at].is_main)),
                2.0 * explained(cells, &others).1 as f32,
                (count.min(Joint::MOST) as f32).ln(),
                f32::from(follows == Some(false)),
                f32::from(follows == Some(true)),
            ];
            let subjects = self
                .sheet
                .subjects()
                .filter(|_| follows == Some(false))
                .map(|at| &records[at][..]);
            let (removed, confounded) = self.batches_of(cells);
            let parts = self.parts(cells, &removed, subjects)?;
            let excused = self.excused(cells, classes, &confounded);
            Ok((!parts.is_empty()).then_some(Learner {
                parts,
                classes,
                traits,
                excused,
                confounded,
            }))
        };
        let of_column = |(at, column): (usize, &Column)| match column.role.is_learnt() {
            true => learner(&records[at], self.levels(at).len(), Some(at)),
            false => Ok(None),
        };
        let mut all: Vec<Option<Learner>> = self
            .sheet
            .columns
            .iter()
            .enumerate()
            .map(of_column)
            .collect::<Result<_>>()?;
        all.push(if is_useful {
            learner(&cells, joint.len(), None)?
        } else {
            None
        });
        let joint = all[records.len()].is_some().then(|| Arc::new(joint));
        let mut nearest = vec![None; cells.len()];
        let joint_cells = joint.as_ref().map(|_| &cells);
        for (learner, cells) in all.iter().zip(records.iter().chain(joint_cells)) {
            let sizes = members(cells.iter().copied());
            let has_twos = |part: &&Part| {
                part.classes
                    .iter()
                    .filter(|&&class| sizes[class].len() == 2)
                    .count()
                    > 1
            };
            for part in learner
                .iter()
                .flat_map(|learner| &learner.parts)
                .filter(has_twos)
            {
                part.bank
                    .nearest()
                    .for_each(|(row, other)| nearest[row] = Some(other));
            }
        }
        Ok(Learners {
            all,
            joint,
            nearest: Arc::new(nearest),
        })
    }

    /// A class of one says nothing about its row, and would draw its label to any odd one.
    fn parts(
        &self,
        cells: &[Cell],
        batches: &[usize],
        subjects: Option<&[Cell]>,
    ) -> Result<Vec<Part>> {
        let members = members(cells.iter().copied());
        let classes = Vec::from_iter((0..members.len()).filter(|&class| members[class].len() > 1));
        let groups = match classes.len() {
            0 | 1 => Vec::new(),
            count if count <= MAX_CLASSES => vec![(0..count).collect()],
            _ => blocks(
                self.banks.plain()?.genes.view(),
                &Vec::from_iter(classes.iter().map(|&at| members[at].clone())),
                self.job,
            )?,
        };

        let part = |group: Vec<usize>| {
            let classes = Vec::from_iter(group.into_iter().map(|at| classes[at]));
            let mut rows = Vec::from_iter(
                classes
                    .iter()
                    .flat_map(|&class| members[class].iter().copied()),
            );
            rows.sort_unstable();
            let subjects = subjects.map(|all| rows.iter().map(|&row| all[row]).collect());
            Ok(Part {
                bank: self.banks.get((rows, batches.to_vec(), subjects))?,
                classes,
            })
        };
        groups.into_par_iter().map(part).collect()
    }
}
