//! Telling qPCR cycle thresholds from logs. Both lie between about 10 and 40, but a high Ct is a
//! low abundance, so a wrong guess would invert every sex and every knockout.

use super::scale::Scale;
use super::survey::Survey;

/// The cycles that a qPCR machine reports.
const CYCLES: std::ops::RangeInclusive<f64> = 3.0..=50.0;
/// Even pre-amplified genes appear later than this on average. Logs of reads average less.
const MIN_MEAN_CYCLE: f64 = 11.0;
/// The assays on a pair of 384-well cards.
const MAX_ASSAYS: usize = 768;
/// Where nothing tells, a panel no larger than this and with a later mean is likelier qPCR.
const USUAL_PANEL: (usize, f64) = (192, 20.0);
/// The last cycle of a run, which often stands for "undetermined".
const LAST_CYCLES: [f64; 4] = [35.0, 40.0, 45.0, 50.0];
/// What instruments write for a failed well. Anything from the first upward is one.
pub const FAILED_WELLS: [f64; 3] = [99.0, 999.0, 9999.0];
/// A lean of the gaps beyond this many standard errors is no accident.
pub const SURE_LEAN: f64 = 3.0;

/// Whether the values would pass for a qPCR panel.
pub fn may_be_cycles(survey: &Survey) -> bool {
    let all = &survey.all;
    survey.genes.min.len() <= MAX_ASSAYS
        && all.min >= 0.0
        && CYCLES.contains(&all.min_positive)
        && CYCLES.contains(&all.max)
        && mean_cycle(survey) > MIN_MEAN_CYCLE
}

/// Whether the values may be a qPCR panel once the largest is taken for a failed well.
pub fn may_hide_cycles(survey: &Survey) -> bool {
    survey.genes.min.len() <= MAX_ASSAYS && FAILED_WELLS.contains(&survey.all.max)
}

/// Which of the two such values are, and whether that is more than a guess. What is too scarce to
/// be seen is missing, or set to the last cycle, and so shows which end is the low abundance.
pub fn log_or_cycles(survey: &Survey) -> (Scale, bool) {
    let (max, lean) = (survey.all.max, lean_of_gaps(survey));
    let at_max = survey.genes.top.iter().flatten().filter(|&&x| x == max);
    if lean > SURE_LEAN || (LAST_CYCLES.contains(&max) && at_max.count() > 2) {
        return (Scale::Ct, true);
    }
    let is_usual = survey.genes.min.len() <= USUAL_PANEL.0 && mean_cycle(survey) > USUAL_PANEL.1;
    match (lean < -SURE_LEAN, is_usual) {
        (false, true) => (Scale::Ct, false),
        (is_sure, _) => (Scale::Log, is_sure),
    }
}

fn mean_cycle(survey: &Survey) -> f64 {
    survey.all.sum / (survey.all.count - survey.all.zeros)
}

/// The correlation of the genes' gaps with the ranks of their largest values, in standard errors.
/// Ranks keep one extreme gene with a failed well from deciding.
pub fn lean_of_gaps(survey: &Survey) -> f64 {
    let (seen, top) = (&survey.genes.seen, &survey.genes.top[0]);
    let mut genes: Vec<usize> = (0..seen.len()).filter(|&gene| seen[gene] > 0.0).collect();
    genes.sort_by(|&a, &b| top[a].total_cmp(&top[b]));
    let count = genes.len() as f64;
    let usual = genes.iter().map(|&gene| seen[gene]).sum::<f64>() / count;
    let (mut below, mut product, mut squares) = (0.0, 0.0, 0.0);
    for tied in genes.chunk_by(|&a, &b| top[a] == top[b]) {
        let rank = below + (tied.len() as f64 - count) / 2.0;
        below += tied.len() as f64;
        for &gene in tied {
            product += rank * (usual - seen[gene]);
            squares += (usual - seen[gene]).powi(2);
        }
    }
    product
        / (squares * count * (count + 1.0) / 12.0)
            .sqrt()
            .max(f64::MIN_POSITIVE)
}
