//! A sheet under consideration: the recorded one, mended by a list of events.

use std::sync::{Arc, Mutex, OnceLock};

use rustc_hash::FxHashMap;

use crate::error::Result;
use crate::posterior::constants::Constants;
use crate::posterior::errors::event::{Accident, Event};
use crate::posterior::errors::prior::Prior;
use crate::posterior::evidence::column::{Evidence, Fit, Screen};
use crate::posterior::evidence::moves::Move;
use crate::posterior::sheet::{Cell, Role, Sheet};
use crate::threads::Job;

/// What a wide accident pays for each row that it changes. A search of all stretches finds some that
/// fit a little better in every row, by chance or by drift, and a real one fits far better.
pub const ROW_COST: f64 = 0.7;

/// Both halves of the model.
#[derive(Clone, Copy)]
pub struct Model<'a> {
    pub sheet: &'a Sheet,
    pub evidence: &'a [Evidence],
    /// The evidence on a column if these cells had been recorded, and so had chosen the genes.
    pub afresh: &'a (dyn Fn(usize, &[Cell]) -> Result<Evidence> + Sync),
    pub levels: &'a [usize],
    /// The columns in play.
    pub active: &'a [usize],
    pub prior: &'a Prior,
    pub constants: &'a Constants,
    pub job: &'a Job,
}

impl Model<'_> {
    pub fn rows(&self) -> usize {
        self.sheet.columns[0].cells.len()
    }

    pub fn role(&self, column: usize) -> &Role {
        &self.sheet.columns[column].role
    }

    /// The columns in which one cell alone may be found wrong.
    pub fn slipping(&self) -> impl Iterator<Item = usize> {
        let slips = |&at: &usize| !matches!(self.role(at), Role::Outcome | Role::Number);
        self.active.iter().copied().filter(slips)
    }
}

/// A column's fit, with what has been worked out from it.
pub struct Known {
    pub fit: Fit,
    /// Each row's best other level, and its screened gain.
    rivals: OnceLock<Vec<Option<(usize, f32)>>>,
    gains: Mutex<FxHashMap<Move, f64>>,
}

impl Known {
    pub fn new(fit: Fit) -> Arc<Self> {
        Arc::new(Self {
            fit,
            rivals: OnceLock::new(),
            gains: Mutex::default(),
        })
    }
}

#[derive(Clone)]
pub struct State {
    /// Slips come last.
    pub events: Vec<Event>,
    pub columns: Vec<Arc<Known>>,
    /// By column and row, the level that a slip replaced.
    pub slipped: FxHashMap<(usize, usize), usize>,
    /// The cells that wide accidents changed, in the column where they are most.
    pub moved: usize,
}

impl State {
    pub fn cells(&self, column: usize) -> &[Cell] {
        &self.columns[column].fit.cells
    }

    pub fn events_where(&self, keeps: impl Fn(&Event) -> bool) -> Vec<Event> {
        self.events
            .iter()
            .filter(|&each| keeps(each))
            .cloned()
            .collect()
    }

    pub fn slips_in(&self, column: usize) -> usize {
        self.slipped.keys().filter(|key| key.0 == column).count()
    }
}

/// A column, and cells for it.
type Version = (usize, Vec<Cell>);

/// The sheets that can be reached from one recorded sheet.
pub struct Sheets<'a> {
    pub model: &'a Model<'a>,
    pub recorded: State,
    fits: Mutex<FxHashMap<Version, Arc<Known>>>,
}

impl<'a> Sheets<'a> {
    pub fn new(model: &'a Model<'a>, columns: Vec<Arc<Known>>) -> Self {
        let recorded = State {
            events: Vec::new(),
            columns,
            slipped: FxHashMap::default(),
            moved: 0,
        };
        let sheets = Self {
            model,
            recorded,
            fits: Mutex::default(),
        };
        sheets.remember(&sheets.recorded);
        sheets
    }

    pub fn remember(&self, state: &State) {
        let known = state.columns.iter().enumerate();
        let entries = known.map(|(at, known)| ((at, known.fit.cells.clone()), known.clone()));
        self.fits.lock().expect("no holder panics").extend(entries);
    }

