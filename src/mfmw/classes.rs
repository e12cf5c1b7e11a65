//! The samples of each class.

use ndarray::ArrayView2;

use super::moments::Moments;
use crate::error::Result;
use crate::error::require;
use crate::svm;

/// Some rows of a matrix, by class and in rising order. Neither class is empty.
#[derive(Debug, Clone)]
pub(crate) struct Classes {
    pub(super) negative: Vec<usize>,
    pub(super) positive: Vec<usize>,
}

impl Classes {
    pub fn of(x: ArrayView2<f64>, signs: &[f64]) -> Result<Self> {
        svm::require_signs(x.nrows(), signs)?;
        require!(x.ncols() > 0, "the matrix has no genes");
        let (positive, negative) = (0..signs.len()).partition(|&i| signs[i] > 0.0);
        Ok(Self { negative, positive })
    }

    pub(super) fn len(&self) -> usize {
        self.negative.len() + self.positive.len()
    }

    /// The rows in rising order, each with its sign.
    pub(super) fn members(&self) -> Vec<(usize, f64)> {
        let negative = self.negative.iter().map(|&i| (i, -1.0));
        let positive = self.positive.iter().map(|&i| (i, 1.0));
        let mut members: Vec<_> = negative.chain(positive).collect();
        members.sort_by_key(|&(i, _)| i);
        members
    }

    pub fn without(&self, samples: &[usize]) -> Self {
        let mut rest = self.clone();
        rest.negative.retain(|i| !samples.contains(i));
        rest.positive.retain(|i| !samples.contains(i));
        rest
    }

    /// The moments of the negative and the positive class, unless a value is unusable.
    pub(super) fn moments(&self, x: ArrayView2<f64>) -> Option<[Moments; 2]> {
        let moments = [&self.negative, &self.positive].map(|rows| Moments::of(x, rows));
        moments.iter().all(Moments::is_sound).then_some(moments)
    }
}
