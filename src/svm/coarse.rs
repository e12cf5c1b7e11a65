//! The Gram matrix of samples that are rounded to 16-bit integers, good to about four digits.
//!
//! It only guides. Whatever is read from it is confirmed or corrected on the values themselves.

use multiversion::multiversion;
use ndarray::{Array1, Array2, ArrayView2, ArrayViewMut2, Axis, s};

use super::integers::{DROPPED_BITS, GENES, LONGEST, Multiplier, ROWS, Step};
use super::tasks::share_out;
use super::vector::maximum;
use crate::error::Result;
use crate::numeric::gram::mirror_lower;
use crate::threads::Job;

/// Genes that share a unit at most. More would be rounded more coarsely, and fewer would leave
/// the time to the adding up of tiles.
const SLAB: usize = 2048;
/// Samples in a unit of parallel work. Their slab stays in the second-level cache.
const BAND: usize = 32;
/// With fewer genes, the exact Gram matrix costs less than confirming this one.
const FEWEST_GENES: usize = 512;
/// Samples whose mean stands in for that of all, which would take a pass of its own.
const ORIGIN_SAMPLES: usize = 8;
/// Outside these traces, squares may have been lost.
const TRACES: std::ops::Range<f64> = 1e-200..1e200;
/// Adding this leaves the nearest integer in the low bits of a double.
const ROUNDER: f64 = (3u64 << 51) as f64;

/// The Gram matrix of the rounded samples, which are measured from `origin`.
pub struct CoarseGram {
    pub kernel: Array2<f64>,
    pub origin: Array1<f64>,
    /// A bound on the squared distance of each sample from its rounded self.
    pub errors: Vec<f64>,
}

/// One sample in the present slab: what 1 stands for, and the squared error of all slabs so far.
#[derive(Clone, Copy, Default)]
struct Rounding {
    unit: f64,
    error: f64,
}

impl CoarseGram {
    /// Dropped bits leave an entry short by at most this share of the two samples' lengths.
    pub const SHORTFALL: f64 = (GENES << DROPPED_BITS) as f64 / (LONGEST * LONGEST);

    /// `None` where it would gain nothing, with this processor, shape or memory order, and where
    /// values are extreme or not finite.
    pub fn of(x: ArrayView2<f64>, job: Option<&Job>) -> Result<Option<Self>> {
        let (n, genes) = x.dim();
        let suits = |_: &Multiplier| n > 0 && genes >= FEWEST_GENES && x.strides()[1] == 1;
        let Some(multiplier) = Multiplier::available().find(suits) else {
            return Ok(None);
        };
        let (origin, mut kernel) = (origin(x), Array2::zeros((n, n)));
        let mut roundings = vec![Rounding::default(); n];
        let steps = genes.div_ceil(genes.div_ceil(SLAB)).div_ceil(GENES);
        let mut panels = vec![Step::default(); n.div_ceil(ROWS) * steps];
        let centres = origin.as_slice().expect("it is new").chunks(steps * GENES);
        for (slab, centre) in x.axis_chunks_iter(Axis(1), steps * GENES).zip(centres) {
            let outputs = panels
                .chunks_mut(BAND / ROWS * steps)
                .zip(roundings.chunks_mut(BAND));
            let bands = slab.axis_chunks_iter(Axis(0), BAND).zip(outputs);
            share_out(job, bands, |(band, (panels, roundings))| {
                round_band(band, centre, panels, roundings);
                Ok(())
            })?;
            let bands = kernel.axis_chunks_iter_mut(Axis(0), BAND).enumerate();
            share_out(job, bands.rev(), |(index, band)| {
                add_band(band, index * BAND, &panels, &roundings, multiplier);
                Ok(())
            })?;
        }
        mirror_lower(&mut kernel);
        let errors = Vec::from_iter(roundings.iter().map(|rounding| rounding.error));
        let sound = TRACES.contains(&(kernel.diag().sum() + errors.iter().sum::<f64>()));
        Ok(sound.then_some(Self {
            kernel,
            origin,
            errors,
        }))
    }
}

/// Summing differences from the first sample leaves a constant gene at exactly zero.
fn origin(x: ArrayView2<f64>) -> Array1<f64> {
    let some = x.slice(s![..;x.nrows().div_ceil(ORIGIN_SAMPLES), ..]);
    let (first, share) = (some.row(0), (some.nrows() as f64).recip());
    let mut origin = first.to_owned();
    for sample in some.rows().into_iter().skip(1) {
        ndarray::azip!((mean in &mut origin, value in sample, first in first) {
            *mean += share * (value - first);
        });
    }
    origin
}

