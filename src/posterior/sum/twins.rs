//! The stretches that would group the rows as another does, under whatever names.
//!
//! In a sorted or periodic sheet, several shifts and reversals restore the same groups, and learnt
//! tables cannot tell which gives them their true names. Every stretch is tried, by the number of
//! pairs of rows that both groupings put together.

use ndarray::Array2;

use super::accident::{Accident, MAX_SHIFT, MIN_ROWS, Stretch};
use crate::numeric::groups::codes;
use crate::numeric::kernels::ranked;
use crate::posterior::sheet::Sheet;

/// So many places around a stretch are searched, and so many stretches are given.
pub const SEARCHED: usize = 1024;
const TWINS: usize = 4;

/// One grouping of the places against the wanted one, as some places take the cells of others.
struct Overlap {
    recorded: Vec<usize>,
    held: Vec<usize>,
    wanted: Vec<usize>,
    /// Held x wanted classes, and the sum of its squares.
    counts: Array2<u32>,
    squares: u32,
}

impl Overlap {
    fn new(rows: &[usize], groupings: &[Vec<usize>; 2]) -> Self {
        let [recorded, wanted] =
            (groupings.each_ref()).map(|of| codes(rows.iter().map(|&row| of.get(row))));
        let classes = |codes: &[usize]| codes.iter().max().map_or(0, |last| last + 1);
        let mut counts = Array2::zeros((classes(&recorded), classes(&wanted)));
        (recorded.iter().zip(&wanted)).for_each(|(&a, &b)| counts[(a, b)] += 1);
        Self {
            squares: counts.iter().map(|count| count * count).sum(),
            held: recorded.clone(),
            recorded,
            wanted,
            counts,
        }
    }

    fn take(&mut self, place: usize, source: usize) {
        let (new, wanted) = (self.recorded[source], self.wanted[place]);
        let old = std::mem::replace(&mut self.held[place], new);
        self.counts[(old, wanted)] -= 1;
        self.squares += 2 * self.counts[(new, wanted)];
        self.squares -= 2 * self.counts[(old, wanted)];
        self.counts[(new, wanted)] += 1;
    }
}

/// Of the best reversal about each mirror and the best shift by each step, those that agree most.
/// `groupings` are the rows' codes as recorded, and as `near` mends them.
pub fn twins(sheet: &Sheet, near: &Stretch, groupings: &[[Vec<usize>; 2]]) -> Vec<Accident> {
    let (order, all) = (near.order, &sheet.orders[near.order]);
    let count = all.len().min(SEARCHED);
    let middle = near.places.start.midpoint(near.places.end);
    let offset = middle.saturating_sub(count / 2).min(all.len() - count);
    let overlap = |groupings| Overlap::new(&all[offset..offset + count], groupings);
    let mut overlaps = Vec::from_iter(groupings.iter().map(overlap));
    let mut after = |moves: &mut dyn Iterator<Item = (usize, usize)>| {
        for (place, source) in moves {
            overlaps.iter_mut().for_each(|own| own.take(place, source));
        }
        overlaps.iter().map(|own| own.squares).sum::<u32>()
    };
    let within = |first: usize, end: usize| Stretch {
        order,
        places: offset + first..offset + end,
    };
    let mut best = Vec::new();
    for mirror in 1..2 * count - 2 {
        let firsts = (mirror.saturating_sub(count - 1)..mirror.div_ceil(2)).rev();
        let exchanged = |first: usize| [(first, mirror - first), (mirror - first, first)];
        let tried = (firsts.clone()).map(|first| (after(&mut exchanged(first).into_iter()), first));
        let (squares, first) = tried.max().expect("a mirror has two sides");
        best.push((
            squares,
            Accident::Reversal(within(first, mirror - first + 1)),
        ));
        after(&mut firsts.flat_map(exchanged).map(|(place, _)| (place, place)));
    }
    for by in (-MAX_SHIFT..=MAX_SHIFT).filter(|&by| by != 0) {
        let (mut top, step) = ((0, 0, 0), by.unsigned_abs());
        for first in 0..count {
            for end in first + step + 1..=count {
                // A further row changes only the places at the ends.
                let ends = (first..first + step).chain(end - step - 1..end);
                let source = |place: usize| {
                    first
                        + ((place - first) as isize + by).rem_euclid((end - first) as isize)
                            as usize
                };
                top = top.max((
                    after(&mut ends.map(|place| (place, source(place)))),
                    first,
                    end,
                ));
            }
            after(&mut (first..count).map(|place| (place, place)));
        }
        best.push((top.0, Accident::Shift(within(top.1, top.2), by)));
    }
    best.retain(|(_, accident)| {
        accident
            .stretch()
            .is_some_and(|own| own.places.len() >= MIN_ROWS)
    });
    let squares = Vec::from_iter(best.iter().map(|own| f64::from(own.0)));
    Vec::from_iter(
        ranked(&squares, TWINS)
            .into_iter()
            .map(|at| best[at].1.clone()),
    )
}
