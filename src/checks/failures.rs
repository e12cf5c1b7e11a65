//! Failed samples: those that resemble no other.
//!
//! A wrongly labelled sample resembles its true class and a mixture lies between two samples, so
//! neither is a failure. Nor is a member of a small or loose class.

use multiversion::multiversion;
use ndarray::ArrayView2;
use rayon::prelude::*;

use super::neighbours::Neighbours;
use super::records::Records;
use crate::detect::FlagKind;
use crate::error::Result;
use crate::numeric::groups::members;
use crate::numeric::kernels::{GeneMoments, centre_and_spread, median, sums};
use crate::numeric::rows::{Rows, difference, dot, squared_distance};
use crate::threads::Job;

/// With fewer samples or genes than these, nothing is usual.
const MIN_SAMPLES: usize = 5;
const MIN_GENES: usize = 10;
/// A sample with less than this share of the usual number of values is mostly filled in.
const MIN_OBSERVED: f64 = 0.4;
/// A correlation with the mean profile is used from this many genes, if it is usually this high.
const PROFILE: (usize, f64) = (50, 0.6);
/// A sample with less than this share of the usual correlation has lost the profile.
const MIN_LIKENESS: f64 = 0.4;
/// Such a sample is compared with this many others on each side, in the order of that correlation.
const PEERS: usize = 8;
/// The squared distance to the nearest sample, over that in the loosest class, at which a sample
/// is isolated: this much in very even studies, and this much in most.
const ISOLATED: (f64, f64) = (2.0, 5.0);
/// Between those bounds it is this many standard deviations of the distance's logarithm. It is
/// never fewer than the second number, which matters on small panels.
const DEVIATIONS: (f64, f64) = (15.0, 4.0);
/// Samples needed before a study's evenness is believed.
const MIN_SAMPLES_FOR_SPREAD: usize = 20;
/// With less than this share of the usual reads, the lower bound on isolation is enough.
const SHALLOW: f64 = 0.05;
/// A class or batch this small may be unlike all others for good reasons.
const TINY_LEVEL: usize = 2;

/// How a sample failed, and the measure of that.
pub type Failure = (FlagKind, f64);

/// The correlation of a sample with the mean of `others` samples, given the `means` that include
/// it. With infinitely many, that is its correlation with `means`.
#[multiversion(targets("x86_64+avx512f", "x86_64+avx2"))]
fn likeness(row: &[f32], means: &[f32], others: f32) -> f64 {
    let genes = row.len() as f64;
    let [own, all] = sums(row, means, |x, mean| [x, mean]).map(|sum| (sum / genes) as f32);
    let weight = others.recip();
    let [product, own_squares, rest_squares] = sums(row, means, |x, mean| {
        let (x, mean) = (x - own, mean - all);
        let rest = mean + (mean - x) * weight;
        [x * rest, x * x, rest * rest]
    });
    product / (own_squares * rest_squares).sqrt().max(f64::MIN_POSITIVE)
}

/// The samples that are mostly missing or mostly noise. Such samples may resemble each other.
pub fn without_profile(
    rows: &Rows,
    moments: &GeneMoments,
    records: &Records,
    job: &Job,
) -> Result<Vec<Option<Failure>>> {
    let mut failures = vec![None; rows.len()];
    if rows.len() < MIN_SAMPLES || rows.genes() < MIN_GENES {
        return Ok(failures);
    }
    let (means, others) = (moments.means(), (rows.len() - 1) as f32);
    let likenesses = (0..rows.len())
        .into_par_iter()
        .map(|at| job.check().map(|()| likeness(rows.row(at), &means, others)));
    let likenesses: Vec<f64> = likenesses.collect::<Result<_>>()?;
    let usual = median(likenesses.iter().copied());
    let unlike = |likeness: f64| {
        rows.genes() >= PROFILE.0 && usual > PROFILE.1 && likeness < MIN_LIKENESS * usual
    };
    let mut odd: Vec<usize> = (0..rows.len())
        .filter(|&at| unlike(likenesses[at]))
        .collect();
    odd.sort_by(|&a, &b| likenesses[a].total_cmp(&likenesses[b]));
    for (rank, &own) in odd.iter().enumerate() {
        // Another tissue lacks the study's profile too, but its samples share one of their own.
        let peers = &odd[rank.saturating_sub(PEERS)..odd.len().min(rank + PEERS + 1)];
        let alike = |&at: &usize| {
            at != own && likeness(rows.row(own), rows.row(at), f32::INFINITY) > PROFILE.1
        };
        if !peers.iter().any(alike) {
            failures[own] = Some((FlagKind::NoProfile, likenesses[own]));
        }
        job.check()?;
    }
    let observed = rows
        .samples()
        .iter()
        .map(|&sample| records.observed[sample]);
    let usually_observed = records.lowest_usual(rows.samples(), &records.observed);
    for (failure, observed) in failures.iter_mut().zip(observed) {
        if observed < MIN_OBSERVED * usually_observed {
            *failure = Some((FlagKind::Missing, observed));
        }
    }
    Ok(failures)
}

