"""Results of any shape, built without running a detector, for testing what is made of them."""

import numpy as np
import pandas as pd

from labelsift.model._result import Assessment, Result

HOSTILE = [
    "</script><b>x",
    "=1+1",
    "<img src=x onerror=console.error(1)>",
    "\x1b[31m[bold]red",
    '"quoted"\ttab',
    "$x^2$ %{y} {{7*7}} &amp;",
]
MARKERS = 5


def made_result(samples=12, classes=2, suspects=2, labels=("condition",), genes=None, details=None):
    """``samples`` and ``classes`` are counts or names. The first ``suspects`` are mislabelled."""
    names = [f"s{i}" for i in range(samples)] if isinstance(samples, int) else samples
    classes = [f"class{i}" for i in range(classes)] if isinstance(classes, int) else classes
    genes = genes or [f"gene{i}" for i in range(MARKERS)]
    rng = np.random.default_rng(0)
    n, k = len(names), len(classes)
    wrong = np.arange(n) < suspects
    given = [classes[i % k] for i in range(n)]
    truth = (np.arange(n) + wrong) % k
    columns, assessments = {}, []
    for label in labels:
        prefix = f"{label}_" if len(labels) > 1 else ""
        probability = np.where(wrong, np.linspace(0.999, 0.6, n), rng.random(n) / 100)
        own = {
            "label": given,
            "verdict": np.where(wrong, "mislabelled", "ok"),
            "score": probability,
            "suggested_label": [classes[truth[i]] if wrong[i] else None for i in range(n)],
            "reason": [f"Looks like {classes[truth[i]]}." if wrong[i] else "" for i in range(n)],
            "probability": probability,
            "position": wrong + rng.normal(0, 0.12, n),
            "swap_partner": [names[1 - i] if i < 2 <= suspects else None for i in range(n)],
        }
        for name, cells in own.items():
            kind = object if isinstance(cells, list) else None
            columns[prefix + name] = pd.Series(cells, dtype=kind)
        markers = pd.DataFrame(
            [
                (names[i], gene, 8.1 + j, 5.0 + j, 0.5, classes[truth[i]], 8.0 + j, 0.6)
                for i in range(suspects)
                for j, gene in enumerate(genes)
            ],
            columns=[
                *("sample", "gene", "value", "label_mean", "label_sd"),
                *("other_class", "other_mean", "other_sd"),
            ],
        )
        sizes = {name: given.count(name) for name in classes}
        statement = "Expression predicts these labels well."
        assessments.append(
            Assessment(label, prefix, sizes, statement, True, details or {}, markers)
        )
    index = pd.Index(names, name="sample", tupleize_cols=False)
    table = pd.DataFrame(columns).assign(duplicate_of=None).set_axis(index)
    places = rng.normal(0, 5, (k, 2))[truth] + rng.normal(0, 1, (n, 2))
    return Result(
        table=table,
        assessments=tuple(assessments),
        settings={"method": "posterior", "method_settings": {}, "random_state": 0},
        notes=("The values are counts.",),
        n_genes=2000,
        coordinates=pd.DataFrame(places, index=index, columns=["x", "y"]),
    )


def hostile_result():
    """Markup, formulas and control codes wherever a user's text can go, in every kind of figure."""
    details = {
        "samples": HOSTILE,
        "loopc_wrong": np.eye(len(HOSTILE), dtype=bool),
        "gene_frequencies": {"gene": HOSTILE, "frequency": [0.5] * len(HOSTILE)},
    }
    return made_result(HOSTILE, HOSTILE[:2], len(HOSTILE), HOSTILE[:2], HOSTILE, details)
