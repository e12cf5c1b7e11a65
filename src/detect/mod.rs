//! The whole check in one call: prepare the values, screen the samples, gather the evidence, judge
//! the sheet, compare replicates, and conclude.

mod flags;
mod followers;
mod partners;
mod prepared;
mod repairs;
mod replicates;
mod split;
mod statuses;
mod verdicts;

pub use flags::{Flag, FlagKind, Suggested};
pub use followers::Unchecked;
pub use partners::{Partners, partners};
pub use prepared::Prepared;
pub use repairs::Side;
pub use statuses::{MOST, Status};

use std::sync::Arc;

use crate::checks::{self, Records, Screening};
use crate::error::{Result, require};
use crate::identity::{self, Assay, Clues, Likeness, Link};
use crate::impact::Impact;
use crate::knowledge;
use crate::numeric::groups::combined;
use crate::posterior::{self, Cell, Column, Posterior, Role, Sheet};
use crate::prepare::{Plan, Source};
use crate::threads::Job;

/// What [`detect`] takes beside the matrix and the sheet. The default is none of it.
#[derive(Default)]
pub struct Options<'a> {
    /// How to normalise, if that is decided already, as when the scale is given.
    pub plan: Option<&'a Plan>,
    /// The pools, blanks and QC samples, which are no specimens and are left alone.
    pub controls: Vec<usize>,
    /// Further assays of the same specimens.
    pub assays: Vec<Assay<'a>>,
    /// Genotypes, and the genes that mark individuals.
    pub clues: Clues,
    /// The sheet's other columns that describe the specimens. Repairs carry them along.
    pub unchecked: Vec<Unchecked>,
    /// Labels that another method judges. They only tell which samples are rightly alike or apart.
    pub other_labels: Vec<Vec<Cell>>,
    /// Sex genes, named genes, the markers of tissues and an earlier study.
    pub knowledge: knowledge::Inputs<'a>,
}

/// What [`detect`] found. Samples are the rows of the matrix that was given.
///
/// Columns are counted through those of the sheet, the assays that are linked, and
/// [`Options::unchecked`], in this order.
pub struct Findings<'a> {
    /// What became of the study.
    pub status: Status,
    /// What became of each column of [`Self::sheet`].
    pub statuses: Vec<Status>,
    /// The verdicts, the shares and the repairs. A repair lists every sample and cell that it changes.
    pub posterior: Posterior,
    /// Each thing that stands against a sample, the gravest first.
    pub flags: Vec<Flag>,
    /// With further assays, what is wrong according to each repair and then to its alternatives.
    pub sides: Vec<Vec<Option<Side>>>,
    /// Whose row each mislabelled sample fits.
    pub partners: Partners,
    /// What the findings do to the genes that differ by each main column that they touch.
    pub impact: Vec<Impact>,
    /// For each column, the checked ones that determine it, if it is not checked itself.
    pub follows: Vec<Vec<usize>>,
    /// The columns whose classes make the groups of replicates.
    pub grouped_by: Vec<usize>,
    /// The sheet as it was judged: with the evidence, the assays, and the tubes that were usable.
    pub sheet: Sheet,
    /// For each assay, its link with the matrix, if one was found.
    pub links: Vec<Option<Link>>,
    /// What sex genes, named genes, markers and an earlier study show.
    pub knowledge: knowledge::Findings,
    /// With a subject column, how like its own subject and the nearest other each sample is.
    pub likeness: Vec<Option<Likeness>>,
    /// The duplicates, the failures and the map of the samples.
    pub screening: Screening,
    /// The normalised values.
    pub prepared: Prepared<'a>,
}

