"""Keeping a workbook's formulas together with values that are still true.

openpyxl keeps one or the other. Without the values, R and pandas would read those cells as empty
until the file had been through Excel.
"""

import io
import re
import zipfile
from collections.abc import Hashable, Iterator
from contextlib import contextmanager
from datetime import date, time, timedelta
from functools import cache, partial
from html import escape
from typing import Any

import numpy as np

#: A formula's cell as openpyxl writes it: its place, its style, the formula and an empty value.
FORMULA_CELL = re.compile(r'<c r="(\w+)"( s="\d+")?>(<f[^<]*(?:</f>)?)<v ?(?:/>|></v>)')
ONE_CELL = re.compile(r"\$?[A-Z]+\$?\d+")
#: The times of saving, without which the same input gives the same bytes.
SAVED_AT = re.compile(rb"<dcterms:(created|modified)\b.*?</dcterms:\1>")
#: Functions whose value depends on where they stand, and those that hide what they read.
PLACED, OPAQUE = re.compile(r"\b(ROW|COLUMN|RAND\w*)\("), re.compile(r"\b(INDIRECT|OFFSET)\(")


@contextmanager
def refreshing_formulas(typed: Any, shown: Any) -> Iterator[list[str]]:
    """After the block's edits, no formula of ``typed`` has an outdated value in ``shown``.

    One whose inputs changed takes the value that the same formula had for those inputs elsewhere.
    Failing that it is emptied, and listed.
    """
    emptied: list[str] = []
    before = dict(_inputs(typed, shown, "before"))
    known = {inputs: cell.value for cell, inputs in before.items()}
    yield emptied
    unknown = "\ufffe"  # unlike an empty cell, which a formula may have had as an input
    for _ in before:
        settled = True
        for cell, inputs in _inputs(typed, shown, "after"):
            if inputs != before[cell] and cell.value != (value := known.get(inputs, unknown)):
                cell.value, before[cell], settled = value, None, False
        if settled:
            break
    for cell in before:
        if cell.value == unknown:
            emptied.append(f"{cell.parent.title}!{cell.coordinate}")
            cell.value = None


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


def saved_with_values(book: Any, shown: Any) -> bytes:
    """The xlsx file of ``book``, whose formulas get the values of the same cells of ``shown``."""
    saved, filled = io.BytesIO(), io.BytesIO()
    book.save(saved)
    worksheets = {each.path.lstrip("/"): shown[each.title] for each in book.worksheets}
    with zipfile.ZipFile(saved) as old, zipfile.ZipFile(filled, "w") as new:
        for entry in old.infolist():
            content = old.read(entry)
            if entry.filename in worksheets:
                fill = partial(_with_value, worksheets[entry.filename])
                content = FORMULA_CELL.sub(fill, content.decode()).encode()
            entry.date_time = zipfile.ZipInfo().date_time
            new.writestr(entry, SAVED_AT.sub(b"", content))
    return filled.getvalue()


def _with_value(worksheet: Any, found: re.Match[str]) -> str:
    from openpyxl.utils.datetime import to_excel

    place, style, formula = found.groups("")
    value, kind = worksheet[place].value, worksheet[place].data_type
    if value is None:
        return found.group()
    if isinstance(value, date | time | timedelta):
        value, kind = to_excel(value, worksheet.parent.epoch), "n"
    text = escape(str(int(value) if kind == "b" else value))
    return f'<c r="{place}"{style} t="{"str" if kind == "s" else kind}">{formula}<v>{text}</v>'
