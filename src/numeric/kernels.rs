//! Small pieces that the passes over a matrix share.

use multiversion::multiversion;

/// Independent accumulators in a reduction: one AVX-512 register of `f32`. Fixing the number keeps
/// sums the same on every processor.
pub const LANES: usize = 16;
/// Stripes of samples that a pass is cut into at most. Each holds its own per-gene totals.
const MAX_STRIPES: usize = 32;
/// Samples in a stripe: at least the first number, and about the second where that leaves four
/// stripes, so that allocating and merging its totals costs little beside reading them.
const STRIPE_ROWS: (usize, usize) = (32, 128);

/// Samples in a stripe. It depends on the input alone, so no sum depends on the thread count.
pub fn stripe_rows(samples: usize) -> usize {
    let stripes = samples.div_ceil(STRIPE_ROWS.1).next_multiple_of(4);
    samples
        .div_ceil(stripes.clamp(1, MAX_STRIPES))
        .max(STRIPE_ROWS.0)
}

/// The memory of a pass whose stripes each keep this many bytes for a gene.
pub fn pass_bytes(samples: usize, genes: usize, per_gene: usize) -> usize {
    samples.div_ceil(stripe_rows(samples)) * genes * per_gene
}

/// The value below which `share` of `values` lie, interpolated. It reorders them; NaN if empty.
pub fn quantile(values: &mut [f64], share: f64) -> f64 {
    if values.is_empty() {
        return f64::NAN;
    }
    let position = share * (values.len() - 1) as f64;
    let (_, &mut low, above) = values.select_nth_unstable_by(position as usize, f64::total_cmp);
    match position.fract() {
        0.0 => low,
        part => low + part * (above.iter().copied().fold(f64::INFINITY, f64::min) - low),
    }
}

/// The median of the values that are not NaN, or NaN if there are none.
pub fn median(values: impl IntoIterator<Item = f64>) -> f64 {
    let mut values: Vec<f64> = values.into_iter().filter(|value| !value.is_nan()).collect();
    quantile(&mut values, 0.5)
}

/// The median of `values`, and a standard deviation that their extremes cannot inflate.
pub fn centre_and_spread(values: &[f64]) -> (f64, f64) {
    /// The standard deviation of a normal distribution over its median absolute deviation.
    const NORMAL_SCALE: f64 = 1.4826;
    let centre = median(values.iter().copied());
    (
        centre,
        NORMAL_SCALE * median(values.iter().map(|value| (value - centre).abs())),
    )
}

/// The positions of the `count` largest scores and of any that tie with the last, in order.
/// Keeping ties makes the choice independent of the order of the scores.
pub fn largest(scores: &[f64], count: usize) -> Vec<usize> {
    let mut copy = scores.to_vec();
    let cut = match count.min(scores.len()) {
        0 => return Vec::new(),
        count => {
            *copy
                .select_nth_unstable_by(scores.len() - count, f64::total_cmp)
                .1
        }
    };
    (0..scores.len()).filter(|&at| scores[at] >= cut).collect()
}

/// The positions of at most `count` of the largest scores, the largest first.
pub fn ranked(scores: &[f64], count: usize) -> Vec<usize> {
    let mut top = largest(scores, count);
    top.sort_by(|&a, &b| scores[b].total_cmp(&scores[a]));
    top.truncate(count);
    top
}

/// `log Σ exp`, without overflow. It is minus infinity for no terms.
pub fn log_sum_exp(terms: impl IntoIterator<Item = f64, IntoIter: Clone>) -> f64 {
    let terms = terms.into_iter();
    let top = terms.clone().fold(f64::NEG_INFINITY, f64::max);
    match top.is_finite() {
        true => top + terms.map(|term| (term - top).exp()).sum::<f64>().ln(),
        false => top,
    }
}

/// The probability that has these log odds.
pub fn logistic(log_odds: f64) -> f64 {
    (1.0 + (-log_odds).exp()).recip()
}

/// The sums of the `N` terms that `terms` makes of each pair of values.
#[inline(always)]
pub fn sums<const N: usize>(
    a: &[f32],
    b: &[f32],
    terms: impl Fn(f32, f32) -> [f32; N],
) -> [f64; N] {
    let mut lanes = [[0.0f32; LANES]; N];
    let ((a_chunks, a_rest), (b_chunks, b_rest)) = (a.as_chunks::<LANES>(), b.as_chunks::<LANES>());
    for (a, b) in a_chunks.iter().zip(b_chunks) {
        for lane in 0..LANES {
            let terms = terms(a[lane], b[lane]);
            for at in 0..N {
                lanes[at][lane] += terms[at];
            }
        }
    }
    let mut totals = lanes.map(|lanes| lanes.iter().map(|&sum| f64::from(sum)).sum::<f64>());
    for (&a, &b) in a_rest.iter().zip(b_rest) {
        for (total, term) in totals.iter_mut().zip(terms(a, b)) {
            *total += f64::from(term);
        }
    }
    totals
}

/// Each gene's count, sum and sum of squares over the values that are not missing.
#[derive(Clone)]
pub struct GeneMoments {
    count: Vec<f32>,
    sum: Vec<f64>,
    squares: Vec<f64>,
}

impl GeneMoments {
    /// The moments of no samples.
    pub fn new(genes: usize) -> Self {
        Self {
            count: vec![0.0; genes],
            sum: vec![0.0; genes],
            squares: vec![0.0; genes],
        }
    }

    /// Takes in one sample.
    pub fn add(&mut self, row: &[f32]) {
        add_moments(&mut self.count, &mut self.sum, &mut self.squares, row);
    }

    /// The moments of the samples of both.
    pub fn merge(mut self, other: Self) -> Self {
        for gene in 0..self.sum.len() {
            self.count[gene] += other.count[gene];
            self.sum[gene] += other.sum[gene];
            self.squares[gene] += other.squares[gene];
        }
        self
    }

    /// The number of values of one gene.
    pub fn count(&self, gene: usize) -> f64 {
        self.count[gene].into()
    }

    /// The mean of one gene, or 0 if it was never seen.
    pub fn mean(&self, gene: usize) -> f64 {
        self.sum[gene] / f64::from(self.count[gene].max(1.0))
    }

    /// The variance of one gene.
    pub fn variance(&self, gene: usize) -> f64 {
        (self.squares[gene] / f64::from(self.count[gene].max(1.0)) - self.mean(gene).powi(2))
            .max(0.0)
    }

    /// The mean of every gene.
    pub fn means(&self) -> Vec<f32> {
        (0..self.sum.len())
            .map(|gene| self.mean(gene) as f32)
            .collect()
    }

    /// The variance of every gene.
    pub fn variances(&self) -> Vec<f64> {
        (0..self.sum.len())
            .map(|gene| self.variance(gene))
            .collect()
    }
}

#[multiversion(targets("x86_64+avx512f", "x86_64+avx2"))]
fn add_moments(count: &mut [f32], sum: &mut [f64], squares: &mut [f64], row: &[f32]) {
    for (((count, sum), squares), &value) in count.iter_mut().zip(sum).zip(squares).zip(row) {
        let seen = !value.is_nan();
        let value = f64::from(if seen { value } else { 0.0 });
        *count += if seen { 1.0 } else { 0.0 };
        *sum += value;
        *squares += value * value;
    }
}
