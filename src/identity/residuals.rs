//! What is left of each row once the other rows of its kind have explained what they can.
//!
//! With `P = (Z Zᵀ + λ I)⁻¹`, the rows of `P Z` are the residuals of ridge regressions on all other
//! rows. Trends and batches go, whether or not the sheet records them.

use ndarray::{Array1, Array2, ArrayView2, ArrayViewMut1, Axis, azip, s};
use rayon::prelude::*;

use super::kinds::Design;
use crate::error::Result;
use crate::numeric::genes::sums_of_squares;
use crate::numeric::gram::gram;
use crate::numeric::groups::members;
use crate::numeric::kernels::{median, ranked};
use crate::numeric::linalg::{add_product, invert, product, whitening};
use crate::numeric::rows::{Rows, dot};
use crate::posterior::Cell;
use crate::threads::Job;

/// So many genes are read: those with the highest log variance within kinds, plus this multiple of
/// how well they mark individuals elsewhere.
const GENES: usize = 1024;
const KNOWN: f64 = 30.0;
/// This share of the median variance is added to each gene's.
const VARIANCE_FLOOR: f32 = 0.02;
/// Values count up to this many standard deviations.
const CLIP: f32 = 4.0;
/// A gene that marks individuals this well elsewhere counts twice in the regressions. They then also
/// take off what markers share, such as the sex.
const EMPHASISED: f32 = 0.1;
/// A larger kind is dealt into blocks of at most this many rows, which bounds the cost per row.
const BLOCK: usize = 128;
/// `λ`, for rows of unit length. It grows as the square of a subject's rows in the block, or those
/// would explain their own likeness away.
const RIDGE: f64 = 0.3;
/// Each gene is divided by this power of the variance that it has left. A half would make too much
/// of the genes of which only noise is left.
const RESCALING: f32 = 0.35;
/// Correlations count up to this size.
const MAX_CORRELATION: f32 = 0.9;

pub struct Residuals {
    /// Rows x genes, with mean squares of about 1.
    pub values: Array2<f32>,
    /// What foretells a marker x genes: 1, the log of its variance, the log of the share that is its
    /// own, and how well it marks individuals elsewhere.
    pub traits: Array2<f64>,
    /// For each row, the share of the usual likeness that its noise leaves, up to 1.
    pub clarity: Vec<f32>,
    pub blocks: Blocks,
}

/// Two rows of one block were each taken off the other.
pub struct Blocks {
    /// Each row's block, and its place there.
    places: Vec<(usize, usize)>,
    /// For each block, the correlation that this cost each pair.
    lost: Vec<Array2<f32>>,
}

impl Blocks {
    /// The correlation that two rows' residuals would have, had both been left out of the regressions.
    pub fn restored(&self, a: usize, b: usize, correlation: f32) -> f32 {
        let ((block, a), (other, b)) = (self.places[a], self.places[b]);
        let lost = if block == other {
            self.lost[block][(a, b)]
        } else {
            0.0
        };
        added(bounded(correlation), lost)
    }
}

fn bounded(correlation: f32) -> f32 {
    correlation.clamp(-MAX_CORRELATION, MAX_CORRELATION)
}

/// The correlation whose Fisher transform is the sum of these two's.
fn added(a: f32, b: f32) -> f32 {
    (a + b) / (1.0 + a * b)
}

