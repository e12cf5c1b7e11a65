"""Find mislabelled samples in gene-expression studies.

The public names are listed in ``__init__.pyi``, and everything else is private. Each is imported on
first use, so that the command starts without NumPy or pandas.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
