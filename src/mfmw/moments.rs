//! The mean and spread of every gene in one class, and the statistics built on them.

use multiversion::multiversion;
use ndarray::{ArrayView2, s};

use super::matrix::row;

/// A downdate that leaves less than this share of a sum of squares has cancelled too many digits,
/// and the rest would depend on the sample that was taken out.
const CANCELLATION: f64 = 1e-4;
/// A spread counts as at least this share of the difference in means, so that a gene without
/// spread inside the classes ranks first with a finite score.
const LEAST_SPREAD: f64 = 1e-8;
/// Below this size a value's square is lost.
const UNDERFLOW: f64 = 1e-140;

/// Per-gene moments of some samples.
#[derive(Debug, Clone)]
pub(super) struct Moments {
    pub count: usize,
    pub means: Vec<f64>,
    /// Sums of squared deviations from the mean.
    pub squares: Vec<f64>,
}

impl Moments {
    /// The moments of `rows`, of which there is at least one.
    pub fn of(x: ArrayView2<f64>, rows: &[usize]) -> Self {
        let (means, squares) = means_and_squares(x, rows);
        Self {
            count: rows.len(),
            means,
            squares,
        }
    }

    /// The moments of `rest`, found by taking the sample `held_out` from these.
    pub fn without(&self, x: ArrayView2<f64>, held_out: usize, rest: &[usize]) -> Self {
        let mut smaller = self.clone();
        smaller.count -= 1;
        let share = (smaller.count as f64).recip();
        let moments = smaller.means.iter_mut().zip(&mut smaller.squares);
        for ((mean, square), value) in moments.zip(row(x, held_out)) {
            let deviation = value - *mean;
            *mean -= deviation * share;
            *square -= deviation * (value - *mean);
        }
        for gene in 0..x.ncols() {
            if smaller.squares[gene] < CANCELLATION * self.squares[gene] {
                let fresh = Self::of(x.slice(s![.., gene..=gene]), rest);
                (smaller.means[gene], smaller.squares[gene]) = (fresh.means[0], fresh.squares[0]);
            }
        }
        smaller
    }

    /// Whether every value was finite, and none so large or small that its square was lost.
    pub fn is_sound(&self) -> bool {
        are_sound(&self.means, &self.squares)
    }

    /// What turns a sum of squares into a sample variance. A single sample has variance 0.
    fn variance_factor(&self) -> f64 {
        ((self.count - 1).max(1) as f64).recip()
    }
}

#[multiversion(targets("x86_64+avx512f+avx512dq+avx512vl", "x86_64+avx2"))]
fn means_and_squares(x: ArrayView2<f64>, rows: &[usize]) -> (Vec<f64>, Vec<f64>) {
    // Deviations from the first sample keep one pass accurate, and a constant gene exact.
    let origin = row(x, rows[0]);
    let (mut means, mut squares) = (vec![0.0; x.ncols()], vec![0.0; x.ncols()]);
    for four in rows[1..].chunks(4) {
        let four = std::array::from_fn(|i| four.get(i).map_or(origin, |&i| row(x, i)));
        accumulate(&mut means, &mut squares, origin, four);
    }
    let share = (rows.len() as f64).recip();
    for ((mean, square), origin) in means.iter_mut().zip(&mut squares).zip(origin) {
        let shift = *mean * share;
        *square = (*square - shift * *mean).abs();
        *mean = origin + shift;
    }
    (means, squares)
}

#[multiversion(targets("x86_64+avx512f+avx512dq+avx512vl", "x86_64+avx2"))]
fn are_sound(means: &[f64], squares: &[f64]) -> bool {
    let mut faults = 0u64;
    for (mean, &square) in means.iter().zip(squares) {
        let lost = (square == 0.0) & (*mean != 0.0) & (mean.abs() < UNDERFLOW);
        faults += u64::from(lost | !(mean * mean + square).is_finite());
    }
    faults == 0
}

/// Four samples at a time, which quarters the traffic to the sums.
#[inline(always)]
fn accumulate(sums: &mut [f64], squares: &mut [f64], origin: &[f64], samples: [&[f64]; 4]) {
    let genes = sums.len();
    let (squares, origin) = (&mut squares[..genes], &origin[..genes]);
    let [a, b, c, d] = samples;
    let (a, b, c, d) = (&a[..genes], &b[..genes], &c[..genes], &d[..genes]);
    for g in 0..genes {
        let at = origin[g];
        let (a, b, c, d) = (a[g] - at, b[g] - at, c[g] - at, d[g] - at);
        sums[g] += (a + b) + (c + d);
        squares[g] += (a * a + b * b) + (c * c + d * d);
    }
}

/// Golub's signal-to-noise ratio `(μ₊ − μ₋) / (σ₊ + σ₋)` of every gene.
#[multiversion(targets("x86_64+avx512f+avx512dq+avx512vl", "x86_64+avx2"))]
pub(super) fn snr(negative: &Moments, positive: &Moments) -> Vec<f64> {
    let (down, up) = (negative.variance_factor(), positive.variance_factor());
    contrast(negative, positive, |n, p| {
        (n * down).sqrt() + (p * up).sqrt()
    })
}

/// Welch's t statistic `(μ₊ − μ₋) / √(σ₊²/n₊ + σ₋²/n₋)` of every gene.
#[multiversion(targets("x86_64+avx512f+avx512dq+avx512vl", "x86_64+avx2"))]
pub(super) fn t_statistic(negative: &Moments, positive: &Moments) -> Vec<f64> {
    let down = negative.variance_factor() / negative.count as f64;
    let up = positive.variance_factor() / positive.count as f64;
    contrast(negative, positive, |n, p| (n * down + p * up).sqrt())
}

#[inline(always)]
fn contrast(negative: &Moments, positive: &Moments, spread: impl Fn(f64, f64) -> f64) -> Vec<f64> {
    let mut scores = positive.means.clone();
    let squares = negative.squares.iter().zip(&positive.squares);
    for ((score, mean), (&n, &p)) in scores.iter_mut().zip(&negative.means).zip(squares) {
        let difference = *score - mean;
        let least = LEAST_SPREAD * difference.abs() + f64::MIN_POSITIVE;
        *score = difference / spread(n, p).max(least);
    }
    scores
}
