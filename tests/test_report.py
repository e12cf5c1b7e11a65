"""What the outputs say, and the figures as objects."""

import json
from dataclasses import replace

import numpy as np
import pytest
from made_results import hostile_result, made_result

from labelsift import InputError
from labelsift.report._multiqc import multiqc_json
from labelsift.report._page import report_html


def uninformative(result, which=0):
    assessments = list(result.assessments)
    assessments[which] = replace(assessments[which], informative=False, statement="Pure noise.")
    return replace(result, assessments=tuple(assessments))


def test_the_summary_opens_with_the_answer():
    lines = repr(made_result()).splitlines()
    assert lines[0] == "2 of 12 samples look mislabelled: s0 and s1."
    assert lines[1] == "Expression predicts these labels well."
    assert "labelled class0, looks like class1 (probability above 0.99)" in lines[3]
    assert lines[3].endswith("swapped with s1")


def test_a_long_list_is_cut_and_counted():
    result = made_result(300, suspects=100)
    result.table.loc["s299", "duplicate_of"] = "s7"
    summary = result.summary()
    assert "s299" in summary
    assert summary.startswith("100 of 300 samples look mislabelled.")
    assert "and 70 more" in summary


def test_unjudged_samples_are_not_counted_as_clean():
    result = made_result(suspects=0)
    result.table.loc[["s0", "s1"], "verdict"] = "unassessed"
    assert result.summary().startswith("None of the 10 samples that could be judged (of 12)")


def test_every_output_says_first_that_nothing_can_be_told():
    result = uninformative(made_result(suspects=0))
    opening = "Nothing can be told about these labels."
    assert result.summary().splitlines()[:2] == [opening, "Pure noise."]
    assert f"<h1>{opening}</h1>" in report_html(result)
    assert f"<p><strong>{opening}" in result._repr_html_()
    assert json.loads(multiqc_json(result))["description"].startswith(f"<p>{opening}")
    assert "position" not in result.figures()
    assert "could tell nothing" in result.methods()
    assert "No sample was flagged" not in result.methods()


@pytest.mark.parametrize(("caught", "advice"), [(0.95, "Go on"), (0.2, "Do not take")])
def test_only_a_check_that_would_catch_errors_gives_the_all_clear(caught, advice):
    assert advice in made_result(suspects=0, details={"caught_share": caught})._repr_html_()


def test_one_silent_label_among_several_is_named_first():
    result = uninformative(made_result(labels=("tissue", "outcome")), which=1)
    assert result.summary().startswith("Nothing can be told about the outcome labels. 2 of 12")


@pytest.mark.parametrize(
    ("cells", "words", "serious"),
    [
        ({"duplicate_of": "s4"}, "the same sample as s4", True),
        ({"sex_mismatch": True, "inferred_sex": "male"}, "its sex genes look male", True),
        ({"suggested_subject": "P7"}, "looks like subject P7", True),
        ({"verdict": "ambiguous"}, "lies part of the way to another class", False),
        ({"verdict": "outlier"}, "is an outlier", False),
        ({"sex_mismatch": False, "inferred_sex": "male"}, "None of the 12", False),
    ],
)
def test_each_kind_of_finding_is_reported(cells, words, serious):
    result = made_result(suspects=0)
    for column, cell in cells.items():
        result.table[column] = result.table.get(column)
        result.table.loc["s3", column] = cell
    assert words in result.summary()
    assert words in report_html(result)
    assert result.has_suspects is serious


def test_the_methods_paragraph_gives_the_numbers_and_the_limits():
    paragraph = made_result(details={"accuracy": 0.97, "caught_share": 0.9}).methods()
    for part in ("2,000 genes in 12 samples", "97%", "90%", "s0 and s1", "inflates"):
        assert part in paragraph


def test_hostile_names_stay_text_in_the_terminal_and_the_notebook():
    result = hostile_result()
    assert "\\x1b[31m[bold]red" in result.summary()
    assert all(line.isprintable() for line in result.summary().split("\n"))
    assert "&lt;/script&gt;&lt;b&gt;x" in result._repr_html_()
    assert "<img" not in result._repr_html_()


def test_figures_are_plotly_objects_that_hold_every_sample():
    result = made_result(20)
    figures = result.figures()
    assert list(figures) == ["position", "map"]
    ok, wrong = figures["position"].data
    assert (len(ok.x), len(wrong.x)) == (18, 2)
    # Two classes share one axis, so the second class's positions run from the other end.
    position = result.table["position"]
    assert wrong.x == pytest.approx([position["s0"], 1 - position["s1"]])
    assert [trace.name for trace in figures["map"].data] == ["class0", "class1", "mislabelled"]
    assert result.marker_figure("s0").data[-1].x[0] == 8.1
    with pytest.raises(InputError, match="only flagged samples"):
        result.marker_figure("s9")


def test_a_label_must_be_named_when_there_are_several():
    result = made_result(labels=("tissue", "outcome"))
    assert "map" in result.figures("outcome")
    with pytest.raises(InputError, match="'tissue', 'outcome'"):
        result.figures()


def test_a_large_loopc_matrix_is_sorted_by_class_and_averaged():
    names = [f"s{i}" for i in range(600)]
    wrong = np.zeros((600, 600), dtype=bool)
    wrong[:, 1] = True
    figure = made_result(names, details={"samples": names, "loopc_wrong": wrong}).figures()["loopc"]
    shares = np.array(figure.data[0].z)
    assert shares.shape == (300, 300)
    assert (shares[:, 150] == 0.5).all()
    assert shares.sum() == 150


def test_multiqc_lists_the_most_suspicious_of_a_large_study():
    result = made_result(900)
    result.table.loc["s899", "duplicate_of"] = "s7"
    section = json.loads(multiqc_json(result))
    assert list(section["data"])[:3] == ["s0", "s1", "s899"]
    assert len(section["data"]) == 500
    assert "500 most suspicious" in section["description"]
