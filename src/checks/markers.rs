//! The genes that speak most against a sample's label.

use ndarray::ArrayView2;
use rayon::prelude::*;

use super::records::{Factor, require_factors};
use crate::error::Result;
use crate::error::require;
use crate::numeric::groups::members;
use crate::numeric::kernels::{median, ranked};
use crate::numeric::rows::{Rows, squared_distance};
use crate::threads::Job;

/// The share of the median gene's variance added to each, so that no gene wins by luck.
const VARIANCE_FLOOR: f64 = 0.5;

/// One gene in which a sample is like another class and unlike its own.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Marker {
    /// The sample's row.
    pub sample: usize,
    /// The gene's column.
    pub gene: usize,
    /// The other class.
    pub rival: usize,
    /// The mean and standard deviation in the sample's own class.
    pub own: (f32, f32),
    /// The same in the other class.
    pub other: (f32, f32),
}

struct Class {
    size: f32,
    means: Vec<f32>,
    variances: Vec<f32>,
    floor: f32,
}

impl Class {
    fn new(rows: &Rows, job: &Job) -> Result<Self> {
        let (moments, size) = (rows.moments(job)?, rows.len() as f64);
        let unbiased = moments
            .variances()
            .into_iter()
            .map(|each| each * size / (size - 1.0).max(1.0));
        Ok(Self {
            size: size as f32,
            means: moments.means(),
            floor: (VARIANCE_FLOOR * median(unbiased.clone())) as f32,
            variances: unbiased.map(|each| each as f32).collect(),
        })
    }
}

/// Up to `count` markers for each suspect, strongest first.
///
/// A suspect is a row and the class it is thought to belong to; without one that has samples, the nearest other
/// class is taken. The classes are described without the suspects, as far as they have others.
pub fn markers(
    values: ArrayView2<f32>,
    labels: &Factor,
    suspects: &[(usize, Option<usize>)],
    count: usize,
    job: &Job,
) -> Result<Vec<Marker>> {
    let rows = Rows::new(&values)?;
    require_factors(std::slice::from_ref(labels), rows.len())?;
    let members = members(labels.iter().copied());
    let mut suspected = vec![false; rows.len()];
    for &(sample, _) in suspects {
        require!(
            labels.get(sample).is_some_and(Option::is_some),
            "suspect {sample} needs a label"
        );
        suspected[sample] = true;
    }
    let describe = |members: &Vec<usize>| {
        let all = members.iter().all(|&at| suspected[at]);
        Class::new(
            &rows.select(members.iter().copied().filter(|&at| all || !suspected[at])),
            job,
        )
    };
    job.install(|| {
        let classes: Vec<Class> = members.par_iter().map(describe).collect::<Result<_>>()?;
        let found = suspects.par_iter().map(|&(sample, rival)| {
            let (row, own) = (
                rows.row(sample),
                labels[sample].expect("suspects have labels"),
            );
            let rival = rival
                .filter(|&rival| rival != own && classes.get(rival).is_some_and(|c| c.size > 0.0))
                .or_else(|| nearest_other(row, own, &classes));
            let strongest = rival.map(|rival| {
                strongest(sample, row, &classes[own], (rival, &classes[rival]), count)
            });
            job.check().map(|()| strongest.unwrap_or_default())
        });
        Ok(found.collect::<Result<Vec<_>>>()?.concat())
    })
}

fn nearest_other(row: &[f32], own: usize, classes: &[Class]) -> Option<usize> {
    let others = (0..classes.len()).filter(|&class| class != own && classes[class].size > 0.0);
    let distances = others.map(|class| (squared_distance(row, &classes[class].means), class));
    distances
        .min_by(|a, b| a.0.total_cmp(&b.0))
        .map(|(_, class)| class)
}

/// Ranks genes by the log-likelihood ratio of the two classes. A value beyond the other class's
/// mean counts as that mean, so that one wild value is not taken for evidence.
fn strongest(
    sample: usize,
    row: &[f32],
    own: &Class,
    (rival, other): (usize, &Class),
    count: usize,
) -> Vec<Marker> {
    let floor = own.floor + other.floor + f32::EPSILON;
    let means = own.means.iter().zip(&other.means);
    let variances = own.variances.iter().zip(&other.variances);
    let evidence = row
        .iter()
        .zip(means)
        .zip(variances)
        .map(|((x, (own, other)), variances)| {
            let gap = other - own;
            let towards = ((x - own) * gap).min(gap * gap);
            f64::from((2.0 * towards - gap * gap) / (variances.0 + variances.1 + floor))
        });
    let evidence: Vec<f64> = evidence.collect();
    let mut genes = ranked(&evidence, count);
    genes.retain(|&gene| evidence[gene] > 0.0);
    let of = |class: &Class, gene: usize| (class.means[gene], class.variances[gene].sqrt());
    let marker = |gene| Marker {
        sample,
        gene,
        rival,
        own: of(own, gene),
        other: of(other, gene),
    };
    genes.into_iter().map(marker).collect()
}
