//! The study as the model sees it: a row for each tube, in an order that its values decide.
//!
//! Rows and classes are renumbered here, so that no order or name in the input can matter later.

use std::sync::Arc;

use ndarray::{Array2, Axis};
use rayon::prelude::*;
use rustc_hash::FxHashSet;

use super::sheet::{Batch, Cell, Column, Role, Sheet};
use crate::numeric::groups::{codes, members};
use crate::numeric::kernels::ranked;
use crate::numeric::rows::Rows;

/// Only this many of the most variable genes are read. The rest add time, and nothing to the accuracy.
pub const MAX_GENES: usize = 4096;
/// A number is taken at this many levels, which tell unlike rows apart well enough.
const NUMBER_LEVELS: usize = 12;
/// Subjects with one sample are levels of their own up to this share of the rows, as a slip of the
/// pen leaves such. Where they are more, they are pooled as one level.
const MAX_SINGLES: f64 = 0.15;

pub struct Tubes {
    /// The samples of each row.
    pub samples: Vec<Vec<usize>>,
    /// Rows x genes.
    pub values: Array2<f32>,
    /// By row, and with levels renumbered.
    pub sheet: Sheet,
    /// For each column, the caller's code of each level, where it has a single one.
    pub levels: Vec<Vec<Cell>>,
}

impl Tubes {
    pub fn new(all: &Rows, variances: &[f64], sheet: &Sheet) -> Self {
        let (samples, values) = gather(all, &sheet.tubes, ranked(variances, MAX_GENES));
        let (sheet, levels) = by_row(sheet, &samples, all.len());
        Self {
            samples,
            values,
            sheet,
            levels,
        }
    }
}

/// The samples of each tube that has any.
pub fn members_of(samples: usize, tubes: &[Cell]) -> Vec<Vec<usize>> {
    match tubes.is_empty() {
        true => (0..samples).map(|at| vec![at]).collect(),
        false => members(tubes.iter().copied())
            .into_iter()
            .filter(|tube| !tube.is_empty())
            .collect(),
    }
}

/// The samples of each row, and the rows' mean values of `genes`, centred. The first genes decide
/// the rows' order.
pub fn gather(all: &Rows, tubes: &[Cell], mut genes: Vec<usize>) -> (Vec<Vec<usize>>, Array2<f32>) {
    let mut samples = members_of(all.len(), tubes);
    let value = |tube: &[usize], gene: usize| {
        tube.iter().map(|&at| all.row(at)[gene]).sum::<f32>() / tube.len() as f32
    };
    samples.sort_by(|a, b| {
        let mut by_gene = genes.iter().map(|&g| value(a, g).total_cmp(&value(b, g)));
        by_gene.find(|each| each.is_ne()).unwrap_or(a.cmp(b))
    });
    genes.sort_unstable();
    let mut values = Array2::zeros((samples.len(), genes.len()));
    let rows = values.outer_iter_mut().into_par_iter().zip(&samples);
    rows.for_each(|(mut out, tube)| {
        let (out, share) = (
            out.as_slice_mut().expect("row-major"),
            (tube.len() as f32).recip(),
        );
        for row in tube.iter().map(|&at| all.row(at)) {
            out.iter_mut()
                .zip(&genes)
                .for_each(|(out, &gene)| *out += share * row[gene]);
        }
    });
    if let Some(means) = values.mean_axis(Axis(0)) {
        values -= &means;
    }
    (samples, values)
}

