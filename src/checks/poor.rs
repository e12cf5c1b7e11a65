//! Libraries that agree poorly with their own replicates.

use ndarray::{Array1, Array2};
use rayon::prelude::*;

use super::failures::log_limit;
use crate::numeric::kernels::{median, ranked};
use crate::numeric::rows::squared_distance;

/// A poor replicate's squared distance from its group, over the usual one: this much in very even
/// studies, and this much in most. Honest samples of real studies reach about 8.
const POOR: (f64, f64) = (2.5, 9.0);
/// Between those bounds it is this many standard deviations of the distance's logarithm, and it is
/// never fewer than the second number.
const DEVIATIONS: (f64, f64) = (8.0, 3.5);

fn mean(x: &Array2<f32>, rows: &[usize]) -> Array1<f32> {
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
        let mut in_core = vec![false; group.len()];
        core.iter().for_each(|&at| in_core[at] = true);
        let unbiased = |(at, distance): (usize, f64)| {
            distance * size / if in_core[at] { size - 1.0 } else { size + 1.0 }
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
    let limit = log_limit(&excesses.concat(), POOR, DEVIATIONS);
    let mut found = vec![None; x.nrows()];
    for ((group, _), excesses) in groups.iter().zip(excesses) {
        for (&row, excess) in group.iter().zip(excesses) {
            found[row] = (excess > limit && excess.is_finite()).then(|| (0.5 * excess).exp());
        }
    }
    found
}
