//! The sex genes against the sheet: against the column that records the specimen's sex, and where
//! there is none, against the other samples.

use ndarray::{Array2, Axis};

use super::sex_genes::{Markers, PLAIN_GAP, Sexes, sexes};
use super::{Findings, Tubes};
use crate::detect::{Flag, FlagKind, Prepared, Suggested};
use crate::error::Result;
use crate::numeric::groups::{codes, members};
use crate::numeric::kernels::median;
use crate::posterior::{Cell, Known, Role, Sheet};
use crate::prepare::{Scale, logs_of};
use crate::threads::Job;

const WORDS: [&str; 2] = ["female", "male"];
/// A sex is called from this log likelihood ratio.
const CALLED: f32 = 2.0;
/// The genes are as good as never wrong about a whole sex.
const TRUST: f64 = 20.0;
/// A trait of most of a class of this size is no accident.
const SMALLEST_CLASS: usize = 3;
/// One sex is odd among this many of the other, and each further one among the second number.
const ODD_AMONG: (usize, usize) = (5, 50);

/// The sex genes, and the columns that may record sex. Female is 0 and male is 1.
#[derive(Clone, Debug, Default)]
pub struct SexInputs {
    /// The genes that are high in females, and in males, each in rising order.
    pub genes: [Vec<usize>; 2],
    /// Whether genes of these names may be autosomal, so that they count only if they split the
    /// samples.
    pub must_split: bool,
    /// Whether they are probes of methylation.
    pub is_methylation: bool,
    /// The likeliest first.
    pub records: Vec<SexRecord>,
}

/// A column that may record the specimen's sex.
#[derive(Clone, Debug)]
pub struct SexRecord {
    /// Its position in the sheet.
    pub column: usize,
    /// Each sample's sex by it.
    pub sexes: Vec<Cell>,
    /// The column's class for each sex, which may be one that no sample has.
    pub classes: [usize; 2],
    /// Whether its cells say which sex is which. Otherwise they mean what fits most samples.
    pub is_worded: bool,
    /// Whether it is surely the specimen's. Otherwise it is held against the genes only if it fits.
    pub is_own: bool,
}

/// What the sex genes say.
#[derive(Clone, Debug, PartialEq)]
pub struct SexFindings {
    /// Each sample's sex, where it is clear.
    pub inferred: Vec<Cell>,
    /// Each sample's log2 level of the female and of the male genes. NaN where there are none.
    pub levels: [Vec<f64>; 2],
}

/// One record beside the genes.
struct Comparison {
    record: SexRecord,
    genes: Sexes,
    /// The samples that have both a record and a call, and those of them that contradict.
    compared: usize,
    contradicting: Vec<usize>,
}

impl Comparison {
    fn new(mut record: SexRecord, genes: Sexes) -> Self {
        let both = record.sexes.iter().zip(calls(&genes)).enumerate();
        let (mut agreeing, mut contradicting): (Vec<_>, Vec<_>) = both
            .filter_map(|(sample, (&recorded, called))| Some((sample, recorded? == called?)))
            .partition(|&(_, agrees)| agrees);
        if !record.is_worded && contradicting.len() > agreeing.len() {
            (record.sexes.iter_mut().flatten()).for_each(|sex| *sex = 1 - *sex);
            record.classes.reverse();
            std::mem::swap(&mut agreeing, &mut contradicting);
        }
        Self {
            compared: agreeing.len() + contradicting.len(),
            contradicting: contradicting.into_iter().map(|each| each.0).collect(),
            record,
            genes,
        }
    }

    /// Whether the genes may be held against it. One that need not be the specimen's must fit
    /// nearly all, and no other record may explain the rest, as a donor's does after a transplant.
    fn is_held(&self, all: &[Self]) -> bool {
        let wrong = self.contradicting.len();
        let explains = |other: &Self| {
            let sexes = &other.record.sexes;
            wrong > 0
                && (0..2).all(|sex| sexes.contains(&Some(sex)))
                && (self.contradicting.iter()).all(|sample| {
                    sexes[*sample].is_some() && other.contradicting.binary_search(sample).is_err()
                })
        };
        let fits = wrong <= (self.compared / 10).max(2) && 4 * wrong < self.compared;
        2 * self.compared > self.record.sexes.iter().flatten().count()
            && (self.record.is_own || (fits && !all.iter().any(explains)))
    }
}

fn calls(genes: &Sexes) -> Vec<Cell> {
    let call = |&odds: &f32| (odds.abs() > CALLED).then_some(usize::from(odds > 0.0));
    genes.male_odds.iter().map(call).collect()
}

