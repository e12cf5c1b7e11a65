"""Joining a sample sheet to a matrix: which column names the samples, and which rows are whose."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import compress, count, islice
from typing import Any

from labelsift._errors import InputError
from labelsift._text import bare, fold, listing, quoted
from labelsift.io._model import Columns, Sheet
from labelsift.io._names import Matcher, owners, plain
from labelsift.io._vocabulary import ROW_NAME, SAMPLE_NAME, counts_rows, is_a
from labelsift.model._sheet_columns import is_unrecorded

#: Samples named in a note about those that one side lacks.
NAMED_IN_NOTES = 10
#: Rows in which the names are sought, should the samples lie across the sheet.
TURNED_ROWS = 30


@dataclass(frozen=True)
class Pairing:
    """One sheet column read as sample names. ``pairs`` gives the cell for a name's position."""

    sheet: Sheet
    column: str
    cells: list[str]
    pairs: dict[int, str]

    @cached_property
    def rows(self) -> dict[int, list[int]]:
        """The sheet rows of each matched name."""
        rows_of = defaultdict(list)
        for row, cell in enumerate(self.cells):
            rows_of[cell].append(row)
        return {at: rows_of[cell] for at, cell in self.pairs.items()}

    @cached_property
    def standing(self) -> tuple[int, bool]:
        """How much the column looks like sample names, apart from how many it matches."""
        once_each = all(len(rows) == 1 for rows in self.rows.values())
        if is_a(SAMPLE_NAME, self.column):
            return 2, once_each
        if not is_a(ROW_NAME, self.column):
            return 0, once_each
        if counts_rows(self.cells):
            return (0 if fold(self.column) == "id" else -1), once_each
        return 1, once_each

    @property
    def names_samples(self) -> bool:
        """Whether the column is named so, or else is unlike a column of groups."""
        return self.standing[0] > 0 or self.standing[1]

    @property
    def is_shared(self) -> bool:
        """Whether some samples have the same row, as those of one donor may."""
        return len(set(self.pairs.values())) < len(self.pairs)

    def agrees_with(self, other: "Pairing") -> bool:
        """Whether no sample gets other rows, and no row another sample, from ``other``."""
        owners = {row: at for at, rows in other.rows.items() for row in rows}
        return all(
            other.rows.get(at, rows) == rows and owners.get(rows[0], at) == at
            for at, rows in self.rows.items()
        )


@dataclass(frozen=True)
class Hints:
    """What the caller's other arguments reveal about a matrix: the label columns and the sheet."""

    labels: Sequence[str] = ()
    sheet: Sheet | None = None

    @property
    def has_names(self) -> bool:
        """Whether there is a sheet that names samples."""
        return self.sheet is not None and not self.sheet.by_position

    @cached_property
    def bare_labels(self) -> set[str]:
        """The label columns without case and punctuation."""
        return {bare(label) or label for label in self.labels}

    def is_label(self, name: str) -> bool:
        """Whether a label column of this name was asked for."""
        return bare(name) in self.bare_labels

    def pairing(self, names: Sequence[str]) -> Pairing | None:
        """The sheet's column that fits these names best, unless it holds groups named like some."""
        if self.sheet is None or not self.has_names:
            return None
        found = pairings(self.sheet, [name.strip() for name in names])
        half = len(names) / 2
        return next((each for each in found if each.names_samples or len(each.pairs) >= half), None)

    def fit(self, names: Sequence[str]) -> tuple[int, int]:
        """How many of the names the sheet lists, and how many of those with nothing added."""
        pairs = found.pairs if (found := self.pairing(names)) else {}
        return len(pairs), sum(bare(cell) == bare(names[at]) for at, cell in pairs.items())

    def listed(self, names: Sequence[str]) -> set[int]:
        """The positions of those names that the sheet lists as samples."""
        return set(found.pairs) if (found := self.pairing(names)) else set()


def pairings(sheet: Sheet, names: Sequence[str]) -> list[Pairing]:
    """The columns, or else the first rows, that could name these samples, the likeliest first."""
    down = _pairings(sheet, names)
    paired = max((len(each.pairs) for each in down), default=0)
    if len(sheet.header) < 3 or 2 * paired >= min(len(names), len(sheet.header)):
        return down
    across = _pairings(sheet.turned, names, TURNED_ROWS)
    return [each for each in across if len(each.pairs) > max(paired, 1)] or down


