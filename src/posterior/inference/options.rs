//! The exchanges and slips that could be added to a sheet, each with its log odds.
//!
//! The best kernel alone screens them all, and the whole bank weighs those that stand a chance.

use std::sync::Arc;

use super::state::{Sheets, State};
use crate::numeric::kernels::ranked;
use crate::posterior::errors::event::{Accident, Event};
use crate::posterior::evidence::moves::Move;
use crate::posterior::sheet::Role;

/// The rows that fit worst, whose every partner is screened, and the pairs that are then weighed.
const RESTLESS_ROWS: usize = 24;
const WEIGHED_PAIRS: usize = 32;
/// Screened log odds below which an exchange and a slip are not weighed. The screen adds up an
/// exchange's halves, and the whole is often worth much more.
const HOPELESS_EXCHANGE: f64 = -25.0;
const HOPELESS_SLIP: f64 = -7.0;

/// An event, and its log odds against leaving the sheet as it is.
pub type Odds = (Event, f64);

/// The levels that one cell might take. Its present one has the log odds 0.
pub struct CellOptions {
    pub column: usize,
    pub row: usize,
    pub levels: Vec<(usize, f64)>,
}

pub fn slip(column: usize, row: usize, to: usize) -> Event {
    Event {
        accident: Accident::Slip { row, to },
        columns: Arc::from([column]),
    }
}

/// The likeliest exchanges, the best first.
pub fn exchanges(sheets: &Sheets, state: &State) -> Vec<Odds> {
    let prior = &sheets.model.prior;
    let others = state
        .events
        .iter()
        .filter(|each| matches!(each.accident, Accident::Exchange(..)));
    let another = prior.another_exchange(others.count());
    let mut found = Vec::new();
    for columns in &prior.scopes {
        let pairs = shortlist(sheets, state, columns, another);
        let mut odds: Vec<f64> = pairs
            .iter()
            .map(|&(a, b)| another + prior.pair(a, b))
            .collect();
        for &column in columns.iter() {
            let (cells, screen) = (state.cells(column), sheets.screen(state, column));
            let sees = |row| sheets.model.evidence[column].sees(&state.columns[column].fit, row);
            let (mut places, mut moves) = (Vec::new(), Vec::new());
            for (at, &(row, other)) in pairs
                .iter()
                .enumerate()
                .filter(|(_, (a, b))| sees(*a) && sees(*b))
            {
                match (cells[row], cells[other]) {
                    (Some(from), Some(to)) if from != to => {
                        places.push(at);
                        moves.push(Move {
                            row,
                            to,
                            partner: Some(other),
                        });
                    }
                    (from, to) => {
                        odds[at] += f64::from(screen.gain(row, to) + screen.gain(other, from))
                    }
                }
            }
            places
                .iter()
                .zip(sheets.gains(state, column, &moves))
                .for_each(|(&at, gain)| odds[at] += gain);
        }
        let event = |(a, b)| Event {
            accident: Accident::Exchange(a, b),
            columns: columns.clone(),
        };
        found.extend(pairs.into_iter().map(event).zip(odds));
    }
    found.sort_by(|a, b| b.1.total_cmp(&a.1));
    found
}

fn shortlist(
    sheets: &Sheets,
    state: &State,
    columns: &[usize],
    another: f64,
) -> Vec<(usize, usize)> {
    let rows = sheets.model.rows();
    let mut unrest = vec![f64::NEG_INFINITY; rows];
    for &column in columns {
        for (unrest, rival) in unrest.iter_mut().zip(sheets.rivals(state, column)) {
            *unrest = rival.map_or(*unrest, |(_, gain)| unrest.max(gain.into()));
        }
    }
    let mut is_open = vec![true; rows];
    state
        .slipped
        .keys()
        .for_each(|&(_, row)| is_open[row] = false);
    let screens: Vec<_> = (columns.iter())
        .map(|&at| {
            (
                state.cells(at),
                sheets.screen(state, at),
                *sheets.model.role(at) != Role::Outcome,
            )
        })
        .collect();
    let (mut pairs, mut gains) = (Vec::new(), Vec::new());
    for a in ranked(&unrest, RESTLESS_ROWS) {
        if !std::mem::take(&mut is_open[a]) {
            continue;
        }
        for b in (0..rows).filter(|&b| is_open[b]) {
            let (mut gain, mut counts) = (0.0, false);
            for (cells, screen, decides) in
                screens.iter().filter(|(cells, ..)| cells[a] != cells[b])
            {
                gain += f64::from(screen.gain(a, cells[b]) + screen.gain(b, cells[a]));
                counts |= *decides && (cells[a].is_some() && cells[b].is_some());
            }
            if counts && gain + another > HOPELESS_EXCHANGE {
                pairs.push((a.min(b), a.max(b)));
                gains.push(gain);
            }
        }
    }
    let best = ranked(&gains, WEIGHED_PAIRS);
    (best.iter().copied())
        .take_while(|&at| gains[at] > gains[best[0]].min(-another) + HOPELESS_EXCHANGE / 2.0)
        .map(|at| pairs[at])
        .collect()
}

/// The level to which a slip might take this row.
pub fn slip_target(sheets: &Sheets, state: &State, column: usize, row: usize) -> Option<usize> {
    let (model, fit) = (sheets.model, &state.columns[column].fit);
    let (rival, _) = sheets.rivals(state, column)[row]?;
    let size = fit.sizes[fit.cells[row]?];
    match model.role(column) {
        Role::Assay(_) => {
            Some(model.levels[column] - 1).filter(|&unknown| fit.cells[row] != Some(unknown))
        }
        Role::Marked(_) => Some(rival),
        // A class of one would fit any odd sample.
        _ => (size > 2).then_some(rival),
    }
}

/// The options of those `rows` of a column that have any. `thorough` weighs the hopeless too.
pub fn slips(
    sheets: &Sheets,
    state: &State,
    column: usize,
    rows: impl Iterator<Item = usize>,
    thorough: bool,
) -> Vec<CellOptions> {
    let (prior, screen, count) = (
        &sheets.model.prior,
        sheets.screen(state, column),
        state.slips_in(column),
    );
    let (mut moves, mut odds) = (Vec::new(), Vec::new());
    for row in rows {
        let old = state.slipped.get(&(column, row)).copied();
        let cost = if old.is_some() {
            0.0
        } else {
            prior.another_slip(column, count)
        };
        let target = slip_target(sheets, state, column, row).filter(|&to| Some(to) != old);
        let new = target.filter(|&to| thorough || screen.slip(row, to) + cost > HOPELESS_SLIP);
        let back = old.map(|old| (old, -prior.another_slip(column, count - 1)));
        for (to, cost) in new.map(|to| (to, cost)).into_iter().chain(back) {
            moves.push(Move {
                row,
                to,
                partner: None,
            });
            odds.push(cost);
        }
    }
    let mut found: Vec<CellOptions> = Vec::new();
    for ((each, cost), gain) in moves
        .iter()
        .zip(odds)
        .zip(sheets.gains(state, column, &moves))
    {
        if found.last().is_none_or(|last| last.row != each.row) {
            found.push(CellOptions {
                column,
                row: each.row,
                levels: Vec::new(),
            });
        }
        found
            .last_mut()
            .expect("one was added")
            .levels
            .push((each.to, gain + cost));
    }
    found
}
