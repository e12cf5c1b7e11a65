//! From the accidents that the model found to every cell that their repairs change.

use std::collections::{BTreeMap, BTreeSet};

use ndarray::ArrayView2;
use rustc_hash::FxHashMap;

use super::followers::{self, Unchecked};
use super::{Flag, FlagKind, is_assay};
use crate::error::Result;
use crate::impact::{self, Impact};
use crate::numeric::groups::members;
use crate::posterior::{Cell, Kind, Posterior, Repair, SURE, Sheet, Standing};
use crate::threads::Job;

/// What is wrong, where further assays disagree or could.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Side {
    /// The sheet: every assay agrees with the main matrix.
    Sheet,
    /// The main matrix.
    Main,
    /// The further assay.
    Assay,
    /// The main matrix or the assay.
    Unknown,
}

/// The sheet while its repairs are applied, one after another.
struct Mender<'a> {
    sheet: &'a Sheet,
    unchecked: &'a [Unchecked],
    follows: &'a [Vec<usize>],
    is_checked: Vec<bool>,
    tubes: Vec<Vec<usize>>,
    cells: Vec<Vec<Cell>>,
    /// For each follower, the cell that goes with each record of its parents.
    implied: Vec<FxHashMap<Vec<Cell>, usize>>,
}

/// Gives each repair the other samples of its tubes and the cells of the columns that follow, and
/// returns the sides of each repair and its alternatives.
pub fn complete(
    posterior: &mut Posterior,
    sheet: &Sheet,
    unchecked: &[Unchecked],
    follows: &[Vec<usize>],
) -> Vec<Vec<Option<Side>>> {
    if posterior.repairs.is_empty() {
        return Vec::new();
    }
    let mut mender = Mender::new(posterior, sheet, unchecked, follows);
    let mut repairs = std::mem::take(&mut posterior.repairs);
    repairs.sort_by_key(is_narrow);
    let mut found: Vec<_> = repairs.into_iter().map(|each| mender.mend(each)).collect();
    found.retain(|(repair, _)| !repair.changes.is_empty());
    found.sort_by(|a, b| b.0.probability.total_cmp(&a.0.probability));
    let sides;
    (posterior.repairs, sides) = found.into_iter().unzip();
    sides
}

/// Where accidents overlap, the wide ones are undone first.
fn is_narrow(repair: &Repair) -> bool {
    matches!(repair.kind, Kind::Exchange { .. } | Kind::Relabel)
}

/// The samples whose record a repair changes.
pub fn samples_of(repair: &Repair) -> BTreeSet<usize> {
    repair.changes.iter().map(|change| change.1).collect()
}

impl<'a> Mender<'a> {
    fn new(
        posterior: &Posterior,
        sheet: &'a Sheet,
        unchecked: &'a [Unchecked],
        follows: &'a [Vec<usize>],
    ) -> Self {
        let cells = followers::cells(sheet, unchecked);
        let implied = |(own, parents): (&&[Cell], &Vec<usize>)| {
            let record = |sample: usize| parents.iter().map(|&at| cells[at][sample]).collect();
            let samples = 0..if parents.is_empty() { 0 } else { own.len() };
            (samples.filter_map(|sample| Some((record(sample), own[sample]?)))).collect()
        };
        let standings = posterior.columns.iter().map(|column| column.standing);
        Self {
            sheet,
            unchecked,
            follows,
            is_checked: standings.map(|each| each == Standing::Checked).collect(),
            tubes: members(sheet.tubes.iter().copied()),
            implied: cells.iter().zip(follows).map(implied).collect(),
            cells: cells.into_iter().map(<[Cell]>::to_vec).collect(),
        }
    }

    fn mend(&mut self, mut repair: Repair) -> (Repair, Vec<Option<Side>>) {
        self.fill(&mut repair);
        let (mut sides, samples) = (vec![self.side(&repair)], samples_of(&repair));
        for mut other in std::mem::take(&mut repair.alternatives) {
            self.fill(&mut other);
            // The same samples in another assay are the same accident, on a side that is not known.
            if sides[0].is_some() && samples_of(&other) == samples {
                repair.probability = (repair.probability + other.probability).min(1.0);
                sides[0] = Some(Side::Unknown);
            } else {
                sides.push(self.side(&other));
                repair.alternatives.push(other);
            }
        }
        if sides[0] == Some(Side::Unknown) {
            repair.changes.retain(|change| self.is_assay(change.0));
            repair.is_safe = false;
        }
        repair.is_safe &= repair.alternatives.is_empty();
        if repair.probability > SURE && repair.alternatives.is_empty() {
            for &(column, sample, cell) in &repair.changes {
                self.cells[column][sample] = cell;
            }
        }
        (repair, sides)
    }

    fn is_assay(&self, column: usize) -> bool {
        self.sheet.columns.get(column).is_some_and(is_assay)
    }

    fn tube_of(&self, sample: usize) -> Vec<usize> {
        self.sheet.tubes[sample].map_or(vec![sample], |tube| self.tubes[tube].clone())
    }

