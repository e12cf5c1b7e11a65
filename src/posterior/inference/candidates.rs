//! Where an accident that moves many rows may lie.
//!
//! Half of a sheet may be wrong, so no classifier can be trusted to point at them. Instead every
//! stretch is grown row by row while a running sum tracks how well the classes separate on the
//! leading components, and the best few are weighed in full.

use ndarray::Array2;
use rayon::prelude::*;

use super::state::{Sheets, State};
use crate::error::Result;
use crate::numeric::groups::members;
use crate::numeric::kernels::{ranked, sums};
use crate::posterior::errors::event::{Accident, Event, Extent, Stretch};
use crate::posterior::evidence::column::Source;
use crate::posterior::sheet::{Cell, Role};

/// How far records may have slipped.
const SHIFTS: [isize; 6] = [1, -1, 2, -2, 3, -3];
/// Anything shorter is told as exchanges or slips.
pub const MIN_ROWS: usize = 4;
/// Candidates from each column that are weighed in full.
const WEIGHED: usize = 8;
/// The screen's gain, in natural-log units, from which a candidate is weighed.
const PROMISING: f32 = 1.5;
/// A stretch is given up when its gain falls behind this much for each changed row, less a start.
const PACE: (f32, f32) = (0.1, 3.0);
/// Components of each view in the screen, beyond the number of levels, and at most.
const COMPONENTS: (usize, usize) = (2, 12);
/// Codes are taken to be exchanged only among this few.
const MAX_RECODED_LEVELS: usize = 6;

/// Without markers, a block of rows with the wrong code is also a block that differs for any
/// other reason. So the codes must alternate there, unless it is all of one subject's samples.
pub fn may_recode(
    sheets: &Sheets,
    state: &State,
    column: usize,
    extent: &Extent,
    codes: [usize; 2],
) -> bool {
    let cells = extent
        .rows(sheets.model.sheet)
        .into_iter()
        .filter_map(|row| state.cells(column)[row]);
    let mut found: Vec<usize> = cells.collect();
    let is_constant = found.iter().all(|&level| level == found[0]);
    found.retain(|level| codes.contains(level));
    let is_plain = match extent {
        Extent::Subject { .. } => is_constant,
        Extent::Batch { .. } => codes
            .iter()
            .all(|code| found.iter().filter(|&each| each == code).count() > 1),
        Extent::Stretch(_) => {
            found.windows(2).filter(|pair| pair[0] != pair[1]).count() >= MIN_ROWS
        }
    };
    let is_marked = matches!(sheets.model.role(column), Role::Marked(_));
    is_recodable(sheets, column)
        && codes[1] < sheets.model.levels[column]
        && (is_plain || is_marked)
}

fn is_recodable(sheets: &Sheets, column: usize) -> bool {
    matches!(sheets.model.role(column), Role::Label | Role::Marked(_))
        && sheets.model.levels[column] <= MAX_RECODED_LEVELS
}

/// The accidents that some column's screen finds promising.
pub fn candidates(sheets: &Sheets, state: &State) -> Result<Vec<Accident>> {
    let of_column = |&column: &usize| {
        let Some(mut screen) = Separation::new(sheets, state, column) else {
            return Ok(Vec::new());
        };
        let mut found = stretches(sheets, &mut screen, column)?;
        for accident in fixed_places(sheets, column) {
            let changes = accident.changes(screen.recorded, sheets.model.sheet);
            found.push((
                changes
                    .into_iter()
                    .map(|(row, cell)| screen.set(row, cell))
                    .sum(),
                accident,
            ));
            screen.reset();
        }
        found.retain(|(gain, accident)| {
            *gain > PROMISING
                && match accident {
                    Accident::Recode(extent, codes) => {
                        may_recode(sheets, state, column, extent, *codes)
                    }
                    _ => true,
                }
        });
        let gains: Vec<f64> = found.iter().map(|each| each.0.into()).collect();
        // Only what pays for its rows in this column is worth weighing in all the others.
        let pays = |accident: &Accident| {
            let event = Event {
                accident: accident.clone(),
                columns: [column].into(),
            };
            let cost = sheets.prior(std::slice::from_ref(&event));
            sheets.total(&sheets.with(state, [event])) - sheets.total(state) > cost
        };
        Ok(ranked(&gains, WEIGHED)
            .into_iter()
            .map(|at| found[at].1.clone())
            .filter(pays)
            .collect())
    };
    let deciding = sheets
        .model
        .active
        .par_iter()
        .filter(|&&at| *sheets.model.role(at) != Role::Outcome);
    Ok(deciding
        .map(of_column)
        .collect::<Result<Vec<Vec<_>>>>()?
        .concat())
}

