"""GenePattern's matrices, GCT and RES, and CLS: a class for each of their samples, by position."""

import re
from itertools import pairwise

from labelsift._errors import InputError
from labelsift._text import fold, listing, quoted
from labelsift.io._delimited import TITLE_ROWS, Delimited
from labelsift.io._model import NUMBER, Matrix, Row, Sheet, named_columns
from labelsift.io._vocabulary import gene_symbols, symbol_columns

#: A GCT's version, its numbers of genes and samples, and in 1.3 the annotations of each.
GCT_VERSION, GCT_SIZES = re.compile(r"#1[.,][23]"), re.compile(r"\d{1,9}(( \d{1,9}){3}| \d{1,9})")
#: GCT 1.3's own code for an annotation that is not known.
UNKNOWN = "-666"
CLS_SIZES = re.compile(r"\d{1,9} \d{1,9} 1")


def read_gct(text: Delimited) -> Matrix | None:
    """The matrix, if the text is a GCT."""
    lines = [*map(_line, text.rows[: TITLE_ROWS + 1]), ""]
    start = next((at for at, line in enumerate(lines, 1) if GCT_VERSION.fullmatch(line)), None)
    if start is None:
        return None
    if not GCT_SIZES.fullmatch(lines[start]):
        raise InputError("the line after a GCT's version must count its genes and samples")
    # GCT 1.2 always has one annotation, the description.
    genes, samples, gene_fields, sample_fields = [*map(int, lines[start].split()), 1, 0][:4]
    rows = text.first_rows(start + 2 + sample_fields)[start + 1 :]
    first, width = 1 + gene_fields, 1 + gene_fields + samples
    if len(rows) <= sample_fields or rows[0].used != width:
        raise InputError(f"it announces {samples} samples, but its header does not name as many")
    if short := next((row for row in rows if len(row.cells) < width), None):
        raise InputError(f"line {short.line} has {len(short.cells)} cells, not {width}")
    header, *fields = (row.cells[:width] for row in rows)
    symbolic = symbol_columns(["", *header[1:first]])
    described = symbolic or [1][:gene_fields]
    values, cells = text.load(rows[-1].line + 1, header, range(first, width), [0, *described])
    if len(values) != genes:
        raise InputError(f"it announces {genes:,} genes, but has {len(values):,}")
    recorded = (["" if cell == UNKNOWN else cell for cell in row[first:]] for row in fields)
    annotations = named_columns([row[0] for row in fields], recorded)
    symbols = gene_symbols(cells[described[0]]) if described else []
    # GTEx and others put the symbol where the format expects a description.
    is_prose = not symbolic and any(" " in each or each.isdigit() for each in symbols)
    return Matrix(values.T, header[first:], cells[0], annotations, [] if is_prose else symbols)


def read_res(text: Delimited) -> Matrix | None:
    """The matrix, if the text is a RES file, which has a call beside each value."""
    if not (head := next(filter(_is_res_header, text.rows[:TITLE_ROWS]), None)):
        return None
    # The line of sample descriptions before the count may be blank.
    following = [row for row in text.rows if row.line > head.line][:2]
    count = next((row for row in following if row.kinds.rstrip() == NUMBER), None)
    if count is None:
        raise InputError("the third line of a RES file must give its number of genes")
    header = [*head.cells[: head.used], ""]
    values, cells = text.load(count.line + 1, header, range(2, head.used, 2), [1])
    if str(len(values)) != _line(count):
        raise InputError(f"it announces {_line(count)[:20]} genes, but has {len(values)}")
    return Matrix(values.T, header[2 : head.used : 2], cells[1])


def _is_res_header(row: Row) -> bool:
    starts_right = list(map(fold, row.cells[:2])) == ["description", "accession"]
    return starts_right and row.used > 3 and not row.kinds[3::2].strip()


def read_cls(text: Delimited) -> Sheet | None:
    """The classes, if the text is a CLS file."""
    # The sizes stand above the names of the classes, or above the only other line.
    for sizes, below in pairwise(text.rows[: TITLE_ROWS + 1]):
        if _line(sizes) == "#numeric":
            raise InputError("this CLS file holds a continuous phenotype, not classes")
        if CLS_SIZES.fullmatch(_line(sizes)) and (below.is_comment or len(text.rows) == 2):
            break
    else:
        return None
    rows = (row for row in text.all_rows() if row.line > sizes.line and not row.is_comment)
    labels = " ".join(map(_line, rows)).split()
    samples, classes, _ = map(int, _line(sizes).split())
    if len(labels) != samples or len({*labels}) > classes:
        raise InputError(
            f"it announces {samples} samples in {classes} classes, but has {len(labels)} labels "
            f"in {len({*labels})}"
        )
    names = _line(below).lstrip("#").split() if below.is_comment else []
    meaning, notes = _meaning(list(dict.fromkeys(labels)), names)
    return Sheet({"label": [meaning[label] for label in labels]}, by_position=True, notes=notes)


def _meaning(used: list[str], names: list[str]) -> tuple[dict[str, str], tuple[str, ...]]:
    """The class of each label. GenePattern numbers the names; GSEA goes by first appearance."""
    if not names or set(used) <= set(names):
        return {label: label for label in used}, ()
    by_appearance = dict(zip(used, names, strict=False))
    by_number = {str(number): name for number, name in enumerate(names)}
    if set(used) <= set(by_number):
        note = (
            f"In the CLS file 0 was read as {quoted(names[0])}, as GenePattern reads it. GSEA "
            f"would give that name to the first label, {used[0]}."
        )
        return by_number, () if by_appearance.items() <= by_number.items() else (note,)
    if len(used) != len(names):
        raise InputError(f"its labels {listing(used)} do not fit its classes {listing(names)}")
    return by_appearance, ()


def _line(row: Row) -> str:
    return " ".join(" ".join(row.cells).split())
