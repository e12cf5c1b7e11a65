//! The binding of the default detector.

use std::sync::Arc;

use numpy::{PyArray2, PyReadonlyArray2};
use pyo3::prelude::*;
use pyo3::types::PyDict;

use super::codes::{Codes, Floats, Integers, from_codes, from_positions, to_codes, to_floats};
use super::constants;
use super::runtime::Runtime;
use crate::posterior::{self, Judgement, Kind, Place};

#[pyclass(
    eq,
    frozen,
    hash,
    from_py_object,
    module = "labelsift._core",
    rename_all = "SCREAMING_SNAKE_CASE"
)]
#[derive(Clone, Copy, PartialEq, Hash)]
enum ColumnKind {
    Label,
    Outcome,
    Subject,
    Number,
    Marked,
    Assay,
}

#[pyclass(
    eq,
    frozen,
    hash,
    module = "labelsift._core",
    rename_all = "SCREAMING_SNAKE_CASE"
)]
#[derive(Clone, Copy, PartialEq, Hash)]
enum Standing {
    Checked,
    NoSignal,
    OtherSplit,
    OutOfOrder,
    TooFew,
}

#[pyclass(
    eq,
    frozen,
    hash,
    module = "labelsift._core",
    rename_all = "SCREAMING_SNAKE_CASE"
)]
#[derive(Clone, Copy, PartialEq, Hash)]
enum Verdict {
    Ok,
    Ambiguous,
    Mislabelled,
    Unassessed,
}

#[pyclass(
    eq,
    frozen,
    hash,
    module = "labelsift._core",
    rename_all = "SCREAMING_SNAKE_CASE"
)]
#[derive(Clone, Copy, PartialEq, Hash)]
enum Accident {
    Exchange,
    Relabel,
    Shift,
    Reversal,
    Turn,
    Recode,
}

/// The Rust side of `labelsift.detectors._posterior.CodedColumn`.
#[derive(FromPyObject)]
struct Column<'py> {
    kind: ColumnKind,
    codes: Codes<'py>,
    table: Option<PyReadonlyArray2<'py, f32>>,
    parts: Vec<Vec<usize>>,
    optional: bool,
}

/// The Rust side of `labelsift.detectors._posterior.CodedSheet`.
#[derive(FromPyObject)]
struct Sheet<'py> {
    columns: Vec<Column<'py>>,
    batches: Vec<(Codes<'py>, bool)>,
    tubes: Codes<'py>,
    orders: Vec<Codes<'py>>,
    turns: Vec<Vec<(usize, usize)>>,
    expected_error_rate: Option<f64>,
}

impl From<&Column<'_>> for posterior::Column {
    fn from(column: &Column) -> Self {
        let table = || {
            Arc::new(
                column
                    .table
                    .as_ref()
                    .map(|table| table.as_array().to_owned())
                    .unwrap_or_default(),
            )
        };
        let role = match column.kind {
            ColumnKind::Label => posterior::Role::Label,
            ColumnKind::Outcome => posterior::Role::Outcome,
            ColumnKind::Subject => posterior::Role::Subject,
            ColumnKind::Number => posterior::Role::Number,
            ColumnKind::Marked => posterior::Role::Marked(table()),
            ColumnKind::Assay => posterior::Role::Assay(table()),
        };
        Self {
            role,
            cells: from_codes(&column.codes),
            parts: column.parts.clone(),
            optional: column.optional,
            ..Self::label([])
        }
    }
}

#[pyclass(frozen, get_all, module = "labelsift._core")]
struct ColumnFindings {
    standing: Standing,
    confounded: Vec<usize>,
    accuracy: Option<f64>,
    caught_share: Option<f64>,
    verdicts: Vec<Verdict>,
    probabilities: Floats,
    believed: Integers,
    rivals: Integers,
    positions: Floats,
    scores: Floats,
    unseen: Integers,
}

