//! One set of scores from many views, weighted by how well each explains the labels.

use ndarray::{Array2, Axis, s};
use rayon::prelude::*;

use super::mixture::{Mixture, Shape};
use super::noise::softmax;
use crate::numeric::linalg::product;
use crate::{Job, Result};

/// A view this much worse, in log likelihood, gets 1/e of the weight. Views are noisy and alike,
/// so an average of the good ones beats the best one.
const TEMPERATURE: f64 = 6.0;
/// Steps of EM for each view: enough to rank them.
const STEPS: usize = 6;

/// The weighted average of the views.
pub struct Blend {
    /// Samples x (classes − 1).
    pub scores: Array2<f64>,
    /// The log of the views' mean likelihood ratio for the labels, against guessing.
    pub evidence: f64,
}

/// `views` holds samples x classes for each.
pub fn blend(
    views: impl ParallelIterator<Item = Array2<f64>>,
    mixture: Mixture,
    job: &Job,
) -> Result<Blend> {
    let judged = views.map(|view| {
        let scores = contrasts(&view);
        let fit = mixture.fit(scores.view(), Shape::ROBUST, STEPS);
        // A mixture would also make use of a model that gets the classes backwards, by chance.
        let gain = match points_to_labels(&view, mixture.start) {
            true => fit.gain(mixture.labels),
            false => fit.gain(mixture.labels).min(0.0),
        };
        // Of two views that explain the labels equally well, the one with a gap between the
        // classes shows the errors, and the other hides them in its overlap.
        let overlap = fit.overlap(mixture.labels.len());
        job.check()
            .map(|()| (scores, gain, (gain - overlap) / TEMPERATURE))
    });
    let judged: Vec<(Array2<f64>, f64, f64)> = judged.collect::<Result<_>>()?;
    let (mut gains, mut weights): (Vec<f64>, Vec<f64>) =
        judged.iter().map(|view| (view.1, view.2)).unzip();
    softmax(&mut weights);
    let mut scores = Array2::zeros(judged[0].0.raw_dim());
    judged
        .iter()
        .zip(weights)
        .for_each(|(view, weight)| scores.scaled_add(weight, &view.0));
    let evidence = softmax(&mut gains) - (judged.len() as f64).ln();
    Ok(Blend { scores, evidence })
}

/// The views weighted by their correlation with `settled` (labelled samples x classes), for labels
/// that are no longer in doubt. A mixture would prefer a tight view that gets one sample wrong.
pub fn blend_settled(
    views: impl ParallelIterator<Item = Array2<f64>>,
    settled: &Array2<f64>,
) -> Array2<f64> {
    let (target, labelled) = (contrasts(settled), s![..settled.nrows(), ..]);
    let views: Vec<Array2<f64>> = views.map(|view| contrasts(&view)).collect();
    let weighted = views.into_iter().map(|scores| {
        let fitted = standardised(scores.slice(labelled).to_owned());
        let correlation = ((fitted * &target).sum() / target.len() as f64).clamp(0.0, 0.999);
        scores * (correlation / (1.0 - correlation)).powi(2)
    });
    standardised(
        weighted
            .reduce(|sum, scores| sum + scores)
            .expect("there are views"),
    )
}

fn points_to_labels(view: &Array2<f64>, given: &Array2<f64>) -> bool {
    let shares = given.sum_axis(Axis(0)) / given.nrows() as f64;
    ((given - &shares) * view.slice(s![..given.nrows(), ..])).sum() > 0.0
}

/// Class scores in an orthonormal basis of their differences, centred and of mean square 1.
fn contrasts(view: &Array2<f64>) -> Array2<f64> {
    let helmert = Array2::from_shape_fn((view.ncols(), view.ncols() - 1), |(class, contrast)| {
        let earlier = (contrast + 1) as f64;
        let entry = f64::from(class <= contrast) - earlier * f64::from(class == contrast + 1);
        entry / (earlier * (earlier + 1.0)).sqrt()
    });
    standardised(product(view.view(), helmert.view()))
}

/// Centres the columns, and scales them together to a mean square of 1.
pub fn standardised(mut scores: Array2<f64>) -> Array2<f64> {
    scores -= &(scores.sum_axis(Axis(0)) / scores.nrows() as f64);
    let spread = (scores.fold(0.0, |sum, score| sum + score * score) / scores.len() as f64).sqrt();
    scores / (spread + 1e-12)
}
