//! Where each sample lies on the line from its own class (0) to the nearest other (1).

use std::collections::HashMap;

use ndarray::{Array1, Array2, ArrayView2, Axis};

use super::noise::{argmax, likeliest};
use crate::numeric::kernels::centre_and_spread;

/// A labelled sample's place.
#[derive(Clone, Copy)]
pub struct Place {
    /// The other class that it most resembles.
    pub rival: usize,
    pub position: f64,
    /// The position in standard deviations of its own class along the same line, less so when few
    /// samples show that spread.
    pub deviation: f64,
}

/// `scores` and `resemblance` cover every sample, `belief` and `labels` the labelled ones.
pub fn places(
    scores: ArrayView2<f64>,
    resemblance: &Array2<f64>,
    belief: &Array2<f64>,
    labels: &[usize],
) -> Vec<Place> {
    let believed = likeliest(belief);
    let members: Vec<Array2<f64>> = (0..belief.ncols())
        .map(|class| {
            let by = if believed.contains(&class) {
                &believed
            } else {
                labels
            };
            let rows: Vec<usize> = (0..labels.len()).filter(|&i| by[i] == class).collect();
            scores.select(Axis(0), &rows)
        })
        .collect();
    let mut lines = HashMap::new();
    let place = |(i, &label): (usize, &usize)| {
        let rival = if believed[i] == label {
            argmax(resemblance.row(i), Some(label))
        } else {
            believed[i]
        };
        let line = lines
            .entry((label, rival))
            .or_insert_with(|| Line::new(&members[label], &members[rival]));
        let position = (scores.row(i).dot(&line.direction) - line.start) / line.length;
        Place {
            rival,
            position,
            deviation: position * line.length / line.spread,
        }
    };
    labels.iter().enumerate().map(place).collect()
}

/// The line between two classes, in medians, which the samples in question cannot move.
struct Line {
    direction: Array1<f64>,
    start: f64,
    length: f64,
    spread: f64,
}

impl Line {
    fn new(own: &Array2<f64>, other: &Array2<f64>) -> Self {
        let centre = |members: &Array2<f64>| members.sum_axis(Axis(0)) / members.nrows() as f64;
        let direction = centre(other) - centre(own);
        let summary = |members: &Array2<f64>| {
            let along: Vec<f64> = members
                .rows()
                .into_iter()
                .map(|row| row.dot(&direction))
                .collect();
            centre_and_spread(&along)
        };
        let ((start, spread), (end, other_spread)) = (summary(own), summary(other));
        // A spread from few samples is often far too small, so it borrows from the other class.
        let count = own.nrows() as f64;
        let spread =
            ((count * spread.powi(2) + 10.0 * other_spread.powi(2)) / (count + 10.0)).sqrt();
        let caution = 1.0 + 10.0 / (own.nrows() + other.nrows()) as f64;
        Self {
            direction,
            start,
            length: (end - start).max(1e-6),
            spread: spread * caution + 1e-9,
        }
    }
}
