//! Mixtures and poor replicates, where nothing that the model found explains them.

use rustc_hash::{FxHashMap, FxHashSet};

use super::{Flag, FlagKind, Prepared, Suggested, complete_records, replicated};
use crate::checks::{self, Screening};
use crate::error::Result;
use crate::numeric::groups::members;
use crate::numeric::kernels::median;
use crate::posterior::{Cell, Kind, Posterior, Role, SURE, Sheet, Standing, Verdict};
use crate::prepare::Scale;
use crate::threads::Job;

/// A sample that is named, and lies this far towards another group, is of that group.
const MOSTLY_OTHER: f64 = 0.75;
/// A label divides the groups further if this share of the samples keeps a replicate.
const REPLICATED: f64 = 0.8;
/// A poor replicate's squared distance to its nearest sample, over the usual one in its group.
const ALONE: f64 = 1.5;

/// The labels that make the groups: of those that could be checked and the main ones, or else the
/// likeliest, as many as leave most samples replicates.
pub fn grouping(sheet: &Sheet, posterior: &Posterior) -> Vec<usize> {
    let labels = || (0..sheet.columns.len()).filter(|&at| sheet.columns[at].role == Role::Label);
    let is_checked = |&at: &usize| posterior.columns[at].standing == Standing::Checked;
    let mut candidates: Vec<usize> = labels().filter(is_checked).collect();
    candidates.extend(labels().filter(|at| sheet.columns[*at].is_main && !is_checked(at)));
    if candidates.is_empty() {
        candidates.extend(labels().next());
    }
    let usable = sheet.tubes.iter().flatten().count() as f64;
    let mut groups = vec![Some(0); sheet.tubes.len()];
    candidates.retain(|&at| {
        let finer = complete_records(&[&groups, &sheet.columns[at].cells], groups.len());
        let is_kept = replicated(finer.iter().copied()).0 as f64 >= REPLICATED * usable;
        if is_kept {
            groups = finer;
        }
        is_kept
    });
    candidates
}

/// The groups of replicates, beside what the model made of their samples.
pub struct Groups<'a> {
    sheet: &'a Sheet,
    posterior: &'a Posterior,
    labels: &'a [usize],
    codes: Vec<Cell>,
}

impl<'a> Groups<'a> {
    pub fn new(sheet: &'a Sheet, posterior: &'a Posterior, labels: &'a [usize]) -> Self {
        let cells = Vec::from_iter(labels.iter().map(|&at| &sheet.columns[at].cells[..]));
        Self {
            sheet,
            posterior,
            labels,
            codes: complete_records(&cells, sheet.tubes.len()),
        }
    }

