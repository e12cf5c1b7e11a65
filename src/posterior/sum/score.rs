//! The tables of a study, and what they say of a sheet and of each small change to it.

use std::sync::Arc;

use ndarray::{Array2, Axis, concatenate};
use rustc_hash::FxHashMap;

use super::{Scope, columns_of, scope_of};
use crate::numeric::groups::{codes, members};
use crate::numeric::kernels::log_sum_exp;
use crate::posterior::sheet::{Cell, Column};
use crate::posterior::tables::Pairs;

/// Each column's cells.
pub type Records = Vec<Vec<Cell>>;

/// The evidence on one column.
#[derive(Clone)]
pub enum Table {
    /// Rows x classes, and last the mean over the classes, which an empty cell scores.
    Classes(Arc<Array2<f32>>),
    /// A subject of `m` rows scores `2/m` of the sum over its pairs, which is what a chain has.
    Subjects(Arc<Pairs>),
    Entries(Arc<Pairs>),
    Silent,
}

impl Table {
    pub fn of_subjects(column: &Column) -> Self {
        let pairs = column.pairs.clone().filter(|pairs| !pairs.is_blank());
        pairs.map_or(Self::Silent, Self::Subjects)
    }

    pub fn of_classes(table: Array2<f32>) -> Self {
        let mean = |row: ndarray::ArrayView1<f32>| {
            (log_sum_exp(row.iter().map(|&each| f64::from(each))) - (row.len() as f64).ln()) as f32
        };
        let means = table.map_axis(Axis(1), mean).insert_axis(Axis(1));
        Self::Classes(Arc::new(
            concatenate![Axis(1), table, means]
                .as_standard_layout()
                .into_owned(),
        ))
    }

    /// What a row scores with a cell, whatever the other rows have. Subjects have no such part.
    pub fn entry(&self, row: usize, cell: Cell) -> f64 {
        match self {
            Self::Classes(table) => table[(row, cell.unwrap_or(table.ncols() - 1))].into(),
            Self::Entries(pairs) => cell.map_or(0.0, |entry| {
                pairs
                    .listed(row, entry)
                    .unwrap_or(pairs.unlisted[row])
                    .into()
            }),
            Self::Subjects(_) | Self::Silent => 0.0,
        }
    }

    /// Each row's part of a column's score.
    pub fn parts(&self, cells: &[Cell]) -> Vec<f64> {
        let Self::Subjects(pairs) = self else {
            return cells
                .iter()
                .enumerate()
                .map(|(row, &cell)| self.entry(row, cell))
                .collect();
        };
        let mut parts = vec![0.0; cells.len()];
        for rows in members(cells.iter().copied()) {
            rows.iter()
                .for_each(|&row| parts[row] = pairs.with_all(row, &rows) / rows.len() as f64);
        }
        parts
    }
}

/// The main labels as one column, whose classes are their combinations.
pub struct Joint {
    pub columns: Vec<usize>,
    classes: FxHashMap<u64, usize>,
}

impl Joint {
    /// Columns in it at most, and the bits of each in a key.
    pub const MOST: usize = 4;
    const BITS: usize = 64 / Self::MOST;

    pub fn new(columns: Vec<usize>, records: &Records) -> Self {
        let mut joint = Self {
            columns,
            classes: FxHashMap::default(),
        };
        let keys = Vec::from_iter(
            (0..records[0].len()).filter_map(|row| joint.key(|column| records[column][row])),
        );
        joint.classes = keys.iter().copied().zip(codes(&keys)).collect();
        joint
    }

    fn key(&self, cell: impl Fn(usize) -> Cell) -> Option<u64> {
        self.columns.iter().try_fold(0, |key: u64, &column| {
            Some(key.rotate_left(Self::BITS as u32) ^ cell(column)? as u64)
        })
    }

    /// The class of a record, if any row had it.
    pub fn class(&self, cell: impl Fn(usize) -> Cell) -> Cell {
        self.classes.get(&self.key(cell)?).copied()
    }

    pub fn cells(&self, records: &Records) -> Vec<Cell> {
        (0..records[0].len())
            .map(|row| self.class(|column| records[column][row]))
            .collect()
    }

    pub fn len(&self) -> usize {
        self.classes.len()
    }
}

#[derive(Clone)]
pub struct Tables {
    pub columns: Vec<Table>,
    /// The row that each is most like, where classes of two need that. It may be empty.
    pub nearest: Arc<Vec<Cell>>,
    /// A combination that no row had scores 0.
    pub joint: Option<(Arc<Joint>, Arc<Array2<f32>>)>,
}

impl Tables {
    fn of_joint(&self, row: usize, cell: impl Fn(usize) -> Cell) -> f64 {
        let entry = self
            .joint
            .as_ref()
            .and_then(|(joint, table)| Some(table[(row, joint.class(cell)?)]));
        entry.map_or(0.0, f64::from)
    }

    /// The sum of a sheet's entries.
    pub fn score(&self, records: &Records) -> f64 {
        let columns = self
            .columns
            .iter()
            .zip(records)
            .flat_map(|(table, cells)| table.parts(cells));
        let rows = 0..records.first().map_or(0, Vec::len);
        columns
            .chain(rows.map(|row| self.of_joint(row, |column| records[column][row])))
            .sum()
    }
}

