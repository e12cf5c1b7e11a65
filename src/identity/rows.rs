//! A row for each tube, in an order that its values decide.

use ndarray::{Array2, Axis};
use rayon::prelude::*;

use crate::numeric::groups::members;
use crate::numeric::rows::Rows;
use crate::posterior::Cell;

/// The samples of each tube that has any.
pub fn members_of(samples: usize, tubes: &[Cell]) -> Vec<Vec<usize>> {
    match tubes.is_empty() {
        true => (0..samples).map(|at| vec![at]).collect(),
        false => members(tubes.iter().copied())
            .into_iter()
            .filter(|tube| !tube.is_empty())
            .collect(),
    }
}

/// The samples of each row, and the rows' mean values of `genes`, centred. The first genes decide
/// the rows' order.
pub fn gather(all: &Rows, tubes: &[Cell], mut genes: Vec<usize>) -> (Vec<Vec<usize>>, Array2<f32>) {
    let mut samples = members_of(all.len(), tubes);
    let value = |tube: &[usize], gene: usize| {
        tube.iter().map(|&at| all.row(at)[gene]).sum::<f32>() / tube.len() as f32
    };
    samples.sort_by(|a, b| {
        let mut by_gene = genes.iter().map(|&g| value(a, g).total_cmp(&value(b, g)));
        by_gene.find(|each| each.is_ne()).unwrap_or(a.cmp(b))
    });
    genes.sort_unstable();
    let mut values = means(all, &samples, &genes);
    if let Some(means) = values.mean_axis(Axis(0)) {
        values -= &means;
    }
    (samples, values)
}

/// Tubes x `genes`: the mean of each tube's samples.
pub fn means(all: &Rows, samples: &[Vec<usize>], genes: &[usize]) -> Array2<f32> {
    let mut values = Array2::zeros((samples.len(), genes.len()));
    let rows = values.outer_iter_mut().into_par_iter().zip(samples);
    rows.for_each(|(mut out, tube)| {
        let (out, share) = (
            out.as_slice_mut().expect("row-major"),
            (tube.len() as f32).recip(),
        );
        for row in tube.iter().map(|&at| all.row(at)) {
            out.iter_mut()
                .zip(genes)
                .for_each(|(out, &gene)| *out += share * row[gene]);
        }
    });
    values
}
