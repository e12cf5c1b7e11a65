"""Joining the names in a comparison of genotypes to the samples, and to their DNA."""

from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from labelsift._core import CLEAR_MATCH
from labelsift._errors import InputError
from labelsift._text import counted, listing
from labelsift.checks._assays import CodedAssay
from labelsift.io._genotypes import read_genotypes
from labelsift.io._names import Matcher, cores
from labelsift.model._codes import NONE, Codes
from labelsift.model._design import Design
from labelsift.model._study import Study
from labelsift.model._words import Role


def joined(study: Study, design: Design, path: Path) -> dict[str, Any]:
    """The fields of ``Clues`` that genotypes fill."""
    found, samples = read_genotypes(path), list(map(str, study.samples.tolist()))
    pairs, sheet = found.pairs, study.sheet.astype("string").fillna("")
    # Columns that could name a sample or its DNA, the likeliest first.
    keys = [samples, *(sheet.iloc[:, at].tolist() for at in range(sheet.shape[1])), cores(samples)]
    keys[1:1] = [f.cells.astype("string").fillna("").tolist() for f in design.having(Role.SUBJECT)]
    names = pd.Index(pd.unique(pairs[["first", "second"]].to_numpy().ravel()))
    first, second = (names.get_indexer(pairs[side]) for side in ("first", "second"))
    own = np.unique(first) if found.is_two_sided else np.arange(len(names))
    unique = [key for key in keys if len(set(key) - {""}) == len(key) - key.count("")]
    of_rna = own[names[own].str.contains("rna", case=False)]
    name_of = max((_best(unique, names, among) for among in (of_rna, own)), key=_count)
    others = np.unique(second) if found.is_two_sided else np.setdiff1d(own, name_of)
    dna_of = _best(keys, names, others)
    if 2 * _count(dna_of) < _count(name_of):  # a few names that the study lacks are no panel of DNA
        dna_of[:] = NONE

    row_of = np.full(len(names), NONE)
    row_of[name_of[name_of != NONE]] = np.flatnonzero(name_of != NONE)
    ratios, typed = pairs["ratio"].to_numpy(), name_of != NONE
    among = (row_of[first] != NONE) & (row_of[second] != NONE) & (first != second)
    among &= not found.is_two_sided
    table = np.zeros((len(names) if _count(dna_of) else 0, len(samples)), np.float32)
    if found.lists_matches_only:
        # It leaves out whoever matches nobody, but a file of a few samples is not of the study.
        typed |= 2 * typed.sum() > len(typed)
        table[:, typed] = -CLEAR_MATCH
    for sample, dna in ((first, second), (second, first))[: 2 - found.is_two_sided]:
        is_across = (row_of[sample] != NONE) & np.isin(dna, others) & bool(len(table))
        table[dna[is_across], row_of[sample[is_across]]] = ratios[is_across]
    if not (has_pairs := among.any()) and not table.any():
        raise InputError(
            f"{path}: it compares no two of the study's samples, and none with its subject's DNA. "
            f"It has {listing(names, 3)}, and the study has {listing(samples, 3)}"
        )
    distinct = len(
        np.unique(np.minimum(first, second)[among] * len(names) + np.maximum(first, second)[among])
    )
    is_whole = found.lists_matches_only or 2 * distinct == typed.sum() * (typed.sum() - 1)
    among &= (ratios > -CLEAR_MATCH) | (not is_whole)
    notes = [f"Genotypes of {counted(int(typed.sum()))} were read as the output of {found.tool}."]
    if not typed.all():
        notes.append(f"Without a genotype: {listing(study.samples[~typed])}.")
    fields: dict[str, Any] = {"notes": tuple(notes), "sources": found.sources}
    if has_pairs:
        rows = row_of[first[among]], row_of[second[among]]
        fields["genotypes"] = (*rows, ratios[among], typed & is_whole)
    if table.any():
        dna = Study(table[others], study.samples[:0], pd.DataFrame(index=study.samples[:0]), ())
        entries = np.where(typed & (dna_of != NONE), np.searchsorted(others, dna_of), NONE)
        shared = (entries[:0], entries[:0])
        fields["dna"] = (
            CodedAssay("genotypes", dna, "log-ratio", dna.values, entries, shared, True),
        )
    return fields


def _count(positions: Codes) -> int:
    return int((positions != NONE).sum())


def _best(keys: list[list[str]], names: pd.Index, among: Codes) -> Codes:
    """For each sample, the position of its name, by the key that joins most of those ``among``."""
    cells, best, most = names[among].tolist(), np.full(len(keys[0]), NONE), 0
    for place, key in enumerate(keys):
        levels = [level for level in dict.fromkeys(key) if level]
        if min(len(levels), len(cells)) > most:
            matcher = Matcher(levels)
            found = matcher.decorated(cells, matcher.renamed(cells), place < 2)
            if len(found) > most and (place < 2 or 2 * len(found) > len(cells)):
                at = dict(zip(cells, among.tolist(), strict=True))
                at = {levels[level]: at[cell] for level, cell in found.items()}
                best, most = np.array([at.get(cell, NONE) for cell in key]), len(found)
    return best
