//! How many exchanges would have been caught: they are planted in the best sheet, and searched for.

use std::borrow::Cow;
use std::sync::Arc;

use rayon::prelude::*;

use super::decision::Decision;
use super::search::explain;
use super::state::{Known, Model, Sheets, State};
use crate::error::Result;
use crate::numeric::groups::members;
use crate::posterior::errors::event::{Accident, Event};
use crate::posterior::sheet::Role;

/// Pairs that are ranked by how plain their exchange would be, and those planted: evenly spaced in
/// that ranking, so that so few give the share to within a few points.
const RANKED: usize = 600;
const PLANTED: usize = 16;
/// Up to this many rows, two wrong ones spoil the choice of genes, so they are chosen again.
const FEW_ROWS: usize = 20;

/// The share of exchanges in `columns`, between rows of one batch that `are_unlike`, in which both
/// rows are named. It is 0 where there are no such rows.
pub fn caught_share(
    sheets: &Sheets,
    best: &State,
    columns: &Arc<[usize]>,
    are_unlike: impl Fn(usize, usize) -> bool,
) -> Result<f64> {
    let model = sheets.model;
    let mended = Sheets::new(model, best.columns.clone());
    let screens: Vec<_> = columns
        .iter()
        .map(|&at| (best.cells(at), sheets.screen(best, at)))
        .collect();
    let loss = |row: usize, other: usize| {
        screens
            .iter()
            .map(|(cells, screen)| screen.gain(row, cells[other]))
            .sum::<f32>()
    };
    // The row that fits the other's record better is the one that may be missed.
    let mut pairs: Vec<_> = pairs(sheets, are_unlike)
        .into_iter()
        .map(|(a, b)| (loss(a, b).max(loss(b, a)), a, b))
        .collect();
    pairs.sort_by(|a, b| a.0.total_cmp(&b.0));
    let count = pairs.len().min(PLANTED);
    let is_caught = |at: usize| {
        let (_, a, b) = pairs[(2 * at + 1) * pairs.len() / (2 * count)];
        let exchange = Event {
            accident: Accident::Exchange(a, b),
            columns: columns.clone(),
        };
        let mut known = mended.after(vec![exchange]).columns;
        let mut evidence = Cow::Borrowed(model.evidence);
        for &at in columns
            .iter()
            .filter(|&&at| model.rows() <= FEW_ROWS && *model.role(at) == Role::Label)
        {
            let cells = known[at].fit.cells.clone();
            if cells != best.cells(at) {
                evidence.to_mut()[at] = (model.afresh)(at, &cells)?;
                known[at] = Known::new(evidence[at].fit(cells, None, model.constants));
            }
        }
        let model = Model {
            evidence: &evidence,
            ..*model
        };
        let planted = Sheets::new(&model, known);
        if let Cow::Borrowed(_) = evidence {
            planted.remember(best);
        }
        let decision = Decision::new(&planted, &explain(&planted, None, false)?);
        Ok(usize::from(
            decision.rows[a].is_named && decision.rows[b].is_named,
        ))
    };
    // Where the hardest and a few others are all caught, so would the rest be.
    let (first, rest): (Vec<usize>, Vec<usize>) =
        (0..count).partition(|&at| at >= count * 3 / 4 || at % 8 == 2);
    let caught = |places: &[usize]| {
        places
            .par_iter()
            .map(|&at| is_caught(at))
            .sum::<Result<usize>>()
    };
    let of_first = caught(&first)?;
    let of_rest = if of_first == first.len() {
        rest.len()
    } else {
        caught(&rest)?
    };
    Ok((of_first + of_rest) as f64 / count.max(1) as f64)
}

/// All pairs of unlike rows within a batch, or a fixed draw from them where they are many.
fn pairs(sheets: &Sheets, are_unlike: impl Fn(usize, usize) -> bool) -> Vec<(usize, usize)> {
    let batch = sheets.model.sheet.strata(|_, batch| !batch.optional);
    let groups = members(batch.into_iter().map(Some));
    let all: usize = groups.iter().map(|group| group.len().pow(2) / 2).sum();
    let (mut random, mut pairs) = (fastrand::Rng::with_seed(0), Vec::new());
    for group in &groups {
        let size = group.len();
        if all <= 2 * RANKED {
            pairs.extend((0..size).flat_map(|b| (0..b).map(move |a| (group[a], group[b]))));
        } else {
            let draws = (RANKED * size * size).div_ceil(all);
            let mut draw = || group[random.u64(..size as u64) as usize];
            pairs.extend(
                (0..draws)
                    .map(|_| (draw(), draw()))
                    .map(|(a, b)| (a.min(b), a.max(b))),
            );
        }
    }
    pairs.retain(|&(a, b)| a != b && are_unlike(a, b));
    pairs
}
