//! The bordered matrix `[K 1; 1ᵀ 0]`, swept on the bias and on a set of margin samples.
//!
//! Column `j` of the swept matrix, the tableau, tells what happens when a dual `βⱼ` outside the
//! basis rises by 1 while the members stay on the margin: a member's entry is the fall of its dual,
//! and any other sample's entry is the rise of its residual. Members are affinely independent, so a
//! singular `K` does no harm, and there is always at least one.
//!
//! Each sweep is a symmetric rank-one change. The changes are kept as a list, and only the columns
//! that are asked for are computed.

use ndarray::{Array1, ArrayView2, ArrayViewMut2, Axis};

use super::kernel::Kernel;
use super::vector::{add_scaled, refill};
use crate::numeric::linalg::add_product;
use crate::{Job, Result};

/// A smaller pivot is rounding: the sample lies in the members' affine span.
pub const SINGULAR: f64 = 1e-15;
/// Undoing a pivot smaller than the inverse of this cancels too many digits, so the list is rebuilt.
const CANCELLING: f64 = 1e6;
/// The list is rebuilt once it is this much longer than twice the basis.
const SPARE_SWEEPS: usize = 8;
/// Columns of a stored tableau that are updated between two checks for cancellation.
const BAND: usize = 512;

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
    fn clear(&mut self) {
        self.list.clear();
        self.vectors.clear();
    }

    #[inline(always)]
    fn push(&mut self, index: usize, sign: f64, column: &[f64]) {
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
    fn apply_to_column(&self, skipped: usize, j: usize, column: &mut [f64]) {
        let n = column.len();
        for (position, sweep) in self.list.iter().enumerate().skip(skipped) {
            let z = &self.vectors[position * n..][..n];
            add_scaled(column, -z[j] * sweep.inverse_pivot, z);
            if sweep.index == j {
                column[j] -= 2.0 * sweep.sign;
            }
        }
    }

    /// Applies the sweeps to a whole `n` x `n` tableau, as a low-rank product.
    pub fn apply(&self, tableau: &mut [f64], n: usize, job: &Job) -> Result<()> {
        let mut tableau = ArrayViewMut2::from_shape((n, n), tableau).expect("it is square");
        let z = ArrayView2::from_shape((self.list.len(), n), &self.vectors).expect("one z each");
        let inverse_pivots = Array1::from_iter(self.list.iter().map(|sweep| sweep.inverse_pivot));
        let weighted = &z * &inverse_pivots.insert_axis(Axis(1));
        let bands = tableau.axis_chunks_iter_mut(Axis(0), BAND);
        for (band, weighted) in bands.zip(weighted.axis_chunks_iter(Axis(1), BAND)) {
            add_product(band, -1.0, weighted.t(), z);
            job.check()?;
        }
        for sweep in &self.list {
            tableau[(sweep.index, sweep.index)] -= 2.0 * sweep.sign;
        }
        Ok(())
    }
}

/// The tableau that a list of sweeps starts from.
#[derive(Clone, Copy)]
enum Origin<'t> {
    /// That of a basis of one sample, which follows from `K`.
    Anchor(usize),
    Stored(&'t [f64]),
}

impl Default for Origin<'_> {
    fn default() -> Self {
        Self::Anchor(0)
    }
}

/// A set of margin samples, and the way to its tableau.
#[derive(Default)]
pub struct Basis<'t> {
    members: Vec<usize>,
    origin: Origin<'t>,
    sweeps: Sweeps,
}

impl<'t> Basis<'t> {
    /// The samples in the basis.
    pub fn members(&self) -> &[usize] {
        &self.members
    }

    /// Makes `anchor` the only member.
    pub fn restart(&mut self, anchor: usize) {
        refill(&mut self.members, [anchor].into_iter());
        self.origin = Origin::Anchor(anchor);
        self.sweeps.clear();
    }

