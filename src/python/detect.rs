//! The binding of [`crate::detect`].

use numpy::{PyArray1, PyArray2, PyReadonlyArray2};
use pyo3::IntoPyObjectExt;
use pyo3::prelude::*;
use pyo3::types::{PyDict, PyString};

use super::codes::{
    Codes, Floats, Integers, Words, from_codes, from_positions, to_codes, to_floats, to_positions,
    to_words, word,
};
use super::knowledge;
use super::posterior::{Sheet, column_findings};
use super::prepare::{Alignment, Matrix, PreparationPlan};
use super::runtime::Runtime;
use crate::detect::{self as core, Flag, Options, Side, Suggested, Unchecked};
use crate::identity;
use crate::posterior::{self, Kind, Place, Repair};

/// The Rust side of `labelsift.checks._assays.CodedAssay`.
#[derive(FromPyObject)]
struct Assay<'py> {
    values: PyReadonlyArray2<'py, f32>,
    entries: Codes<'py>,
    shared: (Codes<'py>, Codes<'py>),
    is_genotypes: bool,
}

/// The Rust side of `labelsift.pipeline._prepare.Inputs`.
#[derive(FromPyObject)]
struct Inputs<'py> {
    sheet: Sheet<'py>,
    controls: Codes<'py>,
    assays: Vec<Assay<'py>>,
    clues: super::identity::Clues<'py>,
    unchecked: Vec<(Codes<'py>, bool)>,
    other_labels: Vec<Codes<'py>>,
    known: knowledge::Inputs<'py>,
}

/// The fields of [`core::Findings`], of its posterior and of its screening, side by side.
#[derive(IntoPyObject)]
struct Findings<'py> {
    status: String,
    caught_share: f64,
    verdicts: Words,
    probabilities: Floats,
    columns: Vec<Bound<'py, PyAny>>,
    statuses: Vec<String>,
    batches_shown: Vec<bool>,
    flags: Vec<Bound<'py, PyAny>>,
    repairs: Vec<Bound<'py, PyDict>>,
    exchanged: Integers,
    fitting: Integers,
    impact: Vec<(usize, usize, usize, usize)>,
    follows: Vec<Vec<usize>>,
    grouped_by: Vec<usize>,
    tubes: Integers,
    matches: Vec<Option<(Floats, Floats)>>,
    likeness: Option<[Floats; 3]>,
    duplicates: Integers,
    coordinates: Bound<'py, PyArray2<f64>>,
    explained: Vec<f64>,
    values: Bound<'py, PyArray2<f32>>,
    alignment: Alignment,
    knowledge: knowledge::KnowledgeFindings,
}

#[pyfunction]
fn detect<'py>(
    py: Python<'py>,
    x: Matrix,
    plan: &PreparationPlan,
    inputs: Inputs,
    runtime: Runtime,
) -> PyResult<Findings<'py>> {
    let (source, sheet) = (x.source()?, posterior::Sheet::from(&inputs.sheet));
    let unchecked = |(codes, is_derived): &(Codes, bool)| Unchecked {
        cells: from_codes(codes),
        is_derived: *is_derived,
    };
    let options = Options {
        plan: Some(&plan.plan),
        controls: from_positions(&inputs.controls),
        assays: inputs.assays.iter().map(Assay::borrowed).collect(),
        clues: (&inputs.clues).into(),
        unchecked: inputs.unchecked.iter().map(unchecked).collect(),
        other_labels: inputs.other_labels.iter().map(from_codes).collect(),
        knowledge: inputs.known.borrowed()?,
    };
    let found = runtime.run(py, |job| core::detect(&source, &sheet, &options, job))?;
    let (posterior, screening) = (found.posterior, found.screening);
    let matches = |link: &identity::Link| {
        let side = |at: usize| to_floats(py, link.matches.iter().map(|both| Some((*both)?[at])));
        (side(0), side(1))
    };
    Ok(Findings {
        status: word(found.status),
        caught_share: posterior.caught_share,
        verdicts: to_words(py, posterior.samples.iter().map(|whole| whole.verdict)),
        probabilities: to_floats(py, posterior.samples.iter().map(|whole| whole.probability)),
        columns: (posterior.columns.iter())
            .map(|column| column_findings(py, column).into_bound_py_any(py))
            .collect::<PyResult<_>>()?,
        statuses: found.statuses.into_iter().map(word).collect(),
        batches_shown: posterior.batches_shown,
        flags: (found.flags.into_iter().map(|each| flag(py, each))).collect::<PyResult<_>>()?,
        repairs: (posterior.repairs.iter().zip(&found.sides))
            .map(|(each, sides)| repair(py, each, sides))
            .collect::<PyResult<_>>()?,
        exchanged: to_codes(py, found.partners.exchanged),
        fitting: to_codes(py, found.partners.fitting),
        impact: (found.impact.iter())
            .map(|i| (i.column, i.recorded, i.without_suspects, i.repaired))
            .collect(),
        follows: found.follows,
        grouped_by: found.grouped_by,
        tubes: to_codes(py, found.sheet.tubes),
        matches: found
            .links
            .iter()
            .map(|link| link.as_ref().map(matches))
            .collect(),
        likeness: super::identity::likeness(py, &found.likeness),
        duplicates: to_positions(py, &screening.duplicates),
        coordinates: PyArray2::from_owned_array(py, screening.map.coordinates),
        explained: screening.map.explained,
        values: PyArray2::from_owned_array(py, found.prepared.values),
        alignment: Alignment(found.prepared.alignment),
        knowledge: knowledge::findings(py, found.knowledge),
    })
}

