//! Samples that hold another group's material.
//!
//! Material mixes on the linear scale. In each marker gene of the other group, a sample `x` of a
//! group at level `a` with a share `s` of a source `b` has
//!
//! ```text
//! (x − a) / (b − a) = s
//! ```
//!
//! A state between the two groups, such as a weak response, moves the markers by one share of their
//! logarithm instead. The stronger the markers, the more that differs from one `s` in all.

use ndarray::{Array1, Array2, ArrayView1, azip};
use rayon::prelude::*;

use crate::error::Result;
use crate::numeric::kernels::{median, quantile, ranked};
use crate::threads::Job;

/// Markers of one group against another: the most and the fewest.
const MARKERS: (usize, usize) = (40, 8);
/// Their least log2 ratio, and their least difference on a linear scale from 0 to 1.
const MIN_GAP: (f32, f32) = (1.2, 0.2);
/// The other group's share of a mixture.
const SHARES: std::ops::Range<f64> = 0.1..0.85;
/// A fit that needs less than this share of the [`tolerance`] is no coincidence.
const PLAIN: f64 = 0.25;
/// A mixture's own markers are diluted: its two parts add up to this much at most.
const MAX_TOTAL: f64 = 1.35;
/// One sample is named as the source if it leaves this share of the next one's unevenness.
const SOURCE: f64 = 0.6;
/// Members that stand for a large group, and that are tried as the source.
const MEMBERS: (usize, usize) = (25, 256);
/// Ordered pairs of groups that are compared, and the fewest groups that each is compared with.
const PAIRS: (usize, usize) = (4096, 8);

/// A sample that holds material of another group.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Mixture {
    /// A sample of the other group.
    pub member: usize,
    /// The very sample, where its own pattern shows.
    pub source: Option<usize>,
    /// The other group's share of the material.
    pub share: f64,
    /// How much the markers disagree on that share, relative to it.
    pub unevenness: f64,
}

/// The moments of a group without its suspects.
struct Group {
    /// In an order that their values decide.
    rows: Vec<usize>,
    means: Array1<f32>,
    variances: Array1<f32>,
    /// Each gene's mean without its highest value, and without its lowest, which may be a mixture's.
    lows: Array1<f32>,
    highs: Array1<f32>,
}

impl Group {
    fn new(x: &Array2<f32>, mut rows: Vec<usize>) -> Self {
        rows.sort_by_cached_key(|&row| x.row(row).sum().to_bits());
        let count = rows.len() as f32;
        let means: Array1<f32> =
            (rows.iter()).fold(Array1::<f32>::zeros(x.ncols()), |sum, &row| {
                sum + x.row(row)
            }) / count;
        let (mut least, mut most) = (means.clone(), means.clone());
        let mut variances = Array1::<f32>::zeros(x.ncols());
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
            means,
            variances,
            rows,
        }
    }

    /// The means and variances without one sample, if it is a member.
    fn without(&self, x: &Array2<f32>, row: usize, is_member: bool) -> [Array1<f32>; 2] {
        let count = self.rows.len() as f32;
        let weight = if is_member {
            (count - 1.0).recip()
        } else {
            0.0
        };
        let offsets = &x.row(row) - &self.means;
        let variances = (&self.variances - offsets.pow2() * weight) * (1.0 + weight);
        [
            &self.means - offsets * weight,
            variances.mapv(|variance| variance.max(0.0)),
        ]
    }

    /// At most `count` members but `except`.
    fn some(&self, count: usize, except: usize) -> Vec<usize> {
        let spaced = self.rows.iter().step_by(self.rows.len().div_ceil(count));
        spaced.copied().filter(|&row| row != except).collect()
    }
}

/// Samples x genes: the logarithms of amounts, or the amounts themselves.
struct Amounts<'a> {
    x: &'a Array2<f32>,
    is_linear: bool,
}

