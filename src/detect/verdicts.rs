//! The model's answer as flags, and the verdicts that all flags give together.

use rustc_hash::FxHashSet;

use super::repairs::samples_of;
use super::{Flag, FlagKind, Suggested, is_assay, is_marked};
use crate::identity::Link;
use crate::posterior::{
    CellFindings, ColumnFindings, Judgement, Kind, Posterior, Repair, Role, SURE, Sheet, Verdict,
};

/// What an assay's entry belongs to when it fits no sample.
const UNKNOWN: &str = "unknown";

/// The samples that the model names, and that are mixtures.
pub fn named_mixtures(flags: &[Flag], posterior: &Posterior) -> Vec<usize> {
    let mixed = flags.iter().filter(|flag| flag.kind == FlagKind::Mixture);
    let is_named = |&sample: &usize| posterior.samples[sample].verdict == Verdict::Mislabelled;
    mixed.map(|flag| flag.sample).filter(is_named).collect()
}

/// Leaves the tubes of these samples out, and takes back what the model said of them. Returns
/// whether the rest of its answer stands: whether it held nothing against another on their account.
pub fn withdraw(samples: &[usize], sheet: &mut Sheet, posterior: &mut Posterior) -> bool {
    let tubes: FxHashSet<usize> = samples.iter().filter_map(|&at| sheet.tubes[at]).collect();
    for (sample, tube) in sheet.tubes.iter_mut().enumerate() {
        if tube.take_if(|tube| tubes.contains(tube)).is_some() {
            posterior.samples[sample] = Judgement::default();
            for column in &mut posterior.columns {
                column.cells[sample] = CellFindings::default();
            }
        }
    }
    let is_gone = |repair: &Repair| {
        samples_of(repair)
            .iter()
            .any(|&at| sheet.tubes[at].is_none())
    };
    let is_own = |repair: &Repair| repair.kind == Kind::Relabel && is_gone(repair);
    (posterior.repairs)
        .retain(|repair| !(is_own(repair) && repair.alternatives.iter().all(is_own)));
    let mut rest = posterior
        .repairs
        .iter()
        .flat_map(|r| r.alternatives.iter().chain([r]));
    tubes.is_empty() || !rest.any(is_gone)
}

/// A flag for each cell that is named. A sample in doubt as a whole gets its worst cell's.
pub fn flags(sheet: &Sheet, posterior: &Posterior, links: &[Option<Link>]) -> Vec<Flag> {
    let ties = posterior
        .repairs
        .iter()
        .filter(|r| !r.alternatives.is_empty());
    let ties = ties.flat_map(|repair| repair.alternatives.iter().chain([repair]));
    let tied: FxHashSet<usize> = ties.flat_map(samples_of).collect();
    let mut links = links.iter().flatten();
    let owners: Vec<_> = (sheet.columns.iter().zip(&posterior.columns))
        .map(|(column, found)| is_assay(column).then(|| owners(found, links.next())))
        .collect();
    let flag = |sample: usize, at: usize| {
        let (column, cell) = (&sheet.columns[at], &posterior.columns[at].cells[sample]);
        let class = cell.rival.map_or(Suggested::Nothing, Suggested::Class);
        let (kind, suggested) = match &owners[at] {
            Some(_) if !is_named(cell) || column.cells[sample].is_none() => {
                (FlagKind::Assay, Suggested::Nothing)
            }
            Some(owners) => {
                let unknown = Suggested::Word(UNKNOWN.into());
                (
                    FlagKind::Assay,
                    owners[sample].map_or(unknown, Suggested::Sample),
                )
            }
            None if is_marked(column) => (FlagKind::Sex, class),
            None if column.role == Role::Subject => (FlagKind::Subject, class),
            None => (FlagKind::Label, class),
        };
        let probability = cell.judgement.probability.unwrap_or(0.0);
        let is_sample_named = posterior.samples[sample].verdict == Verdict::Mislabelled;
        Flag {
            column: Some(at),
            suggested,
            probability: Some(probability),
            is_tied: tied.contains(&sample) && probability <= SURE,
            ..Flag::new(
                sample,
                if is_sample_named {
                    kind
                } else {
                    FlagKind::Possible
                },
            )
        }
    };
    let mut flags = Vec::new();
    for (sample, whole) in posterior.samples.iter().enumerate() {
        if matches!(whole.verdict, Verdict::Mislabelled | Verdict::Ambiguous) {
            let cell = |at: usize| &posterior.columns[at].cells[sample];
            let doubt = |&at: &usize| cell(at).judgement.probability.unwrap_or(0.0);
            let all = 0..sheet.columns.len();
            let mut named: Vec<usize> = all.clone().filter(|&at| is_named(cell(at))).collect();
            if named.is_empty() {
                named.extend(all.rev().max_by(|a, b| doubt(a).total_cmp(&doubt(b))));
            }
            flags.extend(named.into_iter().map(|at| flag(sample, at)));
        }
    }
    flags
}

