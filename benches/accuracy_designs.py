"""Generated designs of every shape, and what a further true column does."""

from collections.abc import Iterator
from itertools import product

import numpy as np
import pandas as pd
import peers
from accuracy_cohorts import RATES, check, flipped
from accuracy_exchanges import whole
from accuracy_studies import SET_ASIDE, TUNING, exchanged, named, percentages, study

from labelsift import synthetic

GROUPS, REPLICATES = (2, 3, 4, 7, 12, 24, 48), (2, 3, 5)
RUNS = 25
CLEAR = {"genes": 2000, "signal": 2.5}


def is_found(made: synthetic.Synthetic) -> bool:
    """All that were exchanged are named, and no other but a partner in a group of two."""
    found, wrong = named(check(made.values, made.labels)), made.labels != made.true_labels
    in_pairs = np.bincount(made.labels)[made.labels] == 2
    fair = wrong | (in_pairs & np.isin(made.labels, made.labels[wrong]))
    return found[wrong].all() and not found[~fair].any()


def raises_alarm(groups: int, size: int, seed: int) -> bool:
    """On a right sheet in which half of the groups are one and the same."""
    same = max(groups // 2, 2)
    made = synthetic.realistic([same * size] + [size] * (groups - same), seed=seed, **CLEAR)
    labels = made.true_labels + same
    labels[made.true_labels == 0] = np.arange(same * size) % same
    return named(check(made.values, labels)).any()


def grid() -> Iterator[pd.DataFrame]:
    found, alarms = (pd.DataFrame(index=GROUPS) for _ in range(2))
    for groups, size in product(GROUPS, REPLICATES):
        if groups * size > 4:
            made = (
                synthetic.realistic([size] * groups, swaps=1, seed=seed, **CLEAR)
                for seed in range(RUNS)
            )
            found.loc[groups, f"of {size}"] = np.mean(list(map(is_found, made)))
        if groups > 2:
            alarms.loc[groups, f"of {size}"] = np.mean(
                [raises_alarm(groups, size, seed) for seed in range(2 * RUNS)]
            )
    yield percentages(found.sort_index(axis=1)).rename_axis("found, %: groups")
    yield percentages(alarms.dropna()).rename_axis("false alarms, %: groups")
    twice = {
        f"{groups} groups of {size}": np.mean(
            [
                is_found(synthetic.realistic([size] * groups, swaps=2, seed=seed, **CLEAR))
                for seed in range(RUNS)
            ]
        )
        for groups, size in ((2, 8), (4, 4))
    }
    yield percentages(pd.Series(twice, name="both found, %").to_frame()).rename_axis(
        "two exchanges"
    )


def true_columns() -> Iterator[pd.DataFrame]:
    """Exchanges between unlike labels of one batch, with and without the batch or the subject."""
    rows = []
    for drawn, rng in (each for use in (SET_ASIDE, TUNING) for each in whole(use, 20)):
        for role in (role for role in ("batch", "subject") if getattr(drawn, role)):
            faulty, pair = exchanged(drawn, rng)
            if (faulty.sheet[drawn.labels] == drawn.sheet[drawn.labels]).all(axis=None):
                continue
            for case, options in ((f"{role} not given", {role: None}), (f"{role} given", {})):
                found, alarm = named(faulty.check(**options)), named(drawn.check(**options)).any()
                precision = found[pair].sum() / found.sum() if found.any() else np.nan
                rows.append((case, found[pair].all(), precision, alarm))
    table = pd.DataFrame(
        rows, columns=["experiments, %", "both named", "precision", "false alarms"]
    )
    yield percentages(table.groupby("experiments, %", sort=False).mean())
    yield batches()


def batches() -> pd.DataFrame:
    """Mistakes for each planted error, with a batch that is 80 % aligned with the class."""
    rows = []
    for name, seed in product(("leukemia", "lung", "tb_infection"), range(18)):
        values, rng = peers.logged(study(name).values.to_numpy()), np.random.default_rng(seed)
        truth = pd.factorize(study(name).sheet["label"])[0]
        batch = np.where(rng.random(len(truth)) < 0.2, 1 - truth, truth)
        difference = values[truth == 1].mean(axis=0) - values[truth == 0].mean(axis=0)
        labels = flipped(truth, RATES[seed % 3], seed)
        for effect, given in product((0, 1), (None, batch)):
            shifted = values + effect * np.outer(batch, rng.permutation(difference))
            mistakes = (named(check(shifted, labels, batch=given)) != (labels != truth)).sum()
            case = (
                ("none", "as large as the class's")[effect],
                "batch " + ("not given" if given is None else "given"),
            )
            rows.append((*case, mistakes / (labels != truth).sum()))
    table = pd.DataFrame(rows, columns=["the batch's effect", "given", "mistakes"])
    return table.pivot_table("mistakes", "the batch's effect", "given", sort=False).map(
        "{:.3f}".format
    )
