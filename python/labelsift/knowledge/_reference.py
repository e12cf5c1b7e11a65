"""The genes, columns and classes that an earlier study shares with this one."""

from types import SimpleNamespace

import numpy as np
import pandas as pd

from labelsift._text import bare
from labelsift.knowledge._genes import MAX_CLASSES, find, names_in, with_symbols, words_in
from labelsift.model._codes import NONE
from labelsift.model._design import Factor
from labelsift.model._prepared import for_core
from labelsift.model._study import Study
from labelsift.model._words import Role

#: A word in more genes' names than this, such as ``at`` or ``HUMAN``, names no gene.
_MOST_ROWS = 20


def _shared_genes(study: Study, reference: Study) -> list[tuple[int, int]]:
    """By whole names, or else by the symbols and ids in them."""
    rows = {name: at for at, name in enumerate(names_in(reference.genes))}
    pairs = [(at, rows[name]) for at, name in enumerate(names_in(study.genes)) if name in rows]
    if 2 * len(pairs) < min(len(study.genes), len(rows)):
        names = [*rows, *(() if reference.symbols is None else reference.symbols)]
        words = {word for word in words_in(" ".join(names)) if not word.isdecimal()}
        new, old = find(study, words), find(reference, words)
        few = (
            word
            for word in old
            if word in new and max(len(new[word]), len(old[word])) <= _MOST_ROWS
        )
        pairs += [(new[word][0], old[word][0]) for word in few if len(word) > 2]
    return sorted(dict(reversed(pairs)).items())


def reference_of(
    study: Study, reference: Study, columns: list[Factor], extra_levels: dict[int, list[str]]
) -> SimpleNamespace:
    """The core's ``Reference``.

    A column gets the reference's further classes as extra levels, unless it has several in common
    with it and others too: those may be the same under other names.
    """
    theirs = {name: pd.factorize(cells) for name, cells in reference.sheet.items()}
    spelt = {
        name: [*map(bare, each[1])] for name, each in theirs.items() if len(each[1]) <= MAX_CLASSES
    }
    shared = []
    for at, factor in enumerate(columns):
        classes = [*map(bare, factor.levels)]
        # The column of the same name, or else one with most of the same classes.
        ranks = {
            name: (bare(name) == bare(factor.name), len({*classes} & {*own}))
            for name, own in spelt.items()
        }
        name = max(ranks, key=ranks.__getitem__, default=None)
        if name is None or factor.role != Role.LABEL or at in extra_levels:
            continue
        is_same, count = ranks[name]
        if count > 0 if is_same else (count > 1 and not all(map(str.isdecimal, classes))):
            if count in (1, len(classes)):
                others = dict(zip(spelt[name], map(str, theirs[name][1]), strict=True))
                extra_levels[at] = [level for key, level in others.items() if key not in classes]
                classes += map(bare, extra_levels[at])
            codes = [classes.index(each) if each in classes else NONE for each in spelt[name]]
            shared.append((at, len(classes), np.array([*codes, NONE])[theirs[name][0]]))
    pairs = np.array(_shared_genes(study, with_symbols(reference)), dtype=np.int64).reshape(-1, 2)
    return SimpleNamespace(
        values=for_core(reference.values),
        scale=reference.scale,
        genes=[*pairs.T.copy()],
        columns=shared,
    )
