//! The wide accidents that are worth weighing, found by running sums over rough tables.

use std::ops::Range;

use ndarray::Array2;

use super::accident::{Accident, Extent, MAX_SHIFT, MIN_ROWS, Stretch, cell_at};
use super::score::{Scorer, Table};
use super::spread::tightest;
use super::{Scope, columns_of};
use crate::numeric::groups::members;
use crate::numeric::kernels::ranked;
use crate::posterior::sheet::{Cell, Role, Sheet};
use crate::posterior::tables::Known;

/// A stretch is proposed if it gains this much.
const PROMISING: f64 = 4.0;
/// Mirrors tried for a reversal, pairs of codes tried in each place, and rows in a cycle, at most.
const MIRRORS: usize = 512;
const RECODES: usize = 3;
const LONGEST_CYCLE: usize = 6;

/// Each accident, and the one column that it is meant for if it is a recode. `views` are main labels,
/// each with the rows' coordinates.
pub fn proposals(
    sheet: &Sheet,
    scorer: &Scorer,
    scopes: &[Scope],
    views: &[(usize, Array2<f32>)],
) -> Vec<(Accident, Option<usize>)> {
    let (rows, columns) = (scorer.records[0].len(), 0..scorer.records.len());
    let is_odd = |column: usize, row: usize| match scorer.tables.columns[column] {
        Table::Subjects(_) => scorer.parts[column][row] < 0.0,
        _ => scorer.records[column][row].is_some() && scorer.wish(column, row).1 > 0.0,
    };
    let odd = Vec::from_iter(
        columns
            .clone()
            .map(|column| Vec::from_iter((0..rows).map(|row| is_odd(column, row)))),
    );
    let mut moves = Vec::new();
    let is_unfit =
        |&at: &usize| odd[at].iter().filter(|&&each| each).count() > (rows / 6).max(MIN_ROWS);
    if rows <= MIRRORS / 3 && views.iter().any(|view| is_unfit(&view.0)) {
        moves.extend(
            (0..sheet.orders.len()).flat_map(|order| tightest(sheet, scorer.records, views, order)),
        );
    }
    for &scope in scopes {
        let odd =
            Vec::from_iter((0..rows).map(|row| columns_of(scope).any(|column| odd[column][row])));
        if odd.iter().filter(|&&each| each).count() >= MIN_ROWS {
            moves.extend(
                (0..sheet.orders.len())
                    .flat_map(|order| stretches(sheet, scorer, scope, order, &odd)),
            );
            moves.extend((0..sheet.turns.len()).map(Accident::Turn));
        }
    }
    moves.extend(
        columns
            .clone()
            .flat_map(|column| cycles(scorer, column, &odd[column])),
    );
    let is_coded = |&at: &usize| {
        matches!(sheet.columns[at].role, Role::Marked)
            || sheet.columns[at].role == Role::Label && sheet.columns[at].is_main
    };
    let recodes = columns.filter(is_coded).flat_map(|at| {
        recodes(sheet, scorer, at, &odd[at])
            .into_iter()
            .map(move |each| (each, Some(at)))
    });
    let mut seen = rustc_hash::FxHashSet::default();
    moves
        .into_iter()
        .map(|each| (each, None))
        .chain(recodes)
        .filter(|each| seen.insert(each.clone()))
        .collect()
}

/// The places with the largest sum, and that sum.
fn best_run(gains: impl Iterator<Item = f64>) -> (Range<usize>, f64) {
    let (mut best, mut start, mut sum) = ((0..0, 0.0), 0, 0.0);
    for (at, gain) in gains.enumerate() {
        if sum <= 0.0 {
            (start, sum) = (at, 0.0);
        }
        sum += gain;
        if sum > best.1 {
            best = (start..at + 1, sum);
        }
    }
    best
}

