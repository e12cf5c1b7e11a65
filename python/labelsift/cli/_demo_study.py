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


def demo_study() -> Study:
    """RNA-seq counts of a normal and a tumour sample from each patient, with one pair swapped."""
    made = synthetic.realistic([PATIENTS, PATIENTS], GENES, seed=0)
    by_class = np.argsort(made.true_labels, kind="stable").reshape(2, PATIENTS)
    names = pd.Index([f"S{number + 1:02}" for number in range(2 * PATIENTS)], name="sample")
    patients = np.repeat(np.arange(PATIENTS), 2)
    sheet = pd.DataFrame(
        {
            LABEL: ["normal", "tumour"] * PATIENTS,
            "batch": ["AB"[each % 2] for each in patients],
            "patient": [f"P{each + 1:02}" for each in patients],
            "sex": ["female" if each < PATIENTS // 2 else "male" for each in patients],
        },
        index=names,
    )
    values = made.values[by_class.T.ravel()]
    rows = names.get_indexer(pd.Index(SWAPPED))
    values[rows] = values[rows[::-1]]
    genes = pd.Index([f"gene{number + 1:04}" for number in range(GENES)], name="gene")
    return Study(values, genes, sheet, (LABEL,))


def demo_files(study: Study) -> dict[str, bytes]:
    """The study as the two files that ``labelsift detect`` takes."""
    tables = {"expression.tsv": study.expression.T.astype(int), "samples.tsv": study.sheet}
    return {
        name: table.to_csv(sep="\t", lineterminator="\n").encode() for name, table in tables.items()
    }