/// The rows that are far from every other but their duplicates, which share a code in `sets`.
pub fn isolated(
    rows: &Rows,
    points: ArrayView2<f32>,
    neighbours: &Neighbours,
    sets: &[usize],
    records: &Records,
    job: &Job,
) -> Result<Vec<Option<Failure>>> {
    let nearest = |own: usize| {
        let others = neighbours.lists[own]
            .iter()
            .filter(|each| sets[each.at] != sets[own]);
        others.min_by(|a, b| a.on_all.total_cmp(&b.on_all))
    };
    if rows.len() < MIN_SAMPLES || rows.genes() < MIN_GENES {
        return Ok(vec![None; rows.len()]);
    }
    let distances: Vec<f64> = (0..rows.len())
        .map(|at| nearest(at).map_or(f64::NAN, |each| each.on_all))
        .collect();
    let levels: Vec<Vec<usize>> = (records.factors.iter())
        .flat_map(|factor| members(rows.samples().iter().map(|&sample| factor[sample])))
        .collect();
    let everyone: Vec<usize> = (0..rows.len()).collect();
    let sized = levels
        .iter()
        .chain([&everyone])
        .filter(|level| level.len() > TINY_LEVEL);
    let usual = sized
        .map(|level| upper_usual(level.iter().map(|&at| distances[at])))
        .fold(0.0, f64::max);
    let mut excused = vec![usual == 0.0; rows.len()];
    levels
        .iter()
        .filter(|level| level.len() <= TINY_LEVEL)
        .flatten()
        .for_each(|&at| excused[at] = true);
    let limit = log_limit(
        &Vec::from_iter(distances.iter().map(|d| d.ln())),
        ISOLATED,
        DEVIATIONS,
    )
    .exp();
    let usual_depth = (records.depths.as_ref())
        .map_or(1.0, |depths| records.lowest_usual(rows.samples(), depths));
    let judge = |own: usize| {
        let depth = records
            .depths
            .as_ref()
            .map_or(1.0, |each| each[rows.samples()[own]] / usual_depth);
        let limit = usual * if depth < SHALLOW { ISOLATED.0 } else { limit };
        let near = nearest(own).filter(|near| {
            near.on_all > limit && neighbours.is_exact[own] && (depth < SHALLOW || !excused[own])
        })?;
        let other = far_end(points, own, near.at, sets);
        (distance_to_segment(rows.row(own), rows.row(near.at), rows.row(other)) > limit).then(
            || match depth < SHALLOW {
                true => (FlagKind::Shallow, depth),
                false => (FlagKind::Isolated, (near.on_all / usual).sqrt()),
            },
        )
    };
    (0..rows.len())
        .into_par_iter()
        .map(|own| job.check().map(|()| judge(own)))
        .collect()
}

/// The upper quartile, or lower in a small class, so that three failures in it do not move it.
fn upper_usual(distances: impl Iterator<Item = f64>) -> f64 {
    let mut sorted: Vec<f64> = distances.filter(|each| !each.is_nan()).collect();
    sorted.sort_by(|a, b| b.total_cmp(a));
    let skipped = (sorted.len() / 4).max(3).min(sorted.len() / 2);
    sorted.get(skipped).copied().unwrap_or(0.0)
}

/// How far above the usual one of these `logs` must lie to stand out: so many `deviations`, within
/// the `bounds` on the ratio, and never fewer than the second number of deviations.
pub fn log_limit(logs: &[f64], bounds: (f64, f64), deviations: (f64, f64)) -> f64 {
    let (_, spread) = centre_and_spread(logs);
    let usual = match logs.len() < MIN_SAMPLES_FOR_SPREAD {
        true => bounds.1.ln(),
        false => (deviations.0 * spread).clamp(bounds.0.ln(), bounds.1.ln()),
    };
    usual.max(deviations.1 * spread)
}

/// The sample whose segment from `near` passes closest to `own`, on the sketch.
fn far_end(points: ArrayView2<f32>, own: usize, near: usize, sets: &[usize]) -> usize {
    let point = |at: usize| points.row(at).to_slice().expect("a sketch is row-major");
    let others = (0..points.nrows()).filter(|&at| sets[at] != sets[own]);
    let offset = difference(point(own), point(near));
    let start = dot(&offset, point(near));
    let distances = others.map(|at| {
        let (along, length) = (
            dot(&offset, point(at)) - start,
            squared_distance(point(at), point(near)),
        );
        (gain_along(along, length), at)
    });
    distances
        .min_by(|a, b| a.0.total_cmp(&b.0))
        .map_or(near, |(_, at)| at)
}

fn distance_to_segment(point: &[f32], start: &[f32], end: &[f32]) -> f64 {
    let (offset, step) = (difference(point, start), difference(end, start));
    dot(&offset, &offset) + gain_along(dot(&offset, &step), dot(&step, &step))
}

/// The change in the squared distance to a point, from the start of a segment to its nearest place.
fn gain_along(along: f64, squared_length: f64) -> f64 {
    let share = (along / squared_length.max(f64::MIN_POSITIVE)).clamp(0.0, 1.0);
    share * share * squared_length - 2.0 * share * along
}
