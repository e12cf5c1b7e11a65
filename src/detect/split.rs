//! A strong split of the samples that cuts across a main column, and that no column explains.

use rustc_hash::{FxHashMap, FxHashSet};

use super::followers::{self, Unchecked};
use super::{Flag, FlagKind, complete_records, replicated};
use crate::checks::{self, Map};
use crate::posterior::{Cell, Posterior, Sheet, Verdict};

/// A column explains a split although this share of the smaller side's size contradicts it.
const EXCEPTIONS: f64 = 0.1;

/// A flag for each sample on the smaller side. Samples that are named already, or that have no
/// cell in a main column, are passed over. The inferred `sexes` explain a split as a column would.
pub fn flags(
    map: &Map,
    sheet: &Sheet,
    posterior: &Posterior,
    unchecked: &[Unchecked],
    sexes: Option<&[Cell]>,
) -> Vec<Flag> {
    // The lanes of a tube are one sample.
    let mut seen = FxHashSet::default();
    let counts = |&sample: &usize| {
        posterior.samples[sample].verdict != Verdict::Mislabelled
            && (sheet.columns.iter()).any(|column| column.is_main && column.cells[sample].is_some())
            && sheet.tubes[sample].is_some_and(|tube| seen.insert(tube))
    };
    let samples: Vec<usize> = (0..sheet.tubes.len()).filter(counts).collect();
    for split in checks::splits(map, &samples) {
        if let Some(column) = cut_column(&split.sides, sheet, unchecked, sexes) {
            let tubes: FxHashSet<Cell> = split.sides[0].iter().map(|&at| sheet.tubes[at]).collect();
            let flag = |sample: usize| Flag {
                column: Some(column),
                ..Flag::measured(sample, FlagKind::Split, split.share)
            };
            return (0..sheet.tubes.len())
                .filter(|&at| tubes.contains(&sheet.tubes[at]))
                .map(flag)
                .collect();
        }
    }
    Vec::new()
}

/// The main column that an unexplained split cuts across.
fn cut_column(
    sides: &[Vec<usize>; 2],
    sheet: &Sheet,
    unchecked: &[Unchecked],
    sexes: Option<&[Cell]>,
) -> Option<usize> {
    let explains = |cells: &[Cell]| {
        let (shared, all) = replicated(sides.iter().flatten().map(|&sample| cells[sample]));
        2 * shared > all && misfits(sides, cells) as f64 <= EXCEPTIONS * sides[0].len() as f64
    };
    let batches = sheet.batches.iter();
    let mut batches = batches.map(|batch| Vec::from_iter(batch.levels.iter().copied().map(Some)));
    if followers::cells(sheet, unchecked)
        .into_iter()
        .chain(sexes)
        .any(explains)
        || batches.any(|b| explains(&b))
    {
        return None;
    }
    let main = Vec::from_iter((0..sheet.columns.len()).filter(|&at| sheet.columns[at].is_main));
    let cells = |at: usize| &sheet.columns[at].cells[..];
    let joined = |except: Option<usize>| {
        let others = main
            .iter()
            .filter(|&&at| Some(at) != except)
            .map(|&at| cells(at));
        complete_records(&Vec::from_iter(others), sheet.tubes.len())
    };
    // The factors explain it together where one acts only beside another, but not where it would
    // have to act in opposite directions, as it seems to when its codes are exchanged in one level.
    let is_interaction = explains(&joined(None));
    let cut = main
        .iter()
        .copied()
        .filter(|&at| !is_interaction || is_reversed(sides, cells(at), &joined(Some(at))));
    cut.min_by_key(|&at| misfits(sides, cells(at)))
}

/// The samples that lie on another side than most of their class. Empty cells are a class too.
fn misfits(sides: &[Vec<usize>; 2], cells: &[Cell]) -> usize {
    let mut sizes: FxHashMap<Cell, [usize; 2]> = FxHashMap::default();
    for (side, samples) in sides.iter().enumerate() {
        samples
            .iter()
            .for_each(|&sample| sizes.entry(cells[sample]).or_default()[side] += 1);
    }
    sizes.values().map(|sizes| sizes[0].min(sizes[1])).sum()
}

/// Whether two classes lie on opposite sides in one level, and the other way round in another.
fn is_reversed(sides: &[Vec<usize>; 2], cells: &[Cell], levels: &[Cell]) -> bool {
    let mut classes: FxHashMap<usize, [FxHashSet<usize>; 2]> = FxHashMap::default();
    for (side, samples) in sides.iter().enumerate() {
        for (level, class) in samples.iter().filter_map(|&at| levels[at].zip(cells[at])) {
            classes.entry(level).or_default()[side].insert(class);
        }
    }
    let apart = classes.values().flat_map(|[firsts, seconds]| {
        (firsts.difference(seconds)).flat_map(|&a| seconds.difference(firsts).map(move |&b| (a, b)))
    });
    let apart: FxHashSet<(usize, usize)> = apart.collect();
    apart.iter().any(|&(a, b)| apart.contains(&(b, a)))
}
