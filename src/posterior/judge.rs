//! The model from start to end: the tables, the sum, and what is read from it.

use ndarray::ArrayView2;

use super::learnt::network::SHIPPED;
use super::model::Model;
use super::power::Identify;
use super::sheet::Sheet;

use super::findings::{Posterior, Standing};
use super::tubes::{MAX_GENES, Tubes};
use super::verdicts;
use super::wide::explain;
use crate::error::{Result, require, require_finite};
use crate::numeric::rows::Rows;
use crate::threads::Job;

/// Judges `sheet` against `values`, which are samples x genes, normalised and in row-major order.
/// The genes with the largest `variances` are read. Sheets with a planted exchange go through
/// `identify`.
///
/// Nothing in the result depends on the number of threads, or on the order of the samples outside
/// [`Sheet::orders`].
pub fn judge(
    values: ArrayView2<f32>,
    variances: &[f64],
    sheet: &Sheet,
    identify: &Identify,
    job: &Job,
) -> Result<Posterior> {
    let all = Rows::new(&values)?;
    sheet.require_fit(all.len())?;
    require!(variances.len() == all.genes(), "each gene needs a variance");
    job.install(|| {
        let mut posterior = Posterior::blank(sheet, all.len());
        if sheet.columns.is_empty() {
            return Ok(posterior);
        }
        let tubes = Tubes::new(&all, variances, sheet);
        if tubes.samples.is_empty() {
            return Ok(posterior);
        }
        require_finite(tubes.values.view())?;
        let model = Model::new(&tubes, &SHIPPED, job)?;
        posterior.batches_shown.clone_from(&model.batches_shown);
        for (out, column) in posterior.columns.iter_mut().zip(&tubes.sheet.columns) {
            out.standing = if column.can_be_judged() {
                Standing::NoSignal
            } else {
                Standing::TooFew
            };
        }
        if !model.positions.is_empty() {
            verdicts::read(&model, &explain(&model)?, (sheet, identify), &mut posterior)?;
        }
        Ok(posterior)
    })
}

/// About the most memory that [`judge`] needs beside its input.
pub fn working_bytes(samples: usize, genes: usize) -> usize {
    /// The statistics of a row's cells, in two rounds and a planted one.
    const PER_ROW: usize = 16_000;
    // The gathered genes, and a bank's three copies of them while it is built.
    samples * (4 * 4 * genes.min(MAX_GENES) + PER_ROW) + 64 * genes
}
