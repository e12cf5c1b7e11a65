//! The evidence on one column of the sheet: from the kernels, or from a table of likelihoods.

use std::sync::{Arc, OnceLock};

use ndarray::{Array2, ArrayView1};

use super::moves::{Effect, Move};
use super::wilks::{self, Code, STRONG, Wilks};
use crate::numeric::groups::members;
use crate::posterior::constants::Constants;
use crate::posterior::sheet::Cell;

/// Some of a column's levels, against all its others.
#[derive(Clone)]
pub struct Block {
    pub wilks: Wilks,
    /// The codes that differ, and the position among them of each level's.
    distinct: Vec<Code>,
    position: Vec<usize>,
}

impl Block {
    pub fn new(wilks: Wilks) -> Self {
        let mut distinct = vec![None];
        let place = |&code: &Code| {
            distinct
                .iter()
                .position(|&each| each == code)
                .unwrap_or_else(|| {
                    distinct.push(code);
                    distinct.len() - 1
                })
        };
        let position = wilks.codes.iter().map(place).collect();
        Self {
            wilks,
            distinct,
            position,
        }
    }

    fn is_part(&self) -> bool {
        self.wilks.weight < 1.0
    }
}

#[derive(Clone)]
pub enum Source {
    /// `strata` holds the rows within which class shares are learnt, if the levels are classes.
    Kernels {
        blocks: Vec<Block>,
        strata: Option<Vec<usize>>,
    },
    Table(Arc<Array2<f32>>),
}

#[derive(Clone)]
pub struct Evidence {
    pub source: Source,
    /// The cells as they were recorded. Kernels see only the rows that have one.
    pub recorded: Vec<Cell>,
    /// The level that suits each row that has none.
    pub suggested: Vec<Cell>,
    /// For each row, the commonest class of its batch, where a named batch had to be left in. That
    /// a row looks like this class proves nothing.
    pub batch_classes: Vec<Cell>,
    pub levels: usize,
}

struct BlockFit {
    fit: wilks::Fit,
    screen: OnceLock<Array2<f32>>,
}

/// A column with certain cells.
pub struct Fit {
    pub cells: Vec<Cell>,
    /// The log evidence, and the log prior of the class sizes.
    pub evidence: f64,
    pub sizes_prior: f64,
    /// The rows at each level.
    pub sizes: Vec<usize>,
    by_stratum: Array2<f64>,
    blocks: Vec<Arc<BlockFit>>,
}

impl Evidence {
    /// For a column that is not in play.
    pub fn none(recorded: Vec<Cell>, levels: usize) -> Self {
        Self {
            source: Source::Kernels {
                blocks: Vec::new(),
                strata: None,
            },
            suggested: vec![None; recorded.len()],
            batch_classes: vec![None; recorded.len()],
            recorded,
            levels,
        }
    }

    /// What the kernels see of `cells`: a row that had a level keeps one, and no other gains one.
    fn seen(&self, cells: &[Cell]) -> Vec<Cell> {
        let pairs = cells.iter().zip(&self.recorded);
        pairs
            .map(|(cell, recorded)| recorded.and(cell.or(*recorded)))
            .collect()
    }

