//! How well expression predicts a design `D`, averaged over the kernels:
//!
//! ```text
//! log evidence = −(m/2) (log det DᵀAD − log det DᵀD) − (q/2) log det (K + λI),  A = (K + λI)⁻¹
//! ```
//!
//! Here `m` dimensions are free of the batches and `q` is the rank of `D`.

use std::sync::Arc;

use ndarray::{Array2, ArrayView2};

use super::kernels::Family;
use crate::numeric::batches::Batches;
use crate::numeric::kernels::log_sum_exp;
use crate::numeric::linalg::{add_product, invert, product};
use crate::posterior::constants::Constants;
use crate::posterior::sheet::Cell;

/// Log evidence from which a factor counts as shown: the customary odds of 20 to 1.
pub const STRONG: f64 = 3.0;
/// More rows than this tell the kernels apart, so they are pooled no further.
const POOLED_ROWS: usize = 60;
/// A direction of the design with a smaller sum of squares than this has no samples.
pub const EMPTY: f64 = 1e-7;

/// The column of the design in which a level has its only entry, and that entry.
pub type Code = Option<(usize, f64)>;

#[derive(Clone)]
pub struct Wilks {
    pub batches: Arc<Batches>,
    pub families: Vec<Arc<Family>>,
    /// One for each level.
    pub codes: Vec<Code>,
    pub width: usize,
    /// The share of its evidence that counts.
    pub weight: f64,
}

/// The statistic for one set of cells. Kernel 0 is the identity, under which nothing is predicted.
pub struct Fit {
    pub(super) cells: Vec<Cell>,
    /// `UᵀD` for the batches' basis, and then for each family.
    pub(super) loadings: Vec<Array2<f64>>,
    /// `(DᵀAD)⁻¹` and the log evidence under each kernel.
    inverses: Array2<f64>,
    pub(super) evidences: Vec<f64>,
    pub(super) rank: usize,
    pub evidence: f64,
}

impl Fit {
    pub fn inverse(&self, kernel: usize) -> ArrayView2<'_, f64> {
        let width = self.inverses.ncols().isqrt();
        self.inverses
            .row(kernel)
            .into_shape_with_order((width, width))
            .expect("square")
    }
}

impl Wilks {
    pub fn new(batches: Arc<Batches>, families: Vec<Arc<Family>>, codes: Vec<Code>) -> Self {
        let width = codes
            .iter()
            .flatten()
            .map(|code| code.0 + 1)
            .max()
            .unwrap_or(0);
        Self {
            batches,
            families,
            codes,
            width,
            weight: 1.0,
        }
    }

    pub(super) fn code(&self, cell: Cell) -> Code {
        cell.and_then(|level| self.codes[level])
    }

    fn bases(&self) -> impl Iterator<Item = &Array2<f64>> {
        let families = self.families.iter().map(|family| &family.vectors);
        [&self.batches.basis].into_iter().chain(families)
    }

    /// Each kernel but the identity, as its family's position and its own within that.
    pub(super) fn kernels(&self) -> impl Iterator<Item = (usize, usize)> + Clone {
        let sizes = self
            .families
            .iter()
            .map(|family| family.rests.len())
            .enumerate();
        sizes.flat_map(|(family, size)| (0..size).map(move |kernel| (family, kernel)))
    }

    pub(super) fn log_priors(&self) -> impl Iterator<Item = f64> + Clone {
        let others = self
            .kernels()
            .map(|(family, _)| self.families[family].log_prior);
        [self.families[0].log_prior + (self.families[0].rests.len() as f64).ln()]
            .into_iter()
            .chain(others)
    }

    /// The design of `cells`, with the batches removed.
    pub fn design(&self, cells: &[Cell]) -> Array2<f64> {
        let mut design = Array2::zeros((cells.len(), self.width));
        for (row, &cell) in cells.iter().enumerate() {
            self.code(cell)
                .into_iter()
                .for_each(|(at, value)| design[(row, at)] = value);
        }
        self.batches.remove(design.view_mut());
        design
    }

    /// Whether the two sets of cells give different designs.
    pub fn differs(&self, cells: &[Cell], fit: &Fit) -> bool {
        cells
            .iter()
            .zip(&fit.cells)
            .any(|(&a, &b)| a != b && self.code(a) != self.code(b))
    }

