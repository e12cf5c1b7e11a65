//! Giving every sample the level and the contrast of the mean profile, and filling its gaps.
//!
//! Each sample is regressed on the gene means with clipped residuals, so that the genes in which
//! it truly differs hardly move the line, and the line is then undone. Little is undone where there
//! is little to go by, so no number of genes is a threshold.

use multiversion::multiversion;
use rayon::prelude::*;

use super::plan::Plan;
use super::scale::Scale;
use crate::error::Result;
use crate::numeric::kernels::{GeneMoments, largest, median, sums};
use crate::threads::Job;

/// On this many genes, a slope is trusted by half.
const GENES_FOR_HALF_CONTRAST: f64 = 150.0;
/// The mean profile is half a yardstick when gene means vary this much, relative to a gene's
/// variance. Far below it the values are ratios or standardised, and a level may be the signal.
const PROFILE_VARIANCE: f64 = 0.5;
/// A value too low to be seen is put this many typical standard deviations below its gene's mean.
const GAP_DEPTH: f64 = 3.0;
/// Residuals count fully up to this many typical standard deviations.
const CLIP: f64 = 2.0;
/// Steps of the robust fit. The first is plain least squares.
const STEPS: usize = 3;
/// A failed sample has no slope. Bounding it keeps its noise from being blown up without limit.
const SLOPES: (f64, f64) = (0.5, 2.0);

/// `value = centre + level + slope * (mean - centre)`, for a gene's mean.
#[derive(Clone, Copy)]
struct Line {
    level: f32,
    slope: f32,
}

struct Profile {
    /// Gene means, less `centre`.
    shape: Vec<f32>,
    /// The [`shape_moments`] of a sample without gaps.
    moments: [f64; 2],
    centre: f32,
    clip: f32,
    /// The shares of a sample's level and of its slope that are undone.
    trust: Line,
    /// What stands in for each gene's missing values.
    fills: Vec<f32>,
}

impl Profile {
    fn new(moments: &GeneMoments, plan: &Plan) -> Self {
        let (means, variances) = (moments.means(), moments.variances());
        let genes = means.len() as f64;
        let centre = (means.iter().map(|&mean| f64::from(mean)).sum::<f64>() / genes) as f32;
        let shape: Vec<f32> = means.iter().map(|mean| mean - centre).collect();
        let between = shape.iter().map(|&x| f64::from(x).powi(2)).sum::<f64>() / genes;
        let within = median(variances);
        let ramp = |x: f64| (1.0 + x.powi(-6)).recip();
        let level = plan.trust * ramp(between / (PROFILE_VARIANCE * within).max(f64::MIN_POSITIVE));
        let slope = level * ramp(genes / GENES_FOR_HALF_CONTRAST) * f64::from(!plan.shallow);
        Self {
            trust: Line {
                level: level as f32,
                slope: slope as f32,
            },
            fills: fills(moments, plan, within.sqrt()),
            clip: (CLIP * within.sqrt()) as f32,
            moments: shape_moments(&shape, &shape),
            shape,
            centre,
        }
    }
}

/// Bright genes show how often values go missing by accident. A gene's gaps beyond that are taken
/// for values too low to see, so a protein that one class lacks still marks that class.
fn fills(moments: &GeneMoments, plan: &Plan, spread: f64) -> Vec<f32> {
    let means: Vec<f64> = moments.means().into_iter().map(f64::from).collect();
    let gaps = |gene: usize| plan.samples.len() as f64 - moments.count(gene);
    let by_accident = match plan.gaps_may_be_low {
        false => f64::INFINITY,
        true => median(
            largest(&means, means.len().div_ceil(4))
                .into_iter()
                .map(gaps),
        ),
    };
    let censored = |gene: usize| (1.0 - by_accident / gaps(gene).max(1.0)).max(0.0);
    let fill = |gene: usize| (means[gene] - GAP_DEPTH * spread * censored(gene)) as f32;
    (0..means.len()).map(fill).collect()
}

#[inline(always)]
fn seen(value: f32, term: f32) -> f32 {
    if value.is_nan() { 0.0 } else { term }
}

