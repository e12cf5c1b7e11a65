"""Delimited text: its separator, its first rows, and the call into the parser."""

import re
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

from labelsift import _core
from labelsift._errors import InputError
from labelsift.io._model import PREVIEW_ROWS, Floats, Row
from labelsift.io._source import Source, refuse_unsupported
from labelsift.runtime._memory import available_memory, require_memory, size
from labelsift.runtime._threads import Runtime

#: The layout is judged from as many rows as the first block holds, but no fewer than this.
FEWEST_PREVIEW_ROWS = 12
#: Comments that may come on top of those rows.
MAX_COMMENTS = 10_000
#: Rows searched for the line that starts a format, in case a title stands above it.
TITLE_ROWS = 5
#: Text held before the values are reached. It is also the limit for a whole sample sheet.
MAX_HEAD_BYTES = _core.MAX_LINE_BYTES
#: Far above the largest cohorts, even with a row for each lane.
MAX_SHEET_ROWS, MAX_SHEET_CELLS = 500_000, 10_000_000
#: Above the largest methylation array, stored with samples in rows.
MAX_COLUMNS = 1_000_000
#: A value takes at least 2 bytes of text and 8 of memory, so smaller files fit anywhere, and are
#: spared the question of how much memory there is.
SMALL_FILE_BYTES = 2**22
SMALL_FILE_ROOM = 2**28


@dataclass(frozen=True)
class Layout:
    """What the parser is asked for. ``roles`` has n, t, k or a dot: number, text, key, skip."""

    delimiter: str
    first_line: int
    roles: str
    names: Sequence[str]
    max_bytes: int
    thousands: int | None = None


def split_joined(joined: str) -> list[str]:
    """The cells of a text column from the parser."""
    return joined.split("\0")[:-1]


