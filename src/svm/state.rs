//! An optimum in the form that a tableau moves, and the check that it still is one.
//!
//! Each sample has one value that follows the tableau: minus its dual if it is a member of the
//! basis, and its residual otherwise. The optimality conditions are then bounds on these values.

use super::kernel::Kernel;
use super::point::{AT_BOUND, Point, bias_midpoint};
use super::vector::{add_scaled, dot, maximum};

/// How far the conditions may be off, beside rounding that grows with the duals.
const SLACK: f64 = 1e-8;
/// The tableau may magnify the rounding of the duals this much before a state is given up.
const MAGNIFICATION: f64 = 100.0;
/// Values may overshoot their bounds by this, so that among ties the largest pivot is chosen.
const OVERSHOOT: f64 = 1e-11;
/// A margin is trusted for its sign from this multiple of the state's slack.
const DOUBT: f64 = 100.0;
/// With more slack than this, a state is good for the sign of a margin but not for its value.
const VALUE_SLACK: f64 = 1e-7;

/// The size under which a margin may have the wrong sign, or be a tie, given a state's slack.
#[inline(always)]
pub fn doubt(slack: f64) -> f64 {
    DOUBT * slack
}

/// Whether a margin can be given as an answer.
#[inline(always)]
pub fn is_trusted(margin: f64, slack: f64, sign_only: bool) -> bool {
    (sign_only || slack < VALUE_SLACK) && margin.abs() > doubt(slack)
}

/// A fixed, irregular combination of the equations `r = Kβ + b − y` and `Σβ = 0`.
///
/// Checking it takes `O(n)`, where checking them one by one takes `O(n²)` (Freivalds' method).
pub struct Probe {
    /// The weights of the residuals. They sum to zero, so the bias drops out.
    weights: Vec<f64>,
    /// `K weights + 1`: the weights of the duals.
    image: Vec<f64>,
}

impl Probe {
    pub fn new(kernel: Kernel) -> Self {
        let irregular = |k: usize| (((k + 1) * (k + 1)) as f64).sin();
        let mean = (0..kernel.n).map(irregular).sum::<f64>() / kernel.n as f64;
        let weights: Vec<f64> = (0..kernel.n).map(|k| irregular(k) - mean).collect();
        let image = (0..kernel.n).map(|k| 1.0 + kernel.scale * dot(kernel.row(k), &weights));
        Self {
            image: image.collect(),
            weights,
        }
    }
}

/// What a sample's value stands for, and how it is bounded.
#[derive(Clone, Copy, PartialEq)]
pub enum Role {
    /// In the basis: its dual must stay in its box.
    Member,
    /// Outside the basis: its residual must keep the sign that its dual calls for.
    Resting,
    /// Left out of the fit, or on its way in or out: its residual is free.
    Released,
}

/// The duals and residuals of an optimum, in the units of the scaled kernel.
#[derive(Clone)]
pub struct State<'p> {
    pub values: Vec<f64>,
    pub floors: Vec<f64>,
    pub ceilings: Vec<f64>,
    pub signs: Vec<f64>,
    pub roles: Vec<Role>,
    /// `C`.
    pub bound: f64,
    /// The duals outside the basis. Members hold zero.
    held: Vec<f64>,
    probe: &'p Probe,
    /// The probe is `coefficients · values + constant`, and should be zero.
    coefficients: Vec<f64>,
    constant: f64,
    /// The size of the duals and of all their moves, which rounding is proportional to.
    mass: f64,
}

impl<'p> State<'p> {
    /// A solver's optimum, with the bias that puts the members on the margin.
    pub fn new(
        point: &Point,
        signs: &[f64],
        bound: f64,
        members: &[usize],
        probe: &'p Probe,
    ) -> Self {
        let (n, bias) = (signs.len(), -point.residuals[members[0]]);
        let mut state = Self {
            values: vec![0.0; n],
            floors: vec![0.0; n],
            ceilings: vec![0.0; n],
            signs: signs.to_vec(),
            roles: vec![Role::Resting; n],
            bound,
            held: vec![0.0; n],
            probe,
            coefficients: vec![0.0; n],
            constant: dot(&probe.weights, signs),
            mass: point.duals.iter().map(|dual| dual.abs()).sum(),
        };
        for k in 0..n {
            state.assign(k, Role::Resting, point.duals[k], point.residuals[k] + bias);
        }
        for &k in members {
            state.assign(k, Role::Member, point.duals[k], 0.0);
        }
        state
    }

    /// Becomes a copy of a state of the same problem, without allocating.
    #[inline(always)]
    pub fn copy_from(&mut self, other: &Self) {
        self.values.copy_from_slice(&other.values);
        self.floors.copy_from_slice(&other.floors);
        self.ceilings.copy_from_slice(&other.ceilings);
        self.signs.copy_from_slice(&other.signs);
        self.roles.copy_from_slice(&other.roles);
        self.held.copy_from_slice(&other.held);
        self.coefficients.copy_from_slice(&other.coefficients);
        (self.constant, self.mass) = (other.constant, other.mass);
    }

