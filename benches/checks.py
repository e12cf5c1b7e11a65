"""Preparation and the checks: their speed, and with ``--rates`` what they find and falsely flag."""

import sys
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass

import harness
import numpy as np
import pandas as pd
from harness import DATA, Row, best_time

import labelsift as ls
from labelsift.detectors._base import NONE, Detector, Findings
from labelsift.intake._objects import as_study
from labelsift.pipeline._prepare import normalise, survey
from labelsift.runtime._threads import Runtime
from labelsift.synthetic import realistic

SIZES = [(62, 2000), (200, 20_000), (1000, 20_000), (4000, 20_000)]
TRIALS = 10
COUNTS = ("hapmap_sex", "tb_infection")


@dataclass(frozen=True)
class Trusting(Detector):
    """Accepts every label at once, which leaves the cost of everything but the detector."""

    name = "trusting"
    preparation = "normalised"
    max_samples = 10**6
    handles_design = True

    def assess(self, problem, runtime):
        n = len(problem.codes)
        return Findings(np.full(n, "ok"), np.zeros(n), np.full(n, NONE), np.full(n, ""), "")


def checked(x, y, **design):
    return ls.detect(x, y, method=Trusting(), **design).table


def prepare(x):
    study = as_study(x)
    return normalise(study, survey(study, "auto", Runtime()), Runtime())


def prepare_with_numpy(x):
    x = x[:, (x > 5).sum(0) >= 3]
    x = np.log2(x / x.sum(1, keepdims=True) * np.median(x.sum(1)) + 4)
    return (x - x.mean(1, keepdims=True)) / x.std(1, keepdims=True)


def run(quick: bool) -> list[Row]:
    rows = []
    for samples, genes in SIZES[: 2 if quick else None]:
        study = realistic(samples, genes, seed=1)
        x, y, case = study.values, study.labels, f"{samples:,} x {genes:,} counts"
        peer = best_time(lambda x=x: prepare_with_numpy(x))
        rows.append(Row("normalise", case, best_time(lambda x=x: prepare(x)), "NumPy", peer))
        seconds = best_time(lambda x=x, y=y: checked(x, y))
        rows.append(Row("detect without its detector", case, seconds))
    return rows


def copies(name, x, row, rng) -> Iterator[tuple[str, np.ndarray]]:
    """Ways in which one sample is entered again."""
    tidy = np.round if name in COUNTS else np.asarray
    yield "exact", row
    yield "at three times the depth", 3 * row
    for sd in (0.1, 0.2, 0.3):
        yield f"{sd:.0%} noise", tidy(row * rng.lognormal(0, sd, len(row)))
    if name in COUNTS:
        for share in (0.5, 0.2, 0.1):
            yield f"thinned to {share:.0%}", rng.binomial(row.astype(int), share)


def failures(name, row, rng) -> Iterator[tuple[str, np.ndarray]]:
    """Ways in which one sample fails."""
    tidy = np.round if name in COUNTS else np.asarray
    yield "genes shuffled", rng.permutation(row)
    yield "half of the signal shuffled", tidy((row + rng.permutation(row)) / 2)
    yield "70% of genes lost", row * (rng.random(len(row)) > 0.7)
    if name in COUNTS:
        for share in (0.01, 0.001):
            yield f"thinned to {share:.1%}", rng.binomial(row.astype(int), share)


def study_trials(name, x, y, rng) -> Iterator[tuple[str, str, float]]:
    clean = checked(x, y)
    known = clean["duplicate_of"].notna().to_numpy()
    yield "nothing planted", "duplicates", known.mean()
    yield "nothing planted", "outliers", (clean["verdict"] == "outlier").mean()
    for at in rng.choice(np.flatnonzero(~known), TRIALS, replace=False):
        for how, copy in copies(name, x, x[at], rng):
            twin = checked(np.vstack([x, copy]), np.append(y, y[at]))["duplicate_of"].iloc[-1]
            yield "duplicate found", how, twin == at
        for how, failed in failures(name, x[at], rng):
            changed = x.copy()
            changed[at] = failed
            yield "failure found", how, checked(changed, y)["verdict"].iloc[at] == "outlier"
    classes = [np.flatnonzero((y == each) & ~known) for each in np.unique(y)[:2]]
    for size in (3, 6) * 2 * TRIALS:
        some = np.concatenate([rng.choice(each, size, replace=False) for each in classes])
        table, case = checked(x[some], y[some]), f"nothing planted, {size} against {size}"
        yield case, "duplicates", table["duplicate_of"].notna().mean()
        yield case, "outliers", (table["verdict"] == "outlier").mean()


def subject_trials(x, y, donors, rng) -> Iterator[tuple[str, str, float]]:
    for count in (25, 12, 6) * 4 * TRIALS:
        some = np.isin(donors, rng.choice(np.unique(donors), count, replace=False))
        values, labels, true, case = x[some], y[some], donors[some], f"{count} donors"
        flagged = checked(values, labels, subject=true)["suggested_subject"].notna()
        yield case, "flagged with no swap", flagged.mean()
        pair = rng.choice(np.flatnonzero(labels == rng.choice(labels)), 2, replace=False)
        given = true.copy()
        given[pair] = true[pair[::-1]]
        suggested = checked(values, labels, subject=given)["suggested_subject"].to_numpy()
        yield case, "swap found, both named", (suggested[pair] == true[pair]).all()
        yield case, "other donors flagged", pd.notna(suggested[~np.isin(true, true[pair])]).mean()


def print_rates() -> None:
    """Percentages of trials, or of samples where nothing was planted."""
    rng, found = np.random.default_rng(0), defaultdict(list)
    for folder in sorted(sheet.parent for sheet in DATA.glob("*/samples.tsv")):
        study = ls.read_study(folder / "expression.tsv.gz", folder / "samples.tsv", label="label")
        x, y = np.ascontiguousarray(study.values), study.labels.to_numpy()
        trials = list(study_trials(folder.name, x, y, rng))
        if folder.name == "tb_infection":
            trials += subject_trials(x, y, study.sheet["patient"].to_numpy(), rng)
        for measure, case, outcome in trials:
            found[measure, case, folder.name].append(outcome)
    table = pd.Series({key: 100 * np.mean(each) for key, each in found.items()}).unstack()
    print(table.assign(mean=table.mean(axis=1)).round(1).to_string(na_rep=""))


if __name__ == "__main__":
    if "--rates" in sys.argv:
        print_rates()
    else:
        harness.main(run)
