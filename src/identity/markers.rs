//! The likeness of two rows: their correlation over the genes that mark individuals.
//!
//! A gene's weight is how well it agrees within subjects. Each subject has weights of its own,
//! learnt from the others, so that no record vouches for itself.

use ndarray::{Array2, ArrayView2, ArrayViewMut1, Axis, azip};
use rayon::prelude::*;

use super::kinds::Design;
use super::residuals::{Blocks, Residuals, equalise, orthonormal};
use crate::error::Result;
use crate::numeric::gram::gram;
use crate::numeric::linalg::parallel_product;
use crate::numeric::rows::dot;
use crate::threads::Job;

/// The least agreement that is expected of any gene, and the most that is believed.
const AGREEMENT: (f32, f32) = (0.01, 0.9);
/// Up to this many rows, all pairs are compared.
pub const MAX_TABLE: usize = 1024;

pub struct Markers {
    /// Rows x genes, weighted, with mean squares of 1.
    values: Array2<f32>,
    blocks: Blocks,
    /// The rows' inner products, where they are few.
    table: Option<Array2<f32>>,
}

impl Markers {
    pub fn new(residuals: Residuals, design: &Design, job: &Job) -> Result<Self> {
        let mut values = residuals.values;
        let traits = orthonormal(residuals.traits.view(), job)?;
        let weights = weights(values.view(), traits.view(), design);
        let rows = values.outer_iter_mut().into_par_iter().zip(&design.subject);
        rows.for_each(|(mut row, &subject)| {
            row *= &weights.row(subject);
            equalise(row);
        });
        let table = (design.rows() <= MAX_TABLE).then(|| gram(values.view(), job));
        Ok(Self {
            table: table.transpose()?,
            values,
            blocks: residuals.blocks,
        })
    }

    /// `rows` x all rows: their correlations.
    pub fn against_all(&self, rows: &[usize], job: &Job) -> Result<Array2<f32>> {
        let mut products = match &self.table {
            Some(table) => table.select(Axis(0), rows),
            None => parallel_product(
                self.values.select(Axis(0), rows).view(),
                self.values.t(),
                job,
            )?,
        };
        for (mut products, &row) in products.outer_iter_mut().zip(rows) {
            for (other, product) in products.iter_mut().enumerate() {
                *product = self.correlation(row, other, *product);
            }
        }
        Ok(products)
    }

    /// Fisher's transform of two rows' correlation.
    pub fn likeness(&self, a: usize, b: usize) -> f32 {
        let row = |at: usize| self.values.row(at).to_slice().expect("genes are adjacent");
        let product = match &self.table {
            Some(table) => table[(a, b)],
            None => dot(row(a), row(b)) as f32,
        };
        let correlation = self.correlation(a, b, product);
        0.5 * ((1.0 + correlation) / (1.0 - correlation)).ln()
    }

    fn correlation(&self, a: usize, b: usize, product: f32) -> f32 {
        self.blocks
            .restored(a, b, product / self.values.ncols() as f32)
    }
}

/// Subjects x genes: each gene's correlation within an individual, as the other subjects show it.
///
/// Few genes mark individuals well, so the prior is exponential, with the mean that a least-squares
/// fit by the orthonormal `traits` foretells. The posterior is a normal cut at 0. With `t` its
/// centre and `v` its variance, its mean is about `(t + √(t² + 4v)) / 2`.
fn weights(values: ArrayView2<f32>, traits: ArrayView2<f32>, design: &Design) -> Array2<f32> {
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
    let (total, pairs) = (
        sums.sum_axis(Axis(0)),
        design.rows() - design.subjects.len(),
    );
    let sizes = design.subjects.iter().map(|rows| rows.len() as f32);
    let noise = sizes.map(|size| 2.0 * (size - 1.0) / size).sum::<f32>() / pairs as f32;
    let company = Vec::from_iter(design.kinds.iter().map(|rows| design.company(rows)));
    let of_subject = |(mut own, rows): (ArrayViewMut1<f32>, &Vec<usize>)| {
        let share = ((pairs + 1 - rows.len()) as f32).recip();
        // Each kind is centred, so the others' values hold some of this subject's, which comes off too.
        let held = 1.0 + ((company[design.kind[rows[0]]].max(2) - 1) as f32).recip();
        azip!((own in &mut own, total in &total) *own = (total - held * *own) * share);
        let mut foretold = ndarray::Array1::zeros(own.len());
        traits
            .outer_iter()
            .for_each(|axis| foretold.scaled_add(axis.dot(&own), &axis));
        let variance = noise * share;
        azip!((own in own, foretold in &foretold) {
            let centre = *own - variance / (foretold.max(0.0) + AGREEMENT.0);
            *own = (0.5 * (centre + (centre * centre + 4.0 * variance).sqrt())).min(AGREEMENT.1);
        });
    };
    (sums.outer_iter_mut().into_par_iter().zip(&design.subjects)).for_each(of_subject);
    sums
}
