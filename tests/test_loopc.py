import doctest
import time
import warnings
from functools import partial

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from scipy import sparse
from scipy.spatial.distance import pdist, squareform
from sklearn.neighbors import KNeighborsClassifier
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


@given(
    x=arrays(np.int8, st.tuples(st.integers(2, 7), st.integers(1, 3)), elements=st.integers(-2, 2)),
    positives=st.integers(1, 6),
    C=st.sampled_from(COSTS[:4]),
)
def test_tiny_tied_studies_are_those_of_linfa(x, positives, C):
    y = np.arange(len(x)) < min(positives, len(x) - 1)
    assert np.array_equal(ls.loopc(x, y, C=C), ls.loopc(x, y, C=C, engine="linfa"))


@pytest.mark.parametrize("classifier", ["svm", "knn"])
@pytest.mark.parametrize("kind", ["wide", "narrow", "whole numbers"])
def test_threads_change_nothing(kind, classifier):
    x, y = study(kind, seed=1, n=80)
    one, two = (ls.loopc(x, y, classifier=classifier, n_jobs=n) for n in (1, 2))
    assert np.array_equal(one, two)


def test_a_class_that_is_left_alone_is_predicted():
    assert ls.loopc([[0], [1]], ["a", "b"]).tolist() == [["b", "b"], ["a", "a"]]


def test_a_zero_decision_value_predicts_the_later_class():
    x = [[-1], [0], [1]]
    assert ls.loopc(x, ["a", "a", "b"])[1, 1] == "b"
    assert ls.loopc(x, ["b", "b", "a"])[1, 1] == "b"


@pytest.mark.parametrize("k", [1, 3, 5])
def test_knn_entries_are_those_of_scikit_learn(k):
    x, y = study("narrow", seed=k, n=8)
    matrix = ls.loopc(x, y, classifier="knn", k=k)
    for i, j in np.ndindex(8, 8):
        rest = np.arange(8) != j
        model = KNeighborsClassifier(k).fit(x[rest], flipped(y, i)[rest])
        assert matrix[i, j] == model.predict(x[[j]])[0]


@given(
    x=arrays(np.int64, st.tuples(st.integers(5, 30), st.just(2)), elements=st.integers(0, 3)),
    k=st.integers(1, 4),
    far=st.sampled_from([0, 10**9]),
)
def test_knn_ties_go_to_the_earlier_sample_and_to_the_nearest_vote(x, k, far):
    x[0, 0] += far
    y = np.where(np.arange(len(x)) % 3, 1, -1)
    distances = ((x[:, None] - x) ** 2.0).sum(axis=2) + np.diag(np.full(len(x), np.inf))
    nearest = np.argsort(distances, axis=1, kind="stable")[:, :k]
    votes = np.array([flipped(y, i)[nearest] for i in range(len(x))])
    expected = np.where(votes.sum(axis=2), np.sign(votes.sum(axis=2)), votes[:, :, 0])
    assert np.array_equal(ls.loopc(x, y, classifier="knn", k=k), expected)


