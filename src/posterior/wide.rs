//! Wide accidents in the sum. Each changes so many rows that the tables must be learnt again.
//!
//! A table that was learnt on the mended sheet favours that sheet. So, as every table is capped by
//! its own chance of being wrong, an accident gets no more from it than half of what it adds to the
//! marginal likelihood of the columns, which favours neither.

use std::sync::Arc;

use rayon::prelude::*;

use super::model::{Learners, Model};
use super::rounds::{Learnt, with_known};
use super::sheet::Role;
use super::sum::accident::{Accident, MIN_ROWS};
use super::sum::narrow::{self, Sum};
use super::sum::proposals::proposals;
use super::sum::score::{Records, Scorer, Table, Tables};
use super::sum::{Scope, columns_of};
use super::verdicts::{TIE, WORTH_A_LOOK};
use crate::error::Result;
use crate::numeric::groups::explained;
use crate::numeric::kernels::{log_sum_exp, logistic};

/// Wide accidents in one study, and accounts that are summed for each, at most.
const MAX_ACCIDENTS: usize = 6;
const ACCOUNTS: usize = 16;
/// Candidates whose ends are moved.
const CLIMBS: usize = 3;
/// A stretch or a plate needs more rows that gain by it than two exchanges could mend.
const WITNESSES: usize = 5;
/// The share of the marginal likelihood that is believed, as samples are not independent.
const TEMPERING: f64 = 0.5;
/// Makes a left-out score, which is 1 apart between two classes, a rough log ratio.
const ROUGH: f32 = 4.0;

/// One way in which a sheet may have been struck.
#[derive(Clone)]
pub struct Account {
    pub accident: Accident,
    pub scope: Scope,
    /// The sheet once it is mended.
    pub records: Arc<Records>,
    pub probability: f64,
}

/// One wide accident: the sheet before it was mended, and its accounts, the likeliest first.
pub struct Step {
    pub before: Arc<Records>,
    pub accounts: Vec<Account>,
}

/// The whole sum.
pub struct Explanation {
    pub steps: Vec<Step>,
    /// Sheets that differ by wide accidents, each with its narrow sum and its probability.
    pub sheets: Vec<(Arc<Records>, Sum, f64)>,
    /// The likeliest of them, and its tables.
    pub records: Arc<Records>,
    pub learners: Learners,
    pub learnt: Learnt,
}

pub fn explain(model: &Model) -> Result<Explanation> {
    let study = |records: &Records| {
        let learners = model.learners(records)?;
        model
            .learn(&learners, records, None, |_| ())
            .map(|learnt| (learners, learnt))
    };
    let mut records = Arc::new(model.recorded());
    let ((mut learners, mut learnt), mut share) = (study(&records)?, 1.0);
    let (mut steps, mut sheets) = (Vec::new(), Vec::new());
    while steps.len() < MAX_ACCIDENTS {
        let candidates = candidates(model, &learners, &learnt, &records)?;
        let Some((first, limit)) = candidates
            .first()
            .filter(|each| logistic(each.1) > WORTH_A_LOOK)
        else {
            break;
        };
        let mended = study(&first.records)?;
        let is_row_move =
            first.accident.stretch().is_some() || matches!(first.accident, Accident::Turn(_));
        if is_row_move && witnesses(&mended.1.tables, &records, &first.records) < WITNESSES {
            break;
        }
        let mut accounts = accounts(model, &mended.1.tables, &records, &candidates);
        let weigh =
            |records: &Records| narrow::sum(&model.sheet, &model.prior, &mended.1.tables, records);
        let sums = Vec::from_iter(accounts.iter().map(|each| weigh(&each.0.records)));
        let whole = |records: &Records| weigh(records).log_sum + mended.1.tables.score(records);
        let unmended = renamed(model, &records, &first.records)
            .map_or(f64::NEG_INFINITY, |other| whole(&other))
            .max(whole(&records));
        accounts
            .iter_mut()
            .zip(&sums)
            .for_each(|(account, sum)| account.1 += sum.log_sum);
        let total = log_sum_exp(accounts.iter().map(|each| each.1));
        let probability = logistic(limit.min(total - unmended));
        if probability <= WORTH_A_LOOK {
            break;
        }
        let stated = |((account, weight), sum): ((Account, f64), Sum)| {
            (
                Account {
                    probability: share * probability * (weight - total).exp(),
                    ..account
                },
                sum,
            )
        };
        let mut accounts = Vec::from_iter(accounts.into_iter().zip(sums).map(stated));
        accounts.sort_by(|a, b| b.0.probability.total_cmp(&a.0.probability));
        let (step, is_believed) = (
            Step {
                before: records.clone(),
                accounts: accounts.iter().map(|each| each.0.clone()).collect(),
            },
            probability > 0.5,
        );
        sheets.extend(
            accounts
                .drain(usize::from(is_believed)..)
                .map(|(account, sum)| (account.records, sum, account.probability)),
        );
        steps.push(step);
        let Some((best, _)) = accounts.pop() else {
            share *= 1.0 - probability;
            break;
        };
        sheets.push((records, learnt.sum, share * (1.0 - probability)));
        (learners, learnt) = if best.records == first.records {
            mended
        } else {
            study(&best.records)?
        };
        (records, share) = (best.records, best.probability);
    }
    sheets.push((records.clone(), learnt.sum.clone(), share));
    Ok(Explanation {
        steps,
        sheets,
        records,
        learners,
        learnt,
    })
}