def _pairings(sheet: Sheet, names: Sequence[str], first: int | None = None) -> list[Pairing]:
    matcher, tried = Matcher(names), islice(sheet.columns.items(), first)
    columns = {name: list(map(str.strip, cells)) for name, cells in tried}
    found = [Pairing(sheet, name, cells, matcher.exact(cells)) for name, cells in columns.items()]
    if not any(_is_settled(each, len(names)) for each in found):
        found = [replace(each, pairs=matcher.renamed(each.cells)) for each in found]
    if not any(_is_settled(each, len(names)) for each in found):
        # Beside a column that fits half the samples, others would only add rivals.
        half = min(len(names), len(sheet)) / 2
        fair = [len(each.pairs) >= half and each.standing > (0, False) for each in found]
        for at in compress(count(), fair) if any(fair) else range(len(found)):
            pairs = matcher.decorated(found[at].cells, found[at].pairs, found[at].standing[0] > 0)
            found[at] = replace(found[at], pairs=pairs)
    most = max((len(each.pairs) for each in found), default=0)
    credible = [
        each
        for position, each in enumerate(found)
        if each.pairs and _is_credible(each, position == 0, len(names), most)
    ]
    return sorted(credible, key=lambda each: (each.standing, len(each.pairs)), reverse=True)


def _is_settled(pairing: Pairing, names: int) -> bool:
    """Whether exact matches leave nothing to find. Numbers can match by chance."""
    complete = len(pairing.pairs) in (names, len(pairing.cells))
    return complete and not all(map(str.isdigit, pairing.pairs.values()))


def _is_credible(pairing: Pairing, is_first: bool, names: int, most: int) -> bool:
    """A few matches in an unlikely column are chance: an age that equals a sample's number."""
    twice = 2 * len(pairing.pairs)
    likely = is_first or twice >= min(names, len(pairing.cells))
    return pairing.standing[0] > 0 or (likely and twice >= most)


def _by_donor(sheet: Sheet, names: Sequence[str], paired: int) -> Pairing | None:
    """A column with a row for each donor, if more than ``paired`` names, and half, hold its ids."""
    for name, column in sheet.columns.items() if paired < len(names) else ():
        ids = list(filter(None, cells := list(map(str.strip, column))))
        if len(set(ids)) == len(ids) and not is_a(SAMPLE_NAME, name):
            found = Pairing(sheet, name, cells, owners(names, ids))
            if found.is_shared and len(found.pairs) > max(paired, len(names) / 2):
                return found
    return None


def pair(sheet: Sheet, names: Sequence[str], *, shared: bool = False) -> Pairing:
    """The one way in which the sheet's rows belong to these samples. Rows may be ``shared``."""
    if sheet.by_position:
        if len(sheet) != len(names):
            raise InputError(f"it has {len(sheet)} labels, but the matrix has {len(names)} samples")
        return Pairing(sheet, "", list(names), dict(enumerate(names)))
    found = pairings(sheet, names)
    paired = max((len(each.pairs) for each in found), default=0)
    if shared and (donors := _by_donor(sheet, names, paired)):
        return donors
    if not found:
        column = next((name for name in sheet.columns if is_a(SAMPLE_NAME, name)), None)
        cells = sheet.columns[column or next(iter(sheet.columns))]
        raise InputError(
            f"it has no sample names in common with the matrix. The matrix has {listing(names)}; "
            f"the sheet has {listing(cells)}. One name may hold the other, as a path does, but "
            "only if that fits one sample alone"
        )
    best = found[0]
    for rival in found[1:]:
        if rival.standing == best.standing and not best.agrees_with(rival):
            raise InputError(
                f"the columns {quoted(best.column)} and {quoted(rival.column)} both hold sample "
                "names, in different rows. Name the right one 'sample', and the other otherwise"
            )
    best = max((each for each in found if best.agrees_with(each)), key=lambda each: len(each.pairs))
    if best.column in set(names) - set(best.cells):
        raise InputError(f"it has no header: its first row is sample {quoted(best.column)}")
    return best


def joined_columns(pairing: Pairing, names: Sequence[str]) -> tuple[Columns, dict[str, int]]:
    """The sheet's columns in the matrix's order, and for each one in which a sample's rows
    disagree, that sample's position. Such a cell lists all of its values."""
    rows = [pairing.rows.get(at, []) for at in range(len(names))]
    repeated = [at for at, own in enumerate(rows) if len(own) > 1]
    columns: Columns = {}
    conflicts: dict[str, int] = {}
    for name, cells in pairing.sheet.columns.items():
        columns[name] = merged = [cells[own[0]] if own else "" for own in rows]
        for at in repeated:
            recorded = [cells[row].strip() for row in rows[at] if not is_unrecorded(cells[row])]
            values = {fold(cell): cell for cell in reversed(recorded)}
            merged[at] = "; ".join(sorted(values.values()))
            if len(values) > 1:
                conflicts.setdefault(name, at)
    return columns, conflicts