#[pyclass(frozen, get_all, module = "labelsift._core")]
#[derive(Clone)]
struct Repair {
    accident: Accident,
    in_any_order: bool,
    by: isize,
    turn: Option<usize>,
    /// The order, and the first and last sample.
    stretch: Option<(usize, usize, usize)>,
    batch: Option<usize>,
    subject: Option<usize>,
    columns: Vec<usize>,
    sources: Vec<(usize, usize)>,
    changes: Vec<(usize, usize, Option<usize>)>,
    probability: f64,
    alternatives: Vec<Repair>,
}

impl From<posterior::Repair> for Repair {
    fn from(repair: posterior::Repair) -> Self {
        let (accident, by, turn) = match repair.kind {
            Kind::Exchange { .. } => (Accident::Exchange, 0, None),
            Kind::Relabel => (Accident::Relabel, 0, None),
            Kind::Shift { by } => (Accident::Shift, by, None),
            Kind::Reversal => (Accident::Reversal, 0, None),
            Kind::Turn(turn) => (Accident::Turn, 0, Some(turn)),
            Kind::Recode => (Accident::Recode, 0, None),
        };
        let (stretch, batch, subject) = match repair.place {
            Some(Place::Stretch(order, first, last)) => (Some((order, first, last)), None, None),
            Some(Place::Batch(column, _)) => (None, Some(column), None),
            Some(Place::Subject(column, _)) => (None, None, Some(column)),
            None => (None, None, None),
        };
        Self {
            in_any_order: repair.kind == Kind::Exchange { in_any_order: true },
            accident,
            by,
            turn,
            stretch,
            batch,
            subject,
            columns: repair.columns,
            sources: repair.sources,
            changes: repair.changes,
            probability: repair.probability,
            alternatives: repair.alternatives.into_iter().map(Self::from).collect(),
        }
    }
}

#[pyclass(frozen, get_all, module = "labelsift._core")]
struct Posterior {
    verdicts: Vec<Verdict>,
    probabilities: Floats,
    columns: Vec<Py<ColumnFindings>>,
    repairs: Vec<Repair>,
    caught_share: f64,
    batches_shown: Vec<bool>,
}

fn judgements(py: Python, all: impl Iterator<Item = Judgement> + Clone) -> (Vec<Verdict>, Floats) {
    let verdict = |each: Judgement| match each.verdict {
        posterior::Verdict::Ok => Verdict::Ok,
        posterior::Verdict::Ambiguous => Verdict::Ambiguous,
        posterior::Verdict::Mislabelled => Verdict::Mislabelled,
        posterior::Verdict::Unassessed => Verdict::Unassessed,
    };
    (
        all.clone().map(verdict).collect(),
        to_floats(py, all.map(|each| each.probability)),
    )
}

fn column_findings(py: Python, column: posterior::ColumnFindings) -> PyResult<Py<ColumnFindings>> {
    let cells = || column.cells.iter();
    let (verdicts, probabilities) = judgements(py, cells().map(|cell| cell.judgement));
    let findings = ColumnFindings {
        standing: match column.standing {
            posterior::Standing::Checked => Standing::Checked,
            posterior::Standing::NoSignal => Standing::NoSignal,
            posterior::Standing::OtherSplit => Standing::OtherSplit,
            posterior::Standing::OutOfOrder => Standing::OutOfOrder,
            posterior::Standing::TooFew => Standing::TooFew,
        },
        verdicts,
        probabilities,
        believed: to_codes(py, cells().map(|cell| cell.believed)),
        rivals: to_codes(py, cells().map(|cell| cell.rival)),
        positions: to_floats(py, cells().map(|cell| cell.position)),
        scores: to_floats(py, cells().map(|cell| cell.score)),
        unseen: to_codes(
            py,
            cells()
                .enumerate()
                .filter(|(_, cell)| cell.is_unseen)
                .map(|(at, _)| Some(at)),
        ),
        confounded: column.confounded,
        accuracy: column.accuracy,
        caught_share: column.caught_share,
    };
    Py::new(py, findings)
}