fn code_pairs(sheets: &Sheets, column: usize) -> Vec<[usize; 2]> {
    let levels = if is_recodable(sheets, column) {
        sheets.model.levels[column]
    } else {
        0
    };
    (0..levels)
        .flat_map(|b| (0..b).map(move |a| [a, b]))
        .collect()
}

/// Turned plates, whole orders, and codes exchanged in a batch or a subject.
fn fixed_places(sheets: &Sheets, column: usize) -> Vec<Accident> {
    let sheet = sheets.model.sheet;
    let mut found: Vec<Accident> = (0..sheet.turns.len()).map(Accident::Turn).collect();
    for (order, rows) in sheet
        .orders
        .iter()
        .enumerate()
        .filter(|(_, rows)| rows.len() >= MIN_ROWS)
    {
        let whole = Stretch {
            order,
            places: 0..rows.len(),
        };
        found.extend(SHIFTS.map(|by| Accident::Shift(whole.clone(), by)));
        found.push(Accident::Reversal(whole));
    }
    let mut extents = Vec::new();
    for (column, batch) in sheet.batches.iter().enumerate() {
        let levels = members(batch.levels.iter().copied().map(Some)).len();
        extents.extend(
            (0..levels)
                .filter(|_| levels > 1)
                .map(|level| Extent::Batch { column, level }),
        );
    }
    for column in (0..sheet.columns.len()).filter(|&at| *sheets.model.role(at) == Role::Subject) {
        extents.extend(
            (0..sheets.model.levels[column]).map(|level| Extent::Subject { column, level }),
        );
    }
    for codes in code_pairs(sheets, column) {
        found.extend(
            extents
                .iter()
                .map(|extent| Accident::Recode(extent.clone(), codes)),
        );
    }
    found
}

/// For each start or centre in each order, the best stretch of each kind, with its screened gain.
fn stretches(
    sheets: &Sheets,
    screen: &mut Separation,
    column: usize,
) -> Result<Vec<(f32, Accident)>> {
    let (cells, mut found) = (screen.recorded, Vec::new());
    for (order, rows) in sheets.model.sheet.orders.iter().enumerate() {
        let (count, cell) = (rows.len(), |place: usize| cells[rows[place]]);
        let mut keep =
            |gain: f32, places: std::ops::Range<usize>, accident: &dyn Fn(Stretch) -> Accident| {
                if gain > PROMISING && places.len() >= MIN_ROWS {
                    found.push((gain, accident(Stretch { order, places })));
                }
            };
        for start in 0..count {
            for by in SHIFTS {
                let (ahead, behind) = (by.max(0) as usize, (-by).max(0) as usize);
                let steps = (start..count.saturating_sub(ahead + behind))
                    .map(|at| [(rows[at + behind], cell(at + ahead))]);
                let (gain, taken) = screen.grow(steps, true);
                keep(gain, start..start + taken + ahead + behind, &|stretch| {
                    Accident::Shift(stretch, by)
                });
            }
            for gap in [1, 2] {
                let ends = (0..=start).rev().zip(start + gap..count);
                let (gain, taken) = screen.grow(
                    ends.map(|(a, b)| [(rows[a], cell(b)), (rows[b], cell(a))]),
                    false,
                );
                keep(
                    gain,
                    start + 1 - taken..start + gap + taken,
                    &Accident::Reversal,
                );
            }
            for codes @ [a, b] in code_pairs(sheets, column) {
                let other = |level: usize| {
                    if level == a {
                        b
                    } else if level == b {
                        a
                    } else {
                        level
                    }
                };
                let (gain, taken) = screen.grow(
                    (start..count).map(|at| [(rows[at], cell(at).map(other))]),
                    true,
                );
                keep(gain, start..start + taken, &|stretch| {
                    Accident::Recode(Extent::Stretch(stretch), codes)
                });
            }
            sheets.model.job.check()?;
        }
    }
    Ok(found)
}