    /// Goes on from a basis whose tableau is stored.
    pub fn resume(&mut self, members: &[usize], tableau: &'t [f64]) {
        refill(&mut self.members, members.iter().copied());
        self.origin = Origin::Stored(tableau);
        self.sweeps.clear();
    }

    /// Gives up the members, and the sweeps made since the origin.
    pub fn into_parts(self) -> (Vec<usize>, Sweeps) {
        (self.members, self.sweeps)
    }

    /// Writes the whole tableau.
    pub fn store(&self, kernel: Kernel, tableau: &mut Vec<f64>, job: &Job) -> Result<()> {
        tableau.resize(kernel.n * kernel.n, 0.0);
        for (j, column) in tableau.chunks_exact_mut(kernel.n).enumerate() {
            self.original_column(kernel, j, column);
        }
        self.sweeps.apply(tableau, kernel.n, job)
    }

    /// Writes column `j` of the tableau.
    #[inline(always)]
    pub fn column(&self, kernel: Kernel, j: usize, out: &mut [f64]) {
        self.original_column(kernel, j, out);
        self.sweeps.apply_to_column(0, j, out);
    }

    /// Brings column `j` up to date after one sample has entered or left.
    #[inline(always)]
    pub fn update_column(&self, kernel: Kernel, j: usize, change: Change, column: &mut [f64]) {
        match change {
            Change::Swept => self
                .sweeps
                .apply_to_column(self.sweeps.list.len() - 1, j, column),
            Change::Rebuilt => self.column(kernel, j, column),
        }
    }

    /// Adds sample `k`, given its column.
    #[inline(always)]
    pub fn enter(&mut self, k: usize, column: &[f64]) -> Change {
        self.members.push(k);
        self.sweeps.push(k, 1.0, column);
        Change::Swept
    }

    /// Drops member `k`, which is not the only one. `None` means that rounding spoiled the basis.
    #[inline(always)]
    pub fn leave(&mut self, kernel: Kernel, k: usize, scratch: &mut [f64]) -> Option<Change> {
        let position = self.members.iter().position(|&member| member == k)?;
        self.members.remove(position);
        let size = self.members.len();
        if size > 1 && self.sweeps.list.len() < 2 * size + SPARE_SWEEPS {
            self.column(kernel, k, scratch);
            if -CANCELLING < scratch[k] && scratch[k] < 0.0 {
                self.sweeps.push(k, -1.0, scratch);
                return Some(Change::Swept);
            }
        }
        self.rebuild(kernel, scratch)
    }

    #[inline(always)]
    fn rebuild(&mut self, kernel: Kernel, scratch: &mut [f64]) -> Option<Change> {
        self.origin = Origin::Anchor(self.members[0]);
        self.sweeps.clear();
        for position in 1..self.members.len() {
            let k = self.members[position];
            self.column(kernel, k, scratch);
            (scratch[k] > SINGULAR).then(|| self.sweeps.push(k, 1.0, scratch))?;
        }
        Some(Change::Rebuilt)
    }

    #[inline(always)]
    fn original_column(&self, kernel: Kernel, j: usize, out: &mut [f64]) {
        match self.origin {
            Origin::Anchor(anchor) => anchored_column(kernel, anchor, j, out),
            Origin::Stored(tableau) => out.copy_from_slice(&tableau[j * kernel.n..][..kernel.n]),
        }
    }
}

/// How the list of sweeps took in a change of members.
#[derive(Clone, Copy)]
pub enum Change {
    Swept,
    Rebuilt,
}

/// With one member, the tableau is the Gram matrix of the differences from that sample.
#[inline(always)]
fn anchored_column(kernel: Kernel, anchor: usize, j: usize, out: &mut [f64]) {
    if j == anchor {
        out.fill(1.0);
        out[anchor] = 0.0;
        return;
    }
    let (own, other) = (kernel.row(j), kernel.row(anchor));
    let offset = own[anchor] - other[anchor];
    for ((out, own), other) in out.iter_mut().zip(own).zip(other) {
        *out = kernel.scale * (own - other - offset);
    }
    out[anchor] = 1.0;
}
