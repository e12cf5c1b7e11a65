//! Exact leave-one-out predictions from one fit, before and after a label is flipped.
//!
//! Each answer comes from a few pivots in the tableau of the fit, in blocks or along a path, and is
//! checked against the optimality conditions. One that fails, or lies too near zero, is refitted
//! from a warm start.

use ndarray::ArrayView2;
use rayon::prelude::*;

use super::basis::Tableau;
use super::block_pivots::{self, BlockPivots};
use super::kernel::{Kernel, gram_doubles};
use super::optimum::{Optimum, least_margin};
use super::path::{self, Path, SMALLEST_PIVOT};
use super::point::Point;
use super::require::require_kernel_problem;
use super::size::Size;
use super::solver::{Solver, scaled_bound, solver_doubles};
use super::state::{Probe, Role, State, doubt};
use crate::error::Result;
use crate::numeric::kernels::largest;
use crate::threads::Job;

/// Columns computed in advance for samples near the margin, beside one for every eight members.
const SPARE_COLUMNS: usize = 32;
/// With this many members for each sample that is left out, most columns are never wanted.
const FEW_ASKED: usize = 16;
/// In a smaller basis each pivot changes the others' columns too much for them to go in blocks.
const FEWEST_FOR_BLOCKS: usize = 24;

/// The decision value of each sample under the SVM that is fitted to all the others.
///
/// ```
/// use labelsift::{Job, ndarray::array, svm};
///
/// let (x, job) = (array![[0.0], [1.0], [5.0], [6.0], [0.5]], Job::new(1)?);
/// let kernel = svm::centred_gram(x.view(), &job)?;
/// let decisions = svm::leave_one_out(kernel.view(), &[-1.0, -1.0, 1.0, 1.0, 1.0], 1.0, &job)?;
/// assert!(decisions[4] < 0.0);
/// # Ok::<(), labelsift::Error>(())
/// ```
pub fn leave_one_out(
    kernel: ArrayView2<f64>,
    signs: &[f64],
    c: f64,
    job: &Job,
) -> Result<Vec<f64>> {
    require_kernel_problem(kernel, signs, c)?;
    let kernel = kernel.as_standard_layout();
    let problem = Problem::new(kernel.view(), c, job);
    job.plan(signs.len());
    job.install(|| {
        let solution = Solution::fit(&problem, signs, None)?;
        let samples = (0..signs.len()).into_par_iter();
        let decisions = samples.map_init(
            || solution.held_out(),
            |held_out, j| job.step().and_then(|()| held_out.decision(j, Need::Value)),
        );
        decisions.collect()
    })
}

/// The doubles that [`leave_one_out`] holds at its peak: the Gram matrix, the fit and its tableau.
pub fn leave_one_out_doubles(size: Size) -> usize {
    gram_doubles(size).max(2 * size.square() + solver_doubles(size))
}

/// What a caller wants of a decision value.
#[derive(Clone, Copy, PartialEq)]
pub enum Need {
    Value,
    /// Only its side of zero, which a path can often tell early.
    Side,
}

/// What all the labellings of one matrix share.
pub struct Problem<'a> {
    kernel: Kernel<'a>,
    c: f64,
    probe: Probe,
    job: &'a Job,
}

impl<'a> Problem<'a> {
    /// The kernel is square and in standard layout.
    pub fn new(kernel: ArrayView2<'a, f64>, c: f64, job: &'a Job) -> Self {
        let n = kernel.nrows();
        let kernel = Kernel::new(kernel.to_slice().expect("the layout is standard"), n);
        let probe = Probe::new(kernel);
        Self {
            kernel,
            c,
            probe,
            job,
        }
    }

    fn solve(&self, solver: &mut Solver, signs: &[f64], start: Option<&State>) -> Result<()> {
        let unscaled = |state: &State| -> Vec<f64> {
            (0..signs.len())
                .map(|k| state.dual(k) * self.kernel.scale)
                .collect()
        };
        let fit = solver.solve(self.kernel, signs, self.c, start.map(unscaled).as_deref());
        self.job.check()?;
        fit.require_converged()
    }

    /// The tableau of a basis among the free duals.
    fn tableau(&self, point: &Point) -> Result<Tableau<'static>> {
        let distance = |k: usize| match point.is_free(k) {
            true => 0.0,
            false => point.residuals[k].abs() + 1.0,
        };
        let anchor = (0..self.kernel.n).min_by(|&a, &b| distance(a).total_cmp(&distance(b)));
        let (anchor, is_free) = (anchor.expect("there are samples"), |k| point.is_free(k));
        Tableau::spanning(self.kernel, anchor, is_free, SMALLEST_PIVOT, self.job)
    }
}

