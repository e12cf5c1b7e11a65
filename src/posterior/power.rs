//! How many exchanges would be caught: some are planted, and go through the same rounds and sum.
//!
//! Pairs are put in order of difficulty by the tables, and planted at even ranks: the hardest, and
//! then by bisection. One that is surely caught stands for the easier, and a hopeless one for the harder.

use std::borrow::Cow;
use std::ops::Range;

use rayon::prelude::*;

use super::findings::Posterior;
use super::learnt::inputs::FEW_ROWS;
use super::model::Model;
use super::rounds::Trial;
use super::sheet::{Cell, Role, Sheet};
use super::sum::narrow::units;
use super::sum::score::{Records, Scorer, Table};
use super::sum::{Scope, columns_of, scope_of};
use super::verdicts::Doubts;
use super::wide::Explanation;
use crate::error::Result;
use crate::numeric::groups::members;

/// Pairs that are drawn, and the ranks among them that may be planted.
const DRAWS: usize = 256;
const RANKS: usize = 10;
/// A planted exchange whose probability is this near to 0 or 1 speaks for others.
const HOPELESS: f64 = 0.05;

/// Gives the subject column of a sheet the table of pairs that it would have got.
pub type Identify<'a> = dyn Fn(&mut Sheet) -> Result<()> + Sync + 'a;

