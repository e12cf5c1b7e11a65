"""Facts of a check that only its sentences need, and that are therefore not stored."""

from dataclasses import dataclass, field
from enum import Enum, auto
from typing import Any, Literal

from labelsift.model._design import Design
from labelsift.model._prepared import Preparation, Prepared
from labelsift.model._words import Standing


class Skipped(Enum):
    """Why a usable sample's label was not judged, in a column that could be checked."""

    NO_LABEL = auto()
    SMALL_CLASS = auto()
    #: MFMW-outlier would have removed it, but had to leave two samples in its class.
    BLOCKED = auto()


@dataclass(frozen=True, eq=False)
class LabelRemarks:
    """On one label column.

    Attributes
    ----------
    skipped
        By row.
    smallest_class, small_classes
        The size from which a class is judged, and the classes below it.
    leave_one_out
        For a paper's method, the labels that leave-one-out predicts, and those that it was asked.
    needed_samples
        The samples that the method needs before it can name any, if there are fewer.
    centred
        The batch columns whose means were shrunk for a paper's method.
    """

    standing: Standing
    skipped: dict[int, Skipped] = field(default_factory=dict)
    smallest_class: int = 2
    small_classes: tuple[Any, ...] = ()
    leave_one_out: tuple[int, int] | None = None
    needed_samples: int | None = None
    centred: tuple[str, ...] = ()


@dataclass(frozen=True, eq=False)
class Remarks:
    """On the whole check. ``labels`` follow the assessments."""

    design: Design
    prepared: Prepared
    preparation: Preparation
    scale_source: Literal["given", "read", "recognised"]
    labels: tuple[LabelRemarks, ...]
    knowledge_notes: list[str]
    assay_notes: dict[str, tuple[str, ...]]
    genotype_notes: tuple[str, ...] = ()
