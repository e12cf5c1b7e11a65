"""Two tubes exchanged in real studies: how often they are found, and how surely."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import pairwise

import numpy as np
import pandas as pd
from accuracy_studies import SET_ASIDE, TUNING, Study, exchanged, named, percentages, studies

SIZES = (3, 4, 6, 9, 12)
MEASURES = ["found", "innocent named", "false alarms", "sure alarms"]
#: The share of studies with an exchange, under which calibration is stated.
FAULTY = 0.1


def trial(study: Study, rng: np.random.Generator) -> dict[str, float]:
    """The study is checked as it is, and with two rows exchanged."""
    faulty, pair = exchanged(study, rng)
    clean, names = study.check(), named(faulty.check())
    fair = np.isin(np.arange(len(names)), pair)
    if study.subject:  # Of a subject with two samples, either may be the one that moved.
        subjects = study.sheet[study.subject]
        fair |= subjects.isin(subjects.iloc[pair]) & (subjects.map(subjects.value_counts()) <= 2)
    innocent = (names & ~fair).any()
    alarms = clean.table["probability"][named(clean)]
    outcomes = [names[pair].all() and not innocent, innocent, len(alarms) > 0, (alarms > 0.9).any()]
    return dict(zip(MEASURES, outcomes, strict=True))


def whole(use: str, draws: int, seed: int = 0) -> Iterator[tuple[Study, np.random.Generator]]:
    """From 16 samples up, a draw loses up to a tenth of them, as real experiments do."""
    for study in studies("experiment", use):
        rng, size = np.random.default_rng(seed), len(study.sheet)
        for _ in range(draws):
            lost = rng.integers(size // 10 + 1) if size >= 16 else 0
            yield study.keeping(np.sort(rng.permutation(size)[lost:])), rng


def drawn(use: str, draws: int, seed: int = 0) -> Iterator[tuple[Study, np.random.Generator]]:
    """Two classes of one size from each cohort, named by that size."""
    for study in studies("cohort", use):
        rng, label = np.random.default_rng(seed), study.sheet[study.labels[-1]]
        for size in SIZES:
            classes = sorted(label.value_counts().loc[lambda counts: counts >= size].index)  # noqa: B023
            small = replace(study, name=f"{size} against {size}", labels=[label.name], batch="")
            for _ in range(draws if len(classes) > 1 else 0):
                members = (np.flatnonzero(label == each) for each in rng.choice(classes, 2, False))
                yield small.keeping(np.ravel([rng.choice(m, size, False) for m in members])), rng


def scored(draws: Iterable[tuple[Study, np.random.Generator]]) -> pd.DataFrame:
    """The mean of each measure for each name, and over the names."""
    trials = pd.DataFrame({"study": study.name, **trial(study, rng)} for study, rng in draws)
    table = trials.groupby("study", sort=False).mean()
    table.loc["**mean**"] = table.mean()
    return table


def experiments() -> Iterator[pd.DataFrame]:
    for use in (SET_ASIDE, TUNING):
        yield percentages(scored(whole(use, 20))).rename_axis(f"{use}, %")


def small() -> Iterator[pd.DataFrame]:
    for use in (SET_ASIDE, TUNING):
        yield percentages(scored(drawn(use, 10))).rename_axis(f"{use}, %")


def calibration() -> Iterator[pd.DataFrame]:
    """The mean stated probability and the share of real errors, in ranges of the first."""
    parts = []
    for use in (SET_ASIDE, TUNING):
        for study, rng in (*whole(use, 20, seed=1), *drawn(use, 6, seed=1)):
            faulty, pair = exchanged(study, rng)
            size = next(f"up to {most}" for most in (8, 16, 32, 96) if len(study.sheet) <= most)
            for each, wrong, weight in ((study, [], 1 - FAULTY), (faulty, pair, FAULTY)):
                stated = each.check().table["probability"].to_numpy()
                is_wrong = np.isin(np.arange(len(stated)), wrong)
                columns = {"stated": weight * stated, "real": weight * is_wrong, "weight": weight}
                parts.append(pd.DataFrame({"samples": size, "probability": stated, **columns}))
    pooled = pd.concat(parts, ignore_index=True).dropna()
    edges = [0, 0.1, 0.5, 0.9, 1]
    names = [f"{low:g} to {high:g}" for low, high in pairwise(edges)]
    ranges = pd.cut(pooled.pop("probability"), edges, labels=names, include_lowest=True)
    sums = pooled.groupby(["samples", ranges], observed=True).sum()
    means = sums.apply(lambda row: "{:.2f} / {:.2f}".format(*row.iloc[:2] / row["weight"]), axis=1)
    yield means.unstack().loc[[f"up to {most}" for most in (8, 16, 32, 96)]].fillna("")


def stated_power() -> Iterator[pd.DataFrame]:
    """`caught_share` against the share of 60 planted exchanges in which both samples are named."""
    rows = []
    for use in (SET_ASIDE, TUNING):
        for study, rng in (*whole(use, 1), *list(drawn(use, 1))[::3]):
            clean = study.check()
            if not named(clean).any():
                planted = (exchanged(study, rng) for _ in range(60))
                caught = np.mean([named(faulty.check())[pair].all() for faulty, pair in planted])
                rows.append({"studies": use, "excess": clean.caught_share - caught})
    excess = pd.DataFrame(rows).groupby("studies")["excess"]
    shares = {
        "within 10 points, %": excess.agg(lambda each: (each.abs() <= 0.1).mean()),
        "over 15 points too high, %": excess.agg(lambda each: (each > 0.15).mean()),
        "largest excess, points": excess.max(),
        "mean excess, points": excess.mean(),
    }
    yield percentages(pd.DataFrame(shares)).assign(number=excess.size())
