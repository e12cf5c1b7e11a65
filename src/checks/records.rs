//! What is known of the samples beside their values.

use crate::error::{Result, require};
use crate::numeric::kernels::median;
use crate::prepare::{Plan, Scale};

/// One column of the sample sheet: a level for each sample that has one.
pub type Factor = Vec<Option<usize>>;

/// What is known of the samples beside their values.
#[derive(Clone, Debug)]
pub struct Records {
    /// Labels and batches. They only ever excuse a sample, and never count against it.
    pub factors: Vec<Factor>,
    /// Whether each sample is a pool, a blank or the like, which is compared with nothing.
    pub controls: Vec<bool>,
    /// Each sample's share of values that were not missing, or 0 if it is empty.
    pub observed: Vec<f64>,
    /// Each sample's sequencing depth, in any unit, if the values are counts.
    pub depths: Option<Vec<f64>>,
    /// Whether the values are a few small whole numbers, in which samples can agree by chance.
    pub coarse: bool,
}

impl Records {
    /// For the matrix that `plan` was made for.
    pub fn new(plan: &Plan, factors: Vec<Factor>, controls: &[usize]) -> Self {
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
            coarse: !plan.has_fractions && level < COARSE_LEVEL,
        }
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
