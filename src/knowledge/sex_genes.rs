//! How likely each sample is female and male, from the genes that are on in one sex only.
//! They are called XIST and the Y genes here, whatever they are in a bird or a fly.
//!
//! Each marker is on or off. Where it splits the samples in two, the split decides. In a study of
//! one sex, its level among the other genes does. The record only helps to tell how often a
//! marker is lost, so a sheet that is wholly wrong still shows.

use ndarray::{Array1, ArrayView2, Axis};

use crate::numeric::groups::members;
use crate::numeric::kernels::{centre_and_spread, log_sum_exp, logistic, median, quantile};

/// A marker splits samples when two groups lie this many log2 units and standard deviations apart.
const SPLIT: (f64, f64) = (1.0, 3.5);
/// A marker that is this many log2 units above where it is off cannot be noise.
pub const PLAIN_GAP: f64 = 2.0;
/// Samples that a batch or a class needs to be split on its own.
const MIN_BATCH: usize = 8;
/// Quantiles of the genes' mean levels. A marker is off below the first and on above the second,
/// and the lower group of a split is never off above the third. The last is the floor.
const LEVELS: [f64; 4] = [0.3, 0.5, 0.75, 0.01];
/// Genes needed for such quantiles to mean anything.
const MIN_GENES_FOR_LEVELS: usize = 50;
/// Degrees of freedom of a group's Student distribution, and its least spread as a share of the gap.
const TAIL: f64 = 8.0;
const MIN_SPREAD: f64 = 0.08;
/// The log likelihood ratio that a marker's level gives where there is no split.
const BY_LEVEL: f64 = 6.0;
/// How often a sample lacks both markers, as tumours and cell lines do, and has the wrong one.
const NEITHER: f64 = 0.04;
const WRONG: f64 = 1e-4;
/// A marker swamps the other at this multiple of its share, unless that other is about as high as
/// usual. An XXY man has both in full.
const SWAMPS: f64 = 2.0;
const IN_FULL: f64 = 0.4;
/// Where most of at least this many samples with Y genes have XIST too, XIST is not their own.
const MIN_MALES: usize = 3;
/// A marker is clearly on from this log likelihood ratio.
const CLEARLY: f64 = 3.0;

/// What the sex genes say. Female is 0 and male is 1.
#[derive(Clone, Debug, PartialEq)]
pub struct Sexes {
    /// Each sample's log likelihood ratio of male to female, or 0 where the genes say nothing.
    pub male_odds: Vec<f32>,
    /// For a sample that expresses both markers, the share of its material that looks male.
    pub male_shares: Vec<Option<f64>>,
    /// Each sample's log2 level of XIST, and of the Y genes together. NaN where there are none.
    pub levels: [Vec<f64>; 2],
}

/// The values on which the sexes are told.
pub struct Markers<'a> {
    /// Samples x genes, on a log2 scale and with NaN for gaps: XIST, and then the Y genes.
    pub genes: [ArrayView2<'a, f32>; 2],
    /// The mean of every gene in the study, unless the scale has no levels.
    pub levels: Vec<f64>,
    /// Each sample's batch.
    pub batches: Vec<usize>,
    /// The samples of each class of each label, as of one tissue or one study among several.
    pub classes: Vec<Vec<usize>>,
    /// Each sample's recorded sex.
    pub recorded: Vec<Option<usize>>,
    /// Whether a marker counts only if it splits the samples.
    pub must_split: bool,
}

/// A marker in one sample: the log likelihood ratio that it is on, and its share of the usual
/// level when on, on the linear scale.
#[derive(Clone, Copy, Default)]
struct Reading {
    odds: f64,
    share: f64,
    /// Whether it is so little above where it is off that it may be noise.
    is_faint: bool,
}

