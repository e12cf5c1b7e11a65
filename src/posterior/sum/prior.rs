//! How often each accident happens. One small study in three holds one, and two cohorts in five
//! (Toker 2016 found wrong sexes in 46 % of 70).

use super::{Scope, scope_of};
use crate::numeric::groups::{combined, pairs_alike};
use crate::posterior::sheet::{Cell, Role, Sheet};

/// What is expected of a study.
#[derive(Clone, Copy, Debug)]
pub struct Rates {
    /// Exchanges of two tubes.
    pub exchanges: f64,
    /// Wrong cells in the main columns together, and in a subject column.
    pub slips: f64,
    /// The share of large studies in which errors are many.
    pub careless: f64,
    /// The share of studies in which a label only happens to resemble a factor that nobody recorded.
    pub unrelated: f64,
}

impl Rates {
    /// What every stated probability assumes.
    pub const USUAL: Self = Self {
        exchanges: 0.36,
        slips: 0.04,
        careless: 0.12,
        unrelated: 0.03,
    };
    /// What the network is trained under. The rounds use it too, so that a faint error is followed up.
    pub const GENEROUS: Self = Self {
        exchanges: 0.6,
        slips: 0.12,
        careless: 0.3,
        unrelated: 0.0,
    };
}

/// The shares of wrong rows in a careless study, which are equally likely.
pub const CARELESS_RATES: [f64; 5] = [0.015, 0.04, 0.09, 0.18, 0.3];
/// A sex or an assay's entry is wrong this many times as often as a main cell, and a minor label that
/// much less.
const SEX_SLIPS: f64 = 4.0;
/// The share of studies with each kind of wide accident, or with a column that is out of order.
pub const WIDE: f64 = 0.003;
/// A study of more rows than this has its exchanges and slips once for every so many.
const ONE_STUDY: f64 = 200.0;
/// The share of accidents that strike one column and not the whole row.
const ONE_COLUMN: f64 = 0.15;

/// One kind of study, with its share of all.
pub struct Regime {
    pub log_share: f64,
    pub exchanges: f64,
    /// For each column, the chance that a cell is wrong.
    pub slips: Vec<f64>,
    /// The column that has many slips.
    pub careless_in: Option<usize>,
}

pub struct Prior {
    pub regimes: Vec<Regime>,
    pub unrelated: f64,
    /// The columns that an accident may strike together, each with its share.
    pub scopes: Vec<(Scope, f64)>,
    /// The columns in which two rows must differ for their exchange to count.
    pub deciding: Scope,
    /// Each row's batch.
    pub strata: Vec<usize>,
    /// Where the two tubes of an exchange come from: each row's group, and the share of each pair.
    pools: Vec<(Vec<usize>, f64)>,
}

impl Prior {
    /// `strata` are the batches within which tubes are likelier to be exchanged.
    pub fn new(sheet: &Sheet, strata: Vec<usize>, rates: Rates) -> Self {
        let rows = strata.len();
        let deciding =
            sheet.positions(|column| !matches!(column.role, Role::Outcome | Role::Number));
        let records = combined(
            rows,
            deciding.iter().map(|&at| &sheet.columns[at].cells[..]),
        );
        let subjects = sheet
            .subjects()
            .map(|at| combined(rows, [&sheet.columns[at].cells[..]]));
        let is_cut = strata.iter().any(|&batch| batch > 0);
        let groupings = [
            (Some(vec![0; rows]), 2.0),
            (is_cut.then(|| strata.clone()), 2.0),
            (subjects, 1.0),
        ];
        let pool = |(groups, weight): (Option<Vec<usize>>, f64)| {
            let groups = groups?;
            let both: [Vec<Cell>; 2] =
                [&groups, &records].map(|codes| codes.iter().copied().map(Some).collect());
            let unlike = (pairs_alike(&groups)
                - pairs_alike(&combined(rows, [&both[0][..], &both[1]])))
                / 2.0;
            (unlike > 0.0).then_some((groups, weight, unlike))
        };
        let pools = Vec::from_iter(groupings.into_iter().filter_map(pool));
        let total: f64 = pools.iter().map(|each| each.1).sum();
        Self {
            regimes: regimes(sheet, rows as f64, rates, deciding.len() > 1),
            scopes: scopes(sheet),
            unrelated: rates.unrelated,
            deciding: scope_of(deciding),
            pools: pools
                .into_iter()
                .map(|(groups, weight, unlike)| (groups, weight / total / unlike))
                .collect(),
            strata,
        }
    }

