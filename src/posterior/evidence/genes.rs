//! The genes with the batches removed, and the views of them that never see a label.

use ndarray::{Array1, Array2, ArrayView2, Axis, azip};
use rayon::prelude::*;

use crate::error::Result;
use crate::numeric::batches::Batches;
use crate::numeric::components::Components;
use crate::numeric::kernels::{median, ranked};
use crate::posterior::constants::Constants;
use crate::threads::Job;

/// Genes that are cleaned together, few enough to stay in the cache.
const GENE_BLOCK: usize = 256;

/// Components kept of each view where a column has this many levels. The others count as noise of
/// their mean variance.
pub fn rank(levels: usize) -> usize {
    (2 * levels).next_multiple_of(32).clamp(64, 128)
}

pub struct Genes {
    /// Rows x genes: clipped, and divided by a floored standard deviation.
    pub scaled: Array2<f32>,
    /// The most variable genes at each size, and last all genes scaled.
    pub views: Vec<Components>,
}

impl Genes {
    pub fn new(
        mut x: Array2<f32>,
        batches: &Batches,
        rank: usize,
        constants: &Constants,
        job: &Job,
    ) -> Result<Self> {
        let variances = clean(&mut x, batches, constants.clip);
        let most = constants.view_sizes.iter().copied().max().unwrap_or(0);
        let top = ranked(&variances, most);
        let variable = Array2::from_shape_fn((x.nrows(), top.len()), |(i, at)| x[(i, top[at])]);

        scale(&mut x, &variances, constants.variance_floor);
        let sizes = constants.view_sizes.iter().map(|&size| size.min(top.len()));
        let parts = sizes.map(|size| variable.slice(ndarray::s![.., ..size]));
        let parts: Vec<_> = parts.chain([x.view()]).collect();
        let views = parts
            .into_par_iter()
            .map(|part| Components::new(part, batches, rank, job));
        Ok(Self {
            views: views.collect::<Result<_>>()?,
            scaled: x,
        })
    }

    /// The views among the rows that `batches` includes.
    pub fn views_within(&self, batches: &Batches, job: &Job) -> Result<Vec<Components>> {
        let share = batches.free() as f64 / self.scaled.nrows() as f64;
        let within = |view: &Components| {
            let mut scores = view.scores().mapv(|each| each as f32);
            batches.remove(scores.view_mut());
            let mut found = Components::new(scores.view(), batches, view.values.len().max(1), job)?;
            found.rest += share * view.rest;
            Ok(found)
        };
        self.views.par_iter().map(within).collect()
    }
}

/// Removes the batches, and clips each gene at `clip` standard deviations or at its second most
/// extreme value, as two replicates vouch for each other. Returns the variances.
pub fn clean(x: &mut Array2<f32>, batches: &Batches, clip: f64) -> Vec<f64> {
    let blocks = x.axis_chunks_iter_mut(Axis(1), GENE_BLOCK).into_par_iter();
    let cleaned = blocks.flat_map_iter(|mut block| {
        batches.remove(block.view_mut());
        let mut tops = [(); 2].map(|()| Array1::<f32>::zeros(block.ncols()));
        for row in block.outer_iter() {
            let [first, second] = &mut tops;
            azip!((first in first, second in second, x in row) {
                (*first, *second) = (first.max(x.abs()), second.max(first.min(x.abs())));
            });
        }
        let limits: Vec<f32> = (variances(block.view()).iter().zip(&tops[1]))
            .map(|(each, &second)| second.max((clip * each.sqrt()) as f32))
            .collect();
        for mut row in block.outer_iter_mut() {
            let row = row.as_slice_mut().expect("genes are adjacent");
            row.iter_mut()
                .zip(&limits)
                .for_each(|(x, &limit)| *x = x.max(-limit).min(limit));
        }
        batches.remove(block.view_mut());
        variances(block.view())
    });
    cleaned.collect()
}

/// Divides each gene by its standard deviation, with `floor` median variances added.
pub fn scale(x: &mut Array2<f32>, variances: &[f64], floor: f64) {
    let floor = floor * median(variances.iter().copied()) + 1e-30;
    let gains = variances
        .iter()
        .map(|each| (each + floor).sqrt().recip() as f32);
    *x *= &Array1::from_iter(gains);
}

/// The mean square of each column.
pub fn variances(x: ArrayView2<f32>) -> Vec<f64> {
    let mut squares = vec![0.0f32; x.ncols()];
    for row in x.outer_iter() {
        let row = row.to_slice().expect("genes are adjacent");
        squares
            .iter_mut()
            .zip(row)
            .for_each(|(sum, x)| *sum += x * x);
    }
    squares
        .iter()
        .map(|&sum| f64::from(sum) / x.nrows() as f64)
        .collect()
}
