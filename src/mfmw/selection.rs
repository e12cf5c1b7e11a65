//! Incremental gene selection: the multiple-wrapper part, with ties settled by the L1-norm SVM.

use ndarray::{Array2, ArrayView2, Axis};

use super::classes::Classes;
use super::committee::Committee;
use super::filters::Shortlists;
use super::settings::{Settings, Variant};
use super::votes::Tally;
use crate::error::Result;
use crate::svm::{Size, l1};
use crate::threads::Job;

/// One step of the selection.
#[derive(Debug, Clone, PartialEq)]
pub struct Level {
    /// The candidates that shared the best tally, in gene order.
    pub tied: Vec<usize>,
    /// Those of them that were added, the heaviest in the L1-norm SVM first.
    pub added: Vec<usize>,
    /// The tally of all the genes chosen up to here.
    pub tally: Tally,
}

/// The union of the filters' lists, in gene order.
pub fn shortlist(
    x: ArrayView2<f64>,
    signs: &[f64],
    settings: &Settings,
    job: &Job,
) -> Result<Vec<usize>> {
    let (classes, x) = (settings.classes_of(x, signs)?, x.as_standard_layout());
    let size = settings.genes_per_filter;
    Ok(Shortlists::new(x.view(), &classes, &settings.filters, size, job)?.whole())
}

/// Selects genes on all the samples. The chosen genes are those that the levels add.
/// [`Variant::Union`] has one level, which adds every candidate.
pub fn select_genes(
    x: ArrayView2<f64>,
    signs: &[f64],
    settings: &Settings,
    job: &Job,
) -> Result<Vec<Level>> {
    let candidates = shortlist(x, signs, settings, job)?;
    Training::new(x, &Classes::of(x, signs)?, candidates).select(settings, job)
}

/// The doubles that a selection holds on its thread: two copies of the candidates, the distances
/// and two kernels.
pub fn selection_doubles(size: Size, settings: &Settings) -> usize {
    2 * size.with_at_most(settings.most_listed()).matrix() + 3 * size.square()
}

/// A copy of some samples and genes. The selection sees nothing else.
pub(super) struct Training {
    pub values: Array2<f64>,
    pub signs: Vec<f64>,
    genes: Vec<usize>,
}

impl Training {
    pub fn new(x: ArrayView2<f64>, classes: &Classes, genes: Vec<usize>) -> Self {
        let (rows, signs): (Vec<_>, _) = classes.members().into_iter().unzip();
        let shape = (rows.len(), genes.len());
        Self {
            values: Array2::from_shape_fn(shape, |(i, j)| x[(rows[i], genes[j])]),
            signs,
            genes,
        }
    }

    /// The genes that the wrappers vote on, in the order of their choice.
    pub fn choose(self, settings: &Settings, job: &Job) -> Result<Vec<usize>> {
        if settings.variant == Variant::Union {
            return Ok(self.genes);
        }
        let levels = self.select(settings, job)?.into_iter();
        Ok(levels.flat_map(|level| level.added).collect())
    }

    /// Adds genes until there are enough and no candidate improves the tally.
    fn select(&self, settings: &Settings, job: &Job) -> Result<Vec<Level>> {
        let mut committee = Committee::new(self.values.view(), &self.signs, settings, job)?;
        let mut remaining: Vec<usize> = (0..self.genes.len()).collect();
        let (mut levels, mut tally) = (Vec::new(), Tally::WORST);
        loop {
            let enough = self.genes.len() - remaining.len() >= settings.min_genes;
            let bar = if enough { tally } else { Tally::WORST };
            let tied = match settings.variant {
                Variant::Union => remaining.clone(),
                Variant::Paper if bar == Tally::PERFECT => break,
                Variant::Paper => best_candidates(&mut committee, &mut remaining, bar, job)?,
            };
            if tied.is_empty() {
                break;
            }
            let added = match settings.variant {
                Variant::Union => tied.clone(),
                Variant::Paper => self.settle(&tied, settings.c, job)?,
            };
            tally = committee.add(&added)?;
            remaining.retain(|gene| !added.contains(gene));
            let [tied, added] =
                [tied, added].map(|places| places.iter().map(|&j| self.genes[j]).collect());
            levels.push(Level { tied, added, tally });
        }
        Ok(levels)
    }

    /// The tied genes whose weights in the L1-norm SVM lie above the largest gap.
    fn settle(&self, tied: &[usize], c: f64, job: &Job) -> Result<Vec<usize>> {
        if tied.len() == 1 {
            return Ok(tied.to_vec());
        }
        let values = self.values.select(Axis(1), tied);
        let weights = l1::fit(values.view(), &self.signs, c, job)?.weights;
        let heavy = above_largest_gap(&weights).into_iter();
        Ok(heavy.map(|place| tied[place]).collect())
    }
}

/// The candidates that share the best tally, if that is better than `present`.
fn best_candidates(
    committee: &mut Committee,
    remaining: &mut [usize],
    present: Tally,
    job: &Job,
) -> Result<Vec<usize>> {
    // The order changes no result. A good candidate met early lets the rest be dismissed cheaply.
    remaining.sort_by_cached_key(|&gene| committee.promise(gene));
    let (mut best, mut tied) = (present, Vec::new());
    for &gene in remaining.iter() {
        job.check()?;
        match committee.trial(gene, best)? {
            Some(tally) if tally < best => (best, tied) = (tally, vec![gene]),
            Some(tally) if tally < present => tied.push(gene),
            _ => {}
        }
    }
    tied.sort_unstable();
    Ok(tied)
}

/// Positions of the weights, by falling size, down to the largest gap between two sizes. Ties go
/// to the earlier position and the earlier gap, so equal weights leave the first alone.
fn above_largest_gap(weights: &[f64]) -> Vec<usize> {
    let size = |place: usize| weights[place].abs();
    let mut order: Vec<usize> = (0..weights.len()).collect();
    order.sort_by(|&a, &b| size(b).total_cmp(&size(a)));
    let gap = |kept: usize| size(order[kept - 1]) - size(order[kept]);
    let kept = (1..order.len()).min_by(|&a, &b| gap(b).total_cmp(&gap(a)));
    order.truncate(kept.unwrap_or(1));
    order
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_cut_lies_at_the_largest_gap() {
        assert_eq!(above_largest_gap(&[0.1, -0.9, 0.0, 0.8]), [1, 3]);
        assert_eq!(above_largest_gap(&[1.0, 2.0, 0.0]), [1]);
        assert_eq!(above_largest_gap(&[0.0, 0.0, 0.0]), [0]);
    }
}
