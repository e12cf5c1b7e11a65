//! From a score to the log likelihood ratio that a pair is one individual's.
//!
//! Scores are standardised on strangers. Those of true pairs follow a Student distribution, whose
//! mean and width are not fitted but summed over, by how well each explains the recorded pairs.
//! So a few pairs give modest ratios, and pairs that are no more alike than strangers give none.

use std::sync::LazyLock;

use crate::numeric::kernels::{centre_and_spread, log_sum_exp};

/// The means that are weighed rise from the first by this factor. A pair that is less clear than
/// most has a mean some steps lower.
const FIRST_MEAN: f64 = 0.4;
const STEP: f64 = 1.15;
const MEANS: usize = 32;
/// The variance of true pairs is 1 plus the square of one of these shares of their mean.
const WIDTHS: [f64; 3] = [0.1, 0.25, 0.5];
/// Degrees of freedom for true pairs, and the range of those for strangers, by their number.
const TAIL: f64 = 20.0;
const STRANGERS_TAIL: (f64, f64) = (6.0, 60.0);
/// The least spread of strangers' correlations that is believed.
const MIN_SPREAD: f64 = 0.02;
/// The prior chance that scores show nothing, and that a recorded pair is wrong.
const NO_SIGNAL: f64 = 0.2;
const WRONG: f32 = 0.05;
/// The chance that an honest pair looks unrelated. It falls as the cube of a mean above the second.
const UNRELATED: (f64, f64) = (0.002, 4.0);
/// In this share of studies that chance is far higher, as where some samples failed.
const UNEVEN: (f64, f32) = (0.1, 0.1);
/// The share of strangers' pairs that are as alike as one individual's, as relatives are or two
/// tumours of a rare type, and the most such pairs that are expected in a study. It bounds the ratios.
const LOOKALIKES: (f32, f32) = (0.001, 3.0);
/// Ratios are tabulated at scores that are evenly spaced after `asinh(score / 2)`, from −1 to 40.
const POINTS: usize = 72;
const FIRST_POINT: f32 = -0.48;
const SPACING: f32 = 0.06;
/// The steps by which a pair may be clearer, and less clear, than most.
const CLEARER: usize = 4;
const LEVELS: usize = 20;

type Curve = [f32; POINTS];

/// The density of true pairs' scores, for each mean and width.
static DENSITIES: LazyLock<Vec<[Curve; WIDTHS.len()]>> = LazyLock::new(|| {
    let curve = |mean: f64, share: f64| {
        let width = (share * mean).hypot(1.0);
        std::array::from_fn(|at| (student((score_at(at) - mean) / width, TAIL) / width) as f32)
    };
    let of_mean = |step: usize| WIDTHS.map(|share| curve(mean_at(step), share));
    (0..MEANS).map(of_mean).collect()
});

/// A recorded pair.
pub struct Claim {
    pub score: f32,
    /// The share of the usual likeness that it can show.
    pub clarity: f32,
    /// Less than 1 where pairs share their samples.
    pub weight: f32,
}

pub struct Calibration {
    /// Log ratios, for each level of clarity.
    curves: Vec<Curve>,
    /// The usual score of a true pair.
    pub mean: f32,
}

