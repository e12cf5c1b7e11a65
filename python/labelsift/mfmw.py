"""The pieces of MFMW-outlier (Leung, Chang and Hung 2012), each usable alone.

Every function takes ``X`` (samples x genes) as it is, and labels of two classes. The class that
sorts last is the positive one. Genes and samples are given by position. For the whole method on
a study as published, use ``labelsift.detect(study, method="mfmw-outlier")``.
"""

import warnings
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from numbers import Real
from typing import Any, Literal, NamedTuple, get_args

import numpy as np
from numpy.typing import NDArray

from labelsift import _core
from labelsift._errors import InputError
from labelsift._two_classes import Floats, checked_problem, footprint
from labelsift.intake._arrays import as_matrix, positive_number, whole_number
from labelsift.runtime._memory import require_room
from labelsift.runtime._progress import Progress
from labelsift.runtime._threads import Runtime, cores
from labelsift.svm import MAX_SAMPLES as SVM_MAX_SAMPLES
from labelsift.svm import TIE

Variant = Literal["paper", "union"]
FILTERS = ("snr", "t", "auc")
WRAPPERS = ("weighted-voting", "knn", "svm", "naive-bayes")
#: The most that were run to the end. A pass grows with their cube, and the passes grow in number.
MAX_SAMPLES = 900
#: More genes or neighbours than any study has, and still an integer for the Rust core.
LARGEST_COUNT = 2**31 - 1
#: The paper gives no cut-off. A gene is stable when at least half of the folds choose it.
STABLE_FREQUENCY = 0.5
#: One core's time, for each pair of samples, to try one candidate gene in one fold. Most
#: candidates are dismissed before any pair is looked at.
SECONDS_PER_PAIR = 2e-10
#: Levels of selection in a fold, as in generated studies of some hundreds of samples.
TYPICAL_LEVELS = 12
#: The median of the passes that the paper reports.
TYPICAL_PASSES = 3
HOUR = 3600


@dataclass(frozen=True, kw_only=True)
class Settings:
    """The settings of MFMW.

    Attributes
    ----------
    filters : tuple of str
        Those of ``snr``, ``t`` and ``auc`` whose lists are joined.
    genes_per_filter : int
        The length of each filter's list.
    wrappers : tuple of str
        Those of ``weighted-voting``, ``knn``, ``svm`` and ``naive-bayes`` that must agree.
    k : int
        Neighbours of k-NN: an odd number.
    C : float
        The cost of a margin violation, in the wrapper SVM and in the L1-norm SVM.
    min_genes : int
        Until there are this many genes, the best candidates are added even if they do not help.
    min_strength : float
        Weighted voting abstains below this prediction strength: the lead of the winning class as
        a share of all the votes, from 0 to 1.
    variant : str
        ``paper``, or ``union`` to select nothing and vote on the whole union of the filters' lists.
    """

    filters: tuple[str, ...] = FILTERS
    genes_per_filter: int = 20
    wrappers: tuple[str, ...] = WRAPPERS[:3]
    k: int = 3
    C: float = 1.0
    min_genes: int = 8
    min_strength: float = 0.5
    variant: Variant = "paper"

    def __post_init__(self) -> None:
        checked: dict[str, Any] = {"C": positive_number("C", self.C)}
        for name, choices in [("filters", FILTERS), ("wrappers", WRAPPERS)]:
            checked[name] = _names(name, getattr(self, name), choices)
        for name in ("genes_per_filter", "k", "min_genes"):
            checked[name] = min(whole_number(name, getattr(self, name)), LARGEST_COUNT)
        share: Any = self.min_strength
        if isinstance(share, bool) or not (isinstance(share, Real) and 0 <= float(share) <= 1):
            raise InputError(f"min_strength must be a number from 0 to 1, not {share!r}")
        if not isinstance(self.variant, str) or self.variant not in get_args(Variant):
            raise InputError(f"variant must be paper or union, not {self.variant!r}")
        if self.k % 2 == 0:
            raise InputError(f"k must be odd, so that no vote is drawn, not {self.k}")
        for name, value in (checked | {"min_strength": float(share)}).items():
            object.__setattr__(self, name, value)

    def _decide(self, x: Floats, signs: Floats, new: Floats, runtime: Runtime) -> Floats:
        return np.column_stack(_core.wrapper_decisions(x, signs, new, self, runtime))

    def _select(self, x: Floats, signs: Floats, runtime: Runtime) -> "Selection":
        levels = _core.mfmw_select(x, signs, self, runtime)
        return Selection(tuple(Level(at.tied, at.added, at.wrong, at.undecided) for at in levels))

    def _remove(self, x: Floats, signs: Floats, runtime: Runtime) -> "Removal":
        return Removal(tuple(map(_as_pass, _core.mfmw_remove_outliers(x, signs, self, runtime))))

    def _warn_if_long(self, shape: tuple[int, ...], runtime: Runtime, passes: int) -> None:
        samples, genes = shape
        advice = 'The default method, "posterior", is made for studies of this size.'
        # The filters' lists overlap, so their union is about one and a half lists long.
        levels = max(TYPICAL_LEVELS, self.min_genes) if self.variant == "paper" else 1
        trials = passes * samples * levels * min(1.5 * self.genes_per_filter, genes)
        hours = trials * samples**2 * SECONDS_PER_PAIR / (runtime.threads or cores()) / HOUR
        if hours >= 1:
            message = f"MFMW on {samples:,} samples may take hours (roughly {hours:.0f}). {advice}"
            warnings.warn(message, RuntimeWarning, stacklevel=3)


