//! What is known beyond one study: sex genes, the gene that a label names, the markers of tissues,
//! and an earlier study.
//!
//! Each gives a column one more table of evidence, and flags what no repair of the sheet explains.
//! Genes are columns of the matrix that was given, and columns are those of the [`Sheet`].

mod named_gene;
mod reference;
mod sex;
mod sex_genes;
mod tissues;

use ndarray::{Array1, Array2, ArrayView2};
use rustc_hash::FxHashSet;

pub use named_gene::{Direction, GeneFindings, NamedGene};
pub use reference::{Fit, Reference};
pub use sex::{SexFindings, SexInputs, SexRecord};
pub use tissues::{Marker, Tissue, Tissues};

use crate::detect::{Flag, FlagKind, Prepared};
use crate::error::{Result, require};
use crate::numeric::groups::{codes, members};
use crate::posterior::{Cell, Known, Sheet};
use crate::prepare::Scale;
use crate::threads::Job;

/// What is known, with every name resolved. The default is nothing.
#[derive(Default)]
pub struct Inputs<'a> {
    /// The sex genes, and the columns that may record sex.
    pub sex: SexInputs,
    /// The genes that should follow a column.
    pub genes: Vec<NamedGene>,
    /// The markers of tissues, if the matrix has any.
    pub tissues: Option<Tissues>,
    /// An earlier study that is trusted.
    pub reference: Option<Reference<'a>>,
    /// The columns that are to be judged by the sex genes, or else not at all.
    pub spare: Vec<usize>,
}

/// What [`gather`] found, beside the tables that it gave to the sheet.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Findings {
    /// Both sexes in one sample, an odd sex, a reversed gene, and foreign tissue.
    pub flags: Vec<Flag>,
    /// The column that is held against the sex genes.
    pub sex_column: Option<usize>,
    /// What the sex genes say, if there are any.
    pub sex: Option<SexFindings>,
    /// For each named gene, unless high values cannot be told from low ones.
    pub genes: Vec<GeneFindings>,
    /// The columns that are held against the markers of tissues.
    pub tissue_columns: Vec<usize>,
    /// For each column of the reference, whether it was used.
    pub reference: Vec<Fit>,
}

impl Findings {
    /// Adds these flags to the model's. What stands against a sample that the model names is
    /// explained by that, and a label that markers tell is a tissue.
    pub fn join(&self, flags: &mut Vec<Flag>) {
        for flag in flags.iter_mut().filter(|flag| flag.kind == FlagKind::Label) {
            if flag
                .column
                .is_some_and(|at| self.tissue_columns.contains(&at))
            {
                flag.kind = FlagKind::Tissue;
            }
        }
        let named = flags.iter().filter(|flag| flag.kind.is_mismatch());
        let named: FxHashSet<usize> = named.map(|flag| flag.sample).collect();
        let raised: FxHashSet<_> = flags
            .iter()
            .map(|flag| (flag.sample, flag.kind as u8))
            .collect();
        let is_new = |flag: &&Flag| match flag.kind {
            FlagKind::ReversedGene => true,
            FlagKind::Mixture => !raised.contains(&(flag.sample, flag.kind as u8)),
            _ => !named.contains(&flag.sample),
        };
        flags.extend(self.flags.iter().filter(is_new).cloned());
    }
}

/// Adds what is known to the columns of `sheet`.
pub fn gather(inputs: &Inputs, study: &Prepared, sheet: &mut Sheet, job: &Job) -> Result<Findings> {
    let (samples, genes) = study.source.dim();
    sheet.require_fit(samples)?;
    require!(
        inputs.fits(samples, genes, sheet),
        "what is known must refer to the study's samples, genes, columns and classes"
    );
    let mut found = Findings::default();
    let tubes = Tubes::of(sheet, samples);
    if study.plan.is_sign_known {
        sex::gather(&inputs.sex, study, &tubes, sheet, &mut found, job)?;
        if study.plan.scale != Scale::Beta {
            named_gene::gather(&inputs.genes, study, &tubes, sheet, &mut found, job)?;
        }
        if let Some(tissues) = &inputs.tissues {
            tissues::gather(tissues, study, &tubes, sheet, &mut found, job)?;
        }
    }
    if let Some(reference) = &inputs.reference {
        found.reference = reference::gather(reference, study, &tubes, sheet, job)?;
    }
    (sheet.columns.iter_mut()).for_each(|column| widen(&mut column.known));
    for &at in &inputs.spare {
        if found.sex_column != Some(at) {
            sheet.columns[at].cells.fill(None);
        }
    }
    Ok(found)
}

