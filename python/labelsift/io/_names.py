"""Matching a matrix's sample names to a sheet's, through the ways that tools rename them."""

import re
from collections import Counter
from collections.abc import Sequence
from functools import cache, lru_cache
from itertools import chain, zip_longest
from operator import call
from typing import TypeVar

from labelsift._text import fold
from labelsift.io._vocabulary import EXPORTS

#: What aligners, counters and compressors append to a sample's name.
FILE_ENDING = re.compile(rf"(?i)({'|'.join(EXPORTS['file_endings'])}){{1,12}}$")
#: No file's name is longer, so a longer text is left as it is.
LONGEST_FILE_NAME = 255
SEPARATORS = re.compile(r"[-_. ]+")
R_ILLEGAL = re.compile(r"[^\w.]")
R_PREFIX = re.compile(r"^x(?=\d)")
#: The parts of a name. One ends after its digits, as a TCGA barcode's "01" does in "01A".
PART = re.compile(r"[^\W\d_]+\d*\+*|\d+\+*")
#: So short a name stands inside others by chance.
SLIGHT = re.compile(r"\d\d?|\D")

#: A sheet's cells are spelt again for each list of names that is tried.
_spelling = lru_cache(2**16)(call)
Item = TypeVar("Item")
Key = TypeVar("Key")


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


def plain(name: str) -> str:
    """A folded name, and ``7`` for ``7.0``, as pandas writes a column of numbers with a gap."""
    whole = name.removesuffix(".0")
    return fold(whole if whole.isdigit() else name)


class Matcher:
    """Pairs one list of sample names with the cells of any number of sheet columns."""

    def __init__(self, names: Sequence[str]) -> None:
        self._names = names
        self._spelt = cache(lambda spelling: list(map(spelling, names)))
        self._words = cache(lambda: set(chain(*map(_parts, names))))

    def exact(self, cells: Sequence[str]) -> dict[int, str]:
        """The cell that each name equals, by the name's position."""
        present = set(cells) - {""}
        return {at: name for at, name in enumerate(self._names) if name in present}

    def renamed(self, cells: Sequence[str]) -> dict[int, str]:
        """The exact pairs, and then those that a renaming makes one-to-one."""
        pairs = self.exact(cells)
        for of_name, of_cell in [(plain, plain), (fold, r_name), (r_name, fold), (loose, loose)]:
            free_cells = set(cells) - set(pairs.values()) - {""}
            if len(pairs) == len(self._names) or not free_cells:
                break
            spelt = self._spelt(of_name)
            found = _unique({cell: _spelling(of_cell, cell) for cell in free_cells})
            free = {at: key for at, key in enumerate(spelt) if key in found and at not in pairs}
            pairs |= {at: found[key] for key, at in _unique(free).items()}
        return pairs

    def decorated(self, cells: Sequence[str], pairs: dict[int, str], named: bool) -> dict[int, str]:
        """``pairs``, and the further ones in which one side is the other with more around it.

        To rule out chance, two of these must hold: the column is ``named`` like samples, half of
        them are paired, all have the same added, and the shorter name is not slight.
        """
        names, texts = self._names, list(set(cells) - {""})
        if self._words().isdisjoint(chain(*map(_parts, texts))):
            return pairs
        ways = [_unique(_held(names, texts, anywhere)).items() for anywhere in (False, True)]
        ways = [{name: cell for cell, name in way}.items() for way in ways]
        ways += [_unique(_held(texts, names, anywhere)).items() for anywhere in (False, True)]
        used, taken = {names[at] for at in pairs}, set(pairs.values())
        free = ({a: b for a, b in way if a not in used and b not in taken} for way in ways)
        found = max(free, key=len)
        signs = named + (2 * (len(pairs) + len(found)) >= min(len(names), len(texts)))
        signs += len({name.replace(cell, "", 1) for name, cell in found.items()}) == 1 < len(found)
        sure = {a for a in found if signs + (not SLIGHT.fullmatch(min(a, found[a], key=len))) > 1}
        return pairs | {at: found[name] for at, name in enumerate(names) if name in sure}


def owners(names: Sequence[str], cells: Sequence[str]) -> dict[int, str]:
    """The cell that each name holds, as a GTEx sample's does its donor's. They may share one."""
    ids = [cell for cell in cells if not SLIGHT.fullmatch(cell)]
    held = max((_held(names, ids, anywhere) for anywhere in (False, True)), key=len)
    return {at: held[name] for at, name in enumerate(names) if name in held}


@lru_cache(2**16)
def _parts(name: str) -> tuple[str, ...]:
    return tuple(PART.findall(R_PREFIX.sub("", fold(name[-LONGEST_FILE_NAME:]))))


def _held(longer: Sequence[str], shorter: Sequence[str], anywhere: bool) -> dict[str, str]:
    """The shorter name that each longer one holds, if it holds just one.

    It stands ``anywhere``, or else at the start of the file's name. Of two that start together,
    such as ``WT`` and ``WT_2``, the longer counts.
    """
    keys, held = _unique({name: _parts(stem(name)) for name in shorter}), {}
    sizes = sorted(set(map(len, keys)), reverse=True)
    for name in longer:
        parts = _parts(name if anywhere else name.replace("\\", "/").rpartition("/")[2])
        found, end = set[tuple[str, ...]](), 0
        for start in range(len(parts) if anywhere else 1):
            key = next((key for size in sizes if (key := parts[start : start + size]) in keys), ())
            if key and start + len(key) > end and len(key) < len(_parts(name)):
                found, end = found | {key}, start + len(key)
        if len(found) == 1:
            held[name] = keys[found.pop()]
    return held


def cores(names: Sequence[str]) -> list[str]:
    """What tells the names apart: ``S01`` for ``RNA_S01_L002``. Empty where that is slight."""
    split = [SEPARATORS.split(stem(name)) for name in names]
    differ = [at for at, parts in enumerate(zip_longest(*split)) if len(set(parts)) > 1]
    cuts = (["-".join(each[differ[0] : end + 1]) for each in split] for end in differ)
    cut = next((each for each in cuts if len(set(each)) == len(names)), [""] * len(names))
    return ["" if SLIGHT.fullmatch(each) else each for each in cut]


def _unique(keys: dict[Item, Key]) -> dict[Key, Item]:
    """The items by their key, without those that share one."""
    uses = Counter(keys.values())
    return {key: item for item, key in keys.items() if key and uses[key] == 1}