def _names(setting: str, given: Any, choices: tuple[str, ...]) -> tuple[str, ...]:
    if isinstance(given, str):
        given = [name.strip() for name in given.split(",")]
    names = tuple(given) if isinstance(given, Iterable) else ()
    if not names or not all(name in choices for name in names):
        raise InputError(f"{setting} must be some of {', '.join(choices)}, not {given!r}")
    return tuple(dict.fromkeys(names))


def snr(X: Any, y: Any, *, n_jobs: int | None = None) -> Floats:
    """Golub's signal-to-noise ratio of each gene: the difference in means over the sum of SDs.

    It is positive where the class that sorts last is higher. A constant gene scores 0, and one
    that differs between the classes but not within them scores 1e8 or -1e8.
    """
    return _scores("snr", X, y, n_jobs)


def t_statistic(X: Any, y: Any, *, n_jobs: int | None = None) -> Floats:
    """Welch's t statistic of each gene, with the signs and the special cases of :func:`snr`."""
    return _scores("t", X, y, n_jobs)


def auc(X: Any, y: Any, *, n_jobs: int | None = None) -> Floats:
    """The area under each gene's ROC curve, with a tie counting half.

    It is above 0.5 where the class that sorts last is higher. A constant gene scores 0.5.
    """
    return _scores("auc", X, y, n_jobs)


def shortlist(
    X: Any, y: Any, settings: Settings | None = None, *, n_jobs: int | None = None
) -> NDArray[np.int64]:
    """The union of each filter's best genes, in gene order.

    Filters are two-sided, and a tie goes to the earlier gene.
    """
    x, signs, _ = checked_problem(X, y)
    genes = _core.mfmw_shortlist(x, signs, settings or Settings(), Runtime.of(n_jobs))
    return np.array(genes, np.int64)


def _scores(name: str, X: Any, y: Any, n_jobs: int | None) -> Floats:
    x, signs, _ = checked_problem(X, y)
    return _core.filter_scores(x, signs, name, Runtime.of(n_jobs))


def decision_values(
    X: Any, y: Any, new: Any, settings: Settings | None = None, *, n_jobs: int | None = None
) -> Floats:
    """Every wrapper's decision value for each new sample.

    Returns
    -------
    ndarray of shape (new samples, wrappers)
        Positive for the class that sorts last: the sum of the genes' votes, the neighbours' mean
        sign, the SVM's margin, or the log odds of naive Bayes.
    """
    x, signs, _ = checked_problem(X, y)
    new, runtime = as_matrix(new, check_finite=False), Runtime.of(n_jobs)
    needed = footprint(x, runtime).wrapper_decisions(len(new))
    require_room("a wrapper", len(x), SVM_MAX_SAMPLES, needed)
    return (settings or Settings())._decide(x, signs, new, runtime)


def weighted_voting(X: Any, y: Any, new: Any, *, n_jobs: int | None = None) -> NDArray[Any]:
    """Labels by Golub's vote: each gene's SNR times its distance from the classes' midpoint."""
    return _classify(X, y, new, Settings(wrappers=("weighted-voting",)), n_jobs)


