"""Small studies and a plain detector for the tests of `detect`."""

from dataclasses import dataclass
from functools import cache

import numpy as np
import pandas as pd

import labelsift as ls
from labelsift.detectors._base import NONE, Detector, Findings

PUBLIC = [
    "breast",
    "colon",
    "hapmap_sex",
    "leukemia",
    "lung",
    "lymphoma",
    "prostate",
    "srbct",
    "tb_infection",
]


@dataclass(frozen=True)
class NearestMean(Detector):
    """Accuses a sample that is nearest to another class's mean, and shows what it was given."""

    name = "nearest-mean"
    preparation = "normalised"
    max_samples = 20_000

    def assess(self, problem, runtime):
        x, codes = problem.values, problem.codes
        means = np.array([x[codes == each].mean(axis=0) for each in range(len(problem.classes))])
        closeness = x @ means.T - (means**2).sum(axis=1) / 2
        nearest = closeness.argmax(axis=1)
        verdict = np.select([codes == NONE, nearest != codes], ["unassessed", "mislabelled"], "ok")
        return Findings(
            verdict=verdict,
            score=(closeness.max(axis=1) - closeness[np.arange(len(x)), codes]).astype(float),
            suggested=np.where(nearest != codes, nearest, NONE),
            reason=np.where(nearest != codes, "nearer to another class", ""),
            statement="Samples were compared with the class means.",
            details={"problem": problem},
        )


def detect(*args, **options):
    return ls.detect(*args, **{"method": NearestMean(), **options})


def problem_of(result):
    return result.assessments[0].details["problem"]


def log_study(samples=24, genes=400, seed=0):
    """Log2 values of two clearly different classes, `a` and `b` in turn."""
    rng = np.random.default_rng(seed)
    x = rng.normal(8, 2, genes) + rng.normal(0, 0.5, (samples, genes))
    x[1::2, : genes // 10] += rng.choice([-2, 2], genes // 10)
    return x, np.array(["a", "b"] * samples)[:samples]


@cache
def public(folder):
    """A public study's values (samples x genes) and sheet. Callers must not change them."""
    sheet = pd.read_csv(folder / "samples.tsv", sep="\t", dtype=str).set_index("sample")
    values = pd.read_csv(folder / "expression.tsv.gz", sep="\t", index_col=0)
    return values[sheet.index].T.astype(float), sheet
