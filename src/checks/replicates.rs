//! Each sample against the others of its group.

use ndarray::ArrayView2;

use super::foreign::foreign_genes;
use super::mixtures::{Mixture, mixtures};
use super::poor::poor;
use crate::error::{Result, require};
use crate::numeric::groups::members;
use crate::numeric::kernels::largest;
use crate::numeric::rows::Rows;
use crate::threads::Job;

/// The most variable genes are compared: this many, and from this many samples this many.
const GENES: usize = 2048;
const LARGE_STUDY: (usize, usize) = (10_000, 512);

/// What [`against_replicates`] found.
#[derive(Clone, Debug, PartialEq)]
pub struct Replicates {
    /// What each sample is mixed with.
    pub mixtures: Vec<Option<Mixture>>,
    /// For each that agrees poorly with its group: its distance, as a multiple of the usual one.
    pub poor: Vec<Option<f64>>,
    /// The one sample in which a few genes are far too high, and those genes, the highest first.
    pub foreign: Option<(usize, Vec<usize>)>,
}

/// The genes that are compared in a study of this many samples.
pub(super) fn compared_genes(samples: usize) -> usize {
    if samples < LARGE_STUDY.0 {
        GENES
    } else {
        LARGE_STUDY.1
    }
}

/// Compares each sample with its group in `groups`. The groups are described without the `suspects`.
///
/// `values` are on a log2 scale, unless they are `linear`. `to_amounts` undoes their alignment, and
/// is missing where it is not known whether a high value is a large amount.
pub fn against_replicates(
    values: ArrayView2<f32>,
    variances: &[f64],
    to_amounts: Option<&[[f32; 2]]>,
    groups: &[Option<usize>],
    suspects: &[bool],
    linear: bool,
    job: &Job,
) -> Result<Replicates> {
    let all = Rows::new(&values)?;
    let samples = all.len();
    require!(
        [
            groups.len(),
            suspects.len(),
            to_amounts.map_or(samples, <[_]>::len)
        ] == [samples; 3]
            && variances.len() == all.genes()
            && groups.iter().flatten().all(|&group| group < samples),
        "each of the {samples} samples needs a group, numbered from 0"
    );
    job.install(|| {
        let mut x = all.columns(&largest(variances, compared_genes(samples)));
        let groups = members(groups.iter().copied());
        let clean = |rows: &Vec<usize>| rows.iter().copied().filter(|&at| !suspects[at]).collect();
        let clean: Vec<Vec<usize>> = groups.iter().map(clean).collect();
        let mut found = Replicates {
            poor: poor(&x, &clean),
            mixtures: vec![None; samples],
            foreign: None,
        };
        if let Some(to_amounts) = to_amounts {
            for (mut row, &[slope, intercept]) in x.outer_iter_mut().zip(to_amounts) {
                row.mapv_inplace(|value| slope * value + intercept);
            }
            found.mixtures = mixtures(&x, &groups, suspects, linear, job)?;
            found.foreign = foreign_genes(&all, &clean, job)?;
        }
        Ok(found)
    })
}
