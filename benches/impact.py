"""Compares the counts of ``result.impact`` with limma's, on public studies with blocks and factors.

    python benches/impact.py [STUDY ...]

Two rows of each sheet are exchanged. limma, with ``trend=TRUE``, gets the values that labelsift
prepared and a dense design. Needs Rscript with limma.
"""

import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd
from harness import PUBLIC

import labelsift as ls
from labelsift.pipeline._prepare import normalise, survey
from labelsift.report._cases import MISFITS
from labelsift.runtime._threads import Runtime

CORPUS = PUBLIC / "corpus"
#: With subjects, with two or three factors, with batches, and with several of these.
STUDIES = [
    *("gse108971_epicardial_fat", "gse124774_bmdm_lps", "gse136134_ipsc_insulin"),
    *("gse149294_shrspo3", "gse155064_low_bcaa", "gse90531_hdac3_ko", "fly_immune_timecourse"),
    *("plubell_fat_tmt", "hoek_immune", "tcga_coad_pairs"),
]
#: A column that never varies within a subject is tested on the subjects' means.
LIMMA = """
suppressMessages(library(limma))
given <- commandArgs(TRUE)
for (path in given[-(1:2)]) {
  sheet <- read.csv(path, colClasses = "character")
  y <- matrix(readBin(given[1], "double", file.size(given[1]) / 8), as.integer(given[2]))
  y <- y[, as.integer(sheet$row) + 1]
  if (!is.null(sheet$unit)) {
    y <- avearrays(y, sheet$unit)
    sheet <- sheet[!duplicated(sheet$unit), ]
  }
  varies <- sapply(sheet, function(cells) length(unique(cells)) > 1)
  terms <- grep("^f", names(sheet)[varies], value = TRUE)
  design <- model.matrix(reformulate(c(terms, "tested")), sheet)
  design <- design[, !colnames(design) %in% nonEstimable(design), drop = FALSE]
  fit <- eBayes(lmFit(y, design), trend = TRUE)
  cat(nrow(topTable(fit, grep("^tested", colnames(design)), Inf, p.value = 0.05)), "\\n")
}
"""


def checked(name: str) -> tuple[ls.Study, ls.Result]:
    """The study with the first exchange that is found, of a sample and one of another class."""
    roles = pd.read_csv(CORPUS / "studies.tsv", sep="\t", index_col=0, keep_default_na=False)
    labels, batch, subject = roles.loc[name, ["labels", "batch", "subject"]]
    study = ls.read_study(CORPUS / name / "expression.tsv.gz", CORPUS / name / "samples.tsv")
    labels, first = labels.split(","), study.sheet[labels.split(",")[0]]
    for other in np.flatnonzero(first != first.iloc[0])[::-1]:
        sheet = study.sheet.copy()
        moved = [sheet.columns.get_loc(each) for each in [*labels, subject] if each]
        sheet.iloc[[0, other], moved] = sheet.iloc[[other, 0], moved].to_numpy()
        planted = ls.Study(study.values, study.genes, sheet, ())
        result = ls.detect(planted, labels, batch=batch or None, subject=subject or None)
        if result.impact:
            return planted, result
    raise RuntimeError(f"no exchange was found in {name}")


def sheets(result: ls.Result, column: str) -> Iterator[pd.DataFrame]:
    """The design as recorded, without the suspects, and repaired."""
    recorded = result.sheet.astype(object).assign(row=range(len(result.sheet)))
    repaired = recorded.copy()
    for repair in result.repairs:
        for change in repair.changes if repair.probability > 0.5 else ():
            repaired.loc[change.sample, change.column] = change.new
    suspects = [flag.row for flag in result.flags if flag.kind in MISFITS]
    subject = result.settings["subject"]
    is_between = subject and repaired.groupby(subject)[column].nunique().median() == 1
    others = [
        each.name for each in result.columns if each.is_main or each.role in ("batch", "plate")
    ]
    others = [subject] * bool(subject) + [name for name in others if name != column]
    for sheet in (recorded, recorded[~recorded["row"].isin(suspects)], repaired):
        sheet = sheet[result.table["probability"].notna()[sheet.index] & sheet[column].notna()]
        design = {f"f{at}": sheet[name] for at, name in enumerate(others)}
        if is_between:
            units = sheet[subject].astype(str) + "/" + sheet[column].astype(str)
            design = {
                name: cells.groupby(units).transform(lambda own: repr(sorted(set(own))))
                for name, cells in list(design.items())[1:]
            } | {"unit": units}
        yield pd.DataFrame(design | {"row": sheet["row"], "tested": sheet[column]})


def compare(name: str) -> Iterator[tuple[str, list[int], list[int]]]:
    """For each column that the exchange touches, labelsift's three counts and limma's."""
    study, result = checked(name)
    runtime = Runtime(1)
    values = normalise(study, survey(study, "auto", runtime, damped=True), runtime).values
    with tempfile.TemporaryDirectory() as folder:
        program, matrix = Path(folder, "limma.R"), Path(folder, "values")
        program.write_text(LIMMA)
        values.astype(float).tofile(matrix)
        for impact in result.impact:
            paths = [Path(folder, f"{at}.csv") for at in range(3)]
            for path, sheet in zip(paths, sheets(result, impact.column), strict=True):
                sheet.to_csv(path, index=False)
            command = ["Rscript", program, matrix, str(values.shape[1]), *paths]
            said = subprocess.run(command, stdout=subprocess.PIPE, text=True, check=True).stdout
            theirs = [int(word) for word in said.split()]
            yield impact.column, [impact.recorded, impact.without_suspects, impact.repaired], theirs


def main() -> None:
    print("| study | column | recorded | without suspects | repaired |", "|---" * 5 + "|", sep="\n")
    for name in sys.argv[1:] or STUDIES:
        for column, ours, theirs in compare(name):
            cells = [f"{a:,} (limma {b:,})" for a, b in zip(ours, theirs, strict=True)]
            print("|", " | ".join([name, column, *cells]), "|", flush=True)


if __name__ == "__main__":
    main()
