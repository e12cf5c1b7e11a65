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
_LONGEST_ID = 64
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
def table(name: str) -> str:
    """A line for each id or alias, with its symbols after a tab."""
    return gzip.decompress((DATA / f"{name}.tsv.gz").read_bytes()).decode()


def symbols_of(name: str, ids: list[str], width: int = _LONGEST_ID) -> list[str]:
    """What a table has for each id, or empty text. Only the first ``width`` characters count."""
    return _core.find_symbols(_joined(ids), width, table(name))[: len(ids)]


def is_symbol(word: str) -> bool:
    """Whether a word is a human gene's symbol, which the study need not have."""
    return f"\t{word.upper()}\n" in table("ensembl_human")


def _joined(names: list[str]) -> bytes:
    return "\0".join(names).encode(errors="replace")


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
    if study.symbols is not None or not has_names(study):
        return study
    probes = _probes(study.genes)
    tables = {
        name: len(prefix) + 10
        for name, prefix in (("ensembl_human", "ENSG0"), ("ensembl_mouse", "ENSMUSG0"))
        if any(probe.startswith(prefix) for probe in probes)
    }
    if are_entrez_ids(study.genes):
        tables = dict.fromkeys(("entrez_human", "entrez_mouse"), _LONGEST_ID)
    for name, width in tables.items():
        symbols = symbols_of(name, names_in(study.genes), width)
        if 2 * symbols.count("") < len(symbols):
            return replace(study, symbols=pd.Index(symbols, dtype=object))
    return study


def has_names(study: Study) -> bool:
    """Whether the genes have more than their positions."""
    return study.symbols is not None or not isinstance(study.genes, pd.RangeIndex)


def words_in(name: str) -> list[str]:
    """The words of a name, in capitals."""
    return re.findall(f"[^{re.escape(_SEPARATORS)}]+", name.upper())


def find(study: Study, wanted: Iterable[str]) -> dict[str, list[int]]:
    """The genes whose symbol, or else whose name, holds each of these words in capitals."""
    if not has_names(study):
        return {}
    if study not in _TEXTS:
        is_named = study.genes.dtype.kind not in "iu" or are_entrez_ids(study.genes)
        names = names_in(study.genes) if is_named or study.symbols is not None else []
        if study.symbols is not None:
            names = [own or name for own, name in zip(names_in(study.symbols), names, strict=True)]
        _TEXTS[study] = _joined(names)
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
