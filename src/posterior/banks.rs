//! The banks of genes that a study's columns share.

use super::learnt::MAX_CLASSES;
use super::learnt::bank::Bank;
use super::sheet::Cell;
use super::tubes::Tubes;
use crate::error::Result;
use crate::numeric::batches::Batches;
use crate::numeric::groups::members;
use crate::numeric::kernels::ranked;
use crate::threads::Job;
use ndarray::Axis;
use rustc_hash::FxHashMap;
use std::sync::{Arc, Mutex};

/// Some rows, the batch columns to remove from them, and the subjects whose effects to damp.
type Removal = (Vec<usize>, Vec<usize>, Option<Vec<Cell>>);

/// Each bank is built once.
pub struct Banks<'a> {
    tubes: &'a Tubes,
    job: &'a Job,
    built: Mutex<FxHashMap<Removal, Arc<Bank>>>,
}

impl<'a> Banks<'a> {
    pub fn new(tubes: &'a Tubes, job: &'a Job) -> Self {
        Self {
            tubes,
            job,
            built: Mutex::default(),
        }
    }

    pub fn get(&self, removal: Removal) -> Result<Arc<Bank>> {
        if let Some(bank) = self.built.lock().expect("no thread panics").get(&removal) {
            return Ok(bank.clone());
        }
        let (rows, batches, subjects) = &removal;
        let levels = |&at: &usize| {
            Vec::from_iter(
                rows.iter()
                    .map(|&row| self.tubes.sheet.batches[at].levels[row]),
            )
        };
        let levels = Vec::from_iter(batches.iter().map(levels));
        let batches = Batches::new(
            vec![true; rows.len()],
            &Vec::from_iter(levels.iter().map(Vec::as_slice)),
        );
        let values = self.tubes.values.select(Axis(0), rows);
        let bank = Arc::new(Bank::new(
            values,
            rows.clone(),
            batches,
            subjects.as_deref(),
            self.job,
        )?);
        self.built
            .lock()
            .expect("no thread panics")
            .insert(removal, bank.clone());
        Ok(bank)
    }

    /// Of all rows, with nothing removed.
    pub fn plain(&self) -> Result<Arc<Bank>> {
        self.get(((0..self.tubes.samples.len()).collect(), Vec::new(), None))
    }

    /// The log evidence that expression follows these classes, or the largest of them.
    pub fn evidence(&self, cells: &[Cell]) -> Result<f64> {
        let sizes = Vec::from_iter(
            members(cells.iter().copied())
                .iter()
                .map(|rows| rows.len() as f64),
        );
        let largest = ranked(&sizes, MAX_CLASSES);
        let kept = cells
            .iter()
            .map(|cell| cell.filter(|level| sizes[*level] > 1.0 && largest.contains(level)));
        Ok(self.plain()?.evidence(kept))
    }
}
