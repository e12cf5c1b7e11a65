//! The wrappers' joint vote on the training samples, kept in a form to which a gene can be added.
//!
//! Votes, log odds, squared distances and the kernel are all sums over genes, so trying a
//! candidate never revisits the genes already chosen.

use multiversion::multiversion;
use ndarray::{Array2, ArrayView2};

use super::classes::Classes;
use super::matrix::row;
use super::neighbours::{add_to_distances, neighbour_votes};
use super::settings::{Settings, Wrapper};
use super::votes::{Tally, Vote};
use super::wrappers::GeneModels;
use crate::error::Result;
use crate::svm::Solver;
use crate::threads::Job;

/// How the wrappers fared with one more gene.
struct Trial {
    gene: usize,
    tally: Tally,
    duals: Vec<f64>,
}

/// The wrappers, trained on the genes chosen so far.
pub(super) struct Committee<'a> {
    signs: &'a [f64],
    settings: &'a Settings,
    job: &'a Job,
    /// Candidates x samples.
    candidates: Array2<f64>,
    models: GeneModels,
    /// The sum of the genes' votes on each sample, and the sum of their sizes.
    votes: Vec<f64>,
    turnouts: Vec<f64>,
    log_odds: Vec<f64>,
    /// Infinite on the diagonal, so that no sample is its own neighbour.
    distances: Array2<f64>,
    kernel: Array2<f64>,
    /// The duals on the chosen genes, from which each candidate's fit starts.
    duals: Vec<f64>,
    solver: Solver<'a>,
    trial_kernel: Array2<f64>,
    /// The candidate that `trial_kernel` holds beside the chosen genes.
    in_trial_kernel: Option<usize>,
    /// The trials of this level that were within their bar.
    passed: Vec<Trial>,
    scratch: Vec<f64>,
    /// The vote on each sample that all the wrappers so far in the present trial share, if any.
    verdicts: Vec<Option<Vote>>,
}

impl<'a> Committee<'a> {
    /// Starts without genes. `x` holds the training samples and the candidate genes only.
    pub fn new(
        x: ArrayView2<f64>,
        signs: &'a [f64],
        settings: &'a Settings,
        job: &'a Job,
    ) -> Result<Self> {
        let n = signs.len();
        let models = GeneModels::fit(x, &Classes::of(x, signs)?)?;
        Ok(Self {
            signs,
            settings,
            job,
            candidates: x.t().as_standard_layout().into_owned(),
            votes: vec![0.0; n],
            turnouts: vec![0.0; n],
            log_odds: vec![models.prior_log_odds; n],
            models,
            distances: Array2::from_diag_elem(n, f64::INFINITY),
            kernel: Array2::zeros((n, n)),
            duals: vec![0.0; n],
            solver: Solver::within(job),
            trial_kernel: Array2::zeros((n, n)),
            in_trial_kernel: None,
            passed: Vec::new(),
            scratch: Vec::new(),
            verdicts: Vec::new(),
        })
    }

    /// The samples that weighted voting would miss: a cheap hint of a candidate's worth.
    pub fn promise(&self, gene: usize) -> usize {
        self.weighted_votes(gene)
            .filter(|&vote| vote != Vote::Right)
            .count()
    }

    /// The tally with `gene` added, or `None` if it is worse than `bar`.
    pub fn trial(&mut self, gene: usize, bar: Tally) -> Result<Option<Tally>> {
        self.verdicts.clear();
        let (wrappers, mut tally) = (&self.settings.wrappers, Tally::WORST);
        for wrapper in CHEAPEST_FIRST
            .into_iter()
            .filter(|wrapper| wrappers.contains(wrapper))
        {
            self.hear(wrapper, gene)?;
            let shared = |vote| {
                self.verdicts
                    .iter()
                    .filter(|&&all| all == Some(vote))
                    .count()
            };
            tally = Tally {
                missed: self.signs.len() - shared(Vote::Right),
                wrong: shared(Vote::Wrong),
            };
            // The wrappers still to come may save a sample from being wrong, but not from doubt.
            if tally.missed > bar.missed {
                return Ok(None);
            }
        }
        if tally > bar {
            return Ok(None);
        }
        let duals = self.solver.duals().to_vec();
        self.passed.push(Trial { gene, tally, duals });
        Ok(Some(tally))
    }

    /// Adds `genes`, of which there is at least one, and gives the tally of the enlarged set.
    pub fn add(&mut self, genes: &[usize]) -> Result<Tally> {
        let (&last, earlier) = genes.split_last().expect("a level adds a gene");
        for &gene in earlier {
            self.job.check()?;
            self.absorb(gene);
        }
        if self.passed.iter().all(|trial| trial.gene != last) {
            self.trial(last, Tally::WORST)?;
        }
        let mut passed = std::mem::take(&mut self.passed).into_iter();
        let trial = passed
            .find(|trial| trial.gene == last)
            .expect("no tally is worse than the worst");
        self.absorb(last);
        self.duals = trial.duals;
        Ok(trial.tally)
    }