/// The sums of `shape` and of its squares, over the genes that `row` has.
#[inline(always)]
fn shape_moments(row: &[f32], shape: &[f32]) -> [f64; 2] {
    let [sum] = sums(row, shape, |y, x| [seen(y, x)]);
    let [squares] = sums(row, shape, |y, x| [seen(y, x * x)]);
    [sum, squares]
}

#[multiversion(targets("x86_64+avx512f", "x86_64+avx2"))]
fn fit(row: &[f32], profile: &Profile, residuals: &mut [f32]) -> Line {
    let mut line = Line {
        level: 0.0,
        slope: 1.0,
    };
    let [count] = sums(row, &profile.shape, |y, _| [seen(y, 1.0)]);
    let [sum, squares] = match count == row.len() as f64 {
        true => profile.moments,
        false => shape_moments(row, &profile.shape),
    };
    let mean = sum / count.max(1.0);
    let spread = squares - sum * mean;
    for step in 0..STEPS {
        let clip = if step == 0 { f32::MAX } else { profile.clip };
        let intercept = profile.centre + line.level;
        for ((residual, &y), &x) in residuals.iter_mut().zip(row).zip(&profile.shape) {
            let raw = y - intercept - line.slope * x;
            let raised = if raw > -clip { raw } else { -clip };
            *residual = seen(y, if raised < clip { raised } else { clip });
        }
        let [total] = sums(residuals, &profile.shape, |residual, _| [residual]);
        let [moment] = sums(residuals, &profile.shape, |residual, x| [residual * x]);
        let free = f64::from(line.slope) + (moment - total * mean) / spread.max(f64::MIN_POSITIVE);
        let slope = 1.0 + f64::from(profile.trust.slope) * (free - 1.0).clamp(-1.0, 1.0);
        let slope = slope.clamp(SLOPES.0, SLOPES.1) as f32;
        line.level += (total / count.max(1.0)) as f32 - (slope - line.slope) * mean as f32;
        line.slope = slope;
    }
    line
}

#[multiversion(targets("x86_64+avx512f", "x86_64+avx2"))]
fn undo(row: &mut [f32], line: Line, profile: &Profile) -> [f32; 2] {
    let gain = line.slope.recip();
    let shift = profile.centre - (profile.centre + profile.trust.level * line.level) * gain;
    for (value, &fill) in row.iter_mut().zip(&profile.fills) {
        *value = if value.is_nan() {
            fill
        } else {
            *value * gain + shift
        };
    }
    [line.slope, -shift * line.slope]
}

/// What was done to bring the samples into line.
#[derive(Clone, Debug)]
pub struct Alignment {
    /// Whether most of each sample's level was removed.
    pub is_levelled: bool,
    /// For each sample, the slope and intercept that take its values back to the logarithms of
    /// amounts, which add up when samples are mixed. Amounts of reads are shares of the library.
    pub to_amounts: Vec<[f32; 2]>,
}

/// Aligns each row of `values` in place, and fills its gaps. Its `depths` are already removed.
pub fn align_samples(
    values: &mut [f32],
    moments: &GeneMoments,
    depths: &[f64],
    plan: &Plan,
    job: &Job,
) -> Result<Alignment> {
    let profile = Profile::new(moments, plan);
    let align = |residuals: &mut Vec<f32>, row: &mut [f32]| {
        job.step()?;
        Ok(undo(row, fit(row, &profile, residuals), &profile))
    };
    let lines: Vec<_> = values
        .par_chunks_mut(plan.genes.len())
        .map_init(|| vec![0.0; plan.genes.len()], align)
        .collect::<Result<_>>()?;
    let mut to_amounts = vec![[1.0, 0.0]; plan.input_dim.0];
    let usual = median(plan.samples.iter().map(|&sample| plan.levels[sample]));
    for ((&sample, [slope, intercept]), depth) in plan.samples.iter().zip(lines).zip(depths) {
        to_amounts[sample] = match plan.scale {
            Scale::Counts | Scale::Tpm => [
                slope,
                intercept + (depth * usual / plan.levels[sample]).log2() as f32,
            ],
            Scale::Log | Scale::LogRatio | Scale::Ct => [slope, (slope - 1.0) * -profile.centre],
            _ => [slope, intercept],
        };
    }
    Ok(Alignment {
        is_levelled: profile.trust.level > 0.5,
        to_amounts,
    })
}
