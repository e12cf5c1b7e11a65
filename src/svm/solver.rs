//! One fit: cheap steps while they pay, then the active-set method, then a check from scratch.

use multiversion::multiversion;
use ndarray::ArrayView2;

use super::active_set::{self, ActiveSet};
use super::kernel::Kernel;
use super::point::{AT_BOUND, Point, bias_interval, bias_midpoint};
use super::require::require_converged;
use super::size::Size;
use super::tasks::check;
use super::vector::{add_scaled, refill};
use super::{conjugate, pairs};
use crate::error::Result;
use crate::threads::Job;

/// A fit that rounding keeps from this tolerance, which is libsvm's default, has not converged.
const LOOSEST: f64 = 1e-3;
/// The share of a violation that is left to later corrections, where the kernel is approximate.
const APPROACH: f64 = 3e-5;
/// With fewer free duals, the active-set method takes over before conjugate steps would pay.
const FEWEST_FOR_CONJUGATE: usize = 32;
/// A pair step costs about as much as reading this many rows of the kernel.
const ROWS_PER_PAIR_STEP: usize = 8;
/// Restarts from exact residuals. One round is the rule; ill-conditioned kernels take a few.
const ROUNDS: usize = 12;
/// Steps of either method in a round, for each sample. It only guards against cycling.
const STEPS_PER_SAMPLE: usize = 100;
/// `C` in the kernel's units is held within this factor of 1, where products stay finite.
/// Beyond it a decision value is either unaffected by `C` or lost in rounding.
const BOUND_RANGE: f64 = 1e100;

/// The facts of a fit. Its duals and decision values stay in the [`Solver`].
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Fit {
    /// The midpoint of the optimal biases.
    pub bias: f64,
    /// Whether the optimality conditions hold, on residuals computed anew.
    pub converged: bool,
    /// Steps of all methods together.
    pub steps: usize,
    /// How closely they hold: about 1e-11, or more when `C` times the kernel is huge.
    pub tolerance: f64,
}

impl Fit {
    /// Turns a fit that did not converge into an error that names the remedy.
    pub fn require_converged(self) -> Result<()> {
        require_converged(self.converged)
    }
}

/// Fits SVMs. It keeps its buffers, so repeated fits allocate nothing.
#[derive(Default)]
pub struct Solver<'job> {
    job: Option<&'job Job>,
    point: Point,
    active_set: ActiveSet,
    /// A violation that is small enough for now.
    goal: f64,
    diagonal: Vec<f64>,
    /// The free duals, now and a run of pair steps ago.
    free: [Vec<usize>; 2],
    duals: Vec<f64>,
    decisions: Vec<f64>,
}

impl<'job> Solver<'job> {
    /// A solver that gives up, unconverged, once the job is cancelled.
    pub fn within(job: impl Into<Option<&'job Job>>) -> Self {
        Self {
            job: job.into(),
            ..Self::default()
        }
    }

    /// Fits from zero. Each sign is 1, −1, or 0 for a sample that is left out.
    ///
    /// # Panics
    /// Unless the kernel has a row and a column for each sign.
    pub fn fit(&mut self, kernel: ArrayView2<f64>, signs: &[f64], c: f64) -> Fit {
        self.solve_view(kernel, signs, c, None)
    }

    /// As [`fit`](Self::fit), but from the duals of a similar problem. They need not be feasible.
    pub fn refit(&mut self, kernel: ArrayView2<f64>, signs: &[f64], c: f64, start: &[f64]) -> Fit {
        self.solve_view(kernel, signs, c, Some(start))
    }

    /// Comes about four digits nearer to the optimum, on a kernel that is only that accurate.
    ///
    /// Without `true_decisions` it starts from zero. With those of the last call's duals and bias,
    /// it goes on from there. It takes no step if they meet the optimality conditions.
    pub(super) fn approach(
        &mut self,
        kernel: ArrayView2<f64>,
        signs: &[f64],
        c: f64,
        true_decisions: Option<&[f64]>,
    ) -> Fit {
        let corrections = &mut self.point.corrections;
        corrections.resize(signs.len(), 0.0);
        match true_decisions {
            Some(truth) => {
                add_scaled(corrections, 1.0, truth);
                add_scaled(corrections, -1.0, &self.decisions);
            }
            None => corrections.fill(0.0),
        }
        let start = true_decisions.map(|_| self.duals.clone());
        let kernel = Kernel::new(kernel.to_slice().expect("it is new"), signs.len());
        self.descend(kernel, signs, c, start.as_deref(), APPROACH)
    }

