//! Carrying out a plan.

use ndarray::{Array2, ArrayViewMut2};

use super::align::{Alignment, align_samples};
use super::logarithm::write_logs;
use super::plan::Plan;
use super::source::Source;
use crate::error::{Result, require};
use crate::threads::Job;

/// Fills `out` with every sample and the plan's genes: on a log2 scale, with depth removed and missing
/// values filled.
pub fn normalise(
    source: &Source,
    plan: &Plan,
    mut out: ArrayViewMut2<f32>,
    job: &Job,
) -> Result<Alignment> {
    require!(
        source.dim() == plan.input_dim && out.dim() == (plan.input_dim.0, plan.genes.len()),
        "the plan was made for a matrix of another shape"
    );
    require!(
        out.is_standard_layout(),
        "the output must be in row-major order"
    );
    let out = out.as_slice_mut().expect("the layout was checked");
    job.plan(2 * plan.samples.len());
    job.install(|| {
        let filled = &mut out[..plan.samples.len() * plan.genes.len()];
        let (profile, depths) = write_logs(source, plan, filled, job)?;
        let aligned = align_samples(filled, &profile, &depths, plan, job)?;
        spread(out, plan, &profile.means());
        Ok(aligned)
    })
}

/// Samples x any `genes`, even those that it leaves out: with depth removed and on the
/// log2 scale, but not aligned, and with their missing values.
pub fn logs_of(source: &Source, plan: &Plan, genes: &[usize], job: &Job) -> Result<Array2<f32>> {
    require!(
        source.dim() == plan.input_dim
            && !genes.is_empty()
            && genes.is_sorted_by(|a, b| a < b)
            && genes.iter().all(|&gene| gene < plan.input_dim.1),
        "the genes must be rising positions in the matrix that the plan was made for"
    );
    let plan = Plan {
        genes: genes.to_vec(),
        ..plan.clone()
    };
    let mut out = Array2::zeros((plan.input_dim.0, genes.len()));
    let cells = out.as_slice_mut().expect("a new array is row-major");
    job.plan(plan.samples.len());
    let filled = &mut cells[..plan.samples.len() * genes.len()];
    job.install(|| write_logs(source, &plan, filled, job))?;
    spread(cells, &plan, &vec![f32::NAN; genes.len()]);
    Ok(out)
}

/// Moves the rows of the plan's samples, which stand first, to their places. The empty get `blank`.
fn spread(out: &mut [f32], plan: &Plan, blank: &[f32]) {
    let (genes, mut end) = (blank.len(), plan.input_dim.0);
    let places = plan.samples.iter().copied().enumerate().rev();
    for place in places.map(Some).chain([None]) {
        let after = place.map_or(0, |(_, sample)| sample + 1);
        if let Some((at, sample)) = place.filter(|(at, sample)| at != sample) {
            out.copy_within(at * genes..(at + 1) * genes, sample * genes);
        }
        out[after * genes..end * genes]
            .chunks_mut(genes)
            .for_each(|row| row.copy_from_slice(blank));
        end = after.saturating_sub(1);
    }
}
