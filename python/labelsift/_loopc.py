"""The leave-one-out perturbed classification (LOOPC) matrix of Malossini et al. 2006."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Literal, get_args

import numpy as np
from numpy.typing import NDArray

from labelsift import _core
from labelsift._errors import InputError
from labelsift._two_classes import Floats, checked_problem
from labelsift.intake._arrays import positive_number, whole_number
from labelsift.runtime._memory import require_room
from labelsift.runtime._progress import Progress
from labelsift.runtime._threads import Runtime

Classifier = Literal["svm", "knn"]
Engine = Literal["native", "linfa"]
#: The SVM's time grows as the cube of the samples, and this is the most that was run to the end.
MAX_SAMPLES = 5_000


@dataclass(frozen=True)
class LoopcSettings:
    """The classifier behind a LOOPC matrix, with the settings that :func:`loopc` describes."""

    classifier: Classifier = "svm"
    C: float = 1.0
    k: int = 3
    engine: Engine = "native"

    def __post_init__(self) -> None:
        for name, choices in [("classifier", get_args(Classifier)), ("engine", get_args(Engine))]:
            value = getattr(self, name)
            if not isinstance(value, str) or value not in choices:
                raise InputError(f"{name} must be {' or '.join(choices)}, not {value!r}")
        if (self.classifier, self.engine) == ("knn", "linfa"):
            raise InputError("the linfa engine fits SVMs only; leave it out for k-NN")
        positive_number("C", self.C)
        whole_number("k", self.k)

    def prepare(self, x: Floats, runtime: Runtime) -> Callable[[Floats], NDArray[np.int8]]:
        """Do the work that needs no labels, once.

        Returns a function from signs to their LOOPC matrix, of 1, -1, and 0 for a tie.
        """
        if self.classifier == "knn":
            if self.k >= len(x):
                raise InputError(f"k must be less than the {len(x)} samples, not {self.k}")
            neighbours = _core.nearest_neighbours(x, self.k, runtime)
            return lambda signs: _core.loopc_knn(neighbours, signs)
        kernel = _core.centred_gram(x, runtime)
        fill = _core.loopc_linfa if self.engine == "linfa" else _core.loopc_svm
        return lambda signs: fill(kernel, signs, self.C, runtime)

    def matrix_bytes(self, samples: int, genes: int, threads: int, entry_bytes: int) -> int:
        """The peak of :meth:`prepare` and of a matrix, each entry of which then takes so much."""
        footprint, matrix = _core.Footprint(samples, genes, threads), entry_bytes * samples**2
        if self.classifier == "knn":
            neighbours = np.uintp().itemsize * samples * min(int(self.k), samples)
            return max(footprint.nearest_neighbours(), matrix) + 2 * neighbours
        return max(footprint.loopc_svm() + samples**2, matrix)


def loopc(
    X: Any,
    y: Any,
    *,
    classifier: Classifier = "svm",
    C: float = 1.0,
    k: int = 3,
    engine: Engine = "native",
    n_jobs: int | None = None,
    progress: bool | None = None,
) -> NDArray[Any]:
    """The leave-one-out perturbed classification matrix.

    Entry (i, j) is the prediction for sample j by a classifier that is trained without j and with
    the label of i flipped. The diagonal is plain leave-one-out.

    Parameters
    ----------
    X : array-like of shape (samples, genes)
        Used as it is.
    y : array-like of shape (samples,)
        Labels of two classes.
    classifier
        ``svm`` (linear) or ``knn``.
    C
        The SVM's cost of a margin violation.
    k
        The neighbours that vote in k-NN.
    engine
        ``native``, or ``linfa`` for the same SVM matrix by slow, independent refits.
    n_jobs
        Threads. The default is every core.
    progress
        Whether a long run shows its progress. The default is to show it on a terminal.

    Returns
    -------
    ndarray of shape (samples, samples)
        Predicted labels, in the values of ``y``.

    Notes
    -----
    The SVM takes the midpoint of an interval of optimal biases, and predicts the second class in
    sorted order for a decision value within 1e-9 of zero. In k-NN the earlier of two equally
    distant samples is the nearer, and the nearest neighbour breaks a tied vote.

    Examples
    --------
    >>> loopc([[0], [1], [2], [8], [9], [10]], list("aaabbb"))[2].tolist()
    ['a', 'b', 'a', 'b', 'b', 'b']
    """
    settings = LoopcSettings(classifier, C, k, engine)
    x, signs, classes = checked_problem(X, y)
    with Progress(progress, n_jobs) as bar:
        runtime = bar.stage("LOOPC")
        # The sides, the mask of those that differ from the diagonal, and the labels.
        needed = settings.matrix_bytes(len(x), x.shape[1], runtime.threads, 2 + classes.itemsize)
        require_room("the LOOPC matrix", len(x), MAX_SAMPLES, needed)
        sides = settings.prepare(x, runtime)(signs)
    # Most entries repeat their column's diagonal, and copying is faster than looking each up.
    plain = sides.diagonal().copy()
    labels = np.tile(classes.take(plain >= 0), (len(sides), 1))
    changed = np.flatnonzero(sides != plain)
    labels.put(changed, classes.take(sides.take(changed) >= 0))
    return labels
