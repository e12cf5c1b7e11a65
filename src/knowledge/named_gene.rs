//! The gene that a label names, such as the one that was knocked out.
//!
//! The gene has a normal level `a` and a changed one `b`, and Student's noise of scale `σ`. Each
//! group of samples stands at `a`, at `b` or half way, with chances that its name gives. A sample
//! is not of its recorded group with a small chance, so the fit holds although labels are wrong.
//! The sum over `a`, `b` and `σ` is taken on a grid, and `a = b` is the gene that shows nothing.
//! A sample's row of the table is the density of its value under each class, given all the others.

use ndarray::{Array1, Array2, ArrayView1, Axis};

use super::sex_genes::scores;
use super::{Findings, Tubes};
use crate::detect::{Flag, FlagKind, Prepared};
use crate::error::Result;
use crate::numeric::groups::members;
use crate::numeric::kernels::{log_sum_exp, logistic, median};
use crate::posterior::{Cell, Role, Sheet};
use crate::prepare::{Plan, logs_of};
use crate::threads::Job;

/// The chances that the gene's RNA shows nothing, and that it goes the other way than expected.
const SHOWS_NOTHING: f64 = 0.3;
const OTHER_WAY: f64 = 0.1;
/// The chance that a sample is of any group, whatever its record.
const STRAY: f64 = 0.06;
/// The chance that the gene misleads about one sample, which caps the table.
const MISLEADS: f64 = 0.005;
/// The share of a group's doubt that goes to its standing half way, as a heterozygote does.
const HALF_WAY: f64 = 0.4;
/// The scale of Cauchy's prior on `b - a`, in log2 units.
const EFFECT: f64 = 1.5;
/// The median of `σ` in log2 units, and the scale of the logistic prior on its logarithm.
const NOISE: (f64, f64) = (0.2, 0.5);
/// Levels on the grid, and values of `σ`, each this multiple of the last.
const LEVELS: usize = 18;
const SCALES: (usize, f64) = (6, 1.7);
/// A gene plainly differs with this probability, by this many log2 units, in this share of samples.
const PLAIN: (f64, f64, f64) = (0.9, 0.3, 0.85);
/// The mean size of the levels of another column, from which the gene may differ between them.
const SMALLEST_STRATUM: usize = 4;
/// Only so many of the other columns are tried.
const MAX_STRATIFYING: usize = 3;

/// How a gene should differ where it is changed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Direction {
    /// Knocked out or down.
    Low,
    /// Raised.
    High,
}

/// A gene that should follow a column.
#[derive(Clone, Debug)]
pub struct NamedGene {
    /// Its probes or transcripts, in rising order.
    pub rows: Vec<usize>,
    /// How it should differ, if that is known.
    pub direction: Option<Direction>,
    /// The columns that it may follow, each with the chance that it is changed in each class.
    pub columns: Vec<(usize, Vec<f64>)>,
}

/// What a named gene shows.
#[derive(Clone, Debug, PartialEq)]
pub struct GeneFindings {
    /// The column that it follows best.
    pub column: usize,
    /// Its log2 value in each sample.
    pub values: Vec<f64>,
    /// Whether it plainly differs between that column's classes.
    pub differs: bool,
}

pub(super) fn gather(
    genes: &[NamedGene],
    study: &Prepared,
    tubes: &Tubes,
    sheet: &mut Sheet,
    found: &mut Findings,
    job: &Job,
) -> Result<()> {
    if genes.is_empty() {
        return Ok(());
    }
    // The study's own plan flattens dim values, and a gene that is knocked out is dim.
    let plan = Plan::new(study.source, Some(study.plan.scale), false, job)?;
    for gene in genes {
        let logs = logs_of(study.source, &plan, &gene.rows, job)?;
        let values = Array1::from(scores(logs.view(), f64::INFINITY));
        let of_tubes = tubes.means(values.view().insert_axis(Axis(1)));
        let mut best: Option<(usize, Model, Fit)> = None;
        for (column, chances) in &gene.columns {
            let classes = tubes.first(&sheet.columns[*column].cells);
            for (strata, is_centred) in stratifications(sheet, *column, tubes) {
                let mut model = Model::new(of_tubes.column(0), &classes, strata, chances, gene);
                if is_centred {
                    model.centre();
                }
                let fit = model.fit(job)?;
                if let Some(fit) = fit
                    && best.as_ref().is_none_or(|best| fit.odds > best.2.odds)
                {
                    best = Some((*column, model, fit));
                }
            }
        }
        found.genes.push(GeneFindings {
            column: best.as_ref().map_or(gene.columns[0].0, |best| best.0),
            values: values.to_vec(),
            differs: (best.as_ref()).is_some_and(|best| best.2.is_plain),
        });
        let Some((column, model, fit)) = best else {
            continue;
        };
        let trust = if fit.as_expected > PLAIN.0 {
            -OTHER_WAY.ln()
        } else {
            0.0
        };
        let known = tubes.known(&model.table(&fit, job)?, trust, false);
        sheet.columns[column].known.push(known);
        if let Some(difference) = model.reversal(&fit) {
            let flag = Flag {
                column: Some(column),
                genes: gene.rows[..1].to_vec(),
                ..Flag::measured(0, FlagKind::ReversedGene, difference)
            };
            let changed = model.tubes_at(true).into_iter();
            (found.flags).extend(changed.flat_map(|tube| tubes.flags(tube, flag.clone())));
        }
    }
    Ok(())
}

