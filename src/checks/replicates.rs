//! Each sample against the others of its group: mixed with another group, or simply poor.
//!
//! Material mixes on the linear scale, so a contaminant raises all its own marker genes by the same
//! share of their level. A state between two groups, such as a middle dose, moves them by the same
//! share of their logarithm, which on the strongest markers is next to nothing.

use ndarray::{Array1, Array2, ArrayView2, azip};
use rayon::prelude::*;

use super::poor::{mean, poor};
use crate::error::{Result, require};
use crate::numeric::groups::members;
use crate::numeric::kernels::{largest, median, quantile, ranked};
use crate::numeric::rows::{Rows, squared_distance};
use crate::threads::Job;

/// The most variable genes are compared.
const GENES: usize = 2048;
/// Markers of one group against another: the most and the fewest, and their least log2 ratio.
const MARKERS: (usize, usize) = (40, 8);
const MIN_RATIO: f32 = 1.5;
/// ... in standard errors. In genes that differ by chance, any further sample lies halfway.
const SIGNIFICANT: f32 = 6.0;
/// Among more groups than this, each is compared with the most distinct only.
const MAX_GROUPS: usize = 64;
/// A mixture holds at least this share of either part.
const MIN_SHARE: f64 = 0.1;
/// ... and lies this many standard deviations from either group.
const DEVIATIONS: f64 = 4.0;
/// The lower quartile of its markers' shares is at least this share of their median.
const EVEN: f64 = 0.4;
/// A single sample is named as the contaminant if its markers' pattern correlates this well, and
/// leaves at most this share of what the next best leaves unexplained.
const SOURCE: (f64, f64) = (0.6, 0.6);

/// A sample that holds material of another group.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Mixture {
    /// A sample of the other group.
    pub member: usize,
    /// The very sample, where its own pattern shows.
    pub source: Option<usize>,
    /// The other group's share of the material.
    pub share: f64,
    /// How well the markers agree on it, from 0 to 1.
    pub evenness: f64,
}

/// What [`against_replicates`] found, for each sample.
#[derive(Clone, Debug, PartialEq)]
pub struct Replicates {
    /// What it is mixed with.
    pub mixtures: Vec<Option<Mixture>>,
    /// If it agrees poorly with its group: its distance, as a multiple of the usual one.
    pub poor: Vec<Option<f64>>,
}

struct Group {
    rows: Vec<usize>,
    /// Each gene's mean without its highest value, and without its lowest, which may be a mixture's.
    lows: Array1<f32>,
    highs: Array1<f32>,
    variances: Array1<f32>,
}

impl Group {
    fn new(x: &Array2<f32>, rows: Vec<usize>) -> Self {
        let (means, count) = (mean(x, &rows), rows.len() as f32);
        let (mut least, mut most, mut variances) =
            (means.clone(), means.clone(), Array1::zeros(x.ncols()));
        for &row in &rows {
            azip!((least in &mut least, most in &mut most, sum in &mut variances, &mean in &means, &x in x.row(row)) {
                (*least, *most) = (least.min(x), most.max(x));
                *sum += (x - mean).powi(2) / count;
            });
        }
        let without = |extremes: Array1<f32>| &means + (&means - extremes) / (count - 1.0).max(1.0);
        Self {
            lows: without(most),
            highs: without(least),
            variances,
            rows,
        }
    }
}

