"""The output files: their content, and that they are written whole and never over an input."""

import csv
import errno
import io
import os
import pickle
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from made_results import hostile_result, made_result

from labelsift import InputError, Result
from labelsift.report._outputs import samples_tsv, tsv
from labelsift.runtime._writing import write_together

FILES = [
    "labelsift_mqc.json",
    "labelsift_status_mqc.json",
    "report.html",
    "result.json",
    "samples.tsv",
]


def rows_of(text):
    return list(csv.reader(io.StringIO(text, newline=""), delimiter="\t"))


def contents(folder):
    return {path: path.is_file() and path.read_bytes() for path in folder.rglob("*")}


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
