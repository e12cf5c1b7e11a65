//! Each sample's nearest neighbours: found on a few hundred genes, then measured on all.

use ndarray::{Array2, ArrayView2, Axis, s};
use rayon::prelude::*;

use crate::error::Result;
use crate::numeric::kernels::{GeneMoments, largest};
use crate::numeric::linalg::product;
use crate::numeric::rows::{Rows, dot, squared_distance};
use crate::threads::Job;

/// Genes in the sketch. The search is quadratic in the samples, so large studies get fewer.
const SKETCH_GENES: usize = 512;
const SKETCH_GENES_WHEN_LARGE: usize = 256;
const LARGE_STUDY: usize = 2000;
/// Neighbours kept: two possible duplicates, and two others to compare them with.
const NEIGHBOURS: usize = 4;
/// Samples searched for together, and the candidates multiplied with them at once.
const TILE: (usize, usize) = (96, 2048);

/// The most variable genes.
pub struct Sketch {
    genes: Vec<usize>,
    means: Vec<f32>,
}

impl Sketch {
    /// Its genes in a study of this many samples.
    pub fn size(samples: usize) -> usize {
        if samples > LARGE_STUDY {
            SKETCH_GENES_WHEN_LARGE
        } else {
            SKETCH_GENES
        }
    }

    pub fn new(rows: &Rows, moments: &GeneMoments) -> Self {
        let size = Self::size(rows.len());
        let mut genes = largest(&moments.variances(), size);
        // Standardised genes can all tie.
        genes.truncate(2 * size);
        Self {
            means: genes
                .iter()
                .map(|&gene| moments.mean(gene) as f32)
                .collect(),
            genes,
        }
    }

    /// The centred values of these genes.
    pub fn of(&self, rows: &Rows) -> Array2<f32> {
        rows.columns(&self.genes) - ndarray::aview1(&self.means)
    }
}

/// A sample near another, with their squared distances.
#[derive(Clone, Copy, Debug)]
pub struct Neighbour {
    pub at: usize,
    pub on_sketch: f64,
    pub on_all: f64,
}

/// For each row, its nearest on the sketch, nearest first.
pub struct Neighbours(pub Vec<Vec<Neighbour>>);

impl Neighbours {
    pub fn new(rows: &Rows, points: ArrayView2<f32>, job: &Job) -> Result<Self> {
        let point = |at: usize| points.row(at).to_slice().expect("a sketch is row-major");
        let half_norms: Vec<f32> = (0..rows.len())
            .map(|at| 0.5 * dot(point(at), point(at)) as f32)
            .collect();
        job.plan(rows.len());
        let tiles = points
            .axis_chunks_iter(Axis(0), TILE.0)
            .into_par_iter()
            .enumerate();
        let nearest =
            tiles.map(|(index, tile)| search(tile, index * TILE.0, points, &half_norms, job));
        let nearest: Vec<Vec<Vec<usize>>> = nearest.collect::<Result<_>>()?;
        let measured = nearest
            .concat()
            .into_par_iter()
            .enumerate()
            .map(|(own, others)| {
                let measure = |at: usize| Neighbour {
                    at,
                    on_sketch: squared_distance(point(own), point(at)),
                    on_all: squared_distance(rows.row(own), rows.row(at)),
                };
                let mut found: Vec<Neighbour> = others.into_iter().map(measure).collect();
                found.sort_by(|a, b| a.on_sketch.total_cmp(&b.on_sketch));
                job.step().map(|()| found)
            });
        Ok(Self(measured.collect::<Result<_>>()?))
    }
}

/// The nearest of `points` to each row of `tile`, which starts at row `first` of them.
fn search(
    tile: ArrayView2<f32>,
    first: usize,
    points: ArrayView2<f32>,
    half_norms: &[f32],
    job: &Job,
) -> Result<Vec<Vec<usize>>> {
    let mut best = vec![[(f32::INFINITY, usize::MAX); NEIGHBOURS]; tile.nrows()];
    for start in (0..points.nrows()).step_by(TILE.1) {
        let end = points.nrows().min(start + TILE.1);
        let products = product(tile, points.slice(s![start..end, ..]).t());
        for (offset, (best, products)) in best.iter_mut().zip(products.rows()).enumerate() {
            let products = products.to_slice().expect("a product is row-major");
            for (at, (product, half_norm)) in
                (start..).zip(products.iter().zip(&half_norms[start..]))
            {
                let distance = half_norm - product;
                if distance < best[NEIGHBOURS - 1].0 && at != first + offset {
                    best[NEIGHBOURS - 1] = (distance, at);
                    best.sort_by(|a, b| a.0.total_cmp(&b.0));
                }
            }
        }
        job.check()?;
    }
    let found = |best: [(f32, usize); NEIGHBOURS]| {
        best.into_iter()
            .map(|(_, at)| at)
            .filter(|&at| at != usize::MAX)
            .collect()
    };
    Ok(best.into_iter().map(found).collect())
}
