//! The LOOPC matrix of the linear SVM, from one fit and a few pivots for each entry.

use ndarray::{Array2, ArrayView2, Axis};
use rayon::prelude::*;

use crate::svm::{
    Need, Problem, Size, Solution, leave_one_out_doubles, require_kernel_problem, side,
};
use crate::{Job, Result};

/// The LOOPC matrix of the SVM, given a Gram matrix. Each entry is what a fresh fit would predict.
pub fn svm(kernel: ArrayView2<f64>, signs: &[f64], c: f64, job: &Job) -> Result<Array2<i8>> {
    require_kernel_problem(kernel, signs, c)?;
    let (n, kernel) = (signs.len(), kernel.as_standard_layout());
    let problem = Problem::new(kernel.view(), c, job);
    let mut matrix = Array2::zeros((n, n));
    job.plan(n);
    job.install(|| {
        let given = Solution::fit(&problem, signs, None)?;
        // Threads draw rows as they go, so that each needs just one tableau of its own.
        let rows = std::sync::Mutex::new(matrix.axis_iter_mut(Axis(0)).enumerate());
        let next_row = || rows.lock().ok()?.next();
        (0..rayon::current_num_threads())
            .into_par_iter()
            .try_for_each(|_| {
                let mut spent = None;
                while let Some((i, mut row)) = next_row() {
                    let flipped = given.flipped(i, spent.take())?;
                    // With sample i left out its label is irrelevant, so the diagonal is no exception.
                    let mut held_out = flipped.held_out();
                    for (j, entry) in row.iter_mut().enumerate() {
                        *entry = side(held_out.decision(j, Need::Side)?);
                    }
                    spent = Some(flipped);
                    job.step()?;
                }
                Ok(())
            })
    })?;
    Ok(matrix)
}

/// The doubles that [`svm`] holds at its peak: what leave-one-out does, and on each thread the
/// columns of a tableau, which are all of them if every sample is a support vector.
pub fn svm_doubles(size: Size) -> usize {
    leave_one_out_doubles(size).max((2 + size.threads) * size.square())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::svm::Solver;
    use crate::svm::cases::{cases, crowded_cases};

    #[test]
    fn every_entry_is_that_of_a_cold_fit() {
        let (job, mut solver) = (Job::new(1).unwrap(), Solver::default());
        for case in cases(800, 20) {
            let matrix = svm(case.kernel.view(), &case.signs, case.c, &job).unwrap();
            for ((i, j), &entry) in matrix.indexed_iter() {
                let mut signs = case.signs.clone();
                (signs[i], signs[j]) = (-signs[i], 0.0);
                let fit = solver.fit(case.kernel.view(), &signs, case.c);
                assert!(fit.converged, "{}: ({i}, {j}) {fit:?}", case.name);
                let cold = solver.decisions()[j];
                let rounded = fit.tolerance > 1e-10 && cold.abs() < 100.0 * fit.tolerance;
                assert!(
                    entry == side(cold) || rounded,
                    "{}: ({i}, {j}) {cold} {entry}",
                    case.name
                );
            }
        }
    }

    #[test]
    fn rows_with_a_crowded_margin_are_those_of_cold_fits() {
        let (job, mut solver) = (Job::new(1).unwrap(), Solver::default());
        for case in crowded_cases(24) {
            let matrix = svm(case.kernel.view(), &case.signs, case.c, &job).unwrap();
            for ((i, j), &entry) in matrix.indexed_iter().filter(|((i, _), _)| i % 50 == 0) {
                let mut signs = case.signs.clone();
                (signs[i], signs[j]) = (-signs[i], 0.0);
                solver.fit(case.kernel.view(), &signs, case.c);
                assert_eq!(
                    entry,
                    side(solver.decisions()[j]),
                    "{}: ({i}, {j})",
                    case.name
                );
            }
        }
    }

    #[test]
    fn threads_change_nothing() {
        let jobs = [1, 3].map(|threads| Job::new(threads).unwrap());
        for case in cases(40, 50) {
            let [one, three] = jobs
                .each_ref()
                .map(|job| svm(case.kernel.view(), &case.signs, case.c, job));
            assert_eq!(one.unwrap(), three.unwrap(), "{}", case.name);
        }
    }
}