    pub fn fit(&self, cells: Vec<Cell>, base: Option<&Fit>, constants: &Constants) -> Fit {
        let mut sizes = vec![0; self.levels];
        cells.iter().flatten().for_each(|&level| sizes[level] += 1);
        let mut fit = Fit {
            cells,
            evidence: 0.0,
            sizes_prior: 0.0,
            sizes,
            by_stratum: Array2::zeros((0, 0)),
            blocks: Vec::new(),
        };
        match &self.source {
            Source::Table(table) => {
                let rows = fit.cells.iter().enumerate();
                fit.evidence = rows
                    .filter_map(|(row, &cell)| Some(f64::from(table[(row, cell?)])))
                    .sum();
            }
            Source::Kernels { blocks, strata } => {
                let seen = self.seen(&fit.cells);
                for (at, Block { wilks, .. }) in blocks.iter().enumerate() {
                    let block = match base.map(|base| &base.blocks[at]) {
                        Some(base) if !wilks.differs(&seen, &base.fit) => base.clone(),
                        base => {
                            let fit = wilks.fit(&seen, base.map(|base| &base.fit), constants);
                            Arc::new(BlockFit {
                                fit,
                                screen: OnceLock::new(),
                            })
                        }
                    };
                    fit.evidence += block.fit.evidence;
                    fit.blocks.push(block);
                }
                if let Some(strata) = strata {
                    fit.by_stratum = Array2::zeros((
                        strata.iter().max().map_or(0, |last| last + 1),
                        self.levels,
                    ));
                    fit.sizes_prior +=
                        f64::from(fit.sizes.iter().all(|&size| size == fit.sizes[0]))
                            * self.even_bonus();
                    for (level, rows) in members(seen).iter().enumerate() {
                        for &row in rows {
                            fit.by_stratum[(strata[row], level)] += 1.0;
                            fit.sizes_prior += f64::ln(fit.by_stratum[(strata[row], level)]);
                        }
                    }
                }
            }
        }
        fit
    }

    /// Classes of one size are often by design, and so as likely as all other sizes of one class.
    /// That fades in a cohort, where it would only make a borderline sample fill a gap.
    fn even_bonus(&self) -> f64 {
        /// The rows at which half of it is left.
        const DESIGNED: f64 = 40.0;
        let rows = self.recorded.len() as f64;
        rows.ln() / (1.0 + (rows / DESIGNED).powi(4))
    }

    /// The change in the log prior of the class sizes, under which a large class is the likelier.
    fn sizes_gain(&self, fit: &Fit, Move { row, to, partner }: Move) -> f64 {
        let (
            Source::Kernels {
                strata: Some(strata),
                ..
            },
            Some(from),
        ) = (&self.source, fit.cells[row])
        else {
            return 0.0;
        };
        let odds = |row: usize, from: usize, to: usize| {
            ((fit.by_stratum[(strata[row], to)] + 1.0)
                / fit.by_stratum[(strata[row], from)].max(1.0))
            .ln()
        };
        match partner {
            Some(other) if strata[other] == strata[row] => 0.0,
            Some(other) => odds(row, from, to) + odds(other, to, from),
            None => {
                let (a, b) = (fit.sizes[from], fit.sizes[to]);
                let usual = fit.sizes.iter().sum::<usize>() / fit.sizes.len();
                let uneven = fit.sizes.iter().filter(|&&size| size != usual).count();
                let is_even = |yes: bool| f64::from(yes) * self.even_bonus();
                odds(row, from, to) + is_even(uneven == 2 && a == usual + 1 && b + 1 == usual)
                    - is_even(uneven == 0)
            }
        }
    }

    /// Whether a part that expression shows holds one of two classes and not the other.
    pub fn are_parted(&self, fit: &Fit, [a, b]: [usize; 2]) -> bool {
        let Source::Kernels { blocks, .. } = &self.source else {
            return false;
        };
        blocks.iter().zip(&fit.blocks).any(|(block, own)| {
            block.is_part()
                && block.wilks.codes[a] != block.wilks.codes[b]
                && own.fit.evidence > STRONG * block.wilks.weight
        })
    }

