//! A column against an earlier study that is trusted.
//!
//! A ridge classifier is learnt on the reference, with genes weighed by their F statistics.
//! Cross-validation gives each class's mean score `m`, in units of the scores' noise. The new
//! study's scores are then `shift + gain * m[class]` with Student's noise, and the three unknowns
//! are fitted without its labels. They are held near those of the reference as far as its samples
//! lie among the reference's, so a batch from the same platform needs no samples to learn them from.

use ndarray::{Array1, Array2, ArrayView1, ArrayView2, Axis};

use super::Tubes;
use crate::detect::Prepared;
use crate::error::Result;
use crate::numeric::gram::gram;
use crate::numeric::groups::members;
use crate::numeric::kernels::{largest, log_sum_exp, logistic, median};
use crate::numeric::linalg::{product, whitening};
use crate::posterior::{Cell, Sheet};
use crate::prepare::{Plan, Scale, Source, normalise};
use crate::threads::Job;

/// Genes that the studies must share, and that the classifier uses at most.
const GENES: (usize, usize) = (5, 1000);
/// The reference's samples that are used at most.
const MAX_SAMPLES: usize = 600;
const FOLDS: usize = 8;
/// The penalty, as a share of the kernel's mean diagonal.
const RIDGE: f64 = 0.2;
/// The least noise of a score, where its class has 1 and the others 0.
const LEAST_NOISE: f64 = 0.07;
/// Degrees of freedom of the scores' noise.
const TAIL: f64 = 30.0;
/// Classes can be told apart from this distance between their means, in units of noise.
const LEAST_GAP: f64 = 0.7;
/// A study is near if its samples lie at most this multiple of the usual squared distance from the
/// reference's classes. The shift's variance is the second number times the square of the excess.
const NEAR: (f64, f64) = (2.0, 3.0);
/// The standard deviation of the gain, in a study that is not near.
const GAIN: f64 = 0.4;
/// In a study that is near, the reference's noise counts as this many samples.
const PRIOR_SAMPLES: f64 = 30.0;
const PASSES: usize = 12;
/// The chances that a sample, and that a whole class, is not what its record says.
const STRAY: f64 = 0.05;
/// The log odds that the classifier carries over to a study that is not near.
const CARRIES_OVER: f64 = 1.5;
/// A class is plainly another from this log likelihood ratio, and so is a sample of the reference.
const PLAINLY: f64 = 3.0;
/// Enough to name codes that are exchanged throughout, and too little to be sure of it.
const TRUST: f64 = 7.5;

/// An earlier study that is trusted.
pub struct Reference<'a> {
    /// Its values, as they were published.
    pub source: Source<'a>,
    /// Their scale, if it is known.
    pub scale: Option<Scale>,
    /// The position of each shared gene in the study, and in the reference.
    pub genes: Vec<(usize, usize)>,
    /// Each shared column of the study, its number of classes, and the reference's cells.
    pub columns: Vec<(usize, usize, Vec<Cell>)>,
}

/// Whether the reference was used for a column, and if not, why.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Fit {
    /// It was.
    Used,
    /// The studies share too few genes.
    FewGenes,
    /// The reference cannot tell its own classes apart.
    NoSignal,
    /// What tells them apart does not split the new study as its classes do, either way round.
    Unlike,
}

impl Reference<'_> {
    pub(super) fn fits(&self, genes: usize, has: impl Fn(usize, usize) -> bool) -> bool {
        let (samples, own_genes) = self.source.dim();
        (self.genes.iter()).all(|&(new, old)| new < genes && old < own_genes)
            && self.columns.iter().all(|(column, classes, cells)| {
                has(*column, *classes)
                    && cells.len() == samples
                    && cells.iter().flatten().all(|class| class < classes)
            })
    }
}

