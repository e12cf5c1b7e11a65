//! Bindings of MFMW-outlier, the L1-norm SVM and SVM-RFE, and of all the papers' memory estimates.

use ndarray::Array2;
use numpy::{IntoPyArray, PyArray1, PyArray2};
use pyo3::prelude::*;

use super::runtime::Runtime;
use super::svm::{Matrix, Signs, run_briefly};
use crate::mfmw::{self, Filter, Fold, Vote, Wrapper};
use crate::svm::{self, Size};
use crate::{loopc, rfe};

/// Up to this many cells are scored in a millisecond or two, and new threads would only slow that.
const UNTHREADED_CELLS: usize = 1 << 22;
/// The AUC takes about this many times as long for each cell.
const AUC_COST: usize = 5;

type Vector<'py, T> = Bound<'py, PyArray1<T>>;

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_class::<Footprint>()?;
    module.add_class::<L1Svm>()?;
    module.add_class::<MfmwLevel>()?;
    module.add_class::<MfmwPass>()?;
    module.add_function(wrap_pyfunction!(filter_scores, module)?)?;
    module.add_function(wrap_pyfunction!(wrapper_decisions, module)?)?;
    module.add_function(wrap_pyfunction!(l1_svm, module)?)?;
    module.add_function(wrap_pyfunction!(mfmw_shortlist, module)?)?;
    module.add_function(wrap_pyfunction!(mfmw_select, module)?)?;
    module.add_function(wrap_pyfunction!(mfmw_leave_one_out, module)?)?;
    module.add_function(wrap_pyfunction!(mfmw_remove_outliers, module)?)?;
    module.add_function(wrap_pyfunction!(svm_rfe, module)?)
}

/// The Rust side of `labelsift.mfmw.Settings`.
#[derive(FromPyObject)]
struct Settings {
    filters: Vec<String>,
    genes_per_filter: usize,
    wrappers: Vec<String>,
    k: usize,
    #[pyo3(attribute("C"))]
    c: f64,
    min_genes: usize,
    min_strength: f64,
    variant: String,
}

impl Settings {
    fn parse(&self) -> crate::error::Result<mfmw::Settings> {
        let filters = self.filters.iter().map(|name| name.parse());
        let wrappers = self.wrappers.iter().map(|name| name.parse());
        Ok(mfmw::Settings {
            filters: filters.collect::<crate::error::Result<_>>()?,
            genes_per_filter: self.genes_per_filter,
            wrappers: wrappers.collect::<crate::error::Result<_>>()?,
            k: self.k,
            c: self.c,
            min_genes: self.min_genes,
            min_strength: self.min_strength,
            variant: self.variant.parse()?,
        })
    }
}

/// The bytes that each of the papers' methods needs beside a matrix of some shape.
#[pyclass(frozen, module = "labelsift._core")]
struct Footprint(Size);

fn bytes(doubles: usize) -> usize {
    doubles.saturating_mul(size_of::<f64>())
}

#[pymethods]
impl Footprint {
    #[new]
    fn new(samples: usize, genes: usize, threads: usize) -> Self {
        Self(Size {
            samples,
            genes,
            threads,
        })
    }

    fn svm_fit(&self) -> usize {
        bytes(svm::train_doubles(self.0))
    }

    fn svm_leave_one_out(&self) -> usize {
        bytes(svm::leave_one_out_doubles(self.0))
    }

    fn l1_svm(&self) -> usize {
        bytes(svm::l1::doubles(self.0))
    }

    fn svm_rfe(&self, share: f64) -> usize {
        bytes(rfe::doubles(self.0, share))
    }

    fn loopc_svm(&self) -> usize {
        bytes(loopc::svm_doubles(self.0))
    }

    fn nearest_neighbours(&self) -> usize {
        bytes(loopc::neighbours_doubles(self.0))
    }

    fn furey(&self, top_genes: usize) -> usize {
        bytes(loopc::furey_doubles(self.0, top_genes))
    }

    fn wrapper_decisions(&self, new: usize) -> usize {
        bytes(mfmw::wrapper_doubles(self.0, new))
    }

    fn mfmw_select(&self, settings: Settings) -> PyResult<usize> {
        Ok(bytes(mfmw::selection_doubles(self.0, &settings.parse()?)))
    }

    fn mfmw_pass(&self, settings: Settings) -> PyResult<usize> {
        Ok(bytes(mfmw::pass_doubles(self.0, &settings.parse()?)))
    }
}

/// [`svm::l1::L1Svm`].
#[pyclass(frozen, get_all, module = "labelsift._core")]
struct L1Svm {
    weights: Py<PyArray1<f64>>,
    bias: f64,
    objective: f64,
    converged: bool,
}

/// [`mfmw::Level`], with the tally in the paper's two counts.
#[pyclass(frozen, get_all, module = "labelsift._core")]
struct MfmwLevel {
    tied: Vec<usize>,
    added: Vec<usize>,
    wrong: usize,
    undecided: usize,
}

impl From<mfmw::Level> for MfmwLevel {
    fn from(mfmw::Level { tied, added, tally }: mfmw::Level) -> Self {
        Self {
            tied,
            added,
            wrong: tally.wrong,
            undecided: tally.missed - tally.wrong,
        }
    }
}

/// The [`Fold`]s of one pass. Matrices are folds x wrappers.
#[pyclass(frozen, get_all, module = "labelsift._core")]
struct MfmwPass {
    samples: Py<PyArray1<i64>>,
    genes: Vec<Vec<usize>>,
    decisions: Py<PyArray2<f64>>,
    errors: Py<PyArray2<bool>>,
    abstained: Py<PyArray2<bool>>,
}

