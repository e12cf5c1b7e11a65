//! The rows that are compared, sorted by kind: the combination of labels that a sample has.

use std::ops::Range;

use ndarray::{Array2, ArrayView2, Axis};
use rustc_hash::FxHashMap;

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
/// A row may be of another kind if its squared distance to it, over that to its own, is under this,
/// and under this share of what is usual: where subjects differ most, other kinds always seem near.
const NEARER: f32 = 0.5;
/// In a study of up to this many rows, one wrong label spoils its kind's mean. So kinds count only
/// if they are far enough apart to show it.
const FEW_ROWS: usize = 48;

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

    /// The mean size of a row's subject, among the rows that are not alone in theirs.
    pub fn repeats(&self) -> f32 {
        let sizes = || self.subjects.iter().map(Vec::len).filter(|&size| size > 1);
        sizes().map(|size| size * size).sum::<usize>() as f32 / sizes().sum::<usize>() as f32
    }

    /// Fisher's transform of two rows' correlation. Taking off a kind's mean makes its rows unlike
    /// each other, which is undone first.
    pub fn fisher(&self, (a, b): (usize, usize), correlation: f32) -> f32 {
        let others = self.kinds[self.kind[a]].len().max(2) - 1;
        let offset = f32::from(self.kind[a] == self.kind[b]) / others as f32;
        let correlation = ((correlation + offset) / (1.0 + offset)).clamp(-0.99, 0.99);
        0.5 * ((1.0 + correlation) / (1.0 - correlation)).ln()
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

/// Exchanges the kinds of two rows that plainly have each other's, and moves a row that is alone
/// in its kind to the nearest. A row that only resembles another kind, as some tumours do, stays.
fn apparent_kinds(values: ArrayView2<f32>, recorded: &[usize]) -> Vec<usize> {
    let groups = members(recorded.iter().copied().map(Some));
    let mut centres = Array2::zeros((groups.len(), values.ncols()));
    for (row, &kind) in values.outer_iter().zip(recorded) {
        (centres.row_mut(kind)).scaled_add((groups[kind].len() as f32).recip(), &row);
    }
    let products = product(values, centres.t());
    let lengths = Vec::from_iter(values.outer_iter().map(|row| row.dot(&row)));
    let squares = centres.pow2().sum_axis(Axis(1));
    let distance = |row: usize, kind: usize| {
        let size = groups[kind].len() as f32;
        let left_out = if kind == recorded[row] {
            size / (size - 1.0).max(0.5)
        } else {
            1.0
        };
        (lengths[row] + squares[kind] - 2.0 * products[(row, kind)]) * left_out * left_out
    };
    let nearest = |row: usize| {
        let others =
            (0..groups.len()).filter(|&kind| kind != recorded[row] && groups[kind].len() > 1);
        let to = others.min_by(|&a, &b| distance(row, a).total_cmp(&distance(row, b)))?;
        Some((
            distance(row, to) / distance(row, recorded[row]).max(1e-12),
            row,
            to,
        ))
    };
    let mut nearest = Vec::from_iter((0..recorded.len()).filter_map(nearest));
    nearest.sort_by(|a, b| a.0.total_cmp(&b.0));
    let usual = nearest
        .get(nearest.len() / 2)
        .map_or(1.0, |middle| middle.0);
    if recorded.len() <= FEW_ROWS && usual < NEARER.recip() {
        return vec![0; recorded.len()];
    }
    let (mut kinds, mut waiting) = (recorded.to_vec(), FxHashMap::<_, Vec<usize>>::default());
    for (ratio, row, to) in nearest {
        let from = recorded[row];
        if groups[from].len() == 1 {
            kinds[row] = to;
        } else if ratio < NEARER * usual.min(1.0) {
            match waiting.get_mut(&(to, from)).filter(|rows| !rows.is_empty()) {
                Some(rows) => (kinds[row], kinds[rows.remove(0)]) = (to, from),
                None => waiting.entry((from, to)).or_default().push(row),
            }
        }
    }
    codes(kinds)
}