    /// Adds the mixtures, poor replicates and foreign genes to the `flags` of screening.
    pub fn compare(
        &self,
        prepared: &Prepared,
        screening: &Screening,
        flags: &mut Vec<Flag>,
        job: &Job,
    ) -> Result<()> {
        if self.labels.is_empty() {
            return Ok(());
        }
        let is_isolated = |sample: usize| {
            screening.failures[sample].is_some_and(|(kind, _)| kind == FlagKind::Isolated)
        };
        let is_compared = |sample: usize| self.sheet.tubes[sample].is_some() || is_isolated(sample);
        let groups = self
            .codes
            .iter()
            .enumerate()
            .map(|(at, code)| code.filter(|_| is_compared(at)));
        let groups: Vec<Cell> = groups.collect();
        let verdicts = self.posterior.samples.iter().map(|whole| whole.verdict);
        let named: Vec<bool> = verdicts
            .map(|verdict| verdict == Verdict::Mislabelled)
            .collect();
        let found = checks::against_replicates(
            prepared.values.view(),
            &screening.variances,
            (prepared.plan.is_sign_known).then_some(&prepared.alignment.to_amounts[..]),
            &groups,
            &named,
            prepared.plan.scale == Scale::Beta,
            job,
        )?;
        let (moved, is_beside_replicates) = (self.moved_tubes(), self.beside_replicates());
        let is_checked = self.posterior.columns[self.labels[0]].standing == Standing::Checked;
        let nearest = |rows: &Vec<usize>| {
            median(rows.iter().filter_map(|&at| Some(screening.nearest[at]?.1)))
        };
        let usual_nearest =
            &Vec::from_iter(members(self.codes.iter().copied()).iter().map(nearest));
        let mut mixed = FxHashSet::default();
        for (sample, mixture) in found.mixtures.iter().enumerate() {
            if let Some(mixture) = mixture {
                let positions = self
                    .labels
                    .iter()
                    .filter_map(|&at| self.posterior.columns[at].cells[sample].position);
                if named[sample]
                    && (positions.fold(mixture.share, f64::max) >= MOSTLY_OTHER
                        || moved.contains(&self.sheet.tubes[sample]))
                {
                    continue;
                }
                mixed.insert(sample);
                flags.push(Flag {
                    suggested: mixture
                        .source
                        .map_or(Suggested::Group(mixture.member), Suggested::Sample),
                    ..Flag::measured(sample, FlagKind::Mixture, mixture.share)
                });
            } else if let Some(times) = found.poor[sample]
                && is_checked
                && is_beside_replicates[sample]
                && !is_isolated(sample)
                && self.is_alone(sample, screening, usual_nearest)
            {
                flags.push(Flag::measured(sample, FlagKind::PoorReplicate, times));
            } else if let Some((_, genes)) = found.foreign.as_ref().filter(|own| own.0 == sample) {
                flags.push(Flag {
                    genes: genes
                        .iter()
                        .map(|&gene| prepared.plan.genes[gene])
                        .collect(),
                    ..Flag::measured(sample, FlagKind::ForeignGenes, genes.len() as f64)
                });
            }
        }
        // A mixture lies between the groups, which is why it has no near neighbour.
        flags.retain(|flag| !(flag.kind == FlagKind::Isolated && mixed.contains(&flag.sample)));
        Ok(())
    }

    /// Whether a sample's nearest is further than is usual in its group, unless that is another lane
    /// of its tube. Samples that are far from their group together have a cause, and are not poor.
    fn is_alone(&self, sample: usize, screening: &Screening, usual_nearest: &[f64]) -> bool {
        let both = screening.nearest[sample].zip(self.codes[sample]);
        both.is_some_and(|((other, distance), group)| {
            self.sheet.tubes[other] == self.sheet.tubes[sample]
                || distance > ALONE * usual_nearest[group]
        })
    }

    /// The tubes that surely stand under another's name.
    fn moved_tubes(&self) -> FxHashSet<Cell> {
        let repairs = self.posterior.repairs.iter();
        let sure =
            repairs.filter(|repair| repair.kind != Kind::Relabel && repair.probability > SURE);
        let changes = sure.flat_map(|repair| &repair.changes);
        changes.map(|change| self.sheet.tubes[change.1]).collect()
    }

    /// Whether each sample was measured with half of its group. It is rightly far from replicates
    /// in another batch.
    fn beside_replicates(&self) -> Vec<bool> {
        let shown = self.sheet.batches.iter().zip(&self.posterior.batches_shown);
        let batches: Vec<_> = shown
            .filter(|(_, is_shown)| **is_shown)
            .map(|(b, _)| &b.levels)
            .collect();
        let place = |sample: usize| {
            (
                self.codes[sample],
                Vec::from_iter(batches.iter().map(|levels| levels[sample])),
            )
        };
        let (mut in_group, mut in_batch) = (FxHashMap::default(), FxHashMap::default());
        for (sample, code) in self.codes.iter().enumerate() {
            *in_group.entry(code).or_insert(0) += 1;
            *in_batch.entry(place(sample)).or_insert(0) += 1;
        }
        let codes = self.codes.iter().enumerate();
        codes
            .map(|(sample, code)| 2 * in_batch[&place(sample)] >= in_group[code])
            .collect()
    }
}
