//! The rows that are compared, sorted by kind: the combination of labels that a sample has.

use std::ops::Range;

use ndarray::{Array2, ArrayView2, Axis};

use super::pairs::MAX_REPEATS;
use super::rows::gather;
use crate::numeric::groups::{codes, members};
use crate::numeric::kernels::ranked;
use crate::numeric::linalg::product;
use crate::numeric::rows::Rows;
use crate::posterior::{Cell, Column, Role, Sheet};

/// The most variable genes, on which a sample is seen to be of another kind than is recorded.
const GENES: usize = 256;
/// Columns that are tried, and kinds that they may make.
const MAX_COLUMNS: usize = 8;
const MAX_KINDS: usize = 128;
/// A column splits the kinds only if this share of the rows keeps enough company.
const ACCOMPANIED: f64 = 0.8;
/// A row is of another kind if its squared distance to it is under this share of that to its own.
const NEARER: f32 = 0.5;

pub struct Design {
    /// The samples of each row.
    pub tubes: Vec<Vec<usize>>,
    /// Each row's kind, and the rows of each kind.
    pub kind: Vec<usize>,
    pub kinds: Vec<Range<usize>>,
    /// Each row's subject, and the rows of each subject. A row without one is its own.
    pub subject: Vec<usize>,
    pub subjects: Vec<Vec<usize>>,
}

impl Design {
    /// There is none unless two subjects have several rows, as each is judged by the others.
    pub fn new(all: &Rows, variances: &[f64], sheet: &Sheet, subjects: &[Cell]) -> Option<Self> {
        let sizes = Vec::from_iter(members(subjects.iter().copied()).iter().map(Vec::len));
        let repeated = sizes
            .iter()
            .filter(|size| (2..=MAX_REPEATS).contains(*size));
        if repeated.count() < 2 {
            return None;
        }
        let (tubes, values) = gather(all, &sheet.tubes, ranked(variances, GENES));
        let is_kept =
            |&row: &usize| subjects[tubes[row][0]].is_none_or(|s| sizes[s] <= MAX_REPEATS);
        let kept: Vec<usize> = (0..tubes.len()).filter(is_kept).collect();
        let firsts: Vec<usize> = kept.iter().map(|&row| tubes[row][0]).collect();
        let subject = codes(firsts.iter().map(|&first| subjects[first].ok_or(first)));
        let recorded = recorded_kinds(sheet, &firsts, &subject);
        let kind = apparent_kinds(values.select(Axis(0), &kept).view(), &recorded);

        let groups = members(kind.iter().copied().map(Some));
        let order = groups.concat();
        let subject = codes(order.iter().map(|&row| subject[row]));
        let ends = groups.iter().scan(0, |end, rows| {
            *end += rows.len();
            Some(*end - rows.len()..*end)
        });
        Some(Self {
            tubes: order.iter().map(|&row| tubes[kept[row]].clone()).collect(),
            kind: order.iter().map(|&row| kind[row]).collect(),
            kinds: ends.collect(),
            subjects: members(subject.iter().copied().map(Some)),
            subject,
        })
    }

    pub fn rows(&self) -> usize {
        self.tubes.len()
    }
}

/// The number of different codes.
pub fn distinct(codes: impl IntoIterator<Item = usize>) -> usize {
    let mut codes: Vec<usize> = codes.into_iter().collect();
    codes.sort_unstable();
    codes.dedup();
    codes.len()
}

/// The labels that the study is about or that vary within subjects, for as long as each kind
/// holds several subjects: the mean of a kind is taken off, and must not be one individual's.
fn recorded_kinds(sheet: &Sheet, firsts: &[usize], subject: &[usize]) -> Vec<usize> {
    let subjects = distinct(subject.iter().copied());
    let varies = |column: &Column| {
        let cells = firsts.iter().map(|&first| column.cells[first]);
        let both = distinct(codes(cells.zip(subject)));
        2 * (both - subjects) > subjects.min(firsts.len() - subjects)
    };
    let mut labels = Vec::from_iter(sheet.columns.iter().filter(|c| c.role == Role::Label));
    labels.sort_by_key(|column| (!column.is_main, column.optional));
    labels.truncate(MAX_COLUMNS);
    let mut kind = vec![0; firsts.len()];
    for column in labels.into_iter().filter(|c| !c.optional || varies(c)) {
        let finer = codes(firsts.iter().map(|&first| column.cells[first]).zip(&kind));
        let groups = members(finer.iter().copied().map(Some));
        let has_company =
            |rows: &Vec<usize>| distinct(rows.iter().map(|&row| subject[row])) >= subjects.min(3);
        let is_whole: Vec<bool> = groups.iter().map(has_company).collect();
        let accompanied = finer.iter().filter(|&&code| is_whole[code]).count();
        if groups.len() <= MAX_KINDS && accompanied as f64 >= ACCOMPANIED * firsts.len() as f64 {
            kind = codes(finer.iter().map(|&code| is_whole[code].then_some(code)));
        }
    }
    kind
}

/// Moves a row that plainly is of another kind, as after an exchange across labels, and a row that
/// is alone in its kind, to the nearest.
fn apparent_kinds(values: ArrayView2<f32>, recorded: &[usize]) -> Vec<usize> {
    let groups = members(recorded.iter().copied().map(Some));
    let mut centres = Array2::zeros((groups.len(), values.ncols()));
    for (row, &kind) in values.outer_iter().zip(recorded) {
        (centres.row_mut(kind)).scaled_add((groups[kind].len() as f32).recip(), &row);
    }
    let products = product(values, centres.t());
    let squares = centres.pow2().sum_axis(Axis(1));
    let apparent = |(row, &own): (usize, &usize)| {
        let square = values.row(row).dot(&values.row(row));
        let distance = |kind: usize| square + squares[kind] - 2.0 * products[(row, kind)];
        let others = (0..groups.len()).filter(|&kind| kind != own && groups[kind].len() > 1);
        let size = groups[own].len() as f32;
        let is_nearer = |&other: &usize| {
            size < 2.0 || distance(other) < NEARER * distance(own) * (size / (size - 1.0)).powi(2)
        };
        let nearest = others.min_by(|&a, &b| distance(a).total_cmp(&distance(b)));
        nearest.filter(is_nearer).unwrap_or(own)
    };
    codes(recorded.iter().enumerate().map(apparent))
}