/// The rows that fit clearly better once the sheet is mended.
fn witnesses(tables: &Tables, records: &Records, mended: &Records) -> usize {
    let mut gains = vec![0.0; records[0].len()];
    for (table, (old, new)) in tables.columns.iter().zip(records.iter().zip(mended)) {
        let changes = table.parts(new).into_iter().zip(table.parts(old));
        gains
            .iter_mut()
            .zip(changes)
            .for_each(|(gain, (new, old))| *gain += new - old);
    }
    gains.into_iter().filter(|&gain| gain > TIE.ln()).count()
}

/// A learnt table does not know which class is which. This is the sheet with its classes under the
/// names that most of their rows have in `mended`, if that renames any.
fn renamed(model: &Model, records: &Records, mended: &Records) -> Option<Records> {
    let mut renamed = records.clone();
    for column in model
        .sheet
        .positions(|column| column.role.is_learnt() && !column.is_trusted())
    {
        let mut pairs = Vec::from_iter(
            records[column]
                .iter()
                .zip(&mended[column])
                .filter_map(|(&old, &new)| old.zip(new)),
        );
        pairs.sort_unstable();
        let mut overlaps = Vec::from_iter(pairs.chunk_by(|a, b| a == b));
        overlaps.sort_by_key(|same| (std::cmp::Reverse(same.len()), same[0].0 != same[0].1));
        let levels = model.levels(column).len();
        let (mut names, mut is_taken) = (vec![None; levels], vec![false; levels]);
        for (old, new) in overlaps
            .iter()
            .map(|same| same[0])
            .chain((0..levels).map(|level| (level, level)))
        {
            if names[old].is_none() && !std::mem::replace(&mut is_taken[new], true) {
                names[old] = Some(new);
            }
        }
        let mut unused = (0..levels).filter(|&level| !is_taken[level]);
        names
            .iter_mut()
            .for_each(|name| *name = name.or_else(|| unused.next()));
        renamed[column]
            .iter_mut()
            .for_each(|cell| *cell = cell.and_then(|class| names[class]));
    }
    (renamed != *records).then_some(renamed)
}

