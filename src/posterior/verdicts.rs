//! What the model says of each sample, of each column and of the study.

use ndarray::{Array2, Axis};
use rayon::prelude::*;

use super::learnt::bank::Bank;
use super::learnt::chosen;
use super::model::Model;
use super::power::caught_share;
use super::repairs::{Repair, repairs};
use super::sheet::{Cell, Role, Sheet};
use super::sum::narrow::{Sum, units};
use super::sum::score::{Records, Scorer, Table};
use super::sum::{Scope, columns_of, scope_of};
use super::wide::Explanation;
use crate::error::Result;
use crate::numeric::batches::Batches;
use crate::numeric::groups::members;
use crate::numeric::kernels::{logistic, median};

/// An error is worth a look from the first probability, and sure from the second.
pub const WORTH_A_LOOK: f64 = 0.2;
/// See [`WORTH_A_LOOK`].
pub const SURE: f64 = 0.9;
/// Accounts within this factor of each other tie.
pub const TIE: f64 = 3.0;
/// A column is checked if its table would take a row for one of another class less often than this.
const CONFUSED: f64 = 0.3;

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
    /// Its probability, also in a column that could not be checked. Higher is more suspicious.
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
    /// It fits markers or genotypes no better than chance: it is out of order.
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
    /// The share of exchanges in it that it alone would catch.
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

fn judgement(probability: f64, is_named: bool, is_judged: bool) -> Judgement {
    let verdict = match () {
        _ if is_named => Verdict::Mislabelled,
        _ if probability > WORTH_A_LOOK => Verdict::Ambiguous,
        _ if is_judged => Verdict::Ok,
        _ => return Judgement::default(),
    };
    Judgement {
        verdict,
        probability: Some(probability),
    }
}

/// For each row, the probability that a narrow accident changes it in `scope`.
pub fn row_probabilities(sum: &Sum, rows: usize, scope: Scope) -> Vec<f64> {
    let (mut exchanged, mut slipped) = (vec![0.0f64; rows], Array2::<f64>::zeros((rows, 0)));
    for event in sum.events.iter().filter(|event| event.scope & scope != 0) {
        let column = event.scope.trailing_zeros() as usize;
        match event.is_slip() {
            true => {
                while slipped.ncols() <= column {
                    slipped
                        .push_column(ndarray::Array1::zeros(rows).view())
                        .expect("the heights agree");
                }
                slipped[(event.rows[0], column)] += event.probability;
            }
            false => event
                .rows
                .iter()
                .for_each(|&row| exchanged[row] += event.probability),
        }
    }
    // A row that is in no exchange slips in each column independently.
    let of_row = |(exchanged, slipped): (f64, ndarray::ArrayView1<f64>)| {
        let free = (1.0 - exchanged).max(f64::MIN_POSITIVE);
        let log_right: f64 = slipped
            .iter()
            .map(|each| (-(each / free).min(1.0)).ln_1p())
            .sum();
        (exchanged - free * log_right.exp_m1()).clamp(0.0, 1.0)
    };
    exchanged
        .into_iter()
        .zip(slipped.outer_iter())
        .map(of_row)
        .collect()
}

/// The rows that are more probably wrong than right, alone or as one of two that tie.
pub fn named(probabilities: &[f64], units: &[usize]) -> Vec<bool> {
    let mut named = Vec::from_iter(probabilities.iter().map(|&each| each > 0.5));
    for (second, &first) in units.iter().enumerate().filter(|each| each.0 != *each.1) {
        let (a, b) = (probabilities[first], probabilities[second]);
        if a + b > 0.5 && a.max(b) < TIE * a.min(b) {
            (named[first], named[second]) = (true, true);
        }
    }
    named
}

/// For each row, the probability that its recorded cells in `scope` are not all true.
fn probabilities(model: &Model, found: &Explanation, scope: Scope) -> Vec<f64> {
    let mut total = vec![0.0; model.tubes.samples.len()];
    for (records, sum, share) in &found.sheets {
        let narrow = row_probabilities(sum, total.len(), scope);
        let recorded = |column: usize, row: usize| model.sheet.columns[column].cells[row];
        let mut wide = Vec::from_iter((0..total.len()).map(|row| {
            f64::from(columns_of(scope).any(|at| records[at][row] != recorded(at, row)))
        }));
        for (event, &row) in sum
            .events
            .iter()
            .flat_map(|event| event.touched().iter().map(move |row| (event, row)))
        {
            if wide[row] > 0.0
                && columns_of(scope).all(|at| event.cell(records, at, row) == recorded(at, row))
            {
                wide[row] = (wide[row] - event.probability).max(f64::MIN_POSITIVE);
            }
        }
        for ((total, wide), narrow) in total.iter_mut().zip(wide).zip(narrow) {
            *total = (*total + share * if wide > 0.0 { wide } else { narrow }).min(1.0);
        }
    }
    total
}

