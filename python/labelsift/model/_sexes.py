"""The words for the two sexes."""

from labelsift._text import fold
from labelsift.model._codes import NONE

FEMALE, MALE = 0, 1
SEXES = ("female", "male")
_SPELLINGS = {
    **dict.fromkeys(("f", "female", "females", "fem", "woman", "women", "w", "xx"), FEMALE),
    **dict.fromkeys(("m", "male", "males", "man", "men", "xy"), MALE),
}


def sex_of(cell: object) -> int:
    """``FEMALE``, ``MALE``, or ``NONE`` for any other word."""
    return _SPELLINGS.get(fold(cell), NONE)
