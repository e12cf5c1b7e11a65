//! The likeness of two rows: their correlation over the genes that mark individuals.
//!
//! A gene's weight rises with how well it agrees within subjects. Each subject has weights of its
//! own, learnt from the others, so that no record vouches for itself.

use multiversion::multiversion;
use ndarray::{Array1, Array2, ArrayView1, ArrayView2, Axis, azip};
use rayon::prelude::*;

use super::calibration::among_strangers;
use super::kinds::{Design, distinct};
use super::residuals::Residuals;
use crate::error::Result;
use crate::numeric::kernels::{LANES, quantile, ranked};
use crate::numeric::linalg::{invert, parallel_product, product};
use crate::numeric::rows::Rows;
use crate::threads::Job;

/// Identity may lie in a few genes, in many, or in the whole profile. Each view weighs about this
/// many genes and at most this share of them, and the last weighs all genes alike.
const VIEWS: [Option<(usize, f64)>; 4] = [
    Some((40, 0.1)),
    Some((200, 0.25)),
    Some((usize::MAX, 0.4)),
    None,
];
/// Pairs of either sort on which the views are tried.
const TRIED_PAIRS: usize = 96;
/// A view counts by this power of how far it sets recorded pairs apart.
const PREFERENCE: i32 = 8;
/// A pair counts for its view between these scores.
const COUNTED: (f64, f64) = (-1.0, 20.0);
/// The variance of the genes' true agreement, and the most of a measured one that is believed.
const SPREAD: f32 = 0.04;
const BELIEVED: f32 = 0.8;
const MAX_AGREEMENT: f32 = 0.9;
/// Up to this many rows, all pairs are compared.
pub const MAX_TABLE: usize = 1024;
/// Above this many rows, only so many of the genes that agree best are kept.
const KEPT: (usize, usize) = (160, 512);
/// A view that counts for less than this share of the best is left out.
const SLIGHT: f32 = 0.02;

pub struct Markers<'a> {
    subject: &'a [usize],
    /// Rows x genes.
    values: Array2<f32>,
    /// Subjects x genes.
    weights: Array2<f32>,
    /// Rows x rows, by the weights of the first, where the rows are few.
    table: Option<Array2<f32>>,
}

impl<'a> Markers<'a> {
    /// `recorded` are pairs of one subject, and `strangers` pairs of two.
    pub fn new(
        residuals: Residuals,
        design: &'a Design,
        [recorded, strangers]: [&[(usize, usize)]; 2],
        job: &Job,
    ) -> Result<Self> {
        let (mut values, subject) = (residuals.values, &design.subject);
        let (mut agreement, mut usual) = agreement(values.view(), &residuals.traits, design);
        let mut views = VIEWS;
        if design.rows() > KEPT.0 && usual.len() > KEPT.1 {
            // Every subject had a say in which genes are kept, so no view may reach near their end.
            views = views.map(|view| {
                let (count, most) = view.unwrap_or((usize::MAX, 1.0));
                Some((count.min(KEPT.1 / 2), most))
            });
            let mut best = ranked(&usual, KEPT.1);
            best.sort_unstable();
            let keep = |all: &Array2<f32>| Rows::new(&all.view()).map(|rows| rows.columns(&best));
            (values, agreement) = (keep(&values)?, keep(&agreement)?);
        }
        let genes = usual.len() as f64;
        let views = views.map(|view| {
            let (cut, base) = view.map_or((1.0, 1.0), |(count, most)| {
                (
                    quantile(&mut usual, 1.0 - (count as f64 / genes).min(most)) as f32,
                    0.0,
                )
            });
            move |agreement: f32| {
                base + (agreement - cut).max(0.0) / (1.0 - agreement * agreement).max(0.1)
            }
        });
        let worth = |at: usize| {
            let mut weights = vec![0.0; values.ncols()];
            let [own, other] = [recorded, strangers].map(|pairs| {
                let likeness = |&(a, b): &(usize, usize)| {
                    fill(&mut weights, agreement.row(subject[a]), views[at]);
                    let found = correlation(&weights, slice(&values, a), slice(&values, b));
                    f64::from(design.fisher((a, b), found))
                };
                Vec::from_iter(spaced(pairs, TRIED_PAIRS).map(likeness))
            });
            let (centre, spread) = among_strangers(other, design.repeats());
            let apart = |own: &f64| ((own - centre) / spread).clamp(COUNTED.0, COUNTED.1);
            let apart = own.iter().map(apart).sum::<f64>() / own.len() as f64;
            apart.max(0.1).powi(PREFERENCE) as f32
        };
        let worths: Vec<f32> = (0..views.len()).into_par_iter().map(worth).collect();
        let most = worths.iter().copied().fold(0.0, f32::max);
        let of_subject = |mut agreement: ndarray::ArrayViewMut1<f32>| {
            let mut blend = Array1::zeros(agreement.len());
            for (view, worth) in views
                .iter()
                .zip(&worths)
                .filter(|(_, worth)| **worth > SLIGHT * most)
            {
                let weights = agreement.mapv(view);
                blend.scaled_add(
                    worth / most / weights.dot(&weights).sqrt().max(1e-6),
                    &weights,
                );
            }
            agreement.assign(&blend);
        };
        (agreement.outer_iter_mut().into_par_iter()).for_each(of_subject);
        let mut markers = Self {
            subject,
            values,
            weights: agreement,
            table: None,
        };
        if design.rows() <= MAX_TABLE {
            let everyone: Vec<usize> = (0..design.rows()).collect();
            markers.table = Some(markers.against_all(&everyone, &markers.squares(), job)?);
        }
        Ok(markers)
    }

