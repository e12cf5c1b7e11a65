//! Bindings of [`crate::checks`].

use numpy::{PyArray1, PyArray2, PyReadonlyArray1, PyReadonlyArray2};
use pyo3::prelude::*;

use super::codes::{
    Codes, Floats, Integers, from_codes, from_positions, to_codes, to_floats, to_positions,
};
use super::prepare::{Alignment, PreparationPlan};
use super::runtime::Runtime;
use crate::checks::{self, Failure, Records};
use crate::error::require;
use crate::numeric::groups::members;

#[pyclass(
    eq,
    frozen,
    hash,
    module = "labelsift._core",
    rename_all = "SCREAMING_SNAKE_CASE"
)]
#[derive(Clone, Copy, PartialEq, Hash)]
enum FailureKind {
    Empty,
    Missing,
    NoProfile,
    Shallow,
    Isolated,
}

#[pyclass(frozen, get_all, module = "labelsift._core")]
#[derive(Clone)]
struct FailedSample {
    sample: usize,
    kind: FailureKind,
    measure: f64,
}

#[pyclass(frozen, get_all, module = "labelsift._core")]
struct Screening {
    duplicates: Integers,
    failures: Vec<FailedSample>,
    tubes: Integers,
    coordinates: Py<PyArray2<f64>>,
    explained: Vec<f64>,
    variances: Floats,
}

#[pyfunction]
fn screen_samples(
    py: Python,
    values: PyReadonlyArray2<f32>,
    plan: &PreparationPlan,
    factors: Vec<Codes>,
    columns: Vec<Codes>,
    tubes: Codes,
    runtime: Runtime,
) -> PyResult<Screening> {
    let (values, records) = (
        values.as_array(),
        Records::new(&plan.plan, factors.iter().map(from_codes).collect()),
    );
    let (declared, columns): (_, Vec<_>) =
        (from_codes(&tubes), columns.iter().map(from_codes).collect());
    let (found, tubes) = runtime.run(py, |job| {
        let found = checks::screen(values, &records, job)?;
        let tubes = found.tubes(&declared, &columns);
        Ok((found, tubes))
    })?;
    let failed = |(sample, failure): (usize, &Option<Failure>)| {
        let (kind, measure) = match (*failure)? {
            Failure::Empty => (FailureKind::Empty, 0.0),
            Failure::Missing(share) => (FailureKind::Missing, share),
            Failure::NoProfile(correlation) => (FailureKind::NoProfile, correlation),
            Failure::Shallow(share) => (FailureKind::Shallow, share),
            Failure::Isolated(times) => (FailureKind::Isolated, times),
        };
        Some(FailedSample {
            sample,
            kind,
            measure,
        })
    };
    Ok(Screening {
        duplicates: to_positions(py, &found.duplicates),
        failures: found
            .failures
            .iter()
            .enumerate()
            .filter_map(failed)
            .collect(),
        tubes: to_codes(py, tubes),
        coordinates: PyArray2::from_owned_array(py, found.map.coordinates).unbind(),
        explained: found.map.explained,
        variances: PyArray1::from_vec(py, found.variances).unbind(),
    })
}

#[pyclass(frozen, get_all, module = "labelsift._core")]
struct Sexes {
    table: Py<PyArray2<f32>>,
    male_shares: Floats,
    xist: Floats,
    y: Floats,
}

#[pyfunction]
fn sexes(
    py: Python,
    xist: PyReadonlyArray2<f32>,
    y: PyReadonlyArray2<f32>,
    levels: PyReadonlyArray1<f64>,
    batches: Codes,
    recorded: Codes,
    runtime: Runtime,
) -> PyResult<Sexes> {
    let markers = checks::Markers {
        genes: [xist.as_array(), y.as_array()],
        levels: levels.as_array().to_vec(),
        batches: from_positions(&batches),
        recorded: from_codes(&recorded),
    };
    let found = runtime.run(py, |_| checks::sexes(&markers))?;
    let [xist, y] = found
        .levels
        .map(|levels| PyArray1::from_vec(py, levels).unbind());
    Ok(Sexes {
        table: PyArray2::from_owned_array(py, found.table).unbind(),
        male_shares: to_floats(py, found.male_shares),
        xist,
        y,
    })
}