impl Residuals {
    /// With the design in the order of their rows, which the values decide.
    pub fn new(
        all: &Rows,
        priors: &[f32],
        tubes: &[Vec<usize>],
        design: &Design,
        job: &Job,
    ) -> Result<(Self, Design)> {
        let mut genes = choose_genes(all, priors, design, job)?;
        let mut row_of: Vec<Cell> = vec![None; all.len()];
        (design.samples.iter().enumerate()).for_each(|(row, &first)| row_of[first] = Some(row));
        for tube in tubes {
            tube[1..]
                .iter()
                .for_each(|&at| row_of[at] = row_of[tube[0]]);
        }
        let (sorted, mut values) = all.gather(&row_of, genes.clone());
        let design = design.sorted(&Vec::from_iter(
            sorted.iter().filter_map(|tube| row_of[tube[0]]),
        ));
        genes.sort_unstable();
        let priors = Array1::from_iter(genes.iter().map(|&gene| priors[gene]));

        let variances = standardise(&mut values, &design, job)?;
        let emphasis = priors.mapv(|prior| (prior / EMPHASISED).hypot(1.0));
        let of_row = |mut row: ArrayViewMut1<f32>| {
            row.mapv_inplace(|value| value.clamp(-CLIP, CLIP));
            let noise = equalise(row.view_mut());
            row *= &emphasis;
            noise
        };
        let noise: Vec<f32> = values
            .outer_iter_mut()
            .into_par_iter()
            .map(of_row)
            .collect();
        let usual =
            |rows: &Vec<usize>| median(rows.iter().map(|&row| f64::from(noise[row]))) as f32;
        let usual = Vec::from_iter(design.kinds.iter().map(usual));
        let clarity = noise
            .iter()
            .zip(&design.kind)
            .map(|(noise, &kind)| (usual[kind] / noise).sqrt().min(1.0));

        let blocks = regress(&mut values, &design, job)?;
        let left = mean_squares(values.view()) / emphasis.pow2() + 1e-9;
        let gains = left.powf(-RESCALING);
        let size = (&left * &gains.pow2())
            .mean()
            .expect("there are genes")
            .sqrt();
        values *= &(gains / emphasis / size);
        let traits = [Array1::ones(genes.len()), variances.ln(), left.ln(), priors];
        let traits = Array2::from_shape_fn((traits.len(), genes.len()), |(at, gene)| {
            f64::from(traits[at][gene])
        });
        let residuals = Self {
            values,
            traits,
            clarity: clarity.collect(),
            blocks,
        };
        Ok((residuals, design))
    }
}

fn choose_genes(all: &Rows, priors: &[f32], design: &Design, job: &Job) -> Result<Vec<usize>> {
    let mut within = vec![f64::MIN_POSITIVE; all.genes()];
    for rows in &design.kinds {
        let moments = all
            .select(rows.iter().map(|&row| design.samples[row]))
            .moments(job)?;
        for (gene, sum) in within.iter_mut().enumerate() {
            *sum += rows.len() as f64 * moments.variance(gene);
        }
    }
    let worths = within
        .iter()
        .zip(priors)
        .map(|(within, &prior)| within.ln() + KNOWN * f64::from(prior));
    Ok(ranked(&Vec::from_iter(worths), GENES))
}

/// Takes off each kind's mean, and divides by the spread within kinds, whose square it returns.
///
/// The directions in which kinds differ go too, so that a wrong label leaves its row's identity whole.
fn standardise(values: &mut Array2<f32>, design: &Design, job: &Job) -> Result<Array1<f32>> {
    let mut means = Array2::zeros((design.kinds.len(), values.ncols()));
    for (row, &kind) in values.outer_iter().zip(&design.kind) {
        (means.row_mut(kind)).scaled_add((design.kinds[kind].len() as f32).recip(), &row);
    }
    for (mut row, &kind) in values.outer_iter_mut().zip(&design.kind) {
        row -= &means.row(kind);
    }
    let mut variances = mean_squares(values.view());
    variances += VARIANCE_FLOOR * median(variances.iter().map(|&v| f64::from(v))) as f32 + 1e-12;
    let gains = variances.sqrt().recip();
    *values *= &gains;
    // Among few genes, those directions would be most that there is.
    if (2..=values.ncols() / 4).contains(&design.kinds.len()) {
        let contrasts = (&means.slice(s![1.., ..]) - &means.row(0)) * gains;
        let axes = orthonormal(contrasts.mapv(f64::from).view(), job)?;
        let along = product(values.view(), axes.t());
        add_product(values.view_mut(), -1.0, along.view(), axes.view());
    }
    Ok(variances)
}