impl Assay<'_> {
    fn borrowed(&self) -> identity::Assay<'_> {
        let (ours, theirs) = (
            from_positions(&self.shared.0),
            from_positions(&self.shared.1),
        );
        identity::Assay {
            values: self.values.as_array(),
            entries: from_codes(&self.entries),
            shared: ours.into_iter().zip(theirs).collect(),
            is_genotypes: self.is_genotypes,
        }
    }
}

/// Its fields in their order. What is suggested is a word for its kind, and a position or text.
fn flag(py: Python<'_>, flag: Flag) -> PyResult<Bound<'_, PyAny>> {
    let value = match &flag.suggested {
        Suggested::Nothing => py.None().into_bound(py),
        Suggested::Class(at) | Suggested::Sample(at) | Suggested::Group(at) => {
            at.into_bound_py_any(py)?
        }
        Suggested::Word(text) => PyString::new(py, text).into_any(),
    };
    let (kind, suggested) = (word(flag.kind), (word(&flag.suggested), value));
    (
        flag.sample,
        kind,
        flag.column,
        suggested,
        flag.probability,
        flag.measure,
        flag.is_tied,
        flag.genes,
    )
        .into_bound_py_any(py)
}

fn repair<'py>(
    py: Python<'py>,
    repair: &Repair,
    sides: &[Option<Side>],
) -> PyResult<Bound<'py, PyDict>> {
    let fields = PyDict::new(py);
    fields.set_item("kind", word(&repair.kind))?;
    match repair.kind {
        Kind::Exchange { in_any_order } => fields.set_item("in_any_order", in_any_order)?,
        Kind::Shift { by } => fields.set_item("by", by)?,
        Kind::Turn(turn) => fields.set_item("turn", turn)?,
        _ => {}
    }
    match repair.place {
        Some(Place::Stretch(order, first, last)) => {
            fields.set_item("stretch", (order, first, last))?
        }
        Some(Place::Batch(column, sample)) => fields.set_item("batch", (column, sample))?,
        Some(Place::Level(column, sample)) => fields.set_item("level", (column, sample))?,
        None => {}
    }
    fields.set_item("sources", &repair.sources)?;
    fields.set_item("changes", &repair.changes)?;
    fields.set_item("probability", repair.probability)?;
    fields.set_item("is_safe", repair.is_safe)?;
    fields.set_item("side", sides[0].map(word))?;
    let alternatives = repair.alternatives.iter().zip(&sides[1..]);
    let alternatives = alternatives.map(|(other, &side)| self::repair(py, other, &[side]));
    fields.set_item("alternatives", alternatives.collect::<PyResult<Vec<_>>>()?)?;
    Ok(fields)
}

/// [`core::Partners::fitting`], for the verdicts of a paper's method.
#[pyfunction]
fn fitting_rows(py: Python, recorded: Vec<Codes>, believed: Vec<Codes>) -> Py<PyArray1<i64>> {
    let cells = [recorded, believed].map(|all| Vec::from_iter(all.iter().map(from_codes)));
    let [recorded, believed] = cells
        .each_ref()
        .map(|all| Vec::from_iter(all.iter().map(Vec::as_slice)));
    let samples = cells.iter().flatten().map(Vec::len).min().unwrap_or(0);
    to_codes(
        py,
        core::partners(&recorded, &believed, &vec![None; samples]).fitting,
    )
}

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add("MOST", core::MOST)?;
    module.add("CLEAR_MATCH", identity::CLEAR)?;
    module.add_function(wrap_pyfunction!(fitting_rows, module)?)?;
    module.add_function(wrap_pyfunction!(detect, module)?)
}
