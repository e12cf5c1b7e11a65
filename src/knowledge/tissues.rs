//! Which tissues each sample holds, by how high their markers stand among its own genes.
//!
//! A gene's height in a sample is the fourth power of its percentile there, so it needs no other
//! sample, and carries over between platforms and species. A tissue's presence is the least-squares
//! position of its markers' heights between 0, where they stand elsewhere, and 1, where they stand
//! in that tissue. That a sample lacks its own tissue counts only if another is plainly there.

use ndarray::{Array2, ArrayView1, Axis, Zip, s};

use super::{Findings, Tubes};
use crate::detect::{Flag, FlagKind, Prepared, Suggested};
use crate::error::Result;
use crate::numeric::groups::members;
use crate::numeric::kernels::{median, quantile, ranked};
use crate::posterior::{Cell, Role, Sheet};
use crate::prepare::{Scale, copy_values};
use crate::threads::Job;

/// Percentiles are taken among at most this many of the highest genes, so that they do not depend
/// on how many silent ones the matrix lists. They are estimated from the second number of genes.
const EXPRESSED_GENES: f64 = 16_000.0;
const BACKGROUND: usize = 512;
/// A matrix that was cut to its expressed genes keeps the few markers of other tissues that are
/// high anyway. So markers count as absent, as far as fewer than this share of them are there.
const LEAST_COVERAGE: f64 = 0.5;
/// A tissue is absent below the first presence, and plainly there from the second.
const PRESENCE: (f64, f64) = (0.25, 0.5);
/// A tissue is all of a sample, and no mere part, from the second presence, and never below the first.
const WHOLLY: (f64, f64) = (0.7, 0.9);
/// A lead in presence counts from the first number, and in full from the second.
const LEAD: (f64, f64) = (0.15, 0.45);
/// The part of a tissue's presence that speaks for another tissue in which it is at home.
const AT_HOME: f64 = 0.6;
/// Minus the log of the chance that plain markers mislead about a sample, and about a whole class.
const CAP: f64 = 9.0;
const TRUST: f64 = 12.0;
/// What stands against a class that is no tissue, for a sample that plainly is one which the class's
/// samples are not.
const AGAINST_UNMARKED: f64 = 2.0;
/// Foreign material is at least this share of a sample's reads, or the second of other values: an
/// array saturates, so that a pure tissue reads as about a third.
const LEAST_SHARE: (f64, f64) = (0.05, 0.02);
/// It is also this multiple of the most that a sample below that share has. Where the shares form a
/// continuum, they are a trait of the tissue.
const STANDS_OUT: f64 = 3.0;
/// Below this presence, a sample's share of a tissue is only the platform's background.
const TRACE: f64 = 0.1;
/// A tissue whose median marker has this many counts per million shows before it is plainly there.
const BRIGHT: f64 = 1000.0;
/// A sample can stand out from a group of this size.
const SMALLEST_GROUP: usize = 3;
/// The markers that are shown.
const SHOWN: usize = 5;

/// A gene that is high in one tissue.
#[derive(Clone, Debug)]
pub struct Marker {
    /// The position of that tissue.
    pub tissue: usize,
    /// Its height there.
    pub own: f64,
    /// Its height elsewhere.
    pub elsewhere: f64,
    /// Its counts per million in that tissue.
    pub per_million: f64,
}

/// A tissue, which need not have markers.
#[derive(Clone, Debug)]
pub struct Tissue {
    /// What flags call it.
    pub name: String,
    /// The tissues whose markers are at home in it.
    pub holds: Vec<usize>,
    /// Whether any sample may hold some of it, as of blood or fat.
    pub is_everywhere: bool,
}

/// The tissues, and what the study has of them.
#[derive(Clone, Debug)]
pub struct Tissues {
    /// Every tissue that is known.
    pub tissues: Vec<Tissue>,
    /// Every marker that is known.
    pub markers: Vec<Marker>,
    /// Each gene of the study that measures a marker, and that marker.
    pub genes: Vec<(usize, usize)>,
    /// For each sample, whether it may be a whole tissue, as a culture or a tumour is not.
    pub is_whole: Vec<bool>,
    /// The columns whose classes name tissues, each with the tissue of each class.
    pub columns: Vec<(usize, Vec<Cell>)>,
}

impl Tissues {
    pub(super) fn fits(&self, samples: usize, has: impl Fn(usize, usize) -> bool) -> bool {
        let held = self.tissues.iter().flat_map(|tissue| &tissue.holds);
        let named = self.columns.iter().flat_map(|each| each.1.iter().flatten());
        let marked = self.markers.iter().map(|marker| &marker.tissue);
        self.is_whole.len() == samples
            && (held.chain(named).chain(marked)).all(|&tissue| tissue < self.tissues.len())
            && self.genes.iter().all(|each| each.1 < self.markers.len())
            && (self.columns.iter()).all(|(column, classes)| has(*column, classes.len()))
    }

