//! When a column passes, and when a study does.

use super::{Flag, Options, is_assay};
use crate::posterior::{ColumnFindings, Posterior, Sheet, Standing, Verdict};

/// A check that would catch less than this share of errors clears nothing.
pub const MOST: f64 = 0.5;

/// What became of a study or a column, the gravest first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Status {
    /// A sample is mislabelled, duplicated or mismatched, or the sheet is out of order.
    Fail,
    /// Something needs a look.
    Review,
    /// Nothing was found, but most errors would not have been.
    Unchecked,
    /// Nothing was found, and most errors would have been.
    Pass,
}

/// The status of the study and of each column.
///
/// A study passes only if every main column and every assay does, and most of its specimens were
/// judged. No other column makes up for one of those.
pub fn statuses(
    sheet: &Sheet,
    posterior: &Posterior,
    flags: &[Flag],
    options: &Options,
) -> (Status, Vec<Status>) {
    let of_flag = |flag: &Flag| {
        if flag.kind.is_serious() {
            Status::Fail
        } else {
            Status::Review
        }
    };
    let cleared = |is_cleared: bool| {
        if is_cleared {
            Status::Pass
        } else {
            Status::Unchecked
        }
    };
    let of_column = |column: &ColumnFindings| match column.standing {
        Standing::OutOfOrder => Status::Fail,
        _ => cleared(column.caught_share.is_some_and(|share| share >= MOST)),
    };
    let mut statuses: Vec<Status> = posterior.columns.iter().map(of_column).collect();
    for flag in flags {
        if let Some(status) = flag.column.and_then(|at| statuses.get_mut(at)) {
            *status = of_flag(flag).min(*status);
        }
    }
    let judged = posterior
        .samples
        .iter()
        .filter(|s| s.verdict != Verdict::Unassessed);
    let is_covered = posterior.caught_share >= MOST
        && 2 * judged.count() + options.controls.len() > posterior.samples.len()
        && sheet
            .columns
            .iter()
            .filter(|column| is_assay(column))
            .count()
            >= options.assays.len();
    let deciding = (sheet.columns.iter().zip(&statuses))
        .filter(|(column, status)| column.is_main || is_assay(column) || **status == Status::Fail);
    let all = deciding
        .map(|(_, &status)| status)
        .chain(flags.iter().map(of_flag));
    (all.fold(cleared(is_covered), Status::min), statuses)
}
