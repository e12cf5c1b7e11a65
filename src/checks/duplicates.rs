//! The same sample entered twice: exactly, with added noise, or at another depth.
//!
//! Distances are squared. Two or three samples are duplicates when they are
//!
//! - identical; or
//! - far closer than each is to anyone else, and than nearest neighbours usually are; or
//! - clearly closer, in a study where that is rare, and their difference is only noise, while
//!   other neighbours differ along the directions in which the whole study varies. The
//!   replicates of an experiment are meant to be close, so their counts must agree as two draws
//!   from one library would.

use ndarray::Array2;
use rayon::prelude::*;

use super::neighbours::{Neighbour, Neighbours};
use super::records::Records;
use crate::error::Result;
use crate::numeric::groups::{codes, linked, members};
use crate::numeric::kernels::{GeneMoments, median};
use crate::numeric::rows::{Rows, difference, dot};
use crate::prepare::{Source, copy_values};
use crate::threads::Job;

/// With fewer genes than this, different samples can agree by chance.
const MIN_GENES: usize = 5;
/// With fewer genes than this, even a very close pair must be improbable to count.
const MANY_GENES: usize = 100;
/// Identical samples differ by no more than this share of the total variance: rounding error.
const ROUNDING: f64 = 1e-7;
/// "Far closer", on the sketch or on all genes, and the most that the other of the two may be.
const FAR_CLOSER: (f64, f64) = (0.08, 0.5);
/// "Clearly closer" on the sketch: than the next neighbour, and than the usual nearest one.
const CLEARLY_CLOSER: (f64, f64) = (0.4, 0.7);
/// "Rare": the number of such pairs that chance would give in the whole study.
const RARE: f64 = 0.05;
/// "Only noise": at most this share of the structure in other neighbours' differences.
const ONLY_NOISE: f64 = 0.15;
/// In smaller studies three close samples are likelier a class of replicates.
const MIN_SAMPLES_FOR_THREE: usize = 12;
/// Samples that stand for the study's directions, and pairs that stand for its neighbours.
const DIRECTIONS: usize = 64;
const USUAL_PAIRS: usize = 15;
/// A class smaller than this is a set of replicates.
const FEW_REPLICATES: usize = 8;
/// Two libraries of one sample differ by at most this multiple of the variance of counting.
const COUNTING_NOISE: f64 = 2.0;

/// Samples that are each other's nearest. Distances are on the sketch and on all genes.
struct Clique {
    members: Vec<usize>,
    /// The largest distances within.
    inner: [f64; 2],
    /// The smallest distances to another sample.
    outer: [f64; 2],
}

impl Clique {
    /// The clique of `size` samples whose first is `first`, if there is one.
    fn new(neighbours: &Neighbours, first: usize, size: usize) -> Option<Self> {
        let lists = &neighbours.lists;
        let closest = lists[first].get(..size)?[..size - 1]
            .iter()
            .map(|each| each.at);
        let members: Vec<usize> = std::iter::once(first).chain(closest).collect();
        let (mut inner, mut outer) = ([0.0f64; 2], [f64::INFINITY; 2]);
        for &member in &members {
            let (within, beyond) = lists[member].split_at_checked(size - 1)?;
            if member < first || !within.iter().all(|each| members.contains(&each.at)) {
                return None;
            }
            for each in within {
                inner = [inner[0].max(each.on_sketch), inner[1].max(each.on_all)];
            }
            for each in beyond {
                outer = [outer[0].min(each.on_sketch), outer[1].min(each.on_all)];
            }
        }
        Some(Self {
            members,
            inner,
            outer,
        })
    }
}

/// How close nearest neighbours usually are in this study.
struct Usual {
    nearest: [f64; 2],
    /// The ratio of the first neighbour's distance to the second's is below `r` with probability
    /// `r` to this power, which is half the local dimension. Paired designs make it small.
    power: f64,
}

impl Usual {
    /// The medians over all samples but `except`.
    fn new(neighbours: &Neighbours, except: &[usize]) -> Self {
        let others = neighbours
            .typical
            .iter()
            .copied()
            .filter(|at| !except.contains(at));
        let lists = others
            .map(|at| &neighbours.lists[at])
            .filter(|list| list.len() > 1);
        let of = |measure: fn(&[Neighbour]) -> f64| median(lists.clone().map(|list| measure(list)));
        Self {
            nearest: [of(|list| list[0].on_sketch), of(|list| list[0].on_all)],
            power: std::f64::consts::LN_2 / of(|list| (list[1].on_sketch / list[0].on_sketch).ln()),
        }
    }
}

