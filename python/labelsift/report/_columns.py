"""The sheet's columns and the assays: what each was taken for, and what became of it."""

from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from labelsift._text import counted, join_words
from labelsift.model._findings import Findings, SheetColumn
from labelsift.model._words import DEFAULT_METHOD, MEASUREMENT, Role, Standing
from labelsift.report._sentences import UNCHECKED
from labelsift.report._wording import expectation, share_of

_USES = {
    Role.OUTCOME: "It only supports other evidence.",
    Role.WELL: "Used to look for a turned plate.",
    Role.TUBE: "Its technical replicates were judged as one.",
}


class ColumnLine(NamedTuple):
    """One row of the table of columns. What was not put to the test has no status."""

    name: str
    taken_for: str
    status: str
    remarks: str


def column_lines(result: Findings) -> Iterator[ColumnLine]:
    """The main columns, the others, and the assays. Those of which the same is said share a row."""
    alike: dict[tuple[str, str, str], list[str]] = defaultdict(list)
    for column in sorted(result.columns, key=lambda each: (not each.is_main, _is_idle(each))):
        status = "" if column.role in MEASUREMENT else column.status or ""
        remarks = " ".join(filter(None, _remarks(result, column)))
        alike["main " * column.is_main + column.role, status, remarks].append(column.name)
    yield from (ColumnLine(", ".join(names), *said) for said, names in alike.items())
    for assay in result.assays:
        found = _caught(assay.caught_share) if assay.is_linked else "No link was found."
        shared = f"It shares {counted(assay.samples)} with the main matrix."
        yield ColumnLine(assay.name, "assay", "", f"{shared} {found}")


def _is_idle(column: SheetColumn) -> bool:
    return column.standing not in (Standing.CHECKED, Standing.OUT_OF_ORDER)


def class_sizes(result: Findings, column: str, most: int) -> str:
    """What was read, so that a wrong column or a misread table shows at a glance."""
    sizes = next((each.class_sizes for each in result.assessments if each.label == column), {})
    if len(sizes) > most:
        return f"{len(sizes):,} groups"
    return "; ".join(f"{name}, n = {size:,}" for name, size in sizes.items())


def _caught(share: float) -> str:
    return f"{share_of(share).capitalize()} exchanges would be caught."


def _remarks(result: Findings, column: SheetColumn) -> Iterator[str]:
    if (sizes := class_sizes(result, column.name, 8)) and (column.is_main or not _is_idle(column)):
        yield f"{sizes}."
    if column.role in MEASUREMENT:
        if column.name in result.settings["batch"]:
            yield "The check allowed for its effect."
        elif column.standing == Standing.NO_SIGNAL:
            yield "It has no clear effect on expression."
    elif sizes and result.settings["method"] != DEFAULT_METHOD:
        yield result.assessment(column.name).statement
    elif column.standing in UNCHECKED:
        yield UNCHECKED[column.standing].format("it")
    elif column.caught_share is not None:
        yield _caught(column.caught_share)
    elif column.standing == Standing.CHECKED:
        yield "Expression predicts it."
    if column.evidence:
        yield f"It was held against the {join_words(column.evidence)}."
    yield from (expectation(gene) for gene in result.named_genes if gene.column == column.name)
    yield _USES.get(column.role, "")
    if column.confounded_with:
        yield f"It cannot be told apart from {join_words(column.confounded_with)}."
    if column.follows:
        yield f"It follows from {join_words(column.follows)}, and is repaired along with that."
    if column.role == Role.UNUSED and column.suggested not in (None, Role.TECHNICAL, Role.UNUSED):
        yield f"It was not named, but could serve as {column.suggested}."
