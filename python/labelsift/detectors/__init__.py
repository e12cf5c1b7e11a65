"""The detectors, by name. Nothing is imported until one is asked for."""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from labelsift.detectors._base import Method

METHODS = {
    "posterior": ("base", "Posterior"),
    "cl-stability": ("malossini", "CLStability"),
    "looe-sensitivity": ("malossini", "LOOESensitivity"),
    "mfmw-outlier": ("mfmw_outlier", "MFMWOutlier"),
    "loo": ("malossini", "LOO"),
    "furey": ("malossini", "Furey"),
}


def detector_class(method: str) -> "type[Method]":
    """The class that holds the settings of a method in ``METHODS``."""
    module, name = METHODS[method]
    found: type[Method] = getattr(import_module(f"labelsift.detectors._{module}"), name)
    return found
