//! Moves one dual while every other sample stays optimal, pivoting as they reach or leave the margin.
//!
//! The path is piecewise linear and usually has a handful of pieces. Every step here returns `None`
//! when rounding or cycling spoils it or the job is cancelled, and the caller then turns to the solver.

use multiversion::multiversion;

use super::basis::{Basis, Change};
use super::kernel::Kernel;
use super::point::AT_BOUND;
use super::state::{Role, State, doubt, is_trusted};
use super::vector::largest;
use crate::threads::Job;

/// A smaller pivot would leave too few digits in the tableau.
pub const SMALLEST_PIVOT: f64 = 1e-12;
/// A slower rate of change is taken for rounding. Copies of a member have such rates.
const NOISE_RATE: f64 = 1e-13;
/// A path with more pivots than this for each sample is taken to cycle.
const PIVOTS_PER_SAMPLE: usize = 10;

/// An optimum on the move.
pub struct Path<'a, 't> {
    pub state: State<'a>,
    pub basis: Basis<'t>,
    kernel: Kernel<'a>,
    job: &'a Job,
    /// The moving dual's column of the tableau.
    column: Vec<f64>,
    scratch: Vec<f64>,
}

/// What ends a move before the dual gets to its target.
#[derive(Clone, Copy, PartialEq)]
enum Stop {
    Never,
    /// The sample is clearly misclassified. Its margin only falls while its dual shrinks.
    WhenWrong,
    /// The sample reaches the margin, and joins the basis.
    AtMargin,
}

/// The margin of `j` once it is left out. With `sign_only`, a negative one may be an upper bound.
#[multiversion(targets("x86_64+avx512f+avx512dq+avx512vl", "x86_64+avx2"))]
pub fn held_out_margin(path: &mut Path, j: usize, sign_only: bool) -> Option<f64> {
    let arrived = path.remove(
        j,
        if sign_only {
            Stop::WhenWrong
        } else {
            Stop::Never
        },
    )?;
    let state = &path.state;
    let bias = match !arrived || state.pins_bias(path.basis.members()) {
        true => 0.0,
        false => state.bias_midpoint()?,
    };
    let margin = state.margin(j) + state.signs[j] * bias;
    (is_trusted(margin, state.slack(), sign_only) && state.is_optimal()).then_some(margin)
}

/// Moves to the optimum in which sample `i` has the other label.
#[multiversion(targets("x86_64+avx512f+avx512dq+avx512vl", "x86_64+avx2"))]
pub fn flip(path: &mut Path, i: usize) -> Option<()> {
    path.remove(i, Stop::Never)?;
    path.state.flip(i);
    let (sign, state) = (path.state.signs[i], &mut path.state);
    let mut dual = 0.0;
    if state.margin(i) < 1.0 {
        dual = sign * state.bound;
        *(if sign > 0.0 {
            &mut state.ceilings[i]
        } else {
            &mut state.floors[i]
        }) = 0.0;
        path.drive(i, dual, sign, Stop::AtMargin)?;
    }
    if path.state.roles[i] != Role::Member {
        path.state
            .assign(i, Role::Resting, dual, path.state.residual(i));
    }
    path.state.is_optimal().then_some(())
}

