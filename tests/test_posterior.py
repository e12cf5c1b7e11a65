from contextlib import suppress

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from studies import exchanged

import labelsift as ls
from labelsift import synthetic


def gaussian(sizes, *, shift=2.0, informative=40, genes=500, seed=0):
    rng = np.random.default_rng(seed)
    labels = np.repeat(np.arange(len(sizes)), sizes)
    effects = rng.normal(0, shift, (len(sizes), genes)) * (np.arange(genes) < informative)
    return rng.normal(size=(len(labels), genes)) + effects[labels], labels


def read(data, name):
    folder = data / name
    return ls.read_study(folder / "expression.tsv.gz", folder / "samples.tsv", label="label")


@pytest.mark.parametrize("sizes", [(3, 3), (6, 6), (4, 4, 4), (15, 15), (90, 10), (8,) * 10])
def test_a_swap_is_found_with_its_partner_and_a_clean_study_is_left_alone(sizes):
    x, truth = gaussian(sizes)
    assert ls.detect(x, truth).suspects == []
    last = len(truth) - 1
    table = ls.detect(x, exchanged(truth, (0, last))).table
    found = table[table["verdict"] == "mislabelled"]
    assert list(found.index) == [0, last]
    assert list(found["suggested_label"]) == [truth[0], truth[last]]
    assert list(found["swap_partner"]) == [last, 0]
    assert (found["position"] > 0.5).all()
    assert set(table["score"].nlargest(2).index) == {0, last}


def test_no_partner_is_named_when_several_could_be():
    x, truth = gaussian((20, 20))
    result = ls.detect(x, exchanged(truth, (0, 39), (1, 38)))
    assert result.suspects == [0, 1, 38, 39]
    assert result.table["swap_partner"].isna().all()


def test_subjects_tell_which_swaps_belong_together():
    x, truth = gaussian((20, 20))
    table = ls.detect(x, exchanged(truth, (0, 20), (1, 21)), subject=np.arange(40) % 20).table
    assert table["swap_partner"].dropna().to_dict() == {0: 20, 1: 21, 20: 0, 21: 1}


def test_pairing_reveals_a_swap_that_the_subjects_own_differences_hide():
    rng = np.random.default_rng(0)
    x, truth = gaussian((14, 14), shift=0.7, informative=200)
    subjects = np.arange(28) % 14
    x += rng.normal(0, 8, (14, x.shape[1]))[subjects]
    labels = exchanged(truth, (0, 14))
    assert ls.detect(x, labels, subject=subjects, scale="log").suspects == [0, 14]


def test_the_columns_are_there_when_a_whole_class_is_empty():
    study = synthetic.realistic([4, 4], 300)
    table = ls.detect(study.values * (study.labels == 0)[:, None], study.labels).table
    assert set(table["verdict"]) == {"unassessed"}
    assert table[["probability", "position", "swap_partner"]].isna().all(axis=None)


def test_a_lone_error_is_found_in_a_small_paired_study():
    x, labels = gaussian((6, 6))
    labels[0] = 1
    assert ls.detect(x, labels, subject=np.arange(12) % 6).suspects == [0]


@pytest.mark.parametrize("split", [0, 3])
def test_meaningless_labels_accuse_nobody_and_say_why(split):
    silent = 0
    for seed in range(40):
        x, groups = gaussian((15, 15), shift=split, seed=seed)
        result = ls.detect(x, np.random.default_rng(seed + 100).permutation(groups))
        if not result.assessments[0].informative:
            assert set(result.table["verdict"]) == {"unassessed"}
            # A strong split that cuts across the label is worth a look.
            assert result.status in (("review", "unchecked") if split else ("unchecked",))
            silent += 1
    assert silent >= 37


def test_a_label_that_only_groups_subjects_is_not_called_predictable():
    subjects, informative = np.arange(36) // 3, 0
    for seed in range(10):
        rng = np.random.default_rng(seed)
        factors = rng.normal(size=(12, 4)) @ rng.normal(size=(4, 300))
        x = (factors + rng.normal(size=(12, 300)))[subjects] + rng.normal(0, 1.5, (36, 300))
        result = ls.detect(x, subjects % 2, subject=subjects)
        informative += result.assessments[0].informative
        assert result.suspects == []
    assert informative <= 1


def test_a_third_of_the_labels_wrong_are_named_and_not_mended_unasked():
    x, truth = gaussian((100, 100))
    labels = np.where(np.random.default_rng(0).permutation(200) < 70, 1 - truth, truth)
    for rate in (None, 0.33):
        result = ls.detect(x, labels, expected_error_rate=rate)
        assert result.suspects == list(np.flatnonzero(labels != truth))
        assert not any(repair.is_safe for repair in result.repairs)


A_THIRD = pytest.mark.xfail(
    strict=True, reason="a third of 30 labels wrong, in five genes, is sometimes missed whole"
)


@pytest.mark.parametrize(
    ("flips", "rate"), [(4, None), (6, None), pytest.param(10, 0.33, marks=A_THIRD)]
)
def test_leungs_synthetic_flips_are_found(flips, rate):
    mistakes = 0
    for seed in range(8):
        study = synthetic.leung(flips=flips, seed=seed)
        found = ls.detect(study.values, study.labels, expected_error_rate=rate).suspects
        mistakes += len(set(found) ^ set(study.mislabelled))
    assert mistakes <= 2


