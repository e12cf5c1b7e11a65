"""The genes that a label spells, as ``shFOXA2`` and ``Idh2-/-`` do, and what it says of them."""

import re
from collections.abc import Iterator
from functools import lru_cache

from labelsift.knowledge._genes import any_word, find, table, vocabulary
from labelsift.model._study import Study

#: The kinds of word in labels.toml that say that a gene is changed.
CUES = frozenset({"low", "high", "changed"})
#: Runs of capitals, of small letters and of digits. A symbol is at most so many of them.
_PIECE, _MAX_PIECES = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+|\d+"), 6


@lru_cache(4096)
def _spelt_out(label: str) -> str:
    for sign, word in vocabulary("labels")["signs"]:
        label = re.sub(sign, word, label)
    return label


@lru_cache(4096)
def kinds_in(label: str) -> frozenset[str]:
    """The kinds of word that a label holds. Without Cre, a floxed allele is a control."""
    words, text = vocabulary("labels"), " ".join(_PIECE.findall(_spelt_out(label))).lower()
    if "flox" in text and not re.search("(?<!no )cre|ko|null|delta", text):
        return frozenset({"control", "genetic"})
    kinds = (*CUES, "control", "vector", "genetic")
    return frozenset(kind for kind in kinds if any_word(words[kind]).search(text))


def with_prefixes(study: Study, label: str) -> str:
    """A label with ``shfoxa2`` or ``SHFOXA2`` spelt ``shFOXA2``. SHANK3 stays."""

    def respelt(word: re.Match[str]) -> str:
        whole, rest = word[0].upper(), word[2].upper()
        is_prefixed = list(find(study, [whole, rest])) == [rest] and whole not in table("aliases")
        return word[1].lower() + rest if is_prefixed else word[0]

    return re.sub(
        r"(?<![^\W_])(s[hig](?=[a-z])|S[HIG](?=[A-Z]))([A-Za-z]{2,}\d[^\W_]*)", respelt, label
    )


def _symbols(label: str) -> Iterator[tuple[range, str, bool]]:
    """Where each possible symbol stands, the symbol, and whether a word such as KO is beside it."""
    words, text = vocabulary("labels"), _spelt_out(label)
    pieces, cue = list(_PIECE.finditer(text)), "|".join(words[kind] for kind in sorted(CUES))
    cue = cue.replace("\n", "")
    for at, first in enumerate(pieces):
        for last in pieces[at : at + _MAX_PIECES]:
            start, end = first.start(), last.end()
            head, symbol, tail = text[:start], text[start:end].upper(), text[end:]
            if not re.fullmatch(r"[A-Z][A-Z\d]+(?:-[A-Z\d]+)?", symbol) or tail[:1].isdigit():
                continue
            if kinds_in(symbol) & {"control", "vector"}:
                continue
            before = re.search(rf"(?<![a-z])(?:{cue})[\W_]*$", head, re.I)
            is_beside = bool(before or re.match(rf"[\W_]*(?:{cue})(?![a-z])", tail, re.I))
            is_attached = re.search("(?<![a-z])s[hig]$", head) or re.match(" (null|het) ", tail)
            stem = symbol.rstrip("0123456789")
            is_common = len(symbol) == 2 > len(stem) or any_word(words["common"]).match(stem)
            is_part = re.search(r"[A-Z\d]$", head) or any_word(words["drivers"]).match(symbol)
            is_first = not at and (not tail or kinds_in(tail) & CUES or "dox" in tail.lower())
            is_like_a_gene = is_first or not symbol.isalpha()
            if is_attached or (not is_common and (is_beside or (is_like_a_gene and not is_part))):
                yield range(start, end), symbol, is_beside


def rows_of(study: Study, name: str) -> list[int]:
    """The probes or transcripts of a gene, by its symbol or else by an alias."""
    found = find(study, [name])
    if not found and name in table("aliases"):
        found = find(study, table("aliases")[name].split(","))
    return next(iter(found.values()), [])


def genes_in(study: Study, labels: list[str]) -> list[dict[str, list[int]]]:
    """The genes that each label names. Of symbols that overlap, the longest is meant."""
    symbols = [sorted(_symbols(label), key=lambda each: -len(each[1])) for label in labels]
    found = find(study, {symbol for each in symbols for _, symbol, _ in each})
    # In WT_IL6 and KO_IL6, that is what the cells were given.
    given = re.findall(r"(?m)^(?:WT|WILD.?TYPE)[ _-]+([^\W_]+)", "\n".join(labels).upper())
    named: list[dict[str, list[int]]] = [{} for _ in labels]
    for genes, candidates in zip(named, symbols, strict=True):
        taken: set[int] = set()
        for span, symbol, is_beside in candidates:
            is_known = symbol in found or (is_beside and symbol in table("aliases"))
            if is_known and symbol not in given and taken.isdisjoint(span):
                taken.update(span)
                if rows := found.get(symbol) or rows_of(study, symbol):
                    genes[symbol] = rows
    # What is a gene in one class is one in the others too, as in MyclNoDox and Mycl48h.
    every = {symbol: rows for genes in named for symbol, rows in genes.items()}
    return [
        genes
        or {symbol: rows for symbol, rows in every.items() if label.upper().startswith(symbol)}
        for genes, label in zip(named, labels, strict=True)
    ]