    /// The signed duals of the last fit. The weights are `Σ dualᵢ xᵢ`.
    pub fn duals(&self) -> &[f64] {
        &self.duals
    }

    /// The last fit's decision value for every sample, those left out included.
    pub fn decisions(&self) -> &[f64] {
        &self.decisions
    }

    /// The last fit in the units of the scaled kernel, with its bias in the residuals.
    pub(super) fn point(&self) -> &Point {
        &self.point
    }

    fn solve_view(
        &mut self,
        kernel: ArrayView2<f64>,
        signs: &[f64],
        c: f64,
        start: Option<&[f64]>,
    ) -> Fit {
        let kernel = kernel.as_standard_layout();
        let values = kernel.as_slice().expect("the layout is standard");
        self.solve(Kernel::new(values, signs.len()), signs, c, start)
    }

    pub(super) fn solve(
        &mut self,
        kernel: Kernel,
        signs: &[f64],
        c: f64,
        start: Option<&[f64]>,
    ) -> Fit {
        self.point.corrections.clear();
        self.descend(kernel, signs, c, start, 0.0)
    }

    /// Steps until the violation is within the tolerance, or down to `share` of what it was.
    fn descend(
        &mut self,
        kernel: Kernel,
        signs: &[f64],
        c: f64,
        start: Option<&[f64]>,
        share: f64,
    ) -> Fit {
        let bound = scaled_bound(kernel, c);
        self.point.place(signs, bound, start, kernel.scale);
        refill(&mut self.diagonal, (0..kernel.n).map(|k| kernel.row(k)[k]));
        self.decisions.resize(kernel.n, 0.0);
        let (mut steps, mut gap) = (0, refreshed_gap(&mut self.point, kernel, signs));
        self.goal = share * gap.max(0.0);
        for round in 0..ROUNDS {
            if gap <= 2.0 * self.point.tolerance().max(self.goal) || self.cancelled() {
                break;
            }
            let (pair_steps, optimal) = match round {
                0 => self.step_by_pairs(kernel),
                _ => (0, false),
            };
            steps += pair_steps
                + if optimal {
                    0
                } else {
                    self.step_by_active_set(kernel)
                };
            self.point.balance();
            gap = refreshed_gap(&mut self.point, kernel, signs);
        }
        let tolerance = gap.max(self.point.tolerance());
        let reached = gap <= 2.0 * self.point.tolerance();
        Fit {
            bias: self.publish(kernel, signs, bound),
            converged: reached && tolerance <= LOOSEST,
            steps,
            tolerance,
        }
    }

    fn cancelled(&self) -> bool {
        check(self.job).is_err()
    }

    /// Takes pair steps, and conjugate ones while the same duals stay free, until they have cost
    /// about what a basis of the free duals would. Returns their number, and whether they reached
    /// the optimum.
    fn step_by_pairs(&mut self, kernel: Kernel) -> (usize, bool) {
        let (point, mut steps, mut cost) = (&mut self.point, 0, 0);
        let [free, free_before] = &mut self.free;
        free.clear();
        loop {
            std::mem::swap(free, free_before);
            refill(free, (0..kernel.n).filter(|&k| point.is_free(k)));
            let budget = (2 + free.len().pow(2) / 8).min(STEPS_PER_SAMPLE * kernel.n);
            if cost >= budget || check(self.job).is_err() {
                return (steps, false);
            }
            let tolerance = point.tolerance().max(self.goal);
            if free.len() >= FEWEST_FOR_CONJUGATE && free == free_before {
                let taken = conjugate::descend(point, kernel, free, tolerance, self.job);
                (steps, cost) = (
                    steps + taken,
                    cost + taken * free.len() / ROWS_PER_PAIR_STEP,
                );
            }
            for _ in 0..free.len().max(4) {
                if !pairs::step(
                    point,
                    kernel,
                    &self.diagonal,
                    tolerance,
                    &mut self.decisions,
                ) {
                    return (steps, true);
                }
                (steps, cost) = (steps + 1, cost + 1);
            }
        }
    }

