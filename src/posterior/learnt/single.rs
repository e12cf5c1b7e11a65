//! The Bayes factors of single genes, pooled as if one or a few follow the column.

use ndarray::{Array1, Array2, ArrayView1, Axis, azip};
use wide::f32x8;

use super::bank::{Bank, columns};
use crate::numeric::kernels::largest;
use crate::numeric::linalg::product;

/// One gene follows the column, or each does with the chance `FEW`.
pub const POOLS: usize = 2;
const FEW: f32 = 0.01;
/// Zellner's `g`, and the samples' worth of the mean variance that is added to each gene's.
const EFFECT: f32 = 100.0;
const PRIOR_VARIANCE: f32 = 0.45;
/// Changes are weighed on the best genes: as many as make this many factors, within these bounds.
const BUDGET: usize = 24_000;
const KEPT: (usize, usize) = (64, 2048);

pub struct Genes<'a> {
    /// The log evidence of each pool.
    pub evidence: [f32; POOLS],
    shares: &'a Array2<f64>,
    /// Rows x genes and classes x genes, in units of each gene's root sum of squares.
    values: Array2<f32>,
    sums: Array2<f32>,
    sizes: Vec<f32>,
    explained: Array1<f32>,
    power: f32,
    price: f32,
}

impl<'a> Genes<'a> {
    /// `changes` is how many will be weighed.
    pub fn new(bank: &Bank, shares: &'a Array2<f64>, changes: usize) -> Self {
        let free = bank.batches.free().max(1) as f32;
        let usual = bank.squares.iter().sum::<f32>() / bank.squares.len() as f32 / free;
        let gain = |squares: &f32| {
            (EFFECT / (EFFECT + 1.0) / (squares + PRIOR_VARIANCE * usual + 1e-20)).sqrt()
        };
        let gains = Array1::from_iter(bank.squares.iter().map(gain));
        let sums = product(shares.mapv(|each| each as f32).t(), bank.genes.view()) * &gains;
        let sizes = Vec::from_iter(shares.sum_axis(Axis(0)).iter().map(|&size| size as f32));
        let mut explained = Array1::<f32>::zeros(gains.len());
        for (sums, &size) in sums.outer_iter().zip(&sizes) {
            azip!((explained in &mut explained, sum in sums) *explained += sum * sum * inverse(size));
        }
        let strengths = Vec::from_iter(explained.iter().map(|&each| f64::from(each)));
        let kept = largest(&strengths, (BUDGET / changes.max(1)).clamp(KEPT.0, KEPT.1));
        let mut genes = Self {
            evidence: [0.0; POOLS],
            values: columns(bank.genes.view(), &kept) * gains.select(Axis(0), &kept),
            sums: columns(sums.view(), &kept),
            explained: explained.select(Axis(0), &kept),
            power: 0.5 * (free + 3.0),
            price: 0.5 * (sizes.len() - 1) as f32 * EFFECT.ln_1p(),
            shares,
            sizes,
        };
        let ([one, few], count) = (genes.pooled(explained), gains.len() as f32);
        genes.evidence = [one - count.ln(), few - count * FEW.ln_1p()];
        genes
    }

    /// But for constants, given the share of each gene that the classes explain.
    fn pooled(&self, explained: Array1<f32>) -> [f32; POOLS] {
        let (mut factors, _) = explained.into_raw_vec_and_offset();
        factors.resize(factors.len().next_multiple_of(8), 0.0);
        let (lanes, mut top) = (factors.as_chunks_mut::<8>().0, f32x8::splat(f32::MIN));
        for lane in lanes.iter_mut() {
            let left = (1.0 - f32x8::from(*lane)).fast_max(1e-5.into());
            let factor = -self.power * left.ln() - self.price;
            (*lane, top) = (factor.to_array(), top.fast_max(factor));
        }
        let top = top.to_array().into_iter().fold(f32::MIN, f32::max);
        let (mut one, mut few) = (f32x8::ZERO, f32x8::ZERO);
        for factor in lanes.iter().map(|&lane| f32x8::from(lane)) {
            let capped = factor.fast_min(30.0.into());
            one += (factor - top).fast_max((-60.0).into()).exp();
            few += (1.0 + FEW * capped.fast_max((-60.0).into()).exp()).ln() + (factor - capped);
        }
        [top + one.reduce_add().ln(), few.reduce_add()]
    }

    /// Adds to `explained` what `share` of `step` does to a class of this size and these sums.
    fn add(
        explained: &mut Array1<f32>,
        sums: ArrayView1<f32>,
        size: f32,
        step: ArrayView1<f32>,
        [before, after]: [f32; 2],
    ) {
        let (old, new) = (inverse(size + before), inverse(size + after));
        azip!((explained in explained, &sum in sums, &step in step) {
            *explained += (sum + after * step).powi(2) * new - (sum + before * step).powi(2) * old;
        });
    }

    /// Each pool's evidence when a row takes each of `classes`.
    pub fn slips(&self, row: usize, classes: &[usize]) -> Vec<[f32; POOLS]> {
        let (mut without, own) = (self.explained.clone(), self.values.row(row));
        let share =
            |class: usize| Some(self.shares[(row, class)] as f32).filter(|&each| each > 1e-3);
        for (class, share) in (0..self.sizes.len()).filter_map(|at| Some((at, share(at)?))) {
            Self::add(
                &mut without,
                self.sums.row(class),
                self.sizes[class],
                own,
                [0.0, -share],
            );
        }
        let taking = |&class: &usize| {
            let (mut moved, share) = (without.clone(), share(class).unwrap_or(0.0));
            Self::add(
                &mut moved,
                self.sums.row(class),
                self.sizes[class],
                own,
                [-share, 1.0 - share],
            );
            self.pooled(moved)
        };
        classes.iter().map(taking).collect()
    }

    /// Each pool's evidence when two rows exchange these classes, which they hold wholly.
    pub fn exchange(&self, [i, j]: [usize; 2], [a, b]: [usize; 2]) -> [f32; POOLS] {
        let (mut moved, [of_a, of_b]) = (
            self.explained.clone(),
            [a, b].map(|at| inverse(self.sizes[at])),
        );
        let (values, sums) = (&self.values, &self.sums);
        azip!((moved in &mut moved, &x in values.row(i), &y in values.row(j), &first in sums.row(a), &second in sums.row(b)) {
            *moved += (y - x) * (2.0 * (first * of_a - second * of_b) + (y - x) * (of_a + of_b));
        });
        self.pooled(moved)
    }
}

fn inverse(size: f32) -> f32 {
    (size.max(0.0) + 0.01).recip()
}