/// The accident in each scope that it could have struck, with the log of its prior.
fn in_scopes(
    model: &Model,
    records: &Records,
    accident: &Accident,
    column: Option<usize>,
) -> Vec<(Account, f64)> {
    let scopes = column.map_or(model.prior.scopes.clone(), |at| vec![(1 << at, 1.0)]);
    let prior = accident.prior(&model.sheet, column.map_or(0, |at| model.levels(at).len()));
    let account = |(scope, share): (Scope, f64)| {
        let mended = accident.mended(records, scope, &model.sheet);
        let is_changed = |&row: &usize| {
            !accident.wrapped(&model.sheet).contains(&row)
                && columns_of(scope & model.prior.deciding)
                    .any(|at| mended[at][row] != records[at][row])
        };
        let least = MIN_ROWS - usize::from(column.is_some() && accident.stretch().is_none());
        ((0..records[0].len()).filter(is_changed).count() >= least).then(|| {
            (
                Account {
                    accident: accident.clone(),
                    scope,
                    records: Arc::new(mended),
                    probability: 0.0,
                },
                (prior * share).ln(),
            )
        })
    };
    scopes.into_iter().filter_map(account).collect()
}

/// Whether mending makes a column more like another. It then gains by that one's signal.
fn borrows(model: &Model, records: &Records, mended: &Records, column: usize) -> bool {
    let likeness = |records: &Records, other: usize| explained(&records[column], &records[other]).1;
    let others = model
        .sheet
        .positions(|other| !matches!(other.role, Role::Subject | Role::Assay));
    others
        .into_iter()
        .any(|other| likeness(mended, other) - likeness(records, other) > WORTH_A_LOOK)
}

/// The proposals, each with the most that its log odds can be, the highest first.
fn candidates(
    model: &Model,
    learners: &Learners,
    learnt: &Learnt,
    records: &Records,
) -> Result<Vec<(Account, f64)>> {
    let rows = records[0].len();
    let rough = |(at, table): (usize, &Table)| match &learners.all[at] {
        Some(learner) => {
            let scores = learner.scores(rows, &learnt.readings[at]) * ROUGH;
            with_known(Some(scores), &model.sheet.columns[at])
                .map_or(Table::Silent, Table::of_classes)
        }
        None => table.clone(),
    };
    let rough = Tables {
        columns: learnt
            .tables
            .columns
            .iter()
            .enumerate()
            .map(rough)
            .collect(),
        nearest: Arc::default(),
        joint: None,
    };
    let mut scopes = Vec::from_iter(model.prior.scopes.iter().map(|each| each.0));
    scopes.dedup();
    let proposals = proposals(&model.sheet, &Scorer::new(&rough, records), &scopes);
    if proposals.is_empty() {
        return Ok(Vec::new());
    }
    let marginal = |column: usize, cells: &[_]| {
        let parts = learners.all[column]
            .iter()
            .flat_map(|learner| &learner.parts);
        TEMPERING * parts.map(|part| part.evidence(cells)).sum::<f64>()
    };
    let recorded =
        Vec::from_iter((0..records.len()).map(|column| marginal(column, &records[column])));
    let gain = |column: usize, cells: &[_]| {
        let (old, table) = (&records[column], &learnt.tables.columns[column]);
        if matches!(table, Table::Subjects(_) | Table::Entries(_)) {
            return (
                table.parts(cells).iter().sum::<f64>() - table.parts(old).iter().sum::<f64>(),
                0.0,
            );
        }
        let known = model.sheet.columns[column].known.iter().map(|known| {
            let changes = cells
                .iter()
                .zip(old)
                .enumerate()
                .filter_map(|(row, (&new, &old))| {
                    Some(known.table[(row, new?)] - known.table[(row, old?)])
                });
            f64::from(changes.sum::<f32>())
                .max(-known.trust)
                .min(known.trust)
        });
        (
            known.sum::<f64>(),
            marginal(column, cells) - recorded[column],
        )
    };
    let limited = |(accident, column): &(Accident, Option<usize>)| {
        let mut gains = vec![None; records.len()];
        let mut accounts = in_scopes(model, records, accident, *column);
        for (account, odds) in &mut accounts {
            let changed =
                columns_of(account.scope).filter(|&at| account.records[at] != records[at]);
            let of_column = |at: usize| {
                let (known, learnt) =
                    *gains[at].get_or_insert_with(|| gain(at, &account.records[at]));
                known
                    + if learnt > 0.0 && borrows(model, records, &account.records, at) {
                        0.0
                    } else {
                        learnt
                    }
            };
            *odds += changed.map(of_column).sum::<f64>();
        }
        model
            .job
            .check()
            .map(|()| accounts.into_iter().max_by(|a, b| a.1.total_cmp(&b.1)))
    };
    let weighed = |proposals: &[(Accident, Option<usize>)]| {
        let found: Vec<_> = proposals.par_iter().map(limited).collect::<Result<_>>()?;
        let mut found = Vec::from_iter(found.into_iter().flatten());
        found.sort_by(|a, b| b.1.total_cmp(&a.1));
        Ok(found)
    };
    let mut found: Vec<(Account, f64)> = weighed(&proposals)?;
    // A stretch that gains, but too little, may only have the wrong ends.
    for best in found
        .iter_mut()
        .take(CLIMBS)
        .filter(|best| !matches!(best.0.accident, Accident::Recode(..)))
    {
        while best.1 < 0.0 && best.1 > best.0.accident.prior(&model.sheet, 0).ln() + TEMPERING {
            let around = best
                .0
                .accident
                .neighbours(&model.sheet)
                .into_iter()
                .map(|accident| (accident, None));
            match weighed(&Vec::from_iter(around))?.into_iter().next() {
                Some(next) if next.1 > best.1 => *best = next,
                _ => break,
            }
        }
    }
    found.sort_by(|a, b| b.1.total_cmp(&a.1));
    Ok(found)
}