/// For each column and row, the probability of each cell but the one in the likeliest wide sheet.
fn rivals(found: &Explanation) -> Vec<Vec<Vec<(Cell, f64)>>> {
    let records = &found.records;
    let mut rivals = vec![vec![Vec::<(Cell, f64)>::new(); records[0].len()]; records.len()];
    for event in &found.learnt.sum.events {
        for (column, &row) in
            columns_of(event.scope).flat_map(|at| event.touched().iter().map(move |row| (at, row)))
        {
            let (cell, rivals) = (event.cell(records, column, row), &mut rivals[column][row]);
            match rivals.iter_mut().find(|each| each.0 == cell) {
                Some(same) => same.1 += event.probability,
                None => rivals.push((cell, event.probability)),
            }
        }
    }
    rivals
}

/// For each of some classes, how often its rows would be taken for another of them, as a mean.
pub fn confusion(scorer: &Scorer, column: usize, classes: &[usize]) -> f64 {
    let (table, members) = (&scorer.tables.columns[column], &scorer.members[column]);
    let of_row = |&row: &usize| match table {
        Table::Classes(_) => {
            let others = classes
                .iter()
                .filter(|&&class| Some(class) != scorer.records[column][row]);
            others
                .map(|&class| logistic(table.entry(row, Some(class)) - scorer.parts[column][row]))
                .sum::<f64>()
                / (classes.len() - 1) as f64
        }
        _ => logistic(
            -scorer.parts[column][row]
                * if matches!(table, Table::Subjects(_)) {
                    2.0
                } else {
                    1.0
                },
        ),
    };
    let is_seen = |row: &&usize| is_seen(scorer, column, **row);
    let of_class = |&class: &usize| {
        let rows = Vec::from_iter(members.get(class)?.iter().filter(is_seen).map(of_row));
        (!rows.is_empty()).then(|| rows.iter().sum::<f64>() / rows.len() as f64)
    };
    let means = Vec::from_iter(classes.iter().filter_map(of_class));
    means.iter().sum::<f64>() / means.len() as f64
}

/// Whether the table of a column says anything about this row.
fn is_seen(scorer: &Scorer, column: usize, row: usize) -> bool {
    scorer.records[column][row].is_some_and(|level| match &scorer.tables.columns[column] {
        Table::Classes(table) => table
            .row(row)
            .iter()
            .any(|&each| (each - table[(row, level)]).abs() > 1e-6),
        Table::Subjects(_) => scorer.members[column][level].len() > 1,
        Table::Entries(_) => true,
        Table::Silent => false,
    })
}

/// Samples of one subject vouch for each other, so a label that goes by subject must show in the
/// subjects' means.
fn is_only_subjects(model: &Model, records: &Records, column: usize) -> Result<bool> {
    let (cells, own) = (&records[column], &model.sheet.columns[column]);
    let is_open = own.role.is_learnt()
        && own.known.is_empty()
        && model.follows_subjects(cells, records) == Some(true);
    let Some(subjects) = model.sheet.subjects().filter(|_| is_open) else {
        return Ok(false);
    };
    let mut groups = members(records[subjects].iter().copied());
    groups.retain(|rows| !rows.is_empty());
    let mut means = Array2::zeros((groups.len(), model.tubes.values.ncols()));
    for (mut mean, rows) in means.outer_iter_mut().zip(&groups) {
        mean += &(model.tubes.values.select(Axis(0), rows).sum_axis(Axis(0)) / rows.len() as f32);
    }
    let bank = Bank::new(
        means,
        (0..groups.len()).collect(),
        Batches::new(vec![true; groups.len()], &[]),
        None,
        model.job,
    )?;
    Ok(bank.evidence(groups.iter().map(|rows| cells[rows[0]])) < super::model::SHOWN / 2.0)
}

