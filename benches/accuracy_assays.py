"""Exchanges in a second assay, beside correlation with Hungarian assignment."""

from collections.abc import Iterator

import numpy as np
import pandas as pd
import peers
from accuracy_studies import folder_of, read_table, study

import labelsift as ls

STUDIES = (
    "cptac_colon",
    "tcga_acc",
    "tcga_brca_mixomics",
    "nci60_4arrays",
    "nutrimouse",
    "liver_toxicity",
)
SHARE, RUNS = 0.08, 10


def pairs() -> Iterator[tuple[str, pd.DataFrame, pd.DataFrame]]:
    """Each further assay with its main matrix, on the samples that both have."""
    for name in STUDIES:
        for path in sorted(folder_of(name).glob("*.tsv.gz")):
            if (kind := path.name.partition(".")[0]) != "expression":
                main, assay = study(name).values.align(read_table(name, kind), "inner", axis=0)
                yield f"{name}, {kind}", main, assay


def by_labelsift(main: pd.DataFrame, assay: pd.DataFrame) -> np.ndarray:
    """Each entry's sample, or -1 if it is moved to none."""
    owners = ls.detect(main, assays={"assay": assay}, n_jobs=1).table["assay_belongs_to"]
    return np.where(owners.isna(), np.arange(len(main)), main.index.get_indexer(owners))


def by_assignment(main: pd.DataFrame, assay: pd.DataFrame) -> np.ndarray:
    def logged(frame: pd.DataFrame) -> pd.DataFrame:
        frame = frame.loc[:, ~frame.columns.duplicated() & (frame.std() > 0)]
        frame = np.log2(frame.clip(lower=0) + 1) if frame.max(axis=None) > 100 else frame
        return frame.fillna(frame.mean())

    return peers.assignment(logged(main), logged(assay))


def assays() -> Iterator[pd.DataFrame]:
    """F1 counts an entry as found only with its right partner."""
    rows = {}
    for name, main, assay in pairs():
        rng, everyone = np.random.default_rng(0), np.arange(len(main))
        row = {"shared names": len(main.columns.intersection(assay.columns))}
        planted = []
        for _ in range(RUNS):
            moved, owners = (
                rng.choice(everyone, (2, round(SHARE * len(main) / 2)), False),
                everyone.copy(),
            )
            owners[moved] = moved[::-1]
            planted.append(owners)
        for prefix, match in (("", by_labelsift), ("assignment: ", by_assignment)):
            found = np.array(
                [match(main, assay.iloc[each].set_axis(main.index)) for each in planted]
            )
            right = ((found == planted) & (found != everyone)).sum()
            row[f"{prefix}F1"] = (
                2 * right / ((found != everyone).sum() + (planted != everyone).sum())
            )
            row[f"{prefix}moved per 100"] = 100 * (match(main, assay) != everyone).mean()
        stated = ls.detect(main, assays={"assay": assay}, n_jobs=1).assays[0].caught_share
        caught = []
        for pair in (rng.choice(everyone, 2, False) for _ in range(2 * RUNS)):
            owners = everyone.copy()
            owners[pair] = pair[::-1]
            found = by_labelsift(main, assay.iloc[owners].set_axis(main.index))
            caught.append((found != everyone)[pair].all())
        shuffled = assay.sample(frac=1, random_state=0).set_axis(main.index)
        rows[name] = row | {
            "stated share": stated,
            "caught": np.mean(caught),
            "linked if shuffled": ls.detect(main, assays={"assay": shuffled}, n_jobs=1)
            .assays[0]
            .is_linked,
        }
    table = pd.DataFrame(rows).T.astype(float).rename_axis("assay")
    table.loc["**mean, under 100 shared names**"] = table[table["shared names"] < 100].mean()
    whole = ["shared names", "linked if shuffled"]
    yield table.map("{:.2f}".format).assign(**table[whole].map("{:.0f}".format))
