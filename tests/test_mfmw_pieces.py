"""The filters, the wrappers and the L1-norm SVM, each against SciPy or scikit-learn."""

import mfmw_reference as reference
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import mannwhitneyu, ttest_ind
from sklearn.neighbors import KNeighborsClassifier

from labelsift import InputError, mfmw

FILTERS = [mfmw.snr, mfmw.t_statistic, mfmw.auc]
WRAPPERS = [mfmw.weighted_voting, mfmw.knn, mfmw.svm, mfmw.naive_bayes]
TWO_CLASS_FUNCTIONS = [
    *FILTERS,
    mfmw.shortlist,
    mfmw.l1_svm,
    mfmw.select_genes,
    mfmw.leave_one_out,
    mfmw.remove_outliers,
]


def study(samples, genes, seed=0, shift=1.0):
    rng = np.random.default_rng(seed)
    y = rng.permutation(np.where(np.arange(samples) < 0.4 * samples, 1, -1))
    return rng.standard_normal((samples, genes)) + shift * y[:, None] * rng.random(genes), y


@pytest.mark.parametrize(("samples", "genes"), [(5, 3), (30, 1100), (211, 37), (130, 8200)])
def test_filters_agree_with_scipy(samples, genes):
    x, y = study(samples, genes)
    np.testing.assert_allclose(mfmw.snr(x, y), reference.snr(x, y), atol=1e-12)
    welch = ttest_ind(x[y > 0], x[y < 0], equal_var=False).statistic
    np.testing.assert_allclose(mfmw.t_statistic(x, y), welch, atol=1e-11)
    tied = x.round()
    u = mannwhitneyu(tied[y > 0], tied[y < 0], method="asymptotic").statistic
    assert np.array_equal(mfmw.auc(tied, y), u / ((y > 0).sum() * (y < 0).sum()))


def test_constant_genes_score_nothing_and_noiseless_ones_most():
    x, y = study(9, 4)
    x[:, 0], x[:, 1] = 0.1, 0.3 * y
    for scores, neutral in zip([each(x, y) for each in FILTERS], [0, 0, 0.5], strict=True):
        assert scores[0] == neutral
        assert np.isfinite(scores).all()
        assert scores.argmax() == 1
    for wrapper in WRAPPERS:
        assert np.array_equal(wrapper(x[:, :2], y, x[:, :2]), y)


def test_a_large_offset_costs_the_filters_no_digits():
    x, y = study(20, 10)
    np.testing.assert_allclose(mfmw.snr(x + 1e8, y), mfmw.snr(x, y), atol=1e-6)


@pytest.mark.parametrize("score", FILTERS)
def test_every_layout_and_label_type_gives_the_same_scores(score):
    x, y = study(12, 40)
    x = (10 * x).round()
    frozen = x.copy()
    frozen.flags.writeable = False
    forms = [np.asfortranarray(x), x.repeat(2, 1)[:, ::2], x.astype(int), x.astype("f4"), frozen]
    for form in forms:
        assert np.array_equal(score(form, np.where(y > 0, "tumour", "normal")), score(x, y))
    assert np.array_equal(score(x[:, ::-1], y), score(x, y)[::-1])
    assert np.array_equal(score(np.asfortranarray(x)[:, :1], y), score(x, y)[:1])


def test_the_shortlist_is_two_sided_and_prefers_the_earlier_of_equal_genes():
    x, y = study(20, 6, shift=0)
    x[:, 2] -= 9 * y
    x[:, 4] = x[:, 2]
    assert mfmw.shortlist(x, y, mfmw.Settings(genes_per_filter=1)).tolist() == [2]
    assert mfmw.shortlist(x, y).tolist() == list(range(6))