    pub fn squares(&self) -> Array2<f32> {
        self.values.pow2()
    }

    /// `rows` x all rows: the correlation by the weights of the first.
    pub fn against_all(
        &self,
        rows: &[usize],
        squares: &Array2<f32>,
        job: &Job,
    ) -> Result<Array2<f32>> {
        let mut weights = Array2::zeros((rows.len(), self.values.ncols()));
        for (mut out, &row) in weights.outer_iter_mut().zip(rows) {
            out.assign(&self.weights.row(self.subject[row]));
        }
        let norms = parallel_product(weights.view(), squares.t(), job)?;
        for (mut out, &row) in weights.outer_iter_mut().zip(rows) {
            out *= &self.values.row(row);
        }
        let mut table = parallel_product(weights.view(), self.values.t(), job)?;
        for ((out, norms), &row) in table.outer_iter_mut().zip(norms.outer_iter()).zip(rows) {
            let own = norms[row];
            azip!((out in out, norm in norms) *out /= (own * norm).sqrt().max(f32::MIN_POSITIVE));
        }
        Ok(table)
    }

    /// The correlation of two rows, as the mean by both subjects' weights.
    pub fn likeness(&self, a: usize, b: usize) -> f32 {
        let by_first = |a: usize, b: usize| match &self.table {
            Some(table) => table[(a, b)],
            None => correlation(
                slice(&self.weights, self.subject[a]),
                slice(&self.values, a),
                slice(&self.values, b),
            ),
        };
        0.5 * (by_first(a, b) + by_first(b, a))
    }
}

/// At most `count` of the items, evenly spaced.
pub fn spaced<T>(items: &[T], count: usize) -> impl Iterator<Item = &T> {
    let count = count.min(items.len());
    (0..count).map(move |at| &items[at * items.len() / count])
}

fn slice(matrix: &Array2<f32>, row: usize) -> &[f32] {
    matrix.row(row).to_slice().expect("genes are adjacent")
}

fn fill(weights: &mut [f32], agreement: ArrayView1<f32>, view: impl Fn(f32) -> f32) {
    let agreement = agreement.to_slice().expect("genes are adjacent");
    (weights.iter_mut().zip(agreement)).for_each(|(weight, &agreement)| *weight = view(agreement));
}