fn stretches(
    sheet: &Sheet,
    scorer: &Scorer,
    scope: Scope,
    order: usize,
    odd: &[bool],
) -> Vec<Accident> {
    let (rows, within) = (&sheet.orders[order], |places| Stretch { order, places });
    if rows.len() <= 2 * MAX_SHIFT as usize {
        return Vec::new();
    }
    let mut found = vec![Accident::Reversal(within(0..rows.len()))];
    for by in (-MAX_SHIFT..=MAX_SHIFT).filter(|&by| by != 0) {
        let whole = Accident::Shift(within(0..rows.len()), by);
        let mut gains = vec![0.0; rows.len()];
        for column in columns_of(scope) {
            let parts =
                scorer.tables.columns[column].parts(&whole.undone(&scorer.records[column], sheet));
            gains
                .iter_mut()
                .zip(rows)
                .filter(|(_, row)| **row < parts.len())
                .for_each(|(gain, &row)| *gain += parts[row] - scorer.parts[column][row]);
        }
        // The rows whose records come round lie beyond the run.
        let (run, gain) = best_run(gains.into_iter());
        let places = run.start.saturating_add_signed(by.min(0))
            ..rows.len().min(run.end + by.max(0) as usize);
        found.extend(
            (gain > PROMISING && places.len() >= MIN_ROWS)
                .then(|| Accident::Shift(within(places), by)),
        );
        found.push(whole);
    }
    // A mirror lies at the sum of two places. In a long sheet, those amid the odd rows are tried.
    let (dense, _) = best_run(
        rows.iter()
            .map(|&row| f64::from(odd.get(row) == Some(&true)) - 0.2),
    );
    let middle = dense.start + dense.end;
    let taking = |a: usize, b: usize| {
        let is_by_row = |&at: &usize| {
            rows[a] < odd.len() && !matches!(scorer.tables.columns[at], Table::Subjects(_))
        };
        let gain = |at: usize| {
            scorer.tables.columns[at].entry(rows[a], cell_at(&scorer.records[at], rows[b]))
                - scorer.parts[at][rows[a]]
        };
        columns_of(scope).filter(is_by_row).map(gain).sum::<f64>()
    };
    let around = |mirror: usize| {
        let firsts = (mirror.saturating_sub(rows.len() - 1)..mirror.div_ceil(2))
            .rev()
            .take(dense.len() + MIRRORS);
        let sums = firsts.scan(0.0, |sum, first| {
            *sum += taking(first, mirror - first) + taking(mirror - first, first);
            Some((first..mirror - first + 1, *sum))
        });
        sums.reduce(|best, each| if each.1 > best.1 { each } else { best })
    };
    let mirrors =
        middle.saturating_sub(MIRRORS / 2)..(middle + MIRRORS / 2).min(2 * rows.len() - 2);
    let runs = Vec::from_iter(
        mirrors
            .filter_map(around)
            .filter(|each| each.1 > PROMISING && each.0.len() > MIN_ROWS),
    );
    let best = ranked(&Vec::from_iter(runs.iter().map(|each| each.1)), 2);
    found.extend(
        best.into_iter()
            .map(|at| Accident::Reversal(within(runs[at].0.clone()))),
    );
    found
}

/// Each odd row points to the odd rows whose record it would like.
fn cycles(scorer: &Scorer, column: usize, odd: &[bool]) -> Vec<Accident> {
    fn follow(
        path: &mut Vec<usize>,
        wanted: &dyn Fn(usize) -> Vec<usize>,
        found: &mut Vec<Accident>,
    ) {
        for next in wanted(path[path.len() - 1]) {
            if next == path[0] && path.len() >= MIN_ROWS {
                found.push(Accident::Cycle(path.clone()));
            } else if next > path[0] && !path.contains(&next) && path.len() < LONGEST_CYCLE {
                path.push(next);
                follow(path, wanted, found);
                path.pop();
            }
        }
    }
    let (Table::Subjects(pairs) | Table::Entries(pairs)) = &scorer.tables.columns[column] else {
        return Vec::new();
    };
    let wanted = |row: usize| {
        let (wish, gain) = scorer.wish(column, row);
        let holders = wish
            .filter(|_| gain > PROMISING)
            .and_then(|level| scorer.members[column].get(level));
        let is_match = |&other: &usize| {
            matches!(scorer.tables.columns[column], Table::Subjects(_))
                && pairs.between(row, other) > 0.0
        };
        holders
            .into_iter()
            .flatten()
            .copied()
            .filter(|other| odd[*other] && !is_match(other))
            .take(2)
            .collect()
    };
    let mut found = Vec::new();
    (0..odd.len())
        .filter(|&row| odd[row])
        .for_each(|row| follow(&mut vec![row], &wanted, &mut found));
    found.truncate(LONGEST_CYCLE * LONGEST_CYCLE);
    found
}

