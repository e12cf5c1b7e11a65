"""The sheet's columns and the assays: what each was taken for, and how well it can be checked."""

from collections.abc import Iterator
from typing import NamedTuple

from labelsift._text import counted, join_words
from labelsift.model._findings import Assay, Findings, SheetColumn
from labelsift.model._words import Role, Standing
from labelsift.report._wording import DEFAULT_METHOD, share_text, statements

_ROLES = {
    Role.LABEL: "a label",
    Role.NUMBER: "a number",
    Role.OUTCOME: "an outcome",
    Role.SUBJECT: "the subject",
    Role.SEX: "the sex",
    Role.BATCH: "a batch",
    Role.PLATE: "the plate",
    Role.WELL: "the well",
    Role.TUBE: "the tube",
    Role.DERIVED: "derived",
    Role.TECHNICAL: "technical",
    Role.UNUSED: "not used",
}
_STANDINGS = {
    Standing.NO_SIGNAL: "Expression does not predict it.",
    Standing.OTHER_SPLIT: "The samples group in a way that it does not explain.",
    Standing.TOO_FEW: "Its groups are too few or too small.",
    Standing.OUT_OF_ORDER: "The sex genes fit it no better than chance.",
}
_USES = {
    Role.OUTCOME: "It only supports other evidence.",
    Role.WELL: "Used to look for a turned plate.",
    Role.TUBE: "Its technical replicates were judged as one.",
}
_BATCHES = (Role.BATCH, Role.PLATE)


class ColumnLine(NamedTuple):
    """One row of the table of columns."""

    name: str
    taken_for: str
    checked: str
    remarks: str


def column_lines(result: Findings) -> Iterator[ColumnLine]:
    """The columns that played a part, the assays, and one line for each kind of the rest."""
    idle: dict[Role, list[str]] = {Role.TECHNICAL: [], Role.UNUSED: []}
    for each in result.columns:
        if each.role in idle and not each.follows and each.suggested in (None, *idle):
            idle[each.role].append(each.name)
        else:
            remarks = " ".join(filter(None, _remarks(result, each)))
            yield ColumnLine(each.name, _ROLES[each.role], _checked(each), remarks)
    yield from map(_assay, result.assays)
    for role, names in idle.items():
        if names:
            yield ColumnLine(", ".join(names), _ROLES[role], "no", "")


def _checked(column: SheetColumn) -> str:
    if column.standing == Standing.OUT_OF_ORDER:
        return "out of order"
    return "yes" if column.standing == Standing.CHECKED and column.role not in _BATCHES else "no"


def _remarks(result: Findings, column: SheetColumn) -> Iterator[str]:
    stated = statements(result)
    if column.role in _BATCHES:
        if column.name in result.settings["batch"]:
            yield "The check allowed for its effect."
        elif column.standing == Standing.NO_SIGNAL:
            yield "It has no clear effect on expression."
    elif column.name in stated and result.settings["method"] != DEFAULT_METHOD:
        yield stated[column.name]
    elif column.standing in _STANDINGS:
        yield _STANDINGS[column.standing]
    elif column.accuracy is not None:
        yield f"Expression predicts it with a balanced accuracy of {column.accuracy:.0%}."
    elif column.standing == Standing.CHECKED:
        yield "Expression predicts it."
    yield _USES.get(column.role, "")
    if column.confounded_with:
        yield f"It cannot be told apart from {join_words(column.confounded_with)}."
    if column.follows:
        yield f"It follows from {join_words(column.follows)}, and is repaired along with that."
    if column.role == Role.UNUSED and column.suggested not in (None, Role.TECHNICAL, Role.UNUSED):
        yield f"It looks like {_ROLES[column.suggested]}, but was not named."


def _assay(assay: Assay) -> ColumnLine:
    shared = f"It shares {counted(assay.samples)} with the main matrix"
    if not assay.is_linked:
        return ColumnLine(assay.name, "an assay", "no", f"{shared}, but no link was found.")
    caught = f"{share_text(assay.caught_share)} of exchanges in it would be caught"
    return ColumnLine(assay.name, "an assay", "yes", f"{shared}, and {caught}.")
