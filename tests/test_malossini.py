import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner
from sklearn.svm import SVC

import labelsift as ls
from labelsift.cli import main
from labelsift.detectors._base import Problem
from labelsift.model._codes import NONE
from labelsift.runtime._threads import Runtime

DETECTORS = [ls.CLStability(), ls.CLStability(classifier="knn"), ls.LOO(), ls.Furey()]
EVERY_DETECTOR = [*DETECTORS, ls.LOOESensitivity(), ls.LOOESensitivity(classifier="knn")]


def clusters(sizes, shift=1.0, genes=120):
    codes = np.repeat(np.arange(len(sizes)), sizes)
    rng = np.random.default_rng(0)
    centres = shift * rng.standard_normal((len(sizes), genes))
    return centres[codes] + rng.standard_normal((len(codes), genes)), codes


def problem_of(x, codes):
    n = len(x)
    return Problem(
        values=x,
        samples=pd.Index([f"s{i}" for i in range(n)]),
        genes=pd.RangeIndex(x.shape[1]),
        codes=codes,
        classes=pd.Index(list("abcd")),
    )


def assess(detector, x, codes):
    return detector.assess(problem_of(x, codes), Runtime())


def accused(findings):
    return np.flatnonzero(findings.verdict == "mislabelled").tolist()


@pytest.mark.parametrize(
    ("name", "published"),
    [("colon", {"T2", "T30", "T33", "T36", "N34", "N36", "N2", "N28"}), ("leukemia", {"66"})],
)
def test_the_command_names_the_published_suspects(data, tmp_path, name, published):
    files = [str(data / name / "expression.tsv.gz"), "--samples", str(data / name / "samples.tsv")]
    options = ["--label", "label", "--method", "cl-stability", "--out", str(tmp_path / "out")]
    outcome = CliRunner().invoke(main, ["detect", *files, *options])
    assert outcome.exit_code == 0, outcome.output
    table = pd.read_csv(tmp_path / "out" / "samples.tsv", sep="\t", dtype=str)
    assert set(table.iloc[:, 0][table.verdict == "mislabelled"]) == published
    assert all(sample in outcome.output for sample in published)


@pytest.mark.parametrize("sizes", [(15, 15), (12, 12, 12)])
@pytest.mark.parametrize("detector", DETECTORS, ids=repr)
def test_a_wrong_label_is_found_with_its_true_class(detector, sizes):
    x, codes = clusters(sizes)
    codes[-1] = 0
    findings = assess(detector, x, codes)
    assert accused(findings) == [len(x) - 1]
    assert findings.suggested.tolist() == [NONE] * (len(x) - 1) + [len(sizes) - 1]
    assert findings.score.argmax() == len(x) - 1
    assert np.isfinite(findings.measure[-1])


@pytest.mark.parametrize(("classifier", "scaled"), [("svm", "gene"), ("knn", "sample")])
def test_each_classifier_gets_its_own_preparation(classifier, scaled):
    result = ls.detect(*clusters((10, 10)), method=ls.CLStability(classifier=classifier))
    assert f"standardised per {scaled}" in result.settings["preparation"]


def test_a_suspect_that_no_class_claims_gets_no_suggestion():
    x, codes = clusters((12, 12, 12))
    x[0] = x[1:].mean(axis=0)
    findings = assess(ls.CLStability(), x, codes)
    assert accused(findings) == [0]
    assert findings.suggested[0] == NONE


def test_cl_stability_counts_the_columns_of_the_matrix():
    x, codes = clusters((14, 11), shift=0.15)
    wrong = ls.loopc(x, codes) != codes
    findings = assess(ls.CLStability(), x, codes)
    assert np.array_equal(findings.details["loopc_wrong"], wrong)
    assert findings.details["threshold"] == 20
    assert accused(findings) == np.flatnonzero(wrong.sum(axis=0) > 20).tolist() != []


@pytest.mark.parametrize("sizes", [(200, 200), (130, 130, 140)])
def test_leaving_columns_early_changes_no_verdict(monkeypatch, sizes):
    x, codes = clusters(sizes, shift=0.07, genes=600)
    whole = assess(ls.CLStability(), x, codes)
    monkeypatch.setattr("labelsift.detectors._malossini.MAX_SAMPLES_MAPPED", 100)
    early = assess(ls.CLStability(), x, codes)
    assert accused(early) == accused(whole) != []
    assert np.array_equal(early.suggested >= 0, whole.suggested >= 0)
    assert early.leave_one_out == whole.leave_one_out
    assert 0 < np.abs(early.score - whole.score).max() < 0.06
    assert np.nanmax(early.measure) == np.nanmax(whole.measure)
    on_one_thread = ls.CLStability().assess(problem_of(x, codes), Runtime(1))
    assert np.array_equal(on_one_thread.score, early.score)


