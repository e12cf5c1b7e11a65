//! Removing depth and taking logarithms.

use multiversion::multiversion;
use rayon::prelude::*;
use wide::f32x8;

use super::plan::Plan;
use super::source::Source;
use super::survey::measured;
use super::transform::Transform;
use crate::error::Result;
use crate::numeric::kernels::{GeneMoments, stripe_rows};
use crate::threads::Job;

/// Values are clipped here, where their squares still fit single precision many times over.
const LARGEST: f32 = 1e15;
/// Logged values are clipped here, where sums of their fourth powers still fit.
const LARGEST_LOG: f32 = 1e7;

/// Replaces each value by what `change` makes of it, eight at a time. The standard logarithm does
/// not vectorise.
#[inline(always)]
fn map_lanes(values: &mut [f32], change: impl Fn(f32x8) -> f32x8) {
    let (whole, rest) = values.as_chunks_mut::<8>();
    whole
        .iter_mut()
        .for_each(|each| *each = change((*each).into()).to_array());
    let mut last = [1.0; 8];
    last[..rest.len()].copy_from_slice(rest);
    rest.copy_from_slice(&change(last.into()).to_array()[..rest.len()]);
}

#[multiversion(targets("x86_64+avx512f", "x86_64+avx2"))]
fn transform_row(out: &mut [f32], row: &[f64], gain: f64, plan: &Plan, every: &mut [f32]) {
    // Narrowing every gene and then picking some is faster than narrowing those one by one.
    let ceiling = plan.ceiling;
    for (narrow, &value) in every.iter_mut().zip(row) {
        *narrow = ((measured(value, ceiling) * gain) as f32).clamp(-LARGEST, LARGEST);
    }
    match plan.genes.len() == row.len() {
        true => out.copy_from_slice(every),
        false => (out.iter_mut().zip(&plan.genes)).for_each(|(out, &gene)| *out = every[gene]),
    }
    if plan.zeros_are_missing {
        out.iter_mut()
            .for_each(|x| *x = if *x == 0.0 { f32::NAN } else { *x });
    }
    match plan.transform {
        Transform::Times(sign) => out
            .iter_mut()
            .for_each(|x| *x = sign * x.clamp(-LARGEST_LOG, LARGEST_LOG)),
        Transform::Log { offset } => map_lanes(out, |x| (x + offset).log2()),
        Transform::Arcsinh { width } => {
            out.iter_mut()
                .for_each(|x| *x = (*x / width).clamp(-LARGEST, LARGEST));
            map_lanes(out, |x| (x.abs() + (x * x + 1.0).sqrt()).log2().copysign(x));
        }
    }
}

/// A sample's depth relative to a typical one: the median of its ratios on the anchor genes, so
/// that a few abundant genes cannot move it, or the ratio of sums where most anchors are zero.
fn depth(row: &[f64], plan: &Plan) -> f64 {
    let (mut total, mut typical) = (0.0, 0.0);
    let mut ratios = Vec::with_capacity(plan.anchors.len());
    for &(gene, level) in &plan.anchors {
        let value = measured(row[gene], plan.ceiling).abs();
        if value > 0.0 || (value == 0.0 && !plan.zeros_are_missing) {
            (total, typical) = (total + value, typical + level);
            ratios.push((value / level).to_bits());
        }
    }
    let robust = match plan.shallow || ratios.is_empty() {
        true => f64::NAN,
        false => median_of_bits(&mut ratios),
    };
    [robust, total / typical]
        .into_iter()
        .find(|depth| depth.is_normal())
        .map_or(1.0, |depth| depth.powf(plan.trust))
}

/// The median of numbers that are not negative. Their bits sort as they do, and much faster.
fn median_of_bits(bits: &mut [u64]) -> f64 {
    let (middle, is_even) = ((bits.len() - 1) / 2, bits.len().is_multiple_of(2));
    let (_, &mut low, above) = bits.select_nth_unstable(middle);
    let high = above.iter().copied().min().filter(|_| is_even);
    let low = f64::from_bits(low);
    high.map_or(low, |high| low + 0.5 * (f64::from_bits(high) - low))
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
        let (mut moments, mut every) = (GeneMoments::new(genes), vec![0.0; plan.input_dim.1]);
        source.read(samples, &mut |at, row| {
            let out = &mut out[at * genes..][..genes];
            depths[at] = depth(row, plan);
            transform_row(
                out,
                row,
                (plan.unit / depths[at]).min(f64::MAX),
                plan,
                &mut every,
            );
            moments.add(out);
            job.step()
        })?;
        Ok(moments)
    });
    let moments: Vec<GeneMoments> = moments.collect::<Result<_>>()?;
    let moments = moments.into_iter().reduce(GeneMoments::merge);
    Ok((moments.expect("a plan has samples"), depths))
}
