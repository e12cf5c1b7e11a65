"""Columns whose cells hold keys with their values, as in ``Sex: M; age: 30``."""

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence

from labelsift._text import bare, fold
from labelsift.io._model import Columns

#: A key, and the mark after it. recount3 writes ``age;;48|treatment;;control``.
KEY = re.compile(r"([^:;=|]*)(;;|: ?|=)(?![/\\])")
#: Columns that GEO and the SRA fill with pairs, even if with a single one.
PAIRED = re.compile(r"characteristics.*ch(\d)|sample.attribute", re.IGNORECASE)
#: Cells from which it is judged whether another column is packed.
JUDGED_CELLS = 20


def unpacked(columns: Columns, kept: Iterable[str] = ()) -> Columns:
    """A column for each key, and then the other columns. Those named in ``kept`` stay whole."""
    if any(name.endswith((":ch1", ".ch1")) for name in columns):
        return columns  # GEOquery has done it.
    whole, spellings, size = {*map(bare, kept)}, dict[str, str](), len(columns[next(iter(columns))])
    keyed: dict[str, list[str]] = defaultdict(lambda: [""] * size)
    others: Columns = {}
    for name, cells in columns.items():
        named = PAIRED.search(name)
        if bare(name) in whole or not (named or _is_packed(cells)):
            others[name] = cells
            continue
        channel = f" (ch{named[1]})" if named and named[1] not in (None, "1") else ""
        pairs = list(map(_pairs, cells))
        # A sample that lacks a characteristic moves its later ones up a column: go by the key.
        for sample, own in enumerate(pairs):
            for key, value in own:
                append(keyed[spellings.setdefault(fold(key), key) + channel], sample, value)
        if any(rest := ["" if own else cell for cell, own in zip(cells, pairs, strict=True)]):
            others[name] = rest
    new = {f"{key} (unpacked)" if key in others else key: keyed[key] for key in keyed}
    return {**others, **new} if new else columns


def append(cells: list[str], sample: int, value: str) -> None:
    """Give a sample one more value in a column."""
    cells[sample] = f"{cells[sample]}; {value}" if cells[sample] not in ("", value) else value


def _pairs(cell: str) -> list[tuple[str, str]]:
    if not (first := KEY.match(cell)):
        return []
    mark = first[2]
    between = r"\|" if mark == ";;" else rf"[;,|]\s*(?=[^\W\d][^:;,=|]*{mark})"
    parts = (part.partition(mark) for part in re.split(between, cell))
    return [(key.strip(), value.strip()) for key, _, value in parts]


def _is_packed(cells: Sequence[str]) -> bool:
    """Whether the cells differ, and hold several pairs that start with one key. Links are none."""
    some = [cell for cell in cells[:JUDGED_CELLS] if cell]
    if not some or not KEY.match(some[0]) or "://" in some[0] or len(set(cells)) < 2:
        return False
    keys = [[key for key, _ in _pairs(cell)] for cell in some]
    return all(keys) and 2 * sum(len({*own} & {*keys[0]}) > 1 for own in keys) > len(keys)
