"""The core's flags, labels and repairs, in the user's names and values."""

import re
from functools import cached_property
from itertools import compress
from typing import Any

import numpy as np

from labelsift import _core, knowledge
from labelsift.detectors._base import LabelFindings, Skipped
from labelsift.model._codes import NONE, grouped, sizes_of
from labelsift.model._design import Factor
from labelsift.model._findings import Change, Details, Extent, Flag, Move, Repair, Stretch
from labelsift.model._prepared import Prepared
from labelsift.model._study import Study
from labelsift.model._words import FlagKind, RepairKind, Role, Standing, Verdict
from labelsift.pipeline._prepare import Inputs
from labelsift.runtime._threads import Runtime

#: The name of a file of reads, without its folder, as results are passed on.
_FASTQ = re.compile(r"[^/\\;,]+\.f(?:ast)?q(?:\.gz)?(?=$|[;,])", re.IGNORECASE)


class Answer:
    """The core's answer, by name. A column that is a further assay has no factor."""

    def __init__(
        self, prepared: Prepared, inputs: Inputs, found: "_core.Findings", runtime: Runtime
    ):
        self.prepared, self.design, self.inputs, self.found = prepared, inputs.design, inputs, found
        self.study, self.told = prepared.study, knowledge.told(inputs.known, found["knowledge"])
        self.samples, self.runtime = self.study.samples.tolist(), runtime
        links = zip(inputs.assays, found["matches"], strict=True)
        linked = [assay.name for assay, matches in links if matches]
        self.factors: dict[int, Factor] = dict(enumerate(inputs.judged))
        self.factors |= enumerate(inputs.unjudged, len(inputs.judged) + len(linked))
        self.columns = {at: factor.name for at, factor in self.factors.items()}
        self.columns |= enumerate(linked, len(inputs.judged))
        self.levels: dict[int, list[Any]] = {}
        self._technical = [factor.cells.array for factor in self.design.having(Role.TECHNICAL)]
        self.flags = list(map(self._flag, found["flags"]))
        # The labels that are main, were named or could be checked, or else the likeliest.
        columns = zip(inputs.judged, found["columns"], strict=False)
        labels = [(f, own) for f, own in columns if f.role == Role.LABEL or f.is_main]
        shown = [(f, k) for f, k in labels if f.named or f.is_main or k["standing"] == "checked"]
        self.labels = {label: self._label(label, own) for label, own in shown or labels[:1]}

    def value(self, column: int, code: int | None) -> Any:
        """The user's value for a code of a column, or the word for a class that it lacks."""
        if column not in self.levels:
            extra = self.inputs.known.extra_levels.get(column, [])
            self.levels[column] = self.factors[column].levels.tolist() + extra
        return None if code is None or code == NONE else self.levels[column][code]

    def recorded(self, column: int | None, sample: int) -> Any:
        """The user's cell, or ``None`` if the column is not the sheet's."""
        if column not in self.factors:
            return None
        return self.value(column, self.factors[column].codes[sample])

    def prefix(self, label: Factor) -> str:
        """What a label's columns in the table start with."""
        return f"{label.name}_" if len(self.labels) > 1 else ""

    def flags_on(self, label: Factor) -> list[Flag]:
        """Those on this label or on no column, in their order."""
        places = self._places.get(label.name, []) + self._places.get(None, [])
        return [self.flags[at] for at in sorted(places)]

    @cached_property
    def _places(self) -> dict[str | None, list[int]]:
        return grouped((flag.column, at) for at, flag in enumerate(self.flags))

    def _flag(self, found: tuple[Any, ...]) -> Flag:
        row, kind, column, (form, suggested), probability, measure, is_tied, genes = found
        if form == "class" and column is not None:
            suggested = self.value(column, suggested)
        elif form == "sample":
            suggested = self.samples[suggested]
        elif form == "group":
            cells = [self.recorded(at, suggested) for at in self.found["grouped_by"]]
            suggested = cells[0] if len(cells) == 1 else " ".join(map(str, cells))
        cell = None if column is None else self.columns[column], self.recorded(column, row)
        shown = tuple(shown_genes(self.study, genes)) if genes else ()
        return Flag(row, FlagKind(kind), *cell, suggested, probability, measure, is_tied, shown)

    def _label(self, label: Factor, found: "_core.ColumnFindings") -> LabelFindings:
        suggests = (found["verdicts"] == Verdict.MISLABELLED.value) | (label.codes == NONE)
        details, judged = Details(), found["probabilities"][np.isfinite(found["probabilities"])]
        if found["accuracy"] is not None and len(judged):
            details = Details(accuracy=found["accuracy"], error_rate=float(judged.mean()))
        return LabelFindings(
            verdict=found["verdicts"],
            score=found["scores"],
            suggested=np.where(suggests, found["rivals"], NONE),
            standing=Standing(found["standing"]),
            columns={"probability": found["probabilities"], "position": found["positions"]},
            details=details | {"caught_share": self.found["caught_share"]},
            skipped={
                row: Skipped.NO_LABEL if label.codes[row] == NONE else Skipped.SMALL_CLASS
                for row in found["unseen"]
            },
            small_classes=tuple(compress(label.levels.tolist(), sizes_of(label.codes) == 1)),
        )

    def repair(self, found: dict[str, Any]) -> Repair:
        names, struck = self.samples, dict.fromkeys(at for at, _, _ in found["changes"])
        return Repair(
            kind=RepairKind.REVERSAL if "turn" in found else RepairKind(found["kind"]),
            samples=tuple(names[row] for row in sorted({row for _, row, _ in found["changes"]})),
            columns=tuple(self.columns[at] for at in struck if at in self.factors),
            probability=found["probability"],
            alternatives=tuple(map(self.repair, found["alternatives"])),
            changes=tuple(
                Change(names[row], self.columns[at], self._old(at, row, code), self.value(at, code))
                for at, row, code in found["changes"]
                if at in self.factors
            ),
            moves=tuple(self._move(*pair) for pair in found["sources"]),
            stretch=self._stretch(found) if "stretch" in found else None,
            extent=self._extent(found),
            in_any_order=found.get("in_any_order", False),
            side=found["side"],
            assays=tuple(self.columns[at] for at in struck if at not in self.factors),
            is_safe=found["is_safe"],
        )

    def _move(self, row: int, source: int) -> Move:
        """With the files of reads that the sheet lists for the sample."""
        files = (name for cells in self._technical for name in _FASTQ.findall(str(cells[row])))
        return Move(self.samples[row], self.samples[source], tuple(files))

    def _old(self, column: int, sample: int, new: int | None) -> Any:
        """The recorded cell. A repair that restores that changes what another repair left."""
        if self.recorded(column, sample) != self.value(column, new):
            return self.recorded(column, sample)
        changes = (change for repair in self.found["repairs"] for change in repair["changes"])
        left = (code for *cell, code in changes if cell == [column, sample] and code != new)
        return self.value(column, next(left, new))

    def _stretch(self, found: dict[str, Any]) -> Stretch:
        order, first, last = found["stretch"]
        (name, rows), tubes = self.inputs.rows[order], self.found["tubes"]
        lanes = rows[np.isin(tubes, tubes[[first, last]]) & (tubes != NONE)]
        ends = [*rows[[first, last]].tolist(), *lanes.tolist()]
        return Stretch(name, min(ends) + 1, max(ends) + 1, found.get("by", 0))

    def _extent(self, found: dict[str, Any]) -> Extent | None:
        if "turn" in found:
            plate = self.design.first(Role.PLATE)
            return Extent(plate.name if plate else None, self.design.turns[found["turn"]].plate)
        for key, factors in (("batch", self.inputs.batches), ("level", self.inputs.judged)):
            if key in found:
                column, sample = found[key]
                return Extent(factors[column].name, factors[column].cells.tolist()[sample])
        return None


def shown_genes(study: Study, genes: Any) -> list[str]:
    """The symbol of the gene at each position, or else its name."""
    symbols = [""] * len(genes) if study.symbols is None else study.symbols[genes].tolist()
    return [str(a or b) for a, b in zip(symbols, study.genes[genes].tolist(), strict=True)]
