//! The sum over all sheets that exchanges and slips can make of one sheet, or that are out of order.
//!
//! Rows take part in one exchange at most, or else have at most one slip in each column. The only
//! two rows of a subject or a class count as one in this: either could have left the other, so the
//! same evidence speaks for both accounts, and must not be spent twice.

use ndarray::Array2;

use super::events::{Event, Weighed, after_the_likeliest, exchanges, slips};
use super::matching;
use super::prior::{Prior, Regime, WIDE};
use super::score::{Records, Scorer, Table, Tables};
use super::{Scope, columns_of, scope_of};
use crate::numeric::groups::members;
use crate::numeric::kernels::{log_sum_exp, logistic};
use crate::posterior::sheet::{Column, Role, Sheet};

/// Keeps products of weights finite.
pub const MAX_LOG_WEIGHT: f64 = 120.0;

#[derive(Clone)]
pub struct Sum {
    /// Relative to the likelihood of the sheet itself.
    pub log_sum: f64,
    pub events: Vec<Event>,
    /// The probability that slips are many.
    pub careless: f64,
    /// The columns that may be out of order, and the probability that they are.
    pub disordered: (Scope, f64),
}

impl Sum {
    /// For each row, the probability that a narrow accident changes it in `scope`.
    pub fn of_rows(&self, rows: usize, scope: Scope) -> Vec<f64> {
        let (mut exchanged, mut slipped) = (vec![0.0f64; rows], Array2::<f64>::zeros((rows, 0)));
        for event in self.events.iter().filter(|event| event.scope & scope != 0) {
            let column = event.scope.trailing_zeros() as usize;
            match event.is_slip() {
                true => {
                    while slipped.ncols() <= column {
                        slipped
                            .push_column(ndarray::Array1::zeros(rows).view())
                            .expect("the heights agree");
                    }
                    slipped[(event.rows[0], column)] += event.probability;
                }
                false => event
                    .rows
                    .iter()
                    .for_each(|&row| exchanged[row] += event.probability),
            }
        }
        // A row that is in no exchange slips in each column independently.
        let of_row = |(exchanged, slipped): (f64, ndarray::ArrayView1<f64>)| {
            let free = (1.0 - exchanged).max(f64::MIN_POSITIVE);
            let log_right: f64 = slipped
                .iter()
                .map(|each| (-(each / free).min(1.0)).ln_1p())
                .sum();
            (exchanged - free * log_right.exp_m1()).clamp(0.0, 1.0)
        };
        exchanged
            .into_iter()
            .zip(slipped.outer_iter())
            .map(of_row)
            .collect()
    }
}

/// For each row, the lower of the two rows that count as one, or itself.
pub fn units(sheet: &Sheet, tables: &Tables, records: &Records) -> Vec<usize> {
    let rows = records[0].len();
    let (mut units, mut is_paired) = (Vec::from_iter(0..rows), vec![false; rows]);
    let joint = tables.joint.as_ref().map(|(joint, _)| joint.cells(records));
    let of = |role: Role| {
        let is_read = move |&at: &usize| {
            sheet.columns[at].role == role && !matches!(tables.columns[at], Table::Silent)
        };
        (0..records.len()).filter(is_read).map(|at| &records[at])
    };
    for cells in of(Role::Subject)
        .chain(&joint)
        .chain(of(Role::Label).take(1))
    {
        for group in members(cells.iter().copied()) {
            if let [a, b] = group[..]
                && !is_paired[a]
                && !is_paired[b]
            {
                (units[b], is_paired[a], is_paired[b]) = (a, true, true);
            }
        }
    }
    units
}

