//! The statistics that the network reads: what each view of the genes says of each cell.
//!
//! A cell is a row with one of its few likeliest classes, of which the first is the given one.

use std::sync::Arc;

use ndarray::{Array2, Axis, concatenate, s};
use rayon::prelude::*;

use super::bank::{Bank, KERNELS};
use super::chosen::{self, WEIGHTINGS};
use super::kernel::{Fit, Indicators, View};
use super::single::{Genes, POOLS};
use crate::error::Result;
use crate::numeric::components::Components;
use crate::numeric::kernels::sums;
use crate::threads::Job;

pub const VIEWS: usize = KERNELS + 2 * WEIGHTINGS + POOLS;
/// Numbers for each cell in each view, for each view, for each cell, and for the column.
pub const PER_CELL: usize = 5;
pub const PER_VIEW: usize = 9;
pub const OWN: usize = 6;
pub const CONTEXT: usize = 5 + TRAITS;
pub const TRAITS: usize = 6;
/// Cells of a row.
const WIDTH: usize = 5;
/// Up to this many rows, each cell's exchanges with its `PARTNERS` likeliest partners are weighed
/// exactly. In more, two slips hardly affect each other.
pub const FEW_ROWS: usize = 32;
const PARTNERS: usize = 3;
/// The network has seen no more rows than this, so it is never told of more.
const LARGEST: f32 = 200.0;
/// Broad components that may correct the score of the chosen genes, and the kernel on them all.
const NUISANCES: usize = 8;
const FILTER: (i32, f64) = (1, 0.5);

/// One column's statistics in one round.
#[derive(Clone)]
pub struct Inputs {
    /// Rows x cells: the class of each.
    pub classes: Array2<usize>,
    pub context: [f32; CONTEXT],
    /// Views x `PER_VIEW`.
    pub views: Array2<f32>,
    /// Views x (cells x `PER_CELL`).
    pub cells: Array2<f32>,
    /// Cells x `OWN`. The second is the cell's belief.
    pub own: Array2<f32>,
    /// Rows x classes: the left-out scores of the kernel that fits best.
    pub scores: Arc<Array2<f32>>,
    /// The log evidence of the view that shows the column best.
    pub evidence: f32,
}

/// What a round starts from. Rows are the bank's.
pub struct Round<'a> {
    pub given: &'a [usize],
    /// Rows x classes.
    pub belief: &'a Array2<f64>,
    /// The round before, with what the network made of it.
    pub previous: Option<(&'a Inputs, &'a [f32])>,
    /// How the column stands to the rest of the design.
    pub traits: [f32; TRAITS],
    /// For each cell, the share of the row's subject that is given its class, and one such row.
    pub mates: &'a (dyn Fn(usize, usize) -> (f32, Option<usize>) + Sync),
}

/// What one view says.
struct Reading {
    evidence: f32,
    log_determinant: f32,
    /// Rows x classes, as the other rows predict them.
    scores: Array2<f32>,
    /// How the scores agree with the classes before any fit, which is blind to their sign.
    direction: Option<f32>,
    leverages: Vec<f32>,
    /// For each cell, the log ratio of taking its class: alone, and in an exchange.
    slips: Vec<f32>,
    exchanges: Vec<f32>,
}

/// Like a logarithm for large values and linear for small ones.
pub fn squash(x: f32) -> f32 {
    2.0 * ((1.0 + x.abs()).sqrt().sqrt() - 1.0).copysign(x)
}

fn bounded(x: f32) -> f32 {
    if x.is_nan() { 0.0 } else { x.clamp(-8.0, 8.0) }
}

struct Reader<'a> {
    round: &'a Round<'a>,
    classes: Array2<usize>,
    flat: Fit<'a>,
    flat_slips: Vec<f64>,
    /// For each cell, a row of its subject and its class. The two vouch for each other in a slip.
    mates: Vec<Option<usize>>,
    /// What the batches alone predict.
    baseline: Array2<f32>,
    /// The beliefs, less that.
    targets: Array2<f32>,
    half_free: f64,
}

