//! What a wrapper says of a sample, and how the wrappers fare together.

use crate::svm::predict;

/// One wrapper's vote on one sample, beside the sample's label.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Vote {
    /// For its label.
    Right,
    /// For the other class.
    Wrong,
    /// For neither. Only weighted voting abstains.
    Abstained,
}

impl Vote {
    /// The vote of a decision value that counts from the size `least` on.
    #[inline(always)]
    pub(super) fn of(decision: f64, least: f64, sign: f64) -> Self {
        match (decision.abs() < least, predict(decision) == sign) {
            (true, _) => Self::Abstained,
            (false, true) => Self::Right,
            (false, false) => Self::Wrong,
        }
    }
}

/// How a set of genes fares on the training samples. Less is better, and `missed` counts first.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Tally {
    /// Samples that not every wrapper gets right: the wrong ones and the undecided.
    pub missed: usize,
    /// Samples that every wrapper gets wrong.
    pub wrong: usize,
}

impl Tally {
    /// Better than every other tally.
    pub(super) const PERFECT: Self = Self {
        missed: 0,
        wrong: 0,
    };
    /// Worse than every real tally.
    pub(super) const WORST: Self = Self {
        missed: usize::MAX,
        wrong: 0,
    };
}
