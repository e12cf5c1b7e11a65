//! Removing the mean and the batches from values.

use ndarray::{Array1, Array2, ArrayViewMut2};

use super::groups::members;
use super::linalg::{Real, add_product, product};

/// An indicator that keeps less than this share of its squared length adds no direction.
const DEPENDENT: f64 = 1e-9;

/// The directions, among some samples, in which the mean and the batches lie.
#[derive(Clone)]
pub struct Batches {
    /// Which samples take part. The others count as zero.
    pub included: Vec<bool>,
    /// Samples x directions, orthonormal.
    pub basis: Array2<f64>,
}

impl Batches {
    /// `factors` give each sample's level in each batch column.
    pub fn new(included: Vec<bool>, factors: &[&[usize]]) -> Self {
        let samples = included.len();
        let everyone = vec![0; samples];
        let mut basis = Array2::zeros((0, samples));
        for factor in factors.iter().copied().chain([&everyone[..]]) {
            for level in members((0..samples).map(|at| included[at].then_some(factor[at]))) {
                let mut direction = Array1::zeros(samples);
                level.iter().for_each(|&at| direction[at] = 1.0);
                extend(&mut basis, direction);
            }
        }
        Self {
            included,
            basis: basis.t().as_standard_layout().into_owned(),
        }
    }

    /// Each sample's share of its own variance that is left.
    pub fn diagonal(&self) -> Array1<f64> {
        self.basis
            .outer_iter()
            .map(|row| 1.0 - row.dot(&row))
            .collect()
    }

    /// The dimensions that are left.
    pub fn free(&self) -> usize {
        self.included.iter().filter(|&&each| each).count() - self.basis.ncols()
    }

    /// Leaves only what the batches cannot explain in each column of `x`.
    pub fn remove<T: Real>(&self, mut x: ArrayViewMut2<T>) {
        for (mut row, &included) in x.outer_iter_mut().zip(&self.included) {
            if !included {
                row.fill(T::zero());
            }
        }
        let basis = self.basis_as::<T>();
        let effects = product(basis.t(), x.view());
        add_product(x, -T::one(), basis.view(), effects.view());
    }

    fn basis_as<T: Real>(&self) -> Array2<T> {
        self.basis.mapv(|each| T::from(each).expect("a float"))
    }
}

/// Adds to the orthonormal rows of `basis` what is new in `direction`, if anything is.
fn extend(basis: &mut Array2<f64>, mut direction: Array1<f64>) {
    let whole = direction.dot(&direction);
    for row in basis.outer_iter() {
        direction.scaled_add(-row.dot(&direction), &row);
    }
    let left = direction.dot(&direction);
    if left > DEPENDENT * whole {
        basis
            .push_row((direction / left.sqrt()).view())
            .expect("the widths agree");
    }
}

/// Shrinks each batch's mean, in place, to the length that noise alone would give it. `factors`
/// hold the rows of each level.
///
/// This is for classifiers that know nothing of batches. Removing a mean entirely would make each
/// sample the negative of the rest of its batch, from which they would predict the opposite of
/// the batch's commoner label for a sample that is left out.
#[cfg(feature = "python")]
pub fn shrink(mut x: ArrayViewMut2<f64>, factors: &[Vec<Vec<usize>>]) {
    use ndarray::Axis;
    /// Passes over several factors. Centring one disturbs another less each time.
    const PASSES: usize = 3;
    let Some(centre) = x.mean_axis(Axis(0)) else {
        return;
    };
    x -= &centre;
    for levels in factors
        .iter()
        .cycle()
        .take(factors.len() * if factors.len() > 1 { PASSES } else { 1 })
    {
        let levels: Vec<_> = levels
            .iter()
            .filter_map(|rows| Some((rows, x.select(Axis(0), rows).mean_axis(Axis(0))?)))
            .collect();
        let between: f64 = levels
            .iter()
            .map(|(rows, mean)| rows.len() as f64 * mean.dot(mean))
            .sum();
        let total: f64 = x.iter().map(|each| each * each).sum();
        let noise =
            (total - between).max(0.0) / x.nrows().saturating_sub(levels.len()).max(1) as f64;
        for (rows, mean) in levels {
            let kept = (noise / (rows.len() as f64 * mean.dot(&mean)).max(f64::MIN_POSITIVE))
                .min(1.0)
                .sqrt();
            rows.iter()
                .for_each(|&row| x.row_mut(row).scaled_add(kept - 1.0, &mean));
        }
    }
    x += &centre;
}
