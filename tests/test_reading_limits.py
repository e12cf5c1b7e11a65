"""Huge, endless and damaged input: each outcome is a study or an InputError."""

import gzip
import io
import random
import signal
import tracemalloc
from contextlib import suppress

import numpy as np
import openpyxl
import pytest
from studies_on_disk import MATRIX, SAMPLES, SHEET, read, refusal, write
from test_reading_formats import CLS, FRAME, GCT, GEO, MAXQUANT, RES, htseq, salmon, star
from test_reading_long import LONG

import labelsift as ls
from labelsift import _core
from labelsift.io import _delimited as delimited
from labelsift.io._rewrite import corrected_sheet
from labelsift.runtime import _memory as limits
from labelsift.runtime._threads import Runtime

PIECES = [*'\t\t\n\n\r,; "#!-.01', "NA", "1e999", "1e-320", "1,234", "é", "sample", "Total", "a"]
ROUNDS = 100
COUNTS = [("x", 1), ("y", 20)]
IN_ROWS = FRAME.assign(condition=list("xxyy")).to_csv()


def endless(start, repeated):
    """A gzip of 10 MB that expands to 10 GB."""
    megabyte = gzip.compress(repeated * (2**20 // len(repeated)))
    return gzip.compress(start.encode()) + megabyte * 10_000


@pytest.mark.parametrize(
    ("start", "repeated"),
    [
        ("", b"A"),
        (MATRIX * 5000, b"1"),
        (MATRIX, b"\n"),
        ("gene\ta\tb\n", b"g\t1\t2\n"),
        ("gene" + "\ts" * 999 + "\n", b"g" + b"\t0" * 999 + b"\n"),
    ],
    ids=["line", "late line", "blank lines", "rows", "wide rows"],
)
def test_a_small_gzip_that_expands_hugely_is_refused(tmp_path, start, repeated):
    start = start.replace("\ngene\ta\tb\tc\td", "")
    assert "limit" in refusal(tmp_path, endless(start, repeated))


def test_an_endless_sheet_is_refused(tmp_path):
    assert "limit" in refusal(tmp_path, sheet=endless(SHEET, b"a\ttumor\n"))


def test_a_workbook_with_a_far_cell_is_refused(tmp_path):
    book = openpyxl.Workbook()
    book.active["A1"] = book.active["XFD1048576"] = 1
    book.save(content := io.BytesIO())
    assert "row 1,048,576 and column 16,384" in refusal(tmp_path, content.getvalue())


@pytest.mark.parametrize("save", [str.encode, lambda text: gzip.compress(text.encode(), 1)])
def test_a_matrix_that_cannot_fit_is_refused(tmp_path, monkeypatch, save):
    for module in (limits, delimited):
        monkeypatch.setattr(module, "available_memory", lambda: 100_000)
    monkeypatch.setattr(delimited, "SMALL_FILE_BYTES", 0)
    assert "memory" in refusal(tmp_path, save("gene\ta\tb\n" + "g\t1\t2\n" * 20_000))


def test_dropping_rows_makes_no_second_matrix(tmp_path):
    row = "\t1" * 500 + "\n"
    header = "gene" + "".join(f"\ts{n}" for n in range(500)) + "\n"
    path = write(tmp_path / "m", header + ("g" + row) * 4000 + "__lost" + row + ("g" + row) * 4000)
    tracemalloc.start()
    study = ls.read_study(path)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert study.values.shape == (500, 8000)
    assert peak < study.values.nbytes / 2


def test_ctrl_c_stops_the_parser():
    def blocks():
        yield "g\t1\n"
        signal.raise_signal(signal.SIGINT)
        while True:
            yield "g" * 100 + "\t1\n"

    layout = delimited.Layout("\t", 1, ".n", [], 2**30)
    with pytest.raises(KeyboardInterrupt):
        _core.read_table(blocks(), layout, Runtime(1))


def damaged(text, rng):
    for _ in range(rng.randint(1, 4)):
        at = rng.randrange(len(text) + 1)
        cut = rng.choice([0, 0, 1, 1, 3, 20, 200])
        text = (
            text[:at]
            + rng.choice([*PIECES, "", text[rng.randrange(at + 1) : at]])
            + text[at + cut :]
        )
    return text


def assert_sound(study):
    assert study.values.shape == (len(study.samples), len(study.genes))
    assert study.samples.is_unique
    assert study.sheet.columns.is_unique
    assert not np.isinf(study.values).any()


@pytest.mark.parametrize(
    ("matrix", "sheet"),
    [
        (MATRIX, SHEET),
        (IN_ROWS, None),
        (GCT, CLS),
        (RES, CLS),
        (GEO, None),
        (MAXQUANT, SHEET),
        (LONG.to_csv(index=False), SHEET),
    ],
    ids=["table", "samples in rows", "GCT", "RES", "GEO", "MaxQuant", "long"],
)
def test_a_damaged_matrix_gives_a_study_or_a_refusal(tmp_path, matrix, sheet):
    rng, studies = random.Random(0), 0
    for _ in range(ROUNDS):
        with suppress(ls.InputError):
            assert_sound(read(tmp_path, damaged(matrix, rng), sheet))
            studies += 1
    assert 0 < studies < ROUNDS


@pytest.mark.parametrize(
    "sheet",
    [SHEET, CLS, GEO, "id,a,b,c,d\ncondition,x,x,y,y\n"],
    ids=["table", "CLS", "GEO", "turned"],
)
def test_a_damaged_sheet_that_reads_can_be_corrected(tmp_path, sheet):
    rng, studies = random.Random(0), 0
    for _ in range(ROUNDS):
        with suppress(ls.InputError):
            assert_sound(read(tmp_path, sheet=damaged(sheet, rng)))
            path = tmp_path / "sheet.txt"
            corrected_sheet(path, SAMPLES, checked={}, values={"condition": {"a": "x"}})
            studies += 1
    assert 0 < studies < ROUNDS


@pytest.mark.parametrize(
    ("name", "content"), [("{}.txt", htseq), ("{}.sf", salmon), ("{}ReadsPerGene.out.tab", star)]
)
def test_a_damaged_folder_gives_a_study_or_a_refusal(tmp_path, name, content):
    rng, studies = random.Random(0), 0
    write(tmp_path / name.format("b"), content(COUNTS))
    for _ in range(ROUNDS):
        write(tmp_path / name.format("a"), damaged(content(COUNTS), rng))
        with suppress(ls.InputError):
            assert_sound(ls.read_study(tmp_path))
            studies += 1
    assert 0 < studies < ROUNDS
