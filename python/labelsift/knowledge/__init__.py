"""What a biologist knows beyond one study. Names are resolved here, and weighed in the core."""

from labelsift.knowledge._genes import positions, with_symbols
from labelsift.knowledge._inputs import Inputs, Told, inputs, told
from labelsift.knowledge._tissues import names_tissues

__all__ = ["Inputs", "Told", "inputs", "names_tissues", "positions", "told", "with_symbols"]
