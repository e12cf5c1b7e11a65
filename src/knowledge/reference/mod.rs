//! A column against an earlier study that is trusted.
//!
//! A classifier is learnt on the reference, and its scores are transferred to the new study.

mod classifier;
mod transfer;

use ndarray::{Array2, ArrayView2, Axis};

use super::Tubes;
use crate::detect::Prepared;
use crate::error::Result;
use crate::numeric::groups::members;
use crate::posterior::{Cell, Sheet};
use crate::prepare::{Plan, Scale, Source, copy_values, normalise};
use crate::threads::Job;
use classifier::Learnt;

/// Genes that the studies must share.
const FEWEST_GENES: usize = 5;
/// The reference's samples that are used at most for one column.
const MAX_SAMPLES: usize = 600;
/// Enough to name codes that are exchanged throughout, and too little to be sure of it.
const TRUST: f64 = 7.5;

/// An earlier study that is trusted.
pub struct Reference<'a> {
    /// Its values, as they were published.
    pub source: Source<'a>,
    /// Their scale, if it is known.
    pub scale: Option<Scale>,
    /// The position of each shared gene in the study, and in the reference.
    pub genes: Vec<(usize, usize)>,
    /// Each shared column of the study, its number of classes, and the reference's cells.
    pub columns: Vec<(usize, usize, Vec<Cell>)>,
}

/// Whether the reference was used for a column, and if not, why.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Fit {
    /// It was.
    Used,
    /// The studies share too few genes.
    FewGenes,
    /// The reference cannot tell its own classes apart.
    NoSignal,
    /// What tells them apart does not split the new study as its classes do, either way round.
    Unlike,
}

impl Reference<'_> {
    pub(super) fn fits(&self, genes: usize, has: impl Fn(usize, usize) -> bool) -> bool {
        let (samples, own_genes) = self.source.dim();
        (self.genes.iter()).all(|&(new, old)| new < genes && old < own_genes)
            && self.columns.iter().all(|(column, classes, cells)| {
                has(*column, *classes)
                    && cells.len() == samples
                    && cells.iter().flatten().all(|class| class < classes)
            })
    }
}

pub(super) fn gather(
    reference: &Reference,
    study: &Prepared,
    tubes: &Tubes,
    sheet: &mut Sheet,
    job: &Job,
) -> Result<Vec<Fit>> {
    let plan = Plan::new(&reference.source, reference.scale, true, job)?;
    let mut fits = Vec::new();
    for (column, classes, cells) in &reference.columns {
        let column = &mut sheet.columns[*column];
        let (samples, labels) = chosen(cells, &plan);
        let Some([new, old]) = on_shared_genes(study, tubes, reference, &plan, &samples, job)?
        else {
            fits.push(Fit::FewGenes);
            continue;
        };
        let comparison = Comparison {
            new,
            old: old.view(),
            labels: &labels,
            cells: tubes.first(&column.cells),
            classes: *classes,
            are_signs_known: study.plan.is_sign_known && plan.is_sign_known,
            is_one_scale: study.plan.scale == plan.scale,
        };
        match comparison.table(job)? {
            Ok(table) => {
                // The prior of exchanged codes is spread over the pairs of classes.
                let pairs = (classes * (classes - 1) / 2).max(1) as f64;
                (column.known).push(tubes.known(&table, TRUST + pairs.ln(), true));
                fits.push(Fit::Used);
            }
            Err(unfit) => fits.push(unfit),
        }
    }
    Ok(fits)
}

/// The reference's samples to learn from, class by class, and their classes.
fn chosen(cells: &[Cell], plan: &Plan) -> (Vec<usize>, Vec<usize>) {
    let mut usable = vec![None; cells.len()];
    (plan.samples.iter()).for_each(|&sample| usable[sample] = cells[sample]);
    let mut groups = Vec::from_iter(members(usable).into_iter().enumerate());
    groups.retain(|(_, group)| !group.is_empty());
    let most = (MAX_SAMPLES / groups.len().max(1)).max(2);
    let spaced = |(class, group): (usize, Vec<usize>)| {
        let step = group.len().div_ceil(most);
        (group.into_iter().step_by(step)).map(move |sample| (sample, class))
    };
    groups.into_iter().flat_map(spaced).unzip()
}