fn is_named(cell: &CellFindings) -> bool {
    cell.judgement.verdict == Verdict::Mislabelled
}

/// For the assay's entry under each name, the other sample whose material it is.
fn owners(found: &ColumnFindings, link: Option<&Link>) -> Vec<Option<usize>> {
    let mut owners = link.map_or(vec![None; found.cells.len()], |link| link.owners.clone());
    for (sample, cell) in found
        .cells
        .iter()
        .enumerate()
        .filter(|(_, cell)| is_named(cell))
    {
        if let Some(entry) = cell
            .believed
            .filter(|&entry| entry != sample && entry < owners.len())
        {
            owners[entry] = Some(sample);
        }
    }
    let other = |(entry, owner): (usize, Option<usize>)| owner.filter(|&owner| owner != entry);
    owners.into_iter().enumerate().map(other).collect()
}

/// Puts the gravest flags first, and gives each sample and cell the verdict of its gravest.
pub fn conclude(flags: &mut Vec<Flag>, posterior: &mut Posterior) {
    // Any graver finding says better where a sample's foreign genes come from.
    let graver = flags
        .iter()
        .filter(|flag| flag.kind < FlagKind::ForeignGenes);
    let explained: FxHashSet<usize> = graver.map(|flag| flag.sample).collect();
    flags.retain(|flag| flag.kind != FlagKind::ForeignGenes || !explained.contains(&flag.sample));
    let probability = |flag: &Flag| flag.probability.unwrap_or(0.0);
    flags.sort_by(|a, b| {
        let by_probability = probability(b).total_cmp(&probability(a));
        (a.kind.cmp(&b.kind).then(by_probability)).then(a.sample.cmp(&b.sample))
    });
    for flag in flags.iter() {
        let whole = &mut posterior.samples[flag.sample].verdict;
        *whole = match flag.kind.is_mismatch() {
            true => Verdict::Mislabelled,
            false => overlaid(*whole, flag.kind),
        };
        for cell in posterior
            .columns
            .iter_mut()
            .map(|c| &mut c.cells[flag.sample])
        {
            cell.judgement.verdict = overlaid(cell.judgement.verdict, flag.kind);
            // A mixture that was left out of the model ranks by its share.
            cell.score = cell
                .score
                .or(flag.measure.filter(|_| flag.kind == FlagKind::Mixture));
        }
    }
}

fn overlaid(verdict: Verdict, kind: FlagKind) -> Verdict {
    use FlagKind::{ForeignGenes, ForeignTissue, Mixture, OddSex};
    match (verdict, kind) {
        (Verdict::Mislabelled, _) => verdict,
        _ if kind.is_failure() => Verdict::Outlier,
        (Verdict::Ok | Verdict::Unassessed, Mixture | ForeignTissue | ForeignGenes | OddSex) => {
            Verdict::Ambiguous
        }
        _ => verdict,
    }
}
