//! A reference's scores in a new study.
//!
//! They are `shift + gain * mean[class]` with normal noise, and the three unknowns are fitted without
//! the study's labels. They are held near those of the reference as far as its samples lie among the
//! reference's, so a batch from the same platform needs no samples to learn them from.

use ndarray::{Array1, Array2, ArrayView1, ArrayView2, Axis};

use super::classifier::{Learnt, PLAINLY, squared_distance};
use crate::numeric::groups::members;
use crate::numeric::kernels::{log_sum_exp, logistic};
use crate::posterior::Cell;

/// A study is near if its samples lie at most this multiple of the usual squared distance from the
/// reference's classes. The shift's variance is the second number times the square of the excess.
const NEAR: (f64, f64) = (2.0, 3.0);
/// The standard deviation of the gain, in a study that is not near.
const GAIN: f64 = 0.4;
/// In a study that is near, the reference's noise counts as this many samples.
const PRIOR_SAMPLES: f64 = 30.0;
const PASSES: usize = 12;
/// The chances that a sample, and that a whole class, is not what its record says.
const STRAY: f64 = 0.05;
/// The log odds that the classifier carries over to a study that is not near.
const CARRIES_OVER: f64 = 1.5;

/// What the reference says of a study's samples.
pub struct Transferred {
    /// Samples x classes: log densities, but for a constant.
    pub logs: Array2<f64>,
    /// The chance that they mislead about one sample.
    pub misleads: f64,
    /// Whether the samples lie among those of the reference.
    pub is_near: bool,
}

/// Nothing, if the classifier does not carry over to these rows of `x`.
pub fn transfer(
    learnt: &Learnt,
    x: ArrayView2<f32>,
    rows: &[usize],
    recorded: &[Cell],
) -> Option<Transferred> {
    let mut groups = members(recorded.iter().copied());
    if groups.is_empty() {
        return None;
    }
    groups.resize(learnt.means.nrows(), Vec::new());
    let study = Study {
        means: &learnt.means,
        scores: learnt.scores(x).select(Axis(0), rows),
        distance: learnt.distance(x, rows),
        groups,
    };
    let fits = study.starts().map(|start| study.fit(start));
    let fits = fits.map(|logs| (study.likelihood(&logs), logs));
    let (likelihood, mut logs) = fits.max_by(|a, b| a.0.total_cmp(&b.0))?;
    let mut misleads = learnt.misleads;
    if !study.is_near() {
        let odds = CARRIES_OVER + likelihood - study.unsplit();
        if odds.is_nan() || odds < 0.0 {
            return None;
        }
        misleads += 0.1 * logistic(-odds);
        study.allow_for_other_bounds(&mut logs);
    }
    logs.iter().all(|log| log.is_finite()).then(|| Transferred {
        is_near: study.is_near(),
        logs,
        misleads,
    })
}

struct Study<'a> {
    /// Classes x scores, in the reference.
    means: &'a Array2<f64>,
    /// Samples x scores.
    scores: Array2<f64>,
    distance: f64,
    /// The samples that are recorded as each class.
    groups: Vec<Vec<usize>>,
}

