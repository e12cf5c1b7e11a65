//! Which columns of the sheet expression predicts.
//!
//! In a small study a few changes turn any column into a copy of a real one. So each column pays
//! for the changes that only it needs, and a copy is worth no more than the information in it.

use super::search::Explanation;
use super::state::Sheets;
use crate::numeric::groups::{codes, members};
use crate::numeric::kernels::log_rising;
use crate::posterior::errors::event::{Accident, Event};
use crate::posterior::evidence::wilks::STRONG;
use crate::posterior::sheet::Role;

/// For each column, whether the evidence for it is strong.
pub fn predicted(sheets: &Sheets, found: &Explanation) -> Vec<bool> {
    let (model, columns) = (sheets.model, &sheets.model.sheet.columns);
    let changes = |event: &Event, at: usize| {
        event.columns.contains(&at)
            && !event
                .accident
                .changes(sheets.recorded.cells(at), model.sheet)
                .is_empty()
    };
    // The evidence for the mended column, up to `most`, less the price of the events that it `pays` for.
    let worth = |at: usize, most: f64, pays: &dyn Fn(&Event) -> bool| {
        let (best, recorded) = (
            &found.best.columns[at].fit,
            &sheets.recorded.columns[at].fit,
        );
        let own = found
            .best
            .events_where(|each| changes(each, at) && pays(each));
        let mended =
            best.evidence.min(most) + best.sizes_prior - recorded.sizes_prior + sheets.prior(&own);
        if found.split_otherwise.contains(&at) {
            recorded.evidence
        } else {
            mended.max(recorded.evidence)
        }
    };
    let mut order: Vec<(bool, f64, usize)> = model
        .active
        .iter()
        .map(|&at| {
            (
                columns[at].optional,
                -worth(at, f64::INFINITY, &|_| true),
                at,
            )
        })
        .collect();
    order.sort_by(|a, b| a.0.cmp(&b.0).then(a.1.total_cmp(&b.1)));
    let rivals = model.slipping().filter(|&at| columns[at].optional).count();
    let mut accepted: Vec<usize> = Vec::new();
    for (optional, _, at) in order {
        let is_slip = |event: &Event| {
            !matches!(event.accident, Accident::Exchange(..)) && event.columns[..] == [at]
        };
        let is_strong =
            columns[at].table().is_some() || worth(at, f64::INFINITY, &is_slip) > STRONG;
        let is_own = |event: &Event| accepted.iter().all(|&other| !changes(event, other));
        let is_worthy = || {
            worth(at, information(sheets, found, at, &accepted), &is_own)
                > (rivals.max(1) as f64).ln()
        };
        if is_strong && (!optional || accepted.is_empty() || is_worthy()) {
            accepted.push(at);
        }
    }
    (0..columns.len())
        .map(|at| accepted.contains(&at))
        .collect()
}

/// The log number of ways to deal a column's classes, if it needs slips, or if the `others` all but
/// determine it once it is mended. Otherwise it shows something new, and has no such bound.
fn information(sheets: &Sheets, found: &Explanation, column: usize, others: &[usize]) -> f64 {
    /// One row in this many may go against its group.
    const ALL_BUT: usize = 10;
    let (model, cells) = (sheets.model, found.best.cells(column));
    let labels = || others.iter().filter(|&&at| *model.role(at) == Role::Label);
    let record = |row: usize| Vec::from_iter(labels().map(|&at| found.best.cells(at)[row]));
    let groups = members(codes((0..model.rows()).map(record)).into_iter().map(Some));
    let agreeing = |rows: &Vec<usize>| {
        members(rows.iter().map(|&row| cells[row]))
            .iter()
            .map(Vec::len)
            .max()
    };
    let sizes = &found.best.columns[column].fit.sizes;
    let rows: usize = sizes.iter().sum();
    let against = rows - groups.iter().filter_map(agreeing).sum::<usize>();
    if *model.role(column) != Role::Label
        || (against * ALL_BUT > rows && found.best.slips_in(column) == 0)
    {
        return f64::INFINITY;
    }
    let log_factorial = |count: usize| log_rising(1.0, count);
    log_factorial(rows)
        - sizes
            .iter()
            .chain([&sizes.len()])
            .map(|&size| log_factorial(size))
            .sum::<f64>()
}

/// Tubes are exchanged as a whole. So if one column that nobody asked about has many wrong cells
/// while another is sound, expression only follows it loosely, as it does a stage or a grade.
pub fn loose_columns(
    sheets: &Sheets,
    found: &Explanation,
    kept: &[usize],
    predicted: &[bool],
) -> Vec<usize> {
    /// The share of the rows that is many, and the fewest.
    const MANY: (f64, usize) = (0.05, 3);
    let columns = &sheets.model.sheet.columns;
    let is_loose = |&at: &usize| {
        let slips = found.best.slips_in(at);
        columns[at].optional
            && columns[at].role == Role::Label
            && slips >= MANY.1
            && slips as f64 > MANY.0 * sheets.model.rows() as f64
    };
    let (loose, sound): (Vec<usize>, Vec<usize>) = kept
        .iter()
        .copied()
        .filter(|&at| predicted[at])
        .partition(is_loose);
    // The first column is the likeliest label, and is never set aside.
    loose
        .into_iter()
        .filter(|&at| at > 0 && !sound.is_empty())
        .collect()
}
