//! Whether errors are real, or the labels only happen to resemble another split of the samples.

use std::collections::{HashMap, HashSet};
use std::f64::consts::LN_2;

use super::state::{Sheets, State};
use crate::numeric::kernels::{log_sum_exp, logistic};
use crate::posterior::errors::event::Event;
use crate::posterior::sheet::Role;

/// The samples of two classes may also split by a factor that nobody recorded, and that the labels
/// match by chance. For each event in one column of classes: that column, and the probability that
/// its errors between those classes are real.
pub fn reality(sheets: &Sheets, state: &State) -> HashMap<Event, (usize, f64)> {
    let model = sheets.model;
    let mut between: HashMap<(usize, usize, usize), HashSet<&Event>> = HashMap::new();
    for event in state.events.iter().filter(|each| !each.accident.is_wide()) {
        let row = event.accident.rows()[0];
        let change = |&at: &usize| {
            let (old, new) = sheets.recorded.cells(at)[row].zip(state.cells(at)[row])?;
            (old != new).then_some((at, old.min(new), old.max(new)))
        };
        if let [only] = event.columns.iter().filter_map(change).collect::<Vec<_>>()[..] {
            between.entry(only).or_default().insert(event);
        }
    }
    between.retain(|key, _| *model.role(key.0) == Role::Label);
    let mut real = HashMap::new();
    let all = sheets.prior(&state.events);
    let cost = |events: &HashSet<&Event>| {
        let others = state.events.iter().filter(|each| !events.contains(each));
        all - sheets.prior(&others.cloned().collect::<Vec<_>>())
    };
    // A label may also follow the split so loosely that each sample has an even chance to fit.
    let loose = |column: usize| {
        let own = between.iter().filter(|(key, _)| key.0 == column);
        let events: HashSet<&Event> = own.flat_map(|(_, events)| events).copied().collect();
        let wrong: usize = events.iter().map(|each| each.accident.rows().len()).sum();
        let rows: usize = sheets.recorded.columns[column].fit.sizes.iter().sum();
        let chance = -(rows as f64) * LN_2 - wrong as f64 * (model.levels[column] as f64 - 1.0).ln();
        cost(&events) - chance - model.constants.coincidence.ln()
    };
    for (&(column, a, b), events) in &between {
        let sizes = &sheets.recorded.columns[column].fit.sizes;
        let (a, b, pairs) = (
            sizes[a],
            sizes[b],
            (sizes.len() * (sizes.len() - 1) / 2) as f64,
        );
        let splits: f64 = (1..=a).map(|k| ((b + k) as f64 / k as f64).ln()).sum();
        let chance = (2.0 * model.constants.coincidence
            / (pairs.powi(2) * (a + b + 1) as f64))
            .ln()
            - splits;
        let probability = logistic(-log_sum_exp([chance - cost(events), -loose(column)]));
        real.extend(
            events
                .iter()
                .map(|&event| (event.clone(), (column, probability))),
        );
    }
    real
}
