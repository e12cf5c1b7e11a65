"""Keeping the stored values of a workbook's formulas true.

R and pandas read those values, and compute nothing.
"""

import re
from collections.abc import Hashable, Iterator
from contextlib import contextmanager
from functools import cache
from typing import Any

import numpy as np

ONE_CELL = re.compile(r"\$?[A-Z]+\$?\d+")
#: Functions whose value depends on where they stand, and those that hide what they read.
PLACED, OPAQUE = re.compile(r"\b(ROW|COLUMN|RAND\w*)\("), re.compile(r"\b(INDIRECT|OFFSET)\(")


@contextmanager
def refreshing_formulas(typed: Any, shown: Any) -> Iterator[list[Any]]:
    """After the block's edits, no formula of ``typed`` has an outdated value in ``shown``.

    One whose inputs changed takes the value that the same formula had for those inputs elsewhere.
    Failing that it is emptied. Either way its cell in ``shown`` joins the list.
    """
    changed: list[Any] = []
    before = dict(_inputs(typed, shown, "before"))
    known = {inputs: cell.value for cell, inputs in before.items()}
    yield changed
    unknown = "\ufffe"  # unlike an empty cell, which a formula may have had as an input
    for _ in before:
        settled = True
        for cell, inputs in _inputs(typed, shown, "after"):
            if inputs != before[cell] and cell.value != (value := known.get(inputs, unknown)):
                cell.value, before[cell], settled = value, None, False
        if settled:
            break
    changed += (cell for cell, inputs in before.items() if inputs is None)
    for cell in changed:
        cell.value = None if cell.value == unknown else cell.value


def _inputs(typed: Any, shown: Any, moment: str) -> Iterator[tuple[Any, Hashable]]:
    """Each formula's cell in ``shown``, and its text with values in the place of references."""
    from openpyxl.formula import Tokenizer

    @cache  # A thousand lookups may read one large range.
    def values(page: Any, area: str) -> Hashable:
        return frozenset(enumerate(each.value for each in np.ravel(np.array(page[area], object))))

    def read(token: Any, worksheet: Any, row: int) -> Any:
        if token.subtype != "RANGE":
            return token.value
        reference = getattr(typed.defined_names.get(token.value), "attr_text", token.value)
        title, _, area = reference.rpartition("!")
        for table in worksheet.tables.values():  # as in Samples[[#This Row],[group]]
            for head in worksheet[table.ref][0]:
                if area.endswith((f"[{head.value}]", f",[{head.value}]]")):
                    area = head.column_letter + str(row) * ("This Row" in area)
        try:
            page = shown[title.strip("'")] if title else worksheet
            return page[area].value if ONE_CELL.fullmatch(area) else values(page, area)
        except (KeyError, ValueError, IndexError):
            return moment, reference

    for worksheet in typed.worksheets:
        own = shown[worksheet.title]
        for cell in (cell for row in worksheet.rows for cell in row if cell.data_type == "f"):
            tokens = Tokenizer(text := str(getattr(cell.value, "text", cell.value))).items
            parts = (read(each, own, cell.row) for each in tokens)
            hidden = PLACED.search(text) and cell.coordinate, OPAQUE.search(text) and moment
            yield own[cell.coordinate], (*parts, *hidden)
