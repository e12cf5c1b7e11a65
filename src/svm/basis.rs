//! The bordered matrix `[K 1; 1ᵀ 0]`, swept on the bias and on a set of margin samples.
//!
//! Column `j` of the swept matrix, the tableau, tells what happens when a dual `βⱼ` outside the
//! basis rises by 1 while the members stay on the margin: a member's entry is the fall of its dual,
//! and any other sample's entry is the rise of its residual. Members are affinely independent, so a
//! singular `K` does no harm, and there is always at least one.
//!
//! Each sweep is a symmetric rank-one change. The changes are kept as a list, and only the columns
//! that are asked for are computed.

use std::sync::OnceLock;

use multiversion::multiversion;

use super::kernel::Kernel;
use super::sweeps::Sweeps;
use super::vector::{largest, refill};
use crate::error::Result;
use crate::threads::Job;

/// A smaller pivot is rounding: the sample lies in the members' affine span.
pub const SINGULAR: f64 = 1e-15;
/// Undoing a pivot smaller than the inverse of this cancels too many digits, so the list is rebuilt.
const CANCELLING: f64 = 1e6;
/// The list is rebuilt once it is this much longer than twice the basis.
const SPARE_SWEEPS: usize = 8;
/// Columns of a tableau that are written and then swept while they are still in the cache.
const BAND: usize = 64;

/// The columns of a basis's tableau. Those that are likely to be wanted are computed together,
/// which is several times faster, and any other when it is first asked for.
#[derive(Default)]
pub struct Tableau<'t> {
    basis: Basis<'t>,
    /// The columns that were computed together, end to end, and each sample's place among them.
    stored: Vec<f64>,
    places: Vec<Option<usize>>,
    late: Vec<OnceLock<Vec<f64>>>,
}

impl<'t> Tableau<'t> {
    /// Becomes the tableau of `basis`, reusing its memory. `wanted` is in rising order.
    pub fn fill(
        &mut self,
        kernel: Kernel,
        basis: Basis<'t>,
        wanted: &[usize],
        job: &Job,
    ) -> Result<()> {
        let n = kernel.n;
        if self.stored.len() < wanted.len() * n {
            // Pages that are never written take no memory.
            self.stored = vec![0.0; n * n];
        }
        refill(&mut self.places, (0..n).map(|_| None));
        refill(&mut self.late, (0..n).map(|_| OnceLock::new()));
        for (place, &j) in wanted.iter().enumerate() {
            self.places[j] = Some(place);
        }
        let bands = self.stored[..wanted.len() * n].chunks_mut(BAND * n);
        for (samples, columns) in wanted.chunks(BAND).zip(bands) {
            for (&j, column) in samples.iter().zip(columns.chunks_exact_mut(n)) {
                basis.original_column(kernel, j, column);
            }
            basis.sweeps.apply(samples, columns);
            job.check()?;
        }
        self.basis = basis;
        Ok(())
    }

    /// The whole tableau of a basis that is chosen among `candidates`, largest pivot first, down
    /// to `smallest_pivot`. It starts from `anchor`.
    pub fn spanning(
        kernel: Kernel,
        anchor: usize,
        candidates: impl Fn(usize) -> bool,
        smallest_pivot: f64,
        job: &Job,
    ) -> Result<Self> {
        /// Sweeps gathered into one matrix product.
        const SWEEP_BLOCK: usize = 64;
        let (n, mut tableau, mut basis) = (kernel.n, Self::default(), Basis::default());
        let all: Vec<usize> = (0..n).collect();
        basis.restart(anchor);
        tableau.fill(kernel, basis, &all, job)?;
        let pivot = |k: usize| f64::from(candidates(k)) * tableau.stored[k * n + k];
        let (mut pivots, mut column): (Vec<f64>, _) = ((0..n).map(pivot).collect(), vec![0.0; n]);
        while largest(&pivots).1 > smallest_pivot {
            let mut basis = Basis::default();
            basis.resume(&tableau);
            for _ in 0..SWEEP_BLOCK {
                let (k, pivot) = largest(&pivots);
                if pivot <= smallest_pivot {
                    break;
                }
                basis.column(kernel, k, &mut column);
                basis.enter(k, &column);
                let rests = pivots.iter_mut().zip(&column);
                rests.for_each(|(rest, z)| *rest -= z * z / pivot);
                pivots[k] = 0.0;
            }
            let Basis {
                members, sweeps, ..
            } = basis;
            let bands = tableau.stored.chunks_mut(BAND * n);
            for (samples, columns) in all.chunks(BAND).zip(bands) {
                sweeps.apply(samples, columns);
                job.check()?;
            }
            // Every column is stored, so nothing but the members is ever asked of this basis.
            tableau.basis.members = members;
        }
        Ok(tableau)
    }

    /// The samples in the basis.
    pub fn members(&self) -> &[usize] {
        &self.basis.members
    }

    /// Gives up the basis for its memory. The tableau must be filled again before it is used.
    pub fn take_basis(&mut self) -> Basis<'t> {
        std::mem::take(&mut self.basis)
    }

    #[cfg(test)]
    pub fn spoil(&mut self) {
        self.stored.iter_mut().for_each(|entry| *entry *= 1.1);
    }

    /// Column `j`.
    #[inline(always)]
    pub fn column(&self, kernel: Kernel, j: usize) -> &[f64] {
        match self.places[j] {
            Some(place) => &self.stored[place * kernel.n..][..kernel.n],
            None => self.late[j].get_or_init(|| late_column(&self.basis, kernel, j)),
        }
    }
}

#[multiversion(targets("x86_64+avx512f+avx512dq+avx512vl", "x86_64+avx2"))]
fn late_column(basis: &Basis, kernel: Kernel, j: usize) -> Vec<f64> {
    let mut column = vec![0.0; kernel.n];
    basis.column(kernel, j, &mut column);
    column
}

/// The tableau that a list of sweeps starts from.
#[derive(Clone, Copy)]
enum Origin<'t> {
    /// That of a basis of one sample, which follows from `K`.
    Anchor(usize),
    Stored(&'t Tableau<'t>),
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
    pub fn resume(&mut self, tableau: &'t Tableau<'t>) {
        refill(&mut self.members, tableau.members().iter().copied());
        self.origin = Origin::Stored(tableau);
        self.sweeps.clear();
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
                .apply_to_column(self.sweeps.len() - 1, j, column),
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
        if size > 1 && self.sweeps.len() < 2 * size + SPARE_SWEEPS {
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
            Origin::Stored(tableau) => out.copy_from_slice(tableau.column(kernel, j)),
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
