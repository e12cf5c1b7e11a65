"""Choosing the one quantity to read, in a table that has several for each sample."""

import re
import tomllib
from collections.abc import Iterator
from dataclasses import replace
from itertools import chain, product
from pathlib import Path
from typing import Any

import numpy as np

from labelsift._text import bare, quoted
from labelsift.io._formats import long
from labelsift.io._hints import Hints
from labelsift.io._matrix import read_columns, read_matrix
from labelsift.io._model import WORD, Matrix, Table
from labelsift.io._vocabulary import QUANTITIES, credible_scale

TOOLS = tomllib.loads(Path(__file__).with_suffix(".toml").read_text("utf-8"))
#: Columns that mark a row as a decoy or a contaminant. FragPipe marks the protein's name.
FLAGS = re.compile("reverse|(egis)?decoy|(potential)?contaminant|onlyidentifiedbysite|protein")


def read(table: Table, hints: Hints) -> Matrix:
    """The matrix in any table: a known tool's, another with several quantities, or a plain one."""
    header = "\n".join(table.header)
    for tool, export in TOOLS.items():
        if _pattern(export["sign"]).search(header) and (own := _read(tool, export, table, hints)):
            return own
    return _read_unknown(table, hints) or long.read_any(table, hints) or read_matrix(table, hints)


def _read(tool: str, export: dict[str, Any], table: Table, hints: Hints) -> Matrix | None:
    plain = list(map(bare, table.header))
    ids, runs = (
        [plain.index(name) for name in map(bare, export.get(key, ())) if name in plain]
        for key in ("ids", "runs")
    )
    is_long = bool(ids and runs)
    patterns = (each for each in export["quantities"] if ("(" in each) != is_long)
    if not (found := [own for each in patterns for own in _columns(each, table)]):
        return None
    flags = [at for at, name in enumerate(plain) if FLAGS.fullmatch(name)]
    # A sheet may list the columns by their whole names.
    cells = {*map(bare, chain(*hints.sheet.columns.values()))} if hints.sheet else set()
    found += [{at: table.header[at] for at in own} for own in found if plain[min(own)] in cells]
    samples = max(found, key=lambda own: hints.fit([*own.values()])) if found[1:] else found[0]
    name = table.header[first := min(samples)]
    if export.get("whole_names"):  # Some runs may have been given their samples' names.
        renamed = (at for at in range(len(plain)) if table.kinds[at] != WORD and plain[at] in cells)
        samples = {at: table.header[at] for at in sorted({*samples, *renamed})}
    scale = "counts" if "spectralcount" in plain[first] else "intensity"
    if is_long:
        matrix = long.read(table, (runs[0], ids[0], first), hints, flags, missing=0)
    else:
        matrix = read_columns(table, samples, ids[:1], flags)
    note = f"Read {tool}'s columns such as {quoted(name)}"
    if scale != "counts":
        matrix.values[matrix.values == 0] = np.nan
        note += ", in which 0 means not measured"
    scale = "ratio" if plain[first].startswith("ratiohl") else scale
    notes = (f"{note}.", *matrix.notes)
    return replace(matrix, scale=credible_scale(scale, matrix.values), notes=notes)


def _read_unknown(table: Table, hints: Hints) -> Matrix | None:
    """Reads ``a_count`` beside ``a_FPKM``, if only the choice of one makes the names clear."""
    header, ways = "\n".join(table.header), product(QUANTITIES, ("(.+?) (?:{})", "(?:{}) (.+)"))
    if not _pattern(".+ ({0})|({0}) .+".format("|".join(QUANTITIES))).search(header):
        return None
    found = [
        (own, QUANTITIES[name]) for name, way in ways for own in _columns(way.format(name), table)
    ]
    for samples, scale in found:
        names = list(samples.values())
        has_twin = len(names) > 1 and sum([*own.values()] == names for own, _ in found) > 1
        if hints.fit(names)[0] > len(hints.listed(table.header)) if hints.has_names else has_twin:
            matrix = read_columns(table, samples)
            return replace(matrix, scale=credible_scale(scale, matrix.values))
    return None


def _columns(quantity: str, table: Table) -> Iterator[dict[int, str]]:
    """The sample in each of a quantity's columns, unless the tool left them all at 0."""
    matches = enumerate(map(_pattern(quantity).fullmatch, table.header))
    samples = {at: each[each.re.groups] for at, each in matches if each and table.kinds[at] != WORD}
    if any(cell.strip("0.,") for at in samples for cell in table.preview(at)):
        yield samples


def _pattern(text: str) -> re.Pattern[str]:
    return re.compile(f"^(?:{text})$".replace(" ", "[ ._:-]"), re.IGNORECASE | re.MULTILINE)
