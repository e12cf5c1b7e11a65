//! Giving every sample the level and the contrast of the mean profile, and filling its gaps.
//!
//! Each sample is regressed on the gene means with clipped residuals, so that the genes in which
//! it truly differs hardly move the line, and the line is then undone.

use multiversion::multiversion;
use rayon::prelude::*;

use super::Plan;
use super::plan::MIN_GENES_FOR_LEVEL;
use crate::numeric::kernels::{GeneMoments, median, sums};
use crate::{Job, Result};

/// With fewer genes than this, a slope is too uncertain to divide by.
const MIN_GENES_FOR_CONTRAST: usize = 200;
/// Gene means must vary at least this much, relative to a gene's variance, to be a yardstick.
/// Below it the values are ratios or standardised, and a sample's level may be its signal.
const MIN_PROFILE_VARIANCE: f64 = 0.5;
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
    centre: f32,
    clip: f32,
    fits_level: bool,
    fits_slope: bool,
}

impl Profile {
    fn new(moments: &GeneMoments, plan: &Plan) -> Self {
        let (means, variances) = (moments.means(), moments.variances());
        let genes = means.len() as f64;
        let centre = (means.iter().map(|&mean| f64::from(mean)).sum::<f64>() / genes) as f32;
        let shape: Vec<f32> = means.iter().map(|mean| mean - centre).collect();
        let between = shape.iter().map(|&x| f64::from(x).powi(2)).sum::<f64>() / genes;
        let within = median(variances);
        let is_yardstick = between > MIN_PROFILE_VARIANCE * within;
        Self {
            fits_level: is_yardstick && shape.len() >= MIN_GENES_FOR_LEVEL,
            fits_slope: is_yardstick && shape.len() >= MIN_GENES_FOR_CONTRAST && !plan.shallow,
            clip: (CLIP * within.sqrt()) as f32,
            shape,
            centre,
        }
    }
}

#[multiversion(targets("x86_64+avx512f", "x86_64+avx2"))]
fn fit(row: &[f32], profile: &Profile) -> Line {
    let mut line = Line {
        level: 0.0,
        slope: 1.0,
    };
    let seen = |value: f32, term: f32| if value.is_nan() { 0.0 } else { term };
    let [count] = sums(row, &profile.shape, |y, _| [seen(y, 1.0)]);
    let [sum] = sums(row, &profile.shape, |y, x| [seen(y, x)]);
    let [squares] = sums(row, &profile.shape, |y, x| [seen(y, x * x)]);
    let mean = sum / count.max(1.0);
    let spread = squares - sum * mean;
    for step in 0..STEPS {
        let clip = if step == 0 { f32::MAX } else { profile.clip };
        let intercept = profile.centre + line.level;
        let residual =
            |y: f32, x: f32| seen(y, (y - intercept - line.slope * x).max(-clip).min(clip));
        let [total] = sums(row, &profile.shape, |y, x| [residual(y, x)]);
        let [moment] = sums(row, &profile.shape, |y, x| [residual(y, x) * x]);
        let slope = match profile.fits_slope && spread > 0.0 {
            true => f64::from(line.slope) + (moment - total * mean) / spread,
            false => 1.0,
        };
        let slope = slope.clamp(SLOPES.0, SLOPES.1) as f32;
        line.level += (total / count.max(1.0)) as f32 - (slope - line.slope) * mean as f32;
        line.slope = slope;
    }
    line
}

#[multiversion(targets("x86_64+avx512f", "x86_64+avx2"))]
fn undo(row: &mut [f32], line: Line, profile: &Profile) {
    let gain = line.slope.recip();
    let shift = profile.centre - (profile.centre + line.level) * gain;
    for (value, &shape) in row.iter_mut().zip(&profile.shape) {
        *value = if value.is_nan() {
            profile.centre + shape
        } else {
            *value * gain + shift
        };
    }
}

/// Aligns each row of `values` in place, if the profile allows it, which is returned.
/// Replaces NaN by the gene's mean.
pub fn align_samples(
    values: &mut [f32],
    moments: &GeneMoments,
    plan: &Plan,
    job: &Job,
) -> Result<bool> {
    let profile = Profile::new(moments, plan);
    values
        .par_chunks_mut(plan.genes.len())
        .try_for_each(|row| {
            let line = match profile.fits_level {
                true => fit(row, &profile),
                false => Line {
                    level: 0.0,
                    slope: 1.0,
                },
            };
            undo(row, line, &profile);
            job.step()
        })?;
    Ok(profile.fits_level)
}
