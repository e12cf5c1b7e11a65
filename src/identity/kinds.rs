//! The rows that are compared, and their kinds: the combination of labels that a sample has.

use super::pairs::MAX_REPEATS;
use crate::numeric::groups::{codes, members};
use crate::posterior::{Cell, Column, Role, Sheet};

/// Fewer rows cannot show how alike strangers are.
const MIN_ROWS: usize = 6;
/// Columns that are tried, and kinds that they may make.
const MAX_COLUMNS: usize = 8;
const MAX_KINDS: usize = 128;
/// A column splits the kinds only if this share of the rows keeps the company of so many subjects.
const ACCOMPANIED: f64 = 0.8;
const COMPANY: usize = 3;

pub struct Design {
    /// The first sample of each row's tube.
    pub samples: Vec<usize>,
    /// Each row's kind, and the rows of each kind.
    pub kind: Vec<usize>,
    pub kinds: Vec<Vec<usize>>,
    /// Each row's subject, and the rows of each subject. A row without one is its own.
    pub subject: Vec<usize>,
    pub subjects: Vec<Vec<usize>>,
}

impl Design {
    /// There is none unless two subjects have several rows, as each is judged by the others.
    pub fn new(sheet: &Sheet, tubes: &[Vec<usize>], subjects: &[Cell]) -> Option<Self> {
        let sizes = Vec::from_iter(members(subjects.iter().copied()).iter().map(Vec::len));
        let repeated = sizes
            .iter()
            .filter(|size| (2..=MAX_REPEATS).contains(*size));
        let is_kept = |&first: &usize| subjects[first].is_none_or(|s| sizes[s] <= MAX_REPEATS);
        let samples = Vec::from_iter(tubes.iter().map(|tube| tube[0]).filter(is_kept));
        if repeated.count() < 2 || samples.len() < MIN_ROWS {
            return None;
        }
        let subject = codes(samples.iter().map(|&first| subjects[first].ok_or(first)));
        let kind = recorded(sheet, &samples, &subject);
        Some(Self::of(samples, kind, subject))
    }

    fn of(samples: Vec<usize>, kind: Vec<usize>, subject: Vec<usize>) -> Self {
        Self {
            kinds: members(kind.iter().copied().map(Some)),
            subjects: members(subject.iter().copied().map(Some)),
            samples,
            kind,
            subject,
        }
    }

    /// The same with its rows in this order.
    pub fn sorted(&self, order: &[usize]) -> Self {
        let [kind, subject] =
            [&self.kind, &self.subject].map(|of| codes(order.iter().map(|&row| of[row])));
        Self::of(
            order.iter().map(|&row| self.samples[row]).collect(),
            kind,
            subject,
        )
    }

    pub fn rows(&self) -> usize {
        self.samples.len()
    }

    /// The mean size of a row's subject, among the rows that are not alone in theirs.
    pub fn repeats(&self) -> f32 {
        let sizes = || self.subjects.iter().map(Vec::len).filter(|&size| size > 1);
        sizes().map(|size| size * size).sum::<usize>() as f32 / sizes().sum::<usize>() as f32
    }

    /// The number of subjects among these rows.
    pub fn company(&self, rows: &[usize]) -> usize {
        distinct(rows.iter().map(|&row| self.subject[row]))
    }
}

/// The number of different codes.
fn distinct(codes: impl IntoIterator<Item = usize>) -> usize {
    let mut codes: Vec<usize> = codes.into_iter().collect();
    codes.sort_unstable();
    codes.dedup();
    codes.len()
}

/// The labels that the study is about or that vary within subjects, for as long as each kind
/// holds several subjects: the mean of a kind is taken off, and must not be one individual's.
fn recorded(sheet: &Sheet, firsts: &[usize], subject: &[usize]) -> Vec<usize> {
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
        let least = if varies(column) {
            subjects.min(COMPANY)
        } else {
            COMPANY
        };
        let has_company =
            |rows: &Vec<usize>| distinct(rows.iter().map(|&row| subject[row])) >= least;
        let is_whole: Vec<bool> = groups.iter().map(has_company).collect();
        let accompanied = finer.iter().filter(|&&code| is_whole[code]).count();
        if groups.len() <= MAX_KINDS && accompanied as f64 >= ACCOMPANIED * firsts.len() as f64 {
            kind = codes(finer.iter().map(|&code| is_whole[code].then_some(code)));
        }
    }
    // A row that is left alone in its kind would be its own mean.
    let groups = members(kind.iter().copied().map(Some));
    let largest = (0..groups.len()).max_by_key(|&at| groups[at].len());
    let is_alone = |kind: usize| groups[kind].len() < subjects.min(COMPANY);
    codes(
        kind.iter()
            .map(|&kind| if is_alone(kind) { largest } else { Some(kind) }),
    )
}
