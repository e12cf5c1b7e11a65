"""The tissues that classes name, and their markers among a study's genes."""

import re
from collections.abc import Iterable
from functools import cache, lru_cache
from types import SimpleNamespace

import numpy as np
from numpy.typing import NDArray

from labelsift.knowledge._genes import (
    DATA,
    MAX_CLASSES,
    any_word,
    find,
    has_names,
    names_in,
    vocabulary,
)
from labelsift.model._design import Design, Factor
from labelsift.model._study import Study
from labelsift.model._words import Role

#: A longer cell is free text, and says nothing of the material.
_LONGEST_CELL = 60
#: Fewer markers than this show no tissue.
_FEWEST_MARKERS = 10


def _plain(cell: object) -> str:
    return re.sub(r"[\W_\d]+|(?<=[A-Za-z]{2})(?=[A-Z][a-z]{2})", " ", str(cell)).lower()


@cache
def _words() -> list[re.Pattern[str]]:
    """For each tissue, what names it."""
    known = vocabulary("tissues")
    return [
        any_word(
            f"{each['words']}|(?:{each['adjectives']}) (?:{known['material']})"
            if "adjectives" in each
            else each["words"]
        )
        for each in known["tissues"].values()
    ]


@lru_cache(4096)
def tissue_of(cell: str) -> int | None:
    """The position of the one whole tissue that a cell names."""
    named = [at for at, words in enumerate(_words()) if words.search(_plain(cell))]
    is_material = len(named) == 1 and not _has("not_whole", cell) and not _has("not_material", cell)
    return named[0] if is_material else None


@lru_cache(4096)
def _has(kind: str, cell: str) -> bool:
    return bool(any_word(vocabulary("tissues")[kind]).search(_plain(cell)))


def names_tissues(levels: Iterable[object]) -> bool:
    """Whether at least half of the classes name a whole tissue."""
    named = [tissue_of(str(level)) is not None for level in levels]
    return 2 * sum(named) >= len(named) > 0


def _of_classes(factor: Factor) -> list[int | None]:
    """The tissue of each class, if the column says what the material is."""
    levels, name = names_in(factor.levels[: MAX_CLASSES + 1]), str(factor.name)
    if factor.role != Role.LABEL or len(levels) > MAX_CLASSES or not names_tissues(levels):
        return []
    tissues, is_bare = [*map(tissue_of, levels)], all(len(_plain(c).split()) == 1 for c in levels)
    is_material = _has("columns", name) or is_bare or len({*tissues} - {None}) > 1
    return tissues if is_material and not _has("not_whole", name) else []


@cache
def _markers() -> tuple[dict[str, int], NDArray[np.float64]]:
    """Each marker's position by its symbols, and its numbers in markers.tsv."""
    tissues = list(vocabulary("tissues")["tissues"])
    rows = [line.split("\t") for line in (DATA / "markers.tsv").read_text("utf-8").splitlines()]
    symbols = {symbol: at for at, row in enumerate(rows) for symbol in row[1].split(",")}
    return symbols, np.array([[tissues.index(row[0]), *map(float, row[2:])] for row in rows])


def tissues_of(study: Study, design: Design, columns: list[Factor]) -> SimpleNamespace | None:
    """The core's ``Tissues``, if the matrix has markers."""
    if not has_names(study):
        return None
    symbols, markers = _markers()
    genes = [(row, symbols[word]) for word, rows in find(study, symbols).items() for row in rows]
    if len(genes) < _FEWEST_MARKERS:
        return None
    is_whole = np.ones(len(study.samples), dtype=bool)
    for factor in design.factors:
        if factor.role != Role.TECHNICAL and len(factor.levels) <= MAX_CLASSES:
            cells = [
                len(c) > _LONGEST_CELL or not _has("not_whole", c) for c in names_in(factor.levels)
            ]
            is_whole &= np.array([*cells, True])[factor.codes]
    named = [(at, own) for at, factor in enumerate(columns) if (own := _of_classes(factor))]
    known = vocabulary("tissues")["tissues"]
    tissues = [
        (name, [*map(list(known).index, each["holds"])], each.get("is_everywhere", False))
        for name, each in known.items()
    ]
    return SimpleNamespace(
        tissues=tissues, markers=markers, genes=genes, is_whole=is_whole.tolist(), columns=named
    )
