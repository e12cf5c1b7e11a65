//! The model of label errors: each label is wrong at one rate, and then names any other class.

use multiversion::multiversion;
use ndarray::{Array2, ArrayView1, AsArray, Axis, Ix2, s};

use crate::numeric::elementary::{exp, ln};

/// The prior on the error rate weighs as much as this many samples.
const PRIOR_WEIGHT: f64 = 16.0;
/// The prior's mean when the caller gives none. It is generous, because an estimate that starts low
/// stays low: the errors that it overlooks pass for overlap.
const USUAL_RATE: f64 = 0.1;
/// Near a half, the wrong labels could as well be the right ones.
const HIGHEST_RATE: f64 = 0.48;
/// When more labels than this disagree with a split, an unrecorded factor is likelier than errors.
const PLAUSIBLE_RATE: f64 = 0.3;

/// A Beta prior on the share of wrong labels.
#[derive(Clone, Copy)]
pub struct Prior {
    pub mean: f64,
}

impl Prior {
    pub fn new(expected: Option<f64>) -> Self {
        Self {
            mean: expected.unwrap_or(USUAL_RATE),
        }
    }

    /// The posterior mean of the rate.
    pub fn estimate<'a>(self, belief: impl AsArray<'a, f64, Ix2>, labels: &[usize]) -> f64 {
        let wrong = expected_errors(belief, labels) + PRIOR_WEIGHT * self.mean;
        (wrong / (labels.len() as f64 + PRIOR_WEIGHT)).clamp(1e-9, HIGHEST_RATE)
    }

    /// The largest share of labels that may be called wrong.
    pub fn limit(self) -> f64 {
        (1.5 * self.mean).clamp(PLAUSIBLE_RATE, HIGHEST_RATE)
    }

    /// How many times more often than usual the caller expects an error.
    pub fn odds(self) -> f64 {
        self.mean / USUAL_RATE
    }
}

/// The expected number of wrong labels.
pub fn expected_errors<'a>(belief: impl AsArray<'a, f64, Ix2>, labels: &[usize]) -> f64 {
    let belief = belief.into();
    labels
        .iter()
        .enumerate()
        .map(|(i, &label)| 1.0 - belief[(i, label)])
        .sum()
}

/// Class probabilities from expression alone, with the error rate that joins them to the labels.
pub struct Fit {
    /// Samples x classes.
    pub resemblance: Array2<f64>,
    pub error_rate: f64,
}

impl Fit {
    /// How many times likelier a label is when it is right than when it is one wrong class.
    fn trust(&self) -> f64 {
        (1.0 - self.error_rate) * (self.resemblance.ncols() - 1) as f64 / self.error_rate
    }

    /// The probability that `label` would be wrong on `sample`.
    pub fn doubt(&self, sample: usize, label: usize) -> f64 {
        let own = self.resemblance[(sample, label)];
        (1.0 - own) / (1.0 - own + own * self.trust())
    }

    /// Labelled samples x classes: the probability of each true class.
    pub fn belief(&self, labels: &[usize]) -> Array2<f64> {
        let belief = self.belief_by_class(labels);
        belief
            .slice(s![.., ..labels.len()])
            .t()
            .as_standard_layout()
            .into_owned()
    }

    /// [`Self::belief`] as classes x samples, with zeros for the unlabelled.
    pub fn belief_by_class(&self, labels: &[usize]) -> Array2<f64> {
        let (mut belief, trust) = (
            self.resemblance.t().as_standard_layout().into_owned(),
            self.trust(),
        );
        labels
            .iter()
            .enumerate()
            .for_each(|(i, &label)| belief[(label, i)] *= trust);
        let mut gains = belief.sum_axis(Axis(0)).mapv_into(f64::recip);
        gains.slice_mut(s![labels.len()..]).fill(0.0);
        belief * gains
    }

    /// How unsure expression leaves the first `samples`: the sum of their entropies.
    pub fn overlap(&self, samples: usize) -> f64 {
        let shares = self.resemblance.slice(s![..samples, ..]);
        entropy(shares.to_slice().expect("rows are contiguous"))
    }

    /// The log likelihood of the labels, less that from guessing by the class sizes.
    pub fn gain(&self, labels: &[usize]) -> f64 {
        let mut shares = vec![0.0; self.resemblance.ncols()];
        labels
            .iter()
            .for_each(|&label| shares[label] += 1.0 / labels.len() as f64);
        let each = labels.iter().enumerate().map(|(i, &label)| {
            let own = self.resemblance[(i, label)];
            ((1.0 - self.error_rate) * (own + (1.0 - own) / self.trust()) / shares[label]).ln()
        });
        each.sum()
    }
}

/// Turns log weights into probabilities in place, and returns the log of their sum.
pub fn softmax(logs: &mut [f64]) -> f64 {
    let top = logs.iter().copied().fold(f64::MIN, f64::max);
    logs.iter_mut()
        .for_each(|value| *value = (*value - top).exp());
    let sum: f64 = logs.iter().sum();
    logs.iter_mut().for_each(|value| *value /= sum);
    top + sum.ln()
}

/// [`softmax`] of each column of a row-major table.
#[multiversion(targets("x86_64+avx512f", "x86_64+avx2"))]
pub fn softmax_columns(logs: &mut Array2<f64>) {
    let width = logs.ncols();
    let logs = logs.as_slice_mut().expect("the table is row-major");
    let (mut tops, mut sums) = (vec![f64::MIN; width], vec![0.0; width]);
    for row in logs.chunks_exact(width) {
        tops.iter_mut()
            .zip(row)
            .for_each(|(top, log)| *top = top.max(*log));
    }
    for row in logs.chunks_exact_mut(width) {
        for ((value, top), sum) in row.iter_mut().zip(&tops).zip(&mut sums) {
            *value = exp(*value - top);
            *sum += *value;
        }
    }
    for row in logs.chunks_exact_mut(width) {
        row.iter_mut()
            .zip(&sums)
            .for_each(|(value, sum)| *value /= sum);
    }
}

#[multiversion(targets("x86_64+avx512f", "x86_64+avx2"))]
fn entropy(shares: &[f64]) -> f64 {
    let mut terms = shares.to_vec();
    for share in &mut terms {
        *share *= -ln(*share + 1e-300);
    }
    ndarray::aview1(&terms).sum()
}

/// The position of the first of the largest values, leaving out `except`.
pub fn argmax(values: ArrayView1<f64>, except: Option<usize>) -> usize {
    let allowed = (0..values.len())
        .rev()
        .filter(|&index| Some(index) != except);
    allowed
        .max_by(|&a, &b| values[a].total_cmp(&values[b]))
        .unwrap_or(0)
}

/// The position of the largest value in each row.
pub fn likeliest(table: &Array2<f64>) -> Vec<usize> {
    table
        .rows()
        .into_iter()
        .map(|row| argmax(row, None))
        .collect()
}