    fn absorb(&mut self, gene: usize) {
        let (model, values) = (&self.models.genes[gene], row(self.candidates.view(), gene));
        for (i, &value) in values.iter().enumerate() {
            self.votes[i] += model.vote(value);
            self.turnouts[i] += model.vote(value).abs();
            self.log_odds[i] += model.log_odds(value);
        }
        add_to_distances(&mut self.distances, values);
        // The winner of a level is often the last whose SVM was fitted.
        if self.in_trial_kernel.take() != Some(gene) {
            extend_kernel(
                &mut self.trial_kernel,
                &self.kernel,
                values,
                &mut self.scratch,
            );
        }
        std::mem::swap(&mut self.kernel, &mut self.trial_kernel);
        self.passed.clear();
    }

    fn weighted_votes(&self, gene: usize) -> impl Iterator<Item = Vote> {
        let (model, values) = (&self.models.genes[gene], row(self.candidates.view(), gene));
        let samples = self
            .votes
            .iter()
            .zip(&self.turnouts)
            .zip(values)
            .zip(self.signs);
        samples.map(|(((sum, turnout), &value), &sign)| {
            let vote = model.vote(value);
            Vote::of(
                sum + vote,
                self.settings.min_strength * (turnout + vote.abs()),
                sign,
            )
        })
    }

    /// Takes in the votes of one wrapper with `gene` added.
    fn hear(&mut self, wrapper: Wrapper, gene: usize) -> Result<()> {
        let (model, values) = (&self.models.genes[gene], row(self.candidates.view(), gene));
        let scratch = &mut self.scratch;
        let decisions = match wrapper {
            Wrapper::WeightedVoting => {
                let mut verdicts = std::mem::take(&mut self.verdicts);
                join(&mut verdicts, self.weighted_votes(gene));
                self.verdicts = verdicts;
                return Ok(());
            }
            Wrapper::NaiveBayes => {
                let terms = self.log_odds.iter().zip(values);
                scratch.clear();
                scratch.extend(terms.map(|(sum, &value)| sum + model.log_odds(value)));
                scratch
            }
            Wrapper::Knn => {
                let distances = self.distances.view();
                neighbour_votes(scratch, distances, values, self.signs, self.settings.k)
            }
            Wrapper::Svm => {
                extend_kernel(&mut self.trial_kernel, &self.kernel, values, scratch);
                self.in_trial_kernel = Some(gene);
                let (kernel, c) = (self.trial_kernel.view(), self.settings.c);
                let fit = self.solver.refit(kernel, self.signs, c, &self.duals);
                self.job.check()?;
                fit.require_converged()?;
                self.solver.decisions()
            }
        };
        let samples = decisions.iter().zip(self.signs);
        join(
            &mut self.verdicts,
            samples.map(|(&decision, &sign)| Vote::of(decision, 0.0, sign)),
        );
        Ok(())
    }
}

const CHEAPEST_FIRST: [Wrapper; 4] = [
    Wrapper::WeightedVoting,
    Wrapper::NaiveBayes,
    Wrapper::Knn,
    Wrapper::Svm,
];

/// Keeps the verdicts that one more wrapper's `votes` share. The first wrapper's are all kept.
fn join(verdicts: &mut Vec<Option<Vote>>, votes: impl Iterator<Item = Vote>) {
    if verdicts.is_empty() {
        return verdicts.extend(votes.map(Some));
    }
    for (verdict, vote) in verdicts.iter_mut().zip(votes) {
        *verdict = verdict.filter(|&shared| shared == vote);
    }
}

/// `out = kernel + v vᵀ`, where `v` is `values` centred.
#[multiversion(targets("x86_64+avx512f+avx512dq+avx512vl", "x86_64+avx2"))]
fn extend_kernel(out: &mut Array2<f64>, kernel: &Array2<f64>, values: &[f64], v: &mut Vec<f64>) {
    let mean = values.iter().sum::<f64>() / values.len() as f64;
    v.clear();
    v.extend(values.iter().map(|value| value - mean));
    let out = out.as_slice_mut().expect("built row by row");
    for (i, (out, a)) in out.chunks_exact_mut(v.len()).zip(v.iter()).enumerate() {
        for ((out, old), b) in out.iter_mut().zip(row(kernel.view(), i)).zip(v.iter()) {
            *out = old + a * b;
        }
    }
}
