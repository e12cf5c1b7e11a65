"""Objects that R and Bioconductor wrote, with fixtures/r/write.R."""

import gzip
import sys
from pathlib import Path

import numpy as np
import pytest
from studies_on_disk import notes, refusal

import labelsift as ls

FOLDER = Path(__file__).parent / "fixtures" / "r"
SAMPLE, GENE = np.ogrid[1:7, 1:41]
COUNTS = 10 * GENE + GENE * SAMPLE * 37 % 101 * GENE
LABELS = ["ctrl"] * 3 + ["case"] * 3


def read(name, sheet=None):
    return ls.read_study(FOLDER / f"{name}.rds", sheet and FOLDER / f"{sheet}.rds", "condition")


def assert_whole(study, values=COUNTS):
    np.testing.assert_array_equal(study.values, values)
    assert list(study.samples) == [f"S{n}" for n in range(1, 7)]
    assert list(study.genes) == [f"G{n}" for n in range(1, 41)]
    assert list(study.labels) == LABELS


@pytest.mark.parametrize(
    "name", ["matrix", "turned", "version_2", "ascii", "sparse", "frame", "tibble", "long"]
)
def test_a_matrix_or_a_frame_is_read_with_a_sheet(name):
    assert_whole(read(name, "sheet"))


@pytest.mark.parametrize(
    "name", ["DGEList", "ExpressionSet", "SummarizedExperiment", "Ranged", "DESeqDataSet"]
)
def test_a_container_is_read_with_the_sheet_that_it_holds(name):
    study = read(name)
    assert_whole(study)
    assert_whole(read("matrix", name))
    assert list(study.symbols[:3]) == ["XIST", "", "SYM3"]
    assert study.scale == (None if name == "ExpressionSet" else "counts")
    assert study.sheet.loc[:"S4", "dose":"taken"].fillna("").to_dict("list") == {
        "dose": ["5 µM", "", "", "5 µM"],
        "age": ["31", "42.5", "", "64"],
        "smoker": ["TRUE", "FALSE", "", "TRUE"],
        "site": ["x", "", "y", "y"],
        "taken": ["2024-03-01", "2024-03-02", "2024-03-03", "2024-03-04"],
    }


@pytest.mark.parametrize("name", ["EList", "DESeqTransform"])
def test_transformed_counts_are_not_called_counts(name):
    study = read(name)
    assert (study.values.shape, list(study.labels)) == (COUNTS.shape, LABELS)
    assert study.scale != "counts"


def test_tximport_gives_its_counts():
    study = read("tximport", "sheet")
    assert_whole(study, COUNTS + 0.25)
    assert study.scale == "counts"


def test_a_frame_may_hold_the_labels():
    assert_whole(read("labelled_frame"))


def test_a_workspace_gives_its_matrix_and_the_frame_that_fits_it():
    study = ls.read_study(FOLDER / "workspace.RData", label="condition")
    assert_whole(study)
    assert "object 'counts'. The sample sheet is the object 'coldata'" in notes(study)
    assert study.sheet_rows.tolist() == [5, 4, 3, 2, 1, 0]


def test_na_is_missing():
    assert np.argwhere(np.isnan(read("gaps", "sheet").values)).tolist() == [[2, 1]]


def test_the_logarithm_of_zero_is_missing():
    assert np.argwhere(np.isnan(read("infinite", "sheet").values)).tolist() == [[0, 0]]


def test_a_time_is_not_read_as_its_seconds():
    assert read("Rle_assays").sheet["run"].iloc[0] == "2024-03-01 10:30:00"


def test_integer64_keeps_its_values():
    study = read("integer64")
    assert_whole(study, np.where((SAMPLE == 3) & (GENE == 2), np.nan, COUNTS * 1e7))
    assert read("matrix", "integer64").sheet["patient"].iloc[0] == "9007199254740993"


@pytest.mark.parametrize(
    "name", ["nf_core", "unnamed_assays", "DataFrame_assays", "Rle", "Rle_assays", "delayed"]
)
def test_the_counts_are_found_among_assays_of_any_form(name):
    assert_whole(read(name))


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("name_twice", "more than once: 'S1'"),
        ("lengths_alone", "holds no matrix"),
        ("no_matrix", "holds no matrix"),
        ("unnamed", "name tximport's files"),
    ],
)
def test_an_unusable_object_is_refused(name, cause):
    with pytest.raises(ls.InputError, match=cause):
        read(name, "sheet")


def test_a_damaged_file_and_a_missing_library_are_named(tmp_path, monkeypatch):
    content = (FOLDER / "DGEList.rds").read_bytes()
    for cut in (content[:-40], gzip.decompress(content)[:900]):
        assert "damaged" in refusal(tmp_path, cut)
    monkeypatch.setitem(sys.modules, "rdata", None)
    assert "pip install rdata`" in refusal(tmp_path, content)
