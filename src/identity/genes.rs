//! Clipping and scaling genes.

use ndarray::{Array1, Array2, ArrayView2, Axis, azip};
use rayon::prelude::*;

use crate::numeric::batches::Batches;
use crate::numeric::kernels::median;

/// Genes that are cleaned together, few enough to stay in the cache.
const GENE_BLOCK: usize = 256;

/// Removes the batches, and clips each gene at `clip` standard deviations or at its second most
/// extreme value, as two replicates vouch for each other. Returns the variances.
pub fn clean(x: &mut Array2<f32>, batches: &Batches, clip: f64) -> Vec<f64> {
    let blocks = x.axis_chunks_iter_mut(Axis(1), GENE_BLOCK).into_par_iter();
    let cleaned = blocks.flat_map_iter(|mut block| {
        batches.remove(block.view_mut());
        let mut tops = [(); 2].map(|()| Array1::<f32>::zeros(block.ncols()));
        for row in block.outer_iter() {
            let [first, second] = &mut tops;
            azip!((first in first, second in second, x in row) {
                (*first, *second) = (first.max(x.abs()), second.max(first.min(x.abs())));
            });
        }
        let limits: Vec<f32> = (variances(block.view()).iter().zip(&tops[1]))
            .map(|(each, &second)| second.max((clip * each.sqrt()) as f32))
            .collect();
        for mut row in block.outer_iter_mut() {
            let row = row.as_slice_mut().expect("genes are adjacent");
            row.iter_mut()
                .zip(&limits)
                .for_each(|(x, &limit)| *x = x.max(-limit).min(limit));
        }
        batches.remove(block.view_mut());
        variances(block.view())
    });
    cleaned.collect()
}

/// Divides each gene by its standard deviation, with `floor` median variances added.
pub fn scale(x: &mut Array2<f32>, variances: &[f64], floor: f64) {
    let floor = floor * median(variances.iter().copied()) + 1e-30;
    let gains = variances
        .iter()
        .map(|each| (each + floor).sqrt().recip() as f32);
    *x *= &Array1::from_iter(gains);
}

/// The mean square of each column.
pub fn variances(x: ArrayView2<f32>) -> Vec<f64> {
    let mut squares = vec![0.0f32; x.ncols()];
    for row in x.outer_iter() {
        let row = row.to_slice().expect("genes are adjacent");
        squares
            .iter_mut()
            .zip(row)
            .for_each(|(sum, x)| *sum += x * x);
    }
    squares
        .iter()
        .map(|&sum| f64::from(sum) / x.nrows() as f64)
        .collect()
}
