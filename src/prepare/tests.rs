use ndarray::{Array2, ShapeBuilder};
use proptest::prelude::*;

use super::*;
use crate::error::Result;
use crate::numeric::kernels::{largest, quantile};
use crate::threads::Job;

fn normalised(source: &Source, scale: Option<Scale>, threads: usize) -> Result<Array2<f32>> {
    let job = Job::new(threads)?;
    let plan = Plan::new(source, scale, true, &job)?;
    let mut out = Array2::zeros((source.dim().0, plan.genes.len()));
    normalise(source, &plan, out.view_mut(), &job)?;
    Ok(out)
}

fn counts() -> Array2<f64> {
    Array2::from_shape_fn((70, 300), |(i, j)| {
        ((i * i + 7 * j + i * j) % 23 * (j % 40)) as f64
    })
}

#[test]
fn quantiles_interpolate_and_the_largest_keep_their_ties() {
    assert_eq!(quantile(&mut [4.0, 1.0, 3.0, 2.0], 0.5), 2.5);
    assert_eq!(largest(&[1.0, 5.0, 3.0, 3.0], 2), [1, 2, 3]);
}

#[test]
fn layout_precision_sparsity_and_threads_change_nothing() {
    let dense = counts();
    let expected = normalised(&Source::F64(dense.view()), None, 1).unwrap();
    let by_gene = Array2::from_shape_fn(dense.dim().f(), |at| dense[at] as f32);
    assert_eq!(
        normalised(&Source::F32(by_gene.view()), None, 2).unwrap(),
        expected
    );

    let (mut starts, mut columns, mut values) = (vec![0], Vec::new(), Vec::new());
    for row in dense.rows() {
        for (gene, &value) in row.iter().enumerate().filter(|(_, value)| **value != 0.0) {
            columns.push(gene as i32);
            values.push(value);
        }
        starts.push(values.len() as i64);
    }
    let sparse = Csr::new(&starts, &columns, &values, dense.ncols()).unwrap();
    assert_eq!(
        normalised(&Source::SparseF64(sparse), None, 2).unwrap(),
        expected
    );
}

#[test]
fn a_damaged_sparse_matrix_is_refused() {
    assert!(Csr::new(&[0, 3], &[0], &[1.0], 2).is_err());
    let beyond = Csr::new(&[0, 1], &[-1], &[1.0], 2).unwrap();
    assert!(normalised(&Source::SparseF64(beyond), None, 1).is_err());
}

#[test]
fn a_cancelled_job_stops() {
    let job = Job::new(1).unwrap();
    job.cancel();
    let plan = Plan::new(&Source::F64(counts().view()), None, true, &job);
    assert_eq!(plan.unwrap_err(), crate::error::Error::Cancelled);
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 200,
        rng_seed: proptest::test_runner::RngSeed::Fixed(0),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn any_values_give_finite_logs_or_a_refusal(
        (samples, genes) in (1..9usize, 1..70usize),
        palette in prop::collection::vec(
            prop::sample::select(vec![0.0, 1.0, -3.0, 250.0, 0.5, 1e-300, 1e-40, 1e40, -1e80, f64::NAN]),
            1..5,
        ),
        picks in prop::collection::vec(0..12usize, 9 * 70),
        scale in prop::option::of(prop::sample::select(vec!["counts", "tpm", "intensity", "log"])),
    ) {
        let x = Array2::from_shape_fn((samples, genes), |(i, j)| palette[picks[i * genes + j] % palette.len()]);
        let scale = scale.map(|name| Scale::named(name).unwrap());
        match normalised(&Source::F64(x.view()), scale, 1) {
            Ok(values) => prop_assert!(values.iter().all(|value| value.abs() < 1e9)),
            Err(error) => prop_assert!(matches!(error, crate::error::Error::Input(_))),
        }
    }
}
