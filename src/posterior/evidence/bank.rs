//! Building each column's evidence, with the work that columns can share done once.

use std::sync::Arc;

use ndarray::{Array2, Axis};
use rayon::prelude::*;
use rustc_hash::{FxHashMap, FxHashSet};

use super::adjustment::{Adjustment, Removal, Strengths};
use super::chosen;
use super::coding::{codings, pooled_codes};
use super::column::{Block, Evidence, Source};
use super::genes::Genes;
use super::kernels::Family;
use super::wilks::{Code, Wilks};
use crate::error::Result;
use crate::numeric::batches::Batches;
use crate::numeric::groups::members;
use crate::posterior::constants::Constants;
use crate::posterior::sheet::{Batch, Cell, Role, Sheet};
use crate::threads::Job;

/// The evidence on a part repeats some of that on the classes, so little of it counts. That is
/// enough to tell which of two classes is which, where a sheet could be mended either way.
const PART_WEIGHT: f64 = 0.25;

/// The label-free kernels under one adjustment.
struct Bank {
    genes: Arc<Genes>,
    batches: Arc<Batches>,
    families: Vec<Arc<Family>>,
}

/// The banks that have been built so far.
pub struct Banks<'a> {
    values: &'a Array2<f32>,
    rank: usize,
    constants: &'a Constants,
    genes: FxHashMap<Removal, Arc<Genes>>,
    banks: FxHashMap<Adjustment, Bank>,
}

impl<'a> Banks<'a> {
    pub fn new(values: &'a Array2<f32>, rank: usize, constants: &'a Constants) -> Self {
        Self {
            values,
            rank,
            constants,
            genes: FxHashMap::default(),
            banks: FxHashMap::default(),
        }
    }

    /// Builds those that are `wanted`, and lets the others go.
    pub fn provide(
        &mut self,
        wanted: FxHashSet<&Adjustment>,
        strengths: &Strengths,
        sheet: &Sheet,
        job: &Job,
    ) -> Result<()> {
        let constants = self.constants;
        let removals: FxHashSet<&Removal> = wanted.iter().map(|each| &each.removal).collect();
        self.banks
            .retain(|adjustment, _| wanted.contains(adjustment));
        self.genes.retain(|key, _| removals.contains(key));
        let genes = |removal: &Removal| {
            let everyone = strengths.directions(sheet, removal, vec![true; self.values.nrows()]);
            Ok((
                removal.clone(),
                Arc::new(Genes::new(
                    self.values.clone(),
                    &everyone,
                    self.rank,
                    constants,
                    job,
                )?),
            ))
        };
        let new = removals
            .into_par_iter()
            .filter(|&each| !self.genes.contains_key(each))
            .map(genes);
        self.genes.extend(new.collect::<Result<Vec<_>>>()?);

        let bank = |adjustment: &Adjustment| {
            let (genes, within) = (
                &self.genes[&adjustment.removal],
                strengths.directions(sheet, &adjustment.removal, adjustment.included.clone()),
            );
            let views = match adjustment.included.contains(&false) {
                true => &genes.views_within(&within, job)?,
                false => &genes.views,
            };
            // The identity has a view's weight too.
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
            let families = views.iter().map(family).collect();
            Ok((
                adjustment.clone(),
                Bank {
                    families,
                    batches: Arc::new(within),
                    genes: genes.clone(),
                },
            ))
        };
        let new = wanted
            .into_par_iter()
            .filter(|&each| !self.banks.contains_key(each))
            .map(bank);
        self.banks.extend(new.collect::<Result<Vec<_>>>()?);
        Ok(())
    }

    /// The evidence on a column. Genes are chosen by the cells in `believed`, which may be
    /// those of a mended sheet.
    pub fn evidence(
        &self,
        sheet: &Sheet,
        at: usize,
        levels: usize,
        adjustment: &Adjustment,
        (believed, is_mended): (&[Cell], bool),
        job: &Job,
    ) -> Result<Evidence> {
        let (column, constants) = (&sheet.columns[at], self.constants);
        let recorded = column.cells.clone();
        if let Role::Marked(table) | Role::Assay(table) = &column.role {
            let likeliest = |row: ndarray::ArrayView1<f32>| {
                best(row.iter().copied()).filter(|_| row.iter().any(|&each| each != 0.0))
            };
            let suggested = table.outer_iter().map(likeliest).collect();
            return Ok(Evidence {
                source: Source::Table(table.clone()),
                suggested,
                ..Evidence::none(recorded, levels)
            });
        }
        let bank = &self.banks[adjustment];
        let block = |codes: Vec<Code>| {
            let mut wilks = Wilks::new(bank.batches.clone(), bank.families.clone(), codes);
            let mut targets = wilks.design(believed);
            // One class has no column of its own, and differs from the rest too.
            if wilks.width > 1 {
                let last = -targets.sum_axis(Axis(1));
                targets.push_column(last.view()).expect("the lengths agree");
            }
            let scores = chosen::scores(
                bank.genes.scaled.view(),
                targets.view(),
                &bank.batches,
                constants,
                job,
            )?;
            let view = chosen::view(&bank.genes, scores.clone(), wilks.width, &bank.batches, job)?;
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
        // Only once errors have been mended: in a sheet that is out of order, no classes differ.
        let pooled = |codes: Vec<Code>| {
            let wilks = Wilks::new(bank.batches.clone(), bank.families.clone(), codes);
            let may_pool = column.role == Role::Label && wilks.width > 1 && is_mended;
            let codes = may_pool
                .then(|| pooled_codes(&wilks, believed, constants))
                .flatten()
                .unwrap_or(wilks.codes);
            codes.iter().any(Option::is_some).then_some(codes)
        };
        let blocks = codings(column, levels, &bank.batches)
            .into_par_iter()
            .filter_map(pooled)
            .map(block);
        let (mut blocks, scores): (Vec<_>, Vec<_>) =
            blocks.collect::<Result<Vec<_>>>()?.into_iter().unzip();
        for part in column
            .parts
            .iter()
            .filter(|part| part.len() > 1 && part.len() + 1 < levels)
        {
            let codes = (0..levels)
                .map(|level| part.contains(&level).then_some((0, 1.0)))
                .collect();
            let wilks = Wilks::new(bank.batches.clone(), bank.families.clone(), codes);
            blocks.push(Block::new(Wilks {
                weight: PART_WEIGHT,
                ..wilks
            }));
        }
        let strata = (column.role != Role::Number)
            .then(|| sheet.strata(|at, _| adjustment.removal.batches.contains(&at)));
        let left_in =
            |at: usize, batch: &Batch| !batch.optional && adjustment.confounded.contains(&at);
        let batch_classes = commonest(&sheet.strata(left_in), &recorded);
        Ok(Evidence {
            source: Source::Kernels { blocks, strata },
            recorded,
            batch_classes,
            suggested: nearest_classes(&scores, believed),
            levels,
        })
    }
}

/// For each row, the level that most rows of its stratum have, if there are several strata.
fn commonest(strata: &[usize], cells: &[Cell]) -> Vec<Cell> {
    let groups = members(strata.iter().copied().map(Some));
    let level = |rows: &Vec<usize>| {
        best(
            members(rows.iter().map(|&row| cells[row]))
                .iter()
                .map(|each| each.len() as f32),
        )
    };
    let levels: Vec<Cell> = groups.iter().map(level).collect();
    strata
        .iter()
        .map(|&at| levels[at].filter(|_| groups.len() > 1))
        .collect()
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
