//! Class scores from genes that were weighted without the scored row.

use multiversion::multiversion;
use ndarray::{Array2, ArrayView2, Axis, azip};
use rayon::prelude::*;

use crate::numeric::linalg::product;
use crate::numeric::rows::dot;

/// Weightings, from many genes to the best one or two.
pub const WEIGHTINGS: usize = 3;
const FOLDS: usize = 8;
/// The share of the mean variance within classes that is added to each gene's.
const MODERATION: f32 = 0.3;

/// For each weighting, rows x classes: a diagonal discriminant of the class against the rest, which
/// is 0 at the mean of the other folds and 1 at that of the class. `shares` are soft classes, and a
/// row of zeros is only scored. The rows are dealt into folds in the order `dealt`.
pub fn scores(
    genes: ArrayView2<f32>,
    shares: ArrayView2<f64>,
    dealt: &[usize],
) -> Vec<Array2<f32>> {
    let (shares, classes) = (shares.mapv(|each| each as f32), shares.ncols());
    let count = FOLDS.min(dealt.len());
    let folds = (0..count).map(|fold| Vec::from_iter(dealt[fold..].iter().copied().step_by(count)));
    let folds: Vec<Vec<usize>> = folds.collect();
    let parts: Vec<Moments> = folds
        .par_iter()
        .map(|rows| Moments::new(genes, &shares, rows))
        .collect();
    let mut whole = Moments::new(genes, &shares, &[]);
    parts.iter().for_each(|part| whole.add(1.0, part));
    let score = |(rows, part): (&Vec<usize>, &Moments)| {
        let mut others = whole.clone();
        others.add(-1.0, part);
        let (weights, offsets) = others.discriminants();
        product(genes.select(Axis(0), rows).view(), weights.t()) - ndarray::Array1::from(offsets)
    };
    let scored: Vec<Array2<f32>> = folds.par_iter().zip(&parts).map(score).collect();
    let mut scores = vec![Array2::zeros(shares.dim()); WEIGHTINGS];
    for (rows, scored) in folds.iter().zip(scored) {
        for ((at, column), &score) in scored.indexed_iter() {
            scores[column % WEIGHTINGS][(rows[at], column / WEIGHTINGS)] = score;
        }
    }
    debug_assert_eq!(scores[0].ncols(), classes);
    scores
}

#[derive(Clone)]
struct Moments {
    sizes: Vec<f32>,
    /// Classes x genes, and last the sums of squares over all classes.
    sums: Array2<f32>,
}

impl Moments {
    fn new(genes: ArrayView2<f32>, shares: &Array2<f32>, rows: &[usize]) -> Self {
        /// A row with less than this share of a class is left out of it.
        const TRACE: f32 = 1e-3;
        let classes = shares.ncols();
        let (mut sizes, mut sums) = (
            vec![0.0; classes],
            Array2::zeros((classes + 1, genes.ncols())),
        );
        for &row in rows {
            let mut weight = 0.0;
            for (class, &share) in shares
                .row(row)
                .iter()
                .enumerate()
                .filter(|each| *each.1 > TRACE)
            {
                sums.row_mut(class).scaled_add(share, &genes.row(row));
                sizes[class] += share;
                weight += share;
            }
            azip!((sum in sums.row_mut(classes), &value in genes.row(row)) *sum += weight * value * value);
        }
        Self { sizes, sums }
    }

    fn add(&mut self, sign: f32, other: &Self) {
        self.sums.scaled_add(sign, &other.sums);
        self.sizes
            .iter_mut()
            .zip(&other.sizes)
            .for_each(|(size, other)| *size += sign * other);
    }

    /// (Classes x weightings) x genes, and what each gives the mean.
    fn discriminants(mut self) -> (Array2<f32>, Vec<f32>) {
        let (classes, total) = (self.sizes.len(), self.sizes.iter().sum::<f32>().max(1.0));
        let (mut means, mut within) = self.sums.view_mut().split_at(Axis(0), classes);
        let (centre, mut within) = (means.sum_axis(Axis(0)) / total, within.row_mut(0));
        for (mean, &size) in means.outer_iter_mut().zip(&self.sizes) {
            let (gain, is_there) = (size.max(0.05).recip(), f32::from(size > 0.05));
            azip!((mean in mean, within in &mut within, &centre in &centre) {
                *within -= *mean * *mean * gain;
                *mean = (*mean * gain - centre) * is_there;
            });
        }
        let floor = MODERATION * within.mean().unwrap_or(0.0).max(0.0) + 1e-12;
        within.mapv_inplace(|each| (each.max(0.0) + floor).recip());
        let mut weights = Array2::zeros((classes * WEIGHTINGS, centre.len()));
        let mut offsets = Vec::new();
        for (mut weights, mean) in weights
            .axis_chunks_iter_mut(Axis(0), WEIGHTINGS)
            .zip(means.outer_iter())
        {
            let [mean, precisions, centre] = [mean, within.view(), centre.view()]
                .map(|each| each.to_slice().expect("row-major"));
            weigh(weights.as_slice_mut().expect("row-major"), mean, precisions);
            for mut weights in weights.outer_iter_mut() {
                let length = dot(weights.as_slice().expect("row-major"), mean) as f32;
                weights *= (length + 1e-12).recip();
                offsets.push(dot(weights.as_slice().expect("row-major"), centre) as f32);
            }
        }
        (weights, offsets)
    }
}

/// Each gene's weight, times its strength as a share of the best one's to the powers ½, 2 and 8.
#[multiversion(targets("x86_64+avx2"))]
fn weigh(out: &mut [f32], differences: &[f32], precisions: &[f32]) {
    let genes = || differences.iter().zip(precisions);
    // Numbers that are not negative are in the order of their bits.
    let top = genes()
        .map(|(d, p)| (d * d * p).to_bits())
        .max()
        .map_or(0.0, f32::from_bits);
    let gain = (top + 1e-20).recip();
    let (many, rest) = out.split_at_mut(differences.len());
    let (few, one) = rest.split_at_mut(differences.len());
    for ((many, few), (one, (d, p))) in many.iter_mut().zip(few).zip(one.iter_mut().zip(genes())) {
        // The floor keeps the powers from becoming subnormal, which is slow.
        let (weight, strength) = (d * p, (d * d * p * gain).max(0.01));
        (*many, *few, *one) = (
            weight * strength.sqrt(),
            weight * strength.powi(2),
            weight * strength.powi(8),
        );
    }
}