@pytest.mark.parametrize("beta", [1, 2])
def test_looe_sensitivity_weighs_repairs_against_breaks(beta):
    x, codes = clusters((14, 11), shift=0.15)
    right = ls.loopc(x, codes) == codes
    plain, others = right.diagonal(), ~np.eye(25, dtype=bool)
    gain = (right & ~plain & others).sum(axis=1) - (~right & plain & others).sum(axis=1)
    findings = assess(ls.LOOESensitivity(beta=beta), x, codes)
    assert np.array_equal(findings.score, gain)
    assert accused(findings) == np.flatnonzero(gain >= beta).tolist() != []


def test_the_heat_map_takes_each_column_from_its_own_class():
    x, codes = clusters((6, 5, 7), shift=0.2)
    shown = assess(ls.CLStability(), x, codes).details["loopc_wrong"]
    for code in range(3):
        own = codes == code
        assert np.array_equal(shown[:, own], ~ls.loopc(x, own)[:, own])


def plain_furey_margins(x, signs, j, top_genes):
    rest = np.arange(len(x)) != j
    high, low = x[rest & (signs > 0)], x[rest & (signs < 0)]
    snr = np.abs(high.mean(0) - low.mean(0)) / (high.std(0, ddof=1) + low.std(0, ddof=1))
    for genes in [slice(None), np.argsort(-snr)[:top_genes]]:
        centred = (x - x.mean(axis=0))[:, genes]
        kernel = centred @ centred.T
        for factor in [0, 0.1, 0.5, 1, 1.5]:
            raised = kernel + factor * kernel.diagonal().mean() * np.eye(len(x))
            model = SVC(kernel="precomputed", tol=1e-8).fit(raised[rest][:, rest], signs[rest])
            yield signs[j] * model.decision_function(kernel[[j]][:, rest])[0]


@pytest.mark.parametrize(("asked", "kept"), [(3500, 60), (10, 10)])
def test_furey_ranks_genes_inside_each_fold(asked, kept):
    x, codes = clusters((10, 8), shift=0.15)
    margins = np.array([list(plain_furey_margins(x, 2 * codes - 1, j, kept)) for j in range(18)])
    findings = assess(ls.Furey(top_genes=asked), x, codes)
    np.testing.assert_allclose(findings.score, -margins.max(axis=1), atol=1e-4)
    assert np.array_equal(findings.details["counts"], (margins < 0).sum(axis=1))
    assert accused(findings) == np.flatnonzero((margins < 0).all(axis=1)).tolist() != []


@pytest.mark.parametrize("detector", EVERY_DETECTOR, ids=repr)
def test_unlabelled_samples_stay_out_and_get_a_suggestion(detector):
    x, true = clusters((9, 9, 9), shift=0.6)
    labelled = np.arange(27) % 9 > 0
    findings = assess(detector, x, np.where(labelled, true, NONE))
    assert set(findings.verdict[~labelled]) == {"unassessed"}
    assert findings.suggested[~labelled].tolist() == [0, 1, 2]
    assert np.array_equal(
        findings.score[labelled], assess(detector, x[labelled], true[labelled]).score
    )


@pytest.mark.parametrize("sizes", [(12, 12, 2), (20, 1), (2, 2)])
@pytest.mark.parametrize("detector", EVERY_DETECTOR, ids=repr)
def test_small_classes_are_unassessed_and_the_rest_is_checked(detector, sizes):
    x, codes = clusters(sizes)
    findings, small = assess(detector, x, codes), np.array(sizes)[codes] < 3
    assert np.array_equal(findings.verdict == "unassessed", small)
    assert np.array_equal(np.isnan(findings.score), small)
    assert (findings.standing == "checked") == (not small.all())
    assert findings.smallest_class == 3


@pytest.mark.parametrize(("sizes", "able"), [((5, 4), False), ((5, 5), True)])
def test_cl_stability_says_when_it_can_accuse_nobody(sizes, able):
    findings = assess(ls.CLStability(), *clusters(sizes))
    assert (findings.standing == "checked") == able
    assert findings.needed_samples == (None if able else 10)
    assert set(findings.verdict) == {"ok" if able else "unassessed"}


@pytest.mark.parametrize("detector", EVERY_DETECTOR, ids=repr)
def test_renaming_the_classes_changes_nothing_even_with_ties(detector):
    x, codes = clusters((7, 6), shift=0.3, genes=2)
    one, other = (assess(detector, x.round(), each) for each in (codes, 1 - codes))
    assert np.array_equal(one.verdict, other.verdict)
    np.testing.assert_allclose(one.score, other.score, atol=1e-8)


@pytest.mark.parametrize(
    ("detector", "setting"),
    [
        (ls.CLStability, {"classifier": "tree"}),
        (ls.CLStability, {"C": 0}),
        (ls.LOOESensitivity, {"k": 0}),
        (ls.LOOESensitivity, {"beta": 0}),
        (ls.LOO, {"C": np.nan}),
        (ls.Furey, {"top_genes": 0}),
        (ls.Furey, {"diagonal_factors": ()}),
        (ls.Furey, {"diagonal_factors": [0, -1]}),
        (ls.Furey, {"diagonal_factors": 0.5}),
    ],
)
def test_bad_settings_are_refused_by_name(detector, setting):
    with pytest.raises(ls.InputError, match=f"^{next(iter(setting))} must"):
        detector(**setting)
