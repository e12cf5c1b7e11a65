"""Changing cells within an xlsx file's own XML.

A workbook that openpyxl saves has lost its text boxes, formatting within cells, the values of its
formulas and more. Here, whatever is not edited keeps its bytes.
"""

import io
import re
import zipfile
from collections.abc import Collection, Iterable, Mapping
from datetime import date, time, timedelta
from typing import Any
from xml.dom import minidom

#: A row and a column, from 1.
Place = tuple[int, int]
#: The times of saving, without which the same input gives the same bytes, and each mention of the
#: list of formulas, which Excel builds anew when it is absent but refuses when it is outdated.
STALE = re.compile(
    rb"<dcterms:(created|modified)\b.*?</dcterms:\1>|<[^<>]*/?calcChain\.xml[^<>]*/>"
)


def repacked(content: bytes, parts: Mapping[str, bytes]) -> bytes:
    """The same package, with some parts replaced."""
    packed = io.BytesIO()
    with zipfile.ZipFile(io.BytesIO(content)) as old, zipfile.ZipFile(packed, "w") as new:
        for name in (each for each in old.namelist() if not each.endswith("calcChain.xml")):
            part = parts.get(name) or old.read(name)
            part = STALE.sub(b"", part) if name.endswith((".xml", ".rels")) else part
            new.writestr(zipfile.ZipInfo(name), part, zipfile.ZIP_DEFLATED)
    return packed.getvalue()


class WorksheetXml:
    """One worksheet's part. minidom keeps the prefixes of namespaces, on which Excel relies."""

    def __init__(self, xml: bytes) -> None:
        from openpyxl.utils import coordinate_to_tuple

        self.document: Any = minidom.parseString(xml)
        (self.data,) = _named(self.document, "sheetData")
        self.rows: dict[int, Any] = {}
        self.cells: dict[int, dict[int, Any]] = {}
        line = 0
        for row in _named(self.data, "row"):  # An address may be left to follow from the last.
            line, at = int(row.getAttribute("r") or line + 1), 0
            self.rows[line], self.cells[line] = row, {}
            for cell in _named(row, "c"):
                at = coordinate_to_tuple(ref)[1] if (ref := cell.getAttribute("r")) else at + 1
                self.cells[line][at] = cell
                cell.setAttribute("r", _address((line, at)))

    def write(self, sources: Mapping[Place, Place | str], typed: Any) -> None:
        """Give each place a new text, or the old cell of another place with its style and link."""
        for formula in _named(self.data, "f"):  # One that others share may be overwritten.
            if formula.getAttribute("t") == "shared":
                text = str(typed[formula.parentNode.getAttribute("r")].value)
                formula.parentNode.replaceChild(self._element("f", text[1:]), formula)
        old = {k: self._cell(k).cloneNode(True) for k in sources.values() if not isinstance(k, str)}
        for place, source in sources.items():
            cell = self._cell(place)
            if isinstance(source, str):
                inline = self._element("is", self._element("t", source))
                inline.firstChild.setAttribute("xml:space", "preserve")
                _fill(cell, "inlineStr" if source else "n", [inline] if source else [])
            else:
                copy = old[source].cloneNode(True)
                _fill(cell, copy.getAttribute("t") or "n", _named(copy, "v") + _named(copy, "is"))
                cell.setAttribute("s", copy.getAttribute("s") or "0")
        leftmost_last = sorted(sources, key=lambda place: -place[1])
        heirs = {_address(sources[k]): k for k in leftmost_last if sources[k] in sources}
        for link in _named(self.document, "hyperlink"):
            if heir := heirs.get(link.getAttribute("ref")):
                link.setAttribute("ref", _address(heir))

    def show(self, shown: Any) -> None:
        """Store the value of openpyxl's cell beside the formula in the same place."""
        from openpyxl.utils.datetime import to_excel

        cell, value, kind = self._cell((shown.row, shown.column)), shown.value, shown.data_type
        if isinstance(value, date | time | timedelta):
            value, kind = to_excel(value, shown.parent.parent.epoch), "n"
        stored = (
            [] if value is None else [self._element("v", str(+value if kind == "b" else value))]
        )
        for formula in _named(cell, "f"):
            formula.setAttribute("ca", "1")  # to be computed on opening
            _fill(cell, "str" if kind == "s" else kind, [formula, *stored])

    def xml(self, parted: Collection[str] = ()) -> bytes:
        """The part as it now is, without these merged areas and without hints of its extent."""
        for area in _named(self.document, "mergeCell"):
            if area.getAttribute("ref") in parted:
                area.parentNode.removeChild(area)
        for areas in _named(self.document, "mergeCells"):
            areas.setAttribute("count", str(count := len(_named(areas, "mergeCell"))))
            if not count:
                areas.parentNode.removeChild(areas)
        for hint in _named(self.document, "dimension"):
            hint.parentNode.removeChild(hint)
        return bytes(self.document.toxml("utf-8"))

    def _cell(self, place: Place) -> Any:
        line, at = place
        row = self._child(self.data, self.rows, line, "row", str(line))
        if row.hasAttribute("spans"):
            row.removeAttribute("spans")
        return self._child(row, self.cells.setdefault(line, {}), at, "c", _address(place))

    def _child(self, parent: Any, known: dict[int, Any], at: int, name: str, address: str) -> Any:
        if at not in known:
            following = known.get(min((each for each in known if each > at), default=0))
            known[at] = parent.insertBefore(self._element(name), following)
            known[at].setAttribute("r", address)
        return known[at]

    def _element(self, name: str, content: Any = "") -> Any:
        tag = self.data.tagName.replace("sheetData", name)
        element = self.document.createElementNS(self.data.namespaceURI, tag)
        is_text = isinstance(content, str)
        element.appendChild(self.document.createTextNode(content) if is_text else content)
        return element


def _named(parent: Any, name: str) -> list[Any]:
    return list(parent.getElementsByTagNameNS("*", name))


def _fill(cell: Any, kind: str, children: Iterable[Any]) -> None:
    for child in list(cell.childNodes):
        cell.removeChild(child)
    for child in children:
        cell.appendChild(child)
    cell.setAttribute("t", kind)


def _address(place: Any) -> str:
    from openpyxl.utils import get_column_letter

    return f"{get_column_letter(place[1])}{place[0]}"
