//! Every hand-set statistical constant of the model.

/// The model's constants. `benches/ablation.py` measures what each is worth.
#[derive(Clone, Debug)]
#[cfg_attr(feature = "python", derive(pyo3::FromPyObject))]
pub struct Constants {
    pub clip: f64,
    pub view_sizes: Vec<usize>,
    pub powers: Vec<f64>,
    pub noises: Vec<f64>,
    pub variance_floor: f64,
    pub chosen_genes: f64,
    pub pooling: f64,
    pub prior_samples: f64,
    pub tail: f64,
    pub boost: f64,
    pub alike: f64,
    pub exchange_rate: f64,
    pub slip_rate: f64,
    pub careless: f64,
    pub hidden_factor: f64,
    pub extra: Vec<f64>,
}

impl Default for Constants {
    fn default() -> Self {
        Self {
            clip: 1.7,
            view_sizes: vec![10, 100, 1000],
            powers: vec![1.0, 2.0, 4.0],
            noises: vec![0.005, 0.05, 0.5],
            variance_floor: 2.0,
            chosen_genes: 0.02,
            pooling: 0.03,
            prior_samples: 2.0,
            tail: 7.0,
            boost: 1.25,
            alike: 0.02,
            exchange_rate: 0.05,
            slip_rate: 0.002,
            careless: 0.006,
            hidden_factor: 0.05,
            extra: vec![
                0.5, 1.0, 1.0, 0.1, 0.003, -1.36, 3.0, 1.0, 0.0, 4.0, 1.7, 2.4, 0.7, 1.8, 0.0, 0.7, 0.5, 0.5,
            ],
        }
    }
}
