//! The filters, which score each gene on its own, and the shortlist that they make together.

use ndarray::{Array2, ArrayView2, Axis};

use super::classes::Classes;
use super::matrix::unusable;
use super::moments::{Moments, snr, t_statistic};
use super::ranks;
use super::settings::Filter;
use crate::error::Result;
use crate::numeric::kernels::largest;
use crate::svm::{Size, share_out};
use crate::threads::Job;

/// The most genes in a unit of work. Their sums stay in the cache, and rows are read in long runs.
const GENE_BLOCK: usize = 8192;
/// The same when rows are not contiguous: the block's copy should then stay in the cache.
const COPIED_BLOCK: usize = 128;
/// The most cells in a unit of work, so that cancelling never waits long.
const BLOCK_CELLS: usize = 1 << 22;

impl Filter {
    /// The score of every gene of `x` (samples x genes): high where it is high in the class whose
    /// sign is +1. A constant gene scores 0, or an AUC of ½.
    ///
    /// A matrix too small to repay starting threads can be scored without a `job`.
    pub(crate) fn scores(
        self,
        x: ArrayView2<f64>,
        signs: &[f64],
        job: Option<&Job>,
    ) -> Result<Vec<f64>> {
        let classes = Classes::of(x, signs)?;
        by_blocks(x, job, |block| self.score_block(block, &classes))
    }

    fn score_block(self, x: ArrayView2<f64>, classes: &Classes) -> Option<Vec<f64>> {
        let moments = || classes.moments(x);
        match self {
            Self::Snr => moments().map(|[negative, positive]| snr(&negative, &positive)),
            Self::T => moments().map(|[negative, positive]| t_statistic(&negative, &positive)),
            Self::Auc => {
                let pairs = (classes.negative.len() * classes.positive.len()) as f64;
                let auc = |lead| (lead + pairs) / (2.0 * pairs);
                Some(ranks::leads(x, classes)?.into_iter().map(auc).collect())
            }
        }
    }
}

/// Joins the scores of blocks of genes. `score` gives `None` for values that it cannot use.
fn by_blocks(
    x: ArrayView2<f64>,
    job: Option<&Job>,
    score: impl Fn(ArrayView2<f64>) -> Option<Vec<f64>> + Sync,
) -> Result<Vec<f64>> {
    let contiguous = x.strides()[1] == 1;
    let score = |block: ArrayView2<f64>| {
        let scores = match contiguous {
            true => score(block),
            false => {
                let mut copy = Array2::zeros(block.dim());
                copy.assign(&block);
                score(copy.view())
            }
        };
        scores.ok_or_else(|| unusable(x))
    };
    // No gene's score depends on its block, so blocks may follow the number of threads.
    let threads = job.map_or(1, |job| job.install(rayon::current_num_threads));
    let widest = if contiguous { GENE_BLOCK } else { COPIED_BLOCK };
    let count = (x.ncols().div_ceil(widest)).max(x.len().div_ceil(BLOCK_CELLS));
    let width = x.ncols().div_ceil(count.next_multiple_of(threads));
    let blocks = x.axis_chunks_iter(Axis(1), width);
    Ok(share_out(job, blocks, score)?.concat())
}

/// What the filters know of some samples, from which each fold's shortlist follows by taking one
/// sample out.
pub(crate) struct Shortlists<'a> {
    x: ArrayView2<'a, f64>,
    filters: &'a [Filter],
    size: usize,
    moments: [Moments; 2],
    /// The only genes that can reach the AUC's list in any fold, with their values and leads.
    contenders: Vec<usize>,
    contender_values: Array2<f64>,
    leads: Vec<f64>,
}

impl<'a> Shortlists<'a> {
    /// Prepares to list the best `size` genes by each filter. Rows of `x` must be contiguous.
    pub fn new(
        x: ArrayView2<'a, f64>,
        classes: &Classes,
        filters: &'a [Filter],
        size: usize,
        job: &Job,
    ) -> Result<Self> {
        let moments = classes.moments(x).ok_or_else(|| unusable(x))?;
        let (contenders, leads) = match filters.contains(&Filter::Auc) {
            true => auc_contenders(x, classes, size, job)?,
            false => Default::default(),
        };
        let shape = (x.nrows(), contenders.len());
        Ok(Self {
            x,
            filters,
            size,
            moments,
            contender_values: Array2::from_shape_fn(shape, |(i, j)| x[(i, contenders[j])]),
            contenders,
            leads,
        })
    }

