//! What is known of identity, from NumPy.

use numpy::{PyReadonlyArray1, PyReadonlyArray2};
use pyo3::prelude::*;

use super::codes::{Codes, Floats, from_positions, to_floats};
use crate::identity::{self, Likeness};

type Ratios<'py> = PyReadonlyArray1<'py, f32>;

/// The Rust side of `labelsift.identity._clues.Clues`.
#[derive(FromPyObject)]
pub struct Clues<'py> {
    markers: (Codes<'py>, Ratios<'py>),
    probes: PyReadonlyArray2<'py, f32>,
    genotypes: Option<(
        Codes<'py>,
        Codes<'py>,
        Ratios<'py>,
        PyReadonlyArray1<'py, bool>,
    )>,
}

impl From<&Clues<'_>> for identity::Clues {
    fn from(clues: &Clues) -> Self {
        let (genes, priors) = (from_positions(&clues.markers.0), clues.markers.1.as_array());
        let genotypes = clues
            .genotypes
            .as_ref()
            .map(|(first, second, ratios, is_compared)| {
                let pairs = from_positions(first)
                    .into_iter()
                    .zip(from_positions(second));
                identity::Genotypes {
                    pairs: (pairs.zip(ratios.as_array()))
                        .map(|((a, b), &ratio)| (a, b, ratio))
                        .collect(),
                    is_compared: is_compared.as_array().to_vec(),
                }
            });
        Self {
            markers: genes.into_iter().zip(priors.iter().copied()).collect(),
            probes: clues.probes.as_array().to_owned(),
            genotypes,
        }
    }
}

/// Each sample's likeness to its own subject and to the nearest other, and the code of that one.
pub fn likeness(py: Python, all: &[Option<Likeness>]) -> Option<[Floats; 3]> {
    let parts: [fn(Likeness) -> Option<f64>; 3] = [
        |likeness| likeness.own,
        |likeness| Some(likeness.other?.1),
        |likeness| Some(likeness.other?.0 as f64),
    ];
    let column =
        |part: fn(Likeness) -> Option<f64>| to_floats(py, all.iter().map(|&one| part(one?)));
    all.iter().any(Option::is_some).then(|| parts.map(column))
}
