//! Bindings of [`crate::knowledge`], and the search of genes' names.

use numpy::{PyArray1, PyReadonlyArray2};
use pyo3::prelude::*;
use pyo3::pybacked::PyBackedStr;
use rustc_hash::FxHashMap;

use super::codes::{Codes, Floats, Integers, from_codes, from_positions, to_codes};
use super::prepare::Matrix;
use crate::knowledge::{self, Direction, Fit};
use crate::prepare::Scale;

/// The Rust side of `labelsift.knowledge.Inputs`, and of its parts.
#[derive(FromPyObject)]
pub struct Inputs<'py> {
    sex: Sex<'py>,
    genes: Vec<Gene>,
    tissues: Option<Tissues<'py>>,
    reference: Option<Reference<'py>>,
    spare: Vec<usize>,
}

#[derive(FromPyObject)]
struct Sex<'py> {
    genes: [Vec<usize>; 2],
    must_split: bool,
    is_methylation: bool,
    records: Vec<(usize, Codes<'py>, [usize; 2], bool, bool)>,
}

#[derive(FromPyObject)]
struct Gene {
    rows: Vec<usize>,
    direction: Option<String>,
    columns: Vec<(usize, Vec<f64>)>,
}

#[derive(FromPyObject)]
struct Tissues<'py> {
    tissues: Vec<(String, Vec<usize>, bool)>,
    markers: PyReadonlyArray2<'py, f64>,
    genes: Vec<(usize, usize)>,
    is_whole: Vec<bool>,
    columns: Vec<(usize, Vec<Option<usize>>)>,
}

#[derive(FromPyObject)]
struct Reference<'py> {
    values: Matrix<'py>,
    scale: Option<String>,
    genes: [Codes<'py>; 2],
    columns: Vec<(usize, usize, Codes<'py>)>,
}

impl Inputs<'_> {
    pub fn borrowed(&self) -> PyResult<knowledge::Inputs<'_>> {
        let records = self.sex.records.iter();
        let records =
            records.map(
                |(column, sexes, classes, is_worded, is_own)| knowledge::SexRecord {
                    column: *column,
                    sexes: from_codes(sexes),
                    classes: *classes,
                    is_worded: *is_worded,
                    is_own: *is_own,
                },
            );
        let genes = self.genes.iter().map(|gene| knowledge::NamedGene {
            rows: gene.rows.clone(),
            direction: gene.direction.as_deref().map(|word| match word {
                "low" => Direction::Low,
                _ => Direction::High,
            }),
            columns: gene.columns.clone(),
        });
        Ok(knowledge::Inputs {
            sex: knowledge::SexInputs {
                genes: self.sex.genes.clone(),
                must_split: self.sex.must_split,
                is_methylation: self.sex.is_methylation,
                records: records.collect(),
            },
            genes: genes.collect(),
            tissues: self.tissues.as_ref().map(Tissues::converted),
            reference: self
                .reference
                .as_ref()
                .map(Reference::borrowed)
                .transpose()?,
            spare: self.spare.clone(),
        })
    }
}

impl Tissues<'_> {
    fn converted(&self) -> knowledge::Tissues {
        let tissues = self.tissues.iter().cloned();
        let tissues = tissues.map(|(name, holds, is_everywhere)| knowledge::Tissue {
            name,
            holds,
            is_everywhere,
        });
        let markers = self.markers.as_array();
        let markers = markers.outer_iter().map(|row| knowledge::Marker {
            tissue: row[0] as usize,
            own: row[1],
            elsewhere: row[2],
            per_million: row[3],
        });
        knowledge::Tissues {
            tissues: tissues.collect(),
            markers: markers.collect(),
            genes: self.genes.clone(),
            is_whole: self.is_whole.clone(),
            columns: self.columns.clone(),
        }
    }
}

impl Reference<'_> {
    fn borrowed(&self) -> PyResult<knowledge::Reference<'_>> {
        let [new, old] = self.genes.each_ref().map(from_positions);
        let columns = self.columns.iter();
        Ok(knowledge::Reference {
            source: self.values.source()?,
            scale: self.scale.as_deref().map(Scale::named).transpose()?,
            genes: new.into_iter().zip(old).collect(),
            columns: (columns.map(|(at, classes, cells)| (*at, *classes, from_codes(cells))))
                .collect(),
        })
    }
}

#[pyclass(frozen, get_all, module = "labelsift._core")]
pub struct KnowledgeFindings {
    sex_column: Option<usize>,
    inferred_sex: Option<Integers>,
    sex_levels: Vec<Floats>,
    genes: Vec<(usize, Floats, bool)>,
    tissue_columns: Vec<usize>,
    reference: Vec<&'static str>,
}

pub fn findings(py: Python, found: knowledge::Findings) -> KnowledgeFindings {
    let floats = |values: Vec<f64>| PyArray1::from_vec(py, values).unbind();
    let (inferred, levels) = found.sex.map(|sex| (sex.inferred, sex.levels)).unzip();
    let genes = found.genes.into_iter();
    let word = |fit: &Fit| match fit {
        Fit::Used => "used",
        Fit::FewGenes => "few genes",
        Fit::NoSignal => "no signal",
        Fit::Unlike => "unlike",
    };
    KnowledgeFindings {
        sex_column: found.sex_column,
        inferred_sex: inferred.map(|cells| to_codes(py, cells)),
        sex_levels: levels.into_iter().flatten().map(floats).collect(),
        genes: (genes.map(|gene| (gene.column, floats(gene.values), gene.differs))).collect(),
        tissue_columns: found.tissue_columns,
        reference: found.reference.iter().map(word).collect(),
    }
}

/// Each name in `text` that holds one of the `wanted` words, and that word's position. Names end
/// in a NUL, and a word ends at any of the `separators`. The words are in capitals.
#[pyfunction]
fn find_words(text: &[u8], separators: &[u8], wanted: Vec<PyBackedStr>) -> Vec<(usize, usize)> {
    let wanted: FxHashMap<&[u8], usize> =
        wanted.iter().map(|word| word.as_bytes()).zip(0..).collect();
    let mut is_separator = [false; 256];
    (separators.iter()).for_each(|&byte| is_separator[usize::from(byte)] = true);
    let (text, mut found) = (text.to_ascii_uppercase(), Vec::new());
    for (at, name) in text.split(|&byte| byte == 0).enumerate() {
        let words = name.split(|&byte| is_separator[usize::from(byte)]);
        found.extend(words.filter_map(|word| Some((at, *wanted.get(word)?))));
    }
    found
}

/// The symbol of each name in `text`, or an empty one. Names end in a NUL, and only their first
/// `width` bytes count. The `table` has a line for each id, with its symbol after a tab.
#[pyfunction]
fn find_symbols<'a>(text: &[u8], width: usize, table: &'a str) -> Vec<&'a str> {
    let lines = table.lines().filter_map(|line| line.split_once('\t'));
    let mut symbols = FxHashMap::default();
    symbols.reserve(table.len() / 16);
    symbols.extend(lines.map(|(id, symbol)| (id.as_bytes(), symbol)));
    let symbol = |name: &[u8]| symbols.get(&name[..width.min(name.len())]).copied();
    let names = text.split(|&byte| byte == 0);
    names.map(|name| symbol(name).unwrap_or_default()).collect()
}

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_class::<KnowledgeFindings>()?;
    module.add_function(wrap_pyfunction!(find_symbols, module)?)?;
    module.add_function(wrap_pyfunction!(find_words, module)?)
}
