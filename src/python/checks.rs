//! Bindings of [`crate::checks`].

use numpy::{PyArray1, PyArray2, PyReadonlyArray1, PyReadonlyArray2};
use pyo3::prelude::*;

use super::codes::{Codes, Floats, Integers, from_codes, from_positions, to_codes, to_floats};
use super::runtime::Runtime;
use crate::checks::{self, Marker};
use crate::error::require;
use crate::numeric::groups::members;

#[pyclass(frozen, get_all, module = "labelsift._core")]
struct Sexes {
    table: Py<PyArray2<f32>>,
    male_shares: Floats,
    xist: Floats,
    y: Floats,
}

#[pyfunction]
fn sexes(
    py: Python,
    xist: PyReadonlyArray2<f32>,
    y: PyReadonlyArray2<f32>,
    levels: PyReadonlyArray1<f64>,
    batches: Codes,
    recorded: Codes,
    runtime: Runtime,
) -> PyResult<Sexes> {
    let markers = checks::Markers {
        genes: [xist.as_array(), y.as_array()],
        levels: levels.as_array().to_vec(),
        batches: from_positions(&batches),
        recorded: from_codes(&recorded),
    };
    let found = runtime.run(py, |_| checks::sexes(&markers))?;
    let [xist, y] = found
        .levels
        .map(|levels| PyArray1::from_vec(py, levels).unbind());
    Ok(Sexes {
        table: PyArray2::from_owned_array(py, found.table).unbind(),
        male_shares: to_floats(py, found.male_shares),
        xist,
        y,
    })
}

/// The columns of `Assessment.markers`, with positions for names.
#[derive(IntoPyObject)]
struct MarkerGenes {
    sample: Integers,
    gene: Integers,
    value: Floats,
    label_mean: Floats,
    label_sd: Floats,
    other_class: Integers,
    other_mean: Floats,
    other_sd: Floats,
}

#[pyfunction]
fn marker_genes(
    py: Python,
    values: PyReadonlyArray2<f32>,
    labels: Codes,
    suspects: Vec<(usize, Option<usize>)>,
    count: usize,
    runtime: Runtime,
) -> PyResult<MarkerGenes> {
    let (values, labels) = (values.as_array(), from_codes(&labels));
    let found = runtime.run(py, |job| {
        checks::markers(values, &labels, &suspects, count, job)
    })?;
    let codes = |field: fn(&Marker) -> usize| to_codes(py, found.iter().map(|m| Some(field(m))));
    let floats =
        |field: &dyn Fn(&Marker) -> f32| to_floats(py, found.iter().map(|m| Some(field(m).into())));
    Ok(MarkerGenes {
        sample: codes(|marker| marker.sample),
        gene: codes(|marker| marker.gene),
        value: floats(&|marker| values[(marker.sample, marker.gene)]),
        label_mean: floats(&|marker| marker.own.0),
        label_sd: floats(&|marker| marker.own.1),
        other_class: codes(|marker| marker.rival),
        other_mean: floats(&|marker| marker.other.0),
        other_sd: floats(&|marker| marker.other.1),
    })
}

#[pyfunction]
fn shrink_batches(
    py: Python,
    mut values: numpy::PyReadwriteArray2<f64>,
    batches: Vec<Codes>,
    runtime: Runtime,
) -> PyResult<()> {
    let (values, batches): (_, Vec<_>) = (
        values.as_array_mut(),
        batches.iter().map(from_codes).collect(),
    );
    runtime.run(py, |_| {
        require!(
            batches.iter().all(|each| each.len() == values.nrows()),
            "each batch needs a level for each sample"
        );
        crate::numeric::batches::shrink(
            values,
            &batches.into_iter().map(members).collect::<Vec<_>>(),
        );
        Ok(())
    })
}

#[pyfunction]
fn screening_bytes(samples: usize, genes: usize) -> usize {
    checks::screening_bytes(samples, genes)
}

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_class::<Sexes>()?;
    module.add_function(wrap_pyfunction!(screening_bytes, module)?)?;
    module.add_function(wrap_pyfunction!(sexes, module)?)?;
    module.add_function(wrap_pyfunction!(shrink_batches, module)?)?;
    module.add_function(wrap_pyfunction!(marker_genes, module)?)
}
