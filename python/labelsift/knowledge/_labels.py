"""The genes that a label spells, as ``shFOXA2`` and ``Idh2-/-`` do, and what it says of them."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache, lru_cache
from itertools import pairwise

from labelsift.knowledge._genes import any_word, find, is_symbol, symbols_of, vocabulary
from labelsift.model._study import Study

#: The kinds of word in labels.toml that say that a gene is lowered, or changed in any way.
LOW = frozenset({"prefix", "low", "het"})
CUES = LOW | {"high", "changed"}
#: Runs of capitals, of small letters and of digits. A symbol is at most so many of them.
_PIECE, _MAX_PIECES = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+|\d+"), 6
_SYMBOL = re.compile(r"[A-Z][A-Z\d]+(?:-[A-Z\d]+)?")
#: A word in which case does not show where the symbol is, and a symbol too long to be chance.
_GLUED = re.compile(r"(?i)(s[hig]|ko|kd|oe|[dg])?(.+?)((?-i:[ci]KO)|ko|kd|oe|null|del|het|tg)?")
_UNMISTAKABLE = re.compile(r"[A-Z]{4,}|[A-Z]{2,}\d\w*|P\d\d+")


@dataclass(frozen=True)
class Mention:
    """A gene in a label, and the kinds of word that speak of it.

    ``is_own`` if one of them is written as part of its name, as in ``shSET`` and ``MET KO``.
    ``is_common`` if the symbol is also a common word.
    """

    symbol: str
    kinds: frozenset[str]
    is_own: bool
    is_common: bool


@dataclass(frozen=True)
class Label:
    """The genes in a label by their rows, every kind of word in it, and those beside no gene."""

    genes: dict[tuple[int, ...], Mention]
    kinds: frozenset[str]
    free: frozenset[str]


@cache
def _patterns() -> tuple[list[tuple[re.Pattern[str], str]], re.Pattern[str]]:
    words = vocabulary("labels")
    signs = [(re.compile(s.replace("DRIVERS", words["drivers"])), to) for s, to in words["signs"]]
    return signs, any_word("|".join(f"(?P<{k}>{each})" for k, each in words["kinds"].items()))


class _Text:
    """A label cut into pieces. ``words`` has the kind of each run of them that is a known word."""

    def __init__(self, label: str) -> None:
        signs, kinds = _patterns()
        for sign, word in signs:
            label = sign.sub(word, label)
        self.text, self.pieces = label, list(_PIECE.finditer(label))
        plain = " ".join(piece[0] for piece in self.pieces).lower()
        self.words = {
            range(plain.count(" ", 0, word.start()), plain.count(" ", 0, word.end()) + 1): str(
                word.lastgroup
            )
            for word in kinds.finditer(plain)
        }

    def head(self, span: range) -> str:
        """The text before some pieces."""
        return self.text[: self.pieces[span.start].start()]

    def tail(self, span: range) -> str:
        """The text after them."""
        return self.text[self.pieces[span.stop - 1].end() :]

    def beside(self, span: range) -> tuple[range | None, range | None]:
        """The known words right before and right after some pieces."""
        before = next((word for word in self.words if word.stop == span.start), None)
        return before, next((word for word in self.words if word.start == span.stop), None)

    def candidates(self) -> Iterator[tuple[range, str]]:
        """Each run of pieces that could be a symbol, the longest first."""
        for size in range(_MAX_PIECES, 0, -1):
            for at in range(len(self.pieces) - size + 1):
                symbol = self.text[self.pieces[at].start() : self.pieces[at + size - 1].end()]
                if _SYMBOL.fullmatch(symbol.upper()):
                    yield range(at, at + size), symbol.upper()


_text = lru_cache(4096)(_Text)


def kinds_in(label: str) -> frozenset[str]:
    """The kinds of word that a label holds."""
    return frozenset(_text(label).words.values())


def unglued(study: Study, labels: list[str]) -> list[str]:
    """The labels with ``shfoxa2`` and ``PTENko`` cut in two. SHANK3 stays."""
    words = {word for label in labels for word in re.findall(r"[^\W_]{5,}", label)}
    parts = {word: match.groups("") for word in words if (match := _GLUED.fullmatch(word))}
    parts = {
        word: ({"d": "delta", "g": "sg"}.get(head, head.lower()), symbol.upper(), tail.lower())
        for word, (head, symbol, tail) in parts.items()
        if (head or tail)
        and _UNMISTAKABLE.fullmatch(symbol.upper())
        and (len(head) != 1 or (head.islower() and symbol[0].isupper()))
    }
    names = [name for word, (_, symbol, _) in parts.items() for name in (word.upper(), symbol)]
    rows = rows_by_name(study, names) if names else {}
    spelt = {
        word: " ".join(own)
        for word, own in parts.items()
        if own[1] in rows and word.upper() not in rows and not is_symbol(word)
    }
    return [re.sub(r"[^\W_]+", lambda word: spelt.get(word[0], word[0]), each) for each in labels]


def rows_by_name(study: Study, names: list[str]) -> dict[str, list[int]]:
    """The probes or transcripts of each gene that the study has, by its symbol or by another name.

    ``IL-10`` is IL10, and ``CCL21`` in a mouse is Ccl21a.
    """
    usual = vocabulary("labels")["usual"]
    plain = [re.sub(r"(?<!\d)-|-(?!\d)", "", name) for name in names]
    tried = {
        name: [*usual.get(own, "").split(","), name, own, *aliases.split(",")]
        + ([f"{own}A"] if own[-1:].isdigit() else [])
        for name, own, aliases in zip(names, plain, symbols_of("aliases", plain), strict=True)
    }
    found = find(study, {symbol for each in tried.values() for symbol in each if symbol})
    rows = {name: next((found[s] for s in each if s in found), []) for name, each in tried.items()}
    return {name: own for name, own in rows.items() if own}


def _mention(text: _Text, span: range, symbol: str, is_exact: bool) -> tuple[bool, bool] | None:
    """Whether the symbol has a word of its own and is a common one, if it names a gene here."""
    words = vocabulary("labels")
    before, after = (text.words.get(word or range(0)) for word in text.beside(span))
    head, tail = text.head(span), text.tail(span)
    is_prefixed = before == "prefix" and bool(re.search("(?<![a-z])s[hig][-_ ]?$", head))
    is_attached = is_prefixed or bool(re.match(r"\W*(null|het|flox|wt) ", tail))
    is_followed = after in CUES - {"prefix"} or (tail[:1] == "/" and bool(kinds_in(tail) & CUES))
    stem = symbol.rstrip("0123456789")
    is_common = (len(stem) == 1 and (is_exact or len(symbol) == 2)) or any(
        any_word(words[each].upper()).fullmatch(name)
        for each, name in (("common", stem), ("drivers", symbol))
    )
    if span in text.words or (tail[:1].isdigit() and not (is_prefixed and is_exact)):
        return None
    if is_attached or (is_followed and (is_exact or not is_common)):
        return True, is_common and not is_attached
    if "control" in (before, after) and before not in CUES:
        return before is None, is_common
    # What follows a plus is what the cells were given.
    if re.search(r"\+\s*$", head):
        return None
    is_beside = bool({before, after} & (CUES | {"carrier", "vector"}))
    is_first = not span.start and (not tail or text.words)
    is_like_a_gene = (is_first or not symbol.isalpha()) and not re.search(r"[A-Z\d]$", head)
    is_named = (is_beside or is_like_a_gene) if is_exact else before in CUES and stem != symbol
    return (False, False) if is_named and not is_common else None


def read(study: Study, labels: list[str], has_genes: bool) -> list[Label]:
    """What each label says. Genes are looked for only if it ``has_genes``."""
    texts = [*map(_text, labels)]
    names = [symbol for text in texts if has_genes for _, symbol in text.candidates()]
    exact, rows = (find(study, names), rows_by_name(study, names)) if names else ({}, {})
    # What is a gene in one class is one in the others too, as in MyclNoDox and Mycl48h.
    first = (_label(text, set(exact), rows, set()) for text in texts)
    known = {own.symbol for each in first for own in each.genes.values() if not own.is_common}
    return [_label(text, set(exact), rows, known) for text in texts]


def _label(text: _Text, exact: set[str], rows: dict[str, list[int]], known: set[str]) -> Label:
    """Of symbols that overlap the longest is meant, but not one that cuts a number off or that
    needs a hyphen dropped."""

    def rank(candidate: tuple[range, str]) -> tuple[bool, bool]:
        span, symbol = candidate
        return text.tail(span)[:1].isdigit(), symbol not in exact and "-" in symbol

    spans: dict[range, tuple[str, bool, bool]] = {}
    for span, symbol in sorted((each for each in text.candidates() if each[1] in rows), key=rank):
        how = _mention(text, span, symbol, symbol in exact)
        if (how or symbol in known) and all(set(span).isdisjoint(other) for other in spans):
            spans[span] = (symbol, *(how or (False, False)))
    kinds, free = _shared_out(text, sorted(spans, key=min))
    genes: dict[tuple[int, ...], Mention] = {}
    for span, (symbol, is_own, is_common) in spans.items():
        own = tuple(rows[symbol])
        earlier = genes.get(own, Mention(symbol, frozenset(), False, True))
        genes[own] = Mention(
            earlier.symbol,
            earlier.kinds | kinds[span],
            earlier.is_own or is_own,
            earlier.is_common and is_common,
        )
    return Label(genes, frozenset(free.union(*kinds.values())), frozenset(free))


def _shared_out(text: _Text, genes: list[range]) -> tuple[dict[range, set[str]], set[str]]:
    """The kinds of word that speak of each gene, and those that are beside none.

    Between two genes, a word speaks of the first, but sh, si and sg of the second.
    """
    kinds: dict[range, set[str]] = {gene: set() for gene in genes}
    free: set[str] = set()
    for word, kind in text.words.items():
        if all(set(word).isdisjoint(gene) for gene in genes):
            sides = [gene for gene in genes if word.start == gene.stop or word.stop == gene.start]
            (kinds[sides[-(kind == "prefix")]] if sides else free).add(kind)
    # In TP53/RB1 KO and siYAP/TAZ, the word is for both.
    for first, second in pairwise(genes):
        if first.stop == second.start and text.tail(first)[0] == "/":
            kinds[first] |= kinds[second]
            kinds[second] = kinds[first]
    return kinds, free