def knn(X: Any, y: Any, new: Any, *, k: int = 3, n_jobs: int | None = None) -> NDArray[Any]:
    """Labels by the ``k`` nearest samples. At equal distances the earlier sample is nearer."""
    return _classify(X, y, new, Settings(wrappers=("knn",), k=k), n_jobs)


def svm(X: Any, y: Any, new: Any, *, C: float = 1.0, n_jobs: int | None = None) -> NDArray[Any]:
    """Labels by a linear soft-margin SVM."""
    return _classify(X, y, new, Settings(wrappers=("svm",), C=C), n_jobs)


def naive_bayes(X: Any, y: Any, new: Any, *, n_jobs: int | None = None) -> NDArray[Any]:
    """Labels by Gaussian naive Bayes, with the classes' sizes as priors."""
    return _classify(X, y, new, Settings(wrappers=("naive-bayes",)), n_jobs)


def _classify(X: Any, y: Any, new: Any, settings: Settings, n_jobs: int | None) -> NDArray[Any]:
    x, signs, classes = checked_problem(X, y)
    positive = decision_values(x, signs, new, settings, n_jobs=n_jobs)[:, 0] >= -TIE
    return np.asarray(classes[positive.astype(np.intp)])


@dataclass(frozen=True, eq=False)
class L1SVM:
    """A fitted L1-norm SVM.

    Attributes
    ----------
    weights : ndarray of shape (genes,)
        Exactly zero for the genes that it does not use.
    bias : float
    objective : float
        The sum of the absolute weights, plus ``C`` times the sum of the hinge losses.
    converged : bool
        Whether the optimum was reached.
    """

    weights: Floats
    bias: float
    objective: float
    converged: bool


class Level(NamedTuple):
    """One step of the selection.

    Attributes
    ----------
    tied
        The candidates that shared the best counts.
    added
        Those of them that the L1-norm SVM kept, the heaviest first.
    wrong, undecided
        Training samples that all the wrappers get wrong with the genes so far, and the others
        that not all get right.
    """

    tied: list[int]
    added: list[int]
    wrong: int
    undecided: int


@dataclass(frozen=True)
class Selection:
    """The levels of a gene selection."""

    levels: tuple[Level, ...]

    @property
    def genes(self) -> list[int]:
        """The chosen genes, in the order of their choice."""
        return [gene for level in self.levels for gene in level.added]


def l1_svm(X: Any, y: Any, *, C: float = 1.0) -> L1SVM:
    """Fit a linear SVM whose penalty is the sum of the absolute weights, exactly, on one core."""
    x, signs, _ = checked_problem(X, y)
    runtime = Runtime(threads=1)
    require_room("the L1-norm SVM", len(x), SVM_MAX_SAMPLES, footprint(x, runtime).l1_svm())
    fit = _core.l1_svm(x, signs, positive_number("C", C), runtime)
    return L1SVM(fit.weights, fit.bias, fit.objective, fit.converged)


def select_genes(
    X: Any, y: Any, settings: Settings | None = None, *, n_jobs: int | None = None
) -> Selection:
    """Choose genes from the filters' shortlist, level by level, on all the samples.

    At each level every candidate is tried beside the genes already chosen. The best has the fewest
    training samples that are wrong or undecided, then the fewest that all the wrappers get wrong.
    Tied candidates are weighted by :func:`l1_svm` and cut at the largest gap. The selection stops
    once it has ``min_genes`` and no candidate improves the counts. The variant ``union`` has one
    level, which adds the whole shortlist.
    """
    x, signs, _ = checked_problem(X, y)
    settings, runtime = settings or Settings(), Runtime.of(n_jobs)
    _require_room(x, footprint(x, runtime).mfmw_select(settings))
    return settings._select(x, signs, runtime)


