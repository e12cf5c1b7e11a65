//! The wrappers: classifiers that judge a set of genes.
//!
//! Each gives a decision value, whose sign is the predicted class. Zero predicts +1.

use ndarray::{ArrayView1, ArrayView2, Axis};

use super::classes::Classes;
use super::matrix::unusable;
use super::moments::{Moments, snr};
use super::settings::{Settings, Wrapper};
use crate::error::Result;
use crate::error::{require, require_finite};
use crate::numeric::linalg::parallel_product;
use crate::svm;
use crate::threads::Job;

/// Naive Bayes adds this share of a gene's overall variance to that within each class, so that a
/// class without spread has a finite likelihood.
const VARIANCE_SMOOTHING: f64 = 1e-9;

impl Wrapper {
    /// Trains on all genes of `x`, and gives the decision value for each row of `new`.
    pub(crate) fn decisions(
        self,
        x: ArrayView2<f64>,
        signs: &[f64],
        new: ArrayView2<f64>,
        settings: &Settings,
        job: &Job,
    ) -> Result<Vec<f64>> {
        let classes = settings.classes_of(x, signs)?;
        let (genes, given) = (x.ncols(), new.ncols());
        require!(
            given == genes,
            "the training samples have {genes} genes but the new ones have {given}"
        );
        require_finite(new)?;
        let models = GeneModels::fit(x.as_standard_layout().view(), &classes)?;
        let sum = |start: f64, term: fn(&GeneModel, f64) -> f64| {
            let total = |sample: ArrayView1<f64>| {
                let terms = models.genes.iter().zip(sample);
                job.check()?;
                Ok(terms.fold(start, |sum, (gene, &value)| sum + term(gene, value)))
            };
            new.rows()
                .into_iter()
                .map(total)
                .collect::<Result<Vec<_>>>()
        };
        let decisions = match self {
            Self::WeightedVoting => sum(0.0, GeneModel::vote)?,
            Self::NaiveBayes => sum(models.prior_log_odds, GeneModel::log_odds)?,
            Self::Knn => knn_decisions(x, signs, new, settings.k, job)?,
            Self::Svm => svm_decisions(x, signs, new, settings.c, job)?,
        };
        match decisions.iter().all(|decision| decision.is_finite()) {
            true => Ok(decisions),
            false => Err(unusable(new)),
        }
    }
}

/// The doubles that [`Wrapper::decisions`] holds at its peak, for `new` samples: k-NN's shifted
/// copies and their products, or the SVM's fit.
pub fn wrapper_doubles(size: svm::Size, new: usize) -> usize {
    (size.matrix() + new * (size.genes + size.samples)).max(svm::train_doubles(size))
}

/// What weighted voting and naive Bayes know of one gene. Pairs hold the negative class first.
pub(super) struct GeneModel {
    snr: f64,
    means: [f64; 2],
    precisions: [f64; 2],
    log_density_ratio: f64,
}

impl GeneModel {
    fn new([negative, positive]: &[Moments; 2], gene: usize, snr: f64) -> Self {
        let counts = [negative.count as f64, positive.count as f64];
        let means = [negative.means[gene], positive.means[gene]];
        let squares = [negative.squares[gene], positive.squares[gene]];
        let samples = counts[0] + counts[1];
        let between = (means[1] - means[0]).powi(2) * (counts[0] * counts[1] / samples);
        let floor = VARIANCE_SMOOTHING * (squares[0] + squares[1] + between) / samples;
        let (precisions, log_density_ratio) = if floor.is_normal() {
            let [down, up] = [0, 1].map(|class| (squares[class] / counts[class] + floor).recip());
            ([down, up], 0.5 * (up / down).ln())
        } else {
            ([0.0; 2], 0.0)
        };
        Self {
            snr,
            means,
            precisions,
            log_density_ratio,
        }
    }

    /// The gene's term in weighted voting.
    #[inline(always)]
    pub fn vote(&self, value: f64) -> f64 {
        self.snr * (value - (self.means[0] + self.means[1]) / 2.0)
    }

    /// The gene's term in naive Bayes.
    #[inline(always)]
    pub fn log_odds(&self, value: f64) -> f64 {
        let misfit = |class: usize| self.precisions[class] * (value - self.means[class]).powi(2);
        self.log_density_ratio + 0.5 * (misfit(0) - misfit(1))
    }
}

/// The two wrappers whose decision is a sum over genes.
pub(super) struct GeneModels {
    pub genes: Vec<GeneModel>,
    pub prior_log_odds: f64,
}

impl GeneModels {
    pub fn fit(x: ArrayView2<f64>, classes: &Classes) -> Result<Self> {
        let moments = classes.moments(x).ok_or_else(|| unusable(x))?;
        let [negative, positive] = &moments;
        let model = |(gene, snr)| GeneModel::new(&moments, gene, snr);
        let ratios = snr(negative, positive).into_iter();
        Ok(Self {
            genes: ratios.enumerate().map(model).collect(),
            prior_log_odds: (positive.count as f64 / negative.count as f64).ln(),
        })
    }

    /// All that the genes vote on a sample in weighted voting, for either class.
    pub fn turnout(&self, sample: ArrayView1<f64>) -> f64 {
        let terms = self.genes.iter().zip(sample);
        terms.map(|(gene, &value)| gene.vote(value).abs()).sum()
    }
}

/// The mean sign of the `k` nearest neighbours, given as (distance, sample). If there are fewer,
/// all vote, except the furthest when that would allow a draw.
pub(super) fn nearest_vote(neighbours: &mut [(f64, usize)], signs: &[f64], k: usize) -> f64 {
    let k = k.min(neighbours.len());
    let k = k - usize::from(k.is_multiple_of(2));
    neighbours.select_nth_unstable_by(k - 1, |a, b| a.0.total_cmp(&b.0).then(a.1.cmp(&b.1)));
    neighbours[..k].iter().map(|&(_, i)| signs[i]).sum::<f64>() / k as f64
}

fn knn_decisions(
    x: ArrayView2<f64>,
    signs: &[f64],
    new: ArrayView2<f64>,
    k: usize,
    job: &Job,
) -> Result<Vec<f64>> {
    // Measuring from a sample, not the mean, keeps whole numbers whole and their ties exact.
    let (x, new) = (&x - &x.row(0), &new - &x.row(0));
    let norms = x.map_axis(Axis(1), |sample| sample.dot(&sample));
    let products = parallel_product(new.view(), x.t(), job)?;
    let vote = |products: ArrayView1<f64>| {
        // A new sample's own norm is the same in all its distances, so it is left out.
        let distances = norms.iter().zip(products).map(|(norm, p)| norm - 2.0 * p);
        let mut neighbours: Vec<_> = distances.zip(0..).collect();
        match neighbours.iter().all(|(distance, _)| distance.is_finite()) {
            true => nearest_vote(&mut neighbours, signs, k),
            false => f64::NAN,
        }
    };
    Ok(products.rows().into_iter().map(vote).collect())
}

fn svm_decisions(
    x: ArrayView2<f64>,
    signs: &[f64],
    new: ArrayView2<f64>,
    c: f64,
    job: &Job,
) -> Result<Vec<f64>> {
    let model = svm::train(x, signs, c, job)?;
    svm::require_converged(model.converged)?;
    let decide = |sample: ArrayView1<f64>| model.weights.dot(&sample) + model.bias;
    Ok(new.rows().into_iter().map(decide).collect())
}
