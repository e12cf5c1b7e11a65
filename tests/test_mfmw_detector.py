import numpy as np
import pandas as pd
import pytest

import labelsift as ls
from labelsift import synthetic

METHOD = ls.MFMWOutlier(genes_per_filter=5)


def clear_study(classes, size=12):
    """Each class is high in three genes of its own."""
    truth = np.repeat(np.arange(classes), size)
    x = np.random.default_rng(0).normal(8, 0.5, (len(truth), 200))
    x[:, : 3 * classes] += 5 * (np.arange(3 * classes) // 3 == truth[:, None])
    return pd.DataFrame(x).add_prefix("g"), np.array(list("abcd"), dtype=object)[truth]


@pytest.mark.parametrize("classes", [2, 4])
def test_a_wrong_label_is_removed_and_a_missing_one_suggested(classes):
    x, y = clear_study(classes)
    y[3], y[-1] = "b", None
    result = ls.detect(x, y, method=ls.MFMWOutlier(genes_per_filter=1))
    table, details = result.table, result.assessments[0].details
    assert result.suspects == [3]
    assert table["removed_in_pass"].dropna().to_dict() == {3: 1}
    assert table["score"].idxmax() == 3
    assert table["suggested_label"].iloc[[3, -1]].tolist() == ["a", "abcd"[classes - 1]]
    assert table["verdict"].iloc[-1] == "unassessed"
    assert details["accuracy"] > 0.9
    assert details["stable_genes"]
    assert set(details["stable_genes"]) <= set(x.columns[: 3 * classes])
    shares = details["gene_frequencies"]["frequency"]
    assert shares == sorted(shares, reverse=True)


def test_removal_that_would_empty_a_class_says_so():
    x, _ = clear_study(2)
    y = np.where(np.isin(np.arange(24), [0, 5, 20]), "rare", "common")
    result = ls.detect(x, y, method=METHOD)
    (assessment,) = result.assessments
    assert assessment.details["stopped_early"]
    assert "stopped early" in assessment.statement
    blocked = result.table[result.table["verdict"] == "unassessed"]
    assert len(blocked) > 0
    assert blocked["reason"].str.contains("removal had to stop").all()


def test_classes_too_small_to_judge_are_unassessed():
    x, y = clear_study(2, size=2)
    result = ls.detect(x, y, method=METHOD)
    assert set(result.table["verdict"]) == {"unassessed"}
    assert not result.assessments[0].informative


def test_threads_and_class_names_change_nothing():
    study = synthetic.realistic(24, 300, classes=3, flips=2)
    one = ls.detect(study.values, study.labels, method=METHOD, n_jobs=1).table
    two = ls.detect(study.values, 2 - study.labels, method=METHOD, n_jobs=2).table
    columns = ["verdict", "score", "removed_in_pass"]
    pd.testing.assert_frame_equal(one[columns], two[columns])


def test_the_warning_of_a_long_run_comes_before_the_work(monkeypatch):
    monkeypatch.setattr("labelsift.mfmw.HOUR", 1e-9)
    monkeypatch.setattr(ls.mfmw.Settings, "_remove", lambda *_: 1 / 0)
    with pytest.warns(RuntimeWarning, match="may take hours"), pytest.raises(ZeroDivisionError):
        ls.detect(*clear_study(2), method="mfmw-outlier")
