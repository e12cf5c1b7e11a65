"""Many wrong labels in cohorts, beside cleanlab, and labels that mean nothing."""

from collections.abc import Iterable, Iterator
from itertools import product

import numpy as np
import pandas as pd
import peers
from accuracy_studies import SET_ASIDE, Study, named, percentages, read_sheet, read_table
from accuracy_studies import studies as listed
from sklearn.metrics import average_precision_score

import labelsift as ls
from labelsift import synthetic

RATES = (0.05, 0.1, 0.2)
MISTAKES, PRECISION, CLEAN = "mistakes", "average precision", "named per 100"
RUNS = 50


def check(values: object, labels: np.ndarray, **options: object) -> ls.Result:
    return ls.detect(values, labels, n_jobs=1, **options)


def flipped(truth: np.ndarray, rate: float, seed: int) -> np.ndarray:
    """This share of the labels, each changed to another class at random."""
    rng, labels, classes = np.random.default_rng(seed), truth.copy(), truth.max() + 1
    rows = rng.choice(len(truth), round(rate * len(truth)), replace=False)
    labels[rows] = (truth[rows] + rng.integers(1, classes, len(rows))) % classes
    return labels


def measures(study: Study, detector: str, seeds: Iterable[int]) -> pd.Series:
    """Missed and falsely named samples for each planted error, and two further measures."""
    values, truth = study.values.to_numpy(), pd.factorize(study.sheet[study.labels[-1]])[0]

    def run(labels: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        if detector in peers.CLEANLAB:
            return peers.cleanlab(detector, values, labels)
        result = check(values, labels)
        return named(result), result.table["score"].fillna(0).to_numpy()

    rows = []
    for rate, seed in product(RATES, seeds):
        labels = flipped(truth, rate, seed)
        wrong, (found, scores) = labels != truth, run(labels)
        rows.append(((found != wrong).sum() / wrong.sum(), average_precision_score(wrong, scores)))
    means = [*np.mean(rows, axis=0), 100 * run(truth)[0].mean()]
    return pd.Series(means, [MISTAKES, PRECISION, CLEAN])


def cohorts() -> Iterator[pd.DataFrame]:
    """The mean over the studies, beside cleanlab on 100 genes."""
    sets = {SET_ASIDE: listed("cohort", SET_ASIDE), "nine classic": listed("cohort", folder="data")}
    rows = {}
    for title, studies in sets.items():
        usable = [*map(usable_part, studies)]
        for detector in ("labelsift", "cleanlab-100"):
            means = pd.DataFrame(measures(study, detector, range(2)) for study in usable).mean()
            rows[f"{title}: {detector}"] = means
    yield pd.DataFrame(rows).T.map("{:.3f}".format).rename_axis("cohorts")


def usable_part(study: Study) -> Study:
    """Up to 200 samples, without classes of under four."""
    study = study.keeping(np.sort(np.random.default_rng(0).permutation(len(study.sheet))[:200]))
    label = study.sheet[study.labels[-1]]
    return study.keeping(np.flatnonzero(label.map(label.value_counts()) >= 4))


def nothing() -> Iterator[pd.DataFrame]:
    """The share of runs on meaningless labels that name anyone."""
    real = list(listed("cohort", folder="data"))

    def values(kind: str, size: int, rng: np.random.Generator) -> np.ndarray:
        if kind == "real values":
            return real[rng.integers(len(real))].values.sample(n=min(size, 40), random_state=rng)
        noise = rng.normal(size=(size, 2000))
        noise[: size // 2, :300] += 3 * (kind == "an unrelated split")
        return noise

    table = pd.DataFrame(index=pd.Index([6, 12, 30], name="samples"))
    for size, kind in product(table.index, ("noise", "an unrelated split", "real values")):
        rng = np.random.default_rng(size)
        studies = (values(kind, size, rng) for _ in range(RUNS))
        alarms = [named(check(x, rng.permutation(len(x)) % 2)).any() for x in studies]
        table.loc[size, f"{kind}, %"] = np.mean(alarms)
    yield percentages(table)


def leung() -> Iterator[pd.DataFrame]:
    """Leung's synthetic tests, with precision and recall pooled over the runs."""
    rows = {}
    for flips, rate in [(4, None), (6, None), (10, None), (10, 0.33)]:
        right = everyone = 0
        for seed in range(RUNS):
            study = synthetic.leung(flips=flips, seed=1000 + seed)
            found = named(check(study.values, study.labels, expected_error_rate=rate))
            right, everyone = right + found[study.mislabelled].sum(), everyone + found.sum()
        shares = {
            "precision, %": right / everyone if everyone else np.nan,
            "recall, %": right / (flips * RUNS),
        }
        rows[f"{flips}, told {rate}" if rate else f"{flips}"] = shares
    yield percentages(pd.DataFrame(rows).T).rename_axis("flips in 30")


def published() -> Iterator[pd.DataFrame]:
    """Where the published suspects rank by score, and who is named."""
    rows = {}
    for name in ("colon", "breast", "leukemia"):
        sheet = read_sheet(name)
        table = check(read_table(name), sheet["label"]).table
        known = sheet["published_suspect"] == "1"
        ranks = table["score"].rank(ascending=False, method="max")[known].sort_values()
        rows[name] = {"ranks of the published suspects": " ".join(f"{each:.0f}" for each in ranks)}
        for verdict in ("mislabelled", "ambiguous"):
            flagged = table.index[table["verdict"] == verdict]
            rows[name][verdict] = " ".join(
                f"**{each}**" if known[each] else each for each in flagged
            )
    yield pd.DataFrame(rows).T.rename_axis("study")
