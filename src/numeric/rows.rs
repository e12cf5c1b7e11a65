//! Some of the rows of a matrix, without a copy.

use multiversion::multiversion;
use ndarray::{Array2, ArrayView2};
use rayon::prelude::*;

use crate::error::Result;
use crate::error::require;
use crate::numeric::groups::members;
use crate::numeric::kernels::{GeneMoments, stripe_rows, sums};
use crate::threads::Job;

pub struct Rows<'a> {
    values: &'a [f32],
    genes: usize,
    samples: Vec<usize>,
}

impl<'a> Rows<'a> {
    /// Every row of a row-major matrix.
    pub fn new(values: &ArrayView2<'a, f32>) -> Result<Self> {
        let (samples, genes) = values.dim();
        require!(
            samples > 0 && genes > 0,
            "the matrix has {samples} samples and {genes} genes"
        );
        require!(
            values.is_standard_layout(),
            "the matrix must be in row-major order"
        );
        let values = values.to_slice().expect("the layout was checked");
        Ok(Self {
            values,
            genes,
            samples: (0..samples).collect(),
        })
    }

    /// The rows at the positions that `keep` accepts.
    pub fn keeping(&self, keep: impl Fn(usize) -> bool) -> Self {
        self.select((0..self.len()).filter(|&at| keep(at)))
    }

    /// The rows at these positions.
    pub fn select(&self, positions: impl IntoIterator<Item = usize>) -> Self {
        Self {
            samples: positions.into_iter().map(|at| self.samples[at]).collect(),
            ..*self
        }
    }

    pub fn len(&self) -> usize {
        self.samples.len()
    }

    pub fn genes(&self) -> usize {
        self.genes
    }

    /// Where each row lies in the whole matrix.
    pub fn samples(&self) -> &[usize] {
        &self.samples
    }

    pub fn row(&self, at: usize) -> &'a [f32] {
        &self.values[self.samples[at] * self.genes..][..self.genes]
    }

    /// A copy of some genes.
    pub fn columns(&self, genes: &[usize]) -> Array2<f32> {
        let mut copy = Array2::zeros((self.len(), genes.len()));
        copy.outer_iter_mut()
            .into_par_iter()
            .enumerate()
            .for_each(|(at, mut out)| {
                let row = self.row(at);
                out.iter_mut()
                    .zip(genes)
                    .for_each(|(out, &gene)| *out = row[gene]);
            });
        copy
    }

    /// The samples of each tube, and the tubes' mean values of `genes`. The first genes decide the
    /// tubes' order. Without `tubes`, each sample is its own.
    pub fn gather(
        &self,
        tubes: &[Option<usize>],
        mut genes: Vec<usize>,
    ) -> (Vec<Vec<usize>>, Array2<f32>) {
        let mut samples =
            members((0..self.len()).map(|at| tubes.get(at).copied().unwrap_or(Some(at))));
        samples.retain(|tube| !tube.is_empty());
        let value = |tube: &[usize], gene: usize| {
            tube.iter().map(|&at| self.row(at)[gene]).sum::<f32>() / tube.len() as f32
        };
        samples.sort_by(|a, b| {
            let mut by_gene = genes
                .iter()
                .map(|&gene| value(a, gene).total_cmp(&value(b, gene)));
            by_gene.find(|order| order.is_ne()).unwrap_or(a.cmp(b))
        });
        genes.sort_unstable();
        let mut values = Array2::zeros((samples.len(), genes.len()));
        let rows = values
            .outer_iter_mut()
            .into_par_iter()
            .with_min_len(64)
            .zip(&samples);
        rows.for_each(|(mut out, tube)| {
            let (out, share) = (
                out.as_slice_mut().expect("row-major"),
                (tube.len() as f32).recip(),
            );
            for row in tube.iter().map(|&at| self.row(at)) {
                out.iter_mut()
                    .zip(&genes)
                    .for_each(|(out, &gene)| *out += share * row[gene]);
            }
        });
        (samples, values)
    }

    pub fn moments(&self, job: &Job) -> Result<GeneMoments> {
        let stripes = (0..self.len())
            .into_par_iter()
            .chunks(stripe_rows(self.len()));
        let stripes = stripes.map(|stripe| {
            let mut moments = GeneMoments::new(self.genes);
            stripe.iter().for_each(|&at| moments.add(self.row(at)));
            job.check().map(|()| moments)
        });
        let stripes: Vec<GeneMoments> = stripes.collect::<Result<_>>()?;
        Ok(stripes
            .into_iter()
            .reduce(GeneMoments::merge)
            .unwrap_or_else(|| GeneMoments::new(self.genes)))
    }
}

#[multiversion(targets("x86_64+avx512f", "x86_64+avx2"))]
pub fn squared_distance(a: &[f32], b: &[f32]) -> f64 {
    sums(a, b, |a, b| [(a - b) * (a - b)])[0]
}

#[multiversion(targets("x86_64+avx512f", "x86_64+avx2"))]
pub fn dot(a: &[f32], b: &[f32]) -> f64 {
    sums(a, b, |a, b| [a * b])[0]
}

pub fn difference(a: &[f32], b: &[f32]) -> Vec<f32> {
    a.iter().zip(b).map(|(a, b)| a - b).collect()
}
