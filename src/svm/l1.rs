//! The L1-norm SVM, solved exactly by the simplex method.
//!
//! It minimises `‖w‖₁ + C Σ max(0, rᵢ)`, where `rᵢ = 1 − yᵢ (w·xᵢ + b)` is a sample's shortfall.
//! Every weight and every shortfall has a cost that is linear on either side of a kink at zero.
//! At a vertex, genes + 1 of these variables rest on their kinks and fix all the others, so the
//! tableau is no larger than the data and unused genes have weights of exactly zero. One step
//! passes as many kinks as pay, as in Barrodale and Roberts's method for L1 regression.

use multiversion::multiversion;
use ndarray::{Array1, Array2, ArrayView2, Axis};

use super::require::require_problem;
use super::size::Size;
use super::vector::add_scaled;
use crate::error::Result;
use crate::error::{require, require_finite};
use crate::threads::Job;

/// A descent slower than this share of the active costs is rounding.
const SLOPE_TOLERANCE: f64 = 1e-11;
/// Genes are scaled to a range of about 1, so a smaller tableau entry or weight is rounding.
const NEGLIGIBLE: f64 = 1e-10;
/// Pivots are chosen as if the margins differed by this much, so that no two kinks coincide and
/// the method cannot cycle. The answer is read from the true margins.
const PERTURBATION: f64 = 1e-9;
/// Far above the few pivots for each sample that a fit takes.
const MAX_PIVOTS_PER_SAMPLE: usize = 200;

/// A fitted L1-norm SVM.
#[derive(Debug, Clone, PartialEq)]
pub struct L1Svm {
    /// One weight for each gene.
    pub weights: Vec<f64>,
    /// The unpenalised bias.
    pub bias: f64,
    /// The value of the minimised objective.
    pub objective: f64,
    /// Whether no edge from the final vertex descends.
    pub converged: bool,
}

/// Fits the L1-norm SVM to `x` (samples x genes) and labels of ±1.
pub fn fit(x: ArrayView2<f64>, signs: &[f64], c: f64, job: &Job) -> Result<L1Svm> {
    let (samples, genes) = x.dim();
    require_problem(samples, signs, c)?;
    require_finite(x)?;
    let (centres, scales) = midpoints_and_half_ranges(x);
    let mut tableau = Tableau::new(x, signs, c, &centres, &scales);
    let converged = tableau.descend(job)?;

    let mut weights = vec![0.0; genes];
    let (mut bias, mut objective) = (0.0, 0.0);
    for (variable, value) in tableau.values() {
        objective += variable.slope(value > 0.0) * value;
        match variable.role {
            Role::Weight(gene) => {
                weights[gene] = value / scales[gene];
                bias -= weights[gene] * centres[gene];
            }
            Role::Bias => bias += value,
            Role::Shortfall => {}
        }
    }
    require!(
        (objective + bias).is_finite(),
        "the values or C are too extreme for the L1-norm SVM; rescale them"
    );
    Ok(L1Svm {
        weights,
        bias,
        objective,
        converged,
    })
}

/// The doubles that [`fit`] holds: the tableau.
pub fn doubles(size: Size) -> usize {
    size.matrix()
}

fn midpoints_and_half_ranges(x: ArrayView2<f64>) -> (Array1<f64>, Array1<f64>) {
    let low = x.fold_axis(Axis(0), f64::INFINITY, |low, &v| low.min(v / 2.0));
    let high = x.fold_axis(Axis(0), f64::NEG_INFINITY, |high, &v| high.max(v / 2.0));
    let half_ranges = (&high - &low).mapv(|half| if half.is_normal() { half } else { 1.0 });
    (high + low, half_ranges)
}

#[derive(Clone, Copy)]
enum Role {
    Weight(usize),
    Bias,
    Shortfall,
}

/// A variable, with the slopes of its cost below and above zero.
#[derive(Clone, Copy)]
struct Variable {
    role: Role,
    below: f64,
    above: f64,
}

impl Variable {
    fn new(role: Role, below: f64, above: f64) -> Self {
        Self { role, below, above }
    }

    fn slope(&self, above_zero: bool) -> f64 {
        if above_zero { self.above } else { self.below }
    }
}

/// A way out of a vertex: one resting variable leaves its kink.
struct Edge {
    column: usize,
    upwards: bool,
    slope: f64,
}

/// Each basic variable (a row) as an affine function of the resting ones (the columns).
struct Tableau {
    /// After the resting variables come the perturbed constant and the true one.
    entries: Array2<f64>,
    basic: Vec<Variable>,
    /// The side of its kink on which each basic variable lies.
    above_zero: Vec<bool>,
    resting: Vec<Variable>,
}

impl Tableau {
    /// The vertex `w = 0, b = 0`, at which every shortfall is 1.
    fn new(
        x: ArrayView2<f64>,
        signs: &[f64],
        c: f64,
        centres: &Array1<f64>,
        scales: &Array1<f64>,
    ) -> Self {
        let (samples, genes) = x.dim();
        let entries = Array2::from_shape_fn((samples, genes + 3), |(i, j)| {
            let sign = -signs[i];
            match j.checked_sub(genes) {
                None => sign * (x[(i, j)] - centres[j]) / scales[j],
                Some(0) => sign,
                // Square roots, because evenly spaced offsets would tie again on evenly spaced data.
                Some(1) => 1.0 + PERTURBATION * (i as f64 + 1.5).sqrt().fract(),
                Some(_) => 1.0,
            }
        });
        let weight = |(gene, scale): (usize, &f64)| {
            Variable::new(Role::Weight(gene), -scale.recip(), scale.recip())
        };
        let mut resting: Vec<_> = scales.iter().enumerate().map(weight).collect();
        resting.push(Variable::new(Role::Bias, 0.0, 0.0));
        Self {
            entries,
            basic: vec![Variable::new(Role::Shortfall, 0.0, c); samples],
            above_zero: vec![true; samples],
            resting,
        }
    }

