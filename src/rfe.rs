//! Recursive feature elimination with a linear SVM (SVM-RFE).
//!
//! Each round fits the SVM and drops a share of the remaining genes, those with the smallest
//! weights. The dropped genes are subtracted from the kernel, and the next fit starts warm.

use ndarray::{Array2, ArrayView2, Axis, aview1};
use rayon::prelude::*;

use crate::error::Result;
use crate::error::require;
use crate::mfmw::strongest;
use crate::numeric::gram::gram;
use crate::svm::{self, Solver};
use crate::threads::Job;

/// The kernel is formed anew once its trace falls below this share, because subtraction leaves
/// the rounding errors of the larger sum.
const REFRESH_BELOW: f64 = 1.0 / 32.0;
/// Genes transposed at a time: their rows then stay in the cache while they are filled.
const GENE_BLOCK: usize = 64;
/// Fewer cells than this are not worth handing to another thread.
const TASK_CELLS: usize = 1 << 17;

/// All genes, the most useful first. Those dropped in one round are ordered by their last
/// weights, and ties go to the earlier gene.
///
/// Each round drops `share` of the remaining genes, rounded down, but at least one.
pub fn svm_rfe(
    x: ArrayView2<f64>,
    signs: &[f64],
    c: f64,
    share: f64,
    job: &Job,
) -> Result<Vec<usize>> {
    svm::require_problem(x.nrows(), signs, c)?;
    require!(
        share > 0.0 && share < 1.0,
        "the share of genes to drop must lie between 0 and 1, not {share}"
    );
    let mut kernel = svm::centred_gram(x, job)?;
    let mut fresh_trace = kernel.diag().sum();
    let genes = centred_genes(x, job)?;
    let gram_of = |some: &[usize]| gram(genes.select(Axis(0), some).t(), job);

    let sizes = schedule(x.ncols(), share);
    job.plan(sizes.len() - 1);
    let mut ranking: Vec<usize> = (0..x.ncols()).collect();
    let (mut solver, mut duals) = (Solver::within(job), vec![0.0; signs.len()]);
    for round in sizes.windows(2) {
        let fit = solver.refit(kernel.view(), signs, c, &duals);
        job.step()?;
        fit.require_converged()?;
        duals.copy_from_slice(solver.duals());
        let remaining = &mut ranking[..round[0]];
        job.install(|| move_lightest_last(remaining, round[1], &genes, &duals));
        let (kept, dropped) = remaining.split_at(round[1]);
        kernel -= &gram_of(dropped)?;
        if kernel.diag().sum() < REFRESH_BELOW * fresh_trace {
            kernel = gram_of(kept)?;
            fresh_trace = kernel.diag().sum();
        }
    }
    Ok(ranking)
}

/// The doubles that [`svm_rfe`] holds at its peak: the centred genes, a copy of the dropped ones,
/// and two Gram matrices with a fit.
#[cfg(feature = "python")]
pub(crate) fn doubles(size: svm::Size, share: f64) -> usize {
    let genes = (size.matrix() as f64 * (1.0 + share.min(1.0))) as usize;
    svm::gram_doubles(size).max(genes + 2 * size.square() + svm::solver_doubles(size))
}

/// The number of genes before each round, and after the last.
fn schedule(genes: usize, share: f64) -> Vec<usize> {
    let next = |&left: &usize| (left > 1).then(|| left - ((left as f64 * share) as usize).max(1));
    std::iter::successors(Some(genes), next).collect()
}

/// Genes x samples, so that a remaining gene is read without touching a dropped one.
fn centred_genes(x: ArrayView2<f64>, job: &Job) -> Result<Array2<f64>> {
    let mut genes = Array2::zeros((x.ncols(), x.nrows()));
    let blocks = genes.axis_chunks_iter_mut(Axis(0), GENE_BLOCK);
    let pairs = blocks
        .into_par_iter()
        .zip(x.axis_chunks_iter(Axis(1), GENE_BLOCK));
    job.install(|| {
        pairs.try_for_each(|(mut block, columns)| {
            block.assign(&columns.t());
            for mut gene in block.rows_mut() {
                // From the first sample, so that a constant gene becomes exactly zero.
                let first = gene[0];
                gene -= first;
                let mean = gene.sum() / gene.len() as f64;
                gene -= mean;
            }
            job.check()
        })
    })?;
    Ok(genes)
}

/// Moves all but the `keep` heaviest genes to the end, by falling weight. The others stay in
/// order, so that the next round reads the matrix from front to back.
fn move_lightest_last(remaining: &mut [usize], keep: usize, genes: &Array2<f64>, duals: &[f64]) {
    let tasks = remaining.par_iter().with_min_len(TASK_CELLS / duals.len());
    let weights: Vec<f64> = tasks
        .map(|&gene| genes.row(gene).dot(&aview1(duals)).abs())
        .collect();
    let kept = strongest(&weights, keep);
    let mut later = kept.iter().peekable();
    let mut dropped =
        Vec::from_iter((0..weights.len()).filter(|at| later.next_if_eq(&at).is_none()));
    dropped.sort_by(|&a, &b| weights[b].total_cmp(&weights[a]));
    let order = Vec::from_iter(kept.iter().chain(&dropped).map(|&at| remaining[at]));
    remaining.copy_from_slice(&order);
}

#[cfg(test)]
mod tests {
    use ndarray::array;

    use super::*;

    #[test]
    fn each_round_drops_a_share_of_what_remains() {
        assert_eq!(schedule(100, 0.1)[..4], [100, 90, 81, 73]);
        assert_eq!(schedule(3, 0.1), [3, 2, 1]);
    }

    #[test]
    fn the_separating_gene_comes_first_and_constant_ones_last_in_order() {
        let x = array![
            [0.1, 0.3, 0.0, 7.0],
            [0.1, 0.1, 0.2, 7.0],
            [0.1, 0.4, 3.0, 7.0],
            [0.1, 0.6, 3.1, 7.0]
        ];
        let (signs, job) = ([-1.0, -1.0, 1.0, 1.0], Job::new(1).unwrap());
        assert_eq!(
            svm_rfe(x.view(), &signs, 1.0, 0.1, &job),
            Ok(vec![2, 1, 0, 3])
        );
    }
}
