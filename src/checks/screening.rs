//! The pass over the samples that finds duplicates and failures, and maps the rest.

use ndarray::ArrayView2;

use super::duplicates;
use super::failures::{self, Failure};
use super::map::{Map, map};
use super::neighbours::{Neighbours, Sketch};
use super::records::{Factor, Records, require_factors};
use super::replicates::compared_genes;
use crate::detect::{Flag, FlagKind, Suggested};
use crate::error::{Result, require};
use crate::numeric::groups::{codes, linked, members};
use crate::numeric::kernels::pass_bytes;
use crate::numeric::rows::Rows;
use crate::threads::Job;

/// What [`screen`] found, for each sample.
#[derive(Clone, Debug, PartialEq)]
pub struct Screening {
    /// The first sample of its set of duplicates, which is itself when it has none.
    pub duplicates: Vec<usize>,
    /// How it failed, if it did.
    pub failures: Vec<Option<Failure>>,
    /// Whether it is a specimen that did not fail.
    usable: Vec<bool>,
    /// The sample that it resembles most, and their squared distance.
    pub nearest: Vec<Option<(usize, f64)>>,
    /// The principal components of the most variable genes.
    pub map: Map,
    /// Each gene's variance among the samples that have a profile.
    pub variances: Vec<f64>,
}

/// Finds duplicates and failed samples, and maps the samples. `values` is samples x genes.
pub fn screen(values: ArrayView2<f32>, records: &Records, job: &Job) -> Result<Screening> {
    let all = Rows::new(&values)?;
    let samples = all.len();
    require_factors(&records.factors, samples)?;
    require!(
        records.observed.len() == samples
            && records.controls.len() == samples
            && records.depths.iter().all(|each| each.len() == samples),
        "the records must have one entry for each of the {samples} samples"
    );
    job.install(|| {
        let measured =
            all.keeping(|sample| records.observed[sample] > 0.0 && !records.controls[sample]);
        require!(
            measured.len() > 0,
            "every sample is empty, or is a pool or a blank"
        );
        let mut moments = measured.moments(job)?;
        let empty = |&is_control: &bool| (!is_control).then_some((FlagKind::Empty, 0.0));
        let mut failures: Vec<_> = records.controls.iter().map(empty).collect();
        for (&sample, failure) in measured.samples().iter().zip(failures::without_profile(
            &measured, &moments, records, job,
        )?) {
            failures[sample] = failure;
        }
        let usable = all.keeping(|sample| failures[sample].is_none() && !records.controls[sample]);
        if usable.len() < measured.len() {
            moments = usable.moments(job)?;
        }
        let sketch = Sketch::new(&usable, &moments);
        let points = sketch.of(&usable);
        let neighbours = Neighbours::new(&usable, points.view(), job)?;
        let sets = duplicates::find(&usable, &neighbours, &moments, records, job)?;
        let isolated =
            failures::isolated(&usable, points.view(), &neighbours, &sets, records, job)?;
        let (mut duplicates, mut nearest): (Vec<usize>, _) =
            ((0..samples).collect(), vec![None; samples]);
        for (at, &sample) in usable.samples().iter().enumerate() {
            duplicates[sample] = usable.samples()[sets[at]];
            nearest[sample] = neighbours.lists[at]
                .first()
                .map(|near| (usable.samples()[near.at], near.on_all));
            failures[sample] = isolated[at];
        }
        let is_usable = |sample: usize| failures[sample].is_none() && !records.controls[sample];
        let usable: Vec<bool> = (0..samples).map(is_usable).collect();
        let map = map(sketch.of(&all), usable.clone(), job)?;
        Ok(Screening {
            duplicates,
            failures,
            usable,
            nearest,
            map,
            variances: moments.variances(),
        })
    })
}

/// About the most memory that the checks need: the genes' moments, and three copies of the sketch or
/// of the genes on which replicates are compared.
pub fn screening_bytes(samples: usize, genes: usize) -> usize {
    pass_bytes(samples, genes, 20) + 3 * 4 * samples * genes.min(compared_genes(samples))
}

impl Screening {
    /// Whether a sample is a specimen that did not fail.
    pub fn is_usable(&self, sample: usize) -> bool {
        self.usable[sample]
    }

    /// The failures and the duplicates. Each duplicate names another, as nothing tells which is the
    /// original. The samples of one `declared` tube are alike on purpose.
    pub fn flags(&self, declared: &[Option<usize>]) -> Vec<Flag> {
        let failed = |(sample, failure): (usize, &Option<Failure>)| {
            failure.map(|(kind, measure)| Flag::measured(sample, kind, measure))
        };
        let mut flags: Vec<Flag> = self
            .failures
            .iter()
            .enumerate()
            .filter_map(failed)
            .collect();
        let are_apart =
            |a: usize, b: usize| a != b && (declared.is_empty() || declared[a] != declared[b]);
        for set in members(self.duplicates.iter().copied().map(Some)) {
            flags.extend(set.iter().filter_map(|&sample| {
                let &other = set.iter().find(|&&other| are_apart(sample, other))?;
                Some(Flag {
                    suggested: Suggested::Sample(other),
                    ..Flag::new(sample, FlagKind::Duplicate)
                })
            }));
        }
        flags
    }

    /// The tubes to judge, given those that were `declared`, if any, and the sheet's `columns`.
    ///
    /// Failed samples and controls get none. Duplicates with one record are one tube, so that they cannot vouch
    /// for each other. A lane that resembles another tube, where the others do not, stands alone.
    pub fn tubes(&self, declared: &[Option<usize>], columns: &[&[Option<usize>]]) -> Factor {
        let samples = self.failures.len();
        let groups = members(declared.iter().copied());
        let lanes: Vec<usize> = groups
            .iter()
            .filter(|each| each.len() > 1)
            .flatten()
            .copied()
            .collect();
        let strays = |&sample: &usize| {
            self.nearest[sample].is_some_and(|(other, _)| declared[other] != declared[sample])
        };
        let are_tight = 4 * lanes.iter().filter(|&each| strays(each)).count() < lanes.len();
        let together = groups.iter().flat_map(|group| {
            let kept: Vec<usize> = group
                .iter()
                .copied()
                .filter(|each| !(are_tight && strays(each)))
                .collect();
            kept.clone().into_iter().zip(kept.into_iter().skip(1))
        });
        let pairs = self.duplicates.iter().copied().enumerate().chain(together);
        let agreeing = pairs.filter(|&(a, b)| columns.iter().all(|cells| cells[a] == cells[b]));
        let is_judged =
            |sample: usize| self.usable[sample] && declared.get(sample).is_none_or(Option::is_some);
        let tubes = codes(linked(samples, agreeing)).into_iter().enumerate();
        tubes
            .map(|(sample, tube)| is_judged(sample).then_some(tube))
            .collect()
    }
}
