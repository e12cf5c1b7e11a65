//! Seeded problems of every hard kind, for the tests of the solvers.

use ndarray::Array2;
use proptest::prelude::RngExt;
use proptest::test_runner::{RngAlgorithm, TestRng};

use super::kernel::centred_gram;
use crate::threads::Job;

/// One problem, and the words that identify it when a test fails.
pub struct Case {
    pub kernel: Array2<f64>,
    pub signs: Vec<f64>,
    pub c: f64,
    pub name: String,
}

/// Problems of 2 to `most_samples` samples: smooth or full of ties, with or without copied samples,
/// with fewer or more genes than samples, evenly or badly scaled, and with C from 0.001 to 1000.
pub fn cases(count: usize, most_samples: usize) -> impl Iterator<Item = Case> {
    let mut rng = TestRng::deterministic_rng(RngAlgorithm::ChaCha);
    let job = Job::new(1).unwrap();
    (0..count).map(move |index| {
        let n = rng.random_range(2..=most_samples);
        let genes = [1, 2, 3, 5, 10, 60][rng.random_range(0..6)];
        let share = [0.5, 0.2][rng.random_range(0..2)];
        let mut signs: Vec<f64> = (0..n)
            .map(|_| if rng.random_bool(share) { 1.0 } else { -1.0 })
            .collect();
        (signs[0], signs[1]) = (1.0, -1.0);
        let (whole, copies) = (rng.random_bool(0.4), rng.random_bool(0.4));
        let shift = [0.0, 0.5, 2.0][rng.random_range(0..3)];
        let mut x = Array2::from_shape_fn((n, genes), |(i, _)| {
            let value = rng.random_range(-1.5..1.5) + shift * signs[i];
            if whole { value.round() } else { value }
        });
        for _ in 0..usize::from(copies) * n.div_ceil(3) {
            let copy = x.row(rng.random_range(0..n)).to_owned();
            x.row_mut(rng.random_range(0..n)).assign(&copy);
        }
        let spread = [0, 0, 2][rng.random_range(0..3)];
        for mut gene in x.columns_mut() {
            gene *= 10f64.powi(rng.random_range(-spread..=spread));
        }
        let c = 10f64.powi(rng.random_range(-3..=3));
        Case {
            kernel: centred_gram(x.view(), &job).unwrap(),
            signs,
            c,
            name: format!("{index}: {n} x {genes}, C {c}, {whole} {copies} {spread} {shift}"),
        }
    })
}

/// Problems of 100 samples with dozens of them on the margin, and often others inside it.
pub fn crowded_cases(count: usize) -> impl Iterator<Item = Case> {
    const SAMPLES: usize = 100;
    let mut rng = TestRng::deterministic_rng(RngAlgorithm::ChaCha);
    let job = Job::new(1).unwrap();
    (0..count).map(move |index| {
        let (genes, c) = (
            [45, 80, 300][index % 3],
            [1.0, 0.02, 0.005, 100.0][index % 4],
        );
        let shift = [0.0, 0.1, 0.3][rng.random_range(0..3)];
        let signs: Vec<f64> = (0..SAMPLES).map(|i| [1.0, -1.0][i % 2]).collect();
        let mut x = Array2::from_shape_fn((SAMPLES, genes), |(i, _)| {
            rng.random_range(-1.5..1.5) + shift * signs[i]
        });
        for copy in 0..index % 5 {
            let original = x.row(rng.random_range(5..SAMPLES)).to_owned();
            x.row_mut(copy).assign(&original);
        }
        Case {
            kernel: centred_gram(x.view(), &job).unwrap(),
            signs,
            c,
            name: format!("crowded {index}: {genes} genes, C {c}, {shift}"),
        }
    })
}
