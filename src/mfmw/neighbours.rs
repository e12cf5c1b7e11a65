//! The k-NN wrapper on the training samples, as genes are added one by one.

use multiversion::multiversion;
use ndarray::{Array2, ArrayView2};

use super::matrix::row;
use super::wrappers::nearest_vote;

/// Adds one gene to the squared distances between all samples.
#[multiversion(targets("x86_64+avx512f+avx512dq+avx512vl", "x86_64+avx2"))]
pub(super) fn add_to_distances(distances: &mut Array2<f64>, values: &[f64]) {
    let distances = distances.as_slice_mut().expect("built row by row");
    for (distances, value) in distances.chunks_exact_mut(values.len()).zip(values) {
        for (distance, other) in distances.iter_mut().zip(values) {
            *distance += (value - other) * (value - other);
        }
    }
}

/// Each training sample's k-NN prediction with one more gene.
///
/// A class has the majority when its `k/2 + 1`-th nearest member is nearer than the other's. Those
/// two distances are found for all samples at once, without a branch.
#[multiversion(targets("x86_64+avx512f+avx512dq+avx512vl", "x86_64+avx2"))]
pub(super) fn neighbour_votes<'a>(
    scratch: &'a mut Vec<f64>,
    distances: ArrayView2<f64>,
    values: &[f64],
    signs: &[f64],
    k: usize,
) -> &'a [f64] {
    let n = signs.len();
    let majority = k.min(n) / 2 + 1;
    scratch.clear();
    scratch.resize(n * (1 + 2 * majority), f64::INFINITY);
    let (out, nearest) = scratch.split_at_mut(n);
    let (negative, positive) = nearest.split_at_mut(n * majority);
    for (j, (&value, &sign)) in values.iter().zip(signs).enumerate() {
        let nearest = if sign > 0.0 {
            &mut *positive
        } else {
            &mut *negative
        };
        // The first rank is updated as the distances are formed, and the last passes nothing on.
        let (first, later) = nearest.split_at_mut(n);
        let distances = row(distances, j).iter().zip(values);
        for ((kept, passed), (old, other)) in first.iter_mut().zip(out.iter_mut()).zip(distances) {
            (*kept, *passed) = in_order(*kept, old + (value - other) * (value - other));
        }
        let mut later = later.chunks_exact_mut(n);
        let last = later.next_back().unwrap_or_default();
        for rank in later {
            for (kept, passed) in rank.iter_mut().zip(out.iter_mut()) {
                (*kept, *passed) = in_order(*kept, *passed);
            }
        }
        for (kept, &passed) in last.iter_mut().zip(out.iter()) {
            *kept = in_order(*kept, passed).0;
        }
    }
    let last = n * (majority - 1);
    for (i, (up, down)) in positive[last..].iter().zip(&negative[last..]).enumerate() {
        out[i] = if up == down {
            let distance = |j: usize| distances[(i, j)] + (values[i] - values[j]).powi(2);
            let others = (0..n).filter(|&j| j != i);
            let mut others: Vec<_> = others.map(|j| (distance(j), j)).collect();
            nearest_vote(&mut others, signs, k)
        } else {
            (down - up).signum()
        };
    }
    out
}

#[inline(always)]
fn in_order(a: f64, b: f64) -> (f64, f64) {
    (if a < b { a } else { b }, if a > b { a } else { b })
}

#[cfg(test)]
mod tests {
    use ndarray::{Axis, s};
    use proptest::prelude::*;

    use super::*;
    use crate::mfmw::cases::{seeded, study};
    use crate::mfmw::{Settings, Wrapper};
    use crate::threads::Job;

    proptest! {
        #![proptest_config(seeded())]

        #[test]
        fn knn_votes_as_if_trained_without_the_sample((x, signs) in study(), half in 0..12usize) {
            let (x, job) = (x.slice(s![.., ..1]).mapv(f64::round), Job::new(1)?);
            let settings = Settings { k: 2 * half + 1, ..Settings::default() };
            let start = Array2::from_diag_elem(signs.len(), f64::INFINITY);
            let (values, mut scratch) = (x.column(0).to_vec(), Vec::new());
            let votes = neighbour_votes(&mut scratch, start.view(), &values, &signs, settings.k);
            for (i, vote) in votes.iter().enumerate() {
                let rest: Vec<_> = (0..signs.len()).filter(|&j| j != i).collect();
                let rest_signs: Vec<_> = rest.iter().map(|&j| signs[j]).collect();
                let (rest, new) = (x.select(Axis(0), &rest), x.slice(s![i..=i, ..]));
                let plain = Wrapper::Knn.decisions(rest.view(), &rest_signs, new, &settings, &job)?;
                prop_assert_eq!(vote.signum(), plain[0].signum());
            }
        }
    }
}
