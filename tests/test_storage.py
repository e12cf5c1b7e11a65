"""result.json: what is stored loads whole, and what is damaged is refused."""

import json
import random
import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from made_results import HOSTILE, made_result

from labelsift import InputError, Result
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
        (list(pd.date_range("2020-01-01", periods=4)), [0.5, 1.5]),
        ([b"a", b"b", b"c", b"d"], [pd.Interval(0, 1), pd.Interval(1, 2)]),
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
    assert len(again.write(tmp_path / "out")) == len(FILES)


@pytest.mark.parametrize("dtype", ["category", "string", "Int64", "boolean", "float32"])
def test_columns_with_gaps_keep_their_dtype(dtype, tmp_path):
    result = made_result(4)
    result.table["extra"] = pd.array([1, None, 0, 1], dtype=dtype)
    pd.testing.assert_frame_equal(reloaded(result, tmp_path).table, result.table)


def test_details_load_whole(tmp_path):
    details = {
        "bits": np.eye(3, dtype=bool),
        "numbers": np.array([[1.5, np.nan], [np.inf, -np.inf]], dtype=np.float32),
        "nested": {1: [np.int64(2), (0.1, None)], "$type": "array"},
        "empty": np.zeros((0, 3), dtype=bool),
    }
    again = reloaded(made_result(suspects=0, details=details), tmp_path).assessment().details
    np.testing.assert_equal(again, details)
    assert again["numbers"].dtype == np.float32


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
        (lambda text: text.replace('"format_version": 1', '"format_version": 2'), "upgrade"),
        (lambda text: text.replace('"verdict"', '"other"'), "damaged"),
        (lambda text: text.replace('"bits"', '"other"'), "damaged"),
    ],
)
def test_a_damaged_result_is_refused(damage, message, tmp_path):
    (tmp_path / "result.json").write_text(damage(VERSION_1.read_text()))
    with pytest.raises(InputError, match=message):
        Result.load(tmp_path)


def test_any_edit_of_a_stored_result_loads_or_is_refused(tmp_path):
    tokens = re.split(r'("[^"]*"|[-\d.]+|null|true)', VERSION_1.read_text())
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
