"""The two tables of every output: what became of each column and assay, and of each sample."""

import math
from collections.abc import Iterator
from typing import Any, NamedTuple

from labelsift._text import counted, join_words
from labelsift.model._codes import grouped
from labelsift.model._findings import DEFAULT_METHOD, Findings, SheetColumn
from labelsift.model._words import MEASUREMENT, Role, Standing
from labelsift.report._cases import RANKS, Concern, by_row, concerns_of, telling
from labelsift.report._sentences import UNCHECKED, evidence
from labelsift.report._wording import expectation, share_of

_USES = {
    Role.OUTCOME: "It only supports other evidence.",
    Role.WELL: "Used to look for a turned plate.",
    Role.TUBE: "Its technical replicates were judged as one.",
}


def column_lines(result: Findings) -> Iterator[tuple[list[str], str, str, str]]:
    """The names, role, status and remarks of the main columns, the others, and the assays.

    Those of which the same is said share a row. What was not put to the test has no status.
    """
    said = []
    for column in sorted(result.columns, key=lambda each: (not each.is_main, _is_idle(each))):
        status = "" if column.role in MEASUREMENT else column.status or ""
        remarks = " ".join(filter(None, _remarks(result, column)))
        said.append((("main " * column.is_main + column.role, status, remarks), column.name))
    yield from ((names, *cells) for cells, names in grouped(said).items())
    for assay in result.assays:
        found = _caught(assay.caught_share) if assay.is_linked else "No link was found."
        shared = f"It shares {counted(assay.samples)} with the main matrix."
        yield [assay.name], "assay", "", f"{shared} {found}"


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


class Line(NamedTuple):
    """One sample. ``number`` is what :func:`number_name` says."""

    row: int
    name: Any
    concern: Concern
    number: float | None
    finding: str


def number_name(result: Findings) -> str | None:
    """The one number that a sample gets. Scores for several labels cannot be made one."""
    if result.settings["method"] == DEFAULT_METHOD:
        return "probability"
    return "score" if len(result.assessments) == 1 else None


def sample_lines(result: Findings) -> list[Line]:
    """The gravest first, and then by falling number."""
    table, column, concerns = result.table, number_name(result), concerns_of(result)
    flags = by_row(telling(result.flags, result.columns))
    numbers = table[column].astype(float).tolist() if column else [math.nan] * len(table)
    reasons = table["reason"].fillna("").tolist()
    lines = []
    for row, (name, concern) in enumerate(zip(table.index.tolist(), concerns, strict=True)):
        own = flags.get(row, [])
        # Beside a duplicate, say, the low probability of a wrong record would read as comfort.
        has_probability = any(flag.probability is not None for flag in own)
        is_own = has_probability if column == "probability" else concern == Concern.MISLABELLED
        is_measured = is_own or concern == Concern.NOTHING
        number = numbers[row] if is_measured and math.isfinite(numbers[row]) else None
        why = reasons[row] if concern == Concern.NOT_ASSESSED else evidence(result, own)
        lines.append(Line(row, name, concern, number, why))
    return sorted(lines, key=lambda s: (RANKS[s.concern], s.number is None, -(s.number or 0)))
