"""Comparing users' names, and putting them into sentences.

The command imports this at start, so it needs only the standard library.
"""

import re
import unicodedata
from collections.abc import Iterable, Sequence
from typing import Any

#: Names and classes shown in a message. More would bury the rest of it.
SHOWN = 6
#: Longer names are cut in messages.
SHOWN_CHARACTERS = 60
#: More names than this no longer read as a sentence.
NAMES_IN_A_SENTENCE = 8
PUNCTUATION = re.compile(r"[\W_]+")
# Control codes, line separators, and the marks that reverse the direction of what follows.
_UNPRINTABLE = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")


def fold(name: object) -> str:
    """A name without its letter case and stray spaces, and with one code for each accent."""
    return " ".join(unicodedata.normalize("NFKC", str(name)).split()).casefold()


def class_key(cell: str) -> str:
    """What the spellings of a class share. A full stop is none of it, nor what joins two words."""
    return re.sub(r"(?<=[^\W\d_]{2})[-_](?=[^\W\d_]{2})", " ", fold(cell)).removesuffix(".")


def bare(name: object) -> str:
    """A name without its letter case, spaces and punctuation."""
    text = unicodedata.normalize("NFKC", str(name)).casefold()
    return text if text.isalnum() else PUNCTUATION.sub("", text)


def quoted(name: object) -> str:
    """A name or a cell as messages show it: short, and with control characters escaped."""
    text = str(name)
    return repr(text if len(text) <= SHOWN_CHARACTERS else text[:SHOWN_CHARACTERS] + "...")


def listing(names: Iterable[object], shown: int = SHOWN) -> str:
    """The first few names for a message, and how many more there are."""
    every = list(names)
    first = ", ".join(map(quoted, every[:shown]))
    return first if len(every) <= shown else f"{first} and {len(every) - shown:,} more"


def join_words(items: Sequence[Any], most: int = NAMES_IN_A_SENTENCE) -> str:
    """``a, b and c``, ending in a count when there are more than ``most``."""
    words = [str(item) for item in items[:most]]
    if len(items) > most:
        words.append(f"{len(items) - most:,} more")
    return " and ".join(filter(None, [", ".join(words[:-1]), *words[-1:]]))


def counted(count: int, noun: str = "sample") -> str:
    """A number with its noun: ``1 sample``, ``3 samples``."""
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def printable(text: object) -> str:
    """One line, with each control code spelled out as in ``\\x1b``."""
    return _UNPRINTABLE.sub(lambda match: ascii(match.group())[1:-1], str(text))


def estimated_share(share: float) -> str:
    """A share that is only an estimate, and so is never rounded up to a promise."""
    return "over 95%" if share > 0.95 else f"about {share:.0%}"
