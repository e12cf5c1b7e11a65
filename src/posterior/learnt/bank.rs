//! The genes of some rows with the batches removed, and the views of them that never see a label.

use ndarray::{Array1, Array2, ArrayView2, Axis, azip, s};
use rayon::prelude::*;

use super::kernel::{Indicators, View};
use crate::error::Result;
use crate::numeric::batches::Batches;
use crate::numeric::components::Components;
use crate::numeric::genes::{clip, sums_of_squares};
use crate::numeric::groups::members;
use crate::numeric::kernels::{log_sum_exp, ranked};
use crate::numeric::linalg::product;
use crate::posterior::sheet::Cell;
use crate::threads::Job;

/// The most variable genes are kept.
pub const GENES: usize = 2048;
/// The most variable genes in each view but the last, which has all of them, scaled.
const VIEW_SIZES: [usize; 3] = [16, 128, 1024];
/// The power of the Gram matrix and the ridge, for each kernel on a view.
const FILTERS: [(i32, f64); 6] = [
    (1, 0.02),
    (1, 0.7),
    (2, 0.01),
    (2, 0.3),
    (4, 0.01),
    (4, 0.3),
];
/// Kernels in a bank.
pub const KERNELS: usize = (VIEW_SIZES.len() + 1) * FILTERS.len();
/// Components kept of each view. The others count as noise of their mean variance.
const RANK: usize = 40;
/// Values count up to this many standard deviations.
const CLIP: f32 = 2.0;

pub struct Bank {
    /// The study's rows that it holds.
    pub rows: Vec<usize>,
    pub batches: Batches,
    /// Rows x genes, the most variable first.
    pub genes: Array2<f32>,
    /// Each gene's sum of squares.
    pub squares: Vec<f32>,
    pub views: Vec<View>,
    pub flat: View,
}

impl Bank {
    /// `values` are those of `rows`. What is peculiar to each of the `subjects` is damped.
    pub fn new(
        mut values: Array2<f32>,
        rows: Vec<usize>,
        batches: Batches,
        subjects: Option<&[Cell]>,
        job: &Job,
    ) -> Result<Self> {
        batches.remove(values.view_mut());
        if let Some(subjects) = subjects {
            damp_subjects(&mut values, &members(subjects.iter().copied()));
        }
        let squares = Vec::from_iter(sums_of_squares(values.view()).into_iter().map(f64::from));
        let mut genes = columns(values.view(), &ranked(&squares, GENES));
        clip(&mut genes, CLIP);
        batches.remove(genes.view_mut());
        let squares = sums_of_squares(genes.view());
        let usual = squares.iter().sum::<f32>() / squares.len() as f32 + f32::MIN_POSITIVE;
        let gains = Array1::from_iter(squares.iter().map(|each| (each + usual).sqrt().recip()));
        let scaled = &genes * &gains;
        let parts = VIEW_SIZES.map(|size| genes.slice(s![.., ..size.min(genes.ncols())]));
        let parts = Vec::from_iter(parts.into_iter().chain([scaled.view()]));
        let view = |part| {
            Components::new(part, &batches, RANK, job).map(|own| View::new(own, &batches, &FILTERS))
        };
        Ok(Self {
            views: parts.into_par_iter().map(view).collect::<Result<_>>()?,
            flat: View::flat(&batches),
            rows,
            batches,
            genes,
            squares,
        })
    }

    /// Each of the study's rows that it holds, with the one that is most like it.
    pub fn nearest(&self) -> impl Iterator<Item = (usize, usize)> {
        let products = product(self.genes.view(), self.genes.t());
        (0..self.rows.len()).filter_map(move |at| {
            let distance = |other: usize| products[(other, other)] - 2.0 * products[(at, other)];
            let others = (0..self.rows.len()).filter(|&other| other != at);
            Some((
                self.rows[at],
                self.rows[others.min_by(|&a, &b| distance(a).total_cmp(&distance(b)))?],
            ))
        })
    }

    /// The log evidence that expression follows these classes, as the mean over the kernels.
    pub fn evidence(&self, cells: impl Iterator<Item = Cell>) -> f64 {
        let mut classes = members(cells);
        classes.retain(|rows| !rows.is_empty());
        let known = classes.iter().map(Vec::len).sum::<usize>() as f64;
        let usual = |(_, class): (usize, usize)| classes[class].len() as f64 / known;
        let mut shares = Array2::from_shape_fn((self.rows.len(), classes.len()), usual);
        for (class, &row) in classes
            .iter()
            .enumerate()
            .flat_map(|(at, rows)| rows.iter().map(move |row| (at, row)))
        {
            shares.row_mut(row).fill(0.0);
            shares[(row, class)] = 1.0;
        }
        if classes.len() < 2 {
            return 0.0;
        }
        let indicators = Indicators::new(&shares, &self.batches);
        let mut evidences = Vec::new();
        for view in &self.views {
            let loadings = indicators.loadings(view);
            evidences.extend(
                view.kernels
                    .iter()
                    .map(|each| indicators.solve(each, &loadings).0),
            );
        }
        log_sum_exp(evidences) - (KERNELS as f64).ln()
    }
}

/// A row-major copy of some columns.
pub fn columns(x: ArrayView2<f32>, kept: &[usize]) -> Array2<f32> {
    let mut cells = Vec::with_capacity(x.nrows() * kept.len());
    for row in x.outer_iter() {
        let row = row.to_slice().expect("row-major");
        cells.extend(kept.iter().map(|&at| row[at]));
    }
    Array2::from_shape_vec((x.nrows(), kept.len()), cells).expect("the shapes agree")
}

/// Takes from each gene the best linear prediction of its subject's effect. A gene that follows a
/// treatment within subjects is left as it is, and no label is needed to tell.
fn damp_subjects(x: &mut Array2<f32>, subjects: &[Vec<usize>]) {
    let repeated = Vec::from_iter(subjects.iter().filter(|rows| rows.len() > 1));
    let [mut within, mut between] = [(); 2].map(|()| Array1::<f32>::zeros(x.ncols()));
    let mean = |rows: &&Vec<usize>| x.select(Axis(0), rows).sum_axis(Axis(0)) / rows.len() as f32;
    let means = Vec::from_iter(repeated.iter().map(mean));
    for (rows, mean) in repeated.iter().zip(&means) {
        for &row in *rows {
            azip!((within in &mut within, between in &mut between, &value in x.row(row), &mean in mean) {
                *within += (value - mean).powi(2);
                *between += mean * mean;
            });
        }
    }
    let freedom = repeated.iter().map(|rows| rows.len() - 1).sum::<usize>();
    let ratio = (repeated.len().max(2) - 1) as f32 / freedom.max(1) as f32;
    azip!((share in &mut within, &between in &between) {
        *share = (1.0 - *share * ratio / (between + f32::MIN_POSITIVE)).max(0.0);
    });
    for (rows, mean) in repeated.iter().zip(means) {
        let effect = mean * &within;
        rows.iter()
            .for_each(|&row| x.row_mut(row).scaled_add(-1.0, &effect));
    }
}
