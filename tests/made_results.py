"""Results of any shape, built without running a detector, for testing what is made of them."""

from dataclasses import replace

import numpy as np
import pandas as pd

from labelsift import Result
from labelsift.model._findings import (
    Assay,
    Assessment,
    Change,
    Extent,
    Flag,
    Impact,
    InputFile,
    Move,
    NamedGene,
    Provenance,
    Repair,
    SheetColumn,
    Stretch,
)
from labelsift.model._words import SERIOUS, FlagKind, RepairKind, Role, Standing, Status
from labelsift.report._sentences import with_sentence

HOSTILE = [
    "</script><b>x",
    "=1+1",
    "<img src=x onerror=console.error(1)>",
    "\x1b[31m[bold]red",
    '"quoted"\ttab',
    "$x^2$ %{y} {{7*7}} &amp;",
]
MARKERS = 5
SETTINGS = {
    "method": "posterior",
    "method_settings": {},
    "scale": "counts",
    "batch": [],
    "subject": None,
    "sex": None,
    "expected_error_rate": None,
    "random_state": 0,
    "preparation": "The values were log2-transformed.",
}


def made_result(samples=12, classes=2, suspects=2, labels=("condition",), genes=None, details=None):
    """``samples`` and ``classes`` are counts or names. The first ``suspects`` are mislabelled.

    The first two were exchanged, and each further one has a slip of its own.
    """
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
    whole = {"verdict": np.where(wrong, "mislabelled", "ok"), "probability": probability}
    table = pd.DataFrame(whole | {"reason": [""] * n} | columns)
    places = rng.normal(0, 5, (k, 2))[truth] + rng.normal(0, 1, (n, 2))
    measures = pd.DataFrame(places, index=index, columns=["pc1", "pc2"])

    def repair(kind, rows, **more):
        changes = [
            Change(names[i], label, given[i], classes[truth[i]]) for label in labels for i in rows
        ]
        samples, chance = tuple(names[i] for i in rows), float(probability[rows[0]])
        found = Repair(kind, samples, tuple(labels), chance, changes=tuple(changes), **more)
        return with_sentence(found, list(labels))

    repairs, status = [], Status.FAIL if suspects else Status.PASS
    if suspects >= 2:
        moves = (Move(names[0], names[1]), Move(names[1], names[0]))
        repairs.append(repair(RepairKind.EXCHANGE, [0, 1], moves=moves, is_safe=True))
    repairs += [repair(RepairKind.RELABEL, [i]) for i in range(2 * len(repairs), suspects)]
    return Result(
        table=table.assign(duplicate_of=None).set_axis(index),
        assessments=tuple(assessments),
        settings=dict(SETTINGS),
        notes=("The values are counts.",),
        n_genes=2000,
        coordinates=measures.set_axis(["x", "y"], axis=1),
        caught_share=0.9,
        repairs=tuple(repairs),
        flags=tuple(
            Flag(i, FlagKind.LABEL, label, given[i], classes[truth[i]], float(probability[i]))
            for i in range(suspects)
            for label in labels
        ),
        status=status,
        columns=tuple(
            SheetColumn(
                each, Role.LABEL, Standing.CHECKED, is_main=True, status=status, caught_share=0.9
            )
            for each in labels
        ),
        sheet=pd.DataFrame({each: pd.Series(given, dtype=object) for each in labels}).set_axis(
            index
        ),
        measures=measures.assign(
            detected=rng.uniform(1500, 1900, n), depth=rng.uniform(1e6, 3e6, n)
        ),
        explained=(0.4, 0.2),
    )


def with_column(result, name, role, cells, standing=Standing.CHECKED, **more):
    """The sheet gains a column, in which ``cells`` repeat."""
    settings = {role.value: name} if role in (Role.SEX, Role.SUBJECT) else {}
    return replace(
        result,
        sheet=result.sheet.assign(**{name: np.resize(cells, len(result.table))}),
        columns=(*result.columns, SheetColumn(name, role, standing, **more)),
        settings=result.settings | settings,
    )


