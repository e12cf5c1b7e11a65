//! Accidents that move many rows at once: shifts, reversals, turned plates and exchanged codes.

use std::sync::Arc;

use rustc_hash::FxHashSet;

use super::candidates::{MIN_ROWS, candidates, may_recode};
use super::options::{self, Odds};
use super::state::{ROW_COST, Sheets, State};
use crate::error::Result;
use crate::posterior::errors::event::{Accident, Event, Stretch};
use crate::posterior::evidence::moves::Move;
use crate::posterior::sheet::{Column, Role};

/// Wide accidents in one study, at most.
const MAX_EVENTS: usize = 4;
/// Candidates whose ends are tried.
const REFINED: usize = 3;

/// The recorded sheet with the wide accidents that are more probable than not, if there are any.
pub fn mend(sheets: &Sheets) -> Result<Option<State>> {
    let mut state = sheets.recorded.clone();
    while state.events.len() < MAX_EVENTS {
        let mut found = weigh(sheets, &state, candidates(sheets, &state)?)?;
        found.truncate(REFINED);
        let refined = found.into_iter().map(|odds| refine(sheets, &state, odds));
        let best = refined
            .collect::<Result<Vec<_>>>()?
            .into_iter()
            .max_by(|a, b| a.1.total_cmp(&b.1));
        let Some((event, _)) =
            best.filter(|(event, odds)| *odds > 0.0 && odds_by_row(sheets, &state, event) > 0.0)
        else {
            break;
        };
        state = sheets.with(&state, [event]);
    }
    Ok((!state.events.is_empty()).then_some(state))
}

/// The event's log odds if each row that it changes counts for what it would lose by going back
/// alone. Unlike the whole sheet's evidence, that allows for atypical rows and for classes that do
/// not differ.
fn odds_by_row(sheets: &Sheets, base: &State, event: &Event) -> f64 {
    let after = sheets.with(base, [event.clone()]);
    let is_subject =
        |each: &&Column| each.role == Role::Subject && event.accident.stretch().is_some();
    let subjects = sheets.model.sheet.columns.iter().find(is_subject);
    let losses = |&column: &usize| {
        let cells = base
            .cells(column)
            .iter()
            .zip(after.cells(column))
            .enumerate();
        let back = cells.filter_map(|(row, (&old, &new))| {
            let is_seen = old != new
                && new.is_some()
                && sheets.model.evidence[column].sees(&after.columns[column].fit, row);
            Some(Move {
                row,
                to: old.filter(|_| is_seen)?,
                partner: None,
            })
        });
        let back: Vec<Move> = back.collect();
        let by_row = -sheets.gains(&after, column, &back).iter().sum::<f64>();
        // A subject's samples vouch for each other. Those that a stretch changes alike are one
        // witness, and have only their share of what the column gains as a whole.
        let witness = |each: &Move| Some((subjects?.cells[each.row]?, each.to));
        let witnesses =
            FxHashSet::from_iter(back.iter().map(|each| witness(each).ok_or(each.row))).len();
        let [old, new] = [base, &after].map(|state| state.columns[column].fit.evidence);
        let is_vouched =
            witnesses < back.len() && sheets.model.sheet.columns[column].table().is_none();
        if is_vouched {
            by_row.min((new - old) * witnesses as f64 / back.len() as f64)
        } else {
            by_row
        }
    };
    event.columns.iter().map(losses).sum::<f64>() + sheets.prior(std::slice::from_ref(event))
        - ROW_COST * after.moved.saturating_sub(base.moved) as f64
}

/// What could stand in the place of `event` in `base`: itself, its neighbours and its rivals.
pub fn replacements(sheets: &Sheets, base: &State, event: &Event) -> Result<Vec<Odds>> {
    let mut accidents = neighbours(sheets, &event.accident);
    accidents.extend(candidates(sheets, base)?);
    let mut found = weigh(sheets, base, accidents)?;
    let exchanges = options::exchanges(sheets, base)
        .into_iter()
        .take(REFINED)
        .map(|each| each.0);
    for other in exchanges.chain([event.clone()]) {
        if found.iter().all(|each| each.0 != other) {
            found.push((
                other.clone(),
                sheets.total(&sheets.with(base, [other])) - sheets.total(base),
            ));
        }
    }
    Ok(found)
}