/// If some rows are `watched`, only their exchanges count.
pub fn sum(
    sheet: &Sheet,
    prior: &Prior,
    tables: &Tables,
    records: &Records,
    watched: &[usize],
) -> Sum {
    let (scorer, units) = (Scorer::new(tables, records), units(sheet, tables, records));
    let ordered = in_order(&scorer, prior, &units, watched);
    let is_learnt = |column: &Column| column.role.is_learnt() && column.known.is_empty();
    // Only where slips are many could a label be unrelated to the split that its table shows.
    let is_open = prior.unrelated > 0.0 && ordered.careless > prior.unrelated;
    let unrelated = if is_open {
        sheet.positions(is_learnt)
    } else {
        Vec::new()
    };
    let with_shuffled = |sum: Sum, (columns, log_prior, are_wrong): (Vec<usize>, f64, bool)| {
        let read = columns
            .into_iter()
            .filter(|&at| scorer.speaking >> at & 1 == 1);
        let shuffles = read.map(|at| (at, shuffled(&scorer, at, !are_wrong)));
        let shuffles = Vec::from_iter(shuffles.filter(|each| each.1.0 > 0.0));
        if shuffles.is_empty() {
            return sum;
        }
        let (scope, mut others) = (scope_of(shuffles.iter().map(|each| each.0)), tables.clone());
        columns_of(scope).for_each(|at| others.columns[at] = Table::Silent);
        others
            .joint
            .take_if(|(joint, _)| scope_of(joint.columns.iter().copied()) & scope != 0);
        let mut other = in_order(&Scorer::new(&others, records), prior, &units, watched);
        for (_, (log_ratio, events)) in shuffles {
            other.log_sum += log_ratio;
            other
                .events
                .extend(events.into_iter().filter(|_| are_wrong));
        }
        let log_sums = [sum.log_sum, other.log_sum + log_prior];
        let share = logistic(log_sums[1] - log_sums[0]);
        let weighed = |events: Vec<Event>, share: f64| {
            events.into_iter().map(move |event| Event {
                probability: share * event.probability,
                ..event
            })
        };
        Sum {
            log_sum: log_sum_exp(log_sums),
            careless: sum.careless * (1.0 - share) + other.careless * share,
            events: weighed(sum.events, 1.0 - share)
                .chain(weighed(other.events, share))
                .collect(),
            disordered: if are_wrong {
                (scope, share)
            } else {
                sum.disordered
            },
        }
    };
    let shuffles = [
        (unrelated, prior.unrelated.ln(), false),
        (sheet.positions(Column::is_trusted), WIDE.ln(), true),
    ];
    shuffles.into_iter().fold(ordered, with_shuffled)
}

/// The log ratio of a column whose cells were dealt at random, and what is then wrong in it.
fn shuffled(scorer: &Scorer, column: usize, is_learnt: bool) -> (f64, Vec<Event>) {
    let (cells, table) = (&scorer.records[column], &scorer.tables.columns[column]);
    let rows = Vec::from_iter((0..cells.len()).filter(|&row| cells[row].is_some()));
    let (count, mut log_ratio, mut events) = (rows.len() as f64, 0.0, Vec::new());
    for row in rows {
        let slip = |to, probability| Event {
            rows: [row; 2],
            scope: 1 << column,
            to,
            probability,
        };
        let own = scorer.parts[column][row];
        if let Table::Subjects(pairs) | Table::Entries(pairs) = table {
            let listed = pairs.listed[row]
                .iter()
                .map(|each| f64::from(each.1) - count.ln());
            let mean = log_sum_exp(listed.chain([f64::from(pairs.unlisted[row])
                + (1.0 - pairs.listed[row].len() as f64 / count).max(0.0).ln()]));
            // Two rows share a pair of one subject.
            log_ratio +=
                mean * if matches!(table, Table::Subjects(_)) {
                    0.5
                } else {
                    1.0
                } - own;
            events.push(slip(None, logistic(-2.0 * own)));
            continue;
        }
        // A learnt table already holds how common each true class is.
        let share = |class: usize| {
            let class = cells[row].filter(|_| is_learnt).unwrap_or(class);
            scorer.members[column][class].len() as f64 / count
        };
        let classes = 0..scorer.members[column].len();
        let terms = classes.map(|class| table.entry(row, Some(class)) + share(class).ln());
        let mean = log_sum_exp(terms.clone());
        log_ratio += mean - own;
        events.extend(
            terms
                .enumerate()
                .filter(|each| Some(each.0) != cells[row])
                .map(|(class, term)| slip(Some(class), (term - mean).exp())),
        );
    }
    (log_ratio, events)
}

