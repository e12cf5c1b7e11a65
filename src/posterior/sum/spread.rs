//! The stretches that would make the classes tightest, found without a table.
//!
//! An accident that strikes most rows leaves no label to learn a table from. So every stretch is
//! tried, by the sum of squares between classes, to which each further row adds a few terms.

use ndarray::{Array2, azip};

use super::accident::{Accident, MAX_SHIFT, MIN_ROWS, Stretch, cell_at};
use super::score::Records;
use crate::numeric::groups::members;
use crate::posterior::sheet::{Cell, Sheet};

/// One column's classes, as some rows take the cells of others.
#[derive(Clone)]
struct Spread<'a> {
    cells: &'a [Cell],
    points: &'a Array2<f32>,
    sizes: Vec<f32>,
    sums: Array2<f32>,
    /// In the sum of squares between classes, since the start.
    gain: f32,
}

impl<'a> Spread<'a> {
    fn new(cells: &'a [Cell], points: &'a Array2<f32>) -> Self {
        let classes = members(cells.iter().copied());
        let sum =
            |(class, at): (usize, usize)| classes[class].iter().map(|&row| points[(row, at)]).sum();
        Self {
            sizes: classes.iter().map(|rows| rows.len() as f32).collect(),
            sums: Array2::from_shape_fn((classes.len(), points.ncols()), sum),
            gain: 0.0,
            cells,
            points,
        }
    }

    fn take(&mut self, row: usize, source: usize) {
        let Some(&own) = self.cells.get(row) else {
            return;
        };
        let steps = [(own, -1.0), (cell_at(self.cells, source), 1.0)];
        for (class, sign) in steps
            .into_iter()
            .filter_map(|(cell, sign)| Some((cell?, sign)))
        {
            let mut gain = 0.0;
            azip!((sum in self.sums.row_mut(class), &point in self.points.row(row)) {
                gain += point * (2.0 * sign * *sum + point);
                *sum += sign * point;
            });
            self.gain += gain / self.sizes[class];
        }
    }
}

/// The best shift and the best reversal in one order: for each of the `views`, and for all together.
pub fn tightest(
    sheet: &Sheet,
    records: &Records,
    views: &[(usize, Array2<f32>)],
    order: usize,
) -> Vec<Accident> {
    let (rows, within) = (&sheet.orders[order], |places| Stretch { order, places });
    let start = Vec::from_iter(
        views
            .iter()
            .map(|(column, points)| Spread::new(&records[*column], points)),
    );
    let mut best = vec![[(0.0, None), (0.0, None)]; views.len() + 1];
    let mut note = |spreads: &[Spread], accident: Accident| {
        let gains = spreads.iter().map(|spread| spread.gain);
        let is_long = accident
            .stretch()
            .is_some_and(|stretch| stretch.places.len() > 2 * MIN_ROWS);
        for (best, gain) in best.iter_mut().zip(gains.clone().chain([gains.sum()])) {
            let best = &mut best[usize::from(matches!(accident, Accident::Shift(..)))];
            if is_long && gain > best.0 {
                *best = (gain, Some(accident.clone()));
            }
        }
    };
    for mirror in 1..2 * rows.len().saturating_sub(1) {
        let mut spreads = start.clone();
        for first in (mirror.saturating_sub(rows.len() - 1)..mirror.div_ceil(2)).rev() {
            for spread in &mut spreads {
                spread.take(rows[first], rows[mirror - first]);
                spread.take(rows[mirror - first], rows[first]);
            }
            note(
                &spreads,
                Accident::Reversal(within(first..mirror - first + 1)),
            );
        }
    }
    // The rows whose records come round lie beyond those that are moved here.
    for (by, first) in
        (-MAX_SHIFT..=MAX_SHIFT).flat_map(|by| (0..rows.len()).map(move |at| (by, at)))
    {
        let Some(low) = first.checked_add_signed(by.min(0)).filter(|_| by != 0) else {
            continue;
        };
        let (mut spreads, ahead) = (start.clone(), by.max(0) as usize);
        for last in first..rows.len().saturating_sub(ahead) {
            let source = rows[last.saturating_add_signed(by)];
            spreads
                .iter_mut()
                .for_each(|spread| spread.take(rows[last], source));
            note(&spreads, Accident::Shift(within(low..last + ahead + 1), by));
        }
    }
    best.into_iter()
        .flatten()
        .filter_map(|best| best.1)
        .collect()
}
