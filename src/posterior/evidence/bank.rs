//! Building each column's evidence, with the work that columns can share done once.

use std::collections::HashMap;
use std::sync::Arc;

use ndarray::{Array2, Axis};
use rayon::prelude::*;

use super::chosen;
use super::column::{Block, Evidence, Source};
use super::genes::{Genes, clean, scale};
use super::kernels::Family;
use super::wilks::{Code, Wilks};
use crate::error::Result;
use crate::numeric::batches::Batches;
use crate::numeric::components::Components;
use crate::numeric::groups::members;
use crate::numeric::kernels::ranked;
use crate::numeric::linalg::{invert, product};
use crate::posterior::constants::Constants;
use crate::posterior::sheet::{Batch, Cell, Column, Role, Sheet};
use crate::threads::Job;

/// Levels that are judged jointly. The cost grows as their square, so more are cut into blocks.
const BLOCK_LEVELS: usize = 48;
/// A batch column that leaves less than this share of a column's variance is confounded with it.
const CONFOUNDED: f64 = 0.4;

/// The genes and components on which a batch is sought. A batch moves many genes, so few will do.
const BATCH_VIEW: (usize, usize) = (1000, 40);

/// The label-free kernels among the rows that have a cell in some column.
pub struct Bank {
    pub genes: Arc<Genes>,
    pub batches: Arc<Batches>,
    families: Vec<Arc<Family>>,
    strata: Vec<usize>,
    /// The batch columns that were left in, as they would have taken the column with them.
    pub confounded: Vec<usize>,
}

/// A bank for each column that the kernels judge and that has two levels to tell apart.
pub fn banks(
    values: Array2<f32>,
    sheet: &Sheet,
    shown: &[bool],
    constants: &Constants,
    job: &Job,
) -> Result<Vec<Option<Arc<Bank>>>> {
    let rows = values.nrows();
    let batches = |included: Vec<bool>, removed: &[usize]| {
        let factors: Vec<&[usize]> = removed
            .iter()
            .map(|&at| &sheet.batches[at].levels[..])
            .collect();
        Batches::new(included, &factors)
    };
    let key = |column: &Column| {
        let levels = members(column.cells.iter().copied());
        let is_judged = !matches!(column.role, Role::Marked(_) | Role::Assay(_))
            && levels.iter().filter(|rows| !rows.is_empty()).count() > 1;
        let included: Vec<bool> = column.cells.iter().map(Option::is_some).collect();
        is_judged.then(|| {
            let left = |removed: &[usize]| spread(column, &batches(included.clone(), removed));
            let (whole, mut removed) = (left(&[]), Vec::new());
            for batch in (0..shown.len()).filter(|&at| shown[at]) {
                removed.push(batch);
                if left(&removed) < CONFOUNDED * whole {
                    removed.pop();
                }
            }
            (removed, included)
        })
    };
    let keys: Vec<_> = sheet.columns.iter().map(key).collect();

    let mut removals: Vec<&Vec<usize>> = keys.iter().flatten().map(|key| &key.0).collect();
    removals.sort();
    removals.dedup();
    let mut genes = HashMap::new();
    for (removed, values) in removals
        .iter()
        .zip(std::iter::repeat_n(values, removals.len()))
    {
        let found = Genes::new(values, &batches(vec![true; rows], removed), constants, job)?;
        genes.insert(*removed, Arc::new(found));
    }
    let mut distinct: Vec<_> = keys.iter().flatten().collect();
    distinct.sort();
    distinct.dedup();
    let bank = |key @ (removed, included): &(Vec<usize>, Vec<bool>)| {
        let (genes, within) = (genes[removed].clone(), batches(included.clone(), removed));
        let views = match included.contains(&false) {
            true => &genes.views_within(&within, job)?,
            false => &genes.views,
        };
        let weight = (1.0 - constants.chosen_genes) / (views.len() + 1) as f64;
        let family = |view| {
            Arc::new(Family::new(
                view,
                within.free(),
                weight,
                &constants.powers,
                constants,
            ))
        };
        let bank = Bank {
            families: views.iter().map(family).collect(),
            strata: sheet.strata(|at, _| removed.contains(&at)),
            confounded: (0..shown.len())
                .filter(|at| shown[*at] && !removed.contains(at))
                .collect(),
            batches: Arc::new(within),
            genes: genes.clone(),
        };
        Ok((key.clone(), Arc::new(bank)))
    };
    let banks: HashMap<_, _> = distinct.into_par_iter().map(bank).collect::<Result<_>>()?;
    Ok(keys
        .iter()
        .map(|key| key.as_ref().map(|key| banks[key].clone()))
        .collect())
}

