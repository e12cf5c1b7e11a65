"""What a check found, and how to mend it, as plain data."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal, NotRequired, TypedDict

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from labelsift._core import MOST as MOST
from labelsift._core import SURE, __version__
from labelsift._errors import InputError
from labelsift._text import listing
from labelsift.model._words import (
    WRONG_CLASS,
    FlagKind,
    RepairKind,
    Role,
    Standing,
    Status,
    Verdict,
)

#: The name of the label that is read from the samples' names, where the sheet holds none.
GROUP_FROM_NAMES = "group in name"
DEFAULT_METHOD = "posterior"
#: What an assay's entry belongs to when it fits no sample.
UNKNOWN = "unknown"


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


class Settings(TypedDict):
    """The method and the options of a call."""

    method: str
    method_settings: dict[str, Any]
    scale: str
    #: What the caller or the file said, or ``auto``. Earlier releases did not keep it.
    given_scale: NotRequired[str]
    batch: list[str]
    subject: str | None
    sex: str | None
    expected_error_rate: float | None
    random_state: int
    preparation: str


class GeneFrequencies(TypedDict):
    """The share of MFMW-outlier's folds that chose each gene."""

    gene: list[Any]
    frequency: list[float]


class Details(TypedDict, total=False):
    """A method's own results. Arrays follow ``samples``."""

    accuracy: float | None
    caught_share: float
    error_rate: float
    samples: list[Any]
    threshold: float
    counts: NDArray[Any]
    loopc_wrong: NDArray[np.bool_]
    top_genes: int
    gene_frequencies: GeneFrequencies
    stable_genes: list[Any]
    samples_left: int
    passes: int
    stopped_early: bool


@dataclass(frozen=True, eq=False)
class Assessment:
    """What the detector can say about one label column as a whole.

    Attributes
    ----------
    label : str
        The column's name.
    prefix : str
        What its columns in ``Result.table`` start with: empty, or ``"<label>_"`` beside others.
    class_sizes : dict
        Labelled samples in each class.
    statement : str
        How well expression predicts these labels, and what could not be told.
    informative : bool
        False when the method could have named no sample.
    details : dict
        The method's own results, as numbers, text, lists, dicts and NumPy arrays. Samples and genes
        appear by name; per-sample arrays follow ``details["samples"]``.
    markers : pandas.DataFrame
        The genes that speak most against each flagged sample's label, strongest first. Columns:
        ``sample``, ``gene``, ``value``, ``label_mean``, ``label_sd``, ``other_class``,
        ``other_mean`` and ``other_sd``, on the normalised scale, and ``symbol`` if the study
        has symbols.
    """

    label: str
    prefix: str
    class_sizes: dict[Any, int]
    statement: str
    informative: bool
    details: Details = field(default_factory=Details)
    markers: pd.DataFrame = field(default_factory=pd.DataFrame)


@dataclass(frozen=True)
class Flag:
    """One thing that stands against one sample.

    Attributes
    ----------
    row
        The sample's position in the table.
    column
        The column or the assay that it concerns.
    recorded, suggested
        The cell, and what the data suggest: a class, a sex, a subject, the sample whose material
        an assay holds, a duplicate, or what it is mixed with.
    measure
        A mixture's share, the measure of a failure, or the count or margin of a paper's method.
    is_tied
        Whether another repair, which leaves this cell alone, explains the data about as well.
    genes
        The genes that raised it, the strongest first, where a few did.
    """

    row: int
    kind: FlagKind
    column: str | None = None
    recorded: Any = None
    suggested: Any = None
    probability: float | None = None
    measure: float | None = None
    is_tied: bool = False
    genes: tuple[str, ...] = ()


@dataclass(frozen=True)
class SheetColumn:
    """What one column of the sheet was taken for, and how well it can be checked.

    Attributes
    ----------
    standing
        ``None`` if it was not put to the test. A batch is ``checked`` if expression shows it.
    accuracy
        The mean over its classes of the share of samples that expression assigns to their own.
    suggested
        The role that it would have had, if no label had been named.
    confounded_with
        The batch columns that it cannot be told from.
    follows
        The checked columns that determine it.
    values
        The number of different values in it.
    is_main
        Whether the study is about it. A study passes only if all such columns do.
    status
        What became of it, as of a study. ``None`` if it was not put to the test.
    caught_share
        The share of exchanges between its classes that would have been caught.
    evidence
        What else it was held against: ``sex genes``, ``tissue markers``, ``reference`` or
        ``genotypes``.
    """

    name: str
    role: Role
    standing: Standing | None = None
    accuracy: float | None = None
    suggested: Role | None = None
    confounded_with: tuple[str, ...] = ()
    follows: tuple[str, ...] = ()
    values: int | None = None
    is_main: bool = False
    status: Status | None = None
    caught_share: float | None = None
    evidence: tuple[str, ...] = ()