pub(super) fn gather(
    inputs: &SexInputs,
    study: &Prepared,
    tubes: &Tubes,
    sheet: &mut Sheet,
    found: &mut Findings,
    job: &Job,
) -> Result<()> {
    let (samples, scale) = (tubes.samples, study.plan.scale);
    if inputs.genes.iter().all(Vec::is_empty) || (scale == Scale::Beta && !inputs.is_methylation) {
        return Ok(());
    }
    let mut all = inputs.genes.concat();
    all.sort_unstable();
    all.dedup();
    let mut logs = logs_of(study.source, &study.plan, &all, job)?;
    if scale == Scale::Beta {
        logs.mapv_inplace(m_value);
    }
    let [female, male] = inputs.genes.each_ref().map(|genes| {
        let position = |at: usize| all.partition_point(|&gene| gene < genes[at]);
        Array2::from_shape_fn((samples, genes.len()), |(row, at)| {
            logs[[row, position(at)]]
        })
    });
    // A lone marker that is alike in a record of both sexes is more likely broken than the record.
    let has_both = |record: &SexRecord| {
        let males = record.sexes.iter().flatten().sum::<usize>();
        let recorded = record.sexes.iter().flatten().count();
        males.min(recorded - males) >= (recorded / 4).max(2)
    };
    let is_lone = inputs.genes.iter().any(Vec::is_empty);
    let has_levels = !inputs.is_methylation && !matches!(scale, Scale::Ratio | Scale::LogRatio);
    let means = has_levels.then(|| study.values.mean_axis(Axis(0)));
    let batch_of = |at: usize| sheet.batches.iter().map(|each| each.levels[at]).collect();
    let mut markers = Markers {
        genes: [female.view(), male.view()],
        levels: (means.flatten().into_iter().flatten().map(f64::from)).collect(),
        batches: codes::<Vec<usize>>((0..samples).map(batch_of)),
        classes: (sheet.columns.iter())
            .filter(|column| column.role == Role::Label)
            .flat_map(|column| members(column.cells.iter().copied()))
            .collect(),
        recorded: vec![None; samples],
        must_split: inputs.must_split || (is_lone && inputs.records.iter().any(has_both)),
    };
    let unaided = sexes(&markers);
    let mut compare = |record: &SexRecord| {
        markers.recorded.clone_from(&record.sexes);
        let genes = match record.is_worded && record.is_own {
            true => sexes(&markers),
            false => unaided.clone(),
        };
        Comparison::new(record.clone(), genes)
    };
    let comparisons: Vec<Comparison> = inputs.records.iter().map(&mut compare).collect();
    let held = (comparisons.iter())
        .min_by_key(|each| (each.compared == 0, each.contradicting.len()))
        .filter(|each| each.is_held(&comparisons));
    let genes = held.map_or(&unaided, |held| &held.genes);
    let inferred = calls(genes);

    let record = held.map(|held| &held.record);
    found.flags.extend(mixtures(genes, record, tubes, sheet));
    if are_apart(genes, &inferred) {
        found.flags.extend(odd(&inferred, inputs, tubes, sheet));
    }
    if let Some(record) = record {
        hold(record, genes, sheet);
        found.sex_column = Some(record.column);
    }
    found.sex = Some(SexFindings {
        inferred,
        levels: genes.levels.clone(),
    });
    Ok(())
}

/// Whether the two sexes differ plainly in one marker, and in the other too if the matrix has it.
/// With no record to go by, a gene that is merely higher in one sample is not enough.
fn are_apart(genes: &Sexes, inferred: &[Cell]) -> bool {
    let level = |marker: usize, sex: usize| {
        let of_sex =
            (genes.levels[marker].iter().zip(inferred)).filter(|each| *each.1 == Some(sex));
        median(of_sex.map(|each| *each.0))
    };
    let gaps = [0, 1].map(|marker| level(marker, marker) - level(marker, 1 - marker));
    gaps[0].max(gaps[1]) >= PLAIN_GAP && gaps[0].min(gaps[1]) >= 0.25 * PLAIN_GAP
}

/// A share of methylation on the scale of its log2 odds.
fn m_value(beta: f32) -> f32 {
    let beta = beta.clamp(0.01, 0.99);
    (beta / (1.0 - beta)).log2()
}