@pytest.mark.parametrize("seed", range(5))
def test_wrappers_agree_with_scikit_learn(seed):
    (x, y), (new, _) = study(25, 4, seed, 0.5), study(40, 4, seed + 9, 0.5)
    plain = reference.PlainMFMW(min_strength=0, tol=1e-8)
    for wrapper, name in zip(WRAPPERS, mfmw.WRAPPERS, strict=True):
        assert np.array_equal(wrapper(x, y, new), plain.predict(name, x, y, new)), name
    assert np.array_equal(mfmw.knn(x, y, new, k=7), KNeighborsClassifier(7).fit(x, y).predict(new))


def test_knn_takes_the_earlier_of_equally_near_samples_and_returns_the_users_labels():
    assert mfmw.knn([[1], [-1]], ["b", "a"], [[0]], k=1).tolist() == ["b"]
    assert mfmw.knn([[1], [-1]], ["a", "b"], [[0]], k=1).tolist() == ["a"]


@given(
    samples=st.integers(3, 40),
    genes=st.integers(1, 60),
    seed=st.integers(0, 10**6),
    C=st.sampled_from([0.001, 0.1, 1, 1000]),
    kind=st.sampled_from(["plain", "whole", "duplicates", "intensities"]),
)
def test_the_l1_svm_reaches_the_optimum_of_linprog(samples, genes, seed, C, kind):
    x, y = study(samples, genes, seed, 0.4)
    x = {
        "plain": x,
        "whole": x.round(),
        "duplicates": x[np.arange(samples) // 2][:, np.arange(genes) // 2],
        "intensities": np.exp(x + np.linspace(0, 6, genes)),
    }[kind]
    fit = mfmw.l1_svm(x, y, C=C)
    weights, objective = reference.l1_svm(x, y, C)
    hinge = np.maximum(0, 1 - y * (x @ fit.weights + fit.bias)).sum()
    assert fit.converged
    assert fit.objective == pytest.approx(objective, rel=1e-5)
    assert np.abs(fit.weights).sum() + C * hinge == pytest.approx(fit.objective, rel=1e-6)
    if kind == "plain":
        np.testing.assert_allclose(fit.weights, weights, atol=1e-6)
        assert np.array_equal(fit.weights != 0, np.abs(weights) > 1e-9)


@pytest.mark.parametrize("function", TWO_CLASS_FUNCTIONS)
def test_bad_input_is_refused_with_its_cause(function):
    x, y = study(10, 5)
    with pytest.raises(InputError, match="one class"):
        function(x, np.ones(10))
    with pytest.raises(InputError, match="9 labels"):
        function(x, y[1:])
    for value in (np.nan, np.inf):
        x[3, 2] = value
        with pytest.raises(InputError, match="row 3, column 2"):
            function(x, y)


@pytest.mark.parametrize("scale", [1e300, 1e-300])
def test_extreme_values_give_the_right_result_or_a_reason(scale):
    x, y = study(10, 5)
    assert np.array_equal(mfmw.auc(x * scale, y), mfmw.auc(x, y))
    assert np.isfinite(mfmw.l1_svm(x * scale, y).weights).all()
    for function in (mfmw.snr, mfmw.remove_outliers, lambda x, y: mfmw.knn(x, y, x)):
        with pytest.raises(InputError, match="rescale"):
            function(x * scale, y)


@pytest.mark.parametrize(
    ("setting", "value"),
    [
        *[("k", 2), ("k", 0), ("C", 0), ("genes_per_filter", 1.5), ("min_genes", 0)],
        *[("min_strength", each) for each in (-0.1, 1.1, np.nan, "0.5", True)],
        *[("filters", ()), ("wrappers", "nn"), ("variant", "all"), ("variant", ["union"])],
    ],
)
def test_bad_settings_are_refused_by_name(setting, value):
    with pytest.raises(InputError, match=f"^{setting} must"):
        mfmw.Settings(**{setting: value})


def test_new_samples_need_the_training_genes():
    x, y = study(10, 5)
    with pytest.raises(InputError, match="5 genes but the new ones have 4"):
        mfmw.decision_values(x, y, x[:, :4])
