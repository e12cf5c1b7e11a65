//! What a reference teaches of one column.
//!
//! A ridge classifier is learnt on it, with genes weighed by their F statistics. Cross-validation
//! gives each class's mean score, in units of the scores' noise, and how far a further sample lies
//! from its class.

use ndarray::{Array1, Array2, ArrayView1, ArrayView2, Axis};

use crate::error::Result;
use crate::numeric::gram::gram;
use crate::numeric::groups::members;
use crate::numeric::kernels::{centre_and_spread, largest, median};
use crate::numeric::linalg::{product, whitening};
use crate::threads::Job;

/// The genes that the classifier uses at most.
const GENES: usize = 1000;
const FOLDS: usize = 8;
/// The penalty, as a share of the kernel's mean diagonal.
const RIDGE: f64 = 0.2;
/// The least noise of a score, where its class has 1 and the others 0.
const LEAST_NOISE: f64 = 0.07;
/// Classes can be told apart from this distance between their means, in units of noise.
const LEAST_GAP: f64 = 0.7;
/// A sample or a class is plainly another from this log likelihood ratio.
pub const PLAINLY: f64 = 3.0;
/// The usual distance in all classes counts as this many samples of each.
const POOLED_SAMPLES: f64 = 5.0;
/// A batch lies beyond the reference only by what exceeds this many standard errors.
const BY_CHANCE: f64 = 1.5;

pub fn squared_distance(a: ArrayView1<f64>, b: ArrayView1<f64>) -> f64 {
    a.iter().zip(b).map(|(a, b)| (a - b).powi(2)).sum()
}

/// Classes x columns: the mean of the rows of each class.
fn class_means<T: Copy + Into<f64>>(
    x: ArrayView2<T>,
    labels: &[usize],
    classes: usize,
) -> Array2<f64> {
    let mut means = Array2::zeros((classes, x.ncols()));
    for (label, rows) in members(labels.iter().copied().map(Some)).iter().enumerate() {
        for &row in rows {
            let add = |mean: &mut f64, &value: &T| *mean += value.into() / rows.len() as f64;
            means.row_mut(label).zip_mut_with(&x.row(row), add);
        }
    }
    means
}

/// A ridge regression of each class's indicator on the genes that differ most.
struct Classifier {
    genes: Vec<usize>,
    centre: Array1<f64>,
    /// What each of those genes is multiplied by.
    scales: Array1<f64>,
    /// Those genes x classes.
    weights: Array2<f64>,
    /// Classes x those genes.
    centroids: Array2<f64>,
}

impl Classifier {
    fn new(x: ArrayView2<f32>, labels: &[usize], classes: usize, job: &Job) -> Result<Self> {
        let means = class_means(x, labels, classes);
        let mut within = Array1::<f64>::zeros(x.ncols());
        for (row, &label) in x.outer_iter().zip(labels) {
            ndarray::azip!((sum in &mut within, &value in row, &mean in means.row(label))
                *sum += (f64::from(value) - mean).powi(2) / labels.len() as f64);
        }
        let between = means.var_axis(Axis(0), 0.0);
        let total = &within + &between;
        let usual = median(total.iter().copied()).max(f64::MIN_POSITIVE.sqrt());
        let ratios = &between / (within + 0.3 * usual);
        let genes = largest(&ratios.to_vec(), GENES);
        let mean_of = |gene: usize| labels.iter().map(|&at| means[[at, gene]]).sum::<f64>();
        let mut classifier = Self {
            centre: (genes
                .iter()
                .map(|&gene| mean_of(gene) / labels.len() as f64))
            .collect(),
            scales: (genes
                .iter()
                .map(|&gene| (ratios[gene] / (total[gene] + usual)).sqrt()))
            .collect(),
            weights: Array2::zeros((0, 0)),
            centroids: Array2::zeros((0, 0)),
            genes,
        };
        let features = classifier.features(x);
        let mut kernel = job.install(|| gram(features.view(), job))?;
        let penalty = RIDGE * kernel.diag().mean().unwrap_or(0.0) / (classes - 1) as f64;
        kernel.diag_mut().mapv_inplace(|entry| entry + penalty);
        let root = whitening(kernel, 1e-12);
        let is_own = |(row, class): (usize, usize)| f64::from(labels[row] == class);
        let targets = Array2::from_shape_fn((labels.len(), classes), is_own);
        let duals = product(root.view(), product(root.t(), targets.view()).view());
        classifier.weights = product(features.t(), duals.view());
        classifier.centroids = class_means(features.view(), labels, classes);
        Ok(classifier)
    }

    fn features(&self, x: ArrayView2<f32>) -> Array2<f64> {
        Array2::from_shape_fn((x.nrows(), self.genes.len()), |(row, at)| {
            (f64::from(x[[row, self.genes[at]]]) - self.centre[at]) * self.scales[at]
        })
    }

    fn scores(&self, x: ArrayView2<f32>) -> Array2<f64> {
        product(self.features(x).view(), self.weights.view())
    }