impl Reader<'_> {
    fn rows(&self) -> impl Iterator<Item = (usize, &[usize])> {
        self.classes
            .as_slice()
            .expect("row-major")
            .chunks(self.classes.ncols())
            .enumerate()
    }

    fn of_kernel(&self, fit: &Fit) -> Reading {
        let mut slips = Vec::with_capacity(self.classes.len());
        for ((row, classes), flat) in self
            .rows()
            .zip(self.flat_slips.chunks(self.classes.ncols()))
        {
            let mut ratios = fit
                .slips(row, classes)
                .zip(flat)
                .map(|(own, flat)| own / flat);
            let given = ratios.next().unwrap_or(1.0);
            slips.push(0.0);
            slips
                .extend(ratios.map(|ratio| -self.half_free as f32 * ((ratio / given) as f32).ln()));
        }
        let exact =
            |i, j| (-self.half_free * (fit.exchange(i, j) / self.flat.exchange(i, j)).ln()) as f32;
        let leverages = fit.kernel.diagonal.iter().zip(&self.flat.kernel.diagonal);
        Reading {
            evidence: fit.evidence as f32,
            log_determinant: (fit.kernel.log_determinant / (2.0 * self.half_free)) as f32,
            scores: fit.left_out() - &self.baseline,
            direction: None,
            leverages: leverages
                .map(|(own, flat)| ((own / flat) as f32).ln())
                .collect(),
            exchanges: self.exchanges(&slips, exact),
            slips,
        }
    }

    fn of_genes(&self, bank: &Bank) -> Vec<Reading> {
        let (rows, width) = self.classes.dim();
        let is_exact = self.round.previous.is_none() && rows <= FEW_ROWS;
        let changes = rows * (width + usize::from(is_exact) * PARTNERS * (width - 1));
        let genes = Genes::new(bank, self.round.belief, changes);
        let all = Vec::from_iter(self.rows())
            .into_par_iter()
            .with_min_len(256);
        let all: Vec<_> = all
            .map(|(row, classes)| genes.slips(row, classes))
            .collect();
        let reading = |pool: usize| {
            let slips = all
                .iter()
                .flat_map(|cells| cells.iter().map(|each| each[pool] - cells[0][pool]));
            let slips: Vec<f32> = slips.collect();
            let sharpness = 1.0 + genes.evidence[pool].max(0.0) / (2.0 * self.half_free as f32);
            let mut scores = -&self.baseline;
            for ((row, classes), slips) in self.rows().zip(slips.chunks(width)) {
                let top = slips.iter().copied().fold(0.0, f32::max);
                let odds = |slip: &f32| ((slip - top) / sharpness).exp();
                let total: f32 = slips.iter().map(odds).sum();
                classes
                    .iter()
                    .zip(slips)
                    .for_each(|(&class, slip)| scores[(row, class)] += odds(slip) / total);
            }
            let given = self.round.given;
            let exact = |i: usize, j: usize| {
                genes.exchange([i, j], [given[i], given[j]])[pool] - all[i][0][pool]
            };
            Reading {
                evidence: genes.evidence[pool],
                log_determinant: 0.0,
                direction: None,
                leverages: vec![0.0; rows],
                exchanges: self.exchanges(&slips, exact),
                scores,
                slips,
            }
        };
        (0..POOLS).map(reading).collect()
    }

    /// For each cell, its best exchange with a row of its class. Only the first round weighs them.
    fn exchanges(&self, slips: &[f32], exact: impl Fn(usize, usize) -> f32) -> Vec<f32> {
        if self.round.previous.is_some() {
            return Vec::new();
        }
        let ((rows, width), count) = (self.classes.dim(), self.round.belief.ncols());
        let mut partners = vec![[(f32::NEG_INFINITY, 0); PARTNERS]; count * count];
        for ((row, classes), slips) in self.rows().zip(slips.chunks(width)) {
            for (&class, &slip) in classes.iter().zip(slips).skip(1) {
                let mut entry = (slip, row);
                for best in partners[classes[0] * count + class].iter_mut() {
                    if entry.0 > best.0 {
                        std::mem::swap(best, &mut entry);
                    }
                }
            }
        }
        let (mut exchanges, mut weighed) = (Vec::with_capacity(slips.len()), Vec::new());
        weighed.resize(if rows <= FEW_ROWS { rows * rows } else { 0 }, None);
        for ((row, classes), slips) in self.rows().zip(slips.chunks(width)) {
            exchanges.push(0.0);
            for (&class, &slip) in classes.iter().zip(slips).skip(1) {
                let partners = partners[class * count + classes[0]]
                    .iter()
                    .filter(|each| each.0.is_finite());
                let ratios = partners.map(|&(theirs, other)| {
                    match weighed.get_mut(row.min(other) * rows + row.max(other)) {
                        Some(known) => *known.get_or_insert_with(|| exact(row, other)),
                        None => slip + theirs,
                    }
                });
                let within = self.mates[exchanges.len()].map(|mate| exact(row, mate));
                exchanges.push(ratios.chain(within).fold(-LARGEST, f32::max));
            }
        }
        exchanges
    }

    /// The correlation of centred scores with centred classes.
    fn agreement(scores: &Array2<f32>, targets: &Array2<f32>) -> f32 {
        let [scores, targets] = [scores, targets].map(|each| each.as_slice().expect("row-major"));
        let [both, own, theirs] = sums(scores, targets, |a, b| [a * b, a * a, b * b]);
        (both / ((own + 1e-12) * (theirs + 1e-12)).sqrt()) as f32
    }

    fn fit(&self, scores: &Array2<f32>) -> f32 {
        Self::agreement(scores, &self.targets)
    }

    /// Scores as they stand: normal about their class's mean, with one variance.
    fn of_scores(&self, scores: &Array2<f32>) -> Reading {
        let (targets, count) = (&self.targets, scores.ncols() as f32);
        let (fit, slope) = (
            self.fit(scores),
            (scores * targets).sum() / (targets.pow2().sum() + 1e-9),
        );
        let (scores, left) = (
            scores * (fit * fit / slope.abs().max(1e-6)),
            (1.0 - fit * fit).max(0.01),
        );
        let precision = fit.signum() * 2.0 * self.half_free as f32 * (count - 1.0)
            / (left * targets.pow2().sum() + 1e-9);
        let slip = |row: usize, class: usize| {
            precision * (scores[(row, class)] - scores[(row, self.round.given[row])])
        };
        let slips = Vec::from_iter(
            self.classes
                .indexed_iter()
                .map(|((row, _), &class)| slip(row, class)),
        );
        let lengths = scores.pow2().sum_axis(Axis(1));
        let usual = lengths.mean().unwrap_or(0.0) + 1e-12;
        Reading {
            evidence: -self.half_free as f32 * (count - 1.0) * left.ln() * fit.signum(),
            log_determinant: 0.0,
            direction: None,
            leverages: lengths
                .iter()
                .map(|length| 0.5 * (0.2 + length / usual).ln())
                .collect(),
            exchanges: self.exchanges(&slips, |i, j| {
                slip(i, self.round.given[j]) + slip(j, self.round.given[i])
            }),
            scores,
            slips,
        }
    }

    /// The chosen genes' scores: as they stand, and as a view beside the broadest components.
    fn of_chosen(
        &self,
        bank: &Bank,
        indicators: &Indicators,
        scores: &Array2<f32>,
        job: &Job,
    ) -> Result<Vec<Reading>> {
        let mut scores = scores.mapv(|each| each.clamp(-4.0, 4.0));
        bank.batches.remove(scores.view_mut());
        scores /= (scores.pow2().sum() / (scores.ncols() - 1) as f32).sqrt() + 1e-12;
        let broad = &bank.views[bank.views.len() - 2].vectors;
        let count = NUISANCES.min(bank.batches.free() / 5).min(broad.ncols());
        let broad = broad.slice(s![.., ..count]).mapv(|each| 0.5 * each as f32);
        let direction = Some(self.fit(&scores));
        let both = concatenate![Axis(1), scores, broad];
        let components = Components::new(both.view(), &bank.batches, both.ncols(), job)?;
        let view = View::new(components, &bank.batches, &[FILTER]);
        let corrected = Fit::all(indicators, &view).map(|fit| Reading {
            direction,
            ..self.of_kernel(&fit)
        });
        Ok([self.of_scores(&scores)]
            .into_iter()
            .chain(corrected)
            .collect())
    }
}

