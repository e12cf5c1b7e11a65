//! The only code that imports pyo3. Each binding converts, makes one call through
//! [`Runtime::run`] and converts back.

mod checks;
mod codes;
mod constants;
mod posterior;
mod prepare;

mod mfmw;
mod runtime;

mod svm;
mod table;

use pyo3::prelude::*;

use runtime::Runtime;

#[pymodule]
fn _core(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add("__version__", env!("CARGO_PKG_VERSION"))?;

    module.add_function(wrap_pyfunction!(gram, module)?)?;

    posterior::register(module)?;
    prepare::register(module)?;
    checks::register(module)?;
    mfmw::register(module)?;

    svm::register(module)?;
    table::register(module)?;

    Ok(())
}

#[pyfunction]
fn gram<'py>(
    py: Python<'py>,
    x: numpy::PyReadonlyArray2<f64>,
    runtime: Runtime,
) -> PyResult<Bound<'py, numpy::PyArray2<f64>>> {
    let x = x.as_array();
    let kernel = runtime.run(py, |job| crate::numeric::gram::gram(x, job))?;
    Ok(numpy::PyArray2::from_owned_array(py, kernel))
}
