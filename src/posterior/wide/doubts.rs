//! What else could make a stretch fit better: a drift or an unrecorded batch along the rows.

use special::Gamma;

use super::Account;
use super::marginal::TEMPERING;
use crate::numeric::groups::combined;
use crate::posterior::model::{Learners, Model};
use crate::posterior::sheet::Role;
use crate::posterior::sum::accident::MIN_ROWS;
use crate::posterior::sum::score::{Records, Tables};
use crate::posterior::verdicts::TIE;

/// A stretch or a plate needs more rows that gain by it than two exchanges could mend.
const WITNESSES: usize = 5;
/// Groups of the sheet, and runs beside them, that are weighed at most.
const GROUPS: usize = 48;

/// Whether enough rows fit clearly better once the sheet is mended, and in some column most of those
/// that change. Where classes overlap, a stretch can gain merely by following a drift along the rows.
pub fn has_witnesses(tables: &Tables, records: &Records, mended: &Records) -> bool {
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

/// The most that expression can add to the log odds of a stretch, where it changes runs of
/// neighbouring rows alike.
///
/// An unrecorded factor that covers those runs would explain them as well, so they prove no more than
/// such a factor is rare. Sheets tend to be sorted, which speaks for the tidier of the two. And if
/// the runs fit better as groups of their own than in their new classes, they are such a factor.
pub fn most_evidence(
    model: &Model,
    learners: &Learners,
    records: &Records,
    account: &Account,
) -> f64 {
    let Some(stretch) = account.accident.stretch() else {
        return f64::INFINITY;
    };
    let judged =
        |rows: &[usize]| Vec::from_iter(rows.iter().copied().filter(|&row| row < records[0].len()));
    let order = judged(&model.sheet.orders[stretch.order]);
    let columns = model.sheet.positions(|column| column.role.decides());
    let [old, new] = [records, &account.records]
        .map(|sheet| combined(sheet[0].len(), columns.iter().map(|&at| &sheet[at][..])));
    let is_changed = |&row: &usize| {
        columns
            .iter()
            .any(|&at| records[at][row] != account.records[at][row])
    };
    let changed = Vec::from_iter(
        judged(stretch.rows(&model.sheet))
            .into_iter()
            .filter(is_changed),
    );
    let mut runs = Vec::from_iter(changed.chunk_by(|&a, &b| (old[a], new[a]) == (old[b], new[b])));
    let is_learnt = |&at: &usize| {
        model.sheet.columns[at].role == Role::Label || records[at] == account.records[at]
    };
    if MIN_ROWS * runs.len() > changed.len() || !columns.iter().all(is_learnt) {
        return f64::INFINITY;
    }
    // The log of the number of ways to cut the order into so many pieces.
    let ways = |pieces: usize| {
        let ln = |count: usize| Gamma::ln_gamma(count.max(1) as f64).0;
        ln(order.len()) - ln(pieces) - ln((order.len() + 1).saturating_sub(pieces))
    };
    let pieces = |codes: &[usize]| {
        order
            .chunk_by(|&a, &b| codes[a] == codes[b])
            .count()
            .min(order.len() / 2)
    };
    let rarity = ways(runs.len() + 2) - model.prior.unrelated.ln();

    let most = rarity + ways(pieces(&old)) - ways(pieces(&new));
    // The evidence costs the cube of the number of groups.
    if new.iter().any(|&group| group >= GROUPS) {
        return most;
    }
    let mut apart = new.clone();
    runs.sort_by_key(|run| std::cmp::Reverse(run.len()));
    let long = runs.iter().take_while(|run| run.len() >= MIN_ROWS);
    for (at, run) in long.take(GROUPS).enumerate() {
        run.iter().for_each(|&row| apart[row] = GROUPS + at);
    }
    let parts = || {
        learners
            .all
            .iter()
            .flatten()
            .next_back()
            .into_iter()
            .flat_map(|learner| &learner.parts)
    };
    let evidence = |codes: &[usize]| {
        let banks = parts().map(|part| &part.bank);
        banks
            .map(|bank| bank.evidence(bank.rows.iter().map(|&row| Some(codes[row]))))
            .sum::<f64>()
    };
    let misfit = TEMPERING * (evidence(&apart) - evidence(&new));
    most - misfit.max(0.0)
}
