"""Seeded bounds on how often the default detector is right, and on what it says of its chances."""

import numpy as np
import pytest
from studies import exchanged, public

import labelsift as ls
from labelsift import synthetic

#: From a split that hardly shows to one that cannot be missed.
SIGNALS = (0.4, 0.6, 0.8, 1.0, 1.4)


IN_TWOS = pytest.mark.xfail(strict=True, reason="among 24 groups of two, 8 of these 10 are found")


def check(values, labels, **options):
    return ls.detect(values, labels, n_jobs=1, **options)


@pytest.mark.parametrize(
    ("groups", "size"),
    [(2, 3), (2, 5), (7, 3), (24, 3), (8, 2), pytest.param(24, 2, marks=IN_TWOS), (12, 5)],
)
def test_a_clear_exchange_is_found_in_any_design(groups, size):
    found = 0
    for seed in range(10):
        study = synthetic.realistic([size] * groups, 1000, signal=2.5, swaps=1, seed=seed)
        named = set(check(study.values, study.labels).suspects)
        # With two in a group, exchanging their partners explains the data as well.
        partners = np.flatnonzero(np.isin(study.labels, study.labels[study.mislabelled]))
        found += (
            set(study.mislabelled) <= named <= set(partners if size == 2 else study.mislabelled)
        )
    assert found >= 9


@pytest.mark.parametrize(("groups", "size"), [(6, 3), (24, 3), (24, 2)])
def test_groups_that_do_not_differ_raise_no_alarm(groups, size):
    same, alarms = groups // 2, 0
    for seed in range(20):
        study = synthetic.realistic([same * size] + [size] * same, 1000, signal=2, seed=seed)
        labels = np.where(study.labels == 0, np.arange(groups * size) % same, study.labels + same)
        alarms += bool(check(study.values, labels).suspects)
    assert alarms <= 1


def test_two_exchanges_in_sixteen_samples_are_both_found():
    studies = [synthetic.realistic(16, 1000, signal=2, swaps=2, seed=seed) for seed in range(10)]
    assert (
        sum(check(each.values, each.labels).suspects == each.mislabelled for each in studies) >= 9
    )


def test_nothing_jumps_when_a_sample_is_added():
    study = synthetic.realistic(140, 1000, signal=1.5)
    order = np.arange(140).reshape(2, -1).T.ravel()
    values, labels = study.values[order], exchanged(study.labels[order], (0, 1))
    for size in [*range(10, 24), *range(62, 68), *range(94, 100), *range(126, 132)]:
        result = check(values[:size], labels[:size])
        assert result.suspects == [0, 1]
        assert result.table["probability"][0] > 0.9


@pytest.mark.parametrize("size", [8, 16, 40])
def test_a_stated_probability_does_not_overstate(size):
    """One study in ten has an exchange."""
    stated, wrong, weights = [], [], []
    for seed in range(60):
        study = synthetic.realistic(size, 600, signal=SIGNALS[seed % 5], swaps=1, seed=seed)
        for labels, weight in ((study.true_labels, 0.9), (study.labels, 0.1)):
            stated += check(study.values, labels).table["probability"].fillna(0).tolist()
            wrong += (labels != study.true_labels).tolist()
            weights += [weight] * size
    stated, wrong, weights = map(np.array, (stated, wrong, weights))
    for part, below in ((stated < 0.1, 0.02), (stated > 0.5, 0.2)):
        excess = np.average((stated - wrong)[part], weights=weights[part])
        assert -below < excess < 0.1


@pytest.mark.parametrize("size", [10, 30])
@pytest.mark.parametrize("signal", SIGNALS)
def test_the_caught_share_is_the_share_that_is_caught(size, signal):
    study, rng = synthetic.realistic(size, 600, signal=signal, seed=1), np.random.default_rng(0)
    pairs = rng.integers(size // 2, size=(40, 2)) + np.array([0, size // 2])
    caught = np.mean(
        [
            set(pair) <= set(check(study.values, exchanged(study.labels, pair)).suspects)
            for pair in pairs
        ]
    )
    assert -0.25 < check(study.values, study.labels).caught_share - caught < 0.15


def test_the_caught_share_allows_for_what_an_exchange_hides_among_few_pairs(data):
    values, sheet = public(data.parent / "corpus" / "gse22780_pancreas_pairs")
    rng, caught = np.random.default_rng(0), []
    for pair in (rng.choice(len(sheet), 2, replace=False) for _ in range(40)):
        group, block = (exchanged(sheet[name], pair) for name in ("Group", "Block"))
        caught.append(set(sheet.index[pair]) <= set(check(values, group, subject=block).suspects))
    stated = check(values, sheet["Group"], subject=sheet["Block"]).caught_share
    assert -0.25 < stated - np.mean(caught) < 0.15


def test_a_true_batch_costs_nothing_and_a_confounded_one_is_said():
    mistakes = np.zeros(2)
    for seed in range(10):
        study = synthetic.realistic(36, 800, signal=0.9, batches=3, swaps=1, seed=seed)
        for at, batch in enumerate((None, study.batches)):
            mistakes[at] += len(
                set(check(study.values, study.labels, batch=batch).suspects)
                ^ set(study.mislabelled)
            )
    assert mistakes[1] <= mistakes[0] < 20
    clear = synthetic.realistic(36, 800, signal=2)
    assert "confounded" in check(clear.values, clear.labels, batch=clear.labels).summary()
