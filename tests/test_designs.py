"""Awkward designs, end to end with the default method."""

import numpy as np
from studies import log_study, public

import labelsift as ls
from labelsift.synthetic import realistic


def test_a_sample_without_a_label_gets_a_suggestion():
    x, y = log_study()
    row = ls.detect(x, [None, *y[1:]]).table.iloc[0]
    assert (row["verdict"], row["suggested_label"]) == ("unassessed", "a")


def test_a_class_of_one_is_unassessed_and_the_rest_is_checked():
    x, y = log_study()
    x[0, -40:] += 2
    y[[0, 3]] = "c", "a"
    result = ls.detect(x, y)
    assert (result.table["verdict"][0], result.suspects) == ("unassessed", [3])


def test_classes_of_one_do_not_hide_a_slip_among_the_others():
    x, y = log_study()
    y[3] = "a"
    without = ls.detect(x[:20], y[:20]).table["probability"][3]
    y[20:] = "c", "d", "e", "f"
    assert ls.detect(x, y).table["probability"][3] > without - 0.1 > 0.5


def test_three_against_three_runs_and_ranks():
    result = ls.detect(*log_study(6))
    assert result.suspects == []
    assert np.isfinite(result.table["score"]).all()


def test_a_batch_of_one_gives_finite_scores_however_odd_it_is():
    x, y = log_study()
    x[0] += np.random.default_rng(1).normal(0, 1.5, 400)
    assert np.isfinite(ls.detect(x, y, batch=[2] + [0] * 11 + [1] * 12).table["score"]).all()


def test_a_batch_identical_to_the_label_is_said():
    x, y = log_study()
    assert "told apart" in ls.detect(x, y, batch=y).summary()


def test_three_failed_libraries_among_200_cause_no_accusations():
    study, failed = realistic(200, 2000), [5, 90, 150]
    study.values[failed] = np.random.default_rng(0).poisson(2, (3, 2000))
    table = ls.detect(study.values, study.labels).table
    assert np.flatnonzero(table["verdict"] == "outlier").tolist() == failed
    assert "mislabelled" not in set(table["verdict"])


def test_a_duplicate_does_not_vouch_for_its_wrong_label():
    x, y = log_study()
    y[2] = "b"
    assert ls.detect(np.vstack([x, x[2]]), [*y, "b"]).suspects == [2, 24]


def test_one_patients_two_tubes_exchanged(data):
    values, sheet = public(data / "tb_infection")
    first, second = sheet.index[[4, 5]]
    labels = sheet["label"].rename({first: second, second: first})
    table = ls.detect(values, labels, subject=sheet["patient"]).table
    accused = table[table["verdict"] == "mislabelled"]
    assert accused["swap_partner"].to_dict() == {first: second, second: first}
    assert table["suggested_subject"].isna().all()