/// Checks `sheet` against a samples x genes matrix of values as they were published.
///
/// ```
/// use labelsift::ndarray::Array2;
/// use labelsift::{Column, Job, Options, Sheet, Source, Status, Verdict};
///
/// // Twelve samples in two groups, of which the first and the last were exchanged.
/// let noise = |i: usize, gene: usize| ((i * 41 + gene * 17).pow(2) % 101) as f64;
/// let counts = Array2::from_shape_fn((12, 200), |(i, gene)| {
///     (gene * gene / 4) as f64 + noise(i, gene) + 2000.0 * f64::from(i < 6 && gene < 20)
/// });
/// let labels = [1, 0, 0, 0, 0, 0, 1, 1, 1, 1, 1, 0].map(Some);
/// let sheet = Sheet { columns: vec![Column::label(labels)], ..Sheet::default() };
///
/// let source = Source::F64(counts.view());
/// let found = labelsift::detect(&source, &sheet, &Options::default(), &Job::new(2)?)?;
/// let samples = found.posterior.samples;
/// let named: Vec<_> = (0..12).filter(|&i| samples[i].verdict == Verdict::Mislabelled).collect();
/// assert_eq!((found.status, named), (Status::Fail, vec![0, 11]));
/// assert_eq!(found.posterior.repairs[0].sources, [(0, 11), (11, 0)]);
/// # Ok::<(), labelsift::Error>(())
/// ```
pub fn detect<'a>(
    source: &'a Source<'a>,
    sheet: &Sheet,
    options: &Options,
    job: &Job,
) -> Result<Findings<'a>> {
    let samples = source.dim().0;
    sheet.require_fit(samples)?;
    options.require_fit(samples)?;
    let prepared = match options.plan {
        Some(plan) => Prepared::by(source, plan.clone(), job)?,
        None => Prepared::new(source, None, job)?,
    };
    let values = prepared.values.view();
    let records = Records::new(
        *source,
        &prepared.plan,
        excusing(sheet, options),
        &options.controls,
    );
    let screening = checks::screen(values, &records, job)?;
    let mut flags = screening.flags(&sheet.tubes);
    let mut sheet = Sheet {
        tubes: screening.tubes(&sheet.tubes, &identifying(sheet, options)),
        ..sheet.clone()
    };

    let knowledge = knowledge::gather(&options.knowledge, &prepared, &mut sheet, job)?;
    let identity = identity::identify(&prepared, &options.clues, &mut sheet, job)?;
    let link = |assay| identity::link(values, assay, &sheet.tubes, job);
    let links: Vec<_> = options.assays.iter().map(link).collect::<Result<_>>()?;
    sheet
        .columns
        .extend(links.iter().flatten().map(|link| Column {
            role: Role::Assay,
            is_main: false,
            pairs: Some(Arc::new(link.pairs.clone())),
            ..Column::label(link.cells.iter().copied())
        }));

    let identify =
        |sheet: &mut Sheet| identity::identify(&prepared, &options.clues, sheet, job).map(drop);
    let judge =
        |sheet: &Sheet| posterior::judge(values, &screening.variances, sheet, &identify, job);
    let mut posterior = judge(&sheet)?;
    let grouped_by = replicates::grouping(&sheet, &posterior);
    let groups = replicates::Groups::new(&sheet, &posterior, &grouped_by);
    groups.compare(&prepared, &screening, &mut flags, job)?;
    // A mixture is neither of its two classes.
    let mixtures = verdicts::named_mixtures(&flags, &posterior);
    if !verdicts::withdraw(&mixtures, &mut sheet, &mut posterior) {
        posterior = judge(&sheet)?;
    }

    let follows = followers::follows(&sheet, &posterior, &options.unchecked);
    let sides = repairs::complete(&mut posterior, &sheet, &options.unchecked, &follows);
    flags.extend(verdicts::flags(&sheet, &posterior, &links));
    knowledge.join(&mut flags);
    if let Some(identity) = &identity {
        identity.flag(&posterior, &mut flags);
    }
    flags.extend(split::flags(
        &screening.map,
        &sheet,
        &posterior,
        &options.unchecked,
        knowledge.sex.as_ref().map(|sex| &sex.inferred[..]),
    ));
    verdicts::conclude(&mut flags, &mut posterior);
    let (status, statuses) = statuses::statuses(&sheet, &posterior, &flags, options);
    Ok(Findings {
        status,
        statuses,
        partners: partners::of_labels(&sheet, &posterior),
        impact: repairs::impact(values, &sheet, &posterior, &flags, job)?,
        posterior,
        flags,
        sides,
        follows,
        grouped_by,
        sheet,
        links,
        knowledge,
        likeness: identity.map(|found| found.likeness()).unwrap_or_default(),
        screening,
        prepared,
    })
}

impl Options<'_> {
    fn require_fit(&self, samples: usize) -> Result<()> {
        let unchecked = self.unchecked.iter().map(|column| &column.cells);
        let fits = |cells: &Vec<Cell>| {
            cells.len() == samples && cells.iter().flatten().all(|&code| code < samples)
        };
        require!(
            unchecked.chain(&self.other_labels).all(fits)
                && self.controls.iter().all(|&sample| sample < samples),
            "the controls and the further columns must refer to the {samples} samples"
        );
        Ok(())
    }
}

/// The columns by which a sample may rightly be unlike or like others. One that nobody asked about
/// may be noise, and excuses nothing.
fn excusing(sheet: &Sheet, options: &Options) -> Vec<Vec<Cell>> {
    let labels = || (sheet.columns.iter()).filter(|column| column.role == Role::Label);
    let mut factors = options.other_labels.clone();
    factors.extend((labels().filter(|label| !label.optional)).map(|label| label.cells.clone()));
    if factors.is_empty() {
        factors.extend(labels().next().map(|label| label.cells.clone()));
    }
    let batches = sheet.batches.iter().filter(|batch| !batch.optional);
    factors.extend(batches.map(|batch| batch.levels.iter().copied().map(Some).collect()));
    factors
}

/// The columns in which two entries of one tube must agree.
fn identifying<'a>(sheet: &'a Sheet, options: &'a Options) -> Vec<&'a [Cell]> {
    let columns = sheet.columns.iter();
    let classes = columns.filter(|column| !matches!(column.role, Role::Number | Role::Outcome));
    let cells = classes.map(|column| &column.cells);
    cells
        .chain(&options.other_labels)
        .map(Vec::as_slice)
        .collect()
}

/// A code for each combination of cells, and none where any column has none.
fn complete_records(columns: &[&[Cell]], samples: usize) -> Vec<Cell> {
    let is_whole = |sample: usize| columns.iter().all(|cells| cells[sample].is_some());
    let codes = combined(samples, columns.iter().copied())
        .into_iter()
        .enumerate();
    codes
        .map(|(sample, code)| is_whole(sample).then_some(code))
        .collect()
}

/// The number of samples that share their code with another, and of those that have one.
fn replicated(codes: impl IntoIterator<Item = Cell>) -> (usize, usize) {
    let mut sizes = Vec::new();
    for code in codes.into_iter().flatten() {
        sizes.resize(sizes.len().max(code + 1), 0);
        sizes[code] += 1;
    }
    (
        sizes.iter().filter(|&&size| size > 1).sum(),
        sizes.iter().sum(),
    )
}

fn is_assay(column: &Column) -> bool {
    column.role == Role::Assay
}

fn is_marked(column: &Column) -> bool {
    column.role == Role::Marked
}