@dataclass(frozen=True, eq=False)
class Pass:
    """One outer leave-one-out. Each sample was judged by a model that never saw it.

    Attributes
    ----------
    samples : ndarray of shape (folds,)
        The rows that were held out.
    genes : tuple of list of int
        The genes that each fold chose.
    decisions : ndarray of shape (folds, wrappers)
        As in :func:`decision_values`.
    errors : ndarray of shape (folds, wrappers)
        Whether that wrapper got the held-out sample wrong.
    abstained : ndarray of shape (folds, wrappers)
        Whether its vote was too weak to be right or wrong. Only weighted voting abstains.
    """

    samples: NDArray[np.int64]
    genes: tuple[list[int], ...]
    decisions: Floats
    errors: NDArray[np.bool_]
    abstained: NDArray[np.bool_]

    @property
    def right(self) -> NDArray[np.bool_]:
        """Whether every wrapper got each held-out sample right."""
        return np.asarray(~(self.errors | self.abstained).any(axis=1))

    @property
    def outliers(self) -> list[int]:
        """The samples that every wrapper got wrong."""
        return [int(sample) for sample in self.samples[self.errors.all(axis=1)]]

    @property
    def accuracy(self) -> float:
        """The share of samples that every wrapper got right. An undecided one is not right."""
        return float(self.right.mean())


@dataclass(frozen=True, eq=False)
class Removal:
    """The passes of MFMW-outlier. Every one but the last removed its outliers."""

    passes: tuple[Pass, ...]

    @property
    def outliers(self) -> list[int]:
        """The samples that were removed, pass by pass."""
        return [sample for folds in self.passes[:-1] for sample in folds.outliers]

    @property
    def stopped_early(self) -> bool:
        """Whether the last pass's outliers stayed, because a class would have fallen below two."""
        return bool(self.passes[-1].outliers)

    @property
    def accuracy(self) -> float:
        """That of the last pass. It is optimistic, since the hard samples are gone."""
        return self.passes[-1].accuracy

    @property
    def gene_frequencies(self) -> dict[int, float]:
        """:func:`frequency_of_occurrence` over the folds of the last pass."""
        return frequency_of_occurrence(self.passes[-1].genes)

    @property
    def stable_genes(self) -> list[int]:
        """The genes that at least half of those folds chose, the most frequent first."""
        return [gene for gene, share in self.gene_frequencies.items() if share >= STABLE_FREQUENCY]


def frequency_of_occurrence(gene_sets: Iterable[Iterable[Any]]) -> dict[Any, float]:
    """The share of the sets that hold each gene: the most frequent first, then as first met."""
    sets = [list(dict.fromkeys(genes)) for genes in gene_sets]
    counts = Counter(gene for genes in sets for gene in genes)
    return {gene: count / len(sets) for gene, count in counts.most_common()}


def leave_one_out(
    X: Any,
    y: Any,
    settings: Settings | None = None,
    *,
    n_jobs: int | None = None,
    progress: bool | None = None,
) -> Pass:
    """For each sample, choose genes and train the wrappers without it, and let them judge it.

    By default a long run shows its ``progress`` on a terminal.
    """
    x, signs, _ = checked_problem(X, y)
    settings = settings or Settings()
    with Progress(progress, n_jobs) as bar:
        runtime = bar.stage("Leaving samples out")
        _require_room(x, footprint(x, runtime).mfmw_pass(settings))
        settings._warn_if_long(x.shape, runtime, passes=1)
        return _as_pass(_core.mfmw_leave_one_out(x, signs, settings, runtime))


def remove_outliers(
    X: Any,
    y: Any,
    settings: Settings | None = None,
    *,
    n_jobs: int | None = None,
    progress: bool | None = None,
) -> Removal:
    """Repeat :func:`leave_one_out`, removing each pass's outliers, until a pass finds none.

    It also stops where a removal would leave a class with fewer than two samples.
    """
    x, signs, _ = checked_problem(X, y)
    settings = settings or Settings()
    with Progress(progress, n_jobs) as bar:
        runtime = bar.stage("Removing outliers")
        _require_room(x, footprint(x, runtime).mfmw_pass(settings))
        settings._warn_if_long(x.shape, runtime, passes=TYPICAL_PASSES)
        return settings._remove(x, signs, runtime)


def _require_room(x: Floats, needed: int) -> None:
    """The core first copies a matrix that is not stored by rows."""
    require_room("MFMW", len(x), MAX_SAMPLES, needed + (0 if x.flags.c_contiguous else x.nbytes))


def _as_pass(found: _core.MfmwPass) -> Pass:
    return Pass(found.samples, tuple(found.genes), found.decisions, found.errors, found.abstained)
