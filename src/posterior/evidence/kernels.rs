//! The bank of kernels. One eigendecomposition serves a view's whole family.

use ndarray::{Array1, Array2};

use crate::numeric::components::Components;
use crate::posterior::constants::Constants;

/// Kernels `K` on the same eigenvectors `U`, each as `(K + λI)⁻¹ = rest I + U diag(weights) Uᵀ`.
pub struct Family {
    /// Rows x components.
    pub vectors: Array2<f64>,
    /// Kernels x components.
    pub weights: Array2<f64>,
    pub rests: Vec<f64>,
    /// `log det (K + λI)`.
    pub log_determinants: Vec<f64>,
    /// The log prior weight of each of its kernels.
    pub log_prior: f64,
}

impl Family {
    /// The view's eigenvalues raised to each power and scaled to a mean of 1, with each noise.
    /// `free` is the number of dimensions, and the family as a whole has the prior `weight`.
    pub fn new(
        view: &Components,
        free: usize,
        weight: f64,
        powers: &[f64],
        constants: &Constants,
    ) -> Self {
        let others = free.saturating_sub(view.values.len()) as f64;
        let top = view.values.first().copied().unwrap_or(1.0);
        let other = if others > 0.0 {
            view.rest / others / top
        } else {
            0.0
        };
        let mut weights = Array2::zeros((0, view.values.len()));
        let (mut rests, mut log_determinants) = (Vec::new(), Vec::new());
        for &power in powers {
            let (values, other) = (
                view.values.mapv(|each| (each / top).powf(power)),
                other.powf(power),
            );
            let mean = ((values.sum() + others * other) / free as f64).max(f64::MIN_POSITIVE);
            for &noise in &constants.noises {
                let (spectrum, rest): (Array1<f64>, _) =
                    (&values / mean + noise, other / mean + noise);
                let row = spectrum.recip() - rest.recip();
                weights.push_row(row.view()).expect("the widths agree");
                rests.push(rest.recip());
                log_determinants.push(spectrum.ln().sum() + others * rest.ln());
            }
        }
        Self {
            vectors: view.vectors.clone(),
            log_prior: (weight / rests.len() as f64).ln(),
            weights,
            rests,
            log_determinants,
        }
    }
}
