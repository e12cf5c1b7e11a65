//! A map of the samples: two principal components, by subspace iteration.

use ndarray::{Array1, Array2, Axis, s};

use crate::numeric::linalg::{product, symmetric_eigen};
use crate::{Job, Result};

/// Directions carried along. The spare ones make the first two converge quickly.
const DIRECTIONS: usize = 8;
/// Enough for a picture, which is all that the map is used for.
const ITERATIONS: usize = 6;
/// A direction with less than this share of the largest variance is rounding error.
const NEGLIGIBLE: f64 = 1e-6;

/// Every point's coordinates on the first two principal components of the `sound` ones.
pub fn principal_plane(mut points: Array2<f32>, sound: &[bool], job: &Job) -> Result<Array2<f64>> {
    let weights =
        Array1::from_iter(sound.iter().map(|&sound| f32::from(sound))).insert_axis(Axis(1));
    points -= &(product(weights.t(), points.view()) / weights.sum().max(1.0));
    // Any start will do that is not orthogonal to the answer.
    let mut basis = Array2::from_shape_fn((points.ncols(), DIRECTIONS), |(gene, direction)| {
        (((gene + 1) * (gene + 2 * direction + 3) * (direction + 1)) as f32).sin()
    });
    for _ in 0..ITERATIONS {
        let scores = product(points.view(), basis.view()) * &weights;
        basis = principal_axes(product(points.t(), scores.view()));
        job.check()?;
    }
    let mut plane = product(points.view(), basis.slice(s![.., ..2])).mapv(f64::from);
    for mut axis in plane.columns_mut() {
        // The sign of a component is arbitrary. Its longer tail points right, or up.
        axis *= axis.iter().map(|each| each.powi(3)).sum::<f64>().signum();
    }
    Ok(plane)
}

/// An orthonormal basis of the columns, the most important direction first.
fn principal_axes(columns: Array2<f32>) -> Array2<f32> {
    let columns = columns.mapv(f64::from);
    let Some((values, vectors)) = symmetric_eigen(product(columns.t(), columns.view()).view())
    else {
        return Array2::zeros(columns.dim());
    };
    let floor = NEGLIGIBLE.powi(2) * values[DIRECTIONS - 1];
    let gains = values.mapv(|value| {
        if value > floor {
            value.sqrt().recip()
        } else {
            0.0
        }
    });
    let rotation = vectors * &gains;
    product(columns.view(), rotation.slice(s![.., ..;-1])).mapv(|each| each as f32)
}
