//! A column's levels as the columns of a design.

use ndarray::{Array2, Axis, s};

use super::wilks::{Code, EMPTY, Wilks};
use crate::numeric::batches::Batches;
use crate::numeric::groups::{codes, linked, members};
use crate::numeric::linalg::{add_product, invert, product};
use crate::posterior::constants::Constants;
use crate::posterior::sheet::{Cell, Column, Role};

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

/// The codes under which three or more classes that do not differ share one centre, if there are
/// such. Otherwise chance would find better pairings among them.
///
/// Two alike classes stay apart, as an exchange makes any two look so. Their evidence as one class
/// is weighed with each move.
pub fn pooled_codes(wilks: &Wilks, cells: &[Cell], constants: &Constants) -> Option<Vec<Code>> {
    let (fit, nodes) = (wilks.fit(cells, None, constants), wilks.width + 1);
    let (lead, (family, kernel)) = wilks.lead(&fit, constants);
    // The last node is the class that has no column.
    let mut inverses = [lead, 0].map(|kernel| {
        let mut padded = Array2::zeros((nodes, nodes));
        padded
            .slice_mut(s![..-1, ..-1])
            .assign(&fit.inverse(kernel));
        padded
    });
    let mut links = Vec::new();
    for _ in 1..nodes {
        let step = |inverse: &Array2<f64>, (a, b): (usize, usize)| {
            inverse[(a, a)] + inverse[(b, b)] - 2.0 * inverse[(a, b)]
        };
        let pairs = (0..nodes).flat_map(|b| (0..b).map(move |a| (a, b)));
        let apart = pairs.filter(|&pair| step(&inverses[1], pair) > EMPTY);
        let ratios = apart.map(|pair| (step(&inverses[0], pair) / step(&inverses[1], pair), pair));
        let gain = |ratio: f64| {
            0.5 * (wilks.families[family].log_determinants[kernel]
                - wilks.batches.free() as f64 * ratio.ln())
        };
        let Some((_, (a, b))) = ratios
            .min_by(|a, b| a.0.total_cmp(&b.0))
            .filter(|best| gain(best.0) > 0.0)
        else {
            break;
        };
        for inverse in &mut inverses {
            let (along, step) = (
                (&inverse.row(a) - &inverse.row(b)).insert_axis(Axis(1)),
                step(inverse, (a, b)),
            );
            add_product(inverse.view_mut(), -step.recip(), along.view(), along.t());
        }
        links.push((a, b));
    }
    let sets = linked(nodes, links);
    let size = |node: usize| sets.iter().filter(|&&each| each == sets[node]).count();
    let centres = codes((0..nodes).rev().map(|node| {
        if size(node) > 2 {
            sets[node]
        } else {
            nodes + node
        }
    }));
    let code = |code: &Code| Some((centres[wilks.width - code.as_ref()?.0].checked_sub(1)?, 1.0));
    let pooled: Vec<Code> = wilks.codes.iter().map(code).collect();
    (0..nodes).any(|node| size(node) > 2).then_some(pooled)
}
