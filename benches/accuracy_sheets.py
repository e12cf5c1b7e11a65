"""Whole sheets with no options: real accidents and planted stretches."""

from collections.abc import Iterator

import numpy as np
import pandas as pd
from accuracy_studies import SET_ASIDE, Study, percentages, read_sheet, read_table, studies

import labelsift as ls

WIDE = ("shift", "reversal", "recode")
PLATE = (8, 12)


def check_sheet(values: pd.DataFrame, sheet: pd.DataFrame) -> ls.Result:
    """As the command does with no options."""
    return ls.detect(ls.Study(values.to_numpy(), values.columns, sheet, ()), n_jobs=1)


def recorded() -> Iterator[pd.DataFrame]:
    """Sheets that were really wrong, as they were recorded."""
    rows = {}
    for name in ("gompers_chd8", "mammary_fu", "toker_sexgenes", "pfda_train"):
        sheet = read_sheet(name)
        wrong = {
            each.removeprefix("recorded_"): sheet.pop(each)
            for each in sheet.filter(like="recorded_")
        }
        truth, wrong = sheet[list(wrong)], pd.DataFrame(wrong)
        known = truth.notna().all(axis=1)
        errors = known & (truth != wrong).any(axis=1)
        result = check_sheet(read_table(name).loc[sheet.index], sheet.assign(**wrong))
        found = result.table["verdict"] == "mislabelled"
        kinds = pd.Series([each.kind for each in result.repairs if each.is_safe]).value_counts()
        rows[name] = {
            "errors": errors.sum(),
            "found": (found & errors).sum(),
            "others named": (found & known & ~errors).sum(),
            "safe repairs": ", ".join(f"{count} {kind}" for kind, count in kinds.items()),
        }
    yield pd.DataFrame(rows).T.rename_axis("study")


def accident(kind: str, size: int, rng: np.random.Generator) -> tuple[np.ndarray, list[str] | None]:
    """The row whose record each row gets, and for a turned plate the wells."""
    sources = np.arange(size)
    if kind == "turned plate":
        used = min(size, PLATE[0] * PLATE[1]) // PLATE[0] * PLATE[0]
        sources[:used] = sources[:used][::-1]
        wells = [f"{'ABCDEFGH'[at % PLATE[0]]}{at // PLATE[0] + 1:02}" for at in range(used)]
        return sources, wells + [None] * (size - used)
    length = rng.integers(12, size + 1)
    stretch = sources[(start := rng.integers(size - length + 1)) : start + length]
    stretch[:] = np.roll(stretch, rng.choice([-1, 1])) if kind == "shift" else stretch[::-1].copy()
    return sources, None


def stretch_trials(study: Study, rng: np.random.Generator) -> Iterator[tuple[str, bool]]:
    study = study.keeping(rng.permutation(len(study.sheet)))
    columns = [*study.records, *filter(None, [study.batch])]
    clean = check_sheet(study.values, study.sheet[columns])
    yield "nothing, and one is reported", any(each.kind in WIDE for each in clean.repairs)
    checked = [
        each.name
        for each in clean.columns
        if each.standing == "checked" and each.name in study.records
    ]
    for kind in ("shift", "reversal", "turned plate") if clean.caught_share >= 0.5 else ():
        sources, wells = accident(kind, len(study.sheet), rng)
        sheet = study.with_records_from(sources).sheet[columns]
        if (sheet[checked] != study.sheet[checked]).any(axis=1).sum() > 4:
            sheet = sheet.assign(well=wells) if wells else sheet
            result = check_sheet(study.values, sheet)
            mended, struck = ls.repair(result, sheet), list(study.records)
            left = (mended[struck] != study.sheet[struck]).any(axis=1).sum()
            first = result.repairs[0].kind if result.repairs else None
            yield (
                f"{kind}, and it is mended",
                first == kind.replace("turned plate", "reversal") and left <= 2,
            )


def stretches() -> Iterator[pd.DataFrame]:
    trials = []
    for study in (*studies("experiment", SET_ASIDE), *studies("cohort", SET_ASIDE)):
        rng = np.random.default_rng(0)
        for _ in range(3 if 16 <= len(study.sheet) <= 200 else 0):
            trials += stretch_trials(study, rng)
    outcomes = pd.DataFrame(trials, columns=["planted", "%"]).groupby("planted", sort=False)
    yield percentages(outcomes.mean()).assign(trials=outcomes.size())