/// Each row's given class, and then its best others.
fn shortlist(given: &[usize], scores: &Array2<f32>) -> Array2<usize> {
    let width = WIDTH.min(scores.ncols());
    let of_row = |(&own, scores): (&usize, ndarray::ArrayView1<f32>)| {
        let mut classes = Vec::from_iter(0..scores.len());
        classes.sort_by(|&a, &b| {
            (b == own)
                .cmp(&(a == own))
                .then(scores[b].total_cmp(&scores[a]))
        });
        classes.into_iter().take(width)
    };
    let classes = given
        .iter()
        .zip(scores.outer_iter())
        .flat_map(of_row)
        .collect();
    Array2::from_shape_vec((given.len(), width), classes).expect("the shapes agree")
}

impl Inputs {
    pub fn new(bank: &Bank, round: &Round, job: &Job) -> Result<Self> {
        let indicators = Indicators::new(round.belief, &bank.batches);
        let mut dealt = Vec::from_iter(0..round.given.len());
        dealt.sort_by_key(|&row| round.given[row]);
        let chosen = chosen::scores(bank.genes.view(), round.belief.view(), &dealt);
        let first = |view| {
            Fit::all(&indicators, view)
                .next()
                .expect("there is a kernel")
        };
        let classes = match round.previous {
            Some((inputs, _)) => inputs.classes.clone(),
            None => shortlist(
                round.given,
                &(first(&bank.views[2]).left_out() * 2.0 + &chosen[0] + &chosen[1]),
            ),
        };
        let flat = first(&bank.flat);
        let cells = classes.outer_iter().enumerate();
        let reader = Reader {
            flat_slips: cells
                .flat_map(|(row, own)| flat.slips(row, own.to_slice().expect("row-major")))
                .collect(),
            mates: classes
                .indexed_iter()
                .map(|((row, _), &class)| (round.mates)(row, class).1)
                .collect(),
            baseline: flat.left_out(),
            targets: round.belief.mapv(|each| each as f32) - flat.left_out(),
            half_free: 0.5 * bank.batches.free().max(1) as f64,
            classes,
            round,
            flat,
        };
        let read = |at: usize| match at.checked_sub(bank.views.len()) {
            None => Ok(Fit::all(&indicators, &bank.views[at])
                .map(|fit| reader.of_kernel(&fit))
                .collect()),
            Some(WEIGHTINGS) => Ok(reader.of_genes(bank)),
            Some(at) => reader.of_chosen(bank, &indicators, &chosen[at], job),
        };
        let readings: Vec<Vec<Reading>> = (0..=bank.views.len() + WEIGHTINGS)
            .into_par_iter()
            .map(read)
            .collect::<Result<_>>()?;
        job.check()?;
        Ok(Self::of_readings(
            &reader,
            readings.into_iter().flatten().collect(),
        ))
    }

