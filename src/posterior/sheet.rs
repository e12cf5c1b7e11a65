//! What is recorded about the samples, as codes.

use std::sync::Arc;

use super::tables::{Known, Pairs};
use crate::error::{Result, require};

/// A level of a column, counted from 0, or `None` where nothing is recorded.
pub type Cell = Option<usize>;

/// What a column holds, and so how expression is weighed against it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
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
    /// Classes that are judged by [`Column::known`] alone, such as sex.
    Marked,
    /// A further assay. Each sample's cell is its own position, or none where the assay lacks it.
    Assay,
}

impl Role {
    /// Whether its table is learnt from the study.
    pub(super) fn is_learnt(self) -> bool {
        matches!(self, Self::Label | Self::Outcome | Self::Number)
    }

    /// Whether it may name a sample by itself.
    pub(super) fn decides(self) -> bool {
        !matches!(self, Self::Outcome | Self::Number)
    }
}

/// One column of the sheet.
#[derive(Clone, Debug)]
pub struct Column {
    /// What it holds.
    pub role: Role,
    /// One for each sample.
    pub cells: Vec<Cell>,
    /// Whether to set it aside unless expression predicts it, as for a column nobody asked about.
    pub optional: bool,
    /// Whether the study is about it.
    pub is_main: bool,
    /// What markers or an earlier study say of its classes.
    pub known: Vec<Known>,
    /// Who is who, for a subject column or a further assay.
    pub pairs: Option<Arc<Pairs>>,
}

impl Column {
    /// A column of classes that is to be checked.
    pub fn label(cells: impl IntoIterator<Item = Cell>) -> Self {
        let cells = cells.into_iter().collect();
        Self {
            role: Role::Label,
            cells,
            optional: false,
            is_main: true,
            known: Vec::new(),
            pairs: None,
        }
    }

    /// Whether something is known of it, or it has two levels to tell apart.
    pub(super) fn can_be_judged(&self) -> bool {
        let levels = self.cells.iter().flatten();
        let varies = |first| levels.clone().any(|other| other != first);
        let is_learnt = self.role.is_learnt() || self.role == Role::Subject;
        let has_tables = !self.known.is_empty() || self.pairs.is_some();
        levels
            .clone()
            .next()
            .is_some_and(|first| has_tables || is_learnt && varies(first))
    }

    /// Whether evidence that needs no learning can settle its cells.
    pub(super) fn is_trusted(&self) -> bool {
        self.known.iter().any(Known::is_trusted)
            || self.pairs.as_ref().is_some_and(|pairs| pairs.is_known)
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
    /// The columns that `is_wanted` accepts.
    pub(super) fn positions(&self, is_wanted: impl Fn(&Column) -> bool) -> Vec<usize> {
        (0..self.columns.len())
            .filter(|&at| is_wanted(&self.columns[at]))
            .collect()
    }

    /// The subject column.
    pub(super) fn subjects(&self) -> Option<usize> {
        self.columns
            .iter()
            .position(|column| column.role == Role::Subject)
    }

    /// Refuses a sheet that does not describe this many samples.
    pub(crate) fn require_fit(&self, samples: usize) -> Result<()> {
        let fits = |cells: &[Cell], levels: usize| {
            cells.len() == samples && cells.iter().flatten().all(|&level| level < levels)
        };
        for column in &self.columns {
            let classes = column
                .known
                .first()
                .map_or(samples, |known| known.table.ncols());
            let is_whole = |known: &Known| {
                known.table.dim() == (samples, classes)
                    && known.table.iter().all(|each| each.is_finite())
            };
            require!(
                fits(&column.cells, classes)
                    && column.known.iter().all(is_whole)
                    && column.pairs.iter().all(|pairs| pairs.fit(samples)),
                "each column and its tables need a cell for each of the {samples} samples, counted from 0"
            );
            require!(
                column.known.is_empty()
                    || matches!(column.role, Role::Label | Role::Outcome | Role::Marked),
                "only a column of classes can have known tables"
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