/// The fit to one labelling, with its tableau.
pub struct Solution<'a> {
    problem: &'a Problem<'a>,
    state: State<'a>,
    tableau: Tableau<'a>,
}

impl<'a> Solution<'a> {
    /// Fits with the solver, starting from the duals of another solution if one is given.
    pub fn fit(problem: &'a Problem<'a>, signs: &[f64], start: Option<&Self>) -> Result<Self> {
        let mut solver = Solver::within(problem.job);
        problem.solve(&mut solver, signs, start.map(|start| &start.state))?;
        let (point, bound) = (solver.point(), scaled_bound(problem.kernel, problem.c));
        let tableau = problem.tableau(point)?;
        Ok(Self {
            problem,
            state: State::new(point, signs, bound, tableau.members(), &problem.probe),
            tableau,
        })
    }

    /// This solution with the label of `i` flipped, from which `asked` samples will be left out.
    /// It takes over the memory of `spent`.
    pub fn flipped(&'a self, i: usize, asked: usize, spent: Option<Self>) -> Result<Self> {
        let problem = self.problem;
        let mut path = Path::new(problem.kernel, self.state.clone(), problem.job);
        let mut tableau = spent.map(|spent| spent.tableau).unwrap_or_default();
        path.basis = tableau.take_basis();
        path.basis.resume(&self.tableau);
        if path::flip(&mut path, i).is_none() {
            drop(tableau);
            let mut signs = self.state.signs.clone();
            signs[i] = -signs[i];
            return Self::fit(problem, &signs, Some(self));
        }
        let state = path.state;
        let members = path.basis.members().len();
        let wanted = match asked * FEW_ASKED < members {
            true => Vec::new(),
            false => likely_pivots(&state, members),
        };
        tableau.fill(problem.kernel, path.basis, &wanted, problem.job)?;
        Ok(Self {
            problem,
            state,
            tableau,
        })
    }

    fn optimum(&self) -> Optimum<'_> {
        Optimum {
            kernel: self.problem.kernel,
            state: &self.state,
            tableau: &self.tableau,
        }
    }

    /// Prepares to leave samples out, one at a time.
    pub fn held_out(&self) -> HeldOut<'a, '_> {
        HeldOut {
            solution: self,
            positives: self.state.signs.iter().filter(|&&sign| sign > 0.0).count(),
            pinned: self.state.pins_bias(self.tableau.members()),
            blocks: BlockPivots::default(),
            path: Path::new(self.problem.kernel, self.state.clone(), self.problem.job),
            solver: Solver::within(self.problem.job),
        }
    }
}

/// The support vectors that are not wrong at sight, and the other samples nearest to the margin.
fn likely_pivots(state: &State, members: usize) -> Vec<usize> {
    let n = state.signs.len();
    let is_left_out = |k: usize| state.dual(k) != 0.0 && state.margin(k) > 0.0;
    let nearness = |k: usize| match is_left_out(k) {
        true => 0.0,
        false => -state.residual(k).abs(),
    };
    let count = (0..n).filter(|&k| is_left_out(k)).count() + members / 8 + SPARE_COLUMNS;
    largest(&(0..n).map(nearness).collect::<Vec<_>>(), count)
}

/// The buffers with which one thread leaves samples out of a [`Solution`].
pub struct HeldOut<'a, 's> {
    solution: &'s Solution<'a>,
    positives: usize,
    /// Whether the bias is unique, and stays so when a sample outside the basis is removed.
    pinned: bool,
    blocks: BlockPivots,
    path: Path<'a, 's>,
    solver: Solver<'a>,
}

impl HeldOut<'_, '_> {
    /// The decision value of `j` under the SVM that is fitted to all the other samples.
    pub fn decision(&mut self, j: usize, need: Need) -> Result<f64> {
        let quick = self.at_sight(j, need).or_else(|| self.by_blocks(j, need));
        if let Some(decision) = quick.or_else(|| self.by_path(j, need)) {
            return Ok(decision);
        }
        let Solution { problem, state, .. } = self.solution;
        let mut signs = state.signs.clone();
        signs[j] = 0.0;
        problem.solve(&mut self.solver, &signs, Some(state))?;
        Ok(self.solver.decisions()[j])
    }

    /// The answer where one class is left, `j` is no support vector, or `j` is wrong already.
    fn at_sight(&self, j: usize, need: Need) -> Option<f64> {
        let state = &self.solution.state;
        let (sign, margin) = (state.signs[j], state.margin(j));
        let other_positives = self.positives - usize::from(sign > 0.0);
        if other_positives == 0 || other_positives == state.signs.len() - 1 {
            return Some(if other_positives == 0 { -1.0 } else { 1.0 });
        }
        let idle = self.pinned && state.roles[j] == Role::Resting && state.dual(j) == 0.0;
        let wrong = need == Need::Side && margin < -doubt(state.slack());
        (idle || wrong).then_some(sign * margin)
    }

