from dataclasses import replace
from unittest.mock import Mock

import numpy as np
import pandas as pd
import pytest

import labelsift as ls
from labelsift import synthetic
from labelsift.detectors import METHODS
from labelsift.model._findings import Flag
from labelsift.model._words import FlagKind

STUDY = synthetic.realistic(30, 400, signal=2, informative_share=0.2, swaps=1)
NAMES = np.array(["normal", "tumour"])


@pytest.fixture(scope="module")
def result():
    return ls.detect(STUDY.values, STUDY.labels, method="cl-stability")


def accusing(result, sample, suggested):
    flag = Flag(sample, FlagKind.LABEL, "label", STUDY.labels[sample], suggested)
    return replace(result, flags=(*result.flags, flag))


@pytest.mark.parametrize("method", METHODS)
def test_the_suspects_of_any_method_and_nobody_else_are_relabelled(method):
    # Few genes, so that a wrong label spoils other predictions, as LOOE-sensitivity needs.
    study = synthetic.malossini(genes=40, informative=10, flips=2)
    labels = NAMES[(study.labels > 0).astype(int)]
    given = labels.copy()
    result = ls.detect(study.values, labels, method=method)
    assert result.suspects
    before = result.table.copy()
    corrected = ls.correct(result)
    assert np.flatnonzero(corrected != labels).tolist() == result.suspects
    assert set(corrected) == set(NAMES)
    assert result.table.equals(before)
    assert np.array_equal(labels, given)


@pytest.mark.parametrize("dtype", ["int64", "bool", "float64", "category", "string", object])
def test_the_labels_keep_their_type(dtype):
    given, truth = (pd.Series(each).astype(dtype) for each in (STUDY.labels, STUDY.true_labels))
    result = ls.detect(STUDY.values, given, method="cl-stability")
    corrected, dropped = ls.correct(result), ls.correct(result, action="drop")
    assert corrected.tolist() == truth.tolist()
    assert corrected.dtype == result.table["label"].dtype
    assert np.flatnonzero(dropped.isna()).tolist() == STUDY.mislabelled


def test_a_suspect_without_a_suggestion_loses_its_label(result):
    corrected = ls.correct(accusing(result, 0, None))
    assert np.flatnonzero(corrected.isna()).tolist() == [0]
    assert corrected.dtype == "Int64"


def test_selective_correction_spares_a_falsely_accused_sample(result):
    innocent = min(set(range(30)) - set(STUDY.mislabelled))
    slander = accusing(result, innocent, 1 - STUDY.labels[innocent])
    assert ls.correct(slander)[innocent] != STUDY.true_labels[innocent]
    selective = ls.correct(slander, selective=True, data=STUDY.values)
    assert np.array_equal(selective, STUDY.true_labels)


def test_one_of_several_labels_is_chosen_by_name():
    frame = pd.DataFrame(STUDY.values).assign(a=STUDY.labels, b=NAMES[STUDY.true_labels])
    result = ls.detect(frame, ["a", "b"], method="cl-stability")
    corrected = ls.correct(result, label="a", selective=True, data=frame)
    assert corrected.name == "a"
    assert np.array_equal(corrected, STUDY.true_labels)
    with pytest.raises(ls.InputError, match="name one of"):
        ls.correct(result)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"action": "flip"}, "relabel"),
        ({"label": "other"}, "name one of"),
        ({"selective": True}, "needs data="),
        ({"selective": True, "data": STUDY.values[1:]}, "samples or genes differ"),
    ],
)
def test_bad_options_are_refused(result, options, cause):
    with pytest.raises(ls.InputError, match=cause):
        ls.correct(result, **options)


@pytest.mark.parametrize("scale", ["auto", "log"])
def test_a_second_opinion_is_told_only_the_scale_that_was_given(scale, monkeypatch):
    values = np.log2(STUDY.values + 1)
    result = ls.detect(values, STUDY.labels, scale=scale)
    assert result.settings["scale"] == "log"
    again = Mock(wraps=ls.detect)
    monkeypatch.setattr("labelsift.correction.detect", again)
    assert ls.correct(result, selective=True, data=values).tolist() == STUDY.true_labels.tolist()
    assert again.call_args.kwargs["scale"] == scale
