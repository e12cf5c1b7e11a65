//! Columns that the checked ones determine, and that therefore change with them.

use super::{complete_records, is_assay, is_marked, replicated};
use crate::posterior::{Cell, Posterior, Role, Sheet, Standing};

/// Labels that are tried together as a column's parents. More would tell every sample apart.
const MAX_PARENTS: usize = 8;

/// A column that describes the specimens, and is not judged.
#[derive(Clone, Debug)]
pub struct Unchecked {
    /// One for each sample.
    pub cells: Vec<Cell>,
    /// Whether it only restates other columns. Any other is a fact of its own, which changes only
    /// when its record moves.
    pub is_derived: bool,
}

/// The cells of every column, as [`super::Findings`] counts them.
pub fn cells<'a>(sheet: &'a Sheet, unchecked: &'a [Unchecked]) -> Vec<&'a [Cell]> {
    let judged = sheet.columns.iter().map(|column| &column.cells[..]);
    judged
        .chain(unchecked.iter().map(|column| &column.cells[..]))
        .collect()
}

/// For each column that is not checked, the fewest checked ones that determine it.
pub fn follows(sheet: &Sheet, posterior: &Posterior, unchecked: &[Unchecked]) -> Vec<Vec<usize>> {
    let (cells, samples) = (cells(sheet, unchecked), posterior.samples.len());
    let is_checked = |at: usize| {
        let column = sheet.columns.get(at);
        column.is_some_and(|c| !c.optional || posterior.columns[at].standing == Standing::Checked)
    };
    // What goes with a sex, such as a cage, is no less right when the sex is wrong.
    let can_lead = |&at: &usize| {
        let column = &sheet.columns[at];
        is_checked(at) && column.role != Role::Number && !is_assay(column) && !is_marked(column)
    };
    let classes: Vec<usize> = (0..sheet.columns.len()).filter(can_lead).collect();
    let labels = (classes.iter().copied()).filter(|&at| sheet.columns[at].role != Role::Subject);
    let labels: Vec<usize> = labels.take(MAX_PARENTS).collect();
    let joined = |parents: &[usize]| {
        complete_records(
            &Vec::from_iter(parents.iter().map(|&at| cells[at])),
            samples,
        )
    };
    let all_labels = joined(&labels);
    let parents_of = |at: usize| {
        let mut values = cells[at].iter().flatten();
        let first = values.next();
        if is_checked(at) || values.all(|value| Some(value) == first) {
            return Vec::new();
        }
        if let Some(&parent) = classes.iter().find(|&&c| determines(cells[c], cells[at])) {
            return vec![parent];
        }
        if labels.len() < 2 || !determines(&all_labels, cells[at]) {
            return Vec::new();
        }
        labels.iter().fold(labels.clone(), |parents, spare| {
            let fewer = Vec::from_iter(parents.iter().copied().filter(|at| at != spare));
            match determines(&joined(&fewer), cells[at]) {
                true => fewer,
                false => parents,
            }
        })
    };
    (0..cells.len()).map(parents_of).collect()
}

/// Whether samples that share a code share a cell, and most do share a code.
fn determines(codes: &[Cell], cells: &[Cell]) -> bool {
    let known = || {
        codes
            .iter()
            .zip(cells)
            .filter_map(|(code, cell)| code.zip(*cell))
    };
    let mut implied: Vec<Cell> = Vec::new();
    let agrees = known().all(|(code, cell)| {
        implied.resize(implied.len().max(code + 1), None);
        *implied[code].get_or_insert(cell) == cell
    });
    agrees && {
        let (shared, all) = replicated(known().map(|(code, _)| Some(code)));
        2 * shared > all
    }
}