    /// The recorded sheet after these events, less those that change nothing.
    pub fn after(&self, mut events: Vec<Event>) -> State {
        events.sort_by_key(|event| matches!(event.accident, Accident::Slip { .. }));
        let mut edited: FxHashMap<usize, Vec<Cell>> = FxHashMap::default();
        let (mut slipped, mut moved) = (FxHashMap::default(), FxHashMap::default());
        events.retain(|event| {
            let mut acts = false;
            for &column in event.columns.iter() {
                let cells = edited
                    .entry(column)
                    .or_insert_with(|| self.recorded.cells(column).to_vec());
                for (row, cell) in event.accident.changes(cells, self.model.sheet) {
                    if let (Accident::Slip { .. }, Some(old)) = (&event.accident, cells[row]) {
                        slipped.insert((column, row), old);
                    }
                    *moved.entry(column).or_insert(0) += usize::from(event.accident.is_wide());
                    (cells[row], acts) = (cell, true);
                }
            }
            acts
        });
        let mut columns = self.recorded.columns.clone();
        for (column, cells) in edited {
            columns[column] = self.known((column, cells));
        }
        State {
            events,
            columns,
            slipped,
            moved: moved.into_values().max().unwrap_or(0),
        }
    }

    fn known(&self, version: Version) -> Arc<Known> {
        let fits = || self.fits.lock().expect("no holder panics");
        if let Some(known) = fits().get(&version) {
            return known.clone();
        }
        // Always from the recorded fit, so that not even rounding depends on the path.
        let (evidence, base) = (
            &self.model.evidence[version.0],
            &self.recorded.columns[version.0].fit,
        );
        let known = Known::new(evidence.fit(version.1.clone(), Some(base), self.model.constants));
        fits().entry(version).or_insert(known).clone()
    }

    pub fn with(&self, state: &State, added: impl IntoIterator<Item = Event>) -> State {
        self.after(state.events.iter().cloned().chain(added).collect())
    }

    pub fn without(&self, state: &State, event: &Event) -> State {
        self.after(state.events_where(|each| each != event))
    }

    /// The log posterior, up to a constant.
    pub fn total(&self, state: &State) -> f64 {
        let fits = self.model.active.iter().map(|&at| &state.columns[at].fit);
        fits.map(|fit| fit.evidence + fit.sizes_prior).sum::<f64>() + self.prior(&state.events)
            - ROW_COST * state.moved as f64
    }

    pub fn prior(&self, events: &[Event]) -> f64 {
        self.model
            .prior
            .of(events, self.model.sheet, self.model.levels)
    }

    pub fn screen<'b>(&'b self, state: &'b State, column: usize) -> Screen<'b> {
        self.model.evidence[column].screen(&state.columns[column].fit, self.model.constants)
    }

    pub fn rivals<'b>(&self, state: &'b State, column: usize) -> &'b [Option<(usize, f32)>] {
        let known = &state.columns[column];
        known.rivals.get_or_init(|| {
            let screen = self.screen(state, column);
            let rival = |row: usize| {
                let is_seen = known.fit.cells[row].is_some()
                    && self.model.evidence[column].sees(&known.fit, row);
                let level = screen.rival(row).filter(|_| is_seen)?;
                Some((level, screen.gain(row, Some(level))))
            };
            (0..self.model.rows()).map(rival).collect()
        })
    }

    /// The exact gain of each move.
    pub fn gains(&self, state: &State, column: usize, moves: &[Move]) -> Vec<f64> {
        let known = &state.columns[column];
        let mut gains = known.gains.lock().expect("no holder panics");
        let new: Vec<Move> = moves
            .iter()
            .filter(|each| !gains.contains_key(each))
            .copied()
            .collect();
        let effects = self.model.evidence[column].effects(&known.fit, &new, self.model.constants);
        gains.extend(
            new.into_iter()
                .zip(effects.into_iter().map(|each| each.gain)),
        );
        moves.iter().map(|each| gains[each]).collect()
    }
}