/// Gives the tables of one column the same classes. None speaks for a class that it lacks.
fn widen(tables: &mut [Known]) {
    let classes = tables
        .iter()
        .map(|known| known.table.ncols())
        .max()
        .unwrap_or(0);
    for Known { table, .. } in tables
        .iter_mut()
        .filter(|known| known.table.ncols() < classes)
    {
        let entry = |(row, class): (usize, usize)| {
            let lowest = || table.row(row).fold(0.0, |low: f32, &entry| low.min(entry));
            table.get((row, class)).copied().unwrap_or_else(lowest)
        };
        *table = Array2::from_shape_fn((table.nrows(), classes), entry);
    }
}

impl Inputs<'_> {
    fn fits(&self, samples: usize, genes: usize, sheet: &Sheet) -> bool {
        let has = |column: usize, classes: usize| {
            let cells = sheet.columns.get(column).map(|column| &column.cells);
            cells.is_some_and(|cells| cells.iter().flatten().all(|&class| class < classes))
        };
        let are_genes = |list: &Vec<usize>| {
            list.is_sorted_by(|a, b| a < b) && list.iter().all(|&gene| gene < genes)
        };
        let fits_record = |record: &SexRecord| {
            has(record.column, usize::MAX)
                && record.sexes.len() == samples
                && record.sexes.iter().flatten().all(|&sex| sex < 2)
        };
        let fits_gene = |gene: &NamedGene| {
            are_genes(&gene.rows)
                && !gene.rows.is_empty()
                && !gene.columns.is_empty()
                && (gene.columns.iter()).all(|(column, chances)| has(*column, chances.len()))
        };
        self.sex.genes.iter().all(are_genes)
            && self.sex.records.iter().all(fits_record)
            && self.genes.iter().all(fits_gene)
            && (self.tissues.iter()).all(|tissues| tissues.fits(samples, has))
            && (self.reference.iter()).all(|reference| reference.fits(genes, has))
            && self.spare.iter().all(|&column| has(column, usize::MAX))
    }
}

/// The samples of each tube that is judged. Technical replicates count once.
struct Tubes {
    members: Vec<Vec<usize>>,
    samples: usize,
}

impl Tubes {
    fn of(sheet: &Sheet, samples: usize) -> Self {
        let mut members = match sheet.tubes.is_empty() {
            true => members((0..samples).map(Some)),
            false => members(sheet.tubes.iter().copied()),
        };
        members.retain(|tube| !tube.is_empty());
        Self { members, samples }
    }

    fn len(&self) -> usize {
        self.members.len()
    }

    /// What each tube's first sample has.
    fn first<T: Copy>(&self, of_samples: &[T]) -> Vec<T> {
        self.members
            .iter()
            .map(|tube| of_samples[tube[0]])
            .collect()
    }

    /// Tubes x columns, from samples x columns.
    fn means(&self, values: ArrayView2<f64>) -> Array2<f64> {
        let mut means = Array2::zeros((self.len(), values.ncols()));
        for (mut mean, tube) in means.outer_iter_mut().zip(&self.members) {
            for &sample in tube {
                mean.scaled_add(1.0 / tube.len() as f64, &values.row(sample));
            }
        }
        means
    }

    /// A table of samples x classes, from one of tubes x classes.
    fn known(&self, of_tubes: &Array2<f64>, trust: f64, reads_profile: bool) -> Known {
        let mut table = Array2::zeros((self.samples, of_tubes.ncols()));
        for (row, tube) in of_tubes.outer_iter().zip(&self.members) {
            let row: Array1<f32> = row.mapv(|entry| entry as f32);
            tube.iter().for_each(|&at| table.row_mut(at).assign(&row));
        }
        Known {
            table,
            trust,
            reads_profile,
        }
    }

    /// The flag, for each sample of a tube.
    fn flags(&self, tube: usize, flag: Flag) -> impl Iterator<Item = Flag> {
        self.members[tube].iter().map(move |&sample| Flag {
            sample,
            ..flag.clone()
        })
    }

    /// A code for each tube's combination of cells.
    fn crossed(&self, columns: &[&[Cell]]) -> Vec<usize> {
        let cells = |tube: &Vec<usize>| columns.iter().map(|cells| cells[tube[0]]).collect();
        codes::<Vec<Cell>>(self.members.iter().map(cells))
    }
}