#[pyclass(frozen, get_all, module = "labelsift._core")]
struct Replicates {
    mixed_group: Integers,
    mixed_source: Integers,
    mixed_share: Floats,
    poor: Floats,
}

#[pyfunction]
#[expect(clippy::too_many_arguments, reason = "one of them is the interpreter")]
fn against_replicates(
    py: Python,
    values: PyReadonlyArray2<f32>,
    variances: PyReadonlyArray1<f64>,
    alignment: &Alignment,
    groups: Codes,
    suspects: Vec<bool>,
    linear: bool,
    runtime: Runtime,
) -> PyResult<Replicates> {
    let (values, variances, groups) = (
        values.as_array(),
        variances.as_array().to_vec(),
        from_codes(&groups),
    );
    let found = runtime.run(py, |job| {
        checks::against_replicates(
            values,
            &variances,
            &alignment.0.to_amounts,
            &groups,
            &suspects,
            linear,
            job,
        )
    })?;
    let mixtures = || found.mixtures.iter().copied();
    Ok(Replicates {
        mixed_group: to_codes(py, mixtures().map(|each| Some(each?.group))),
        mixed_source: to_codes(py, mixtures().map(|each| each?.source)),
        mixed_share: to_floats(py, mixtures().map(|each| Some(each?.share))),
        poor: to_floats(py, found.poor),
    })
}

/// One entry for each marker.
#[pyclass(frozen, get_all, module = "labelsift._core")]
struct MarkerGenes {
    samples: Integers,
    genes: Integers,
    rivals: Integers,
    own_means: Floats,
    own_spreads: Floats,
    other_means: Floats,
    other_spreads: Floats,
}

#[pyfunction]
fn marker_genes(
    py: Python,
    values: PyReadonlyArray2<f32>,
    labels: Codes,
    suspects: Codes,
    rivals: Codes,
    count: usize,
    runtime: Runtime,
) -> PyResult<MarkerGenes> {
    let (values, labels) = (values.as_array(), from_codes(&labels));
    let suspects: Vec<_> = from_positions(&suspects)
        .into_iter()
        .zip(from_codes(&rivals))
        .collect();
    let found = runtime.run(py, |job| {
        checks::markers(values, &labels, &suspects, count, job)
    })?;
    let codes = |field: fn(&checks::Marker) -> usize| {
        to_codes(py, found.iter().map(|each| Some(field(each))))
    };
    let floats = |field: fn(&checks::Marker) -> f32| {
        to_floats(py, found.iter().map(|each| Some(field(each).into())))
    };
    Ok(MarkerGenes {
        samples: codes(|each| each.sample),
        genes: codes(|each| each.gene),
        rivals: codes(|each| each.rival),
        own_means: floats(|each| each.own.0),
        own_spreads: floats(|each| each.own.1),
        other_means: floats(|each| each.other.0),
        other_spreads: floats(|each| each.other.1),
    })
}

#[pyfunction]
fn shrink_batches(
    py: Python,
    mut values: numpy::PyReadwriteArray2<f64>,
    batches: Vec<Codes>,
    runtime: Runtime,
) -> PyResult<()> {
    let (values, batches): (_, Vec<_>) = (
        values.as_array_mut(),
        batches.iter().map(from_codes).collect(),
    );
    runtime.run(py, |_| {
        require!(
            batches.iter().all(|each| each.len() == values.nrows()),
            "each batch needs a level for each sample"
        );
        crate::numeric::batches::shrink(
            values,
            &batches.into_iter().map(members).collect::<Vec<_>>(),
        );
        Ok(())
    })
}

#[pyfunction]
fn screening_bytes(samples: usize, genes: usize) -> usize {
    checks::screening_bytes(samples, genes)
}

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_class::<FailureKind>()?;
    module.add_class::<FailedSample>()?;
    module.add_class::<Screening>()?;
    module.add_class::<Sexes>()?;
    module.add_class::<Replicates>()?;
    module.add_class::<MarkerGenes>()?;
    module.add_function(wrap_pyfunction!(screening_bytes, module)?)?;
    module.add_function(wrap_pyfunction!(screen_samples, module)?)?;
    module.add_function(wrap_pyfunction!(sexes, module)?)?;
    module.add_function(wrap_pyfunction!(against_replicates, module)?)?;
    module.add_function(wrap_pyfunction!(shrink_batches, module)?)?;
    module.add_function(wrap_pyfunction!(marker_genes, module)?)
}
