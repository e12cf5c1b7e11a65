//! The only code that imports pyo3. Each binding converts, makes one call through
//! [`runtime::Runtime::run`] and converts back.

mod checks;
mod codes;
mod detect;
mod identity;
mod knowledge;
mod mfmw;
mod posterior;
mod prepare;
mod runtime;
mod svm;
mod table;
mod training;

use pyo3::prelude::*;

#[pymodule]
fn _core(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add("__version__", env!("CARGO_PKG_VERSION"))?;
    module.add_class::<runtime::Pool>()?;
    checks::register(module)?;
    detect::register(module)?;
    knowledge::register(module)?;
    mfmw::register(module)?;
    posterior::register(module)?;
    prepare::register(module)?;
    svm::register(module)?;
    training::register(module)?;
    table::register(module)
}
