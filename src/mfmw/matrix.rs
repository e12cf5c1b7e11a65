//! Reading the matrix, and saying what is wrong with it.

use ndarray::{ArrayView2, Axis};

use crate::error::Error;
use crate::error::require_finite;

/// A row of a matrix whose rows are contiguous.
#[inline(always)]
pub fn row<'a>(x: ArrayView2<'a, f64>, index: usize) -> &'a [f64] {
    let row = x.index_axis_move(Axis(0), index).to_slice();
    row.expect("rows are made contiguous on entry")
}

/// Says why some statistic of `x` was not finite.
pub fn unusable(x: ArrayView2<f64>) -> Error {
    let extreme = "some values are too large or too small to be squared; rescale the genes";
    let not_finite = require_finite(x).err();
    not_finite.unwrap_or_else(|| Error::Input(extreme.into()))
}
