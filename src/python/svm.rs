//! Bindings for the SVM and the LOOPC matrix.

use std::panic::{AssertUnwindSafe, catch_unwind};

use ndarray::ArrayView2;
use numpy::{IntoPyArray, PyArray1, PyArray2, PyReadonlyArray1, PyReadonlyArray2};
use pyo3::prelude::*;

use super::runtime::Runtime;
use crate::error::Result;
use crate::threads::Job;
use crate::{loopc, svm};

/// Up to this many products of two values, a call ends before threads would have repaid starting.
const BRIEF_PRODUCTS: usize = 50_000_000;
/// Handling a pair of samples costs about as much as multiplying this many genes.
const PAIR_COST: usize = 128;

pub(super) type Matrix<'py> = PyReadonlyArray2<'py, f64>;
pub(super) type Signs<'py> = PyReadonlyArray1<'py, f64>;

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add("SVM_TIE", svm::TIE)?;
    module.add("LINFA_MAX_SAMPLES", loopc::LINFA_MOST_SAMPLES)?;
    module.add_class::<SvmModel>()?;
    module.add_class::<ColumnCounts>()?;
    module.add_function(wrap_pyfunction!(loopc_count_columns, module)?)?;
    module.add_function(wrap_pyfunction!(centred_gram, module)?)?;
    module.add_function(wrap_pyfunction!(svm_train, module)?)?;
    module.add_function(wrap_pyfunction!(svm_decisions, module)?)?;
    module.add_function(wrap_pyfunction!(svm_leave_one_out, module)?)?;
    module.add_function(wrap_pyfunction!(furey, module)?)?;
    module.add_function(wrap_pyfunction!(loopc_svm, module)?)?;
    module.add_function(wrap_pyfunction!(loopc_linfa, module)?)?;
    module.add_function(wrap_pyfunction!(nearest_neighbours, module)?)?;
    module.add_function(wrap_pyfunction!(loopc_knn, module)?)
}

/// Runs brief work without a job, and any other as [`Runtime::run`] does. Brief work that panics is
/// run again that way, which reports it.
pub(super) fn run_briefly<T: Send>(
    py: Python<'_>,
    brief: bool,
    runtime: &Runtime,
    work: impl Fn(Option<&Job>) -> Result<T> + Sync,
) -> PyResult<T> {
    let attempt = || catch_unwind(AssertUnwindSafe(|| work(None))).ok();
    match brief.then(|| py.detach(attempt)).flatten() {
        Some(outcome) => Ok(outcome?),
        None => runtime.run(py, |job| work(Some(job))),
    }
}

fn has_brief_gram(x: ArrayView2<f64>) -> bool {
    x.nrows().saturating_pow(2) <= BRIEF_PRODUCTS / (x.ncols() + PAIR_COST)
}

#[pyfunction]
fn centred_gram<'py>(
    py: Python<'py>,
    x: Matrix,
    runtime: Runtime,
) -> PyResult<Bound<'py, PyArray2<f64>>> {
    let x = x.as_array();
    let kernel = runtime.run(py, |job| svm::centred_gram(x, job))?;
    Ok(PyArray2::from_owned_array(py, kernel))
}

/// [`svm::Model`].
#[pyclass(frozen, get_all, module = "labelsift._core")]
struct SvmModel {
    weights: Py<PyArray1<f64>>,
    bias: f64,
    duals: Py<PyArray1<f64>>,
    converged: bool,
    steps: usize,
}

#[pyfunction]
fn svm_train(
    py: Python<'_>,
    x: Matrix,
    signs: Signs,
    c: f64,
    runtime: Runtime,
) -> PyResult<SvmModel> {
    let (x, signs) = (x.as_array(), signs.as_slice()?);
    let model = run_briefly(py, has_brief_gram(x), &runtime, |job| {
        svm::train(x, signs, c, job)
    })?;
    Ok(SvmModel {
        weights: PyArray1::from_owned_array(py, model.weights).unbind(),
        bias: model.bias,
        duals: PyArray1::from_vec(py, model.duals).unbind(),
        converged: model.converged,
        steps: model.steps,
    })
}

/// Binds functions from a Gram matrix, signs and `C` to an array.
macro_rules! bind_kernel_functions {
    ($($name:ident -> $array:ty = $function:path;)+) => {$(
        #[pyfunction]
        fn $name<'py>(
            py: Python<'py>,
            kernel: Matrix,
            signs: Signs,
            c: f64,
            runtime: Runtime,
        ) -> PyResult<Bound<'py, $array>> {
            let (kernel, signs) = (kernel.as_array(), signs.as_slice()?);
            let answer = runtime.run(py, |job| $function(kernel, signs, c, job))?;
            Ok(answer.into_pyarray(py))
        }
    )+};
}

bind_kernel_functions! {
    svm_decisions -> PyArray1<f64> = svm::decisions;
    svm_leave_one_out -> PyArray1<f64> = svm::leave_one_out;
    loopc_svm -> PyArray2<i8> = loopc::svm;
    loopc_linfa -> PyArray2<i8> = loopc::linfa;
}

/// What was counted in each column of the LOOPC matrix.
#[pyclass(frozen, get_all, module = "labelsift._core")]
struct ColumnCounts {
    wrong: Vec<usize>,
    fits: Vec<usize>,
}

#[pyfunction]
fn loopc_count_columns(
    py: Python<'_>,
    kernel: Matrix,
    signs: Signs,
    c: f64,
    cuts: Vec<f64>,
    runtime: Runtime,
) -> PyResult<ColumnCounts> {
    let (kernel, signs) = (kernel.as_array(), signs.as_slice()?);
    let counts = runtime.run(py, |job| loopc::count_columns(kernel, signs, c, &cuts, job))?;
    Ok(ColumnCounts {
        wrong: counts.wrong,
        fits: counts.fits,
    })
}

#[pyfunction]
fn nearest_neighbours<'py>(
    py: Python<'py>,
    x: Matrix,
    k: usize,
    runtime: Runtime,
) -> PyResult<Bound<'py, PyArray2<usize>>> {
    let x = x.as_array();
    let search = |job: Option<&Job>| loopc::nearest_neighbours(x, k, job);
    Ok(run_briefly(py, has_brief_gram(x), &runtime, search)?.into_pyarray(py))
}

/// It only copies rows and adds votes, which is too little work for threads.
#[pyfunction]
fn loopc_knn<'py>(
    py: Python<'py>,
    neighbours: PyReadonlyArray2<usize>,
    signs: Signs,
) -> PyResult<Bound<'py, PyArray2<i8>>> {
    let (neighbours, signs) = (neighbours.as_array(), signs.as_slice()?);
    Ok(py
        .detach(|| loopc::knn(neighbours, signs))?
        .into_pyarray(py))
}

#[pyfunction]
fn furey<'py>(
    py: Python<'py>,
    x: Matrix,
    signs: Signs,
    c: f64,
    factors: Vec<f64>,
    top_genes: usize,
    runtime: Runtime,
) -> PyResult<Bound<'py, PyArray2<f64>>> {
    let (x, signs) = (x.as_array(), signs.as_slice()?);
    let decisions = runtime.run(py, |job| {
        loopc::furey(x, signs, c, &factors, top_genes, job)
    })?;
    Ok(decisions.into_pyarray(py))
}
