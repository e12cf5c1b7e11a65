//! What will be done to a matrix, decided from its survey.

use super::cycles::{FAILED_WELLS, SURE_LEAN, lean_of_gaps, may_be_cycles, may_hide_cycles};
use super::scale::{PERCENT, Scale, zeros_are_missing};
use super::source::Source;
use super::survey::{MAX_MAGNITUDE, Survey};
use super::transform::Transform;
use crate::error::Result;
use crate::error::require;
use crate::numeric::kernels::{largest, median};
use crate::threads::Job;

/// A gene is kept when three samples have more reads of it than this.
const MIN_READS: f64 = 5.0;
/// Added to counts before the logarithm, so that Poisson noise in weak genes stays small.
const PSEUDOCOUNT: f64 = 4.0;
/// Below this mean of the counts that are not zero, data are as shallow as single cells, and
/// every read matters.
const MIN_DEEP_COUNT: f64 = 10.0;
/// The offset of TPM is 1, or this share of their mean where they are in smaller units.
const TPM_OFFSET_SHARE: f64 = 1.0 / 16.0;
/// The offset of positive intensities, as a share of the median gene's level. It only keeps
/// values next to zero from becoming huge negative logs.
const INTENSITY_OFFSET_SHARE: f64 = 1.0 / 256.0;
/// On a panel of this many genes, a sample's level is as likely its signal as its loading.
const GENES_FOR_HALF_TRUST: f64 = 5.0;
/// Damping adds this share of the median gene's level before the logarithm.
const DAMPING: f64 = 0.3;
/// Depth is measured on the brighter half of the genes, within these bounds on their number.
const ANCHORS: (usize, usize) = (100, 1000);
/// Magnitudes outside this range are rescaled, so that squares fit single precision.
const ORDINARY_MAGNITUDES: std::ops::Range<f64> = 1e-4..1e12;

/// How a matrix will be normalised.
#[derive(Clone, Debug)]
pub struct Plan {
    /// The scale given or recognised.
    pub scale: Scale,
    /// False where the values may as well be cycle thresholds as logs. `scale` is then a guess, and
    /// nothing may rest on whether a gene is high or low.
    pub is_sign_known: bool,
    /// Values from here up mark failed wells, and are missing. Infinite on other scales than Ct.
    pub ceiling: f64,
    /// The samples that are not empty.
    pub samples: Vec<usize>,
    /// The genes that vary and, on a scale of reads, have some.
    pub genes: Vec<usize>,
    /// The number of missing values in every sample. All those of an empty one are.
    pub missing: Vec<usize>,
    /// The number of values in every sample that are neither missing nor zero.
    pub detected: Vec<usize>,
    /// The mean value of every sample, or NaN if it is empty.
    pub levels: Vec<f64>,
    /// Whether some value is negative.
    pub has_negatives: bool,
    /// Whether some value is not a whole number.
    pub has_fractions: bool,
    /// Whether zeros stand for missing values.
    pub zeros_are_missing: bool,
    pub(crate) input_dim: (usize, usize),
    pub(super) transform: Transform,
    /// Whether a gap can stand for a value too low to see, as it cannot among ratios or shares.
    pub(super) gaps_may_be_low: bool,
    /// A factor that brings percentages, and absurdly large or small values, into range.
    pub(super) unit: f64,
    /// The genes on which depth is measured, each with its level in a typical sample.
    pub(super) anchors: Vec<(usize, f64)>,
    /// Whether counts are so low that the median of their ratios is too coarse.
    pub(super) shallow: bool,
    /// The share of a sample's level that is taken for loading, and removed.
    pub(super) trust: f64,
}

