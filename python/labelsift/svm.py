"""The soft-margin linear SVM with an unpenalised bias, solved exactly."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from labelsift import _core
from labelsift._errors import InputError
from labelsift._two_classes import Floats, checked_problem, footprint
from labelsift.intake._arrays import as_matrix, positive_number
from labelsift.runtime._memory import require_room
from labelsift.runtime._threads import Runtime

#: The solver holds the samples x samples Gram matrix, and its time grows up to the cube.
MAX_SAMPLES = 10_000
#: A decision value this near to zero is a tie, and predicts ``classes[1]``.
TIE: float = _core.SVM_TIE


@dataclass(frozen=True, eq=False)
class LinearSVM:
    """A fitted SVM, as :func:`fit` returns it.

    Attributes
    ----------
    classes : ndarray of shape (2,)
        The labels, sorted. Positive decision values stand for the second.
    weights : ndarray of shape (genes,)
    bias
        The midpoint, where a whole interval of biases is optimal.
    duals : ndarray of shape (samples,)
        Signed by class, and zero for all but the support vectors.
    converged
        Whether the optimality conditions hold. They cannot be met in double precision when the
        classes overlap and ``C`` times the squared values is above about 1e12.
    steps
        The solver's iterations.
    """

    classes: NDArray[Any]
    weights: Floats
    bias: float
    duals: Floats
    converged: bool
    steps: int

    def decision_function(self, X: Any) -> Floats:
        """The decision value of each row of ``X``, of shape (samples, genes)."""
        x = as_matrix(X)
        if x.shape[1] != len(self.weights):
            raise InputError(f"the SVM knows {len(self.weights)} genes, but X has {x.shape[1]}")
        # Unlike the @ operator, einsum starts no BLAS threads.
        decisions: Floats = np.einsum("sg,g->s", x, self.weights) + self.bias
        return decisions

    def predict(self, X: Any) -> NDArray[Any]:
        """The predicted label of each row of ``X``, of shape (samples, genes)."""
        return self.classes.take(self.decision_function(X) >= -TIE)


def fit(X: Any, y: Any, *, C: float = 1.0, n_jobs: int | None = None) -> LinearSVM:
    """Fit an SVM.

    Parameters
    ----------
    X : array-like of shape (samples, genes)
        Used as it is.
    y : array-like of shape (samples,)
        Labels of two classes.
    C
        The cost of a margin violation.
    n_jobs
        Threads for the passes over ``X``. The default is every core.
    """
    runtime, (x, signs, classes) = Runtime.of(n_jobs), checked_problem(X, y)
    require_room("the SVM", len(x), MAX_SAMPLES, footprint(x, runtime).svm_fit())
    model = _core.svm_train(x, signs, positive_number("C", C), runtime)
    return LinearSVM(classes, model.weights, model.bias, model.duals, model.converged, model.steps)


def leave_one_out(X: Any, y: Any, *, C: float = 1.0, n_jobs: int | None = None) -> Floats:
    """Each sample's decision value under the SVM that is fitted to all the others.

    The values are exact, and cost little more than one fit. Parameters are those of :func:`fit`.

    Returns
    -------
    ndarray of shape (samples,)
        Positive for the second class in sorted order. Where one class is left, it is 1 or -1.
    """
    cost, runtime = positive_number("C", C), Runtime.of(n_jobs)
    x, signs, _ = checked_problem(X, y)
    require_room("the SVM", len(x), MAX_SAMPLES, footprint(x, runtime).svm_leave_one_out())
    return _core.svm_leave_one_out(_core.centred_gram(x, runtime), signs, cost, runtime)