/// Whether expression shows each batch column. Removing one that it does not would only cost power.
pub fn shown_batches(
    values: &Array2<f32>,
    sheet: &Sheet,
    constants: &Constants,
    job: &Job,
) -> Result<Vec<bool>> {
    if sheet.batches.is_empty() {
        return Ok(Vec::new());
    }
    let everyone = Arc::new(Batches::new(vec![true; values.nrows()], &[]));
    let centred = values.var_axis(Axis(0), 0.0).mapv(f64::from);
    let top = ranked(centred.as_slice().expect("a new array"), BATCH_VIEW.0);
    let mut x = Array2::from_shape_fn((values.nrows(), top.len()), |(row, at)| {
        values[(row, top[at])]
    });
    let variances = clean(&mut x, &everyone, constants.clip);
    scale(&mut x, &variances, constants.variance_floor);
    let view = Components::new(x.view(), &everyone, BATCH_VIEW.1, job)?;
    let family = Arc::new(Family::new(
        &view,
        everyone.free(),
        0.5,
        &[0.5, 1.0],
        constants,
    ));
    let is_shown = |batch: &Batch| {
        let column = Column::label(batch.levels.iter().copied().map(Some));
        let evidence = |codes: Vec<Code>| {
            let wilks = Wilks::new(everyone.clone(), vec![family.clone()], codes);
            wilks.fit(&column.cells, None, constants).evidence
        };
        let levels = batch.levels.iter().max().map_or(0, |last| last + 1);
        codings(&column, levels, &everyone)
            .into_iter()
            .map(evidence)
            .sum::<f64>()
            > constants.extra[6]
    };
    Ok(sheet.batches.par_iter().map(is_shown).collect())
}

/// The sum of squares of a column's design that the batches leave.
fn spread(column: &Column, batches: &Batches) -> f64 {
    let levels = members(column.cells.iter().copied());
    let loadings = levels
        .iter()
        .map(|rows| batches.basis.select(Axis(0), rows).sum_axis(Axis(0)));
    let sizes = levels.iter().map(|rows| rows.len() as f64);
    if column.role != Role::Number {
        return sizes.sum::<f64>() - loadings.map(|each| each.dot(&each)).sum::<f64>();
    }
    let zero = ndarray::Array1::<f64>::zeros(batches.basis.ncols());
    let loading = loadings
        .enumerate()
        .fold(zero, |sum, (level, each)| sum + each * level as f64);
    sizes
        .enumerate()
        .map(|(level, size)| size * (level * level) as f64)
        .sum::<f64>()
        - loading.dot(&loading)
}

