//! The leading principal components of the samples, found without the labels.

use ndarray::{Array1, Array2, ArrayView2, ArrayViewMut2, Axis, s};

use super::cohort::Genes;
use crate::numeric::linalg::{add_product, product, symmetric_eigen};
use crate::{Job, Result};

/// Strong factors converge within these passes, and weak ones need not.
const PASSES: usize = 3;

/// Components in falling order of variance.
pub struct Factors {
    /// Sums of squares along each component.
    pub variances: Array1<f64>,
    /// Samples x components, orthonormal.
    pub scores: Array2<f64>,
}

/// At most `count` components of `genes` (genes x samples), by subspace iteration from the first
/// rows of `start`.
pub fn leading_factors(
    genes: ArrayView2<f32>,
    start: ArrayView2<f32>,
    count: usize,
    job: &Job,
) -> Result<Factors> {
    iterate(start, count, |basis| {
        let mut image = Array2::zeros(basis.raw_dim());
        add_image(basis, genes, image.view_mut());
        job.check().map(|()| image)
    })
}

/// As [`leading_factors`], on all of a cohort's genes. Their `kernel` saves reading them.
pub fn leading_factors_of_all(
    genes: &Genes,
    kernel: Option<&Array2<f32>>,
    start: ArrayView2<f32>,
    count: usize,
    job: &Job,
) -> Result<Factors> {
    iterate(start, count, |basis| match kernel {
        Some(kernel) => job.check().map(|()| product(basis, kernel.view())),
        None => genes.sum(
            basis.nrows(),
            |block, image| add_image(basis, block, image),
            job,
        ),
    })
}

/// `image_of` multiplies a basis (components x samples) by the Gram matrix of the samples.
fn iterate(
    start: ArrayView2<f32>,
    count: usize,
    image_of: impl Fn(ArrayView2<f32>) -> Result<Array2<f32>>,
) -> Result<Factors> {
    let mut factors = orthonormal(start.slice(s![..count.min(start.nrows()), ..]).t());
    for _ in 0..PASSES {
        let basis = factors.scores.mapv(|value| value as f32);
        factors = orthonormal(image_of(basis.t())?.t());
    }
    Ok(factors)
}

fn add_image(basis: ArrayView2<f32>, genes: ArrayView2<f32>, image: ArrayViewMut2<f32>) {
    add_product(image, 1.0, product(genes, basis.t()).t(), genes);
}

/// The left singular vectors of a tall matrix, with its singular values as the variances.
fn orthonormal(columns: ArrayView2<f32>) -> Factors {
    let columns = columns.mapv(f64::from);
    let none = || (Array1::zeros(0), Array2::zeros((columns.ncols(), 0)));
    let (squares, vectors) =
        symmetric_eigen(product(columns.t(), columns.view()).view()).unwrap_or_else(none);
    let noise = 1e-10 * squares.sum();
    let kept: Vec<usize> = (0..squares.len())
        .rev()
        .filter(|&i| squares[i] > noise)
        .collect();
    let variances = squares.select(Axis(0), &kept).mapv(f64::sqrt);
    let scores = product(columns.view(), vectors.select(Axis(1), &kept).view()) / &variances;
    Factors { variances, scores }
}
