//! What is known of the samples beside their values.

use crate::error::{Result, require};
use crate::numeric::groups::members;
use crate::numeric::kernels::median;
use crate::prepare::{Plan, Scale, Source};

/// One column of the sample sheet: a level for each sample that has one.
pub type Factor = Vec<Option<usize>>;

/// What is known of the samples beside their values.
#[derive(Clone)]
pub struct Records<'a> {
    /// Labels and batches. They only ever excuse a sample, and never count against it.
    pub factors: Vec<Factor>,
    /// Whether each sample is a pool, a blank or the like, which is compared with nothing.
    pub controls: Vec<bool>,
    /// Each sample's share of values that were not missing, or 0 if it is empty.
    pub observed: Vec<f64>,
    /// Each sample's sequencing depth, in any unit, if the values are counts.
    pub depths: Option<Vec<f64>>,
    /// The counts themselves, if the values are such.
    pub counts: Option<Source<'a>>,
    /// Whether the values are a few small whole numbers, in which samples can agree by chance.
    pub coarse: bool,
}

impl<'a> Records<'a> {
    /// For a matrix and its `plan`.
    pub fn new(source: Source<'a>, plan: &Plan, factors: Vec<Factor>, controls: &[usize]) -> Self {
        /// Whole numbers with a lower mean than this take few values.
        const COARSE_LEVEL: f64 = 10.0;
        let level = median(plan.levels.iter().map(|each| each.abs()));
        let mut is_control = vec![false; plan.levels.len()];
        controls
            .iter()
            .for_each(|&sample| is_control[sample] = true);
        Self {
            factors,
            controls: is_control,
            observed: plan
                .missing
                .iter()
                .map(|&gaps| 1.0 - gaps as f64 / plan.input_dim.1 as f64)
                .collect(),
            depths: (plan.scale == Scale::Counts).then(|| plan.levels.clone()),
            counts: (plan.scale == Scale::Counts).then_some(source),
            coarse: !plan.has_fractions && level < COARSE_LEVEL,
        }
    }

    /// The median of a measure over the `samples`, or in their class where it is lowest. What a whole
    /// class shows, as the controls of a pull-down show few proteins, is no accident.
    pub(super) fn lowest_usual(&self, samples: &[usize], measure: &[f64]) -> f64 {
        let classes =
            (self.factors.iter()).flat_map(|cells| members(samples.iter().map(|&at| cells[at])));
        let upper_median = |class: Vec<usize>| {
            let mut values = Vec::from_iter(class.iter().map(|&at| measure[samples[at]]));
            *values
                .select_nth_unstable_by(class.len() / 2, f64::total_cmp)
                .1
        };
        let of_all = median(samples.iter().map(|&sample| measure[sample]));
        classes
            .filter(|class| class.len() > 1)
            .map(upper_median)
            .fold(of_all, f64::min)
    }
}

pub fn require_factors(factors: &[Factor], samples: usize) -> Result<()> {
    for factor in factors {
        require!(
            factor.len() == samples && factor.iter().flatten().all(|&level| level < samples),
            "each factor needs one level for each of the {samples} samples, numbered from 0"
        );
    }
    Ok(())
}
