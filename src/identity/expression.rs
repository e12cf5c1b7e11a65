//! The table of pairs from expression: score, calibrate on the recorded pairs, and keep short lists.

use ndarray::ArrayView1;
use rayon::prelude::*;

use super::calibration::{Calibration, Claim, among_strangers};
use super::kinds::Design;
use super::markers::{MAX_TABLE, Markers};
use super::pairs::{ordered, pairs_among, symmetric};
use super::residuals::Residuals;
use crate::error::Result;
use crate::numeric::kernels::ranked;
use crate::numeric::rows::Rows;
use crate::posterior::{Cell, Pairs, Sheet};
use crate::threads::Job;

/// Recorded pairs that calibrate the scores, and pairs of strangers that standardise them.
const CLAIMS: usize = 256;
const STRANGERS: usize = 2048;
/// Strangers of one kind, and of two, are standardised apart from this many pairs.
const MIN_STRANGERS: usize = 6;
/// A row lists this many matches, and twice as many as the largest subject has rows.
const LISTED: usize = 12;
/// Where not all pairs are compared, the rows that fit their subject worst are sought among all:
/// at least and at most this many, and so many at a time.
const SOUGHT: (usize, usize) = (64, 4096);
const SOUGHT_AT_ONCE: usize = 64;
/// A group's clarity is pooled with this many observations of the study's.
const POOLED: f32 = 3.0;
/// Two rows are alike as one individual's are from this share of the usual score, and this score.
const ALIKE: (f32, f32) = (0.7, 4.5);

type Pair = (usize, usize);

/// The table, and the pairs of different subjects that are as alike as one individual's.
pub fn weigh(
    all: &Rows,
    priors: &[f32],
    sheet: &Sheet,
    tubes: &[Vec<usize>],
    subjects: &[Cell],
    job: &Job,
) -> Result<Option<(Pairs, Vec<Pair>)>> {
    let Some(design) = Design::new(sheet, tubes, subjects) else {
        return Ok(None);
    };
    let (mut residuals, design) = Residuals::new(all, priors, tubes, &design, job)?;
    let recorded = Vec::from_iter(design.subjects.iter().flat_map(|rows| pairs_among(rows)));
    let strangers = strangers(&design);
    let clarity = std::mem::take(&mut residuals.clarity);
    let markers = Markers::new(residuals, &design, job)?;
    let scores = Scores::new(&markers, &design, &strangers);
    let own: Vec<f32> = recorded.par_iter().map(|&pair| scores.of(pair)).collect();
    let clarity = Clarity::new(clarity, &design, &recorded, &own);

    let thinning = (recorded.len() as f32 / CLAIMS as f32).max(1.0);
    let claimed = Vec::from_iter(recorded.iter().zip(&own));
    let claims = spaced(&claimed, CLAIMS).map(|&(&pair, &score)| Claim {
        score,
        clarity: clarity.of(pair),
        weight: (2.0 * thinning / design.subjects[design.subject[pair.0]].len() as f32).min(1.0),
    });
    let calibration = Calibration::new(&Vec::from_iter(claims), strangers.len(), design.rows());
    // The model counts a subject's pairs twice where they are many, but it is one sample that fails
    // to look like itself.
    let floor = 0.5 * design.repeats() / (design.repeats() - 1.0);
    let ratio = |score: f32, clarity: f32| {
        let lowest = floor * calibration.log_ratio(f32::NEG_INFINITY, clarity);
        calibration.log_ratio(score, clarity).max(lowest)
    };

    let mut fits = vec![0.0; design.rows()];
    let mut listed = Vec::new();
    for (&pair, &score) in recorded.iter().zip(&own) {
        let ratio = ratio(score, clarity.of(pair));
        fits[pair.0] += f64::from(ratio);
        fits[pair.1] += f64::from(ratio);
        listed.push((pair, ratio));
    }
    let others = candidates(&markers, &design, &fits, job)?;
    let others: Vec<(Pair, f32)> = others
        .into_par_iter()
        .map(|pair| (pair, scores.of(pair)))
        .collect();
    listed.extend(
        others
            .iter()
            .map(|&(pair, score)| (pair, ratio(score, clarity.of(pair)))),
    );
    let is_alike = |&&(pair, score): &&(Pair, f32)| {
        let usual = calibration.mean * clarity.of(pair);
        usual >= ALIKE.1 && score >= (ALIKE.0 * usual).max(ALIKE.1)
    };
    let samples = |(a, b): Pair| ordered(design.samples[a], design.samples[b]);
    let alike = others
        .iter()
        .filter(is_alike)
        .map(|&(pair, _)| samples(pair));
    let mut unlisted = vec![0.0; all.len()];
    for (&sample, &clarity) in design.samples.iter().zip(&clarity.rows) {
        unlisted[sample] = ratio(0.0, clarity).min(0.0);
    }
    let listed = listed
        .into_iter()
        .map(|(pair, ratio)| (samples(pair), ratio));
    Ok(Some((symmetric(listed, unlisted, false), alike.collect())))
}

/// At most `count` of the items, evenly spaced.
fn spaced<T>(items: &[T], count: usize) -> impl Iterator<Item = &T> {
    let count = count.min(items.len());
    (0..count).map(move |at| &items[at * items.len() / count])
}

/// Pairs of different subjects: all, or enough.
fn strangers(design: &Design) -> Vec<Pair> {
    let (rows, mut random) = (design.rows(), fastrand::Rng::with_seed(0));
    let mut pairs: Vec<Pair> = match rows * (rows - 1) / 2 <= STRANGERS {
        true => pairs_among(&Vec::from_iter(0..rows)).collect(),
        false => {
            let mut row = || random.u32(..rows as u32) as usize;
            (0..STRANGERS).map(|_| (row(), row())).collect()
        }
    };
    pairs.retain(|&(a, b)| design.subject[a] != design.subject[b]);
    pairs
}

