"""Two tubes exchanged in real studies: how often they are found, and how surely."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import pairwise

import numpy as np
import pandas as pd
from accuracy_studies import SET_ASIDE, Study, exchanged, named, percentages, studies

SIZES = (3, 4, 6, 9, 12)
MEASURES = ["found", "innocent named", "false alarms", "sure alarms"]
#: The share of studies with an error that the stated probabilities assume.
FAULTY = 1 / 3
DRAWS = 6
Draws = Iterator[tuple[Study, np.random.Generator]]


def trial(study: Study, rng: np.random.Generator) -> tuple[dict[str, float], pd.DataFrame]:
    """The study as it is and with two rows exchanged: the outcomes, and each sample's chances."""
    faulty, pair = exchanged(study, rng)
    clean, result = study.check(), faulty.check()
    names = named(result)
    is_wrong = fair = np.isin(np.arange(len(names)), pair)
    if study.subject:  # Of a subject with two samples, either may be the one that moved.
        subjects = study.sheet[study.subject]
        paired = subjects.isin(subjects.iloc[pair]) & (subjects.map(subjects.value_counts()) <= 2)
        fair = fair | paired.to_numpy()
    innocent = (names & ~fair).any()
    alarms = clean.table["probability"][named(clean)]
    outcomes = [names[pair].all() and not innocent, innocent, len(alarms) > 0, (alarms > 0.9).any()]
    stated = pd.concat(
        [
            clean.table[["probability"]].assign(real=False, weight=1 - FAULTY),
            result.table[["probability"]].assign(real=is_wrong, weight=FAULTY),
        ]
    )
    return dict(zip(MEASURES, outcomes, strict=True)), stated.assign(size=len(names))


def whole(use: str, draws: int, seed: int = 0) -> Draws:
    """From 16 samples up, a draw loses up to a tenth of them, as real experiments do."""
    for study in studies("experiment", use):
        rng, size = np.random.default_rng(seed), len(study.sheet)
        for _ in range(draws):
            lost = rng.integers(size // 10 + 1) if size >= 16 else 0
            yield study.keeping(np.sort(rng.permutation(size)[lost:])), rng


def drawn(use: str, draws: int, seed: int = 0) -> Draws:
    """Two classes of one size from each cohort, named by that size."""
    for study in studies("cohort", use):
        rng, label = np.random.default_rng(seed), study.sheet[study.labels[-1]]
        for size in SIZES:
            classes = sorted(label.value_counts().loc[lambda counts: counts >= size].index)  # noqa: B023
            small = replace(
                study, name=f"{size} against {size}", labels=[label.name], batch="", subject=""
            )
            for _ in range(draws if len(classes) > 1 else 0):
                members = (np.flatnonzero(label == each) for each in rng.choice(classes, 2, False))
                yield small.keeping(np.ravel([rng.choice(m, size, False) for m in members])), rng


def cohorts(use: str, draws: int, seed: int = 0) -> Draws:
    """Up to 200 samples of each cohort, with its main label alone."""
    for study in studies("cohort", use):
        rng, label = np.random.default_rng(seed), study.sheet[study.labels[-1]]
        rows = np.flatnonzero(label.map(label.value_counts()) >= 4)
        plain = replace(study, labels=[label.name], batch="", subject="")
        for _ in range(draws):
            kept = rng.permutation(rows)[: min(200, len(rows) - rng.integers(len(rows) // 10 + 1))]
            yield plain.keeping(np.sort(kept)), rng


def subjects(use: str, draws: int, seed: int = 0) -> Draws:
    """Up to 50 subjects that have several samples. Only identity can show these exchanges."""
    for study in (each for each in studies("cohort", use) if each.subject):
        rng, subject = np.random.default_rng(seed), study.sheet[study.subject]
        repeated = sorted(subject[subject.duplicated()].dropna().unique())
        plain = replace(study, labels=study.labels[-1:], batch="", within=study.labels[-1])
        for _ in range(draws if len(repeated) >= 6 else 0):
            kept = rng.permutation(repeated)[: min(50, len(repeated) - rng.integers(3))]
            yield plain.keeping(np.flatnonzero(subject.isin(kept))), rng


def exchanges() -> Iterator[pd.DataFrame]:
    """The mean of each measure over the studies or sizes, and how true the probabilities are."""
    kinds = {
        "experiments": whole,
        "6 to 24 samples of a cohort": drawn,
        "cohorts": cohorts,
        "two patients' samples of one kind": subjects,
    }
    means, stated = {}, []
    for kind, draw in kinds.items():
        trials = [(study.name, *trial(study, rng)) for study, rng in draw(SET_ASIDE, DRAWS)]
        outcomes = pd.DataFrame([each[1] for each in trials], [each[0] for each in trials])
        means[kind] = outcomes.groupby(level=0).mean().mean()
        stated += [each[2] for each in trials]
    yield percentages(pd.DataFrame(means).T).rename_axis("one exchange, %")
    yield calibration(pd.concat(stated).dropna())


def calibration(stated: pd.DataFrame) -> pd.DataFrame:
    """The mean stated probability / the share of real errors, where 30 distinct samples fall."""

    def cell(part: pd.DataFrame) -> str:
        means = np.average(part[["probability", "real"]].astype(float), 0, part["weight"])
        return "{:.2f} / {:.2f}".format(*means) if part.index.nunique() >= 30 else ""

    edges = [0, 0.1, 0.5, 0.9, 1]
    names = [f"{low:g} to {high:g}" for low, high in pairwise(edges)]
    ranges = pd.cut(stated["probability"], edges, labels=names, include_lowest=True)
    sizes = pd.cut(stated["size"], [0, 8, 24, 200], labels=["up to 8", "9 to 24", "25 to 200"])
    cells = stated.groupby([sizes.array, ranges.array], observed=True).apply(cell)
    return cells.unstack().astype(object).fillna("").rename_axis("stated / real: samples")


def stated_power() -> Iterator[pd.DataFrame]:
    """`caught_share` against the share of 40 planted exchanges in which both samples are named."""
    excess = []
    for study, rng in (*whole(SET_ASIDE, 1), *list(drawn(SET_ASIDE, 1))[::3]):
        clean = study.check()
        if not named(clean).any():
            planted = (exchanged(study, rng) for _ in range(40))
            caught = np.mean([named(faulty.check())[pair].all() for faulty, pair in planted])
            excess.append(clean.caught_share - caught)
    shares = {
        "within 10 points, %": np.mean(np.abs(excess) <= 0.1),
        "over 15 points too high, %": np.mean(np.greater(excess, 0.15)),
        "largest excess, points": np.max(excess),
        "mean excess, points": np.mean(excess),
    }
    yield percentages(pd.DataFrame(shares, [len(excess)])).rename_axis("studies")
