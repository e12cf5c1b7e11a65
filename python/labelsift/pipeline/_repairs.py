"""The core's repairs in the user's names and values, with the columns that follow."""

from dataclasses import replace
from typing import Any, Literal

import numpy as np
import pandas as pd

from labelsift import _core
from labelsift.model._codes import NONE, combined, determines, sizes_of
from labelsift.model._design import Design, Factor
from labelsift.model._repair import Change, Extent, Move, Repair, Stretch
from labelsift.model._words import MEASUREMENT, RepairKind, Role
from labelsift.pipeline._judge import Judged

_KINDS = {
    _core.Accident.EXCHANGE: RepairKind.EXCHANGE,
    _core.Accident.RELABEL: RepairKind.RELABEL,
    _core.Accident.SHIFT: RepairKind.SHIFT,
    _core.Accident.REVERSAL: RepairKind.REVERSAL,
    _core.Accident.TURN: RepairKind.REVERSAL,
    _core.Accident.RECODE: RepairKind.RECODE,
}
#: By column and row.
Cells = dict[str, dict[int, Any]]


def followers(design: Design, checked: list[Factor]) -> dict[str, list[Factor]]:
    """For each column of the specimen that the checked ones determine, the fewest of those."""
    classes = [each for each in checked if each.role != Role.NUMBER]
    names, samples = {each.name for each in checked}, len(design.tubes)

    def decide(parents: list[Factor], factor: Factor) -> bool:
        codes = combined((each.codes for each in parents), samples)
        sizes = sizes_of(np.where(factor.codes == NONE, NONE, codes))
        return 2 * sizes[sizes > 1].sum() > sizes.sum() and determines(codes, factor.codes)

    found = {}
    for factor in design.factors:
        if factor.name in names or factor.role in MEASUREMENT or len(factor.levels) < 2:
            continue
        parents = next(([each] for each in classes if decide([each], factor)), [])
        labels = [each for each in classes if each.role != Role.SUBJECT]
        if not parents and len(labels) > 1 and decide(labels, factor):
            parents = labels
            for each in labels:
                fewer = [other for other in parents if other is not each]
                parents = fewer if decide(fewer, factor) else parents
        if parents:
            found[factor.name] = parents
    return found