#[multiversion(targets("x86_64+avx512f+avx512dq+avx512vl+avx512bw", "x86_64+avx2"))]
fn round_band(
    band: ArrayView2<f64>,
    centre: &[f64],
    panels: &mut [Step],
    roundings: &mut [Rounding],
) {
    let steps = panels.len() / band.nrows().div_ceil(ROWS);
    let mut centred = vec![[0.0; GENES]; steps];
    for (i, (sample, rounding)) in band.rows().into_iter().zip(roundings).enumerate() {
        let values = sample
            .to_slice()
            .expect("rows are contiguous")
            .iter()
            .zip(centre);
        for (out, (value, centre)) in centred.as_flattened_mut().iter_mut().zip(values) {
            *out = value - centre;
        }
        let mut squares = [0.0; GENES];
        for step in &centred {
            for at in 0..GENES {
                squares[at] += step[at] * step[at];
            }
        }
        // Unlike `f64::max`, this keeps a NaN, which then reaches the trace.
        let pairs = squares
            .as_chunks::<2>()
            .0
            .iter()
            .map(|[a, b]| (a + b).abs());
        let unit = maximum(pairs).sqrt() / LONGEST;
        let scale = if unit > 0.0 { unit.recip() } else { 0.0 };
        for (Step(out), step) in panels[i / ROWS * steps..].iter_mut().zip(&centred) {
            let mut rounded = [0; GENES];
            for at in 0..GENES {
                rounded[at] = (step[at] * scale + ROUNDER).to_bits() as i16;
            }
            out[i % ROWS] = rounded;
        }
        rounding.unit = unit;
        rounding.error += centre.len() as f64 * (unit / 2.0).powi(2);
    }
}

/// Adds a slab's products to the rows from `start` on, as far as the diagonal.
#[multiversion(targets("x86_64+avx512f+avx512dq+avx512vl", "x86_64+avx2"))]
fn add_band(
    mut band: ArrayViewMut2<f64>,
    start: usize,
    panels: &[Step],
    roundings: &[Rounding],
    multiplier: Multiplier,
) {
    let (n, end) = (roundings.len(), start + band.nrows());
    let steps = panels.len() / n.div_ceil(ROWS);
    let panel = |first: usize| &panels[first / ROWS * steps..][..steps];
    let band = band.as_slice_mut().expect("it is a run of whole rows");
    for left in (0..end).step_by(ROWS) {
        let units: [f64; ROWS] = std::array::from_fn(|at| {
            f64::from(1 << DROPPED_BITS)
                * roundings
                    .get(left + at)
                    .map_or(0.0, |rounding| rounding.unit)
        });
        for top in (start.max(left)..end).step_by(ROWS) {
            for (i, products) in (top..end).zip(multiplier.tile(panel(top), panel(left))) {
                let (row, unit) = (&mut band[(i - start) * n..][left..n], roundings[i].unit);
                let term = |at: usize| unit * units[at] * f64::from(products[at]);
                match row.first_chunk_mut::<ROWS>() {
                    Some(whole) => *whole = std::array::from_fn(|at| whole[at] + term(at)),
                    None => (0..row.len()).for_each(|at| row[at] += term(at)),
                }
            }
        }
    }
}

#[cfg(all(test, target_arch = "x86_64"))]
mod tests {
    use super::*;

    #[test]
    fn entries_lie_within_the_stated_errors_whatever_the_threads() {
        let mut x = Array2::from_shape_fn((37, SLAB + 77), |(i, gene)| {
            1e6 + ((i * 4099 + gene) as f64).powi(2).sin() * 1.002f64.powi(gene as i32)
        });
        x[(3, 5)] += 1e5;
        let coarse = CoarseGram::of(x.view(), None).unwrap().unwrap();
        let shared = CoarseGram::of(x.view(), Some(&Job::new(3).unwrap()))
            .unwrap()
            .unwrap();
        assert_eq!(coarse.kernel, shared.kernel);
        let centred = &x - &coarse.origin;
        let exact = centred.dot(&centred.t());
        for ((i, j), entry) in coarse.kernel.indexed_iter() {
            let [a, b] = [i, j].map(|k| exact[(k, k)].sqrt());
            let [d, e] = [i, j].map(|k| coarse.errors[k].sqrt());
            let allowed = a * e + b * d + d * e + CoarseGram::SHORTFALL * a * b;
            assert!((entry - exact[(i, j)]).abs() <= allowed && allowed < 2e-3 * a * b);
        }
    }
}
