//! A view on genes that are chosen by label, for signals too narrow to show in the others.
//!
//! Each row is scored for each class on genes that were weighted without that row. The scores
//! join the leading components, with which the kernel can correct them for other factors.

use multiversion::multiversion;
use ndarray::{Array2, ArrayView1, ArrayView2, Axis, concatenate, s};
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
    let classes = targets
        .columns()
        .into_iter()
        .zip(products.outer_iter())
        .collect::<Vec<_>>();
    let markers = |&(target, products): &(ArrayView1<f32>, ArrayView1<f32>)| {
        Markers::new(target.dot(&target), products, &squares, floor)
    };
    let markers: Vec<Markers> = classes.par_iter().map(markers).collect();
    let mut scores = Array2::zeros(targets.dim());
    let rows = scores.outer_iter_mut().into_par_iter().enumerate();
    rows.try_for_each(|(row, mut scores)| {
        let values = x.row(row).to_slice().expect("row-major");
        for ((score, markers), &y) in scores.iter_mut().zip(&markers).zip(targets.row(row)) {
            *score = score_without(markers, values, y, inflation[row]);
        }
        job.check()
    })?;
    // Scores that run against the labels are an artefact of leaving rows out.
    for (mut scores, target) in scores.columns_mut().into_iter().zip(targets.columns()) {
        scores *= f32::from(scores.dot(&target) > 0.0);
    }
    Ok(scores)
}

/// The genes that go best with one class, with their sums over all rows.
struct Markers {
    genes: Vec<usize>,
    products: Vec<f32>,
    squares: Vec<f32>,
    /// The target's sum of squares.
    length: f32,
    /// The squared t statistic, for each degree of freedom, below which a gene has no weight.
    cut: f32,
    floor: f32,
}

impl Markers {
    fn new(length: f32, products: ArrayView1<f32>, squares: &[f32], floor: f32) -> Self {
        let length = length.max(f32::MIN_POSITIVE);
        let strength =
            |(product, squares): (&f32, &f32)| f64::from(product * product / (squares + floor));
        let strengths: Vec<f64> = products.iter().zip(squares).map(strength).collect();
        let genes = largest(&strengths, CANDIDATES);
        let share = median(genes.iter().map(|&gene| strengths[gene])) as f32 / length;
        Self {
            products: genes.iter().map(|&gene| products[gene]).collect(),
            squares: genes.iter().map(|&gene| squares[gene] + floor).collect(),
            cut: share / (1.0 - share).max(1e-6),
            genes,
            length,
            floor,
        }
    }
}

/// The score of a row with the target `y`, on weights from which that row is taken out.
#[multiversion(targets("x86_64+avx512f", "x86_64+avx2"))]
fn score_without(markers: &Markers, values: &[f32], y: f32, inflation: f32) -> f32 {
    let others = (markers.length - inflation * y * y)
        .max(1e-3 * markers.length)
        .recip();
    let (mut along, mut unit) = (0.0, 0.0);
    let sums_of = markers
        .products
        .chunks(CANDIDATES)
        .zip(markers.squares.chunks(CANDIDATES));
    // Ties at the end of the list can make it longer than one part.
    for (genes, (products, squares)) in markers.genes.chunks(CANDIDATES).zip(sums_of) {
        let mut buffers = [[0.0f32; CANDIDATES]; 3];
        let [own, weights, slopes] = buffers.each_mut().map(|each| &mut each[..genes.len()]);
        own.iter_mut()
            .zip(genes)
            .for_each(|(own, &gene)| *own = values[gene]);
        let (products, squares) = (&products[..genes.len()], &squares[..genes.len()]);
        for at in 0..genes.len() {
            let product = products[at] - inflation * y * own[at];
            let explained = product * product * others;
            let precision = (squares[at] - inflation * own[at] * own[at] - explained)
                .max(markers.floor)
                .recip();
            slopes[at] = product * others;
            weights[at] = slopes[at] * precision * (explained * precision - markers.cut).max(0.0);
        }
        along += sums(weights, own, |weight, own| [weight * own])[0];
        unit += sums(weights, slopes, |weight, slope| [weight * slope])[0];
    }
    (f64::from(inflation) * along / unit.max(f64::MIN_POSITIVE)) as f32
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