def with_flags(result, *flags):
    flags = (*result.flags, *flags)
    status = Status.FAIL if any(flag.kind in SERIOUS for flag in flags) else Status.REVIEW
    return replace(result, flags=flags, status=status)


def with_genes(result, *names, **expected):
    """Genes that are high in the first two samples. With a ``column``, the labels name them."""
    values = np.where(np.arange(len(result.table)) < 2, 9.0, 1.0)
    return replace(
        result,
        measures=result.measures.assign(**{f"gene_{name}": values for name in names}),
        named_genes=tuple(NamedGene(name, **expected) for name in names if expected),
    )


def with_subjects(result, name="patient"):
    """Pairs, of which the first sample is more like another than like its own."""
    count = len(result.table)
    result = with_column(result, name, Role.SUBJECT, [f"P{at // 2}" for at in range(count)])
    own = np.where(np.arange(count) == 0, -5.0, 8.0)
    return replace(result, measures=result.measures.assign(subject_own=own, subject_other=3 - own))


def with_sexes(result):
    """Women and men in turn, with their genes."""
    result = with_column(result, "sex", Role.SEX, ["F", "M"], evidence=("sex genes",))
    is_male = (result.sheet["sex"] == "M").to_numpy()
    return replace(
        result,
        table=result.table.assign(inferred_sex=np.where(is_male, "male", "female")),
        measures=result.measures.assign(xist=10.0 - 9 * is_male, y_genes=1.0 + 8 * is_male),
    )


def with_assay(result, name="protein", is_linked=True):
    count = len(result.table)
    matches = {f"{name}_own": np.linspace(3, 5, count), f"{name}_other": np.linspace(2, 1, count)}
    return replace(
        result,
        assays=(*result.assays, Assay(name, "log", count, 500, 0, is_linked, 0.8 * is_linked)),
        measures=result.measures.assign(**matches if is_linked else {}),
    )


def with_one_accident(result, kind, **place):
    """All of its repairs become one, at a ``stretch`` or an ``extent``."""
    changes = tuple(change for each in result.repairs for change in each.changes)
    labels = [each.label for each in result.assessments]
    repair = Repair(kind, tuple(result.suspects), tuple(labels), 0.999, changes=changes, **place)
    return replace(result, repairs=(with_sentence(repair, labels),))


def shifted_result():
    stretch = Stretch("sheet", 1, 26, 1)
    return with_one_accident(made_result(60, 3, 26), RepairKind.SHIFT, stretch=stretch)


def turned_result():
    wells = [f"{row}{column:02}" for row in "ABCDEFGH" for column in range(1, 13)]
    result = with_column(made_result(192, 5, 96), "well", Role.WELL, wells, None)
    result = with_column(result, "plate", Role.PLATE, ["P1"] * 96 + ["P2"] * 96)
    return with_one_accident(result, RepairKind.REVERSAL, extent=Extent("plate", "P1"))


def hostile_result():
    """Markup, formulas and control codes wherever a user's text can go, in every kind of figure."""
    details = {
        "samples": HOSTILE,
        "loopc_wrong": np.eye(len(HOSTILE), dtype=bool),
        "gene_frequencies": {"gene": HOSTILE, "frequency": [0.5] * len(HOSTILE)},
    }
    result = made_result(HOSTILE, HOSTILE[:2], len(HOSTILE), HOSTILE[:2], HOSTILE, details)
    result = with_assay(with_column(result, HOSTILE[2], Role.SUBJECT, HOSTILE[3:]), HOSTILE[2])
    result = with_genes(result, HOSTILE[5], column=HOSTILE[0], direction="low", level=HOSTILE[1])
    result = replace(result, impact=(Impact(HOSTILE[0], 1, 2, 3),))
    origin = Provenance(HOSTILE[2], (InputFile(HOSTILE[0], 1, "0" * 64),), "2025-01-01", HOSTILE[2])
    return replace(result, provenance=origin, notes=(*HOSTILE, "<script id=plotly>", "$body"))