impl Plan {
    /// Reads the matrix once. Without a `scale`, recognises it.
    ///
    /// A `damped` plan flattens the dim values, which are mostly noise. The papers' methods take
    /// the plain logarithm.
    pub fn new(source: &Source, scale: Option<Scale>, damped: bool, job: &Job) -> Result<Self> {
        let (survey, scale, is_sign_known) = surveyed(source, scale, job)?;
        let (all, input_dim) = (survey.all, source.dim());
        require!(
            all.min >= 0.0 || scale.is_logged() || scale == Scale::Intensity,
            "the scale {:?} has no negative values, but the matrix holds {}",
            scale.name(),
            all.min
        );
        let depth = median(
            survey
                .by_sample
                .iter()
                .map(|sample| sample.mean_magnitude()),
        );
        let shallow = scale == Scale::Counts && all.sum / (all.count - all.zeros) < MIN_DEEP_COUNT;
        let genes = usable_genes(&survey, scale, shallow, depth);
        require!(!genes.is_empty(), "no gene differs between the samples");
        require!(
            all.mean_magnitude() > 1.0 / MAX_MAGNITUDE,
            "the values are about {:.0e} in size, too small to compute with; rescale them",
            all.mean_magnitude()
        );
        let per_sample = depth.max(1.0 / MAX_MAGNITUDE) / survey.samples.len() as f64;
        let typical: Vec<f64> = genes
            .iter()
            .map(|&gene| survey.genes.relative[gene] * per_sample)
            .collect();
        let unit = match ORDINARY_MAGNITUDES.contains(&all.mean_magnitude()) {
            true if scale == Scale::Beta && all.max > PERCENT.sqrt() => PERCENT.recip(),
            true => 1.0,
            false => 1.0 / all.mean_magnitude(),
        };
        let zeros_are_missing = zeros_are_missing(&survey, scale);
        let unmeasured = |zeros: f64| if zeros_are_missing { zeros as usize } else { 0 };
        let (mut missing, mut levels) =
            (vec![input_dim.1; input_dim.0], vec![f64::NAN; input_dim.0]);
        let mut detected = vec![0; input_dim.0];
        for (&at, sample) in survey.samples.iter().zip(&survey.by_sample) {
            missing[at] -= sample.count as usize - unmeasured(sample.zeros);
            detected[at] = (sample.count - sample.zeros) as usize;
            levels[at] = sample.mean();
        }
        let median_gene = unit * median(typical.iter().copied());
        // Where dim values are missing, those that are there have cleared the noise.
        let censored = zeros_are_missing || all.count < (survey.samples.len() * input_dim.1) as f64;
        let damped = damped && scale != Scale::Ratio && !(scale == Scale::Intensity && censored);
        let offset = if damped { DAMPING * median_gene } else { 0.0 };
        Ok(Self {
            transform: match scale {
                Scale::Ct => Transform::Times(-1.0),
                _ if scale.is_logged() => Transform::Times(1.0),
                Scale::Counts if shallow => Transform::log(1.0),
                Scale::Counts => Transform::log(offset.max(PSEUDOCOUNT)),
                Scale::Tpm => Transform::log(offset.max(tpm_offset(unit * depth))),
                _ if all.min <= 0.0 && !zeros_are_missing => Transform::arcsinh(median_gene),
                _ => Transform::log(offset.max(INTENSITY_OFFSET_SHARE * median_gene)),
            },
            trust: 1.0 / (1.0 + (GENES_FOR_HALF_TRUST / genes.len() as f64).powi(6)),
            anchors: anchors(scale, &genes, &typical),
            gaps_may_be_low: match scale {
                Scale::Ratio | Scale::Beta => false,
                // The logs of TPM lie around zero too.
                Scale::LogRatio => censored && lean_of_gaps(&survey) < -SURE_LEAN,
                _ => true,
            },
            ceiling: match scale {
                Scale::Ct => FAILED_WELLS[0],
                _ => f64::INFINITY,
            },
            is_sign_known,
            missing,
            detected,
            levels,
            has_negatives: all.min < 0.0,
            has_fractions: all.whole < all.count,
            samples: survey.samples,
            scale,
            genes,
            zeros_are_missing,
            input_dim,
            unit,
            shallow,
        })
    }

    /// Whether zeros or negatives call for the inverse hyperbolic sine in place of the logarithm.
    pub fn uses_arcsinh(&self) -> bool {
        matches!(self.transform, Transform::Arcsinh { .. })
    }

    /// Whether each sample is divided by its depth before the logarithm.
    pub fn removes_depth(&self) -> bool {
        !self.anchors.is_empty()
    }
}

/// The survey without failed wells, the scale, and whether its sign is known.
fn surveyed(source: &Source, given: Option<Scale>, job: &Job) -> Result<(Survey, Scale, bool)> {
    let wells = || Survey::new(source, FAILED_WELLS[0], job);
    if given == Some(Scale::Ct) {
        return Ok((wells()?, Scale::Ct, true));
    }
    let survey = Survey::new(source, f64::INFINITY, job)?;
    let (scale, is_sign_known) = match given {
        Some(Scale::LogOrCt) => (Scale::Log, false),
        Some(scale) => (scale, true),
        None if may_hide_cycles(&survey) => match wells() {
            Ok(wells) if may_be_cycles(&wells) && wells.all.whole < wells.all.count => {
                return Ok((wells, Scale::Ct, true));
            }
            _ => Scale::recognise(&survey),
        },
        None => Scale::recognise(&survey),
    };
    Ok((survey, scale, is_sign_known))
}

fn tpm_offset(mean: f64) -> f64 {
    (TPM_OFFSET_SHARE * mean).min(1.0)
}

fn usable_genes(survey: &Survey, scale: Scale, shallow: bool, depth: f64) -> Vec<usize> {
    /// Up to this many samples, a class may have only two that show a gene.
    const FEW_SAMPLES: usize = 12;
    let genes = &survey.genes;
    let floor = match scale {
        Scale::Counts if shallow => 0.0,
        Scale::Counts => MIN_READS,
        Scale::Tpm => 0.5 * tpm_offset(depth),
        _ => f64::NEG_INFINITY,
    };
    let count = survey.samples.len();
    let reached = &genes.top[usize::from(count > 1) + usize::from(count > FEW_SAMPLES)];
    // Nothing varies in one sample, which can still be held against markers or a reference.
    let varying = (0..genes.min.len()).filter(|&gene| match count {
        1 => genes.min[gene].is_finite(),
        _ => genes.min[gene] < genes.top[0][gene],
    });
    let expressed: Vec<usize> = varying
        .clone()
        .filter(|&gene| reached[gene] > floor)
        .collect();
    if expressed.is_empty() {
        varying.collect()
    } else {
        expressed
    }
}

fn anchors(scale: Scale, genes: &[usize], typical: &[f64]) -> Vec<(usize, f64)> {
    if scale.is_logged() {
        return Vec::new();
    }
    // The brightest ratios are those that vary most, so there every gene is an anchor.
    let count = match scale {
        Scale::Ratio => genes.len(),
        _ => (genes.len() / 2).clamp(ANCHORS.0, ANCHORS.1),
    };
    largest(typical, count)
        .into_iter()
        .map(|at| (genes[at], typical[at]))
        .collect()
}
