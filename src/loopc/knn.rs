//! The LOOPC matrix of k nearest neighbours. A flip changes votes, never neighbours.

use ndarray::{Array2, ArrayView2};

use crate::error::Result;
use crate::error::require;
use crate::svm::require_signs;

/// The LOOPC matrix of the majority vote of [`nearest_neighbours`](super::nearest_neighbours).
/// The nearest breaks a tied vote.
pub fn knn(neighbours: ArrayView2<usize>, signs: &[f64]) -> Result<Array2<i8>> {
    let n = neighbours.nrows();
    require_signs(n, signs)?;
    require!(
        neighbours.ncols() > 0 && neighbours.iter().all(|&i| i < n),
        "the neighbours must be positions of samples"
    );
    // Half a vote more for the nearest decides the ties, and nothing else.
    let vote = |(rank, &i): (usize, &usize)| signs[i] * if rank == 0 { 1.5 } else { 1.0 };
    let totals = neighbours.map_axis(ndarray::Axis(1), |row| {
        row.iter().enumerate().map(vote).sum()
    });
    let plain = totals.mapv(|total: f64| total.signum() as i8);
    let mut matrix = plain
        .broadcast((n, n))
        .expect("one entry a column")
        .to_owned();
    for ((j, rank), i) in neighbours.indexed_iter() {
        matrix[(*i, j)] = (totals[j] - 2.0 * vote((rank, i))).signum() as i8;
    }
    Ok(matrix)
}
