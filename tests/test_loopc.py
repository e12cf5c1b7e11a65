import doctest
import time
import warnings
from contextlib import suppress

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from sklearn.svm import SVC

import labelsift as ls
from labelsift import _core
from labelsift import _loopc as perturbation
from labelsift.runtime._threads import Runtime

COSTS = [0.001, 0.03, 1.0, 30.0, 1000.0]
KINDS = ["wide", "narrow", "copies", "conflicting copies", "whole numbers", "lone sample", "scales"]


def study(kind, seed, n=10):
    rng = np.random.default_rng([seed, KINDS.index(kind)])
    y = np.where(np.arange(n) < (1 if kind == "lone sample" else rng.integers(2, n - 1)), 1, -1)
    x = rng.standard_normal((n, 40 if kind == "wide" else rng.integers(1, 5))) + 0.5 * y[:, None]
    if kind == "copies":
        x[1], x[-2] = x[0], x[-1]
    if kind == "conflicting copies":
        x[-1], x[-2] = x[0], x[1]
    if kind == "whole numbers":
        x = x.round()
    if kind == "scales":
        x = x * 10.0 ** rng.integers(-2, 2, x.shape[1]) + 1e4
    return x, y


def libsvm_decision(x, y, j, C):
    """NaN where libsvm did not converge, or its bias is not the middle of the optimal ones."""
    rest = np.arange(len(y)) != j
    if len(set(y[rest])) == 1:
        return y[rest][0]
    with warnings.catch_warnings(action="ignore"):
        model = SVC(kernel="linear", C=C, tol=1e-7, max_iter=20_000).fit(x[rest], y[rest])
    scores, bias = x @ model.coef_[0], model.intercept_[0]
    kinks, positives = np.sort((y - scores)[rest]), (y[rest] > 0).sum()
    least, most = kinks[positives - 1 : positives + 1]
    off_centre = most - least > 1e-3 and abs(bias - (least + most) / 2) > 1e-3
    return np.nan if model.fit_status_ or off_centre else scores[j] + bias


def flipped(y, i):
    return np.where(np.arange(len(y)) == i, -y, y)


@pytest.mark.parametrize("kind", KINDS)
def test_entries_are_those_of_scikit_learn(kind):
    compared = []
    for seed, C in enumerate(COSTS):
        x, y = study(kind, seed)
        centred = x - x.mean(axis=0)
        rows = [
            [libsvm_decision(centred, flipped(y, i), j, C) for j in range(10)] for i in range(10)
        ]
        # libsvm keeps its kernel in single precision, so its error grows with C.
        clear = np.abs(rows) > 1e-6 + 1e-6 * C * (centred**2).sum(axis=1).max()
        assert np.array_equal(ls.loopc(x, y, C=C)[clear], np.sign(rows)[clear])
        compared.append(clear.mean())
    assert np.mean(compared) > 0.7


@pytest.mark.parametrize("C", COSTS)
@pytest.mark.parametrize("kind", KINDS)
def test_entries_are_those_of_linfa(kind, C):
    # linfa's steps grow with C when the classes overlap.
    x, y = study(kind, seed=7, n=9 if C < 100 else 6)
    assert np.array_equal(ls.loopc(x, y, C=C), ls.loopc(x, y, C=C, engine="linfa"))


def test_any_numbers_give_labels_or_an_input_error():
    accepted = []

    @given(
        x=arrays(np.float64, st.tuples(st.integers(2, 8), st.integers(1, 3))),
        C=st.floats(min_value=5e-324, allow_infinity=False),
        classifier=st.sampled_from(["svm", "knn"]),
    )
    def run(x, C, classifier):
        with suppress(ls.InputError):
            accepted.append(
                (x, ls.loopc(x, np.arange(len(x)) % 2, classifier=classifier, C=C, k=1))
            )

    run()
    assert len(accepted) >= 5
    for x, matrix in accepted:
        assert np.isfinite(x).all()
        assert matrix.shape == (len(x), len(x))


@pytest.mark.parametrize("scale", [1e-100, 1e-6, 1e6, 1e100])
def test_scaling_the_values_against_c_changes_nothing(scale):
    x, y = study("narrow", seed=4, n=30)
    assert np.array_equal(ls.loopc(x * scale, y, C=scale**-2), ls.loopc(x, y))


@pytest.mark.parametrize(("fill", "n"), [(_core.loopc_svm, 1500), (_core.loopc_linfa, 60)])
def test_a_long_run_can_be_interrupted(fill, n):
    x, y = study("narrow", seed=0, n=n)
    asked = []

    def interrupt(done, total):
        asked.append(time.monotonic())
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        fill(x @ x.T, np.where(np.arange(n) % 2, y, -y) * 1.0, 10.0, Runtime(on_progress=interrupt))
    # Either run would take minutes. The allowance is for a busy machine.
    assert time.monotonic() - asked[0] < 5


def test_the_docstring_example_holds():
    outcome = doctest.testmod(perturbation)
    assert outcome.attempted
    assert not outcome.failed