#[derive(PartialEq)]
enum Closeness {
    Ordinary,
    /// Clear, but among replicates.
    Expected,
    Clear,
    Far,
}

fn closeness(clique: &Clique, usual: &Usual, rows: &Rows) -> Closeness {
    let [sketch, all] = [0, 1].map(|on| clique.inner[on] / clique.outer[on].min(usual.nearest[on]));
    let local = clique.inner[0] / clique.outer[0];
    let power = usual.power.min(0.5 * rows.genes() as f64);
    let rare = rows.len() as f64 * local.powf(power) < RARE;
    let many_genes = rows.genes() >= MANY_GENES;
    if sketch.min(all) < FAR_CLOSER.0 && sketch.max(all) < FAR_CLOSER.1 {
        let improbable = rows.len() as f64 * local.powf(0.5 * power) < RARE;
        return if many_genes || improbable {
            Closeness::Far
        } else {
            Closeness::Ordinary
        };
    }
    let clear = local < CLEARLY_CLOSER.0 && clique.inner[0] < CLEARLY_CLOSER.1 * usual.nearest[0];
    if many_genes && clear && rare {
        Closeness::Clear
    } else {
        Closeness::Ordinary
    }
}

/// Measures how much of a difference between two samples follows the study's own variation.
struct Structure<'a> {
    rows: &'a Rows<'a>,
    means: Vec<f32>,
    variances: Vec<f32>,
    directions: Vec<usize>,
    usual: f64,
}

impl<'a> Structure<'a> {
    fn new(rows: &'a Rows<'a>, neighbours: &Neighbours, moments: &GeneMoments) -> Self {
        // Samples are picked by the rank of a distance, so that their order plays no part.
        let mut ranked: Vec<usize> = (0..rows.len())
            .filter(|&at| neighbours.lists[at].len() > 1)
            .collect();
        let key = |at: usize| neighbours.lists[at][0].on_all + neighbours.lists[at][1].on_all;
        ranked.sort_by(|&a, &b| key(a).total_cmp(&key(b)));
        let spaced = |count: usize| {
            ranked
                .iter()
                .copied()
                .step_by(ranked.len().div_ceil(count).max(1))
        };
        let mut structure = Self {
            rows,
            means: moments.means(),
            variances: moments
                .variances()
                .into_iter()
                .map(|each| each as f32)
                .collect(),
            directions: spaced(DIRECTIONS).collect(),
            usual: f64::NAN,
        };
        let pairs: Vec<usize> = spaced(USUAL_PAIRS).collect();
        let usual: Vec<f64> = pairs
            .par_iter()
            .map(|&at| structure.of(at, neighbours.lists[at][0].at))
            .collect();
        structure.usual = median(usual);
        structure
    }

    /// The variance of the samples along the difference, over what independent genes would give.
    fn of(&self, a: usize, b: usize) -> f64 {
        let step = difference(self.rows.row(a), self.rows.row(b));
        let centre = dot(&step, &self.means);
        let others = self.directions.iter().filter(|&&at| at != a && at != b);
        let along: Vec<f64> = others
            .map(|&at| dot(&step, self.rows.row(at)) - centre)
            .collect();
        let mean = along.iter().sum::<f64>() / along.len() as f64;
        let variance =
            along.iter().map(|each| (each - mean).powi(2)).sum::<f64>() / along.len() as f64;
        let squares: Vec<f32> = step.iter().map(|each| each * each).collect();
        variance / dot(&squares, &self.variances)
    }

    fn is_noise(&self, members: &[usize]) -> bool {
        members[1..]
            .iter()
            .all(|&other| self.of(members[0], other) < ONLY_NOISE * self.usual)
    }
}

