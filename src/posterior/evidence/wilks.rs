//! How well expression predicts a design `D`, averaged over the kernels:
//!
//! ```text
//! log evidence = −(m/2) (log det DᵀAD − log det DᵀD) − (q/2) log det (K + λI),  A = (K + λI)⁻¹
//! ```
//!
//! Here `m` dimensions are free of the batches and `q` is the rank of `D`. A changed cell or an
//! exchange adds `t δ sᵀ` to `D`, with `t = 1`. That multiplies `det DᵀAD` by a quadratic in `t`,
//! whose least value shows where between the two records the rows really lie.

use std::sync::Arc;

use ndarray::{Array2, ArrayView1, ArrayView2, s};

use super::kernels::Family;
use crate::numeric::batches::Batches;
use crate::numeric::kernels::{log_sum_exp, logistic};
use crate::numeric::linalg::{add_product, invert, product};
use crate::posterior::constants::Constants;
use crate::posterior::sheet::Cell;

/// Log evidence from which a factor counts as shown: the customary odds of 20 to 1.
pub const STRONG: f64 = 3.0;
/// A direction of the design with a smaller sum of squares than this has no samples.
pub const EMPTY: f64 = 1e-7;

/// The column of the design in which a level has its only entry, and that entry.
pub type Code = Option<(usize, f64)>;

/// A row takes another level. Its partner, if it has one, takes the row's old level.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Move {
    pub row: usize,
    pub to: usize,
    pub partner: Option<usize>,
}

/// What a move does to the log evidence, and how far along it the rows lie, from 0 to 1.
#[derive(Clone, Copy, Default)]
pub struct Effect {
    pub gain: f64,
    pub position: f64,
}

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
    cells: Vec<Cell>,
    /// `UᵀD` for the batches' basis, and then for each family.
    loadings: Vec<Array2<f64>>,
    /// `(DᵀAD)⁻¹` and the log evidence under each kernel.
    inverses: Array2<f64>,
    evidences: Vec<f64>,
    rank: usize,
    pub evidence: f64,
}

impl Fit {
    pub fn inverse(&self, kernel: usize) -> ArrayView2<'_, f64> {
        let width = self.inverses.ncols().isqrt();
        self.inverses.row(kernel).into_shape_with_order((width, width)).expect("square")
    }
}

/// The factor `(1 + t pull)² + t² step own` by which a move multiplies a determinant.
#[derive(Clone, Copy, Default)]
struct Quadratic {
    pull: f64,
    step: f64,
    own: f64,
}

impl Quadratic {
    fn at_one(self) -> f64 {
        ((1.0 + self.pull).powi(2) + self.step * self.own).max(1e-12)
    }

    fn curvature(self) -> f64 {
        (self.pull * self.pull + self.step * self.own).max(f64::MIN_POSITIVE)
    }

