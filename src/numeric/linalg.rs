//! Dense products and factorisations on ndarray views. The only code that imports faer.
//!
//! Parallel products are cut into tiles whose shape depends on the input alone, so the number of
//! threads never changes a result.

use faer::dyn_stack::{MemBuffer, MemStack};
use faer::linalg::cholesky::llt::{factor, solve};
use faer::linalg::matmul::{self, triangular::BlockStructure};
use faer::linalg::solvers::DenseSolveCore;
use faer::{Accum, MatMut, MatRef, Par, Side};
use ndarray::{Array1, Array2, ArrayView2, ArrayViewMut2, Axis, NdFloat, ShapeBuilder, s};
use rayon::prelude::*;

use crate::{Job, Result};

/// Rows in a tile of a parallel product: enough to amortise packing, few enough to share out.
const TILE_ROWS: usize = 192;

/// `f32` or `f64`.
pub trait Real: NdFloat + faer::traits::RealField + Into<f64> {}
impl Real for f32 {}
impl Real for f64 {}

fn as_faer<'a, T>(a: ArrayView2<'a, T>) -> MatRef<'a, T> {
    let ((rows, columns), strides) = (a.dim(), a.strides());
    // SAFETY: the pointer, shape and strides are those of a view that lives for 'a.
    unsafe { MatRef::from_raw_parts(a.as_ptr(), rows, columns, strides[0], strides[1]) }
}

fn as_faer_mut<'a, T>(mut a: ArrayViewMut2<'a, T>) -> MatMut<'a, T> {
    let ((rows, columns), down, across) = (a.dim(), a.strides()[0], a.strides()[1]);
    // SAFETY: as in `as_faer`, and the view, which is consumed, was the only reference.
    unsafe { MatMut::from_raw_parts_mut(a.as_mut_ptr(), rows, columns, down, across) }
}

fn from_faer(a: MatRef<f64>) -> Array2<f64> {
    Array2::from_shape_fn((a.nrows(), a.ncols()), |(i, j)| a[(i, j)])
}

/// `out += scale * a * b`, on the calling thread.
pub fn add_product<T: Real>(out: ArrayViewMut2<T>, scale: T, a: ArrayView2<T>, b: ArrayView2<T>) {
    let (out, a, b) = (as_faer_mut(out), as_faer(a), as_faer(b));
    matmul::matmul(out, Accum::Add, a, b, scale, Par::Seq);
}

/// Adds `a * aᵀ` to the lower triangle of `out`, diagonal included, on the calling thread.
pub fn add_lower_gram<T: Real>(out: ArrayViewMut2<T>, a: ArrayView2<T>) {
    let (whole, a) = (BlockStructure::Rectangular, as_faer(a));
    matmul::triangular::matmul(
        as_faer_mut(out),
        BlockStructure::TriangularLower,
        Accum::Add,
        a,
        whole,
        a.transpose(),
        whole,
        T::one(),
        Par::Seq,
    );
}

/// `a * b`, on the calling thread.
pub fn product<T: Real>(a: ArrayView2<T>, b: ArrayView2<T>) -> Array2<T> {
    let mut out = Array2::zeros((a.nrows(), b.ncols()));
    add_product(out.view_mut(), T::one(), a, b);
    out
}

/// `a * b`, with the rows of `a` shared among the job's threads.
pub fn parallel_product<T: Real>(
    a: ArrayView2<T>,
    b: ArrayView2<T>,
    job: &Job,
) -> Result<Array2<T>> {
    let mut out = Array2::zeros((a.nrows(), b.ncols()));
    job.install(|| {
        out.axis_chunks_iter_mut(Axis(0), TILE_ROWS)
            .into_par_iter()
            .zip(a.axis_chunks_iter(Axis(0), TILE_ROWS))
            .try_for_each(|(out, a)| {
                add_product(out, T::one(), a, b);
                job.check()
            })
    })?;
    Ok(out)
}

/// The inverse of a symmetric matrix, or `None` unless it is positive definite.
pub fn positive_definite_inverse(a: ArrayView2<f64>) -> Option<Array2<f64>> {
    let factor = as_faer(a).llt(Side::Lower).ok()?;
    Some(from_faer(factor.inverse().as_ref()))
}

/// `(a + ridge * I)⁻¹ * b` for a symmetric `a`, or `None` unless the sum is positive definite.
/// Only the upper triangle of `a` is read.
pub fn ridge_solve(a: ArrayView2<f32>, ridge: f32, b: ArrayView2<f32>) -> Option<Array2<f32>> {
    let mut lower = faer::Mat::zeros(a.nrows(), a.nrows());
    for (j, row) in a.rows().into_iter().enumerate() {
        let column = &mut lower.col_as_slice_mut(j)[j..];
        ndarray::aview_mut1(column).assign(&row.slice(s![j..]));
        column[0] += ridge;
    }
    let needed = factor::cholesky_in_place_scratch::<f32>(a.nrows(), Par::Seq, Default::default());
    let mut scratch = MemBuffer::new(needed);
    let (stack, plain) = (MemStack::new(&mut scratch), Default::default());
    factor::cholesky_in_place(lower.as_mut(), plain, Par::Seq, stack, Default::default()).ok()?;
    let mut solution = Array2::zeros(b.raw_dim().f());
    solution.assign(&b);
    solve::solve_in_place(
        lower.as_ref(),
        as_faer_mut(solution.view_mut()),
        Par::Seq,
        stack,
    );
    Some(solution)
}

/// The eigenvalues of a symmetric matrix in rising order, and its eigenvectors as columns.
pub fn symmetric_eigen(a: ArrayView2<f64>) -> Option<(Array1<f64>, Array2<f64>)> {
    let eigen = as_faer(a).self_adjoint_eigen(Side::Lower).ok()?;
    let values = eigen.S().column_vector().iter().copied().collect();
    Some((values, from_faer(eigen.U())))
}
