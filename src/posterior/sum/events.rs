//! The exchanges and slips that could matter to the sum, each with its weight.

use rustc_hash::FxHashMap;

use super::narrow::MAX_LOG_WEIGHT;
use super::prior::Prior;
use super::score::{Records, Scorer, Table};
use super::{Scope, columns_of, scope_of};
use crate::numeric::kernels::ranked;
use crate::posterior::sheet::Cell;

/// An accident with a log likelihood ratio below this is left out of the sum.
const NEGLIGIBLE: f64 = -8.0;
/// Each row is paired with this many of the most doubtful, and with that many that suit it.
const PARTNERS: (usize, usize) = (96, 8);

/// A change to one or two rows.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Event {
    /// The two rows that exchange their cells, the lower first, or twice the one that slipped.
    pub rows: [usize; 2],
    pub scope: Scope,
    /// The true cell, after a slip.
    pub to: Cell,
    pub probability: f64,
}

impl Event {
    pub fn is_slip(&self) -> bool {
        self.rows[0] == self.rows[1]
    }

    pub fn touched(&self) -> &[usize] {
        &self.rows[usize::from(self.is_slip())..]
    }

    /// What one of its rows has in a column afterwards.
    pub fn cell(&self, records: &Records, column: usize, row: usize) -> Cell {
        match self.scope >> column & 1 == 1 {
            true if self.is_slip() => self.to,
            true => records[column][self.rows[0] + self.rows[1] - row],
            false => records[column][row],
        }
    }
}

/// An event, and the log of its likelihood ratio times its share among those of its kind.
pub type Weighed = (Event, f64);

pub fn slips(scorer: &Scorer, prior: &Prior) -> Vec<Weighed> {
    let mut found = Vec::new();
    for column in (0..scorer.records.len()).filter(|&at| prior.regimes[0].slips[at] > 0.0) {
        let (table, cells) = (&scorer.tables.columns[column], &scorer.records[column]);
        let levels = scorer.members[column].len() as f64;
        // A slip into a class that has several rows is not made rarer by the classes of one.
        let is_shared = |class: usize| scorer.members[column][class].len() > 1;
        let shared = (0..levels as usize).filter(|&at| is_shared(at)).count();
        // An entry that is not its own sample's is a stranger's, or another sample's a second time.
        let mut elsewhere = vec![
            0.5;
            if matches!(table, Table::Entries(_)) {
                cells.len()
            } else {
                0
            }
        ];
        if let Table::Entries(pairs) = table {
            for (row, &(entry, ratio)) in pairs
                .listed
                .iter()
                .enumerate()
                .flat_map(|(row, own)| own.iter().map(move |each| (row, each)))
            {
                elsewhere[entry] += f64::from(cells[row] != Some(entry))
                    * 0.5
                    * f64::from(ratio).min(MAX_LOG_WEIGHT).exp()
                    / levels;
            }
        }
        for (row, own) in cells
            .iter()
            .enumerate()
            .filter_map(|(row, cell)| Some((row, (*cell)?)))
        {
            let wish = scorer.wish(column, row).0;
            let mut add = |to: Cell, share: f64| {
                let log_ratio = scorer.slip(column, row, to);
                if log_ratio > NEGLIGIBLE || to == wish || to.is_none() {
                    let event = Event {
                        rows: [row; 2],
                        scope: 1 << column,
                        to,
                        probability: 0.0,
                    };
                    found.push((event, log_ratio + share.ln()));
                }
            };
            match table {
                Table::Classes(table) => {
                    let classes = 0..table.ncols() - 1;
                    let written = match is_shared(own) && shared > 1 {
                        true => shared,
                        false => classes.len(),
                    };
                    let share = ((written - 1) as f64).recip();
                    classes
                        .filter(|&class| class != own)
                        .for_each(|class| add(Some(class), share));
                }
                Table::Subjects(_) => {
                    add(None, 0.5);
                    wish.into_iter()
                        .for_each(|subject| add(Some(subject), 0.5 / levels));
                }
                Table::Entries(_) => add(None, elsewhere[own]),
                Table::Silent => {}
            }
        }
    }
    found
}

/// Each pair's prior falls as the rows grow, so it needs that much more.
fn negligible(rows: usize) -> f64 {
    (NEGLIGIBLE + 2.2 * (rows as f64 / 12.0).max(1.0).ln()).min(5.0)
}

/// The pairs of rows whose exchange could matter, the lower row first.
fn pairs(scorer: &Scorer, units: &[usize], watched: &[usize]) -> Vec<[usize; 2]> {
    let (records, rows) = (scorer.records, scorer.records[0].len());
    let mut wishing: FxHashMap<(usize, Cell, Cell), Vec<usize>> = FxHashMap::default();
    let mut bound = |row: usize| {
        let (mut gains, mut top) = (scorer.joint_bound(row), f64::NEG_INFINITY);
        for column in columns_of(scorer.speaking) {
            let (wish, gain) = scorer.wish(column, row);
            (gains, top) = (gains + gain.max(0.0), top.max(gain));
            if gain > 0.0 && rows > PARTNERS.0 && watched.is_empty() {
                wishing
                    .entry((column, records[column][row], wish))
                    .or_default()
                    .push(row);
            }
        }
        gains + top.min(0.0)
    };
    let bounds = Vec::from_iter((0..rows).map(&mut bound));
    let mut doubtful = ranked(&bounds, PARTNERS.0);
    let is_watched = |&row: &usize| watched.iter().any(|&own| units[own] == units[row]);
    if !watched.is_empty() {
        doubtful = (0..rows).filter(is_watched).collect();
    }
    let mut is_done = vec![false; rows];
    let (mut pairs, least) = (Vec::new(), negligible(rows));
    for first in doubtful {
        is_done[first] = true;
        let partners =
            (0..rows).filter(|&row| !is_done[row] && bounds[first] + bounds[row] > least);
        pairs.extend(partners.map(|row| [row.min(first), row.max(first)]));
    }
    for (&(column, own, wish), rows) in &wishing {
        let members = wish
            .and_then(|level| scorer.members[column].get(level))
            .filter(|rows| rows.len() <= PARTNERS.1);
        let Some(partners) = members.or(wishing.get(&(column, wish, own))) else {
            continue;
        };
        for (at, &row) in rows.iter().enumerate() {
            let near =
                (at..at + PARTNERS.1.min(partners.len())).map(|at| partners[at % partners.len()]);
            pairs.extend(near.map(|other| [row.min(other), row.max(other)]));
        }
    }
    if !wishing.is_empty() {
        pairs.sort_unstable();
        pairs.dedup();
    }
    pairs
}