/// The normalised values of the study's tubes and of these samples of the reference, if they share enough.
///
/// A few samples cannot show which genes count or what a usual profile is. So a batch that is no
/// larger than the reference, and on its scale, is normalised as a part of it.
fn on_shared_genes(
    study: &Prepared,
    tubes: &Tubes,
    reference: &Reference,
    plan: &Plan,
    samples: &[usize],
    job: &Job,
) -> Result<Option<[Array2<f32>; 2]>> {
    let batch = Vec::from_iter(0..study.source.dim().0);
    let is_part = study.plan.scale == plan.scale && batch.len() <= samples.len();
    let kept = |&(new, old): &(usize, usize)| {
        let old_kept = plan.genes.binary_search(&old).ok()?;
        match is_part {
            true => Some((new, old)),
            false => Some((study.plan.genes.binary_search(&new).ok()?, old_kept)),
        }
    };
    let (new_genes, old_genes): (Vec<_>, Vec<_>) = reference.genes.iter().filter_map(kept).unzip();
    if new_genes.len() < FEWEST_GENES {
        return Ok(None);
    }
    if !is_part {
        let mut old = Array2::zeros((reference.source.dim().0, plan.genes.len()));
        normalise(&reference.source, plan, old.view_mut(), job)?;
        let new = levelled(&study.values, &tubes.members, &new_genes);
        return Ok(Some([
            new,
            levelled(&old, &singly(samples.iter().copied()), &old_genes),
        ]));
    }
    let mut both = Array2::zeros((batch.len() + samples.len(), new_genes.len()));
    let (new, old) = both.view_mut().split_at(Axis(0), batch.len());
    copy_values(study.source, &batch, &new_genes, new, job)?;
    copy_values(&reference.source, samples, &old_genes, old, job)?;
    let source = Source::F64(both.view());
    let values = Prepared::new(&source, Some(plan.scale), job)?.values;
    let (genes, old) = (
        Vec::from_iter(0..values.ncols()),
        singly(batch.len()..values.nrows()),
    );
    Ok(Some(
        [&tubes.members, &old].map(|groups| levelled(&values, groups, &genes)),
    ))
}

fn singly(samples: impl Iterator<Item = usize>) -> Vec<Vec<usize>> {
    samples.map(|sample| vec![sample]).collect()
}

/// The mean of each group of samples in some genes, less its own mean: the studies differ in depth.
fn levelled(values: &Array2<f32>, groups: &[Vec<usize>], genes: &[usize]) -> Array2<f32> {
    let mut part = Array2::from_shape_fn((groups.len(), genes.len()), |(row, at)| {
        let own = groups[row]
            .iter()
            .map(|&sample| values[[sample, genes[at]]]);
        own.sum::<f32>() / groups[row].len() as f32
    });
    for mut row in part.outer_iter_mut() {
        row -= row.mean().unwrap_or(0.0);
    }
    part
}

/// One column in both studies.
struct Comparison<'a> {
    /// Tubes x genes.
    new: Array2<f32>,
    /// The reference's samples x genes, and their classes, which rise.
    old: ArrayView2<'a, f32>,
    labels: &'a [usize],
    /// Each tube's recorded class, and the number of classes in either study.
    cells: Vec<Cell>,
    classes: usize,
    are_signs_known: bool,
    is_one_scale: bool,
}

/// What a classifier of some classes says.
struct Reading {
    classes: Vec<usize>,
    /// The tubes that are recorded as one of them, or as nothing.
    tubes: Vec<usize>,
    found: transfer::Transferred,
}

