//! Recognising what kind of values a matrix holds.

use super::survey::Survey;
use crate::error::{Error, Result};
use crate::numeric::kernels::median;

/// No log2 abundance exceeds this: the brightest mass-spectrometry intensities reach about 2⁴⁰.
const MAX_LOG: f64 = 50.0;
/// Values with negatives are logs if their mean magnitude is below this.
const MAX_MEAN_LOG: f64 = 20.0;
/// Unlogged abundances are more skewed than this, and their logs less.
const MIN_LINEAR_SKEWNESS: f64 = 2.0;
/// Unlogged ratios lie around 1, so their mean is below this.
const MAX_MEAN_RATIO: f64 = 3.0;
/// Whole numbers that never fall below this are clipped intensities and not counts.
const MIN_INTENSITY_FLOOR: f64 = 10.0;
/// Estimated counts are whole wherever reads map uniquely, which is in more than this share.
const MIN_WHOLE_SHARE: f64 = 0.15;
/// Sample totals this close, relative to their size, were made equal by a normalisation.
const EQUAL_TOTALS: f64 = 0.01;
/// Fewer genes than this may have equal totals for other reasons.
const MIN_GENES_FOR_TOTALS: usize = 20;

/// In a smaller panel a sample may well have no weak gene.
const PANEL_GENES: usize = 50;
/// The cycles that a qPCR machine reports, and the most assays on its largest common card.
const CYCLES: std::ops::RangeInclusive<f64> = 5.0..=45.0;
const MAX_QPCR_GENES: usize = 384;
/// The typical gene of a qPCR panel appears later than this cycle.
const MIN_MEAN_CYCLE: f64 = 20.0;

/// The kind of values in a matrix.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Scale {
    /// Read counts, whole or estimated.
    Counts,
    /// Abundances from which depth was already removed: TPM, FPKM or CPM.
    Tpm,
    /// Unlogged array or mass-spectrometry intensities, perhaps with negatives.
    Intensity,
    /// Unlogged ratios to a reference.
    Ratio,
    /// Logged abundances.
    Log,
    /// Logged ratios or standardised values, which lie around zero.
    LogRatio,
    /// The cycle thresholds of qPCR, which fall by 1 when an abundance doubles.
    Ct,
    /// Shares between 0 and 1, such as methylation.
    Beta,
}

impl Scale {
    const ALL: [Self; 8] = [
        Self::Counts,
        Self::Tpm,
        Self::Intensity,
        Self::Ratio,
        Self::Log,
        Self::LogRatio,
        Self::Ct,
        Self::Beta,
    ];

    /// The name that users type.
    pub fn name(self) -> &'static str {
        match self {
            Self::Counts => "counts",
            Self::Tpm => "tpm",
            Self::Intensity => "intensity",
            Self::Ratio => "ratio",
            Self::Log => "log",
            Self::LogRatio => "log-ratio",
            Self::Ct => "ct",
            Self::Beta => "beta",
        }
    }

    /// The scale of that name.
    pub fn named(name: &str) -> Result<Self> {
        Self::ALL
            .into_iter()
            .find(|scale| scale.name() == name)
            .ok_or_else(|| {
                let names = Self::ALL.map(Self::name).join(", ");
                Error::Input(format!(
                    "there is no scale '{}'; choose auto, {names}",
                    name.escape_debug()
                ))
            })
    }

    /// Whether the values need no logarithm.
    pub fn is_logged(self) -> bool {
        matches!(self, Self::Log | Self::LogRatio | Self::Ct | Self::Beta)
    }

    pub(super) fn recognise(survey: &Survey) -> Self {
        let all = &survey.all;
        let skewed = all.skewness() > MIN_LINEAR_SKEWNESS;
        if all.min < 0.0 {
            let centred = all.mean().abs() < 0.5 * all.mean_magnitude();
            let small = all.mean_magnitude() < MAX_MEAN_LOG;
            return match (small, centred) {
                (true, true) => Self::LogRatio,
                (true, false) if !skewed || typical_max(survey) < MAX_MEAN_LOG => Self::Log,
                _ => Self::Intensity,
            };
        }
        // The typical sample decides, as one failed sample may be full of zeros.
        let floor = median(survey.by_sample.iter().map(|sample| sample.min));
        let is_panel = survey.genes.min.len() < PANEL_GENES;
        let reaches_zero = (if is_panel { all.min } else { floor }) < MIN_INTENSITY_FLOOR;
        if all.whole == all.count && reaches_zero && !zeros_are_missing(survey, Self::Intensity) {
            return Self::Counts;
        }
        if skewed && has_equal_totals(survey) && (all.zeros > 0.0 || all.mean() > MAX_MEAN_LOG) {
            return Self::Tpm;
        }
        if all.max <= 1.0 && !skewed {
            return Self::Beta;
        }
        if is_qpcr(survey) {
            return Self::Ct;
        }
        if floor > 0.0 && skewed && all.mean() < MAX_MEAN_RATIO {
            return Self::Ratio;
        }
        if typical_max(survey) < MAX_LOG {
            return Self::Log;
        }
        if floor > 0.0 || zeros_are_missing(survey, Self::Intensity) {
            return Self::Intensity;
        }
        match (all.whole - all.zeros) / (all.count - all.zeros) > MIN_WHOLE_SHARE {
            true => Self::Counts,
            false => Self::Tpm,
        }
    }
}

/// Whether zeros lie so far below every other value that they stand for "not measured".
pub(super) fn zeros_are_missing(survey: &Survey, scale: Scale) -> bool {
    // Mass spectrometers report nothing below thousands; counts and TPM go down to 1 and below.
    let gap: f64 = 100.0;
    let least = match scale {
        Scale::Intensity => gap,
        Scale::Log => gap.log2(),
        Scale::Ct => 0.0,
        _ => return false,
    };
    survey.all.min == 0.0 && survey.all.min_positive > least
}

/// Logged protein intensities have the range of cycle thresholds, but their gaps are among the
/// low values, and those of qPCR among the high ones.
fn is_qpcr(survey: &Survey) -> bool {
    let (all, genes) = (&survey.all, &survey.genes);
    let level_where = |complete: bool| {
        let samples = survey.samples.len() as f64;
        let chosen = (0..genes.seen.len()).filter(|&at| (genes.seen[at] == samples) == complete);
        median(chosen.map(|at| genes.top[0][at]))
    };
    let gaps_are_low = level_where(false) < level_where(true);
    genes.seen.len() <= MAX_QPCR_GENES
        && CYCLES.contains(&all.min_positive)
        && CYCLES.contains(&all.max)
        && all.sum / (all.count - all.zeros) > MIN_MEAN_CYCLE
        && !gaps_are_low
}

/// The largest value that some gene reaches in three samples, so that one wild cell is ignored.
fn typical_max(survey: &Survey) -> f64 {
    let max = survey.genes.top[2]
        .iter()
        .copied()
        .fold(f64::NEG_INFINITY, f64::max);
    if max.is_finite() { max } else { survey.all.max }
}

fn has_equal_totals(survey: &Survey) -> bool {
    let mean = survey.all.sum / survey.samples.len() as f64;
    survey.genes.min.len() >= MIN_GENES_FOR_TOTALS
        && survey
            .by_sample
            .iter()
            .all(|sample| (sample.sum - mean).abs() < EQUAL_TOTALS * mean)
}
