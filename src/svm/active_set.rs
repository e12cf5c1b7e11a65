//! The active-set method, which reaches the optimum in finitely many steps whatever the conditioning.
//!
//! The dual that most violates its condition moves, while the members of the basis make room and
//! stay on the margin. It ends on the margin or at a bound. Members that reach a bound leave.

use multiversion::multiversion;

use super::basis::{Basis, SINGULAR};
use super::kernel::Kernel;
use super::point::Point;
use super::vector::{add_scaled, largest};

/// The basis and the buffers of the method.
#[derive(Default)]
pub struct ActiveSet {
    basis: Basis<'static>,
    column: Vec<f64>,
}

impl ActiveSet {
    /// Starts from a basis of one sample, a free one if there is any.
    pub fn start(&mut self, point: &mut Point) {
        let n = point.duals.len();
        self.column.resize(n, 0.0);
        let free = (0..n).find(|&k| point.is_free(k));
        let fitted = || (0..n).find(|&k| point.lower[k] < point.upper[k]);
        self.anchor(point, free.or_else(fitted).unwrap_or(0));
    }

    #[inline(always)]
    fn anchor(&mut self, point: &mut Point, k: usize) {
        self.basis.restart(k);
        point.shift(-point.residuals[k]);
    }

    /// The member that first reaches a bound as the column's dual moves, how soon, and the bound.
    #[inline(always)]
    fn first_blocked(&self, point: &Point, direction: f64) -> (usize, f64, f64) {
        let mut first = (0, f64::INFINITY, 0.0);
        for &k in self.basis.members() {
            let rate = -direction * self.column[k];
            let bound = if rate > 0.0 {
                point.upper[k]
            } else {
                point.lower[k]
            };
            let length = ((bound - point.duals[k]) / rate).max(0.0);
            if rate != 0.0 && length < first.1 {
                first = (k, length, bound);
            }
        }
        first
    }

    #[inline(always)]
    fn advance(&self, point: &mut Point, j: usize, change: f64) {
        add_scaled(&mut point.residuals, change, &self.column);
        point.duals[j] += change;
        for &k in self.basis.members() {
            let dual = point.duals[k] - change * self.column[k];
            point.duals[k] = dual.max(point.lower[k]).min(point.upper[k]);
            point.residuals[k] = 0.0;
        }
    }
}

/// Settles the worst violator. Returns `false` if there is none, or if rounding spoiled the basis.
#[multiversion(targets("x86_64+avx512f+avx512dq+avx512vl", "x86_64+avx2"))]
pub fn step(set: &mut ActiveSet, point: &mut Point, kernel: Kernel, tolerance: f64) -> bool {
    for (key, (r, up, down)) in set.column.iter_mut().zip(point.moves(0.0)) {
        *key = if (up & (r < 0.0)) | (down & (r > 0.0)) {
            r.abs()
        } else {
            0.0
        };
    }
    let (j, violation) = largest(&set.column);
    if violation <= tolerance / 2.0 {
        return false;
    }
    let direction = -point.residuals[j].signum();
    let end = if direction > 0.0 {
        point.upper[j]
    } else {
        point.lower[j]
    };
    // Every turn but the last drops a member, so the loop ends.
    loop {
        set.basis.column(kernel, j, &mut set.column);
        let to_end = (end - point.duals[j]).abs();
        let to_margin = match set.column[j] > SINGULAR {
            true => point.residuals[j].abs() / set.column[j],
            false => f64::INFINITY,
        };
        let (k, to_block, bound) = set.first_blocked(point, direction);
        let length = to_end.min(to_margin).min(to_block);
        set.advance(point, j, direction * length);
        if length == to_end {
            point.duals[j] = end;
            return true;
        }
        if length == to_margin {
            point.residuals[j] = 0.0;
            set.basis.enter(j, &set.column);
            return true;
        }
        point.duals[k] = bound;
        if set.basis.members().len() == 1 {
            set.anchor(point, j);
            return true;
        }
        if set.basis.leave(kernel, k, &mut set.column).is_none() {
            return false;
        }
    }
}
