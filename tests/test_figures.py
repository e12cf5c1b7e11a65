"""The figures as plotly objects, which also checks that plotly accepts every property."""

from dataclasses import replace

import numpy as np
import pytest
from made_results import (
    made_result,
    shifted_result,
    turned_result,
    with_assay,
    with_column,
    with_flags,
    with_sexes,
)

from labelsift import InputError
from labelsift.model._findings import Flag
from labelsift.model._words import FlagKind, Role


def names(figure):
    return [trace.name for trace in figure.data]


def test_the_first_figures_hold_every_sample():
    result = made_result(20)
    figures = result.figures()
    assert list(figures) == ["position", "map", "distances", "quality"]
    ok, wrong = figures["position"].data
    assert (len(ok.x), len(wrong.x)) == (18, 2)
    # Two classes share one axis, so the second class's positions run from the other end.
    position = result.table["position"]
    assert wrong.x == pytest.approx([position["s0"], 1 - position["s1"]], abs=1e-4)
    assert names(figures["map"]) == ["class0", "class1", "mislabelled"]
    assert figures["map"].layout.xaxis.title.text == "PC1 (40% of the variance)"
    assert result.marker_figure("s0").data[-1].x[0] == 8.1
    with pytest.raises(InputError, match="only flagged samples"):
        result.marker_figure("s9")


def test_a_label_must_be_named_when_there_are_several():
    result = made_result(labels=("tissue", "outcome"))
    assert result.figures("outcome")["map"].layout.legend.title.text == "outcome"
    with pytest.raises(InputError, match="'tissue', 'outcome'"):
        result.figures()


def test_labels_that_cannot_be_told_apart_get_no_positions():
    result = made_result(suspects=0)
    result = replace(result, assessments=(replace(result.assessment(), informative=False),))
    assert next(iter(result.figures())) == "score"


def test_any_column_colours_the_map():
    result = with_column(made_result(), "age", Role.NUMBER, ["61", "7,5", "unknown"])
    result = with_column(result, "hours", Role.LABEL, ["120", "15", "0"])
    assert names(result.figures(colour_by="hours")["map"])[:3] == ["0", "15", "120"]
    ages, blank, _ = result.figures(colour_by="age")["map"].data
    assert (set(ages.marker.color), blank.name, len(blank.x)) == ({7.5, 61}, "not recorded", 4)
    with pytest.raises(InputError, match="'condition', 'hours', 'age'"):
        result.figures(colour_by="colour")


def test_each_figure_rings_only_the_samples_that_it_speaks_of():
    flags = [
        Flag(4, FlagKind.SEX, "sex", "F", "M"),
        Flag(5, FlagKind.ASSAY, "protein", None, "s6"),
        Flag(7, FlagKind.SHALLOW, measure=0.01),
    ]
    figures = with_flags(with_assay(with_sexes(made_result(20))), *flags).figures()
    for name, sample in {"sex": "s4", "assay_protein": "s5", "quality": "s7"}.items():
        assert [each.text for each in figures[name].layout.annotations] == [sample]
    women, men, _ = figures["sex"].data
    assert (set(women.x), set(women.y), set(men.x), set(men.y)) == ({10}, {1}, {1}, {9})


def test_the_heat_map_is_sorted_by_the_record_and_shows_the_distances():
    result = with_column(made_result(), "patient", Role.SUBJECT, np.repeat(list("abcdef"), 2))
    heat, dots, condition, *_ = result.figures()["distances"].data
    assert list(heat.x) == [f"s{at}" for at in [*range(0, 12, 2), *range(1, 12, 2)]]
    assert condition.text[0][5:7] == ["condition: class0", "condition: class1"]
    places = result.coordinates.loc[list(heat.x)].to_numpy()
    distances = np.linalg.norm(places[:, None] - places, axis=2)
    assert np.corrcoef(distances.ravel(), np.ravel(heat.z))[0, 1] > 0.99
    assert len(dots.x) == 12
    assert {int(a[1:]) // 2 - int(b[1:]) // 2 for a, b in zip(dots.x, dots.y, strict=True)} == {0}


def test_a_large_heat_map_keeps_the_flagged_samples_and_whole_subjects():
    result = with_column(made_result(900), "patient", Role.SUBJECT, np.repeat(np.arange(300), 3))
    result = with_flags(result, Flag(451, FlagKind.ISOLATED, measure=9))
    shown = result.figures()["distances"].data[0].x
    assert {"s0", "s1", "s2", "s450", "s451", "s452"} < set(shown)
    assert set(result.sheet.loc[list(shown), "patient"].value_counts()) == {3}
    assert len(shown) == 150


def test_a_stretch_is_drawn_in_the_order_of_the_sheet():
    result = shifted_result()
    result.measures["sheet_row"] = [*range(26, 0, -1), *range(27, 61)]
    figure = result.figures()["repair_1"]
    marks, recorded, repaired, *_ = figure.data
    assert list(marks.x) == list(range(1, 27))
    assert (recorded.text[0][0], repaired.text[0][0]) == ("condition: class1", "condition: class2")
    assert recorded.text[0][26:] == repaired.text[0][26:]
    assert (figure.layout.shapes[0].x0, figure.layout.shapes[0].x1) == (0.5, 26.5)


def test_a_turned_plate_is_drawn_well_by_well():
    recorded, repaired, *_ = turned_result().figures()["repair_1"].data
    assert len(recorded.x) == 96
    assert (recorded.y[13], recorded.x[13]) == (2, 2)
    assert (recorded.marker.color[13], repaired.marker.color[13]) == (3, 4)


def test_a_large_loopc_matrix_is_sorted_by_class_and_averaged():
    samples = [f"s{i}" for i in range(600)]
    wrong = np.zeros((600, 600), dtype=bool)
    wrong[:, 1] = True
    figures = made_result(samples, details={"samples": samples, "loopc_wrong": wrong}).figures()
    assert list(figures)[:3] == ["position", "map", "loopc"]
    shares = np.array(figures["loopc"].data[0].z)
    assert shares.shape == (300, 300)
    assert (shares[:, 150] == 0.5).all()
    assert shares.sum() == 150
