"""Find mislabelled samples in gene-expression studies.

Names are imported on first use, so that the command starts without NumPy or pandas.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from labelsift import metrics as metrics
    from labelsift import mfmw as mfmw
    from labelsift import svm as svm
    from labelsift import synthetic as synthetic
    from labelsift._core import __version__ as __version__
    from labelsift._errors import InputError as InputError
    from labelsift._loopc import loopc as loopc
    from labelsift.correction import correct as correct
    from labelsift.detectors._cl_stability import CLStability as CLStability
    from labelsift.detectors._furey import Furey as Furey
    from labelsift.detectors._loo import LOO as LOO
    from labelsift.detectors._looe_sensitivity import LOOESensitivity as LOOESensitivity
    from labelsift.detectors._mfmw_outlier import MFMWOutlier as MFMWOutlier
    from labelsift.detectors._posterior import Posterior as Posterior
    from labelsift.integrations._anndata import annotate as annotate
    from labelsift.integrations._sklearn import LabelSifter as LabelSifter
    from labelsift.io._reading import read_study as read_study
    from labelsift.model._result import Result as Result
    from labelsift.model._study import Study as Study
    from labelsift.pipeline._detect import detect as detect

_HOME = {
    "CLStability": "detectors._cl_stability",
    "Furey": "detectors._furey",
    "InputError": "_errors",
    "LOO": "detectors._loo",
    "LOOESensitivity": "detectors._looe_sensitivity",
    "LabelSifter": "integrations._sklearn",
    "MFMWOutlier": "detectors._mfmw_outlier",
    "Posterior": "detectors._posterior",
    "Result": "model._result",
    "Study": "model._study",
    "__version__": "_core",
    "annotate": "integrations._anndata",
    "correct": "correction",
    "detect": "pipeline._detect",
    "loopc": "_loopc",
    "read_study": "io._reading",
}
_MODULES = ("metrics", "mfmw", "svm", "synthetic")
__all__ = sorted([*_HOME, *_MODULES])


def __getattr__(name: str) -> Any:
    if name in _MODULES:
        return import_module(f"labelsift.{name}")
    if name not in _HOME:
        raise AttributeError(f"module 'labelsift' has no attribute {name!r}")
    return getattr(import_module(f"labelsift.{_HOME[name]}"), name)


def __dir__() -> list[str]:
    return __all__
