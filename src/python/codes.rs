//! Positions, codes and words between Python and the crate. A negative code stands for none.

use std::fmt::Debug;

use numpy::{PyArray1, PyReadonlyArray1};
use pyo3::prelude::*;
use pyo3::types::PyString;

pub type Codes<'py> = PyReadonlyArray1<'py, i64>;
pub type Integers = Py<PyArray1<i64>>;
pub type Words = Py<PyArray1<Py<PyAny>>>;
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

/// The name of an enum's variant as Python spells it: `OutOfOrder` is `out of order`.
pub fn word(variant: impl Debug) -> String {
    let mut word = String::new();
    for letter in format!("{variant:?}")
        .chars()
        .take_while(char::is_ascii_alphabetic)
    {
        if letter.is_ascii_uppercase() && !word.is_empty() {
            word.push(' ');
        }
        word.push(letter.to_ascii_lowercase());
    }
    word
}

/// An array of [`word`]s, each of which is made once.
pub fn to_words<T: Copy + Debug + PartialEq>(
    py: Python,
    variants: impl Iterator<Item = T>,
) -> Words {
    let mut made: Vec<(T, Py<PyAny>)> = Vec::new();
    let text = |variant: T| {
        let at = made
            .iter()
            .position(|known| known.0 == variant)
            .unwrap_or_else(|| {
                made.push((
                    variant,
                    PyString::new(py, &word(variant)).into_any().unbind(),
                ));
                made.len() - 1
            });
        made[at].1.clone_ref(py)
    };
    PyArray1::from_iter(py, variants.map(text)).unbind()
}
