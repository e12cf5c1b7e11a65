//! Views: out-of-fold class scores from ridge models on different sets of genes.
//!
//! Sex lies in five genes and tissue in thousands, and strong factors can hide either, so no single
//! view serves.

mod selection;

use ndarray::{Array2, ArrayView2, ArrayViewMut2, Axis, s};
use rayon::prelude::*;

use super::cohort::{Cohort, gather};
use super::covariates::Adjustment;
use super::factors::{Factors, leading_factors_of_all};
use super::folds::{Fold, folds};
use super::ranking::{largest, rank};
use super::ridge::{self, Predictions};
use super::scores::Scores;
use crate::numeric::gram::mirror_lower;
use crate::numeric::linalg::{add_lower_gram, add_product};
use crate::{Job, Result};
pub use selection::Selection;

/// Genes chosen for each class, in the views that choose them by the labels.
const SELECTED: [usize; 5] = [4, 16, 64, 256, 1024];
/// No view takes more selected genes than this, however many classes there are.
const MOST_SELECTED: usize = 1536;
/// The views on the most variable genes. Clusters are also sought in the last size, views are not.
pub const VARIABLE: [usize; 3] = [10, 100, 1000];
/// In the damped views a gene's weight falls with this power of its rank, so that the best keep
/// their say. The others weigh all alike, which suits a broad difference.
const RANK_DECAY: f32 = 0.3;
/// Factors that are damped in half of the views, and at most one for every four samples.
const FACTORS: usize = 8;
/// Above this many samples the view on all genes is left out: its cost grows with their square,
/// and so many samples choose their genes well.
pub const ALL_GENES_UP_TO: usize = 600;

/// The parts of the views that no label changes.
pub struct Views<'a> {
    cohort: &'a Cohort,
    folds: Vec<Fold>,
    /// The most variable genes, in falling order, with the weights that restore their own scale.
    most_variable: Vec<(usize, f32)>,
    /// The leading factors of all genes.
    pub factors: Factors,
    /// The Gram matrix of all genes.
    kernel: Option<Array2<f32>>,
    /// The genes as they are, and with the leading factors damped.
    lenses: [Lens; 2],
}

/// A label-free transformation of the genes, under which they are ranked and fitted.
struct Lens {
    damping: Option<Adjustment>,
    /// The weight of a selected gene, by its rank.
    weights: Vec<f32>,
    /// Folds x genes: sums of squares over each fold's training samples.
    totals: Array2<f32>,
}

impl<'a> Views<'a> {
    pub fn new(cohort: &'a Cohort, all_genes_up_to: usize, job: &Job) -> Result<Self> {
        let folds = folds(cohort);
        let order = largest(cohort.spread.view(), VARIABLE[2]);
        let weighted = |&gene: &usize| (gene, cohort.spread[gene] / cohort.spread[order[0]]);
        let most_variable: Vec<_> = order.iter().map(weighted).collect();
        let count = FACTORS.min(cohort.len() / 4) + 1;
        let kernel = (cohort.len() <= all_genes_up_to).then(|| kernel(cohort, job));
        let kernel = kernel.transpose()?;
        let start = cohort
            .genes
            .weighted(most_variable.iter().copied().take(count));
        let factors =
            leading_factors_of_all(&cohort.genes, kernel.as_ref(), start.view(), count, job)?;
        let lenses = Lens::both(cohort, &folds, Adjustment::damping(&factors), job)?;
        Ok(Self {
            cohort,
            folds,
            most_variable,
            factors,
            kernel,
            lenses,
        })
    }

    /// Genes x samples: the most variable genes on their own scale, most variable first.
    pub fn variable(&self) -> Array2<f32> {
        self.cohort
            .genes
            .weighted(self.most_variable.iter().copied())
    }

