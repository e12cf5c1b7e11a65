"""A small made-up study in which one patient's two tubes were exchanged."""

import numpy as np
import pandas as pd

from labelsift import synthetic
from labelsift.model._study import Study

PATIENTS = 12
GENES = 1000
LABEL = "condition"
#: The normal and the tumour sample of the third patient.
SWAPPED = ("S05", "S06")
#: For the condition, the batch and the patient: the share of genes that it moves, and the SD of
#: their log2 fold changes.
EFFECTS = {LABEL: (0.2, 1.2), "batch": (0.3, 0.4), "patient": (0.3, 1.0)}
#: Each sex gene, the sex that expresses it, and its usual count there.
SEX_GENES = {
    "XIST": ("female", 2500),
    "RPS4Y1": ("male", 1500),
    "DDX3Y": ("male", 600),
    "KDM5D": ("male", 300),
}
#: Reads that land on a gene which is not expressed.
STRAY_READS = 2
#: Where the sex genes stand among the others.
FIRST_SEX_GENE = 500


def demo_study() -> Study:
    """RNA-seq counts of a normal and a tumour sample from each patient, with one pair swapped."""
    names = pd.Index([f"S{number + 1:02}" for number in range(2 * PATIENTS)], name="sample")
    patients = np.repeat(np.arange(PATIENTS), 2)
    sheet = pd.DataFrame({LABEL: ["normal", "tumour"] * PATIENTS}, index=names)
    sheet["batch"] = ["AB"[each % 2] for each in patients]
    sheet["patient"] = [f"P{each + 1:02}" for each in patients]
    sheet["sex"] = ["female" if each < PATIENTS // 2 else "male" for each in patients]
    rng = np.random.default_rng(0)
    means = synthetic.realistic(len(names), GENES, signal=0, seed=0).values.astype(float)
    for column, (share, spread) in EFFECTS.items():
        codes, levels = pd.factorize(sheet[column])
        shape = (len(levels), GENES)
        means *= 2 ** ((rng.random(shape) < share) * rng.normal(0, spread, shape))[codes]
    genes = [f"gene{number + 1:04}" for number in range(GENES)]
    for at, (gene, (sex, count)) in enumerate(SEX_GENES.items(), FIRST_SEX_GENE):
        levels_if_on = count * rng.lognormal(0, synthetic.MEDIAN_NOISE, len(names))
        genes[at], means[:, at] = gene, np.where(sheet["sex"] == sex, levels_if_on, STRAY_READS)
    values = rng.poisson(means).astype(np.float32)
    rows = names.get_indexer(pd.Index(SWAPPED))
    values[rows] = values[rows[::-1]]
    return Study(values, pd.Index(genes, name="gene"), sheet, (LABEL,))


def demo_files(study: Study) -> dict[str, bytes]:
    """The study as the two files that ``labelsift detect`` takes."""
    tables = {"expression.tsv": study.expression.T.astype(int), "samples.tsv": study.sheet}
    return {k: table.to_csv(sep="\t", lineterminator="\n").encode() for k, table in tables.items()}