/// Log likelihood ratios of changes to one sheet.
pub struct Scorer<'a> {
    pub tables: &'a Tables,
    pub records: &'a Records,
    /// The columns that have a table.
    pub speaking: Scope,
    /// For each column, the rows at each level, and each row's part of the score.
    pub members: Vec<Vec<Vec<usize>>>,
    pub parts: Vec<Vec<f64>>,
    of_joint: Vec<f64>,
}

impl<'a> Scorer<'a> {
    pub fn new(tables: &'a Tables, records: &'a Records) -> Self {
        let speaks = |&at: &usize| !matches!(tables.columns[at], Table::Silent);
        Self {
            speaking: scope_of((0..records.len()).filter(speaks)),
            members: records
                .iter()
                .map(|cells| members(cells.iter().copied()))
                .collect(),
            parts: tables
                .columns
                .iter()
                .zip(records)
                .map(|(table, cells)| table.parts(cells))
                .collect(),
            of_joint: (0..records[0].len())
                .map(|row| tables.of_joint(row, |column| records[column][row]))
                .collect(),
            tables,
            records,
        }
    }

    /// In one column, when `row` stands in the place of `other`.
    fn in_place_of(&self, column: usize, row: usize, other: usize) -> f64 {
        let (table, cell) = (&self.tables.columns[column], self.records[column][other]);
        match (table, cell) {
            (Table::Subjects(pairs), Some(subject)) => {
                let rows = &self.members[column][subject];
                let mates = rows.iter().filter(|&&mate| mate != other && mate != row);
                let sum: f64 = mates.map(|&mate| pairs.between(row, mate)).sum();
                2.0 * (sum / rows.len() as f64 - self.parts[column][row])
            }
            (Table::Subjects(_), None) => -2.0 * self.parts[column][row],
            _ => table.entry(row, cell) - self.parts[column][row],
        }
    }

    /// The columns in which two rows differ.
    pub fn differing(&self, a: usize, b: usize) -> Scope {
        scope_of((0..self.records.len()).filter(|&at| self.records[at][a] != self.records[at][b]))
    }

    /// When two rows, which differ in all of `scope`, exchange those cells.
    pub fn exchange(&self, a: usize, b: usize, scope: Scope) -> f64 {
        let one_way = |row: usize, other: usize| {
            let cell = |column: usize| {
                self.records[column][if scope >> column & 1 == 1 { other } else { row }]
            };
            let columns = columns_of(scope & self.speaking)
                .map(|column| self.in_place_of(column, row, other));
            columns.sum::<f64>() + self.tables.of_joint(row, cell) - self.of_joint[row]
        };
        one_way(a, b) + one_way(b, a)
    }

    /// When one cell changes.
    pub fn slip(&self, column: usize, row: usize, to: Cell) -> f64 {
        let (table, parts) = (&self.tables.columns[column], &self.parts[column]);
        let Table::Subjects(pairs) = table else {
            let cell = |at: usize| {
                if at == column {
                    to
                } else {
                    self.records[at][row]
                }
            };
            return table.entry(row, to) - parts[row] + self.tables.of_joint(row, cell)
                - self.of_joint[row];
        };
        let change = |subject: usize, sign: f64| {
            let rows = &self.members[column][subject];
            let (size, score) = (
                rows.len() as f64,
                rows.iter().map(|&row| parts[row]).sum::<f64>(),
            );
            (score * size + 2.0 * sign * pairs.with_all(row, rows)) / (size + sign).max(1.0) - score
        };
        self.records[column][row].map_or(0.0, |own| change(own, -1.0))
            + to.map_or(0.0, |to| change(to, 1.0))
    }

    /// The other level that suits a row best in one column, and a bound on what it gains there.
    pub fn wish(&self, column: usize, row: usize) -> (Cell, f64) {
        let (own, part) = (self.records[column][row], self.parts[column][row]);
        let best = |options: &mut dyn Iterator<Item = (Cell, f32)>, floor: f32| {
            let others = options.filter(|each| each.0 != own);
            let (cell, ratio) =
                others.fold(
                    (None, floor),
                    |best, each| if each.1 > best.1 { each } else { best },
                );
            (cell, f64::from(ratio))
        };
        match &self.tables.columns[column] {
            Table::Classes(table) => {
                let classes = (0..table.ncols() - 1)
                    .map(Some)
                    .zip(table.row(row).into_iter().copied());
                let (cell, ratio) = best(&mut { classes }, f32::MIN);
                (cell, ratio - part)
            }
            Table::Entries(pairs) => {
                let (cell, ratio) = best(
                    &mut pairs.listed[row]
                        .iter()
                        .map(|&(entry, ratio)| (Some(entry), ratio)),
                    pairs.unlisted[row],
                );
                (cell, ratio - part)
            }
            Table::Subjects(pairs) => {
                let mut others = pairs.listed[row]
                    .iter()
                    .map(|&(other, ratio)| (self.records[column][other], ratio));
                let (cell, ratio) = best(&mut others, pairs.unlisted[row]);
                (cell, ratio.max(2.0 * ratio) - 2.0 * part)
            }
            Table::Silent => (None, 0.0),
        }
    }

    /// A bound on what the joint table gives a row for any other record.
    pub fn joint_bound(&self, row: usize) -> f64 {
        let top =
            |(_, table): &(_, Arc<Array2<f32>>)| table.row(row).fold(0.0, |a: f32, &b| a.max(b));
        self.tables
            .joint
            .as_ref()
            .map_or(0.0, |joint| f64::from(top(joint)) - self.of_joint[row])
    }
}
