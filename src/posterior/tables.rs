//! The two forms in which evidence comes in from outside: log likelihood ratios, in natural units.

use ndarray::Array2;

/// What is known of a column's classes without learning from the study's own labels, as from sex
/// genes, a named gene, tissue markers or an earlier study.
#[derive(Clone, Debug, PartialEq)]
pub struct Known {
    /// Samples x classes. Only differences within a row count, and each is already capped by the
    /// source's own chance of being wrong about one sample. A row of zeros says nothing.
    pub table: Array2<f32>,
    /// The most that the whole table may count for or against an accident that changes many rows,
    /// such as codes that are exchanged throughout: minus the log of its chance of being wrong
    /// about a whole class. With 0, it does not fix which class is which.
    pub trust: f64,
    /// Whether it reads the same broad profile as the evidence that is learnt in the study, so that
    /// the two must not be added.
    pub reads_profile: bool,
}

/// For each sample, the log likelihood ratio that another comes from the same individual.
///
/// Of a subject column, the others are samples and the ratios are symmetric. Of a further assay,
/// they are its entries, each at the position of the sample whose name it bears.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Pairs {
    /// For each sample, its best matches and those that the sheet claims, in any order.
    pub listed: Vec<Vec<(usize, f32)>>,
    /// For each sample, the ratio of any other that is not listed. It is 0 if nothing is known of
    /// the sample, and an unlisted pair has the higher of its two samples' values.
    pub unlisted: Vec<f32>,
    /// Whether it rests on genotypes, and so needs no learning.
    pub is_known: bool,
}

impl Known {
    /// Whether it is wrong about a whole class in under one study of a hundred.
    pub(super) fn is_trusted(&self) -> bool {
        self.trust > 5.0
    }
}

/// These need each list in rising order.
impl Pairs {
    pub(super) fn fit(&self, samples: usize) -> bool {
        [self.listed.len(), self.unlisted.len()] == [samples; 2]
            && self.unlisted.iter().all(|ratio| ratio.is_finite())
            && self
                .listed
                .iter()
                .flatten()
                .all(|&(other, ratio)| other < samples && ratio.is_finite())
    }

    /// Whether no ratio is far enough from 0 to matter.
    pub(super) fn is_blank(&self) -> bool {
        let listed = self.listed.iter().flatten().map(|each| &each.1);
        listed.chain(&self.unlisted).all(|ratio| ratio.abs() < 0.5)
    }

    pub(super) fn listed(&self, row: usize, other: usize) -> Option<f32> {
        let own = &self.listed[row];
        own.binary_search_by_key(&other, |each| each.0)
            .ok()
            .map(|at| own[at].1)
    }

    /// Of two rows of a subject column.
    pub(super) fn between(&self, row: usize, other: usize) -> f64 {
        self.listed(row, other)
            .unwrap_or(self.unlisted[row].max(self.unlisted[other]))
            .into()
    }

    /// The sum over some rows, without the row itself.
    pub(super) fn with_all(&self, row: usize, rows: &[usize]) -> f64 {
        rows.iter()
            .filter(|&&other| other != row)
            .map(|&other| self.between(row, other))
            .sum()
    }
}
