"""Summing transcripts to genes. Reads fall erratically among a gene's transcripts."""

import re
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from labelsift._errors import InputError
from labelsift._text import listing
from labelsift.io import _vocabulary as words
from labelsift.io._delimited import Delimited
from labelsift.io._model import Matrix
from labelsift.io._source import Source, about
from labelsift.runtime._threads import Runtime

#: Names that give the gene and perhaps its symbol, and names that only a transcript has.
NAMED = re.compile("|".join(words.EXPORTS["transcripts"]))
UNNAMED = re.compile(r"ENS[A-Z]*T\d|[NX][MR]_\d|FBtr\d")
VERSION = re.compile(r"(\.\d+)?(\|.*)?$")
SPELLINGS: list[Callable[[str], str]] = [str, partial(VERSION.sub, "")]
KINDS = (words.GENE_ID, words.GENE_SYMBOL)


def by_gene(matrix: Matrix, table: Path | None) -> Matrix:
    """The genes' sums, where the names or the ``table`` of transcripts and genes allow them."""
    names, is_read = matrix.genes, matrix.scale in ("counts", "tpm")
    usual = names[len(names) // 2]  # Spike-ins stand at either end.
    if not (table or ((is_read or "|" in usual) and NAMED.fullmatch(usual))):
        note = "The rows are transcripts, which hide what genes show. Give --tx2gene to sum them."
        is_said = matrix.has_transcripts or ((is_read or "ENS" in usual) and UNNAMED.match(usual))
        return replace(matrix, notes=(*matrix.notes, note)) if is_said else matrix
    if not (isinstance(matrix.values, np.ndarray) and words.credible_scale("tpm", matrix.values)):
        if table:
            raise InputError("only a dense matrix of counts or TPM can be summed to genes")
        return matrix
    if table:
        with about(table):
            found = _in_table(table, names)
    else:
        matches = map(NAMED.fullmatch, names)
        found = [each and (*filter(None, each.groups()), "")[:2] for each in matches]
    pairs = [own or (name, "") for own, name in zip(found, names, strict=True)]
    genes = [gene for gene, _ in pairs]
    sums = pd.DataFrame(matrix.values.T).groupby(np.array(genes), sort=False).sum(min_count=1)
    note = f"Summed {len(names):,} transcripts to {len(sums):,} genes"
    note += f"; {found.count(None):,} have no gene, and stand alone." if None in found else "."
    summed = replace(matrix, values=sums.to_numpy().T, genes=list(sums.index))
    symbols = words.gene_symbols(dict(pairs).values())
    return replace(summed, symbols=symbols, notes=(*matrix.notes, note))


def _in_table(path: Path, names: list[str]) -> list[Any]:
    """Each transcript's gene and symbol. The table need have no header, and versions may differ."""
    rows = (row.cells for row in Delimited(Source(path), Runtime(1)).all_rows() if row.used > 1)
    texts = (list(map(str.strip, cells)) for cells in zip(*rows, strict=False))
    columns = [cells for cells in texts if not words.counts_rows(cells[1:])]
    for spelling, key in product(SPELLINGS, columns if columns[1:] else ()):
        wanted, keys = list(map(spelling, names)), list(map(spelling, key))
        if 2 * len({*keys} & {*wanted}) > len({*wanted}):
            others = [cells for cells in columns if cells is not key]
            ids, symbols = ([own for own in others if words.is_a(kind, own[0])] for kind in KINDS)
            genes = (ids or symbols or others)[0]
            pairs = zip(genes, (symbols or others[1:2] or others)[0], strict=True)
            known = {name: pair for name, pair in zip(keys, pairs, strict=True) if pair[0]}
            return list(map(known.get, wanted))
    raise InputError(f"it gives no gene for most of the transcripts, such as {listing(names, 3)}")
