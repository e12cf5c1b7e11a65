//! The outer leave-one-out, and the removal of outliers pass by pass.

use ndarray::{ArrayView2, Axis};

use super::classes::Classes;
use super::filters::Shortlists;
use super::selection::{Training, selection_doubles};
use super::settings::{Settings, Variant, Wrapper};
use super::votes::Vote;
use super::wrappers::{GeneModels, wrapper_doubles};
use crate::error::Result;
use crate::error::require;
use crate::svm::{Size, share_out};
use crate::threads::Job;

/// With fewer samples, leaving one out would empty the class.
const SMALLEST_CLASS: usize = 2;

/// What the other samples say about one sample.
#[derive(Debug, Clone, PartialEq)]
pub struct Fold {
    /// The row that was held out.
    pub sample: usize,
    /// The genes chosen without it, in the order of their choice.
    pub genes: Vec<usize>,
    /// Each wrapper's decision value for it, in the order of [`Settings::wrappers`].
    pub decisions: Vec<f64>,
    /// Each wrapper's vote. It is an outlier if all are wrong.
    pub votes: Vec<Vote>,
}

/// Every pass of the removal.
#[derive(Debug, Clone, PartialEq)]
pub struct Removal {
    /// A fold for each sample that was still in. Only the last pass removed nothing: either it
    /// found no outlier, or their removal would have left a class with fewer than two samples.
    pub passes: Vec<Vec<Fold>>,
}

impl Removal {
    /// The samples that were removed, pass by pass.
    pub fn outliers(&self) -> Vec<usize> {
        let removing = self.passes.iter().take(self.passes.len().saturating_sub(1));
        removing.flat_map(|folds| outliers_of(folds)).collect()
    }
}

/// One pass: for each sample, selects genes and trains the wrappers without it.
pub fn leave_one_out(
    x: ArrayView2<f64>,
    signs: &[f64],
    settings: &Settings,
    job: &Job,
) -> Result<Vec<Fold>> {
    let classes = settings.classes_of(x, signs)?;
    pass(x.as_standard_layout().view(), &classes, settings, job)
}

/// Repeats [`leave_one_out`], each time without the outliers of the pass before.
pub fn remove_outliers(
    x: ArrayView2<f64>,
    signs: &[f64],
    settings: &Settings,
    job: &Job,
) -> Result<Removal> {
    let (mut classes, x) = (settings.classes_of(x, signs)?, x.as_standard_layout());
    let mut passes = Vec::new();
    loop {
        let folds = pass(x.view(), &classes, settings, job)?;
        let outliers = outliers_of(&folds);
        passes.push(folds);
        classes = classes.without(&outliers);
        if outliers.is_empty() || !can_leave_one_out(&classes) {
            return Ok(Removal { passes });
        }
    }
}

/// The doubles that a pass holds at its peak: the lists, and a fold on each thread.
pub fn pass_doubles(size: Size, settings: &Settings) -> usize {
    let fold = match settings.variant {
        Variant::Paper => selection_doubles(size, settings),
        Variant::Union => wrapper_doubles(size.with_at_most(settings.most_listed()), 1),
    };
    Shortlists::doubles(size) + size.threads * fold
}

fn outliers_of(folds: &[Fold]) -> Vec<usize> {
    let outliers = folds
        .iter()
        .filter(|fold| fold.votes.iter().all(|&vote| vote == Vote::Wrong));
    outliers.map(|fold| fold.sample).collect()
}

fn can_leave_one_out(classes: &Classes) -> bool {
    classes.negative.len().min(classes.positive.len()) >= SMALLEST_CLASS
}

fn pass(
    x: ArrayView2<f64>,
    classes: &Classes,
    settings: &Settings,
    job: &Job,
) -> Result<Vec<Fold>> {
    require!(
        can_leave_one_out(classes),
        "each class needs at least {SMALLEST_CLASS} samples, so that one can be left out"
    );
    job.plan(classes.len());
    let lists = Shortlists::new(
        x.view(),
        classes,
        &settings.filters,
        settings.genes_per_filter,
        job,
    )?;
    let fold = |(sample, sign): (usize, f64)| {
        let rest = classes.without(&[sample]);
        let genes = Training::new(x, &rest, lists.without(sample, &rest)).choose(settings, job)?;
        let Training { values, signs, .. } = Training::new(x, &rest, genes.clone());
        let new = x.row(sample).select(Axis(0), &genes).insert_axis(Axis(0));
        let models = GeneModels::fit(values.view(), &Classes::of(values.view(), &signs)?)?;
        let judge = |&wrapper: &Wrapper| {
            let decision = wrapper.decisions(values.view(), &signs, new.view(), settings, job)?[0];
            let least = match wrapper {
                Wrapper::WeightedVoting => settings.min_strength * models.turnout(new.row(0)),
                _ => 0.0,
            };
            Ok((decision, Vote::of(decision, least, sign)))
        };
        let (decisions, votes) = settings.wrappers.iter().map(judge).collect::<Result<_>>()?;
        job.step()?;
        Ok(Fold {
            sample,
            genes,
            decisions,
            votes,
        })
    };
    share_out(Some(job), classes.members().into_iter(), fold)
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::error::Error;
    use crate::mfmw::cases::{seeded, study};

    proptest! {
        #![proptest_config(seeded())]

        #[test]
        fn threads_change_nothing((x, signs) in study()) {
            let run = |n| remove_outliers(x.view(), &signs, &Settings::default(), &Job::new(n)?);
            prop_assert_eq!(run(1)?, run(2)?);
        }

        #[test]
        fn odd_values_give_finite_decisions_or_a_reason(
            (x, signs) in study(),
            scale in prop::sample::select(vec![0.0, 1e-300, 1e-130, 1.0, 1e4, 1e150, 1e300]),
        ) {
            let x = x.mapv(|value| (value / 2.0).round() * scale);
            let mut settings = Settings::default();
            settings.wrappers.push(Wrapper::NaiveBayes);
            match leave_one_out(x.view(), &signs, &settings, &Job::new(1)?) {
                Ok(folds) => for fold in folds {
                    prop_assert!(!fold.genes.is_empty());
                    prop_assert!(fold.decisions.iter().all(|f| f.is_finite()));
                },
                Err(error) => {
                    prop_assert!(matches!(error, Error::Input(_)) && scale != 0.0 && scale != 1.0);
                }
            }
        }
    }

    #[test]
    fn a_cancelled_job_stops() {
        let (x, job) = (ndarray::Array2::eye(4), Job::new(1).unwrap());
        job.cancel();
        let outcome = leave_one_out(
            x.view(),
            &[1.0, 1.0, -1.0, -1.0],
            &Settings::default(),
            &job,
        );
        assert_eq!(outcome, Err(Error::Cancelled));
    }
}
