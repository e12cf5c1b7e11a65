//! The evidence from one search to the next.

use std::sync::Arc;

use rayon::prelude::*;

use super::constants::Constants;
use super::evidence::adjustment::{Adjustment, Strengths};
use super::evidence::bank::Banks;
use super::evidence::column::Evidence;
use super::inference::state::Known;
use super::sheet::{Cell, Sheet};
use super::tubes::Tubes;
use crate::error::Result;
use crate::threads::Job;

/// The evidence on each column, kept from one search to the next where it still holds.
pub struct Rounds<'a> {
    banks: Banks<'a>,
    strengths: &'a Strengths<'a>,
    constants: &'a Constants,
    job: &'a Job,
    pub levels: Vec<usize>,
    pub active: Vec<usize>,
    pub believed: Vec<Vec<Cell>>,
    pub evidence: Vec<Evidence>,
    pub recorded: Vec<Arc<Known>>,
    /// What each column's evidence was built from.
    pub built: Vec<Option<(Adjustment, Vec<Cell>)>>,
}

impl<'a> Rounds<'a> {
    pub fn new(
        tubes: &Tubes,
        banks: Banks<'a>,
        strengths: &'a Strengths,
        constants: &'a Constants,
        job: &'a Job,
    ) -> Self {
        let (columns, levels): (_, Vec<usize>) = (
            &tubes.sheet.columns,
            tubes.levels.iter().map(Vec::len).collect(),
        );
        let believed: Vec<Vec<Cell>> = columns.iter().map(|each| each.cells.clone()).collect();
        let evidence: Vec<Evidence> = believed
            .iter()
            .zip(&levels)
            .map(|(cells, &levels)| Evidence::none(cells.clone(), levels))
            .collect();
        Self {
            active: (0..columns.len())
                .filter(|&at| columns[at].can_be_judged())
                .collect(),
            recorded: evidence
                .iter()
                .map(|each| Known::new(each.fit(each.recorded.clone(), None, constants)))
                .collect(),
            built: vec![None; columns.len()],
            banks,
            strengths,
            constants,
            job,
            levels,
            believed,
            evidence,
        }
    }

    pub fn evidence_for(
        &self,
        sheet: &Sheet,
        at: usize,
        adjustment: &Adjustment,
        believed: (&[Cell], bool),
    ) -> Result<Evidence> {
        self.banks
            .evidence(sheet, at, self.levels[at], adjustment, believed, self.job)
    }

    pub fn build(&mut self, sheet: &Sheet) -> Result<()> {
        let adjustments =
            self.strengths
                .adjustments(sheet, &self.active, &self.believed, self.job)?;
        let columns = || self.active.iter().copied().zip(&adjustments);
        let by_kernels = columns().filter(|(at, _)| sheet.columns[*at].table().is_none());
        self.banks.provide(
            by_kernels.map(|each| each.1).collect(),
            self.strengths,
            sheet,
            self.job,
        )?;
        let is_stale = |&(at, adjustment): &(usize, &Adjustment)| {
            self.built[at]
                .as_ref()
                .is_none_or(|built| built.0 != *adjustment || built.1 != self.believed[at])
        };
        let build = |(at, adjustment): (usize, &Adjustment)| {
            let evidence = self.evidence_for(
                sheet,
                at,
                adjustment,
                (
                    &self.believed[at],
                    self.believed[at] != sheet.columns[at].cells,
                ),
            )?;
            let known = Known::new(evidence.fit(evidence.recorded.clone(), None, self.constants));
            Ok((at, adjustment.clone(), evidence, known))
        };
        let stale: Vec<_> = columns().filter(is_stale).collect();
        for (at, mut adjustment, evidence, known) in stale
            .into_par_iter()
            .map(build)
            .collect::<Result<Vec<_>>>()?
        {
            adjustment
                .confounded
                .retain(|_| sheet.columns[at].table().is_none());
            (self.evidence[at], self.recorded[at]) = (evidence, known);
            self.built[at] = Some((adjustment, self.believed[at].clone()));
        }
        Ok(())
    }
}
