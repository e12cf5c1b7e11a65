//! The genes in which a subject's samples agree, once conditions and batches are removed.

use ndarray::{Array2, ArrayView2, Zip};
use rayon::prelude::*;

use super::rows::Rows;
use super::{Factor, members};
use crate::numeric::kernels::{largest, median};
use crate::{Job, Result};

/// The share of the median gene's variance added to each before it is standardised.
const VARIANCE_FLOOR: f64 = 0.1;

/// The values less the mean of each level of each factor, computed as they are needed.
pub struct Residuals<'a> {
    rows: Rows<'a>,
    effects: Vec<(Vec<usize>, Vec<Vec<f32>>)>,
}

impl<'a> Residuals<'a> {
    /// The means are those of the `trusted` samples.
    pub fn new(rows: Rows<'a>, factors: &[Factor], trusted: &[bool], job: &Job) -> Result<Self> {
        let everyone = vec![None; rows.len()];
        let mut residuals = Self {
            rows,
            effects: Vec::new(),
        };
        for factor in std::iter::once(&everyone).chain(factors) {
            let levels: Vec<usize> = factor
                .iter()
                .map(|level| level.map_or(0, |level| level + 1))
                .collect();
            let mut members = members(levels.iter().copied().map(Some));
            members
                .iter_mut()
                .for_each(|members| members.retain(|&at| trusted[at]));
            let means = members
                .par_iter()
                .map(|members| residuals.mean(members, job))
                .collect::<Result<_>>()?;
            residuals.effects.push((levels, means));
        }
        Ok(residuals)
    }

    /// Zero for one or two samples, whose own mean would leave nothing of them but a mirror image.
    fn mean(&self, members: &[usize], job: &Job) -> Result<Vec<f32>> {
        let mut mean = vec![0.0; self.rows.genes()];
        for &at in if members.len() > 2 { members } else { &[] } {
            mean.iter_mut()
                .zip(self.row(at))
                .for_each(|(mean, x)| *mean += x / members.len() as f32);
            job.check()?;
        }
        Ok(mean)
    }

    fn row(&self, at: usize) -> Vec<f32> {
        let mut row = self.rows.row(at).to_vec();
        for (levels, means) in &self.effects {
            row.iter_mut()
                .zip(&means[levels[at]])
                .for_each(|(x, mean)| *x -= mean);
        }
        row
    }

    fn cell(&self, at: usize, gene: usize) -> f32 {
        let effects = self
            .effects
            .iter()
            .map(|(levels, means)| means[levels[at]][gene]);
        self.rows.row(at)[gene] - effects.sum::<f32>()
    }
}

/// For each gene, the products of a subject's samples with each other and with themselves.
pub fn consistency<'a>(
    residuals: &Residuals,
    subjects: impl Iterator<Item = &'a [usize]>,
    job: &Job,
) -> Result<Array2<f64>> {
    let mut totals = Array2::zeros((2, residuals.rows.genes()));
    for subject in subjects {
        let mut own = Array2::<f32>::zeros(totals.dim());
        for &at in subject {
            let row = ndarray::Array1::from(residuals.row(at));
            own.row_mut(0).scaled_add(1.0, &row);
            own.row_mut(1)
                .zip_mut_with(&row, |squares, x| *squares += x * x);
            job.check()?;
        }
        let weight = ((subject.len() - 1) as f64).recip();
        let add = |total: &mut f64, sum: &f32, squares: &f32| {
            *total += weight * f64::from(sum * sum - squares)
        };
        Zip::from(totals.row_mut(0))
            .and(own.row(0))
            .and(own.row(1))
            .for_each(add);
        totals
            .row_mut(1)
            .zip_mut_with(&own.row(1), |total, &squares| *total += f64::from(squares));
    }
    Ok(totals)
}

/// Every sample's standardised residuals in the `size` most consistent genes, the best first.
pub fn signature(residuals: &Residuals, totals: ArrayView2<f64>, size: usize) -> Array2<f32> {
    let floor = VARIANCE_FLOOR * median(totals.row(1).iter().copied()).max(0.0)
        + f64::from(f32::MIN_POSITIVE);
    let shares: Vec<f64> = totals
        .columns()
        .into_iter()
        .map(|gene| gene[0] / (gene[1].max(0.0) + floor))
        .collect();
    let mut genes = largest(&shares, size);
    genes.sort_by(|&a, &b| shares[b].total_cmp(&shares[a]));
    genes.truncate(size);
    let gains: Vec<f32> = genes
        .iter()
        .map(|&gene| (totals[(1, gene)].max(0.0) + floor).sqrt().recip() as f32)
        .collect();
    Array2::from_shape_fn((residuals.rows.len(), genes.len()), |(at, column)| {
        residuals.cell(at, genes[column]) * gains[column]
    })
}
