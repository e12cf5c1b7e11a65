//! What is left of each sample once its kind and the study's broad trends are taken off.

use std::ops::Range;

use ndarray::{Array1, Array2, ArrayViewMut2, Axis, s};
use rayon::prelude::*;

use super::genes::variances;
use super::kinds::{Design, distinct};
use super::rows::means;
use crate::error::Result;
use crate::numeric::batches::Batches;
use crate::numeric::components::Components;
use crate::numeric::kernels::{largest, median};
use crate::numeric::linalg::{add_product, product};
use crate::numeric::rows::{Rows, dot};
use crate::threads::Job;

/// The genes that vary most within kinds are read, and the known markers.
const GENES: usize = 2048;
/// Rows of each kind that choose them.
const CHOOSING_ROWS: usize = 64;
/// A kind's variance is pooled with this many rows' worth of the study's.
const POOLED_ROWS: f32 = 20.0;
/// This share of the median variance is added to each gene's.
const VARIANCE_FLOOR: f32 = 0.2;
/// Values count up to this many standard deviations, before and after the trends are flattened.
const CLIP: (f32, f32) = (3.0, 2.5);
/// Trends that are flattened at most.
const TRENDS: usize = 31;
/// Up to this many rows, the trends that kinds share are flattened even after each kind's own.
const FEW_ROWS: usize = 160;
/// Genes that are flattened together.
const GENE_BLOCK: usize = 512;

pub struct Residuals {
    /// Rows x genes, each gene with a mean square of about 1.
    pub values: Array2<f32>,
    /// Genes x what foretells a marker: 1, the log of its variance, the log of the share that is
    /// its own, and how well it marks individuals elsewhere.
    pub traits: Array2<f64>,
    /// For each row, the share of the usual likeness that its noise leaves, up to 1.
    pub clarity: Vec<f32>,
}

impl Residuals {
    pub fn new(all: &Rows, priors: &[f32], design: &Design, job: &Job) -> Result<Self> {
        let genes = choose_genes(all, priors, design, job)?;
        let mut values = means(all, &design.tubes, &genes);
        let own: Vec<Array1<f32>> = by_kind(&mut values, design).map(centre).collect();
        let mut pooled = Array1::<f32>::zeros(genes.len());
        for (own, rows) in own.iter().zip(&design.kinds) {
            pooled.scaled_add(rows.len() as f32 / design.rows() as f32, own);
        }
        let floor = VARIANCE_FLOOR * median(pooled.iter().map(|&v| f64::from(v))) as f32 + 1e-12;
        let kinds = by_kind(&mut values, design).zip(&own).zip(&design.kinds);
        let clarity = kinds.map(|((mut block, own), rows)| {
            let free = rows.len() as f32 - 1.0;
            let spread = (own * free + &pooled * POOLED_ROWS) / (free + POOLED_ROWS) + floor;
            standardise(block.view_mut(), &spread, CLIP.0);
            let noise = equalise_rows(block.view_mut());
            // A few noisy rows had made the mean theirs.
            block -= &block.mean_axis(Axis(0)).expect("a kind has rows");
            if is_of_strangers(design, rows) {
                flatten(block, rows.len().saturating_sub(2) / 3, job)?;
            }
            let usual = median(noise.iter().map(|&v| f64::from(v))) as f32;
            Ok(noise
                .iter()
                .map(|noise| (usual / noise).sqrt().min(1.0))
                .collect())
        });
        let clarity: Vec<Vec<f32>> = clarity.collect::<Result<_>>()?;
        let free = design.rows() - design.kinds.len();
        let trends = (free / 3).min(2 * design.subjects.len() / 3);
        if design.rows() <= FEW_ROWS
            || !design
                .kinds
                .iter()
                .all(|rows| is_of_strangers(design, rows))
        {
            equalise_rows(values.view_mut());
            flatten(values.view_mut(), trends, job)?;
        }
        equalise_rows(values.view_mut());
        let left = Array1::from_iter(variances(values.view()).iter().map(|&v| v as f32 + 1e-6));
        standardise(values.view_mut(), &left, CLIP.1);
        let traits = Array2::from_shape_fn((genes.len(), 4), |(gene, at)| match at {
            0 => 1.0,
            1 => f64::from((pooled[gene] + 0.01 * floor).ln()),
            2 => f64::from(left[gene].max(0.01).ln()),
            _ => f64::from(priors[genes[gene]]),
        });
        Ok(Self {
            values,
            traits,
            clarity: clarity.concat(),
        })
    }
}