pub(super) fn gather(
    reference: &Reference,
    study: &Prepared,
    tubes: &Tubes,
    sheet: &mut Sheet,
    job: &Job,
) -> Result<Vec<Fit>> {
    let plan = Plan::new(&reference.source, reference.scale, true, job)?;
    let mut values = Array2::zeros((reference.source.dim().0, plan.genes.len()));
    normalise(&reference.source, &plan, values.view_mut(), job)?;
    let kept = |&(new, old): &(usize, usize)| {
        let new = study.plan.genes.binary_search(&new).ok()?;
        Some((new, plan.genes.binary_search(&old).ok()?))
    };
    let (new_genes, old_genes): (Vec<_>, Vec<_>) = reference.genes.iter().filter_map(kept).unzip();
    if new_genes.len() < GENES.0 {
        return Ok(vec![Fit::FewGenes; reference.columns.len()]);
    }
    let new = levelled(
        &study.values,
        &(0..tubes.samples).collect::<Vec<_>>(),
        &new_genes,
    );
    let mut fits = Vec::new();
    for (column, classes, cells) in &reference.columns {
        let mut usable = vec![None; cells.len()];
        (plan.samples.iter()).for_each(|&sample| usable[sample] = cells[sample]);
        let groups = members(usable);
        let shared: Vec<usize> = (0..groups.len())
            .filter(|&at| !groups[at].is_empty())
            .collect();
        let most = (MAX_SAMPLES / shared.len().max(1)).max(2);
        let spaced = |class: usize| {
            groups[class]
                .iter()
                .step_by(groups[class].len().div_ceil(most))
        };
        let (samples, labels): (Vec<usize>, Vec<usize>) = (shared.iter().enumerate())
            .flat_map(|(label, &class)| spaced(class).map(move |&sample| (sample, label)))
            .unzip();
        let old = levelled(&values, &samples, &old_genes);
        let Some(learnt) = Learnt::new(old.view(), &labels, shared.len(), job)? else {
            fits.push(Fit::NoSignal);
            continue;
        };
        let cells = tubes.first(&sheet.columns[*column].cells);
        let recorded: Vec<Cell> =
            (cells.iter().map(|&cell| shared.binary_search(&cell?).ok())).collect();
        let scores = tubes.means(learnt.scores(new.view()).view());
        let distance = learnt.distance(new.view());
        // Ct values beside logs would look like codes that are exchanged throughout.
        let is_comparable = (study.plan.is_sign_known && plan.is_sign_known)
            || (study.plan.scale == plan.scale && distance <= NEAR.0);
        let of_shared = learnt.table(&scores, &recorded, distance);
        let Some(of_shared) = of_shared.filter(|_| is_comparable) else {
            fits.push(Fit::Unlike);
            continue;
        };
        // Nothing speaks for a class that the reference lacks, nor against one's own being so.
        let mut table = Array2::zeros((tubes.len(), *classes));
        for (tube, mut row) in table.outer_iter_mut().enumerate() {
            if recorded[tube].is_some() || cells[tube].is_none() {
                row.fill(recorded[tube].map_or(0.0, |own| of_shared[[tube, own]]));
                (shared.iter().zip(of_shared.row(tube))).for_each(|(&at, &entry)| row[at] = entry);
            }
        }
        // The prior of exchanged codes is spread over the pairs of classes.
        let pairs = (table.ncols() * (table.ncols() - 1) / 2).max(1) as f64;
        (sheet.columns[*column].known).push(tubes.known(&table, TRUST + pairs.ln(), true));
        fits.push(Fit::Used);
    }
    Ok(fits)
}

/// Some samples and genes, each sample less its mean: the studies differ in depth.
fn levelled(values: &Array2<f32>, samples: &[usize], genes: &[usize]) -> Array2<f32> {
    let shape = (samples.len(), genes.len());
    let mut part = Array2::from_shape_fn(shape, |(row, at)| values[[samples[row], genes[at]]]);
    for mut row in part.outer_iter_mut() {
        row -= row.mean().unwrap_or(0.0);
    }
    part
}

fn squared_distance(a: ArrayView1<f64>, b: ArrayView1<f64>) -> f64 {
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
        let genes = largest(&ratios.to_vec(), GENES.1);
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
}

/// What the reference teaches of one column.
struct Learnt {
    classifier: Classifier,
    /// Brings scores to units of their noise.
    whitener: Array2<f64>,
    /// Classes x scores.
    means: Array2<f64>,
    /// Classes x features, and the mean squared distance of a further sample from its own class's.
    centroids: Array2<f64>,
    usual_distance: f64,
    /// The chance that the table misleads about one sample.
    misleads: f64,
}

