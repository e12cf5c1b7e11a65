//! A view on genes that are chosen by label, for signals too narrow to show in the others.
//!
//! Each row is scored for each class on genes that were weighted without that row. The scores
//! join the leading components, with which the kernel can correct them for other factors.

use ndarray::{Array2, ArrayView2, Axis, concatenate, s};
use rayon::prelude::*;

use super::genes::{Genes, variances};
use crate::error::Result;
use crate::numeric::batches::Batches;
use crate::numeric::components::Components;
use crate::numeric::kernels::{largest, median, sums};
use crate::numeric::linalg::product;
use crate::posterior::constants::Constants;
use crate::threads::Job;

/// Genes weighed for each class. Weights fall to zero halfway down the list, so that it does not
/// matter that the judged row helped to draw it up.
const CANDIDATES: usize = 256;
/// Rows for each dimension of the design, up to which the scores count for nothing.
const FEW_REPLICATES: f32 = 3.0;
/// Components of all genes that stand beside the scores.
const COMPONENTS: usize = 24;

/// `targets` is rows x classes, with the batches removed, and so are the scores.
pub fn scores(
    x: ArrayView2<f32>,
    targets: ArrayView2<f64>,
    batches: &Batches,
    constants: &Constants,
    job: &Job,
) -> Result<Array2<f32>> {
    let targets = targets.mapv(|each| each as f32);
    let squares: Vec<f32> = variances(x)
        .iter()
        .map(|each| *each as f32 * x.nrows() as f32)
        .collect();
    let floor = constants.variance_floor as f32
        * median(squares.iter().map(|&each| each.into())) as f32
        + f32::MIN_POSITIVE;
    let products = product(targets.t(), x);
    // Leaving a row out takes this multiple of its own square from a sum of squares.
    let inflation = batches
        .basis
        .map_axis(Axis(1), |row| (1.0 - row.dot(&row)).max(0.1).recip() as f32);
    let class = |class: usize| {
        let (target, products) = (targets.column(class), products.row(class));
        let length = target.dot(&target).max(f32::MIN_POSITIVE);
        let strength =
            |(product, squares): (&f32, &f32)| f64::from(product * product / (squares + floor));
        let strengths: Vec<f64> = products.iter().zip(&squares).map(strength).collect();
        let top = largest(&strengths, CANDIDATES);
        let share = median(top.iter().map(|&gene| strengths[gene])) as f32 / length;
        let cut = share / (1.0 - share).max(1e-6);
        let products: Vec<f32> = top.iter().map(|&gene| products[gene]).collect();
        let squares: Vec<f32> = top.iter().map(|&gene| squares[gene] + floor).collect();
        let mut buffers = [(); 3].map(|()| vec![0.0; top.len()]);
        let score = |(row, values): (usize, ndarray::ArrayView1<f32>)| {
            let (values, [own, weights, slopes]) =
                (values.to_slice().expect("row-major"), &mut buffers);
            own.iter_mut()
                .zip(&top)
                .for_each(|(own, &gene)| *own = values[gene]);
            let (y, inflation) = (target[row], inflation[row]);
            let others = (length - inflation * y * y).max(1e-3 * length).recip();
            for at in 0..top.len() {
                let product = products[at] - inflation * y * own[at];
                let explained = product * product * others;
                let residual = (squares[at] - inflation * own[at] * own[at] - explained).max(floor);
                let t2 = explained / residual;
                slopes[at] = product * others;
                weights[at] = slopes[at] / residual * (t2 - cut).max(0.0);
            }
            let [along] = sums(weights, own, |weight, own| [weight * own]);
            let [unit] = sums(weights, slopes, |weight, slope| [weight * slope]);
            (f64::from(inflation) * along / unit.max(f64::MIN_POSITIVE)) as f32
        };
        let scores = ndarray::Array1::from_iter(x.outer_iter().enumerate().map(score));
        // Scores that run against the labels are an artefact of leaving rows out.
        let agrees = scores.dot(&target) > 0.0;
        job.check().map(|()| scores * f32::from(agrees))
    };
    let scores: Vec<_> = (0..targets.ncols())
        .into_par_iter()
        .map(class)
        .collect::<Result<_>>()?;
    Ok(Array2::from_shape_fn(targets.dim(), |(row, class)| {
        scores[class][row]
    }))
}

/// `width` is that of the design. Genes that a few replicates chose echo their labels, so the scores
/// fade as the classes shrink.
pub fn view(
    genes: &Genes,
    mut scores: Array2<f32>,
    width: usize,
    batches: &Batches,
    job: &Job,
) -> Result<Components> {
    let broad = genes
        .views
        .last()
        .expect("there is a view of all genes")
        .scores();
    let mut broad = broad
        .slice(s![.., ..broad.ncols().min(COMPONENTS)])
        .mapv(|each| each as f32);
    for part in [&mut scores, &mut broad] {
        batches.remove(part.view_mut());
        *part /= part.pow2().sum().sqrt().max(f32::MIN_POSITIVE);
    }
    let replicates = batches.free() as f32 / width as f32;
    scores *= (1.0 - FEW_REPLICATES / replicates).max(0.0);
    let both = concatenate![Axis(1), scores, broad];
    Components::new(both.view(), batches, both.ncols().max(1), job)
}
