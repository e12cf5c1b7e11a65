//! A feasible point of the dual problem, in the units of the scaled kernel.

use super::kernel::Kernel;
use super::vector::{add_all, add_scaled, maximum, refill};

/// The violation of the optimality conditions that a fit accepts, beside rounding.
const TOLERANCE: f64 = 1e-11;
/// For the bias, a dual within this share of `C` from a bound is at the bound. Generosity is safe:
/// the true departures sum to zero, so they lie on both sides and pin the bias all the same.
pub const AT_BOUND: f64 = 1e-7;

/// A sample's residual, whether its dual can rise, and whether it can fall.
pub type Move = (f64, bool, bool);

/// The least and the greatest addition to the bias that meet the optimality conditions.
/// They are in the wrong order by as much as the point is not optimal.
#[inline(always)]
pub fn bias_interval(moves: impl Iterator<Item = Move> + Clone) -> (f64, f64) {
    let never = f64::NEG_INFINITY;
    let rising = moves.clone().map(|(r, up, _)| if up { -r } else { never });
    let falling = moves.map(|(r, _, down)| if down { r } else { never });
    (maximum(rising), -maximum(falling))
}

/// The middle of the optimal additions to the bias. With one class they have no middle.
pub fn bias_midpoint(moves: impl Iterator<Item = Move> + Clone) -> Option<f64> {
    let (least, most) = bias_interval(moves);
    Some((least + most) / 2.0).filter(|middle| middle.is_finite())
}

/// Duals that lie in their boxes and sum to zero.
#[derive(Default)]
pub struct Point {
    pub duals: Vec<f64>,
    pub lower: Vec<f64>,
    pub upper: Vec<f64>,
    /// `Kβ − y`, plus a constant that stands for the bias.
    pub residuals: Vec<f64>,
    /// What `Kβ` lacks where `K` is approximate. Empty where it is exact.
    pub corrections: Vec<f64>,
}

impl Point {
    /// Moves to a feasible point near `start`, whose units are those of the unscaled kernel.
    pub fn place(&mut self, signs: &[f64], bound: f64, start: Option<&[f64]>, scale: f64) {
        let end = |side: f64| {
            signs
                .iter()
                .map(move |&y| if y == side { y * bound } else { 0.0 })
        };
        refill(&mut self.lower, end(-1.0));
        refill(&mut self.upper, end(1.0));
        let wanted = |k: usize| start.map_or(0.0, |start| start[k] / scale);
        let boxes = self.lower.iter().zip(&self.upper).enumerate();
        refill(
            &mut self.duals,
            boxes.map(|(k, (&lower, &upper))| wanted(k).max(lower).min(upper)),
        );
        self.residuals.resize(signs.len(), 0.0);
        self.balance();
    }

    /// Shrinks duals of the heavier sign until the sum is zero, sparing those at `C` if it can.
    pub fn balance(&mut self) {
        let mut excess: f64 = self.duals.iter().sum();
        let size: f64 = self.duals.iter().map(|dual| dual.abs()).sum();
        if excess.abs() <= f64::EPSILON * size {
            return;
        }
        for spare_bounded in [true, false] {
            for k in 0..self.duals.len() {
                let dual = self.duals[k];
                if dual * excess.signum() > 0.0 && (self.is_free(k) || !spare_bounded) {
                    let cut = dual.abs().min(excess.abs()).copysign(dual);
                    self.duals[k] -= cut;
                    excess -= cut;
                }
            }
        }
    }

    /// Whether dual `k` lies strictly inside its box.
    #[inline(always)]
    pub fn is_free(&self, k: usize) -> bool {
        (self.lower[k] < self.duals[k]) & (self.duals[k] < self.upper[k])
    }

    /// Computes the residuals anew, with a bias of zero.
    #[inline(always)]
    pub fn refresh(&mut self, kernel: Kernel, signs: &[f64]) {
        self.residuals.fill(0.0);
        let support = self
            .duals
            .iter()
            .enumerate()
            .filter(|(_, dual)| **dual != 0.0);
        let terms = support.map(|(k, dual)| (dual * kernel.scale, kernel.row(k)));
        add_all(&mut self.residuals, terms);
        add_scaled(&mut self.residuals, -1.0, signs);
        add_scaled(&mut self.residuals, 1.0, &self.corrections);
    }

    /// How far rounding in `Kβ` lets the optimality conditions be met.
    #[inline(always)]
    pub fn tolerance(&self) -> f64 {
        TOLERANCE + f64::EPSILON * self.duals.iter().map(|dual| dual.abs()).sum::<f64>()
    }

    /// The moves that have more than `room` to go.
    #[inline(always)]
    pub fn moves(&self, room: f64) -> impl Iterator<Item = Move> + Clone {
        let boxes = self.lower.iter().zip(&self.upper);
        let points = self.residuals.iter().zip(&self.duals).zip(boxes);
        points
            .map(move |((&r, dual), (lower, upper))| (r, upper - dual > room, dual - lower > room))
    }

    /// Adds a constant to every residual.
    #[inline(always)]
    pub fn shift(&mut self, bias: f64) {
        self.residuals.iter_mut().for_each(|r| *r += bias);
    }
}