    /// The least ratio of this factor to `other`, for `t` from 0 to 1.
    fn least_over(self, other: Self) -> f64 {
        let (own, theirs) = (self.step * self.own, other.step * other.own);
        let middle = (self.pull - other.pull).powi(2) + own + theirs;
        let root = (middle * middle - 4.0 * own * theirs).max(0.0).sqrt();
        let least = 2.0 * own / (middle + root).max(f64::MIN_POSITIVE);
        let at = (least * other.pull - self.pull) / (self.curvature() - least * other.curvature());
        let at_ends = (self.at_one() / other.at_one()).min(1.0);
        if (0.0..1.0).contains(&at) { least.clamp(1e-12_f64.min(at_ends), at_ends) } else { at_ends }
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

    fn code(&self, cell: Cell) -> Code {
        cell.and_then(|level| self.codes[level])
    }

    fn bases(&self) -> impl Iterator<Item = &Array2<f64>> {
        let families = self.families.iter().map(|family| &family.vectors);
        [&self.batches.basis].into_iter().chain(families)
    }

    /// Each kernel but the identity, as its family's position and its own within that.
    fn kernels(&self) -> impl Iterator<Item = (usize, usize)> + Clone {
        let sizes = self
            .families
            .iter()
            .map(|family| family.rests.len())
            .enumerate();
        sizes.flat_map(|(family, size)| (0..size).map(move |kernel| (family, kernel)))
    }

    fn log_priors(&self) -> impl Iterator<Item = f64> + Clone {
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

    fn sharpening(&self, constants: &Constants) -> f64 {
        self.weight * (1.0 + (constants.boost - 1.0) / (self.width as f64).sqrt())
    }

    fn temperature(&self, rank: usize, constants: &Constants) -> f64 {
        1.0 + constants.pooling * (self.batches.free() * rank) as f64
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

    /// For contrasts `δ` of one or two rows, under the identity: `DᵀAδ` and `δᵀAδ`.
    fn flat_terms(&self, fit: &Fit, pairs: &[(usize, Option<usize>)]) -> (Array2<f64>, Vec<f64>) {
        let basis = contrasts(&self.batches.basis, pairs);
        let mut pulls = -product(basis.view(), fit.loadings[0].t());
        let mut owns = Vec::with_capacity(pairs.len());
        for (at, &(row, partner)) in pairs.iter().enumerate() {
            let other = partner.and_then(|other| self.code(fit.cells[other]));
            step(other, self.code(fit.cells[row]))
                .for_each(|(column, value)| pulls[(at, column)] += value);
            owns.push(1.0 + f64::from(partner.is_some()) - basis.row(at).dot(&basis.row(at)));
        }
        (pulls, owns)
    }

    /// The effect of each move, in which each moved row has Student's tails.
    pub fn effects(&self, fit: &Fit, moves: &[Move], constants: &Constants) -> Vec<Effect> {
        let (q, kernels) = (self.width, fit.evidences.len());
        let pairs: Vec<_> = moves.iter().map(|each| (each.row, each.partner)).collect();
        let steps = moves
            .iter()
            .map(|each| (self.code(fit.cells[each.row]), self.codes[each.to]));
        let (flat_pulls, flat_owns) = self.flat_terms(fit, &pairs);
        let mut quadratics = Array2::default((moves.len(), kernels));
        let mut fill = |kernel: usize, pulls: ArrayView2<f64>, owns: ArrayView1<f64>| {
            let inverse = fit.inverse(kernel);
            let solved = product(pulls, inverse);
            for (at, (from, to)) in steps.clone().enumerate() {
                let own = owns[at] - solved.row(at).dot(&pulls.row(at));
                quadratics[(at, kernel)] = quadratic(from, to, solved.row(at), inverse, own);
            }
        };
        let flat_owns = ArrayView1::from(&flat_owns);
        fill(0, flat_pulls.view(), flat_owns);
        let mut kernel = 0;
        for (family, loadings) in self.families.iter().zip(&fit.loadings[1..]) {
            let along = contrasts(&family.vectors, &pairs);
            let mut pulls = product(
                along.view(),
                weighted(family.weights.view(), loadings.view()).t(),
            );
            let mut owns = product(family.weights.view(), along.pow2().t());
            for (at, &rest) in family.rests.iter().enumerate() {
                let (mut pulls, mut owns) = (
                    pulls.slice_mut(s![.., at * q..(at + 1) * q]),
                    owns.row_mut(at),
                );
                pulls.scaled_add(rest, &flat_pulls);
                owns.scaled_add(rest, &flat_owns);
                kernel += 1;
                fill(kernel, pulls.view(), owns.view());
            }
        }
        let priors: Vec<f64> = self.log_priors().collect();
        let dets: Vec<f64> = [0.0]
            .into_iter()
            .chain(
                self.kernels()
                    .map(|(f, k)| self.families[f].log_determinants[k]),
            )
            .collect();
        let rows = quadratics.outer_iter().zip(moves);
        rows.map(|(quadratics, each)| {
            let moved = 1.0 + f64::from(each.partner.is_some());
            self.effect(
                fit,
                quadratics.to_slice().expect("row-major"),
                &priors,
                &dets,
                moved,
                constants,
            )
        })
        .collect()
    }

    fn effect(
        &self,
        fit: &Fit,
        quadratics: &[Quadratic],
        priors: &[f64],
        dets: &[f64],
        moved: f64,
        constants: &Constants,
    ) -> Effect {
        let (m, flat) = (self.batches.free() as f64, quadratics[0]);
        // The move leaves this design as it is, or empties one of its directions.
        if flat.step < EMPTY || flat.at_one() < EMPTY {
            return Effect::default();
        }
        let (heat, freedom) = (
            self.temperature(fit.rank, constants),
            moved * constants.tail,
        );
        let sharp = (m + constants.prior_samples) / m;
        let misfit =
            |ratio: f64| 0.5 * freedom * (1.0 + sharp * m / freedom * (ratio - 1.0).max(0.0)).ln();
        // For each kernel: the evidence if the rows were free to lie anywhere along the move, less
        // what it costs to hold them at either end, and the evidence if the two classes were one.
        let terms: Vec<[f64; 3]> = (quadratics.iter().enumerate())
            .map(|(k, &each)| {
                let least = each.least_over(flat);
                let free = -0.5 * m * least.ln();
                let after = each.at_one() / flat.at_one();
                let merged = 0.5 * (dets[k] - m * (each.step.max(1e-300) / flat.step).ln());
                [free - misfit(least.recip()), free - misfit(after / least), merged]
                    .map(|change| (fit.evidences[k] + change) / heat + priors[k])
            })
            .collect();
        let tops = [0, 1, 2].map(|end| terms.iter().fold(f64::MIN, |top, each| top.max(each[end])));
        let (mut sums, mut places) = ([0.0; 3], [0.0; 2]);
        for (terms, each) in terms.iter().zip(quadratics) {
            let weights = [0, 1, 2].map(|end| (terms[end] - tops[end]).exp());
            (0..3).for_each(|end| sums[end] += weights[end]);
            (0..2).for_each(|end| places[end] -= weights[end] * each.pull / each.curvature());
        }
        let [before, after, merged] = [0, 1, 2].map(|end| heat * (tops[end] + sums[end].ln()));
        let (merged, moved) = (merged + constants.coincidence.ln(), logistic((after - before) / heat));
        Effect {
            gain: self.sharpening(constants) * (log_sum_exp([after, merged]) - log_sum_exp([before, merged])),
            position: (1.0 - moved) * places[0] / sums[0] + moved * places[1] / sums[1],
        }
    }

    /// The kernel with the most weight: its number, its family, and its position in that.
    pub fn lead(&self, fit: &Fit, constants: &Constants) -> (usize, (usize, usize)) {
        let heat = self.temperature(fit.rank, constants);
        let weight = |&(at, (family, _)): &(usize, (usize, usize))| fit.evidences[at] + heat * self.families[family].log_prior;
        let best = (1..).zip(self.kernels()).max_by(|a, b| weight(a).total_cmp(&weight(b)));
        best.expect("there are kernels")
    }

    /// Rows x levels: roughly what each row would gain at each level, under the best kernel alone.
    /// `codes` are those of the levels that are asked for.
    pub fn screen(&self, fit: &Fit, codes: &[Code], constants: &Constants) -> Array2<f32> {
        let rows = fit.cells.len();
        let (lead, (family, kernel)) = self.lead(fit, constants);
        let (loadings, family) = (&fit.loadings[family + 1], &self.families[family]);
        let (weights, rest) = (family.weights.row(kernel), family.rests[kernel]);
        let everyone: Vec<_> = (0..rows).map(|row| (row, None)).collect();
        let (flat_pulls, flat_owns) = self.flat_terms(fit, &everyone);
        let mut pulls = &flat_pulls * rest;
        add_product(
            pulls.view_mut(),
            1.0,
            family.vectors.view(),
            (loadings * &weights).t(),
        );
        let (inverse, flat_inverse) = (fit.inverse(lead), fit.inverse(0));
        let (solved, flat_solved) = (
            product(pulls.view(), inverse),
            product(flat_pulls.view(), flat_inverse),
        );
        let half = (0.5 * self.batches.free() as f64 * self.sharpening(constants)) as f32;
        let mut table = Array2::zeros((rows, codes.len()));
        for row in (0..rows).filter(|&row| self.batches.included[row]) {
            let own = family
                .vectors
                .row(row)
                .iter()
                .zip(weights)
                .map(|(u, w)| w * u * u)
                .sum::<f64>();
            let own = own + rest * flat_owns[row] - solved.row(row).dot(&pulls.row(row));
            let flat_own = flat_owns[row] - flat_solved.row(row).dot(&flat_pulls.row(row));
            let from = self.code(fit.cells[row]);
            for (out, &to) in table.row_mut(row).iter_mut().zip(codes) {
                let flat =
                    quadratic(from, to, flat_solved.row(row), flat_inverse, flat_own).at_one();
                let ratio = flat / quadratic(from, to, solved.row(row), inverse, own).at_one();
                *out = if flat < EMPTY {
                    0.0
                } else {
                    half * (ratio as f32).ln()
                };
            }
        }
        table
    }
}

/// The entries of `to − from`.
fn step(from: Code, to: Code) -> impl Iterator<Item = (usize, f64)> + Clone {
    to.into_iter().chain(from.map(|(at, value)| (at, -value)))
}

#[inline]
fn quadratic(
    from: Code,
    to: Code,
    solved: ArrayView1<f64>,
    inverse: ArrayView2<f64>,
    own: f64,
) -> Quadratic {
    let ((a, x), (b, y)) = (from.unwrap_or((0, 0.0)), to.unwrap_or((0, 0.0)));
    Quadratic {
        pull: y * solved[b] - x * solved[a],
        step: x * x * inverse[(a, a)] - 2.0 * x * y * inverse[(a, b)] + y * y * inverse[(b, b)],
        own: own.max(0.0),
    }
}

/// The loadings under each kernel's weights, one kernel below another.
fn weighted(weights: ArrayView2<f64>, loadings: ArrayView2<f64>) -> Array2<f64> {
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

/// Each row of `basis`, less its partner's.
fn contrasts(basis: &Array2<f64>, pairs: &[(usize, Option<usize>)]) -> Array2<f64> {
    let mut out = Array2::zeros((pairs.len(), basis.ncols()));
    for (mut out, &(row, partner)) in out.outer_iter_mut().zip(pairs) {
        out.assign(&basis.row(row));
        partner
            .into_iter()
            .for_each(|other| out -= &basis.row(other));
    }
    out
}
