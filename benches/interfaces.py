"""The command from start to finish, and each writer alone, on a small study and a large one."""

import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

import pandas as pd
from harness import DATA, Row, best_time, main

import labelsift as ls
from labelsift import synthetic
from labelsift.report._outputs import WRITERS


def command(*arguments: object) -> None:
    """Run labelsift in a new interpreter, so that starting and importing are timed too."""
    line = [sys.executable, "-m", "labelsift", *map(str, arguments)]
    subprocess.run(line, check=True, stdout=subprocess.DEVNULL)


def save_study(folder: Path, samples: int, genes: int) -> Path:
    """A generated study as a text matrix and a sheet."""
    made = synthetic.realistic(samples, genes, swaps=2, seed=1)
    names = pd.Index([f"s{number}" for number in range(samples)], name="sample")
    folder.mkdir()
    matrix = pd.DataFrame(made.values.T.astype(int), columns=names).rename("g{}".format)
    matrix.to_csv(folder / "expression.tsv", sep="\t", index_label="gene")
    pd.DataFrame({"label": made.labels}, names).to_csv(folder / "samples.tsv", sep="\t")
    return folder / "expression.tsv"


def command_rows(scratch: Path, quick: bool) -> list[Row]:
    """Help, the demo, and file to report."""
    rows = [
        Row("labelsift --help", "", best_time(partial(command, "--help"))),
        Row("labelsift demo", "24 x 1,000", best_time(partial(command, "demo"))),
    ]
    studies = {"colon, 62 x 2,000": DATA / "colon" / "expression.tsv.gz"} if DATA.is_dir() else {}
    for samples, genes in [(24, 20_000)] if quick else [(24, 20_000), (1000, 20_000)]:
        studies[f"{samples:,} x {genes:,}"] = save_study(scratch / str(samples), samples, genes)
    for case, path in studies.items():
        options = ["--samples", path.with_name("samples.tsv")]
        detect = partial(command, "detect", path, *options, "--out", scratch / "out")
        rows.append(Row("file to report", case, best_time(detect, budget=4)))
    return rows


def audit_rows(scratch: Path, studies: int) -> list[Row]:
    """An audit from nothing, and again when every result can be reused."""
    path = save_study(scratch / "audited", 60, 2000)
    manifest = scratch / "manifest.tsv"
    row = {"expression": path, "samples": path.with_name("samples.tsv"), "label": "label"}
    pd.DataFrame(row, range(studies)).to_csv(manifest, sep="\t", index_label="study")
    audit = partial(command, "audit", manifest, "--out", scratch / "audit")
    case = f"{studies} studies of 60 x 2,000"
    return [Row(job, case, best_time(audit, repeats=1)) for job in ("audit", "audit, resumed")]


def writer_rows(scratch: Path, samples: int, classes: int) -> list[Row]:
    """Each output of a study in which a tenth of the labels are wrong."""
    made = synthetic.realistic(samples, 1000, classes=classes, flips=samples // 10, seed=1)
    result = ls.detect(made.values, made.labels)
    case = f"{samples:,} samples, {classes} classes, {len(result.suspects):,} suspects"
    rows = []
    for path, writer in zip(result.write(scratch / "written"), WRITERS.values(), strict=True):
        size = f"{path.stat().st_size / 1e6:.2g} MB"
        rows.append(Row(f"write {path.name}", case, best_time(partial(writer, result)), note=size))
    load = partial(ls.Result.load, scratch / "written")
    return [*rows, Row("load result.json", case, best_time(load))]


def run(quick: bool) -> list[Row]:
    """Every row of this benchmark."""
    with tempfile.TemporaryDirectory() as name:
        scratch = Path(name)
        rows = command_rows(scratch, quick) + audit_rows(scratch, 4 if quick else 20)
        for samples, classes in [(60, 2)] if quick else [(60, 2), (10_000, 33)]:
            rows += writer_rows(scratch, samples, classes)
        return rows


if __name__ == "__main__":
    main(run)