    /// The doubles that the lists take: the classes' moments and the leads, and on each thread a
    /// fold's moments, its scores and two copies of their sizes. Contenders are few.
    pub fn doubles(size: Size) -> usize {
        size.genes.saturating_mul(5 + 5 * size.threads)
    }

    /// The union of the filters' lists on all the samples, in gene order.
    pub fn whole(&self) -> Vec<usize> {
        self.union(&self.moments[0], &self.moments[1], &self.leads)
    }

    /// The same on `rest`, which is all the samples but `held_out`.
    pub fn without(&self, held_out: usize, rest: &Classes) -> Vec<usize> {
        let [negative, positive] = &self.moments;
        let (mut leads, values) = (self.leads.clone(), self.contender_values.view());
        if rest.positive.len() < positive.count {
            ranks::add_pairs(&mut leads, -1.0, values, held_out, &rest.negative);
            let positive = positive.without(self.x, held_out, &rest.positive);
            self.union(negative, &positive, &leads)
        } else {
            ranks::add_pairs(&mut leads, 1.0, values, held_out, &rest.positive);
            let negative = negative.without(self.x, held_out, &rest.negative);
            self.union(&negative, positive, &leads)
        }
    }

    fn union(&self, negative: &Moments, positive: &Moments, leads: &[f64]) -> Vec<usize> {
        let list = |filter: &Filter| match filter {
            Filter::Snr => strongest(&snr(negative, positive), self.size),
            Filter::T => strongest(&t_statistic(negative, positive), self.size),
            Filter::Auc => {
                let listed = strongest(leads, self.size).into_iter();
                listed.map(|place| self.contenders[place]).collect()
            }
        };
        let mut genes: Vec<_> = self.filters.iter().flat_map(list).collect();
        genes.sort_unstable();
        genes.dedup();
        genes
    }
}

/// The genes that the loss of one sample could bring among the `size` best, and their leads.
fn auc_contenders(
    x: ArrayView2<f64>,
    classes: &Classes,
    size: usize,
    job: &Job,
) -> Result<(Vec<usize>, Vec<f64>)> {
    let leads = by_blocks(x, Some(job), |block| ranks::leads(block, classes))?;
    let listed = strongest(&leads, size).into_iter();
    let weakest = listed.fold(f64::INFINITY, |least, gene| least.min(leads[gene].abs()));
    // A sample is in at most `reach` pairs, so its loss moves no lead further than that.
    let reach = classes.negative.len().max(classes.positive.len()) as f64;
    let near = |(_, lead): &(usize, f64)| lead.abs() >= weakest - 2.0 * reach;
    Ok(leads.into_iter().enumerate().filter(near).unzip())
}

/// The positions of the `count` scores furthest from zero, in order. Ties go to the earlier.
pub(crate) fn strongest(scores: &[f64], count: usize) -> Vec<usize> {
    let sizes = Vec::from_iter(scores.iter().map(|score| score.abs()));
    let mut kept = largest(&sizes, count);
    if kept.len() > count {
        kept.sort_by(|&a, &b| sizes[b].total_cmp(&sizes[a]));
        kept.truncate(count);
        kept.sort_unstable();
    }
    kept
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::mfmw::cases::{seeded, study};

    #[test]
    fn ties_go_to_the_earlier_gene() {
        let listed = strongest(&[1.0, -3.0, 0.0, -1.0, 1.0, 1.0, 2.0], 3);
        assert_eq!(listed, [0, 1, 6]);
    }

    proptest! {
        #![proptest_config(seeded())]

        #[test]
        fn a_downdated_list_is_the_list_of_the_rest(
            (mut x, signs) in study(),
            size in 1..6usize,
            loudness in prop::sample::select(vec![1.0, 1e12]),
        ) {
            x.row_mut(0).mapv_inplace(|value| value * loudness);
            let (job, classes) = (Job::new(1)?, Classes::of(x.view(), &signs)?);
            for filters in [[Filter::Snr], [Filter::T], [Filter::Auc]] {
                let lists = |classes| Shortlists::new(x.view(), classes, &filters, size, &job);
                let rest = classes.without(&[0]);
                prop_assert_eq!(lists(&classes)?.without(0, &rest), lists(&rest)?.whole());
            }
        }
    }
}
