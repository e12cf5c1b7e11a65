"""The tissues that classes name, and their markers among a study's genes."""

import re
from collections.abc import Iterable

from labelsift.knowledge._genes import any_word, vocabulary


def plain(cell: object) -> str:
    """A cell as lower-case words."""
    return re.sub(r"[\W_\d]+|(?<=[a-z]{2})(?=[A-Z][a-z])", " ", str(cell)).lower()


def tissue_of(cell: object) -> int | None:
    """The position of the one tissue that a cell names."""
    words, tissues = plain(cell), vocabulary("tissues")["tissues"].values()
    named = [at for at, tissue in enumerate(tissues) if any_word(tissue["words"]).search(words)]
    return named[0] if len(named) == 1 else None


def is_whole(cell: object) -> bool:
    """Whether nothing in a cell speaks of a culture, sorted cells or a tumour."""
    return not any_word(vocabulary("tissues")["not_whole"]).search(plain(cell))


def names_tissues(levels: Iterable[object]) -> bool:
    """Whether at least half of the classes name a whole tissue."""
    named = [tissue_of(level) is not None and is_whole(level) for level in levels]
    return 2 * sum(named) >= len(named) > 0
