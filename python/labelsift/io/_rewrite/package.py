"""Changing cells within an xlsx file's own XML.

A workbook that openpyxl saves has lost its text boxes, formatting within cells, the values of its
formulas and more. Here, whatever is not edited keeps its bytes.
"""

import io
import re
import zipfile
from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping
from copy import copy
from datetime import date, time, timedelta
from functools import partial
from typing import Any
from xml.etree.ElementTree import Element, TreeBuilder, tostring
from xml.parsers import expat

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
    """One worksheet's part. Namespaces are left unresolved, as Excel relies on their prefixes."""

    def __init__(self, xml: bytes) -> None:
        from openpyxl.utils import coordinate_to_tuple

        parser, tree = expat.ParserCreate(), TreeBuilder()
        parser.StartElementHandler, parser.EndElementHandler = tree.start, tree.end
        parser.CharacterDataHandler = tree.data
        parser.Parse(xml, True)
        self.root = tree.close()
        self.prefix = self.root.tag.removesuffix("worksheet")
        self.rows: dict[int, Element] = defaultdict(partial(self._element, "row"))
        self.cells: dict[Place, Element] = defaultdict(partial(self._element, "c"))
        line = 0
        for row in self._all("row"):  # An address may be left to follow from the last.
            line, at = int(row.get("r") or line + 1), 0
            self.rows[line] = row
            for cell in self._all("c", row):
                at = coordinate_to_tuple(ref)[1] if (ref := cell.get("r")) else at + 1
                self.cells[line, at] = cell

    def write(self, sources: Mapping[Place, Place | str], typed: Any) -> None:
        """Give each place a new text, or the old cell of another place with its style and link."""
        for place, cell in self.cells.items():  # A formula that others share may be overwritten.
            for formula in (each for each in self._all("f", cell) if each.get("t") == "shared"):
                formula.attrib, formula.text = {}, str(typed.cell(*place).value)[1:]
        old = {k: copy(self.cells[k]) for k in sources.values() if not isinstance(k, str)}
        for place, source in sources.items():
            cell = self.cells[place]
            if isinstance(source, str):
                inline = self._element("is")
                inline.append(self._element("t", source, {"xml:space": "preserve"}))
                cell[:], cell.attrib["t"] = ([inline], "inlineStr") if source else ([], "n")
            else:
                cell[:] = [*self._all("v", old[source]), *self._all("is", old[source])]
                cell.attrib = {"t": old[source].get("t", "n"), "s": old[source].get("s", "0")}
        leftmost_last = sorted(sources, key=lambda place: -place[1])
        heirs = {_address(sources[k]): _address(k) for k in leftmost_last if sources[k] in sources}
        for link in self._all("hyperlink"):
            link.set("ref", heirs.get(link.attrib["ref"], link.attrib["ref"]))

    def show(self, shown: Any) -> None:
        """Store the value of openpyxl's cell beside the formula in the same place."""
        from openpyxl.utils.datetime import to_excel

        cell, value, kind = self.cells[shown.row, shown.column], shown.value, shown.data_type
        if isinstance(value, date | time | timedelta):
            value, kind = to_excel(value, shown.parent.parent.epoch), "n"
        if (formula := next(self._all("f", cell), None)) is not None:
            formula.set("ca", "1")  # to be computed on opening
            cell[:], cell.attrib["t"] = [formula], "str" if kind == "s" else kind
            if value is not None:
                cell.append(self._element("v", str(+value if kind == "b" else value)))

    def xml(self, parted: Collection[str] = ()) -> bytes:
        """The part as it now is, without these merged areas and without hints of its extent."""
        for row in self.rows.values():
            del row[:]
            row.attrib.pop("spans", None)
        for place in sorted(self.cells):
            self.cells[place].set("r", _address(place))
            self.rows[place[0]].set("r", str(place[0]))
            self.rows[place[0]].append(self.cells[place])
        next(self._all("sheetData"))[:] = [self.rows[line] for line in sorted(self.rows)]
        for areas in self._all("mergeCells"):
            areas[:] = [area for area in areas if area.get("ref") not in parted]
            areas.set("count", str(len(areas)))
        idle = [*self._all("dimension"), *(own for own in self._all("mergeCells") if not len(own))]
        self.root[:] = [child for child in self.root if child not in idle]
        return bytes(tostring(self.root, "utf-8", xml_declaration=True))

    def _all(self, name: str, parent: Element | None = None) -> Iterator[Element]:
        return (self.root if parent is None else parent).iter(self.prefix + name)

    def _element(self, name: str, text: str = "", attributes: Any = ()) -> Element:
        element = Element(self.prefix + name, dict(attributes))
        element.text = text
        return element


def _address(place: Any) -> str:
    from openpyxl.utils import get_column_letter

    return f"{get_column_letter(place[1])}{place[0]}"