    /// The leading component of each view.
    pub fn first_components(&self) -> impl Iterator<Item = ArrayView1<'_, f64>> {
        let block = match &self.source {
            Source::Kernels { blocks, .. } => blocks.first(),
            Source::Table(_) => None,
        };
        let families = block.into_iter().flat_map(|block| &block.wilks.families);
        families.filter_map(|family| family.vectors.columns().into_iter().next())
    }

    /// Whether the evidence can tell this row's levels apart.
    pub fn sees(&self, fit: &Fit, row: usize) -> bool {
        matches!(self.source, Source::Table(_))
            || (self.recorded[row].is_some() && fit.cells[row].is_some())
    }

    /// A quick estimate of what `row` would gain at each level.
    pub fn screen<'a>(&'a self, fit: &'a Fit, constants: &Constants) -> Screen<'a> {
        let mut tables = Vec::new();
        if let Source::Kernels { blocks, .. } = &self.source {
            for (block, own) in blocks.iter().zip(&fit.blocks) {
                let table = own
                    .screen
                    .get_or_init(|| block.wilks.screen(&own.fit, &block.distinct, constants));
                tables.push((table, &block.position[..]));
            }
        }
        Screen {
            evidence: self,
            fit,
            tables,
        }
    }

    /// The exact effect of each move. All its rows must be seen.
    pub fn effects(&self, fit: &Fit, moves: &[Move], constants: &Constants) -> Vec<Effect> {
        let prior = |&each: &Move| Effect {
            gain: self.sizes_gain(fit, each),
            position: f64::NAN,
        };
        let mut effects: Vec<Effect> = moves.iter().map(prior).collect();
        match &self.source {
            Source::Table(_) => {
                let screen = self.screen(fit, constants);
                for (effect, each) in effects.iter_mut().zip(moves) {
                    let back = each
                        .partner
                        .map_or(0.0, |other| screen.gain(other, fit.cells[each.row]));
                    effect.gain = f64::from(screen.gain(each.row, Some(each.to)) + back);
                }
            }
            Source::Kernels { blocks, .. } => {
                for (block, own) in blocks.iter().zip(&fit.blocks) {
                    let changes = |&at: &usize| {
                        fit.cells[moves[at].row].map(|from| block.position[from])
                            != Some(block.position[moves[at].to])
                    };
                    let within: Vec<usize> = (0..moves.len()).filter(changes).collect();
                    // In parts that keep the work in the cache.
                    for part in within.chunks(256) {
                        let moves: Vec<Move> = part.iter().map(|&at| moves[at]).collect();
                        for (&at, found) in part
                            .iter()
                            .zip(block.wilks.effects(&own.fit, &moves, constants))
                        {
                            effects[at].gain += found.gain;
                            if !block.is_part() {
                                effects[at].position = found.position;
                            }
                        }
                    }
                }
            }
        }
        effects
    }
}

pub struct Screen<'a> {
    evidence: &'a Evidence,
    fit: &'a Fit,
    tables: Vec<(&'a Array2<f32>, &'a [usize])>,
}

impl Screen<'_> {
    #[inline]
    pub fn gain(&self, row: usize, to: Cell) -> f32 {
        if let Source::Table(table) = &self.evidence.source {
            let at = |cell: Cell| cell.map_or(0.0, |level| table[(row, level)]);
            return at(to) - at(self.fit.cells[row]);
        }
        to.map_or(0.0, |to| {
            self.tables
                .iter()
                .map(|(table, position)| table[(row, position[to])])
                .sum()
        })
    }

    /// The gain of one changed cell, which also changes the sizes of two classes.
    pub fn slip(&self, row: usize, to: usize) -> f64 {
        f64::from(self.gain(row, Some(to)))
            + self.evidence.sizes_gain(
                self.fit,
                Move {
                    row,
                    to,
                    partner: None,
                },
            )
    }

    /// The other level that suits the row best.
    pub fn rival(&self, row: usize) -> Option<usize> {
        let mut gains = vec![0.0; self.evidence.levels];
        if let Source::Table(table) = &self.evidence.source {
            gains
                .iter_mut()
                .zip(table.row(row))
                .for_each(|(gain, own)| *gain = *own);
        }
        for (table, position) in &self.tables {
            let own = table.row(row).to_slice().expect("row-major");
            gains
                .iter_mut()
                .zip(*position)
                .for_each(|(gain, &at)| *gain += own[at]);
        }
        let others = (0..gains.len()).filter(|&level| Some(level) != self.fit.cells[row]);
        others.max_by(|&a, &b| gains[a].total_cmp(&gains[b]))
    }
}
