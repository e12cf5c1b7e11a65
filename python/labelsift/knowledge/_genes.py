"""Genes by any of their names: symbols, Ensembl and Entrez ids, or several side by side."""

import gzip
import re
import tomllib
from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np
import pandas as pd

from labelsift import _core
from labelsift.model._codes import NONE, Codes
from labelsift.model._study import Study

DATA = Path(__file__).with_name("data")
#: A column with more classes than this is not read.
MAX_CLASSES = 64
#: What stands between the words of a gene's name. A hyphen does not: UTY-AS1 is not UTY.
_SEPARATORS = " |_.,;:#/()[]"
#: The names that are looked at to tell what kind they are.
_PROBES = 50
#: Row numbers are whole numbers too, but most lists of Entrez ids pass this one.
_HIGH_ENTREZ_ID = 50_000
_TEXTS: WeakKeyDictionary[Study, bytes] = WeakKeyDictionary()


@cache
def vocabulary(name: str) -> dict[str, Any]:
    """One of the TOML files in ``data``."""
    return tomllib.loads((DATA / f"{name}.toml").read_text("utf-8"))


@cache
def any_word(pattern: str) -> re.Pattern[str]:
    """A vocabulary's pattern, which may be spread over lines, as whole words."""
    return re.compile(rf"(?<!\w)(?:{''.join(pattern.splitlines())})(?!\w)")


@cache
def table(name: str) -> dict[str, str]:
    """Symbols by id, or by alias."""
    cells = gzip.decompress((DATA / f"{name}.tsv.gz").read_bytes()).decode().split()
    return dict(zip(cells[::2], cells[1::2], strict=True))


def names_in(index: pd.Index) -> list[str]:
    """The names as text."""
    return index.tolist() if index.inferred_type == "string" else list(map(str, index.tolist()))


def are_entrez_ids(genes: pd.Index) -> bool:
    """Whether most names are whole numbers, and too high and sparse to count rows."""
    numbers = [int(name) for name in _probes(genes) if name.isdecimal() and len(name) < 12]
    return 2 * len(numbers) > len(_probes(genes)) and max(numbers) > max(
        _HIGH_ENTREZ_ID, 2 * len(genes)
    )


def _probes(genes: pd.Index) -> list[str]:
    return names_in(genes[:: -(1 + len(genes) // _PROBES)])


def with_symbols(study: Study) -> Study:
    """The study with the symbols of its human or mouse ids, unless it has symbols already."""
    if study.symbols is not None:
        return study
    probes = _probes(study.genes)
    tables: dict[str, int | None] = {
        name: len(prefix) + 10
        for name, prefix in (("ensembl_human", "ENSG0"), ("ensembl_mouse", "ENSMUSG0"))
        if any(probe.startswith(prefix) for probe in probes)
    }
    if are_entrez_ids(study.genes):
        tables = {"entrez_human": None, "entrez_mouse": None}
    for name, width in tables.items():
        known = table(name)
        if 2 * sum(probe[:width] in known for probe in probes) > len(probes):
            symbols = [known.get(gene[:width], "") for gene in names_in(study.genes)]
            return replace(study, symbols=pd.Index(symbols, dtype=object))
    return study


def words_in(name: str) -> list[str]:
    """The words of a name, in capitals."""
    return re.findall(f"[^{re.escape(_SEPARATORS)}]+", name.upper())


def find(study: Study, wanted: Iterable[str]) -> dict[str, list[int]]:
    """The genes whose symbol, or else whose name, holds each of these words in capitals."""
    if study not in _TEXTS:
        is_named = study.genes.dtype.kind not in "iu" or are_entrez_ids(study.genes)
        names = names_in(study.genes) if is_named or study.symbols is not None else []
        if study.symbols is not None:
            names = [own or name for own, name in zip(names_in(study.symbols), names, strict=True)]
        _TEXTS[study] = "\0".join(names).encode(errors="replace")
    words = [word for word in wanted if word.isascii()]
    found: dict[str, set[int]] = {}
    for gene, at in _core.find_words(_TEXTS[study], _SEPARATORS.encode(), words):
        found.setdefault(words[at], set()).add(min(gene, len(study.genes) - 1))
    return {word: sorted(genes) for word, genes in found.items()}


def positions(study: Study, symbols: Sequence[str]) -> Codes:
    """For each of the study's genes, its position among ``symbols``, or ``NONE``."""
    wanted = {symbol.upper(): at for at, symbol in enumerate(symbols)}
    found = np.full(len(study.genes), NONE)
    for word, genes in find(with_symbols(study), wanted).items():
        found[genes] = wanted[word]
    return found