def combined(first: Sheet, second: Sheet) -> Sheet:
    """The sheet that has the finer rows, with the other's columns and its further rows."""
    links = [*_links(first, second), *_links(second, first)]
    if not links and first.columns.keys() == second.columns.keys():
        return Sheet({name: [*own, *second.columns[name]] for name, own in first.columns.items()})
    if not links:
        raise InputError(
            "it shares no column of samples or donors with the sheet before it. It has "
            f"{listing(second.columns)}; that one has {listing(first.columns)}"
        )
    _, base, other, key, keys, rows = max(links, key=lambda link: link[0])
    notes = [*first.notes, *second.notes, f"Two sheets were joined by {quoted(key)}."]
    if lacking := {own: 0 for own, row in zip(keys, rows, strict=True) if own and row is None}:
        notes.append(f"One has no row for {listing(lacking)}.")
    rows += (further := sorted({*range(len(other))} - {*rows}))
    columns: Columns = {name: [*own, *[""] * len(further)] for name, own in base.columns.items()}
    spelt = {bare(name): name for name in columns}
    for name, cells in other.columns.items():
        new = ["" if row is None else cells[row] for row in rows]
        old = columns.get(own := spelt.get(bare(name), name), new)
        both = [(_recorded(a), _recorded(b)) for a, b in zip(old, new, strict=True)]
        differ = [at for at, (a, b) in enumerate(both) if a and b and plain(a) != plain(b)]
        if name == key or not differ:
            columns[own] = [a or b for a, b in both]
            continue
        clash = f"{quoted(own)} of {quoted(keys[differ[0]])} is {listing(both[differ[0]])}"
        # Numberings, and columns with no value in common, are different things under one name.
        if not counts_rows(cells) and {plain(a) for a, _ in both if a} & {*map(plain, new)}:
            raise InputError(f"the sheets disagree: {clash}. Correct one, or rename its column")
        columns[f"{name} (other sheet)"] = new
        notes.append(f"A column that the sheets share was kept twice, since {clash}.")
    return Sheet(columns, notes=tuple(notes))


def _recorded(cell: str) -> str:
    return "" if is_unrecorded(cell) else cell.strip()


def _links(base: Sheet, other: Sheet) -> Iterator[tuple[Any, ...]]:
    """Each column of ``base`` that finds single rows of ``other``, after its rank as a key."""
    spelt, first = {bare(name): name for name in other.columns}, next(iter(other.columns))
    for position, (name, column) in enumerate(base.columns.items()):
        cells, twin = list(map(_recorded, column)), spelt.get(bare(name))
        keys, key = list(filter(None, dict.fromkeys(cells))), twin or first
        is_name = position == 0 or is_a(SAMPLE_NAME, name)
        # Ages that both sheets have may all differ too.
        is_id = twin == first or any(map(str.isalpha, "".join(keys)))
        if not (twin or is_name or is_id) or (counts_rows(cells) and is_a(ROW_NAME, name)):
            continue
        with suppress(InputError):
            within = other if is_name and not twin else Sheet({key: other.columns[key]})
            found = pair(within, keys, shared=True)
            row_of = {keys[at]: rows[0] for at, rows in found.rows.items()}
            if found.standing[1] and (twin or is_name or 2 * len(row_of) > len(keys)):
                whole, rank = found.sheet if within is other else other, (is_id, len(row_of))
                yield rank, base, whole, found.column, cells, list(map(row_of.get, cells))


def join_notes(pairing: Pairing, names: Sequence[str], *, whole: bool = True) -> list[str]:
    """What a user should know about a join, which need not be meant to be ``whole``."""
    notes = list(pairing.sheet.notes)
    if pairing.column not in ("", next(iter(pairing.sheet.columns))):
        notes.append(f"Samples were matched by the sheet's column {quoted(pairing.column)}.")
    if renamed := [(cell, names[at]) for at, cell in pairing.pairs.items() if cell != names[at]]:
        cell, name = min(renamed)
        what = "Sample names spelt differently in the two files were matched"
        notes.append(
            f"{'Samples took the row of their donor' if pairing.is_shared else what} "
            f"({len(renamed):,}), such as {quoted(cell)} in the sheet and {quoted(name)} in the "
            "matrix."
        )
    if not whole:
        return notes
    if merged := sum(len(rows) > 1 for rows in pairing.rows.values()):
        notes.append(f"Samples with several rows in the sheet had them merged ({merged:,}).")
    unlisted = [name for at, name in enumerate(names) if at not in pairing.pairs]
    matched = {"", *pairing.pairs.values()}
    absent = [cell for cell in dict.fromkeys(pairing.cells) if cell not in matched]
    sides = {"matrix, so without a label": unlisted, "sample sheet, so not checked": absent}
    return notes + [
        f"Only in the {side}: {listing(own, NAMED_IN_NOTES)}." for side, own in sides.items() if own
    ]