/// The mixtures among the `groups` of rows of `x`, which holds the log2 of amounts unless it
/// `is_linear`. The groups are described without the `suspects`, which are judged all the same.
pub fn mixtures(
    x: &Array2<f32>,
    groups: &[Vec<usize>],
    suspects: &[bool],
    is_linear: bool,
    job: &Job,
) -> Result<Vec<Option<Mixture>>> {
    let amounts = Amounts { x, is_linear };
    let described = groups.par_iter().filter_map(|samples| {
        let rows = Vec::from_iter(samples.iter().copied().filter(|&row| !suspects[row]));
        (!rows.is_empty()).then(|| (samples, Group::new(x, rows)))
    });
    let groups: Vec<(&Vec<usize>, Group)> = described.collect();
    let contaminants = most_distinct(&groups);
    let of_group = |(at, (samples, own)): (usize, &(&Vec<usize>, Group))| {
        let mut found = Vec::new();
        for other in contaminants
            .iter()
            .filter(|&&c| c != at && samples.len() > 1)
        {
            let other = &groups[*other].1;
            let judge = |row: usize| Some((row, amounts.mixture(row, !suspects[row], own, other)?));
            let raised = amounts.raised(samples, own, other);
            found.par_extend(
                raised
                    .into_par_iter()
                    .filter(|_| job.check().is_ok())
                    .filter_map(judge),
            );
        }
        job.check().map(|()| found)
    };
    let found: Vec<Vec<_>> = groups
        .par_iter()
        .enumerate()
        .map(of_group)
        .collect::<Result<_>>()?;
    let mut mixtures: Vec<Option<Mixture>> = vec![None; x.nrows()];
    for (sample, mixture) in found.concat() {
        if mixtures[sample].is_none_or(|best| mixture.unevenness < best.unevenness) {
            mixtures[sample] = Some(mixture);
        }
    }
    Ok(mixtures)
}

/// All groups, or among many those furthest from their mean, whose material shows most.
fn most_distinct(groups: &[(&Vec<usize>, Group)]) -> Vec<usize> {
    let means = || groups.iter().map(|(_, group)| &group.means);
    let Some(sum) = means().fold(None, |sum: Option<Array1<f32>>, m| {
        Some(sum.map_or(m.clone(), |s| s + m))
    }) else {
        return Vec::new();
    };
    let centre = sum / groups.len() as f32;
    let distances = Vec::from_iter(means().map(|m| f64::from((m - &centre).pow2().sum())));
    ranked(&distances, (PAIRS.0 / groups.len()).max(PAIRS.1))
}

/// The unevenness that a mixture may have in markers of this log2 ratio: the interquartile range of
/// their shares, over the median. It was set on public studies, with and without mixtures.
fn tolerance(ratio: f64) -> f64 {
    (0.04 * ratio * ratio.max(3.0)).min(0.9)
}

/// Shares of the way from one level to another, on the linear scale, in some genes.
fn shares(values: &[f64], from: &[f64], to: &[f64]) -> Vec<f64> {
    let ends = from.iter().zip(to);
    let share = |(value, (from, to)): (&f64, (&f64, &f64))| (value - from) / (to - from).max(1e-9);
    values.iter().zip(ends).map(share).collect()
}

