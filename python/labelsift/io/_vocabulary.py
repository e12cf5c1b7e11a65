"""The names that people and pipelines give to columns and rows that hold no expression."""

import re
import tomllib
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from labelsift._text import bare


def described_in(name: str) -> dict[str, Any]:
    """One of the tables that describe other programs' files."""
    return tomllib.loads((Path(__file__).parent / name).read_text("utf-8"))


EXPORTS = described_in("_formats/exports.toml")
# Each pattern is matched against a whole name, in lower case and without punctuation.
SAMPLE_NAME = re.compile("samples?(id|name|identifier|accession)?|geoaccession")
ROW_NAME = re.compile(r"|id|name|x|index|rownames?|unnamed0|column\d+")
GENE_ID = re.compile(
    "(gene|feature|probe|probeset|target|tracking|locus)(stable)?id|ensembl(gene)?(id)?|idref|probe(set)?"
)
GENE_SYMBOL = re.compile(
    "(pr)?(gene|hgnc|hugo|mgi)?symbols?|(external|associated)?(gene|feature)(short)?names?"
    "|(pg)?genes?"
)
GENE_ANNOTATION = re.compile("|".join(EXPORTS["gene_annotations"]))
SAMPLE_ANNOTATION = re.compile(
    "(label|class|condition|group|target|treatment|outcome|status|batch|lane|plate|run|replicate"
    "|patient|donor|subject|individual|sex|gender|age|time|timepoint|day|dose|bmi|rin"
    "|weight|height|purity|stage|grade|survival|response|diagnosis|flowcell|cohort|pmi|percent"
    "|(lib|library)size|(total|mapped)reads)(id|no|code|years?|months?|days?)?"
)
#: A longer name is a gene's description, in which a word such as "class" means nothing.
ANNOTATION_WORDS = 3
#: A gene's or a sample's name has fewer words than a remark.
REMARK_WORDS = 3
SUMMARIES, DECOY = "|".join(EXPORTS["summaries"]), EXPORTS["decoy"]
#: Names are searched joined by NULs.
NO_GENE = re.compile(rf"(?i)\0(?={EXPORTS['starts']})(?:({SUMMARIES})(?=\0)|{DECOY})")
QUANTITIES: dict[str, str] = EXPORTS["quantities"]
WORD_BREAK = re.compile(r"(?:[^\w∆]|_)+|(?<=[a-z])(?=[A-Z])")
#: No logarithm or Ct value is larger.
LARGEST_LOG = 64
#: Words in the name of a worksheet or an R object that describes samples.
SHEET_NAMES = re.compile("sample|meta|pheno|clinical|design|coldata|pdata|annot|label")
#: Cells that hold nothing, in any column. A sample sheet has further words for that.
UNRECORDED = frozenset({"", "NA", "na", "N/A", "n/a", "#N/A", "<NA>", "NaN", "nan", "NAN"})
#: Affymetrix writes dashes, and GCT 1.3 a number.
NO_SYMBOL = UNRECORDED | {"-", "---", "-666"}


def is_a(pattern: re.Pattern[str], name: str) -> bool:
    """Whether a name is of the pattern's kind, whatever its case and punctuation."""
    return pattern.fullmatch(bare(name)) is not None


def names_rows(name: str) -> bool:
    """Whether this is what the first column of a sample sheet is called."""
    return is_a(SAMPLE_NAME, name) or is_a(ROW_NAME, name)


def describes_genes(name: str) -> bool:
    """Whether a column of this name beside the samples is no sample."""
    return bool(GENE_ANNOTATION.fullmatch(plain := bare(name)) or GENE_ID.fullmatch(plain))


def describes_samples(name: str) -> bool:
    """Whether a column of this name beside the genes is no gene, as ``tumor_purity`` is not."""
    parts = re.split(r"[\W_]+", name)
    return len(parts) <= ANNOTATION_WORDS and any(is_a(SAMPLE_ANNOTATION, each) for each in parts)


def is_remark(cell: str) -> bool:
    """Whether a cell with no values beside it is blank or a note for the reader, and no name."""
    return not 0 < len(cell.split()) < REMARK_WORDS or ": " in cell


def credible_scale(scale: str | None, values: NDArray[np.float64]) -> str | None:
    """The scale that a name gives away, unless the values were transformed and kept the name."""
    if scale not in ("counts", "tpm", "intensity", "ratio") or not values.size:
        return scale or None
    least, most = (each.reduce(values, axis=None) for each in (np.fmin, np.fmax))
    is_unlogged = scale == "ratio" or most > LARGEST_LOG or not (values > np.floor(values)).any()
    return scale if least >= 0 and is_unlogged else None


def symbol_columns(names: Iterable[object]) -> list[int]:
    """The position of the first column that holds gene symbols, if any does."""
    return [at for at, name in enumerate(names) if is_a(GENE_SYMBOL, str(name))][:1]


def gene_symbols(cells: Iterable[object]) -> list[str]:
    """The cells as symbols, with empty text for a gene that has none."""
    texts = (cell.strip() if isinstance(cell, str) else "" for cell in cells)
    return ["" if text in NO_SYMBOL else text for text in texts]


def symbols_in(genes: pd.DataFrame) -> list[str]:
    """The symbols in a frame that describes genes, as AnnData's ``var`` does."""
    return [
        each for at in symbol_columns(genes.columns) for each in gene_symbols(genes.iloc[:, at])
    ]


def non_genes(names: Iterable[str]) -> list[int]:
    """The positions of counters of unassigned reads, sums, decoys and contaminants."""
    # One search of the joined names is several times faster than a look at each.
    text = "\0".join(["", *names, ""])
    rows, row, at = [], 0, 0
    for found in NO_GENE.finditer(text):
        row, at = row + text.count("\0", at, found.start()), found.start()
        rows.append(row)
    return rows


def counts_rows(cells: Sequence[str]) -> bool:
    """Whether the cells just number the rows, as R and pandas do."""
    return any(all(cell == str(n) for n, cell in enumerate(cells, first)) for first in (0, 1))