/// The evidence on `column`. Genes are chosen by the cells in `believed`.
pub fn evidence(
    column: &Column,
    levels: usize,
    bank: Option<&Bank>,
    believed: &[Cell],
    constants: &Constants,
    job: &Job,
) -> Result<Evidence> {
    let mut all_scores = Vec::new();
    let source = match (&column.role, bank) {
        (Role::Marked(table) | Role::Assay(table), _) => Source::Table(table.clone()),
        (_, None) => Source::Kernels {
            blocks: Vec::new(),
            strata: None,
        },
        (role, Some(bank)) => {
            let block = |codes: Vec<Code>| {
                let mut wilks = Wilks::new(bank.batches.clone(), bank.families.clone(), codes);
                let mut targets = wilks.design(believed);
                // One class has no column of its own, and differs from the rest too.
                if wilks.width > 1 {
                    let last = -targets.sum_axis(Axis(1));
                    targets.push_column(last.view()).expect("the lengths agree");
                }
                let scores =
                    chosen::scores(&bank.genes, targets.view(), &bank.batches, constants, job)?;
                let view =
                    chosen::view(&bank.genes, scores.clone(), &bank.batches, constants, job)?;
                let family = Family::new(
                    &view,
                    bank.batches.free(),
                    constants.chosen_genes,
                    &[1.0],
                    constants,
                );
                wilks.families.push(Arc::new(family));
                Ok((Block::new(wilks), scores))
            };
            let codings = codings(column, levels, &bank.batches);
            let blocks;
            (blocks, all_scores) = codings
                .into_par_iter()
                .map(block)
                .collect::<Result<Vec<_>>>()?
                .into_iter()
                .unzip();
            Source::Kernels {
                blocks,
                strata: (*role != Role::Number).then(|| bank.strata.clone()),
            }
        }
    };
    let suggested = match &source {
        Source::Table(table) => table
            .outer_iter()
            .map(|row| best(row.iter().copied()).filter(|_| row.iter().any(|&each| each != 0.0)))
            .collect(),
        Source::Kernels { .. } => nearest_classes(&all_scores, believed),
    };
    Ok(Evidence {
        source,
        recorded: column.cells.clone(),
        suggested,
        levels,
    })
}

fn best(scores: impl Iterator<Item = f32>) -> Cell {
    scores
        .enumerate()
        .max_by(|a, b| a.1.total_cmp(&b.1))
        .map(|(level, _)| level)
}

/// For each row without a cell, the class whose mean scores are nearest.
fn nearest_classes(scores: &[Array2<f32>], cells: &[Cell]) -> Vec<Cell> {
    let parts: Vec<_> = scores.iter().map(|each| each.view()).collect();
    let Ok(scores) = ndarray::concatenate(Axis(1), &parts) else {
        return vec![None; cells.len()];
    };
    let means: Vec<_> = members(cells.iter().copied())
        .iter()
        .map(|rows| scores.select(Axis(0), rows).mean_axis(Axis(0)))
        .collect();
    let nearness = |row: usize| {
        let row = scores.row(row);
        means.iter().map(move |mean| {
            mean.as_ref()
                .map_or(f32::NEG_INFINITY, |mean| -(&row - mean).pow2().sum())
        })
    };
    (0..cells.len())
        .map(|row| cells[row].or_else(|| best(nearness(row))))
        .collect()
}

/// For each block, the code of every level. An indicator that the others and the batches
/// determine gets none.
fn codings(column: &Column, levels: usize, batches: &Batches) -> Vec<Vec<Code>> {
    if column.role == Role::Number {
        return vec![(0..levels).map(|level| Some((0, level as f64))).collect()];
    }
    let groups = members(column.cells.iter().copied());
    let size = levels.div_ceil(levels.div_ceil(BLOCK_LEVELS));
    let coding = |(block, groups): (usize, &[Vec<usize>])| {
        let mut loadings = Array2::zeros((groups.len(), batches.basis.ncols()));
        for (mut loading, rows) in loadings.outer_iter_mut().zip(groups) {
            rows.iter()
                .for_each(|&row| loading += &batches.basis.row(row));
        }
        let mut gram = -product(loadings.view(), loadings.t());
        groups
            .iter()
            .enumerate()
            .for_each(|(at, rows)| gram[(at, at)] += rows.len() as f64);
        let (mut codes, mut width) = (vec![None; levels], 0);
        invert(
            gram.as_slice_mut().expect("row-major"),
            groups.len(),
            |at, pivot| {
                let is_kept = pivot > 1e-6;
                codes[block * size + at] = is_kept.then_some((width, 1.0));
                width += usize::from(is_kept);
                !is_kept
            },
        );
        (width > 0).then_some(codes)
    };
    groups.chunks(size).enumerate().filter_map(coding).collect()
}
