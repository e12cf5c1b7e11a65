//! The baseline of Furey et al. 2000: leave-one-out with several additions to the kernel's diagonal,
//! on all the genes and on the most discriminating ones.

use ndarray::{Array1, Array2, ArrayView2, Axis, concatenate};
use rayon::prelude::*;

use crate::error::Result;
use crate::error::require;
use crate::mfmw::{Classes, Filter, Shortlists};
use crate::numeric::linalg::add_product;
use crate::svm::{
    Size, Solver, centred_gram, gram_doubles, leave_one_out, leave_one_out_doubles,
    require_problem, solver_doubles,
};
use crate::threads::Job;

/// Leave-one-out decision values, runs x samples: a run for each factor on all the genes, then one
/// for each on the `top_genes` that have the highest signal-to-noise ratio without the held-out sample.
///
/// A factor adds that multiple of the mean diagonal entry to the diagonal of the Gram matrix.
pub fn furey(
    x: ArrayView2<f64>,
    signs: &[f64],
    c: f64,
    factors: &[f64],
    top_genes: usize,
    job: &Job,
) -> Result<Array2<f64>> {
    require_problem(x.nrows(), signs, c)?;
    require!(
        !factors.is_empty() && factors.iter().all(|f| *f >= 0.0 && f.is_finite()),
        "there must be diagonal factors, each finite and not negative"
    );
    require!(top_genes > 0, "at least one top gene is needed");
    let (x, mut decisions) = (x.as_standard_layout(), Vec::new());
    for_each_factor(centred_gram(x.view(), job)?, factors, |_, kernel| {
        leave_one_out(kernel, signs, c, job).map(|run| decisions.extend(run))
    })?;
    let on_all = ArrayView2::from_shape((factors.len(), signs.len()), &decisions);
    let on_top = on_top_genes(x.view(), signs, c, factors, top_genes, job)?;
    let runs = [on_all.expect("a row for each factor"), on_top.t()];
    Ok(concatenate(Axis(0), &runs).expect("a column for each sample"))
}

/// The doubles that [`furey`] holds at its peak. On the top genes those are a copy of them and
/// their Gram matrix, and then that matrix with a fold's own and a fit on each thread.
pub fn furey_doubles(size: Size, top_genes: usize) -> usize {
    let top = size.with_at_most(top_genes);
    let folds = size.square() + size.threads * (size.square() + solver_doubles(top));
    let on_top = Shortlists::doubles(size) + folds.max(top.matrix() + gram_doubles(top));
    leave_one_out_doubles(size).max(on_top)
}

fn for_each_factor(
    mut kernel: Array2<f64>,
    factors: &[f64],
    mut work: impl FnMut(usize, ArrayView2<f64>) -> Result<()>,
) -> Result<()> {
    let diagonal = kernel.diag().to_owned();
    let unit = diagonal.sum() / diagonal.len() as f64;
    factors.iter().enumerate().try_for_each(|(run, factor)| {
        require!(
            (factor * unit).is_finite(),
            "the diagonal factor {factor:e} is too large"
        );
        kernel.diag_mut().assign(&(&diagonal + factor * unit));
        work(run, kernel.view())
    })
}

/// Samples x factors. A fold's genes differ little from those of the whole study, so its Gram
/// matrix is an update of the whole study's, and its fits start from the whole study's duals.
fn on_top_genes(
    x: ArrayView2<f64>,
    signs: &[f64],
    c: f64,
    factors: &[f64],
    top_genes: usize,
    job: &Job,
) -> Result<Array2<f64>> {
    let classes = Classes::of(x, signs)?;
    let shortlists = Shortlists::new(x, &classes, &[Filter::Snr], top_genes, job)?;
    let whole = TopGenes::new(x, shortlists.whole(), job)?;
    let (mut starts, mut solver) = (Vec::new(), Solver::within(job));
    for_each_factor(whole.kernel.clone(), factors, |_, kernel| {
        solver.fit(kernel, signs, c);
        starts.push(solver.duals().to_vec());
        job.check()
    })?;
    let fold = |solver: &mut Solver, j: usize, out: &mut [f64]| {
        let mut rest = signs.to_vec();
        rest[j] = 0.0;
        // With one class left there is nothing to rank by, and any genes predict that class.
        let kernel = match rest.contains(&signs[j]) {
            true => whole.kernel_of(&shortlists.without(j, &classes.without(&[j]))),
            false => whole.kernel.clone(),
        };
        for_each_factor(kernel, factors, |run, kernel| {
            let fit = solver.refit(kernel, &rest, c, &starts[run]);
            out[run] = solver.decisions()[j];
            job.check().and(fit.require_converged())
        })?;
        job.step()
    };
    let mut decisions = vec![0.0; signs.len() * factors.len()];
    job.plan(signs.len());
    job.install(|| {
        let folds = decisions.par_chunks_mut(factors.len()).enumerate();
        folds.try_for_each_init(
            || Solver::within(job),
            |solver, (j, out)| fold(solver, j, out),
        )
    })?;
    Ok(Array2::from_shape_vec((signs.len(), factors.len()), decisions).expect("a row a fold"))
}

/// The Gram matrix of some genes, which are listed in rising order.
struct TopGenes<'a> {
    x: ArrayView2<'a, f64>,
    means: Array1<f64>,
    genes: Vec<usize>,
    kernel: Array2<f64>,
}

impl<'a> TopGenes<'a> {
    fn new(x: ArrayView2<'a, f64>, genes: Vec<usize>, job: &Job) -> Result<Self> {
        let values = Array2::from_shape_fn((x.nrows(), genes.len()), |(i, g)| x[(i, genes[g])]);
        Ok(Self {
            x,
            means: x.sum_axis(Axis(0)) / x.nrows() as f64,
            kernel: centred_gram(values.view(), job)?,
            genes,
        })
    }

    fn kernel_of(&self, genes: &[usize]) -> Array2<f64> {
        let mut kernel = self.kernel.clone();
        for (sign, listed, other) in [(1.0, genes, &*self.genes), (-1.0, &*self.genes, genes)] {
            let mut other = other.iter().peekable();
            let only_listed = listed.iter().filter(|&gene| {
                while other.next_if(|&earlier| earlier < gene).is_some() {}
                other.peek() != Some(&gene)
            });
            let changed: Vec<usize> = only_listed.copied().collect();
            let centred = Array2::from_shape_fn((self.x.nrows(), changed.len()), |(i, g)| {
                self.x[(i, changed[g])] - self.means[changed[g]]
            });
            add_product(kernel.view_mut(), sign, centred.view(), centred.t());
        }
        kernel
    }
}
