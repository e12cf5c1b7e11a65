//! Who is who: tables of the log likelihood ratio that two samples come from one individual.
//!
//! Expression, genotypes and further assays each give a [`Pairs`]. `docs/identity.md` has the method.

mod assays;
mod calibration;
mod expression;
mod findings;
mod genotypes;
mod kinds;
mod markers;
mod pairs;
mod residuals;

pub use assays::{Assay, Link, link};
pub use findings::Likeness;
pub use genotypes::{CLEAR, Genotypes};

use ndarray::Array2;

use crate::detect::Prepared;
use crate::error::{Result, require};
use crate::numeric::rows::Rows;
use crate::posterior::{Cell, Pairs, Role, Sheet};
use crate::threads::Job;

/// What is known of identity beside the values. The default is nothing.
#[derive(Clone, Debug, Default)]
pub struct Clues {
    /// Genes of the study that mark individuals elsewhere, each with its usual correlation between
    /// two samples of one individual.
    pub markers: Vec<(usize, f32)>,
    /// Samples x the `rs` probes of a methylation array, as they were published.
    pub probes: Array2<f32>,
    /// What a comparison of genotypes found.
    pub genotypes: Option<Genotypes>,
}

/// The evidence of who is who among the samples.
pub struct Identity {
    /// The sheet's subject column, if it has one.
    column: Option<usize>,
    /// The subject of each tube's first sample. Without a column, each tube is one.
    subjects: Vec<Cell>,
    pairs: Pairs,
    /// The pairs that match as well as one individual's samples do.
    alike: Vec<(usize, usize)>,
}

/// Weighs expression and genotypes, and gives the sheet's subject column its table of pairs.
/// There is no answer if the study has neither subjects nor genotypes.
pub fn identify(
    prepared: &Prepared,
    clues: &Clues,
    sheet: &mut Sheet,
    job: &Job,
) -> Result<Option<Identity>> {
    let samples = prepared.values.nrows();
    require!(
        (clues.probes.is_empty() || clues.probes.nrows() == samples)
            && clues.genotypes.iter().all(|given| given.fits(samples)),
        "the genotypes must refer to the {samples} samples"
    );
    let column = (sheet.columns.iter()).position(|column| column.role == Role::Subject);
    let called = match clues.genotypes {
        Some(_) => None,
        None => Genotypes::from_probes(clues.probes.view(), job)?,
    };
    let genotypes = clues.genotypes.as_ref().or(called.as_ref());
    if column.is_none() && genotypes.is_none() {
        return Ok(None);
    }
    let all = Rows::new(&prepared.values.view())?;
    let tubes = all.gather(&sheet.tubes, Vec::new()).0;
    let mut subjects = vec![None; samples];
    for first in tubes.iter().map(|tube| tube[0]) {
        subjects[first] = column.map_or(Some(first), |at| sheet.columns[at].cells[first]);
    }
    let (mut pairs, mut alike) = (pairs::unknown(samples), Vec::new());
    if column.is_some() {
        let mut priors = vec![0.0; all.genes()];
        for (gene, prior) in &clues.markers {
            if let Ok(at) = prepared.plan.genes.binary_search(gene) {
                priors[at] = *prior;
            }
        }
        let weigh = || expression::weigh(&all, &priors, sheet, &tubes, &subjects, job);
        if let Some(found) = job.install(weigh)? {
            (pairs, alike) = found;
        }
    }
    if let Some(genotypes) = genotypes {
        let (known, matching) = genotypes.weigh(&tubes, &subjects);
        // Where genotypes speak, they alone say whether two subjects are one individual.
        alike.retain(|&(a, b)| pairs::entry(&known, a, b) == 0.0);
        alike.extend(matching);
        pairs = pairs::sum(&pairs, &known);
    }
    if let Some(at) = column {
        sheet.columns[at].pairs = Some(pairs.clone().into());
    }
    Ok(Some(Identity {
        column,
        subjects,
        pairs,
        alike,
    }))
}
