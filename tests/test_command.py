"""The command as a user or a pipeline meets it: statuses, messages, signals and pipes."""

import errno
import os
import signal
import subprocess
import sys
from dataclasses import fields
from pathlib import Path

import pandas as pd
import pytest
from click.testing import CliRunner

import labelsift as ls
from labelsift.cli import main
from labelsift.cli._demo_study import SWAPPED, demo_files, demo_study
from labelsift.cli._options import configured, describe
from labelsift.detectors import METHODS, detector_class
from labelsift.report._notes import SCALES

DETECT = "detect expression.tsv --samples samples.tsv --label condition"
FILES = {
    "labelsift_mqc.json",
    "labelsift_status_mqc.json",
    "report.html",
    "result.json",
    "samples.tsv",
}
INPUTS = demo_files(demo_study())


@pytest.fixture(autouse=True)
def _in_a_folder_with_the_demo_study(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name, content in INPUTS.items():
        Path(name).write_bytes(content)


def labelsift(line):
    return CliRunner().invoke(main, line.split(), prog_name="labelsift")


def test_help_loads_no_heavy_library():
    command = [sys.executable, "-X", "importtime", "-m", "labelsift", "detect", "--help"]
    ran = subprocess.run(command, capture_output=True, text=True, check=True)
    assert "| click" in ran.stderr.replace("|   ", "| ")
    assert not [name for name in ("numpy", "pandas", "plotly") if name in ran.stderr]
    assert all(scale in "".join(ran.stdout.split()) for scale in [*SCALES, "log-or-ct"])


def test_the_demo_finds_its_swap_and_can_be_repeated_from_its_files():
    ran = labelsift("demo --out demo")
    assert ran.exit_code == 0
    assert set(os.listdir("demo")) == FILES | {"input"}
    assert ls.Result.load("demo").suspects == list(SWAPPED)
    again = labelsift(ran.stdout.partition("To repeat it: labelsift")[2])
    assert again.stdout.splitlines()[0] in ran.stdout
    assert labelsift("demo --out demo").exit_code == 0


def test_the_demo_spares_a_users_input_folder():
    Path("input").mkdir()
    Path("samples.tsv").rename("input/expression.tsv")
    assert labelsift("demo --out .").exit_code == 2
    assert Path("input/expression.tsv").read_bytes() == INPUTS["samples.tsv"]


def test_detect_is_silent_on_stderr_and_writes_nothing_unasked():
    ran = labelsift(DETECT)
    assert (ran.exit_code, ran.stderr) == (0, "")
    assert ran.stdout.startswith("2 of 24 samples look mislabelled")
    assert set(os.listdir()) == set(INPUTS)


def test_options_reach_the_result():
    options = "--method cl-stability --set classifier=knn --batch batch --subject patient --seed 7"
    assert labelsift(f"{DETECT} {options} --scale tpm --threads 1 --out out").exit_code == 0
    settings = ls.Result.load("out").settings
    assert settings["method_settings"]["classifier"] == "knn"
    expected = {"batch": ["batch"], "subject": "patient", "random_state": 7, "scale": "tpm"}
    assert {name: settings[name] for name in expected} == expected


def test_fail_on_suspects_and_a_corrected_sheet_that_passes():
    assert labelsift(f"{DETECT} --fail-on-suspects --out out").exit_code == 1
    ran = labelsift("correct out --samples samples.tsv --out fixed.tsv")
    assert "S05: normal -> tumour" in ran.stdout
    assert "inflates" in ran.stdout
    old, new = (pd.read_csv(name, sep="\t", index_col=0) for name in ("samples.tsv", "fixed.tsv"))
    assert list(old.index[old["condition"] != new["condition"]]) == list(SWAPPED)
    assert new["condition_original"].equals(old["condition"])
    again = DETECT.replace("samples.tsv", "fixed.tsv")
    assert labelsift(f"{again} --fail-on-suspects").exit_code == 0


def test_correct_drops_keeps_and_refuses():
    labelsift(f"{DETECT} --out out")
    correct = "correct out/result.json --samples samples.tsv"
    assert labelsift(f"{correct} --out fewer.tsv --drop --keep S06").exit_code == 0
    kept = pd.read_csv("fewer.tsv", sep="\t", index_col=0)
    assert set(demo_study().samples) - set(kept.index) == {"S05"}
    assert "would replace the input" in labelsift(f"{correct} --out samples.tsv").stderr
    assert "no mislabelled sample" in labelsift(f"{correct} --out x.tsv --keep S01").stderr
    assert "must end in .tsv" in labelsift(f"{correct} --out x.xlsx").stderr
    assert Path("samples.tsv").read_bytes() == INPUTS["samples.tsv"]


@pytest.mark.parametrize("method", METHODS)
def test_the_listed_settings_can_be_typed_back(method):
    typed = describe(method).partition("takes:")[2].split()
    assert len(typed) == len(fields(detector_class(method)))
    assert configured(method, typed) == detector_class(method)()


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("detect absent.tsv --samples samples.tsv --label condition", "absent.tsv"),
        (f"{DETECT} --label colour", "colour"),
        (f"{DETECT} --method magic", "cl-stability"),
        (f"{DETECT} --method cl-stability --set colour=red", "classifier=svm"),
        (f"{DETECT} --method cl-stability --set C=big", "not a valid float"),
        (f"{DETECT} --method cl-stability --set C=-1", "-1"),
        (f"{DETECT} --threads 0", "threads"),
        (f"{DETECT} --scale \x1b[2J", "scale"),
        (f"{DETECT} --expected-error-rate 2", "rate"),
        ("correct samples.tsv --samples samples.tsv --out x.tsv", "not a labelsift result"),
    ],
)
def test_bad_input_gives_status_2_and_its_cause(line, cause):
    ran = labelsift(line)
    assert (ran.exit_code, ran.stdout) == (2, "")
    assert cause in ran.stderr
    assert "\x1b" not in ran.stderr


@pytest.mark.parametrize(
    ("out", "cause"), [(".", "would replace the input"), ("samples.tsv/below", "cannot write")]
)
def test_a_bad_folder_is_refused_before_any_work(out, cause, monkeypatch):
    monkeypatch.setattr("labelsift.io._reading.read_study", None)
    ran = labelsift(f"{DETECT} --out {out}")
    assert ran.exit_code == 2
    assert cause in ran.stderr


def full_disk(_):
    raise OSError(errno.ENOSPC, "No space left on device")


@pytest.mark.parametrize(
    ("fault", "status"),
    [
        (full_disk, 2),
        (lambda _: signal.raise_signal(signal.SIGINT), 130),
        (lambda _: signal.raise_signal(signal.SIGTERM), 143),
        (lambda _: 1 / 0, 70),
    ],
)
def test_a_fault_while_writing_leaves_nothing(fault, status, monkeypatch):
    monkeypatch.setattr(os, "fsync", fault)
    ran = labelsift(f"{DETECT} --out new/folder")
    assert ran.exit_code == status
    assert ("Traceback" in ran.stderr) is (status == 70)
    assert set(os.listdir()) == set(INPUTS)


def test_a_closed_pipe_costs_neither_the_outputs_nor_the_status():
    reader, writer = os.pipe()
    os.close(reader)
    command = [sys.executable, "-m", "labelsift", *DETECT.split(), "--out", "out"]
    ran = subprocess.run(command, stdout=writer, stderr=subprocess.PIPE)
    os.close(writer)
    assert (ran.returncode, ran.stderr) == (0, b"")
    assert set(os.listdir("out")) == FILES
