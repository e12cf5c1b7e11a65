"""Choosing the one quantity to read, in a table that has several for each sample."""

import re
from collections.abc import Iterator
from dataclasses import replace
from functools import cache
from itertools import chain, compress, count, product
from typing import Any

import numpy as np

from labelsift._text import bare, quoted
from labelsift.io._delimited import Delimited
from labelsift.io._formats import long
from labelsift.io._join import Hints
from labelsift.io._matrix import read_columns, read_matrix
from labelsift.io._model import WORD, Matrix, Table
from labelsift.io._vocabulary import EXPORTS, QUANTITIES, credible_scale

TOOLS = EXPORTS["tools"]
SECTION, SUMMARY = re.compile(r'"?\[[\w ]+\]\W*'), re.compile(r"Summary\W*|Slope\b.*")
DECOYS = {EXPORTS["decoy_flags"]: r"(\+|true|1)$", EXPORTS["protein_columns"]: EXPORTS["decoy"]}


def read(table: Table, hints: Hints) -> Matrix:
    """The matrix in any table: a known tool's, another with several quantities, or a plain one."""
    header = "\n".join(table.header)
    for tool, export in TOOLS.items():
        is_signed = _pattern(export["sign"]).search(header)
        if is_signed and (own := _read(tool, export, _marked(table, export), hints)):
            return own
    table = _marked(table, {})
    return _read_unknown(table, hints) or long.read_any(table, hints) or read_matrix(table, hints)


def results(text: Delimited) -> Delimited | None:
    """The tables of results alone, if the text is an instrument's export in sections."""
    if not any(_pattern(EXPORTS["sectioned"]).match(row.cells[0]) for row in text.rows):
        return None
    mark, signs = re.escape(text.delimiter), (k["sign"] for k in TOOLS.values() if "sections" in k)
    sign, dash = _pattern("|".join(signs)), re.compile(rf"(?<={mark})-(?={mark}|$)")
    # Settings stand above and below the table, two cells to a line.
    is_wide = re.compile(rf'([{mark}"\s]*[^{mark}"\s][^{mark}]*({mark}|$)){{3}}').match
    kept, header, is_within = [], None, False
    for line in text.lines():
        if header and SECTION.fullmatch(line):
            break
        # Each plate or target may end in a summary, after which the next repeats the header.
        is_within = line == header or (is_within and not SUMMARY.fullmatch(line))
        is_row = is_within and is_wide(line) and line != header
        kept.append(dash.sub("", line) if is_row else "")  # Blanks keep the lines' numbers.
        if not header and is_wide(line) and sign.search(re.sub(mark, "\n", line.replace('"', ""))):
            header, kept[-1], is_within = line, line.lstrip("#"), True
    return text.of_lines(kept) if header else None


def _marked(table: Table, export: dict[str, Any]) -> Table:
    marks = {
        at: re.compile(cells, re.IGNORECASE)
        for column, cells in export.get("skip", DECOYS).items()
        for at in compress(count(), map(_pattern(column).match, table.header))
    }
    return replace(table, marks=marks)


def _read(tool: str, export: dict[str, Any], table: Table, hints: Hints) -> Matrix | None:
    plain, every = list(map(bare, table.header)), range(len(table.header))
    ids, runs, symbols = (
        [at for name in map(bare, export.get(key, ())) for at in order if plain[at] == name]
        for key, order in (("ids", every[::-1]), ("runs", every), ("symbols", every))
    )
    is_long = bool(ids and runs)
    patterns = {each: own for each, own in export["quantities"].items() if ("(" in each) != is_long}
    if not (found := [(own, patterns[each]) for each in patterns for own in _columns(each, table)]):
        return None
    # A sheet may list the columns by their whole names.
    cells = {*map(bare, chain(*hints.sheet.columns.values()))} if hints.sheet else set()
    listed = [each for each in found if plain[min(each[0])] in cells]
    found += [({at: table.header[at] for at in own}, scale) for own, scale in listed]
    samples, scale = max(found, key=lambda own: found[1:] and hints.fit([*own[0].values()]))
    note = f"Read {tool}'s columns such as {quoted(table.header[first := min(samples)])}"
    if export.get("whole_names"):  # Some runs may have been given their samples' names.
        renamed = (at for at in every if table.kinds[at] != WORD and plain[at] in cells)
        samples = {at: table.header[at] for at in sorted({*samples, *renamed})}
    if is_long:
        matrix = long.read(table, (runs[0], ids[0], first), hints, scale, symbols)
    else:
        matrix = read_columns(table, samples, ids[:1])
    if scale in ("intensity", "ratio"):
        matrix.values[matrix.values == 0] = np.nan
        note += ", in which 0 means not measured"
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


@cache
def _pattern(text: str) -> re.Pattern[str]:
    return re.compile(f"^(?:{text})$".replace(" ", "[ ._:-]"), re.IGNORECASE | re.MULTILINE)
