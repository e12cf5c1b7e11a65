//! The proposed accidents, weighed by the marginal likelihood of the columns, which favours no sheet.

use std::sync::Arc;

use rayon::prelude::*;

use super::Account;
use super::marginal::{Marginal, main_labels, searched};
use crate::error::Result;
use crate::numeric::groups::{combined, explained};
use crate::numeric::kernels::logistic;
use crate::posterior::model::{Learners, Model};
use crate::posterior::rounds::{Learnt, with_known};
use crate::posterior::sheet::Role;
use crate::posterior::sum::accident::{Accident, Extent, MIN_ROWS};
use crate::posterior::sum::proposals::proposals;
use crate::posterior::sum::score::{Joint, Records, Scorer, Table, Tables};
use crate::posterior::sum::twins::twins;
use crate::posterior::sum::{Scope, columns_of};
use crate::posterior::verdicts::WORTH_A_LOOK;

/// A column borrows from another if it shares this many rows' worth more of its variance with it.
const BORROWED: f64 = 3.0;
/// Makes a left-out score, which is 1 apart between two classes, a rough log ratio.
const ROUGH: f32 = 4.0;

/// The accident in each scope that it could have struck.
pub fn in_scopes(
    model: &Model,
    records: &Records,
    accident: &Accident,
    column: Option<usize>,
) -> Vec<Account> {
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
        ((0..records[0].len()).filter(is_changed).count() >= least).then(|| Account {
            accident: accident.clone(),
            scope,
            records: Arc::new(mended),
            log_prior: (prior * share).ln(),
            probability: 0.0,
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
    others.into_iter().any(|other| {
        (likeness(mended, other) - likeness(records, other)) * records[0].len() as f64 > BORROWED
    })
}

/// The proposals, each with the most that its log odds can be, the highest first.
pub fn candidates(
    model: &Model,
    learners: &Learners,
    learnt: &Learnt,
    records: &Records,
) -> Result<Vec<(Account, f64)>> {
    let rows = records[0].len();
    let searched = |at: usize| searched(model, learners, &learnt.tables, at);
    let rough = |(at, table): (usize, &Table)| match searched(at) {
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
    let view = |&at: &usize| Some((at, searched(at)?.coordinates(rows)?));
    let views = Vec::from_iter(main_labels(model).iter().filter_map(view).take(Joint::MOST));
    let proposals = proposals(&model.sheet, &Scorer::new(&rough, records), &scopes, &views);
    if proposals.is_empty() {
        return Ok(Vec::new());
    }
    let marginal = Marginal::new(model, learners, learnt, records);
    let wrong = learnt.sum.of_rows(rows, Scope::MAX);
    // Slips could have changed the same rows, at the rate that the other rows show.
    let most = |mended: &Records| {
        let is_kept = |&row: &usize| {
            records
                .iter()
                .zip(mended)
                .all(|(old, new)| old[row] == new[row])
        };
        let (kept, errors) = (0..rows)
            .filter(is_kept)
            .fold((0, 0.0), |(kept, errors), row| {
                (kept + 1, errors + wrong[row])
            });
        (rows - kept) as f64 * (rows as f64 / f64::max(errors - 1.0, 1e-9)).ln()
    };
    let limited = |(accident, column): &(Accident, Option<usize>)| {
        let mut gains = vec![None; records.len()];
        let mut accounts = in_scopes(model, records, accident, *column);
        // Among pairs, the rows that a cycle keeps are the other half of its evidence.
        if !matches!(accident, Accident::Cycle(_)) {
            accounts.retain(|own| logistic(own.log_prior + most(&own.records)) > WORTH_A_LOOK);
        }
        let weighed = accounts.into_iter().map(|account| {
            let changed =
                columns_of(account.scope).filter(|&at| account.records[at] != records[at]);
            let of_column = |at: usize| {
                let (known, learnt) =
                    *gains[at].get_or_insert_with(|| marginal.gain(at, &account.records[at]));
                // Codes that are exchanged throughout only rename the classes.
                let renames = matches!(accident, Accident::Recode(Extent::Throughout, _));
                known
                    + if renames || learnt > 0.0 && borrows(model, records, &account.records, at) {
                        0.0
                    } else {
                        learnt
                    }
            };
            let odds = account.log_prior + changed.map(of_column).sum::<f64>();
            (account, odds)
        });
        (model.job.check()).map(|()| weighed.max_by(|a, b| a.1.total_cmp(&b.1)))
    };
    let ranked = |mut found: Vec<(Account, f64)>, proposals: &[_]| -> Result<_> {
        let new: Vec<_> = proposals.par_iter().map(limited).collect::<Result<_>>()?;
        found.extend(new.into_iter().flatten());
        found.sort_by(|a, b| b.1.total_cmp(&a.1));
        Ok(found)
    };
    let found = ranked(Vec::new(), &proposals)?;
    let first = found
        .first()
        .filter(|first| logistic(first.1) > WORTH_A_LOOK);
    let rivals = first.map_or(Vec::new(), |first| twins_of(model, records, &first.0));
    let rivals = rivals.into_iter().map(|accident| (accident, None));
    ranked(
        found,
        &Vec::from_iter(rivals.filter(|rival| !proposals.contains(rival))),
    )
}

/// The stretches that give the labels together, and the subjects, the groups that this account does.
fn twins_of(model: &Model, records: &Records, account: &Account) -> Vec<Accident> {
    let groupings = [Role::Label, Role::Subject].into_iter().filter_map(|role| {
        let columns = model.sheet.positions(|column| column.role == role);
        let codes =
            |sheet: &Records| combined(sheet[0].len(), columns.iter().map(|&at| &sheet[at][..]));
        let is_changed = columns.iter().any(|&at| records[at] != account.records[at]);
        is_changed.then(|| [records, &account.records].map(codes))
    });
    match (account.accident.stretch(), Vec::from_iter(groupings)) {
        (Some(stretch), groupings) if !groupings.is_empty() => {
            twins(&model.sheet, stretch, &groupings)
        }
        _ => Vec::new(),
    }
}
