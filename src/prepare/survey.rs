//! One pass over the input, which gathers all that the plan is made from.

use std::borrow::Cow;

use multiversion::multiversion;
use rayon::prelude::*;

use super::source::Source;
use crate::error::Result;
use crate::error::require;
use crate::numeric::kernels::{pass_bytes, stripe_rows};
use crate::threads::Job;

/// Larger magnitudes are refused. Cubes of this one can still be summed.
pub const MAX_MAGNITUDE: f64 = 1e90;
/// From this many genes on, a sample with one value throughout holds no measurement.
const MIN_GENES_TO_BE_FLAT: usize = 5;
/// One AVX-512 register of `f64`.
const LANES: usize = 8;

/// Sums and extremes of some values, leaving out the missing ones.
#[derive(Clone, Copy, Debug)]
pub struct Totals {
    pub count: f64,
    pub zeros: f64,
    pub whole: f64,
    pub sum: f64,
    pub magnitude: f64,
    pub squares: f64,
    pub cubes: f64,
    pub min: f64,
    pub max: f64,
    pub min_positive: f64,
}

impl Totals {
    fn merge(self, other: Self) -> Self {
        Self {
            count: self.count + other.count,
            zeros: self.zeros + other.zeros,
            whole: self.whole + other.whole,
            sum: self.sum + other.sum,
            magnitude: self.magnitude + other.magnitude,
            squares: self.squares + other.squares,
            cubes: self.cubes + other.cubes,
            min: self.min.min(other.min),
            max: self.max.max(other.max),
            min_positive: self.min_positive.min(other.min_positive),
        }
    }

    pub fn mean(&self) -> f64 {
        self.sum / self.count
    }

    pub fn mean_magnitude(&self) -> f64 {
        self.magnitude / self.count
    }

    pub fn skewness(&self) -> f64 {
        let mean = self.mean();
        let variance = self.squares / self.count - mean * mean;
        (self.cubes / self.count - 3.0 * mean * variance - mean.powi(3)) / variance.powf(1.5)
    }

    fn is_empty(&self) -> bool {
        self.count == 0.0 || (self.min == self.max && self.count >= MIN_GENES_TO_BE_FLAT as f64)
    }
}

#[inline(always)]
fn lesser(value: f64, least: f64) -> f64 {
    if value < least { value } else { least }
}

#[inline(always)]
fn greater(value: f64, most: f64) -> f64 {
    if value > most { value } else { most }
}

/// Folds `row` in independent lanes, which lets the compiler use vector instructions.
#[inline(always)]
fn fold(row: &[f64], start: f64, step: impl Fn(f64, f64) -> f64) -> [f64; 2 * LANES] {
    let mut lanes = [start; 2 * LANES];
    let (chunks, rest) = row.as_chunks::<{ 2 * LANES }>();
    for chunk in chunks {
        for lane in 0..2 * LANES {
            lanes[lane] = step(chunk[lane], lanes[lane]);
        }
    }
    for (lane, &value) in lanes.iter_mut().zip(rest) {
        *lane = step(value, *lane);
    }
    lanes
}

#[inline(always)]
fn sum(row: &[f64], term: impl Fn(f64) -> f64) -> f64 {
    fold(row, 0.0, |x, sum| sum + term(x)).iter().sum()
}

#[inline(always)]
fn least(row: &[f64], term: impl Fn(f64) -> f64) -> f64 {
    fold(row, f64::INFINITY, |x, least| lesser(term(x), least))
        .into_iter()
        .fold(f64::INFINITY, lesser)
}

#[multiversion(targets("x86_64+avx512f", "x86_64+avx2"))]
fn totals_of(row: &[f64]) -> Totals {
    let one_if = |condition: bool| if condition { 1.0 } else { 0.0 };
    let known = |x: f64| if x.is_nan() { 0.0 } else { x };
    let (min, plain_sum) = (least(row, |x| x), sum(row, |x| x));
    // Most rows have no gap and no negative value, and are spared the passes that those need.
    let (count, total) = match plain_sum.is_nan() {
        true => (sum(row, |x| one_if(!x.is_nan())), sum(row, known)),
        false => (row.len() as f64, plain_sum),
    };
    Totals {
        count,
        zeros: if min > 0.0 {
            0.0
        } else {
            sum(row, |x| one_if(x == 0.0))
        },
        whole: sum(row, |x| one_if(x == x.trunc())),
        sum: total,
        magnitude: if min < 0.0 {
            sum(row, |x| known(x).abs())
        } else {
            total
        },
        squares: sum(row, |x| greater(x * x, 0.0)),
        cubes: sum(row, |x| known(x * x * x)),
        min,
        max: fold(row, f64::NEG_INFINITY, greater)
            .into_iter()
            .fold(f64::NEG_INFINITY, greater),
        min_positive: match min > 0.0 {
            true => min,
            false => least(row, |x| if x > 0.0 { x } else { f64::INFINITY }),
        },
    }
}

/// What is known of each gene.
pub struct Genes {
    /// The least value.
    pub min: Vec<f64>,
    /// The largest, second largest and third largest value.
    pub top: [Vec<f64>; 3],
    /// The sum over samples of the magnitude, each divided by its sample's mean magnitude.
    pub relative: Vec<f64>,
    /// The number of samples in which it is neither missing nor zero.
    pub seen: Vec<f64>,
}

