//! The prior of a list of events. Each pays once for where it lies.
//!
//! Most studies are careful, and hold a Poisson number of each kind of accident. A few are
//! careless, with an unknown error rate. So the first errors must be plain, and the rate is
//! learnt from the study once there are several.

use std::sync::Arc;

use super::event::{Accident, Event, Extent};
use crate::numeric::groups::{codes, pairs_alike};
use crate::numeric::kernels::log_sum_exp;
use crate::posterior::constants::Constants;
use crate::posterior::sheet::{Cell, Column, Role, Sheet};

/// The error rate that is expected of a column with markers, as surveys of recorded sex find it.
const MARKED_SHARE: f64 = 0.02;
/// The shape of a careless study's error rate, under which a third is rare unless the user expects it.
const SHAPE: u8 = 3;
/// The share of studies with each kind of accident that moves many rows.
const WIDE_RATE: f64 = 0.003;

/// The log probability of `k` accidents of one kind in given places, for each `k`, if each place
/// had the weight 1.
struct Counts(Vec<f64>);

impl Counts {
    /// `rate` is the mean number in a careful study. In a careless one, each of `chances` goes
    /// wrong with a probability from a beta distribution with the mean `share` and the shape `a`.
    fn new(chances: usize, rate: f64, careless: f64, share: f64, a: u8) -> Self {
        let (n, b) = (chances.max(1) as f64, f64::from(a) * (share.recip() - 1.0));
        let none = (0..a).map(|i| ((b + f64::from(i)) / (n + b + f64::from(i))).ln());
        let mut sloppy = careless.ln() + none.sum::<f64>();
        let count = |k: usize| {
            let k = k as f64;
            let both = log_sum_exp([(1.0 - careless).ln() - rate + k * rate.ln(), sloppy]);
            sloppy += (n * (k + f64::from(a)) / ((n - k - 1.0).max(0.5 * n) + b)).ln();
            both
        };
        Self((0..=chances + 1).map(count).collect())
    }

    fn of(&self, count: usize) -> f64 {
        self.0[count.min(self.0.len() - 1)] - self.0[0]
    }

    /// The log odds of one more.
    fn next(&self, count: usize) -> f64 {
        let count = count.min(self.0.len() - 2);
        self.0[count + 1] - self.0[count]
    }
}

pub struct Prior {
    exchanges: Counts,
    /// For each column.
    slips: Vec<Arc<Counts>>,
    /// Anywhere, within a batch and within a subject: each row's group, and the weight of a pair
    /// of unlike rows within one.
    nearness: Vec<(Vec<usize>, f64)>,
    /// The sets of columns that an exchange may strike: a tube of the main matrix, the sheet alone,
    /// or a tube of one assay.
    pub scopes: Vec<Arc<[usize]>>,
    /// The log weight of one slip in each column.
    slip_places: Vec<f64>,
}