    /// The samples' values of the markers' genes, and then of evenly spaced others.
    fn read(&self, study: &Prepared, samples: &[usize], job: &Job) -> Result<Array2<f64>> {
        let count = study.source.dim().1;
        let background = (0..count).step_by(count.div_ceil(BACKGROUND));
        let genes: Vec<usize> = (self.genes.iter().map(|each| each.0).chain(background)).collect();
        let mut values = Array2::zeros((samples.len(), genes.len()));
        copy_values(study.source, samples, &genes, values.view_mut(), job)?;
        Ok(values)
    }

    /// The height of each of `genes`, from a row that was read. A gap is a value too low to see.
    fn heights(&self, row: ArrayView1<f64>, all_genes: usize) -> Vec<f64> {
        let (values, background) = row.split_at(Axis(0), self.genes.len());
        let mut seen: Vec<f64> = background.iter().copied().filter(|x| !x.is_nan()).collect();
        seen.sort_unstable_by(f64::total_cmp);
        let share = (all_genes as f64 / EXPRESSED_GENES).max(1.0) / background.len() as f64;
        let height = |&value: &f64| match seen.partition_point(|&other| other < value) {
            0 => 0.0,
            below => (1.0 - share * (seen.len() - below) as f64).max(0.0).powi(4),
        };
        values.iter().map(height).collect()
    }

    /// Samples x tissues, and whether the matrix has enough markers of each tissue to miss it.
    fn presences(&self, study: &Prepared, job: &Job) -> Result<(Array2<f64>, Vec<bool>)> {
        /// Samples that are read at a time.
        const BLOCK: usize = 2048;
        let (samples, all_genes) = study.source.dim();
        let mut is_measured = vec![false; self.markers.len()];
        (self.genes.iter()).for_each(|&(_, marker)| is_measured[marker] = true);
        let mut weights = vec![(0.0, 0.0); self.tissues.len()];
        for (marker, &is_measured) in self.markers.iter().zip(&is_measured) {
            let weight = (marker.own - marker.elsewhere).powi(2);
            weights[marker.tissue].0 += if is_measured { weight } else { 0.0 };
            weights[marker.tissue].1 += LEAST_COVERAGE * weight;
        }
        let mut presences = Array2::zeros((samples, self.tissues.len()));
        for start in (0..samples).step_by(BLOCK) {
            let block: Vec<usize> = (start..samples.min(start + BLOCK)).collect();
            let values = self.read(study, &block, job)?;
            let mut out = presences.slice_mut(s![start..start + block.len(), ..]);
            let rows = Zip::from(out.rows_mut()).and(values.rows());
            job.install(|| {
                rows.par_for_each(|mut out, row| {
                    let mut highest = vec![f64::NAN; self.markers.len()];
                    for (gene, height) in self.genes.iter().zip(self.heights(row, all_genes)) {
                        highest[gene.1] = height.max(highest[gene.1]);
                    }
                    let measured = self.markers.iter().zip(highest).filter(|at| !at.1.is_nan());
                    for (marker, height) in measured {
                        let (measured, least) = weights[marker.tissue];
                        out[marker.tissue] += (height - marker.elsewhere)
                            * (marker.own - marker.elsewhere)
                            / f64::max(measured, least).max(f64::MIN_POSITIVE);
                    }
                })
            });
        }
        let is_covered = |&(measured, least): &(f64, f64)| least > 0.0 && measured >= least;
        Ok((presences, weights.iter().map(is_covered).collect()))
    }

    /// How far a sample looks like a tissue. One that the matrix cannot show is known only by what
    /// is at home in it.
    fn likeness(&self, presence: ArrayView1<f64>, tissue: usize, is_covered: &[bool]) -> f64 {
        let part = if is_covered[tissue] { AT_HOME } else { 1.0 };
        let held = self.tissues[tissue].holds.iter();
        held.fold(presence[tissue], |best, &other| {
            best.max(part * presence[other])
        })
    }

