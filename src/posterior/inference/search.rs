//! The search for the most probable sheet.
//!
//! Errors hide each other, so several bold climbs propose a start. From the best, each event in
//! turn is weighed against all that could stand in its place, until none would change. Those last
//! weights are the posterior.

use rustc_hash::FxHashSet;

use super::climb::{advanced, best_of, climbs, disjoint};
use super::coincidence::reality;
use super::options::{self, CellOptions, Odds, slip};
use super::state::{Sheets, State};
use super::wide;
use crate::error::Result;
use crate::numeric::kernels::{log_sum_exp, logistic};
use crate::posterior::errors::event::{Accident, Event};

/// Passes after which a search that goes round in circles is stopped.
const MAX_PASSES: usize = 40;
/// Among more events than this, a slip is weighed only against other levels of its own cell.
const FEW_EVENTS: usize = 4;

/// Events of which at most one happened, each with its probability, the likeliest first.
pub struct Slot {
    pub options: Vec<(Event, f64)>,
    /// The sheet to which they would be added. For a slip in a cell of its own, the best sheet.
    pub base: Option<State>,
}

pub struct Explanation {
    pub best: State,
    pub slots: Vec<Slot>,
    /// The columns whose samples fall into other groups than the labels say.
    pub split_otherwise: Vec<usize>,
}

/// `start`, which an earlier search found, is tried beside the climbs. A `thorough` search gives
/// every cell a probability, climbs by slips too, and looks for wide accidents unless the earlier
/// one found none.
pub fn explain(sheets: &Sheets, start: Option<&[Event]>, thorough: bool) -> Result<Explanation> {
    let mut split_otherwise = Vec::new();
    let mut starts = climbs(sheets, &sheets.recorded, thorough, &mut split_otherwise)?;
    let (wider, plain): (Vec<Event>, Vec<Event>) = start
        .unwrap_or_default()
        .iter()
        .cloned()
        .partition(|each| each.accident.is_wide());
    if wider.is_empty() {
        starts.push(sheets.after(plain));
    }
    let mut best = best_of(sheets, starts);
    let mut belief_in_wide = 1.0;
    if let Some(mended) = (thorough && (start.is_none() || !wider.is_empty()))
        .then(|| wide::mend(sheets))
        .transpose()?
        .flatten()
    {
        let other = best_of(sheets, climbs(sheets, &mended, true, &mut Vec::new())?);
        belief_in_wide = logistic(sheets.total(&other) - sheets.total(&best));
        if belief_in_wide > 0.5 {
            (best, split_otherwise) = (other, Vec::new());
        }
    }
    let (best, mut slots) = settle(sheets, best, thorough)?;
    let real = reality(sheets, &best);
    for slot in &mut slots {
        let Some((first, _)) = slot.options.first() else {
            continue;
        };
        let weight = if first.accident.is_wide() {
            belief_in_wide
        } else {
            real.get(first).map_or(1.0, |each| each.1)
        };
        slot.options
            .iter_mut()
            .for_each(|option| option.1 *= weight);
    }
    split_otherwise.retain(|&column| best.cells(column) == sheets.recorded.cells(column));
    split_otherwise.extend(real.values().filter(|each| each.1 < 0.5).map(|each| each.0));
    Ok(Explanation {
        best,
        slots,
        split_otherwise,
    })
}

fn cell_options(
    sheets: &Sheets,
    state: &State,
    rows: impl Iterator<Item = usize> + Clone,
    thorough: bool,
) -> Vec<CellOptions> {
    let columns = sheets.model.slipping();
    columns
        .flat_map(|column| options::slips(sheets, state, column, rows.clone(), thorough))
        .collect()
}

fn as_events(cells: &[CellOptions]) -> impl Iterator<Item = Odds> {
    cells.iter().flat_map(|cell| {
        cell.levels
            .iter()
            .map(|&(to, odds)| (slip(cell.column, cell.row, to), odds))
    })
}