    /// Only the rows that differ from `base` are read.
    pub fn fit(&self, cells: &[Cell], base: Option<&Fit>, constants: &Constants) -> Fit {
        let (q, m) = (self.width, self.batches.free() as f64);
        let empty = || {
            self.bases()
                .map(|basis| Array2::zeros((q, basis.ncols())))
                .collect()
        };
        let mut loadings: Vec<Array2<f64>> = base.map_or_else(empty, |base| base.loadings.clone());
        let mut flat = Array2::zeros((q, q));
        for (row, &cell) in cells.iter().enumerate() {
            let (new, old) = (
                self.code(cell),
                base.and_then(|base| self.code(base.cells[row])),
            );
            if let Some((at, value)) = new {
                flat[(at, at)] += value * value;
            }
            for (at, value) in step(old, new).filter(|_| old != new) {
                for (loadings, basis) in loadings.iter_mut().zip(self.bases()) {
                    loadings.row_mut(at).scaled_add(value, &basis.row(row));
                }
            }
        }
        add_product(flat.view_mut(), -1.0, loadings[0].view(), loadings[0].t());

        let mut inverses = Array2::zeros((1 + self.kernels().count(), q * q));
        let mut grams = inverses
            .as_slice_mut()
            .expect("row-major")
            .chunks_mut(q * q);
        let (flat, mut lost) = (flat.as_slice().expect("row-major"), vec![false; q]);
        let own = grams.next().expect("the identity is a kernel");
        own.copy_from_slice(flat);
        let volume = invert(own, q, |at, pivot| {
            lost[at] = pivot < EMPTY;
            lost[at]
        });
        let rank = lost.iter().filter(|&&each| !each).count();
        let mut evidences = vec![0.0];
        for (family, loadings) in self.families.iter().zip(&loadings[1..]) {
            let stacked = product(
                weighted(family.weights.view(), loadings.view()).view(),
                loadings.t(),
            );
            let parts = stacked.as_slice().expect("row-major").chunks(q * q);
            for (kernel, (part, gram)) in parts.zip(&mut grams).enumerate() {
                for ((gram, part), flat) in gram.iter_mut().zip(part).zip(flat) {
                    *gram = part + family.rests[kernel] * flat;
                }
                let ratio = invert(gram, q, |at, pivot| lost[at] || pivot <= 0.0) - volume;
                evidences.push(-0.5 * (m * ratio + rank as f64 * family.log_determinants[kernel]));
            }
        }
        let evidence =
            self.pooled(evidences.iter().copied(), rank, constants) * self.sharpening(constants);
        Fit {
            cells: cells.to_vec(),
            loadings,
            inverses,
            evidences,
            rank,
            evidence,
        }
    }

    pub(super) fn sharpening(&self, constants: &Constants) -> f64 {
        self.weight * (1.0 + (constants.boost - 1.0) / (self.width as f64).sqrt())
    }

    pub(super) fn temperature(&self, rank: usize, constants: &Constants) -> f64 {
        1.0 + constants.pooling * (self.batches.free().min(POOLED_ROWS) * rank) as f64
    }

    /// A mean over the kernels, between that of the evidences and that of their logarithms.
    fn pooled(
        &self,
        evidences: impl Iterator<Item = f64> + Clone,
        rank: usize,
        constants: &Constants,
    ) -> f64 {
        let heat = self.temperature(rank, constants);
        heat * log_sum_exp(
            evidences
                .zip(self.log_priors())
                .map(|(each, prior)| each / heat + prior),
        )
    }

    /// The kernel with the most weight: its number, its family, and its position in that.
    pub fn lead(&self, fit: &Fit, constants: &Constants) -> (usize, (usize, usize)) {
        let heat = self.temperature(fit.rank, constants);
        let weight = |&(at, (family, _)): &(usize, (usize, usize))| {
            fit.evidences[at] + heat * self.families[family].log_prior
        };
        let best = (1..)
            .zip(self.kernels())
            .max_by(|a, b| weight(a).total_cmp(&weight(b)));
        best.expect("there are kernels")
    }
}

/// The entries of `to − from`.
pub(super) fn step(from: Code, to: Code) -> impl Iterator<Item = (usize, f64)> + Clone {
    to.into_iter().chain(from.map(|(at, value)| (at, -value)))
}

/// The loadings under each kernel's weights, one kernel below another.
pub(super) fn weighted(weights: ArrayView2<f64>, loadings: ArrayView2<f64>) -> Array2<f64> {
    let mut stacked = Vec::with_capacity(weights.nrows() * loadings.len());
    for weights in weights.outer_iter() {
        for row in loadings.outer_iter() {
            let (row, weights) = (
                row.to_slice().expect("row-major"),
                weights.to_slice().expect("row-major"),
            );
            stacked.extend(row.iter().zip(weights).map(|(a, b)| a * b));
        }
    }
    let shape = (weights.nrows() * loadings.nrows(), loadings.ncols());
    Array2::from_shape_vec(shape, stacked).expect("the sizes agree")
}