#[multiversion(targets("x86_64+avx512f", "x86_64+avx2"))]
fn correlation(weights: &[f32], a: &[f32], b: &[f32]) -> f32 {
    let mut sums = [[0.0f32; LANES]; 3];
    let mut add = |lane: usize, weight: f32, a: f32, b: f32| {
        sums[0][lane] += weight * a * b;
        sums[1][lane] += weight * a * a;
        sums[2][lane] += weight * b * b;
    };
    let [weights, a, b] = [weights, a, b].map(<[f32]>::as_chunks::<LANES>);
    for ((weights, a), b) in weights.0.iter().zip(a.0).zip(b.0) {
        (0..LANES).for_each(|lane| add(lane, weights[lane], a[lane], b[lane]));
    }
    (0..weights.1.len()).for_each(|lane| add(lane, weights.1[lane], a.1[lane], b.1[lane]));
    let [both, a, b] = sums.map(|lanes| lanes.iter().sum::<f32>());
    both / (a * b).sqrt().max(f32::MIN_POSITIVE)
}

/// Subjects x genes: each gene's correlation within the other subjects, shrunk towards what its
/// traits foretell. And the same within all subjects.
fn agreement(
    values: ArrayView2<f32>,
    traits: &Array2<f64>,
    design: &Design,
) -> (Array2<f32>, Vec<f64>) {
    // A subject of m rows counts as m − 1 pairs.
    let mut sums = Array2::<f32>::zeros((design.subjects.len(), values.ncols()));
    let subjects = sums.outer_iter_mut().into_par_iter().zip(&design.subjects);
    subjects.for_each(|(mut products, rows)| {
        let (mut earlier, share) = (values.row(rows[0]).to_owned(), 2.0 / rows.len() as f32);
        for &row in &rows[1..] {
            azip!((product in &mut products, earlier in &mut earlier, &value in values.row(row)) {
                *product += share * *earlier * value;
                *earlier += value;
            });
        }
    });
    let pairs = (design.rows() - design.subjects.len()) as f32;
    let sizes = design.subjects.iter().map(|rows| rows.len() as f32);
    let noise = sizes.map(|size| 2.0 * (size - 1.0) / size).sum::<f32>() / (pairs * pairs);
    let believed = BELIEVED * SPREAD / (SPREAD + noise);
    let total = sums.sum_axis(Axis(0));
    let base = foretold(traits, &total.mapv(|sum| f64::from(sum / pairs))) * (1.0 - believed);
    let kinds = design
        .kinds
        .iter()
        .map(|rows| design.subject[rows.clone()].iter().copied());
    let company: Vec<usize> = kinds.map(distinct).collect();
    let shrunk = |base: f32, measured: f32| (base + believed * measured).min(MAX_AGREEMENT);
    let subjects = sums.outer_iter_mut().into_par_iter().zip(&design.subjects);
    subjects.for_each(|(own, rows)| {
        let share = (pairs - (rows.len() - 1) as f32).recip();
        // Each kind is centred, so the others' values hold some of this subject's, which comes off too.
        let others = company[design.kind[rows[0]]].max(2) - 1;
        let held = 1.0 + (others as f32).recip();
        azip!((own in own, total in &total, &base in &base) {
            *own = shrunk(base, (total - held * *own) * share);
        });
    });
    let usual = total.iter().zip(&base);
    let usual = usual.map(|(total, &base)| f64::from(shrunk(base, total / pairs).max(0.0)));
    (sums, usual.collect())
}

/// The least-squares fit of the genes' agreement by their traits.
fn foretold(traits: &Array2<f64>, agreement: &Array1<f64>) -> Array1<f32> {
    let mut inverse = product(traits.t(), traits.view());
    let (size, squares) = (inverse.nrows(), inverse.diag().to_owned());
    let cells = inverse.as_slice_mut().expect("row-major");
    invert(cells, size, |at, pivot| pivot <= 1e-6 * squares[at]);
    (traits.dot(&inverse.dot(&agreement.dot(traits)))).mapv(|fitted| fitted as f32)
}
