"""Many studies at once: resuming, bad studies and dead workers."""

import json
import os
import signal
import subprocess
import sys
import time
from dataclasses import replace
from pathlib import Path

import pandas as pd
import psutil
import pytest
from click.testing import CliRunner
from dying_detector import Dying

from labelsift import InputError, Result
from labelsift.audit._tables import read_manifest
from labelsift.audit._task import STAMP, run_task
from labelsift.audit._workers import run_locally
from labelsift.cli import main
from labelsift.cli._demo_study import demo_files, demo_study

HEADER = "study\texpression\tsamples\tlabel\n"
STUDY = "\texpression.tsv\tsamples.tsv\tcondition\n"


@pytest.fixture(autouse=True)
def _in_a_folder_with_a_manifest(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name, content in demo_files(demo_study()).items():
        Path(name).write_bytes(content)
    Path("manifest.tsv").write_text(f"{HEADER}one{STUDY}bad\tabsent.tsv\n=two{STUDY}")


def audit(*options):
    return CliRunner().invoke(main, ["audit", "manifest.tsv", "--out", "out", *options])


def summary():
    return pd.read_csv("out/summary.tsv", sep="\t")


def tasks(manifest=None, **options):
    if manifest:
        Path("manifest.tsv").write_text(manifest)
    return read_manifest(Path("manifest.tsv"), Path("out"), options, print)


def test_a_bad_study_spares_the_rest_and_a_second_run_resumes():
    ran = audit()
    assert ran.exit_code == 2
    assert "one: fail. 2 of 24 samples look mislabelled: S05 and S06. Exchange S05" in ran.stdout
    assert "bad: could not be run." in ran.stdout
    table = summary()
    assert table["check_status"].fillna("").tolist() == ["fail", "", "fail"]
    assert table["study"].tolist() == ["one", "bad", "'=two"]
    assert table["status"].tolist() == ["checked", "failed", "checked"]
    assert "absent.tsv" in table["message"][1]
    assert table["suspects"][0] == "S05, S06"
    assert Result.load(Path("out", table["report"][2]).parent).suspects == ["S05", "S06"]

    Path("manifest.tsv").write_text(f"{HEADER}one{STUDY}")
    assert audit("--fail-on-suspects").exit_code == 1
    columns = ["status", "check_status", "mislabelled", "repairs"]
    assert summary()[columns].to_numpy().tolist() == [["reused", "fail", 2, 1]]
    assert Result.load("out/one").provenance.study == "one"


@pytest.mark.parametrize(
    ("method", "status", "code"), [("posterior", "pass", 0), ("loo", "unchecked", 1)]
)
def test_strict_lets_only_a_pass_through(method, status, code):
    sheet = demo_study().sheet
    sheet.loc[["S05", "S06"], "condition"] = ["tumour", "normal"]
    sheet.to_csv("samples.tsv", sep="\t")
    Path("manifest.tsv").write_text(f"{HEADER}one{STUDY}")
    assert audit("--method", method, "--fail-on-suspects").exit_code == 0
    ran = audit("--method", method, "--strict")
    assert (ran.exit_code, summary()["check_status"][0]) == (code, status)
    assert f"one: {status} (reused)." in ran.stdout
    assert f"Status: 1 {status}." in ran.stdout


def test_a_manifest_leaves_columns_out_and_adds_assays():
    Path("protein.tsv").write_bytes(Path("expression.tsv").read_bytes())
    (task,) = tasks(
        "expression\tsamples\tignore\tassays\n"
        "expression.tsv\tsamples.tsv\tsex, patient\tprotein = protein.tsv\n"
    )
    assert [run_task(task, 1).status for _ in range(2)] == ["checked", "reused"]
    result = Result.load(task.folder)
    assert [each.name for each in result.assays] == ["protein"]
    assert list(result.sheet) == ["condition", "batch"]
    edit_keeping_size_and_time("protein.tsv", b"gene0001", b"gene9999")
    assert run_task(task, 1).status == "checked"


def test_a_run_that_kept_no_status_is_not_reused():
    task = tasks()[0]
    run_task(task, 1)
    stamp = json.loads((task.folder / STAMP).read_text())
    del stamp["outcome"]["check_status"]
    (task.folder / STAMP).write_text(json.dumps(stamp))
    assert run_task(task, 1).status == "checked"


def edit_keeping_size_and_time(name, old, new):
    before = os.stat(name)
    Path(name).write_bytes(Path(name).read_bytes().replace(old, new, 1))
    os.utime(name, ns=(before.st_atime_ns, before.st_mtime_ns))


def test_a_result_is_reused_only_while_nothing_has_changed(monkeypatch):
    task = tasks()[0]
    assert run_task(task, 1).status == "checked"
    os.utime("expression.tsv", (0, 0))
    assert run_task(task, 1).status == "reused"
    changes = [
        lambda: edit_keeping_size_and_time("samples.tsv", b"normal", b"tumour"),
        lambda: edit_keeping_size_and_time("expression.tsv", b"gene0001", b"gene9999"),
        lambda: task.options.update(random_state=1),
        lambda: monkeypatch.setattr("labelsift.__version__", "9.9"),
        lambda: Path("out/one/report.html").unlink(),
    ]
    for change in changes:
        change()
        assert [run_task(task, 1).status for _ in range(2)] == ["checked", "reused"]


def test_a_study_that_has_gone_bad_keeps_no_old_report():
    task = tasks()[0]
    run_task(task, 1)
    Path("expression.tsv").write_text("")
    assert run_task(task, 1).status == "failed"
    assert os.listdir("out/one") == []


def test_a_dead_process_is_retried_and_then_reported(tmp_path):
    once, _, always = tasks()
    once = replace(once, options={"method": Dying(marker=str(tmp_path / "died"))})
    always = replace(always, options={"method": Dying()})
    outcomes = {each.study: each for each in run_locally([always, once], 2, 1)}
    assert Path("died").exists()
    assert outcomes["one"].suspects == ["S05", "S06"]
    assert "died repeatedly" in outcomes["=two"].message


def test_studies_are_named_after_their_files_or_folders(capsys):
    found = tasks("Expression\tlabel\tremarks\na/x.tsv\tone, two\tnew\n\nb/x.tsv\tNA\ny.h5ad\t\n")
    assert "remarks" in capsys.readouterr().out
    assert [task.name for task in found] == ["a", "b", "y"]
    assert [task.labels for task in found] == [["one", "two"], [], []]


@pytest.mark.parametrize("name", ["..", "../up", "/root", "a\\b", "x" * 400])
def test_a_name_cannot_lead_out_of_the_folder(name):
    (task,) = tasks(f"{HEADER}{name}{STUDY}")
    assert task.folder.resolve().parent == Path("out").resolve()


@pytest.mark.parametrize(
    ("manifest", "cause"),
    [
        ("expression\tbacth\nx.tsv\tb\n", "bacth"),
        ("expression\tbatch\tbatch\nx.tsv\ta\tb\n", "cannot use the column"),
        ("expression\tassays\nx.tsv\tp.tsv\n", "NAME=FILE"),
        ("expression\tassays\nx.tsv\tp=a.tsv;p=b.tsv\n", "NAME=FILE"),
        ("study\tlabel\na\tb\n", "no expression column"),
        (HEADER, "has a header but no"),
        (f"{HEADER}a\t\t\t\n", "no expression file"),
        (f"{HEADER}a{STUDY}A{STUDY}", "name of its own"),
        (f"{HEADER}summary.tsv{STUDY}", "name of its own"),
    ],
)
def test_a_bad_manifest_is_refused(manifest, cause):
    with pytest.raises(InputError, match=cause):
        tasks(manifest)


def test_no_study_writes_over_the_input_of_another():
    Path("out/one").mkdir(parents=True)
    Path("out/one/samples.tsv").write_text("kept")
    Path("manifest.tsv").write_text(f"{HEADER}one{STUDY}two\tx.tsv\tout/one/samples.tsv\t\n")
    assert "would replace the input" in audit().stderr
    assert os.listdir("out/one") == ["samples.tsv"]


@pytest.mark.skipif(sys.platform == "win32", reason="signals a process group")
def test_ctrl_c_stops_every_worker_without_a_traceback():
    script = """
import sys, dying_detector, labelsift.cli
endless = dying_detector.Waiting(folder=".", until="never")
sys.modules["labelsift.cli._audit"].configured = lambda *_: endless
labelsift.cli.main("audit manifest.tsv --out out --workers 2".split())
"""
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)}
    options = {"env": environment, "stderr": subprocess.PIPE, "start_new_session": True}
    with subprocess.Popen([sys.executable, "-c", script], **options) as command:
        while len(workers := list(Path().glob("*.pid"))) < 2 and command.poll() is None:
            time.sleep(0.05)
        os.killpg(command.pid, signal.SIGINT)
        _, errors = command.communicate(timeout=60)
    assert (command.returncode, b"Traceback" in errors) == (130, False)
    assert [psutil.pid_exists(int(path.stem)) for path in workers] == [False, False]
