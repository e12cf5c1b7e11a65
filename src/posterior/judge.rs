//! The model from start to end: the evidence, the search, and the verdicts.

use std::sync::Arc;

use ndarray::ArrayView2;
use rayon::prelude::*;

use super::constants::Constants;
use super::errors::event::{Accident, Event};
use super::errors::prior::Prior;
use super::evidence::bank::{self, banks, shown_batches};
use super::evidence::column::Evidence;
use super::evidence::genes::RANK;
use super::inference::search::{Explanation, explain};
use super::inference::state::{Known, Model, Sheets};
use super::sheet::{Cell, Role, Sheet};
use super::tubes::{MAX_GENES, Tubes};
use super::verdicts::{self, Posterior};
use crate::error::{Result, require_finite};
use crate::numeric::rows::Rows;
use crate::threads::Job;

/// Judges `sheet` against `values`, which are samples x genes, normalised and in row-major order.
///
/// Nothing in the result depends on the number of threads, or on the order of the samples outside
/// [`Sheet::orders`].
pub fn judge(
    values: ArrayView2<f32>,
    sheet: &Sheet,
    constants: &Constants,
    job: &Job,
) -> Result<Posterior> {
    let all = Rows::new(&values)?;
    sheet.require_fit(all.len())?;
    job.install(|| {
        let mut tubes = Tubes::new(&all, sheet, job)?;
        if tubes.samples.len() < 2 || sheet.columns.is_empty() {
            return Ok(Posterior::blank(sheet, all.len()));
        }
        require_finite(tubes.values.view())?;
        let shown = shown_batches(&tubes.values, &tubes.sheet, constants, job)?;
        tubes
            .sheet
            .batches
            .iter_mut()
            .zip(&shown)
            .for_each(|(batch, shown)| batch.optional &= !shown);
        let banks = banks(
            std::mem::take(&mut tubes.values),
            &tubes.sheet,
            &shown,
            constants,
            job,
        )?;
        let (sheet, levels) = (
            &tubes.sheet,
            tubes.levels.iter().map(Vec::len).collect::<Vec<_>>(),
        );
        let build = |column: usize, believed: &[Cell]| -> Result<(Evidence, Arc<Known>)> {
            let given = &sheet.columns[column];
            let evidence = bank::evidence(
                given,
                levels[column],
                banks[column].as_deref(),
                believed,
                constants,
                job,
            )?;
            let known = Known::new(evidence.fit(given.cells.clone(), None, constants));
            Ok((evidence, known))
        };
        let first = sheet
            .columns
            .par_iter()
            .enumerate()
            .map(|(at, column)| build(at, &column.cells));
        let (mut evidence, mut recorded): (Vec<_>, Vec<_>) =
            first.collect::<Result<Vec<_>>>()?.into_iter().unzip();
        let has_evidence = |&at: &usize| {
            banks[at].is_some()
                || matches!(sheet.columns[at].role, Role::Marked(_) | Role::Assay(_))
        };
        let mut active: Vec<usize> = (0..levels.len()).filter(has_evidence).collect();

        // The first search shows which columns expression predicts, and gives better labels to
        // choose genes by. If either changes anything, a second search decides.
        let mut start: Option<Vec<Event>> = None;
        loop {
            let prior = Prior::new(sheet, &active, &levels, constants);
            let model = Model {
                sheet,
                evidence: &evidence,
                levels: &levels,
                active: &active,
                prior,
                constants,
                job,
            };
            let sheets = Sheets::new(&model, recorded.clone());
            let found = explain(&sheets, start.as_deref().unwrap_or_default(), true)?;
            let predicted: Vec<bool> = (0..levels.len())
                .map(|at| is_predicted(&sheets, &found, at))
                .collect();
            let kept: Vec<usize> = active
                .iter()
                .copied()
                .filter(|&at| predicted[at] || !sheet.columns[at].optional)
                .collect();
            if start.is_some() || (kept == active && found.best.events.is_empty()) {
                let posterior =
                    verdicts::read(&sheets, &found, &predicted, &tubes, &banks, all.len())?;
                return Ok(Posterior {
                    batches_shown: shown,
                    ..posterior
                });
            }
            let narrowed = |event: &Event| Event {
                columns: event
                    .columns
                    .iter()
                    .copied()
                    .filter(|at| kept.contains(at))
                    .collect(),
                ..event.clone()
            };
            start = Some(found.best.events.iter().map(narrowed).collect());
            let changed = kept
                .par_iter()
                .filter(|&&at| found.best.cells(at) != sheet.columns[at].cells);
            let rebuilt = changed.map(|&at| Ok((at, build(at, found.best.cells(at))?)));
            for (at, column) in rebuilt.collect::<Result<Vec<_>>>()? {
                (evidence[at], recorded[at]) = column;
            }
            active = kept;
        }
    })
}

/// Whether the evidence for a column is strong, once it has paid for the events in it alone.
fn is_predicted(sheets: &Sheets, found: &Explanation, column: usize) -> bool {
    let model = sheets.model;
    if matches!(model.role(column), Role::Marked(_) | Role::Assay(_)) {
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
    model.active.contains(&column) && evidence > model.constants.extra[6]
}

/// About the most memory that [`judge`] needs beside its input.
pub fn working_bytes(samples: usize, genes: usize) -> usize {
    let (genes, rank) = (genes.min(MAX_GENES), samples.min(genes).min(RANK));
    // The gathered genes and the most variable of them, then each view's components: as they are
    // found, in the view and in its family.
    samples * (4 * (genes + genes.min(1000)) + 8 * 12 * rank) + 64 * genes
}
