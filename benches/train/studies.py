"""The public studies as the product prepares them, with the columns that can be learnt from."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
from numpy.typing import NDArray

import labelsift as ls
from labelsift import _core
from labelsift.runtime._threads import Runtime

Codes = NDArray[np.int64]
PARTS = pd.read_csv(Path(__file__).parent.parent / "corpus.tsv", sep="\t", index_col=0)
#: Samples and most variable genes that are kept of each study.
SAMPLES, GENES = 260, 5000
#: Of doubtful sex: see the README of the cohorts.
DOUBTFUL = ["NA12892"]
#: In a smaller study, an unrecorded factor can look like an error, which the networks must learn.
LARGE = 30


@dataclass(frozen=True)
class Study:
    name: str
    family: str
    is_experiment: bool
    values: NDArray[np.float32]
    labels: list[Codes]
    subjects: Codes | None
    batches: Codes | None


def normalised(values: NDArray[np.float64]) -> NDArray[np.float32]:
    """What the default detector is given, cut to the most variable genes."""
    plan = _core.plan_preparation(values, None, True, Runtime(1))
    out = np.empty((len(values), len(plan.genes)), np.float32)
    _core.normalise(values, plan, out, Runtime(1))
    return np.ascontiguousarray(out[:, np.argsort(-out.var(axis=0))[:GENES]])


def listed(root: Path) -> Iterator[tuple[Path, dict[str, str]]]:
    """Each study's folder and roles. A folder without a list holds cohorts with one label."""
    if not (root / "studies.tsv").exists():
        for sheet in sorted(root.glob("*/samples.tsv")):
            yield sheet.parent, {"kind": "cohort", "labels": "label"}
        return
    for roles in pd.read_csv(root / "studies.tsv", sep="\t", na_filter=False).to_dict("records"):
        if roles["labels"]:
            yield root / roles["study"], roles


def suspects(values: pd.DataFrame, sheet: pd.DataFrame, roles: dict[str, str]) -> list[str]:
    """The samples whose label the installed weights find more probably wrong than right.

    Public studies hold real errors. Taught as right, they would cap the evidence of every sample.
    """
    design = {role: sheet[roles[role]] for role in ("batch", "subject") if roles.get(role)}
    labels = [name for name in roles["labels"].split(",") if sheet[name].duplicated().any()]
    if not labels:
        return []
    result = ls.detect(values, sheet[labels], n_jobs=1, **design)
    narrow = (own for own in result.repairs if own.kind in ("exchange", "relabel"))
    found = {name for own in narrow if own.probability > 0.5 for name in own.samples}
    if found:
        print(f"left out of {len(sheet)} samples: {', '.join(sorted(found))}", flush=True)
    return [*found]


def read(folder: Path, roles: dict[str, str]) -> Study:
    """Without the samples whose record is known or thought to be wrong."""
    labels, doubtful = roles["labels"].split(","), roles.get("doubtful", "").split(",")
    sheet = pd.read_csv(folder / "samples.tsv", sep="\t", dtype=str).set_index("sample")
    sheet = sheet.dropna(subset=labels).drop(index=doubtful + DOUBTFUL, errors="ignore")
    if "published_suspect" in sheet:
        sheet = sheet[sheet["published_suspect"] == "0"]
    sheet = sheet.sample(min(len(sheet), SAMPLES), random_state=0)
    values = pd.read_csv(folder / "expression.tsv.gz", sep="\t", index_col=0)[sheet.index]

    if len(sheet) >= LARGE:
        sheet = sheet.drop(index=suspects(values.T, sheet, roles))
        values = values[sheet.index]

    def coded(name: str | None) -> Codes | None:
        return pd.factorize(sheet[name].fillna("?"))[0] if name else None

    return Study(
        name=folder.name,
        family=PARTS["family"].get(folder.name, folder.name),
        is_experiment=roles["kind"] == "experiment",
        values=normalised(values.to_numpy(float).T),
        labels=[pd.factorize(sheet[name])[0] for name in labels],
        subjects=coded(roles.get("subject")),
        batches=coded(roles.get("batch")),
    )


def studies(data: Path) -> list[Study]:
    """Those of the three collections under ``data``."""
    return [
        read(folder, roles)
        for root in ("corpus", "studies", "data")
        for folder, roles in listed(data / root)
    ]
