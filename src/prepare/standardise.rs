//! The two papers' preparations, in double precision.

use ndarray::{ArrayViewMut1, ArrayViewMut2, Axis, Zip};
use rayon::prelude::*;

use super::source::Source;
use super::survey::measured;
use crate::error::Result;
use crate::error::require;
use crate::numeric::kernels::stripe_rows;
use crate::threads::Job;

/// Genes scaled together: a few cache lines of each sample.
const GENE_BLOCK: usize = 256;
/// A spread this small beside the mean is rounding error, and the values are taken as constant.
const ROUNDING: f64 = 1e-12;

/// Copies the given samples and genes into `out` as they are, but for NaN in place of an infinity.
pub fn copy_values(
    source: &Source,
    samples: &[usize],
    genes: &[usize],
    mut out: ArrayViewMut2<f64>,
    job: &Job,
) -> Result<()> {
    let (rows, columns) = source.dim();
    require!(
        out.dim() == (samples.len(), genes.len())
            && samples.iter().all(|&sample| sample < rows)
            && genes.iter().all(|&gene| gene < columns),
        "the samples and genes to copy do not fit the matrix"
    );
    if out.is_empty() {
        return Ok(());
    }
    let stripe = stripe_rows(samples.len());
    job.install(|| {
        let stripes = out.axis_chunks_iter_mut(Axis(0), stripe).into_par_iter();
        stripes
            .zip(samples.par_chunks(stripe))
            .try_for_each(|(mut out, samples)| {
                source.read(samples, &mut |at, row| {
                    Zip::from(out.row_mut(at))
                        .and(genes)
                        .for_each(|out, &gene| *out = measured(row[gene], f64::INFINITY));
                    job.check()
                })
            })
    })
}

fn inverse_spread(squares: f64, count: f64, mean: f64) -> f64 {
    let spread = (squares / count).sqrt();
    if spread.is_normal() && spread > ROUNDING * mean.abs() {
        spread.recip()
    } else {
        0.0
    }
}

/// Gives each gene mean 0 and variance 1, as Malossini's results need. Missing values and constant
/// genes become 0.
pub fn scale_genes(mut x: ArrayViewMut2<f64>, job: &Job) -> Result<()> {
    job.install(|| {
        let blocks = x.axis_chunks_iter_mut(Axis(1), GENE_BLOCK).into_par_iter();
        blocks.try_for_each(|block| {
            scale_block(block);
            job.check()
        })
    })
}

fn scale_block(mut block: ArrayViewMut2<f64>) {
    let zeros = || ndarray::Array1::<f64>::zeros(block.ncols());
    let (mut count, mut mean, mut gain) = (zeros(), zeros(), zeros());
    for row in block.rows() {
        Zip::from(&mut count)
            .and(&mut mean)
            .and(row)
            .for_each(|count, sum, &x| {
                *count += if x.is_nan() { 0.0 } else { 1.0 };
                *sum += if x.is_nan() { 0.0 } else { x };
            });
    }
    mean /= &count;
    for row in block.rows_mut() {
        Zip::from(&mut gain)
            .and(&mean)
            .and(row)
            .for_each(|squares, mean, x| {
                *x = if x.is_nan() { 0.0 } else { *x - mean };
                *squares += *x * *x;
            });
    }
    Zip::from(&mut gain)
        .and(&count)
        .and(&mean)
        .for_each(|gain, &count, &mean| *gain = inverse_spread(*gain, count, mean));
    block *= &gain;
}

/// Gives each sample mean 0 and variance 1, as Leung does. A constant sample becomes 0.
pub fn scale_samples(mut x: ArrayViewMut2<f64>, job: &Job) -> Result<()> {
    let scale = |mut row: ArrayViewMut1<f64>| {
        let mean = row.mean().unwrap_or(0.0);
        row -= mean;
        row *= inverse_spread(row.dot(&row), row.len() as f64, mean);
        job.check()
    };
    job.install(|| x.outer_iter_mut().into_par_iter().try_for_each(scale))
}
