//! The Gram matrix of centred genes, and the solver's view of it.

use multiversion::multiversion;
use ndarray::{Array2, ArrayView2, ArrayViewMut2, Axis};

use super::size::Size;
use super::tasks::{check, share_out};
use super::vector::{add_scaled, dot};
use crate::error::Result;
use crate::error::{require, require_finite};
use crate::numeric::gram::{gram, mirror_lower};
use crate::numeric::linalg::add_lower_gram;
use crate::threads::Job;

/// Up to this many samples the threads share out the genes, each with a Gram matrix of its own.
const FEW_SAMPLES: usize = 1200;
/// Genes centred at a time by one thread, so that the copy stays in the cache.
const NARROW_SLAB: usize = 256;
/// Genes centred at a time for [`gram`], so that the whole matrix is never copied.
const WIDE_SLAB: usize = 4096;
/// Shares of the genes. The number is fixed so that threads do not change the rounding.
const PARTS: usize = 8;
/// Under this trace, products that matter have underflowed.
const UNDERFLOWING: f64 = 1e-280;

/// The Gram matrix of `x` after each gene is centred. It refuses values that are not finite.
///
/// With an unpenalised bias, centring changes no decision value, and it keeps the digits that a
/// large common offset would take.
///
/// A matrix too small to repay starting threads can be multiplied with `None` for the job.
pub fn centred_gram<'job>(
    x: ArrayView2<f64>,
    job: impl Into<Option<&'job Job>>,
) -> Result<Array2<f64>> {
    require_values(x)?;
    let kernel = match job.into() {
        Some(job) if x.nrows() > FEW_SAMPLES => by_wide_slabs(x, job)?,
        job => by_parts(x, job)?,
    };
    require_squares(x, kernel.diag().sum())?;
    Ok(kernel)
}

/// A copy of `x` with each gene centred. It refuses what [`centred_gram`] refuses.
pub fn centred_genes(x: ArrayView2<f64>) -> Result<Array2<f64>> {
    require_values(x)?;
    let mut values = Vec::new();
    centred(x, &mut values);
    require_squares(x, dot(&values, &values))?;
    Ok(Array2::from_shape_vec(x.dim(), values).expect("it is a copy"))
}

fn require_values(x: ArrayView2<f64>) -> Result<()> {
    let (n, genes) = x.dim();
    require!(n > 0 && genes > 0, "the matrix is empty: {n} x {genes}");
    Ok(())
}

/// Any NaN or infinity reaches the sum of the centred squares, so clean input is spared a pass of
/// its own. Four times that sum bounds every squared distance.
fn require_squares(x: ArrayView2<f64>, trace: f64) -> Result<()> {
    if !(4.0 * trace).is_finite() {
        require_finite(x)?;
        require!(
            false,
            "the values are too large to be squared; rescale the genes"
        );
    }
    require!(
        trace > UNDERFLOWING || x.rows().into_iter().all(|row| row == x.row(0)),
        "the values are too small to be squared; rescale the genes"
    );
    Ok(())
}

/// The doubles that [`centred_gram`] holds at its peak, its answer included.
pub fn gram_doubles(size: Size) -> usize {
    let Size {
        samples,
        genes,
        threads,
    } = size;
    match samples <= FEW_SAMPLES {
        true => {
            let parts = genes.div_ceil(NARROW_SLAB).min(PARTS);
            parts * size.square() + parts.min(threads) * size.with_at_most(NARROW_SLAB).matrix()
        }
        false => {
            genes.div_ceil(WIDE_SLAB).min(2) * size.square() + size.with_at_most(WIDE_SLAB).matrix()
        }
    }
}

