import pickle

import numpy as np
import pytest
from sklearn.svm import SVC

from labelsift import InputError, svm


def study(n, genes, seed=0):
    rng = np.random.default_rng(seed)
    y = np.where(rng.random(n) < 0.4, "tumour", "normal")
    return rng.standard_normal((n, genes)) + 0.5 * (y == "tumour")[:, None] + 3, y


@pytest.mark.parametrize("C", [0.001, 0.1, 10.0])
@pytest.mark.parametrize("shape", [(30, 300), (60, 2500), (80, 4), (150, 40)])
def test_the_fit_is_that_of_scikit_learn(shape, C):
    x, y = study(*shape)
    model, reference = svm.fit(x, y, C=C), SVC(kernel="linear", C=C, tol=1e-8).fit(x, y)
    assert model.converged
    np.testing.assert_allclose(model.weights, reference.coef_[0], atol=2e-3)
    np.testing.assert_allclose(
        model.decision_function(x), reference.decision_function(x), atol=1e-2
    )
    assert np.array_equal(model.predict(x), reference.predict(x))


@pytest.mark.parametrize("scale", [1.0, 1e3])
def test_the_duality_gap_closes_where_pair_steps_alone_would_crawl(scale):
    x, y = study(200, 5)
    model = svm.fit(x * scale, y, C=1000)
    margins = np.where(y == "tumour", 1, -1) * model.decision_function(x * scale)
    half_norm = model.weights @ model.weights / 2
    primal = half_norm + 1000 * np.maximum(1 - margins, 0).sum()
    assert model.converged
    assert model.steps < 5000
    assert primal == pytest.approx(np.abs(model.duals).sum() - half_norm, rel=1e-4)


def test_a_fit_that_rounding_defeats_says_so():
    x, y = study(60, 2)
    assert not svm.fit(x * 1e9, y).converged


@pytest.mark.parametrize("shape", [(25, 200), (40, 3)])
def test_leave_one_out_gives_the_values_of_refits(shape):
    x, y = study(*shape)
    refits = [svm.fit(np.delete(x, j, 0), np.delete(y, j)) for j in range(len(y))]
    expected = [model.decision_function(x[[j]])[0] for j, model in enumerate(refits)]
    np.testing.assert_allclose(svm.leave_one_out(x, y), expected, atol=1e-7)


def test_a_model_pickles():
    x, y = study(20, 5)
    model = svm.fit(x, y)
    assert np.array_equal(pickle.loads(pickle.dumps(model)).predict(x), model.predict(x))


@pytest.mark.parametrize("call", [svm.fit, svm.leave_one_out])
def test_bad_input_is_refused_with_its_cause(call):
    x, y = study(20, 5)
    with pytest.raises(InputError, match="C must be"):
        call(x, y, C=0)
    with pytest.raises(InputError, match="one class"):
        call(x, ["a"] * 20)
    with pytest.raises(InputError, match="NaN at row 0"):
        call(x * np.nan, y)
    with pytest.raises(InputError, match="at most 10,000 samples"):
        call(np.zeros((10_001, 1)), np.arange(10_001) % 2)


def test_new_samples_need_the_same_genes():
    x, y = study(20, 5)
    with pytest.raises(InputError, match="5 genes, but X has 4"):
        svm.fit(x, y).predict(x[:, :4])
