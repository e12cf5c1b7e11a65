//! The intercept and the batches, and their removal by least squares on chosen samples.

use std::collections::HashMap;

use ndarray::{Array2, ArrayView2, ArrayViewMut2, Axis, concatenate};

use super::factors::Factors;
use crate::numeric::linalg::{add_product, positive_definite_inverse, product};

/// Makes the redundant indicator columns solvable, and gives a batch that a fold lacks no effect.
const BATCH_RIDGE: f64 = 1e-4;

/// Covariates x samples: a row of ones, then an indicator for each batch of two or more.
pub struct Covariates(Array2<f64>);

/// The regression of anything on the covariates, fitted on some samples and applied to all.
pub struct Adjustment {
    covariates: Array2<f32>,
    /// Samples x covariates; zero for the samples that the fit did not see.
    coefficients: Array2<f32>,
}

impl Covariates {
    /// `factors` holds a level for each input row, and `rows` the input row of each sample.
    pub fn new(factors: &[Vec<usize>], rows: &[usize]) -> Self {
        let mut table = Array2::ones((1, rows.len()));
        for factor in factors {
            let mut sizes = HashMap::new();
            rows.iter()
                .for_each(|&row| *sizes.entry(factor[row]).or_insert(0) += 1);
            for &row in rows {
                // Centring a batch of one would erase its sample.
                if sizes
                    .remove(&factor[row])
                    .is_some_and(|size| (2..rows.len()).contains(&size))
                {
                    let inside = rows
                        .iter()
                        .map(|&other| f64::from(factor[other] == factor[row]));
                    let inside = ndarray::Array1::from_iter(inside);
                    table
                        .push_row(inside.view())
                        .expect("one entry for each sample");
                }
            }
        }
        Self(table)
    }

    /// Whether there is more than the intercept.
    pub fn has_batches(&self) -> bool {
        self.0.nrows() > 1
    }

    /// These covariates and the rows of `more`.
    pub fn with(&self, more: Array2<f32>) -> Self {
        Self(concatenate![Axis(0), self.0, more.mapv(f64::from)])
    }

    /// Fits on the first `count` samples.
    pub fn fit_first(&self, count: usize) -> Adjustment {
        self.fit(&(0..count).collect::<Vec<_>>())
    }

    /// Fits on the samples in `train`.
    pub fn fit(&self, train: &[usize]) -> Adjustment {
        let mut seen = Array2::zeros(self.0.raw_dim());
        train
            .iter()
            .for_each(|&i| seen.column_mut(i).assign(&self.0.column(i)));
        let mut normal = product(seen.view(), seen.t());
        normal[(0, 0)] = normal[(0, 0)].max(1.0);
        normal
            .diag_mut()
            .iter_mut()
            .skip(1)
            .for_each(|entry| *entry += BATCH_RIDGE);
        let inverse =
            positive_definite_inverse(normal.view()).expect("the ridge makes it definite");
        Adjustment {
            covariates: self.0.mapv(|value| value as f32),
            coefficients: product(seen.t(), inverse.view()).mapv(|value| value as f32),
        }
    }
}

impl Adjustment {
    /// Shrinks each factor until it is no stronger than the last one.
    pub fn damping(factors: &Factors) -> Self {
        let weakest = factors.variances.last().copied().unwrap_or(0.0);
        let removed = factors
            .variances
            .mapv(|variance| 1.0 - (weakest / variance).sqrt());
        Self {
            covariates: factors.scores.t().mapv(|value| value as f32),
            coefficients: (&factors.scores * &removed).mapv(|value| value as f32),
        }
    }

    /// The adjustment that has the effect of this one and then `next`.
    pub fn then(&self, next: &Self) -> Self {
        let overlap = product(self.covariates.view(), next.coefficients.view());
        let later = &next.coefficients - &product(self.coefficients.view(), overlap.view());
        Self {
            covariates: concatenate![Axis(0), self.covariates, next.covariates],
            coefficients: concatenate![Axis(1), self.coefficients, later],
        }
    }

    /// The samples that it applies to.
    pub fn samples(&self) -> usize {
        self.covariates.ncols()
    }

    /// The degrees of freedom that it takes.
    pub fn rank(&self) -> f64 {
        f64::from((&self.covariates * &self.coefficients.t()).sum())
    }

    /// Rows x covariates: how much of each covariate is removed from each of the `rows`.
    pub fn effects(&self, rows: ArrayView2<f32>) -> Array2<f32> {
        product(rows, self.coefficients.view())
    }

    /// Turns `cross`, the product of some rows with `genes`, into that of their residuals, given the
    /// rows' `effects`. With few covariates that is quicker than another product.
    pub fn remove_from_cross(
        &self,
        effects: ArrayView2<f32>,
        genes: ArrayView2<f32>,
        cross: ArrayViewMut2<f32>,
    ) {
        add_product(
            cross,
            -1.0,
            effects,
            product(genes, self.covariates.t()).t(),
        );
    }

    /// [`Self::remove_from`] for the columns of some `samples`, given the whole rows' `effects`.
    pub fn remove_from_some(
        &self,
        effects: ArrayView2<f32>,
        samples: &[usize],
        rows: ArrayViewMut2<f32>,
    ) {
        let shape = (self.covariates.nrows(), samples.len());
        let covariates =
            Array2::from_shape_fn(shape, |(row, at)| self.covariates[(row, samples[at])]);
        add_product(rows, -1.0, effects, covariates.view());
    }

    /// Replaces each row of a matrix with one column for each sample by its residual.
    pub fn remove_from(&self, rows: ArrayViewMut2<f32>) {
        let effects = self.effects(rows.view());
        add_product(rows, -1.0, effects.view(), self.covariates.view());
    }
}
