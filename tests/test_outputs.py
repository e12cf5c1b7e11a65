"""The output files: their content, and that they are written whole and never over an input."""

import csv
import errno
import io
import json
import os
import pickle
import random
import re
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from made_results import HOSTILE, hostile_result, made_result

from labelsift import InputError, Result
from labelsift.report._spreadsheet import samples_tsv, tsv
from labelsift.report._storage import result_json
from labelsift.runtime._atomic import write_together

FILES = ["labelsift_mqc.json", "report.html", "result.json", "samples.tsv"]
VERSION_1 = Path(__file__).parent / "fixtures" / "result_version_1.json"


def rows_of(text):
    return list(csv.reader(io.StringIO(text, newline=""), delimiter="\t"))


def contents(folder):
    return {path: path.is_file() and path.read_bytes() for path in folder.rglob("*")}


def reloaded(result, folder):
    text = result_json(result)
    json.loads(text, parse_constant=pytest.fail)
    (folder / "result.json").write_text(text)
    return Result.load(folder)


def test_the_table_reads_back_with_its_numbers():
    result = made_result()
    table = pd.read_csv(io.StringIO(samples_tsv(result)), sep="\t", index_col="sample")
    assert list(table.columns) == list(result.table.columns)
    assert list(table.index) == list(result.table.index)
    assert result.table["position"].min() < 0
    np.testing.assert_allclose(table["position"], result.table["position"], rtol=1e-9)


@pytest.mark.parametrize("text", ["=1+1", "+A1", "-1+1", "@SUM(A1)", " =1", "\t=1", "-dox"])
def test_a_formula_becomes_text(text):
    assert rows_of(tsv([[text]])) == [[f"'{text}"]]


@pytest.mark.parametrize("text", ["-1", "+1", "-", "+", "-2.5e-3", "ER-", "a=b"])
def test_what_is_no_formula_is_left_alone(text):
    assert rows_of(tsv([[text]])) == [[text]]


@given(st.lists(st.text('=+-@\t\r\n" a1'), min_size=2, max_size=4))
def test_no_text_breaks_out_of_its_cell(cells):
    (row,) = rows_of(tsv([cells]))
    assert len(row) == len(cells)
    assert not any(cell.lstrip().startswith(("=", "@")) for cell in row)


def test_headers_are_guarded_too():
    assert "'=1+1_verdict" in rows_of(samples_tsv(hostile_result()))[0]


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


def test_results_pickle():
    result = made_result()
    assert pickle.loads(pickle.dumps(result)).summary() == result.summary()


def test_a_second_run_replaces_the_first(tmp_path):
    made_result().write(tmp_path)
    made_result(suspects=0).write(tmp_path)
    assert sorted(os.listdir(tmp_path)) == FILES
    assert Result.load(tmp_path).suspects == []


@pytest.mark.parametrize("fault", [OSError(errno.ENOSPC, "No space left"), KeyboardInterrupt()])
@pytest.mark.parametrize(
    ("step", "at"), [*(("fsync", at) for at in range(3)), *(("replace", at) for at in range(6))]
)
def test_a_fault_at_any_step_leaves_all_as_it_was(step, at, fault, tmp_path, monkeypatch):
    (tmp_path / "old").write_bytes(b"earlier")
    before = contents(tmp_path)
    real, calls = getattr(os, step), iter(range(99))

    def failing(*arguments):
        if next(calls) == at:
            raise fault
        return real(*arguments)

    monkeypatch.setattr(os, step, failing)
    files = {tmp_path / name: b"later" for name in ("old", "new", "in/a/folder")}
    with pytest.raises(InputError if isinstance(fault, OSError) else KeyboardInterrupt):
        write_together(files, [])
    assert contents(tmp_path) == before


@pytest.mark.parametrize("how", ["same folder", "detour", "linked folder", "symlink", "hard link"])
def test_an_input_is_never_replaced(how, tmp_path):
    sheet, out = tmp_path / "in" / "samples.tsv", tmp_path / "out"
    sheet.parent.mkdir()
    sheet.write_text(samples_tsv(made_result()))
    if how in ("same folder", "detour"):
        out = sheet.parent if how == "same folder" else sheet.parent / "absent" / ".."
    elif how == "linked folder":
        out.symlink_to(sheet.parent)
    else:
        out.mkdir()
        (os.symlink if how == "symlink" else os.link)(sheet, out / "report.html")
    before = contents(tmp_path)
    with pytest.raises(InputError, match="would replace the input"):
        replace(made_result(), sources=(sheet,)).write(out)
    assert contents(tmp_path) == before


def test_a_sheet_that_was_read_by_other_means_is_spared_too(tmp_path):
    (tmp_path / "samples.tsv").write_text("sample\tcondition\n")
    with pytest.raises(InputError, match="not written by labelsift"):
        made_result().write(tmp_path)
    assert os.listdir(tmp_path) == ["samples.tsv"]
