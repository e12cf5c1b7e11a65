"""``.rds`` and ``.RData``: matrices, data frames and Bioconductor's containers."""

import math
import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import product

from labelsift._errors import InputError
from labelsift._text import listing, quoted
from labelsift.io import _vocabulary as words
from labelsift.io._delimited import MAX_SHEET_CELLS
from labelsift.io._formats import exports
from labelsift.io._formats.r_objects import RObject, parse
from labelsift.io._join import Hints
from labelsift.io._matrix import read_columns
from labelsift.io._model import EMPTY, NUMBER, PREVIEW_ROWS, WORD, Matrix, Sheet, Table, typed_table
from labelsift.io._source import Source, refusing_damage

#: Where Bioconductor's classes keep their parts, and what they call their matrices.
PARTS = words.EXPORTS["r"]


def read(source: Source, hints: Hints) -> Matrix:
    """The file's matrix. Without a sheet in ``hints``, one that lies beside it is taken."""
    with refusing_damage("R"):
        objects = _objects(source)
        name = max(objects, key=lambda name: _rank(name, objects[name]), default="")
        if not objects or not _rank(name, objects[name])[0]:
            raise InputError(
                "it holds no matrix, data frame or Bioconductor object with values. In R, take "
                "the matrix out of it, as with assay() or GetAssayData(), and use saveRDS()"
            )
        chosen = objects.pop(name)
        said = [f"The values are from the object {quoted(name)}."] if objects else []
        whole = _from_container(chosen) if _assays(chosen) else _table(chosen)
        names = whole.header if isinstance(whole, Table) else whole.samples
        if not any(names):
            raise InputError("its matrix has no column names. In R, set them with colnames()")
        for other, sheet in _sheets(objects, hints.labels) if hints.sheet is None else ():
            if (found := Hints((), sheet).pairing(names)) and found.sheet is sheet:
                hints = replace(hints, sheet=sheet)
                said.append(f"The sample sheet is the object {quoted(other)}.")
                break
        matrix = exports.read(whole, hints) if isinstance(whole, Table) else whole
        return replace(matrix, notes=(*said, *matrix.notes), sheet=hints.sheet)


def read_sheet(source: Source, labels: Sequence[str]) -> Sheet:
    with refusing_damage("R"):
        for _, sheet in _sheets(_objects(source), labels):
            return sheet
    raise InputError("it holds no data frame that describes samples")


def _objects(source: Source) -> dict[str, RObject]:
    """What a workspace or a plain list holds, or else the file's one object."""
    root = parse(source)
    if "class" in root.attributes or root.shape or root.find("countsFromAbundance"):
        return {"": root}
    return {name or str(at): each for at, (name, each) in enumerate(root.members, 1)}


def _assays(holder: RObject) -> dict[str, RObject]:
    """The matrices, and in a container the frames. One without a name gets its number."""
    container = holder.find(PARTS["assays"])
    found = container or (holder if holder.find("counts E") else None)
    members = enumerate(found.members if found else (), 1)
    # A DelayedMatrix that was made from a matrix still holds it.
    named = ((name or str(at), each.find("seed") or each) for at, (name, each) in members)
    usable = ((name, each) for name, each in named if each.shape or (container and each.columns))
    return {name: each for name, each in usable if not re.fullmatch(PARTS["no_values"], name)}


def _rank(name: str, candidate: RObject) -> tuple[bool, bool, bool, int]:
    """Whether an object has values, and then how likely it is to be the study."""
    assays = _assays(candidate).values()
    size = sum(each.node.value.size for _, each in candidate.columns if each.holds_numbers)
    size += sum(math.prod(each.shape) for each in [candidate, *assays] if each.shape)
    return size > 0 or bool(assays), bool(assays), "count" in name.lower(), size


def _from_container(holder: RObject) -> Matrix:
    assays = _assays(holder)
    ways = product(PARTS["best"].items(), assays)
    name, scale = next((own, scale) for (pattern, scale), own in ways if re.fullmatch(pattern, own))
    table = _table(assays[name])
    numbers = {at: own for at, own in enumerate(table.header) if table.kinds[at] != WORD}
    matrix = read_columns(table, numbers)
    frames = (holder.find(PARTS[part]) for part in ("samples", "genes"))
    sheet, about = (frame.columns if frame else [] for frame in frames)
    samples = [*filter(None, matrix.samples)]
    if sheet and not sheet[0][0]:  # Only in a list may the matrix have been renamed alone.
        own = sheet.pop(0)[1].cells()
        samples = samples if samples and holder.type == "VEC" else own
    if not samples and not sheet:
        raise InputError("its samples have no names. In R, set colnames() or name tximport's files")
    if len(samples := samples or [str(at + 1) for at in range(len(numbers))]) != len(numbers):
        raise InputError(f"its matrix {quoted(name)} lacks a column of numbers for each sample")
    symbols = next((own.cells() for key, own in about if words.is_a(words.GENE_SYMBOL, key)), [])
    scale = "log" if holder.is_a("DESeqTransform") else words.credible_scale(scale, matrix.values)
    genes = names.cells() if (names := holder.find(PARTS["gene_names"])) else matrix.genes
    notes = (f"Of the matrices {listing(assays)}, {quoted(name)} was read.",) * (len(assays) > 1)
    described, symbols = _sheet(sheet).columns, words.gene_symbols(symbols or matrix.symbols)
    return Matrix(matrix.values, samples, genes, described, symbols, notes, scale=scale)


def _table(holder: RObject) -> Table:
    header, cells = zip(*holder.arrays(), strict=True)
    heads = (each[:PREVIEW_ROWS] for each in cells)
    kinds = "".join(WORD if k.dtype == object else EMPTY if all(k != k) else NUMBER for k in heads)
    return typed_table(header, kinds, len(cells[0]), lambda own, n: (cells[at][:n] for at in own))


def _sheets(objects: dict[str, RObject], labels: Sequence[str]) -> Iterator[tuple[str, Sheet]]:
    """The frames that may describe samples, the likeliest first."""
    frames = {name: (each.find(PARTS["samples"]) or each).columns for name, each in objects.items()}

    def rank(name: str) -> tuple[bool, ...]:
        labelled = any(Hints(labels).is_label(column) for column, _ in frames[name])
        return labelled, bool(_assays(objects[name])), bool(words.SHEET_NAMES.search(name.lower()))

    for name in sorted(frames, key=rank, reverse=True):
        if 0 < sum(len(each.node.value) for _, each in frames[name]) <= MAX_SHEET_CELLS:
            yield name, _sheet(frames[name])


def _sheet(columns: list[tuple[str, RObject]]) -> Sheet:
    return Sheet.of([name for name, _ in columns], (each.cells() for _, each in columns))