/// Compares each sample with its group in `groups`. `values` are on a log2 scale, unless they are
/// `linear`, and `to_amounts` undoes their alignment. The groups are described without the `suspects`, which are judged all the same.
pub fn against_replicates(
    values: ArrayView2<f32>,
    variances: &[f64],
    to_amounts: &[[f32; 2]],
    groups: &[Option<usize>],
    suspects: &[bool],
    linear: bool,
    job: &Job,
) -> Result<Replicates> {
    let all = Rows::new(&values)?;
    require!(
        groups.len() == all.len()
            && suspects.len() == all.len()
            && (to_amounts.len(), variances.len()) == values.dim()
            && groups.iter().flatten().all(|&group| group < all.len()),
        "each of the {} samples needs a group, numbered from 0",
        all.len()
    );
    job.install(|| {
        let genes = largest(variances, GENES);
        let mut x = all.columns(&genes);
        let everyone = members(groups.iter().copied());
        let clean = |rows: &Vec<usize>| rows.iter().copied().filter(|&at| !suspects[at]).collect();
        let clean: Vec<Vec<usize>> = everyone.iter().map(clean).collect();
        let poor = poor(&x, &clean);
        for (mut row, &[slope, intercept]) in x.outer_iter_mut().zip(to_amounts) {
            row.mapv_inplace(|each| slope * each + intercept);
        }
        let described: Vec<Group> = clean
            .into_par_iter()
            .map(|rows| Group::new(&x, rows))
            .collect();
        let mut mixtures: Vec<Option<Mixture>> = vec![None; all.len()];
        let usable: Vec<usize> = (0..described.len())
            .filter(|&at| !described[at].rows.is_empty())
            .collect();
        let of_group = |&own: &usize| {
            let distance = |&other: &usize| {
                let [a, b] =
                    [own, other].map(|at| described[at].lows.as_slice().expect("contiguous"));
                squared_distance(a, b)
            };
            let others = ranked(&usable.iter().map(distance).collect::<Vec<_>>(), MAX_GROUPS);
            let others = others
                .iter()
                .map(|&at| &usable[at])
                .filter(|&&other| other != own);
            let found = others
                .flat_map(|&other| mixed(&x, &everyone[own], &described, [own, other], linear));
            job.check().map(|()| found.collect::<Vec<_>>())
        };
        for (sample, mixture) in usable
            .par_iter()
            .map(of_group)
            .collect::<Result<Vec<_>>>()?
            .concat()
        {
            if mixtures[sample].is_none_or(|best| best.evenness < mixture.evenness) {
                mixtures[sample] = Some(mixture);
            }
        }
        Ok(Replicates { poor, mixtures })
    })
}

/// The genes that are highest in `high` against `low`, for the spread within both.
fn markers(high: &Group, low: &Group, linear: bool) -> Vec<usize> {
    let least = if linear { 0.2 } else { MIN_RATIO };
    let inverse_sizes = (high.rows.len() as f32).recip() + (low.rows.len() as f32).recip();
    let clear = (0..high.lows.len()).filter(|&gene| {
        // The lesser variance, as a mixture raises its own group's.
        let error = (high.variances[gene].min(low.variances[gene]) * inverse_sizes).sqrt();
        high.highs[gene] - low.lows[gene] > least.max(SIGNIFICANT * error)
    });
    let genes: Vec<usize> = clear.collect();
    let strength = |&gene: &usize| {
        let spread = high.variances[gene] + low.variances[gene] + 0.25 * least * least;
        f64::from((high.highs[gene] - low.lows[gene]) / spread.sqrt())
    };
    ranked(&genes.iter().map(strength).collect::<Vec<_>>(), MARKERS.0)
        .into_iter()
        .map(|at| genes[at])
        .collect()
}

/// Shares of the way from one group's level to another's, on the linear scale, in some genes.
struct Ruler {
    genes: Vec<usize>,
    /// The level at the start, and the distance to the end.
    ends: Vec<(f64, f64)>,
    linear: bool,
}

impl Ruler {
    /// Each level is the middle value that lies further from the other group, so that it is a clean
    /// sample's even in a group of two.
    fn new(x: &Array2<f32>, low: &Group, high: &Group, linear: bool) -> Self {
        let mut ruler = Self {
            genes: markers(high, low, linear),
            ends: Vec::new(),
            linear,
        };
        let level = |group: &Group, gene: usize, upper: bool| {
            let mut values: Vec<f64> = group
                .rows
                .iter()
                .map(|&row| x[(row, gene)].into())
                .collect();
            let middle = (values.len() - usize::from(!upper)) / 2;
            ruler.unlogged(*values.select_nth_unstable_by(middle, f64::total_cmp).1)
        };
        let ends = |&gene: &usize| {
            let start = level(low, gene, false);
            (
                start,
                (level(high, gene, true) - start).max(f64::MIN_POSITIVE),
            )
        };
        ruler.ends = ruler.genes.iter().map(ends).collect();
        ruler
    }

    fn unlogged(&self, value: f64) -> f64 {
        if self.linear {
            value
        } else {
            value.min(500.0).exp2()
        }
    }

    fn shares(&self, x: &Array2<f32>, row: usize) -> Vec<f64> {
        let genes = self.genes.iter().zip(&self.ends);
        genes
            .map(|(&gene, (start, length))| (self.unlogged(x[(row, gene)].into()) - start) / length)
            .collect()
    }
}