/// For each row, the first row of its set of duplicates.
pub fn find(
    rows: &Rows,
    neighbours: &Neighbours,
    moments: &GeneMoments,
    records: &Records,
    job: &Job,
) -> Result<Vec<usize>> {
    let mut links = Vec::new();
    if rows.genes()
        < if records.coarse {
            MANY_GENES
        } else {
            MIN_GENES
        }
    {
        return Ok((0..rows.len()).collect());
    }
    let rounding = ROUNDING * moments.variances().iter().sum::<f64>();
    for (own, list) in neighbours.lists.iter().enumerate() {
        for each in list.iter().filter(|each| each.on_all <= rounding) {
            links.push((own, each.at));
        }
    }
    let mut structure = None;
    for (clique, closeness) in close_cliques(rows, neighbours, records) {
        if closeness == Closeness::Expected
            && let Some(counts) = &records.counts
            && dispersion(
                counts,
                [clique[0], clique[1]].map(|at| rows.samples()[at]),
                job,
            )? > COUNTING_NOISE
        {
            continue;
        }
        if closeness == Closeness::Far
            || structure
                .get_or_insert_with(|| Structure::new(rows, neighbours, moments))
                .is_noise(&clique)
        {
            links.extend(clique.iter().map(|&member| (clique[0], member)));
        }
        job.check()?;
    }
    Ok(linked(rows.len(), links))
}

/// The variance of the difference between two samples' counts, over that of counting alone.
fn dispersion(counts: &Source, pair: [usize; 2], job: &Job) -> Result<f64> {
    /// Reads of a gene in both samples, from which their split is about normal.
    const MIN_READS: f64 = 20.0;
    /// The median of a squared standard normal variable.
    const MEDIAN_SQUARE: f64 = 0.455;
    let mut both = Array2::zeros((2, counts.dim().1));
    copy_values(
        counts,
        &pair,
        &Vec::from_iter(0..both.ncols()),
        both.view_mut(),
        job,
    )?;
    let genes = both
        .columns()
        .into_iter()
        .map(|gene| (gene[0], gene[0] + gene[1]));
    let genes: Vec<(f64, f64)> = genes.filter(|gene| gene.1 >= MIN_READS).collect();
    let share = median(genes.iter().map(|(first, sum)| first / sum));
    let square =
        |(first, sum): &(f64, f64)| (first - share * sum).powi(2) / (sum * share * (1.0 - share));
    Ok(median(genes.iter().map(square)) / MEDIAN_SQUARE)
}

fn close_cliques(
    rows: &Rows,
    neighbours: &Neighbours,
    records: &Records,
) -> Vec<(Vec<usize>, Closeness)> {
    /// In larger studies a clique hardly moves the medians, which are then computed only once.
    const FEW_SAMPLES: usize = 40;
    let largest = if rows.len() < MIN_SAMPLES_FOR_THREE {
        2
    } else {
        3
    };
    let of_all = Usual::new(neighbours, &[]);
    let levels = |factors: usize| {
        let record = |&sample: &usize| {
            records.factors[..factors]
                .iter()
                .map(|each| each[sample])
                .collect::<Vec<_>>()
        };
        let codes = codes(rows.samples().iter().map(record));
        let sizes = members(codes.iter().copied().map(Some));
        Vec::from_iter(codes.iter().map(|&code| (code, sizes[code].len())))
    };
    let (classes, cells) = (
        levels(records.factors.len().min(1)),
        levels(records.factors.len()),
    );
    let is_all_of = |levels: &[(usize, usize)], clique: &[usize]| {
        clique
            .iter()
            .all(|&at| levels[at] == (levels[clique[0]].0, clique.len()))
    };
    let cliques = (2..=largest).flat_map(|size| {
        (0..rows.len()).filter_map(move |first| Clique::new(neighbours, first, size))
    });
    let judged = cliques.map(|clique| {
        let closeness = match rows.len() > FEW_SAMPLES {
            true => closeness(&clique, &of_all, rows),
            false => closeness(&clique, &Usual::new(neighbours, &clique.members), rows),
        };
        (clique.members, closeness)
    });
    // A whole class that is tight is a set of replicates, entered on purpose. So is all of a class
    // that one batch holds, unless it is very tight.
    judged
        .filter_map(|(clique, closeness)| match closeness {
            Closeness::Ordinary => None,
            _ if is_all_of(&classes, &clique) => None,
            Closeness::Clear if is_all_of(&cells, &clique) => None,
            Closeness::Clear if cells[clique[0]].1 < FEW_REPLICATES => {
                Some((clique, Closeness::Expected))
            }
            _ => Some((clique, closeness)),
        })
        .collect()
}
