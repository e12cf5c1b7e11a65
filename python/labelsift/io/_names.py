"""Matching a matrix's sample names to a sheet's, through the ways that tools rename them."""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from functools import cache, cached_property
from itertools import takewhile
from typing import TypeVar

from labelsift._text import fold

#: What aligners, counters and compressors append to a sample's name.
FILE_ENDING = re.compile(
    r"((^|[._-])(bam|sam|cram|cel|gz|bz2|xz|txt|tsv|csv|tab|sf|out|fastq|fq|sorted|sort|markdup"
    r"|dedup|htseq|counts?|quant|abundance|genes|results|accepted_hits|sortedbycoord|star)"
    r"|[._-]?(aligned|readspergene)){1,12}$",
    re.IGNORECASE,
)
#: No file's name is longer, so a longer text is left as it is.
LONGEST_FILE_NAME = 255
SEPARATORS = re.compile(r"[-_. ]+")
R_ILLEGAL = re.compile(r"[^\w.]")
R_PREFIX = re.compile(r"^x(?=\d)")

Spelling = Callable[[str], str]
Item = TypeVar("Item")


def stem(path: str) -> str:
    """The sample that a file is named after: ``s7`` for ``aln/s7.bam`` and ``s7/quant.sf``."""
    *folders, name = path.replace("\\", "/").split("/")
    if "." not in name or len(name) > LONGEST_FILE_NAME:
        return path
    short = FILE_ENDING.sub("", name)
    return path if short == name else short or (folders[-1] if folders else name)


def r_name(name: str) -> str:
    """A name as R's ``make.names`` writes it, in lower case."""
    legal = R_ILLEGAL.sub(".", fold(name))
    return legal if re.match(r"[^\W\d_]|\.(?!\d)", legal) else "x" + legal


def loose(name: str) -> str:
    """A name without its folder, file ending, R's ``X``, and choice of separators."""
    return R_PREFIX.sub("", SEPARATORS.sub(".", fold(stem(name))))


def _without_point(name: str) -> str:
    """A folded name, and ``7`` for ``7.0``, as pandas writes a column of numbers with a gap."""
    whole = name.removesuffix(".0")
    return fold(whole if whole.isdigit() else name)


class Matcher:
    """Pairs one list of sample names with the cells of any number of sheet columns."""

    def __init__(self, names: Sequence[str]) -> None:
        self._names = names
        self._spelt = cache(lambda spelling: list(map(spelling, names)))

    def exact(self, cells: Iterable[str]) -> dict[int, str]:
        """The cell that each name equals, by the name's position."""
        present = set(cells) - {""}
        return {at: name for at, name in enumerate(self._names) if name in present}

    def renamed(self, cells: Sequence[str]) -> dict[int, str]:
        """The exact pairs, and then those that a renaming makes one-to-one."""
        pairs = self.exact(cells)
        spellings: list[tuple[Spelling, Spelling]] = [
            (_without_point, _without_point),
            (fold, r_name),
            (r_name, fold),
            (loose, loose),
            (self._without_shared_ending, loose),
        ]
        for of_name, of_cell in spellings:
            free_cells = set(cells) - set(pairs.values()) - {""}
            if len(pairs) == len(self._names) or not free_cells:
                break
            spelt = self._spelt(of_name)
            names = _unique({at: key for at, key in enumerate(spelt) if at not in pairs})
            found = _unique({cell: of_cell(cell) for cell in free_cells})
            pairs |= {at: found[key] for key, at in names.items() if key in found}
        return pairs

    def _without_shared_ending(self, name: str) -> str:
        """``sub06`` for ``sub06_qc.bam``, when every name ends in ``_qc.bam``."""
        return loose(name).removesuffix(self._shared_ending)

    @cached_property
    def _shared_ending(self) -> str:
        backwards = (name.split(".")[:0:-1] for name in self._spelt(loose))
        shared = takewhile(lambda parts: len(set(parts)) == 1, zip(*backwards, strict=False))
        return "".join(f".{parts[0]}" for parts in reversed(list(shared)))


def _unique(keys: dict[Item, str]) -> dict[str, Item]:
    """The items by their key, without those that share one."""
    uses = Counter(keys.values())
    return {key: item for item, key in keys.items() if key and uses[key] == 1}
