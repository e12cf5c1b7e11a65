"""result.json: what is stored loads whole, and what is damaged is refused."""

import json
import random
from dataclasses import fields, replace
from functools import reduce
from operator import getitem
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner
from made_results import HOSTILE, made_result

from labelsift import InputError, Result
from labelsift.cli import main
from labelsift.model._findings import Impact, Provenance
from labelsift.model._words import Status
from labelsift.report._storage import result_json

FILES = ["labelsift_mqc.json", "report.html", "result.json", "samples.tsv"]
FIXTURES = Path(__file__).parent / "fixtures"
VERSION_1 = FIXTURES / "result_version_1.json"
#: What each release stored for one made-up study.
RELEASED = sorted(FIXTURES.glob("released/*/*.json"))


def reloaded(result, folder):
    text = result_json(result)
    json.loads(text, parse_constant=pytest.fail)
    (folder / "result.json").write_text(text)
    return Result.load(folder)


@pytest.mark.parametrize(
    ("samples", "classes"),
    [
        (["0101", "101", "1e5", "None"], ["nan", "$type"]),
        ([3, 1, 2, 2**60], [0, 1]),
        ([1, "1", 2.5, ("a", 1)], [True, False]),
        (["a", "b", "c", "d"], [0.5, 1.5]),
        (HOSTILE, ["\u00fc", "\u4e2d"]),
    ],
)
def test_names_and_labels_keep_their_types(samples, classes, tmp_path):
    result = made_result(samples, classes)
    again = reloaded(result, tmp_path)
    pd.testing.assert_frame_equal(again.table, result.table, check_exact=True)
    pd.testing.assert_frame_equal(again.coordinates, result.coordinates, check_exact=True)
    pd.testing.assert_frame_equal(again.assessment().markers, result.assessment().markers)
    assert repr(again.assessment().class_sizes) == repr(result.assessment().class_sizes)
    assert repr(again.suspects) == repr(result.suspects)
    assert again.repairs == result.repairs
    assert len(again.write(tmp_path / "out")) == len(FILES)


@pytest.mark.parametrize("dtype", ["category", "string", "Int64", "boolean", "float32"])
def test_columns_with_gaps_keep_their_dtype(dtype, tmp_path):
    result = made_result(4)
    result.table["extra"] = pd.array([1, None, 0, 1], dtype=dtype)
    pd.testing.assert_frame_equal(reloaded(result, tmp_path).table, result.table)


def test_details_load_whole(tmp_path):
    details = {
        "samples": ["s0", "s1", "s2"],
        "loopc_wrong": np.eye(3, dtype=bool),
        "counts": np.array([1, 0, 2]),
        "gene_frequencies": {"gene": ["a", "b"], "frequency": [1.0, 0.5]},
        "accuracy": None,
    }
    again = reloaded(made_result(suspects=0, details=details), tmp_path).assessment().details
    np.testing.assert_equal(again, details)


def test_values_that_json_has_no_word_for_load_as_text(tmp_path):
    result = made_result([b"a", b"b", b"c", b"d"], [pd.Interval(0, 1), pd.Interval(1, 2)])
    again = reloaded(result, tmp_path)
    assert again.suspects == ["b'a'", "b'b'"]
    assert set(again.table["label"]) == {"(0, 1]", "(1, 2]"}


def test_times_as_names_load_as_times(tmp_path):
    result = made_result(list(pd.date_range("2020-01-01", periods=4)))
    again = reloaded(result, tmp_path)
    assert (again.suspects, again.repairs) == (result.suspects, result.repairs)


def test_the_file_is_plain_records(tmp_path):
    text = result_json(made_result())
    assert "$type" not in text
    assert (
        json.loads(text)["table"][0].items() >= {"sample": "s0", "verdict": "mislabelled"}.items()
    )


def corrected(result, sheet, out, *options):
    line = ["correct", result, "--samples", sheet, "--out", out, *options]
    return CliRunner().invoke(main, list(map(str, line)))


@pytest.mark.parametrize("path", RELEASED, ids=lambda path: f"{path.parent.name}-{path.stem}")
def test_a_released_result_opens_whole_and_corrects_its_sheet(path, tmp_path):
    stored, result = json.loads(path.read_text()), Result.load(path)
    table = stored["table"]
    columns = table[0].keys() if isinstance(table, list) else [k["name"] for k in table["value"]]
    assert set(columns) <= {"sample", *result.table}
    assert (result.status, result.version) == ("fail", path.parent.name)
    assert (result.suspects, list(result.notes)) == (stored["suspects"], stored["notes"])
    for assessment, kept in zip(result.assessments, stored["assessments"], strict=True):
        assert assessment.details.keys() == kept["details"].keys()
    result.write(tmp_path / "out")
    assert result_json(Result.load(tmp_path / "out")) == result_json(result)

    sheet = path.with_name(f"{'reversed_' * (path.stem == 'reversal')}samples.tsv")
    assert corrected(path, sheet, tmp_path / "new.tsv").exit_code == 0
    old, new = (pd.read_csv(name, sep="\t", index_col=0) for name in (sheet, tmp_path / "new.tsv"))
    changed = old.index[old["condition"] != new["condition"]]
    assert list(changed) == [old.index[flag.row] for flag in result.wrong_labels("condition")] != []


