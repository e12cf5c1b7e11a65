//! Short loops in a form that the compiler vectorises.
//!
//! They are always inlined, so that they take the instruction set of a multiversioned caller.
//! None reorders a sum by vector width, so every processor gives the same bits.

/// Partial sums in a dot product: one register of the widest instruction set.
pub const LANES: usize = 8;

/// `out += factor * column`.
#[inline(always)]
pub fn add_scaled(out: &mut [f64], factor: f64, column: &[f64]) {
    for (out, value) in out.iter_mut().zip(column) {
        *out += factor * value;
    }
}

/// `out = start + Σ factor * column`. Columns go four at a time, which spares passes over `out`.
#[inline(always)]
pub fn combine<'c>(
    out: &mut Vec<f64>,
    start: &[f64],
    mut terms: impl Iterator<Item = (f64, &'c [f64])>,
) {
    let (n, (a, first)) = (start.len(), terms.next().expect("there is a term"));
    out.resize(n, 0.0);
    let out = &mut out[..n];
    for ((out, start), first) in out.iter_mut().zip(start).zip(first) {
        *out = start + a * first;
    }
    while let Some((a, first)) = terms.next() {
        let mut next = || terms.next().unwrap_or((0.0, first));
        let ((b, second), (c, third), (d, fourth)) = (next(), next(), next());
        let (first, second, third, fourth) = (&first[..n], &second[..n], &third[..n], &fourth[..n]);
        for at in 0..n {
            out[at] += (a * first[at] + b * second[at]) + (c * third[at] + d * fourth[at]);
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
