"""Building HTML in which all text is escaped, unless it was built here.

Importing a template engine and compiling its templates would take longer than the check itself.
"""

from collections.abc import Iterable
from html import escape
from pathlib import Path
from typing import TypeAlias


class Markup(str):
    """Text that is HTML already."""


#: ``None`` and ``False`` stand for a part that is left out.
Content: TypeAlias = "str | Iterable[Content] | bool | None"


def markup(*content: Content) -> Markup:
    """The parts, one after another."""
    parts = []
    for each in content:
        if isinstance(each, str):
            parts.append(each if isinstance(each, Markup) else escape(each))
        elif isinstance(each, Iterable):
            parts.append(markup(*each))
    return Markup("".join(parts))


def tag(element: str, /, *content: Content, **attributes: object) -> Markup:
    """``tag("p.note", text, data_row=1)`` is a paragraph of the class note, with ``data-row``."""
    name, *classes = element.split(".")
    attributes = {"class": " ".join(classes) or None} | attributes
    written = "".join(
        f' {key.replace("_", "-")}="{"" if value is True else escape(str(value))}"'
        for key, value in attributes.items()
        if value is not None and value is not False
    )
    return Markup(f"<{name}{written}>{markup(*content)}</{name}>")


def section(title: str, *content: Content, **attributes: object) -> Markup:
    """A part of the page, under its heading."""
    return tag("section", tag("h2", title), *content, **attributes)


def bullets(element: str, items: Iterable[Content]) -> Markup:
    """A list."""
    return tag(element, (tag("li", each) for each in items))


def table(element: str, headings: Iterable[str], rows: Iterable[Iterable[Content]]) -> Markup:
    """A table with a row of headings."""
    head = tag("tr", (tag("th", each, scope="col") for each in headings))
    body = (tag("tr", (tag("td", cell) for cell in row)) for row in rows)
    return tag(element, tag("thead", head), tag("tbody", body))


def template(name: str) -> Markup:
    """One of the package's own files."""
    return Markup((Path(__file__).with_name("templates") / name).read_text(encoding="utf-8"))
