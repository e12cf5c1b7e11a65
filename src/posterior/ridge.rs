//! Ridge regression inside one fold, on nested lists of genes or on a kernel.
//!
//! For targets `T` and training samples `Z`, both free of the covariates, the weights minimise
//! `‖T − Z W‖² + r · mean‖z‖² · ‖W‖²` for each `r` in [`RIDGES`].

use ndarray::{Array2, ArrayView2, Axis, s};

use super::cohort::gather;
use super::folds::Fold;
use super::views::Selection;
use crate::numeric::linalg::{add_lower_gram, add_product, product, ridge_solve};
use crate::{Job, Result};

/// Multiples of the training samples' mean squared length.
const RIDGES: [f32; 2] = [0.1, 1.0];
/// Training samples whose values are held at a time.
const CHUNK: usize = 1024;

/// Test samples x classes, for each model in turn.
pub type Predictions = Vec<Array2<f32>>;

/// Fits the first `size` of the `genes` for each of the rising `sizes`. `target` has a row for each
/// training sample.
pub fn on_genes(
    genes: &Selection,
    sizes: &[usize],
    fold: &Fold,
    target: ArrayView2<f32>,
    job: &Job,
) -> Result<Predictions> {
    let (few, many) = sizes.split_at(sizes.partition_point(|&size| size < fold.train.len()));
    let mut predictions = primal(genes, few, fold, target, job)?;
    predictions.extend(dual(genes, many, fold, target, job)?);
    Ok(predictions)
}

/// For fewer genes than samples.
fn primal(
    genes: &Selection,
    sizes: &[usize],
    fold: &Fold,
    target: ArrayView2<f32>,
    job: &Job,
) -> Result<Predictions> {
    let Some(&most) = sizes.last() else {
        return Ok(Vec::new());
    };
    let mut scatter = Array2::zeros((most, most));
    let mut cross = Array2::zeros((most, target.ncols()));
    for (samples, target) in fold
        .train
        .chunks(CHUNK)
        .zip(target.axis_chunks_iter(Axis(0), CHUNK))
    {
        let train = genes.values(most, samples);
        add_lower_gram(scatter.view_mut().reversed_axes(), train.view());
        add_product(cross.view_mut(), 1.0, train.view(), target);
        job.check()?;
    }
    let (test, mut predictions) = (genes.values(most, &fold.test), Vec::new());
    for &size in sizes {
        let (scatter, first) = (scatter.slice(s![..size, ..size]), s![..size, ..]);
        predictions.extend(predict(
            scatter,
            cross.slice(first),
            test.slice(first).t(),
            target.nrows(),
        ));
        job.check()?;
    }
    Ok(predictions)
}

/// For more genes than samples.
fn dual(
    genes: &Selection,
    sizes: &[usize],
    fold: &Fold,
    target: ArrayView2<f32>,
    job: &Job,
) -> Result<Predictions> {
    let Some(&most) = sizes.last() else {
        return Ok(Vec::new());
    };
    let values = genes.values(most, &[&fold.train[..], &fold.test].concat());
    let mut kernel = Array2::zeros((values.ncols(), values.ncols()));
    let mut predictions = Vec::new();
    for (&start, &end) in std::iter::once(&0).chain(sizes).zip(sizes) {
        add_lower_gram(
            kernel.view_mut().reversed_axes(),
            values.slice(s![start..end, ..]).t(),
        );
        predictions.extend(on_arranged_kernel(kernel.view(), target));
        job.check()?;
    }
    Ok(predictions)
}

/// Fits on the genes whose Gram matrix is `kernel`.
pub fn on_kernel(kernel: &Array2<f32>, fold: &Fold, target: ArrayView2<f32>) -> Predictions {
    let mut kernel = kernel.clone();
    fold.adjustment.remove_from(kernel.view_mut());
    fold.adjustment
        .remove_from(kernel.view_mut().reversed_axes());
    let mut arranged = fold.room(fold.train.len());
    fold.arrange(
        gather(kernel.view(), &fold.train).view(),
        arranged.view_mut(),
    );
    on_arranged_kernel(arranged.view(), target)
}

/// The training samples come first in `kernel`, and only their rows of its upper triangle are read.
fn on_arranged_kernel(kernel: ArrayView2<f32>, target: ArrayView2<f32>) -> Predictions {
    let samples = target.nrows();
    let (train, test) = kernel.slice(s![..samples, ..]).split_at(Axis(1), samples);
    predict(train, target, test.t(), samples)
}

/// `test · (system + ridge)⁻¹ · right`: the primal and the dual form differ only in what is passed.
fn predict(
    system: ArrayView2<f32>,
    right: ArrayView2<f32>,
    test: ArrayView2<f32>,
    samples: usize,
) -> Predictions {
    let unit = system.diag().sum() / samples.max(1) as f32;
    let solved = |ridge: f32| match ridge_solve(system, ridge * unit, right) {
        Some(weights) if unit > 1e-12 => product(test, weights.view()),
        // Genes that do not vary in this fold predict nothing.
        _ => Array2::zeros((test.nrows(), right.ncols())),
    };
    RIDGES.map(solved).into()
}
