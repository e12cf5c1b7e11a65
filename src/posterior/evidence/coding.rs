//! A column's levels as the columns of a design.

use ndarray::{Array2, Axis};

use super::wilks::Code;
use crate::numeric::batches::Batches;
use crate::numeric::groups::members;
use crate::numeric::linalg::{invert, product};
use crate::posterior::sheet::{Column, Role};

/// Levels that are judged jointly. The cost grows as their square, so more are cut into blocks.
const BLOCK_LEVELS: usize = 48;

/// The sum of squares of a column's design that the batches leave.
pub fn spread(column: &Column, batches: &Batches) -> f64 {
    let levels = members(column.cells.iter().copied());
    let loadings = levels
        .iter()
        .map(|rows| batches.basis.select(Axis(0), rows).sum_axis(Axis(0)));
    let sizes = levels.iter().map(|rows| rows.len() as f64);
    if column.role != Role::Number {
        return sizes.sum::<f64>() - loadings.map(|each| each.dot(&each)).sum::<f64>();
    }
    let zero = ndarray::Array1::<f64>::zeros(batches.basis.ncols());
    let loading = loadings
        .enumerate()
        .fold(zero, |sum, (level, each)| sum + each * level as f64);
    sizes
        .enumerate()
        .map(|(level, size)| size * (level * level) as f64)
        .sum::<f64>()
        - loading.dot(&loading)
}

/// For each block, the code of every level. An indicator that the others and the batches
/// determine gets none.
pub fn codings(column: &Column, levels: usize, batches: &Batches) -> Vec<Vec<Code>> {
    if column.role == Role::Number {
        return vec![(0..levels).map(|level| Some((0, level as f64))).collect()];
    }
    let groups = members(column.cells.iter().copied());
    let size = levels.div_ceil(levels.div_ceil(BLOCK_LEVELS));
    let coding = |(block, groups): (usize, &[Vec<usize>])| {
        let mut loadings = Array2::zeros((groups.len(), batches.basis.ncols()));
        for (mut loading, rows) in loadings.outer_iter_mut().zip(groups) {
            rows.iter()
                .for_each(|&row| loading += &batches.basis.row(row));
        }
        let mut gram = -product(loadings.view(), loadings.t());
        groups
            .iter()
            .enumerate()
            .for_each(|(at, rows)| gram[(at, at)] += rows.len() as f64);
        let (mut codes, mut width) = (vec![None; levels], 0);
        invert(
            gram.as_slice_mut().expect("row-major"),
            groups.len(),
            |at, pivot| {
                let is_kept = pivot > 1e-6;
                codes[block * size + at] = is_kept.then_some((width, 1.0));
                width += usize::from(is_kept);
                !is_kept
            },
        );
        (width > 0).then_some(codes)
    };
    groups.chunks(size).enumerate().filter_map(coding).collect()
}
