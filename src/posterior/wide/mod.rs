//! Wide accidents in the sum. Each changes so many rows that the tables must be learnt again.
//!
//! A table that was learnt on the mended sheet favours that sheet. So, as every table is capped by
//! its own chance of being wrong, an accident gets no more from it than most of what it adds to the
//! marginal likelihood of the columns, which favours neither.

mod accounts;
mod candidates;
mod doubts;
mod marginal;

use std::sync::Arc;

use super::model::{Learners, Model};
use super::rounds::Learnt;
use super::sum::Scope;
use super::sum::accident::Accident;
use super::sum::narrow::{self, Sum};
use super::sum::score::Records;
use super::verdicts::WORTH_A_LOOK;
use crate::error::Result;
use crate::numeric::kernels::{log_sum_exp, logistic};
use accounts::{Weighed, accounts, namings, renamed};
use candidates::candidates;
use doubts::{has_witnesses, most_evidence};
use marginal::Marginal;

/// Wide accidents in one study, at most.
const MAX_ACCIDENTS: usize = 6;

/// One way in which a sheet may have been struck.
#[derive(Clone)]
pub struct Account {
    pub accident: Accident,
    pub scope: Scope,
    /// The sheet once it is mended.
    pub records: Arc<Records>,
    pub log_prior: f64,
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
        let Some((first, odds)) = candidates
            .first()
            .filter(|each| logistic(each.1) > WORTH_A_LOOK)
        else {
            break;
        };
        let limit = odds.min(first.log_prior + most_evidence(model, &learners, &records, first));
        if logistic(limit) <= WORTH_A_LOOK {
            break;
        }
        let mended = study(&first.records)?;
        // What an exchange or two would also mend does not speak for it.
        let marginal = Marginal::new(model, &learners, &learnt, &records);
        let narrow =
            marginal.of_narrow(&first.records, &mended.1) - marginal.of_narrow(&records, &learnt);
        let (limit, tables) = (limit.min(odds + narrow), &mended.1.tables);
        let moves_rows =
            first.accident.stretch().is_some() || matches!(first.accident, Accident::Turn(_));
        let others =
            namings(model, moves_rows).map(|groups| renamed(&records, &first.records, &groups));
        let others = others.iter().filter(|&other| *other != *records);
        let unmended = Vec::from_iter(others.chain([&*records]));
        if moves_rows
            && !(unmended.iter()).all(|sheet| has_witnesses(tables, sheet, &first.records))
        {
            break;
        }
        let mut accounts = accounts(model, tables, &records, &candidates);
        let weigh =
            |records: &Records| narrow::sum(&model.sheet, &model.prior, tables, records, &[]);
        let sums = Vec::from_iter(accounts.iter().map(|each| weigh(&each.renamed)));
        let whole = |records: &Records| weigh(records).log_sum + tables.score(records);
        let unmended = unmended.into_iter().map(whole).fold(f64::MIN, f64::max);
        (accounts.iter_mut().zip(&sums)).for_each(|(account, sum)| account.weight += sum.log_sum);
        // The tables favour the sheet that they were learnt from. The marginal likelihood does not.
        let own = accounts
            .iter()
            .find(|own| own.against_first == 0.0)
            .map(|own| own.weight);
        for rival in &mut accounts {
            rival.weight = rival
                .weight
                .max(own.unwrap_or(f64::MIN) + rival.against_first);
        }
        let total = log_sum_exp(accounts.iter().map(|each| each.weight));
        let probability = logistic(limit.min(total - unmended));
        if probability <= WORTH_A_LOOK {
            break;
        }
        let stated = |(weighed, sum): (Weighed, Sum)| {
            let probability = share * probability * (weighed.weight - total).exp();
            (
                Account {
                    probability,
                    ..weighed.account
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
