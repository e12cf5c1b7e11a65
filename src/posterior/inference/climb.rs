//! Bold climbs from the recorded sheet. Errors hide each other, so a climb takes several at once.

use ndarray::ArrayView1;
use rayon::prelude::*;
use rustc_hash::FxHashSet;

use super::coincidence::reality;
use super::options::{self, Odds, slip, slip_target};
use super::state::{Sheets, State};
use crate::error::Result;
use crate::posterior::errors::event::{Accident, Event};
use crate::posterior::evidence::wilks::STRONG;
use crate::posterior::sheet::Role;

/// Steps of a climb: first bold ones, at a high error rate, and then some at the rate that those found.
const BOLD_RATE: f64 = 0.2;
const BOLD_STEPS: usize = 3;
const CLIMB_STEPS: usize = 7;
/// One row in this many may change in a single step.
const ROWS_PER_CHANGE: usize = 16;

pub fn best_of(sheets: &Sheets, states: Vec<State>) -> State {
    let totals = states
        .into_iter()
        .rev()
        .map(|state| (sheets.total(&state), state));
    totals
        .max_by(|a, b| a.0.total_cmp(&b.0))
        .expect("there is a start")
        .1
}

pub fn climbs(
    sheets: &Sheets,
    from: &State,
    by_slips: bool,
    split_otherwise: &mut Vec<usize>,
) -> Result<Vec<State>> {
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
    // The states less the events that may be coincidence, and the columns where the best had such.
    let real_ones = |path: Vec<State>| {
        let unreal = |state: &State| {
            let mut doubted = reality(sheets, state);
            doubted.retain(|_, each| each.1 < 0.5);
            doubted
        };
        let columns = Vec::from_iter(
            unreal(&best_of(sheets, path.clone()))
                .values()
                .map(|each| each.0),
        );
        let real = |state: &State| {
            let doubted = unreal(state);
            sheets.after(state.events_where(|each| !doubted.contains_key(each)))
        };
        (
            if columns.is_empty() {
                path
            } else {
                path.iter().map(real).collect()
            },
            columns,
        )
    };
    let (mut states, columns) = real_ones(states);
    split_otherwise.extend(columns);
    let climb = |column: usize| {
        let mut path = climb_by_slips(sheets, from, column)?;
        path.extend(natural_splits(sheets, from, column));
        let (path, columns) = real_ones(path);
        Ok((best_of(sheets, path).events, columns))
    };
    let slipping: Vec<usize> = sheets.model.slipping().filter(|_| by_slips).collect();
    let mut slips = Vec::new();
    for (events, columns) in slipping
        .into_par_iter()
        .map(climb)
        .collect::<Result<Vec<_>>>()?
    {
        slips.extend(events.into_iter().skip(from.events.len()));
        split_otherwise.extend(columns);
    }
    states.push(sheets.with(from, slips));
    Ok(states)
}

/// Two classes with so many errors that the labels point nowhere give a climb no direction. So the
/// split along each view's first component is tried too.
fn natural_splits(sheets: &Sheets, from: &State, column: usize) -> Vec<State> {
    let model = sheets.model;
    if model.levels[column] != 2 || from.columns[column].fit.evidence > STRONG {
        return Vec::new();
    }
    let split = |axis: ArrayView1<f64>| {
        let rows = from.cells(column).iter().zip(axis).enumerate();
        let rows = rows.filter_map(|(row, (cell, &place))| Some((row, (*cell)?, place > 0.0)));
        let (agree, differ): (Vec<_>, Vec<_>) =
            rows.partition(|&(_, level, side)| (level == 1) == side);
        let fewer = if agree.len() < differ.len() {
            agree
        } else {
            differ
        };
        sheets.with(
            from,
            fewer
                .into_iter()
                .map(|(row, level, _)| slip(column, row, 1 - level)),
        )
    };
    model.evidence[column]
        .first_components()
        .map(split)
        .collect()
}

/// Every row takes its best level at once, by the screen alone.
fn climb_by_slips(sheets: &Sheets, from: &State, column: usize) -> Result<Vec<State>> {
    let model = sheets.model;
    let mut path = vec![from.clone()];
    let bold =
        (BOLD_RATE / (1.0 - BOLD_RATE)).ln() - (model.levels[column].max(2) as f64 - 1.0).ln();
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
pub fn disjoint(sheets: &Sheets, mut found: Vec<Odds>) -> Vec<Event> {
    found.retain(|(_, odds)| *odds > 0.0);
    found.sort_by(|a, b| b.1.total_cmp(&a.1));
    let mut used = FxHashSet::default();
    let is_free = |event: &Event| {
        let rows = event.accident.rows();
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
pub fn advanced(sheets: &Sheets, state: &State, events: Vec<Event>) -> State {
    let place = |event: &Event| match event.accident {
        Accident::Slip { row, .. } => slip(event.columns[0], row, 0),
        _ => event.clone(),
    };
    let after = |added: &[Event]| {
        let places: FxHashSet<Event> = added.iter().map(place).collect();
        let kept = state
            .events
            .iter()
            .filter(|each| !places.contains(&place(each)));
        sheets.after(
            kept.chain(added.iter().filter(|each| !state.events.contains(each)))
                .cloned()
                .collect(),
        )
    };
    best_of(sheets, vec![after(&events[..1]), after(&events)])
}