/// Those of `samples`, which are recorded in `own`, that hold some of the other group.
fn mixed(
    x: &Array2<f32>,
    samples: &[usize],
    all: &[Group],
    [own, group]: [usize; 2],
    linear: bool,
) -> Vec<(usize, Mixture)> {
    let (own, other) = (&all[own], &all[group]);
    let towards = Ruler::new(x, own, other, linear);
    if towards.genes.len() < MARKERS.1 || samples.len() < 2 {
        return Vec::new();
    }
    let reading = |ruler: &Ruler, row: usize| median(ruler.shares(x, row));
    let readings: Vec<f64> = samples.iter().map(|&row| reading(&towards, row)).collect();
    if readings.iter().all(|&each| each < 0.5 * MIN_SHARE) {
        return Vec::new();
    }
    let back = Ruler::new(x, other, own, linear);
    let has_markers = back.genes.len() >= MARKERS.1;
    let remains = |row: usize| {
        if has_markers {
            reading(&back, row)
        } else {
            1.0 - reading(&towards, row)
        }
    };
    let usual_remains = limit(other.rows.iter().map(|&row| remains(row)).collect());
    let judge = |(&row, &foreign): (&usize, &f64)| {
        let others = samples
            .iter()
            .zip(&readings)
            .filter(|(at, _)| **at != row && own.rows.contains(at));
        if foreign < 0.5 * MIN_SHARE || foreign <= limit(others.map(|each| *each.1).collect()) {
            return None;
        }
        let (left, mut shares) = (remains(row), towards.shares(x, row));
        let (share, evenness) = (
            foreign / (foreign + left.max(0.0)),
            quantile(&mut shares, 0.25) / foreign,
        );
        let is_mixed = (MIN_SHARE..1.0 - MIN_SHARE).contains(&share)
            && evenness > EVEN
            && left > usual_remains
            && (0.6..1.6).contains(&(foreign + left))
            && stands_out(x, row, [own, other], all, &towards);
        is_mixed.then(|| {
            (
                row,
                Mixture {
                    member: other.rows[0],
                    source: source(x, row, other, &towards),
                    share,
                    evenness,
                },
            )
        })
    };
    samples.iter().zip(&readings).filter_map(judge).collect()
}

/// Whether a sample's markers have risen by more than they vary together within the two groups,
/// as they do between replicates that are further along in a process. Among many groups some pair
/// is tight by chance, so the spread within all of them counts too.
fn stands_out(
    x: &Array2<f32>,
    row: usize,
    pair: [&Group; 2],
    all: &[Group],
    ruler: &Ruler,
) -> bool {
    /// Degrees of freedom at which the spread is half trusted.
    const TRUSTED: f64 = 40.0;
    let level = |row: usize| {
        ruler
            .genes
            .iter()
            .map(|&gene| f64::from(x[(row, gene)]))
            .sum::<f64>()
    };
    let levels = |group: &Group| {
        Array1::from_iter(
            group
                .rows
                .iter()
                .filter(|&&at| at != row)
                .map(|&at| level(at)),
        )
    };
    let spread = |groups: &mut dyn Iterator<Item = &Group>| {
        let (mut squares, mut freedom) = (0.0, 0);
        for levels in groups.map(levels).filter(|levels| levels.len() > 1) {
            squares += (&levels - median(levels.iter().copied())).pow2().sum();
            freedom += levels.len() - 1;
        }
        ((squares / freedom.max(1) as f64).sqrt(), freedom as f64)
    };
    let ((near, freedom), rise) = (
        spread(&mut pair.into_iter()),
        level(row) - median(levels(pair[0])),
    );
    rise > DEVIATIONS * (1.0 - 0.5 * freedom / (freedom + TRUSTED)) * near
        && (all.len() == 2 || rise > DEVIATIONS * spread(&mut all.iter()).0)
}

/// How far clean samples may read. The lower readings show their spread, as mixtures only add.
fn limit(mut readings: Vec<f64>) -> f64 {
    if readings.is_empty() {
        return 0.0;
    }
    let [low, middle] = [0.1, 0.4].map(|share| quantile(&mut readings, share));
    middle + DEVIATIONS * (middle - low)
}

/// The member of `other` whose own ups and downs in the markers the mixed sample repeats.
fn source(x: &Array2<f32>, row: usize, other: &Group, ruler: &Ruler) -> Option<usize> {
    let pattern = |row: usize| {
        let logs = ndarray::Array1::from_iter(
            ruler
                .shares(x, row)
                .into_iter()
                .map(|each| each.max(0.02).ln()),
        );
        let centred = &logs - logs.mean().unwrap_or(0.0);
        &centred / centred.dot(&centred).sqrt().max(1e-12)
    };
    let own = pattern(row);
    let correlations: Vec<f64> = other
        .rows
        .iter()
        .map(|&row| own.dot(&pattern(row)))
        .collect();
    let [best, next] = ranked(&correlations, 2)[..] else {
        return None;
    };
    let unexplained = |at: usize| 1.0 - correlations[at].max(0.0).powi(2);
    (correlations[best] > SOURCE.0 && unexplained(best) < SOURCE.1 * unexplained(next))
        .then_some(other.rows[best])
}
