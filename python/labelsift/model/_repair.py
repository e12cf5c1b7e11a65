"""What happened to a sheet, and the change that mends it."""

from dataclasses import dataclass
from typing import Any, Literal

from labelsift._core import SURE
from labelsift.model._words import RepairKind


@dataclass(frozen=True)
class Change:
    """One cell of the sheet. ``None`` is an empty cell."""

    sample: Any
    column: str
    old: Any
    new: Any


@dataclass(frozen=True)
class Move:
    """The record of ``sample`` stands under the name ``source``. ``files`` hold its reads."""

    sample: Any
    source: Any
    files: tuple[str, ...] = ()


@dataclass(frozen=True)
class Stretch:
    """Neighbouring samples, counted from 1 in the sheet's file or in the matrix.

    In a shift, each record stands ``by`` rows lower than its sample.
    """

    order: Literal["sheet", "matrix"]
    first: int
    last: int
    by: int = 0


@dataclass(frozen=True)
class Extent:
    """The samples that have one value in a column: a batch, a plate or a subject."""

    column: str | None
    value: Any


@dataclass(frozen=True, repr=False)
class Repair:
    """One accident, and how to mend it. It prints as one sentence.

    Attributes
    ----------
    kind : str
        ``exchange``, ``relabel``, ``shift``, ``reversal`` or ``recode``.
    samples : tuple
        The samples whose record it changes, in the matrix's order.
    columns : tuple of str
        The columns of the sheet that it changes.
    probability : float
        That this accident happened.
    alternatives : tuple of Repair
        Other repairs that explain the data about as well.
    changes : tuple of Change
        Every cell that it changes.
    moves : tuple of Move
        Where each record stands, for the kinds that move whole rows. Technical replicates move
        as one, so several samples may have one source.
    stretch, extent
        Where a shift, a reversal or a recode lies.
    in_any_order : bool
        For several exchanges between the same two records: who went with whom cannot be told.
    side : str or None
        With further assays, what is wrong: ``sheet``, ``main`` for the main matrix, ``assay``, or
        ``unknown``.
    assays : tuple of str
        The assays that disagree with the main matrix.
    is_safe : bool
        Whether :func:`labelsift.repair` applies it unasked.
    """

    kind: RepairKind
    samples: tuple[Any, ...]
    columns: tuple[str, ...]
    probability: float
    alternatives: "tuple[Repair, ...]" = ()
    changes: tuple[Change, ...] = ()
    moves: tuple[Move, ...] = ()
    stretch: Stretch | None = None
    extent: Extent | None = None
    in_any_order: bool = False
    side: Literal["sheet", "main", "assay", "unknown"] | None = None
    assays: tuple[str, ...] = ()
    sentence: str = ""
    is_safe: bool = False

    @property
    def is_sure(self) -> bool:
        """Whether it is very probable, and has no rival."""
        return self.probability > SURE and not self.alternatives

    def __str__(self) -> str:
        return self.sentence

    def __repr__(self) -> str:
        return f"<Repair: {self.sentence}>"
