//! The binding through which `benches/train` and the tests reach the default detector's parts.

use numpy::{PyArray1, PyArray2, PyReadonlyArray1, PyReadonlyArray2, ToPyArray};
use pyo3::prelude::*;

use super::codes::{Codes, Integers, from_codes, from_positions, to_positions};
use super::runtime::Runtime;

use crate::posterior::training::{self, CARELESS_RATES, Networks, Rates};
use crate::posterior::{Batch, Column, Known, Role, Sheet};

/// One column's statistics in one round, and the ratios that the networks gave.
#[pyclass(frozen, get_all, module = "labelsift._core")]
struct Reading {
    classes: Integers,
    context: Py<PyArray1<f32>>,
    views: Py<PyArray2<f32>>,
    cells: Py<PyArray2<f32>>,
    own: Py<PyArray2<f32>>,
    ratios: Py<PyArray1<f32>>,
}

#[pyclass(frozen, module = "labelsift._core")]
struct Episode(training::Episode);

#[pymethods]
impl Episode {
    /// The loss and its gradient, for the ratios of a round's readings one after another.
    fn loss<'py>(
        &self,
        py: Python<'py>,
        ratios: PyReadonlyArray1<f32>,
    ) -> PyResult<(f64, Bound<'py, PyArray1<f32>>)> {
        let (loss, gradient) = self.0.loss(ratios.as_slice()?)?;
        Ok((loss, PyArray1::from_vec(py, gradient)))
    }
}

/// Each label is its recorded cells, its true cells and whether it is main.
#[pyfunction]
fn play_episode(
    py: Python,
    values: PyReadonlyArray2<f32>,
    labels: Vec<(Codes, Codes, bool)>,
    subjects: Option<Codes>,
    batches: Option<Codes>,
    weights: PyReadonlyArray1<f32>,
    runtime: Runtime,
) -> PyResult<(Episode, Vec<Vec<Reading>>)> {
    let label = |(cells, _, is_main): &(Codes, Codes, bool)| Column {
        is_main: *is_main,
        ..Column::label(from_codes(cells))
    };
    let subjects = subjects.map(|cells| Column {
        role: Role::Subject,
        is_main: false,
        ..Column::label(from_codes(&cells))
    });
    let truth = Vec::from_iter(labels.iter().map(|each| from_codes(&each.1)));
    let sheet = Sheet {
        columns: labels.iter().map(label).chain(subjects).collect(),
        batches: batches
            .iter()
            .map(|levels| Batch {
                levels: from_positions(levels),
                optional: false,
            })
            .collect(),
        ..Sheet::default()
    };
    let (values, weights) = (values.as_array(), weights.as_slice()?);
    let (episode, rounds) = runtime.run(py, |job| {
        training::play(values, &sheet, &truth, &Networks::new(weights)?, job)
    })?;
    let reading = |training::Reading { inputs, ratios }| Reading {
        classes: to_positions(py, inputs.classes.as_slice().expect("row-major")),
        context: inputs.context.to_pyarray(py).unbind(),
        views: inputs.views.to_pyarray(py).unbind(),
        cells: inputs.cells.to_pyarray(py).unbind(),
        own: inputs.own.to_pyarray(py).unbind(),
        ratios: PyArray1::from_vec(py, ratios).unbind(),
    };
    Ok((
        Episode(episode),
        rounds
            .into_iter()
            .map(|round| round.into_iter().map(reading).collect())
            .collect(),
    ))
}

/// Each label is its cells and its table.
#[pyfunction]
fn sum_over_sheets(
    labels: Vec<(Codes, PyReadonlyArray2<f32>)>,
    batches: Codes,
) -> PyResult<(f64, Vec<f64>)> {
    let label = |(cells, table): &(Codes, PyReadonlyArray2<f32>)| Column {
        known: vec![Known {
            table: table.as_array().to_owned(),
            trust: 0.0,
            reads_profile: false,
        }],
        ..Column::label(from_codes(cells))
    };
    let sheet = Sheet {
        columns: labels.iter().map(label).collect(),
        ..Sheet::default()
    };
    Ok(training::sum_on(&sheet, from_positions(&batches))?)
}

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    let Rates {
        exchanges,
        slips,
        careless,
        ..
    } = Rates::GENEROUS;
    module.add("TRAINING_RATES", (exchanges, slips, careless))?;
    module.add("CARELESS_RATES", CARELESS_RATES)?;
    module.add_function(wrap_pyfunction!(sum_over_sheets, module)?)?;
    module.add_class::<Episode>()?;
    module.add_class::<Reading>()?;
    module.add_function(wrap_pyfunction!(play_episode, module)?)
}
