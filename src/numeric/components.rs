//! Principal components: exact for a small matrix, and by subspace iteration for a large one.

use ndarray::{Array1, Array2, ArrayView2, Axis};

use super::batches::Batches;
use super::gram::gram;
use super::linalg::{parallel_product, product, symmetric_eigen, whitening};
use crate::error::Result;
use crate::threads::Job;

/// A component with less than this share of the largest variance is single-precision rounding.
const NEGLIGIBLE: f64 = 1e-6;

/// The leading eigenvectors and eigenvalues of `X Xᵀ`.
#[derive(Clone)]
pub struct Components {
    /// Samples x components, orthonormal and free of the batches.
    pub vectors: Array2<f64>,
    /// Falling.
    pub values: Array1<f64>,
    /// The sum of the eigenvalues that were left out.
    pub rest: f64,
}

impl Components {
    /// At most `rank` components of `x`, from which `batches` have been removed.
    pub fn new(x: ArrayView2<f32>, batches: &Batches, rank: usize, job: &Job) -> Result<Self> {
        let (samples, columns) = x.dim();
        // Iterating costs about as much as an exact answer of this size.
        let exact = rank + rank / 2;
        let (vectors, values, total) = if samples <= columns.min(exact) {
            let mut kernel = gram(x, job)?.mapv(f64::from);
            batches.remove(kernel.view_mut());
            batches.remove(kernel.view_mut().reversed_axes());
            let (vectors, values) = leading(kernel.view(), rank);
            (vectors, values, kernel.diag().sum())
        } else {
            let mut scores = match columns <= exact {
                true => x.mapv(f64::from),
                false => sketch(x, rank, job)?,
            };
            batches.remove(scores.view_mut());
            let (axes, values) = leading(gram(scores.t(), job)?.view(), rank);
            let axes = axes / values.sqrt();
            let total = x.outer_iter().map(|row| f64::from(row.dot(&row))).sum();
            (
                parallel_product(scores.view(), axes.view(), job)?,
                values,
                total,
            )
        };
        let rest = (total - values.sum()).max(0.0);
        Ok(Self {
            vectors,
            values,
            rest,
        })
    }

    /// Samples x components: each sample's coordinates.
    pub fn scores(&self) -> Array2<f64> {
        &self.vectors * &self.values.sqrt()
    }
}

/// The largest eigenvalues of a symmetric matrix that are not negligible, with their vectors.
fn leading(a: ArrayView2<f64>, rank: usize) -> (Array2<f64>, Array1<f64>) {
    let Some((values, vectors)) = symmetric_eigen(a) else {
        return (Array2::zeros((a.nrows(), 0)), Array1::zeros(0));
    };
    let floor = NEGLIGIBLE * values.fold(f64::MIN_POSITIVE, |a, &b| a.max(b));
    let falling = (0..values.len()).rev().take(rank);
    let kept: Vec<usize> = falling.filter(|&at| values[at] > floor).collect();
    let vectors = Array2::from_shape_fn((a.nrows(), kept.len()), |(i, k)| vectors[(i, kept[k])]);
    (vectors, values.select(Axis(0), &kept))
}

/// `x` on `rank` orthonormal axes that hold most of its variance.
///
/// The iteration starts from evenly spaced rows, so it is exact when the rank reaches their number.
fn sketch(x: ArrayView2<f32>, rank: usize, job: &Job) -> Result<Array2<f64>> {
    let spaced: Vec<usize> = (0..rank).map(|at| at * x.nrows() / rank).collect();
    let scores = parallel_product(x, x.select(Axis(0), &spaced).t(), job)?.mapv(f64::from);
    let scores = product(
        scores.view(),
        whitening(gram(scores.t(), job)?, 1e-13).view(),
    );
    let axes = parallel_product(x.t(), scores.mapv(|each| each as f32).view(), job)?;
    let scores = parallel_product(x, axes.view(), job)?.mapv(f64::from);
    let whitening = whitening(gram(axes.t(), job)?.mapv(f64::from), NEGLIGIBLE);
    Ok(product(scores.view(), whitening.view()))
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Five strong directions over faint noise, centred.
    fn study(samples: usize, genes: usize) -> (Array2<f32>, Batches) {
        let wave = |a: usize, b: usize| ((a * a * 31 + b * b * 17 + a * b * 7) as f32).sin();
        let mut x = Array2::from_shape_fn((samples, genes), |(i, j)| {
            (0..5).map(|k| wave(i, k) * wave(k + 9, j)).sum::<f32>() + 0.01 * wave(i + 3, j)
        });
        let batches = Batches::new(vec![true; samples], &[]);
        batches.remove(x.view_mut());
        (x, batches)
    }

    #[test]
    fn the_primal_the_dual_and_the_iteration_agree() {
        let job = Job::new(2).unwrap();
        for (samples, genes) in [(40, 60), (60, 40)] {
            let (x, batches) = study(samples, genes);
            let (_, exact) = leading(x.dot(&x.t()).mapv(f64::from).view(), 5);
            for rank in [12, 64] {
                let found = Components::new(x.view(), &batches, rank, &job).unwrap();
                for (a, b) in found.values.iter().zip(&exact) {
                    assert!((a / b - 1.0).abs() < 1e-4, "{a} against {b}");
                }
                let products = found.vectors.t().dot(&found.vectors);
                let error = products - Array2::<f64>::eye(found.values.len());
                assert!(error.iter().all(|each| each.abs() < 1e-8));
            }
        }
    }
}