def test_position_shows_how_far_a_sample_lies_towards_the_other_class():
    x, labels = gaussian((30, 30))
    x[0] = 0.75 * x[0] + 0.25 * x[-1]
    positions = ls.detect(x, exchanged(labels, (1, 58))).table["position"]
    np.testing.assert_allclose(positions[[2, 1]], [0, 1], atol=0.2)
    assert 0.1 < positions[0] < 0.4


def test_a_batch_aligned_with_the_class_neither_hides_nor_invents_errors():
    x, truth = gaussian((40, 40), shift=1)
    batch = np.where(np.arange(80) % 5 == 0, 1 - truth, truth)
    rng = np.random.default_rng(1)
    x += rng.normal(20, 3, x.shape[1]) + np.outer(batch, rng.normal(0, 2, x.shape[1]))
    result = ls.detect(x, exchanged(truth, (1, 41)), batch=batch)
    assert sorted(each.row for each in result.flags) == result.suspects == [1, 41]


@pytest.mark.parametrize("size", [4, 20])
def test_a_split_that_the_batch_explains_accuses_nobody(size):
    x, batch = gaussian((size, size))
    labels = exchanged(batch, (0, -1))
    assert len(ls.detect(x, labels).suspects) == 2
    assert ls.detect(x, labels, batch=batch).suspects == []


@pytest.mark.parametrize("sizes", [[4, 5], [20, 25, 15]])
def test_threads_order_and_names_change_nothing(sizes):
    study = synthetic.realistic(sizes, 1500, signal=0.6, flips=sum(sizes) // 8, seed=3)
    x, labels = pd.DataFrame(study.values), pd.Series(study.labels)
    table = ls.detect(x, labels, n_jobs=1).table
    pd.testing.assert_frame_equal(table, ls.detect(x, labels, n_jobs=2).table, check_exact=True)
    shuffled = x.sample(frac=1, random_state=0).sample(frac=1, axis=1, random_state=1)
    renamed = labels[shuffled.index].map({0: "z", 1: "a", 2: "m"})
    other = ls.detect(shuffled, renamed).table.loc[x.index]
    assert list(other["verdict"]) == list(table["verdict"])
    np.testing.assert_allclose(other["probability"], table["probability"], atol=0.01)


def test_any_small_design_gives_verdicts_or_an_input_error():
    accepted = []

    @given(st.data())
    def run(drawn):
        samples, genes = drawn.draw(st.integers(2, 30)), drawn.draw(st.integers(1, 12))
        rng = np.random.default_rng(drawn.draw(st.integers(0, 2**32)))
        x = rng.normal(size=(samples, genes)).round(drawn.draw(st.sampled_from([0, 6])))
        codes = st.integers(1, samples).map(lambda levels: rng.integers(0, levels, samples))
        labels = rng.integers(0, drawn.draw(st.integers(2, 4)), samples)
        x[:, 0] += labels * drawn.draw(st.sampled_from([0, 10]))
        design = {name: drawn.draw(st.none() | codes) for name in ("batch", "subject")}
        with suppress(ls.InputError):
            accepted.append(ls.detect(x, labels, **design).table)

    run()
    assert len(accepted) >= 25
    table = pd.concat(accepted, ignore_index=True)
    assert (
        table.loc[table["verdict"].isin(["ok", "mislabelled"]), "probability"].between(0, 1).all()
    )
    assert (table.loc[table["probability"] > 0.5, "verdict"] == "mislabelled").all()
    assert table.loc[table["verdict"] == "unassessed", "probability"].isna().all()
    assert (table.loc[table["verdict"] != "ok", "reason"] != "").all()


@pytest.mark.parametrize(("name", "first"), [("leukemia", "66"), ("hapmap_sex", "NA12892")])
def test_the_known_doubtful_sample_ranks_first(data, name, first):
    assert ls.detect(read(data, name)).table["score"].idxmax() == first


@pytest.mark.parametrize("name", ["srbct", "hapmap_sex", "tb_infection"])
def test_planted_errors_in_a_public_study_are_found(data, name):
    study = read(data, name)
    truth = pd.factorize(study.labels)[0]
    labels = synthetic.mislabel(truth, flips=6, seed=1)
    found = set(ls.detect(study.expression, labels).suspects) - {"NA12892"}
    assert len(found ^ set(study.samples[labels != truth])) <= 1


def test_a_class_that_another_factor_splits_is_not_accused(data):
    series = data / "formats" / "GSE285754_series_matrix.txt.gz"
    assert ls.detect(ls.read_study(series, label="ev treatment")).suspects == []


def test_a_block_of_errors_in_one_class_is_named():
    x, truth = gaussian((100, 60, 30))
    labels = np.where(np.arange(190) < 18, 2, truth)
    assert ls.detect(x, labels).suspects == list(range(18))


@pytest.mark.parametrize("swaps", [3, 150])
def test_more_than_a_thousand_samples(swaps):
    study = synthetic.realistic(1200, 1500, classes=6, swaps=swaps, seed=1)
    assert ls.detect(study.values, study.labels).suspects == study.mislabelled
