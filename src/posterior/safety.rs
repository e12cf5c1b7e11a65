//! Which repairs may be applied unasked. These rules hold whatever the tables say.

use rustc_hash::FxHashSet;

use super::model::Model;
use super::repairs::{Kind, Repair};
use super::sheet::{Cell, Role};
use super::standing::confusion;
use super::sum::events::Event;
use super::sum::score::{Records, Scorer};
use super::sum::twins::SEARCHED;
use super::sum::{Scope, scope_of};
use super::verdicts::SURE;
use super::wide::Explanation;
use crate::numeric::groups::members;

/// In real studies, the highest probabilities from learnt tables are somewhat too high.
const SURE_IF_LEARNT: f64 = 0.95;
/// With two classes and no more rows than this, the mirrored sheet is a rival.
const MIRRORED: usize = 8;
/// A known table fixes which class is which from this trust.
const FIXES_CLASSES: f64 = 2.0;
/// The share of rows or subjects that may be exceptions.
const FEW: f64 = 1.0 - SURE;

/// `repair` is in the model's terms, and mends the sheet `before`.
pub fn is_safe(
    model: &Model,
    found: &Explanation,
    believed: &Scorer,
    checked: Scope,
    before: &Records,
    repair: &Repair,
) -> bool {
    let is_certain = match is_known(model, before, repair) {
        true => repair.probability > SURE,
        false => repair.probability > SURE_IF_LEARNT && !repair.sources.is_empty(),
    };
    if !is_certain || !repair.alternatives.is_empty() {
        return false;
    }
    let (_, changed) = applied(model, before, repair);
    !is_mirrored(model, before, &changed)
        && !may_be_scrambled(model, found, checked, &changed)
        && !leaves_errors(found, repair)
        // The twins of so long a stretch lie beyond the search for them.
        && (2 * repair.sources.len() <= SEARCHED || before[0].len() <= SEARCHED)
        && explains_misfit(model, found, believed, repair, &changed)
        && is_consistent(model, before, repair)
}

/// The mended sheet, and the deciding columns that have changed in it.
fn applied(model: &Model, before: &Records, repair: &Repair) -> (Records, Vec<usize>) {
    let mut after = before.clone();
    for &(column, row, cell) in &repair.changes {
        after[column][row] = cell;
    }
    let is_changed =
        |&at: &usize| after[at] != before[at] && model.sheet.columns[at].role.decides();
    let changed = Vec::from_iter((0..after.len()).filter(is_changed));
    (after, changed)
}

/// Whether a small study has two records, and nothing to tell which is which.
fn is_mirrored(model: &Model, records: &Records, changed: &[usize]) -> bool {
    let is_open = |&at: &usize| {
        let column = &model.sheet.columns[at];
        let is_fixed =
            column.is_trusted() || column.known.iter().any(|known| known.trust > FIXES_CLASSES);
        column.role == Role::Label && model.levels(at).len() == 2 && !is_fixed
    };
    records[0].len() <= MIRRORED && changed.iter().all(is_open)
}

/// Whether the sheet could as well be scrambled. In a small study, a scrambled label is only an
/// exchange or two from some real split: its own, or that of a main column that now shows nothing.
fn may_be_scrambled(model: &Model, found: &Explanation, checked: Scope, changed: &[usize]) -> bool {
    let rows = found.records[0].len();
    let wrong: f64 = found
        .learnt
        .sum
        .of_rows(rows, scope_of(changed.iter().copied()))
        .iter()
        .sum();
    let main = scope_of(
        model
            .sheet
            .positions(|column| column.is_main && column.role.decides()),
    );
    let is_known = changed
        .iter()
        .any(|&at| model.sheet.columns[at].is_trusted());
    wrong > (rows as f64 / 4.0).max(3.0)
        || !is_known && rows <= 2 * MIRRORED && main & !checked != 0
}

/// Whether a stretch or a plate is still wrong once it is mended, beyond the row at its end.
fn leaves_errors(found: &Explanation, repair: &Repair) -> bool {
    if matches!(repair.kind, Kind::Exchange { .. } | Kind::Relabel) {
        return false;
    }
    let wrong = found.learnt.sum.of_rows(found.records[0].len(), Scope::MAX);
    let left: f64 = repair
        .sources
        .iter()
        .filter_map(|&(row, _)| wrong.get(row))
        .sum();
    left > (0.5 * FEW * repair.sources.len() as f64).max(1.5)
}

