"""A folder with a file for each sample, from a counting tool or from the GDC."""

import os
import re
from collections.abc import Collection, Iterator
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from labelsift._errors import InputError
from labelsift._text import bare, listing, quoted
from labelsift.io._delimited import FEWEST_PREVIEW_ROWS, Delimited, split_joined
from labelsift.io._header import wide_rows
from labelsift.io._matrix import gene_names, without_summaries
from labelsift.io._model import NUMBER, WORD, Matrix
from labelsift.io._names import stem
from labelsift.io._source import COMPRESSORS, Source, about
from labelsift.io._unsupported import refuse_unsupported
from labelsift.io._vocabulary import gene_symbols, symbol_columns
from labelsift.runtime._memory import require_memory
from labelsift.runtime._threads import Runtime

PLAIN = "HTSeq or featureCounts"
#: The files of each tool, tried in this order. Genes come before transcripts.
TOOLS = {
    tool: re.compile(rf"({pattern})(\.gz|\.bz2|\.xz)?", re.IGNORECASE)
    for tool, pattern in {
        "GDC": r".*star_gene_counts\.tsv",
        "STAR": r".*ReadsPerGene(\.out)?\.tab",
        "salmon (genes)": r".*quant\.genes\.sf",
        "salmon": r".*\.sf",
        "RSEM": r".*genes\.results",
        "kallisto": r".*abundance\.tsv",
        PLAIN: r".*\.(txt|tsv|csv|tab|(feature)?counts?|htseq|out)|[^.]*",
    }.items()
}
#: The column of counts, for the tools that write a header.
COUNT_COLUMNS = ("numreads", "expectedcount", "estcounts", "unstranded")
#: Results lie in the folder, in one for each sample, or one further down.
DEPTH = 3
#: STAR's columns. A library is stranded when one strand has this share of the two strands' reads.
STRANDS = ("unstranded", "forward-strand", "reverse-strand")
STRANDED_SHARE = 0.8
STAR_COUNTERS = 4


class Counts(NamedTuple):
    """One file: its genes as the parser joins them, and genes x columns of counts."""

    genes: str
    values: NDArray[np.float64]

    @property
    def names(self) -> list[str]:
        return gene_names([split_joined(self.genes)], len(self.values))

    @property
    def strand(self) -> int | None:
        """The column to use, or None when a STAR file has no reads to tell by."""
        if self.values.shape[1] == 1:
            return 0
        _, forward, reverse = self.values[STAR_COUNTERS:].sum(axis=0)
        if not forward + reverse > 0:
            return None
        share = forward / (forward + reverse)
        return 1 if share > STRANDED_SHARE else 2 if share < 1 - STRANDED_SHARE else 0


def read(folder: Path, runtime: Runtime, *, ignore: Collection[Path] = ()) -> Matrix:
    tool, files, notes = _sample_files(folder, ignore)
    matrix, strands = _gather(folder, files, runtime, None)
    if len(strands) > 1:
        del matrix
        matrix, _ = _gather(folder, files, runtime, 0)
        notes.append("The libraries differ in strandedness, so STAR's unstranded counts were read.")
    elif tool == "STAR":
        notes.append(f"STAR's {STRANDS[max(strands, default=0)]} counts fit, and were read.")
    said = (f"Read {len(files):,} {tool} files, one for each sample.", *notes)
    # Any table of two columns passes for HTSeq's, and may hold FPKM.
    scale = None if tool == PLAIN and (matrix.values[0] % 1).any() else "counts"
    matrix = replace(matrix, has_transcripts=tool in ("salmon", "kallisto"), scale=scale)
    return without_summaries(replace(matrix, notes=said, files=tuple(files)))


def _sample_files(folder: Path, ignore: Collection[Path]) -> tuple[str, list[Path], list[str]]:
    ignored = {path.resolve() for path in ignore}
    every = sorted(path for path in _walk(folder, DEPTH) if path.resolve() not in ignored)
    for tool, pattern in TOOLS.items():
        files = [path for path in every if pattern.fullmatch(path.name)]
        # HTSeq's files may have any name, so only their content tells them from notes and logs.
        others = [path for path in files if tool == PLAIN and not _may_hold_counts(path)]
        if files := [path for path in files if path not in others]:
            names = listing(path.relative_to(folder) for path in others)
            return tool, files, [f"Left out files without counts: {names}."] if others else []
    for path in every[:1]:
        with about(path.relative_to(folder)):
            refuse_unsupported(Source(path).start)
    raise InputError(f"it holds no files from {', '.join(TOOLS)}. For a matrix, give its file")