fn in_order(scorer: &Scorer, prior: &Prior, units: &[usize], watched: &[usize]) -> Sum {
    let ends = |event: &Event| {
        let [a, b] = event.rows.map(|row| units[row]);
        [a.min(b), a.max(b)]
    };
    let (mut slips, mut exchanges) = (
        slips(scorer, prior),
        exchanges(scorer, prior, units, watched),
    );
    after_the_likeliest(scorer, units, &mut exchanges, &mut slips);
    slips.sort_by_key(|(event, _)| (units[event.rows[0]], event.scope));
    exchanges.sort_by_cached_key(|(event, _)| ends(event));
    let is_together = |a: &Weighed, b: &Weighed| {
        ends(&a.0) == ends(&b.0) && (!a.0.is_slip() || a.0.scope == b.0.scope)
    };
    let [slips, exchanges] = [&slips, &exchanges].map(|events| {
        let group = |events| Group::new(ends, events);
        Vec::from_iter(events.chunk_by(is_together).map(group))
    });
    let counts = Vec::from_iter(
        scorer
            .members
            .iter()
            .map(|levels| levels.iter().map(Vec::len).sum::<usize>()),
    );
    let written = prior.scopes.iter().map(|each| each.1).sum::<f64>();
    let is_seen = |regime: &&Regime| {
        regime
            .careless_in
            .is_none_or(|at| scorer.speaking >> at & 1 == 1)
    };
    let regimes = Vec::from_iter(prior.regimes.iter().filter(is_seen));
    let sums = regimes.iter().map(|regime| {
        let (log_sum, shares) = of_regime(regime, units.len(), &slips, &exchanges);
        let unslipped = counts
            .iter()
            .zip(&regime.slips)
            .map(|(&count, rate)| count as f64 * (-rate).ln_1p());
        (
            log_sum + regime.log_share + unslipped.sum::<f64>() - regime.exchanges * written,
            shares,
        )
    });
    let sums: Vec<(f64, Vec<f64>)> = sums.collect();
    let log_sum = log_sum_exp(sums.iter().map(|each| each.0));
    let weights = Vec::from_iter(sums.iter().map(|each| (each.0 - log_sum).exp()));
    let events = slips
        .iter()
        .chain(&exchanges)
        .enumerate()
        .flat_map(|(at, group)| {
            let share: f64 = sums
                .iter()
                .zip(&weights)
                .map(|(sum, weight)| weight * sum.1[at])
                .sum();
            group.events.iter().map(move |&(event, weight)| Event {
                probability: share * (weight - group.log_weight).exp(),
                ..event
            })
        });
    Sum {
        events: events.collect(),
        careless: regimes
            .iter()
            .zip(&weights)
            .map(|(regime, weight)| f64::from(regime.careless_in.is_some()) * weight)
            .sum(),
        disordered: (0, 0.0),
        log_sum,
    }
}

/// The slips of one unit in one column, or the exchanges between two units.
struct Group<'a> {
    units: [usize; 2],
    events: &'a [Weighed],
    log_weight: f64,
}

impl<'a> Group<'a> {
    fn new(ends: impl Fn(&Event) -> [usize; 2], events: &'a [Weighed]) -> Self {
        Self {
            units: ends(&events[0].0),
            log_weight: match events {
                [(_, only)] => *only,
                _ => log_sum_exp(events.iter().map(|each| each.1)),
            },
            events,
        }
    }
}

fn softplus(x: f64) -> f64 {
    x.max(0.0) + (-x.abs()).exp().ln_1p()
}

/// The log sum in one kind of study, and the probability of each group, the slips first.
fn of_regime(
    regime: &Regime,
    rows: usize,
    slips: &[Group],
    exchanges: &[Group],
) -> (f64, Vec<f64>) {
    let odds = Vec::from_iter(regime.slips.iter().map(|rate| (rate / (1.0 - rate)).ln()));
    let of_slips =
        |group: &Group| group.log_weight + odds[group.events[0].0.scope.trailing_zeros() as usize];
    let (mut slipped, log_rate) = (vec![0.0; rows], regime.exchanges.ln());
    slips
        .iter()
        .for_each(|group| slipped[group.units[0]] += softplus(of_slips(group)));
    let (mut alone, is_within) = (slipped.clone(), |group: &&Group| {
        group.units[0] == group.units[1]
    });
    for group in exchanges.iter().filter(is_within) {
        alone[group.units[0]] += softplus(group.log_weight + log_rate - alone[group.units[0]]);
    }
    let edge = |group: &Group| {
        let log_weight =
            group.log_weight + log_rate - alone[group.units[0]] - alone[group.units[1]];
        (group.units, log_weight.min(MAX_LOG_WEIGHT).exp())
    };
    let edges = Vec::from_iter(exchanges.iter().filter(|group| !is_within(group)).map(edge));
    let (log_sum, paired) = matching::sum(rows, &edges);
    let mut free = vec![1.0f64; rows];
    for ((units, _), probability) in edges.iter().zip(&paired) {
        units
            .iter()
            .for_each(|&unit| free[unit] = (free[unit] - probability).max(0.0));
    }
    let given_free = |unit: usize, log_weight: f64| free[unit] * (log_weight - alone[unit]).exp();
    let slips = slips.iter().map(|group| {
        given_free(group.units[0], slipped[group.units[0]]) * logistic(of_slips(group))
    });
    let mut paired = paired.into_iter();
    let exchanges = exchanges.iter().map(|group| match is_within(&group) {
        true => given_free(group.units[0], group.log_weight + log_rate),
        false => paired.next().expect("one for each edge"),
    });
    (
        log_sum + alone.iter().sum::<f64>(),
        slips.chain(exchanges).collect(),
    )
}