class Delimited:
    """A text whose separator is known, and whose rows can be looked at or loaded."""

    def __init__(self, source: Source, runtime: Runtime, delimiter: str | None = None) -> None:
        self._source, self._runtime = source, runtime
        refuse_unsupported(source.start)
        self._heads = _growing_heads(source)
        self._head, self._complete = next(self._heads)
        while not self._complete and not self._has_preview():
            self._head, self._complete = next(self._heads)
        self.delimiter = delimiter or _sniff(self._head)
        #: After loading: the comment or end marker that follows the last row, if any.
        self.closing_remark: str | None = None
        widths = _core.row_widths(self._head, self.delimiter, PREVIEW_ROWS)
        if not widths:
            raise InputError("it is empty")
        if max(widths) > MAX_COLUMNS:
            raise InputError(f"it is wider than the limit of {MAX_COLUMNS:,} columns")

    @cached_property
    def rows(self) -> list[Row]:
        """The first rows that are not blank."""
        comments = min(self._head.count("#"), MAX_COMMENTS)
        return self.first_rows(PREVIEW_ROWS + comments, until=bool)

    def first_rows(self, limit: int, until: Callable[[list[Row]], bool] | None = None) -> list[Row]:
        """``limit`` rows, or fewer if they already satisfy ``until`` or the text ends."""
        while True:
            split = _core.split_rows(self._head, self.delimiter, self._complete, limit)
            rows = list(map(Row._make, split))
            if self._complete or len(rows) == limit or (until and until(rows)):
                return rows
            self._head, self._complete = next(self._heads)

    def all_rows(self) -> list[Row]:
        """Every row of a text that is small enough to be a sample sheet."""
        while not self._complete:
            self._head, self._complete = next(self._heads)
        widths = _core.row_widths(self._head, self.delimiter, MAX_SHEET_ROWS)
        if len(widths) < MAX_SHEET_ROWS and len(widths) * max(widths) <= MAX_SHEET_CELLS:
            rows = self.first_rows(MAX_SHEET_ROWS)
            if len(rows) < MAX_SHEET_ROWS:
                return rows
        raise InputError(
            f"it passes the limit of {MAX_SHEET_ROWS:,} rows or {MAX_SHEET_CELLS:,} cells for a "
            "sample sheet"
        )

    def lines(self) -> list[str]:
        """Every line of the text."""
        return re.split("\r\n?|\n", "".join(self._blocks()))

    def of_lines(self, lines: Sequence[str]) -> "Delimited":
        """Another text with this one's separator."""
        return Delimited(Source("\n".join(lines).encode()), self._runtime, self.delimiter)

    def load(
        self,
        first_line: int,
        names: Sequence[str],
        *columns: Sequence[int],
        keyed: bool = False,
        split: Callable[[str], Any] = split_joined,
    ) -> tuple[Floats, dict[int, Any]]:
        """As ``Table.load``, from ``first_line`` on. ``names`` names every column."""
        roles = ["."] * len(names)
        for own, role in zip(columns, "nk" if keyed else "nt", strict=True):
            for column in own:
                roles[column] = role
        layout = Layout(self.delimiter, first_line, "".join(roles), names, self._room(columns[0]))
        runtime, source = self._runtime, self._source
        if report := runtime.on_progress:
            runtime = replace(runtime, on_progress=lambda *_: report(source.position, source.size))
        values, texts, self.closing_remark, mark = _core.read_table(self._blocks(), layout, runtime)
        if mark is not None:
            del values
            values, *_ = _core.read_table(self._blocks(), replace(layout, thousands=mark), runtime)
        return values, dict(zip(columns[1], map(split, texts), strict=True))

    def _blocks(self) -> Iterator[str]:
        return iter([self._head]) if self._complete else self._source.blocks()

    def _has_preview(self) -> bool:
        """Whether the head holds enough rows. Of very long rows, three have to do."""
        rows = len(_core.row_widths(self._head, "\t", FEWEST_PREVIEW_ROWS + 1))
        return rows > (FEWEST_PREVIEW_ROWS if len(self._head) < MAX_HEAD_BYTES // 4 else 3)

    def _room(self, numbers: Sequence[int]) -> int:
        """The bytes that the values may take. Refuses at once a file that is far too large."""
        if self._source.kind == "text":
            if self._source.size < SMALL_FILE_BYTES:
                return SMALL_FILE_ROOM
            lines = self._head.count("\n") * self._source.size // len(self._head)
            # Later rows may be longer and so fewer, hence the margin; the parser checks exactly.
            if (needed := 8 * len(numbers) * lines) > 2 * available_memory():
                require_memory(needed, "reading it")
        return available_memory()


def _growing_heads(source: Source) -> Iterator[tuple[str, bool]]:
    """Ever longer beginnings of the text, each with whether it is all of it."""
    head, shown = "", 0
    for block in source.blocks():
        # Yielding before the block is added lets a short text be seen as complete at once.
        if len(head) > 1.5 * shown:
            yield head, False
            shown = len(head)
        head += block
        if len(head) > MAX_HEAD_BYTES:
            raise InputError(
                f"it passes the limit of {size(MAX_HEAD_BYTES)} for a sample sheet, "
                "or for the lines that come before a matrix's values"
            )
    yield head, True


def _sniff(head: str) -> str:
    """The separator that gives most rows one width. Other separators also stand inside cells."""
    widths = _core.row_widths(head, "\t", PREVIEW_ROWS)
    if 2 * sum(width > 1 for width in widths) > len(widths):
        return "\t"
    agreement = {each: _agreement(head, each) for each in "\t;,|"}
    best = max(agreement, key=agreement.__getitem__)
    if 2 * agreement[best][0] > len(widths):
        return best
    return " " if _agreement(head, " ")[0] > 2 * agreement[best][0] else best


def _agreement(head: str, delimiter: str) -> tuple[int, int]:
    """How many rows have the commonest width above 1, and that width."""
    widths = Counter(_core.row_widths(head, delimiter, PREVIEW_ROWS))
    return max(((rows, width) for width, rows in widths.items() if width > 1), default=(0, 0))
