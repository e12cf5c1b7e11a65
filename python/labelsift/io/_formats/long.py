"""A long table, which has a row for each gene in each sample."""

import re
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from labelsift._errors import InputError
from labelsift._text import bare, listing, quoted
from labelsift.io import _vocabulary as words
from labelsift.io._join import Hints
from labelsift.io._matrix import Places, matching
from labelsift.io._model import NUMBER, WORD, Columns, Floats, Matrix, Table
from labelsift.io._vocabulary import is_a
from labelsift.runtime._memory import require_memory

#: Other names for the columns, among them those that melt and pivot_longer give.
SAMPLE = re.compile("(run|library|lib|file|patient|subject|donor)(id|name)?|variable|name|var2")
GENE = re.compile("(gene|feature|protein|transcript|target|assay|analyte)s?(id|name)?|var1")
TOTAL = re.compile("(grand )?totals?$", re.IGNORECASE)
#: A table with more columns is no long one. Unless one is named as the value, few hold numbers.
MOST_COLUMNS, MOST_NUMBER_COLUMNS = 200, 5
#: A column with fewer distinct cells than this repeats its samples, as no wide table does.
DISTINCT_SHARE = 0.7
#: A Ct from here up is a code for a failed well.
FAILED_WELL = 99
#: Rows placed at a time, so that their indices stay small beside the matrix.
PLACED_ROWS = 2**18


def read_any(table: Table, hints: Hints) -> Matrix | None:
    """The matrix in a long table of no known tool, or None if the table is not long."""
    header, kinds = table.header, table.kinds
    columns = range(len(header) if len(header) <= MOST_COLUMNS else 0)
    named = [
        (at, scale)
        for pattern, scale in words.QUANTITIES.items()
        for at in columns
        if kinds[at] != WORD and re.fullmatch(pattern, bare(header[at]))
    ]
    if len(columns) < 3 or (not named and kinds.count(NUMBER) > MOST_NUMBER_COLUMNS):
        return None

    def like_samples(at: int) -> list[bool]:
        signs = [is_a(pattern, header[at]) for pattern in (words.SAMPLE_NAME, SAMPLE)]
        found = (any(signs) or kinds[at] == WORD) and hints.pairing([*{*table.preview(at)}])
        return [bool(found and found.names_samples), *signs]

    def like_genes(at: int) -> list[bool]:
        signs = [is_a(pattern, header[at]) for pattern in (words.GENE_ID, GENE, words.GENE_SYMBOL)]
        return [*signs, kinds[at] == WORD and not _describes(header[at], hints)]

    sample = max(columns, key=like_samples)
    gene = max((at for at in columns if at != sample), key=like_genes)
    rest = (at for at in columns if kinds[at] == NUMBER and at not in (sample, gene))
    values = named[:1] or [(at, "") for at in rest if not _describes(header[at], hints)]
    cells, signs = table.preview(sample), (like_samples(sample), like_genes(gene))
    # Where the first rows show no sample twice, the columns' names must leave no doubt.
    is_clear = len({*cells}) < DISTINCT_SHARE * len(cells) or (
        any(signs[0][:2]) and any(signs[1][:3])
    )
    if len(values) != 1 or not (is_clear and all(map(any, signs))):
        return None
    matrix = read(table, (sample, gene, values[0][0]), hints, values[0][1])
    scale = words.credible_scale(values[0][1], matrix.values)
    return replace(matrix, scale=scale, words=header[values[0][0]])


def _describes(name: str, hints: Hints) -> bool:
    return hints.is_label(name) or words.describes_samples(name) or not name


