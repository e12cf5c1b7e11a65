"""Samples that hold another's material, and poor replicates."""

import numpy as np
import pytest
from studies import filled, public

import labelsift as ls
from labelsift import synthetic


def clear(sizes, seed=0):
    study = synthetic.realistic(sizes, 3000, signal=2.5, informative_share=0.15, seed=seed)
    return study.values / study.values.sum(axis=1, keepdims=True) * 1e6, study.labels


@pytest.mark.parametrize("share", [0.2, 0.35, 0.5])
@pytest.mark.parametrize("sizes", [[6, 6], [4, 4, 4], [20, 20]])
def test_a_mixture_is_given_its_share_on_the_linear_scale(share, sizes):
    x, y = clear(sizes)
    x[0] = (1 - share) * x[0] + share * x[-1]
    result = ls.detect(x, y)
    assert filled(result, "mixed_share") == {0: pytest.approx(share, abs=0.1)}
    assert result.table["mixed_with"][0] in (y[-1], len(y) - 1)
    assert (result.status, result.suspects) == ("review", [])


def test_clean_studies_and_a_middle_dose_are_no_mixtures():
    for seed in range(5):
        x, y = clear([8, 8], seed)
        assert ls.detect(x, y).status == "pass"
        x[:4] = np.sqrt(x[:4] * x[8:].mean(axis=0))
        assert filled(ls.detect(x, np.where(np.arange(16) < 4, 2, y)), "mixed_share") == {}


def test_a_mixture_with_a_specimen_that_the_study_lacks_names_its_group():
    x, y = clear([6, 7])
    x[0] = 0.7 * x[0] + 0.3 * x[-1]
    result = ls.detect(x[:-1], y[:-1])
    assert filled(result, "mixed_with") == {0: y[-1]}
    assert result.table["mixed_share"][0] == pytest.approx(0.3, abs=0.1)


def test_a_mixture_that_is_mostly_foreign_is_not_relabelled():
    x, y = clear([12, 12])
    x[0] = 0.35 * x[0] + 0.65 * x[-1]
    result = ls.detect(x, y)
    assert (result.status, result.repairs, result.table["verdict"][0]) == (
        "review",
        (),
        "ambiguous",
    )


def test_a_few_genes_far_too_high_in_one_replicate_need_a_look():
    x, y = clear([4, 4])
    bright = np.argsort(x.min(axis=0) / x.max(axis=0) * (x.mean(axis=0) > 300))[-12:]
    x[2, bright] *= 20
    (flag,) = ls.detect(x, y).flags
    assert (flag.row, flag.kind) == (2, "foreign genes")
    assert set(flag.genes[:12]) == set(map(str, bright))


def test_a_library_that_is_far_from_its_replicates_is_an_outlier():
    x, y = clear([24, 24])
    x[5] *= np.random.default_rng(0).lognormal(0, 0.7, x.shape[1])
    result = ls.detect(x, y)
    assert (result.status, np.flatnonzero(result.table["verdict"] == "outlier").tolist()) == (
        "review",
        [5],
    )


@pytest.mark.parametrize(("mixed", "pure"), ["CA", "DB"])
def test_a_real_titration_comes_out_at_about_a_quarter(data, mixed, pure):
    values, sheet = public(data.parent / "studies" / "seqc_mixtures")
    kinds = sheet["mixture"]
    kept = [*kinds.index[kinds.isin(["A", "B"])], kinds.index[kinds == mixed][0]]
    result = ls.detect(values.loc[kept], kinds[kept].replace(mixed, pure))
    assert filled(result, "mixed_share") == {kept[-1]: pytest.approx(0.25, abs=0.08)}
