//! What happened, as repairs that name the caller's samples.

use std::collections::BTreeMap;

use super::errors::event::{Accident, Extent};
use super::inference::decision::{Account, Decision, tied};
use super::inference::state::Sheets;
use super::tubes::Tubes;
use crate::numeric::groups::{codes, linked, members};
use crate::numeric::kernels::ranked;
use crate::numeric::rows::squared_distance;
use crate::posterior::sheet::Cell;

/// A repair is listed when one of its samples is this probably wrong.
pub const WORTH_A_LOOK: f64 = 0.2;
/// Alternatives listed for a repair, at most.
const ALTERNATIVES: usize = 5;

/// The accident behind a repair. A sample stands for its whole tube.
#[derive(Clone, Debug, PartialEq)]
pub enum Kind {
    /// Two tubes, or a short cycle of them. With `in_any_order`, several pairs between the same two
    /// records, of which the data cannot say who went with whom.
    Exchange {
        /// See above.
        in_any_order: bool,
    },
    /// One cell.
    Relabel,
    /// Each record in a stretch stands `by` places further on than its sample.
    Shift {
        /// See above.
        by: isize,
    },
    /// A stretch was entered backwards.
    Reversal,
    /// A plate was turned round. Holds its position in [`Sheet::turns`](super::sheet::Sheet::turns).
    Turn(usize),
    /// Two codes were exchanged.
    Recode,
}

/// Where an accident that moves many rows lies.
#[derive(Clone, Debug, PartialEq)]
pub enum Place {
    /// The position of an order, and the first and last sample of the stretch in it.
    Stretch(usize, usize, usize),
    /// The position of a batch column, and a sample of that batch.
    Batch(usize, usize),
    /// The position of a subject column, and a sample of that subject.
    Subject(usize, usize),
}

/// A change to the sheet that the data call for.
#[derive(Clone, Debug, PartialEq)]
pub struct Repair {
    /// The accident.
    pub kind: Kind,
    /// Its extent, unless that is plain from the kind.
    pub place: Option<Place>,
    /// The columns that it struck.
    pub columns: Vec<usize>,
    /// Each sample that moved, and the one under whose name its record stands.
    pub sources: Vec<(usize, usize)>,
    /// A column, a sample and its true cell, for every cell that changes. The cell is `None` for a
    /// number, or a level that has no single code.
    pub changes: Vec<(usize, usize, Cell)>,
    /// That this accident happened. For a stretch, its ends may be a row or two off.
    pub probability: f64,
    /// Whether it may be applied unasked.
    pub is_safe: bool,
    /// Other repairs that explain the data about as well.
    pub alternatives: Vec<Repair>,
}

/// The repairs that are worth a look, the most probable first.
pub fn repairs(sheets: &Sheets, decision: &Decision, tubes: &Tubes) -> Vec<Repair> {
    let mut found = Vec::new();
    for accounts in decision.accounts.iter().filter(|each| !each.is_empty()) {
        let accounts = with_ends_pooled(accounts);
        let share = |row: usize| {
            let touching = accounts
                .iter()
                .filter(|each| each.changes.iter().any(|change| change.1 == row));
            touching.map(|each| each.probability).sum::<f64>()
        };
        if accounts[0]
            .changes
            .iter()
            .any(|change| share(change.1) > WORTH_A_LOOK)
        {
            let others = accounts[1..tied(&accounts)].iter().take(ALTERNATIVES);
            let alternatives = others.map(|each| repair(sheets, each, tubes)).collect();
            found.push(Repair {
                alternatives,
                ..repair(sheets, &accounts[0], tubes)
            });
        }
    }
    let mut found = joined(found, sheets, tubes);
    found.sort_by(|a, b| b.probability.total_cmp(&a.probability));
    found
}

/// Stretches of one kind that change nearly the same rows are one account.
fn with_ends_pooled(accounts: &[Account]) -> Vec<Account> {
    let mut pooled: Vec<Account> = Vec::new();
    for account in accounts {
        let is_near = |other: &&mut Account| {
            let shared = account
                .changes
                .iter()
                .filter(|each| other.changes.binary_search(each).is_ok());
            let both_wide = account.event.accident.is_wide() && other.event.accident.is_wide();
            both_wide && 2 * shared.count() > account.changes.len().max(other.changes.len())
        };
        match pooled.iter_mut().find(is_near) {
            Some(near) => near.probability += account.probability,
            None => pooled.push(Account {
                event: account.event.clone(),
                changes: account.changes.clone(),
                ..*account
            }),
        }
    }
    pooled.sort_by(|a, b| b.probability.total_cmp(&a.probability));
    pooled
}

fn repair(sheets: &Sheets, account: &Account, tubes: &Tubes) -> Repair {
    let (sheet, accident) = (sheets.model.sheet, &account.event.accident);
    let sample = |row: usize| tubes.samples[row][0];
    let kind = match *accident {
        Accident::Slip { .. } => Kind::Relabel,
        Accident::Exchange(..) => Kind::Exchange {
            in_any_order: false,
        },
        Accident::Shift(_, by) => Kind::Shift { by },
        Accident::Reversal(_) => Kind::Reversal,
        Accident::Turn(turn) => Kind::Turn(turn),
        Accident::Recode(..) => Kind::Recode,
    };
    let first = sample(account.changes.first().map_or(0, |change| change.1));
    let place = match *accident {
        Accident::Recode(Extent::Batch { column, .. }, _) => Some(Place::Batch(column, first)),
        Accident::Recode(Extent::Subject { column, .. }, _) => Some(Place::Subject(column, first)),
        _ => accident.stretch().map(|stretch| {
            let rows = stretch.rows(sheet);
            Place::Stretch(stretch.order, sample(rows[0]), sample(rows[rows.len() - 1]))
        }),
    };
    let change = |&(column, row, cell): &(usize, usize, Cell)| {
        (
            column,
            sample(row),
            cell.and_then(|level| tubes.levels[column][level]),
        )
    };
    Repair {
        kind,
        place,
        columns: account.event.columns.to_vec(),
        sources: accident
            .sources(sheet)
            .into_iter()
            .map(|(row, source)| (sample(row), sample(source)))
            .collect(),
        changes: account.changes.iter().map(change).collect(),
        probability: account.probability.min(1.0),
        is_safe: account.probability > super::SURE
            && account.event.accident.sources(sheet).len() > 1,
        alternatives: Vec::new(),
    }
}