def close_calls(kind, genes):
    rng = np.random.default_rng(genes)
    x = rng.standard_normal((90, genes))
    return {
        "plain": x,
        "ties": (x > 2).astype(float),
        "near copies": x[np.arange(90) // 6] + 1e-5 * x,
        "far clusters": x + 1e5 * (np.arange(90) % 2)[:, None],
        "one loud sample": np.vstack([1e4 * x[:1], x[1:]]),
        "one loud gene": np.hstack([1e4 * x[:, :1].round(), x[:, 1:]]),
    }[kind]


@pytest.mark.parametrize("genes", [30, 200, 2500])
@pytest.mark.parametrize(
    "kind", ["plain", "ties", "near copies", "far clusters", "one loud sample", "one loud gene"]
)
def test_neighbours_are_exact_however_their_distances_are_estimated(kind, genes):
    x = close_calls(kind, genes)
    distances = squareform(pdist(x, "sqeuclidean")) + np.diag(np.full(len(x), np.inf))
    order = np.argsort(distances, axis=1, kind="stable")
    for k in [1, 3, 20, 89]:
        assert np.array_equal(_core.nearest_neighbours(x, k, Runtime()), order[:, :k])


@pytest.mark.parametrize("value", [np.nan, -np.nan, np.inf, 1e300])
@pytest.mark.parametrize("call", [ls.svm.fit, partial(ls.loopc, classifier="knn")])
def test_one_unusable_value_among_many_genes_is_refused(call, value):
    x = close_calls("plain", 2500)
    x[7, 2499] = value
    with pytest.raises(ls.InputError, match=r"row 7, column 2499|too large"):
        call(x, np.arange(90) % 2)


def read_only(x):
    x = x.copy()
    x.flags.writeable = False
    return x


def unaligned(x):
    return np.frombuffer(b"\0" + x.tobytes(), offset=1).reshape(x.shape)


LAYOUTS = {
    "float32": lambda x: x.astype(np.float32),
    "integer": lambda x: x.astype(np.int16),
    "big-endian": lambda x: x.astype(">f8"),
    "Fortran": np.asfortranarray,
    "strided": lambda x: np.repeat(x, 2, axis=1)[:, ::2],
    "reversed": lambda x: x[::-1, ::-1].copy()[::-1, ::-1],
    "read-only": read_only,
    "unaligned": unaligned,
    "list": np.ndarray.tolist,
    "frame": pd.DataFrame,
    "nullable frame": lambda x: pd.DataFrame(x).astype("Int64"),
    "sparse": sparse.csr_array,
}


@pytest.mark.parametrize("classifier", ["svm", "knn"])
@pytest.mark.parametrize("layout", LAYOUTS)
def test_every_layout_gives_the_same_matrix(layout, classifier):
    x, y = study("wide", seed=2)
    x = (10 * x).round()
    expected = ls.loopc(read_only(x), y, classifier=classifier)
    assert np.array_equal(ls.loopc(LAYOUTS[layout](x), y, classifier=classifier), expected)


@pytest.mark.parametrize("names", [("normal", "tumour"), (0, 7), (False, True), (0.5, 2.0)])
@pytest.mark.parametrize("container", [list, np.array, pd.Series, pd.Categorical])
def test_predictions_are_in_the_users_labels(names, container):
    x, y = study("narrow", seed=3)
    matrix = ls.loopc(x, container([names[int(sign > 0)] for sign in y]))
    assert matrix.tolist() == np.where(ls.loopc(x, y) > 0, names[1], names[0]).tolist()


X, Y = study("wide", seed=0)


def with_cell(value):
    x = X.astype(type(value) if isinstance(value, float) else object)
    x[2, 5] = value
    return x


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ({"X": with_cell(np.nan)}, "NaN at row 2, column 5"),
        ({"X": with_cell(np.inf), "classifier": "knn"}, "inf at row 2, column 5"),
        ({"X": with_cell("high")}, "real numbers"),
        ({"X": X + 1j}, "real numbers"),
        ({"X": [[1, 2], [3]]}, "real numbers"),
        ({"X": np.ma.masked_greater(X, 1)}, "masked"),
        ({"X": X[0]}, "samples x genes"),
        ({"X": X[:, :0]}, "samples x genes"),
        ({"X": X * 1e300}, "too large"),
        ({"X": X * 1e-300, "classifier": "knn"}, "too small"),
        ({"X": X[:, :1] * 1e9}, "scale the genes or lower C"),
        ({"X": np.zeros((5001, 1)), "y": np.arange(5001) % 2}, "at most 5,000 samples"),
        ({"X": np.zeros((301, 1)), "y": np.arange(301) % 2, "engine": "linfa"}, "at most 300"),
        ({"y": np.ones(10)}, "one class"),
        ({"y": np.arange(10) % 3}, "3 classes"),
        ({"y": Y[:-1]}, "10 samples .* 9 labels"),
        ({"y": Y[:, None]}, "one-dimensional"),
        ({"y": ["a"] * 9 + [np.nan]}, "position 9 is missing"),
        ({"y": ["a"] * 9 + [1]}, "mix types"),
        *[({"C": C}, "C must be") for C in (0, -1, np.nan, np.inf, 10**400, "1", None, True)],
        *[({"classifier": "knn", "k": k}, "k must be") for k in (0, -1, 2.5, 10, 10**30, None)],
        ({"classifier": "tree"}, "svm or knn"),
        ({"engine": "libsvm"}, "native or linfa"),
        ({"classifier": "knn", "engine": "linfa"}, "SVMs only"),
        ({"n_jobs": 0}, "threads"),
    ],
)
def test_bad_input_is_refused_with_its_cause(arguments, cause):
    with pytest.raises(ls.InputError, match=cause):
        ls.loopc(**{"X": X, "y": Y, **arguments})


@given(
    x=arrays(np.float64, st.tuples(st.integers(2, 8), st.integers(1, 3))),
    C=st.floats(min_value=5e-324, allow_infinity=False),
    classifier=st.sampled_from(["svm", "knn"]),
)
def test_any_numbers_give_labels_or_an_input_error(x, C, classifier):
    try:
        matrix = ls.loopc(x, np.arange(len(x)) % 2, classifier=classifier, C=C, k=1)
    except ls.InputError:
        return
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
