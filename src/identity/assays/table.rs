//! An assay's table of pairs, from scores or from genotypes.

use ndarray::{Array1, Array2, ArrayView1, ArrayView2, Axis};
use rayon::prelude::*;

use super::link::Link;
use crate::identity::genotypes::{CLEAR, MATCH};
use crate::numeric::kernels::{centre_and_spread, log_sum_exp, median, ranked};
use crate::posterior::{Cell, Pairs};

/// Each sample lists this many entries beside its own.
const LISTED: usize = 64;
/// Degrees of freedom of the Student distribution of how well true entries match.
const TAIL: f64 = 6.0;
/// The log odds from which an entry's best row is named as its owner.
const SURE_MARGIN: f64 = 2.2;
/// The log of the chance that an entry looks wholly unrelated to its own sample.
const FLOOR: f32 = -14.0;

/// `scores` are entries x rows, and log likelihoods but for a constant of each entry. Entry `k`
/// bears the name of row `paired[k]`, and `tubes` are the samples of each row.
pub fn of_scores(
    mut scores: Array2<f32>,
    paired: &[usize],
    tubes: &[Vec<usize>],
    count: usize,
) -> Link {
    let log_rows = (tubes.len() as f64).ln();
    let summary = |(scores, &own): (ArrayView1<f32>, &usize)| {
        let without = |row: usize| {
            let others = scores
                .iter()
                .enumerate()
                .filter(move |&(other, _)| other != row);
            log_sum_exp(others.map(|(_, &score)| f64::from(score)))
        };
        let (mean, spread) = (scores.mean().unwrap_or(0.0), scores.std(0.0).max(1e-6));
        let (rival, best) = (best_but(scores, own), best_but(scores, usize::MAX));
        Summary {
            best,
            margin: f64::from(scores[best]) - without(best),
            others: without(own),
            standard: [own, rival].map(|row| f64::from((scores[row] - mean) / spread)),
        }
    };
    let rows = scores.outer_iter().into_par_iter().zip(paired);
    let summaries: Vec<Summary> = rows.map(summary).collect();
    // A stranger's entry is as likely as one is with the other samples. Where entries usually match
    // one sample far better than the rest, one that does not is likelier still to be a stranger's.
    let (usual, spread) = centre_and_spread(&Vec::from_iter(summaries.iter().map(|s| s.margin)));
    for (mut scores, summary) in scores.outer_iter_mut().zip(&summaries) {
        let shortfall = (usual - summary.margin).max(0.0) / spread.max(1.0);
        let surprise = 0.5 * (TAIL + 1.0) * ((shortfall.powi(2) / TAIL).ln_1p() - 1.0);
        let stranger = summary.others - log_rows + (surprise - summary.margin.max(0.0)).max(0.0);
        scores.mapv_inplace(|score| (score - stranger as f32).max(FLOOR));
    }
    let mut link = tabulate(scores.view(), paired, tubes, count);
    // What true entries usually score shows whether the best row is a match or only the least bad.
    let usual = median(summaries.iter().map(|summary| summary.standard[0]));
    let clear = 0.5 * (usual + (2.0 * log_rows).sqrt()).min(1.6 * usual);
    for (summary, &own) in summaries.iter().zip(paired) {
        let is_clear =
            summary.best != own && summary.margin > SURE_MARGIN && summary.standard[1] > clear;
        link.owners[tubes[own][0]] = is_clear.then_some(tubes[summary.best][0]);
        link.matches[tubes[own][0]] = Some(summary.standard);
    }
    link
}

/// One entry's scores.
struct Summary {
    /// Its best row, and the log odds of that against all others.
    best: usize,
    margin: f64,
    /// The log of the sum of its likelihoods with the rows that are not its own.
    others: f64,
    /// Its scores with its own row and the best other, in standard deviations.
    standard: [f64; 2],
}

fn best_but(scores: ArrayView1<f32>, own: usize) -> usize {
    let others = (0..scores.len()).filter(|&row| row != own);
    others
        .max_by(|&a, &b| scores[a].total_cmp(&scores[b]))
        .unwrap_or(own)
}

/// `ratios` are DNA samples x samples, with 0 where two were not compared, and `entries` the DNA
/// that each row should have.
pub fn of_genotypes(ratios: ArrayView2<f32>, entries: &[Cell], tubes: &[Vec<usize>]) -> Link {
    let paired = Vec::from_iter((0..tubes.len()).filter(|&row| entries[row].is_some()));
    let mut table = Array2::zeros((paired.len(), tubes.len()));
    for (mut out, tube) in table.columns_mut().into_iter().zip(tubes) {
        let own = ratios.select(Axis(1), tube).sum_axis(Axis(1));
        // A genotype that several DNA samples have tells them apart from the rest only.
        let most = match own.iter().filter(|&&ratio| ratio >= MATCH).count() {
            0 | 1 => CLEAR,
            matches => (own.len() as f32 / matches as f32).ln(),
        };
        let claimed = entries.iter().flatten();
        out.assign(&Array1::from_iter(
            claimed.map(|&entry| own[entry].clamp(-CLEAR, most)),
        ));
    }
    let mut link = tabulate(table.view(), &paired, tubes, ratios.ncols());
    link.pairs.is_known = true;
    for (ratios, &own) in table.outer_iter().zip(&paired) {
        let (name, best) = (tubes[own][0], best_but(ratios, own));
        link.owners[name] = (ratios[best] >= MATCH).then_some(tubes[best][0]);
        link.matches[name] = Some([ratios[own], ratios[best]].map(f64::from));
    }
    link
}

/// The short lists of a table of entries x rows. What is not listed has the median of the rest.
fn tabulate(ratios: ArrayView2<f32>, paired: &[usize], tubes: &[Vec<usize>], count: usize) -> Link {
    let mut link = Link {
        pairs: Pairs {
            listed: vec![Vec::new(); count],
            unlisted: vec![0.0; count],
            is_known: false,
        },
        cells: vec![None; count],
        owners: vec![None; count],
        matches: vec![None; count],
    };
    for (row, tube) in tubes.iter().enumerate() {
        let own = paired.binary_search(&row).ok();
        let column = Vec::from_iter(ratios.column(row).iter().map(|&ratio| f64::from(ratio)));
        let mut best = ranked(&column, LISTED);
        let lowest = best.last().map_or(0.0, |&entry| column[entry]);
        let rest = median(column.iter().copied().filter(|&ratio| ratio <= lowest)).min(0.0);
        best.retain(|&entry| Some(entry) != own && column[entry] != rest);
        let listed = best.into_iter().chain(own);
        link.pairs.listed[tube[0]] = listed
            .map(|at| (tubes[paired[at]][0], column[at] as f32))
            .collect();
        link.pairs.unlisted[tube[0]] = rest as f32;
        tube.iter()
            .for_each(|&sample| link.cells[sample] = own.map(|_| sample));
    }
    link
}