/// Exchanges that share a sample are a cycle, and those between the same records cannot be paired.
fn joined(repairs: Vec<Repair>, sheets: &Sheets, tubes: &Tubes) -> Vec<Repair> {
    let is_plain = |each: &Repair| {
        matches!(each.kind, Kind::Exchange { .. })
            && each.alternatives.is_empty()
            && each.probability > 0.5
    };
    let (exchanges, mut others): (Vec<Repair>, Vec<Repair>) =
        repairs.into_iter().partition(is_plain);
    let row_of: BTreeMap<usize, usize> = tubes
        .samples
        .iter()
        .enumerate()
        .map(|(row, tube)| (tube[0], row))
        .collect();
    let records = |each: &Repair| {
        let record = |sample: usize| {
            each.columns
                .iter()
                .map(|&at| sheets.recorded.cells(at)[row_of[&sample]])
                .collect::<Vec<_>>()
        };
        let mut both = [record(each.sources[0].0), record(each.sources[0].1)];
        both.sort();
        (each.columns.clone(), both)
    };
    let alike = codes(exchanges.iter().map(records));
    let share_a_sample = |a: &Repair, b: &Repair| {
        a.columns == b.columns
            && a.sources
                .iter()
                .any(|x| b.sources.iter().any(|y| x.0 == y.0))
    };
    let pairs = (0..exchanges.len()).flat_map(|b| (0..b).map(move |a| (a, b)));
    let links = pairs
        .filter(|&(a, b)| alike[a] == alike[b] || share_a_sample(&exchanges[a], &exchanges[b]));
    for group in members(linked(exchanges.len(), links).into_iter().map(Some))
        .iter()
        .filter(|each| !each.is_empty())
    {
        let (mut sources, mut changes) = (BTreeMap::new(), BTreeMap::new());
        for each in group.iter().map(|&at| &exchanges[at]) {
            let (a, b) = each.sources[0];
            let [of_a, of_b] = [a, b].map(|sample| sources.get(&sample).copied().unwrap_or(sample));
            sources.extend([(a, of_b), (b, of_a)]);
            changes.extend(
                each.changes
                    .iter()
                    .map(|&(column, sample, cell)| ((column, sample), cell)),
            );
        }
        let in_any_order = group.len() > 1 && sources.len() == 2 * group.len();
        let whole = Repair {
            kind: Kind::Exchange { in_any_order },
            sources: sources.into_iter().collect(),
            changes: changes
                .into_iter()
                .map(|((column, sample), cell)| (column, sample, cell))
                .collect(),
            probability: group.iter().map(|&at| exchanges[at].probability).product(),
            ..exchanges[group[0]].clone()
        };
        let distance = |a: usize, b: usize| {
            let [a, b] = [a, b].map(|sample| {
                tubes
                    .values
                    .row(row_of[&sample])
                    .to_slice()
                    .expect("row-major")
            });
            squared_distance(a, b)
        };
        let pairs = in_any_order
            .then(|| paired_by_likeness(&whole, distance))
            .flatten();
        others.extend(pairs.unwrap_or_else(|| vec![whole]));
    }
    others
}

/// Exchanges between the same two records, if each sample is far nearer to one possible partner
/// than to the others, as two tubes of one donor are.
fn paired_by_likeness(
    whole: &Repair,
    distance: impl Fn(usize, usize) -> f64,
) -> Option<Vec<Repair>> {
    /// The ratio of squared distances that is far nearer.
    const FAR_NEARER: f64 = 0.8;
    let new_cells = |sample: usize| {
        Vec::from_iter(
            whole
                .changes
                .iter()
                .filter(|each| each.1 == sample)
                .map(|each| each.2),
        )
    };
    let samples = whole.sources.iter().map(|each| each.0);
    let (ones, others): (Vec<usize>, Vec<usize>) =
        samples.partition(|&sample| new_cells(sample) == new_cells(whole.sources[0].0));
    let pair = |&a: &usize| {
        let nearness: Vec<f64> = others.iter().map(|&b| -distance(a, b)).collect();
        let [best, next] = ranked(&nearness, 2)[..] else {
            return None;
        };
        let b = others[best];
        let is_mutual = ones
            .iter()
            .all(|&rival| distance(a, b) <= distance(rival, b));
        (is_mutual && nearness[best] > FAR_NEARER * nearness[next]).then(|| Repair {
            kind: Kind::Exchange {
                in_any_order: false,
            },
            sources: vec![(a.min(b), a.max(b)), (a.max(b), a.min(b))],
            changes: whole
                .changes
                .iter()
                .copied()
                .filter(|each| each.1 == a || each.1 == b)
                .collect(),
            ..whole.clone()
        })
    };
    ones.iter().map(pair).collect()
}