impl Learnt {
    /// Nothing, if the reference cannot tell any two classes apart. `labels` rise.
    fn new(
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
        for fold in 0..FOLDS {
            let (held, kept): (Vec<usize>, Vec<usize>) =
                (0..labels.len()).partition(|&row| row % FOLDS == fold && is_tested(row));
            if !held.is_empty() {
                let own: Vec<usize> = kept.iter().map(|&row| labels[row]).collect();
                let fitted = Classifier::new(x.select(Axis(0), &kept).view(), &own, classes, job)?;
                let tested = fitted.scores(x.select(Axis(0), &held).view());
                (held.iter().zip(tested.rows()))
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

        let features = classifier.features(x);
        let centroids = class_means(features.view(), labels, classes);
        let left_out = |row: usize| {
            let size = sizes[labels[row]] as f64;
            squared_distance(features.row(row), centroids.row(labels[row])) * (size + 1.0)
                / (size - 1.0)
        };
        let mut learnt = Self {
            means: product(means.view(), whitener.view()),
            usual_distance: median(
                (0..labels.len())
                    .filter(|&row| is_tested(row))
                    .map(left_out),
            ),
            misleads: 0.0,
            classifier,
            whitener,
            centroids,
        };
        let held_out = product(scores.view(), learnt.whitener.view());
        let is_wrong = |(row, &label): (ArrayView1<f64>, &usize)| {
            let logs = learnt.densities(row, 1.0, 1.0);
            logs.iter().any(|&other| other > logs[label] + PLAINLY)
        };
        let wrong = held_out
            .outer_iter()
            .zip(labels)
            .filter(|&each| is_wrong(each))
            .count();
        // Half of those are taken for wrong labels of the reference itself.
        learnt.misleads = (0.5 * wrong as f64 + 0.3) / (labels.len() as f64 + 20.0);
        let first = learnt.means.row(0);
        let is_apart = |mean| squared_distance(mean, first) > LEAST_GAP.powi(2);
        // Cross-validation of noise gives each class a low score of its own.
        let is_forwards = means.diag().sum() > means.sum() / classes as f64;
        Ok((is_forwards && learnt.means.outer_iter().any(is_apart)).then_some(learnt))
    }

    fn scores(&self, x: ArrayView2<f32>) -> Array2<f64> {
        product(self.classifier.scores(x).view(), self.whitener.view())
    }

    /// The samples' squared distance from the nearest class, over the usual one.
    fn distance(&self, x: ArrayView2<f32>) -> f64 {
        /// Stands for any great distance, and for one that is not known.
        const FAR: f64 = 1e6;
        let nearest = |row: ArrayView1<f64>| {
            let distances =
                (self.centroids.outer_iter()).map(|centroid| squared_distance(row, centroid));
            distances.fold(f64::INFINITY, f64::min)
        };
        let features = self.classifier.features(x);
        (median(features.outer_iter().map(nearest)) / self.usual_distance).min(FAR)
    }

    /// The scores sum to a constant, so they have one dimension fewer than there are classes.
    fn dimensions(&self) -> f64 {
        (self.means.nrows() - 1) as f64
    }

    /// Student's log density at a squared distance, but for a constant.
    fn density(&self, square: f64, variance: f64) -> f64 {
        let dimensions = self.dimensions();
        -0.5 * (dimensions * variance.ln()
            + (TAIL + dimensions) * (square / variance / TAIL).ln_1p())
    }

    /// The log density of a shifted score under each class.
    fn densities(&self, score: ArrayView1<f64>, gain: f64, variance: f64) -> Array1<f64> {
        let square = |mean: ArrayView1<f64>| {
            (score
                .iter()
                .zip(mean)
                .map(|(score, mean)| (score - gain * mean).powi(2)))
            .sum()
        };
        (self
            .means
            .outer_iter()
            .map(|mean| self.density(square(mean), variance)))
        .collect()
    }

    /// Samples x classes: log densities, each under the shift that the other samples give. The
    /// transfer is fitted by expectation and maximisation, from these shares of the classes.
    fn transferred(
        &self,
        scores: &Array2<f64>,
        shares: &Array1<f64>,
        distance: f64,
    ) -> Array2<f64> {
        let (samples, count) = (scores.nrows(), scores.nrows() as f64);
        let shift_variance = NEAR.1 * (distance - 1.0).max(0.1).powi(2);
        let mut expected = Array2::zeros(scores.dim()) + shares.dot(&self.means);
        let mut logs = Array2::zeros((samples, self.means.nrows()));
        let (mut gain, mut variance) = (1.0, 1.0);
        let prior_samples = if distance > NEAR.0 {
            0.0
        } else {
            PRIOR_SAMPLES
        };
        let spread = |x: &Array2<f64>| x.var_axis(Axis(0), 0.0).sum();
        if distance > NEAR.0 {
            let squares = self
                .means
                .map_axis(Axis(1), |mean| squared_distance(mean, expected.row(0)));
            gain = ((spread(scores) + 1.0) / (shares.dot(&squares) + 1.0))
                .sqrt()
                .clamp(0.3, 2.0);
        }
        for _ in 0..PASSES {
            let residuals = scores - &(&expected * gain);
            let sum = residuals.sum_axis(Axis(0));
            let others = count - 1.0 + variance / shift_variance;
            let shift = &sum / (others + 1.0);
            let mut squares = 0.0;
            for sample in 0..samples {
                let score = &scores.row(sample) - (&sum - &residuals.row(sample)) / others;
                let own = self.densities(score.view(), gain, variance * (1.0 + 1.0 / others));
                let total = log_sum_exp(own.iter().copied());
                let chances = own.mapv(|log| (log - total).exp());
                let shifted = &scores.row(sample) - &shift;
                for (mean, chance) in self.means.outer_iter().zip(&chances) {
                    let square = squared_distance(shifted.view(), (&mean * gain).view());
                    squares +=
                        chance * square * (TAIL + self.dimensions()) / (TAIL + square / variance);
                }
                expected.row_mut(sample).assign(&chances.dot(&self.means));
                logs.row_mut(sample).assign(&own);
            }
            variance =
                ((squares / self.dimensions() + prior_samples) / (count + prior_samples)).max(1.0);
            if distance > NEAR.0 {
                let centred = &expected - &(expected.sum_axis(Axis(0)) / count);
                let prior = variance / GAIN.powi(2);
                gain = (((&centred * scores).sum() + prior) / (count * spread(&expected) + prior))
                    .max(0.1);
            }
        }
        logs
    }

    /// Samples x classes, or nothing if the classifier does not carry over to the new study.
    fn table(&self, scores: &Array2<f64>, recorded: &[Cell], distance: f64) -> Option<Array2<f64>> {
        let classes = self.means.nrows();
        let mut groups = members(recorded.iter().copied());
        groups.resize(classes, Vec::new());
        let count = recorded.iter().flatten().count() as f64;
        if count == 0.0 {
            return None;
        }
        // Classes x classes: the log likelihood that a recorded class is, as a whole, each class.
        let as_classes = |logs: &Array2<f64>| {
            let any = logs.map_axis(Axis(1), |row| {
                log_sum_exp(row.iter().copied()) + (STRAY / classes as f64).ln()
            });
            Array2::from_shape_fn((classes, classes), |(class, other)| {
                let of = |&tube: &usize| {
                    log_sum_exp([(1.0 - STRAY).ln() + logs[[tube, other]], any[tube]])
                };
                groups[class].iter().map(of).sum::<f64>()
            })
        };
        let likelihood = |logs: &Array2<f64>| {
            let of = |(class, row): (usize, ArrayView1<f64>)| {
                let prior = |other| {
                    if other == class {
                        1.0 - STRAY
                    } else {
                        STRAY / self.dimensions()
                    }
                };
                log_sum_exp((0..classes).map(|other| row[other] + prior(other).ln()))
            };
            as_classes(logs)
                .outer_iter()
                .enumerate()
                .map(of)
                .sum::<f64>()
        };
        let shares = Array1::from_iter(groups.iter().map(|group| group.len() as f64 / count));
        let mirrored =
            (classes == 2 && shares.iter().all(|&share| share > 0.0)).then(|| 1.0 - &shares);
        let starts = [Some(shares), mirrored].into_iter().flatten();
        let fits = starts.map(|shares| self.transferred(scores, &shares, distance));
        let (likelihood, mut logs) =
            (fits.map(|logs| (likelihood(&logs), logs))).max_by(|a, b| a.0.total_cmp(&b.0))?;

        let mut is_disputed = vec![false; classes];
        let mut misleads = self.misleads;
        if distance > NEAR.0 {
            let odds = CARRIES_OVER + likelihood - self.unsplit(scores, recorded);
            if odds.is_nan() || odds < 0.0 {
                return None;
            }
            misleads += 0.1 * logistic(-odds);
            // Studies may draw the line between two classes differently. Only a class that trades
            // places with another is an accident.
            let totals = as_classes(&logs);
            let taken_for = |class: usize| {
                let best =
                    (0..classes).max_by(|&a, &b| totals[[class, a]].total_cmp(&totals[[class, b]]));
                best.filter(|&other| totals[[class, other]] > totals[[class, class]])
                    .unwrap_or(class)
            };
            (0..classes)
                .for_each(|class| is_disputed[class] = taken_for(taken_for(class)) != class);
        }
        for (mut row, cell) in logs.outer_iter_mut().zip(recorded) {
            let top = row.fold(f64::NEG_INFINITY, |top, &log| top.max(log));
            match cell.is_some_and(|class| is_disputed[class]) || !top.is_finite() {
                true => row.fill(0.0),
                false => row.mapv_inplace(|log| ((log - top).exp() + misleads).ln()),
            }
        }
        Some(logs)
    }

    /// The log likelihood of the recorded samples' scores if they are one cloud, each given the rest.
    fn unsplit(&self, scores: &Array2<f64>, recorded: &[Cell]) -> f64 {
        let count = scores.nrows() as f64;
        let centre = scores.sum_axis(Axis(0)) / count;
        let squares = scores.map_axis(Axis(1), |row| squared_distance(row, centre.view()));
        let widening = count / (count - 1.0);
        let variance = (squares.sum() / (self.dimensions() * count)).max(1.0) * widening;
        let squares = squares.iter().zip(recorded).filter(|each| each.1.is_some());
        squares
            .map(|(square, _)| self.density(square * widening.powi(2), variance))
            .sum()
    }
}