    /// Pivots until no edge descends, and says whether that point was reached.
    fn descend(&mut self, job: &Job) -> Result<bool> {
        for _ in 0..MAX_PIVOTS_PER_SAMPLE * self.basic.len() {
            job.check()?;
            let Some(edge) = self.steepest_edge() else {
                return Ok(true);
            };
            let Some(row) = self.follow(&edge) else {
                break;
            };
            self.exchange(row, &edge);
        }
        Ok(false)
    }

    fn steepest_edge(&self) -> Option<Edge> {
        let mut gradient = vec![0.0; self.resting.len()];
        let mut active_costs = 0.0;
        for (i, row) in self.entries.rows().into_iter().enumerate() {
            let slope = self.basic[i].slope(self.above_zero[i]);
            active_costs += slope.abs();
            add_multiple(&mut gradient, slope, row.as_slice()?);
        }
        let mut steepest = None;
        let mut least = -SLOPE_TOLERANCE * active_costs;
        for (column, (variable, gradient)) in self.resting.iter().zip(gradient).enumerate() {
            let (up, down) = (gradient + variable.above, -gradient - variable.below);
            if up.min(down) < least {
                least = up.min(down);
                steepest = Some(Edge {
                    column,
                    upwards: up < down,
                    slope: least,
                });
            }
        }
        steepest
    }

    /// Moves along the edge while the objective falls, and gives the row whose kink ends that.
    fn follow(&mut self, edge: &Edge) -> Option<usize> {
        let direction = if edge.upwards { 1.0 } else { -1.0 };
        let mut kinks = Vec::with_capacity(self.basic.len());
        for (i, variable) in self.basic.iter().enumerate() {
            let rate = direction * self.entries[(i, edge.column)];
            let bend = rate.abs() * (variable.above - variable.below);
            if rate.abs() > NEGLIGIBLE && bend > 0.0 && (rate < 0.0) == self.above_zero[i] {
                kinks.push((-self.entries[(i, self.resting.len())] / rate, i, bend));
            }
        }
        kinks.sort_unstable_by(|a, b| a.0.total_cmp(&b.0).then(a.1.cmp(&b.1)));
        let (&(_, last, _), earlier) = kinks.split_last()?;
        let mut slope = edge.slope;
        for &(_, row, bend) in earlier {
            slope += bend;
            if slope >= 0.0 {
                return Some(row);
            }
            self.above_zero[row] ^= true;
        }
        Some(last)
    }

    /// Makes the edge's variable basic in `row`, whose own variable comes to rest.
    fn exchange(&mut self, row: usize, edge: &Edge) {
        let pivot = self.entries[(row, edge.column)];
        let mut solved: Vec<f64> = self.entries.row(row).iter().map(|v| -v / pivot).collect();
        solved[edge.column] = pivot.recip();
        let entries = self.entries.as_slice_mut().expect("built row by row");
        for (i, entries) in entries.chunks_exact_mut(solved.len()).enumerate() {
            if i == row {
                entries.copy_from_slice(&solved);
            } else {
                let factor = std::mem::take(&mut entries[edge.column]);
                add_multiple(entries, factor, &solved);
            }
        }
        std::mem::swap(&mut self.basic[row], &mut self.resting[edge.column]);
        self.above_zero[row] = edge.upwards;
    }

    /// The variables that are not zero, with their unperturbed values.
    fn values(&self) -> impl Iterator<Item = (Variable, f64)> {
        let constants = self.entries.column(self.resting.len() + 1);
        let values = self.basic.iter().copied().zip(constants.to_vec());
        values.filter(|(_, value)| value.abs() > NEGLIGIBLE)
    }
}

#[multiversion(targets = "simd")]
fn add_multiple(sums: &mut [f64], factor: f64, terms: &[f64]) {
    if factor != 0.0 {
        add_scaled(sums, factor, terms);
    }
}

#[cfg(test)]
mod tests {
    use ndarray::array;

    use super::*;

    #[test]
    fn keeps_the_cheaper_of_two_separating_genes() {
        let x = array![[1.0, 5.0, 7.0], [1.0, 6.0, 7.0], [0.0, 1.0, 7.0]];
        let svm = fit(x.view(), &[1.0, 1.0, -1.0], 10.0, &Job::new(1).unwrap()).unwrap();
        assert!(svm.converged);
        assert_eq!((svm.weights[0], svm.weights[2]), (0.0, 0.0));
        assert!((svm.weights[1] - 0.5).abs() < 1e-12);
        assert!((svm.bias + 1.5).abs() < 1e-12);
        assert!((svm.objective - 0.5).abs() < 1e-12);
    }

    #[test]
    fn a_small_cost_leaves_only_the_bias() {
        let x = array![[1.0], [2.0], [3.0], [0.0]];
        let svm = fit(
            x.view(),
            &[1.0, 1.0, 1.0, -1.0],
            0.01,
            &Job::new(1).unwrap(),
        )
        .unwrap();
        assert_eq!(svm.weights, [0.0]);
        assert!((svm.bias - 1.0).abs() < 1e-12);
    }
}