impl<'a> Path<'a, '_> {
    /// A path whose basis is still to be set.
    pub fn new(kernel: Kernel<'a>, state: State<'a>, job: &'a Job) -> Self {
        Self {
            state,
            basis: Basis::default(),
            kernel,
            job,
            column: vec![0.0; kernel.n],
            scratch: vec![0.0; kernel.n],
        }
    }

    /// Releases `j` and moves its dual to zero. Returns whether it got there.
    #[inline(always)]
    fn remove(&mut self, j: usize, stop: Stop) -> Option<bool> {
        let (role, direction) = (self.state.roles[j], -self.state.signs[j]);
        self.state.assign(
            j,
            Role::Released,
            self.state.dual(j),
            self.state.residual(j),
        );
        if role == Role::Member && self.basis.members().len() == 1 {
            self.replace_last_member(direction)?;
        } else if role == Role::Member {
            self.basis.leave(self.kernel, j, &mut self.scratch)?;
        }
        self.drive(j, 0.0, direction, stop)
    }

    /// Moves the dual of the released sample `j` to `target`. Returns whether it got there.
    #[inline(always)]
    fn drive(&mut self, j: usize, target: f64, direction: f64, stop: Stop) -> Option<bool> {
        self.basis.column(self.kernel, j, &mut self.column);
        // The bias can jump only with a single member. A jump for the sake of a dual that is zero
        // but for rounding would be undone by the midpoint rule, so it must not decide a sign.
        let mut may_have_jumped = false;
        for _ in 0..PIVOTS_PER_SAMPLE * self.kernel.n {
            self.job.check().ok()?;
            may_have_jumped |= self.basis.members().len() == 1;
            let remaining = (direction * (target - self.state.dual(j))).max(0.0);
            let event = self
                .first_event(direction)
                .filter(|event| event.reach < remaining);
            let length = event.map_or(remaining, |event| event.length);
            self.state.advance(j, direction * length, &self.column);
            let Some(event) = event else {
                return Some(true);
            };
            let underway = !may_have_jumped || remaining - length > AT_BOUND * self.state.bound;
            if stop == Stop::WhenWrong
                && underway
                && self.state.margin(j) < -doubt(self.state.slack())
            {
                return Some(false);
            }
            let change = self.pivot(event, direction)?;
            if self.state.roles[j] == Role::Member {
                return Some(false);
            }
            self.basis
                .update_column(self.kernel, j, change, &mut self.column);
        }
        None
    }

    /// The first value to reach a bound along the column, if any does.
    #[inline(always)]
    fn first_event(&mut self, direction: f64) -> Option<Event> {
        let state = &self.state;
        let overshoot = state.overshoot();
        let bounds = state.floors.iter().zip(&state.ceilings);
        let moving = self.column.iter().zip(&state.values).zip(bounds);
        for (urgency, ((rate, value), (floor, ceiling))) in self.scratch.iter_mut().zip(moving) {
            let room = if direction * rate > 0.0 {
                ceiling - value
            } else {
                value - floor
            };
            let room = if room > 0.0 { room } else { 0.0 };
            *urgency = (rate.abs() - NOISE_RATE) / (room + overshoot);
        }
        let (sample, urgency) = largest(&self.scratch);
        let rate = direction * self.column[sample];
        let bound = if rate > 0.0 {
            state.ceilings[sample]
        } else {
            state.floors[sample]
        };
        (urgency > 0.0).then(|| Event {
            sample,
            bound,
            length: ((bound - state.values[sample]) / rate).max(0.0),
            reach: 1.0 / urgency,
        })
    }

    #[inline(always)]
    fn pivot(&mut self, event: Event, direction: f64) -> Option<Change> {
        let k = event.sample;
        if self.state.roles[k] != Role::Member {
            self.basis.column(self.kernel, k, &mut self.scratch);
            self.state.assign(k, Role::Member, self.state.dual(k), 0.0);
            return (self.scratch[k] > SMALLEST_PIVOT).then(|| self.basis.enter(k, &self.scratch));
        }
        self.state.assign(k, Role::Resting, -event.bound, 0.0);
        match self.basis.members().len() {
            1 => self.replace_last_member(direction),
            _ => self.basis.leave(self.kernel, k, &mut self.scratch),
        }
    }

    /// With nobody on the margin no dual can move, so the bias does, until somebody arrives.
    #[inline(always)]
    fn replace_last_member(&mut self, direction: f64) -> Option<Change> {
        self.column.fill(1.0);
        let Event { sample, length, .. } = self.first_event(direction)?;
        self.state
            .values
            .iter_mut()
            .for_each(|value| *value += direction * length);
        self.state
            .assign(sample, Role::Member, self.state.dual(sample), 0.0);
        self.basis.restart(sample);
        Some(Change::Rebuilt)
    }
}

/// A sample whose value reaches a bound.
#[derive(Clone, Copy)]
struct Event {
    sample: usize,
    bound: f64,
    /// How far the dual moves until then.
    length: f64,
    /// How far it can move if the value may overshoot.
    reach: f64,
}