/// The ways in which the other columns may bear on the gene: not at all, by switching the change
/// on and off as an inducer does, or by moving the normal level too as a tissue does.
fn stratifications(sheet: &Sheet, column: usize, tubes: &Tubes) -> Vec<(Vec<usize>, bool)> {
    let labels = (sheet.columns.iter().enumerate())
        .filter(|(at, other)| *at != column && other.role == Role::Label)
        .map(|(_, other)| other.cells.clone());
    let batches =
        (sheet.batches.iter()).map(|batch| batch.levels.iter().copied().map(Some).collect());
    let others: Vec<Vec<Cell>> = labels.chain(batches).take(MAX_STRATIFYING).collect();
    let others: Vec<&[Cell]> = others.iter().map(Vec::as_slice).collect();
    let mut ways = vec![(vec![0; tubes.len()], false)];
    for columns in others.chunks(1).chain([&others[..]]) {
        let strata = tubes.crossed(columns);
        let count = strata.iter().max().map_or(0, |last| last + 1);
        if count * SMALLEST_STRATUM <= tubes.len() && ways.iter().all(|way| way.0 != strata) {
            ways.extend([(strata.clone(), false), (strata, true)]);
        }
    }
    ways
}

/// The gene's values, in groups of one class and one stratum.
struct Model<'a> {
    values: Vec<f64>,
    classes: Vec<Cell>,
    strata: Vec<usize>,
    /// The tubes of each group, at `stratum * classes + class`.
    groups: Vec<Vec<usize>>,
    chances: &'a [f64],
    direction: Option<Direction>,
}

/// A point of the grid.
#[derive(Clone, Copy)]
struct Point {
    normal: usize,
    changed: usize,
    /// The log of its prior times its likelihood.
    weight: f64,
}

struct Fit {
    /// The points for each value of `σ`.
    points: Vec<Vec<Point>>,
    total: f64,
    /// The log odds that the gene differs.
    odds: f64,
    /// Whether it plainly differs, whichever way was expected: the labels may be the wrong way round.
    is_plain: bool,
    /// The probability that it differs in the expected direction.
    as_expected: f64,
}

impl<'a> Model<'a> {
    fn new(
        values: ArrayView1<f64>,
        classes: &[Cell],
        strata: Vec<usize>,
        chances: &'a [f64],
        gene: &NamedGene,
    ) -> Self {
        let group = |(class, stratum): (&Cell, &usize)| Some(stratum * chances.len() + (*class)?);
        let mut groups = members(classes.iter().zip(&strata).map(group));
        let count = strata.iter().max().map_or(0, |last| last + 1);
        groups.resize(count * chances.len(), Vec::new());
        Self {
            values: values.to_vec(),
            classes: classes.to_vec(),
            strata,
            groups,
            chances,
            direction: gene.direction,
        }
    }

    fn median_of(&self, tubes: &[usize]) -> f64 {
        median(tubes.iter().map(|&tube| self.values[tube]))
    }

    /// Takes from each stratum the middle between its lowest and its highest class.
    fn centre(&mut self) {
        let middle = |groups: &[Vec<usize>]| {
            let medians = groups.iter().map(|group| self.median_of(group));
            let (low, high) = range(medians);
            if low <= high { 0.5 * (low + high) } else { 0.0 }
        };
        let middles: Vec<f64> = self.groups.chunks(self.chances.len()).map(middle).collect();
        for (value, &stratum) in self.values.iter_mut().zip(&self.strata) {
            *value -= middles[stratum];
        }
    }

    /// The lowest level of the grid, and its step.
    fn grid(&self) -> (f64, f64) {
        let (low, high) = range(self.groups.iter().flatten().map(|&at| self.values[at]));
        (low, (high - low) / (LEVELS - 1) as f64)
    }

