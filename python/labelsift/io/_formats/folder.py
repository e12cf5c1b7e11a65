"""A folder with a file for each sample, from a counting tool or from the GDC."""

import re
from collections.abc import Collection
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from labelsift._errors import InputError
from labelsift._text import bare, listing, quoted
from labelsift.io._delimited import FEWEST_PREVIEW_ROWS, Delimited, split_joined
from labelsift.io._header import wide_rows
from labelsift.io._model import NUMBER, WORD, Floats, Matrix
from labelsift.io._names import stem
from labelsift.io._source import COMPRESSORS, Source, about, refuse_unsupported
from labelsift.io._vocabulary import EXPORTS, gene_symbols, symbol_columns
from labelsift.runtime._memory import require_memory
from labelsift.runtime._threads import Runtime

TOOLS = EXPORTS["folders"]
#: Results lie in the folder, in one for each sample, or one further down.
DEPTHS = ("[!.]*", "[!.]*/[!.]*", "[!.]*/[!.]*/[!.]*")
#: STAR's columns. A library is stranded when one strand has this share of the two strands' reads.
STRANDS = ("unstranded", "forward-strand", "reverse-strand")
STRANDED_SHARE = 0.8
STAR_COUNTERS = 4


def read(folder: Path, runtime: Runtime, ignore: Collection[Path]) -> Matrix:
    tool, files, others = _sample_files(folder, ignore)
    counts, genes, symbols = _gather(folder, files, runtime)
    notes, strand = [f"Read {len(files):,} {tool} files, one for each sample."], 0
    if others:
        notes.append(f"Left out files without counts: {listing(others)}.")
    if len(counts) > 1 and len(strands := _strands(counts)) > 1:
        notes.append("The libraries differ in strandedness, so STAR's unstranded counts were read.")
    elif len(counts) > 1:
        strand = max(strands, default=0)
        notes.append(f"STAR's {STRANDS[strand]} counts fit, and were read.")
    matrix = Matrix(counts[strand], _sample_names(folder, files), genes, {}, symbols, (*notes,))
    # Any table of two columns passes for HTSeq's, and may hold FPKM.
    scale = None if TOOLS[tool].get("any_name") and (matrix.values[0] % 1).any() else "counts"
    has_transcripts = TOOLS[tool].get("transcripts", False)
    return replace(matrix, files=files, scale=scale, has_transcripts=has_transcripts)


def _sample_files(folder: Path, ignore: Collection[Path]) -> tuple[str, list[Path], list[Path]]:
    """The tool, its files, and those that are only named like them."""
    ignored = {path.resolve() for path in ignore}
    every = sorted(path for depth in DEPTHS for path in folder.glob(depth) if path.is_file())
    every = [path for path in every if path.resolve() not in ignored]
    for tool, layout in TOOLS.items():
        pattern = re.compile(rf"({layout['files']})(\.gz|\.bz2|\.xz)?", re.IGNORECASE)
        named = [path for path in every if pattern.fullmatch(path.name)]
        others = [path for path in named if layout.get("any_name") and not _may_hold_counts(path)]
        if files := [path for path in named if path not in others]:
            return tool, files, [path.relative_to(folder) for path in others]
    for path in every[:1]:
        with about(path.relative_to(folder)):
            refuse_unsupported(Source(path).start)
    raise InputError(f"it holds no files from {', '.join(TOOLS)}. For a matrix, give its file")


def _may_hold_counts(path: Path) -> bool:
    """A compressed file is no note, so a fault in one is left for the reading to report."""
    try:
        if (source := Source(path)).kind not in COMPRESSORS:
            _layout(Delimited(source, Runtime(1)))
    except InputError:
        return False
    return True


def _layout(text: Delimited) -> tuple[int, list[str], list[int], list[int]]:
    """The first line of counts, the columns' names, the columns of counts, and those of genes."""
    rows = text.first_rows(FEWEST_PREVIEW_ROWS, until=bool)
    wide = [row for row in wide_rows(rows) if not row.is_comment]
    first = next((row for row in wide[:3] if NUMBER in row.kinds and row.used > 1), None)
    if first is not None:
        # A first gene may have a gap or a fault for its count. Its name has the next one's form.
        forms = {row.line: re.sub(r"\d+", "0", row.cells[0]) for row in rows}
        top = next(row for row in rows if row in wide or forms[row.line] == forms[first.line])
        is_header = WORD in top.kinds[1:] and forms[top.line] != forms[first.line]
        header = top.cells[: top.used] if is_header else []
        plain = list(map(bare, header))
        named = [at for at, name in enumerate(plain) if name in EXPORTS["count_columns"]]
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
            line = first.line if header else top.line
            return line, [""] * first.used, [first.used - 1], [0, *symbolic, *[1] * is_named]
    raise InputError("it does not hold one count for each gene")


def _gather(
    folder: Path, files: list[Path], runtime: Runtime
) -> tuple[list[Floats], list[str], list[str]]:
    """Samples x genes for each column of counts, and the first file's genes and symbols."""
    for at, path in enumerate(files):
        with about(path.relative_to(folder)):
            text = Delimited(Source(path), replace(runtime, on_progress=None))
            line, names, wanted, texts = _layout(text)
            # Left joined, the genes of two files are compared at once.
            numbers, cells = text.load(line, names, wanted, texts[: 1 if at else 2], split=str)
            genes, *more = cells.values()
            if STRANDS[0] in names[1:2] and (numbers > np.floor(numbers)).any():
                raise InputError("STAR's counts are whole; save it with no thousands separator")
            if at == 0:
                first, symbols = genes, gene_symbols(split_joined("".join(more)))
                require_memory(len(files) * numbers.nbytes, "reading the folder")
                counts = [np.empty((len(files), len(numbers))) for _ in wanted]
            if len(wanted) != len(counts):
                raise InputError(f"it is not from the same tool as {quoted(files[0].name)}")
            order = slice(None) if genes == first else _order(genes, first, files[0].name)
            for values, column in zip(counts, numbers.T, strict=True):
                values[at] = column[order]
        if runtime.on_progress:
            runtime.on_progress(at + 1, len(files))
    return counts, split_joined(first), symbols


def _strands(counts: list[Floats]) -> set[int]:
    """Which of STAR's columns fits each library that has reads."""
    forward, reverse = (each[:, STAR_COUNTERS:].sum(axis=1) for each in counts[1:])
    shares = (own / both for own, both in zip(forward, forward + reverse, strict=True) if both > 0)
    return {1 if each > STRANDED_SHARE else 2 * int(each < 1 - STRANDED_SHARE) for each in shares}


def _order(genes: str, first: str, first_name: str) -> NDArray[np.intp]:
    """The rows of a file that hold the first file's genes."""
    own, wanted = (pd.Index(split_joined(each)).str.strip() for each in (genes, first))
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
    stems = [stem(path).rpartition("/")[2] for path in paths]
    tops = [path.partition("/")[0] for path in paths]
    return next(names for names in (stems, tops, paths) if len(set(names)) == len(files))
