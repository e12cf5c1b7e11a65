"""Saving a workbook with both its formulas and their last values.

openpyxl keeps one or the other. Without the values, R and pandas would read those cells as empty
until the file had been through Excel.
"""

import io
import re
import zipfile
from datetime import date, time, timedelta
from functools import partial
from html import escape
from typing import Any

#: A formula's cell as openpyxl writes it: its place, its style, the formula and an empty value.
FORMULA_CELL = re.compile(r'<c r="(\w+)"( s="\d+")?>(<f[^<]*(?:</f>)?)<v ?(?:/>|></v>)')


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
            new.writestr(entry, content)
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