/// The class that each row without a cell resembles most.
fn suggestions(model: &Model, cells: &[Cell], classes: usize) -> Result<Vec<Cell>> {
    let shares = Array2::from_shape_fn((cells.len(), classes), |(row, class)| {
        f64::from(cells[row] == Some(class))
    });
    let mut dealt = Vec::from_iter(0..cells.len());
    dealt.sort_by_key(|&row| cells[row]);
    let scores = &chosen::scores(model.banks.plain()?.genes.view(), shares.view(), &dealt)[1];
    Ok(scores
        .outer_iter()
        .map(|row| (0..classes).max_by(|&a, &b| row[a].total_cmp(&row[b])))
        .collect())
}

/// Fills in `out`, in which the columns and samples are those of the caller's `sheet`.
pub fn read(model: &Model, found: &Explanation, sheet: &Sheet, out: &mut Posterior) -> Result<()> {
    let (tubes, columns) = (&model.tubes.samples, &model.sheet.columns);
    let rivals = rivals(found);
    let likeliest = |column: usize, row: usize| {
        rivals[column][row]
            .iter()
            .copied()
            .max_by(|a, b| a.1.total_cmp(&b.1))
    };
    let believed = |column: usize, row: usize| {
        let wrong: f64 = rivals[column][row].iter().map(|each| each.1).sum();
        likeliest(column, row)
            .filter(|_| wrong > 0.5)
            .map_or(found.records[column][row], |each| each.0)
    };
    let believed: Records = (0..columns.len())
        .map(|at| (0..tubes.len()).map(|row| believed(at, row)).collect())
        .collect();
    let scorer = Scorer::new(&found.learnt.tables, &believed);
    let units = units(&model.sheet, &found.learnt.tables, &model.recorded());
    let (disordered, disorder) = found.learnt.sum.disordered;
    let (mut is_judged, mut checked) = (vec![false; tubes.len()], 0);
    let whole = probabilities(model, found, model.prior.deciding);
    let is_named = named(&whole, &units);

    for (column, own) in columns.iter().enumerate() {
        let (out, levels) = (
            &mut out.columns[model.positions[column]],
            model.levels(column),
        );
        let chances = probabilities(model, found, 1 << column);
        let is_wrong = Vec::from_iter(
            named(&chances, &units)
                .into_iter()
                .zip(&is_named)
                .map(|(cell, &row)| cell && row && own.role.decides()),
        );
        let is_alone = columns.len() == 1 && is_wrong.contains(&true);
        out.standing = match confusion(&scorer, column, &Vec::from_iter(0..levels.len())) {
            _ if disordered >> column & 1 == 1 && disorder > 0.5 => Standing::OutOfOrder,
            confusion if confusion.is_nan() && own.role.is_learnt() => Standing::TooFew,
            confusion
                if is_alone
                    || confusion < CONFUSED && !is_only_subjects(model, &believed, column)? =>
            {
                Standing::Checked
            }
            _ => Standing::NoSignal,
        };
        let is_checked = matches!(out.standing, Standing::Checked | Standing::OutOfOrder);
        checked |= Scope::from(is_checked) << column;
        let learner = found.learners.all[column].as_ref();
        out.confounded = learner.map_or(Vec::new(), |_| model.batches_of(&own.cells).1);
        let scores =
            learner.map(|learner| learner.scores(tubes.len(), &found.learnt.readings[column]));
        let has_gaps =
            is_checked && own.role == Role::Label && own.cells.contains(&None) && learner.is_some();
        let suggested = if has_gaps {
            suggestions(model, &believed[column], levels.len())?
        } else {
            Vec::new()
        };
        let mut middles = rustc_hash::FxHashMap::default();
        let mut right = vec![(0.0, 0.0); levels.len()];
        for (row, &recorded) in own.cells.iter().enumerate() {
            let (is_seen, (wish, gain)) = (
                is_seen(&scorer, column, row) || is_wrong[row],
                scorer.wish(column, row),
            );
            let rival = match (believed[column][row], likeliest(column, row)) {
                (cell, _) if cell != recorded => cell,
                (_, Some((cell, _))) if chances[row] > WORTH_A_LOOK => cell,
                _ if recorded.is_none() => suggested
                    .get(row)
                    .copied()
                    .unwrap_or(wish.filter(|_| gain > 0.0)),
                _ => wish.filter(|_| is_seen),
            };
            if let Some(level) = recorded.filter(|_| is_seen) {
                let fits = if gain > 0.0 {
                    wish
                } else {
                    believed[column][row]
                };
                right[level] = (
                    right[level].0 + f64::from(fits == recorded),
                    right[level].1 + 1.0,
                );
            }
            let position = scores
                .as_ref()
                .zip(recorded.zip(rival))
                .and_then(|(scores, (a, b))| {
                    let lean = |row: usize| f64::from(scores[(row, b)] - scores[(row, a)]);
                    let middle = |class: usize| {
                        median(
                            scorer.members[column]
                                .get(class)
                                .into_iter()
                                .flatten()
                                .map(|&row| lean(row)),
                        )
                    };
                    let [from, to] = *middles.entry([a, b]).or_insert_with(|| [a, b].map(middle));
                    Some((lean(row) - from) / (to - from))
                        .filter(|each| each.is_finite() && is_seen)
                });
            let (code, decides) = (
                |cell: Cell| cell.and_then(|level| levels[level]),
                own.role.decides(),
            );
            let cell = CellFindings {
                judgement: judgement(chances[row], is_wrong[row], is_checked && is_seen),
                believed: code(believed[column][row]),
                rival: code(rival),
                score: is_seen.then_some(chances[row]),
                is_unseen: !is_seen,
                position,
            };
            is_judged[row] |= is_checked && is_seen && decides;
            tubes[row]
                .iter()
                .for_each(|&sample| out.cells[sample] = cell);
        }
        right.retain(|each| each.1 > 0.0);
        let accuracy =
            right.iter().map(|(right, all)| right / all).sum::<f64>() / right.len() as f64;
        out.accuracy = Some(accuracy)
            .filter(|each| each.is_finite() && is_checked && own.role != Role::Number);
    }
    for (row, tube) in tubes.iter().enumerate() {
        tube.iter().for_each(|&sample| {
            out.samples[sample] = judgement(whole[row], is_named[row], is_judged[row])
        });
    }
    // Mending the cells of a column that is out of order would only hide that the others are too.
    if disorder <= 0.5 {
        out.repairs = repairs(model, found, &scorer, checked, &units);
    }
    shares(model, found, &believed, checked, sheet, out)
}

