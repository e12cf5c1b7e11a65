//! Whether errors are real, or the labels only happen to resemble a split that nobody recorded.
//!
//! Both accounts end in the same groups of samples, so expression cannot choose between them. They
//! differ in how probable they make the recorded labels.

use std::collections::BTreeMap;

use rustc_hash::FxHashMap;

use super::state::{Sheets, State};
use crate::numeric::kernels::{log_rising, log_sum_exp, logistic};
use crate::posterior::errors::event::Event;
use crate::posterior::sheet::Role;

/// Samples' worth of belief that an unrecorded factor owes nothing to the labels. Batches often
/// lean on them, so a split that a third of the labels contradict is no proof of errors.
const INDEPENDENCE: f64 = 30.0;

/// For each event in one column of classes alone: that column, and the probability that it is real.
pub fn reality(sheets: &Sheets, state: &State) -> FxHashMap<Event, (usize, f64)> {
    let mut by_column: BTreeMap<usize, Vec<(&Event, [usize; 2])>> = BTreeMap::new();
    for event in state.events.iter().filter(|each| !each.accident.is_wide()) {
        let row = event.accident.rows()[0];
        let change = |&at: &usize| {
            let (old, new) = sheets.recorded.cells(at)[row].zip(state.cells(at)[row])?;
            (old != new).then_some((at, [old.min(new), old.max(new)]))
        };
        if let [(column, classes)] = event.columns.iter().filter_map(change).collect::<Vec<_>>()[..]
        {
            // What other classes share is no coincidence.
            if !sheets.model.evidence[column].are_parted(&state.columns[column].fit, classes) {
                by_column.entry(column).or_default().push((event, classes));
            }
        }
    }
    by_column.retain(|&column, _| *sheets.model.role(column) == Role::Label);
    let (all, mut real) = (sheets.prior(&state.events), FxHashMap::default());
    for (column, events) in by_column {
        let sizes = &sheets.recorded.columns[column].fit.sizes;
        let (rows, levels) = (sizes.iter().sum::<usize>(), sizes.len() as f64);
        let those = |keeps: &dyn Fn([usize; 2]) -> bool| -> Vec<Event> {
            events
                .iter()
                .filter(|each| keeps(each.1))
                .map(|each| each.0.clone())
                .collect()
        };
        // Each is the log likelihood ratio of chance against the errors. One class may have no mark
        // of its own, and have been given to some cluster.
        let unmarked = |class: usize| {
            let own = those(&|classes| classes.contains(&class));
            by_chance(sizes[class], rows - sizes[class], levels) - sheets.prior(&own)
        };
        // Two classes may be alike, and have been split by something else.
        let alike = |classes @ [a, b]: [usize; 2]| {
            let own = those(&|each| each == classes);
            let others = state.events_where(|each| !own.contains(each));
            let changed = own.iter().map(|each| each.accident.rows().len()).sum();
            let associated = if sizes.len() == 2 {
                by_association(rows, changed)
            } else {
                f64::NEG_INFINITY
            };
            by_chance(sizes[a], sizes[b], 0.5 * levels * (levels - 1.0)).max(associated) - all
                + sheets.prior(&others)
        };
        let mut known = FxHashMap::default();
        for &(event, classes) in &events {
            let probability = known.entry(classes).or_insert_with(|| {
                let of_one = classes.map(|class| {
                    if sizes.len() > 2 {
                        unmarked(class)
                    } else {
                        f64::NEG_INFINITY
                    }
                });
                let chance = log_sum_exp([alike(classes), of_one[0], of_one[1]]);
                logistic(-chance - sheets.model.constants.coincidence.ln())
            });
            let follows_batch = |&row: &usize| {
                state.cells(column)[row] == sheets.model.evidence[column].batch_classes[row]
            };
            let is_batch = event.accident.rows().iter().all(follows_batch);
            real.insert(
                event.clone(),
                (column, if is_batch { 0.0 } else { *probability }),
            );
        }
    }
    real
}

/// The log probability that some split has the sizes `a` and `b`, and that labels which owe nothing
/// to it fall as they were recorded. It might have struck any of `places`, and spared the others.
fn by_chance(a: usize, b: usize, places: f64) -> f64 {
    let splits = log_rising(b as f64 + 1.0, a) - log_rising(1.0, a);
    (2.0 / (places.powi(2) * (a + b + 1) as f64)).ln() - splits
}

/// The same for two classes that lean on the split, and `changed` of the `rows` contradict it: a
/// beta-binomial about one half.
fn by_association(rows: usize, changed: usize) -> f64 {
    let half = 0.5 * INDEPENDENCE;
    2f64.ln() + log_rising(half, changed) + log_rising(half, rows.saturating_sub(changed))
        - log_rising(INDEPENDENCE, rows)
}