    /// Every view's scores, from models fitted to `belief` (labelled samples x classes).
    pub fn scores(&self, belief: ArrayView2<f64>, job: &Job) -> Result<Scores> {
        let (classes, padded) = (belief.ncols(), self.cohort.padded(belief));
        let (targets, expected) = self.targets(&padded);
        let cross = self.cross(targets.view(), job)?;
        job.plan(self.folds.len());
        let by_fold = self.folds.par_iter().enumerate().map(|(index, fold)| {
            let target = gather(
                targets
                    .slice(s![index * classes..(index + 1) * classes, ..])
                    .t(),
                &fold.train,
            );
            let by_lens = self.lenses.par_iter().enumerate().map(|(number, lens)| {
                let first = (number * self.folds.len() + index) * classes;
                self.on_selected(
                    lens,
                    index,
                    &padded,
                    target.view(),
                    cross.slice(s![first..first + classes, ..]),
                    job,
                )
            });
            let mut predictions = by_lens.collect::<Result<Vec<_>>>()?.concat();
            predictions.extend(self.label_free(fold, target.view(), job)?);
            job.step().map(|()| predictions)
        });
        let by_fold: Vec<Predictions> = by_fold.collect::<Result<_>>()?;
        let assemble = |view: usize| {
            let mut scores = Array2::zeros((self.cohort.len(), classes));
            for (fold, predictions) in self.folds.iter().zip(&by_fold) {
                for (&i, row) in fold.test.iter().zip(predictions[view].rows()) {
                    scores
                        .row_mut(i)
                        .zip_mut_with(&row, |score, &value| *score = f64::from(value));
                }
            }
            scores
        };
        Ok(Scores::new(
            (0..by_fold[0].len())
                .into_par_iter()
                .map(assemble)
                .collect(),
            belief,
            expected,
        ))
    }

    /// The products of `targets` with the genes, and below them those with the damped genes.
    fn cross(&self, targets: ArrayView2<f32>, job: &Job) -> Result<Array2<f32>> {
        let damping = self.lenses[1]
            .damping
            .as_ref()
            .expect("the second lens damps");
        let effects = damping.effects(targets);
        let fill = |genes: Array2<f32>, cross: ArrayViewMut2<f32>| {
            let (mut plain, mut damped) = cross.split_at(Axis(0), targets.nrows());
            add_product(plain.view_mut(), 1.0, targets, genes.t());
            damped.assign(&plain);
            damping.remove_from_cross(effects.view(), genes.view(), damped);
        };
        self.cohort.genes.tabulate(2 * targets.nrows(), fill, job)
    }

    /// (Folds · classes) x samples of training targets, and samples x classes of the shares that
    /// each sample's fold expects in its batch.
    fn targets(&self, belief: &Array2<f32>) -> (Array2<f32>, Array2<f64>) {
        let (classes, samples) = belief.dim();
        let mut targets = Array2::zeros((self.folds.len() * classes, samples));
        let mut expected = Array2::zeros((samples, classes));
        for (fold, mut target) in self
            .folds
            .iter()
            .zip(targets.axis_chunks_iter_mut(Axis(0), classes))
        {
            let mut residual = belief.clone();
            fold.adjustment.remove_from(residual.view_mut());
            for class in 0..classes {
                fold.train
                    .iter()
                    .for_each(|&i| target[(class, i)] = residual[(class, i)]);
                fold.test.iter().for_each(|&i| {
                    expected[(i, class)] = f64::from(belief[(class, i)] - residual[(class, i)])
                });
            }
        }
        (targets, expected)
    }

