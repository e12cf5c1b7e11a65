//! Leaves a sample out by block principal pivoting.
//!
//! The sample's dual jumps to zero. Every value that this takes out of its bounds is pinned to the
//! bound at once, by one small linear system, and pins that turn out to pull are let go. With many
//! samples on the margin they hardly affect each other, so two or three rounds find the optimum
//! that a path would reach in dozens of pivots. The rounds need not end, and then nothing is given.

use multiversion::multiversion;

use super::optimum::Optimum;
use super::path::SMALLEST_PIVOT;
use super::point::AT_BOUND;
use super::state::is_trusted;
use super::vector::{LANES, combine, dot};

/// Rounds after which the pins are taken to cycle.
const ROUNDS: usize = 10;
/// Beyond this many pins, solving for them in every round costs more than a path.
const MOST_PINS: usize = 192;
/// A margin only falls while its dual shrinks. Where just its sign is wanted, the dual therefore
/// stops where the margin would be this far below zero if nothing pivoted.
const CLEARLY_WRONG: f64 = 0.05;

/// A sample whose value is held at `bound`, by adding `size` times its column.
#[derive(Clone, Copy)]
struct Pin {
    sample: usize,
    bound: f64,
    size: f64,
}

/// The buffers of the method.
#[derive(Default)]
pub struct BlockPivots {
    /// The first is the sample that is left out. If it is no member, its size is given.
    pins: Vec<Pin>,
    pub values: Vec<f64>,
    system: Vec<[f64; LANES]>,
}

/// The margin of `j` once it is left out. With `sign_only`, a negative one may be an upper bound.
#[multiversion(targets("x86_64+avx512f+avx512dq+avx512vl", "x86_64+avx2"))]
pub fn held_out_margin(
    blocks: &mut BlockPivots,
    from: Optimum,
    j: usize,
    sign_only: bool,
) -> Option<f64> {
    let state = from.state;
    let (sign, dual) = (state.signs[j], state.dual(j));
    let enough = (state.margin(j) + CLEARLY_WRONG) / from.slope(j);
    let arrives = !(sign_only && 0.0 < enough && enough < dual.abs());
    let size = if arrives { -dual } else { -sign * enough };
    blocks.pins.clear();
    blocks.pins.push(Pin {
        sample: j,
        bound: -(dual + size),
        size,
    });
    blocks.settle(from)?;
    let residual = match from.is_member(j) {
        true => blocks.pins[0].size,
        false => blocks.values[j],
    };
    let (margin, slack) = (1.0 + sign * residual, state.slack());
    let moves = blocks.pins.iter().map(|pin| (pin.sample, pin.size));
    let agrees = state.probe_at(&blocks.values, moves).abs() <= slack;
    let answers = (arrives || margin < 0.0) && is_trusted(margin, slack, sign_only);
    (agrees && answers && blocks.fixes_bias(from)).then_some(margin)
}

impl BlockPivots {
    /// Changes the pins until every value keeps its bounds and no pin pulls.
    #[inline(always)]
    fn settle(&mut self, from: Optimum) -> Option<()> {
        let given = usize::from(!from.is_member(self.pins[0].sample));
        for _ in 0..ROUNDS {
            self.solve(from, given)?;
            if self.let_go(from)? {
                continue;
            }
            let terms = self
                .pins
                .iter()
                .map(|pin| (pin.size, from.column(pin.sample)));
            combine(&mut self.values, &from.state.values, terms);
            for pin in &self.pins[given..] {
                let reached = std::mem::replace(&mut self.values[pin.sample], pin.bound);
                ((reached - pin.bound).abs() <= from.state.slack()).then_some(())?;
            }
            let (before, left_out) = (self.pins.len(), self.pins[0].sample);
            from.for_each_stray(&self.values, |sample, bound| {
                if sample != left_out {
                    self.pins.push(Pin {
                        sample,
                        bound,
                        size: 0.0,
                    });
                }
            });
            if self.pins.len() == before {
                return Some(());
            }
            (self.pins.len() <= MOST_PINS).then_some(())?;
        }
        None
    }

    /// Finds the sizes of all but the first `given` pins. The system is negative definite in the
    /// members and positive definite in the rest, so elimination needs no exchange of rows.
    #[inline(always)]
    fn solve(&mut self, from: Optimum, given: usize) -> Option<()> {
        let (known, pins) = self.pins.split_at_mut(given);
        let (count, width) = (pins.len(), (pins.len() + 1).div_ceil(LANES));
        self.system.clear();
        self.system.resize(count * width, [0.0; LANES]);
        for (at, row) in self.system.chunks_exact_mut(width).enumerate() {
            let (row, column) = (row.as_flattened_mut(), from.column(pins[at].sample));
            for (entry, other) in row[at..].iter_mut().zip(&pins[at..]) {
                *entry = column[other.sample];
            }
            let moved: f64 = known.iter().map(|pin| pin.size * column[pin.sample]).sum();
            row[count] = pins[at].bound - from.state.values[pins[at].sample] - moved;
        }
        for (at, pin) in pins.iter().enumerate() {
            let (row, below) = self.system[at * width..].split_at_mut(width);
            let pivot = row.as_flattened()[at];
            let side = if from.is_member(pin.sample) {
                -1.0
            } else {
                1.0
            };
            (side * pivot > SMALLEST_PIVOT).then_some(())?;
            let inverse = -1.0 / pivot;
            for (other, later) in below.chunks_exact_mut(width).zip(at + 1..) {
                let (factor, first) = (row.as_flattened()[later] * inverse, later / LANES);
                for (out, lanes) in other[first..].iter_mut().zip(&row[first..]) {
                    let (old, lanes) = (*out, *lanes);
                    *out = std::array::from_fn(|lane| old[lane] + factor * lanes[lane]);
                }
            }
        }
        let mut sizes = [0.0; MOST_PINS];
        for (at, row) in self.system.chunks_exact(width).enumerate().rev() {
            let row = row.as_flattened();
            let later = dot(&row[at + 1..count], &sizes[at + 1..count]);
            sizes[at] = (row[count] - later) / row[at];
            pins[at].size = sizes[at];
        }
        Some(())
    }

    /// Drops the pins that pull their value to its bound, and says whether there were any.
    /// `None` means that a dual would have to cross its whole box.
    #[inline(always)]
    fn let_go(&mut self, from: Optimum) -> Option<bool> {
        let (state, before, left_out) = (from.state, self.pins.len(), self.pins[0].sample);
        let mut crosses = false;
        self.pins.retain(
            |&Pin {
                 sample,
                 bound,
                 size,
             }| {
                if sample == left_out {
                    return true;
                }
                if from.is_member(sample) {
                    return size == 0.0 || (size > 0.0) == (bound == state.ceilings[sample]);
                }
                let ((lower, upper), dual) = (state.limits(sample), state.dual(sample));
                let kept = (dual + size).clamp(lower, upper);
                crosses |= kept != dual + size && kept != dual;
                kept == dual + size
            },
        );
        (!crosses).then_some(self.pins.len() < before)
    }

    /// Whether a member is left whose dual is free, so that the bias is unique.
    #[inline(always)]
    fn fixes_bias(&self, from: Optimum) -> bool {
        let (state, room) = (from.state, AT_BOUND * from.state.bound);
        from.tableau.members().iter().any(|&k| {
            let free = state.floors[k] + room..state.ceilings[k] - room;
            k != self.pins[0].sample && free.contains(&self.values[k])
        })
    }
}
