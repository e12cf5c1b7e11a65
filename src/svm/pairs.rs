//! Sequential minimal optimisation: two duals at a time, chosen with second-order information.
//!
//! A step costs `O(n)`. That wins when many duals are free and the kernel is well conditioned, as
//! with thousands of genes, but it can take millions of steps on a kernel of low rank.

use multiversion::multiversion;

use super::basis::SINGULAR;
use super::kernel::Kernel;
use super::point::Point;
use super::vector::largest;

/// Improves the point by one pair, or returns `false` if it is optimal within `tolerance`.
#[multiversion(targets("x86_64+avx512f+avx512dq+avx512vl", "x86_64+avx2"))]
pub fn step(
    point: &mut Point,
    kernel: Kernel,
    diagonal: &[f64],
    tolerance: f64,
    keys: &mut [f64],
) -> bool {
    for (key, (r, up, _)) in keys.iter_mut().zip(point.moves(0.0)) {
        *key = if up { -r } else { f64::NEG_INFINITY };
    }
    let (i, pull) = largest(keys);
    let (row, own) = (kernel.row(i), diagonal[i]);
    let curvature = |other: f64, product: f64| {
        let distance = kernel.scale * (own + other - 2.0 * product);
        if distance > SINGULAR {
            distance
        } else {
            SINGULAR
        }
    };
    let partners = point.moves(0.0).zip(diagonal.iter().zip(row));
    for (key, ((r, _, down), (&other, &product))) in keys.iter_mut().zip(partners) {
        let slope = r + pull;
        let decrease = slope * slope / curvature(other, product);
        *key = if down & (slope > tolerance) {
            decrease
        } else {
            0.0
        };
    }
    let (j, decrease) = largest(keys);
    if decrease <= 0.0 {
        return false;
    }
    let rise = point.upper[i] - point.duals[i];
    let fall = point.duals[j] - point.lower[j];
    let best = (point.residuals[j] + pull) / curvature(diagonal[j], row[j]);
    let length = best.min(rise).min(fall);
    point.duals[i] = if length == rise {
        point.upper[i]
    } else {
        point.duals[i] + length
    };
    point.duals[j] = if length == fall {
        point.lower[j]
    } else {
        point.duals[j] - length
    };
    let factor = length * kernel.scale;
    for ((r, up), down) in point.residuals.iter_mut().zip(row).zip(kernel.row(j)) {
        *r += factor * (up - down);
    }
    true
}
