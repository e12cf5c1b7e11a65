"""What the caller's other arguments reveal about a matrix's layout."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from labelsift._text import bare
from labelsift.io._join import Pairing, pairings
from labelsift.io._model import Sheet


@dataclass(frozen=True)
class Hints:
    """The label columns that were asked for, and the sample sheet if there is one."""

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
