//! Reading the verdicts from the sum.

use ndarray::Array2;

use super::findings::{CellFindings, Judgement, Posterior, Standing, Verdict};
use super::learnt::chosen;
use super::model::Model;
use super::power::{Identify, shares};
use super::repairs::repairs;
use super::rounds::one_of_each_tie;
use super::sheet::{Cell, Role, Sheet};
use super::standing::{confusion, is_only_subjects, is_seen};
use super::sum::events::Event;
use super::sum::narrow::{Sum, units};
use super::sum::score::{Records, Scorer};
use super::sum::{Scope, columns_of};
use super::wide::Explanation;
use crate::error::Result;
use crate::numeric::kernels::median;

/// An error is worth a look from the first probability, and sure from the second.
pub const WORTH_A_LOOK: f64 = 0.2;
/// See [`WORTH_A_LOOK`].
pub const SURE: f64 = 0.9;
/// Accounts within this factor of each other tie.
pub const TIE: f64 = 3.0;
/// A column is checked if its table would take a row for one of another class less often than this.
const CONFUSED: f64 = 0.3;

fn judgement(probability: f64, is_named: bool, is_judged: bool) -> Judgement {
    let verdict = match () {
        _ if is_named => Verdict::Mislabelled,
        _ if !is_judged => return Judgement::default(),
        _ if probability > WORTH_A_LOOK => Verdict::Ambiguous,
        _ => Verdict::Ok,
    };
    Judgement {
        verdict,
        probability: Some(probability),
    }
}

/// For each row the probability that it is wrong, and for the second of a unit that both are.
pub struct Doubts {
    pub each: Vec<f64>,
    both: Vec<f64>,
}

impl Doubts {
    /// By the exchanges and slips of one sheet.
    pub fn of(sum: &Sum, scope: Scope, units: &[usize]) -> Self {
        let mut both = vec![0.0; units.len()];
        for event in sum.events.iter().filter(|event| event.scope & scope != 0) {
            let [a, b] = event.rows;
            if a != b && units[a] == units[b] {
                both[a.max(b)] += event.probability;
            }
        }
        let each = sum.of_rows(units.len(), scope);
        Self { each, both }
    }

    /// For each row, the probability that it is wrong, or else the row with which it ties.
    pub fn with_ties(&self, units: &[usize]) -> Vec<f64> {
        let mut either = self.each.clone();
        for (second, &first) in units.iter().enumerate().filter(|each| each.0 != *each.1) {
            let (a, b) = (self.each[first], self.each[second]);
            if a.max(b) < TIE * a.min(b) {
                let any = a + b - self.both[second];
                (either[first], either[second]) = (any, any);
            }
        }
        either
    }

    /// The rows that are more probably wrong than right, alone or as one of two that tie.
    fn named(&self, units: &[usize]) -> Vec<bool> {
        self.with_ties(units)
            .into_iter()
            .map(|each| each > 0.5)
            .collect()
    }
}

/// That a row's recorded cells in `scope` are not all true.
fn doubts(model: &Model, found: &Explanation, scope: Scope, units: &[usize]) -> Doubts {
    let (mut total, mut both) = (vec![0.0; units.len()], vec![0.0; units.len()]);
    for (records, sum, share) in &found.sheets {
        let narrow = Doubts::of(sum, scope, units);
        let recorded = |column: usize, row: usize| model.sheet.columns[column].cells[row];
        let mut wide = Vec::from_iter((0..total.len()).map(|row| {
            f64::from(columns_of(scope).any(|at| records[at][row] != recorded(at, row)))
        }));
        for (event, &row) in sum
            .events
            .iter()
            .flat_map(|event| event.touched().iter().map(move |row| (event, row)))
        {
            if wide[row] > 0.0
                && columns_of(scope).all(|at| event.cell(records, at, row) == recorded(at, row))
            {
                wide[row] = (wide[row] - event.probability).max(f64::MIN_POSITIVE);
            }
        }
        for (row, &first) in units.iter().enumerate() {
            let (own, shared) = match wide[row] > 0.0 {
                true => (wide[row], wide[row].min(wide[first])),
                false => (narrow.each[row], narrow.both[row]),
            };
            total[row] = (total[row] + share * own).min(1.0);
            both[row] += share * shared;
        }
    }
    Doubts { each: total, both }
}