    /// The share of exchanges that fall on these two rows.
    pub fn of_pair(&self, a: usize, b: usize) -> f64 {
        self.pools
            .iter()
            .filter(|(groups, _)| groups[a] == groups[b])
            .map(|each| each.1)
            .sum()
    }
}

fn regimes(sheet: &Sheet, rows: f64, rates: Rates, has_several: bool) -> Vec<Regime> {
    let studies = (rows / ONE_STUDY).max(1.0);
    let rates = Rates {
        exchanges: studies * rates.exchanges,
        slips: studies * rates.slips,
        ..rates
    };
    let main = sheet
        .positions(|column| column.is_main && matches!(column.role, Role::Label | Role::Marked));
    let expected = sheet.columns.iter().map(|column| match column.role {
        Role::Outcome | Role::Number => 0.0,
        Role::Marked | Role::Assay => SEX_SLIPS * rates.slips,
        Role::Label if column.is_main => rates.slips / main.len() as f64,
        Role::Label => rates.slips / SEX_SLIPS / sheet.columns.len() as f64,
        Role::Subject => rates.slips,
    });
    let usual = Vec::from_iter(expected.map(|count| count / rows));
    let regime = |share: f64, exchanges: f64, struck: Option<(usize, f64)>| {
        let mut slips = usual.clone();
        struck
            .into_iter()
            .for_each(|(column, rate)| slips[column] = rate);
        Regime {
            log_share: share.ln(),
            careless_in: struck.map(|each| each.0),
            exchanges,
            slips,
        }
    };
    // In a dozen samples, a careless study is one with an exchange or two.
    let careless = rates.careless * ((rows - 12.0) / 24.0).clamp(0.0, 1.0);
    let told = sheet.expected_error_rate.map(|rate| (rate, 0.5));
    let shares = CARELESS_RATES.map(|rate| (rate, careless / CARELESS_RATES.len() as f64));
    let struck = sheet.positions(|column| {
        column.role.decides() && (column.is_main || column.role != Role::Label)
    });
    let mut regimes = Vec::new();
    for (rate, share) in shares.into_iter().chain(told).filter(|each| each.1 > 0.0) {
        // With one column, many exchanges cannot be told from many slips.
        let share = share / (struck.len() + usize::from(has_several)) as f64;
        regimes.extend(
            struck
                .iter()
                .map(|&column| regime(share, rates.exchanges, Some((column, rate)))),
        );
        regimes.extend(
            has_several.then(|| regime(share, (rate * rows / 2.0).max(rates.exchanges), None)),
        );
    }
    let rest = 1.0 - regimes.iter().map(|each| each.log_share.exp()).sum::<f64>();
    regimes.insert(0, regime(rest, rates.exchanges, None));
    regimes
}

/// Exchanged tubes of the main matrix disagree with the sheet and with every assay. Exchanged rows
/// disagree with the sheet alone, and each assay has its own tubes.
fn scopes(sheet: &Sheet) -> Vec<(Scope, f64)> {
    let assays = sheet.positions(|column| column.role == Role::Assay);
    let written = scope_of(sheet.positions(|column| column.role != Role::Assay));
    let alone = sheet.positions(|column| {
        column.role.decides()
            && column.role != Role::Assay
            && (column.is_main || column.role != Role::Label)
    });
    let whole = (1.0 - ONE_COLUMN * f64::from(!alone.is_empty()))
        / if assays.is_empty() { 1.0 } else { 2.0 };
    let mut scopes = vec![(written | scope_of(assays.iter().copied()), whole)];
    scopes.extend((!assays.is_empty()).then_some((written, whole)));
    scopes.extend(assays.iter().map(|at| (1 << at, whole)));
    scopes.extend(
        alone
            .iter()
            .map(|at| (1 << at, ONE_COLUMN / alone.len() as f64)),
    );
    scopes.retain(|each| each.0 != 0);
    scopes
}
