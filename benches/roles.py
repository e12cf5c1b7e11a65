"""How often the columns of public sheets get their known roles, with no options.

Usage: python benches/roles.py [FOLDER]

FOLDER, by default ../shared/corpus, lists each study's labels, batch, subject and sex in
studies.tsv. Every experiment and cohort is read with its sheet as published. Nothing is detected.
"""

import sys
from collections.abc import Iterator
from pathlib import Path

import pandas as pd
from harness import PUBLIC

import labelsift as ls
from labelsift.intake._design import design_of
from labelsift.model._codes import combined, determines
from labelsift.model._design import Design

#: The roles that are right for each column of studies.tsv. A study may compare the sexes.
RIGHT = {
    "labels": {"label", "sex"},
    "batch": {"batch", "plate"},
    "subject": {"subject"},
    "sex": {"sex"},
}


def read(folder: Path) -> ls.Study:
    original = folder / "sheet_original.tsv"
    sheet = original if original.exists() else folder / "samples.tsv"
    return ls.read_study(folder / "expression.tsv.gz", sheet, progress=False)


def columns(design: Design, known: pd.Series) -> Iterator[dict[str, object]]:
    """A derived label is checked through the columns that determine it, if they are checked."""
    factors = {each.name: each for each in design.factors}
    main = [each.codes for each in design.factors if each.is_main or each.role == "sex"]
    for kind, roles in RIGHT.items():
        for name in (name for name in known[kind].split(",") if name in factors):
            factor = factors[name]
            is_implied = determines(combined(main, len(factor.codes)), factor.codes)
            is_covered = factor.role == "derived" and is_implied
            yield {
                "study": known["study"],
                "column": name,
                "kind": kind,
                "role": factor.role,
                "exact": factor.role in roles,
                "right": factor.role in roles or (kind == "labels" and is_covered),
                "main": kind != "labels" or factor.role == "sex" or factor.is_main or is_covered,
            }


def main(root: Path) -> None:
    studies = pd.read_csv(root / "studies.tsv", sep="\t", na_filter=False)
    studies = studies[studies["kind"].isin(["experiment", "cohort"])]
    rows, refused = [], []
    for _, known in studies.iterrows():
        try:
            design = design_of(
                read(root / known["study"]),
                None,
                batch=None,
                subject=None,
                sex=None,
                ignore=(),
                one_label=False,
                needs_label=True,
            )
        except ls.InputError as error:
            refused.append(f"{known['study']}: {error}")
            continue
        rows += columns(design, known)
    table = pd.DataFrame(rows)
    missed = table[~(table["exact"] & table["main"])]
    print(*refused, missed.to_string(index=False), sep="\n")
    print(f"{len(refused)} of {len(studies)} studies were refused")
    for measure, meaning in {
        "exact": "have the listed role",
        "right": "have it, or are labels derived from main columns",
        "main": "are main where they are labels",
    }.items():
        whole = table.groupby("study")[measure].all().reindex(studies["study"], fill_value=True)
        print(
            f"{table[measure].mean():.1%} of {len(table)} columns {meaning}; "
            f"all of them in {(whole.sum() - len(refused)) / len(whole):.1%} of studies"
        )


if __name__ == "__main__":
    main(Path(sys.argv[1]) if len(sys.argv) > 1 else PUBLIC / "corpus")