/// Whether these rows are mostly of different individuals, so that no trend among them is identity.
fn is_of_strangers(design: &Design, rows: &Range<usize>) -> bool {
    4 * distinct(design.subject[rows.clone()].iter().copied()) > 3 * rows.len()
}

fn choose_genes(all: &Rows, priors: &[f32], design: &Design, job: &Job) -> Result<Vec<usize>> {
    if all.genes() <= GENES {
        return Ok((0..all.genes()).collect());
    }
    let mut within = vec![0.0; all.genes()];
    for rows in &design.kinds {
        let some = rows.clone().step_by(rows.len().div_ceil(CHOOSING_ROWS));
        let moments = all
            .select(some.map(|row| design.tubes[row][0]))
            .moments(job)?;
        for (gene, sum) in within.iter_mut().enumerate() {
            *sum += rows.len() as f64 * moments.variance(gene);
        }
    }
    for (within, &prior) in within.iter_mut().zip(priors) {
        if prior > 0.0 && *within > 0.0 {
            *within += 1e12;
        }
    }
    let mut genes = largest(&within, GENES);
    genes.retain(|&gene| within[gene] > 0.0);
    Ok(if genes.is_empty() { vec![0] } else { genes })
}

fn by_kind<'a>(
    values: &'a mut Array2<f32>,
    design: &Design,
) -> rayon::vec::IntoIter<ArrayViewMut2<'a, f32>> {
    let (mut rest, mut blocks) = (values.view_mut(), Vec::new());
    for rows in &design.kinds {
        let block;
        (block, rest) = rest.split_at(Axis(0), rows.len());
        blocks.push(block);
    }
    blocks.into_par_iter()
}

/// Takes the mean off each gene, and returns the variances.
fn centre(mut block: ArrayViewMut2<f32>) -> Array1<f32> {
    let rows = block.nrows() as f64;
    block -= &block.mean_axis(Axis(0)).expect("a kind has rows");
    let unbiased = |variance: f64| (variance * rows / (rows - 1.0).max(1.0)) as f32;
    variances(block.view()).into_iter().map(unbiased).collect()
}

fn standardise(mut block: ArrayViewMut2<f32>, variances: &Array1<f32>, clip: f32) {
    let gains: Vec<f32> = variances.iter().map(|v| v.sqrt().recip()).collect();
    for mut row in block.outer_iter_mut() {
        let row = row.as_slice_mut().expect("genes are adjacent");
        for (value, gain) in row.iter_mut().zip(&gains) {
            *value = (*value * gain).max(-clip).min(clip);
        }
    }
}

/// Gives each row a mean square of 1, and returns those that they had.
fn equalise_rows(mut block: ArrayViewMut2<f32>) -> Vec<f32> {
    let of_row = |mut row: ndarray::ArrayViewMut1<f32>| {
        let values = row.as_slice().expect("genes are adjacent");
        let square = (dot(values, values) / values.len() as f64) as f32 + 1e-12;
        row *= square.sqrt().recip();
        square
    };
    block.outer_iter_mut().map(of_row).collect()
}

/// Shrinks the first principal components to the size of the next. Removing them instead would
/// remove whatever identity they hold.
fn flatten(mut block: ArrayViewMut2<f32>, trends: usize, job: &Job) -> Result<()> {
    let trends = trends.min(TRENDS).min(block.ncols() / 4);
    if trends == 0 {
        return Ok(());
    }
    let everyone = Batches::new(vec![true; block.nrows()], &[]);
    let found = Components::new(block.view(), &everyone, trends + 1, job)?;
    let Some(&level) = found.values.last() else {
        return Ok(());
    };
    let trends = found.values.len() - 1;
    let vectors = found.vectors.slice(s![.., ..trends]).mapv(|v| v as f32);
    let excess = (found.values.slice(s![..trends])).mapv(|size| 1.0 - (level / size).sqrt() as f32);
    let shrunk = &vectors * &excess;
    let parts = block
        .axis_chunks_iter_mut(Axis(1), GENE_BLOCK)
        .into_par_iter();
    parts.try_for_each(|part| {
        let loadings = product(vectors.t(), part.view());
        add_product(part, -1.0, shrunk.view(), loadings.view());
        job.check()
    })
}
