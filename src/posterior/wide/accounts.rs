//! The accounts of one accident, on the tables that were learnt from the likeliest.

use std::sync::Arc;

use super::Account;
use super::candidates::in_scopes;
use crate::numeric::groups::combined;
use crate::numeric::kernels::log_sum_exp;
use crate::posterior::model::Model;
use crate::posterior::sheet::Role;
use crate::posterior::sum::accident::Accident;
use crate::posterior::sum::score::{Records, Tables};

/// Accounts that are summed for one accident, at most.
const ACCOUNTS: usize = 16;

/// An account with its log prior plus its score, and its sheet under the names that the tables know.
pub struct Weighed {
    pub account: Account,
    pub weight: f64,
    pub renamed: Arc<Records>,
    /// Its marginal log odds less the first candidate's, if it is a candidate.
    pub against_first: f64,
}

/// The groups of columns whose classes may be renamed: each learnt column alone, or, as rows that
/// move as whole groups only rename them, the main labels together. A recode shows in how those add up.
pub fn namings(model: &Model, moves_rows: bool) -> [Vec<Vec<usize>>; 2] {
    let open = (model.sheet).positions(|column| column.role.is_learnt() && !column.is_trusted());
    let is_main = |&at: &usize| {
        moves_rows && model.sheet.columns[at].is_main && model.sheet.columns[at].role == Role::Label
    };
    [
        open.iter().map(|&at| vec![at]).collect(),
        vec![open.into_iter().filter(is_main).collect()],
    ]
}

/// A learnt table does not know which class is which. This is the sheet with the classes of each
/// group of columns under the names that most of their rows have in `mended`.
pub fn renamed(records: &Records, mended: &Records, groups: &[Vec<usize>]) -> Records {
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

/// The best candidates with their ends moved to where the tables like them, and the accidents
/// around those. Those that mend alike are one.
///
/// A candidate that gives the groups other names than the first does is scored under the first's
/// names, and stands to it as their marginal likelihoods do.
pub fn accounts(
    model: &Model,
    tables: &Tables,
    records: &Records,
    candidates: &[(Account, f64)],
) -> Vec<Weighed> {
    let (mut all, mut seen) = (Vec::<Weighed>::new(), rustc_hash::FxHashSet::default());
    let (first, namings) = (&candidates[0].0.records, namings(model, true));
    let column_of = |start: &Account| {
        matches!(start.accident, Accident::Recode(..))
            .then_some(start.scope.trailing_zeros() as usize)
    };
    // What the tables add to a candidate's marginal log odds.
    let excess = |(start, odds): &(Account, f64), renamed: &Records| {
        start.log_prior + tables.score(renamed) - odds
    };
    let usual = excess(&candidates[0], first);
    for candidate @ (start, _) in candidates.iter().take(ACCOUNTS / 2) {
        let (mut naming, mut best) = (None, excess(candidate, &start.records));
        for groups in namings
            .iter()
            .filter(|_| start.accident.stretch().is_some())
        {
            let own = excess(candidate, &renamed(&start.records, first, groups));
            if own > best {
                (naming, best) = (Some(groups), own);
            }
        }
        let offset = naming.map_or(0.0, |_| (usual - best).min(0.0));
        let (mut centre, mut top) = (Some(start.accident.clone()), f64::NEG_INFINITY);
        while let Some(accident) = centre.take() {
            let around = accident
                .neighbours(&model.sheet)
                .into_iter()
                .chain([accident])
                .filter(|each| seen.insert(each.clone()));
            for account in
                around.flat_map(|each| in_scopes(model, records, &each, column_of(start)))
            {
                let renamed = naming.map_or(account.records.clone(), |groups| {
                    Arc::new(renamed(&account.records, first, groups))
                });
                let weight = account.log_prior + tables.score(&renamed) + offset;
                if weight > top {
                    (centre, top) = (Some(account.accident.clone()), weight);
                }
                let is_same = |(own, _): &&(Account, f64)| {
                    (&own.accident, own.scope) == (&account.accident, account.scope)
                };
                let odds = candidates
                    .iter()
                    .find(is_same)
                    .map_or(f64::NEG_INFINITY, |own| own.1);
                all.push(Weighed {
                    against_first: odds - candidates[0].1,
                    account,
                    weight,
                    renamed,
                });
            }
            let most = |own: &Weighed| own.weight.max(usual + candidates[0].1 + own.against_first);
            all.sort_by(|a, b| most(b).total_cmp(&most(a)));
            all.truncate(ACCOUNTS * ACCOUNTS);
        }
    }
    // The shortest stands for those that mend alike, as it moves the fewest cells that nobody checked.
    let length = |account: &Account| (account.accident.stretch()).map_or(0, |own| own.places.len());
    let kind = |account: &Account| std::mem::discriminant(&account.accident);
    let mut distinct: Vec<Weighed> = Vec::new();
    for new in all {
        match (distinct.iter_mut()).find(|own| own.account.records == new.account.records) {
            Some(same) => {
                same.weight = log_sum_exp([same.weight, new.weight]);
                same.against_first = same.against_first.max(new.against_first);
                if length(&new.account) < length(&same.account)
                    && kind(&new.account) == kind(&same.account)
                {
                    same.account = new.account;
                }
            }
            None => distinct.push(new),
        }
    }
    distinct.truncate(ACCOUNTS);
    distinct
}