/// Gives the column one class for each sex, and the genes' table.
fn hold(record: &SexRecord, genes: &Sexes, sheet: &mut Sheet) {
    let column = &mut sheet.columns[record.column];
    let [female, male] = record.classes;
    let class_of = |sex: &Cell| sex.map(|sex| record.classes[sex]);
    column.cells = record.sexes.iter().map(class_of).collect();
    // A class that stands for neither sex, such as `unknown`, is never suggested.
    let entry = |(sample, class): (usize, usize)| match genes.male_odds[sample] {
        odds if class == male => odds.min(0.0),
        odds if class == female => (-odds).min(0.0),
        odds => -odds.abs() - TRUST as f32,
    };
    column.known.push(Known {
        table: Array2::from_shape_fn((column.cells.len(), female.max(male) + 1), entry),
        trust: TRUST,
        reads_profile: false,
    });
    column.role = Role::Marked;
    column.optional = false;
}

/// The samples with the genes of both sexes, unless most of a class has them, as XXY men have and
/// male placentas with some of the mother's tissue.
fn mixtures(genes: &Sexes, record: Option<&SexRecord>, tubes: &Tubes, sheet: &Sheet) -> Vec<Flag> {
    let shares = tubes.first(&genes.male_shares);
    if shares.iter().all(Option::is_none) {
        return Vec::new();
    }
    let mut is_trait = vec![false; tubes.len()];
    let by_sex = tubes.first(&calls(genes));
    let labels = (sheet.columns.iter()).filter(|column| column.role != Role::Subject);
    let everyone = vec![Some(0); tubes.len()];
    for cells in (labels.map(|column| tubes.first(&column.cells))).chain([by_sex, everyone]) {
        for class in members(cells) {
            let with_both = class.iter().filter(|&&tube| shares[tube].is_some()).count();
            if with_both >= SMALLEST_CLASS && 2 * with_both > class.len() {
                class.iter().for_each(|&tube| is_trait[tube] = true);
            }
        }
    }
    let flags = (0..tubes.len()).filter(|&tube| !is_trait[tube]);
    let flags = flags.filter_map(|tube| {
        let male_share = shares[tube]?;
        let recorded = record.and_then(|record| record.sexes[tubes.members[tube][0]]);
        let other = 1 - recorded.unwrap_or(usize::from(male_share > 0.5));
        let flag = Flag {
            column: record.map(|record| record.column),
            suggested: Suggested::Word(WORDS[other].into()),
            ..Flag::measured(0, FlagKind::Mixture, [1.0 - male_share, male_share][other])
        };
        Some(tubes.flags(tube, flag))
    });
    flags.flatten().collect()
}

/// The samples with no recorded sex that differ from their subject's, or else from all others.
fn odd(inferred: &[Cell], inputs: &SexInputs, tubes: &Tubes, sheet: &Sheet) -> Vec<Flag> {
    let called = tubes.first(inferred);
    let count = |group: &[usize], sex| group.iter().filter(|&&at| called[at] == Some(sex)).count();
    // The members of a group whose sex is not that of most. In a tie, that is all of them.
    let minority = |group: &[usize]| -> Vec<usize> {
        let counts = [count(group, 0), count(group, 1)];
        let is_odd = |&tube: &usize| called[tube].is_some_and(|sex| counts[sex] <= counts[1 - sex]);
        group.iter().copied().filter(is_odd).collect()
    };
    let subject = (sheet.columns.iter()).position(|column| column.role == Role::Subject);
    let mut subjects = subject.map_or(Vec::new(), |at| {
        members(tubes.first(&sheet.columns[at].cells))
    });
    subjects.retain(|own| count(own, 0) + count(own, 1) > 1);
    let mut odd: Vec<Vec<usize>> = subjects.iter().map(|own| minority(own)).collect();
    odd.retain(|own| !own.is_empty());
    let mut column = subject;
    // An exchange strikes two subjects. If many have both sexes, they are litters or transplants.
    if odd.len() > (subjects.len() / 4).max(2) {
        odd.clear();
    } else if odd.is_empty() && inputs.records.is_empty() {
        let few = minority(&(0..tubes.len()).collect::<Vec<_>>());
        let others = called.iter().flatten().count() - few.len();
        if others >= ODD_AMONG.0 && few.len() <= 1 + others / ODD_AMONG.1 {
            (odd, column) = (vec![few], None);
        }
    }
    let is_unrecorded = |&tube: &usize| {
        (inputs.records.iter()).all(|record| record.sexes[tubes.members[tube][0]].is_none())
    };
    let flags = odd.into_iter().flatten().filter(is_unrecorded);
    let flags = flags.filter_map(|tube| {
        let flag = Flag {
            column,
            suggested: Suggested::Word(WORDS[called[tube]?].into()),
            ..Flag::new(0, FlagKind::OddSex)
        };
        Some(tubes.flags(tube, flag))
    });
    flags.flatten().collect()
}
