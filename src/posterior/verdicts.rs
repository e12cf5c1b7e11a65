//! What the model says of each sample, of each column and of the study.

use std::sync::Arc;

use super::evidence::column::Source;
use super::evidence::moves::Move;
use super::inference::decision::{Decision, Doubt};
use super::inference::power::caught_share;
use super::inference::search::Explanation;
use super::inference::state::Sheets;
use super::repairs::{Repair, WORTH_A_LOOK, repairs};
use super::sheet::{Cell, Role, Sheet};
use super::tubes::Tubes;
use crate::error::Result;

/// What became of a sample, or of one of its cells.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Verdict {
    /// Nothing speaks against it.
    Ok,
    /// It may be wrong, but is more probably right.
    Ambiguous,
    /// It is more probably wrong than right, or is part of one of two repairs that tie.
    Mislabelled,
    /// Its measurement failed. Only [`detect`](crate::detect()) says so.
    Outlier,
    /// It was not judged.
    #[default]
    Unassessed,
}

/// A verdict, with the probability of an error behind it.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Judgement {
    /// The verdict.
    pub verdict: Verdict,
    /// `None` where it was not judged.
    pub probability: Option<f64>,
}

/// What was found for one sample in one column.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct CellFindings {
    /// On this cell alone.
    pub judgement: Judgement,
    /// Its level in the most probable sheet.
    pub believed: Cell,
    /// The likeliest level but the recorded one.
    pub rival: Cell,
    /// Its place on the line from its recorded level (0) to the rival (1).
    pub position: Option<f64>,
    /// Ranks the samples by probability and position together. Higher is more suspicious.
    pub score: Option<f64>,
    /// Whether it was left out of this column: it has no cell, or is alone at its level.
    pub is_unseen: bool,
}

/// Whether a column could be checked, and if not, why.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Standing {
    /// Expression predicts it.
    Checked,
    /// Expression predicts it no better than chance might.
    NoSignal,
    /// The samples split cleanly, but in a way that too many of its cells contradict.
    OtherSplit,
    /// It has markers, and fits them no better than chance: the whole sheet is out of order.
    OutOfOrder,
    /// Fewer than two of its levels have two samples.
    #[default]
    TooFew,
}

/// What was found for one column.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct ColumnFindings {
    /// Whether it could be checked.
    pub standing: Standing,
    /// The batch columns that were not removed, as they cannot be told from this one.
    pub confounded: Vec<usize>,
    /// The mean over its levels of the share of samples that fit the recorded one best.
    pub accuracy: Option<f64>,
    /// For an assay, the share of exchanges of its tubes that would be caught.
    pub caught_share: Option<f64>,
    /// One for each sample.
    pub cells: Vec<CellFindings>,
}

/// What the model found.
#[derive(Clone, Debug, PartialEq)]
pub struct Posterior {
    /// On each sample as a whole.
    pub samples: Vec<Judgement>,
    /// One for each column of the sheet.
    pub columns: Vec<ColumnFindings>,
    /// The most probable first.
    pub repairs: Vec<Repair>,
    /// The share of exchanges, between unlike rows of one batch, in which both would be named.
    pub caught_share: f64,
    /// Whether expression shows each batch column.
    pub batches_shown: Vec<bool>,
}

impl Posterior {
    pub(super) fn blank(sheet: &Sheet, samples: usize) -> Self {
        let column = ColumnFindings {
            cells: vec![CellFindings::default(); samples],
            ..Default::default()
        };
        Self {
            samples: vec![Judgement::default(); samples],
            columns: vec![column; sheet.columns.len()],
            repairs: Vec::new(),
            caught_share: 0.0,
            batches_shown: vec![false; sheet.batches.len()],
        }
    }
}