impl Amounts<'_> {
    fn amount(&self, value: f32) -> f64 {
        match self.is_linear {
            true => value.into(),
            false => f64::from(value).min(500.0).exp2(),
        }
    }

    fn of(&self, row: usize, genes: &[usize]) -> Vec<f64> {
        genes
            .iter()
            .map(|&gene| self.amount(self.x[(row, gene)]))
            .collect()
    }

    fn medians(&self, rows: &[usize], genes: &[usize]) -> Vec<f64> {
        let of_gene =
            |&gene: &usize| median(rows.iter().map(|&row| self.amount(self.x[(row, gene)])));
        genes.iter().map(of_gene).collect()
    }

    /// The genes that are highest in `high` against `low` for their `variances`, if there are enough.
    fn markers(
        &self,
        high: ArrayView1<f32>,
        low: ArrayView1<f32>,
        variances: &Array1<f32>,
    ) -> Option<Vec<usize>> {
        let least = if self.is_linear { MIN_GAP.1 } else { MIN_GAP.0 };
        let gaps = (&high - &low).to_vec();
        let genes = Vec::from_iter((0..gaps.len()).filter(|&gene| gaps[gene] > least));
        let strength =
            |&gene: &usize| f64::from(gaps[gene] / (variances[gene] + 0.4 * least * least).sqrt());
        let strongest = ranked(&Vec::from_iter(genes.iter().map(strength)), MARKERS.0);
        (genes.len() >= MARKERS.1).then(|| strongest.into_iter().map(|at| genes[at]).collect())
    }

    /// Those of `samples` in which most markers of the other group are raised at all.
    fn raised(&self, samples: &[usize], own: &Group, other: &Group) -> Vec<usize> {
        let genes = self.markers(other.highs.view(), own.lows.view(), &other.variances);
        let bar = |gene: usize| {
            let [low, high] = [own.lows[gene], other.highs[gene]].map(|level| self.amount(level));
            let bar = low + 0.5 * SHARES.start * (high - low);
            (gene, if self.is_linear { bar } else { bar.log2() } as f32)
        };
        let bars: Vec<(usize, f32)> = genes.into_iter().flatten().map(bar).collect();
        let is_raised = |&row: &usize| {
            let above = bars
                .iter()
                .filter(|&&(gene, bar)| self.x[(row, gene)] > bar);
            3 * above.count() > 2 * bars.len()
        };
        samples.iter().copied().filter(is_raised).collect()
    }

    /// What `row` holds of the other group. The markers are chosen without it.
    fn mixture(&self, row: usize, is_member: bool, own: &Group, other: &Group) -> Option<Mixture> {
        let (replicates, members) = (own.some(MEMBERS.0, row), other.some(MEMBERS.0, row));
        replicates.first()?;
        let [means, variances] = own.without(self.x, row, is_member);
        let genes = self.markers(other.means.view(), means.view(), &variances)?;
        let (values, from) = (self.of(row, &genes), self.medians(&replicates, &genes));
        let typical = self.medians(&members, &genes);
        let reading = |row: usize, to: &[f64]| median(shares(&self.of(row, &genes), &from, to));
        let fit = |to: &[f64]| {
            let mut shares = shares(&values, &from, to);
            let [low, middle, high] = [0.25, 0.5, 0.75].map(|at| quantile(&mut shares, at));
            (
                if middle > 0.0 {
                    (high - low) / middle
                } else {
                    f64::INFINITY
                },
                middle,
            )
        };
        let sources = other.some(MEMBERS.1, row).into_iter();
        let mut fits =
            Vec::from_iter(sources.map(|source| (fit(&self.of(source, &genes)), source)));
        fits.sort_by(|a, b| a.0.0.total_cmp(&b.0.0));
        let (by_group, (by_source, source)) = (fit(&typical), fits[0]);
        let is_named = fits
            .get(1)
            .is_some_and(|next| by_source.0 < SOURCE * next.0.0);
        let (unevenness, share) = (
            by_source.0.min(by_group.0),
            if is_named { by_source.1 } else { by_group.1 },
        );
        let ratios = genes
            .iter()
            .map(|&gene| f64::from(self.x[(source, gene)] - means[gene]));
        // Methylation has no logarithm to tell a mixture by, and gets what middling markers do.
        let ratio = if self.is_linear { 2.0 } else { median(ratios) };
        let readings = |rows: &[usize], at: f64| {
            quantile(
                &mut Vec::from_iter(rows.iter().map(|&row| reading(row, &typical))),
                at,
            )
        };
        // A source with twice its group's markers may be contaminated itself, by what this one is.
        let strictness = if by_group.1 < 2.0 * by_source.1 {
            1.0
        } else {
            PLAIN
        };
        let is_even = SHARES.contains(&share) && unevenness < strictness * tolerance(ratio);
        if !is_even || readings(&replicates, 0.9) > 0.5 * by_group.1 {
            return None;
        }
        let is_partly_own = match self.markers(
            means.view(),
            self.x.row(source),
            &(variances + &other.variances),
        ) {
            Some(own) => {
                let whole = self.medians(&replicates, &own);
                let left = median(shares(&self.of(row, &own), &self.of(source, &own), &whole));
                left > 1.0 - SHARES.end && left + share < MAX_TOTAL
            }
            None => by_group.1 < SHARES.end * readings(&members, 0.1),
        };
        is_partly_own.then_some(Mixture {
            member: source,
            source: is_named.then_some(source),
            share,
            unevenness,
        })
    }
}
