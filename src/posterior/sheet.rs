//! What is recorded about the samples, as codes.

use std::sync::Arc;

use ndarray::Array2;

use super::tables::{Known, Pairs};
use crate::error::{Result, require};
use crate::numeric::groups::codes;

/// A level of a column, counted from 0, or `None` where nothing is recorded.
pub type Cell = Option<usize>;

/// What a column holds, and so how expression is weighed against it.
#[derive(Clone, Debug, PartialEq)]
pub enum Role {
    /// Classes.
    Label,
    /// Classes that expression may rightly contradict, such as response. They only help to tell
    /// which rows were exchanged.
    Outcome,
    /// Who each sample came from.
    Subject,
    /// Levels in rising order, such as ages.
    Number,
    /// Classes with known markers, such as sex. The table is samples x classes, and holds the
    /// log likelihood of each sample under each class.
    Marked(Arc<Array2<f32>>),
    /// A further assay, in which each sample's cell is its own position. The table is samples x
    /// (samples + 1): the log likelihood ratio that the sample is the specimen behind each of the
    /// assay's entries, and last that the entry under its name is another's.
    Assay(Arc<Array2<f32>>),
}

/// One column of the sheet.
#[derive(Clone, Debug)]
pub struct Column {
    /// What it holds.
    pub role: Role,
    /// One for each sample.
    pub cells: Vec<Cell>,
    /// Sets of its classes that have something in common, as `Dex` and `Alb_Dex` have.
    pub parts: Vec<Vec<usize>>,
    /// Whether to set it aside unless expression predicts it, as for a column nobody asked about.
    pub optional: bool,
    /// Whether the study is about it.
    pub is_main: bool,
    /// What markers or an earlier study say of its classes.
    pub known: Vec<Known>,
    /// Who is who, for a subject column or a further assay.
    pub pairs: Option<Pairs>,
}

impl Column {
    /// A column of classes that is to be checked.
    pub fn label(cells: impl IntoIterator<Item = Cell>) -> Self {
        let cells = cells.into_iter().collect();
        Self {
            role: Role::Label,
            cells,
            parts: Vec::new(),
            optional: false,
            is_main: true,
            known: Vec::new(),
            pairs: None,
        }
    }

    pub(super) fn table(&self) -> Option<&Arc<Array2<f32>>> {
        match &self.role {
            Role::Marked(table) | Role::Assay(table) => Some(table),
            _ => None,
        }
    }

    /// Whether it has markers, or two levels to tell apart.
    pub(super) fn can_be_judged(&self) -> bool {
        let mut levels = self.cells.iter().flatten();
        self.table().is_some()
            || levels
                .next()
                .is_some_and(|first| levels.any(|other| other != first))
    }

    pub(super) fn is_assay(&self) -> bool {
        matches!(self.role, Role::Assay(_))
    }
}

/// A column that describes the measurements, and so is taken to be right.
#[derive(Clone, Debug)]
pub struct Batch {
    /// Each sample's level.
    pub levels: Vec<usize>,
    /// Whether to pass over it unless expression shows it, as for a column nobody asked about.
    pub optional: bool,
}

/// The design of a study.
#[derive(Clone, Debug, Default)]
pub struct Sheet {
    /// What describes the specimens, and so may be wrong.
    pub columns: Vec<Column>,
    /// What describes the measurements.
    pub batches: Vec<Batch>,
    /// Samples with one code are technical replicates, and are judged as one. A sample without a
    /// code is left out. If this is empty, each sample is a tube of its own.
    pub tubes: Vec<Cell>,
    /// Sequences of samples, such as the rows of a file, in which stretches may have slipped.
    pub orders: Vec<Vec<usize>>,
    /// For each way to turn a plate round, the pairs of samples that it would exchange.
    pub turns: Vec<Vec<(usize, usize)>>,
    /// The share of labels believed to be wrong, above 0 and below 0.5.
    pub expected_error_rate: Option<f64>,
}

impl Sheet {
    /// A code for each combination of levels in the batch columns that `counts` accepts.
    pub(super) fn strata(&self, counts: impl Fn(usize, &Batch) -> bool) -> Vec<usize> {
        let batches: Vec<_> = self
            .batches
            .iter()
            .enumerate()
            .filter(|(at, each)| counts(*at, each))
            .collect();
        let rows = 0..self.columns.first().map_or(0, |column| column.cells.len());
        codes(rows.map(|row| {
            batches
                .iter()
                .map(|(_, each)| each.levels[row])
                .collect::<Vec<_>>()
        }))
    }

    /// Refuses a sheet that does not describe this many samples.
    pub(crate) fn require_fit(&self, samples: usize) -> Result<()> {
        let fits = |cells: &[Cell], levels: usize| {
            cells.len() == samples && cells.iter().flatten().all(|&level| level < levels)
        };
        for column in &self.columns {
            let fit = match &column.role {
                Role::Marked(table) => {
                    table.nrows() == samples && fits(&column.cells, table.ncols())
                }
                Role::Assay(table) => {
                    table.dim() == (samples, samples + 1) && fits(&column.cells, samples)
                }
                _ => fits(&column.cells, samples),
            };
            require!(
                fit,
                "each column needs a cell for each of the {samples} samples, counted from 0"
            );
        }
        let turned = self.turns.iter().flatten().flat_map(|&(a, b)| [a, b]);
        let listed = self
            .orders
            .iter()
            .chain(self.batches.iter().map(|batch| &batch.levels))
            .flatten()
            .copied();
        require!(
            (self.tubes.is_empty() || fits(&self.tubes, samples))
                && self
                    .batches
                    .iter()
                    .all(|batch| batch.levels.len() == samples)
                && listed.chain(turned).all(|at| at < samples),
            "the tubes, batches, orders and turns must refer to the {samples} samples"
        );
        require!(
            self.expected_error_rate
                .is_none_or(|rate| rate > 0.0 && rate < 0.5),
            "the expected error rate must lie above 0 and below 0.5"
        );
        Ok(())
    }
}
