//! Dense products and factorisations on ndarray views. The only code that imports faer.
//!
//! Parallel products are cut into tiles whose shape depends on the input alone, so the number of
//! threads never changes a result.

use faer::linalg::matmul::{self, triangular::BlockStructure};
use faer::linalg::triangular_solve::solve_lower_triangular_in_place;
use faer::{Accum, MatMut, MatRef, Par, Side};
use multiversion::multiversion;
use ndarray::{Array1, Array2, ArrayView2, ArrayViewMut2, Axis, NdFloat};
use rayon::prelude::*;

use crate::error::Result;
use crate::threads::Job;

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

/// Inverts the symmetric `size` x `size` matrix `a` in place, by sweeping, and returns its log
/// determinant. A column is left out, and becomes zero, if `is_lost` holds of it and its pivot.
///
/// It is called on thousands of tiny matrices, where a factorisation's set-up would dominate.
#[multiversion(targets("x86_64+avx2"))]
pub fn invert(a: &mut [f64], size: usize, mut is_lost: impl FnMut(usize, f64) -> bool) -> f64 {
    let mut log_determinant = 0.0;
    for k in 0..size {
        let pivot = a[k * size + k];
        let (above, rest) = a.split_at_mut(k * size);
        let (own, below) = rest.split_at_mut(size);
        let scale = if is_lost(k, pivot) {
            0.0
        } else {
            pivot.recip()
        };
        if scale != 0.0 {
            log_determinant += pivot.ln();
        }
        own[k] = 1.0;
        own.iter_mut().for_each(|each| *each *= scale);
        // The column is set afterwards, as a lone store just before a vector load would stall it.
        for part in [above, below] {
            for row in part.chunks_exact_mut(size) {
                let share = row[k];
                row.iter_mut()
                    .zip(&*own)
                    .for_each(|(each, own)| *each -= share * own);
                row[k] = -share * scale;
            }
        }
    }
    log_determinant
}

/// The `W` for which `A W` is orthonormal, given `AᵀA`. Directions with less than `ridge` of the
/// largest square shrink instead.
pub fn whitening(mut gram: Array2<f64>, ridge: f64) -> Array2<f64> {
    let ridge = ridge * gram.diag().fold(1e-100, |a: f64, &b| a.max(b));
    gram.diag_mut().mapv_inplace(|each| each + ridge);
    let mut inverse = Array2::eye(gram.nrows());
    if let Ok(factor) = as_faer(gram.view()).llt(Side::Lower) {
        let transposed = as_faer_mut(inverse.view_mut().reversed_axes());
        solve_lower_triangular_in_place(factor.L(), transposed, Par::Seq);
    }
    inverse
}

/// The eigenvalues of a symmetric matrix in rising order, and its eigenvectors as columns.
pub fn symmetric_eigen(a: ArrayView2<f64>) -> Option<(Array1<f64>, Array2<f64>)> {
    let eigen = as_faer(a).self_adjoint_eigen(Side::Lower).ok()?;
    let values = eigen.S().column_vector().iter().copied().collect();
    Some((values, from_faer(eigen.U())))
}