#[pyfunction]
#[pyo3(signature = (values, variances, sheet, runtime, constants = None))]
fn judge(
    py: Python,
    values: PyReadonlyArray2<f32>,
    variances: numpy::PyReadonlyArray1<f64>,
    sheet: Sheet,
    runtime: Runtime,
    constants: Option<&Bound<PyDict>>,
) -> PyResult<Posterior> {
    let variances = variances.as_array().to_vec();
    let constants = constants
        .map(constants::changed)
        .transpose()?
        .unwrap_or_default();
    let sheet = posterior::Sheet {
        columns: sheet.columns.iter().map(Into::into).collect(),
        batches: sheet
            .batches
            .iter()
            .map(|(levels, optional)| posterior::Batch {
                levels: from_positions(levels),
                optional: *optional,
            })
            .collect(),
        tubes: from_codes(&sheet.tubes),
        orders: sheet.orders.iter().map(from_positions).collect(),
        turns: sheet.turns,
        expected_error_rate: sheet.expected_error_rate,
    };
    let values = values.as_array();
    let found = runtime.run(py, |job| {
        posterior::judge(values, &variances, &sheet, &constants, job)
    })?;
    let (verdicts, probabilities) = judgements(py, found.samples.iter().copied());
    Ok(Posterior {
        verdicts,
        probabilities,
        columns: found
            .columns
            .into_iter()
            .map(|each| column_findings(py, each))
            .collect::<PyResult<_>>()?,
        repairs: found.repairs.into_iter().map(Repair::from).collect(),
        caught_share: found.caught_share,
        batches_shown: found.batches_shown,
    })
}

#[pyclass(frozen, get_all, module = "labelsift._core")]
struct Link {
    table: Py<PyArray2<f32>>,
    owners: Integers,
    own: Floats,
    other: Floats,
}

#[pyfunction]
fn link_assay(
    py: Python,
    values: PyReadonlyArray2<f32>,
    assay: PyReadonlyArray2<f32>,
    entries: Codes,
    shared: (Codes, Codes),
    tubes: Codes,
    runtime: Runtime,
) -> PyResult<Option<Link>> {
    let shared = from_positions(&shared.0)
        .into_iter()
        .zip(from_positions(&shared.1))
        .collect();
    let assay = crate::identity::Assay {
        values: assay.as_array(),
        entries: from_codes(&entries),
        shared,
    };
    let (values, tubes) = (values.as_array(), from_codes(&tubes));
    let found = runtime.run(py, |job| crate::identity::link(values, &assay, &tubes, job))?;
    Ok(found.map(|link| Link {
        own: to_floats(py, link.matches.iter().map(|each| Some((*each)?[0]))),
        other: to_floats(py, link.matches.iter().map(|each| Some((*each)?[1]))),
        table: PyArray2::from_owned_array(py, link.table).unbind(),
        owners: to_codes(py, link.owners),
    }))
}

#[pyfunction]
fn posterior_bytes(samples: usize, genes: usize) -> usize {
    posterior::working_bytes(samples, genes)
}

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add("MODEL_GENES", posterior::MAX_GENES)?;
    module.add("SURE", posterior::SURE)?;
    module.add_class::<ColumnKind>()?;
    module.add_class::<Standing>()?;
    module.add_class::<Verdict>()?;
    module.add_class::<Accident>()?;
    module.add_class::<ColumnFindings>()?;
    module.add_class::<Repair>()?;
    module.add_class::<Posterior>()?;
    module.add_function(wrap_pyfunction!(posterior_bytes, module)?)?;
    module.add_class::<Link>()?;
    module.add_function(wrap_pyfunction!(link_assay, module)?)?;
    module.add_function(wrap_pyfunction!(constants::default_constants, module)?)?;
    module.add_function(wrap_pyfunction!(judge, module)?)
}
