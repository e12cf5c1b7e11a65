//! An assay's table of pairs, from scores or from genotypes.

use ndarray::{Array1, Array2, ArrayView2, Axis};

use super::link::Link;
use crate::identity::calibration::{Calibration, Claim};
use crate::identity::genotypes::{CLEAR, MATCH};
use crate::identity::markers::spaced;
use crate::numeric::kernels::{centre_and_spread, largest};
use crate::posterior::{Cell, Pairs};

/// Each sample lists this many entries beside its own.
const LISTED: usize = 24;
/// Recorded pairs that calibrate the scores, and entries whose strangers standardise them.
const CLAIMS: usize = 512;
const STANDARDISING: usize = 64;

/// `scores` are entries x rows. Entry `k` bears the name of row `paired[k]`, and `tubes` are the
/// samples of each row.
pub fn of_scores(
    mut scores: Array2<f32>,
    paired: &[usize],
    tubes: &[Vec<usize>],
    count: usize,
) -> Link {
    // What an entry or a sample has with everyone says nothing of whose it is.
    for axis in [Axis(0), Axis(1)] {
        scores -= &scores
            .mean_axis(axis)
            .expect("there are pairs")
            .insert_axis(axis);
    }
    let entries = Vec::from_iter(0..paired.len());
    let strangers = spaced(&entries, STANDARDISING).flat_map(|&entry| {
        let row = scores.row(entry).into_iter().enumerate();
        row.filter(move |&(row, _)| row != paired[entry])
            .map(|(_, &score)| f64::from(score))
    });
    let strangers = Vec::from_iter(strangers);
    let centre = centre_and_spread(&strangers).0;
    let squares = strangers.iter().map(|score| (score - centre).powi(2));
    let spread = (squares.sum::<f64>() / strangers.len() as f64)
        .sqrt()
        .max(1e-6);
    scores.mapv_inplace(|score| (score - centre as f32) / spread as f32);
    let claim = |&entry: &usize| Claim {
        score: scores[(entry, paired[entry])],
        clarity: 1.0,
        weight: 1.0,
    };
    let claims = Vec::from_iter(spaced(&entries, CLAIMS).map(claim));
    let calibration = Calibration::new(&claims, strangers.len());
    let ratio = |score: f32| calibration.log_ratio(score, 1.0);
    tabulate(scores.view(), ratio, |_| ratio(0.0), paired, tubes, count)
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
    let unlisted = |row: usize| {
        let is_different = table.column(row).into_iter().filter(|&&ratio| ratio < 0.0);
        -CLEAR * f32::from(2 * is_different.count() > paired.len())
    };
    let mut link = tabulate(
        table.view(),
        |ratio| ratio,
        unlisted,
        &paired,
        tubes,
        ratios.ncols(),
    );
    link.pairs.is_known = true;
    link
}

fn tabulate(
    scores: ArrayView2<f32>,
    ratio: impl Fn(f32) -> f32,
    unlisted: impl Fn(usize) -> f32,
    paired: &[usize],
    tubes: &[Vec<usize>],
    count: usize,
) -> Link {
    let mut link = Link {
        table: Array2::zeros((count, count + 1)),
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
        let (own, rest) = (paired.binary_search(&row).ok(), unlisted(row));
        let column = Vec::from_iter(scores.column(row).iter().map(|&score| f64::from(score)));
        let others = largest(&column, LISTED)
            .into_iter()
            .filter(|&entry| Some(entry) != own);
        let ratios = others
            .chain(own)
            .map(|entry| (entry, ratio(scores[(entry, row)])));
        let ratios = ratios.filter(|&(entry, ratio)| Some(entry) == own || ratio != rest);
        link.pairs.listed[tube[0]] = ratios
            .map(|(at, ratio)| (tubes[paired[at]][0], ratio))
            .collect();
        link.pairs.unlisted[tube[0]] = rest;
        tube.iter()
            .for_each(|&sample| link.cells[sample] = own.map(|_| sample));
    }
    for (scores, &own) in scores.outer_iter().zip(paired) {
        let name = tubes[own][0];
        for (tube, &score) in tubes.iter().zip(scores) {
            link.table[(tube[0], name)] = ratio(score);
        }
        let others = scores.iter().enumerate().filter(|&(row, _)| row != own);
        let (best, &top) = others
            .max_by(|a, b| a.1.total_cmp(b.1))
            .unwrap_or((own, &0.0));
        let is_clear = top > scores[own] && ratio(top) > (tubes.len() as f32).ln();
        link.owners[name] = is_clear.then_some(tubes[best][0]);
        link.matches[name] = Some([scores[own], top].map(f64::from));
    }
    link
}
