//! A map of the samples: their principal components on the most variable genes.

use ndarray::{Array2, Axis, s};

use crate::error::Result;
use crate::numeric::batches::Batches;
use crate::numeric::components::Components;
use crate::numeric::linalg::product;
use crate::threads::Job;

/// Components that are kept: two to draw, and enough more to give the samples' distances.
const KEPT: usize = 12;
/// Components that are computed. The spare ones make the others accurate.
const COMPUTED: usize = 20;

/// Where the samples lie.
#[derive(Clone, Debug, PartialEq)]
pub struct Map {
    /// Samples x components. There are at least two.
    pub coordinates: Array2<f64>,
    /// Each component's share of the variance.
    pub explained: Vec<f64>,
}

/// Every point's place on the components of the `sound` ones.
pub fn map(mut points: Array2<f32>, sound: Vec<bool>, job: &Job) -> Result<Map> {
    let kept: Vec<usize> = (0..sound.len()).filter(|&at| sound[at]).collect();
    if let Some(mean) = points.select(Axis(0), &kept).mean_axis(Axis(0)) {
        points -= &mean;
    }
    let (rows, mut own) = (Batches::new(sound, &[]), points.clone());
    rows.remove(own.view_mut());
    let found = Components::new(own.view(), &rows, COMPUTED, job)?;
    let count = found.values.len().min(KEPT);
    let weights = (&found.vectors / &found.values.sqrt())
        .slice(s![.., ..count])
        .mapv(|each| each as f32);
    let scores = product(points.view(), product(own.t(), weights.view()).view());
    let mut coordinates = Array2::zeros((points.nrows(), count.max(2)));
    for (mut axis, scores) in coordinates.columns_mut().into_iter().zip(scores.columns()) {
        // The sign of a component is arbitrary. Its longer tail points right, or up.
        let sign = scores
            .iter()
            .map(|&each| f64::from(each).powi(3))
            .sum::<f64>()
            .signum();
        axis.assign(&scores.mapv(|each| sign * f64::from(each)));
    }
    let share = |at: usize| {
        found
            .values
            .get(at)
            .map_or(0.0, |each| each / (found.values.sum() + found.rest))
    };
    Ok(Map {
        explained: (0..coordinates.ncols()).map(share).collect(),
        coordinates,
    })
}