fn by_parts(x: ArrayView2<f64>, job: Option<&Job>) -> Result<Array2<f64>> {
    let (n, genes) = x.dim();
    let lower_triangle = |part: ArrayView2<f64>| {
        let (mut sum, mut buffer) = (Array2::zeros((n, n)), Vec::new());
        for slab in part.axis_chunks_iter(Axis(1), NARROW_SLAB) {
            add_lower_gram(sum.view_mut(), centred(slab, &mut buffer));
            check(job)?;
        }
        Ok(sum)
    };
    let parts = x.axis_chunks_iter(Axis(1), genes.div_ceil(PARTS).max(NARROW_SLAB));
    let sums = share_out(job, parts, lower_triangle)?;
    let sum = sums.into_iter().reduce(|sum, part| sum + part);
    let mut kernel = sum.expect("there is a gene");
    mirror_lower(&mut kernel);
    Ok(kernel)
}

fn by_wide_slabs(x: ArrayView2<f64>, job: &Job) -> Result<Array2<f64>> {
    let (mut slabs, mut buffer) = (x.axis_chunks_iter(Axis(1), WIDE_SLAB), Vec::new());
    let mut product = |slab| gram(centred(slab, &mut buffer), job);
    let first = product(slabs.next().expect("there is a gene"))?;
    slabs.try_fold(first, |sum, slab| Ok(sum + product(slab)?))
}

/// A copy of some genes, each less its mean. Every memory order gives the same bits.
fn centred<'b>(slab: ArrayView2<f64>, buffer: &'b mut Vec<f64>) -> ArrayView2<'b, f64> {
    buffer.resize(slab.len(), 0.0);
    let copy = ArrayViewMut2::from_shape(slab.dim(), &mut buffer[..]);
    copy.expect("it was resized").assign(&slab);
    subtract_means(buffer, slab.ncols());
    ArrayView2::from_shape(slab.dim(), buffer).expect("it was resized")
}

#[multiversion(targets = "simd")]
fn subtract_means(values: &mut [f64], genes: usize) {
    // Summing differences from the first sample leaves a constant gene at exactly zero.
    let (first, share) = (values[..genes].to_vec(), genes as f64 / values.len() as f64);
    let mut means = vec![0.0; genes];
    for row in values.chunks_exact_mut(genes) {
        add_scaled(row, -1.0, &first);
        add_scaled(&mut means, share, row);
    }
    for row in values.chunks_exact_mut(genes) {
        add_scaled(row, -1.0, &means);
    }
}

/// A symmetric matrix with the power of two that brings its largest diagonal entry near 1.
///
/// The solvers work on `scale * K` and on duals divided by `scale`. Duals and residuals then
/// share one unit, and tolerances need not know the data's.
#[derive(Clone, Copy)]
pub struct Kernel<'a> {
    values: &'a [f64],
    pub n: usize,
    pub scale: f64,
}

impl<'a> Kernel<'a> {
    /// A smaller diagonal is zero but for underflow, and its scale would overflow.
    const NEGLIGIBLE: f64 = 1e-300;

    /// Views `n * n` contiguous values.
    pub fn new(values: &'a [f64], n: usize) -> Self {
        assert_eq!(values.len(), n * n, "the kernel must be samples x samples");
        let top = values.iter().step_by(n + 1).fold(0.0, |a, &b| b.max(a));
        let scale = match top > Self::NEGLIGIBLE {
            true => (-top.log2().ceil()).exp2(),
            false => 1.0,
        };
        Self { values, n, scale }
    }

    /// One row, not yet scaled.
    #[inline(always)]
    pub fn row(&self, index: usize) -> &'a [f64] {
        &self.values[index * self.n..][..self.n]
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn both_routes_give_the_product_of_the_centred_genes() {
        let job = Job::new(2).unwrap();
        for shape in [(7, 2500), (FEW_SAMPLES + 1, 3)] {
            let x = Array2::from_shape_fn(shape, |(i, j)| 1e6 + ((i * 7 + j * j) % 11) as f64);
            let centred = &x - &x.mean_axis(Axis(0)).unwrap();
            let error = centred_gram(x.view(), &job).unwrap() - centred.dot(&centred.t());
            assert!(error.iter().all(|error| error.abs() < 1e-6));
        }
    }
}
