//! The sheet that the default detector takes, and what it finds in a column.

use pyo3::prelude::*;

use super::codes::{
    Codes, Floats, Integers, Words, from_codes, from_positions, to_codes, to_floats, to_words, word,
};
use crate::posterior::{self, Role};

/// One column of a [`Sheet`].
#[derive(FromPyObject)]
struct Column<'py> {
    role: String,
    codes: Codes<'py>,
    optional: bool,
    is_main: bool,
}

/// The Rust side of `labelsift.pipeline._prepare.Inputs.sheet`.
#[derive(FromPyObject)]
pub struct Sheet<'py> {
    columns: Vec<Column<'py>>,
    batches: Vec<(Codes<'py>, bool)>,
    tubes: Codes<'py>,
    orders: Vec<Codes<'py>>,
    turns: Vec<Vec<(usize, usize)>>,
    expected_error_rate: Option<f64>,
}

impl From<&Column<'_>> for posterior::Column {
    fn from(column: &Column) -> Self {
        let roles = [Role::Outcome, Role::Subject, Role::Number];
        let role = roles.into_iter().find(|role| word(role) == column.role);
        Self {
            role: role.unwrap_or(Role::Label),
            optional: column.optional,
            is_main: column.is_main,
            ..Self::label(from_codes(&column.codes))
        }
    }
}

impl From<&Sheet<'_>> for posterior::Sheet {
    fn from(sheet: &Sheet) -> Self {
        let batch = |(levels, optional): &(Codes, bool)| posterior::Batch {
            levels: from_positions(levels),
            optional: *optional,
        };
        Self {
            columns: sheet.columns.iter().map(Into::into).collect(),
            batches: sheet.batches.iter().map(batch).collect(),
            tubes: from_codes(&sheet.tubes),
            orders: sheet.orders.iter().map(from_positions).collect(),
            turns: sheet.turns.clone(),
            expected_error_rate: sheet.expected_error_rate,
        }
    }
}

#[derive(IntoPyObject)]
pub struct ColumnFindings {
    standing: String,
    confounded: Vec<usize>,
    accuracy: Option<f64>,
    caught_share: Option<f64>,
    verdicts: Words,
    probabilities: Floats,
    rivals: Integers,
    positions: Floats,
    scores: Floats,
    unseen: Vec<usize>,
}

pub fn column_findings(py: Python, column: &posterior::ColumnFindings) -> ColumnFindings {
    let cells = || column.cells.iter();
    ColumnFindings {
        standing: word(column.standing),
        confounded: column.confounded.clone(),
        accuracy: column.accuracy,
        caught_share: column.caught_share,
        verdicts: to_words(py, cells().map(|cell| cell.judgement.verdict)),
        probabilities: to_floats(py, cells().map(|cell| cell.judgement.probability)),
        rivals: to_codes(py, cells().map(|cell| cell.rival)),
        positions: to_floats(py, cells().map(|cell| cell.position)),
        scores: to_floats(py, cells().map(|cell| cell.score)),
        unseen: (0..column.cells.len())
            .filter(|&at| column.cells[at].is_unseen)
            .collect(),
    }
}

#[pyfunction]
fn posterior_bytes(samples: usize, genes: usize) -> usize {
    posterior::working_bytes(samples, genes)
}

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add("MODEL_GENES", posterior::MAX_GENES)?;
    module.add("SURE", posterior::SURE)?;
    module.add_function(wrap_pyfunction!(posterior_bytes, module)?)
}
