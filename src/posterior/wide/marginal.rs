//! The marginal likelihood of the columns, which favours no sheet.

use crate::posterior::learnt::Learner;
use crate::posterior::model::{Learners, Model};
use crate::posterior::rounds::{Learnt, moves, one_of_each_tie};
use crate::posterior::sheet::{Cell, Role};
use crate::posterior::sum::narrow::units;
use crate::posterior::sum::score::{Joint, Records, Table, Tables};

/// The share of the marginal likelihood that is believed, as samples are not independent.
pub const TEMPERING: f64 = 0.75;

pub fn main_labels(model: &Model) -> Vec<usize> {
    (model.sheet).positions(|column| column.is_main && column.role == Role::Label)
}

/// An accident can leave a column blank, but of many columns most are blank anyway.
pub fn searched<'a>(
    model: &Model,
    learners: &'a Learners,
    tables: &Tables,
    column: usize,
) -> Option<&'a Learner> {
    let is_silent = matches!(tables.columns[column], Table::Silent);
    (learners.all[column].as_ref())
        .filter(|_| !is_silent || main_labels(model).len() <= Joint::MOST)
}

/// Weighs sheets against the one that was learnt.
pub struct Marginal<'a> {
    model: &'a Model<'a>,
    tables: &'a Tables,
    records: &'a Records,
    /// Each column's learner, with the evidence for its `records`.
    learners: Vec<Option<(&'a Learner, f64)>>,
}

fn evidence(learner: &Learner, cells: &[Cell]) -> f64 {
    TEMPERING
        * learner
            .parts
            .iter()
            .map(|part| part.evidence(cells))
            .sum::<f64>()
}

impl<'a> Marginal<'a> {
    pub fn new(
        model: &'a Model,
        learners: &'a Learners,
        learnt: &'a Learnt,
        records: &'a Records,
    ) -> Self {
        let of_column = |at: usize| {
            searched(model, learners, &learnt.tables, at)
                .map(|own| (own, evidence(own, &records[at])))
        };
        Self {
            model,
            tables: &learnt.tables,
            records,
            learners: (0..records.len()).map(of_column).collect(),
        }
    }

    /// What other cells gain in a column: by what is known, and by what is learnt.
    pub fn gain(&self, column: usize, cells: &[Cell]) -> (f64, f64) {
        let (old, table) = (&self.records[column], &self.tables.columns[column]);
        if matches!(table, Table::Subjects(_) | Table::Entries(_)) {
            let total = |cells| table.parts(cells).iter().sum::<f64>();
            return (total(cells) - total(old), 0.0);
        }
        let known = self.model.sheet.columns[column].known.iter().map(|known| {
            let changes = cells
                .iter()
                .zip(old)
                .enumerate()
                .filter_map(|(row, (&new, &old))| {
                    Some(known.table[(row, new?)] - known.table[(row, old?)])
                });
            f64::from(changes.sum::<f32>())
                .max(-known.trust)
                .min(known.trust)
        });
        let learnt = self.learners[column].map(|(learner, old)| evidence(learner, cells) - old);
        (known.sum(), learnt.unwrap_or(0.0))
    }

    /// What a sheet gains by the exchanges and slips that its own sum believes, less their price.
    pub fn of_narrow(&self, sheet: &Records, own: &Learnt) -> f64 {
        let events = one_of_each_tie(
            &own.sum.events,
            &units(&self.model.sheet, &own.tables, sheet),
        );
        let mut mended = sheet.clone();
        for (cells, moves) in mended.iter_mut().zip(moves(&events, &own.tables, sheet)) {
            let believed = moves.into_iter().filter(|each| each.2 > 0.5);
            believed.for_each(|(row, class, _)| cells[row] = Some(class));
        }
        let gain = |at: usize| {
            let [new, old] = [&mended, sheet].map(|sheet| self.gain(at, &sheet[at]));
            new.0 + new.1 - old.0 - old.1
        };
        let changed = (0..sheet.len()).filter(|&at| mended[at] != sheet[at]);
        let price = own.tables.score(&mended) - own.tables.score(sheet) - own.sum.log_sum;
        (changed.map(gain).sum::<f64>() - price.max(0.0)).max(0.0)
    }
}
