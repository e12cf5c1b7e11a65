//! Wilks' statistic with a ridge, and its change when one or two rows take other classes.
//!
//! For class indicators `D`, a kernel `K` with a mean eigenvalue of 1 and `A = (K + λI)⁻¹`, on the
//! `m` dimensions that the batches leave:
//!
//! ```text
//! log evidence = −(m/2) (log det DᵀAD − log det DᵀD) − (q/2) log det (K + λI)
//! ```

use ndarray::{Array1, Array2, Axis};

use crate::numeric::batches::Batches;
use crate::numeric::components::Components;
use crate::numeric::linalg::{invert, product};

/// Keeps determinants and their ratios away from zero, as when a class is nearly empty.
const TINY: f64 = 1e-4;

/// `A = base P + V diag(excess) Vᵀ`, where `P` removes the batches and `V` are a view's components.
pub struct Kernel {
    base: f64,
    excess: Array1<f64>,
    pub diagonal: Vec<f64>,
    pub log_determinant: f64,
}

/// Some genes' components, with the kernels on them.
pub struct View {
    pub vectors: Array2<f64>,
    pub kernels: Vec<Kernel>,
}

impl View {
    /// Each filter is the power to which the Gram matrix is raised, and `λ`.
    pub fn new(components: Components, batches: &Batches, filters: &[(i32, f64)]) -> Self {
        let (free, values) = (batches.free().max(1) as f64, &components.values);
        let (others, top) = ((free - values.len() as f64).max(0.0), values.first());
        let top = top.copied().unwrap_or(1.0);
        let (squares, kept) = (components.vectors.pow2(), batches.diagonal());
        let kernel = |&(power, noise): &(i32, f64)| {
            let powers = values.mapv(|value| (value / top).powi(power));
            let rest = (components.rest / others.max(1.0) / top).powi(power);
            let mean = ((powers.sum() + others * rest) / free).max(f64::MIN_POSITIVE);
            let (variances, base) = (powers / mean + noise, (rest / mean + noise).recip());
            let excess = variances.recip() - base;
            let diagonal = squares.dot(&excess) + &kept * base;
            Kernel {
                base,
                excess,
                diagonal: diagonal.iter().map(|each| each.max(TINY * base)).collect(),
                log_determinant: variances.ln().sum() - others * base.ln(),
            }
        };
        Self {
            kernels: filters.iter().map(kernel).collect(),
            vectors: components.vectors,
        }
    }

    /// Rows x the first components, each weighted by how much the second kernel makes of it.
    pub fn coordinates(&self) -> Array2<f32> {
        const KEPT: usize = 16;
        let (excess, count) = (&self.kernels[1].excess, KEPT.min(self.vectors.ncols()));
        Array2::from_shape_fn((self.vectors.nrows(), count), |(row, at)| {
            (self.vectors[(row, at)] * (excess[count - 1] - excess[at]).max(0.0).sqrt()) as f32
        })
    }

    /// The view of no genes, whose only kernel is the identity.
    pub fn flat(batches: &Batches) -> Self {
        let nothing = Components {
            vectors: Array2::zeros((batches.included.len(), 0)),
            values: Array1::zeros(0),
            rest: 0.0,
        };
        Self::new(nothing, batches, &[(1, 1.0)])
    }
}

/// Soft class indicators, with what every kernel needs of them.
pub struct Indicators<'a> {
    pub shares: &'a Array2<f64>,
    pub batches: &'a Batches,
    projected: Array2<f64>,
    gram: Array2<f64>,
    flat_volume: f64,
}

impl<'a> Indicators<'a> {
    pub fn new(shares: &'a Array2<f64>, batches: &'a Batches) -> Self {
        let mut projected = shares.to_owned();
        batches.remove(projected.view_mut());
        let gram = product(projected.t(), projected.view());
        let mut indicators = Self {
            shares,
            batches,
            projected,
            gram,
            flat_volume: 0.0,
        };
        indicators.flat_volume = indicators.inverse(indicators.gram.clone()).1;
        indicators
    }

    /// The indicators sum to a constant, which the batches remove, so that direction is filled in.
    fn inverse(&self, mut form: Array2<f64>) -> (Array2<f64>, f64) {
        let classes = form.nrows();
        form += 1.0;
        form.diag_mut().mapv_inplace(|each| each + TINY);
        let cells = form.as_slice_mut().expect("row-major");
        let volume = invert(cells, classes, |_, pivot| pivot <= 0.0);
        (form, volume)
    }

    /// `Vᵀ D`.
    pub fn loadings(&self, view: &View) -> Array2<f64> {
        product(view.vectors.t(), self.projected.view())
    }

