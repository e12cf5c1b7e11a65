//! The link through features that both assays measure under one name.

use ndarray::{Array2, Axis};
use rayon::prelude::*;

use crate::error::Result;
use crate::numeric::kernels::ranked;
use crate::numeric::linalg::parallel_product;
use crate::threads::Job;

/// The best-correlated features are used. Weights fall to zero well before the last of them.
const FEATURES: usize = 768;
const WEIGHTED: usize = 512;
/// Standardised values count up to this size, and a correlation up to this one.
const CLIP: f32 = 2.5;
const MAX_CORRELATION: f32 = 0.95;
/// Features whose moments are summed together.
const BLOCK: usize = 512;

/// The mean and inverse standard deviation in each assay, and the correlation.
struct Moments {
    sides: [(f32, f32); 2],
    correlation: f64,
}

/// Rows x entries: the log likelihood that they match, as if the features were independent. Each
/// entry's weights are learnt without it. `shared` pairs the columns of the two assays.
pub fn scores(
    main: &[&[f32]],
    entries: &[Option<&[f32]>],
    shared: &[(usize, usize)],
    job: &Job,
) -> Result<Array2<f32>> {
    let pairs: Vec<(&[f32], &[f32])> = main
        .iter()
        .zip(entries)
        .filter_map(|(&a, &b)| Some((a, b?)))
        .collect();
    let count = pairs.len() as f32;
    let moments: Vec<Moments> = shared
        .par_chunks(BLOCK)
        .flat_map_iter(|block| moments(&pairs, block))
        .collect();
    let correlations: Vec<f64> = moments.iter().map(|each| each.correlation).collect();
    let top = ranked(&correlations, FEATURES);
    let cut = top
        .get(WEIGHTED)
        .map_or(0.0, |&at| correlations[at] as f32)
        .max(count.sqrt().recip());
    let weight = |correlation: f32| {
        let correlation = correlation.min(MAX_CORRELATION);
        (correlation - cut.min(0.5 * MAX_CORRELATION)).max(0.0)
            / (1.0 - correlation * correlation).max(0.05)
    };
    let usual: Vec<f32> = top
        .iter()
        .map(|&at| weight(correlations[at] as f32) * correlations[at] as f32)
        .collect();

    let (mut own, mut weighted) = (
        Array2::zeros((main.len(), top.len())),
        Array2::zeros((main.len(), top.len())),
    );
    let rows = own
        .outer_iter_mut()
        .into_par_iter()
        .zip(weighted.outer_iter_mut())
        .zip(main.par_iter().zip(entries));
    let squares = rows.map(|((mut own, mut weighted), (main, entry))| {
        let mut squares = [0.0; 2];
        for (place, &at) in top.iter().enumerate() {
            let standard = |side: usize, value: f32| {
                (value - moments[at].sides[side].0) * moments[at].sides[side].1
            };
            let a = standard(0, main[shared[at].0]);
            own[place] = a.clamp(-CLIP, CLIP);
            squares[0] += usual[place] * own[place] * own[place];
            if let Some(b) = entry.map(|entry| standard(1, entry[shared[at].1])) {
                let others = (correlations[at] as f32 * count - a * b) / (count - 1.0);
                let b = b.clamp(-CLIP, CLIP);
                weighted[place] = weight(others) * b;
                squares[1] += weighted[place] * others * b;
            }
        }
        squares
    });
    let squares: Vec<[f32; 2]> = squares.collect();
    let mut scores = parallel_product(own.view(), weighted.t(), job)?;
    for (mut row, own) in scores.axis_iter_mut(Axis(0)).zip(&squares) {
        row.iter_mut()
            .zip(&squares)
            .for_each(|(score, other)| *score -= 0.5 * (own[0] + other[1]));
    }
    Ok(scores)
}

fn moments(pairs: &[(&[f32], &[f32])], block: &[(usize, usize)]) -> Vec<Moments> {
    // About the first pair, so that single precision holds the sums.
    let origins: Vec<(f32, f32)> = block
        .iter()
        .map(|&(i, j)| (pairs[0].0[i], pairs[0].1[j]))
        .collect();
    let mut sums = vec![[0.0f32; 5]; block.len()];
    for (main, entry) in pairs {
        for ((sums, &(i, j)), origin) in sums.iter_mut().zip(block).zip(&origins) {
            let (a, b) = (main[i] - origin.0, entry[j] - origin.1);
            sums.iter_mut()
                .zip([a, b, a * a, b * b, a * b])
                .for_each(|(sum, term)| *sum += term);
        }
    }
    let finish = |(sums, origin): ([f32; 5], (f32, f32))| {
        let [a, b, aa, bb, ab] = sums.map(|sum| sum / pairs.len() as f32);
        let [x, y] = [aa - a * a, bb - b * b].map(|variance| {
            if variance > 1e-12 {
                variance.sqrt().recip()
            } else {
                0.0
            }
        });
        Moments {
            sides: [(origin.0 + a, x), (origin.1 + b, y)],
            correlation: f64::from((ab - a * b) * x * y),
        }
    };
    sums.into_iter().zip(origins).map(finish).collect()
}
