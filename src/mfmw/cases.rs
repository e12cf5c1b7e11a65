//! Seeded studies for the tests of this module.

use ndarray::Array2;
use proptest::collection::vec;
use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};

pub fn seeded() -> Config {
    Config {
        cases: 64,
        rng_seed: RngSeed::Fixed(2012),
        failure_persistence: None,
        ..Config::default()
    }
}

/// A small matrix of continuous values, with at least three samples in each class.
pub fn study() -> impl Strategy<Value = (Array2<f64>, Vec<f64>)> {
    (6..20usize, 1..30usize).prop_flat_map(|(samples, genes)| {
        let values = vec(-3.0..3.0, samples * genes);
        (values, vec(any::<bool>(), samples)).prop_map(move |(values, coins)| {
            let positive = |i: usize| if i < 6 { i % 2 == 1 } else { coins[i] };
            let signs = (0..samples).map(|i| if positive(i) { 1.0 } else { -1.0 });
            let x = Array2::from_shape_vec((samples, genes), values).unwrap();
            (x, signs.collect())
        })
    })
}
