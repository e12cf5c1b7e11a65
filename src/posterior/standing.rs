//! How well the tables predict a column.

use super::learnt::bank::Bank;
use super::model::Model;
use super::sum::score::{Records, Scorer, Table};
use crate::error::Result;
use crate::numeric::batches::Batches;
use crate::numeric::groups::members;
use crate::numeric::kernels::logistic;
use ndarray::{Array2, Axis};

/// For each of some classes, how often its rows would be taken for another of them, as a mean.
pub fn confusion(scorer: &Scorer, column: usize, classes: &[usize]) -> f64 {
    let (table, members) = (&scorer.tables.columns[column], &scorer.members[column]);
    let of_row = |&row: &usize| match table {
        Table::Classes(_) => {
            let others = classes
                .iter()
                .filter(|&&class| Some(class) != scorer.records[column][row]);
            others
                .map(|&class| {
                    // The joint table helps, but in a class of two it holds an error against both rows.
                    let alone = table.entry(row, Some(class)) - scorer.parts[column][row];
                    logistic(alone.min(scorer.slip(column, row, Some(class))))
                })
                .sum::<f64>()
                / (classes.len() - 1) as f64
        }
        _ => logistic(
            -scorer.parts[column][row]
                * if matches!(table, Table::Subjects(_)) {
                    2.0
                } else {
                    1.0
                },
        ),
    };
    let is_seen = |row: &&usize| is_seen(scorer, column, **row);
    let of_class = |&class: &usize| {
        let rows = Vec::from_iter(members.get(class)?.iter().filter(is_seen).map(of_row));
        (!rows.is_empty()).then(|| rows.iter().sum::<f64>() / rows.len() as f64)
    };
    let means = Vec::from_iter(classes.iter().filter_map(of_class));
    means.iter().sum::<f64>() / means.len() as f64
}

/// Whether the table of a column says anything about this row.
pub fn is_seen(scorer: &Scorer, column: usize, row: usize) -> bool {
    scorer.records[column][row].is_some_and(|level| match &scorer.tables.columns[column] {
        Table::Classes(table) => table
            .row(row)
            .iter()
            .any(|&each| (each - table[(row, level)]).abs() > 1e-6),
        Table::Subjects(_) => scorer.members[column][level].len() > 1,
        Table::Entries(_) => true,
        Table::Silent => false,
    })
}

/// Samples of one subject vouch for each other, so a label that goes by subject must show in the
/// subjects' means.
pub fn is_only_subjects(model: &Model, records: &Records, column: usize) -> Result<bool> {
    let (cells, own) = (&records[column], &model.sheet.columns[column]);
    let is_open = own.role.is_learnt()
        && own.known.is_empty()
        && model.follows_subjects(cells, records) == Some(true);
    let Some(subjects) = model.sheet.subjects().filter(|_| is_open) else {
        return Ok(false);
    };
    let mut groups = members(records[subjects].iter().copied());
    groups.retain(|rows| !rows.is_empty());
    let mut means = Array2::zeros((groups.len(), model.tubes.values.ncols()));
    for (mut mean, rows) in means.outer_iter_mut().zip(&groups) {
        mean += &(model.tubes.values.select(Axis(0), rows).sum_axis(Axis(0)) / rows.len() as f32);
    }
    let bank = Bank::new(
        means,
        (0..groups.len()).collect(),
        Batches::new(vec![true; groups.len()], &[]),
        None,
        model.job,
    )?;
    Ok(bank.evidence(groups.iter().map(|rows| cells[rows[0]])) < super::model::SHOWN / 2.0)
}
