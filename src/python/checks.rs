//! Bindings of [`crate::checks`].

use numpy::PyReadonlyArray2;
use pyo3::prelude::*;

use super::codes::{Codes, Floats, Integers, from_codes, to_codes, to_floats};
use super::runtime::Runtime;
use crate::checks::{self, Marker};
use crate::error::require;
use crate::numeric::groups::members;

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
    module.add_function(wrap_pyfunction!(screening_bytes, module)?)?;
    module.add_function(wrap_pyfunction!(shrink_batches, module)?)?;
    module.add_function(wrap_pyfunction!(marker_genes, module)?)
}