/// Whether evidence that needs no learning is sure of every new cell.
fn is_known(model: &Model, before: &Records, repair: &Repair) -> bool {
    let is_sure = |&(at, row, cell): &(usize, usize, Cell)| {
        let (column, Some((new, old))) = (&model.sheet.columns[at], cell.zip(before[at][row]))
        else {
            return false;
        };
        let tables = column.known.iter().filter(|known| known.is_trusted());
        let by_tables: f32 = tables
            .map(|known| known.table[(row, new)] - known.table[(row, old)])
            .sum();
        f64::from(by_tables) > (SURE / FEW).ln()
            || column.pairs.as_ref().is_some_and(|pairs| pairs.is_known)
    };
    repair.changes.iter().all(is_sure)
}

/// Whether some changed column is well predicted once it is mended, and none is left disordered.
fn explains_misfit(
    model: &Model,
    found: &Explanation,
    believed: &Scorer,
    repair: &Repair,
    changed: &[usize],
) -> bool {
    let is_predicted = |&column: &usize| {
        let cells = repair
            .changes
            .iter()
            .filter(|change| change.0 == column)
            .flat_map(|change| [change.2, model.sheet.columns[column].cells[change.1]]);
        let mut classes = Vec::from_iter(cells.flatten());
        classes.sort_unstable();
        classes.dedup();
        confusion(believed, column, &classes) < 1.5 * FEW
    };
    // What is left are the slips, which no safe repair mends unless markers show them.
    let is_left = |event: &&Event| {
        event.is_slip()
            && changed
                .iter()
                .any(|&at| event.scope >> at & 1 == 1 && !model.sheet.columns[at].is_trusted())
    };
    let left: f64 = found
        .learnt
        .sum
        .events
        .iter()
        .filter(is_left)
        .map(|event| event.probability)
        .sum();
    let rows = found.records[0].len() as f64;
    changed.iter().any(is_predicted)
        && left < (FEW * FEW * rows).max(1.5)
        && found.learnt.sum.disordered.1 < FEW
}

/// Whether no class is emptied, and each subject that changes keeps the pattern of the others: one
/// value throughout, as of sex, or no value twice, as of treatments.
pub fn is_consistent(model: &Model, before: &Records, repair: &Repair) -> bool {
    let (after, changed) = applied(model, before, repair);
    let levels = |cells: &[Cell]| FxHashSet::from_iter(cells.iter().flatten().copied());
    let is_class = |at: &&usize| model.sheet.columns[**at].role == Role::Label;
    if changed
        .iter()
        .filter(is_class)
        .any(|&at| !levels(&before[at]).is_subset(&levels(&after[at])))
    {
        return false;
    }
    let Some(subjects) = model.sheet.subjects() else {
        return true;
    };
    let mut groups = members(after[subjects].iter().copied());
    groups.retain(|rows| rows.len() > 1);
    let is_changed = |rows: &&Vec<usize>| {
        rows.iter()
            .any(|&row| changed.iter().any(|&at| after[at][row] != before[at][row]))
    };
    let (touched, others): (Vec<_>, Vec<_>) = groups.iter().partition(is_changed);
    let keeps_pattern = |cells: &Vec<Cell>| {
        let patterns = |rows: &Vec<usize>| {
            let own = Vec::from_iter(rows.iter().map(|&row| cells[row]).filter(Cell::is_some));
            [levels(&own).len() <= 1, levels(&own).len() == own.len()]
        };
        let is_kept = |pattern: usize| {
            let breaking = others
                .iter()
                .filter(|rows| !patterns(rows)[pattern])
                .count() as f64;
            others.is_empty()
                || breaking > FEW * others.len() as f64
                || touched.iter().all(|rows| patterns(rows)[pattern])
        };
        is_kept(0) && is_kept(1)
    };
    let columns = model
        .sheet
        .positions(|column| matches!(column.role, Role::Label | Role::Marked));
    columns.into_iter().all(|at| keeps_pattern(&after[at]))
}