    /// The share of a sample's RNA that a tissue's markers account for, and the highest of them.
    fn material(
        &self,
        study: &Prepared,
        sample: usize,
        tissue: usize,
        job: &Job,
    ) -> Result<(f64, Vec<usize>)> {
        let all: Vec<usize> = (0..study.source.dim().1).collect();
        let mut amounts = Array2::zeros((1, all.len()));
        copy_values(study.source, &[sample], &all, amounts.view_mut(), job)?;
        if study.plan.scale == Scale::Log {
            amounts.mapv_inplace(f64::exp2);
        }
        let amounts = amounts.row(0).mapv(|amount| amount.max(0.0));
        // An array reports a gene that is off at its background, which the lower quartile stands for.
        let floor = quantile(&mut amounts.to_vec(), 0.25);
        let total = amounts.fold(0.0, |sum, amount| sum + (amount - floor).max(0.0));
        let mut highest: Vec<Option<usize>> = vec![None; self.markers.len()];
        for &(gene, marker) in self
            .genes
            .iter()
            .filter(|at| self.markers[at.1].tissue == tissue)
        {
            if highest[marker].is_none_or(|other| amounts[gene] > amounts[other]) {
                highest[marker] = Some(gene);
            }
        }
        let share = |(marker, gene): (&Marker, &Option<usize>)| {
            Some((amounts[(*gene)?] - floor).max(0.0) / total * 1e6 / marker.per_million)
        };
        let share = median(self.markers.iter().zip(&highest).filter_map(share));
        let genes: Vec<usize> = highest.into_iter().flatten().collect();
        let levels: Vec<f64> = genes.iter().map(|&gene| amounts[gene]).collect();
        Ok((
            share.min(1.0),
            (ranked(&levels, SHOWN).iter().map(|&at| genes[at])).collect(),
        ))
    }
}

/// 0 up to the first bound, 1 from the second, and linear between.
fn ramp(value: f64, (from, to): (f64, f64)) -> f64 {
    ((value - from) / (to - from)).clamp(0.0, 1.0)
}

pub(super) fn gather(
    known: &Tissues,
    study: &Prepared,
    tubes: &Tubes,
    sheet: &mut Sheet,
    found: &mut Findings,
    job: &Job,
) -> Result<()> {
    use Scale::{Counts, Intensity, Log, Tpm};
    if !matches!(study.plan.scale, Counts | Tpm | Intensity | Log) {
        return Ok(());
    }
    let (presences, is_covered) = known.presences(study, job)?;
    let (presences, is_whole) = (tubes.means(presences.view()), tubes.first(&known.is_whole));
    let mut recorded: Vec<Cell> = vec![None; tubes.len()];
    for (column, classes) in &known.columns {
        let cells = tubes.first(&sheet.columns[*column].cells);
        let mut table = Array2::zeros((tubes.len(), classes.len()));
        let mut is_evidence = false;
        // The share of each class that has each tissue, as an ulcer has skin.
        let of_class = |rows: Vec<usize>| {
            let there = (presences.select(Axis(0), &rows)).mapv(|each| ramp(each, PRESENCE));
            there.mean_axis(Axis(0))
        };
        let usual = Vec::from_iter(members(cells.iter().copied()).into_iter().map(of_class));
        for tube in (0..tubes.len()).filter(|&tube| is_whole[tube]) {
            let presence = presences.row(tube);
            let best = presence.fold(0.0, |best: f64, &each| best.max(each));
            let shown = presence.iter().position(|&each| each == best);
            let plain = ramp(best, PRESENCE);
            let entry = |class: usize| match classes[class] {
                Some(tissue) => {
                    // A tissue that the matrix cannot show may be there beside the one that it does.
                    let is_alone = if is_covered[tissue] {
                        1.0
                    } else {
                        ramp(best, WHOLLY)
                    };
                    CAP * is_alone
                        * ramp(best - known.likeness(presence, tissue, &is_covered), LEAD)
                }
                None => {
                    let share = || Some(usual.get(class)?.as_ref()?[shown?]);
                    AGAINST_UNMARKED * (1.0 - share().unwrap_or(0.0))
                }
            };
            (0..classes.len()).for_each(|class| table[[tube, class]] = -plain * entry(class));
            is_evidence |= plain > 0.0;
            recorded[tube] = recorded[tube].or(cells[tube].and_then(|class| classes[class]));
        }
        if is_evidence && classes.len() > 1 {
            (sheet.columns[*column].known).push(tubes.known(&table, TRUST, false));
            found.tissue_columns.push(*column);
        }
    }

    let main = (sheet.columns.iter()).filter(|column| column.is_main && column.role == Role::Label);
    let search = Search {
        groups: tubes.crossed(&main.map(|column| &column.cells[..]).collect::<Vec<_>>()),
        known,
        study,
        tubes,
        presences,
        is_covered,
        is_whole,
        recorded,
    };
    let mut foreign: Vec<Option<(usize, Flag)>> = vec![None; tubes.len()];
    for tissue in 0..known.tissues.len() {
        for (tube, flag) in search.foreign(tissue, job)? {
            let presence = search.presences.row(tube);
            if (foreign[tube].as_ref()).is_none_or(|other| presence[tissue] > presence[other.0]) {
                foreign[tube] = Some((tissue, flag));
            }
        }
    }
    for (tube, foreign) in foreign.into_iter().enumerate() {
        (found.flags).extend(
            foreign
                .into_iter()
                .flat_map(|(_, flag)| tubes.flags(tube, flag)),
        );
    }
    Ok(())
}

