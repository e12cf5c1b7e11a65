//! Bindings of [`crate::prepare`].

use numpy::{PyArray1, PyArray2, PyReadonlyArray1, PyReadonlyArray2, PyReadwriteArray2};
use pyo3::prelude::*;

use super::codes::{from_positions, to_positions};
use super::runtime::Runtime;
use crate::prepare::{self, Csr, Plan, Scale, Source};

type Starts<'py> = PyReadonlyArray1<'py, i64>;
type Columns<'py> = PyReadonlyArray1<'py, i32>;

/// A dense array, or the parts of a CSR matrix and its number of columns.
#[derive(FromPyObject)]
pub enum Matrix<'py> {
    F64(PyReadonlyArray2<'py, f64>),
    F32(PyReadonlyArray2<'py, f32>),
    SparseF64(Starts<'py>, Columns<'py>, PyReadonlyArray1<'py, f64>, usize),
    SparseF32(Starts<'py>, Columns<'py>, PyReadonlyArray1<'py, f32>, usize),
}

impl Matrix<'_> {
    pub fn source(&self) -> PyResult<Source<'_>> {
        Ok(match self {
            Self::F64(x) => Source::F64(x.as_array()),
            Self::F32(x) => Source::F32(x.as_array()),
            Self::SparseF64(starts, columns, values, genes) => Source::SparseF64(Csr::new(
                starts.as_slice()?,
                columns.as_slice()?,
                values.as_slice()?,
                *genes,
            )?),
            Self::SparseF32(starts, columns, values, genes) => Source::SparseF32(Csr::new(
                starts.as_slice()?,
                columns.as_slice()?,
                values.as_slice()?,
                *genes,
            )?),
        })
    }
}

#[pyclass(frozen, module = "labelsift._core")]
pub struct PreparationPlan {
    pub plan: Plan,
    #[pyo3(get)]
    scale: &'static str,
    #[pyo3(get)]
    is_sign_known: bool,
    #[pyo3(get)]
    ceiling: f64,
    #[pyo3(get)]
    samples: Py<PyArray1<i64>>,
    #[pyo3(get)]
    genes: Py<PyArray1<i64>>,
    #[pyo3(get)]
    missing: Py<PyArray1<i64>>,
    #[pyo3(get)]
    detected: Py<PyArray1<i64>>,
    #[pyo3(get)]
    levels: Py<PyArray1<f64>>,
    #[pyo3(get)]
    has_negatives: bool,
    #[pyo3(get)]
    has_fractions: bool,
    #[pyo3(get)]
    zeros_are_missing: bool,
    #[pyo3(get)]
    removes_depth: bool,
    #[pyo3(get)]
    uses_arcsinh: bool,
}

#[pyfunction]
fn plan_preparation(
    py: Python,
    x: Matrix,
    scale: Option<&str>,
    damped: bool,
    runtime: Runtime,
) -> PyResult<PreparationPlan> {
    let (source, scale) = (x.source()?, scale.map(Scale::named).transpose()?);
    let plan = runtime.run(py, |job| Plan::new(&source, scale, damped, job))?;
    Ok(PreparationPlan {
        scale: plan.scale.name(),
        is_sign_known: plan.is_sign_known,
        ceiling: plan.ceiling,
        samples: to_positions(py, &plan.samples),
        genes: to_positions(py, &plan.genes),
        missing: to_positions(py, &plan.missing),
        detected: to_positions(py, &plan.detected),
        levels: PyArray1::from_slice(py, &plan.levels).unbind(),
        has_negatives: plan.has_negatives,
        has_fractions: plan.has_fractions,
        zeros_are_missing: plan.zeros_are_missing,
        removes_depth: plan.removes_depth(),
        uses_arcsinh: plan.uses_arcsinh(),
        plan,
    })
}

#[pyclass(frozen, module = "labelsift._core")]
pub struct Alignment(pub prepare::Alignment);

#[pymethods]
impl Alignment {
    #[getter]
    fn is_levelled(&self) -> bool {
        self.0.is_levelled
    }
}

#[pyfunction]
fn normalise(
    py: Python,
    x: Matrix,
    plan: &PreparationPlan,
    mut out: PyReadwriteArray2<f32>,
    runtime: Runtime,
) -> PyResult<Alignment> {
    let (source, plan, out) = (x.source()?, &plan.plan, out.as_array_mut());
    runtime
        .run(py, |job| prepare::normalise(&source, plan, out, job))
        .map(Alignment)
}

#[pyfunction]
fn logs_of<'py>(
    py: Python<'py>,
    x: Matrix,
    plan: &PreparationPlan,
    genes: Vec<usize>,
    runtime: Runtime,
) -> PyResult<Bound<'py, PyArray2<f32>>> {
    let (source, plan) = (x.source()?, &plan.plan);
    let logs = runtime.run(py, |job| prepare::logs_of(&source, plan, &genes, job))?;
    Ok(PyArray2::from_owned_array(py, logs))
}

#[pyfunction]
fn copy_values(
    py: Python,
    x: Matrix,
    samples: PyReadonlyArray1<i64>,
    genes: PyReadonlyArray1<i64>,
    mut out: PyReadwriteArray2<f64>,
    runtime: Runtime,
) -> PyResult<()> {
    let (source, out) = (x.source()?, out.as_array_mut());
    let (samples, genes) = (from_positions(&samples), from_positions(&genes));
    runtime.run(py, |job| {
        prepare::copy_values(&source, &samples, &genes, out, job)
    })
}

#[pyfunction]
fn scale_genes(py: Python, mut x: PyReadwriteArray2<f64>, runtime: Runtime) -> PyResult<()> {
    let x = x.as_array_mut();
    runtime.run(py, |job| prepare::scale_genes(x, job))
}

#[pyfunction]
fn scale_samples(py: Python, mut x: PyReadwriteArray2<f64>, runtime: Runtime) -> PyResult<()> {
    let x = x.as_array_mut();
    runtime.run(py, |job| prepare::scale_samples(x, job))
}

#[pyfunction]
fn survey_bytes(samples: usize, genes: usize) -> usize {
    prepare::survey_bytes(samples, genes)
}

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_class::<PreparationPlan>()?;
    module.add_class::<Alignment>()?;
    module.add_function(wrap_pyfunction!(survey_bytes, module)?)?;
    module.add_function(wrap_pyfunction!(plan_preparation, module)?)?;
    module.add_function(wrap_pyfunction!(normalise, module)?)?;
    module.add_function(wrap_pyfunction!(logs_of, module)?)?;
    module.add_function(wrap_pyfunction!(copy_values, module)?)?;
    module.add_function(wrap_pyfunction!(scale_genes, module)?)?;
    module.add_function(wrap_pyfunction!(scale_samples, module)?)
}
