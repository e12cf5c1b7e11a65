"""GCT 1.2, and GCT 1.3, which also annotates genes and samples."""

from labelsift._errors import InputError
from labelsift.io._delimited import TITLE_ROWS, Delimited
from labelsift.io._matrix import gene_names
from labelsift.io._model import Matrix, named_columns
from labelsift.io._vocabulary import gene_symbols, symbol_columns

#: The numbers on the second line: genes and samples, and in 1.3 the annotations of each.
SIZES = {"#1.2": 2, "#1.3": 4}
#: GCT 1.3's own code for an annotation that is not known.
UNKNOWN = "-666"


def read(text: Delimited) -> Matrix | None:
    """The matrix, if the text is a GCT."""
    versions = [row.cells[0].strip().replace(",", ".") for row in text.rows[:TITLE_ROWS]]
    if not (start := next((at for at, version in enumerate(versions, 1) if version in SIZES), 0)):
        return None
    genes, samples, gene_fields, sample_fields = _sizes(text, start)
    rows = text.first_rows(start + 2 + sample_fields)[start + 1 :]
    width = 1 + gene_fields + samples
    if len(rows) <= sample_fields or rows[0].used != width:
        raise InputError(f"it announces {samples} samples, but its header does not name as many")
    head, *fields = rows
    if short := next((row for row in fields if len(row.cells) < width), None):
        raise InputError(f"line {short.line} has {len(short.cells)} cells, not {width}")
    columns = range(1 + gene_fields, width)
    symbolic = symbol_columns(["", *head.cells[1 : 1 + gene_fields]])
    described = symbolic or [1][:gene_fields]
    values, cells = text.load(rows[-1].line + 1, head.cells[:width], columns, [0, *described])
    if len(values) != genes:
        raise InputError(f"it announces {genes:,} genes, but has {len(values):,}")
    annotations = named_columns(
        [row.cells[0] for row in fields],
        (["" if row.cells[at] == UNKNOWN else row.cells[at] for at in columns] for row in fields),
    )
    names = head.cells[1 + gene_fields : width]
    symbols = gene_symbols(cells[described[0]]) if described else []
    # GTEx and others put the symbol where the format expects a description.
    is_prose = not symbolic and any(" " in each or each.isdigit() for each in symbols)
    usable = any(symbols) and not is_prose
    ids = gene_names([cells[0]], genes)
    return Matrix(values.T, names, ids, annotations, symbols=symbols if usable else None)


def _sizes(text: Delimited, row: int) -> list[int]:
    words = " ".join(text.rows[row].cells).split() if row < len(text.rows) else []
    if len(words) not in SIZES.values() or not all(w.isdecimal() and len(w) < 10 for w in words):
        raise InputError(
            "the line after a GCT's version must give its numbers of genes and samples"
        )
    # GCT 1.2 always has one annotation, the description.
    return [*map(int, words), 1, 0][:4]
