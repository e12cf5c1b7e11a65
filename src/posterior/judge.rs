//! The model from start to end: the evidence, the search, and the verdicts.

use ndarray::ArrayView2;

use super::constants::Constants;
use super::errors::event::Event;
use super::errors::prior::Prior;
use super::evidence::adjustment::Strengths;
use super::evidence::bank::Banks;
use super::evidence::genes::rank;
use super::inference::columns::{loose_columns, predicted};
use super::inference::search::explain;
use super::inference::state::{Model, Sheets};
use super::rounds::Rounds;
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
        // adjust for and to choose genes by. It is repeated until no column drops out.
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
            let afresh = |at: usize, cells: &[Cell]| {
                let (adjustment, _) = rounds.built[at].as_ref().expect("it is in play");
                rounds.evidence_for(&sheet, at, adjustment, (cells, false))
            };
            let model = Model {
                afresh: &afresh,
                sheet: &sheet,
                evidence,
                levels,
                active,
                prior: &prior,
                constants,
                job,
            };
            let sheets = Sheets::new(&model, rounds.recorded.clone());
            let found = explain(&sheets, start.as_deref(), true)?;
            let predicted = predicted(&sheets, &found);
            let kept: Vec<usize> = active
                .iter()
                .copied()
                .filter(|&at| predicted[at] || !sheet.columns[at].optional)
                .collect();
            if kept == *active && (start.is_some() || found.best.events.is_empty()) {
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

/// About the most memory that [`judge`] needs beside its input.
pub fn working_bytes(samples: usize, genes: usize) -> usize {
    let (genes, rank) = (genes.min(MAX_GENES), samples.min(genes).min(rank(samples)));
    // The gathered genes and the most variable of them, then each view's components: as they are
    // found, in the view and in its family.
    samples * (4 * (genes + genes.min(1000)) + 8 * 12 * rank) + 64 * genes
}