    /// A value of `σ`, from the least that the grid can resolve.
    fn scale(&self, index: f64) -> f64 {
        0.5 * self.grid().1 * SCALES.1.powf(index)
    }

    /// Half steps x tubes: Student's density with three degrees of freedom, but for a constant.
    fn densities(&self, index: usize) -> Array2<f64> {
        let ((low, step), scale) = (self.grid(), self.scale(index as f64));
        Array2::from_shape_fn((2 * LEVELS - 1, self.values.len()), |(half, tube)| {
            let z = (self.values[tube] - low - 0.5 * step * half as f64) / scale;
            (1.0 + z * z / 3.0).powi(-2) * step / scale
        })
    }

    /// The chances that a group stands at the normal level, half way, and at the changed level.
    fn states(&self, group: usize) -> [f64; 3] {
        let changed = self.chances[group % self.chances.len()];
        let half_way = HALF_WAY * changed.min(1.0 - changed);
        let rest = 1.0 - half_way;
        [rest * (1.0 - changed), half_way, rest * changed]
    }

    /// The log likelihood of a group, and the probabilities of its three states.
    fn weigh(&self, group: usize, densities: &[ArrayView1<f64>; 3]) -> (f64, [f64; 3]) {
        /// So many densities can be multiplied without underflow.
        const RUN: usize = 16;
        let (mut chances, mut log_scale) = (self.states(group), 0.0);
        for run in self.groups[group].chunks(RUN) {
            for &tube in run {
                let likelihoods = with_strays(densities.map(|row| row[tube]));
                (0..3).for_each(|state| chances[state] *= likelihoods[state]);
            }
            let sum: f64 = chances.iter().sum();
            chances = chances.map(|chance| chance / sum);
            log_scale += sum.ln();
        }
        (log_scale, chances)
    }

    /// Whether a change from one level to the other is the expected one, if any is expected.
    fn is_expected(&self, normal: usize, changed: usize) -> Option<bool> {
        let direction = self.direction.filter(|_| normal != changed)?;
        Some((direction == Direction::Low) == (changed < normal))
    }

    /// Nothing, if the gene is the same in every sample.
    fn fit(&self, job: &Job) -> Result<Option<Fit>> {
        let step = self.grid().1;
        if !(step.is_normal() && step > 0.0 && self.values.iter().all(|value| value.is_finite())) {
            return Ok(None);
        }
        let prior = |normal: usize, changed: usize| {
            let size = step * normal.abs_diff(changed) as f64 / EFFECT;
            let cauchy = step / (std::f64::consts::PI * EFFECT * (1.0 + size * size));
            match self.is_expected(normal, changed) {
                _ if normal == changed => SHOWS_NOTHING,
                None => (1.0 - SHOWS_NOTHING) * cauchy,
                Some(true) => (1.0 - SHOWS_NOTHING) * cauchy * 2.0 * (1.0 - OTHER_WAY),
                Some(false) => (1.0 - SHOWS_NOTHING) * cauchy * 2.0 * OTHER_WAY,
            }
        };
        let below = |index: usize| match index {
            0 => 0.0,
            _ => logistic((self.scale(index as f64 - 0.5) / NOISE.0).ln() / NOISE.1),
        };
        let mut points = Vec::new();
        for index in 0..SCALES.0 {
            job.check()?;
            let (densities, share) = (self.densities(index), below(index + 1) - below(index));
            let point = |at: usize| {
                let (normal, changed) = (at / LEVELS, at % LEVELS);
                let rows = rows_at(&densities, normal, changed);
                let groups = (0..self.groups.len()).map(|group| self.weigh(group, &rows).0);
                Point {
                    normal,
                    changed,
                    weight: (share.max(1e-12) * prior(normal, changed)).ln() + groups.sum::<f64>(),
                }
            };
            points.push((0..LEVELS * LEVELS).map(point).collect::<Vec<_>>());
        }
        let sum = |counts: &dyn Fn(&Point) -> bool| {
            let points = points.iter().flatten().filter(|point| counts(point));
            log_sum_exp(points.map(|point| point.weight).collect::<Vec<_>>())
        };
        let (same, differing) = (
            sum(&|at| at.normal == at.changed),
            sum(&|at| at.normal != at.changed),
        );
        let expected = sum(&|at| self.is_expected(at.normal, at.changed) == Some(true));
        let other = sum(&|at| self.is_expected(at.normal, at.changed) == Some(false));
        let either_way = match self.direction {
            Some(_) => log_sum_exp([
                expected - (2.0 * (1.0 - OTHER_WAY)).ln(),
                other - (2.0 * OTHER_WAY).ln(),
            ]),
            None => differing,
        };
        let total = log_sum_exp([same, differing]);
        Ok(Some(Fit {
            points,
            total,
            odds: differing - same,
            is_plain: logistic(either_way - same) > PLAIN.0,
            as_expected: (expected - total).exp(),
        }))
    }

