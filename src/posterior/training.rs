//! What `benches/train` needs of the product: its statistics, and the gradient of its sum.

use std::sync::Arc;

use ndarray::{Array2, ArrayView2};

pub use super::learnt::Reading;
pub use super::learnt::network::Networks;
use super::model::Model;
use super::rounds::moves;
use super::sheet::{Cell, Sheet};
use super::sum::narrow;
use super::sum::prior::Prior;
pub use super::sum::prior::{CARELESS_RATES, Rates};
use super::sum::score::{Joint, Records, Table, Tables};
use super::tubes::Tubes;
use crate::error::{Result, require};
use crate::numeric::rows::Rows;
use crate::threads::Job;

/// A study with planted accidents, less its genes.
pub struct Episode {
    sheet: Sheet,
    prior: Prior,
    tables: Tables,
    true_records: Records,
    /// For each reading: its column, and rows x classes of the cell whose ratio each entry takes.
    sources: Vec<(usize, Array2<Option<usize>>)>,
    /// The cells of each reading.
    counts: Vec<usize>,
}

/// Runs the rounds on `sheet`, whose first columns should have been `truth`. Also gives each round's readings.
pub fn play(
    values: ArrayView2<f32>,
    sheet: &Sheet,
    truth: &Records,
    networks: &Networks,
    job: &Job,
) -> Result<(Episode, Vec<Vec<Reading>>)> {
    let all = Rows::new(&values)?;
    sheet.require_fit(all.len())?;
    let is_whole =
        truth.len() <= sheet.columns.len() && truth.iter().all(|cells| cells.len() == all.len());
    require!(is_whole, "the truth needs a cell for each sample");
    job.install(|| {
        let tubes = Tubes::new(&all, &all.moments(job)?.variances(), sheet);
        let model = Model::new(&tubes, networks, job)?;
        require!(!model.positions.is_empty(), "no column can be judged");
        let (records, mut rounds) = (model.recorded(), Vec::new());
        let learners = model.learners(&records)?;
        let learnt = model.learn(&learners, &records, None, |readings| {
            rounds.push(Vec::from_iter(
                readings.iter().flat_map(|parts| parts.iter().cloned()),
            ));
        })?;
        // A table whose ratios count its cells shows which cell each entry takes.
        let (mut sources, mut counts) = (Vec::new(), Vec::new());
        for (column, learner) in learners
            .all
            .iter()
            .enumerate()
            .filter_map(|(at, each)| Some((at, each.as_ref()?)))
        {
            require!(
                learner.parts.len() == 1,
                "a column has too many classes to train on"
            );
            let mut counting = learnt.readings[column][0].clone();
            counts.push(counting.ratios.len());
            counting.ratios = (1..=counting.ratios.len())
                .map(|cell| cell as f32)
                .collect();
            let table = learner.table(tubes.samples.len(), &[counting]);
            sources.push((column, table.mapv(|cell| (cell as usize).checked_sub(1))));
        }
        let true_cells = |(at, &column): (usize, &usize)| {
            let level = |cell: Cell| model.levels(at).iter().position(|&code| code == cell);
            tubes
                .samples
                .iter()
                .map(|tube| {
                    level(truth.get(column).unwrap_or(&sheet.columns[column].cells)[tube[0]])
                })
                .collect()
        };
        let true_records = model.positions.iter().enumerate().map(true_cells).collect();
        let episode = Episode {
            prior: Prior::new(&model.sheet, model.prior.strata, Rates::GENEROUS),
            sheet: model.sheet,
            // The joint table is filled in with the others, even where the rounds found it blank.
            tables: Tables {
                joint: learners.joint.map(|joint| (joint, Arc::default())),
                ..learnt.tables
            },
            true_records,
            sources,
            counts,
        };
        Ok((episode, rounds))
    })
}

impl Episode {
    /// Minus the log probability of the true sheet, but for its prior, and the gradient of that.
    /// `all` holds the ratios of each reading of a round.
    pub fn loss(&self, mut all: &[f32]) -> Result<(f64, Vec<f32>)> {
        let ratios = &Vec::from_iter(
            self.counts
                .iter()
                .filter_map(|&count| all.split_off(..count)),
        );
        require!(
            ratios.len() == self.sources.len() && all.is_empty(),
            "each cell needs one ratio"
        );
        let (mut tables, records) = (
            self.tables.clone(),
            Vec::from_iter(self.sheet.columns.iter().map(|each| each.cells.clone())),
        );
        for ((column, sources), ratios) in self.sources.iter().zip(ratios) {
            let table = sources.mapv(|cell| cell.map_or(0.0, |cell| ratios[cell]));
            match (tables.columns.get_mut(*column), &mut tables.joint) {
                (Some(own), _) => *own = Table::of_classes(table),
                (None, Some(joint)) => joint.1 = Arc::new(table),
                (None, None) => {}
            }
        }
        let sum = narrow::sum(&self.sheet, &self.prior, &tables, &records, &[]);
        let loss = sum.log_sum + tables.score(&records) - tables.score(&self.true_records);
        let joint = tables
            .joint
            .as_ref()
            .map(|(joint, _)| joint.cells(&self.true_records));
        let truth = Vec::from_iter(self.true_records.iter().chain(&joint));
        let moves = moves(&sum.events, &tables, &records);
        let gradient = |((column, sources), ratios): (&(usize, Array2<Option<usize>>), &&[f32])| {
            let mut gradient = vec![0.0; ratios.len()];
            let wanted = truth[*column]
                .iter()
                .enumerate()
                .filter_map(|(row, cell)| Some((row, (*cell)?, -1.0)));
            for (row, class, weight) in moves[*column].iter().copied().chain(wanted) {
                sources[(row, class)]
                    .into_iter()
                    .for_each(|cell| gradient[cell] += weight as f32);
            }
            gradient
        };
        Ok((
            loss,
            self.sources.iter().zip(ratios).flat_map(gradient).collect(),
        ))
    }
}

/// The logarithm of the sum on given tables, and each row's probability of being wrong.
pub fn sum_on(sheet: &Sheet, strata: Vec<usize>) -> Result<(f64, Vec<f64>)> {
    sheet.require_fit(strata.len())?;
    require!(
        !sheet.columns.is_empty() && sheet.columns.len() <= Joint::MOST,
        "give one to four columns"
    );
    let table = |column: &super::Column| match (column.known.first(), &column.pairs) {
        (Some(known), _) => Table::of_classes(known.table.clone()),
        (None, pairs) => pairs.clone().map_or(Table::Silent, Table::Subjects),
    };
    let tables = Tables {
        columns: sheet.columns.iter().map(table).collect(),
        nearest: Arc::default(),
        joint: None,
    };
    let records = sheet
        .columns
        .iter()
        .map(|column| column.cells.clone())
        .collect();
    let rows = strata.len();
    let sum = narrow::sum(
        sheet,
        &Prior::new(sheet, strata, Rates::USUAL),
        &tables,
        &records,
        &[],
    );
    Ok((sum.log_sum, sum.of_rows(rows, u64::MAX)))
}
