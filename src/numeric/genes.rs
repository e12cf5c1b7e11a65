//! The spread of the genes in a samples x genes matrix.

use ndarray::{Array1, Array2, ArrayView2, azip};

/// Of each column.
pub fn sums_of_squares(x: ArrayView2<f32>) -> Vec<f32> {
    let mut sums = Array1::zeros(x.ncols());
    for row in x.outer_iter() {
        azip!((sum in &mut sums, &value in row) *sum += value * value);
    }
    sums.to_vec()
}

/// Cuts each centred gene at so many standard deviations. Its second most extreme value is never
/// cut, as two replicates vouch for each other.
pub fn clip(x: &mut Array2<f32>, deviations: f32) {
    let [mut first, mut second] = [(); 2].map(|()| Array1::<f32>::zeros(x.ncols()));
    for row in x.outer_iter() {
        azip!((first in &mut first, second in &mut second, value in row) {
            (*first, *second) = (first.max(value.abs()), second.max(first.min(value.abs())));
        });
    }
    let spreads = (Array1::from(sums_of_squares(x.view())) / x.nrows() as f32).sqrt();
    azip!((limit in &mut second, spread in &spreads) *limit = limit.max(deviations * spread));
    for row in x.outer_iter_mut() {
        azip!((value in row, &limit in &second) *value = value.max(-limit).min(limit));
    }
}