/// For each column and row, the probability of each cell but the one in the likeliest wide sheet.
fn rivals(events: &[Event], records: &Records) -> Vec<Vec<Vec<(Cell, f64)>>> {
    let mut rivals = vec![vec![Vec::<(Cell, f64)>::new(); records[0].len()]; records.len()];
    for event in events {
        for (column, &row) in
            columns_of(event.scope).flat_map(|at| event.touched().iter().map(move |row| (at, row)))
        {
            let (cell, rivals) = (event.cell(records, column, row), &mut rivals[column][row]);
            match rivals.iter_mut().find(|each| each.0 == cell) {
                Some(same) => same.1 += event.probability,
                None => rivals.push((cell, event.probability)),
            }
        }
    }
    rivals
}

/// The class that each row without a cell resembles most.
fn suggestions(model: &Model, cells: &[Cell], classes: usize) -> Result<Vec<Cell>> {
    let shares = Array2::from_shape_fn((cells.len(), classes), |(row, class)| {
        f64::from(cells[row] == Some(class))
    });
    let mut dealt = Vec::from_iter(0..cells.len());
    dealt.sort_by_key(|&row| cells[row]);
    let scores = &chosen::scores(model.banks.plain()?.genes.view(), shares.view(), &dealt)[1];
    Ok(scores
        .outer_iter()
        .map(|row| (0..classes).max_by(|&a, &b| row[a].total_cmp(&row[b])))
        .collect())
}