/// What the search for foreign tissue knows of each tube.
struct Search<'a, 'b> {
    known: &'a Tissues,
    study: &'a Prepared<'b>,
    tubes: &'a Tubes,
    presences: Array2<f64>,
    is_covered: Vec<bool>,
    is_whole: Vec<bool>,
    recorded: Vec<Cell>,
    /// Its group of replicates.
    groups: Vec<usize>,
}

impl Search<'_, '_> {
    /// The tubes that hold a tissue which their record rules out, or which their replicates lack.
    fn foreign(&self, tissue: usize, job: &Job) -> Result<Vec<(usize, Flag)>> {
        let (about, presence) = (&self.known.tissues[tissue], self.presences.column(tissue));
        let markers = self
            .known
            .markers
            .iter()
            .filter(|marker| marker.tissue == tissue);
        let least = match median(markers.map(|marker| marker.per_million)) >= BRIGHT {
            true => PRESENCE.0,
            false => PRESENCE.1,
        };
        if presence.iter().all(|&presence| presence < least) {
            return Ok(Vec::new());
        }
        // What is cut out beside a tumour often holds some of its neighbours.
        let is_all_whole = !self.is_whole.contains(&false);
        let is_rare = |group: &Vec<usize>| {
            let having = group.iter().filter(|&&tube| presence[tube] >= PRESENCE.0);
            is_all_whole && group.len() >= SMALLEST_GROUP && 2 * having.count() < group.len()
        };
        let is_rare: Vec<bool> = (members(self.groups.iter().copied().map(Some))
            .iter()
            .map(is_rare))
        .collect();
        let material = |tube: usize| {
            (self.known).material(self.study, self.tubes.members[tube][0], tissue, job)
        };
        let least_share = match self.study.plan.scale {
            Scale::Counts | Scale::Tpm => LEAST_SHARE.0,
            _ => LEAST_SHARE.1,
        };
        let mut flags = Vec::new();
        let of_record = self
            .recorded
            .iter()
            .map(|own| Some(own.map_or(0, |own| own + 1)));
        for alike in members(of_record).iter().filter(|alike| !alike.is_empty()) {
            let own = self.recorded[alike[0]];
            let ruling_out = own.filter(|&own| !self.known.tissues[own].holds.contains(&tissue));
            let (mut suspects, mut usual) = (Vec::new(), 0.0);
            for &tube in alike
                .iter()
                .filter(|&&tube| self.is_whole[tube] && own != Some(tissue))
            {
                let is_lost =
                    |own: usize| self.is_covered[own] && self.presences[[tube, own]] < PRESENCE.0;
                let is_replaced = presence[tube] >= PRESENCE.1 && ruling_out.is_some_and(is_lost);
                let is_unexpected =
                    !about.is_everywhere && (ruling_out.is_some() || is_rare[self.groups[tube]]);
                if is_replaced || (is_unexpected && presence[tube] >= least) {
                    match material(tube)? {
                        (share, genes) if is_replaced || share >= least_share => {
                            suspects.push((tube, share, genes, is_replaced))
                        }
                        (share, _) => usual = share.max(usual),
                    }
                }
            }
            let others = alike
                .iter()
                .filter(|&&tube| (TRACE..least).contains(&presence[tube]) && !suspects.is_empty());
            if let Some(&next) = others.max_by(|&&a, &&b| presence[a].total_cmp(&presence[b])) {
                usual = material(next)?.0.max(usual);
            }
            suspects
                .retain(|&(_, share, _, is_replaced)| is_replaced || share >= STANDS_OUT * usual);
            flags.extend(
                suspects
                    .into_iter()
                    .map(|(tube, share, genes, is_replaced)| {
                        let flag = Flag {
                            suggested: Suggested::Word(about.name.clone()),
                            measure: (!is_replaced).then_some(share),
                            genes,
                            ..Flag::new(0, FlagKind::ForeignTissue)
                        };
                        (tube, flag)
                    }),
            );
        }
        Ok(flags)
    }
}
