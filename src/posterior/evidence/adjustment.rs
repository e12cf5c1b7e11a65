//! What is removed from the expression before a column is judged: the batches, and the columns
//! that show more strongly.
//!
//! The evidence on the whole sheet is then a chain of conditional ones. Without that, a column
//! with a faint signal would gain by being rewritten to resemble a strong one.
//!
//! A column is removed as expression shows it, and not as it is recorded. A wrong record would
//! leave two odd rows behind, which would vouch for each other's wrong cells in the next column.

use std::sync::{Arc, OnceLock};

use ndarray::{Array2, Axis};
use rayon::prelude::*;

use super::chosen;
use super::coding::{codings, spread};
use super::genes::{clean, scale, variances};
use super::kernels::Family;
use super::wilks::{Code, STRONG, Wilks};
use crate::error::Result;
use crate::numeric::batches::Batches;
use crate::numeric::components::Components;
use crate::numeric::groups::{codes, members};
use crate::numeric::kernels::ranked;
use crate::posterior::constants::Constants;
use crate::posterior::sheet::{Cell, Column, Role, Sheet};
use crate::threads::Job;

/// The genes and components on which a factor is sought. One that is worth removing moves many
/// genes, so few will do.
const BROAD_VIEW: (usize, usize) = (1000, 32);
/// A factor that leaves less than this share of a column's variance is confounded with it.
const CONFOUNDED: f64 = 0.4;
/// A column with more levels than this is not removed. The kernels play down its directions anyway.
const MAX_LEVELS: usize = 64;

/// The batch columns and the sheet's columns to remove.
#[derive(Clone, Default, PartialEq, Eq, Hash)]
pub struct Removal {
    pub batches: Vec<usize>,
    columns: Vec<usize>,
}

/// How one column is judged.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Adjustment {
    pub removal: Removal,
    /// The rows that have a cell.
    pub included: Vec<bool>,
    /// The batch columns that are left in, as they would take the column with them.
    pub confounded: Vec<usize>,
}

/// A quick measure of how strongly a factor shows.
pub struct Strengths<'a> {
    view: Option<(Array2<f32>, Arc<Batches>, Arc<Family>)>,
    /// For each column that has shown strongly, its classes as the other rows' genes predict them.
    scores: Vec<OnceLock<Array2<f32>>>,
    constants: &'a Constants,
    /// Whether expression shows each batch column. Removing any other would only cost power. For one
    /// that the user named, even odds are enough.
    pub batches_shown: Vec<bool>,
}

impl<'a> Strengths<'a> {
    pub fn new(
        values: &Array2<f32>,
        sheet: &Sheet,
        constants: &'a Constants,
        job: &Job,
    ) -> Result<Self> {
        let mut strengths = Self {
            view: None,
            scores: vec![OnceLock::new(); sheet.columns.len()],
            constants,
            batches_shown: Vec::new(),
        };
        if sheet.batches.len() + sheet.columns.iter().filter(|each| !each.is_assay()).count() > 1 {
            let everyone = Arc::new(Batches::new(vec![true; values.nrows()], &[]));
            let top = ranked(&variances(values.view()), BROAD_VIEW.0);
            let mut x = Array2::from_shape_fn((values.nrows(), top.len()), |(row, at)| {
                values[(row, top[at])]
            });
            let variances = clean(&mut x, &everyone, constants.clip);
            scale(&mut x, &variances, constants.variance_floor);
            let view = Components::new(x.view(), &everyone, BROAD_VIEW.1, job)?;
            let family = Family::new(&view, everyone.free(), 0.5, &[0.5, 1.0], constants);
            strengths.view = Some((x, everyone, Arc::new(family)));
        }
        let shown = sheet
            .batches
            .par_iter()
            .map(|batch| strengths.of(&batch.levels) > STRONG * f64::from(batch.optional))
            .collect();
        Ok(Self {
            batches_shown: shown,
            ..strengths
        })
    }

