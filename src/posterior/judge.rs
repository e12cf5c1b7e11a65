//! The model from start to end: the evidence, the search, and the verdicts.

use std::sync::Arc;

use ndarray::ArrayView2;
use rayon::prelude::*;

use super::constants::Constants;
use super::errors::event::{Accident, Event};
use super::errors::prior::Prior;
use super::evidence::adjustment::{Adjustment, Strengths};
use super::evidence::bank::Banks;
use super::evidence::column::Evidence;
use super::evidence::genes::rank;
use super::evidence::wilks::STRONG;
use super::inference::search::{Explanation, explain};
use super::inference::state::{Known, Model, Sheets};
use super::sheet::{Cell, Role, Sheet};
use super::tubes::{MAX_GENES, Tubes};
use super::verdicts::{self, Posterior};
use crate::error::{Result, require, require_finite};
use crate::numeric::rows::Rows;
use crate::threads::Job;

/// Judges `sheet` against `values`, which are samples x genes, normalised and in row-major order.
/// The genes with the largest `variances` are read.
///
/// Nothing in the result depends on the number of threads, or on the order of the samples outside
/// [`Sheet::orders`].
pub fn judge(
    values: ArrayView2<f32>,
    variances: &[f64],
    sheet: &Sheet,
    constants: &Constants,
    job: &Job,
) -> Result<Posterior> {
    let all = Rows::new(&values)?;
    sheet.require_fit(all.len())?;
    require!(variances.len() == all.genes(), "each gene needs a variance");
    job.install(|| {
        let mut tubes = Tubes::new(&all, variances, sheet);
        if tubes.samples.len() < 2 || sheet.columns.is_empty() {
            return Ok(Posterior::blank(sheet, all.len()));
        }
        require_finite(tubes.values.view())?;
        let strengths = Strengths::new(&tubes.values, &tubes.sheet, constants, job)?;
        for (batch, shown) in tubes.sheet.batches.iter_mut().zip(&strengths.batches_shown) {
            batch.optional &= !shown;
        }
        let by_kernels = tubes
            .sheet
            .columns
            .iter()
            .zip(&tubes.levels)
            .filter(|each| each.0.table().is_none());
        let rank = rank(by_kernels.map(|each| each.1.len()).max().unwrap_or(0));
        let mut rounds = Rounds::new(
            &tubes,
            Banks::new(&tubes.values, rank, constants),
            &strengths,
            constants,
            job,
        );
        // The first search shows which columns expression predicts, and gives better cells to
        // adjust for and to choose genes by. If that changes anything, a second search decides.
        let (mut sheet, mut start) = (tubes.sheet.clone(), None);
        loop {
            rounds.build(&sheet)?;
            let prior = Prior::new(&sheet, &rounds.active, &rounds.levels, constants);
            let Rounds {
                evidence,
                levels,
                active,
                ..
            } = &rounds;
            let model = Model {
                sheet: &sheet,
                evidence,
                levels,
                active,
                prior,
                constants,
                job,
            };
            let sheets = Sheets::new(&model, rounds.recorded.clone());
            let found = explain(&sheets, start.as_deref(), true)?;
            let predicted: Vec<bool> = (0..levels.len())
                .map(|at| is_predicted(&sheets, &found, at))
                .collect();
            let kept: Vec<usize> = active
                .iter()
                .copied()
                .filter(|&at| predicted[at] || !sheet.columns[at].optional)
                .collect();
            if start.is_some() || (kept == *active && found.best.events.is_empty()) {
                let mut posterior = verdicts::read(&sheets, &found, &predicted, &tubes, all.len())?;
                posterior.batches_shown = strengths.batches_shown.clone();
                for (column, built) in posterior.columns.iter_mut().zip(&rounds.built) {
                    column.confounded = built
                        .as_ref()
                        .map_or(Vec::new(), |built| built.0.confounded.clone());
                }
                return Ok(posterior);
            }
            let loose = loose_columns(&sheets, &found, &kept, &predicted);
            let narrowed = |event: &Event| Event {
                columns: event
                    .columns
                    .iter()
                    .copied()
                    .filter(|at| kept.contains(at))
                    .collect(),
                ..event.clone()
            };
            let events = found
                .best
                .events
                .iter()
                .filter(|each| !matches!(each.columns[..], [at] if loose.contains(&at)));
            let events: Vec<Event> = events.map(narrowed).collect();
            let mended = sheets.after(events.clone());
            let believed = (0..levels.len())
                .map(|at| mended.cells(at).to_vec())
                .collect();
            (rounds.active, rounds.believed, start) = (kept, believed, Some(events));
            loose
                .iter()
                .for_each(|&at| sheet.columns[at].role = Role::Outcome);
        }
    })
}