impl Comparison<'_> {
    /// Tubes x classes, or why there is no table.
    ///
    /// The classes that the study records are told apart by a classifier of their own, which the
    /// reference's further classes would only blur. Those count where the study is near.
    fn table(&self, job: &Job) -> Result<std::result::Result<Array2<f64>, Fit>> {
        let mut all = self.labels.to_vec();
        all.dedup();
        let is_recorded = |class: &usize| self.cells.contains(&Some(*class));
        let (recorded, further): (Vec<usize>, Vec<usize>) =
            all.iter().partition(|class| is_recorded(class));
        let own = match recorded.len() > 1 {
            true => self.read(recorded, job)?,
            false => return Ok(self.read(all, job)?.map(|own| self.spread(&own, None))),
        };
        let wider = match further.is_empty() {
            true => None,
            false => self.read(all, job)?.ok().filter(|each| each.found.is_near),
        };
        Ok(match (own, wider) {
            (Ok(own), wider) => Ok(self.spread(&own, wider.as_ref())),
            (Err(unfit), wider) => wider.map(|wider| self.spread(&wider, None)).ok_or(unfit),
        })
    }

    fn read(&self, classes: Vec<usize>, job: &Job) -> Result<std::result::Result<Reading, Fit>> {
        let label = |class: usize| classes.binary_search(&class).ok();
        let (rows, labels): (Vec<usize>, Vec<usize>) = (self.labels.iter().enumerate())
            .filter_map(|(row, &class)| Some((row, label(class)?)))
            .unzip();
        let old = self.old.select(Axis(0), &rows);
        let Some(learnt) = Learnt::new(old.view(), &labels, classes.len(), job)? else {
            return Ok(Err(Fit::NoSignal));
        };
        let of_tube = |(tube, cell): (usize, &Cell)| match cell {
            Some(class) => Some((tube, Some(label(*class)?))),
            None => Some((tube, None)),
        };
        let (tubes, recorded): (Vec<usize>, Vec<Cell>) =
            self.cells.iter().enumerate().filter_map(of_tube).unzip();
        let found = transfer::transfer(&learnt, self.new.view(), &tubes, &recorded);
        // Ct values beside logs would look like codes that are exchanged throughout.
        let found =
            found.filter(|found| self.are_signs_known || self.is_one_scale && found.is_near);
        Ok(found.ok_or(Fit::Unlike).map(|found| Reading {
            classes,
            tubes,
            found,
        }))
    }

    /// The readings as a capped table of all tubes and classes.
    fn spread(&self, own: &Reading, wider: Option<&Reading>) -> Array2<f64> {
        let top = |logs: &mut dyn Iterator<Item = f64>| logs.fold(f64::NEG_INFINITY, f64::max);
        let misleads = wider.map_or(0.0, |wider| wider.found.misleads);
        let misleads = own.found.misleads.max(misleads);
        let mut table = Array2::zeros((self.cells.len(), self.classes));
        for (at, &tube) in own.tubes.iter().enumerate() {
            let mut logs = vec![None; self.classes];
            let row = own.found.logs.row(at);
            (own.classes.iter().zip(row)).for_each(|(&class, &log)| logs[class] = Some(log));
            // Both readings have the same tubes. They are joined at the best of the recorded classes.
            if let Some(wider) = wider {
                let theirs = || wider.classes.iter().zip(wider.found.logs.row(at));
                let shared = theirs().filter(|(class, _)| logs[**class].is_some());
                let offset = top(&mut row.iter().copied()) - top(&mut shared.map(|each| *each.1));
                theirs().for_each(|(&class, log)| logs[class] = logs[class].or(Some(log + offset)));
            }
            let best = top(&mut logs.iter().flatten().copied());
            let capped = |log: f64| ((log - best).exp() + misleads).ln();
            // Nothing speaks for or against a class that the reference lacks. One that only the
            // reference has, and that was not read, is not suggested.
            let neutral = capped(self.cells[tube].and_then(|own| logs[own]).unwrap_or(best));
            for (class, entry) in table.row_mut(tube).iter_mut().enumerate() {
                *entry = match logs[class] {
                    Some(log) => capped(log),
                    None if self.labels.binary_search(&class).is_ok() => misleads.ln(),
                    None => neutral,
                };
            }
        }
        table
    }
}
