//! Conjugate gradients on the free duals.
//!
//! Pair steps find out soon which duals are free, and then spend most of their time on the last
//! digits. These steps get those digits several times faster where a few factors dominate.

use multiversion::multiversion;

use super::basis::SINGULAR;
use super::kernel::Kernel;
use super::point::Point;
use super::tasks::check;
use super::vector::{add_all, add_scaled, dot, maximum, refill};
use crate::threads::Job;

/// Steps in a row. If so many do not suffice, the kernel suits the active-set method better.
const MOST_STEPS: usize = 40;

/// Descends until the `free` samples' residuals agree within `tolerance` or a dual would pass a
/// bound. Returns the number of steps.
#[multiversion(targets("x86_64+avx512f+avx512dq+avx512vl", "x86_64+avx2"))]
pub fn descend(
    point: &mut Point,
    kernel: Kernel,
    free: &[usize],
    tolerance: f64,
    job: Option<&Job>,
) -> usize {
    let (mut direction, mut last_norm) = (vec![0.0; free.len()], f64::INFINITY);
    let (mut gradient, mut image) = (Vec::new(), vec![0.0; kernel.n]);
    for steps in 0..MOST_STEPS {
        refill(&mut gradient, free.iter().map(|&k| point.residuals[k]));
        // Twice, since the bias that the first takes out can be a billion times what is left.
        centre(&mut gradient);
        centre(&mut gradient);
        if maximum(gradient.iter().map(|slope| slope.abs())) <= tolerance / 2.0
            || check(job).is_err()
        {
            return steps;
        }
        let norm = dot(&gradient, &gradient);
        direction
            .iter_mut()
            .for_each(|rate| *rate *= norm / last_norm);
        add_scaled(&mut direction, -1.0, &gradient);
        last_norm = norm;
        let moves = || free.iter().copied().zip(direction.iter().copied());
        let terms = moves().map(|(k, rate)| (kernel.scale * rate, kernel.row(k)));
        image.fill(0.0);
        add_all(&mut image, terms);
        let curvature: f64 = moves().map(|(k, rate)| rate * image[k]).sum();
        if curvature <= SINGULAR * dot(&direction, &direction) {
            return steps;
        }
        let length = -dot(&gradient, &direction) / curvature;
        let end = |k: usize, rate: f64| point.duals[k] + length * rate;
        if !moves().all(|(k, rate)| (point.lower[k]..=point.upper[k]).contains(&end(k, rate))) {
            return steps + 1;
        }
        moves().for_each(|(k, rate)| point.duals[k] += length * rate);
        add_scaled(&mut point.residuals, length, &image);
    }
    MOST_STEPS
}

/// Keeps the sum of the duals where it is.
#[inline(always)]
fn centre(values: &mut [f64]) {
    let mean = values.iter().sum::<f64>() / values.len() as f64;
    values.iter_mut().for_each(|value| *value -= mean);
}