/// The best candidates with their ends moved to where the tables like them, and the accidents
/// around those. Each has its log prior plus its score. Those that mend alike are one.
fn accounts(
    model: &Model,
    tables: &Tables,
    records: &Records,
    candidates: &[(Account, f64)],
) -> Vec<(Account, f64)> {
    let (mut all, mut seen) = (
        Vec::<(Account, f64)>::new(),
        rustc_hash::FxHashSet::default(),
    );
    for (start, _) in candidates.iter().take(ACCOUNTS / 2) {
        let column = matches!(start.accident, Accident::Recode(..))
            .then_some(start.scope.trailing_zeros() as usize);
        let (mut centre, mut top) = (Some(start.accident.clone()), f64::NEG_INFINITY);
        while let Some(accident) = centre.take() {
            let around = accident
                .neighbours(&model.sheet)
                .into_iter()
                .chain([accident])
                .filter(|each| seen.insert(each.clone()));
            for (account, prior) in around.flat_map(|each| in_scopes(model, records, &each, column))
            {
                let weight = prior + tables.score(&account.records);
                if weight > top {
                    (centre, top) = (Some(account.accident.clone()), weight);
                }
                all.push((account, weight));
            }
            all.sort_by(|a, b| b.1.total_cmp(&a.1));
            all.truncate(ACCOUNTS * ACCOUNTS);
        }
    }
    // The shortest stands for those that mend alike, as it moves the fewest cells that nobody checked.
    let length = |account: &Account| {
        account
            .accident
            .stretch()
            .map_or(0, |stretch| stretch.places.len())
    };
    let mut distinct: Vec<(Account, f64)> = Vec::new();
    for (account, weight) in all {
        match distinct
            .iter_mut()
            .find(|each| each.0.records == account.records)
        {
            Some(same) => {
                same.1 = log_sum_exp([same.1, weight]);
                if length(&account) < length(&same.0)
                    && std::mem::discriminant(&account.accident)
                        == std::mem::discriminant(&same.0.accident)
                {
                    same.0 = account;
                }
            }
            None => distinct.push((account, weight)),
        }
    }
    distinct.truncate(ACCOUNTS);
    distinct
}
