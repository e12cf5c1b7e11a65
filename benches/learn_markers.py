"""Learn which human genes mark an individual, from the public studies that repeat subjects.

    python benches/learn_markers.py ../shared/corpus ../shared/studies

writes python/labelsift/identity/markers.tsv. A gene's number is its correlation between two samples
of one subject, beyond that of the median gene, averaged over studies and shrunk towards 0.
"""

import sys
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd

from labelsift.intake._objects import as_study
from labelsift.knowledge import positions
from labelsift.knowledge._genes import table
from labelsift.pipeline._prepare import normalise, survey
from labelsift.runtime._threads import Runtime

TARGET = Path(__file__).parents[1] / "python/labelsift/identity/markers.tsv"
KEPT, GENES, TRENDS = 800, 12_000, 16
#: The variance of a gene's agreement between studies, and the weight of having seen nothing.
BETWEEN, UNSEEN = 0.02, 80
#: A common deletion, which the reference genome lacks.
SYMBOLS = sorted({*table("ensembl_human").values(), "GSTT1"})


def studies(roots: list[Path]) -> Iterator[tuple[str, pd.DataFrame, pd.Series, pd.Series]]:
    """Each human study with subjects: its values, and each sample's labels and subject."""
    for root in roots:
        for row in pd.read_csv(root / "studies.tsv", sep="\t", na_filter=False).itertuples():
            if row.subject and getattr(row, "species", "human") == "human":
                folder, labels = root / row.study, row.labels.split(",")
                sheet = pd.read_csv(folder / "samples.tsv", sep="\t", dtype=str, index_col="sample")
                sheet = sheet.dropna(subset=[*labels, row.subject])
                values = pd.read_csv(folder / "expression.tsv.gz", sep="\t", index_col=0)
                yield row.study, values[sheet.index].T, sheet[labels[-1]], sheet[row.subject]


def agreement(
    values: pd.DataFrame, label: pd.Series, subject: pd.Series
) -> tuple[pd.Series, float]:
    """Each gene's agreement within subjects, by symbol, and the variance of its error."""
    study, runtime = as_study(values), Runtime(1)
    prepared = normalise(study, survey(study, "auto", runtime, damped=True), runtime)
    logs = pd.DataFrame(
        prepared.values, values.index, positions(study, SYMBOLS)[prepared.plan.genes]
    )
    logs -= logs.groupby(label).transform("mean")
    logs = logs.iloc[:, np.argsort(-logs.var().to_numpy())[:GENES]]
    scaled = (logs / (logs.std() + 1e-6)).clip(-3, 3).to_numpy()
    left, sizes, right = np.linalg.svd(scaled, full_matrices=False)
    level = sizes[min(TRENDS, (len(logs) - label.nunique()) // 3)]
    flat = pd.DataFrame(left * np.minimum(sizes, level) @ right, logs.index, logs.columns)
    flat = (flat / (flat.std(ddof=0) + 1e-6)).clip(-2.5, 2.5)
    counts = subject.value_counts()
    products = flat.groupby(subject).sum() ** 2 - (flat**2).groupby(subject).sum()
    found = products.div(counts, axis=0).sum() / (counts - 1).sum()
    noise = (2 * (counts - 1) / counts).sum() / (counts - 1).sum() ** 2
    return (found - found.median()).groupby(level=0).max().drop(-1, errors="ignore"), noise


def main(roots: list[Path]) -> None:
    learnt = {name: agreement(*rest) for name, *rest in studies(roots)}
    learnt = {name: found for name, found in learnt.items() if len(found[0]) > 100}
    # Studies of one family share their processing, and count as the root of their number.
    families = Counter(name.partition("_")[0] for name in learnt)
    found = pd.DataFrame({name: genes for name, (genes, _) in learnt.items()})
    weights = pd.Series(
        {n: families[n.partition("_")[0]] ** -0.5 / (BETWEEN + v) for n, (_, v) in learnt.items()}
    )
    means = (found * weights).sum(axis=1) / ((found.notna() * weights).sum(axis=1) + UNSEEN)
    lines = [f"{SYMBOLS[at]}\t{mean:.2f}" for at, mean in means.nlargest(KEPT).items()]
    head = [
        "# Human genes that mark an individual, with their usual correlation within one.",
        "# Computed by benches/learn_markers.py from these public studies (see docs/studies.md):",
        f"# {' '.join(sorted(learnt))}",
    ]
    TARGET.write_text("\n".join([*head, *lines, ""]))


if __name__ == "__main__":
    main([Path(root) for root in sys.argv[1:]])
