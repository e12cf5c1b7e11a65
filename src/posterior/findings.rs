//! What the model says of each sample, of each column and of the study.

use super::repairs::Repair;
use super::sheet::{Cell, Sheet};

/// What became of a sample, or of one of its cells.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Verdict {
    /// Nothing speaks against it.
    Ok,
    /// It may be wrong, but is more probably right.
    Ambiguous,
    /// It is more probably wrong than right, or is part of one of two repairs that tie.
    Mislabelled,
    /// Its measurement failed. Only [`detect`](crate::detect()) says so.
    Outlier,
    /// It was not judged.
    #[default]
    Unassessed,
}

/// A verdict, with the probability of an error behind it.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Judgement {
    /// The verdict.
    pub verdict: Verdict,
    /// `None` where it was not judged.
    pub probability: Option<f64>,
}

/// What was found for one sample in one column.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct CellFindings {
    /// On this cell alone.
    pub judgement: Judgement,
    /// Its level in the most probable sheet.
    pub believed: Cell,
    /// The likeliest level but the recorded one.
    pub rival: Cell,
    /// Its place on the line from its recorded level (0) to the rival (1).
    pub position: Option<f64>,
    /// Its probability, also in a column that could not be checked. Higher is more suspicious.
    pub score: Option<f64>,
    /// Whether it was left out of this column: it has no cell, or is alone at its level.
    pub is_unseen: bool,
}

/// Whether a column could be checked, and if not, why.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Standing {
    /// Expression predicts it.
    Checked,
    /// Expression predicts it no better than chance might.
    NoSignal,
    /// It fits markers or genotypes no better than chance: it is out of order.
    OutOfOrder,
    /// Fewer than two of its levels have two samples.
    #[default]
    TooFew,
}

/// What was found for one column.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct ColumnFindings {
    /// Whether it could be checked.
    pub standing: Standing,
    /// The batch columns that were not removed, as they cannot be told from this one.
    pub confounded: Vec<usize>,
    /// The mean over its levels of the share of samples that fit the recorded one best.
    pub accuracy: Option<f64>,
    /// The share of exchanges in it that it alone would catch.
    pub caught_share: Option<f64>,
    /// One for each sample.
    pub cells: Vec<CellFindings>,
}

/// What the model found.
#[derive(Clone, Debug, PartialEq)]
pub struct Posterior {
    /// On each sample as a whole.
    pub samples: Vec<Judgement>,
    /// One for each column of the sheet.
    pub columns: Vec<ColumnFindings>,
    /// The most probable first.
    pub repairs: Vec<Repair>,
    /// The share of exchanges, between unlike rows of one batch, in which both would be named.
    pub caught_share: f64,
    /// Whether expression shows each batch column.
    pub batches_shown: Vec<bool>,
}

impl Posterior {
    pub(super) fn blank(sheet: &Sheet, samples: usize) -> Self {
        let column = ColumnFindings {
            cells: vec![CellFindings::default(); samples],
            ..Default::default()
        };
        Self {
            samples: vec![Judgement::default(); samples],
            columns: vec![column; sheet.columns.len()],
            repairs: Vec::new(),
            caught_share: 0.0,
            batches_shown: vec![false; sheet.batches.len()],
        }
    }
}
