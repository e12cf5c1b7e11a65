//! What happened, as repairs that name the caller's samples.

use std::collections::BTreeMap;

use super::model::Model;
use super::safety::{is_consistent, is_safe};
use super::sheet::Cell;
use super::sum::accident::{Accident, Extent};
use super::sum::events::Event;
use super::sum::score::{Records, Scorer};
use super::sum::{Scope, columns_of, scope_of};
use super::verdicts::{TIE, WORTH_A_LOOK};
use super::wide::{Account, Explanation, Step};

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
    /// The position of another column, and a sample at that level of it.
    Level(usize, usize),
}

/// A change to the sheet that the data call for.
#[derive(Clone, Debug, PartialEq)]
pub struct Repair {
    /// The accident.
    pub kind: Kind,
    /// Its extent, unless that is plain from the kind, or codes are exchanged throughout.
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

/// The repairs that are worth a look, the most probable first. `believed` scores the likeliest sheet.
pub fn repairs(
    model: &Model,
    found: &Explanation,
    believed: &Scorer,
    checked: Scope,
    units: &[usize],
) -> Vec<Repair> {
    let wide = found
        .steps
        .iter()
        .map(|step| (of_step(model, step, checked), &*step.before));
    let narrow = of_events(found, checked, units).into_iter().map(|repair| {
        (
            with_subjects(model, &found.records, checked, repair),
            &*found.records,
        )
    });
    // Each repair takes the wide ones before it for granted.
    let (mut is_founded, mut steps) = (true, found.steps.len());
    let judged = |(mut repair, before): (Repair, &Records)| {
        repair.is_safe = is_founded && is_safe(model, found, believed, checked, before, &repair);
        is_founded &= repair.is_safe || steps == 0;
        steps = steps.saturating_sub(1);
        in_callers_terms(model, repair)
    };
    let mut repairs = Vec::from_iter(wide.chain(narrow).map(judged));
    repairs.sort_by(|a, b| b.probability.total_cmp(&a.probability));
    repairs
}

/// Subjects that expression does not show move with an exchange if only that keeps the design.
fn with_subjects(model: &Model, before: &Records, checked: Scope, repair: Repair) -> Repair {
    let is_left = |&at: &usize| checked >> at & 1 == 0 && !repair.columns.contains(&at);
    let Some(at) = model.sheet.subjects().filter(is_left) else {
        return repair;
    };
    if repair.sources.len() != 2
        || repair.probability <= 0.5
        || is_consistent(model, before, &repair)
    {
        return repair;
    }
    let mut whole = repair.clone();
    whole.columns.push(at);
    let moved = |&(row, source): &(usize, usize)| (at, row, before[at][source]);
    whole.changes.extend(repair.sources.iter().map(moved));
    if is_consistent(model, before, &whole) {
        whole
    } else {
        repair
    }
}

/// Until here, a repair speaks of the model's rows, columns and levels.
fn in_callers_terms(model: &Model, repair: Repair) -> Repair {
    let sample = |row: usize| model.tubes.sample(row);
    let change = |(column, row, cell): (usize, usize, Cell)| {
        (
            model.positions[column],
            sample(row),
            cell.and_then(|level| model.levels(column)[level]),
        )
    };
    Repair {
        place: repair.place.map(|place| match place {
            Place::Stretch(order, first, last) => {
                Place::Stretch(order, sample(first), sample(last))
            }
            Place::Batch(column, row) => Place::Batch(column, sample(row)),
            Place::Level(column, row) => Place::Level(model.positions[column], sample(row)),
        }),
        columns: repair
            .columns
            .into_iter()
            .map(|column| model.positions[column])
            .collect(),
        sources: repair
            .sources
            .into_iter()
            .map(|(row, source)| (sample(row), sample(source)))
            .collect(),
        changes: repair.changes.into_iter().map(change).collect(),
        alternatives: repair
            .alternatives
            .into_iter()
            .map(|each| in_callers_terms(model, each))
            .collect(),
        ..repair
    }
}

/// The first account, with those that tie with it.
fn with_ties(mut accounts: Vec<Repair>) -> Repair {
    accounts.sort_by(|a, b| b.probability.total_cmp(&a.probability));
    let first = accounts.remove(0);
    accounts.retain(|each| TIE * each.probability > first.probability);
    accounts.truncate(ALTERNATIVES);
    Repair {
        alternatives: accounts,
        ..first
    }
}

/// Accounts that mend the checked columns alike, and the others too or in the same direction, are one.
/// It moves the other columns if it probably struck them, and over the fewest rows.
fn of_step(model: &Model, step: &Step, checked: Scope) -> Repair {
    let is_alike = |a: &Account, b: &Account| {
        let agree = |scope: Scope| columns_of(scope).all(|at| a.records[at] == b.records[at]);
        agree(checked) && (agree(a.scope & b.scope) || a.accident.runs_as(&b.accident))
    };
    let mut alike: Vec<Vec<&Account>> = Vec::new();
    for account in &step.accounts {
        match alike.iter_mut().find(|same| is_alike(same[0], account)) {
            Some(same) => same.push(account),
            None => alike.push(vec![account]),
        }
    }
    let repair = |same: Vec<&Account>| {
        let probability: f64 = same.iter().map(|each| each.probability).sum();
        let is_struck = |&at: &usize| {
            same.iter()
                .filter(|each| each.scope >> at & 1 == 1)
                .map(|each| each.probability)
                .sum::<f64>()
                > 0.5 * probability
        };
        let scope = scope_of((0..step.before.len()).filter(is_struck));
        let likely = same
            .iter()
            .filter(|each| TIE * each.probability >= same[0].probability);
        let shortest =
            likely.min_by_key(|each| each.accident.stretch().map(|stretch| stretch.places.len()));
        let accident = &shortest.expect("the first is among them").accident;
        let mended = accident.mended(&step.before, scope, &model.sheet);
        let cells = columns_of(scope).flat_map(|at| {
            mended[at]
                .iter()
                .enumerate()
                .map(move |(row, &cell)| (at, row, cell))
        });
        let first = |extent: &Extent| extent.rows(&model.sheet)[0];
        Repair {
            kind: match *accident {
                Accident::Cycle(_) => Kind::Exchange {
                    in_any_order: false,
                },
                Accident::Shift(_, by) => Kind::Shift { by },
                Accident::Reversal(_) => Kind::Reversal,
                Accident::Turn(turn) => Kind::Turn(turn),
                Accident::Recode(..) => Kind::Recode,
            },
            place: match accident {
                Accident::Recode(extent @ Extent::Batch(column, _), _) => {
                    Some(Place::Batch(*column, first(extent)))
                }
                Accident::Recode(extent @ Extent::Level(column, _), _) => {
                    Some(Place::Level(*column, first(extent)))
                }
                _ => accident.stretch().map(|stretch| {
                    let rows = stretch.rows(&model.sheet);
                    Place::Stretch(stretch.order, rows[0], rows[rows.len() - 1])
                }),
            },
            columns: columns_of(scope).collect(),
            sources: accident.sources(&model.sheet),
            changes: cells
                .filter(|&(at, row, cell)| step.before[at][row] != cell)
                .collect(),
            probability: probability.min(1.0),
            is_safe: false,
            alternatives: Vec::new(),
        }
    };
    with_ties(alike.into_iter().map(repair).collect())
}

/// One repair for some disjoint events in one scope.
fn narrow(records: &Records, events: &[Event], probability: f64) -> Repair {
    let touched = || {
        events
            .iter()
            .flat_map(|event| event.touched().iter().map(move |&row| (event, row)))
    };
    let changes = touched().flat_map(|(event, row)| {
        columns_of(event.scope).map(move |at| (at, row, event.cell(records, at, row)))
    });
    let moved = touched().filter(|(event, _)| !event.is_slip());
    Repair {
        kind: if events[0].is_slip() {
            Kind::Relabel
        } else {
            Kind::Exchange {
                in_any_order: events.len() > 1,
            }
        },
        place: None,
        columns: columns_of(events[0].scope).collect(),
        sources: moved
            .map(|(event, row)| (row, event.rows[0] + event.rows[1] - row))
            .collect(),
        changes: changes.collect(),
        probability: probability.min(1.0),
        is_safe: false,
        alternatives: Vec::new(),
    }
}

/// Each slip, and each pair of rows with the checked columns that their exchange probably struck.
fn pooled(events: &[Event], checked: Scope) -> Vec<Event> {
    /// Events below this probability are part of no repair.
    const FAINT: f64 = 1e-3;
    let mut pools: BTreeMap<_, Vec<&Event>> = BTreeMap::new();
    for event in events.iter().filter(|event| event.probability > FAINT) {
        pools
            .entry((
                event.rows,
                event.is_slip().then_some((event.scope, event.to)),
            ))
            .or_default()
            .push(event);
    }
    let pool = |same: Vec<&Event>| {
        let share = |scope: Scope| {
            same.iter()
                .filter(|each| each.scope & scope != 0)
                .map(|each| each.probability)
                .sum::<f64>()
        };
        let likeliest = same
            .iter()
            .max_by(|a, b| a.probability.total_cmp(&b.probability))
            .expect("there is one");
        let scope = Some(likeliest.scope & checked).filter(|&scope| scope != 0);
        Event {
            probability: share(Scope::MAX),
            scope: scope.unwrap_or(likeliest.scope),
            ..**likeliest
        }
    };
    let mut pooled = Vec::from_iter(pools.into_values().map(pool));
    pooled.sort_by(|a, b| b.probability.total_cmp(&a.probability));
    pooled
}

fn of_events(found: &Explanation, checked: Scope, units: &[usize]) -> Vec<Repair> {
    let (records, events) = (&*found.records, pooled(&found.learnt.sum.events, checked));
    let mut touching = vec![Vec::new(); units.len()];
    for (at, event) in events.iter().enumerate() {
        event
            .touched()
            .iter()
            .for_each(|&row| touching[units[row]].push(at));
    }
    let (mut is_spent, mut repairs) = (vec![false; events.len()], Vec::new());
    // Slips of one row in two columns are no rivals.
    let rivals = |event: &Event| {
        let mut rivals = Vec::from_iter(
            event
                .touched()
                .iter()
                .flat_map(|&row| touching[units[row]].iter().copied()),
        );
        rivals.retain(|&at| {
            !(event.is_slip() && events[at].is_slip() && events[at].scope != event.scope)
        });
        rivals.sort_unstable();
        rivals.dedup();
        rivals
    };
    let record = |event: &Event, row: usize| {
        Vec::from_iter(columns_of(event.scope).map(|at| records[at][row]))
    };
    let kind = |event: &Event| {
        let mut both = event.rows.map(|row| record(event, row));
        both.sort();
        (event.scope, both)
    };
    // The probability that a row was exchanged with any row of the same record as in this event.
    let with_any = |event: &Event, row: usize| {
        let own = touching[units[row]]
            .iter()
            .map(|&at| &events[at])
            .filter(|other| !other.is_slip() && other.rows.contains(&row));
        own.filter(|other| kind(other) == kind(event))
            .map(|other| other.probability)
            .sum::<f64>()
    };
    let mut unpaired: BTreeMap<_, Vec<Event>> = BTreeMap::new();
    for (at, event) in events.iter().enumerate() {
        let mut accounts = if is_spent[at] {
            continue;
        } else {
            rivals(event)
        };
        accounts.retain(|&other| !is_spent[other]);
        let doubt = |row: usize| {
            accounts
                .iter()
                .map(|&at| &events[at])
                .filter(|other| other.rows.iter().any(|&own| units[own] == units[row]))
                .map(|other| other.probability)
                .sum::<f64>()
        };
        if event.rows.iter().all(|&row| doubt(row) <= WORTH_A_LOOK) {
            continue;
        }
        accounts.iter().for_each(|&other| is_spent[other] = true);
        let surely = event
            .rows
            .map(|row| with_any(event, row))
            .into_iter()
            .fold(1.0, f64::min);
        if !event.is_slip() && surely > 0.5 && event.probability < super::SURE * surely {
            unpaired.entry(kind(event)).or_default().push(Event {
                probability: surely,
                ..*event
            });
            if unpaired[&kind(event)].len() > 1 {
                continue;
            }
        }
        repairs.push(with_ties(
            accounts
                .iter()
                .map(|&at| narrow(records, &events[at..=at], events[at].probability))
                .collect(),
        ));
    }
    // Of several exchanges between the same two records, who went with whom cannot be told.
    for events in unpaired.into_values().filter(|events| events.len() > 1) {
        let whole = narrow(
            records,
            &events,
            events.iter().map(|each| each.probability).product(),
        );
        repairs.retain(|repair| {
            repair
                .sources
                .first()
                .is_none_or(|moved| !whole.sources.contains(moved))
        });
        repairs.push(whole);
    }
    repairs
}
