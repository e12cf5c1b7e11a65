//! The link between assays that share no names, learnt from the other samples.
//!
//! A ridge regression predicts one assay's principal components from the other's. To judge whether
//! row `i` matches row `k`, both are left out of it, which has a closed form.

use ndarray::{Array1, Array2, Axis, s};

use crate::error::Result;
use crate::numeric::batches::Batches;
use crate::numeric::components::Components;
use crate::numeric::genes::{clip, sums_of_squares};
use crate::numeric::kernels::median;
use crate::numeric::linalg::product;
use crate::threads::Job;

/// Values count up to this many standard deviations, and this share of the median variance is
/// added to each feature's.
const CLIP: f32 = 2.5;
const VARIANCE_FLOOR: f32 = 0.5;
/// Components of each assay that predict the other.
const RANK: usize = 128;
/// Components that are predicted: one for every two samples, up to this many.
const TARGETS: usize = 48;
/// Ridges that are tried, as multiples of the mean eigenvalue.
const RIDGES: [f64; 5] = [0.03, 0.1, 0.3, 1.0, 3.0];
/// Degrees of freedom of the residuals' Student distribution.
const TAIL: f64 = 20.0;

/// About the most that unrelated assays gain in all, as the components that are predicted by chance
/// are kept.
pub fn flattery(pairs: usize) -> f64 {
    1.3 * TARGETS.min(pairs / 2) as f64
}

/// Rows x entries: the log likelihood ratio that they match, as the mean of both directions.
/// The rows that are not `paired` have no entry.
pub fn scores(
    main: Array2<f32>,
    entries: Array2<f32>,
    paired: &[bool],
    job: &Job,
) -> Result<Array2<f32>> {
    let features = |mut x: Array2<f32>, included: Vec<bool>| {
        let rows = Batches::new(included, &[]);
        rows.remove(x.view_mut());
        clip(&mut x, CLIP);
        rows.remove(x.view_mut());
        let squares = Array1::from(sums_of_squares(x.view()));
        let floor = VARIANCE_FLOOR * median(squares.iter().map(|&sum| f64::from(sum))) as f32;
        x /= &((squares + floor) / paired.len() as f32 + 1e-30).sqrt();
        Components::new(x.view(), &rows, RANK, job).map(|found| found.scores())
    };
    let (main, entries) = rayon::join(
        || features(main, vec![true; paired.len()]),
        || features(entries, paired.to_vec()),
    );
    let (main, entries) = (main?, entries?);
    let (forward, backward) = rayon::join(
        || predict(&main, &entries, paired, job),
        || predict(&entries, &main, paired, job),
    );
    Ok((forward? + backward?.t()) * 0.5)
}

/// For each row's `features` and each row's `targets`, the log ratio of the targets' density given
/// the features to their density alone.
fn predict(
    features: &Array2<f64>,
    targets: &Array2<f64>,
    paired: &[bool],
    job: &Job,
) -> Result<Array2<f32>> {
    let rows = Batches::new(paired.to_vec(), &[]);
    let (count, mask) = (
        rows.free() as f64 + 1.0,
        Array1::from_iter(paired.iter().map(|&each| f64::from(each))),
    );
    let centred = |x: Array2<f64>| &x - mask.dot(&x) / count;
    let mut y = centred(
        targets
            .slice(s![
                ..,
                ..targets.ncols().min(TARGETS).min(count as usize / 2)
            ])
            .to_owned(),
    );
    y /= &(mask.dot(&y.pow2()) / count + 1e-30).sqrt();
    let (x, column) = (centred(features.clone()), mask.view().insert_axis(Axis(1)));
    // The axes of the paired rows, on which the ridge is diagonal.
    let axes = Components::new(
        (&x * &column).mapv(|each| each as f32).view(),
        &rows,
        RANK,
        job,
    )?;
    let u = product(
        x.view(),
        (product(x.t(), axes.vectors.view()) / &axes.values).view(),
    );
    let loadings = product(axes.vectors.t(), y.view());
    let fit = |ridge: f64| {
        let shrunk = &u
            * &axes
                .values
                .mapv(|each| each / (each + ridge * axes.values.sum() / count));
        let fitted = product(shrunk.view(), loadings.view());
        let leverages = (&shrunk * &u).sum_axis(Axis(1)) + count.recip();
        let residuals = (&y - &fitted) * column;
        let kept = leverages.mapv(|each| (1.0 - each).max(1e-6));
        let left_out = &residuals / &kept.insert_axis(Axis(1));
        let errors = left_out.pow2().sum_axis(Axis(0)) / count;
        (
            errors.iter().map(|each| each.min(1.0).ln()).sum::<f64>(),
            shrunk,
            fitted,
            residuals,
            errors,
        )
    };
    let best = RIDGES
        .into_iter()
        .map(fit)
        .min_by(|a, b| a.0.total_cmp(&b.0));
    let (_, shrunk, fitted, residuals, errors) = best.expect("there are ridges");

    let kept: Vec<usize> = (0..errors.len()).filter(|&at| errors[at] < 1.0).collect();
    let spreads = errors
        .select(Axis(0), &kept)
        .mapv(|each| each.max(1e-6).sqrt());
    let alone = y.select(Axis(1), &kept).pow2().sum_axis(Axis(1));
    let [y, f, r] = [y, fitted, residuals].map(|each| each.select(Axis(1), &kept) / &spreads);
    let hat = product(shrunk.view(), u.t()) + count.recip();
    let [fy, fr, ry, rr] =
        [(&f, &y), (&f, &r), (&r, &y), (&r, &r)].map(|(a, b)| product(a.view(), b.t()));
    let [ff, yy] = [&f, &y].map(|each| each.pow2().sum_axis(Axis(1)));
    job.check()?;
    Ok(Array2::from_shape_fn(hat.dim(), |(i, k)| {
        // Without both rows, the prediction for `i` is `f[i] − a r[i] − b r[k]`.
        let (hii, hik, hkk) = (hat[(i, i)], hat[(i, k)], hat[(k, k)]);
        let (a, b) = match (paired[i], paired[k] && k != i) {
            (true, true) => {
                let determinant = ((1.0 - hii) * (1.0 - hkk) - hik * hik).max(1e-12);
                ((1.0 - hkk) / determinant - 1.0, hik / determinant)
            }
            (true, false) => (hii / (1.0 - hii).max(1e-6), 0.0),
            (false, other) => (0.0, f64::from(other) * hik / (1.0 - hkk).max(1e-6)),
        };
        let target = yy[k] + 2.0 * b * ry[(k, k)] + b * b * rr[(k, k)];
        let predicted = ff[i] - 2.0 * a * fr[(i, i)] + a * a * rr[(i, i)];
        let both = fy[(i, k)] + b * fr[(i, k)] - a * ry[(i, k)] - a * b * rr[(i, k)];
        let ratio = (TAIL + alone[k]) / (TAIL + (target + predicted - 2.0 * both).max(0.0));
        0.5 * (TAIL as f32 + kept.len() as f32) * (ratio as f32).ln()
    }))
}