/// Likeness in standard deviations of strangers'.
struct Scores<'a> {
    markers: &'a Markers,
    design: &'a Design,
    /// The strangers' centre and spread, for pairs of two kinds and of one.
    scales: [(f32, f32); 2],
}

impl<'a> Scores<'a> {
    fn new(markers: &'a Markers, design: &'a Design, strangers: &[Pair]) -> Self {
        let mut scores = Self {
            markers,
            design,
            scales: [(0.0, 1.0); 2],
        };
        let all: Vec<f64> = strangers
            .par_iter()
            .map(|&pair| scores.of(pair).into())
            .collect();
        scores.scales = [false, true].map(|is_alike| {
            let sort = strangers.iter().zip(&all);
            let sort = sort.filter(|&(&(a, b), _)| (design.kind[a] == design.kind[b]) == is_alike);
            let sort: Vec<f64> = sort.map(|(_, &score)| score).collect();
            let sort = if sort.len() < MIN_STRANGERS {
                all.clone()
            } else {
                sort
            };
            let (centre, spread) = among_strangers(sort, design.repeats());
            (centre as f32, spread as f32)
        });
        scores
    }

    fn of(&self, (a, b): Pair) -> f32 {
        let is_one_kind = self.design.kind[a] == self.design.kind[b];
        let (centre, spread) = self.scales[usize::from(is_one_kind)];
        (self.markers.likeness(a, b) - centre) / spread
    }
}

/// The share of the usual likeness that a true pair can show. It is low for a noisy sample, and
/// for a kind whose samples resemble their subjects little, such as the pseudobulks of rare cells.
struct Clarity<'a> {
    kind: &'a [usize],
    rows: Vec<f32>,
    /// For pairs of two kinds, and of one.
    sorts: [f32; 2],
}

impl<'a> Clarity<'a> {
    fn new(rows: Vec<f32>, design: &'a Design, recorded: &[Pair], scores: &[f32]) -> Self {
        let mut clarity = Self {
            kind: &design.kind,
            rows,
            sorts: [1.0; 2],
        };
        let sorts = |&(a, b): &Pair| [usize::from(design.kind[a] == design.kind[b]); 2];
        let found = clarity.shares(design, recorded, scores, 2, sorts);
        clarity.sorts = [found[0], found[1]];
        let kinds = |&(a, b): &Pair| [design.kind[a], design.kind[b]];
        let found = clarity.shares(design, recorded, scores, design.kinds.len(), kinds);
        for (row, &kind) in clarity.rows.iter_mut().zip(&design.kind) {
            *row *= found[kind];
        }
        clarity
    }

    /// For each group, the scores of the pairs that touch it, over what is expected of them so far.
    fn shares(
        &self,
        design: &Design,
        recorded: &[Pair],
        scores: &[f32],
        groups: usize,
        groups_of: impl Fn(&Pair) -> [usize; 2],
    ) -> Vec<f32> {
        let mut sums = vec![(0.0, 0.0); groups];
        for (pair, score) in recorded.iter().zip(scores) {
            let weight = ((design.subjects[design.subject[pair.0]].len() - 1) as f32).recip();
            for group in groups_of(pair) {
                sums[group].0 += weight * score;
                sums[group].1 += weight * self.of(*pair);
            }
        }
        let (found, expected) = sums.iter().fold((0.0, 0.0), |a, b| (a.0 + b.0, a.1 + b.1));
        let usual: f32 = found / expected;
        let share = |&(found, expected): &(f32, f32)| match usual > 1.0 {
            true => ((found / usual + POOLED) / (expected + POOLED)).max(0.1),
            false => 1.0,
        };
        sums.iter().map(share).collect()
    }

    fn of(&self, (a, b): Pair) -> f32 {
        self.rows[a] * self.rows[b] * self.sorts[usize::from(self.kind[a] == self.kind[b])]
    }
}

/// The pairs of different subjects that are worth listing. `fits` are the rows' sums of ratios
/// with their own subjects.
fn candidates(markers: &Markers, design: &Design, fits: &[f64], job: &Job) -> Result<Vec<Pair>> {
    let largest = design.subjects.iter().map(Vec::len).max().unwrap_or(0);
    let best = |row: usize, likeness: ArrayView1<f32>| {
        let is_other = |other: &usize| design.subject[*other] != design.subject[row];
        let others = (0..design.rows()).filter(is_other);
        let mut others: Vec<(f32, usize)> = others.map(|other| (likeness[other], other)).collect();
        let count = LISTED + 2 * largest;
        if count < others.len() {
            others.select_nth_unstable_by(count, |a, b| b.0.total_cmp(&a.0));
        }
        Vec::from_iter(
            others
                .iter()
                .take(count)
                .map(|&(_, other)| ordered(row, other)),
        )
    };
    let sought = if design.rows() <= MAX_TABLE {
        Vec::from_iter(0..design.rows())
    } else {
        let misfits = fits.iter().filter(|&&fit| fit < -1.0).count();
        let misfit: Vec<f64> = fits.iter().map(|fit| -fit).collect();
        ranked(&misfit, misfits.clamp(SOUGHT.0, SOUGHT.1))
    };
    let of_rows = |rows: &[usize]| {
        let table = markers.against_all(rows, job)?;
        let rows = rows.iter().zip(table.outer_iter());
        Ok(rows.flat_map(|(&row, found)| best(row, found)).collect())
    };
    let found: Result<Vec<Vec<Pair>>> = sought.par_chunks(SOUGHT_AT_ONCE).map(of_rows).collect();
    let mut pairs = found?.concat();
    pairs.sort_unstable();
    pairs.dedup();
    Ok(pairs)
}
