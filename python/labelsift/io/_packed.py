"""Columns whose cells hold keys with their values, as in ``Sex: M; age: 30``."""

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence

from labelsift._text import bare, fold
from labelsift.io._model import Columns

#: The marks between a key and its value. recount3 writes ``age;;48|treatment;;control``.
MARKS = (";;", ": ", ":", "=")
#: Columns that GEO and the SRA fill with pairs. One with a single key is a plain column.
PAIRED = re.compile(r"characteristics.*ch(\d)|sample.attribute", re.IGNORECASE)
#: Cells from which it is judged whether another column is packed.
JUDGED_CELLS = 20


def unpacked(columns: Columns, kept: Iterable[str] = (), *, fewest_keys: int = 2) -> Columns:
    """The columns, with one for each key in place of those that are packed and not ``kept``."""
    if any(name.endswith((":ch1", ".ch1")) for name in columns):
        return columns  # GEOquery has done it.
    whole, spellings = {*map(bare, kept)}, dict[str, str]()
    keyed: dict[str, list[str]] = defaultdict(lambda: [""] * max(map(len, columns.values())))
    others: Columns = {}
    for name, cells in columns.items():
        named = PAIRED.search(name)
        keys = {fold(key) for cell in set(cells) for key, _ in _pairs(cell) if key} if named else ()
        is_keyed = len(keys) >= fewest_keys or (keys and MARKS[0] in cells[0])
        if bare(name) in whole or not (is_keyed or _is_packed(cells)):
            others[name] = cells
            continue
        channel = f" (ch{named[1]})" if named and named[1] not in (None, "1") else ""
        # A sample that lacks a characteristic moves its later ones up a column: go by the key.
        for sample, cell in enumerate(cells):
            for key, value in _pairs(cell):
                own = spellings.setdefault(fold(key), key) + channel if key else name
                append(keyed[own], sample, value)
    new = {f"{key} (unpacked)" if key in others else key: keyed[key] for key in keyed}
    return {**others, **new} if new else columns


def append(cells: list[str], sample: int, value: str) -> None:
    """Give a sample one more value in a column."""
    cells[sample] = f"{cells[sample]}; {value}" if cells[sample] not in ("", value) else value


def _mark(cell: str) -> str | None:
    return next((mark for mark in MARKS if mark in cell), None)


def _pairs(cell: str) -> list[tuple[str, str]]:
    """The keys and values in a cell. A value may have no key."""
    mark = _mark(cell) or ":"
    key = r"\s*(?=[^\W\d][^:;,=|()]*(?:\(.*?\))?"
    # After a semicolon the space may have been forgotten, as in ``Sex: M; age:30``.
    between = r"\|" if mark == ";;" else rf"[,|]{key}{mark})|;{key}{mark.strip()})"
    parts = filter(None, re.split(between, cell.rstrip("; ")))
    pairs = (part.partition(mark if mark in part else mark.strip()) for part in parts)
    return [(key.strip(), value.strip()) if found else ("", key) for key, found, value in pairs]


def _is_packed(cells: Sequence[str]) -> bool:
    """Whether the cells differ, and most share several keys with the first. Paths have none."""
    some = [cell for cell in cells[:JUDGED_CELLS] if cell]
    if not some or not _mark(some[0]) or re.search(r":[/\\]", some[0]) or len(set(cells)) < 2:
        return False
    keys = [{key for key, _ in _pairs(cell) if key} for cell in some]
    return 2 * sum(len(own & keys[0]) > 1 for own in keys) > len(keys)
