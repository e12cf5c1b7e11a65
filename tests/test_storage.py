"""result.json: what is stored loads whole, and what is damaged is refused."""

import json
import random
import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner
from made_results import HOSTILE, made_result

from labelsift import InputError, Result
from labelsift.cli import main
from labelsift.report._storage import result_json

FILES = ["labelsift_mqc.json", "report.html", "result.json", "samples.tsv"]
VERSION_1 = Path(__file__).parent / "fixtures" / "result_version_1.json"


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


@pytest.mark.parametrize("name", ["cl_stability", "mfmw", "paired", "two_labels"])
def test_the_results_of_the_first_release_open_whole_and_correct_a_sheet(data, name, tmp_path):
    folder = data.parent / "released" / "0.1.0"
    stored, result = (
        json.loads((folder / f"{name}.json").read_text()),
        Result.load(folder / f"{name}.json"),
    )
    assert {each["name"] for each in stored["table"]["value"]} <= set(result.table)
    assert set(result.suspects) >= set(stored["suspects"]) != set()
    pd.testing.assert_frame_equal(reloaded(result, tmp_path).table, result.table)
    line = [
        "correct",
        folder / f"{name}.json",
        "--samples",
        folder / "samples.tsv",
        "--out",
        tmp_path / "new.tsv",
    ]
    assert CliRunner().invoke(main, list(map(str, line))).exit_code == 0
    new, label = pd.read_csv(tmp_path / "new.tsv", sep="\t"), result.assessments[0].label
    assert (new[label] != new[f"{label}_original"]).sum() == len(result.wrong_labels(label)) > 0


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
        (lambda text: text.replace('"format_version": 1', '"format_version": 3'), "upgrade"),
        (lambda text: text.replace('"verdict"', '"other"'), "damaged"),
        (lambda text: text.replace('"bits"', '"other"'), "damaged"),
    ],
)
def test_a_damaged_result_is_refused(damage, message, tmp_path):
    (tmp_path / "result.json").write_text(damage(VERSION_1.read_text()))
    with pytest.raises(InputError, match=message):
        Result.load(tmp_path)


@pytest.mark.parametrize("version", [1, 2])
def test_any_edit_of_a_stored_result_loads_or_is_refused(version, tmp_path):
    text = VERSION_1.read_text() if version == 1 else result_json(made_result(4))
    tokens = re.split(r'("[^"]*"|[-\d.]+|null|true)', text)
    rng = random.Random(0)
    refused = 0
    for _ in range(60):
        edited = list(tokens)
        at = rng.randrange(1, len(tokens), 2)
        edited[at] = rng.choice(["null", "[]", "{}", "1e999", "-1", '"x"', *tokens[1:30:2]])
        (tmp_path / "result.json").write_text("".join(edited))
        try:
            assert Result.load(tmp_path).summary()
        except InputError:
            refused += 1
    assert 0 < refused < 60
