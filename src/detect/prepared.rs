//! A matrix, normalised.

use ndarray::Array2;

use crate::error::Result;
use crate::prepare::{self, Alignment, Plan, Scale, Source};
use crate::threads::Job;

/// A matrix as it was published, and its normalised values.
pub struct Prepared<'a> {
    /// As it was published.
    pub source: &'a Source<'a>,
    /// How it was normalised.
    pub plan: Plan,
    /// Samples x the plan's genes, on a log2 scale.
    pub values: Array2<f32>,
    /// What was done to each sample.
    pub alignment: Alignment,
}

impl<'a> Prepared<'a> {
    /// Normalises `source`. Without a `scale`, recognises it.
    pub fn new(source: &'a Source<'a>, scale: Option<Scale>, job: &Job) -> Result<Self> {
        Self::by(source, Plan::new(source, scale, true, job)?, job)
    }

    /// Carries out a plan that was made for `source`.
    pub fn by(source: &'a Source<'a>, plan: Plan, job: &Job) -> Result<Self> {
        let mut values = Array2::zeros((source.dim().0, plan.genes.len()));
        let alignment = prepare::normalise(source, &plan, values.view_mut(), job)?;
        Ok(Self {
            source,
            plan,
            values,
            alignment,
        })
    }
}
