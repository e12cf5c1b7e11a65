//! Wide accidents in the sum. Each changes so many rows that the tables must be learnt again.
//!
//! A table that was learnt on the mended sheet favours that sheet. So, as every table is capped by
//! its own chance of being wrong, an accident gets no more from it than most of what it adds to the
//! marginal likelihood of the columns, which favours neither.

use std::sync::Arc;

use rayon::prelude::*;

use super::model::{Learners, Model};
use super::rounds::{Learnt, with_known};
use super::sheet::Role;
use super::sum::accident::{Accident, Extent, MIN_ROWS};
use super::sum::narrow::{self, Sum};
use super::sum::proposals::proposals;
use super::sum::score::{Joint, Records, Scorer, Table, Tables};
use super::sum::{Scope, columns_of};
use super::verdicts::{TIE, WORTH_A_LOOK};
use crate::error::Result;
use crate::numeric::groups::{combined, explained};
use crate::numeric::kernels::{log_sum_exp, logistic};

/// Wide accidents in one study, and accounts that are summed for each, at most.
const MAX_ACCIDENTS: usize = 6;
const ACCOUNTS: usize = 16;

/// A stretch or a plate needs more rows that gain by it than two exchanges could mend.
const WITNESSES: usize = 5;
/// The share of the marginal likelihood that is believed, as samples are not independent.
const TEMPERING: f64 = 0.75;
/// A column borrows from another if it shares this many rows' worth more of its variance with it.
const BORROWED: f64 = 3.0;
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
        if is_row_move && !has_witnesses(&mended.1.tables, &records, &first.records) {
            break;
        }
        let mut accounts = accounts(model, &mended.1.tables, &records, &candidates);
        let weigh = |records: &Records| {
            narrow::sum(&model.sheet, &model.prior, &mended.1.tables, records, &[])
        };
        let sums = Vec::from_iter(accounts.iter().map(|each| weigh(&each.0.records)));
        let whole = |records: &Records| weigh(records).log_sum + mended.1.tables.score(records);
        // Rows that move as whole groups only rename them, where a recode shows in how columns add up.
        let open = model
            .sheet
            .positions(|column| column.role.is_learnt() && !column.is_trusted());
        let main = open
            .iter()
            .copied()
            .filter(|&at| is_row_move && model.sheet.columns[at].is_main);
        let namings = [
            open.iter().map(|&at| vec![at]).collect(),
            vec![main.collect()],
        ];
        let others = namings.map(|groups| renamed(&records, &first.records, &groups));
        let others = others.iter().filter(|&other| *other != *records);
        let unmended = others.map(whole).fold(whole(&records), f64::max);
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

/// Whether enough rows fit clearly better once the sheet is mended, and in some column most of those
/// that change. Where classes overlap, a stretch can gain merely by following a drift along the rows.
fn has_witnesses(tables: &Tables, records: &Records, mended: &Records) -> bool {
    let (mut gains, mut is_clear) = (vec![0.0; records[0].len()], false);
    let witnesses = |gains: &[f64]| gains.iter().filter(|&&gain| gain > TIE.ln()).count();
    for (table, (old, new)) in tables.columns.iter().zip(records.iter().zip(mended)) {
        let parts = table.parts(new).into_iter().zip(table.parts(old));
        let own = Vec::from_iter(parts.map(|(new, old)| new - old));
        let changed = old.iter().zip(new).filter(|(old, new)| old != new).count();
        is_clear |= 3 * witnesses(&own) > 2 * changed;
        gains
            .iter_mut()
            .zip(own)
            .for_each(|(gain, own)| *gain += own);
    }
    is_clear && witnesses(&gains) >= WITNESSES
}

/// A learnt table does not know which class is which. This is the sheet with the classes of each
/// group of columns under the names that most of their rows have in `mended`.
fn renamed(records: &Records, mended: &Records, groups: &[Vec<usize>]) -> Records {
    let (mut renamed, rows) = (records.clone(), records[0].len());
    for columns in groups {
        let [old, new] =
            [records, mended].map(|sheet| combined(rows, columns.iter().map(|&at| &sheet[at][..])));
        let is_whole = |&row: &usize| {
            columns
                .iter()
                .all(|&at| records[at][row].and(mended[at][row]).is_some())
        };
        let mut whole = Vec::from_iter((0..rows).filter(is_whole));
        whole.sort_by_key(|&row| (old[row], new[row]));
        let mut overlaps =
            Vec::from_iter(whole.chunk_by(|&a, &b| (old[a], new[a]) == (old[b], new[b])));
        let is_changed = |row: usize| {
            columns
                .iter()
                .any(|&at| records[at][row] != mended[at][row])
        };
        overlaps.sort_by_key(|same| (std::cmp::Reverse(same.len()), is_changed(same[0])));
        // For each recorded class, a row that has its new name. Those left over take what is free.
        let (mut names, mut is_taken) = (vec![None; rows], vec![false; rows]);
        for row in overlaps.iter().map(|same| same[0]) {
            if names[old[row]].is_none() && !std::mem::replace(&mut is_taken[new[row]], true) {
                names[old[row]] = Some(row);
            }
        }
        let mut free = whole
            .iter()
            .copied()
            .filter(|&row| !std::mem::replace(&mut is_taken[new[row]], true));
        for &row in &whole {
            names[old[row]] = names[old[row]].or_else(|| free.next());
            if let Some(name) = names[old[row]] {
                columns
                    .iter()
                    .for_each(|&at| renamed[at][row] = mended[at][name]);
            }
        }
    }
    renamed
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
    others.into_iter().any(|other| {
        (likeness(mended, other) - likeness(records, other)) * records[0].len() as f64 > BORROWED
    })
}

/// The proposals, each with the most that its log odds can be, the highest first.
fn candidates(
    model: &Model,
    learners: &Learners,
    learnt: &Learnt,
    records: &Records,
) -> Result<Vec<(Account, f64)>> {
    let rows = records[0].len();
    // An accident can leave a column blank, but of many columns most are blank anyway.
    let main = model
        .sheet
        .positions(|column| column.is_main && column.role == Role::Label);
    let searched = |at: usize| {
        let is_silent = matches!(learnt.tables.columns[at], Table::Silent);
        learners.all[at]
            .as_ref()
            .filter(|_| main.len() <= Joint::MOST || !is_silent)
    };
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
    let views = Vec::from_iter(main.iter().filter_map(view).take(Joint::MOST));
    let proposals = proposals(&model.sheet, &Scorer::new(&rough, records), &scopes, &views);
    if proposals.is_empty() {
        return Ok(Vec::new());
    }
    let marginal = |column: usize, cells: &[_]| {
        let parts = searched(column)
            .into_iter()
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
        accounts.retain(|(account, prior)| logistic(prior + most(&account.records)) > WORTH_A_LOOK);
        for (account, odds) in &mut accounts {
            let changed =
                columns_of(account.scope).filter(|&at| account.records[at] != records[at]);
            let of_column = |at: usize| {
                let (known, learnt) =
                    *gains[at].get_or_insert_with(|| gain(at, &account.records[at]));
                // Codes that are exchanged throughout only rename the classes.
                let renames = matches!(accident, Accident::Recode(Extent::Throughout, _));
                known
                    + if renames || learnt > 0.0 && borrows(model, records, &account.records, at) {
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
    let found: Vec<_> = proposals.par_iter().map(limited).collect::<Result<_>>()?;
    let mut found = Vec::from_iter(found.into_iter().flatten());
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