impl Prior {
    /// `active` are the columns in play, and `levels` counts the levels of every column.
    pub fn new(sheet: &Sheet, active: &[usize], levels: &[usize], constants: &Constants) -> Self {
        let rows = sheet.columns.first().map_or(0, |column| column.cells.len());
        let (careless, share) = match sheet.expected_error_rate {
            Some(rate) => (0.5, rate),
            None => (
                (constants.careless * rows as f64).min(0.5),
                constants.careless_rate,
            ),
        };
        let (assays, written): (Vec<usize>, Vec<usize>) =
            active.iter().partition(|&&at| sheet.columns[at].is_assay());
        let mut scopes = vec![Arc::from(active)];
        if !assays.is_empty() {
            scopes.extend(
                [written]
                    .into_iter()
                    .filter(|each| !each.is_empty())
                    .map(Arc::from),
            );
            scopes.extend(assays.iter().map(|&assay| Arc::from([assay])));
        }

        let record = |row: usize| {
            active
                .iter()
                .map(|&at| sheet.columns[at].cells[row])
                .collect::<Vec<Cell>>()
        };
        let records = codes((0..rows).map(record));
        let mut groupings = vec![vec![0; rows], sheet.strata(|_, batch| !batch.optional)];
        for column in sheet
            .columns
            .iter()
            .filter(|each| each.role == Role::Subject)
        {
            groupings.push(codes(
                column
                    .cells
                    .iter()
                    .enumerate()
                    .map(|(row, cell)| cell.ok_or(row)),
            ));
        }
        let unlike = |groups: &[usize]| {
            0.5 * (pairs_alike(groups) - pairs_alike(&codes(groups.iter().zip(&records))))
        };
        groupings.retain(|groups| unlike(groups) > 0.0);
        let shares = (groupings.len() * scopes.len()) as f64;
        let weigh = |groups: Vec<usize>| {
            let weight = (shares * unlike(&groups)).recip();
            (groups, weight)
        };
        // Where markers or a second assay tell the truth, surveys find errors in every other study.
        let counts = |chances: usize, rate: f64, is_marked: bool| match is_marked {
            true => Counts::new(
                chances,
                rate,
                0.5,
                sheet.expected_error_rate.unwrap_or(MARKED_SHARE),
                1,
            ),
            false => Counts::new(chances, rate, careless, share, SHAPE),
        };
        let [usual, marked] = [false, true]
            .map(|is_marked| Arc::new(counts(rows, constants.slip_rate * rows as f64, is_marked)));
        let exchange_rate = constants.exchange_rate * scopes.len() as f64 * (rows as f64).sqrt();
        let slips = |column: &Column| match column.role {
            Role::Marked(_) | Role::Assay(_) => marked.clone(),
            _ => usual.clone(),
        };
        let slip_place = |(column, &levels): (&Column, &usize)| {
            let others = if column.is_assay() {
                1
            } else {
                levels.max(2) - 1
            };
            -((rows * others) as f64).ln()
        };
        Self {
            exchanges: counts(rows / 2, exchange_rate, !assays.is_empty()),
            slips: sheet.columns.iter().map(slips).collect(),
            nearness: groupings.into_iter().map(weigh).collect(),
            slip_places: sheet.columns.iter().zip(levels).map(slip_place).collect(),
            scopes,
        }
    }

    /// The log weight of this pair among all that could be exchanged.
    pub fn pair(&self, a: usize, b: usize) -> f64 {
        let shared = self
            .nearness
            .iter()
            .filter(|(groups, _)| groups[a] == groups[b]);
        shared.map(|(_, weight)| weight).sum::<f64>().ln()
    }

    /// The log odds of one more exchange, beside `others`, without the weight of its pair.
    pub fn another_exchange(&self, others: usize) -> f64 {
        self.exchanges.next(others)
    }

    /// The log odds of a given slip in a column that has `others`.
    pub fn another_slip(&self, column: usize, others: usize) -> f64 {
        self.slips[column].next(others) + self.slip_places[column]
    }

    /// The log odds of an accident that moves many rows.
    pub fn wide(&self, event: &Event, sheet: &Sheet, levels: &[usize]) -> f64 {
        let stretches = sheet
            .orders
            .iter()
            .map(|order| 0.5 * order.len().pow(2) as f64)
            .sum::<f64>();
        let places = match &event.accident {
            Accident::Shift(_, by) => 2.0 * stretches * 4f64.powi(by.abs() as i32 - 1),
            Accident::Turn(_) => sheet.turns.len() as f64,
            Accident::Recode(extent, _) => {
                let levels = levels[event.columns[0]] as f64;
                let extents = match *extent {
                    Extent::Batch { column, .. } => sheet.batches[column]
                        .levels
                        .iter()
                        .max()
                        .map_or(1, |last| last + 1)
                        as f64,
                    Extent::Subject { column, .. } => sheet.columns[column].cells.len() as f64,
                    Extent::Stretch(_) => stretches,
                };
                extents * 0.5 * levels * (levels - 1.0)
            }
            _ => stretches,
        };
        // Any other set of columns is one of many.
        let some = if self.scopes.contains(&event.columns) {
            1.0
        } else {
            2.0 * self.scopes[0].len() as f64
        };
        (WIDE_RATE / (places * some)).ln()
    }

    /// The log odds of all these events against none.
    pub fn of(&self, events: &[Event], sheet: &Sheet, levels: &[usize]) -> f64 {
        let (mut exchanges, mut slips, mut sum) = (0, vec![0; levels.len()], 0.0);
        for event in events {
            sum += match event.accident {
                Accident::Exchange(a, b) => {
                    exchanges += 1;
                    self.pair(a, b)
                }
                Accident::Slip { .. } => {
                    slips[event.columns[0]] += 1;
                    self.slip_places[event.columns[0]]
                }
                _ => self.wide(event, sheet, levels),
            };
        }
        sum + self.exchanges.of(exchanges)
            + self
                .slips
                .iter()
                .zip(slips)
                .map(|(prior, count)| prior.of(count))
                .sum::<f64>()
    }
}