    fn step_by_active_set(&mut self, kernel: Kernel) -> usize {
        /// The tolerance grows with the duals, and is computed anew after this many steps.
        const STRIDE: usize = 16;
        self.active_set.start(&mut self.point);
        let (limit, mut tolerance) = (STEPS_PER_SAMPLE * kernel.n, 0.0);
        for steps in 0..limit {
            if steps % STRIDE == 0 {
                tolerance = self.point.tolerance().max(self.goal);
            }
            if self.cancelled()
                || !active_set::step(&mut self.active_set, &mut self.point, kernel, tolerance)
            {
                return steps;
            }
        }
        limit
    }

    /// Fills in the duals and the decision values, and returns the bias.
    fn publish(&mut self, kernel: Kernel, signs: &[f64], bound: f64) -> f64 {
        let only_class = || signs.iter().sum::<f64>().clamp(-1.0, 1.0);
        let bias = bias_midpoint(self.point.moves(AT_BOUND * bound)).unwrap_or_else(only_class);
        self.point.shift(bias);
        let point = &self.point;
        refill(
            &mut self.duals,
            point.duals.iter().map(|dual| dual * kernel.scale),
        );
        refill(
            &mut self.decisions,
            point.residuals.iter().zip(signs).map(|(r, y)| r + y),
        );
        bias
    }
}

/// The doubles that a fit holds beside the kernel: about a sweep for each sample on the margin,
/// and those are at most as many as the genes. Most fits need far fewer.
pub fn solver_doubles(size: Size) -> usize {
    size.with_at_most(size.samples / 2).matrix()
}

/// `C` in the units of the scaled kernel.
pub(super) fn scaled_bound(kernel: Kernel, c: f64) -> f64 {
    (c / kernel.scale).clamp(1.0 / BOUND_RANGE, BOUND_RANGE)
}

/// Computes the residuals anew, and returns the worst violation by a pair of samples.
#[multiversion(targets("x86_64+avx512f+avx512dq+avx512vl", "x86_64+avx2"))]
fn refreshed_gap(point: &mut Point, kernel: Kernel, signs: &[f64]) -> f64 {
    point.refresh(kernel, signs);
    let (least, most) = bias_interval(point.moves(0.0));
    least - most
}

#[cfg(test)]
mod tests {
    use ndarray::{array, aview1};

    use super::*;
    use crate::svm::cases::{Case, cases, crowded_cases};

    /// Checks the optimality conditions from the published duals and bias alone.
    fn assert_optimal(case: &Case, solver: &Solver, fit: Fit) {
        assert!(fit.converged, "{}: {fit:?}", case.name);
        let (duals, slack) = (solver.duals(), 10.0 * fit.tolerance);
        let decisions = case.kernel.dot(&aview1(duals)) + fit.bias;
        assert!(duals.iter().sum::<f64>().abs() <= 1e-12 * case.c);
        for (k, &y) in case.signs.iter().enumerate() {
            let (share, margin) = (y * duals[k] / case.c, y * decisions[k]);
            assert!((0.0..=1.0).contains(&share), "{}", case.name);
            assert!(share > 1.0 - 1e-6 || margin > 1.0 - slack, "{}", case.name);
            assert!(share < 1e-6 || margin < 1.0 + slack, "{}", case.name);
            assert!((decisions[k] - solver.decisions()[k]).abs() < slack);
        }
    }

    #[test]
    fn cold_and_warm_fits_are_optimal() {
        let mut solver = Solver::default();
        for mut case in cases(3000, 60).chain(crowded_cases(60)) {
            let fit = solver.fit(case.kernel.view(), &case.signs, case.c);
            assert_optimal(&case, &solver, fit);
            let start = solver.duals().to_vec();
            case.signs.swap(0, 1);
            let fit = solver.refit(case.kernel.view(), &case.signs, case.c, &start);
            assert_optimal(&case, &solver, fit);
        }
    }

    #[test]
    fn an_interval_of_biases_gives_its_midpoint() {
        let x = array![[0.0], [1.0], [4.0]];
        let fit = Solver::default().fit(x.dot(&x.t()).view(), &[-1.0, 1.0, 0.0], 0.5);
        // w = 0.5, and every bias from -1 to 0.5 is optimal.
        assert_eq!(fit.bias, -0.25);
    }

    #[test]
    fn one_class_is_predicted() {
        let (x, mut solver) = (array![[0.0], [1.0], [4.0]], Solver::default());
        assert!(
            solver
                .fit(x.dot(&x.t()).view(), &[-1.0, -1.0, 0.0], 1.0)
                .converged
        );
        assert_eq!(solver.decisions(), [-1.0; 3]);
    }
}