def test_the_first_releases_partners_become_an_exchange():
    (repair,) = Result.load(FIXTURES / "released" / "0.1.0" / "paired.json").repairs
    assert (str(repair), repair.is_safe) == ("Exchange S05 and S06.", True)
    (doubtful,) = Result.load(VERSION_1).repairs
    assert (doubtful.kind, doubtful.probability, doubtful.is_safe) == ("exchange", 0.866, False)


def test_an_earlier_releases_relabelling_is_never_safe(tmp_path):
    text = VERSION_1.read_text().replace('["=1+1", "007", null', "[null, null, null")
    (tmp_path / "result.json").write_text(text)
    surest = Result.load(tmp_path).repairs[0]
    assert (surest.kind, surest.is_sure, surest.is_safe) == ("relabel", True, False)
    stored = json.loads((FIXTURES / "released" / "0.2.0" / "whole_sheet.json").read_text())
    for moves, is_safe in [(stored["repairs"][0]["moves"], True), ([], False)]:
        stored["repairs"][0]["moves"] = moves
        (tmp_path / "result.json").write_text(json.dumps(stored))
        assert Result.load(tmp_path).repairs[0].is_safe == is_safe


def test_every_field_is_stored(tmp_path):
    result = replace(made_result(), status=Status.REVIEW, impact=(Impact("condition", 1, 2, 3),))
    again = reloaded(result, tmp_path)
    for name in {field.name for field in fields(result)} - {"assessments"}:
        assert repr(getattr(again, name)) == repr(getattr(result, name))


def test_a_file_name_that_is_not_utf_8_is_stored(tmp_path):
    result = replace(made_result(), provenance=Provenance("caf\udce9"))
    assert reloaded(result, tmp_path).provenance == result.provenance


def test_a_stored_result_of_version_1_opens(tmp_path):
    result = Result.load(VERSION_1)
    assert result.version == "0.1.0"
    assert result.suspects == ["007", "=1+1"]
    assert result.assessment().class_sizes == {0: 2, 1: 2}
    assert result.table["suggested_label"].tolist() == [1, 0, None, None]
    np.testing.assert_equal(result.assessment().details["loopc_wrong"], np.eye(4, dtype=bool))
    assert sorted(path.name for path in result.write(tmp_path)) == FILES


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda text: text[:500], "not a labelsift result"),
        (lambda text: "[]", "not a labelsift result"),
        (lambda text: text.replace('"format_version": 1', '"format_version": 4'), "upgrade"),
        (lambda text: text.replace('"verdict"', '"other"'), "damaged"),
        (lambda text: text.replace('"bits"', '"other"'), "damaged"),
    ],
)
def test_a_damaged_result_is_refused(damage, message, tmp_path):
    (tmp_path / "result.json").write_text(damage(VERSION_1.read_text()))
    with pytest.raises(InputError, match=message):
        Result.load(tmp_path)


def places(node, path=()):
    """The path of every member of a document, and of the first item of each list."""
    inner = node.items() if isinstance(node, dict) else enumerate(node[:1])
    for key, value in inner:
        yield (*path, key)
        if isinstance(value, dict | list):
            yield from places(value, (*path, key))


@pytest.mark.parametrize("name", ["0.1.0/two_labels", "0.2.0/assay", "0.2.0/cl_stability", "now"])
def test_any_edit_of_a_stored_result_is_refused_or_harmless(name, tmp_path):
    sheet = FIXTURES / "released" / "0.2.0" / "samples.tsv"
    if name == "now":
        text = result_json(Result.load(sheet.with_name("whole_sheet.json")))
    else:
        text = (FIXTURES / "released" / f"{name}.json").read_text()
    rng = random.Random(0)
    statuses = set()
    for *parents, key in rng.sample(list(places(json.loads(text))), 40):
        document = json.loads(text)
        reduce(getitem, parents, document)[key] = rng.choice([None, [], {}, 1e300, -1, "x"])
        (tmp_path / "result.json").write_text(json.dumps(document))
        statuses.add(corrected(tmp_path, sheet, tmp_path / "new.tsv", "--force").exit_code)
    assert statuses == {0, 2}


@pytest.mark.parametrize(
    ("place", "value"),
    [
        (("columns", 0, "accuracy"), 0.5),
        (("types", "sheet"), []),
        (("types", "sample", "dtype"), "S5"),
        (("sheet", 0, "condition"), {}),
        (("assessments", 0, "details", "loopc_wrong"), ["01"]),
        (("flags", 0, "row"), 24),
        (("status",), "fine"),
    ],
)
def test_damage_that_is_good_json_is_refused(place, value, tmp_path):
    document = json.loads((FIXTURES / "released" / "0.2.0" / "cl_stability.json").read_text())
    reduce(getitem, place[:-1], document)[place[-1]] = value
    (tmp_path / "result.json").write_text(json.dumps(document))
    with pytest.raises(InputError, match="is damaged"):
        Result.load(tmp_path)
