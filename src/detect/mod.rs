//! The whole check in one call: prepare the values, screen the samples, and judge the sheet.

mod flags;
mod prepared;

pub use flags::{Flag, FlagKind, Suggested};
pub use prepared::Prepared;

use ndarray::Array2;

use crate::checks::{self, Failure, Records};
use crate::error::Result;
use crate::posterior::{self, Constants, Posterior, Role, Sheet};
use crate::prepare::{self, Plan, Scale, Source};
use crate::threads::Job;

/// What [`detect`] found. Everything refers to the rows of the matrix that was given.
#[derive(Clone, Debug, PartialEq)]
pub struct Findings {
    /// What the values were taken for.
    pub scale: Scale,
    /// For each sample, the first of its set of duplicates, which is itself when it has none.
    pub duplicates: Vec<usize>,
    /// How each sample failed, if it did. Failed and empty samples are not judged.
    pub failures: Vec<Option<Failure>>,
    /// The verdicts and the repairs.
    pub posterior: Posterior,
}

/// Checks `sheet` against a samples x genes matrix of values as they were published.
///
/// ```
/// use labelsift::ndarray::Array2;
/// use labelsift::{Column, Job, Sheet, Source, Verdict};
///
/// // Twelve samples in two groups, of which the first and the last were exchanged.
/// let noise = |i: usize, gene: usize| ((i * 41 + gene * 17).pow(2) % 101) as f64;
/// let counts = Array2::from_shape_fn((12, 200), |(i, gene)| {
///     (gene * gene / 4) as f64 + noise(i, gene) + 2000.0 * f64::from(i < 6 && gene < 20)
/// });
/// let labels = [1, 0, 0, 0, 0, 0, 1, 1, 1, 1, 1, 0].map(Some);
/// let sheet = Sheet { columns: vec![Column::label(labels)], ..Sheet::default() };
///
/// let found = labelsift::detect(&Source::F64(counts.view()), &sheet, None, &Job::new(2)?)?;
/// let samples = found.posterior.samples;
/// let named: Vec<_> = (0..12).filter(|&i| samples[i].verdict == Verdict::Mislabelled).collect();
/// assert_eq!(named, [0, 11]);
/// assert_eq!(found.posterior.repairs[0].sources, [(0, 11), (11, 0)]);
/// # Ok::<(), labelsift::Error>(())
/// ```
pub fn detect(source: &Source, sheet: &Sheet, scale: Option<Scale>, job: &Job) -> Result<Findings> {
    let samples = source.dim().0;
    sheet.require_fit(samples)?;
    let plan = Plan::new(source, scale, true, job)?;
    let mut values = Array2::zeros((samples, plan.genes.len()));
    prepare::normalise(source, &plan, values.view_mut(), job)?;

    let labels = sheet
        .columns
        .iter()
        .filter(|each| each.role == Role::Label)
        .map(|each| each.cells.clone());
    let batches = sheet
        .batches
        .iter()
        .map(|batch| batch.levels.iter().copied().map(Some).collect());
    let screening = checks::screen(
        values.view(),
        &Records::new(&plan, labels.chain(batches).collect()),
        job,
    )?;
    let tubes = screening.tubes(
        &sheet.tubes,
        &sheet
            .columns
            .iter()
            .map(|each| each.cells.clone())
            .collect::<Vec<_>>(),
    );
    let posterior = posterior::judge(
        values.view(),
        &screening.variances,
        &Sheet {
            tubes,
            ..sheet.clone()
        },
        &Constants::default(),
        job,
    )?;
    Ok(Findings {
        scale: plan.scale,
        duplicates: screening.duplicates,
        failures: screening.failures,
        posterior,
    })
}