/// Fills in the share of each column and of the study. An exchange with a sample that could not be
/// judged is missed.
pub fn shares(
    model: &Model,
    found: &Explanation,
    believed: &Records,
    checked: Scope,
    given: (&Sheet, &Identify),
    out: &mut Posterior,
) -> Result<()> {
    let sheet = given.0;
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
        _ => Ok(caught_share(model, found, &records, given, scope, silent)? * covered(scope)),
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

/// The share of exchanges of the cells in `scope`, between rows of one batch that differ there, in
/// which both would be named. The columns that are `silent` give no evidence. `records` are mended.
fn caught_share(
    model: &Model,
    found: &Explanation,
    records: &Records,
    given: (&Sheet, &Identify),
    scope: Scope,
    silent: Scope,
) -> Result<f64> {
    let mut learnt = found.learnt.clone();
    columns_of(silent).for_each(|column| learnt.tables.columns[column] = Table::Silent);
    let scorer = Scorer::new(&learnt.tables, records);
    // A learnt column keeps its rows and its blocks.
    let stays = |column: usize, a: usize, b: usize| {
        let parts = found.learners.all[column]
            .iter()
            .flat_map(|learner| &learner.parts);
        parts.into_iter().any(|part| part.has(a) != part.has(b))
    };
    let struck = |a: usize, b: usize| {
        let is_recorded = |&at: &usize| records[at][a].is_some() && records[at][b].is_some();
        scope_of(columns_of(scope & scorer.differing(a, b)).filter(is_recorded))
    };
    let mut pairs = drawn(&model.prior.strata, |a, b| {
        struck(a, b) & model.prior.deciding != 0
    });
    let main = scope_of(model.sheet.positions(|column| column.is_main));
    let is_whole_row = |&[a, b]: &[usize; 2]| scorer.differing(a, b) & main & !scope == 0;
    if pairs.iter().any(is_whole_row) {
        pairs.retain(is_whole_row);
    }
    let is_across_blocks = |&[a, b]: &[usize; 2]| {
        let is_cut = |&at: &usize| {
            found.learners.all[at]
                .as_ref()
                .is_some_and(|each| each.parts.len() > 1)
        };
        columns_of(scope).filter(is_cut).any(|at| stays(at, a, b))
    };
    if pairs.iter().any(is_across_blocks) {
        let parts = found
            .learners
            .all
            .iter()
            .flatten()
            .filter(|each| each.parts.len() > 1)
            .flat_map(|each| &each.parts);
        let mut blocks = vec![0; records[0].len()];
        parts
            .enumerate()
            .for_each(|(at, part)| part.bank.rows.iter().for_each(|&row| blocks[row] = at));
        pairs = drawn(&blocks, |a, b| struck(a, b) & model.prior.deciding != 0);
    }
    let ease = |[a, b]: [usize; 2]| -scorer.exchange(a, b, struck(a, b));
    let mut pairs = Vec::from_iter(pairs.into_iter().map(|pair| (ease(pair), pair)));
    pairs.sort_by(|a, b| a.0.total_cmp(&b.0));

    let chance = |[a, b]: [usize; 2]| -> Result<f64> {
        let (mut planted, moved) = (
            records.clone(),
            scope_of(columns_of(struck(a, b)).filter(|&at| !stays(at, a, b))),
        );
        columns_of(moved).for_each(|column| planted[column].swap(a, b));
        let is_joint = found
            .learners
            .joint
            .iter()
            .any(|joint| scope_of(joint.columns.iter().copied()) & moved != 0);
        // Among few rows, one wrong subject spoils what the subjects teach about all the others.
        let spoilt = (model.sheet.subjects())
            .filter(|at| planted[0].len() <= FEW_ROWS && moved >> at & 1 == 1);
        let (mut earlier, mut learners) = (Cow::Borrowed(&learnt), None);
        if let Some(at) = spoilt {
            learners = Some(model.learners(&planted)?);
            if matches!(learnt.tables.columns[at], Table::Subjects(_)) {
                earlier.to_mut().tables.columns[at] = identified(model, &planted, at, given)?;
            }
        }
        let learners = learners.as_ref().unwrap_or(&found.learners);
        let trial = Trial {
            earlier: &earlier,
            scope: moved | Scope::from(is_joint) << planted.len(),
            rows: &[a, b],
        };
        let relearnt = model.learn(learners, &planted, Some(trial), |_| ())?;
        let units = units(&model.sheet, &relearnt.tables, &planted);
        let stated = Doubts::of(&relearnt.sum, Scope::MAX, &units).with_ties(&units);
        Ok(stated[a].min(stated[b]))
    };
    let ranks = RANKS.min(pairs.len());
    let at = |rank: usize| chance(pairs[(2 * rank + 1) * pairs.len() / (2 * ranks)].1);
    Ok(caught(0..ranks, 0, &at)? / ranks.max(1) as f64)
}

/// The table that the column of `subjects` would have got, had these been the records.
fn identified(
    model: &Model,
    records: &Records,
    subjects: usize,
    (sheet, identify): (&Sheet, &Identify),
) -> Result<Table> {
    let mut sheet = sheet.clone();
    for (column, cells) in records.iter().enumerate() {
        let own = &mut sheet.columns[model.positions[column]].cells;
        for (tube, cell) in model.tubes.samples.iter().zip(cells) {
            let code = cell.and_then(|level| model.levels(column)[level]);
            tube.iter().for_each(|&sample| own[sample] = code);
        }
    }
    identify(&mut sheet)?;
    let column = model
        .tubes
        .by_row(&sheet.columns[model.positions[subjects]]);
    Ok(Table::of_subjects(&column))
}

/// How many of these ranks would be caught, given each one's `chance`. That at `tried` is planted.
fn caught(
    ranks: Range<usize>,
    tried: usize,
    chance: &(impl Fn(usize) -> Result<f64> + Sync),
) -> Result<f64> {
    if ranks.is_empty() {
        return Ok(0.0);
    }
    let own = chance(tried)?;
    let among =
        |ranks: Range<usize>| caught(ranks.clone(), ranks.start.midpoint(ranks.end), chance);
    let (harder, easier) = rayon::join(
        || {
            if own < HOPELESS {
                Ok(0.0)
            } else {
                among(ranks.start..tried)
            }
        },
        || {
            if own > 1.0 - HOPELESS {
                Ok((ranks.end - tried - 1) as f64)
            } else {
                among(tried + 1..ranks.end)
            }
        },
    );
    // One that is only just named stands for others that are only just missed.
    Ok(harder? + ((own - 0.47) / 0.08).clamp(0.0, 1.0) + easier?)
}

/// All pairs within groups that `is_wanted` accepts, or an even sample of them. If there are none,
/// those of the whole study.
fn drawn(groups: &[usize], is_wanted: impl Fn(usize, usize) -> bool) -> Vec<[usize; 2]> {
    let (rows, members) = (groups.len(), members(groups.iter().copied().map(Some)));
    let largest = members.iter().map(Vec::len).max().unwrap_or(0);
    let pairs: Vec<[usize; 2]> = if rows * largest <= 4 * DRAWS {
        let all = (0..rows).flat_map(|a| members[groups[a]].iter().map(move |&b| [a, b]));
        all.filter(|&[a, b]| a < b && is_wanted(a, b)).collect()
    } else {
        let mut random = fastrand::Rng::with_seed(0);
        let draw = |_| {
            let a = random.usize(..rows);
            Some([a, *members[groups[a]].get(random.usize(..largest))?])
        };
        (0..DRAWS * DRAWS)
            .filter_map(draw)
            .filter(|&[a, b]| is_wanted(a, b))
            .take(DRAWS)
            .collect()
    };
    if pairs.is_empty() && members.len() > 1 {
        drawn(&vec![0; rows], is_wanted)
    } else {
        pairs
    }
}
