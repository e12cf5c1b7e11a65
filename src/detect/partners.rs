//! Whose row a mislabelled sample fits.

use rustc_hash::FxHashMap;

use crate::posterior::{Cell, Kind, Posterior, Role, Sheet, Verdict};

/// For each sample that is wrong in a label, another sample.
#[derive(Clone, Debug, PartialEq)]
pub struct Partners {
    /// The one that it was exchanged with.
    pub exchanged: Vec<Option<usize>>,
    /// The only one whose row it fits, if it is wrong in several labels.
    pub fitting: Vec<Option<usize>>,
}

/// The partners, given the `recorded` and the `believed` cells of each label. Beside those `known`
/// to be exchanged, two samples are partners if each is the only one with the other's error reversed.
pub fn partners(recorded: &[&[Cell]], believed: &[&[Cell]], known: &[Option<usize>]) -> Partners {
    let samples = known.len();
    let mut found = Partners {
        exchanged: vec![None; samples],
        fitting: vec![None; samples],
    };
    if recorded == believed {
        return found;
    }
    let rows = |columns: &[&[Cell]]| -> Vec<Vec<Cell>> {
        let row = |sample: usize| columns.iter().map(|cells| cells[sample]).collect();
        (0..samples).map(row).collect()
    };
    let (recorded, believed) = (rows(recorded), rows(believed));
    // The only sample with each record, and with each error.
    let (mut holders, mut errors) = (FxHashMap::default(), FxHashMap::default());
    for (sample, error) in recorded.iter().zip(&believed).enumerate() {
        (holders.entry(error.0).and_modify(|only| *only = None)).or_insert(Some(sample));
        (errors.entry(error).and_modify(|only| *only = None)).or_insert(Some(sample));
    }
    for (sample, (given, fitting)) in recorded.iter().zip(&believed).enumerate() {
        let wrong = given.iter().zip(fitting).filter(|(a, b)| a != b).count();
        let mirror = || errors[&(given, fitting)].and(*errors.get(&(fitting, given))?);
        if wrong > 0 {
            found.exchanged[sample] = known[sample].or_else(mirror);
        }
        if wrong > 1 {
            found.fitting[sample] = found.exchanged[sample].or_else(|| *holders.get(fitting)?);
        }
    }
    found
}

/// The partners by the model's verdicts on the labels, and its exchanges.
pub fn of_labels(sheet: &Sheet, posterior: &Posterior) -> Partners {
    let mut known = vec![None; posterior.samples.len()];
    for repair in posterior.repairs.iter().rev() {
        let tied = repair.alternatives.iter().chain([repair]);
        let plain = Kind::Exchange {
            in_any_order: false,
        };
        for &(sample, source) in tied.filter(|r| r.kind == plain).flat_map(|r| &r.sources) {
            known[sample] = Some(source);
        }
    }
    let (mut recorded, mut believed) = (Vec::new(), Vec::new());
    for (column, found) in sheet.columns.iter().zip(&posterior.columns) {
        let is_named =
            |sample: usize| found.cells[sample].judgement.verdict == Verdict::Mislabelled;
        let is_label = column.role == Role::Label || column.is_main;
        if is_label && (!column.optional || (0..known.len()).any(is_named)) {
            let rival = |sample: usize| found.cells[sample].rival.filter(|_| is_named(sample));
            recorded.push(&column.cells[..]);
            believed.push(Vec::from_iter(
                (0..known.len()).map(|s| rival(s).or(column.cells[s])),
            ));
        }
    }
    partners(
        &recorded,
        &Vec::from_iter(believed.iter().map(Vec::as_slice)),
        &known,
    )
}
