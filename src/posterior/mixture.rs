//! A Student-t mixture of scores whose labels are wrong at an unknown rate, fitted by EM.
//!
//! The classes share the shape of their covariance and differ in its size. Each sample is judged
//! by centres and spreads from which it is left out, which matters in small classes.
//!
//! While EM runs, every table has a column for each sample, so that loops vectorise even with two
//! classes. An unlabelled sample has a belief of zero in every class.

use multiversion::multiversion;
use ndarray::{Array1, Array2, ArrayView2, Axis, s};

use super::noise::{Fit, Prior, softmax_columns};
use crate::numeric::elementary::ln;
use crate::numeric::linalg::{add_product, positive_definite_inverse, product};

/// The form of a mixture's components.
#[derive(Clone, Copy)]
pub struct Shape {
    /// Degrees of freedom of the t distribution.
    pub degrees: f64,
    /// A class's spread is drawn towards the common one as if by this many samples.
    pub pooling: f64,
    /// The power to which the densities are raised.
    pub power: f64,
}

impl Shape {
    /// Nearly normal classes, each with a spread of its own.
    pub const SHARP: Self = Self {
        degrees: 16.0,
        pooling: 3.0,
        power: 1.0,
    };
    /// Tails heavy enough to let an odd sample keep its label, and classes of much the same spread.
    pub const ROBUST: Self = Self {
        degrees: 4.0,
        pooling: 50.0,
        power: 1.0,
    };
}

/// The weight of a sphere in the covariance, at one sample for each dimension.
const ROUNDING: f64 = 8.0;
/// A class never counts for less than this much of a sample once one is left out.
const LEAST_MASS: f64 = 0.3;

/// The labels, and how EM starts on them.
#[derive(Clone, Copy)]
pub struct Mixture<'a> {
    pub labels: &'a [usize],
    /// Labelled samples x classes: the first belief.
    pub start: &'a Array2<f64>,
    pub prior: Prior,
}

impl Mixture<'_> {
    /// Runs `steps` of EM on samples x dimensions of `scores`.
    pub fn fit(&self, scores: ArrayView2<f64>, shape: Shape, steps: usize) -> Fit {
        let scores = scores.t().as_standard_layout().into_owned();
        let mut belief = Array2::zeros((self.start.ncols(), scores.ncols()));
        belief
            .slice_mut(s![.., ..self.labels.len()])
            .assign(&self.start.t());
        let mut weight = belief.clone();
        let mut fit = Fit {
            resemblance: Array2::zeros((0, 0)),
            error_rate: self.prior.mean,
        };
        for _ in 0..steps {
            let mut joint = log_joint(&scores, &belief, &mut weight, self.labels.len(), shape);
            softmax_columns(&mut joint);
            fit.resemblance = joint.reversed_axes();
            belief = fit.belief_by_class(self.labels);
            weight *= &belief;
            fit.error_rate = self.prior.estimate(belief.t(), self.labels);
        }
        fit.resemblance = fit.resemblance.as_standard_layout().into_owned();
        fit
    }
}

/// Classes x dimensions: the weighted means of the labelled samples' scores.
pub fn centres(scores: ArrayView2<f64>, weight: &Array2<f64>) -> Array2<f64> {
    product(weight.t(), scores.slice(s![..weight.nrows(), ..]))
        / (weight.sum_axis(Axis(0)) + 1e-9).insert_axis(Axis(1))
}

/// Classes x samples: the log of each class's size times its density. Each `weight` is replaced by
/// the sample's typicality under the t distribution, which the next belief has yet to multiply.
fn log_joint(
    scores: &Array2<f64>,
    belief: &Array2<f64>,
    weight: &mut Array2<f64>,
    labelled: usize,
    shape: Shape,
) -> Array2<f64> {
    let (dims, samples) = scores.dim();
    let mass = weight.sum_axis(Axis(1)) + 1e-9;
    let mut table = distances(scores, weight, &mass, labelled);
    let class = |index: usize| Class {
        size: belief.row(index).sum(),
        mass: mass[index],
        scatter: weight.row(index).dot(&table.row(index)) / dims as f64,
        dims: dims as f64,
    };
    let classes: Vec<Class> = (0..belief.nrows()).map(class).collect();
    let mut pooled = vec![0.0; samples];
    for (index, class) in classes.iter().enumerate() {
        add_own_scatter(*class, row(weight, index), row(&table, index), &mut pooled);
    }
    let total: f64 = classes.iter().map(|class| class.scatter).sum();
    let freedom = (labelled as f64 - classes.len() as f64 - 1.0).max(1.0);
    pooled
        .iter_mut()
        .for_each(|own| *own = (total - *own).max(0.05 * total) / freedom);
    for (index, class) in classes.iter().enumerate() {
        let (weight, table) = (row_mut(weight, index), row_mut(&mut table, index));
        judge(*class, shape, row(belief, index), &pooled, weight, table);
    }
    table
}

