use ndarray::Array2;
use proptest::prelude::*;

use super::*;
use crate::threads::Job;

/// A repeatable number between -1 and 1.
fn noise(a: usize, b: usize) -> f32 {
    (((a * 7919 + b * b * 31 + a * b * 17 + 1) as f64).sin() * 43758.5453).fract() as f32
}

fn study(samples: usize, genes: usize) -> Array2<f32> {
    Array2::from_shape_fn((samples, genes), |(i, j)| {
        8.0 + 4.0 * noise(9999, j) + noise(i, j)
    })
}

fn records(labels: Factor) -> Records<'static> {
    Records {
        observed: vec![1.0; labels.len()],
        controls: vec![false; labels.len()],
        factors: vec![labels],
        depths: None,
        counts: None,
        coarse: false,
    }
}

fn alternating(samples: usize) -> Factor {
    (0..samples).map(|at| Some(at % 2)).collect()
}

#[test]
fn finds_a_twin_and_a_failure_across_tiles_on_any_number_of_threads() {
    let mut x = study(230, 600);
    for gene in 0..x.ncols() {
        x[(201, gene)] = x[(3, gene)] + 0.1 * noise(5000, gene);
        x[(100, gene)] = 8.0 + 4.0 * noise(6000, gene);
    }
    let run = |threads| {
        screen(
            x.view(),
            &records(alternating(230)),
            &Job::new(threads).unwrap(),
        )
    };
    let found = run(1).unwrap();
    let twins: Vec<_> = found
        .duplicates
        .iter()
        .enumerate()
        .filter(|(at, twin)| at != *twin)
        .collect();
    assert_eq!(twins, [(201, &3)]);
    assert_eq!(found.failures.iter().flatten().count(), 1);
    assert!(matches!(
        found.failures[100],
        Some((crate::FlagKind::NoProfile, _))
    ));
    assert_eq!(run(2).unwrap(), found);
}

#[test]
fn records_of_another_length_are_refused() {
    let job = Job::new(1).unwrap();
    assert!(screen(study(6, 9).view(), &records(alternating(5)), &job).is_err());
    assert!(markers(study(6, 9).view(), &alternating(6), &[(9, None)], 3, &job).is_err());
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 100,
        rng_seed: proptest::test_runner::RngSeed::Fixed(0),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn degenerate_studies_give_finite_answers(
        rows in prop::collection::vec((0..6usize, prop::option::of(0..6usize)), 1..24),
        genes in 1..120usize,
        size in prop::sample::select(vec![0.0f32, 1e-12, 1.0, 1e6]),
    ) {
        let samples = rows.len();
        let x = Array2::from_shape_fn((samples, genes), |(i, j)| size * noise(rows[i].0, j));
        let factor: Factor = rows.iter().map(|row| row.1.map(|level| level % samples)).collect();
        let job = Job::new(1).unwrap();
        let found = screen(x.view(), &records(factor.clone()), &job).unwrap();
        prop_assert!(found.map.coordinates.iter().all(|each| each.is_finite()));
        let suspects: Vec<_> = (0..samples).filter(|&at| factor[at].is_some()).map(|at| (at, None)).collect();
        let markers = markers(x.view(), &factor, &suspects, 3, &job).unwrap();
        prop_assert!(markers.iter().all(|each| each.own.1.is_finite() && each.other.1.is_finite()));
    }
}