/// How well one column's classes separate, as its cells are changed one by one.
struct Separation<'a> {
    recorded: &'a [Cell],
    table: Option<&'a Array2<f32>>,
    /// Rows x components, and their sums in each class.
    probes: Array2<f32>,
    sums: Array2<f32>,
    first_sums: Array2<f32>,
    weights: Vec<f32>,
    touched: Vec<usize>,
}

impl<'a> Separation<'a> {
    fn new(sheets: &'a Sheets, state: &'a State, column: usize) -> Option<Self> {
        let (recorded, levels) = (state.cells(column), sheets.model.levels[column]);
        let (mut probes, mut table, mut scale) = (Array2::zeros((recorded.len(), 0)), None, 0.0);
        match &sheets.model.evidence[column].source {
            Source::Table(given) => table = Some(&**given),
            Source::Kernels { blocks, .. } => {
                let wilks = &blocks.first()?.wilks;
                let wanted = (levels + COMPONENTS.0)
                    .min(COMPONENTS.1)
                    .min(1 + wilks.batches.free() / 3);
                let parts = wilks
                    .families
                    .iter()
                    .flat_map(|family| family.vectors.columns().into_iter().take(wanted));
                let parts: Vec<_> = parts.collect();
                probes = Array2::from_shape_fn((recorded.len(), parts.len()), |(row, at)| {
                    parts[at][row] as f32
                });
                scale = wilks.batches.free() as f32 / wilks.families.len() as f32;
            }
        }
        let mut sums = Array2::zeros((levels, probes.ncols()));
        for (row, level) in recorded
            .iter()
            .enumerate()
            .filter_map(|(row, cell)| Some((row, (*cell)?)))
        {
            sums.row_mut(level).scaled_add(1.0, &probes.row(row));
        }
        let weights = state.columns[column]
            .fit
            .sizes
            .iter()
            .map(|&size| scale / size.max(1) as f32)
            .collect();
        Some(Self {
            recorded,
            table,
            probes,
            first_sums: sums.clone(),
            sums,
            weights,
            touched: Vec::new(),
        })
    }

    /// The gain from giving a row, which has not been changed since the last reset, another cell.
    fn set(&mut self, row: usize, cell: Cell) -> f32 {
        let Some((from, to)) = self.recorded[row].zip(cell).filter(|(from, to)| from != to) else {
            return 0.0;
        };
        if let Some(table) = self.table {
            return table[(row, to)] - table[(row, from)];
        }
        let (probe, mut gain) = (self.probes.row(row).to_slice().expect("row-major"), 0.0);
        for (level, sign) in [(from, -1.0), (to, 1.0)] {
            let sum = self.sums.row_mut(level).into_slice().expect("row-major");
            let [change] = sums(
                sum,
                probe,
                |sum, probe| [(2.0 * sign * sum + probe) * probe],
            );
            gain += self.weights[level] * change as f32;
            sum.iter_mut()
                .zip(probe)
                .for_each(|(sum, probe)| *sum += sign * probe);
            if !self.touched.contains(&level) {
                self.touched.push(level);
            }
        }
        gain
    }

    fn reset(&mut self) {
        for level in self.touched.drain(..) {
            self.sums.row_mut(level).assign(&self.first_sums.row(level));
        }
    }

    /// The best gain along the steps, and how many were taken to reach it. If `must_start`, the
    /// first has to change a cell, as otherwise a later start gives the same sheet.
    fn grow<const N: usize>(
        &mut self,
        steps: impl Iterator<Item = [(usize, Cell); N]>,
        must_start: bool,
    ) -> (f32, usize) {
        let (mut gain, mut changed, mut best) = (0.0, 0.0, (0.0, 0));
        for (taken, step) in steps.enumerate() {
            for (row, cell) in step {
                changed += f32::from(self.recorded[row] != cell);
                gain += self.set(row, cell);
            }
            if gain > best.0 {
                best = (gain, taken + 1);
            }
            if (must_start && changed == 0.0) || gain < PACE.0 * changed - PACE.1 {
                break;
            }
        }
        self.reset();
        best
    }
}