    fn of_readings(reader: &Reader, readings: Vec<Reading>) -> Self {
        let (round, (rows, count)) = (reader.round, reader.round.belief.dim());
        let (free, shrink) = (
            2.0 * reader.half_free as f32,
            (LARGEST / rows as f32).min(1.0),
        );
        let fits = Vec::from_iter(readings.iter().map(|each| reader.fit(&each.scores)));
        let best_fit = fits.iter().copied().fold(-1.0, f32::max);
        let best = readings[..KERNELS]
            .iter()
            .max_by(|a, b| a.evidence.total_cmp(&b.evidence));
        let best = best.expect("there are kernels");
        let given = Array2::from_shape_fn((rows, count), |(row, class)| {
            f32::from(round.given[row] == class)
        }) - &reader.baseline;
        let of_view = |(reading, &fit): (&Reading, &f32)| {
            [
                squash(shrink * reading.evidence / 2.0),
                squash(8.0 * reading.evidence / (free * (count - 1) as f32)),
                2.0 * fit,
                2.0 * Reader::agreement(&reading.scores, &given),
                squash(shrink * (reading.evidence - best.evidence)),
                4.0 * (fit - best_fit),
                -0.5 * (1.001 - fit).max(1e-3).ln(),
                reading.log_determinant,
                2.0 * reading.direction.unwrap_or(fit),
            ]
        };
        let views = Array2::from(Vec::from_iter(readings.iter().zip(&fits).map(of_view)));

        let mut cells = Array2::zeros((VIEWS, reader.classes.len() * PER_CELL));
        for (view, (mut out, reading)) in cells.outer_iter_mut().zip(&readings).enumerate() {
            let unit = (rows as f32
                / (reading.scores.iter().map(|each| each * each).sum::<f32>() + 1e-9))
                .sqrt();
            let usual = reading.leverages.iter().sum::<f32>() / rows as f32;
            let out = out
                .as_slice_mut()
                .expect("row-major")
                .as_chunks_mut::<PER_CELL>()
                .0;
            for (cell, (out, ((row, _), &class))) in out
                .iter_mut()
                .zip(reader.classes.indexed_iter())
                .enumerate()
            {
                let score = reading.scores[(row, class)];
                let exchange = match round.previous {
                    Some((inputs, _)) => inputs.cells[(view, cell * PER_CELL + 1)],
                    None => squash(reading.exchanges[cell]),
                };
                let leverage = 2.0 * (reading.leverages[row] - usual) / shrink.sqrt();
                let numbers = [
                    squash(reading.slips[cell]),
                    exchange,
                    2.0 * score,
                    unit * score,
                    leverage,
                ];
                *out = numbers.map(bounded);
            }
        }

        let (sizes, usual_size) = (round.belief.sum_axis(Axis(0)), rows as f32 / count as f32);
        let of_cell = |(cell, ((row, slot), &class)): (usize, ((usize, usize), &usize))| {
            let belief = round.belief[(row, class)] as f32;
            let others = (sizes[class] as f32 - belief).max(0.0);
            [
                f32::from(slot == 0),
                belief,
                ((others + 0.5) / usual_size).ln(),
                (others + 1.0).recip(),
                round
                    .previous
                    .map_or(0.0, |(_, ratios)| squash(ratios[cell])),
                (round.mates)(row, class).0,
            ]
        };
        let mut context = [0.0; CONTEXT];
        context[TRAITS..].copy_from_slice(&[
            (rows as f32 * shrink).ln() - 3.0,
            (count as f32).ln() - 1.0,
            usual_size.min(LARGEST / 2.0).ln() - 2.0,
            f32::from(round.previous.is_some()),
            4.0 * (1.0 - (free + 1.0) / rows as f32),
        ]);
        context[..TRAITS].copy_from_slice(&round.traits);
        Self {
            own: Array2::from(Vec::from_iter(
                reader.classes.indexed_iter().enumerate().map(of_cell),
            )),
            views: views.mapv(bounded),
            classes: reader.classes.clone(),
            scores: Arc::new(best.scores.clone()),
            evidence: readings
                .iter()
                .map(|each| each.evidence)
                .fold(f32::MIN, f32::max),
            context,
            cells,
        }
    }
}