/// The sums over one class, from which each sample is then left out.
#[derive(Clone, Copy)]
struct Class {
    /// Of the beliefs.
    size: f64,
    /// Of the weights.
    mass: f64,
    /// Of the weighted squared distances, for each dimension.
    scatter: f64,
    dims: f64,
}

impl Class {
    /// The factor by which leaving a sample out moves the centre away from it, and the scatter that
    /// leaves with it.
    #[inline(always)]
    fn without(self, weight: f64, distance: f64) -> (f64, f64) {
        let stretch = (self.mass / (self.mass - weight).max(LEAST_MASS)).max(1.0);
        (stretch, weight * distance * stretch * self.dims.recip())
    }
}

#[multiversion(targets("x86_64+avx512f", "x86_64+avx2"))]
fn add_own_scatter(class: Class, weight: &[f64], distance: &[f64], sums: &mut [f64]) {
    for ((sum, &weight), &distance) in sums.iter_mut().zip(weight).zip(distance) {
        *sum += class.without(weight, distance).1;
    }
}

/// One class's row of [`log_joint`], in place of the distances in `table`.
#[multiversion(targets("x86_64+avx512f", "x86_64+avx2"))]
fn judge(
    class: Class,
    shape: Shape,
    belief: &[f64],
    pooled: &[f64],
    weight: &mut [f64],
    table: &mut [f64],
) {
    let (dims, degrees, log_size) = (class.dims, shape.degrees, (class.size + 1.0).ln());
    for (((entry, weight), belief), pooled) in table.iter_mut().zip(weight).zip(belief).zip(pooled)
    {
        let (stretch, own) = class.without(*weight, *entry);
        let others = (class.size - belief).max(LEAST_MASS);
        let scatter = (class.scatter - own).max(0.0) + shape.pooling * pooled;
        let freedom = (others - 1.0).max(0.0) + shape.pooling;
        let variance = scatter * (others + 1.0) / (freedom * others) + 1e-9;
        let excess = 1.0 + *entry * stretch * stretch / (variance * degrees);
        *entry =
            log_size - shape.power / 2.0 * (dims * ln(variance) + (degrees + dims) * ln(excess));
        *weight = (1.0 + dims / degrees) / excess;
    }
}

/// Classes x samples: squared Mahalanobis distances to the centres, under a shrunken common
/// covariance.
fn distances(
    scores: &Array2<f64>,
    weight: &Array2<f64>,
    mass: &Array1<f64>,
    labelled: usize,
) -> Array2<f64> {
    let dims = scores.nrows();
    let sums = product(weight.view(), scores.t());
    let centres = &sums / &mass.view().insert_axis(Axis(1));
    let mut scratch = scores * &weight.sum_axis(Axis(0));
    let mut within =
        (product(scratch.view(), scores.t()) - product(sums.t(), centres.view())) / labelled as f64;
    // The fewer samples there are for each dimension, the rounder the covariance is kept.
    let freedom = labelled.saturating_sub(weight.nrows()).max(1) as f64;
    let sphere =
        within.diag().sum().max(0.0) / dims as f64 * ROUNDING * (dims as f64 / freedom).powi(2);
    within
        .diag_mut()
        .mapv_inplace(|entry| entry + sphere + 1e-6);
    let precision = positive_definite_inverse(within.view()).unwrap_or_else(|| Array2::eye(dims));
    scratch.fill(0.0);
    add_product(scratch.view_mut(), 1.0, precision.view(), scores.view());
    let of_samples = (scratch * scores).sum_axis(Axis(0));
    let turned = product(centres.view(), precision.view());
    let mut distances = product(turned.view(), scores.view());
    for (mut row, centre) in distances
        .outer_iter_mut()
        .zip((turned * centres).sum_axis(Axis(1)))
    {
        row.zip_mut_with(&of_samples, |entry, sample| {
            *entry = (sample - 2.0 * *entry + centre).max(0.0)
        });
    }
    distances
}

fn row(table: &Array2<f64>, index: usize) -> &[f64] {
    table.row(index).to_slice().expect("rows are contiguous")
}

fn row_mut(table: &mut Array2<f64>, index: usize) -> &mut [f64] {
    table
        .row_mut(index)
        .into_slice()
        .expect("rows are contiguous")
}