impl Study<'_> {
    fn is_near(&self) -> bool {
        self.distance <= NEAR.0
    }

    /// The scores sum to a constant, so they have one dimension fewer than there are classes.
    fn dimensions(&self) -> f64 {
        (self.means.nrows() - 1) as f64
    }

    /// The normal log density at a squared distance, but for a constant.
    fn density(&self, square: f64, variance: f64) -> f64 {
        -0.5 * (self.dimensions() * variance.ln() + square / variance)
    }

    /// The shares of the classes from which a fit may start: as they are recorded, and as they would
    /// be if the codes of the largest and the smallest class were exchanged.
    fn starts(&self) -> impl Iterator<Item = Array1<f64>> {
        let sizes = Array1::from_iter(self.groups.iter().map(|group| group.len() as f64));
        let mut by_size = Vec::from_iter((0..sizes.len()).filter(|&class| sizes[class] > 0.0));
        by_size.sort_by_key(|&class| self.groups[class].len());
        let shares = &sizes / sizes.sum();
        let mut mirrored = shares.clone();
        mirrored.swap(by_size[0], by_size[by_size.len() - 1]);
        let mirrored = (mirrored != shares).then_some(mirrored);
        [Some(shares), mirrored].into_iter().flatten()
    }

    /// Samples x classes: log densities, each under the shift that the other samples give. The
    /// transfer is fitted by expectation and maximisation, from these shares of the classes.
    fn fit(&self, shares: Array1<f64>) -> Array2<f64> {
        let (scores, count) = (&self.scores, self.scores.nrows() as f64);
        let shift_variance = NEAR.1 * (self.distance - 1.0).max(0.1).powi(2);
        let prior_samples = if self.is_near() { PRIOR_SAMPLES } else { 0.0 };
        let mut expected = Array2::zeros(scores.dim()) + shares.dot(self.means);
        let mut logs = Array2::zeros((scores.nrows(), self.means.nrows()));
        let (mut gain, mut variance) = (1.0, 1.0);
        let spread = |x: &Array2<f64>| x.var_axis(Axis(0), 0.0).sum();
        let squares_from = |score: Array1<f64>, gain: f64| {
            let of = |mean: ArrayView1<f64>| squared_distance(score.view(), (&mean * gain).view());
            self.means.map_axis(Axis(1), of)
        };
        if !self.is_near() {
            let between = shares.dot(&squares_from(expected.row(0).to_owned(), 1.0));
            gain = ((spread(scores) + 1.0) / (between + 1.0))
                .sqrt()
                .clamp(0.3, 2.0);
        }
        for _ in 0..PASSES {
            let residuals = scores - &(&expected * gain);
            let sum = residuals.sum_axis(Axis(0));
            let others = count - 1.0 + variance / shift_variance;
            let shift = &sum / (others + 1.0);
            let mut squares = 0.0;
            for (sample, score) in scores.outer_iter().enumerate() {
                let own = squares_from(&score - (&sum - &residuals.row(sample)) / others, gain)
                    .mapv(|square| self.density(square, variance * (1.0 + 1.0 / others)));
                let total = log_sum_exp(own.iter().copied());
                let chances = own.mapv(|log| (log - total).exp());
                squares += chances.dot(&squares_from(&score - &shift, gain));
                expected.row_mut(sample).assign(&chances.dot(self.means));
                logs.row_mut(sample).assign(&own);
            }
            variance =
                ((squares / self.dimensions() + prior_samples) / (count + prior_samples)).max(1.0);
            if !self.is_near() {
                let centred = &expected - &(expected.sum_axis(Axis(0)) / count);
                let prior = variance / GAIN.powi(2);
                gain = (((&centred * scores).sum() + prior) / (count * spread(&expected) + prior))
                    .max(0.1);
            }
        }
        logs
    }

    /// Classes x classes: the log likelihood that a recorded class is, as a whole, each class.
    fn as_classes(&self, logs: &Array2<f64>) -> Array2<f64> {
        let classes = self.groups.len();
        let any = logs.map_axis(Axis(1), |row| {
            log_sum_exp(row.iter().copied()) + (STRAY / classes as f64).ln()
        });
        Array2::from_shape_fn((classes, classes), |(class, other)| {
            let of = |&at: &usize| log_sum_exp([(1.0 - STRAY).ln() + logs[[at, other]], any[at]]);
            self.groups[class].iter().map(of).sum::<f64>()
        })
    }

    /// The log likelihood of the recorded samples' scores, if most classes are what they say.
    fn likelihood(&self, logs: &Array2<f64>) -> f64 {
        let of = |(class, row): (usize, ArrayView1<f64>)| {
            let prior = |other: usize| match other == class {
                true => 1.0 - STRAY,
                false => STRAY / self.dimensions(),
            };
            log_sum_exp((0..row.len()).map(|other| row[other] + prior(other).ln()))
        };
        self.as_classes(logs).outer_iter().enumerate().map(of).sum()
    }

    /// The same if they are one cloud, each given the rest.
    fn unsplit(&self) -> f64 {
        let count = self.scores.nrows() as f64;
        let centre = self.scores.sum_axis(Axis(0)) / count;
        let squares = (self.scores).map_axis(Axis(1), |row| squared_distance(row, centre.view()));
        let widening = count / (count - 1.0);
        let variance = (squares.sum() / (self.dimensions() * count)).max(1.0) * widening;
        let of = |&sample: &usize| self.density(squares[sample] * widening.powi(2), variance);
        self.groups.iter().flatten().map(of).sum()
    }

    /// Studies may draw the line between two classes differently. Only classes that trade places are
    /// an accident. Where several samples of any other look like a further class, that one counts too.
    fn allow_for_other_bounds(&self, logs: &mut Array2<f64>) {
        let (totals, classes) = (self.as_classes(logs), self.groups.len());
        let gain = |class: usize, other: usize| totals[[class, other]] - totals[[class, class]];
        let best_by = |score: &dyn Fn(usize) -> f64| {
            (0..classes).max_by(|&a, &b| score(a).total_cmp(&score(b)))
        };
        let as_read = logs.clone();
        for class in (0..classes).filter(|&class| self.groups[class].len() > 1) {
            let mutual = |other: usize| gain(class, other).min(gain(other, class));
            let meant = best_by(&mutual).filter(|&other| mutual(other) > 0.0);
            let meant = meant.unwrap_or(class);
            let seen = best_by(&|other| gain(class, other)).unwrap_or(class);
            if gain(class, seen) - gain(class, meant) > PLAINLY {
                let (mut column, theirs) = (logs.column_mut(meant), as_read.column(seen));
                column.zip_mut_with(&theirs, |own, &theirs| *own = own.max(theirs));
            }
        }
    }
}
