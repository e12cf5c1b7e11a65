//! The Gram matrix `X Xᵀ`, after which the number of genes no longer matters.

use ndarray::{Array2, ArrayView2, Axis, s};
use rayon::prelude::*;

use crate::error::Result;
use crate::numeric::linalg::{Real, add_lower_gram, add_product};
use crate::threads::Job;

/// Rows in a band of the lower triangle. Bands are the unit of parallel work.
const BAND_ROWS: usize = 192;
/// Genes multiplied between two checks for cancellation.
const GENE_BLOCK: usize = 2048;
/// Rows that are mirrored together, so that each cache line is written at once.
const MIRROR_ROWS: usize = 16;

/// Every inner product of two rows of `x`.
pub fn gram<T: Real>(x: ArrayView2<T>, job: &Job) -> Result<Array2<T>> {
    let n = x.nrows();
    let mut kernel = Array2::zeros((n, n));
    job.install(|| {
        let bands = kernel.axis_chunks_iter_mut(Axis(0), BAND_ROWS).enumerate();
        // The longest bands go first, so that the threads finish together.
        bands.rev().par_bridge().try_for_each(|(index, band)| {
            let start = index * BAND_ROWS;
            let end = start + band.nrows();
            let (mut left, mut square) = band.slice_move(s![.., ..end]).split_at(Axis(1), start);
            for genes in x.axis_chunks_iter(Axis(1), GENE_BLOCK) {
                let (rows, earlier) = (
                    genes.slice(s![start..end, ..]),
                    genes.slice(s![..start, ..]),
                );
                add_product(left.view_mut(), T::one(), rows, earlier.t());
                add_lower_gram(square.view_mut(), rows);
                job.check()?;
            }
            Ok(())
        })
    })?;
    mirror_lower(&mut kernel);
    Ok(kernel)
}

/// Copies the lower triangle of a square matrix to the upper one.
pub(crate) fn mirror_lower<T: Copy>(kernel: &mut Array2<T>) {
    let n = kernel.nrows();
    for first in (0..n).step_by(MIRROR_ROWS) {
        let end = n.min(first + MIRROR_ROWS);
        for j in 0..end {
            for i in first.max(j + 1)..end {
                kernel[(j, i)] = kernel[(i, j)];
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn equals_the_plain_product_across_bands_and_blocks() {
        let x = Array2::from_shape_fn((200, 2100), |(i, j)| ((i * 7 + j * j) % 11) as f64);
        let kernel = gram(x.view(), &Job::new(2).unwrap()).unwrap();
        assert_eq!(kernel, x.dot(&x.t()));
    }
}
