"""Telling the samples, the genes and the annotations of a table apart.

This reads every layout that has no reader of its own, featureCounts, merged HTSeq counts,
nf-core/rnaseq and cBioPortal among them: they differ only in their annotation columns.
"""

import re
from collections.abc import Collection, Sequence
from dataclasses import replace

import numpy as np

from labelsift._errors import InputError
from labelsift._text import bare, fold, listing, quoted
from labelsift.io import _vocabulary as words
from labelsift.io._hints import Hints
from labelsift.io._join import NAMED_IN_NOTES
from labelsift.io._model import EMPTY, NUMBER, WORD, Floats, Matrix, Table, named_columns
from labelsift.io._unlisted import named_as_statistics, unlike
from labelsift.io._vocabulary import counts_rows, describes_genes, is_a
from labelsift.model._sheet_columns import LABEL_WORDS

#: Columns tried as sample names. More text columns than this describe the rows in other ways.
NAME_COLUMNS = 12
#: Columns in which a last row must be the sum of the others, in order to count as a total.
SUMMED_COLUMNS = 8
#: Bytes moved at a time when rows are dropped, so that no second matrix is made.
MOVED_BYTES = 2**22
#: Columns at either end of a table of samples that may describe them. The rest are genes.
EDGE_COLUMNS = 30
Places = Collection[int]
#: By column, how those cells start whose rows are left out.
Marks = dict[int, re.Pattern[str]]


def read_matrix(table: Table, hints: Hints) -> Matrix:
    """The matrix in a table, whichever way round it lies."""
    if _plainly_lists_samples_down(table, hints):
        return _samples_in_rows(table, hints, 0)
    across = hints.listed(table.header)
    if hints.has_names:
        name_column = _listed_column(table, hints, len(across))
        if name_column is not None:
            return _samples_in_rows(table, hints, name_column)
    elif hints.sheet is None and _has_labels_in_a_column(table, hints):
        return _samples_in_rows(table, hints, _sample_name_column(table, hints))
    return _samples_in_columns(table, across)


def _plainly_lists_samples_down(table: Table, hints: Hints) -> bool:
    """Spares a wide table the search for renamed samples among thousands of genes."""
    if table.kinds[0] != WORD or len(table.header) <= 2 * len(hints.sheet or table.header):
        return False
    first = table.preview(0)
    return 2 * len(hints.listed(first)) > len(first)


def _listed_column(table: Table, hints: Hints, across: int) -> int | None:
    """The column that holds the sheet's samples, unless the header holds them better."""
    matched = 2 * across > len(table.header)
    if matched and not table.header[-1].isdigit():
        return None
    named = (is_a(words.SAMPLE_NAME, name) for name in table.header)
    columns = [at for at, own in enumerate(named) if own or at == 0 or table.kinds[at] == WORD]
    columns = columns[:NAME_COLUMNS]
    listed = {at: len(hints.listed(table.preview(at))) for at in columns}
    best = max(listed, key=listed.__getitem__)
    if bool(across) != bool(listed[best]):
        return None if across else best
    # Both sides match, as numbers do, or neither so far: weigh the share of each that matches.
    texts = table.load([], columns).texts
    listed = {at: len(hints.listed(texts[at])) for at in columns}
    best = max(listed, key=listed.__getitem__)
    down = listed[best] ** 2 / max(len(texts[best]), 1)
    return best if down > across**2 / max(len(table.header) - len(columns), 1) else None


def _has_labels_in_a_column(table: Table, hints: Hints) -> bool:
    if table.side_rows and any(hints.is_label(row[0]) for row in table.side_rows):
        return False
    for name, kind in zip(table.header, table.kinds, strict=True):
        if hints.is_label(name) or is_a(words.SAMPLE_ANNOTATION, name):
            return True
        if kind == WORD and LABEL_WORDS.search(fold(name)) and not describes_genes(name):
            return True
    return not table.side_rows and is_a(words.SAMPLE_NAME, table.header[0])


def _sample_name_column(table: Table, hints: Hints) -> int | None:
    """With no sheet to go by: a column named so, or the first text whose cells all differ."""
    for at, name in enumerate(table.header):
        if is_a(words.SAMPLE_NAME, name):
            return at
    for at, (name, kind) in enumerate(zip(table.header, table.kinds, strict=True)):
        if kind == WORD and not hints.is_label(name) and _mostly_distinct(table.preview(at), 0.9):
            return at
    return 0 if is_a(words.ROW_NAME, table.header[0]) or counts_rows(table.preview(0)) else None