@dataclass(frozen=True)
class Impact:
    """The genes that differ between a main column's classes, at a false discovery rate of 5 %.

    They are counted with the sheet as recorded, without the suspects, and after every repair that
    is more probable than not.
    """

    column: str
    recorded: int
    without_suspects: int
    repaired: int


@dataclass(frozen=True)
class NamedGene:
    """A gene that should follow a column. Its log2 values are ``measures["gene_<name>"]``.

    Attributes
    ----------
    direction, level
        That it should be low or high in this class, if that is known.
    is_given
        Whether the user named it. Otherwise it was read from the classes or the samples' names.
    """

    name: str
    column: str
    direction: Literal["low", "high"] | None = None
    level: Any = None
    is_given: bool = False


@dataclass(frozen=True)
class Assay:
    """A further assay, and its link with the main matrix.

    Attributes
    ----------
    samples, features, shared_features
        The samples that it has in common with the main matrix, its features, and those of them
        that the main matrix names too.
    unmatched
        Its samples that the main matrix lacks.
    caught_share
        The share of exchanges of its tubes that would have been caught; 0 without a link.
    """

    name: str
    scale: str
    samples: int
    features: int
    shared_features: int
    is_linked: bool
    caught_share: float
    unmatched: tuple[Any, ...] = ()


@dataclass(frozen=True)
class InputFile:
    """A file that was read. Its path is left out, as results are passed on."""

    name: str
    size: int
    sha256: str


@dataclass(frozen=True)
class Provenance:
    """Where a result came from. ``date`` is in ISO 8601, and ``command`` has no paths."""

    study: str = ""
    inputs: tuple[InputFile, ...] = ()
    date: str = ""
    command: str = ""
    title: str = ""


@dataclass(frozen=True, eq=False, repr=False)
class Findings:
    """Everything that a check found. :class:`labelsift.Result` describes the fields."""

    table: pd.DataFrame
    assessments: tuple[Assessment, ...]
    settings: Settings
    notes: tuple[str, ...]
    n_genes: int
    coordinates: pd.DataFrame
    sources: tuple[Path, ...] = ()
    version: str = __version__
    caught_share: float | None = None
    repairs: tuple[Repair, ...] = ()
    flags: tuple[Flag, ...] = ()
    columns: tuple[SheetColumn, ...] = ()
    assays: tuple[Assay, ...] = ()
    sheet: pd.DataFrame = field(default_factory=pd.DataFrame)
    measures: pd.DataFrame = field(default_factory=pd.DataFrame)
    explained: tuple[float, ...] = ()
    provenance: Provenance = Provenance()
    status: Status = Status.UNCHECKED
    impact: tuple[Impact, ...] = ()
    named_genes: tuple[NamedGene, ...] = ()

    @property
    def has_suspects(self) -> bool:
        """Whether a sample is mislabelled, duplicated or mismatched, or the sheet out of order."""
        return self.status == Status.FAIL

    @property
    def suspects(self) -> list[Any]:
        """Names of the samples that are ``mislabelled``, in input order."""
        return list(self.table.index[self.table["verdict"] == Verdict.MISLABELLED].tolist())

    @property
    def roles(self) -> dict[str, Role]:
        """What each column of the sheet was taken for."""
        return {each.name: each.role for each in self.columns}

    def assessment(self, label: str | None = None) -> Assessment:
        """The assessment of one label column, which need not be named when it is the only one."""
        matches = [each for each in self.assessments if label in (None, each.label)]
        if not self.assessments:
            raise InputError("no label column was checked")
        if len(matches) != 1:
            names = listing(each.label for each in self.assessments)
            raise InputError(f"name one of the label columns that were checked: {names}")
        return matches[0]

    def wrong_labels(self, label: str) -> list[Flag]:
        """The flags on which one label may be corrected: those against it that are in no tie."""
        own = (flag for flag in self.flags if flag.kind in WRONG_CLASS)
        return [each for each in own if each.column == label and not each.is_tied]