fn refine(sheets: &Sheets, state: &State, mut best: Odds) -> Result<Odds> {
    loop {
        match weigh(sheets, state, neighbours(sheets, &best.0.accident))?
            .into_iter()
            .next()
        {
            Some(next) if next.1 > best.1 + 1e-6 => best = next,
            _ => return Ok(best),
        }
    }
}

/// The same accident with either end a row or two away.
fn neighbours(sheets: &Sheets, accident: &Accident) -> Vec<Accident> {
    let Some(Stretch { order, places }) = accident.stretch() else {
        return Vec::new();
    };
    let steps: Vec<(isize, isize)> = match accident {
        Accident::Reversal(_) => (-3..=3)
            .map(|by| (-by, by))
            .chain([(1, 0), (-1, 0), (0, 1), (0, -1)])
            .collect(),
        _ => (-3..=3).flat_map(|by| [(by, 0), (0, by)]).collect(),
    };
    let moved = |(start, end): (isize, isize)| {
        let places = places.start.checked_add_signed(start)?..places.end.checked_add_signed(end)?;
        (places.len() >= MIN_ROWS && places.end <= sheets.model.sheet.orders[*order].len())
            .then(|| accident.within(places))
    };
    steps.into_iter().filter_map(moved).collect()
}

/// Each accident with the columns that suit it best, the likeliest first.
fn weigh(sheets: &Sheets, state: &State, mut accidents: Vec<Accident>) -> Result<Vec<Odds>> {
    let (model, total) = (sheets.model, sheets.total(state));
    let mut seen = FxHashSet::default();
    accidents.retain(|each| seen.insert(each.clone()));
    let best = |accident: Accident| {
        let event = |columns: Arc<[usize]>| Event {
            accident: accident.clone(),
            columns,
        };
        let odds = |event: Event| {
            (
                sheets.total(&sheets.with(state, [event.clone()])) - total,
                event,
            )
        };
        let may_strike = |&at: &usize| match &accident {
            Accident::Recode(extent, codes) => may_recode(sheets, state, at, extent, *codes),
            _ => true,
        };
        let alone = model
            .active
            .iter()
            .copied()
            .filter(may_strike)
            .map(|at| event(Arc::from([at])));
        let mut events: Vec<Event> = alone.collect();
        if !matches!(accident, Accident::Recode(..)) {
            let helps =
                |each: &&Event| odds((*each).clone()).0 > sheets.prior(std::slice::from_ref(each));
            let some = events
                .iter()
                .filter(helps)
                .map(|each| each.columns[0])
                .collect();
            events = model
                .prior
                .scopes
                .iter()
                .cloned()
                .chain([some])
                .map(event)
                .collect();
        }
        events.retain(|each| {
            let changed = |&at: &usize| each.accident.changes(state.cells(at), model.sheet).len();
            let deciding = each
                .columns
                .iter()
                .filter(|&&at| *model.role(at) != Role::Outcome);
            deciding.map(changed).max().unwrap_or(0)
                >= if each.accident.stretch().is_some() {
                    MIN_ROWS - 1
                } else {
                    2
                }
        });
        let best = events
            .into_iter()
            .rev()
            .map(odds)
            .max_by(|a, b| a.0.total_cmp(&b.0));
        model
            .job
            .check()
            .map(|()| best.map(|(odds, event)| (event, odds)))
    };
    let found: Vec<Option<Odds>> = accidents.into_iter().map(best).collect::<Result<_>>()?;
    let mut found: Vec<Odds> = found.into_iter().flatten().collect();
    found.sort_by(|a, b| b.1.total_cmp(&a.1));
    Ok(found)
}
