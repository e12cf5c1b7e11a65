//! Each sample's nearest neighbours: found on a few hundred genes, then measured on all.
//!
//! Comparing every pair is quadratic. A large study is therefore halved again and again along random
//! directions, which seldom part two samples that are very close, and searched within the parts.

use ndarray::{Array2, ArrayView2, Axis};
use rayon::prelude::*;

use crate::error::Result;
use crate::numeric::kernels::{GeneMoments, largest, ranked};
use crate::numeric::linalg::product;
use crate::numeric::rows::{Rows, dot, squared_distance};
use crate::threads::Job;

/// Genes in the sketch. Large studies get fewer.
const SKETCH_GENES: usize = 512;
const SKETCH_GENES_WHEN_LARGE: usize = 256;
const LARGE_STUDY: usize = 2000;
/// Neighbours kept: two possible duplicates, and two others to compare them with.
const NEIGHBOURS: usize = 4;
/// Samples searched for together, and the candidates multiplied with them at once.
const TILE: (usize, usize) = (96, 2048);
/// A large study is cut in this many ways, into parts of at most this many samples.
const TREES: usize = 4;
const PART: usize = 1024;
/// Its samples that are searched for among all: the loneliest, and as many again from the rest.
const PROBES: usize = 256;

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

/// The nearest rows on the sketch.
pub struct Neighbours {
    /// For each row, nearest first.
    pub lists: Vec<Vec<Neighbour>>,
    /// Whether each row's list is surely right.
    pub is_exact: Vec<bool>,
    /// Such rows that stand for the study.
    pub typical: Vec<usize>,
}

/// A row's nearest so far, each with half its squared distance less half the row's squared length.
type Nearest = [(f32, usize); NEIGHBOURS];
const NOBODY: Nearest = [(f32::INFINITY, usize::MAX); NEIGHBOURS];

impl Neighbours {
    pub fn new(rows: &Rows, points: ArrayView2<f32>, job: &Job) -> Result<Self> {
        let point = |at: usize| points.row(at).to_slice().expect("a sketch is row-major");
        let everyone: Vec<usize> = (0..rows.len()).collect();
        let (mut nearest, mut typical) = (vec![NOBODY; rows.len()], everyone.clone());
        let mut exact = everyone.clone();
        job.plan(rows.len());
        if rows.len() > TREES * PART {
            for tree in 0..TREES {
                let parts = parts(points, tree);
                let found = parts
                    .par_iter()
                    .map(|part| search(points, part, part, &nearest, job));
                let found: Vec<Vec<Nearest>> = found.collect::<Result<_>>()?;
                parts
                    .concat()
                    .into_iter()
                    .zip(found.concat())
                    .for_each(|(at, found)| nearest[at] = found);
            }
            let loneliness =
                |at: usize| f64::from(nearest[at][0].0) + 0.5 * dot(point(at), point(at));
            let order = ranked(&Vec::from_iter((0..rows.len()).map(loneliness)), rows.len());
            typical = order[PROBES..]
                .iter()
                .copied()
                .step_by(rows.len() / PROBES)
                .collect();
            exact = [&order[..PROBES], &typical].concat();
        }
        let mut is_exact = vec![false; rows.len()];
        for (&at, found) in exact
            .iter()
            .zip(search(points, &exact, &everyone, &nearest, job)?)
        {
            (nearest[at], is_exact[at]) = (found, true);
        }
        let measured = nearest.into_par_iter().enumerate().map(|(own, others)| {
            let measure = |&(_, at): &(f32, usize)| Neighbour {
                at,
                on_sketch: squared_distance(point(own), point(at)),
                on_all: squared_distance(rows.row(own), rows.row(at)),
            };
            let mut found = Vec::from_iter(
                others
                    .iter()
                    .filter(|near| near.1 != usize::MAX)
                    .map(measure),
            );
            found.sort_by(|a, b| a.on_sketch.total_cmp(&b.on_sketch));
            job.step().map(|()| found)
        });
        Ok(Self {
            lists: measured.collect::<Result<_>>()?,
            is_exact,
            typical,
        })
    }
}

/// The rows, halved along one random direction after another until the parts are small.
fn parts(points: ArrayView2<f32>, seed: usize) -> Vec<Vec<usize>> {
    let mut random = fastrand::Rng::with_seed(seed as u64);
    let depth = points.nrows().div_ceil(PART).next_power_of_two().ilog2() as usize;
    let directions = Array2::from_shape_simple_fn((points.ncols(), depth), || random.f32() - 0.5);
    let mut parts = vec![Vec::from_iter(0..points.nrows())];
    for along in product(points, directions.view()).columns() {
        let halves = |mut part: Vec<usize>| {
            let half = part.len() / 2;
            part.select_nth_unstable_by(half, |&a, &b| along[a].total_cmp(&along[b]));
            [part.split_off(half), part]
        };
        parts = parts.into_iter().flat_map(halves).collect();
    }
    parts
}

/// The nearest to each of the `wanted` rows, among those `known` already and the `candidates`.
fn search(
    points: ArrayView2<f32>,
    wanted: &[usize],
    candidates: &[usize],
    known: &[Nearest],
    job: &Job,
) -> Result<Vec<Nearest>> {
    let gathered = |rows: &[usize]| {
        let values = rows
            .iter()
            .map(|&at| points.row(at).to_slice().expect("a sketch is row-major"));
        Array2::from_shape_vec(
            (rows.len(), points.ncols()),
            Vec::from_iter(values).concat(),
        )
        .expect("it fits")
    };
    let mut found: Vec<Nearest> = wanted.iter().map(|&own| known[own]).collect();
    for candidates in candidates.chunks(TILE.1) {
        let others = gathered(candidates);
        let half_norms = others.map_axis(Axis(1), |row| 0.5 * row.dot(&row)).to_vec();
        (found.par_chunks_mut(TILE.0).zip(wanted.par_chunks(TILE.0))).for_each(
            |(found, wanted)| {
                let products = product(gathered(wanted).view(), others.t());
                for ((best, &own), products) in found.iter_mut().zip(wanted).zip(products.rows()) {
                    let products = products.to_slice().expect("a product is row-major");
                    for ((&at, product), half_norm) in
                        candidates.iter().zip(products).zip(&half_norms)
                    {
                        let distance = half_norm - product;
                        if distance < best[NEIGHBOURS - 1].0
                            && at != own
                            && best.iter().all(|near| near.1 != at)
                        {
                            best[NEIGHBOURS - 1] = (distance, at);
                            best.sort_by(|a, b| a.0.total_cmp(&b.0));
                        }
                    }
                }
            },
        );
        job.check()?;
    }
    Ok(found)
}
