"""What a check hands to the table."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray


@dataclass(frozen=True, eq=False)
class Outcome:
    """One check's share of the result. Positions and arrays refer to the whole study.

    Attributes
    ----------
    reasons
        A clause for the ``reason`` of each sample that the check has something to say about.
    notes
        Sentences about the study.
    """

    columns: dict[str, NDArray[Any]] = field(default_factory=dict)
    reasons: dict[int, str] = field(default_factory=dict)
    notes: tuple[str, ...] = ()


def blank_column(samples: int) -> NDArray[Any]:
    """A column that can hold any of the user's values, with none in it yet."""
    return np.full(samples, None, dtype=object)