def _samples_in_rows(table: Table, hints: Hints, name_column: int | None) -> Matrix:
    in_sheet = {bare(name) for name in hints.sheet.columns} if hints.sheet else set()
    counters = set(words.summary_rows(table.header))
    covariates = _covariate_columns(table, in_sheet - hints.bare_labels)
    numbers, texts = [], []
    for at, (name, kind) in enumerate(zip(table.header, table.kinds, strict=True)):
        plain = bare(name)
        if (
            at == name_column
            or kind == WORD
            or (at == 0 and words.ROW_NAME.fullmatch(plain))
            or words.SAMPLE_ANNOTATION.fullmatch(plain)
            or (plain in hints.bare_labels and plain not in in_sheet)
            or at in covariates
        ):
            texts.append(at)
        elif name and at not in counters:
            numbers.append(at)
    values, cells = table.load(numbers, texts)
    genes = [table.header[at] for at in numbers]
    span = f", and genes run from {quoted(genes[0])} to {quoted(genes[-1])}" if genes else ""
    notes = [f"Samples are in rows{span}."]
    if name_column is None:
        names = [str(row + 1) for row in range(len(values))]
        notes.append("Samples are named by their row number.")
    else:
        names = list(map(str.strip, cells[name_column]))
    summaries = {*words.summary_rows(names), *_remarks(values, names)} - hints.listed(names)
    if summaries:
        left_out = listing(names[at] for at in sorted(summaries))
        notes.append(f"Left out rows that are not samples: {left_out}.")
    if others := [table.header[at] for at in texts if at != name_column and table.header[at]]:
        notes.append(f"Columns that describe the samples, not genes: {listing(others)}.")
    annotations = (_without(cells[at], summaries) for at in texts)
    return Matrix(
        _without_rows(values, summaries),
        _without(names, summaries),
        genes,
        named_columns([table.header[at] for at in texts], annotations),
        tuple(notes),
    )


def _covariate_columns(table: Table, in_sheet: set[str]) -> set[int]:
    """Columns at either end that the sheet has too, are named like covariates, or lie among text.

    Read as a gene, a numeric code for the label would vouch for every wrong label.
    """
    width = len(table.header)
    edges = {*range(min(EDGE_COLUMNS, width)), *range(max(width - EDGE_COLUMNS, 0), width)}
    found = {
        at
        for at in edges
        if (name := table.header[at]) and (bare(name) in in_sheet or words.describes_samples(name))
    }
    if width > 2 * EDGE_COLUMNS:
        found.update(range(table.kinds.rfind(WORD, 0, EDGE_COLUMNS)))
        if (first_trailing := table.kinds.find(WORD, width - EDGE_COLUMNS)) > 0:
            found.update(range(first_trailing, width))
    return found


def _samples_in_columns(table: Table, listed: set[int]) -> Matrix:
    others = _annotation_columns(table, listed) | named_as_statistics(table.header, listed)
    samples = {at: name for at, name in enumerate(table.header) if at not in others}
    if not samples:
        raise InputError(
            f"it has no columns of numbers, only {listing(filter(None, table.header))}. "
            "If it is the sample sheet, give the matrix first"
        )
    return read_columns(table, samples, {}, listed=listed)


def read_columns(
    table: Table, samples: dict[int, str], marks: Marks, ids: Places = (), listed: Places = ()
) -> Matrix:
    """The matrix whose samples are these columns, less any that are unlike the ``listed`` ones.

    The columns ``ids`` name the genes.
    """
    others = [at for at in range(len(table.header)) if at not in samples]
    naming = list(ids) or sorted(others, key=lambda at: _naming_rank(table, at))[:2]
    spare = [at for at in others if at not in naming[:1]]
    symbolic = [spare[at] for at in words.symbol_columns(table.header[at] for at in spare)]
    values, cells = table.load(list(samples), sorted({*naming, *symbolic, *marks}))
    if odd := unlike(values, [*samples.values()], np.array([at in listed for at in samples])):
        spare += (dropped := np.array(list(samples))[odd].tolist())
        samples = {at: name for at, name in samples.items() if at not in dropped}
        values = np.delete(values, odd, axis=1)
    notes = []
    if skipped := [table.header[at] for at in spare if table.header[at] and at not in symbolic]:
        notes.append(f"Left out columns that are not samples: {listing(skipped, NAMED_IN_NOTES)}.")
    sides = [row[0].strip() or "second header" for row in table.side_rows]
    if sides:
        notes.append(f"Rows that describe the samples, not genes: {listing(sides)}.")
    matrix = Matrix(
        values.T,
        list(samples.values()),
        gene_names([cells[at] for at in naming], len(values)),
        named_columns(sides, ([row[at] for at in samples] for row in table.side_rows)),
        tuple(notes),
        symbols=words.gene_symbols(cells[symbolic[0]]) if symbolic else None,
    )
    return without_summaries(
        matrix, {row for at in marks for row in matching(marks[at], cells[at])}
    )