    fn fill(&self, repair: &mut Repair) {
        let moved = repair
            .sources
            .iter()
            .filter(|(sample, source)| sample != source);
        let sources: BTreeMap<usize, usize> = moved
            .flat_map(|&(first, source)| self.tube_of(first).into_iter().map(move |s| (s, source)))
            .collect();
        let mut changes = BTreeMap::new();
        for &(column, first, cell) in &repair.changes {
            if sources.is_empty() || self.is_assay(column) {
                changes.extend(self.tube_of(first).iter().map(|&s| ((column, s), cell)));
            }
        }
        for &column in repair.columns.iter().filter(|&&at| !self.is_assay(at)) {
            let cells = &self.cells[column];
            changes.extend(
                sources
                    .iter()
                    .map(|(&s, &source)| ((column, s), cells[source])),
            );
        }
        let is_change = |&(column, sample): &(usize, usize), cell: &mut Cell| {
            self.is_assay(column) || self.cells[column][sample] != *cell
        };
        changes.retain(is_change);
        changes.extend(self.following(&changes, &sources));
        changes.retain(is_change);
        repair.changes = changes
            .iter()
            .map(|(&(c, s), &cell)| (c, s, cell))
            .collect();
        repair.sources = sources.into_iter().collect();
    }

    /// Each follower takes the cell that goes with its row's new record.
    fn following(
        &self,
        changes: &BTreeMap<(usize, usize), Cell>,
        sources: &BTreeMap<usize, usize>,
    ) -> Vec<((usize, usize), Cell)> {
        let mut found = Vec::new();
        for (column, parents) in self.follows.iter().enumerate() {
            let unchecked = column.checked_sub(self.sheet.columns.len());
            if sources.is_empty() && !unchecked.is_some_and(|at| self.unchecked[at].is_derived) {
                continue;
            }
            let changed = parents
                .iter()
                .flat_map(|&at| changes.range((at, 0)..(at + 1, 0)));
            for (&(_, sample), _) in changed {
                let new = |&at: &usize| {
                    *changes
                        .get(&(at, sample))
                        .unwrap_or(&self.cells[at][sample])
                };
                let implied = self.implied[column].get(&Vec::from_iter(parents.iter().map(new)));
                let cell =
                    (implied.copied()).or_else(|| self.cells[column][*sources.get(&sample)?]);
                found.extend(cell.map(|cell| ((column, sample), Some(cell))));
            }
        }
        found
    }

    /// Whatever agrees with the main matrix is a witness for it, and the others against it.
    fn side(&self, repair: &Repair) -> Option<Side> {
        self.sheet.columns.iter().find(|column| is_assay(column))?;
        let struck: BTreeSet<usize> = repair.changes.iter().map(|change| change.0).collect();
        let samples = samples_of(repair);
        let is_witness = |at: usize| {
            let cells = samples.iter().filter_map(|&sample| self.cells[at][sample]);
            let distinct = cells.collect::<BTreeSet<_>>().len();
            match self.is_assay(at) {
                true => distinct > 0,
                false => distinct > 1 && self.is_checked[at],
            }
        };
        let mut others = (0..self.sheet.columns.len()).filter(|at| !struck.contains(at));
        Some(match () {
            _ if !struck.iter().any(|&at| self.is_assay(at)) => Side::Sheet,
            _ if struck.len() > 1 => Side::Main,
            _ if others.any(is_witness) => Side::Assay,
            _ => Side::Unknown,
        })
    }
}

/// The impact on each main column that a suspect, or a repair above a half, touches.
pub fn impact(
    values: ArrayView2<f32>,
    sheet: &Sheet,
    posterior: &Posterior,
    flags: &[Flag],
    job: &Job,
) -> Result<Vec<Impact>> {
    let doubts = flags
        .iter()
        .filter(|flag| flag.kind.is_mismatch() || flag.kind == FlagKind::Possible);
    let is_scrambled = (posterior.columns.iter()).any(|c| c.standing == Standing::OutOfOrder);
    if is_scrambled || (doubts.clone().next().is_none() && posterior.repairs.is_empty()) {
        return Ok(Vec::new());
    }
    let mut suspects = vec![false; values.nrows()];
    doubts.clone().for_each(|flag| suspects[flag.sample] = true);
    let mut repaired: Vec<_> = sheet.columns.iter().map(|c| c.cells.clone()).collect();
    let mut repairs = Vec::from_iter(posterior.repairs.iter().filter(|r| r.probability > 0.5));
    repairs.sort_by_key(|repair| is_narrow(repair));
    for &(column, sample, cell) in repairs.iter().flat_map(|repair| &repair.changes) {
        if let Some(cells) = repaired.get_mut(column) {
            cells[sample] = cell;
        }
    }
    let is_touched = |&at: &usize| {
        let column = &sheet.columns[at];
        let touches = |flag: &Flag| match flag.kind {
            FlagKind::Possible | FlagKind::Assay => flag.column == Some(at),
            _ => column.cells[flag.sample].is_some(),
        };
        column.is_main && (repaired[at] != column.cells || doubts.clone().any(touches))
    };
    let count = |at| impact::impact(values, sheet, at, &suspects, &repaired, job).transpose();
    (0..sheet.columns.len())
        .filter(is_touched)
        .filter_map(count)
        .collect()
}