/// The likelihood of each sex for each sample.
pub fn sexes(markers: &Markers) -> Sexes {
    let mut levels = markers.levels.clone();
    let bottom = quantile(&mut levels, LEVELS[3]);
    let levels = (levels.len() >= MIN_GENES_FOR_LEVELS)
        .then(|| LEVELS.map(|share| quantile(&mut levels, share)));
    let scores = markers.genes.map(|genes| scores(genes, bottom));
    let [xist, y] = [0, 1].map(|sex| {
        let by_value = read(&scores[sex], markers, levels);
        let by_presence = by_presence(markers.genes[sex], &markers.recorded, sex);
        let agreement = |readings: &[Reading]| agreement(readings, &markers.recorded);
        by_presence
            .filter(|each| agreement(each) > agreement(&by_value))
            .unwrap_or(by_value)
    });
    // A marker that is on in nobody may not be measured, unless nobody is expected to have it.
    let is_on = |readings: &[Reading]| readings.iter().any(|each| each.odds > CLEARLY);
    let is_off = |readings: &[Reading]| readings.iter().any(|each| each.odds < -CLEARLY);
    let is_rightly_off = |own: &[Reading], other: &[Reading], sex: usize| {
        is_off(own)
            && ((is_on(other) && !is_off(other))
                || markers.recorded.iter().all(|&cell| cell == Some(1 - sex)))
    };
    let males = xist.iter().zip(&y).filter(|(_, y)| y.odds > CLEARLY);
    let without_xist = males.clone().filter(|each| each.0.odds < -CLEARLY).count();
    let is_shared = is_off(&y) && males.count() >= MIN_MALES.max(2 * without_xist + 1);
    let works = [
        !is_shared && (is_on(&xist) || is_rightly_off(&xist, &y, 0)),
        is_on(&y) || is_rightly_off(&y, &xist, 1),
    ];
    let losses =
        [(&xist, 0), (&y, 1)].map(|(readings, sex)| loss(readings, &markers.recorded, sex));
    let male_odds = |(xist, y): (&Reading, &Reading)| {
        let likelihood = |sex: usize| {
            let [own, other] = if sex == 0 {
                [xist.odds, y.odds]
            } else {
                [y.odds, xist.odds]
            };
            // With both markers, a sample is of the sex of most of its material.
            let shares = [xist.share, y.share];
            let is_swamped = shares[1 - sex] > SWAMPS * shares[sex] && shares[sex] < IN_FULL;
            let both = if is_swamped {
                WRONG * NEITHER
            } else {
                WRONG.sqrt()
            };
            match [works[sex], works[1 - sex]] {
                [true, true] => log_sum_exp([
                    own,
                    NEITHER.ln(),
                    both.ln() + own + other,
                    WRONG.ln() + other,
                ]),
                [true, false] => log_sum_exp([own, losses[sex].ln()]),
                [false, true] => log_sum_exp([0.0, WRONG.ln() + other]),
                [false, false] => 0.0,
            }
        };
        (likelihood(1) - likelihood(0)) as f32
    };
    let male_share = |(xist, y): (&Reading, &Reading)| {
        (xist.odds.min(y.odds) > CLEARLY && !xist.is_faint && !y.is_faint)
            .then(|| y.share / (xist.share + y.share))
    };
    Sexes {
        male_odds: xist.iter().zip(&y).map(male_odds).collect(),
        male_shares: xist.iter().zip(&y).map(male_share).collect(),
        levels: scores,
    }
}

/// The log likelihood of the record, or of its opposite, given one marker's readings.
fn agreement(readings: &[Reading], recorded: &[Option<usize>]) -> f64 {
    let under = |on: usize| {
        let known = readings
            .iter()
            .zip(recorded)
            .filter_map(|(each, cell)| Some((each.odds, (*cell)?)));
        known
            .map(|(odds, sex)| (logistic(if sex == on { odds } else { -odds }) + NEITHER).ln())
            .sum::<f64>()
    };
    under(0).max(under(1))
}

/// How often a sample of `sex` lacks its marker. Slips of the pen go both ways, so it is the
/// excess of those that lack it over those of the other sex that have it.
fn loss(readings: &[Reading], recorded: &[Option<usize>], sex: usize) -> f64 {
    let expected = |of: usize, sign: f64| {
        let own = readings
            .iter()
            .zip(recorded)
            .filter(|(_, cell)| **cell == Some(of));
        own.map(|(each, _)| logistic(sign * each.odds)).sum::<f64>()
    };
    let (lacking, having) = (expected(sex, -1.0), expected(1 - sex, 1.0));
    let excess = lacking - having - (2.0 * (lacking + having)).sqrt();
    (excess / (lacking + expected(sex, 1.0)).max(1.0)).max(WRONG)
}

/// The mean on the linear scale follows the strongest gene, and ignores the silent ones. A gap is
/// a value too low to see.
pub fn scores(genes: ArrayView2<f32>, bottom: f64) -> Vec<f64> {
    let lowest = genes
        .fold(f64::INFINITY, |low, &each| low.min(each.into()))
        .min(bottom)
        - 1.0;
    let score = |row: ndarray::ArrayView1<f32>| {
        let logs = row
            .iter()
            .map(|&each| if each.is_nan() { lowest } else { each.into() } * std::f64::consts::LN_2);
        (log_sum_exp(logs.collect::<Vec<_>>()) - (row.len() as f64).ln()) / std::f64::consts::LN_2
    };
    genes.outer_iter().map(score).collect()
}

fn read(scores: &[f64], markers: &Markers, levels: Option<[f64; 4]>) -> Vec<Reading> {
    if !scores.iter().all(|each| each.is_finite()) {
        return vec![Reading::default(); scores.len()];
    }
    let mut readings = split(scores, levels)
        .unwrap_or_else(|| by_level(scores, levels.filter(|_| !markers.must_split)));
    // Batches and classes differ in level, which blurs the split. A class is known to have one only
    // if both sexes are recorded in it.
    let has_both = |rows: &&Vec<usize>| {
        let count = |sex| {
            rows.iter()
                .filter(|&&row| markers.recorded[row] == Some(sex))
                .count()
        };
        count(0).min(count(1)) > 1
    };
    let batches = members(markers.batches.iter().copied().map(Some));
    let groups = batches
        .iter()
        .chain(markers.classes.iter().filter(has_both));
    for rows in groups.filter(|rows| rows.len() >= MIN_BATCH) {
        let own: Vec<f64> = rows.iter().map(|&row| scores[row]).collect();
        for (&row, reading) in rows.iter().zip(split(&own, levels).into_iter().flatten()) {
            readings[row] = reading;
        }
    }
    readings
}

