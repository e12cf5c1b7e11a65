//! The search for the most probable sheet.
//!
//! Errors hide each other, so several bold climbs propose a start. From the best, each event in
//! turn is weighed against all that could stand in its place, until none would change. Those last
//! weights are the posterior.

use std::collections::{HashMap, HashSet};

use super::options::{self, CellOptions, Odds, slip, slip_target};
use super::state::{Sheets, State};
use super::wide;
use crate::error::Result;
use crate::numeric::kernels::{log_sum_exp, logistic};
use crate::posterior::errors::event::{Accident, Event};
use crate::posterior::sheet::Role;

/// Steps of a climb: first bold ones, and then some at the rate that those found.
const BOLD_STEPS: usize = 3;
const CLIMB_STEPS: usize = 7;
/// Passes after which a search that goes round in circles is stopped.
const MAX_PASSES: usize = 40;
/// One row in this many may change in a single step.
const ROWS_PER_CHANGE: usize = 16;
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

/// `start` is tried beside the climbs. A `thorough` search looks for wide accidents too, and
/// gives every cell a probability.
pub fn explain(sheets: &Sheets, start: &[Event], thorough: bool) -> Result<Explanation> {
    let mut split_otherwise = Vec::new();
    let mut starts = climbs(sheets, &sheets.recorded, &mut split_otherwise)?;
    let (wider, plain): (Vec<Event>, Vec<Event>) = start
        .iter()
        .cloned()
        .partition(|each| each.accident.is_wide());
    if wider.is_empty() {
        starts.push(sheets.after(plain));
    }
    let mut best = best_of(sheets, starts);
    let mut belief_in_wide = 1.0;
    if let Some(mended) = thorough.then(|| wide::mend(sheets)).transpose()?.flatten() {
        let other = best_of(sheets, climbs(sheets, &mended, &mut Vec::new())?);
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
    split_otherwise.extend(real.values().filter(|each| each.1 < 0.5).map(|each| each.0));
    Ok(Explanation {
        best,
        slots,
        split_otherwise,
    })
}

fn best_of(sheets: &Sheets, states: Vec<State>) -> State {
    let totals = states
        .into_iter()
        .rev()
        .map(|state| (sheets.total(&state), state));
    totals
        .max_by(|a, b| a.0.total_cmp(&b.0))
        .expect("there is a start")
        .1
}

fn climbs(sheets: &Sheets, from: &State, split_otherwise: &mut Vec<usize>) -> Result<Vec<State>> {
    let mut states = vec![from.clone()];
    for _ in 0..BOLD_STEPS {
        let last = states.last().expect("there is a start");
        let found = options::exchanges(sheets, last);
        // The best is taken if the evidence alone is for it.
        let cost = |event: &Event| sheets.prior(std::slice::from_ref(event));
        let Some((first, _)) = found
            .first()
            .filter(|(event, odds)| *odds > cost(event))
            .cloned()
        else {
            break;
        };
        let taken = disjoint(
            sheets,
            [(first, f64::INFINITY)].into_iter().chain(found).collect(),
        );
        states.push(advanced(sheets, last, taken));
        sheets.model.job.check()?;
    }
    let mut slips = Vec::new();
    for column in sheets.model.slipping() {
        let mut path = climb_by_slips(sheets, from, column)?;
        let unreal = |state: &State| reality(sheets, state).values().any(|each| each.1 < 0.5);
        if unreal(&best_of(sheets, path.clone())) {
            split_otherwise.push(column);
            path.retain(|state| !unreal(state));
        }
        slips.extend(
            best_of(sheets, path)
                .events
                .into_iter()
                .skip(from.events.len()),
        );
    }
    states.push(sheets.with(from, slips));
    Ok(states)
}

/// Every row takes its best level at once, by the screen alone.
fn climb_by_slips(sheets: &Sheets, from: &State, column: usize) -> Result<Vec<State>> {
    let model = sheets.model;
    let mut path = vec![from.clone()];
    let bold = model.constants.extra[5] - (model.levels[column].max(2) as f64 - 1.0).ln();
    let mut bold_steps = BOLD_STEPS;
    for step in 0..CLIMB_STEPS {
        let state = path.last().expect("there is a start");
        let cost = if step < bold_steps {
            bold
        } else {
            model.prior.another_slip(column, state.slips_in(column))
        };
        let (screen, mut sizes) = (
            sheets.screen(state, column),
            state.columns[column].fit.sizes.clone(),
        );
        let mut events = from.events.clone();
        for row in 0..model.rows() {
            let (Some(recorded), Some(now)) = (from.cells(column)[row], state.cells(column)[row])
            else {
                continue;
            };
            let odds = |level: usize| {
                let gain = if level == now {
                    0.0
                } else {
                    screen.slip(row, level)
                };
                gain + if level == recorded { 0.0 } else { cost }
            };
            let target = slip_target(sheets, state, column, row)
                .filter(|_| sizes[now] > 2 || *model.role(column) != Role::Label);
            let levels = target.into_iter().chain([recorded, now]);
            let level = levels
                .max_by(|&a, &b| odds(a).total_cmp(&odds(b)))
                .expect("there is a level");
            sizes[now] -= 1;
            sizes[level] += 1;
            events.extend((level != recorded).then(|| slip(column, row, level)));
        }
        if events == state.events {
            if step >= bold_steps || events == from.events {
                break;
            }
            bold_steps = 0;
            continue;
        }
        path.push(sheets.after(events));
        model.job.check()?;
    }
    Ok(path)
}

/// The best of the events that are more probable than not, and that share no row.
fn disjoint(sheets: &Sheets, mut found: Vec<Odds>) -> Vec<Event> {
    found.retain(|(_, odds)| *odds > 0.0);
    found.sort_by(|a, b| b.1.total_cmp(&a.1));
    let mut used = HashSet::new();
    let is_free = |event: &Event| {
        let rows = rows_of(&event.accident);
        let is_free = rows.iter().all(|row| !used.contains(row));
        used.extend(rows);
        is_free
    };
    let events = found.into_iter().map(|(event, _)| event).filter(is_free);
    events
        .take(1 + sheets.model.rows() / ROWS_PER_CHANGE)
        .collect()
}

/// The state after these events, or after the first alone if that is better: two may be rival
/// accounts of one error. An event replaces another slip in its cell, and undoes its like.
fn advanced(sheets: &Sheets, state: &State, events: Vec<Event>) -> State {
    let place = |event: &Event| match event.accident {
        Accident::Slip { row, .. } => slip(event.columns[0], row, 0),
        _ => event.clone(),
    };
    let after = |added: &[Event]| {
        let places: HashSet<Event> = added.iter().map(place).collect();
        let kept = state.events.iter().filter(|each| !places.contains(&place(each)));
        sheets.after(kept.chain(added.iter().filter(|each| !state.events.contains(each))).cloned().collect())
    };
    best_of(sheets, vec![after(&events[..1]), after(&events)])
}

fn rows_of(accident: &Accident) -> Vec<usize> {
    match *accident {
        Accident::Slip { row, .. } => vec![row],
        Accident::Exchange(a, b) => vec![a, b],
        _ => Vec::new(),
    }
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
    let mut seen = HashSet::new();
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
        let taken: HashSet<usize> = state
            .events
            .iter()
            .flat_map(|each| rows_of(&each.accident))
            .collect();
        let further = further.filter(|(event, _)| {
            rows_of(&event.accident)
                .iter()
                .all(|row| !taken.contains(row))
        });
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
    let rows = rows_of(&event.accident);
    let mut found = options::exchanges(sheets, base);
    if rows.len() == 1 {
        found.retain(|(other, _)| rows_of(&other.accident).contains(&rows[0]));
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

/// The samples of two classes may also split by a factor that nobody recorded, and that the labels
/// match by chance. For each event in one column of classes: that column, and the probability that
/// its errors between those classes are real.
fn reality(sheets: &Sheets, state: &State) -> HashMap<Event, (usize, f64)> {
    let model = sheets.model;
    let mut between: HashMap<(usize, usize, usize), HashSet<&Event>> = HashMap::new();
    for event in state.events.iter().filter(|each| !each.accident.is_wide()) {
        let row = rows_of(&event.accident)[0];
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
    let loose = |column: usize| {
        let own = between.iter().filter(|(key, _)| key.0 == column);
        let events: HashSet<&Event> = own.flat_map(|(_, events)| events).copied().collect();
        let wrong: usize = events.iter().map(|each| rows_of(&each.accident).len()).sum();
        let rows: usize = sheets.recorded.columns[column].fit.sizes.iter().sum();
        let alpha = model.constants.extra[8];
        let rising = |from: f64, count: usize| (0..count).map(|k| (from + k as f64).ln()).sum::<f64>();
        let others = (model.levels[column] as f64 - 1.0).ln();
        let chance = rising(alpha, wrong) + rising(alpha, rows.saturating_sub(wrong)) - rising(2.0 * alpha, rows);
        cost(&events) - chance + wrong as f64 * others - model.constants.hidden_factor.ln()
    };
    for (&(column, a, b), events) in &between {
        let sizes = &sheets.recorded.columns[column].fit.sizes;
        let (a, b, pairs) = (
            sizes[a],
            sizes[b],
            (sizes.len() * (sizes.len() - 1) / 2) as f64,
        );
        let splits: f64 = (1..=a).map(|k| ((b + k) as f64 / k as f64).ln()).sum();
        let chance = (2.0 * model.constants.hidden_factor
            / (pairs.powf(model.constants.extra[13]) * (a + b + 1) as f64))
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
