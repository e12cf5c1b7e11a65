//! An optimum with its tableau, and what one column proves about leaving a sample out.

use multiversion::multiversion;

use super::basis::Tableau;
use super::kernel::Kernel;
use super::state::{Role, State, doubt};
use super::vector::{combine, for_each_where};

/// The optimum that samples are left out of.
#[derive(Clone, Copy)]
pub struct Optimum<'s> {
    pub kernel: Kernel<'s>,
    pub state: &'s State<'s>,
    pub tableau: &'s Tableau<'s>,
}

impl<'s> Optimum<'s> {
    #[inline(always)]
    pub fn column(self, k: usize) -> &'s [f64] {
        self.tableau.column(self.kernel, k)
    }

    #[inline(always)]
    pub fn is_member(self, k: usize) -> bool {
        self.state.roles[k] == Role::Member
    }

    /// How fast the margin of `j` falls as its dual shrinks, until the first pivot.
    #[inline(always)]
    pub fn slope(self, j: usize) -> f64 {
        let pivot = self.column(j)[j];
        if self.is_member(j) {
            -1.0 / pivot
        } else {
            pivot
        }
    }

    /// Calls `found` with each sample whose value lies outside its bounds, and the nearer bound.
    #[inline(always)]
    pub fn for_each_stray(self, values: &[f64], mut found: impl FnMut(usize, f64)) {
        let (
            State {
                floors, ceilings, ..
            },
            overshoot,
        ) = (self.state, self.state.overshoot());
        for_each_where(
            [values, floors, ceilings],
            |[value, floor, ceiling]| (value + overshoot < floor) | (value - overshoot > ceiling),
            |k| found(k, values[k].clamp(floors[k], ceilings[k])),
        );
    }
}

/// A positive lower bound on the margin of `j` once it is left out, if there is a simple one.
///
/// The least objective is convex in the dual `α` of `j`, and its slope there gives the margin. So
/// the slope at 0 is bounded by the tangent at `α` and by any feasible point at `−α`. One such
/// point lies along the column of `j`, with the members clipped to their boxes, and it gives
///
/// ```text
/// margin without j  ≥  margin − 2 slope α − ½ ‖Σ clipₖ xₖ‖² / α
/// ```
#[multiversion(targets("x86_64+avx512f+avx512dq+avx512vl", "x86_64+avx2"))]
pub fn least_margin(from: Optimum, j: usize, values: &mut Vec<f64>) -> Option<f64> {
    let (state, slope, dual) = (from.state, from.slope(j), from.state.dual(j));
    let unclipped = state.margin(j) - 2.0 * slope * dual.abs();
    (unclipped > 0.0).then_some(())?;
    let size = -2.0 * dual * if from.is_member(j) { slope } else { 1.0 };
    combine(values, &state.values, [(size, from.column(j))].into_iter());
    let probe = state.probe_at(values, [(j, size)].into_iter());
    (probe.abs() <= state.slack()).then_some(())?;

    let mut clips = Vec::new();
    from.for_each_stray(values, |k, bound| {
        if k != j && from.is_member(k) {
            clips.push((k, bound - values[k]));
        }
    });
    // The duals must still sum to zero, so a member that has room makes up for the clips.
    let excess: f64 = clips.iter().map(|&(_, clip)| clip).sum();
    let fits = |k: usize, value: f64| (state.floors[k]..=state.ceilings[k]).contains(&value);
    let has_room = |&&k: &&usize| k != j && fits(k, values[k]) && fits(k, values[k] - excess);
    clips.push((*from.tableau.members().iter().find(has_room)?, -excess));
    let mut squared = 0.0;
    for (at, &(k, clip)) in clips.iter().enumerate() {
        let row = from.kernel.row(k);
        let earlier: f64 = clips[..at].iter().map(|&(l, other)| other * row[l]).sum();
        squared += from.kernel.scale * clip * (clip * row[k] + 2.0 * earlier);
    }
    let least = unclipped - squared / (2.0 * dual.abs());
    (least > doubt(state.slack())).then_some(least)
}
