"""Other programs with our outputs: MultiQC, and Snakemake and R as docs/pipelines.md has them."""

import json
import os
import re
import shlex
import shutil
import subprocess
import sys
from dataclasses import replace
from html import unescape
from html.parser import HTMLParser
from pathlib import Path

import pytest
from made_results import HOSTILE, hostile_result, made_result, with_assay, with_flags

import labelsift as ls
from labelsift._text import printable
from labelsift.cli._demo_study import demo_files, demo_study
from labelsift.model._findings import Flag, Provenance
from labelsift.model._words import FlagKind, Status

PAGE = Path(__file__).resolve().parents[1] / "docs" / "pipelines.md"


def needs(program):
    return pytest.mark.skipif(not shutil.which(program), reason=f"{program} is not on PATH")


@pytest.fixture(autouse=True)
def _in_a_folder_with_this_labelsift_on_the_path(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    command = tmp_path / "bin" / "labelsift"
    command.parent.mkdir()
    command.write_text(f'#!/bin/sh\nexec {shlex.quote(sys.executable)} -m labelsift "$@"\n')
    command.chmod(0o755)
    monkeypatch.setenv("PATH", str(command.parent), prepend=os.pathsep)
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))


def example(language):
    (block,) = re.findall(rf"^```{language}\n(.*?)^```", PAGE.read_text("utf-8"), re.M | re.S)
    return block


def run(*command, status=0):
    ran = subprocess.run(command, capture_output=True, text=True)
    assert ran.returncode == status, ran.stdout + ran.stderr
    return ran


def run_r(script, *packages):
    for package in packages:
        if run("Rscript", "-e", f"cat(system.file(package = '{package}'))").stdout == "":
            pytest.skip(f"R lacks {package}")
    Path("script.R").write_text(script)
    return run("Rscript", "script.R").stdout.splitlines()[-1]


def save_demo(folder):
    Path(folder).mkdir(parents=True, exist_ok=True)
    for name, content in demo_files(demo_study()).items():
        Path(folder, name).write_bytes(content)


class Tables(HTMLParser):
    """The text of a page, and the rows of each table by its id."""

    def __init__(self, page):
        super().__init__()
        self.texts, self.tables, self.rows = [], {}, None
        self.feed(page)

    def handle_starttag(self, tag, attributes):
        if tag == "table":
            self.rows = self.tables.setdefault(dict(attributes).get("id"), [])
        elif tag == "tr" and self.rows is not None:
            self.rows.append([])

    def handle_endtag(self, tag):
        if tag == "table":
            self.rows = None

    def handle_data(self, data):
        self.texts.append(data.strip())
        if self.rows and data.strip():
            self.rows[-1].append(data.strip())


@needs("multiqc")
def test_multiqc_keeps_studies_apart_and_their_names_as_text():
    names, origin = (
        ["a.bam", "a.txt", *(f"s{at}" for at in range(10))],
        Provenance("counts_trimmed"),
    )
    sound = replace(made_result(names, ["yes", "no"], suspects=0), provenance=origin)
    studies = {
        "pass": sound,
        "unchecked": replace(sound, caught_share=0.1, status=Status.UNCHECKED),
        "review": with_flags(sound, Flag(4, FlagKind.MIXTURE, suggested="no", measure=0.3)),
        "fail": with_flags(sound, Flag(0, FlagKind.DUPLICATE, suggested="s5")),
        "hostile": hostile_result(),
    }
    for folder, result in studies.items():
        result.write(f"results/{folder}")
    run("multiqc", "--strict", "--no-version-check", "--no-ai", "--no-data-dir", "results")
    page = Path("multiqc_report.html").read_text(encoding="utf-8")
    found = Tables(page)
    statuses = {row[0]: row[1] for row in found.tables["general_stats_table_table"][1:]}
    assert len(statuses) == len(studies)
    rows = {}
    for folder, result in studies.items():
        section = json.loads(Path("results", folder, "labelsift_mqc.json").read_text())
        assert statuses[unescape(section["section_name"])] == result.status
        answer = f"Status: {result.status}. {result.summary().splitlines()[0]}"
        assert found.texts.count(answer) == 1
        rows[folder] = found.tables[f"{section['pconfig']['id']}_table"][1:]
    assert rows["fail"][0] == ["a.bam", "duplicate", "It looks like the same sample as s5."]
    assert {row[1] for row in rows["pass"]} == {"nothing found"}
    assert {row[0] for row in rows["hostile"]} == {printable(name) for name in HOSTILE}
    assert re.findall(r"background-color: ?#5cb85c[^>]*>([^<]*)<", page) == ["pass"]
    assert HOSTILE[0] not in page
    assert HOSTILE[2] not in page


@needs("snakemake")
def test_the_snakemake_rules_stop_a_bad_study_and_keep_its_report():
    Path("Snakefile").write_text(example("snakemake"))
    save_demo("studies/swapped")
    save_demo("studies/sound")
    sheet = demo_study().sheet
    sheet.loc[["S05", "S06"], "condition"] = ["tumour", "normal"]
    sheet.to_csv("studies/sound/samples.tsv", sep="\t")
    targets = [f"labelsift/{study}.passed" for study in ("swapped", "sound")]
    ran = run("snakemake", "--cores", "1", "--keep-going", *targets, status=1)
    assert [Path(each).exists() for each in targets] == [False, True]
    assert "labelsift/swapped/report.html" in ran.stderr
    assert Path("labelsift/swapped/report.html").exists()
    assert ls.Result.load("labelsift/swapped").suspects == ["S05", "S06"]


@needs("Rscript")
def test_the_r_snippet_goes_from_a_deseq_data_set_to_the_verdicts_and_back():
    pytest.importorskip("rdata")
    save_demo(".")
    script = f"""
        dds <- DESeq2::DESeqDataSetFromMatrix(
            as.matrix(read.delim("expression.tsv", row.names = 1)),
            read.delim("samples.tsv", row.names = 1, stringsAsFactors = TRUE),
            ~ patient + condition
        )
        {example("r")}
        cat("\\n", result$status, colnames(dds)[dds$labelsift_verdict == "mislabelled"], ncol(kept))
    """
    assert run_r(script, "DESeq2", "jsonlite").split() == ["fail", "S05", "S06", "22"]


@needs("Rscript")
def test_jsonlite_reads_the_result_into_data_frames():
    with_assay(made_result(suspects=3)).write("results")
    script = """
        result <- jsonlite::fromJSON("results/result.json")
        frames <- result[c("table", "repairs", "flags", "columns", "assays", "sheet", "measures")]
        frames$changes <- result$repairs$changes[[1]]
        stopifnot(sapply(frames, is.data.frame), is.numeric(result$table$probability))
        cat(sapply(frames, nrow), result$repairs$sentence[1])
    """
    assert run_r(script, "jsonlite") == "12 2 3 1 1 12 12 2 Exchange s0 and s1."