impl Genes {
    fn new(genes: usize) -> Self {
        Self {
            min: vec![f64::INFINITY; genes],
            top: std::array::from_fn(|_| vec![f64::NEG_INFINITY; genes]),
            relative: vec![0.0; genes],
            seen: vec![0.0; genes],
        }
    }

    fn merge(mut self, other: Self) -> Self {
        for values in &other.top {
            let [first, second, third] = &mut self.top;
            keep_largest(first, second, third, values);
        }
        for gene in 0..self.min.len() {
            self.min[gene] = self.min[gene].min(other.min[gene]);
            self.relative[gene] += other.relative[gene];
            self.seen[gene] += other.seen[gene];
        }
        self
    }

    fn add(&mut self, row: &[f64], mean_magnitude: f64) {
        let [first, second, third] = &mut self.top;
        keep_largest(first, second, third, row);
        let weight = 1.0 / mean_magnitude.max(1.0 / MAX_MAGNITUDE);
        add_levels(
            &mut self.min,
            &mut self.relative,
            &mut self.seen,
            row,
            weight,
        );
    }
}

#[multiversion(targets("x86_64+avx512f", "x86_64+avx2"))]
fn keep_largest(first: &mut [f64], second: &mut [f64], third: &mut [f64], row: &[f64]) {
    for (((first, second), third), &value) in first.iter_mut().zip(second).zip(third).zip(row) {
        let value = greater(value, f64::NEG_INFINITY);
        *third = greater(lesser(value, *second), *third);
        *second = greater(lesser(value, *first), *second);
        *first = greater(value, *first);
    }
}

#[multiversion(targets("x86_64+avx512f", "x86_64+avx2"))]
fn add_levels(min: &mut [f64], relative: &mut [f64], seen: &mut [f64], row: &[f64], weight: f64) {
    for (((min, relative), seen), &value) in min.iter_mut().zip(relative).zip(seen).zip(row) {
        *min = lesser(value, *min);
        *relative += greater(value.abs() * weight, 0.0);
        *seen += if value.abs() > 0.0 { 1.0 } else { 0.0 };
    }
}

/// About the most memory that a survey needs: the six sums of [`Genes`] for each stripe.
pub fn survey_bytes(samples: usize, genes: usize) -> usize {
    pass_bytes(samples, genes, 6 * 8) + samples * size_of::<Totals>()
}

/// The facts of a matrix, without its empty samples.
pub struct Survey {
    /// The samples that are not empty.
    pub samples: Vec<usize>,
    /// The totals of each of those samples.
    pub by_sample: Vec<Totals>,
    pub all: Totals,
    pub genes: Genes,
}

impl Survey {
    /// Minus infinity, which is the logarithm of zero, and values from `ceiling` up are missing.
    pub fn new(source: &Source, ceiling: f64, job: &Job) -> Result<Self> {
        let (samples, genes) = source.dim();
        require!(
            samples > 0 && genes > 0,
            "the matrix has {samples} samples and {genes} genes"
        );
        job.plan(samples);
        let everyone: Vec<usize> = (0..samples).collect();
        let stripes: Vec<_> = job.install(|| {
            let stripes = everyone.par_chunks(stripe_rows(samples));
            stripes
                .map(|stripe| survey_stripe(source, stripe, ceiling, job))
                .collect()
        });
        // Errors are taken in order, so that the cell named does not depend on the threads.
        let (found, genes): (Vec<_>, Vec<_>) = stripes.into_iter().collect::<Result<_>>()?;
        let (samples, by_sample): (Vec<_>, Vec<_>) = found.into_iter().flatten().unzip();
        require!(
            !samples.is_empty(),
            "every sample is empty: its values are all missing or all the same"
        );
        Ok(Self {
            all: by_sample
                .iter()
                .copied()
                .reduce(Totals::merge)
                .expect("there is a sample"),
            genes: genes
                .into_iter()
                .reduce(Genes::merge)
                .expect("there is a stripe"),
            samples,
            by_sample,
        })
    }
}

fn survey_stripe(
    source: &Source,
    stripe: &[usize],
    ceiling: f64,
    job: &Job,
) -> Result<(Vec<(usize, Totals)>, Genes)> {
    let (mut found, mut genes) = (Vec::new(), Genes::new(source.dim().1));
    source.read(stripe, &mut |at, row| {
        let (mut row, mut totals) = (Cow::Borrowed(row), totals_of(row));
        if totals.max >= ceiling.min(MAX_MAGNITUDE) || totals.min < -MAX_MAGNITUDE {
            require_measurable(stripe[at], &row)?;
            row = row.iter().map(|&value| measured(value, ceiling)).collect();
            totals = totals_of(&row);
        }
        if !totals.is_empty() {
            genes.add(&row, totals.mean_magnitude());
            found.push((stripe[at], totals));
        }
        job.step()
    })?;
    Ok((found, genes))
}

/// The value, or NaN if it only says that too little was there to be measured.
#[inline(always)]
pub fn measured(value: f64, ceiling: f64) -> f64 {
    match (value > f64::NEG_INFINITY) & (value < ceiling) {
        true => value,
        false => f64::NAN,
    }
}

fn require_measurable(sample: usize, row: &[f64]) -> Result<()> {
    for (gene, value) in row.iter().enumerate() {
        require!(
            value.is_nan() || value.abs() <= MAX_MAGNITUDE || *value == f64::NEG_INFINITY,
            "the matrix holds {value:e} at row {sample}, column {gene}; values must be finite and \
             no larger than {MAX_MAGNITUDE:e}"
        );
    }
    Ok(())
}
