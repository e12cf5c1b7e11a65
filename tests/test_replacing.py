"""One rule for every writer: only an earlier output of the same kind is ever replaced."""

import hashlib
import os
import shutil
import sys
from dataclasses import replace
from pathlib import Path

import pytest
from click.testing import CliRunner

import labelsift as ls
from labelsift.audit import _task
from labelsift.audit._tables import read_manifest
from labelsift.cli import main
from labelsift.cli._demo_study import demo_files, demo_study
from labelsift.detectors import METHODS
from labelsift.report._outputs import RECOGNISERS, WRITERS, result_files
from labelsift.runtime._writing import holds, write_new

#: What an audit by 0.1.0 wrote for a study with two labels. The table and the report are cut short.
RELEASED = Path(__file__).parent / "fixtures" / "outputs_0.1.0"
DETECT = "detect expression.tsv --samples sheet.tsv --label condition --out out/one"
AUDIT = "audit manifest.tsv --out out"
DEMO = "demo --out out/one"
PLACES = [
    *((line, f"out/one/{name}") for line in (DETECT, DEMO, AUDIT) for name in RECOGNISERS),
    (DEMO, "out/one/input/expression.tsv"),
    (DEMO, "out/one/input/samples.tsv"),
    (AUDIT, "out/summary.tsv"),
    (AUDIT, f"out/one/{_task.STAMP}"),
]
STUDY = demo_study()
INPUTS = demo_files(STUDY)
MINE = b"a year of work\n"


@pytest.fixture(autouse=True)
def _in_a_folder_with_a_study(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    put("expression.tsv", INPUTS["expression.tsv"])
    put("sheet.tsv", INPUTS["samples.tsv"])
    put("manifest.tsv", b"study,expression,samples,label\none,expression.tsv,sheet.tsv,condition\n")


@pytest.fixture(scope="module")
def result():
    return ls.detect(STUDY)


def put(name, content):
    path = Path(name)
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content)
    return path


def files(folder="out"):
    return {path: path.read_bytes() for path in Path(folder).rglob("*") if path.is_file()}


def labelsift(line):
    return CliRunner().invoke(main, line.split())


def audit_task():
    (task,) = read_manifest(Path("manifest.tsv"), Path("out"), {}, print)
    return task


@pytest.mark.parametrize(("line", "place"), PLACES)
def test_no_command_replaces_a_users_file(line, place):
    path = put(place, MINE)
    ran = labelsift(line)
    assert ran.exit_code == 2
    assert f"{path.name} exists and was not written by labelsift" in ran.output
    assert files(path.parent) == {path: MINE}


@pytest.mark.parametrize("line", [DETECT, DEMO, AUDIT])
def test_the_outputs_of_an_earlier_release_and_of_this_one_are_replaced(line):
    shutil.copytree(RELEASED, "out/one")
    shutil.move("out/one/summary.tsv", "out")
    for _ in range(2):
        assert labelsift(line).exit_code == 0
        for name in WRITERS:
            assert Path("out/one", name).read_bytes() != (RELEASED / name).read_bytes()


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("labels", ["condition", ["condition", "batch"]])
def test_each_output_is_recognised_as_itself_and_as_no_other(method, labels):
    sheet = STUDY.sheet.copy()
    sheet.loc["S01", "condition"] = None
    values = STUDY.expression.iloc[:, :60]
    ls.detect(values, sheet[labels], method=method).write("out")
    for name, recognise in RECOGNISERS.items():
        assert [path.name for path in files() if holds(path, recognise)] == [name]


@pytest.mark.parametrize("columns", [["sex"], ["condition", "patient", "sex"]])
def test_the_table_of_a_whole_sheet_and_an_assay_is_recognised(columns):
    study = replace(STUDY, sheet=STUDY.sheet[columns], label_columns=())
    table, *_ = ls.detect(study, assays={"again": STUDY.expression}).write("out")
    assert b"again_belongs_to" in table.read_bytes()
    assert holds(table, RECOGNISERS[table.name])


@pytest.mark.parametrize("heading", ["notes", "", "lab_verdict", "rin_score", "reason"])
@pytest.mark.parametrize("place", ["out/one/samples.tsv", "out/summary.tsv"])
def test_a_table_that_has_gained_a_column_holds_a_users_work(place, heading):
    shutil.copytree(RELEASED, "out/one")
    shutil.move("out/one/summary.tsv", "out")
    first, *rows = Path(place).read_text().splitlines()
    start, _, last = first.rpartition("\t")
    first = f"{start}\t{heading}\t{heading}\t{last}" if heading else first
    mine = "\n".join([first, *(f"{row}\tseen\tseen" for row in rows)]).encode()
    path = put(place, mine)
    assert labelsift(AUDIT if path.name == "summary.tsv" else DETECT).exit_code == 2
    assert path.read_bytes() == mine


@pytest.mark.parametrize("has_result", [True, False])
def test_a_table_is_replaced_or_spared_with_or_without_its_result(has_result, result):
    table, stored, *_ = result.write("out/one")
    ours = table.read_text()
    for mine in (False, True):
        content = ours.replace("\n", "\tseen\n") if mine else ours
        table.write_text(content)
        if not has_result:  # As Snakemake removes a rule's outputs before it runs again.
            stored.unlink()
        assert labelsift(DETECT.replace("--label condition", "")).exit_code == 2 * mine
    assert table.read_text() == content


def test_a_new_file_takes_the_permissions_that_are_asked_for():
    write_new(Path("private.tsv"), b"patients", [], mode=0o600)
    assert os.stat("private.tsv").st_mode & 0o777 == 0o600


