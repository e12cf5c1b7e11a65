"""Generated designs of every shape."""

from collections.abc import Iterator
from itertools import product

import numpy as np
import pandas as pd
from accuracy_cohorts import check
from accuracy_studies import named, percentages

from labelsift import synthetic

GROUPS, REPLICATES = (2, 4, 12, 24, 48), (2, 3, 5)
RUNS = 15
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
                [raises_alarm(groups, size, seed) for seed in range(RUNS)]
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
