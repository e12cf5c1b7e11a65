//! Recognising what kind of values a matrix holds.

use super::cycles::{log_or_cycles, may_be_cycles};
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
/// What a share of 1 is written as, in percent.
pub(super) const PERCENT: f64 = 100.0;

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
    /// Shares between 0 and 1, or in percent, such as methylation.
    Beta,
    /// Logs of which it is not known whether they rise or fall with abundance, as with ΔCt. It can
    /// only be given: a plan then has [`Self::Log`], and does not know its sign.
    LogOrCt,
}

impl Scale {
    const ALL: [Self; 9] = [
        Self::Counts,
        Self::Tpm,
        Self::Intensity,
        Self::Ratio,
        Self::Log,
        Self::LogRatio,
        Self::Ct,
        Self::Beta,
        Self::LogOrCt,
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
            Self::LogOrCt => "log-or-ct",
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
        !matches!(
            self,
            Self::Counts | Self::Tpm | Self::Intensity | Self::Ratio
        )
    }

    /// The likeliest scale, and whether it is known which way the values run.
    pub(super) fn recognise(survey: &Survey) -> (Self, bool) {
        match Self::by_shape(survey) {
            Self::Log if may_be_cycles(survey) => log_or_cycles(survey),
            scale => (scale, true),
        }
    }

    fn by_shape(survey: &Survey) -> Self {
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
        let is_spread = !skewed && all.whole < all.count && typical_max(survey) > MAX_LOG;
        if all.max <= PERCENT && reaches_zero && (is_spread || crowds_below(survey, PERCENT)) {
            return Self::Beta;
        }
        if all.whole == all.count && reaches_zero && !zeros_are_missing(survey, Self::Intensity) {
            return Self::Counts;
        }
        if skewed && has_equal_totals(survey) && (all.zeros > 0.0 || all.mean() > MAX_MEAN_LOG) {
            return Self::Tpm;
        }
        if all.max <= 1.0 && (!skewed || crowds_below(survey, 1.0)) {
            return Self::Beta;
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

/// Whether more genes peak in the last fifth below `bound` than in the fifth before it. Shares
/// do, even where most are near 0, while the tail of an abundance thins out.
fn crowds_below(survey: &Survey, bound: f64) -> bool {
    /// So few genes may lie there by chance.
    const FEW: usize = 10;
    let peaks = &survey.genes.top[0];
    let above = |share: f64| peaks.iter().filter(|&&peak| peak > share * bound).count();
    2 * above(0.8) > above(0.6) + FEW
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
