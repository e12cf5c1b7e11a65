"""The names that people and pipelines give to columns and rows that hold no expression."""

import re
from collections.abc import Iterable, Sequence

import pandas as pd

from labelsift._text import bare

# Each pattern is matched against a whole name, in lower case and without punctuation.
SAMPLE_NAME = re.compile("sample(id|name|identifier|accession)?|geoaccession")
ROW_NAME = re.compile(r"|id|name|x|index|rownames?|unnamed0|column\d+")
GENE_ID = re.compile(
    "(gene|feature|probe|probeset|target|tracking|locus)id|ensembl(gene)?(id)?|idref|probe(set)?"
)
GENE_SYMBOL = re.compile(
    "(pr)?(gene|hgnc|hugo|mgi)?symbols?|(external|associated)?(gene|feature)(short)?names?|genes?"
)
GENE_ANNOTATION = re.compile(
    "(gene|transcript|tx|feature|probe|probeset|protein|exon|locus)s?"
    "(ids?|names?|symbols?|length|(bio)?type|start|end|version|title|description)?"
    "|(entrez|ensembl|hgnc|hugo|refseq|ncbi|uniprot|gc)(gene)?(id|symbol|content)?"
    "|symbol|description|accession|biotype|chr|chrom|chromosome(name)?|seqnames?|strand"
    "|(start|end|stop)(pos|position)?|(eff|effective)?length|width"
    "|basemean|aveexpr|logcpm|log2?(fc|foldchange)|lfcse|stat|[pq]val(ue)?|padj|adjpval|fdr"
    "|(row|grand)?(total|sum|mean|average|median)|sd|stdev|variance"
)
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
#: The counters of HTSeq (whose later versions start them with "__") and STAR, and sums.
SUMMARY_ROW = re.compile(
    "\0(?:x?__|(?:no_feature|ambiguous|too_low_aqual|not_aligned|alignment_not_unique"
    "|n_(?:unmapped|multimapping|nofeature|ambiguous)|totals?|grand total|sum|mean|average)(?=\0))"
)
#: Sheet cells that mean "not recorded". ``None`` and ``null`` are treatments and genotypes.
UNRECORDED = frozenset(
    {"", "NA", "na", "N/A", "n/a", "#N/A", "<NA>", "NaN", "nan", "NAN"}
    | {"[Not Available]", "[Not Applicable]", "[Not Evaluated]", "[Unknown]"}
)
#: Affymetrix writes dashes, and GCT 1.3 a number.
NO_SYMBOL = UNRECORDED | {"-", "---", "-666"}


def is_a(pattern: re.Pattern[str], name: str) -> bool:
    """Whether a name is of the pattern's kind, whatever its case and punctuation."""
    return pattern.fullmatch(bare(name)) is not None


def describes_genes(name: str) -> bool:
    """Whether a column of this name beside the samples is no sample."""
    plain = bare(name)
    return bool(GENE_ANNOTATION.fullmatch(plain) or GENE_ID.fullmatch(plain)) or plain == "id"


def describes_samples(name: str) -> bool:
    """Whether a column of this name beside the genes is no gene, as ``tumor_purity`` is not."""
    parts = re.split(r"[\W_]+", name)
    return len(parts) <= ANNOTATION_WORDS and any(is_a(SAMPLE_ANNOTATION, each) for each in parts)


def is_remark(cell: str) -> bool:
    """Whether a cell with no values beside it is a note for the reader, and no name."""
    return len(cell.split()) >= REMARK_WORDS or ": " in cell


def symbol_columns(names: Iterable[object]) -> list[int]:
    """The position of the first column that holds gene symbols, if any does."""
    return [at for at, name in enumerate(names) if is_a(GENE_SYMBOL, str(name))][:1]


def gene_symbols(cells: Iterable[object]) -> list[str]:
    """The cells as symbols, with empty text for a gene that has none."""
    texts = (cell.strip() if isinstance(cell, str) else "" for cell in cells)
    return ["" if text in NO_SYMBOL else text for text in texts]


def symbols_in(genes: pd.DataFrame) -> list[str] | None:
    """The symbols in a frame that describes genes, as AnnData's ``var`` does."""
    found = symbol_columns(genes.columns)
    return gene_symbols(genes.iloc[:, found[0]]) if found else None


def summary_rows(names: Iterable[str]) -> list[int]:
    """The positions of rows that count unassigned reads or add up other rows."""
    # One search of the joined names is several times faster than a look at each.
    text = "\0".join(["", *names, ""]).lower()
    rows, row, at = [], 0, 0
    for found in SUMMARY_ROW.finditer(text):
        row, at = row + text.count("\0", at, found.start()), found.start()
        rows.append(row)
    return rows


def counts_rows(cells: Sequence[str]) -> bool:
    """Whether the cells just number the rows, as R and pandas do."""
    return any(all(cell == str(n) for n, cell in enumerate(cells, first)) for first in (0, 1))