/// The evidence on each column, kept from one search to the next where it still holds.
struct Rounds<'a> {
    banks: Banks<'a>,
    strengths: &'a Strengths<'a>,
    constants: &'a Constants,
    job: &'a Job,
    levels: Vec<usize>,
    active: Vec<usize>,
    believed: Vec<Vec<Cell>>,
    evidence: Vec<Evidence>,
    recorded: Vec<Arc<Known>>,
    /// What each column's evidence was built from.
    built: Vec<Option<(Adjustment, Vec<Cell>)>>,
}

impl<'a> Rounds<'a> {
    fn new(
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

    fn build(&mut self, sheet: &Sheet) -> Result<()> {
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
            let evidence = self.banks.evidence(
                sheet,
                at,
                self.levels[at],
                adjustment,
                &self.believed[at],
                self.job,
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

/// Tubes are exchanged as a whole. So if one column that nobody asked about has many wrong cells
/// while another is sound, expression only follows it loosely, as it does a stage or a grade.
fn loose_columns(
    sheets: &Sheets,
    found: &Explanation,
    kept: &[usize],
    predicted: &[bool],
) -> Vec<usize> {
    /// The share of the rows that is many, and the fewest.
    const MANY: (f64, usize) = (0.05, 3);
    let columns = &sheets.model.sheet.columns;
    let is_loose = |&at: &usize| {
        let slips = found.best.slips_in(at);
        columns[at].optional
            && columns[at].role == Role::Label
            && slips >= MANY.1
            && slips as f64 > MANY.0 * sheets.model.rows() as f64
    };
    let (loose, sound): (Vec<usize>, Vec<usize>) = kept
        .iter()
        .copied()
        .filter(|&at| predicted[at])
        .partition(is_loose);
    // The first column is the likeliest label, and is never set aside.
    loose
        .into_iter()
        .filter(|&at| at > 0 && !sound.is_empty())
        .collect()
}

/// Whether the evidence for a column is strong, once it has paid for the events in it alone.
fn is_predicted(sheets: &Sheets, found: &Explanation, column: usize) -> bool {
    let model = sheets.model;
    if model.sheet.columns[column].table().is_some() {
        return true;
    }
    let is_own = |event: &&Event| match event.accident {
        Accident::Exchange(..) => false,
        _ => event.columns[..] == [column],
    };
    let own: Vec<Event> = found.best.events.iter().filter(is_own).cloned().collect();
    let (best, recorded) = (
        &found.best.columns[column].fit,
        &sheets.recorded.columns[column].fit,
    );
    let mended = best.evidence + best.sizes_prior - recorded.sizes_prior + sheets.prior(&own);
    let evidence = if found.split_otherwise.contains(&column) {
        recorded.evidence
    } else {
        mended.max(recorded.evidence)
    };
    model.active.contains(&column) && evidence > STRONG
}

/// About the most memory that [`judge`] needs beside its input.
pub fn working_bytes(samples: usize, genes: usize) -> usize {
    let (genes, rank) = (genes.min(MAX_GENES), samples.min(genes).min(rank(samples)));
    // The gathered genes and the most variable of them, then each view's components: as they are
    // found, in the view and in its family.
    samples * (4 * (genes + genes.min(1000)) + 8 * 12 * rank) + 64 * genes
}