    #[inline(always)]
    pub fn dual(&self, k: usize) -> f64 {
        if self.roles[k] == Role::Member {
            -self.values[k]
        } else {
            self.held[k]
        }
    }

    #[inline(always)]
    pub fn residual(&self, k: usize) -> f64 {
        if self.roles[k] == Role::Member {
            0.0
        } else {
            self.values[k]
        }
    }

    /// The decision value of `k` times its label.
    #[inline(always)]
    pub fn margin(&self, k: usize) -> f64 {
        1.0 + self.signs[k] * self.residual(k)
    }

    #[inline(always)]
    pub fn limits(&self, k: usize) -> (f64, f64) {
        let end = self.signs[k] * self.bound;
        if end > 0.0 { (0.0, end) } else { (end, 0.0) }
    }

    /// Gives sample `k` a role, a dual and a residual.
    #[inline(always)]
    pub fn assign(&mut self, k: usize, role: Role, dual: f64, residual: f64) {
        let (lower, upper) = self.limits(k);
        let open = |is_open: bool| if is_open { f64::INFINITY } else { 0.0 };
        (self.floors[k], self.ceilings[k]) = match role {
            Role::Member => (-upper, -lower),
            Role::Resting => (-open(dual >= upper), open(dual <= lower)),
            Role::Released => (f64::NEG_INFINITY, f64::INFINITY),
        };
        let held;
        (self.values[k], held, self.coefficients[k]) = match role {
            Role::Member => (-dual, 0.0, self.probe.image[k]),
            _ => (residual, dual, self.probe.weights[k]),
        };
        self.constant -= self.probe.image[k] * (held - self.held[k]);
        (self.held[k], self.roles[k]) = (held, role);
    }

    /// Gives the other label to `k`, which is released and has a dual of zero.
    pub fn flip(&mut self, k: usize) {
        let change = -2.0 * self.signs[k];
        self.signs[k] += change;
        self.values[k] -= change;
        self.constant += self.probe.weights[k] * change;
    }

    /// Changes the dual of the released sample `j`, given its column of the tableau.
    #[inline(always)]
    pub fn advance(&mut self, j: usize, change: f64, column: &[f64]) {
        add_scaled(&mut self.values, change, column);
        self.held[j] += change;
        self.constant -= self.probe.image[j] * change;
        self.mass += change.abs();
    }

    /// How far the conditions may be off in a state that [`is_optimal`](Self::is_optimal).
    #[inline(always)]
    pub fn slack(&self) -> f64 {
        SLACK + MAGNIFICATION * f64::EPSILON * self.mass
    }

    /// How far a value may pass its bound without a pivot.
    #[inline(always)]
    pub fn overshoot(&self) -> f64 {
        OVERSHOOT * self.bound.min(1.0)
    }

    /// The probe at other `values`, which `moves` have led to. A move is a multiple of a sample's
    /// column: a residual for a member, and a change of its dual for any other sample.
    #[inline(always)]
    pub fn probe_at(&self, values: &[f64], moves: impl Iterator<Item = (usize, f64)>) -> f64 {
        let term = |(k, size): (usize, f64)| match self.roles[k] {
            Role::Member => size * self.probe.weights[k],
            _ => -size * self.probe.image[k],
        };
        dot(&self.coefficients, values) + self.constant + moves.map(term).sum::<f64>()
    }

    /// Whether the values keep their bounds and still agree with the kernel. NaN fails.
    #[inline(always)]
    pub fn is_optimal(&self) -> bool {
        let slack = self.slack();
        let bounds = self.floors.iter().zip(&self.ceilings);
        let excess = self
            .values
            .iter()
            .zip(bounds)
            .map(|(value, (floor, ceiling))| {
                let (under, over) = (floor - value, value - ceiling);
                if under > over { under } else { over }
            });
        maximum(excess) <= slack && self.probe_at(&self.values, std::iter::empty()).abs() <= slack
    }

    #[inline(always)]
    fn freedom(&self, k: usize) -> (bool, bool) {
        let ((lower, upper), dual) = (self.limits(k), self.dual(k));
        let (room, fitted) = (AT_BOUND * self.bound, self.roles[k] != Role::Released);
        (
            fitted & (upper - dual > room),
            fitted & (dual - lower > room),
        )
    }

    /// Whether the members alone leave the bias no freedom.
    #[inline(always)]
    pub fn pins_bias(&self, members: &[usize]) -> bool {
        let (mut up, mut down) = (false, false);
        members.iter().any(|&k| {
            let (rises, falls) = self.freedom(k);
            (up, down) = (up | rises, down | falls);
            up & down
        })
    }

    /// The addition to the bias that takes it to the middle of the optimal ones.
    pub fn bias_midpoint(&self) -> Option<f64> {
        bias_midpoint((0..self.values.len()).map(|k| {
            let (up, down) = self.freedom(k);
            (self.residual(k), up, down)
        }))
    }
}