/// Fills in `out`, in which the columns and samples are those of the `given` sheet.
pub fn read(
    model: &Model,
    found: &Explanation,
    given: (&Sheet, &Identify),
    out: &mut Posterior,
) -> Result<()> {
    let (tubes, columns) = (&model.tubes.samples, &model.sheet.columns);
    let events = &found.learnt.sum.events;
    let decided = one_of_each_tie(
        events,
        &units(&model.sheet, &found.learnt.tables, &found.records),
    );
    let [rivals, decided] = [events, &decided].map(|events| rivals(events, &found.records));
    let best = |rivals: &[(Cell, f64)]| rivals.iter().copied().max_by(|a, b| a.1.total_cmp(&b.1));
    let likeliest = |column: usize, row: usize| best(&rivals[column][row]);
    let believed = |column: usize, row: usize| {
        let wrong: f64 = decided[column][row].iter().map(|each| each.1).sum();
        best(&decided[column][row])
            .filter(|_| wrong > 0.5)
            .map_or(found.records[column][row], |each| each.0)
    };
    let believed: Records = (0..columns.len())
        .map(|at| (0..tubes.len()).map(|row| believed(at, row)).collect())
        .collect();
    let scorer = Scorer::new(&found.learnt.tables, &believed);
    let units = units(&model.sheet, &found.learnt.tables, &model.recorded());
    let (disordered, disorder) = found.learnt.sum.disordered;
    let (mut is_judged, mut checked) = (vec![false; tubes.len()], 0);
    let whole = doubts(model, found, model.prior.deciding, &units);
    let (is_named, whole) = (whole.named(&units), whole.each);

    for (column, own) in columns.iter().enumerate() {
        let (out, levels) = (
            &mut out.columns[model.positions[column]],
            model.levels(column),
        );
        let doubts = doubts(model, found, 1 << column, &units);
        let chances = &doubts.each;
        let is_wrong = Vec::from_iter(
            doubts
                .named(&units)
                .into_iter()
                .zip(&is_named)
                .map(|(cell, &row)| cell && row && own.role.decides()),
        );
        // A column whose own table names a sample has been checked, however faint the rest.
        let speaks = |row: usize| {
            own.cells[row].is_some()
                && scorer.tables.columns[column].entry(row, own.cells[row]) + TIE.ln()
                    < scorer.parts[column][row]
        };
        let is_alone =
            (0..tubes.len()).any(|row| is_wrong[row] && (columns.len() == 1 || speaks(row)));
        out.standing = match confusion(&scorer, column, &Vec::from_iter(0..levels.len())) {
            _ if disordered >> column & 1 == 1 && disorder > 0.5 => Standing::OutOfOrder,
            confusion
                if confusion.is_nan()
                    && own.role.is_learnt()
                    && found.learners.all[column].is_none() =>
            {
                Standing::TooFew
            }
            confusion
                if is_alone
                    || confusion < CONFUSED && !is_only_subjects(model, &believed, column)? =>
            {
                Standing::Checked
            }
            _ => Standing::NoSignal,
        };
        let is_checked = matches!(out.standing, Standing::Checked | Standing::OutOfOrder);
        checked |= Scope::from(is_checked) << column;
        let learner = found.learners.all[column].as_ref();
        out.confounded = learner.map_or(Vec::new(), |learner| learner.confounded.clone());
        let scores =
            learner.map(|learner| learner.scores(tubes.len(), &found.learnt.readings[column]));
        let has_gaps =
            is_checked && own.role == Role::Label && own.cells.contains(&None) && learner.is_some();
        let suggested = if has_gaps {
            suggestions(model, &believed[column], levels.len())?
        } else {
            Vec::new()
        };
        let mut middles = rustc_hash::FxHashMap::default();
        let mut right = vec![(0.0, 0.0); levels.len()];
        for (row, &recorded) in own.cells.iter().enumerate() {
            let (is_seen, (wish, gain)) = (
                is_seen(&scorer, column, row) || is_wrong[row],
                scorer.wish(column, row),
            );
            let rival = match (believed[column][row], likeliest(column, row)) {
                (cell, _) if cell != recorded => cell,
                (_, Some((cell, _))) if chances[row] > WORTH_A_LOOK => cell,
                _ if recorded.is_none() => suggested
                    .get(row)
                    .copied()
                    .unwrap_or(wish.filter(|_| gain > 0.0)),
                _ => wish.filter(|_| is_seen),
            };
            if let Some(level) = recorded.filter(|_| is_seen) {
                let fits = if gain > 0.0 {
                    wish
                } else {
                    believed[column][row]
                };
                right[level] = (
                    right[level].0 + f64::from(fits == recorded),
                    right[level].1 + 1.0,
                );
            }
            let position = scores
                .as_ref()
                .zip(recorded.zip(rival))
                .and_then(|(scores, (a, b))| {
                    let lean = |row: usize| f64::from(scores[(row, b)] - scores[(row, a)]);
                    let middle = |class: usize| {
                        median(
                            scorer.members[column]
                                .get(class)
                                .into_iter()
                                .flatten()
                                .map(|&row| lean(row)),
                        )
                    };
                    let [from, to] = *middles.entry([a, b]).or_insert_with(|| [a, b].map(middle));
                    Some((lean(row) - from) / (to - from))
                        .filter(|each| each.is_finite() && is_seen)
                });
            let (code, decides) = (
                |cell: Cell| cell.and_then(|level| levels[level]),
                own.role.decides(),
            );
            let cell = CellFindings {
                judgement: judgement(chances[row], is_wrong[row], is_checked && is_seen),
                believed: code(believed[column][row]),
                rival: code(rival),
                score: is_seen.then_some(chances[row]),
                is_unseen: !is_seen,
                position,
            };
            is_judged[row] |= is_checked && is_seen && decides;
            tubes[row]
                .iter()
                .for_each(|&sample| out.cells[sample] = cell);
        }
        right.retain(|each| each.1 > 0.0);
        let accuracy =
            right.iter().map(|(right, all)| right / all).sum::<f64>() / right.len() as f64;
        out.accuracy = Some(accuracy)
            .filter(|each| each.is_finite() && is_checked && own.role != Role::Number);
    }
    for (row, tube) in tubes.iter().enumerate() {
        tube.iter().for_each(|&sample| {
            out.samples[sample] = judgement(whole[row], is_named[row], is_judged[row])
        });
    }
    // Mending the cells of a column that is out of order would only hide that the others are too.
    if disorder <= 0.5 {
        out.repairs = repairs(model, found, &scorer, checked, &units);
        let is_in_doubt = |&(_, sample, _): &(usize, usize, Cell)| {
            out.samples[sample].verdict != Verdict::Unassessed
        };
        out.repairs
            .retain(|repair| repair.changes.iter().any(is_in_doubt));
    }
    shares(model, found, &believed, checked, given, out)
}

#[cfg(test)]
mod tests {
    use super::Doubts;

    #[test]
    fn two_rows_add_up_only_as_rivals() {
        let named = |both| {
            let (each, both) = (vec![0.3; 2], vec![0.0, both]);
            Doubts { each, both }.named(&[0, 0])
        };
        assert_eq!((named(0.0), named(0.3)), (vec![true; 2], vec![false; 2]));
    }
}
