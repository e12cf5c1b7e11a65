//! What one changed cell or one exchange does to the evidence, without a new fit.
//!
//! Either adds `t δ sᵀ` to the design `D`, with `t = 1`. That multiplies `det DᵀAD` by a quadratic
//! in `t`, whose least value shows where between the two records the rows really lie.

use ndarray::{Array2, ArrayView1, ArrayView2, s};

use super::wilks::{Code, EMPTY, Fit, Wilks, step, weighted};
use crate::numeric::kernels::{log_sum_exp, logistic};
use crate::numeric::linalg::{add_product, product};
use crate::posterior::constants::Constants;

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
        if (0.0..1.0).contains(&at) {
            least.clamp(1e-12_f64.min(at_ends), at_ends)
        } else {
            at_ends
        }
    }
}

impl Wilks {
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

    /// Moves x kernels.
    fn quadratics(&self, fit: &Fit, moves: &[Move]) -> Array2<Quadratic> {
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
        quadratics
    }

    /// The effect of each move, in which each moved row has Student's tails.
    pub fn effects(&self, fit: &Fit, moves: &[Move], constants: &Constants) -> Vec<Effect> {
        let quadratics = self.quadratics(fit, moves);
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
                [
                    free - misfit(least.recip()),
                    free - misfit(after / least),
                    merged,
                ]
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
        let (merged, moved) = (
            merged + constants.coincidence.ln(),
            logistic((after - before) / heat),
        );
        Effect {
            gain: self.sharpening(constants)
                * (log_sum_exp([after, merged]) - log_sum_exp([before, merged])),
            position: (1.0 - moved) * places[0] / sums[0] + moved * places[1] / sums[1],
        }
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

#[cfg(test)]
mod tests {
    use std::sync::Arc;

    use super::*;
    use crate::numeric::batches::Batches;
    use crate::numeric::components::Components;
    use crate::numeric::linalg::invert;
    use crate::posterior::evidence::kernels::Family;
    use crate::posterior::sheet::Cell;
    use crate::threads::Job;

    const ROWS: usize = 18;

    /// Three classes in two batches, with the values from which the batches are removed.
    fn study(genes: usize) -> (Wilks, Vec<Cell>, Array2<f64>) {
        let mut random = fastrand::Rng::with_seed(1);
        let mut x = Array2::from_shape_fn((ROWS, genes), |(row, gene)| {
            random.f32() + 0.4 * f32::from(row % 3 == gene % 5)
        });
        let levels: Vec<usize> = (0..ROWS).map(|row| row / 11).collect();
        let batches = Batches::new(vec![true; ROWS], &[&levels]);
        batches.remove(x.view_mut());
        let view = Components::new(x.view(), &batches, 64, &Job::new(1).unwrap()).unwrap();
        let family = Family::new(
            &view,
            batches.free(),
            0.5,
            &[1.0, 2.0],
            &Constants::default(),
        );
        let wilks = Wilks::new(
            Arc::new(batches),
            vec![Arc::new(family)],
            vec![None, Some((0, 1.0)), Some((1, 1.0))],
        );
        (
            wilks,
            (0..ROWS).map(|row| Some(row % 3)).collect(),
            x.mapv(f64::from),
        )
    }

    fn inverted(a: Array2<f64>) -> (Array2<f64>, f64) {
        let (size, mut a) = (a.nrows(), a.as_standard_layout().into_owned());
        let log_determinant = invert(a.as_slice_mut().unwrap(), size, |_, _| false);
        (a, log_determinant)
    }

    #[test]
    fn the_primal_and_the_dual_form_equal_the_formula() {
        let constants = Constants::default();
        for genes in [7, 60] {
            let (wilks, cells, x) = study(genes);
            let (design, m, noise) = (
                wilks.design(&cells),
                wilks.batches.free() as f64,
                constants.noises[0],
            );
            let kernel = x.dot(&x.t());
            let (a, volume) =
                inverted(&kernel * (m / kernel.diag().sum()) + noise * Array2::<f64>::eye(ROWS));
            let ratio =
                inverted(design.t().dot(&a).dot(&design)).1 - inverted(design.t().dot(&design)).1;
            let expected = -0.5 * m * ratio - (volume - (ROWS as f64 - m) * noise.ln());
            let found = wilks.fit(&cells, None, &constants).evidences[1];
            assert!(
                (found - expected).abs() < 1e-3,
                "{found} against {expected}"
            );
        }
    }

    #[test]
    fn an_update_equals_a_recomputation() {
        let (constants, (wilks, cells, _)) = (Constants::default(), study(60));
        let (fit, m) = (
            wilks.fit(&cells, None, &constants),
            wilks.batches.free() as f64,
        );
        let (screen, lead) = (
            wilks.screen(&fit, &wilks.codes, &constants),
            wilks.lead(&fit, &constants).0,
        );
        // Slips, an exchange within a batch, and one across batches.
        for (row, to, partner) in [
            (0, 1, None),
            (4, 2, None),
            (2, 0, Some(3)),
            (1, 2, Some(17)),
        ] {
            let mut moved = cells.clone();
            moved[row] = Some(to);
            partner
                .into_iter()
                .for_each(|other| moved[other] = cells[row]);
            let again = wilks.fit(&moved, None, &constants);
            assert!(
                (wilks.fit(&moved, Some(&fit), &constants).evidence - again.evidence).abs() < 1e-9
            );
            let quadratics = wilks.quadratics(&fit, &[Move { row, to, partner }]);
            let gain = |kernel: usize| again.evidences[kernel] - fit.evidences[kernel];
            for (kernel, each) in quadratics.iter().enumerate() {
                let update = -0.5 * m * (each.at_one() / quadratics[(0, 0)].at_one()).ln();
                assert!((update - gain(kernel)).abs() < 1e-7);
            }
            let screened = f64::from(screen[(row, to)]) / wilks.sharpening(&constants);
            assert!(partner.is_some() || (screened - gain(lead)).abs() < 1e-3);
        }
    }

    #[test]
    fn the_least_ratio_is_the_least_on_a_grid() {
        let (wilks, cells, _) = study(60);
        let fit = wilks.fit(&cells, None, &Constants::default());
        let moves: Vec<Move> = (0..ROWS)
            .map(|row| Move {
                row,
                to: (row + 1) % 3,
                partner: None,
            })
            .collect();
        let at =
            |each: Quadratic, t: f64| (1.0 + t * each.pull).powi(2) + t * t * each.step * each.own;
        for row in wilks.quadratics(&fit, &moves).outer_iter() {
            for &each in row.iter().skip(1) {
                let grid = (0..=1000)
                    .map(|t| f64::from(t) / 1000.0)
                    .map(|t| at(each, t) / at(row[0], t));
                assert!((each.least_over(row[0]) - grid.fold(f64::MAX, f64::min)).abs() < 1e-4);
            }
        }
    }
}
