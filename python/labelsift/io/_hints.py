"""What the caller's other arguments reveal about a matrix's layout."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from labelsift._text import bare
from labelsift.io._join import pairings
from labelsift.io._model import Sheet
from labelsift.io._vocabulary import describes_genes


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

    def listed(self, names: Sequence[str]) -> set[int]:
        """The positions of those names that the sheet lists as samples."""
        if self.sheet is None or not self.has_names:
            return set()
        # A leading "Geneid" or "Length" would hide the ending that all the samples share.
        leading = (at for at, name in enumerate(names) if name and not describes_genes(name))
        first = next(leading, 0)
        found = pairings(self.sheet, [name.strip() for name in names[first:]])
        if not found:
            return set()
        cells = set(found[0].cells) - {""}
        return {first + at for at in found[0].pairs} | {
            at for at in range(first) if names[at] in cells
        }
