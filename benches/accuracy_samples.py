"""Samples that are mixed, entered twice or failed."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import pandas as pd
from accuracy_studies import SET_ASIDE, TUNING, Study, percentages, studies, study

#: Groups differ clearly when this many genes are four times as high in one as in the other.
CLEAR_GENES = 40
RUNS = 10
LINEAR = ("counts", "tpm", "intensity")


def with_row(study: Study, row: int, values: np.ndarray) -> Study:
    changed = study.values.copy()
    changed.iloc[row] = values
    return replace(study, values=changed)


def mixture_trials(study: Study, rng: np.random.Generator) -> Iterator[tuple[bool, bool]]:
    """Whether 20 to 50 % of a clearly different group is flagged, and its share told within 0.1."""
    groups = study.sheet.groupby(study.labels).ngroup().to_numpy()
    values = study.values.fillna(0).to_numpy()
    relative = values / values.mean(axis=1, keepdims=True)
    means = pd.DataFrame(np.log2(relative.clip(0) + 0.1)).groupby(groups).mean().to_numpy()
    for row in rng.integers(len(groups), size=RUNS):
        is_clear = (means - means[groups[row]] > 2).sum(axis=1) >= CLEAR_GENES
        if is_clear.any() and (groups == groups[row]).sum() > 1:
            other, share = rng.choice(np.flatnonzero(is_clear[groups])), rng.uniform(0.2, 0.5)
            mixed = ((1 - share) * relative[row] + share * relative[other]) * values[row].mean()
            mixed = mixed.round() if (values[row] == values[row].round()).all() else mixed
            found = with_row(study, row, mixed).check().table["mixed_share"].iloc[row]
            yield pd.notna(found), abs(found - share) <= 0.1


def mixtures() -> Iterator[pd.DataFrame]:
    rows = {}
    for use, kind in (
        (use, kind) for use in (SET_ASIDE, TUNING) for kind in ("experiment", "cohort")
    ):
        trials, flags = [], []
        for each in studies(kind, use):
            clean = each.check()
            flags.append(
                (clean.table["mixed_share"].notna() | (clean.table["verdict"] == "outlier")).mean()
            )
            if (
                clean.settings["scale"] in LINEAR
                and clean.caught_share >= 0.5
                and each.name != "seqc_mixtures"
            ):
                trials += mixture_trials(each, np.random.default_rng(0))
        rows[f"{kind}s, {use}"] = [*np.mean(trials, axis=0), np.mean(flags)]
    columns = ["flagged, %", "share within 0.1, %", "samples flagged with none planted, %"]
    yield percentages(pd.DataFrame(rows, columns).T).rename_axis("studies")
    yield titrations()


def titrations() -> pd.DataFrame:
    """SEQC's C and D hold a quarter of B and of A, and are passed off as A and B."""
    seqc, rows = study("seqc_mixtures"), {}
    kinds = seqc.sheet["mixture"]
    for mixed, pure in ("CA", "DB"):
        shares = []
        for row in np.flatnonzero(kinds == mixed):
            drawn = seqc.keeping(np.append(np.flatnonzero(kinds.isin(["A", "B"])), row))
            drawn = replace(drawn, sheet=drawn.sheet.replace({"mixture": {mixed: pure}}))
            shares.append(drawn.check().table["mixed_share"].iloc[-1])
        rows[f"{mixed} as {pure}"] = {"shares told": " ".join(f"{each:.2f}" for each in shares)}
    return pd.DataFrame(rows).T.rename_axis("seqc_mixtures")


def altered(
    row: np.ndarray, is_counts: bool, rng: np.random.Generator
) -> Iterator[tuple[str, np.ndarray]]:
    """Ways in which a sample is entered again, and in which it fails."""
    tidy = np.round if is_counts else np.asarray
    yield "a copy at three times the depth", 3 * row
    for spread in (0.1, 0.2, 0.3):
        yield f"a copy with {spread:.0%} noise", tidy(row * rng.lognormal(0, spread, len(row)))
    for share in (0.5, 0.1) if is_counts else ():
        yield f"a copy with {share:.0%} of the reads", rng.binomial(row.astype(int), share)
    yield "genes shuffled", rng.permutation(row)
    yield "half of the signal shuffled", tidy((row + rng.permutation(row)) / 2)
    yield "70% of the genes lost", row * (rng.random(len(row)) > 0.7)
    for share in (0.01, 0.001) if is_counts else ():
        yield f"{share:.1%} of the reads left", rng.binomial(row.astype(int), share)


def screening() -> Iterator[pd.DataFrame]:
    """In the well-separated cohorts. A copy replaces another sample of its class."""
    rows = []
    for each in studies("cohort", folder="data"):
        rng, labels = np.random.default_rng(0), each.sheet["label"].to_numpy()
        is_counts = each.check().settings["scale"] == "counts"
        for row in rng.choice(len(labels), RUNS, replace=False):
            other = rng.choice(
                np.flatnonzero((labels == labels[row]) & (np.arange(len(labels)) != row))
            )
            for how, values in altered(each.values.iloc[row].to_numpy(), is_counts, rng):
                found = with_row(each, other, values).check().table.iloc[other]
                rows.append(
                    (
                        how,
                        pd.notna(found["duplicate_of"])
                        if "copy" in how
                        else found["verdict"] == "outlier",
                    )
                )
    trials = pd.DataFrame(rows, columns=["planted", "found, %"])
    yield percentages(trials.groupby("planted", sort=False).mean())
