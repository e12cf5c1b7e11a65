//! Libraries that agree poorly with their own replicates.

use ndarray::{Array1, Array2};
use rayon::prelude::*;

use crate::numeric::kernels::{centre_and_spread, median, ranked};
use crate::numeric::rows::squared_distance;

/// A poor replicate is this many times as far from its group as usual, in squared distance, and
/// this many standard deviations out in its logarithm.
const POOR: (f64, f64) = (2.5, 3.5);

pub fn mean(x: &Array2<f32>, rows: &[usize]) -> Array1<f32> {
    rows.iter()
        .fold(Array1::zeros(x.ncols()), |sum, &row| sum + x.row(row))
        / rows.len().max(1) as f32
}

/// The samples that are far from their group, for that group and for the study.
pub fn poor(x: &Array2<f32>, groups: &[Vec<usize>]) -> Vec<Option<f64>> {
    // To the gene-wise mean of the nearer half of the group, which other poor samples cannot move.
    let distances = |group: &Vec<usize>| {
        let to = |places: &[usize]| {
            let centre = mean(x, &Vec::from_iter(places.iter().map(|&at| group[at]))).to_vec();
            let distance =
                |&row: &usize| squared_distance(x.row(row).to_slice().expect("row-major"), &centre);
            group.iter().map(distance).collect::<Vec<_>>()
        };
        let nearness: Vec<f64> = to(&Vec::from_iter(0..group.len()))
            .into_iter()
            .map(|each| -each)
            .collect();
        let core = ranked(&nearness, group.len() / 2 + 1);
        // A member of the core is nearer to its mean, and any other further, than to the true one.
        let size = core.len() as f64;
        let unbiased = |(at, distance): (usize, f64)| {
            distance * size
                / if core.contains(&at) {
                    size - 1.0
                } else {
                    size + 1.0
                }
        };
        to(&core)
            .into_iter()
            .enumerate()
            .map(unbiased)
            .map(f64::ln)
            .collect::<Vec<_>>()
    };
    let groups: Vec<(&Vec<usize>, Vec<f64>)> = groups
        .par_iter()
        .filter(|group| group.len() > 2)
        .map(|group| (group, distances(group)))
        .collect();
    let usual = median(groups.iter().flat_map(|(_, logs)| logs.iter().copied()));
    // A small group's own level is uncertain, and a large one may be looser than the rest.
    let excess = |logs: &Vec<f64>| {
        let level = median(logs.iter().copied());
        let level = if logs.len() < 8 {
            level.max(usual)
        } else {
            level
        };
        logs.iter().map(|each| each - level).collect::<Vec<_>>()
    };
    let excesses: Vec<Vec<f64>> = groups.iter().map(|(_, logs)| excess(logs)).collect();
    let (_, spread) = centre_and_spread(&excesses.concat());
    let mut found = vec![None; x.nrows()];
    for ((group, _), excesses) in groups.iter().zip(excesses) {
        for (&row, excess) in group.iter().zip(excesses) {
            found[row] = (excess > POOR.0.ln().max(POOR.1 * spread) && excess.is_finite())
                .then(|| (0.5 * excess).exp());
        }
    }
    found
}