    /// `cross` is classes x genes: the product of the lens's genes with `target`.
    fn on_selected(
        &self,
        lens: &Lens,
        index: usize,
        belief: &Array2<f32>,
        target: ArrayView2<f32>,
        cross: ArrayView2<f32>,
        job: &Job,
    ) -> Result<Predictions> {
        let fold = &self.folds[index];
        let shares =
            gather(belief.t(), &fold.train).sum_axis(Axis(0)) / fold.train.len().max(1) as f32;
        let lists = if shares.len() == 2 { 1 } else { shares.len() };
        let sizes = at_most(
            SELECTED.map(|size| size * lists),
            self.cohort.genes.len().min(MOST_SELECTED),
        );
        let totals = lens.totals.row(index).to_owned();
        let ranking = rank(
            cross,
            target,
            shares.view(),
            totals,
            lists,
            sizes[sizes.len() - 1],
        );
        let weighted =
            |(&gene, weight): (&usize, &f32)| (gene, weight / ranking.within[gene].sqrt());
        let chosen: Vec<_> = ranking
            .genes
            .iter()
            .zip(&lens.weights)
            .map(weighted)
            .collect();
        let damped = lens
            .damping
            .as_ref()
            .map(|damping| damping.then(&fold.adjustment));
        let adjustment = damped.as_ref().unwrap_or(&fold.adjustment);
        let genes = Selection::new(&self.cohort.genes, &chosen, adjustment, job)?;
        ridge::on_genes(&genes, &sizes, fold, target, job)
    }

    fn label_free(&self, fold: &Fold, target: ArrayView2<f32>, job: &Job) -> Result<Predictions> {
        let sizes = at_most(VARIABLE[..2].iter().copied(), self.most_variable.len());
        let chosen = &self.most_variable[..sizes[sizes.len() - 1]];
        let genes = Selection::new(&self.cohort.genes, chosen, &fold.adjustment, job)?;
        let mut predictions = ridge::on_genes(&genes, &sizes, fold, target, job)?;
        predictions.extend(
            self.kernel
                .iter()
                .flat_map(|kernel| ridge::on_kernel(kernel, fold, target)),
        );
        Ok(predictions)
    }
}

impl Lens {
    /// The plain lens and the damped one, from one pass over the genes.
    fn both(cohort: &Cohort, folds: &[Fold], damping: Adjustment, job: &Job) -> Result<[Self; 2]> {
        let mut trains = Array2::zeros((folds.len(), cohort.len()));
        for (fold, mut row) in folds.iter().zip(trains.rows_mut()) {
            fold.train.iter().for_each(|&i| row[i] = 1.0);
        }
        let add_squares = |genes: Array2<f32>, totals: ArrayViewMut2<f32>| {
            add_product(
                totals,
                1.0,
                trains.view(),
                genes.mapv_into(|value| value * value).t(),
            );
        };
        let fill = |mut genes: Array2<f32>, totals: ArrayViewMut2<f32>| {
            let (plain, damped) = totals.split_at(Axis(0), folds.len());
            add_squares(genes.clone(), plain);
            damping.remove_from(genes.view_mut());
            add_squares(genes, damped);
        };
        let totals = cohort.genes.tabulate(2 * folds.len(), fill, job)?;
        let (plain, damped) = totals.view().split_at(Axis(0), folds.len());
        Ok([
            Self::new(None, 0.0, plain),
            Self::new(Some(damping), RANK_DECAY, damped),
        ])
    }

    fn new(damping: Option<Adjustment>, decay: f32, totals: ArrayView2<f32>) -> Self {
        let weight = |place: usize| (place as f32 + 10.0).powf(-decay);
        Self {
            damping,
            weights: (0..MOST_SELECTED).map(weight).collect(),
            totals: totals.to_owned(),
        }
    }
}

fn kernel(cohort: &Cohort, job: &Job) -> Result<Array2<f32>> {
    let mut kernel = cohort.genes.sum(
        cohort.len(),
        |genes, sum| add_lower_gram(sum, genes.t()),
        job,
    )?;
    mirror_lower(&mut kernel);
    Ok(kernel)
}

/// Rising sizes, cut to `limit`, each once.
pub fn at_most(sizes: impl IntoIterator<Item = usize>, limit: usize) -> Vec<usize> {
    let mut sizes: Vec<usize> = sizes.into_iter().map(|size| size.min(limit)).collect();
    sizes.dedup();
    sizes
}