pub fn exchanges(
    scorer: &Scorer,
    prior: &Prior,
    units: &[usize],
    watched: &[usize],
) -> Vec<Weighed> {
    // Between two classes of two, exchanging two rows that are alike would leave both as mixed.
    let mut mates = vec![None; units.len()];
    for (second, &first) in units.iter().enumerate().filter(|each| each.0 != *each.1) {
        (mates[first], mates[second]) = (Some(second), Some(first));
    }
    let are_alike = |a: usize, b: usize| {
        [(a, b), (b, a)]
            .iter()
            .all(|&(row, other)| scorer.tables.nearest.get(row) == Some(&Some(other)))
    };
    let has_subjects = scorer
        .tables
        .columns
        .iter()
        .any(|table| matches!(table, Table::Subjects(_)));
    let is_futile = |&[a, b]: &[usize; 2]| {
        !has_subjects
            && mates[a]
                .zip(mates[b])
                .is_some_and(|(c, d)| are_alike(a, b) && are_alike(c, d))
    };
    let (mut found, mut scopes) = (Vec::new(), Vec::<(Scope, f64)>::new());
    let least = negligible(units.len());
    for [a, b] in pairs(scorer, units, watched)
        .into_iter()
        .filter(|pair| !is_futile(pair))
    {
        // An empty cell would take any other without cost, so it is no reason for an exchange.
        let differing = scorer.differing(a, b);
        let is_filled = |&at: &usize| scorer.records[at][a].and(scorer.records[at][b]).is_some();
        let deciding =
            scope_of(columns_of(differing & prior.deciding & scorer.speaking).filter(is_filled));
        scopes.clear();
        for &(scope, share) in prior.scopes.iter().filter(|each| each.0 & deciding != 0) {
            match scopes.iter_mut().find(|each| each.0 == scope & differing) {
                Some(same) => same.1 += share,
                None => scopes.push((scope & differing, share)),
            }
        }
        for &(scope, share) in &scopes {
            let log_ratio = scorer.exchange(a, b, scope);
            if log_ratio > least {
                let event = Event {
                    rows: [a, b],
                    scope,
                    to: None,
                    probability: 0.0,
                };
                found.push((event, log_ratio + (share * prior.of_pair(a, b)).ln()));
            }
        }
    }
    found
}

/// Accidents in one subject are not independent: once its stranger has left, moving its other rows
/// gains nothing. So an event counts no more than it would after each subject's likeliest exchange.
pub fn after_the_likeliest(
    scorer: &Scorer,
    units: &[usize],
    exchanges: &mut [Weighed],
    slips: &mut [Weighed],
) {
    let is_subjects = |table: &Table| matches!(table, Table::Subjects(_));
    let Some(column) = scorer.tables.columns.iter().position(is_subjects) else {
        return;
    };
    let (cells, moves) = (&scorer.records[column], |event: &Event| {
        event.scope >> column & 1 == 1
    });
    let mut likely = Vec::from_iter(
        exchanges
            .iter()
            .filter(|(event, weight)| *weight > 0.0 && moves(event))
            .copied(),
    );
    likely.sort_by(|a, b| b.1.total_cmp(&a.1));
    let mut is_struck = vec![false; scorer.members[column].len()];
    let (mut is_moved, mut mended) = (vec![false; units.len()], scorer.records.clone());
    for (Event { rows: [a, b], .. }, _) in likely {
        let subjects = || [a, b].into_iter().filter_map(|row| cells[row]);
        if subjects().all(|subject| !is_struck[subject])
            && subjects().any(|subject| scorer.members[column][subject].len() > 2)
        {
            subjects().for_each(|subject| is_struck[subject] = true);
            (is_moved[units[a]], is_moved[units[b]]) = (true, true);
            mended[column].swap(a, b);
        }
    }
    if !is_moved.contains(&true) {
        return;
    }
    let after = Scorer::new(scorer.tables, &mended);
    for (event, weight) in exchanges
        .iter_mut()
        .chain(slips)
        .filter(|each| moves(&each.0))
    {
        let [a, b] = event.rows;
        let is_near = |row: usize| cells[row].is_some_and(|subject| is_struck[subject]);
        if (is_near(a) || is_near(b)) && !is_moved[units[a]] && !is_moved[units[b]] {
            let ratio = |scorer: &Scorer| match event.is_slip() {
                true => scorer.slip(column, a, event.to),
                false => scorer.exchange(a, b, 1 << column),
            };
            *weight += (ratio(&after) - ratio(scorer)).min(0.0);
        }
    }
}