/// An exchange with a sample that could not be judged is missed.
fn shares(
    model: &Model,
    found: &Explanation,
    believed: &Records,
    checked: Scope,
    sheet: &Sheet,
    out: &mut Posterior,
) -> Result<()> {
    // Planting needs the rows that each learner was made for.
    let is_kept = |(believed, cells): (&Vec<Cell>, &Vec<Cell>)| {
        believed
            .iter()
            .zip(cells)
            .map(|(&new, &old)| old.and(new.or(old)))
            .collect()
    };
    let records: Records = believed
        .iter()
        .zip(found.records.iter())
        .map(is_kept)
        .collect();
    let covered = |scope: Scope| {
        let has_cell = |sample: &usize| {
            columns_of(scope).any(|at| sheet.columns[model.positions[at]].cells[*sample].is_some())
        };
        let judged = model
            .tubes
            .samples
            .iter()
            .flatten()
            .copied()
            .filter(has_cell)
            .count() as f64;
        let is_assay = columns_of(scope).all(|at| model.sheet.columns[at].role == Role::Assay);
        let all = if is_assay {
            (0..out.samples.len()).filter(has_cell).count()
        } else {
            out.samples.len()
        } as f64;
        (judged * (judged - 1.0) / (all * (all - 1.0))).max(0.0)
    };
    let labels = scope_of(model.sheet.positions(|column| column.role.is_learnt()));
    let (everything, written) = (
        scope_of(0..records.len()),
        scope_of(model.sheet.positions(|column| column.role != Role::Assay)),
    );
    let share = |(scope, silent): (Scope, Scope)| match scope & checked {
        0 => Ok(0.0),
        _ => {
            caught_share(model, found, &records, scope, silent).map(|share| share * covered(scope))
        }
    };
    let own = model
        .sheet
        .positions(|column| column.is_main || column.role.decides());
    let mut wanted = Vec::from_iter(
        own.iter()
            .map(|&at| (1 << at, everything & !(labels | 1 << at))),
    );
    let whole = (
        if written & checked == 0 {
            everything
        } else {
            written
        },
        0,
    );
    wanted.extend((!wanted.contains(&whole)).then_some(whole));
    let shares: Vec<f64> = wanted
        .par_iter()
        .copied()
        .map(share)
        .collect::<Result<_>>()?;
    for (&column, &share) in own.iter().zip(&shares) {
        out.columns[model.positions[column]].caught_share = Some(share);
    }
    out.caught_share = wanted
        .iter()
        .position(|&each| each == whole)
        .map_or(0.0, |at| shares[at]);
    Ok(())
}