fn by_row(sheet: &Sheet, samples: &[Vec<usize>], count: usize) -> (Sheet, Vec<Vec<Cell>>) {
    let firsts: Vec<usize> = samples.iter().map(|tube| tube[0]).collect();
    let mut row_of = vec![None; count];
    for (row, tube) in samples.iter().enumerate() {
        tube.iter().for_each(|&sample| row_of[sample] = Some(row));
    }
    let order = |order: &Vec<usize>| {
        let mut seen = FxHashSet::default();
        let rows = order.iter().filter_map(|&sample| row_of[sample]);
        rows.filter(|&row| seen.insert(row)).collect()
    };
    let turn = |pairs: &Vec<(usize, usize)>| {
        let mut seen = FxHashSet::default();
        let rows = pairs.iter().filter_map(|&(a, b)| row_of[a].zip(row_of[b]));
        rows.filter(|&(a, b)| seen.insert(a) && seen.insert(b))
            .collect()
    };
    let batch = |batch: &Batch| Batch {
        levels: codes(firsts.iter().map(|&at| batch.levels[at])),
        ..*batch
    };
    let (columns, levels) = sheet
        .columns
        .iter()
        .map(|each| renumbered(each, &firsts))
        .unzip();
    let sheet = Sheet {
        columns,
        batches: sheet.batches.iter().map(batch).collect(),
        tubes: Vec::new(),
        orders: sheet.orders.iter().map(order).collect(),
        turns: sheet.turns.iter().map(turn).collect(),
        expected_error_rate: sheet.expected_error_rate,
    };
    (sheet, levels)
}

fn renumbered(column: &Column, firsts: &[usize]) -> (Column, Vec<Cell>) {
    let given: Vec<Cell> = firsts.iter().map(|&at| column.cells[at]).collect();
    let (role, cells, levels) = match &column.role {
        Role::Marked(table) => {
            let role = Role::Marked(Arc::new(table.select(Axis(0), firsts)));
            (role, given, (0..table.ncols()).map(Some).collect())
        }
        Role::Assay(table) => {
            let rows = firsts.len();
            let table = Array2::from_shape_fn((rows, rows + 1), |(i, k)| {
                table[(firsts[i], firsts.get(k).copied().unwrap_or(table.nrows()))]
            });
            let levels = given.into_iter().chain([None]).collect();
            (
                Role::Assay(Arc::new(table)),
                (0..rows).map(Some).collect(),
                levels,
            )
        }
        Role::Number => (Role::Number, quantiles(&given), vec![None; NUMBER_LEVELS]),
        role => {
            let (cells, levels) = classes(&given, *role == Role::Subject);
            (role.clone(), cells, levels)
        }
    };
    let part = |part: &Vec<usize>| {
        (0..levels.len())
            .filter(|&at| levels[at].is_some_and(|code| part.contains(&code)))
            .collect()
    };
    (
        Column {
            role,
            cells,
            parts: column.parts.iter().map(part).collect(),
            ..column.clone()
        },
        levels,
    )
}

/// Each level's middle rank, on a scale of `NUMBER_LEVELS`.
fn quantiles(given: &[Cell]) -> Vec<Cell> {
    let (mut below, total) = (0, given.iter().flatten().count());
    let mut cells = vec![None; given.len()];
    for rows in members(given.iter().copied()) {
        let level = (2 * below + rows.len()) * NUMBER_LEVELS / (2 * total);
        rows.iter().for_each(|&row| cells[row] = Some(level));
        below += rows.len();
    }
    cells
}

/// A class of one says nothing about its sample, and would draw its label to any odd one.
fn classes(given: &[Cell], keeps_singles: bool) -> (Vec<Cell>, Vec<Cell>) {
    let groups = members(given.iter().copied());
    let singles = groups.iter().filter(|each| each.len() == 1).count();
    let are_levels = keeps_singles && singles as f64 <= MAX_SINGLES * given.len() as f64;
    let key = |level: usize| (are_levels || groups[level].len() > 1).then_some(level);
    let is_kept =
        |&row: &usize| given[row].is_some_and(|level| keeps_singles || key(level).is_some());
    let rows: Vec<usize> = (0..given.len()).filter(is_kept).collect();
    let keys: Vec<Cell> = rows.iter().map(|&row| given[row].and_then(key)).collect();
    let (mut cells, mut levels) = (vec![None; given.len()], Vec::new());
    for ((&row, &key), code) in rows.iter().zip(&keys).zip(codes(&keys)) {
        cells[row] = Some(code);
        if code == levels.len() {
            levels.push(key);
        }
    }
    (cells, levels)
}
