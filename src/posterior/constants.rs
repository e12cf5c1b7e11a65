//! The hand-set statistical constants of the model.

/// The model's constants. `benches/ablation.py` measures what each is worth.
#[derive(Clone, Debug, PartialEq)]
pub struct Constants {
    /// Each gene is clipped at this many standard deviations, so that one wild value cannot decide.
    pub clip: f64,
    /// Kernels are built on this many of the most variable genes, as signals differ in breadth.
    pub view_sizes: Vec<usize>,
    /// Eigenvalues are raised to these powers, as a label often follows the first components.
    pub powers: Vec<f64>,
    /// The ridges, from a label that expression determines to one that it hints at.
    pub noises: Vec<f64>,
    /// Median variances added to a gene's own before it is scaled, so that quiet noise stays quiet.
    pub variance_floor: f64,
    /// The prior weight of the genes that are chosen by label, which can flatter it.
    pub chosen_genes: f64,
    /// How much the kernels are pooled, for each dimension. Unpooled, the one that happens to suit
    /// a wrong sheet would decide alone.
    pub pooling: f64,
    /// Multiplies the evidence on two classes, which pooling and tails leave too cautious. More
    /// classes share it, as they leave a sheet more ways to fit by chance.
    pub boost: f64,
    /// Samples' worth of belief that classes which look tight are tight. It matters in small studies.
    pub prior_samples: f64,
    /// Degrees of freedom of a sample's Student tails, as real samples can be atypical.
    pub tail: f64,
    /// The probability that two classes do not differ, and that a split which nearly matches them
    /// is due to a factor that nobody recorded.
    pub coincidence: f64,
    /// Exchanges in a careful study, for each square root of its samples. Larger studies have more
    /// tubes to confuse, and better ways to keep them apart.
    pub exchange_rate: f64,
    /// Wrong cells for each sample, in one column of a careful study.
    pub slip_rate: f64,
    /// What each sample adds to the probability that a study is careless, and has its error rate learnt.
    pub careless: f64,
    /// The error rate that is expected of those.
    pub careless_rate: f64,
}

impl Default for Constants {
    fn default() -> Self {
        Self {
            clip: 1.7,
            view_sizes: vec![10, 100, 1000],
            powers: vec![1.0, 2.0, 4.0],
            noises: vec![0.01, 0.04, 0.25],
            variance_floor: 3.0,
            chosen_genes: 0.12,
            pooling: 0.06,
            boost: 1.38,
            prior_samples: 6.0,
            tail: 5.0,
            coincidence: 0.012,
            exchange_rate: 0.011,
            slip_rate: 0.0005,
            careless: 0.0004,
            careless_rate: 0.11,
        }
    }
}