    fn by_blocks(&mut self, j: usize, need: Need) -> Option<f64> {
        let from = self.solution.optimum();
        if from.tableau.members().len() < FEWEST_FOR_BLOCKS {
            return None;
        }
        let (blocks, sign_only) = (&mut self.blocks, need == Need::Side);
        let bound = sign_only.then(|| least_margin(from, j, &mut blocks.values));
        let exact = || block_pivots::held_out_margin(blocks, from, j, sign_only);
        let margin = bound.flatten().or_else(exact)?;
        Some(from.state.signs[j] * margin)
    }

    fn by_path(&mut self, j: usize, need: Need) -> Option<f64> {
        let solution = self.solution;
        self.path.state.copy_from(&solution.state);
        self.path.basis.resume(&solution.tableau);
        let margin = path::held_out_margin(&mut self.path, j, need == Need::Side)?;
        Some(solution.state.signs[j] * margin)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::svm::cases::{cases, crowded_cases};

    #[test]
    fn decisions_equal_those_of_cold_fits() {
        let (job, mut solver) = (Job::new(1).unwrap(), Solver::default());
        for case in cases(1500, 40).chain(crowded_cases(12)) {
            let decisions = leave_one_out(case.kernel.view(), &case.signs, case.c, &job).unwrap();
            for (j, decision) in decisions.into_iter().enumerate() {
                let mut signs = case.signs.clone();
                signs[j] = 0.0;
                let fit = solver.fit(case.kernel.view(), &signs, case.c);
                let cold = solver.decisions()[j];
                let allowed = (1e-6 + 1e3 * fit.tolerance) * cold.abs().max(1.0);
                assert!(
                    (decision - cold).abs() < allowed,
                    "{}: {decision} {cold}",
                    case.name
                );
            }
        }
    }

    #[test]
    fn paths_answer_nearly_everything_without_the_solver() {
        let job = Job::new(1).unwrap();
        let (mut asked, mut refitted) = (0, 0);
        for case in cases(600, 40) {
            let problem = Problem::new(case.kernel.view(), case.c, &job);
            let solution = Solution::fit(&problem, &case.signs, None).unwrap();
            let mut held_out = solution.held_out();
            for j in 0..case.signs.len() {
                let answer = held_out
                    .at_sight(j, Need::Side)
                    .or(held_out.by_path(j, Need::Side));
                (asked, refitted) = (asked + 1, refitted + usize::from(answer.is_none()));
            }
        }
        println!("{refitted} of {asked}");
        assert!(refitted * 20 < asked, "{refitted} of {asked}");
    }

    #[test]
    fn bounds_and_blocks_answer_most_of_a_crowded_margin_as_paths_do() {
        let job = Job::new(1).unwrap();
        let (mut asked, mut bounded, mut answered) = (0, 0, 0);
        for case in crowded_cases(60) {
            let problem = Problem::new(case.kernel.view(), case.c, &job);
            let solution = Solution::fit(&problem, &case.signs, None).unwrap();
            let mut held_out = solution.held_out();
            for j in (0..case.signs.len()).filter(|&j| solution.state.dual(j) != 0.0) {
                let Some(exact) = held_out.by_path(j, Need::Value) else {
                    continue;
                };
                asked += 1;
                if let Some(least) = least_margin(solution.optimum(), j, &mut Vec::new()) {
                    assert!(least <= case.signs[j] * exact + 1e-9, "{}: {j}", case.name);
                    bounded += 1;
                }
                if let Some(decision) = held_out.by_blocks(j, Need::Value) {
                    assert!((decision - exact).abs() < 1e-7, "{}: {j}", case.name);
                    answered += 1;
                }
            }
        }
        assert!(
            10 * bounded > asked && 2 * answered > asked,
            "{bounded}, {answered} of {asked}"
        );
    }

    #[test]
    fn a_spoiled_tableau_is_noticed() {
        let job = Job::new(1).unwrap();
        for case in cases(200, 30).chain(crowded_cases(3)) {
            let problem = Problem::new(case.kernel.view(), case.c, &job);
            let sound = Solution::fit(&problem, &case.signs, None).unwrap();
            let mut spoiled = Solution::fit(&problem, &case.signs, None).unwrap();
            spoiled.tableau.spoil();
            for j in 0..case.signs.len() {
                let [right, found] = [&sound, &spoiled]
                    .map(|solution| solution.held_out().decision(j, Need::Value).unwrap());
                assert!(
                    (right - found).abs() < 1e-3 * right.abs().max(1.0),
                    "{}",
                    case.name
                );
            }
        }
    }
}