/// The codes that known tables would exchange throughout. A learnt table vouches for any such class.
fn throughout(known: &[Known], cells: &[Cell]) -> Vec<Accident> {
    let classes = known.first().map_or(0, |known| known.table.ncols());
    let mut gains = vec![0.0; classes * classes];
    for (entries, cell) in known
        .iter()
        .flat_map(|each| each.table.outer_iter().zip(cells))
    {
        let Some(own) = *cell else { continue };
        for (other, entry) in entries.iter().enumerate() {
            gains[own.min(other) * classes + own.max(other)] += f64::from(entry - entries[own]);
        }
    }
    let best = ranked(&gains, RECODES).into_iter();
    best.filter(|&at| gains[at] > PROMISING)
        .map(|at| Accident::Recode(Extent::Throughout, [at / classes, at % classes]))
        .collect()
}

/// Replicates that were miscoded together vouch for each other, so in a small design every place is
/// proposed, and in a larger one those with odd rows.
fn recodes(sheet: &Sheet, scorer: &Scorer, column: usize, odd: &[bool]) -> Vec<Accident> {
    let (cells, table) = (&scorer.records[column], &scorer.tables.columns[column]);
    let Table::Classes(entries) = table else {
        return Vec::new();
    };
    let pairs_in = |rows: &[usize], is_small: bool| {
        let wishes = rows
            .iter()
            .filter(|&&row| is_small || odd[row])
            .filter_map(|&row| cells[row].zip(scorer.wish(column, row).0));
        let mut pairs = Vec::from_iter(wishes.map(|(a, b)| [a.min(b), a.max(b)]));
        pairs.sort_unstable();
        let is_common = |same: &&[[usize; 2]]| {
            let of_pair = || {
                rows.iter()
                    .filter(|&&row| cells[row].is_some_and(|own| same[0].contains(&own)))
                    .count()
            };
            if rows.len() == cells.len() {
                same.len() > 1
            } else {
                same.len() >= MIN_ROWS && 3 * same.len() >= of_pair()
            }
        };
        let counted = Vec::from_iter(pairs.chunk_by(|a, b| a == b).filter(is_common));
        let best = ranked(
            &Vec::from_iter(counted.iter().map(|same| same.len() as f64)),
            RECODES,
        );
        Vec::from_iter(best.into_iter().map(|at| counted[at][0]))
    };
    let everyone = Vec::from_iter(0..cells.len());
    let mut found = throughout(&sheet.columns[column].known, cells);
    for pair @ [a, b] in pairs_in(&everyone, false) {
        let gain = |&row: &usize| {
            cell_at(cells, row)
                .filter(|own| pair.contains(own))
                .map_or(0.0, |own| {
                    table.entry(row, Some(a + b - own)) - scorer.parts[column][row]
                })
        };
        for (order, (places, sum)) in sheet
            .orders
            .iter()
            .map(|rows| best_run(rows.iter().map(gain)))
            .enumerate()
        {
            let is_promising = sum > PROMISING && places.len() >= MIN_ROWS;
            found.extend(is_promising.then_some(Accident::Recode(
                Extent::Stretch(Stretch { order, places }),
                pair,
            )));
        }
    }
    let mut within = |levels: Vec<Cell>, extent: &dyn Fn(usize) -> Extent, is_label: bool| {
        let levels = members(levels);
        let is_small = is_label && levels.len() * (entries.ncols() - 1) <= 4 * RECODES;
        for (level, rows) in levels
            .iter()
            .enumerate()
            .filter(|each| each.1.len() < cells.len())
        {
            // Where a level has only one of two codes, the design may rightly abolish its effect.
            let has_both = |pair: &[usize; 2]| {
                !is_label
                    || pair
                        .iter()
                        .all(|&code| rows.iter().any(|&row| cells[row] == Some(code)))
            };
            found.extend(
                pairs_in(rows, is_small)
                    .into_iter()
                    .filter(has_both)
                    .map(|pair| Accident::Recode(extent(level), pair)),
            );
        }
    };
    for (at, batch) in sheet.batches.iter().enumerate() {
        within(
            batch.levels.iter().copied().map(Some).collect(),
            &|level| Extent::Batch(at, level),
            false,
        );
    }
    for (at, other) in sheet
        .columns
        .iter()
        .enumerate()
        .filter(|each| each.0 != column && each.1.role.decides())
    {
        within(
            other.cells.clone(),
            &|level| Extent::Level(at, level),
            other.is_main && other.role == Role::Label,
        );
    }
    found
}
