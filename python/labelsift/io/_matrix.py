"""Telling the samples, the genes and the annotations of a table apart.

This reads every layout that has no reader of its own, featureCounts, merged HTSeq counts,
nf-core/rnaseq and cBioPortal among them: they differ only in their annotation columns.
"""

import re
from collections.abc import Collection, Sequence

import numpy as np

from labelsift._errors import InputError
from labelsift._text import bare, fold, listing, quoted
from labelsift.io import _vocabulary as words
from labelsift.io._join import NAMED_IN_NOTES, Hints
from labelsift.io._leftovers import named_as_statistics, remarks, unlike, without, without_rows
from labelsift.io._model import EMPTY, NUMBER, WORD, Matrix, Table, named_columns
from labelsift.io._vocabulary import counts_rows, describes_genes, is_a
from labelsift.model._sheet_columns import LABEL_WORDS

#: Columns tried as sample names. More text columns than this describe the rows in other ways.
NAME_COLUMNS = 12
#: Columns at either end of a table of samples that may describe them. The rest are genes.
EDGE_COLUMNS = 30
Places = Collection[int]


def read_matrix(table: Table, hints: Hints) -> Matrix:
    """The matrix in a table, whichever way round it lies."""
    # A wide table is spared the search for renamed samples among thousands of genes.
    is_wide = table.kinds[0] == WORD and len(table.header) > 2 * len(hints.sheet or table.header)
    if is_wide and 2 * len(hints.listed(first := table.preview(0))) > len(first):
        return _samples_in_rows(table, hints, 0)
    listed = hints.listed(table.header)
    if hints.has_names and (column := _listed_column(table, hints, len(listed))) is not None:
        return _samples_in_rows(table, hints, column)
    if hints.sheet is None and _has_labels_in_a_column(table, hints):
        return _samples_in_rows(table, hints, _sample_name_column(table, hints))
    others = _annotation_columns(table, listed) | named_as_statistics(table.header, listed)
    if not (samples := {at: name for at, name in enumerate(table.header) if at not in others}):
        raise InputError(
            f"it has no columns of numbers, only {listing(filter(None, table.header))}. "
            "If it is the sample sheet, give the matrix first"
        )
    return read_columns(table, samples, listed=listed)


def _listed_column(table: Table, hints: Hints, across: int) -> int | None:
    """The column that holds the sheet's samples, unless the header holds them better."""
    if 2 * across > len(table.header) and not table.header[-1].isdigit():
        return None
    named = (is_a(words.SAMPLE_NAME, name) for name in table.header)
    columns = [at for at, own in enumerate(named) if own or at == 0 or table.kinds[at] == WORD]
    columns = columns[:NAME_COLUMNS]
    listed = {at: len(hints.listed(table.preview(at))) for at in columns}
    if bool(across) != any(listed.values()):
        return None if across else max(listed, key=listed.__getitem__)
    # Both sides match, as numbers do, or neither so far: weigh the share of each that matches.
    _, texts = table.load([], columns)
    down = {at: len(hints.listed(cells)) ** 2 / max(len(cells), 1) for at, cells in texts.items()}
    best = max(down, key=down.__getitem__)
    return best if down[best] > across**2 / max(len(table.header) - len(columns), 1) else None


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
    covariates = _covariate_columns(table, in_sheet - hints.bare_labels) | {name_column}
    labels = hints.bare_labels - in_sheet
    numbers, texts = [], []
    for at, (name, kind) in enumerate(zip(map(bare, table.header), table.kinds, strict=True)):
        is_named = words.SAMPLE_ANNOTATION.fullmatch(name) or name in labels
        if kind == WORD or is_named or at in covariates or (at == 0 and is_a(words.ROW_NAME, name)):
            texts.append(at)
        elif table.header[at]:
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
    if totals := {*words.non_genes(names), *remarks(values, names)} - hints.listed(names):
        left_out = listing(names[at] for at in sorted(totals))
        notes.append(f"Left out rows that are not samples: {left_out}.")
    if others := [table.header[at] for at in texts if at != name_column and table.header[at]]:
        notes.append(f"Columns that describe the samples, not genes: {listing(others)}.")
    described = (without(cells[at], totals) for at in texts)
    columns = named_columns([table.header[at] for at in texts], described)
    values, names = without_rows(values, totals), without(names, totals)
    return Matrix(values, names, genes, columns, notes=tuple(notes))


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


def read_columns(
    table: Table, samples: dict[int, str], ids: Places = (), listed: Places = ()
) -> Matrix:
    """The matrix whose samples are these columns, less any that are unlike the ``listed`` ones.

    The columns ``ids`` name the genes.
    """
    others = [at for at in range(len(table.header)) if at not in samples]
    naming = list(ids) or sorted(others, key=lambda at: _naming_rank(table, at))[:2]
    spare, marking = [at for at in others if at not in naming[:1]], table.marks.keys() - samples
    symbolic = [spare[at] for at in words.symbol_columns(table.header[at] for at in spare)]
    values, cells = table.load(list(samples), sorted({*naming, *symbolic, *marking}))
    if odd := unlike(values, [*samples.values()], np.array([at in listed for at in samples])):
        spare += (dropped := np.array(list(samples))[odd].tolist())
        samples = {at: name for at, name in samples.items() if at not in dropped}
        values = np.delete(values, odd, axis=1)
    notes = []
    if skipped := [table.header[at] for at in spare if table.header[at] and at not in symbolic]:
        notes.append(f"Left out columns that are not samples: {listing(skipped, NAMED_IN_NOTES)}.")
    if sides := [row[0].strip() or "second header" for row in table.side_rows]:
        notes.append(f"Rows that describe the samples, not genes: {listing(sides)}.")
    genes, *further = [cells[at] for at in naming] or [[""] * len(values)]
    genes = [a.strip() or b for a, b in zip(genes, *further, strict=True)] if further else genes
    columns = named_columns(sides, ([row[at] for at in samples] for row in table.side_rows))
    symbols = words.gene_symbols(cells[symbolic[0]] if symbolic else ())
    decoys = {row for at in marking for row in matching(table.marks[at], cells[at])}
    return Matrix(values.T, [*samples.values()], genes, columns, symbols, (*notes,), decoys)


def matching(pattern: re.Pattern[str], cells: Sequence[str]) -> list[int]:
    """The positions of the cells that start with the pattern."""
    return [at for at, cell in enumerate(cells) if pattern.match(cell.strip())]


def _annotation_columns(table: Table, listed: set[int]) -> set[int]:
    """The columns that are no samples. Whatever the sheet lists is a sample."""
    leading = table.kinds.rfind(WORD, 0, min(listed, default=0))
    # A first column of numbers may hold ids, such as Entrez's.
    are_ids = all(map(str.isdigit, first := table.preview(0))) and _mostly_distinct(first, 0.9)
    others = {*range(max(leading, are_ids or is_a(words.ROW_NAME, table.header[0])))}
    for at, (name, kind) in enumerate(zip(table.header, table.kinds, strict=True)):
        if kind == WORD or not name or describes_genes(name) or (kind == EMPTY and listed):
            others.add(at)
    return others - listed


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
