//! What the table says once the sheet is judged: who matches nobody, and which subjects are one.

use rustc_hash::FxHashMap;

use super::Identity;
use super::pairs::{entry, ordered};
use crate::detect::{Flag, FlagKind, Suggested};
use crate::numeric::groups::members;
use crate::posterior::{Cell, Posterior};

/// A sample whose subject is wrong with this probability speaks for no subject.
const DOUBTFUL: f64 = 0.3;
/// Two subjects are one individual if this share of the pairs between them are alike.
const ALIKE: f64 = 0.75;
/// From this log ratio, a sample is not of a subject, and from minus it, it may be of another.
const UNLIKE: f64 = -2.0;
/// From this log ratio a sample is not of its subject, whatever else is wrong with the sheet.
const FOREIGN: f64 = -10.0;

/// A sample's mean log ratio with the samples of its recorded subject, and of the best other one.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Likeness {
    /// There is none for a subject's only sample.
    pub own: Option<f64>,
    /// The other subject's code, and the ratio.
    pub other: Option<(usize, f64)>,
}

impl Identity {
    /// For each sample that was compared, by the recorded subjects. Without any, it is empty.
    pub fn likeness(&self) -> Vec<Option<Likeness>> {
        let groups = members(self.subjects.iter().copied());
        let of_sample = |sample: usize| self.likeness_of(sample, &self.subjects, &groups);
        let samples = self.column.map_or(0, |_| self.subjects.len());
        (0..samples).map(of_sample).collect()
    }

    fn likeness_of(
        &self,
        sample: usize,
        subjects: &[Cell],
        groups: &[Vec<usize>],
    ) -> Option<Likeness> {
        let list = Some(&self.pairs.listed[sample]).filter(|list| !list.is_empty())?;
        let mean = |subject: usize| {
            let others = groups
                .get(subject)?
                .iter()
                .filter(|&&other| other != sample);
            let ratios = others.map(|&other| f64::from(entry(&self.pairs, sample, other)));
            let (sum, count) =
                ratios.fold((0.0, 0.0), |(sum, count), ratio| (sum + ratio, count + 1.0));
            (count > 0.0).then(|| sum / count)
        };
        let (own, unlisted) = (self.subjects[sample], self.pairs.unlisted[sample]);
        let mut excess: FxHashMap<usize, f32> = FxHashMap::default();
        for &(other, ratio) in list {
            if let Some(subject) = subjects[other].filter(|&subject| Some(subject) != own) {
                *excess.entry(subject).or_default() +=
                    (ratio - unlisted) / groups[subject].len() as f32;
            }
        }
        let best = excess
            .into_iter()
            .max_by(|a, b| a.1.total_cmp(&b.1).then(b.0.cmp(&a.0)));
        Some(Likeness {
            own: own.and_then(mean),
            other: best.and_then(|(subject, _)| Some((subject, mean(subject)?))),
        })
    }

    /// Adds the subjects that are one individual and the samples that match nobody to the model's
    /// flags. A wrong subject that no other one could replace becomes such a sample.
    pub fn flag(&self, posterior: &Posterior, flags: &mut Vec<Flag>) {
        let is_doubtful = |sample: usize| {
            let probability = posterior.samples[sample].probability;
            probability.is_some_and(|probability| probability > DOUBTFUL)
        };
        let trusted = self.subjects.iter().enumerate();
        let trusted: Vec<Cell> = trusted
            .map(|(at, s)| s.filter(|_| !is_doubtful(at)))
            .collect();
        let groups = members(trusted.iter().copied());
        flags.extend(self.same_individuals(&trusted, &groups));
        let Some(column) = self.column else { return };

        let is_lone = |sample: usize| {
            let list = &self.pairs.listed[sample];
            list.iter().all(|&(_, ratio)| f64::from(ratio) < -UNLIKE)
        };
        let recorded = members(self.subjects.iter().copied());
        let own = |sample: usize| self.likeness_of(sample, &self.subjects, &recorded)?.own;
        let mut is_named = vec![false; self.subjects.len()];
        for flag in flags.iter_mut().filter(|flag| flag.column == Some(column)) {
            is_named[flag.sample] |= flag.kind.is_mismatch();
            let is_unlike = || own(flag.sample).is_some_and(|own| own < UNLIKE);
            if flag.kind == FlagKind::Subject && is_lone(flag.sample) && is_unlike() {
                (flag.kind, flag.suggested) = (FlagKind::NoMatch, Suggested::Nothing);
            }
        }
        // Where most samples match nobody the column is out of order, which is one finding.
        let unnamed = (0..is_named.len()).filter(|&sample| !is_named[sample] && is_lone(sample));
        let foreign =
            Vec::from_iter(unnamed.filter(|&at| own(at).is_some_and(|own| own < FOREIGN)));
        if 2 * foreign.len() <= self.subjects.iter().flatten().count() {
            flags.retain(|flag| {
                flag.kind != FlagKind::Possible || foreign.binary_search(&flag.sample).is_err()
            });
            flags.extend(foreign.into_iter().map(|sample| Flag {
                column: Some(column),
                ..Flag::new(sample, FlagKind::NoMatch)
            }));
        }
    }

    /// Where most subjects share a genotype, that is the design: twins, inbred animals or one line.
    fn same_individuals(&self, subjects: &[Cell], groups: &[Vec<usize>]) -> Vec<Flag> {
        let mut counts: FxHashMap<(usize, usize), f64> = FxHashMap::default();
        for &(a, b) in &self.alike {
            if let Some((a, b)) = subjects[a].zip(subjects[b]).filter(|(a, b)| a != b) {
                *counts.entry(ordered(a, b)).or_default() += 1.0;
            }
        }
        let is_compared = |sample: &&usize| {
            !self.pairs.listed[**sample].is_empty() || self.pairs.unlisted[**sample] < 0.0
        };
        let sizes = Vec::from_iter(
            groups
                .iter()
                .map(|own| own.iter().filter(is_compared).count()),
        );
        let mut twins: Vec<Cell> = vec![None; groups.len()];
        for ((a, b), count) in counts {
            if count >= ALIKE * (sizes[a] * sizes[b]) as f64 {
                for (own, other) in [(a, b), (b, a)] {
                    twins[own] = Some(twins[own].map_or(other, |twin| twin.min(other)));
                }
            }
        }
        if 2 * twins.iter().flatten().count() > sizes.iter().filter(|&&size| size > 0).count() {
            return Vec::new();
        }
        let flag = |(sample, subject): (usize, &Cell)| {
            let twin = twins[(*subject)?]?;
            Some(Flag {
                column: self.column,
                suggested: self
                    .column
                    .map_or(Suggested::Sample(twin), |_| Suggested::Class(twin)),
                ..Flag::new(sample, FlagKind::SameIndividual)
            })
        };
        subjects.iter().enumerate().filter_map(flag).collect()
    }
}