LOOKALIKES = {
    "empty": ("samples.tsv", b""),
    "a sheet": ("samples.tsv", INPUTS["samples.tsv"]),
    "a laboratory's verdicts": ("samples.tsv", b"sample\tverdict\treason\na\tok\t\n"),
    "scored verdicts": ("samples.tsv", b"sample\tverdict\tscore\treason\na\tok\t9\t\nb\tredo\t2\t"),
    "a sheet joined to the verdicts": (
        "samples.tsv",
        b"sample\tage\tlabel\tverdict\tscore\tsuggested_label\treason\na\t61\tx\tok\t0\t\t\n",
    ),
    "a corrected sheet": (
        "samples.tsv",
        b"sample\tlabel\tverdict\tscore\treason\tlabel_original\na\tx\tok\t0\t\ty\n",
    ),
    "our table with a note": (
        "samples.tsv",
        b"sample\tlabel\tverdict\tscore\treason\tduplicate_of\tnote\na\tx\tok\t0\t\t\tseen\n",
    ),
    "one long line": ("samples.tsv", b"\xff\0" * 100_000),
    "a page about labelsift": ("report.html", b"<title>Sample label check: labelsift</title>"),
    "a result inside": ("result.json", b'{"mine": {"format": "labelsift-result"}}'),
    "another section": ("labelsift_mqc.json", b'{"id": "mine", "plot_type": "table"}'),
    "a list": ("labelsift_mqc.json", b'["plot_type"]'),
}


@pytest.mark.parametrize("kind", LOOKALIKES)
@pytest.mark.parametrize("folder", ["out", "out/absent/.."])
def test_a_lookalike_is_spared(kind, folder, result):
    name, content = LOOKALIKES[kind]
    path = put(f"out/{name}", content)
    with pytest.raises(ls.InputError, match="not written by labelsift"):
        result.write(folder)
    assert files() == {path: content}


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("samples.tsv", b"sample\tverdict\tprobability\treason\na\tok\t\t\n"),
        ("result.json", b'{"format":"labelsift-result","format_version":2}'),
        ("report.html", b'<head><meta name="generator" content="labelsift 9.0">'),
        ("labelsift_mqc.json", b'{"id": "labelsift_liver", "plot_type": "table"}'),
    ],
)
def test_the_marks_alone_identify_an_output(name, content, result):
    path = put(f"out/{name}", content)
    result.write("out")
    assert path.read_bytes() != content


def test_a_link_to_a_file_that_is_away_is_spared(result):
    Path("report.html").symlink_to("unmounted/report.html")
    with pytest.raises(ls.InputError, match="not written by labelsift"):
        result.write(".")
    assert os.readlink("report.html") == "unmounted/report.html"


def test_a_changed_demo_replaces_the_study_of_an_earlier_release(monkeypatch):
    assert labelsift(DEMO).exit_code == 0
    changed = dict.fromkeys(INPUTS, b"changed")
    released = {name: [hashlib.sha256(content).hexdigest()] for name, content in INPUTS.items()}
    monkeypatch.setattr("labelsift.cli._demo_study.demo_files", lambda _: changed)
    monkeypatch.setattr(sys.modules["labelsift.cli._demo"], "RELEASED_INPUTS", released)
    assert labelsift(DEMO).exit_code == 0
    assert set(files("out/one/input").values()) == {b"changed"}


def test_an_audit_does_not_remove_a_users_file_as_outdated():
    assert _task.run_task(audit_task(), 1).status == "checked"
    put("out/one/report.html", MINE)
    put("expression.tsv", b"")
    assert "not written by labelsift" in _task.run_task(audit_task(), 1).message
    assert Path("out/one/report.html").read_bytes() == MINE


@pytest.mark.parametrize("step", ["_earlier_run", "render"])
def test_an_audit_spares_a_file_that_appears_while_it_works(step, monkeypatch):
    shutil.copytree(RELEASED, "out/one")
    real = getattr(_task, step)

    def meanwhile(*arguments):
        put("out/one/report.html", MINE)
        return real(*arguments)

    monkeypatch.setattr(_task, step, meanwhile)
    assert "not written by labelsift" in _task.run_task(audit_task(), 1).message
    assert Path("out/one/report.html").read_bytes() == MINE


def test_an_editable_file_is_replaced_only_by_the_same_bytes_or_by_force():
    path = Path("out/fixed.tsv")
    for _ in range(2):
        write_new(path, b"first", [])
    with pytest.raises(ls.InputError, match="--force"):
        write_new(path, b"other", [])
    assert files() == {path: b"first"}
    write_new(path, b"other", [], fingerprints=[(5, "0" * 64)], force=True)
    assert files() == {path: b"other"}


@pytest.mark.parametrize("stored", ["out", "out/result.json", "linked.json"])
@pytest.mark.parametrize(
    "target", ["sheet.tsv", "expression.tsv", "absent/../expression.tsv", "out/samples.tsv"]
)
def test_not_even_force_replaces_an_input(stored, target):
    shutil.copytree(RELEASED, "out")
    Path("linked.json").symlink_to("out/result.json")
    inputs = [Path("sheet.tsv"), *result_files(Path(stored))]
    matrix = INPUTS["expression.tsv"]
    fingerprints = [(len(matrix), hashlib.sha256(matrix).hexdigest())]
    before = files(".")
    with pytest.raises(ls.InputError, match=r"would replace (the|an) input"):
        write_new(Path(target), b"new", inputs, fingerprints=fingerprints, force=True)
    assert files(".") == before
