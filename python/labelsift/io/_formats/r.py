"""``.rds`` and ``.RData``: matrices, data frames and Bioconductor's containers."""

import math
import re
from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from labelsift._errors import InputError
from labelsift._text import listing, quoted
from labelsift.io import _vocabulary as words
from labelsift.io._delimited import MAX_SHEET_CELLS
from labelsift.io._formats import exports
from labelsift.io._formats.r_objects import RObject, parse
from labelsift.io._hints import Hints
from labelsift.io._matrix import gene_names, without_summaries
from labelsift.io._model import NUMBER, WORD, Matrix, Sheet, Table, clear_infinities, typed_table
from labelsift.io._source import Source, refusing_damage

# Where each part lies in a SummarizedExperiment or DESeqDataSet, in an ExpressionSet, and in a
# DGEList or EList. The last two, and tximport's result, have their matrices among their items.
ASSAYS = "assays/data/listData assays/.xData/.->data/listData assayData"
SAMPLES = "colData phenoData/data samples targets"
GENES = "rowRanges/elementMetadata elementMetadata featureData/data genes"
GENE_NAMES = "NAMES rowRanges/ranges/NAMES rowRanges/partitioning/NAMES"
#: The matrices that people analyse, the best first, with their scale. nf-core/rnaseq names its
#: own after their files.
BEST_ASSAYS = {
    "(raw.?)?counts|unstranded": "counts",
    "exprs|E": None,
    r"(?i)(.*\W)?(read|gene|transcript)?.?counts?": "counts",
    ".*": None,
}
#: Matrices beside those, which hold no expression.
NO_VALUES = re.compile("(?i)(.*[._]|avgTx|eff.*)?lengths?|weights|offsets?|cooks|H|se.exprs")


def read(source: Source, hints: Hints) -> tuple[Matrix, Sheet | None]:
    """The file's matrix, and the sheet of ``hints`` or else one that lies beside the matrix."""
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
        for other, sheet in _sheets(objects, hints.labels) if hints.sheet is None else ():
            if (found := Hints((), sheet).pairing(names)) and found.sheet is sheet:
                hints = replace(hints, sheet=sheet)
                said.append(f"The sample sheet is the object {quoted(other)}.")
                break
        matrix = exports.read(whole, hints) if isinstance(whole, Table) else whole
        return replace(matrix, notes=(*said, *matrix.notes)), hints.sheet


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
    container = holder.find(ASSAYS)
    found = container or (holder if holder.find("counts E") else None)
    return {
        name or str(number): each
        for number, (name, each) in enumerate(found.members if found else (), 1)
        if (each.shape or (container and each.columns)) and not NO_VALUES.fullmatch(name)
    }


def _rank(name: str, candidate: RObject) -> tuple[bool, bool, bool, int]:
    """Whether an object has values, and then how likely it is to be the study."""
    assays = _assays(candidate).values()
    size = sum(each.node.value.size for _, each in candidate.columns if each.holds_numbers)
    size += sum(math.prod(each.shape) for each in [candidate, *assays] if each.shape)
    return size > 0 or bool(assays), bool(assays), "count" in name.lower(), size


def _from_container(holder: RObject) -> Matrix:
    assays = _assays(holder)
    best = (
        (own, BEST_ASSAYS[each])
        for each in BEST_ASSAYS
        for own in assays
        if re.fullmatch(each, own)
    )
    name, scale = next(best)
    values, genes, samples = assays[name].matrix()
    sheet, about = (frame.columns if frame else [] for frame in map(holder.find, (SAMPLES, GENES)))
    if sheet and not sheet[0][0]:  # Only in a list may the matrix have been renamed alone.
        own = sheet.pop(0)[1].cells()
        samples = samples if samples and holder.type == "VEC" else own
    if not samples and not sheet:
        raise InputError("its samples have no names. In R, set colnames() or name tximport's files")
    names = holder.find(GENE_NAMES)
    symbolic = words.symbol_columns(name for name, _ in about)
    scale = "log" if holder.is_a("DESeqTransform") else scale
    matrix = Matrix(
        values.T,
        samples or [str(number + 1) for number in range(values.shape[1])],
        gene_names([names.cells()] if names else [genes] if genes else [], len(values)),
        _sheet(sheet).columns,
        (f"Of the matrices {listing(assays)}, {quoted(name)} was read.",) * (len(assays) > 1),
        symbols=words.gene_symbols(about[symbolic[0]][1].cells()) if symbolic else None,
        scale=words.credible_scale(scale, values),
    )
    if len(matrix.samples) != values.shape[1]:
        raise InputError(f"its matrix {quoted(name)} lacks a column of numbers for each sample")
    clear_infinities(values, matrix.samples)
    return without_summaries(matrix)


def _table(holder: RObject) -> Table:
    named = [(name, each.array()) for name, each in holder.columns]
    if holder.shape:
        values, rows, names = holder.matrix()
        if not names:
            raise InputError("its matrix has no column names. In R, set them with colnames()")
        genes = np.array(rows or gene_names([], len(values)), object)
        named = [("", genes), *zip(names, values.T, strict=True)]
    header, cells = zip(*named, strict=True)
    kinds = "".join(WORD if each.dtype == object else NUMBER for each in cells)
    return typed_table(header, kinds, len(cells[0]), lambda own, n: (cells[at][:n] for at in own))


def _sheets(objects: dict[str, RObject], labels: Sequence[str]) -> Iterator[tuple[str, Sheet]]:
    """The frames that may describe samples, the likeliest first."""
    frames = {name: (each.find(SAMPLES) or each).columns for name, each in objects.items()}

    def rank(name: str) -> tuple[bool, ...]:
        labelled = any(Hints(labels).is_label(column) for column, _ in frames[name])
        return labelled, bool(_assays(objects[name])), bool(words.SHEET_NAMES.search(name.lower()))

    for name in sorted(frames, key=rank, reverse=True):
        sizes = [len(each.node.value) for _, each in frames[name] if not each.is_a("Rle")]
        if frames[name] and sum(sizes) <= MAX_SHEET_CELLS:
            yield name, _sheet(frames[name])


def _sheet(columns: list[tuple[str, RObject]]) -> Sheet:
    return Sheet.of([name for name, _ in columns], (each.cells() for _, each in columns))
