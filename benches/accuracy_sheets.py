"""Whole sheets with no options: real accidents, planted stretches, and idle columns."""

from collections.abc import Iterator

import numpy as np
import pandas as pd
from accuracy_exchanges import scored, whole
from accuracy_studies import SET_ASIDE, TUNING, Study, percentages, read_sheet, read_table, studies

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
        kinds = pd.Series([each.kind for each in result.repairs if each.is_sure]).value_counts()
        rows[name] = {
            "errors": errors.sum(),
            "found": (found & errors).sum(),
            "others named": (found & known & ~errors).sum(),
            "sure repairs": ", ".join(f"{count} {kind}" for kind, count in kinds.items()),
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
    length = rng.integers(10, size + 1)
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
            left = (ls.repair(result, sheet)[checked] != study.sheet[checked]).any(axis=1).sum()
            first = result.repairs[0].kind if result.repairs else None
            yield (
                f"{kind}, and it is mended",
                first == kind.replace("turned plate", "reversal") and left <= 2,
            )


def stretches() -> Iterator[pd.DataFrame]:
    rows = []
    for use in (SET_ASIDE, TUNING):
        for study in (*studies("experiment", use), *studies("cohort", use)):
            rng = np.random.default_rng(0)
            for _ in range(5 if len(study.sheet) >= 16 else 0):
                rows += [(study.name, f"{use}, %", *each) for each in stretch_trials(study, rng)]
    trials = pd.DataFrame(rows, columns=["study", "use", "planted", "outcome"])
    yield percentages(trials.pivot_table("outcome", "planted", "use", sort=False))


class Unnamed(Study):
    """Checked from its design's columns, with no role named."""

    def check(self) -> ls.Result:
        return check_sheet(self.values, self.sheet[[*self.records, *filter(None, [self.batch])]])


class Cluttered(Study):
    """The same, among ten columns that say nothing of the specimens."""

    def check(self) -> ls.Result:
        rng, size = np.random.default_rng(0), len(self.sheet)
        clutter = {
            "received": rng.choice([f"2021-03-{day:02}" for day in (1, 8, 15)], size),
            "extracted on": rng.choice([f"{day}/04/2021" for day in range(10, 16)], size),
            "fastq": [f"reads/{at}.fastq.gz" for at in range(size)],
            "code": [f"{rng.integers(16**6):06x}" for _ in range(size)],
            "box": rng.choice(list("ABC"), size),
            "colour": rng.choice(["red", "blue"], size),
            "shelf": rng.integers(1, 5, size),
            "reads": rng.integers(10**7, 10**8, size),
            "volume": rng.normal(20, 2, size).round(1),
            "checked by": rng.choice(["AB", "CD"], size),
        }
        sheet = self.sheet[[*self.records, *filter(None, [self.batch])]]
        return check_sheet(self.values, sheet.assign(**clutter))


def roles() -> Iterator[pd.DataFrame]:
    """The experiments' exchanges again."""
    kinds = {"roles named": Study, "no options": Unnamed, "no options, ten more columns": Cluttered}
    rows = {}
    for case, kind in kinds.items():
        draws = (each for use in (SET_ASIDE, TUNING) for each in whole(use, 10))
        rows[case] = scored((kind(**vars(study)), rng) for study, rng in draws).loc["**mean**"]
    yield percentages(pd.DataFrame(rows).T).rename_axis("all experiments, %")
