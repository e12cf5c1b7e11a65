//! The LOOPC matrix of the linear SVM, from one fit and a few pivots for each entry.

use ndarray::{Array2, ArrayView2, Axis};
use rayon::prelude::*;

use crate::error::Result;
use crate::svm::{
    Need, Problem, Size, Solution, leave_one_out_doubles, require_kernel_problem, side,
};
use crate::threads::Job;

/// Rows between two looks at which columns are still open. It is fixed, so that threads do not
/// change what is counted.
const ROWS_AT_A_TIME: usize = 128;

/// The LOOPC matrix of the SVM, given a Gram matrix. Each entry is what a fresh fit would predict.
pub fn svm(kernel: ArrayView2<f64>, signs: &[f64], c: f64, job: &Job) -> Result<Array2<i8>> {
    let all = Vec::from_iter(0..signs.len());
    with_fit(kernel, signs, c, job, |given| {
        entries(given, &all, &all, job)
    })
}

/// What was counted in each column of the LOOPC matrix.
pub struct ColumnCounts {
    /// The entries that contradict the column's label.
    pub wrong: Vec<usize>,
    /// The entries that were computed.
    pub fits: Vec<usize>,
}

/// Counts each column of [`svm`] until the rest of it cannot take its wrong entries to the other
/// side of any of the `cuts`. With cuts near half the samples, that spares about half the work.
pub fn count_columns(
    kernel: ArrayView2<f64>,
    signs: &[f64],
    c: f64,
    cuts: &[f64],
    job: &Job,
) -> Result<ColumnCounts> {
    let n = signs.len();
    // By the golden ratio, so that the first rows are spread over all classes and batches.
    let place = |i: usize| (i as f64 * (5f64.sqrt() - 1.0) / 2.0).fract();
    let (mut rows, mut open) = (Vec::from_iter(0..n), Vec::from_iter(0..n));
    rows.sort_by(|&a, &b| place(a).total_cmp(&place(b)));
    with_fit(kernel, signs, c, job, |given| {
        let (mut wrong, mut fits) = (vec![0; n], vec![0; n]);
        for rows in rows.chunks(ROWS_AT_A_TIME) {
            for (&j, column) in open.iter().zip(entries(given, rows, &open, job)?.columns()) {
                wrong[j] += column
                    .iter()
                    .filter(|&&side| f64::from(side) == -signs[j])
                    .count();
                fits[j] += rows.len();
            }
            open.retain(|&j| {
                let undecided = wrong[j] as f64..(wrong[j] + n - fits[j]) as f64;
                cuts.iter().any(|cut| undecided.contains(cut))
            });
        }
        Ok(ColumnCounts { wrong, fits })
    })
}

/// Runs `work` on the job's threads, with the fit to the given labels. It plans a step a row.
fn with_fit<T: Send>(
    kernel: ArrayView2<f64>,
    signs: &[f64],
    c: f64,
    job: &Job,
    work: impl for<'a> FnOnce(&'a Solution<'a>) -> Result<T> + Send,
) -> Result<T> {
    require_kernel_problem(kernel, signs, c)?;
    let kernel = kernel.as_standard_layout();
    let problem = Problem::new(kernel.view(), c, job);
    job.plan(signs.len());
    job.install(|| work(&Solution::fit(&problem, signs, None)?))
}

fn entries<'a>(
    given: &'a Solution<'a>,
    rows: &[usize],
    columns: &[usize],
    job: &Job,
) -> Result<Array2<i8>> {
    let mut matrix = Array2::zeros((rows.len(), columns.len()));
    // Threads draw rows as they go, so that each needs just one tableau of its own.
    let rows = std::sync::Mutex::new(rows.iter().zip(matrix.axis_iter_mut(Axis(0))));
    let next_row = || rows.lock().ok()?.next();
    let threads = (0..rayon::current_num_threads()).into_par_iter();
    threads.try_for_each(|_| {
        let mut spent = None;
        while let Some((&i, mut row)) = next_row() {
            if !columns.is_empty() {
                let flipped = given.flipped(i, columns.len(), spent.take())?;
                // With sample i left out its label is irrelevant, so the diagonal is no exception.
                let mut held_out = flipped.held_out();
                for (&j, entry) in columns.iter().zip(&mut row) {
                    *entry = side(held_out.decision(j, Need::Side)?);
                }
                spent = Some(flipped);
            }
            job.step()?;
        }
        Ok(())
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
