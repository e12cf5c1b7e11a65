"""What a biologist knows beyond one study. This package resolves names, and the core weighs values."""

from labelsift.knowledge._genes import positions, with_symbols
from labelsift.knowledge._tissues import names_tissues

__all__ = ["names_tissues", "positions", "with_symbols"]