def _walk(folder: Path, depth: int) -> Iterator[Path]:
    for entry in os.scandir(folder):
        if not entry.name.startswith((".", "__MACOSX")):
            if entry.is_file():
                yield Path(entry)
            elif entry.is_dir() and depth > 1:
                yield from _walk(Path(entry), depth - 1)


def _may_hold_counts(path: Path) -> bool:
    """A compressed file is no note, so a fault in one is left for the reading to report."""
    try:
        source = Source(path)
        if source.kind not in COMPRESSORS:
            _layout(Delimited(source, Runtime(1)))
    except InputError:
        return False
    return True


def _layout(text: Delimited) -> tuple[int, list[str], list[int], list[int]]:
    """The first line of counts, the columns' names, the columns of counts, and those of genes."""
    rows = wide_rows(text.first_rows(FEWEST_PREVIEW_ROWS, until=bool))
    rows = [row for row in rows if not row.is_comment]
    first = next((row for row in rows[:3] if NUMBER in row.kinds and row.used > 1), None)
    if first is not None:
        header = rows[0].cells[: rows[0].used] if first is not rows[0] else []
        plain = list(map(bare, header))
        named = [at for at, name in enumerate(plain) if name in COUNT_COLUMNS]
        genes = plain.index("geneid") if "geneid" in plain else max(first.kinds.find(WORD), 0)
        symbolic = [at for at in symbol_columns(header) if at != genes]
        if named and named[0] != genes < len(header):
            return first.line, header, named[:1], [genes, *symbolic]
        if bare(first.cells[0]) == "nunmapped" and first.used == 1 + len(STRANDS):
            return first.line, ["", *STRANDS], [1, 2, 3], [0]
        # HTSeq can add the genes' names, and featureCounts adds their places, before the count.
        after = plain.index("length") + 1 if "length" in plain else 1
        if first.kinds.find(NUMBER, after) == first.used - 1 and plain[:1] != ["status"]:
            is_named = not header and first.kinds.rstrip() == WORD + WORD + NUMBER
            return first.line, [""] * first.used, [first.used - 1], [0, *symbolic, *[1] * is_named]
    raise InputError("it does not hold one count for each gene")


def _gather(
    folder: Path, files: list[Path], runtime: Runtime, strand: int | None
) -> tuple[Matrix, set[int]]:
    """The counts in the first file's order, and the strands that fit."""
    quiet = replace(runtime, on_progress=None)
    strands = set()
    for at, path in enumerate(files):
        with about(path.relative_to(folder)):
            text = Delimited(Source(path), quiet)
            line, names, wanted, texts = _layout(text)
            numbers, (genes, *more) = text.load_joined(line, names, wanted, texts[: 1 if at else 2])
            counts = Counts(genes, numbers)
            if STRANDS[0] in names and (numbers > np.floor(numbers)).any():
                raise InputError("STAR's counts are whole; save it with no thousands separator")
            if at == 0:
                first, symbols = counts, gene_symbols(split_joined("".join(more)))
                require_memory(8 * len(files) * len(numbers), "reading the folder")
                values = np.empty((len(files), len(numbers)))
            own = counts.strand if strand is None else strand
            strands.add(own)
            order = slice(None) if genes == first.genes else _order(counts, first, files[0].name)
            values[at] = numbers[order, own or 0]
        if runtime.on_progress:
            runtime.on_progress(at + 1, len(files))
    matrix = Matrix(values, _sample_names(folder, files), first.names, symbols=symbols)
    return matrix, {each for each in strands if each is not None}


def _order(counts: Counts, first: Counts, first_name: str) -> NDArray[np.intp]:
    """The rows of ``counts`` that hold the first file's genes."""
    own, wanted = (pd.Index(each.names) for each in (counts, first))
    if differing := sorted(set(own) ^ set(wanted)):
        raise InputError(
            f"its genes are not those of {quoted(first_name)}: only one of the two has "
            f"{listing(differing, 3)}. One is cut short, or was counted with another annotation"
        )
    if not (own.is_unique and wanted.is_unique):
        raise InputError(f"it repeats a gene, and its order is not that of {quoted(first_name)}")
    return own.get_indexer(wanted)


def _sample_names(folder: Path, files: list[Path]) -> list[str]:
    """The shortest names that tell the files apart."""
    paths = [path.relative_to(folder).as_posix() for path in files]
    for names in (
        [stem(path).rpartition("/")[2] for path in paths],
        [path.partition("/")[0] for path in paths],
    ):
        if len(set(names)) == len(files):
            return names
    return paths
