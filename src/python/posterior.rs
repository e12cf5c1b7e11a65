//! The binding of the default detector.

use numpy::{PyArray1, PyReadonlyArray1, PyReadonlyArray2};
use pyo3::prelude::*;
use pyo3::types::PyDict;

use super::Runtime;
use crate::posterior::{Design, Judgement};

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_function(wrap_pyfunction!(posterior, module)?)
}

/// The attributes of `labelsift.detectors._base.Problem` that the detector reads.
#[derive(FromPyObject)]
struct Problem<'py> {
    values: PyReadonlyArray2<'py, f32>,
    codes: PyReadonlyArray1<'py, i64>,
    batches: PyReadonlyArray2<'py, i64>,
    subjects: Option<PyReadonlyArray1<'py, i64>>,
    groups: PyReadonlyArray1<'py, i64>,
    expected_error_rate: Option<f64>,
}

#[pyfunction]
fn posterior<'py>(
    py: Python<'py>,
    problem: Problem<'py>,
    all_genes_up_to: Option<usize>,
    runtime: Runtime,
) -> PyResult<Bound<'py, PyDict>> {
    let levels =
        |codes: ndarray::ArrayView1<i64>| codes.iter().map(|&code| code as usize).collect();
    let design = Design {
        batches: problem
            .batches
            .as_array()
            .outer_iter()
            .map(levels)
            .collect(),
        subjects: problem
            .subjects
            .as_ref()
            .map(|codes| levels(codes.as_array())),
        groups: Some(levels(problem.groups.as_array())),
        expected_error_rate: problem.expected_error_rate,
        all_genes_up_to,
    };
    let labels: Vec<_> = problem
        .codes
        .as_array()
        .iter()
        .map(|&code| usize::try_from(code).ok())
        .collect();
    let x = problem.values.as_array();
    let found = runtime.run(py, |job| {
        crate::posterior::posterior(x, &labels, &design, job)
    })?;

    let samples = || found.samples.iter();
    let numbers = |field: fn(&Judgement) -> Option<f64>| {
        PyArray1::from_iter(py, samples().map(|each| field(each).unwrap_or(f64::NAN)))
    };
    let codes = |field: fn(&Judgement) -> Option<usize>| {
        PyArray1::from_iter(
            py,
            samples().map(|each| field(each).map_or(-1, |code| code as i64)),
        )
    };
    let verdicts: Vec<String> = samples()
        .map(|each| format!("{:?}", each.verdict).to_lowercase())
        .collect();
    let answer = PyDict::new(py);
    answer.set_item("verdict", verdicts)?;
    answer.set_item("probability", numbers(|each| each.probability))?;
    answer.set_item("position", numbers(|each| each.position))?;
    answer.set_item("score", numbers(|each| each.score))?;
    answer.set_item("rival", codes(|each| each.rival))?;
    answer.set_item("swap_partner", codes(|each| each.swap_partner))?;
    answer.set_item("outcome", format!("{:?}", found.outcome))?;
    answer.set_item("accuracy", found.accuracy)?;
    answer.set_item("caught_share", found.caught_share)?;
    answer.set_item("small_study", found.small_study)?;
    Ok(answer)
}