/// Replaces each row by its residual from the others of its block, with a mean square of 1.
fn regress(values: &mut Array2<f32>, design: &Design, job: &Job) -> Result<Blocks> {
    let dealt = |rows: &Vec<usize>| {
        let count = rows.len().div_ceil(BLOCK);
        Vec::from_iter(
            (0..count).map(|first| Vec::from_iter(rows[first..].iter().copied().step_by(count))),
        )
    };
    let blocks = Vec::from_iter(design.kinds.iter().flat_map(dealt));
    let mut places = vec![(0, 0); design.rows()];
    for (block, rows) in blocks.iter().enumerate() {
        rows.iter()
            .enumerate()
            .for_each(|(at, &row)| places[row] = (block, at));
    }
    let mut parts = Vec::from_iter(blocks.iter().map(|_| Vec::new()));
    for (row, &(block, _)) in values.outer_iter_mut().zip(&places) {
        parts[block].push(row);
    }
    let of_block = |(rows, mut part): (&Vec<usize>, Vec<ArrayViewMut1<f32>>)| {
        let mut block = Array2::zeros((rows.len(), part[0].len()));
        (block.outer_iter_mut().zip(&part)).for_each(|(mut copy, row)| copy.assign(row));
        block -= &block.mean_axis(Axis(0)).expect("a block has rows");
        let subjects = members(rows.iter().map(|&row| Some(design.subject[row])));
        let repeats =
            subjects.iter().map(|own| own.len().pow(2)).sum::<usize>() as f64 / rows.len() as f64;
        let precision = precision(block.view(), RIDGE * repeats.powi(2), job)?;
        let residuals = product(precision.view(), block.view());
        for (row, residual) in part.iter_mut().zip(residuals.outer_iter()) {
            row.assign(&residual);
            equalise(row.view_mut());
        }
        Ok(lost(precision))
    };
    let lost = blocks
        .par_iter()
        .zip(parts)
        .map(of_block)
        .collect::<Result<_>>()?;
    Ok(Blocks { places, lost })
}

/// `P` of centred rows, without the direction of their mean.
fn precision(block: ArrayView2<f32>, ridge: f64, job: &Job) -> Result<Array2<f32>> {
    let (mut kernel, rows) = (gram(block, job)?.mapv(f64::from), block.nrows());
    kernel /= kernel.diag().sum() / rows as f64 + 1e-30;
    kernel.diag_mut().mapv_inplace(|square| square + ridge);
    invert(kernel.as_slice_mut().expect("row-major"), rows, |_, _| {
        false
    });
    Ok(kernel.mapv(|entry| (entry - (rows as f64 * ridge).recip()) as f32))
}

/// On Fisher's scale a pair loses twice its partial correlation, less the correlation that the two
/// would have from sharing the mean of the other rows.
fn lost(mut precision: Array2<f32>) -> Array2<f32> {
    let scales = precision.diag().mapv(|own| own.max(1e-12).sqrt().recip());
    let shared = bounded((precision.nrows() as f32 - 1.0).recip());
    for (row, own) in precision.outer_iter_mut().zip(&scales) {
        azip!((entry in row, other in &scales) {
            let partial = bounded(-*entry * own * other);
            *entry = added(added(partial, partial), -shared);
        });
    }
    precision
}

/// Orthonormal rows that span these. One that adds no direction shrinks to nothing.
pub fn orthonormal(rows: ArrayView2<f64>, job: &Job) -> Result<Array2<f32>> {
    let whitening = whitening(gram(rows, job)?, 1e-9);
    Ok(product(whitening.t(), rows).mapv(|value| value as f32))
}

fn mean_squares(values: ArrayView2<f32>) -> Array1<f32> {
    Array1::from(sums_of_squares(values)) / values.nrows() as f32
}

/// Gives a row a mean square of 1, and returns the one that it had.
pub fn equalise(mut row: ArrayViewMut1<f32>) -> f32 {
    let values = row.as_slice().expect("genes are adjacent");
    let square = (dot(values, values) / values.len() as f64) as f32 + 1e-12;
    row *= square.sqrt().recip();
    square
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_pair_is_restored_as_if_both_rows_were_left_out() {
        let (job, mut random) = (Job::new(1).unwrap(), fastrand::Rng::with_seed(0));
        let mut values = Array2::from_shape_simple_fn((12, 4000), || random.f32() - 0.5);
        let mixed = &values.row(0) * 0.6 + &values.row(1) * 0.8;
        values.row_mut(1).assign(&mixed);
        values -= &values.mean_axis(Axis(0)).unwrap();
        let precision = precision(values.view(), RIDGE, &job).unwrap();
        let mut residuals = product(precision.view(), values.view());
        residuals.outer_iter_mut().for_each(|row| _ = equalise(row));
        let blocks = Blocks {
            places: (0..12).map(|at| (0, at)).collect(),
            lost: vec![lost(precision)],
        };
        for (other, truth) in [(1, 0.6), (2, 0.0)] {
            let found = residuals.row(0).dot(&residuals.row(other)) / 4000.0;
            assert!((blocks.restored(0, other, found) - truth).abs() < 0.06);
        }
    }
}