/// The readings under the best split into two groups, if they are far enough apart.
fn split(scores: &[f64], levels: Option<[f64; 4]>) -> Option<Vec<Reading>> {
    let mut sorted = scores.to_vec();
    sorted.sort_by(f64::total_cmp);
    let (count, mean) = (
        sorted.len() as f64,
        sorted.iter().sum::<f64>() / sorted.len() as f64,
    );
    let mut below = 0.0;
    let explained = (1..sorted.len()).map(|at| {
        below += sorted[at - 1] - mean;
        (below * below / (at as f64 * (count - at as f64)), at)
    });
    let (lower, upper) = sorted.split_at(explained.max_by(|a, b| a.0.total_cmp(&b.0))?.1);
    let [(low, low_spread), (high, high_spread)] = [lower, upper].map(centre_and_spread);
    let pooled = ((lower.len() as f64 * low_spread.powi(2)
        + upper.len() as f64 * high_spread.powi(2))
        / count)
        .sqrt();
    let gap = high - low;
    if gap < SPLIT.0.max(SPLIT.1 * pooled)
        || levels.is_some_and(|[off, _, never_off, _]| high <= off || low >= never_off)
    {
        return None;
    }
    let density = |distance: f64, spread: f64, size: usize| {
        let own = size as f64 / (size as f64 + TAIL);
        let spread = (own * spread * spread + (1.0 - own) * pooled * pooled)
            .sqrt()
            .max(MIN_SPREAD * gap);
        -0.5 * (TAIL + 1.0) * ((distance.max(0.0) / spread).powi(2) / TAIL).ln_1p()
    };
    let reading = |&score: &f64| Reading {
        odds: density(high - score, high_spread, upper.len())
            - density(score - low, low_spread, lower.len()),
        share: (((score - low).exp2() - 1.0) / (gap.exp2() - 1.0)).max(1e-6),
        is_faint: score - low < PLAIN_GAP,
    };
    Some(scores.iter().map(reading).collect())
}

/// One sex only: the study's level decides, but not for a sample that is on the far side.
fn by_level(scores: &[f64], levels: Option<[f64; 4]>) -> Vec<Reading> {
    let usual = median(scores.iter().copied());
    let reading = |&score: &f64| {
        let odds = match levels {
            Some([off, on, _, floor]) if usual > on && score > off.max(0.5 * (floor + usual)) => {
                BY_LEVEL
            }
            Some([off, on, ..]) if usual <= off && score <= on => -BY_LEVEL,
            _ => 0.0,
        };
        Reading {
            odds,
            share: (score - usual).exp2(),
            is_faint: false,
        }
    };
    scores.iter().map(reading).collect()
}

/// The readings from which genes were seen at all, if many values are missing, as in proteomics.
///
/// Each gene's chance of being seen is learnt for both sexes, from the record at first. So a
/// protein that is reported in women too, for its likeness to an X protein, counts for nothing.
fn by_presence(
    genes: ArrayView2<f32>,
    recorded: &[Option<usize>],
    sex: usize,
) -> Option<Vec<Reading>> {
    /// The share of values that is many, and the passes in which the chances are learnt.
    const GAPS: f64 = 0.1;
    const PASSES: usize = 8;
    /// The log odds that a record is right, and the samples that stand for what is usual.
    const TRUST: f64 = 3.0;
    const PRIOR_SAMPLES: f64 = 0.1;
    let seen = genes.mapv(|each| f64::from(!each.is_nan()));
    if 1.0 - seen.mean()? < GAPS {
        return None;
    }
    let trust =
        |cell: &Option<usize>| cell.map_or(0.0, |cell| if cell == sex { TRUST } else { -TRUST });
    let priors = Array1::from_iter(recorded.iter().map(trust));
    let mut odds = (seen.sum_axis(Axis(1)) - seen.sum() / seen.nrows() as f64).mapv(f64::signum);
    for _ in 0..PASSES {
        let on = (&odds + &priors).mapv(logistic);
        let chance = |weights: Array1<f64>| {
            (weights.dot(&seen) + PRIOR_SAMPLES) / (weights.sum() + 2.0 * PRIOR_SAMPLES)
        };
        let (when_off, when_on) = (chance(1.0 - &on), chance(on));
        let (if_seen, if_not) = (
            (&when_on / &when_off).ln(),
            ((1.0 - when_on) / (1.0 - when_off)).ln(),
        );
        odds = seen.dot(&if_seen.mapv(|each| each.max(0.0)))
            + (1.0 - &seen).dot(&if_not.mapv(|each| each.min(0.0)));
    }
    Some(
        odds.iter()
            .map(|&odds| Reading {
                odds,
                share: 1.0,
                is_faint: false,
            })
            .collect(),
    )
}
