"""Every command that the terminal or a report suggests runs, whatever the names in it."""

import re
import shlex
import subprocess
from dataclasses import replace
from html import unescape
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner
from made_results import made_result, shifted_result
from studies import exchanged, sheet_of, study_of

import labelsift as ls
from labelsift.cli import main

MATRIX, SHEET, OUT = "it's $(my) counts.tsv", 'the "sheet"; v2.csv', "out dir"
GROUP = "Lee's group"
#: What a user would put for each word in capitals.
FILLED = {"GENE": "g3", "FILE": MATRIX, "SHEET": SHEET}


def pairs_of(count):
    return [f"P{at // 2}" for at in range(count)]


def write(sheet, marked, swap=(), folder="."):
    sheet = sheet.rename(index=lambda name: f'{name} o\'neil "b"')
    values = study_of(sheet, marked)
    values.T.round(3).to_csv(Path(folder, MATRIX), sep="\t")
    (exchanged(sheet, swap) if swap else sheet).to_csv(Path(folder, SHEET))
    return sheet


def swapped(samples, folder):
    write(sheet_of(samples, **{GROUP: ["a", "b"] * (samples // 2)}), [GROUP], (0, 1), folder)


def unpredictable(samples, folder, **more):
    write(sheet_of(samples, **{GROUP: ["a", "b"] * (samples // 2)}, **more), [], folder=folder)


#: How to make each study, the options of its check, and what its steps must hold.
STUDIES = {
    "safe": (lambda folder: swapped(24, folder), [], "--exchange"),
    "unsure": (lambda folder: swapped(6, folder), [], "--accept 1"),
    "gene": (lambda folder: unpredictable(6, folder), [], "--expect GENE"),
    "reference": (lambda folder: unpredictable(24, folder), [], "--reference FILE"),
    "genotypes": (
        lambda folder: unpredictable(24, folder, patient=pairs_of(24)),
        [],
        "--genotypes FILE",
    ),
    "paper": (
        lambda folder: swapped(12, folder),
        ["--label", GROUP, "--method", "cl-stability", "--set", "C=2"],
        "--method posterior",
    ),
}


@pytest.fixture(autouse=True)
def _in_a_folder_of_its_own(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def run(*arguments):
    ran = CliRunner().invoke(main, arguments, prog_name="labelsift")
    assert ran.exit_code == 0, f"{arguments}\n{ran.output}"
    return ran.stdout


def as_a_shell_reads(line):
    said = subprocess.run(f"printf '%s\\0' {line}", shell=True, capture_output=True, check=True)
    return said.stdout.decode().split("\0")[:-1]


def run_all(lines, wanted):
    assert wanted in "\n".join(lines)
    for line in lines:
        program, *arguments = as_a_shell_reads(line)
        assert [program, *arguments] == shlex.split(line)
        filled = FILLED | ({"FILE": genotypes()} if "--genotypes" in arguments else {})
        run(*(filled.get(word, word) for word in arguments))


def genotypes():
    names = pd.read_csv(SHEET, index_col=0).index
    rows = [
        (a, b, 0.99 if i // 2 == j // 2 else 0.0, 0 if i // 2 == j // 2 else 900, 9000, 10_000)
        for i, a in enumerate(names)
        for j, b in enumerate(names[:i])
    ]
    columns = ["#sample_a", "sample_b", "relatedness", "ibs0", "ibs2", "n"]
    pd.DataFrame(rows, columns=columns).to_csv("pairs.tsv", sep="\t", index=False)
    return "pairs.tsv"


@pytest.mark.parametrize("out", [[], ["--out", f"elsewhere/{OUT}"]], ids=["unwritten", "written"])
@pytest.mark.parametrize("name", STUDIES)
def test_the_terminals_commands_run(name, out):
    make, options, wanted = STUDIES[name]
    Path("in put").mkdir()
    for folder in ("in put", "."):
        make(folder)
    said = run("detect", f"in put/{MATRIX}", "--samples", f"in put/{SHEET}", *options, *out)
    run_all(re.findall("^ +(labelsift .*)", said, re.MULTILINE), wanted)


@pytest.mark.parametrize("name", STUDIES)
def test_a_reports_commands_run_beside_the_files_and_hold_no_folder(name, tmp_path):
    make, options, wanted = STUDIES[name]
    make(".")
    paths = [str(tmp_path / each) for each in (MATRIX, SHEET, OUT)]
    run("detect", paths[0], "--samples", paths[1], *options, "--out", paths[2])
    report = Path(OUT, "report.html").read_text("utf-8").partition("</main>")[0]
    assert tmp_path.name not in report
    run_all([*map(unescape, re.findall("<pre><code>(.*?)</code>", report))], wanted)


@pytest.mark.parametrize("name", ["safe", "unsure"])
def test_the_suggested_commands_mend_the_sheet(name):
    STUDIES[name][0](".")
    said = run("detect", MATRIX, "--samples", SHEET, "--out", OUT)
    lines = re.findall("^ +(labelsift correct .*)", said, re.MULTILINE)
    run_all(lines, "correct")
    for words in map(shlex.split, lines):
        groups = pd.read_csv(words[words.index("--out") + 1])[GROUP].tolist()
        assert groups == ["a", "b"] * (len(groups) // 2)


@pytest.mark.parametrize("name", ["safe", "unsure", "gene"])
def test_a_call_from_python_gets_its_steps_in_python(name):
    STUDIES[name][0](".")
    study = ls.read_study(MATRIX, SHEET)
    result = ls.detect(study)
    lines = re.findall(r"^    (.*ls\..*)", result.summary(), re.MULTILINE)
    assert lines
    for line in lines:
        exec(line.replace("GENE", "g3"), {"ls": ls, "study": study, "result": result})


def test_a_stretch_is_to_be_confirmed_before_an_exchange_within_it():
    shifted, exchange = shifted_result(), made_result(60, 3, 26).repairs[0]
    exchange = replace(exchange, probability=0.9999, is_safe=False)
    result = replace(shifted, repairs=(exchange, *shifted.repairs))
    with pytest.raises(ls.InputError, match="a repair that it needs"):
        ls.repair(result, result.sheet, accept=[1])
    (suggested,) = re.findall(r"ls\.repair\(.*", result.summary())
    assert suggested.endswith("accept=[2])")
    assert not ls.repair(result, result.sheet, accept=[2]).equals(result.sheet)


def test_the_files_of_an_nf_core_sheet_are_given_their_rows():
    groups = np.repeat(["control", "treated"], 6)
    names = [f"{group}_REP{at % 6 + 1}" for at, group in enumerate(groups)]
    files = {f"fastq_{end}": [f"/data/L{at}_R{end}.fastq.gz" for at in range(12)] for end in "12"}
    sheet = pd.DataFrame(files, index=pd.Index(names, name="sample")).assign(strandedness="auto")
    values = study_of(sheet.assign(group=groups), ["group"])
    exchanged(values, (0, 11)).T.to_csv("counts.tsv", sep="\t")
    sheet.to_csv("samplesheet.csv")
    said = run("detect", "counts.tsv", "--samples", "samplesheet.csv", "--out", "out")
    assert "L0_R1.fastq.gz and L0_R2.fastq.gz belong in the row of treated_REP6" in said
    assert "/data" not in Path("out/result.json").read_text()
    run_all(re.findall("^ +(labelsift .*)", said, re.MULTILINE), "--exchange")
    assert pd.read_csv("exchanged.csv")["fastq_1"][0] == "/data/L11_R1.fastq.gz"
