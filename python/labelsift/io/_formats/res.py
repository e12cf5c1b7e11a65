"""RES: a description and an id for each gene, then a value and a call for each sample."""

from labelsift._errors import InputError
from labelsift._text import fold
from labelsift.io._delimited import TITLE_ROWS, Delimited
from labelsift.io._matrix import gene_names
from labelsift.io._model import NUMBER, Matrix, Row

ID_COLUMN = 1


def _is_header(row: Row) -> bool:
    starts_right = list(map(fold, row.cells[:2])) == ["description", "accession"]
    return starts_right and row.used > 3 and not row.kinds[3::2].strip()


def read(text: Delimited) -> Matrix | None:
    """The matrix, if the text is a RES file."""
    if not (head := next(filter(_is_header, text.rows[:TITLE_ROWS]), None)):
        return None
    # The line of sample descriptions before the count may be blank.
    following = [row for row in text.rows if row.line > head.line][:2]
    count = next((row for row in following if row.kinds.rstrip() == NUMBER), None)
    if count is None:
        raise InputError("the third line of a RES file must give its number of genes")
    names = [*head.cells[: head.used], ""]
    columns = range(2, head.used, 2)
    values, cells = text.load(count.line + 1, names, columns, [ID_COLUMN])
    if str(len(values)) != count.cells[0].strip():
        raise InputError(f"it announces {count.cells[0][:20]} genes, but has {len(values)}")
    genes = gene_names([cells[ID_COLUMN]], len(values))
    return Matrix(values.T, [names[at] for at in columns], genes)
