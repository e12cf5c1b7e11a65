//! Removing depth and taking logarithms.

use multiversion::multiversion;
use rayon::prelude::*;

use super::plan::Plan;
use super::source::Source;
use super::transform::Transform;
use crate::error::Result;
use crate::numeric::kernels::{GeneMoments, median, stripe_rows};
use crate::threads::Job;

/// Values are clipped here, where their squares still fit single precision many times over.
const LARGEST: f64 = 1e15;
/// Logged values are clipped here, where sums of their fourth powers still fit.
const LARGEST_LOG: f32 = 1e7;

/// `log2` of a positive normal number to about one rounding error, in a form that vectorises.
/// NaN stays NaN.
#[inline(always)]
pub fn log2(x: f32) -> f32 {
    use std::f32::consts::{FRAC_1_SQRT_2, LOG2_E};
    // x = 2^exponent * m with m in [1/√2, √2), and ln m = 2 atanh((m - 1) / (m + 1)).
    let exponent = (x.to_bits() as i32).wrapping_sub(FRAC_1_SQRT_2.to_bits() as i32) >> 23;
    let m = f32::from_bits((x.to_bits() as i32).wrapping_sub(exponent << 23) as u32);
    let t = (m - 1.0) / (m + 1.0);
    let square = t * t;
    let series = 1.0 + square * (1.0 / 3.0 + square * (1.0 / 5.0 + square * (1.0 / 7.0)));
    if x.is_nan() {
        x
    } else {
        exponent as f32 + 2.0 * LOG2_E * t * series
    }
}

#[multiversion(targets("x86_64+avx512f", "x86_64+avx2"))]
fn transform_row(out: &mut [f32], row: &[f64], gain: f64, plan: &Plan) {
    let narrow = |value: f64| (value * gain).clamp(-LARGEST, LARGEST) as f32;
    if plan.genes.len() == row.len() {
        out.iter_mut()
            .zip(row)
            .for_each(|(out, &value)| *out = narrow(value));
    } else {
        out.iter_mut()
            .zip(&plan.genes)
            .for_each(|(out, &gene)| *out = narrow(row[gene]));
    }
    if plan.zeros_are_missing {
        out.iter_mut()
            .for_each(|x| *x = if *x == 0.0 { f32::NAN } else { *x });
    }
    match plan.transform {
        Transform::Times(sign) => out
            .iter_mut()
            .for_each(|x| *x = sign * x.clamp(-LARGEST_LOG, LARGEST_LOG)),
        Transform::Log { offset } => out.iter_mut().for_each(|x| *x = log2(*x + offset)),
        Transform::Arcsinh { width } => {
            for x in out {
                let size = (x.abs() * width.recip()).clamp(0.0, LARGEST as f32);
                *x = log2(size + (size * size + 1.0).sqrt()).copysign(*x);
            }
        }
    }
}

/// A sample's depth relative to a typical one: the median of its ratios on the anchor genes, so
/// that a few abundant genes cannot move it, or the ratio of sums where most anchors are zero.
fn depth(row: &[f64], plan: &Plan) -> f64 {
    let measured = (plan.anchors.iter())
        .map(|&(gene, typical)| (row[gene].abs(), typical))
        .filter(|&(value, _)| value > 0.0 || (value == 0.0 && !plan.zeros_are_missing));
    let (total, typical) = measured
        .clone()
        .fold((0.0, 0.0), |sum, each| (sum.0 + each.0, sum.1 + each.1));
    let robust = match plan.shallow {
        true => f64::NAN,
        false => median(measured.map(|(value, typical)| value / typical)),
    };
    [robust, total / typical]
        .into_iter()
        .find(|depth| depth.is_normal())
        .map_or(1.0, |depth| depth.powf(plan.trust))
}

/// Fills `out` with logs, still with their missing values. Returns each gene's moments, and the
/// depth that was removed from each row.
pub fn write_logs(
    source: &Source,
    plan: &Plan,
    out: &mut [f32],
    job: &Job,
) -> Result<(GeneMoments, Vec<f64>)> {
    let mut depths = vec![1.0; plan.samples.len()];
    let (rows, genes) = (stripe_rows(plan.samples.len()), plan.genes.len());
    let stripes = out
        .par_chunks_mut(rows * genes)
        .zip(plan.samples.par_chunks(rows))
        .zip(depths.par_chunks_mut(rows));
    let moments = stripes.map(|((out, samples), depths)| {
        let mut moments = GeneMoments::new(genes);
        source.read(samples, &mut |at, row| {
            let out = &mut out[at * genes..][..genes];
            depths[at] = depth(row, plan);
            transform_row(out, row, (plan.unit / depths[at]).min(f64::MAX), plan);
            moments.add(out);
            job.step()
        })?;
        Ok(moments)
    });
    let moments: Vec<GeneMoments> = moments.collect::<Result<_>>()?;
    let moments = moments.into_iter().reduce(GeneMoments::merge);
    Ok((moments.expect("a plan has samples"), depths))
}