fn judgement(doubt: Doubt, is_judged: bool) -> Judgement {
    let verdict = match doubt {
        Doubt { is_named: true, .. } => Verdict::Mislabelled,
        _ if !is_judged => return Judgement::default(),
        Doubt { probability, .. } if probability > WORTH_A_LOOK => Verdict::Ambiguous,
        _ => Verdict::Ok,
    };
    Judgement {
        verdict,
        probability: Some(doubt.probability),
    }
}

/// Whether the evidence on a column says anything about this row.
fn is_seen(sheets: &Sheets, column: usize, row: usize) -> bool {
    let evidence = &sheets.model.evidence[column];
    match &evidence.source {
        Source::Table(table) => {
            table.row(row).iter().any(|&each| each != 0.0) && evidence.recorded[row].is_some()
        }
        Source::Kernels { .. } => evidence.recorded[row].is_some(),
    }
}

/// Whether a column with markers has nearly as many wrong cells as a shuffle would leave, beside
/// those that wide accidents explain.
fn is_out_of_order(sheets: &Sheets, found: &Explanation, column: usize) -> bool {
    /// That share, and the fewest wrong cells that two exchanges cannot explain.
    const NEARLY: (f64, usize) = (0.6, 5);
    if !matches!(sheets.model.role(column), Role::Marked(_)) {
        return false;
    }
    let wide = sheets.after(found.best.events_where(|each| each.accident.is_wide()));
    let wrong = wide
        .cells(column)
        .iter()
        .zip(found.best.cells(column))
        .filter(|(a, b)| a != b)
        .count();
    let sizes = [&wide, &found.best].map(|state| &state.columns[column].fit.sizes);
    let total = sizes[0].iter().sum::<usize>().max(1) as f64;
    let by_chance = total
        - sizes[0]
            .iter()
            .zip(sizes[1])
            .map(|(a, b)| (a * b) as f64)
            .sum::<f64>()
            / total;
    wrong >= NEARLY.1 && wrong as f64 > NEARLY.0 * by_chance && by_chance > 0.2 * total
}

pub fn read(
    sheets: &Sheets,
    found: &Explanation,
    predicted: &[bool],
    tubes: &Tubes,
    samples: usize,
) -> Result<Posterior> {
    let (model, decision) = (sheets.model, Decision::new(sheets, found));
    let mut posterior = Posterior::blank(model.sheet, samples);
    let mut is_judged = vec![false; model.rows()];
    for (column, out) in posterior.columns.iter_mut().enumerate() {
        let is_named = |(key, doubt): (&(usize, usize), &Doubt)| key.0 == column && doubt.is_named;
        let is_alone = model.active == [column] && decision.cells.iter().any(is_named);
        out.standing = match () {
            _ if is_out_of_order(sheets, found, column) => Standing::OutOfOrder,
            _ if predicted[column] || is_alone => Standing::Checked,
            _ if !model.sheet.columns[column].can_be_judged() => Standing::TooFew,
            _ if found.split_otherwise.contains(&column) => Standing::OtherSplit,
            _ => Standing::NoSignal,
        };
        if !model.active.contains(&column) {
            continue;
        }
        let is_checked = matches!(out.standing, Standing::Checked | Standing::OutOfOrder);
        let (cells, accuracy) = cells(sheets, found, &decision, column, is_checked);
        out.accuracy = accuracy.filter(|_| is_checked);
        for (row, cell) in cells.into_iter().enumerate() {
            is_judged[row] |=
                cell.judgement.probability.is_some() && *model.role(column) != Role::Outcome;
            let code = |cell: Cell| cell.and_then(|level| tubes.levels[column][level]);
            let cell = CellFindings {
                believed: code(cell.believed),
                rival: code(cell.rival),
                ..cell
            };
            tubes.samples[row]
                .iter()
                .for_each(|&sample| out.cells[sample] = cell);
        }
        if matches!(model.role(column), Role::Assay(_)) {
            let are_linked = |a, b| is_seen(sheets, column, a) && is_seen(sheets, column, b);
            out.caught_share = Some(caught_share(
                sheets,
                &found.best,
                &Arc::from([column]),
                are_linked,
            )?);
        }
    }
    for (row, tube) in tubes.samples.iter().enumerate() {
        tube.iter().for_each(|&sample| {
            posterior.samples[sample] = judgement(decision.rows[row], is_judged[row])
        });
    }
    // Mending the cells of a column that is out of order would only hide that the others are too.
    if posterior
        .columns
        .iter()
        .all(|each| each.standing != Standing::OutOfOrder)
    {
        posterior.repairs = repairs(sheets, &decision, tubes);
    }
    if is_judged.contains(&true) {
        let written: Vec<usize> = model
            .active
            .iter()
            .copied()
            .filter(|&at| !model.sheet.columns[at].is_assay())
            .collect();
        let differ = |at: usize, a: usize, b: usize| {
            found.best.cells(at)[a]
                .zip(found.best.cells(at)[b])
                .is_some_and(|(a, b)| a != b)
        };
        let are_unlike = |a, b| written.is_empty() || written.iter().any(|&at| differ(at, a, b));
        posterior.caught_share =
            caught_share(sheets, &found.best, &model.prior.scopes[0], are_unlike)?;
    }
    Ok(posterior)
}