    /// The log evidence, `(DᵀAD)⁻¹` and `diag(excess) Vᵀ D`.
    pub fn solve(&self, kernel: &Kernel, loadings: &Array2<f64>) -> (f64, [Array2<f64>; 2]) {
        let weighted = loadings * &kernel.excess.view().insert_axis(Axis(1));
        let mut form = product(loadings.t(), weighted.view());
        form.scaled_add(kernel.base, &self.gram);
        let (inverse, volume) = self.inverse(form);
        let (free, contrasts) = (self.batches.free() as f64, self.gram.nrows() as f64 - 1.0);
        let loss = free * (volume - self.flat_volume) + contrasts * kernel.log_determinant;
        (-0.5 * loss, [inverse, weighted])
    }
}

/// The indicators under one kernel. `S` is `(DᵀAD)⁻¹` and `U` is `AD`.
pub struct Fit<'a> {
    pub evidence: f64,
    indicators: &'a Indicators<'a>,
    vectors: &'a Array2<f64>,
    pub kernel: &'a Kernel,
    s: Array2<f64>,
    u: Array2<f64>,
    us: Array2<f64>,
    ds: Array2<f64>,
}

fn row(matrix: &Array2<f64>, at: usize) -> &[f64] {
    &matrix.as_slice().expect("row-major")[at * matrix.ncols()..][..matrix.ncols()]
}

fn inner(a: &[f64], b: &[f64]) -> f64 {
    a.iter().zip(b).map(|(a, b)| a * b).sum()
}

impl<'a> Fit<'a> {
    /// One for each of the view's kernels.
    pub fn all(indicators: &'a Indicators<'a>, view: &'a View) -> impl Iterator<Item = Self> {
        let loadings = indicators.loadings(view);
        view.kernels.iter().map(move |kernel| {
            let (evidence, [s, weighted]) = indicators.solve(kernel, &loadings);
            let mut u = product(view.vectors.view(), weighted.view());
            u.scaled_add(kernel.base, &indicators.projected);
            Self {
                us: product(u.view(), s.view()),
                ds: product(indicators.shares.view(), s.view()),
                vectors: &view.vectors,
                evidence,
                indicators,
                kernel,
                s,
                u,
            }
        })
    }

    fn shares(&self, at: usize) -> &[f64] {
        let classes = self.s.nrows();
        &self.indicators.shares.as_slice().expect("row-major")[at * classes..][..classes]
    }

    /// Rows x classes: each row's indicators, as the other rows predict them.
    pub fn left_out(&self) -> Array2<f32> {
        let mut scores = Vec::with_capacity(self.u.len());
        for (at, a) in self.kernel.diagonal.iter().enumerate() {
            let (cells, gain) = (self.shares(at).iter().zip(row(&self.u, at)), a.recip());
            scores.extend(cells.map(|(d, u)| (d - u * gain) as f32));
        }
        Array2::from_shape_vec(self.u.dim(), scores).expect("the shapes agree")
    }

    /// The factor by which `det DᵀAD` grows when a row takes each of `classes`: a rank-two update.
    pub fn slips(&self, at: usize, classes: &[usize]) -> impl Iterator<Item = f64> {
        let (d, us, ds) = (self.shares(at), row(&self.us, at), row(&self.ds, at));
        let left = self.kernel.diagonal[at] - inner(us, row(&self.u, at));
        let (usd, dsd) = (inner(us, d), inner(ds, d));
        classes.iter().map(move |&class| {
            let step = self.s[(class, class)] - 2.0 * ds[class] + dsd;
            ((1.0 + us[class] - usd).powi(2) + step * left).max(TINY)
        })
    }

    /// The same, when two rows exchange their indicators.
    pub fn exchange(&self, i: usize, j: usize) -> f64 {
        let between = |left: &Array2<f64>, first: &[f64], second: &[f64]| {
            let cells = row(left, i).iter().zip(row(left, j)).zip(first).zip(second);
            cells.map(|(((a, b), c), d)| (a - b) * (c - d)).sum::<f64>()
        };
        let (u, d) = (
            [i, j].map(|at| row(&self.u, at)),
            [i, j].map(|at| self.shares(at)),
        );
        let basis = &self.indicators.batches.basis;
        let components = row(self.vectors, i).iter().zip(row(self.vectors, j));
        let shared = components
            .zip(&self.kernel.excess)
            .map(|((a, b), g)| a * b * g);
        let shared = shared.sum::<f64>() - self.kernel.base * inner(row(basis, i), row(basis, j));
        let apart = self.kernel.diagonal[i] + self.kernel.diagonal[j] - 2.0 * shared;
        let left = apart - between(&self.us, u[0], u[1]);
        let pull = 1.0 - between(&self.ds, u[0], u[1]);
        (pull * pull + between(&self.ds, d[0], d[1]) * left).max(TINY)
    }
}
