//! Positions and codes between NumPy and the crate. A negative code stands for none.

use numpy::{PyArray1, PyReadonlyArray1};
use pyo3::prelude::*;

pub type Codes<'py> = PyReadonlyArray1<'py, i64>;
pub type Integers = Py<PyArray1<i64>>;
pub type Floats = Py<PyArray1<f64>>;

pub fn to_codes(py: Python, cells: impl IntoIterator<Item = Option<usize>>) -> Integers {
    let codes = cells
        .into_iter()
        .map(|cell| cell.map_or(-1, |code| code as i64));
    PyArray1::from_iter(py, codes).unbind()
}

pub fn to_positions(py: Python, positions: &[usize]) -> Integers {
    to_codes(py, positions.iter().copied().map(Some))
}

/// NaN stands for none.
pub fn to_floats(py: Python, numbers: impl IntoIterator<Item = Option<f64>>) -> Floats {
    PyArray1::from_iter(py, numbers.into_iter().map(|each| each.unwrap_or(f64::NAN))).unbind()
}

pub fn from_codes(codes: &Codes) -> Vec<Option<usize>> {
    codes
        .as_array()
        .iter()
        .map(|&code| usize::try_from(code).ok())
        .collect()
}

/// A negative position becomes huge, and fails the callee's range check.
pub fn from_positions(positions: &Codes) -> Vec<usize> {
    positions.as_array().iter().map(|&at| at as usize).collect()
}