fn settle(sheets: &Sheets, mut state: State, thorough: bool) -> Result<(State, Vec<Slot>)> {
    let everyone = 0..sheets.model.rows();
    let mut seen = FxHashSet::default();
    loop {
        sheets.model.job.check()?;
        let may_change = seen.len() < MAX_PASSES && seen.insert(state.events.clone());
        let exchanges = options::exchanges(sheets, &state);
        let cells = cell_options(sheets, &state, everyone.clone(), false);
        let taken = disjoint(
            sheets,
            as_events(&cells).chain(exchanges.iter().cloned()).collect(),
        );
        if may_change && !taken.is_empty() {
            state = advanced(sheets, &state, taken);
            continue;
        }

        let (mut slots, before) = (Vec::new(), state.events.clone());
        let is_few = before.len() <= FEW_EVENTS;
        for event in before
            .iter()
            .filter(|each| is_few || !matches!(each.accident, Accident::Slip { .. }))
        {
            let base = sheets.without(&state, event);
            let slot = Slot {
                options: weights(replacements(sheets, &state, &base, event)?),
                base: Some(base),
            };
            let none = 1.0 - slot.options.iter().map(|each| each.1).sum::<f64>();
            let own = slot
                .options
                .iter()
                .find(|each| each.0 == *event)
                .map_or(0.0, |each| each.1);
            let better = slot.options.first().filter(|first| first.1 > none);
            if may_change && better.map_or(none, |first| first.1) > own * (1.0 + 1e-6) {
                let base = slot.base.as_ref().expect("it was given");
                state = sheets.with(base, better.map(|first| first.0.clone()));
            }
            slots.push(slot);
        }
        if state.events != before {
            continue;
        }

        let cells = if thorough {
            cell_options(sheets, &state, everyone, true)
        } else {
            cells
        };
        for CellOptions {
            column,
            row,
            mut levels,
        } in cells
        {
            if let Some(&old) = state.slipped.get(&(column, row)) {
                if is_few {
                    continue;
                }
                // Odds against the recorded level, and not against the present one.
                let back = levels
                    .iter()
                    .find(|each| each.0 == old)
                    .map_or(0.0, |each| each.1);
                levels.retain(|each| each.0 != old);
                levels.extend(state.cells(column)[row].map(|now| (now, 0.0)));
                levels.iter_mut().for_each(|each| each.1 -= back);
            }
            let found = levels
                .into_iter()
                .map(|(to, odds)| (slip(column, row, to), odds));
            slots.push(Slot {
                options: weights(found.collect()),
                base: None,
            });
        }
        // Undoing an exchange is already weighed in its own slot.
        let further = exchanges
            .into_iter()
            .filter(|(event, _)| !state.events.contains(event));
        let taken: FxHashSet<usize> = state
            .events
            .iter()
            .flat_map(|each| each.accident.rows())
            .collect();
        let further = further
            .filter(|(event, _)| event.accident.rows().iter().all(|row| !taken.contains(row)));
        slots.push(Slot {
            options: weights(further.collect()),
            base: Some(state.clone()),
        });
        return Ok((state, slots));
    }
}

/// What could stand in the place of `event`, itself included, in `base`, which lacks it.
fn replacements(sheets: &Sheets, state: &State, base: &State, event: &Event) -> Result<Vec<Odds>> {
    if event.accident.is_wide() {
        return wide::replacements(sheets, base, event);
    }
    let rows = event.accident.rows();
    let mut found = options::exchanges(sheets, base);
    if rows.len() == 1 {
        found.retain(|(other, _)| other.accident.rows().contains(&rows[0]));
    }
    let open = rows
        .iter()
        .copied()
        .filter(|&row| base.slipped.keys().all(|key| key.1 != row));
    found.extend(as_events(&cell_options(sheets, base, open, true)));
    if found.iter().all(|(other, _)| other != event) {
        found.push((event.clone(), sheets.total(state) - sheets.total(base)));
    }
    Ok(found)
}

/// Probabilities from log odds against nothing, the likeliest first.
fn weights(mut found: Vec<Odds>) -> Vec<(Event, f64)> {
    let all = log_sum_exp(found.iter().map(|each| each.1).chain([0.0]));
    found.sort_by(|a, b| b.1.total_cmp(&a.1));
    found
        .into_iter()
        .map(|(event, odds)| (event, (odds - all).exp()))
        .collect()
}