/// Each row's findings in one column, in the model's own codes, and the column's accuracy.
fn cells(
    sheets: &Sheets,
    found: &Explanation,
    decision: &Decision,
    column: usize,
    is_checked: bool,
) -> (Vec<CellFindings>, Option<f64>) {
    let (model, best) = (sheets.model, &found.best);
    let (evidence, rivals) = (&model.evidence[column], sheets.rivals(best, column));
    let mut right = vec![(0.0, 0.0); model.levels[column]];
    let (mut cells, mut moves) = (Vec::new(), Vec::new());
    for (row, (&recorded, &believed)) in
        evidence.recorded.iter().zip(best.cells(column)).enumerate()
    {
        let doubt = decision
            .cells
            .get(&(column, row))
            .copied()
            .unwrap_or_default();
        let nearest = rivals[row].map(|(level, _)| level);
        let rival = match () {
            _ if believed != recorded => believed,
            _ if doubt.probability > WORTH_A_LOOK => doubt.rival.0,
            _ if recorded.is_none() && is_checked => evidence.suggested[row],
            _ => nearest,
        };
        if let (Some(level), Some((other, gain))) = (recorded, rivals[row]) {
            right[level].0 += f64::from(if gain > 0.0 {
                other == level
            } else {
                believed == recorded
            });
            right[level].1 += 1.0;
            let to = if believed == recorded {
                rival
            } else {
                recorded
            };
            moves.extend(to.map(|to| Move {
                row,
                to,
                partner: None,
            }));
        }
        let judgement = judgement(doubt, is_checked && is_seen(sheets, column, row));
        cells.push(CellFindings {
            judgement,
            believed,
            rival,
            position: None,
            score: recorded.map(|_| doubt.probability),
            is_unseen: recorded.is_none(),
        });
    }
    for (each, effect) in
        moves
            .iter()
            .zip(evidence.effects(&best.columns[column].fit, &moves, model.constants))
    {
        let is_back = Some(each.to) == evidence.recorded[each.row];
        let (cell, position) = (
            &mut cells[each.row],
            if is_back {
                1.0 - effect.position
            } else {
                effect.position
            },
        );
        cell.position = Some(position).filter(|each| each.is_finite());
        cell.score = cell
            .score
            .map(|score| score + cell.position.unwrap_or(0.0).clamp(0.0, 1.5));
    }
    right.retain(|(_, all)| *all > 0.0);
    let accuracy = right.iter().map(|(right, all)| right / all).sum::<f64>() / right.len() as f64;
    (
        cells,
        Some(accuracy).filter(|each| each.is_finite() && *model.role(column) != Role::Number),
    )
}
