"""Small studies for the tests of `detect`."""

from functools import cache

import numpy as np
import pandas as pd

import labelsift as ls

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


def log_study(samples=24, genes=400, seed=0):
    """Log2 values of two clearly different classes, `a` and `b` in turn."""
    rng = np.random.default_rng(seed)
    x = rng.normal(8, 2, genes) + rng.normal(0, 0.5, (samples, genes))
    x[1::2, : genes // 10] += rng.choice([-2, 2], genes // 10)
    return x, np.array(["a", "b"] * samples)[:samples]


def study_of(sheet, marked, genes=600, seed=0):
    """Log2 values in which each of the `marked` columns moves 50 genes of its own."""
    rng = np.random.default_rng(seed)
    x = rng.normal(8, 2, genes) + rng.normal(0, 0.4, (len(sheet), genes))
    for at, name in enumerate(marked):
        codes = pd.factorize(sheet[name])[0]
        x[:, 50 * at : 50 * at + 50] += rng.normal(0, 1.2, (codes.max() + 1, 50))[codes]
    return pd.DataFrame(x, index=sheet.index).add_prefix("g")


def sheet_of(samples, **columns):
    """A sheet of the samples S01, S02 and so on."""
    return pd.DataFrame(
        columns, index=pd.Index([f"S{at + 1:02}" for at in range(samples)], name="sample")
    )


def check(values, sheet, **options):
    """The whole sheet, as the command checks it with no options."""
    return ls.detect(ls.Study(values.to_numpy(), values.columns, sheet, ()), **options)


def exchanged(cells, *pairs):
    """A copy of an array, or of a frame under its old names, with pairs of rows exchanged."""
    sources = np.arange(len(cells))
    for first, second in pairs:
        sources[[first, second]] = sources[[second, first]]
    return (
        cells[sources]
        if isinstance(cells, np.ndarray)
        else cells.iloc[sources].set_axis(cells.index)
    )


def filled(result, column):
    return result.table[column].dropna().to_dict()


@cache
def public(folder):
    """A public study's values (samples x genes) and sheet. Callers must not change them."""
    sheet = pd.read_csv(folder / "samples.tsv", sep="\t", dtype=str).set_index("sample")
    values = pd.read_csv(folder / "expression.tsv.gz", sep="\t", index_col=0)
    return values[sheet.index].T.astype(float), sheet