def matching(pattern: re.Pattern[str], cells: Sequence[str]) -> list[int]:
    """The positions of the cells that start with the pattern."""
    return [at for at, cell in enumerate(cells) if pattern.match(cell.strip())]


def _annotation_columns(table: Table, listed: set[int]) -> set[int]:
    """The columns that are no samples. Whatever the sheet lists is a sample."""
    first_listed = min(listed, default=0)
    last_leading_text = table.kinds.rfind(WORD, 0, first_listed)
    others = set()
    for at, (name, kind) in enumerate(zip(table.header, table.kinds, strict=True)):
        if at not in listed and (
            kind == WORD
            or not name
            or at < last_leading_text
            or describes_genes(name)
            or (kind == EMPTY and listed)
            or (at == 0 and _numbers_genes(table))
        ):
            others.add(at)
    return others


def _numbers_genes(table: Table) -> bool:
    """Whether a first column of numbers holds ids, such as Entrez's, and not a sample."""
    cells = table.preview(0)
    return is_a(words.ROW_NAME, table.header[0]) or (
        all(map(str.isdigit, cells)) and _mostly_distinct(cells, 0.9)
    )


def _naming_rank(table: Table, column: int) -> tuple[bool, ...]:
    """Lower for a column that names genes better: ids, then symbols, then anything distinct."""
    name, cells = table.header[column], table.preview(column)
    is_number = table.kinds[column] == NUMBER
    return (
        not _mostly_distinct(cells, 0.5),
        counts_rows(cells),
        not (is_a(words.GENE_ID, name) or (not name and not is_number)),
        is_number and column > 0,
        not (column == 0 or describes_genes(name)),
        is_number,
        column > 0,
    )


def _mostly_distinct(cells: Sequence[str], share: float) -> bool:
    return len(set(cells) - {""}) >= share * len(cells)


def gene_names(columns: Sequence[Sequence[str]], rows: int) -> list[str]:
    """The first column's cells. A blank one gives way to the next column's, or to its number."""
    names = list(map(str.strip, columns[0])) if columns else [""] * rows
    if "" in names:
        spare = columns[-1] if columns else names
        names = [name or spare[at].strip() or f"row {at + 1}" for at, name in enumerate(names)]
    return names


def without_summaries(matrix: Matrix, decoys: Collection[int] = ()) -> Matrix:
    """A matrix read with genes in rows, less the rows that are no genes, and the ``decoys``."""
    values, genes = matrix.values.T, matrix.genes
    rows = {*words.summary_rows(genes), *_remarks(values, genes)}
    if _ends_in_a_total(values):
        rows.add(len(genes) - 1)
    names = listing(genes[at] for at in sorted(rows))
    notes = [f"Left out rows that are not genes: {names}."] if rows else []
    if decoys:
        notes.append(f"Left out decoys, contaminants and site-only hits ({len(decoys):,}).")
    rows.update(decoys)
    if not rows:
        return matrix
    return replace(
        matrix,
        values=_without_rows(values, rows).T,
        genes=_without(genes, rows),
        symbols=matrix.symbols and _without(matrix.symbols, rows),
        notes=(*matrix.notes, *notes),
    )


def _remarks(values: Floats, names: Sequence[str]) -> list[int]:
    """The rows that hold a sentence and no value, as a note under the header or the table does."""
    blank = np.flatnonzero(np.isnan(values[:, :1]).all(axis=1)).tolist()
    return [at for at in blank if words.is_remark(names[at]) and np.isnan(values[at]).all()]


def _ends_in_a_total(values: Floats) -> bool:
    """Whether the last row adds up the others, whatever it is called."""
    some = values[:, :SUMMED_COLUMNS]
    if len(some) <= SUMMED_COLUMNS or not some[-1].all():
        return False
    with np.errstate(all="ignore"):
        return bool((abs(np.nansum(some[:-1], axis=0) / some[-1] - 1) < 1e-4).all())


def _without(items: Sequence[str], positions: Collection[int]) -> list[str]:
    """The items that are not at these positions."""
    return [item for at, item in enumerate(items) if at not in positions]


def _without_rows(values: Floats, rows: Collection[int]) -> Floats:
    """The other rows, moved together within ``values`` itself."""
    if not rows:
        return values
    kept = np.delete(np.arange(len(values)), list(rows))
    step = max(MOVED_BYTES // max(values[:1].nbytes, 1), 1)
    for start in range(min(rows), len(kept), step):
        moved = kept[start : start + step]
        values[start : start + len(moved)] = values[moved]
    return values[: len(kept)]