    /// Tubes x classes.
    fn table(&self, fit: &Fit, job: &Job) -> Result<Array2<f64>> {
        /// A point with a lower log probability stays negligible when one sample is left out.
        const NEGLIGIBLE: f64 = -18.0;
        let classes = self.chances.len();
        let mut table = Array2::<f64>::zeros((self.values.len(), classes));
        for (index, points) in fit.points.iter().enumerate() {
            job.check()?;
            let densities = self.densities(index);
            for point in points
                .iter()
                .filter(|at| at.weight - fit.total > NEGLIGIBLE)
            {
                let (rows, weight) = (
                    rows_at(&densities, point.normal, point.changed),
                    (point.weight - fit.total).exp(),
                );
                let states: Vec<[f64; 3]> = (0..self.groups.len())
                    .map(|group| self.weigh(group, &rows).1)
                    .collect();
                for (tube, mut row) in table.outer_iter_mut().enumerate() {
                    let densities = rows.map(|row| row[tube]);
                    let states = &states[self.strata[tube] * classes..][..classes];
                    // Dividing by the sample's own likelihood leaves it out of its group.
                    let likelihoods = with_strays(densities);
                    let own = self.classes[tube].map(|class| {
                        [0, 1, 2].map(|state| states[class][state] / likelihoods[state])
                    });
                    let without = own.map_or(1.0, |own| own.iter().sum());
                    for (class, entry) in row.iter_mut().enumerate() {
                        let (chances, factor) = match own {
                            Some(own) if self.classes[tube] == Some(class) => (own, weight),
                            _ => (states[class], weight * without),
                        };
                        *entry +=
                            factor * (0..3).map(|at| chances[at] * densities[at]).sum::<f64>();
                    }
                }
            }
        }
        for mut row in table.outer_iter_mut() {
            let top = row.fold(f64::MIN_POSITIVE, |top, &entry| top.max(entry));
            row.mapv_inplace(|entry| (entry / top + MISLEADS).ln());
        }
        Ok(table)
    }

    /// The tubes of the classes whose names say that the gene is changed, or that it is not.
    fn tubes_at(&self, is_changed: bool) -> Vec<usize> {
        let is_so = |chance: f64| chance != 0.5 && (chance > 0.5) == is_changed;
        let has = |&tube: &usize| self.classes[tube].is_some_and(|at| is_so(self.chances[at]));
        (0..self.values.len()).filter(has).collect()
    }

    /// The changed samples' level less the others', if it is plainly the wrong way round.
    fn reversal(&self, fit: &Fit) -> Option<f64> {
        let sign = match self.direction? {
            Direction::Low => -1.0,
            Direction::High => 1.0,
        };
        let [normal, changed] = [false, true].map(|is_changed| self.tubes_at(is_changed));
        let (usual, level) = (self.median_of(&normal), self.median_of(&changed));
        let is_wrong = |tube: usize| sign * (self.values[tube] - 0.5 * (usual + level)) < 0.0;
        let reversed = changed.iter().filter(|&&tube| is_wrong(tube)).count()
            + normal.iter().filter(|&&tube| !is_wrong(tube)).count();
        let is_plain = fit.is_plain
            && sign * (level - usual) < -PLAIN.1
            && reversed as f64 >= PLAIN.2 * (normal.len() + changed.len()) as f64;
        is_plain.then_some(level - usual)
    }
}

/// The densities at the normal level, half way, and at the changed level.
fn rows_at(densities: &Array2<f64>, normal: usize, changed: usize) -> [ArrayView1<'_, f64>; 3] {
    [2 * normal, normal + changed, 2 * changed].map(|half| densities.row(half))
}

/// The likelihood of each state of a sample's group, given that the sample may be a stray.
fn with_strays(densities: [f64; 3]) -> [f64; 3] {
    densities.map(|own| (1.0 - STRAY) * own + 0.5 * STRAY * (densities[0] + densities[2]))
}

/// The least and the greatest of the values that are not NaN.
fn range(values: impl Iterator<Item = f64>) -> (f64, f64) {
    values.fold((f64::INFINITY, f64::NEG_INFINITY), |(low, high), value| {
        (low.min(value), high.max(value))
    })
}