    /// Each sample's nearest class, and the log of its squared distance from it.
    fn nearest(&self, x: ArrayView2<f32>) -> Vec<(usize, f64)> {
        let nearest = |row: ArrayView1<f64>| {
            let centroids = self.centroids.outer_iter();
            let logs = centroids.map(|centroid| squared_distance(row, centroid).ln());
            logs.enumerate().min_by(|a, b| a.1.total_cmp(&b.1))
        };
        self.features(x).outer_iter().filter_map(nearest).collect()
    }
}

/// The classifier, with what cross-validation says of it.
pub struct Learnt {
    classifier: Classifier,
    /// Brings scores to units of their noise.
    whitener: Array2<f64>,
    /// Classes x scores.
    pub means: Array2<f64>,
    /// The usual log squared distance of a further sample from each class, and its spread.
    usual: Vec<f64>,
    spread: f64,
    /// The chance that the table misleads about one sample.
    pub misleads: f64,
}

impl Learnt {
    /// Nothing, if the reference cannot tell any two classes apart. `labels` rise.
    pub fn new(
        x: ArrayView2<f32>,
        labels: &[usize],
        classes: usize,
        job: &Job,
    ) -> Result<Option<Self>> {
        if classes < 2 {
            return Ok(None);
        }
        let classifier = Classifier::new(x, labels, classes, job)?;
        let mut scores = classifier.scores(x);
        let sizes: Vec<usize> = (members(labels.iter().copied().map(Some))
            .iter()
            .map(Vec::len))
        .collect();
        let is_tested = |row: usize| sizes[labels[row]] > 1;
        let mut distances = Vec::new();
        for fold in 0..FOLDS {
            let (held, kept): (Vec<usize>, Vec<usize>) =
                (0..labels.len()).partition(|&row| row % FOLDS == fold && is_tested(row));
            if !held.is_empty() {
                let own: Vec<usize> = kept.iter().map(|&row| labels[row]).collect();
                let fitted = Classifier::new(x.select(Axis(0), &kept).view(), &own, classes, job)?;
                let tested = x.select(Axis(0), &held);
                distances.extend(fitted.nearest(tested.view()));
                (held.iter().zip(fitted.scores(tested.view()).rows()))
                    .for_each(|(&at, row)| scores.row_mut(at).assign(&row));
            }
        }
        let means = class_means(scores.view(), labels, classes);
        let residuals = &scores - &means.select(Axis(0), labels);
        let freedom = (labels.len() - classes) as f64;
        let mut noise = product(residuals.t(), residuals.view()) / freedom.max(1.0);
        // With few samples to a class, the noise is taken to be alike in every direction.
        let (even, doubt) = (
            noise.diag().sum() / (classes - 1) as f64,
            classes as f64 / (classes as f64 + freedom),
        );
        noise *= 1.0 - doubt;
        (noise.diag_mut()).mapv_inplace(|entry| entry + doubt * even + 2.0 * LEAST_NOISE.powi(2));
        let whitener = whitening(noise, 1e-12);

        let pooled = median(distances.iter().map(|each| each.1));
        let of_class = |class: usize| {
            let own = distances.iter().filter(|each| each.0 == class);
            match own.clone().count() as f64 {
                0.0 => pooled,
                count => {
                    let weight = count / (count + POOLED_SAMPLES);
                    pooled + weight * (median(own.map(|each| each.1)) - pooled)
                }
            }
        };
        let usual = Vec::from_iter((0..classes).map(of_class));
        let excess = Vec::from_iter(distances.iter().map(|&(class, log)| log - usual[class]));

        let [held_out, centres] = [&scores, &means].map(|x| product(x.view(), whitener.view()));
        let is_wrong = |&(row, &label): &(ArrayView1<f64>, &usize)| {
            let own = squared_distance(row, centres.row(label));
            (centres.outer_iter()).any(|other| own - squared_distance(row, other) > 2.0 * PLAINLY)
        };
        let wrong = held_out.outer_iter().zip(labels).filter(is_wrong).count();
        let is_apart = |mean| squared_distance(mean, centres.row(0)) > LEAST_GAP.powi(2);
        // Cross-validation of noise gives each class a low score of its own.
        let is_forwards = means.diag().sum() > means.sum() / classes as f64;
        let has_signal = is_forwards && centres.outer_iter().any(is_apart);
        Ok(has_signal.then(|| Self {
            // Half of those are taken for wrong labels of the reference itself.
            misleads: (0.5 * wrong as f64 + 0.3) / (labels.len() as f64 + 20.0),
            spread: centre_and_spread(&excess).1,
            means: centres,
            classifier,
            whitener,
            usual,
        }))
    }

    /// Samples x scores, in units of their noise.
    pub fn scores(&self, x: ArrayView2<f32>) -> Array2<f64> {
        product(self.classifier.scores(x).view(), self.whitener.view())
    }

    /// These rows' squared distance from the nearest class, over the usual one. What chance would
    /// give so few samples does not count.
    pub fn distance(&self, x: ArrayView2<f32>, rows: &[usize]) -> f64 {
        /// Stands for any great distance, and for one that is not known.
        const FAR: f64 = 1e6;
        let nearest = self.classifier.nearest(x);
        let excess = median(
            rows.iter()
                .map(|&row| nearest[row].1 - self.usual[nearest[row].0]),
        );
        let by_chance = BY_CHANCE * self.spread / (rows.len() as f64).sqrt();
        (excess - by_chance).exp().min(FAR)
    }
}
