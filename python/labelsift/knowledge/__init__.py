"""What a biologist knows beyond one study. Names are resolved here, and weighed in the core."""

from labelsift.knowledge._genes import positions, with_symbols
from labelsift.knowledge._tissues import names_tissues

__all__ = ["names_tissues", "positions", "with_symbols"]