impl MfmwPass {
    fn new(py: Python<'_>, folds: Vec<Fold>, wrappers: usize) -> Self {
        let shape = (folds.len(), wrappers);
        let voted = |vote| Array2::from_shape_fn(shape, |(i, j)| folds[i].votes[j] == vote);
        let decisions = Array2::from_shape_fn(shape, |(i, j)| folds[i].decisions[j]);
        Self {
            samples: PyArray1::from_iter(py, folds.iter().map(|fold| fold.sample as i64)).unbind(),
            decisions: decisions.into_pyarray(py).unbind(),
            errors: voted(Vote::Wrong).into_pyarray(py).unbind(),
            abstained: voted(Vote::Abstained).into_pyarray(py).unbind(),
            genes: folds.into_iter().map(|fold| fold.genes).collect(),
        }
    }
}

#[pyfunction]
fn filter_scores<'py>(
    py: Python<'py>,
    x: Matrix,
    signs: Signs,
    filter: &str,
    runtime: Runtime,
) -> PyResult<Vector<'py, f64>> {
    let (x, signs, filter) = (x.as_array(), signs.as_slice()?, filter.parse::<Filter>()?);
    let cost = if filter == Filter::Auc { AUC_COST } else { 1 };
    let brief = x.len() <= UNTHREADED_CELLS / cost;
    let scores = run_briefly(py, brief, &runtime, |job| filter.scores(x, signs, job))?;
    Ok(PyArray1::from_vec(py, scores))
}

#[pyfunction]
fn wrapper_decisions<'py>(
    py: Python<'py>,
    x: Matrix,
    signs: Signs,
    new: Matrix,
    settings: Settings,
    runtime: Runtime,
) -> PyResult<Vec<Vector<'py, f64>>> {
    let (x, signs, settings) = (x.as_array(), signs.as_slice()?, settings.parse()?);
    let new = new.as_array();
    let decisions: Vec<_> = runtime.run(py, |job| {
        let decide = |wrapper: &Wrapper| wrapper.decisions(x, signs, new, &settings, job);
        settings.wrappers.iter().map(decide).collect()
    })?;
    let arrays = decisions.into_iter();
    Ok(arrays.map(|array| PyArray1::from_vec(py, array)).collect())
}

#[pyfunction]
fn l1_svm(py: Python<'_>, x: Matrix, signs: Signs, c: f64, runtime: Runtime) -> PyResult<L1Svm> {
    let (x, signs) = (x.as_array(), signs.as_slice()?);
    let svm = runtime.run(py, |job| svm::l1::fit(x, signs, c, job))?;
    Ok(L1Svm {
        weights: svm.weights.into_pyarray(py).unbind(),
        bias: svm.bias,
        objective: svm.objective,
        converged: svm.converged,
    })
}

#[pyfunction]
fn mfmw_shortlist(
    py: Python<'_>,
    x: Matrix,
    signs: Signs,
    settings: Settings,
    runtime: Runtime,
) -> PyResult<Vec<usize>> {
    let (x, signs, settings) = (x.as_array(), signs.as_slice()?, settings.parse()?);
    runtime.run(py, |job| mfmw::shortlist(x, signs, &settings, job))
}

#[pyfunction]
fn mfmw_select(
    py: Python<'_>,
    x: Matrix,
    signs: Signs,
    settings: Settings,
    runtime: Runtime,
) -> PyResult<Vec<MfmwLevel>> {
    let (x, signs, settings) = (x.as_array(), signs.as_slice()?, settings.parse()?);
    let levels = runtime.run(py, |job| mfmw::select_genes(x, signs, &settings, job))?;
    Ok(levels.into_iter().map(MfmwLevel::from).collect())
}

#[pyfunction]
fn mfmw_leave_one_out(
    py: Python<'_>,
    x: Matrix,
    signs: Signs,
    settings: Settings,
    runtime: Runtime,
) -> PyResult<MfmwPass> {
    let (x, signs, settings) = (x.as_array(), signs.as_slice()?, settings.parse()?);
    let folds = runtime.run(py, |job| mfmw::leave_one_out(x, signs, &settings, job))?;
    Ok(MfmwPass::new(py, folds, settings.wrappers.len()))
}

#[pyfunction]
fn mfmw_remove_outliers(
    py: Python<'_>,
    x: Matrix,
    signs: Signs,
    settings: Settings,
    runtime: Runtime,
) -> PyResult<Vec<MfmwPass>> {
    let (x, signs, settings) = (x.as_array(), signs.as_slice()?, settings.parse()?);
    let removal = runtime.run(py, |job| mfmw::remove_outliers(x, signs, &settings, job))?;
    let pass = |folds| MfmwPass::new(py, folds, settings.wrappers.len());
    Ok(removal.passes.into_iter().map(pass).collect())
}

#[pyfunction]
fn svm_rfe<'py>(
    py: Python<'py>,
    x: Matrix,
    signs: Signs,
    c: f64,
    share: f64,
    runtime: Runtime,
) -> PyResult<Vector<'py, i64>> {
    let (x, signs) = (x.as_array(), signs.as_slice()?);
    let ranking = runtime.run(py, |job| rfe::svm_rfe(x, signs, c, share, job))?;
    let genes = ranking.into_iter().map(|gene| gene as i64);
    Ok(PyArray1::from_iter(py, genes))
}
