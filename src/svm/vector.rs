//! Short loops in a form that the compiler vectorises.
//!
//! They are always inlined, so that they take the instruction set of a multiversioned caller.
//! None reorders a sum by vector width, so every processor gives the same bits.

use std::array::from_fn;

/// Partial sums in a dot product: one register of the widest instruction set.
pub const LANES: usize = 8;

/// `out += factor * column`.
#[inline(always)]
pub fn add_scaled(out: &mut [f64], factor: f64, column: &[f64]) {
    for (out, value) in out.iter_mut().zip(column) {
        *out += factor * value;
    }
}

/// `out = start + Σ factor * column`, for at least one term.
#[inline(always)]
pub fn combine<'c>(
    out: &mut Vec<f64>,
    start: &[f64],
    mut terms: impl Iterator<Item = (f64, &'c [f64])>,
) {
    let (factor, first) = terms.next().expect("there is a term");
    out.resize(start.len(), 0.0);
    for ((out, start), first) in out.iter_mut().zip(start).zip(first) {
        *out = start + factor * first;
    }
    add_all(out, terms);
}

/// `out += Σ factor * column`. Columns go four at a time, which spares passes over `out`.
#[inline(always)]
pub fn add_all<'c>(out: &mut [f64], terms: impl Iterator<Item = (f64, &'c [f64])>) {
    add_all_by(out, terms, |_, value| value);
}

/// As [`add_all`], with each value first put through `read`, which is also given its position.
#[inline(always)]
pub fn add_all_by<'c>(
    out: &mut [f64],
    mut terms: impl Iterator<Item = (f64, &'c [f64])>,
    read: impl Fn(usize, f64) -> f64,
) {
    let n = out.len();
    while let Some((a, first)) = terms.next() {
        let mut next = || terms.next().unwrap_or((0.0, first));
        let ((b, second), (c, third), (d, fourth)) = (next(), next(), next());
        let (first, second, third, fourth) = (&first[..n], &second[..n], &third[..n], &fourth[..n]);
        for at in 0..n {
            let term = |factor: f64, column: &[f64]| factor * read(at, column[at]);
            out[at] += (term(a, first) + term(b, second)) + (term(c, third) + term(d, fourth));
        }
    }
}

/// The inner product of two slices of one length.
#[inline(always)]
pub fn dot(a: &[f64], b: &[f64]) -> f64 {
    let ((a, a_rest), (b, b_rest)) = (a.as_chunks::<LANES>(), b.as_chunks::<LANES>());
    let mut sums = [0.0; LANES];
    for (a, b) in a.iter().zip(b) {
        for lane in 0..LANES {
            sums[lane] += a[lane] * b[lane];
        }
    }
    let rest = a_rest.iter().zip(b_rest);
    rest.fold(sums.iter().sum(), |sum, (a, b)| sum + a * b)
}

/// The sum of a term over the positions of some slices of one length. It is for long slices, and
/// keeps enough partial sums that no addition waits for another.
#[inline(always)]
pub fn sum_of<const N: usize>(slices: [&[f64]; N], term: impl Fn([f64; N]) -> f64) -> f64 {
    const WIDE: usize = 4 * LANES;
    let (length, mut sums) = (slices[0].len(), [0.0; WIDE]);
    let runs: [&[[f64; WIDE]]; N] = from_fn(|at| &slices[at].as_chunks().0[..length / WIDE]);
    #[expect(clippy::needless_range_loop, reason = "it indexes each of the slices")]
    for run in 0..length / WIDE {
        for (lane, sum) in sums.iter_mut().enumerate() {
            *sum += term(from_fn(|at| runs[at][run][lane]));
        }
    }
    for (sum, position) in sums.iter_mut().zip(length / WIDE * WIDE..length) {
        *sum += term(from_fn(|at| slices[at][position]));
    }
    for half in [16, 8, 4, 2, 1] {
        for lane in 0..half {
            sums[lane] += sums[lane + half];
        }
    }
    sums[0]
}

/// Maps floats to integers in the same order, and back. Integer maxima vectorise; float ones do not.
#[inline(always)]
fn ordered(bits: i64) -> i64 {
    bits ^ ((bits >> 63) as u64 >> 1) as i64
}

/// The largest value, or minus infinity if there is none.
#[inline(always)]
pub fn maximum(values: impl Iterator<Item = f64>) -> f64 {
    let rank = |value: f64| ordered(value.to_bits() as i64);
    let top = values.fold(rank(f64::NEG_INFINITY), |top, value| top.max(rank(value)));
    f64::from_bits(ordered(top) as u64)
}

/// The first position of the largest key, and that key.
#[inline(always)]
pub fn largest(keys: &[f64]) -> (usize, f64) {
    let top = maximum(keys.iter().copied());
    let last = keys.len() - 1;
    let first = keys.iter().enumerate().fold(last, |first, (index, &key)| {
        first.min(if key == top { index } else { last })
    });
    (first, top)
}

/// Replaces the contents of a buffer, keeping its allocation.
#[inline(always)]
pub fn refill<T>(buffer: &mut Vec<T>, values: impl Iterator<Item = T>) {
    buffer.clear();
    buffer.extend(values);
}

/// Calls `found` with each position at which the slices, which have one length, pass a test.
/// It has no branch for the positions that fail, and so suits a test that few pass.
#[inline(always)]
pub fn for_each_where<const N: usize>(
    slices: [&[f64]; N],
    test: impl Fn([f64; N]) -> bool,
    mut found: impl FnMut(usize),
) {
    const RUN: usize = 512;
    for start in (0..slices[0].len()).step_by(RUN) {
        let length = RUN.min(slices[0].len() - start);
        let runs: [&[f64]; N] = from_fn(|at| &slices[at][start..][..length]);
        let passed = &mut [0; RUN][..length];
        for position in 0..length {
            passed[position] = u8::from(test(from_fn(|at| runs[at][position])));
        }
        for position in memchr::memchr_iter(1, passed) {
            found(start + position);
        }
    }
}
