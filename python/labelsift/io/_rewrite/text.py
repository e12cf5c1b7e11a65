"""Editing delimited text within its own dialect, and writing any other sheet as text."""

import gzip
from collections.abc import Sequence
from functools import partial
from importlib import import_module
from pathlib import Path

import pandas as pd

from labelsift import _core
from labelsift._errors import InputError
from labelsift._text import quoted
from labelsift.io._rewrite.plan import Edit
from labelsift.io._source import COMPRESSORS, Source


def edited_text(path: Path, edit: Edit, compress: bool) -> bytes:
    source, delimiter = Source(path), edit.sheet.delimiter
    text = "".join(source.blocks())
    content, separator = text.encode(), delimiter.encode()
    spans = dict(_core.cell_spans(text, delimiter))
    cells = {line: [content[start:end] for start, end in row] for line, row in spans.items()}
    pieces, at = [], 0
    newline = b"\r\n" if b"\r\n" in content else b"\n"
    for line, rows in sorted(_changed_lines(cells, edit).items()):
        pieces += [content[at : spans[line][0][0]], newline.join(map(separator.join, rows))]
        at = spans[line][-1][1]
        at += 0 if rows[0] else 1 + content.startswith(b"\r\n", at)
    try:
        edited = b"".join([*pieces, content[at:]]).decode().encode(source.encoding)
    except UnicodeEncodeError as error:
        letter = quoted(error.object[error.start])
        raise InputError(f"its encoding has no {letter}. Save it as UTF-8 first") from None
    if compress and source.kind in ("bzip2", "xz"):
        edited = import_module(COMPRESSORS[source.kind]).compress(edited)
    return gzip.compress(edited, mtime=0) if compress and source.kind == "gzip" else edited


def _changed_lines(cells: dict[int, list[bytes]], edit: Edit) -> dict[int, list[list[bytes]]]:
    """The rows of cells that take the place of each line that changes."""
    lines, width, short = edit.sheet.lines, len(edit.sheet.columns), edit.sheet.header_is_short
    blank = b'""' if edit.sheet.delimiter == " " else b""
    old = [[blank] * short + cells[lines[0]], *(cells[line] for line in lines[1:])]
    cell = partial(_cell, quote=cells[lines[0]][0].startswith(b'"') or bool(blank))
    rows = edit.applied([(row + [blank] * width)[:width] for row in old], cell)
    for row, before in zip(rows, old, strict=False):
        row += before[width:] if row else []
    del rows[0][:short]
    changed = {line: [row] for line, row in zip(lines, rows, strict=False)}
    changed[lines[-1]] += rows[len(lines) :]
    # cBioPortal describes each column in comments above the header, and requires them all.
    for line, row in cells.items():
        if line < lines[0] and row[0].startswith(b"#") and len(row) == width and all(row):
            changed[line] = [[*row, *(row[at].lstrip(b"#") for at in edit.added.values())]]
    return changed


def _cell(text: str, *, quote: bool) -> bytes:
    quote = quote or any(character in text for character in '\t;,|"\r\n')
    return ('"' + text.replace('"', '""') + '"' if quote else text).encode()


def as_tsv(edit: Edit, samples: Sequence[str]) -> bytes:
    columns = edit.sheet.columns
    rows = edit.applied([list(columns), *zip(*columns.values(), strict=True)], str)
    if edit.sheet.by_position:
        rows = [row and [name, *row] for name, row in zip(["sample", *samples], rows, strict=True)]
    table = pd.DataFrame(filter(None, rows))
    return table.to_csv(sep="\t", header=False, index=False, lineterminator="\n").encode()