class Repairs:
    """Turns the core's repairs into the model's, one after another.

    A repair that is more probable than not is applied to a copy of the sheet, so that the next
    one's old values are right even where the two overlap.
    """

    def __init__(
        self, judged: Judged, design: Design, samples: pd.Index, follows: dict[str, list[Factor]]
    ) -> None:
        self.judged, self.design, self.follows = judged, design, follows
        self.names: list[Any] = samples.tolist()
        factors = {each.name: each for each in design.factors}
        used = [*(each.factor.name for each in judged.columns), *follows]
        self.cells = {name: factors[name].values_of(factors[name].codes).tolist() for name in used}
        self.lookups = {
            name: {
                tuple(self.cells[each.name][row] for each in parents): value
                for row, value in enumerate(self.cells[name])
                if value is not None
            }
            for name, parents in follows.items()
        }

    def all(self) -> tuple[Repair, ...]:
        """The most probable first."""
        narrow = (_core.Accident.EXCHANGE, _core.Accident.RELABEL)
        repairs = []
        for found in sorted(self.judged.found.repairs, key=lambda each: each.accident in narrow):
            repair, cells = self._repair(found)
            others = [self._repair(each)[0] for each in found.alternatives]
            # The same samples in another assay is the same repair, of a side that is not known.
            sides = [each for each in others if each.side and each.samples == repair.samples]
            others = [each for each in others if each not in sides]
            if sides:
                whole = min(repair.probability + sum(each.probability for each in sides), 1.0)
                repair = replace(repair, side="unknown", probability=whole, columns=(), changes=())
            repairs.append(replace(repair, alternatives=tuple(others)))
            for name, new in cells.items() if repairs[-1].is_sure else ():
                for row, value in new.items():
                    self.cells[name][row] = value
        return tuple(sorted(repairs, key=lambda each: -each.probability))

    def _tube(self, sample: int) -> list[int]:
        members: list[int] = np.flatnonzero(self.judged.tubes == self.judged.tubes[sample]).tolist()
        return members

    def _repair(self, found: _core.Repair) -> tuple[Repair, Cells]:
        columns = self.judged.columns
        sources = {row: source for first, source in found.sources for row in self._tube(first)}
        cells: Cells = {}
        for at in (at for at in found.columns if at < len(columns)):
            name = columns[at].factor.name
            cells[name] = {row: self.cells[name][source] for row, source in sources.items()}
        for at, first, code in found.changes if not sources else ():
            if at < len(columns):
                value = columns[at].value_of(NONE if code is None else code)
                cells[columns[at].factor.name] |= dict.fromkeys(self._tube(first), value)
        cells = self._changed(cells | self._following(cells))
        in_assays = [(at, first) for at, first, _ in found.changes if at >= len(columns)]
        rows = {row for new in cells.values() for row in new}
        rows |= {row for _, first in in_assays for row in self._tube(first)}
        struck = dict.fromkeys(at for at, _ in in_assays)
        repair = Repair(
            kind=_KINDS[found.accident],
            samples=tuple(self.names[row] for row in sorted(rows)),
            columns=tuple(cells),
            probability=found.probability,
            changes=tuple(
                Change(self.names[row], name, self.cells[name][row], value)
                for name, new in cells.items()
                for row, value in sorted(new.items())
            ),
            moves=tuple(
                Move(self.names[row], self.names[source])
                for row, source in sorted(sources.items())
                if row != source
            ),
            stretch=self._stretch(found),
            extent=self._extent(found),
            in_any_order=found.in_any_order,
            side=self._side(bool(cells), list(struck), sorted(rows)),
            assays=tuple(self.judged.assays[at - len(columns)][0].name for at in struck),
        )
        return repair, cells

    def _changed(self, cells: Cells) -> Cells:
        changed = {
            name: {row: value for row, value in new.items() if value != self.cells[name][row]}
            for name, new in cells.items()
        }
        return {name: new for name, new in changed.items() if new}

    def _following(self, cells: Cells) -> Cells:
        """Each follower takes the value that goes with its row's new record."""
        following: Cells = {}
        for name, parents in self.follows.items():
            for row in {row for each in parents for row in cells.get(each.name, ())}:
                old = tuple(self.cells[each.name][row] for each in parents)
                new = tuple(
                    cells.get(f.name, {}).get(row, self.cells[f.name][row]) for f in parents
                )
                if new != old:
                    following.setdefault(name, {})[row] = self.lookups[name].get(new)
        return following

    def _side(
        self, changes_sheet: bool, struck: list[int], rows: list[int]
    ) -> Literal["sheet", "main", "assay", "unknown"] | None:
        """Whatever agrees with the main matrix is a witness for it, and the others against it."""
        if not self.judged.assays:
            return None
        if not struck:
            return "sheet"
        if changes_sheet or len(struck) > 1:
            return "main"
        assay = self.judged.assays[struck[0] - len(self.judged.columns)][0]
        others = (each.entries[rows] for each, _ in self.judged.assays if each is not assay)
        checked = [
            each.factor.codes[rows]
            for each in self.judged.columns
            if each.found.standing == _core.Standing.CHECKED
        ]
        has_witness = any((each != NONE).any() for each in others) or any(
            len(set(each.tolist()) - {NONE}) > 1 for each in checked
        )
        return "assay" if has_witness else "unknown"

    def _stretch(self, found: _core.Repair) -> Stretch | None:
        if found.stretch is None:
            return None
        order, first, last = found.stretch
        rows = self.judged.orders[order].rows
        ends = [*rows[self._tube(first)].tolist(), *rows[self._tube(last)].tolist()]
        return Stretch(self.judged.orders[order].name, min(ends) + 1, max(ends) + 1, found.by)

    def _extent(self, found: _core.Repair) -> Extent | None:
        if found.turn is not None:
            plate = self.design.first(Role.PLATE)
            return Extent(plate.name if plate else None, self.design.turns[found.turn].plate)
        if found.batch is not None:
            factor = self.judged.batches[found.batch]
        elif found.subject is not None:
            factor = self.judged.columns[found.subject].factor
        else:
            return None
        return Extent(factor.name, factor.cells.tolist()[found.changes[0][1]])
