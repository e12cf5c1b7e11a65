//! The model's constants as a dict, for ablations.

use pyo3::exceptions::PyKeyError;
use pyo3::prelude::*;
use pyo3::types::PyDict;

use crate::posterior::Constants;

macro_rules! by_name {
    ($($name:ident)*) => {
        #[pyfunction]
        pub fn default_constants(py: Python<'_>) -> PyResult<Bound<'_, PyDict>> {
            let (Constants { $($name),* }, all) = (Constants::default(), PyDict::new(py));
            $(all.set_item(stringify!($name), $name)?;)*
            Ok(all)
        }

        /// The defaults, with these changes.
        pub fn changed(changes: &Bound<PyDict>) -> PyResult<Constants> {
            let mut constants = Constants::default();
            for (name, value) in changes {
                match name.extract::<&str>()? {
                    $(stringify!($name) => constants.$name = value.extract()?,)*
                    other => return Err(PyKeyError::new_err(other.to_owned())),
                }
            }
            Ok(constants)
        }
    };
}

by_name!(
    clip view_sizes powers noises variance_floor chosen_genes pooling boost prior_samples tail
    coincidence exchange_rate slip_rate careless careless_rate
);
