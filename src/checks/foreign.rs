//! A few genes that are far too high in one sample, as from a piece of another tissue.

use multiversion::multiversion;
use rayon::prelude::*;

use crate::error::Result;
use crate::numeric::kernels::{median, ranked};
use crate::numeric::rows::Rows;
use crate::threads::Job;

/// A foreign gene lies this many log2 units above all the sample's replicates. From the second
/// number, in either direction, a gene has moved.
const GAPS: (f32, f32) = (2.0, 1.0);
/// The foreign genes that a sample needs, and as a multiple of any other sample's. In a cohort,
/// many have a few genes of their own.
const MIN_GENES: (usize, usize) = (8, 4);
/// Replicates that show what is usual, with the sample itself.
const MIN_GROUP: usize = 3;
/// Genes that are compared at a time, so that a group's values are read from memory once.
const BLOCK: usize = 1024;

/// One sample against its replicates.
#[derive(Clone, Copy)]
struct Counts<'a> {
    row: usize,
    group: &'a [usize],
    foreign: usize,
    moved: usize,
}

/// The row that has foreign genes, and those genes, the highest first.
///
/// They must be half of the genes that have moved in it beyond the usual number. Nearly all must be
/// higher than in any other sample: what another group has, or the other sex, is not foreign.
pub fn foreign_genes(
    rows: &Rows,
    groups: &[Vec<usize>],
    job: &Job,
) -> Result<Option<(usize, Vec<usize>)>> {
    let sized = groups.par_iter().filter(|group| group.len() >= MIN_GROUP);
    let counts = sized.map(|group| job.check().map(|()| count(rows, group)));
    let mut counts = counts.collect::<Result<Vec<_>>>()?.concat();
    counts.sort_by_key(|sample| sample.foreign);
    let [.., next, most] = counts[..] else {
        return Ok(None);
    };
    let beyond_usual = most.moved as f64 - median(counts.iter().map(|sample| sample.moved as f64));
    if most.foreign < MIN_GENES.0.max(MIN_GENES.1 * next.foreign)
        || 2.0 * (most.foreign as f64) < beyond_usual
    {
        return Ok(None);
    }
    let group = Vec::from_iter(most.group.iter().map(|&row| rows.row(row)));
    let (own, above) = (rows.row(most.row), runners_up(&group, 1.0));
    let excesses = own
        .iter()
        .zip(above)
        .map(|(value, second)| f64::from(value - second));
    let genes = ranked(&Vec::from_iter(excesses), most.foreign);
    let is_highest = |&&gene: &&usize| {
        groups
            .iter()
            .flatten()
            .all(|&other| rows.row(other)[gene] <= own[gene])
    };
    Ok(
        (4 * genes.iter().filter(is_highest).count() >= 3 * genes.len())
            .then_some((most.row, genes)),
    )
}

fn count<'a>(rows: &Rows, group: &'a [usize]) -> Vec<Counts<'a>> {
    let mut counts = Vec::from_iter(group.iter().map(|&row| Counts {
        row,
        group,
        foreign: 0,
        moved: 0,
    }));
    for start in (0..rows.genes()).step_by(BLOCK) {
        let block = |&row: &usize| &rows.row(row)[start..rows.genes().min(start + BLOCK)];
        add_block(&Vec::from_iter(group.iter().map(block)), &mut counts);
    }
    counts
}

#[multiversion(targets("x86_64+avx2"))]
fn add_block(rows: &[&[f32]], counts: &mut [Counts]) {
    let [above, below] = [runners_up(rows, 1.0), runners_up(rows, -1.0)];
    for (row, counts) in rows.iter().zip(counts) {
        let (mut foreign, mut moved) = (0, 0);
        for ((value, above), below) in row.iter().zip(&above).zip(&below) {
            foreign += u32::from(value - above > GAPS.0);
            moved += u32::from(value - above > GAPS.1) + u32::from(-value - below > GAPS.1);
        }
        counts.foreign += foreign as usize;
        counts.moved += moved as usize;
    }
}

/// Each gene's second highest value, after multiplying by `sign`.
#[inline(always)]
fn runners_up(rows: &[&[f32]], sign: f32) -> Vec<f32> {
    let mut firsts = vec![f32::NEG_INFINITY; rows[0].len()];
    let mut seconds = firsts.clone();
    for row in rows {
        for ((first, second), value) in firsts.iter_mut().zip(&mut seconds).zip(*row) {
            let (value, top, next) = (sign * value, *first, *second);
            let lower = if value < top { value } else { top };
            *first = if value > top { value } else { top };
            *second = if lower > next { lower } else { next };
        }
    }
    seconds
}