def read(
    table: Table, roles: Sequence[int], hints: Hints, scale: str | None, symbolic: Places = ()
) -> Matrix:
    """The matrix in the columns of samples, genes and values, without the rows that are marked."""
    (sample, gene, value), header, marks = roles, table.header, table.marks
    symbolic = symbolic or [at for at in words.symbol_columns(header) if at not in (sample, value)]
    free = (at for at in range(len(header)) if at not in (*roles, *marks))
    others = [at for at in free if _is_about(table, at, sample, hints)]
    keys = sorted({sample, gene, *marks, *symbolic, *others})
    body, names = table.load([value], keys, keyed=True)
    cells = dict(zip(sorted([value, *keys]), body.T, strict=True))
    notes = [
        f"It is a long table: samples, genes and values are {listing(header[at] for at in roles)}."
    ]
    tests = [*marks.items(), (sample, TOTAL), (gene, TOTAL)]
    marked = np.any([np.isin(cells[at], matching(own, names[at])) for at, own in tests], axis=0)
    if marked.all():
        raise InputError("every row is a control, or lacks the name of its sample or its target")
    if marked.any():
        notes.append(
            f"Left out rows of decoys, contaminants, controls or totals ({marked.sum():,})."
        )
        cells = {at: column[~marked] for at, column in cells.items()}
        for at in (sample, gene):
            used, cells[at] = np.unique(cells[at], return_inverse=True)
            names[at] = [names[at][int(code)] for code in used]
    is_one_word = len(names[gene]) == 1 and not words.describes_genes(header[gene])
    if is_one_word or len(names[gene]) == len(cells[gene]) > len(names[sample]) > 1:
        cause = "all rows" if is_one_word else "no two rows"
        raise InputError(
            f"{cause} share their {quoted(header[gene])}. Call the genes' column 'gene'"
        )
    require_memory(8 * len(names[sample]) * len(names[gene]), "reading it")
    values, numbers = np.full((len(names[sample]), len(names[gene])), np.nan), cells[value]
    if scale in ("intensity", "ct"):
        numbers[(numbers == 0) | ((numbers >= FAILED_WELL) & (scale == "ct"))] = np.nan
    if scale == "ct" and len(numbers) > len(np.unique([cells[sample], cells[gene]], axis=1).T):
        wells = pd.Series(numbers).groupby([cells[sample], cells[gene]])
        numbers = wells.transform("mean").to_numpy()
        notes.append("Replicate wells were averaged.")
    if (row := _place(numbers, values, cells[sample], cells[gene])) is not None:
        twice, where = (quoted(names[at][int(cells[at][row])]) for at in (gene, sample))
        raise InputError(
            f"it has several values for {twice} in sample {where}. Sum or average them, or give "
            "each replicate its own name"
        )

    def by(owner: int, at: int) -> list[str]:
        codes = np.full(len(names[owner]), np.nan)
        agrees = _place(cells[at], codes, cells[owner]) is None
        return [names[at][code] for code in codes.astype(int)] if agrees else []

    described: Columns = {header[at]: own for at in others if (own := by(sample, at))}
    symbols = [symbol for at in symbolic for symbol in words.gene_symbols(by(gene, at))]
    return Matrix(values, names[sample], names[gene], described, symbols, tuple(notes))


def _is_about(table: Table, column: int, sample: int, hints: Hints) -> bool:
    """Whether a column holds, in the first rows, one class or word for each sample."""
    name, samples = table.header[column], table.preview(sample)
    may_be = name and not words.describes_genes(name)
    if not (may_be and (table.kinds[column] == WORD or _describes(name, hints))):
        return False
    return len({*zip(samples, table.preview(column), strict=False)}) == len({*samples})


def _place(numbers: Floats, target: Floats, *codes: Floats) -> int | None:
    """Put each number at its codes. Returns the first row that disagrees with another, if any."""
    flat = target.reshape(-1)
    for start in range(0, len(numbers), PLACED_ROWS):
        rows = start + np.flatnonzero(~np.isnan(numbers[start : start + PLACED_ROWS]))
        at = np.ravel_multi_index(tuple(each[rows].astype(np.intp) for each in codes), target.shape)
        new, old = numbers[rows], flat[at]
        flat[at] = new
        if (differs := (flat[at] != new) | ((old != new) & ~np.isnan(old))).any():
            return int(rows[differs.argmax()])
    return None
