"""The words for the two sexes."""

import re

from labelsift._text import fold
from labelsift.model._codes import NONE

FEMALE, MALE = 0, 1
SEXES = ("female", "male")
#: Words and karyotypes, by sex.
_SPELLINGS = re.compile(
    r"(f|w|fem|females?|wom[ae]n|(?:4\d\W*)?xx+)|(m|males?|m[ae]n|(?:4\d\W*)?x+y+)"
)


def sex_of(cell: object) -> int:
    """``FEMALE``, ``MALE``, or ``NONE`` for any other word."""
    found = _SPELLINGS.fullmatch(fold(cell))
    return NONE if found is None else FEMALE if found[1] else MALE