impl Calibration {
    /// `strangers` is the number of pairs on which the scores were standardised, among `rows`.
    pub fn new(claims: &[Claim], strangers: usize, rows: usize) -> Self {
        let lookalikes = LOOKALIKES.0.min(2.0 * LOOKALIKES.1 / (rows as f32).powi(2));
        let tail = (strangers as f64 / 2.0).clamp(STRANGERS_TAIL.0, STRANGERS_TAIL.1);
        let rarity: Curve =
            std::array::from_fn(|at| student(score_at(at), tail).recip().min(1e30) as f32);
        let ratios = |step: usize, width: usize| {
            let unrelated = (UNRELATED.0 * (UNRELATED.1 / mean_at(step)).min(1.0).powi(3)) as f32;
            let (density, mut highest) = (&DENSITIES[step][width], 0.0f32);
            let mut curve: Curve = std::array::from_fn(|at| density[at] * rarity[at]);
            // Far below the mean the heavier tail would win again, and far above it the wider.
            let zero = (-FIRST_POINT / SPACING) as usize;
            (0..zero)
                .rev()
                .for_each(|at| curve[at] = curve[at].min(curve[at + 1]));
            curve.map(|ratio| {
                highest = highest.max(ratio);
                unrelated + (1.0 - unrelated) * highest
            })
        };
        let models: Vec<(usize, usize)> = (0..MEANS)
            .flat_map(|step| (0..WIDTHS.len()).map(move |width| (step, width)))
            .collect();
        let ratios: Vec<Curve> = models
            .iter()
            .map(|&(step, width)| ratios(step, width))
            .collect();
        let at_level = |(step, width): (usize, usize), level: usize| {
            let step = (step + CLEARER).checked_sub(level)?.min(MEANS - 1);
            Some(&ratios[step * WIDTHS.len() + width])
        };
        let placed = Vec::from_iter(
            claims
                .iter()
                .map(|c| (place(c.score), level(c.clarity), c.weight)),
        );
        // For each model, in an even study and in an uneven one.
        let evidence = |&model: &(usize, usize)| {
            let mut sums = [1.0 - UNEVEN.0, UNEVEN.0]
                .map(|share| (share * (1.0 - NO_SIGNAL) / models.len() as f64).ln());
            for &(place, level, weight) in &placed {
                let ratio = at_level(model, level).map_or(1.0, |curve| read(curve, place));
                for (sum, ratio) in sums.iter_mut().zip([ratio, uneven(ratio)]) {
                    *sum += f64::from(weight * (WRONG + (1.0 - WRONG) * ratio).ln());
                }
            }
            sums
        };
        let evidence: Vec<[f64; 2]> = models.iter().map(evidence).collect();
        let total = log_sum_exp(evidence.iter().flatten().copied().chain([NO_SIGNAL.ln()]));
        let chances = evidence
            .iter()
            .map(|both| both.map(|evidence| (evidence - total).exp() as f32));
        let likely = Vec::from_iter(
            models
                .iter()
                .zip(chances)
                .filter(|(_, [a, b])| a + b > 1e-6),
        );
        let curve = |level: usize| {
            let mut sum = [(NO_SIGNAL.ln() - total).exp() as f32; POINTS];
            for &(&model, [even, rest]) in &likely {
                let ratios = at_level(model, level).unwrap_or(&[1.0; POINTS]);
                (sum.iter_mut().zip(ratios))
                    .for_each(|(sum, &ratio)| *sum += even * ratio + rest * uneven(ratio));
            }
            sum.map(|ratio| -(ratio.recip() + lookalikes).ln())
        };
        Self {
            curves: (0..LEVELS).map(curve).collect(),
            mean: (likely
                .iter()
                .map(|&(model, [a, b])| (a + b) * mean_at(model.0) as f32))
            .sum(),
        }
    }

    pub fn log_ratio(&self, score: f32, clarity: f32) -> f32 {
        read(&self.curves[level(clarity)], place(score))
    }
}

/// The centre and spread of strangers' likeness. The highest may be true pairs: one in a hundred,
/// or the `2 (repeats − 1)` that an exchange leaves. Strangers can fall into two lumps, such as the
/// sexes, of which a median deviation would see only one.
pub fn among_strangers(mut likeness: Vec<f64>, repeats: f32) -> (f64, f64) {
    let (count, (centre, robust)) = (likeness.len(), centre_and_spread(&likeness));
    let doubtful = ((2.0 * (repeats - 1.0)) as usize).max(count / 100);
    let kept = count - doubtful.min(count / 4);
    if kept < count {
        likeness.select_nth_unstable_by(kept, f64::total_cmp);
    }
    let squares = likeness[..kept]
        .iter()
        .map(|value| (value - centre).powi(2));
    let spread = (squares.sum::<f64>() / kept as f64).sqrt();
    (centre, spread.max(robust).max(MIN_SPREAD))
}

fn uneven(ratio: f32) -> f32 {
    UNEVEN.1 + (1.0 - UNEVEN.1) * ratio
}

fn mean_at(step: usize) -> f64 {
    FIRST_MEAN * STEP.powi(step as i32)
}

fn score_at(point: usize) -> f64 {
    2.0 * f64::from(FIRST_POINT + SPACING * point as f32).sinh()
}

fn place(score: f32) -> f32 {
    let half = 0.5 * score.max(-2.0);
    let turned = (half + (half * half + 1.0).sqrt()).ln();
    ((turned - FIRST_POINT) / SPACING).clamp(0.0, POINTS as f32 - 1.001)
}

fn level(clarity: f32) -> usize {
    let level = CLEARER as f32 + 0.5 - clarity.ln() / STEP.ln() as f32;
    (level as usize).min(LEVELS - 1)
}

fn read(curve: &Curve, place: f32) -> f32 {
    let below = place as usize;
    curve[below] + (place - below as f32) * (curve[below + 1] - curve[below])
}

/// Student's density, but for the factor `1 / √(2π)`, and with Stirling's series for the rest.
fn student(score: f64, freedom: f64) -> f64 {
    (-0.25 / freedom - 0.5 * (freedom + 1.0) * (score * score / freedom).ln_1p()).exp()
}
