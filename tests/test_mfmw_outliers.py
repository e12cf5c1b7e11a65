"""Gene selection, the outer leave-one-out and the removal, against the plain version."""

import numpy as np
import pytest
from mfmw_reference import PlainMFMW

from labelsift import InputError, mfmw, synthetic
from labelsift.mfmw import MAX_SAMPLES
from labelsift.runtime._threads import Runtime

DEFAULT = ("weighted-voting", "knn", "svm")


def both(**settings):
    return mfmw.Settings(**settings), PlainMFMW(**settings, tol=1e-8)


@pytest.mark.parametrize(
    "settings",
    [
        {},
        {"k": 5, "C": 0.1},
        {"k": 1, "C": 10.0},
        {"wrappers": ("weighted-voting", "knn")},
        {"wrappers": ("svm", "naive-bayes")},
        {"wrappers": (*DEFAULT, "naive-bayes")},
        {"min_genes": 1, "min_strength": 0},
        {"min_genes": 3, "min_strength": 0.9},
        {"variant": "union"},
    ],
)
@pytest.mark.parametrize("seed", range(4))
def test_selection_agrees_gene_for_gene(settings, seed):
    study = synthetic.malossini(samples=17 + 3 * seed, genes=60, separation=2, flips=2, seed=seed)
    ours, plain = both(genes_per_filter=8, **settings)
    x, y = study.values, study.labels
    selection = mfmw.select_genes(x, y, ours)
    assert mfmw.shortlist(x, y, ours).tolist() == plain.shortlist(x, y)
    assert selection.genes == plain.select(x, y)
    last = selection.levels[-1]
    assert (last.wrong + last.undecided, last.wrong) == plain.counts(x[:, selection.genes], y)
    assert len(selection.genes) >= ours.min_genes


def folds_of(one_pass):
    votes = np.where(one_pass.errors, -1, 1) * ~one_pass.abstained
    folds = zip(one_pass.genes, votes.tolist(), strict=True)
    return dict(zip(one_pass.samples, folds, strict=True))


@pytest.mark.parametrize(
    ("seed", "settings"), [(0, {}), (1, {"min_genes": 2}), (2, {"variant": "union"})]
)
def test_every_fold_of_every_pass_agrees(seed, settings):
    study = synthetic.malossini(samples=16, genes=30, informative=6, flips=1, seed=seed)
    ours, plain = both(genes_per_filter=7, **settings)
    removal = mfmw.remove_outliers(study.values, study.labels, ours)
    passes = [folds_of(each) for each in removal.passes]
    assert len(passes) > 1
    assert passes == plain.remove_outliers(study.values, study.labels)


@pytest.mark.parametrize("sample", [0, 7, 19])
def test_the_held_out_sample_has_no_say_in_its_genes(sample):
    study = synthetic.malossini(samples=20, genes=400, separation=2, seed=sample)
    x, y, settings = study.values, study.labels, mfmw.Settings(genes_per_filter=10)
    genes = mfmw.select_genes(np.delete(x, sample, 0), np.delete(y, sample), settings).genes
    rng = np.random.default_rng(0)
    others = set()
    for loudness, sign in [(1, 1), (1, -1), (5, 1), (1e3, -1)]:
        x[sample], y[sample] = loudness * rng.standard_normal(400), sign
        folds = mfmw.leave_one_out(x, y, settings).genes
        assert folds[sample] == genes
        others.add(str(folds))
    assert len(others) > 1, "the changes must be large enough to move the other folds"


def test_removal_that_would_empty_a_class_stops():
    x = np.array([0, 1, 2.1, 3.3, 4.6, 6, 7.5, 9.1, 10.8, 12.6])[:, None]
    y = [0, 1, 0, 0, 0, 0, 0, 0, 1, 0]
    removal = mfmw.remove_outliers(x, y)
    assert removal.stopped_early
    assert removal.passes[-1].outliers == [1, 8]
    assert removal.outliers == []


def test_a_sample_on_which_the_genes_are_split_is_neither_right_nor_an_outlier():
    y = np.arange(20) % 2
    x = 10.0 * y[:, None] + np.random.default_rng(0).standard_normal((20, 9))
    x[0, :6] += 10
    careful, bold = (mfmw.Settings(min_genes=9, min_strength=share) for share in (0.5, 0))
    found = mfmw.leave_one_out(x, y, careful)
    assert np.argwhere(found.abstained).tolist() == [[0, 0]]
    assert (found.outliers, found.accuracy) == ([], 0.95)
    assert mfmw.leave_one_out(x, y, bold).outliers == [0]


def test_a_class_of_one_is_refused():
    with pytest.raises(InputError, match="at least 2 samples"):
        mfmw.leave_one_out(np.eye(4), [0, 0, 0, 1])


def test_a_clear_gene_is_stable_and_the_flip_is_removed():
    x, y = np.random.default_rng(0).standard_normal((24, 50)), np.arange(24) % 2
    x[:, 17] += 20 * y
    y[5] = 0
    removal = mfmw.remove_outliers(x, y, mfmw.Settings(genes_per_filter=1))
    assert (removal.outliers, removal.stable_genes, removal.accuracy) == ([5], [17], 1.0)
    assert not removal.stopped_early


def test_frequency_of_occurrence():
    frequencies = mfmw.frequency_of_occurrence([["a", "b", "b"], ["b"], ["c", "b"], ["c"]])
    assert list(frequencies.items()) == [("b", 0.75), ("c", 0.5), ("a", 0.25)]


def test_a_run_of_hours_says_so_and_one_past_the_limit_is_refused():
    with pytest.warns(RuntimeWarning, match="may take hours"):
        mfmw.Settings(genes_per_filter=1000)._warn_if_long((900, 20_000), Runtime(2), passes=3)
    with pytest.raises(InputError, match="at most 900 samples"):
        mfmw.remove_outliers(np.zeros((MAX_SAMPLES + 1, 2)), np.arange(MAX_SAMPLES + 1) % 2)


def test_a_long_run_reports_its_folds_and_can_be_interrupted():
    study, heard = synthetic.malossini(samples=200, genes=500, separation=0.5), []

    def listen(done, total):
        heard.append((done, total))
        if done:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        mfmw.Settings()._remove(study.values, study.labels * 1.0, Runtime(1, listen))
    done, total = heard[-1]
    assert 0 < done < total == 200
