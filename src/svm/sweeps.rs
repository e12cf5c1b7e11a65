//! Symmetric rank-one changes to a tableau, kept as a list until some of its columns are wanted.

use ndarray::{Array2, ArrayView2, ArrayViewMut2};

use super::vector::add_scaled;
use crate::numeric::linalg::add_product;

/// The change `T − z zᵀ / pivot`, with `2 sign` also taken from the diagonal entry at `index`.
#[derive(Clone, Copy)]
struct Sweep {
    index: usize,
    /// 1 for a sample that entered, −1 for one that left.
    sign: f64,
    inverse_pivot: f64,
}

/// Changes to a tableau that have not been applied to it.
#[derive(Default)]
pub struct Sweeps {
    list: Vec<Sweep>,
    /// The vector `z` of each sweep, end to end.
    vectors: Vec<f64>,
}

impl Sweeps {
    pub fn len(&self) -> usize {
        self.list.len()
    }

    pub fn clear(&mut self) {
        self.list.clear();
        self.vectors.clear();
    }

    /// Sweeps on sample `index`, given its present column.
    #[inline(always)]
    pub fn push(&mut self, index: usize, sign: f64, column: &[f64]) {
        let start = self.vectors.len();
        self.vectors.extend_from_slice(column);
        self.vectors[start + index] -= sign;
        self.list.push(Sweep {
            index,
            sign,
            inverse_pivot: 1.0 / column[index],
        });
    }

    /// Applies all but the first `skipped` sweeps to column `j`.
    #[inline(always)]
    pub fn apply_to_column(&self, skipped: usize, j: usize, column: &mut [f64]) {
        let n = column.len();
        for (position, sweep) in self.list.iter().enumerate().skip(skipped) {
            let z = &self.vectors[position * n..][..n];
            add_scaled(column, -z[j] * sweep.inverse_pivot, z);
            if sweep.index == j {
                column[j] -= 2.0 * sweep.sign;
            }
        }
    }

    /// Applies the sweeps to the columns of `samples`, which lie end to end, as a low-rank product.
    pub fn apply(&self, samples: &[usize], columns: &mut [f64]) {
        let (n, count) = (columns.len() / samples.len(), self.list.len());
        let mut columns = ArrayViewMut2::from_shape((samples.len(), n), columns).expect("n each");
        let z = ArrayView2::from_shape((count, n), &self.vectors).expect("one z each");
        let weighted = Array2::from_shape_fn((count, samples.len()), |(sweep, place)| {
            z[(sweep, samples[place])] * self.list[sweep].inverse_pivot
        });
        add_product(columns.view_mut(), -1.0, weighted.t(), z);
        for sweep in &self.list {
            if let Ok(place) = samples.binary_search(&sweep.index) {
                columns[(place, sweep.index)] -= 2.0 * sweep.sign;
            }
        }
    }
}
