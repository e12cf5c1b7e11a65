//! The settings of the method, and the names of its parts.

use std::str::FromStr;

use ndarray::ArrayView2;

use super::classes::Classes;
use crate::error::require;
use crate::error::{Error, Result};
use crate::svm;

/// A score for how well one gene separates the classes.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Filter {
    /// Golub's signal-to-noise ratio, `(μ₊ − μ₋) / (σ₊ + σ₋)`.
    Snr,
    /// Welch's t statistic.
    T,
    /// The area under the ROC curve, with a tie counting half.
    Auc,
}

impl FromStr for Filter {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self> {
        match name {
            "snr" => Ok(Self::Snr),
            "t" => Ok(Self::T),
            "auc" => Ok(Self::Auc),
            _ => Err(Error::Input(format!(
                "there is no filter {name:?}; choose from snr, t and auc"
            ))),
        }
    }
}

/// A classifier.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Wrapper {
    /// Golub's: each gene votes with its SNR times its distance from the classes' midpoint.
    WeightedVoting,
    /// The majority among the k nearest samples. At equal distances the earlier one is nearer.
    Knn,
    /// The linear soft-margin SVM.
    Svm,
    /// Gaussian naive Bayes, with the classes' sizes as priors.
    NaiveBayes,
}

impl FromStr for Wrapper {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self> {
        match name {
            "weighted-voting" => Ok(Self::WeightedVoting),
            "knn" => Ok(Self::Knn),
            "svm" => Ok(Self::Svm),
            "naive-bayes" => Ok(Self::NaiveBayes),
            _ => Err(Error::Input(format!(
                "there is no wrapper {name:?}; choose from weighted-voting, knn, svm and naive-bayes"
            ))),
        }
    }
}

/// Which genes the wrappers vote on.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Variant {
    /// Those that they select from the filters' lists, as in the paper.
    Paper,
    /// The whole union of the filters' lists. This is not the paper's method.
    Union,
}

impl FromStr for Variant {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self> {
        match name {
            "paper" => Ok(Self::Paper),
            "union" => Ok(Self::Union),
            _ => Err(Error::Input(format!(
                "there is no variant {name:?}; choose paper or union"
            ))),
        }
    }
}

/// The settings of the method. The defaults are the paper's, or ours where it gives none.
#[derive(Debug, Clone, PartialEq)]
pub struct Settings {
    /// The filters whose lists are joined.
    pub filters: Vec<Filter>,
    /// The length of each filter's list.
    pub genes_per_filter: usize,
    /// The classifiers that must agree.
    pub wrappers: Vec<Wrapper>,
    /// Neighbours of k-NN: an odd number.
    pub k: usize,
    /// The cost of a margin violation, in the wrapper SVM and in the L1-norm SVM.
    pub c: f64,
    /// Until there are this many genes, the best candidates are added even if they do not help.
    pub min_genes: usize,
    /// Weighted voting abstains below this prediction strength: the lead of the winning class as a
    /// share of all the votes, from 0 to 1.
    pub min_strength: f64,
    /// Whether genes are selected at all.
    pub variant: Variant,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            filters: vec![Filter::Snr, Filter::T, Filter::Auc],
            genes_per_filter: 20,
            wrappers: vec![Wrapper::WeightedVoting, Wrapper::Knn, Wrapper::Svm],
            k: 3,
            c: 1.0,
            min_genes: 8,
            min_strength: 0.5,
            variant: Variant::Paper,
        }
    }
}

impl Settings {
    /// The length of the union of the filters' lists, if they share no gene.
    pub(super) fn most_listed(&self) -> usize {
        self.filters.len().saturating_mul(self.genes_per_filter)
    }

    /// The classes of a problem that these settings can be used on.
    pub(super) fn classes_of(&self, x: ArrayView2<f64>, signs: &[f64]) -> Result<Classes> {
        require!(!self.filters.is_empty(), "at least one filter is needed");
        require!(!self.wrappers.is_empty(), "at least one wrapper is needed");
        require!(self.genes_per_filter > 0, "each filter must list a gene");
        require!(self.k % 2 == 1, "k must be odd, not {}", self.k);
        require!(
            (0.0..=1.0).contains(&self.min_strength),
            "min_strength must be a number from 0 to 1, not {}",
            self.min_strength
        );
        svm::require_problem(x.nrows(), signs, self.c)?;
        Classes::of(x, signs)
    }
}