    fn of(&self, levels: &[usize]) -> f64 {
        let Some((_, everyone, family)) = &self.view else {
            return 0.0;
        };
        let column = Column::label(levels.iter().copied().map(Some));
        let evidence = |codes: Vec<Code>| {
            let wilks = Wilks::new(everyone.clone(), vec![family.clone()], codes);
            wilks.fit(&column.cells, None, self.constants).evidence
        };
        codings(&column, count(levels), everyone)
            .into_iter()
            .map(evidence)
            .sum()
    }

    /// For each of its dimensions. A few wrong cells ruin a column's evidence, but not this.
    fn variance_explained(&self, levels: &[usize]) -> f64 {
        let Some((x, ..)) = &self.view else {
            return 0.0;
        };
        let between = |rows: &Vec<usize>| {
            x.select(Axis(0), rows).sum_axis(Axis(0)).pow2().sum() / rows.len() as f32
        };
        let groups = members(levels.iter().copied().map(Some));
        f64::from(groups.iter().map(between).sum::<f32>()) / (groups.len().max(2) - 1) as f64
    }

    fn learn_scores(&self, column: usize, levels: &[usize], job: &Job) -> Result<()> {
        if let (Some((x, everyone, _)), None) = (&self.view, self.scores[column].get()) {
            let mut targets =
                Array2::from_shape_fn((levels.len(), count(levels) - 1), |(row, level)| {
                    f64::from(levels[row] == level)
                });
            everyone.remove(targets.view_mut());
            let scores = chosen::scores(x.view(), targets.view(), everyone, self.constants, job)?;
            self.scores[column].get_or_init(|| scores);
        }
        Ok(())
    }

    /// The directions of a removal, among the `included` rows.
    pub fn directions(&self, sheet: &Sheet, removal: &Removal, included: Vec<bool>) -> Batches {
        let factors: Vec<&[usize]> = removal
            .batches
            .iter()
            .map(|&at| &sheet.batches[at].levels[..])
            .collect();
        let scores = removal
            .columns
            .iter()
            .filter_map(|&at| self.scores[at].get());
        scores.fold(Batches::new(included, &factors), |batches, scores| {
            batches.and(scores.view())
        })
    }

    /// One for each of the `active` columns, given the `believed` cells of all.
    pub fn adjustments(
        &self,
        sheet: &Sheet,
        active: &[usize],
        believed: &[Vec<Cell>],
        job: &Job,
    ) -> Result<Vec<Adjustment>> {
        let factor = |&at: &usize| {
            let levels = codes(&believed[at]);
            let is_factor = !matches!(sheet.columns[at].role, Role::Number | Role::Assay(_))
                && count(&levels) <= MAX_LEVELS;
            (is_factor && active.len() > 1).then(|| {
                if self.of(&levels) > STRONG {
                    self.learn_scores(at, &levels, job)?;
                }
                Ok((self.variance_explained(&levels), at))
            })
        };
        let mut factors: Vec<(f64, usize)> = active
            .par_iter()
            .filter_map(factor)
            .collect::<Result<_>>()?;
        factors.sort_by(|a, b| b.0.total_cmp(&a.0));
        let adjustment = |&at: &usize| {
            let column = Column {
                cells: believed[at].clone(),
                ..sheet.columns[at].clone()
            };
            let included: Vec<bool> = sheet.columns[at]
                .cells
                .iter()
                .map(Option::is_some)
                .collect();
            let (mut removal, mut confounded) = (Removal::default(), Vec::new());
            let left = |removal: &Removal| {
                spread(&column, &self.directions(sheet, removal, included.clone()))
            };
            let least = CONFOUNDED * left(&removal);
            for batch in (0..sheet.batches.len()).filter(|&batch| self.batches_shown[batch]) {
                removal.batches.push(batch);
                if left(&removal) < least {
                    confounded.extend(removal.batches.pop());
                }
            }
            let stronger = factors
                .iter()
                .map(|each| each.1)
                .take_while(|&other| other != at);
            for other in stronger.filter(|&other| self.scores[other].get().is_some()) {
                removal.columns.push(other);
                if left(&removal) < least {
                    removal.columns.pop();
                }
            }
            Adjustment {
                removal,
                included,
                confounded,
            }
        };
        Ok(active.par_iter().map(adjustment).collect())
    }
}

fn count(levels: &[usize]) -> usize {
    levels.iter().max().map_or(0, |last| last + 1)
}
