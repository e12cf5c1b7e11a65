from collections.abc import Iterator
from typing import Any, final

import numpy as np
from numpy.typing import NDArray

from labelsift.detectors._base import Problem
from labelsift.io._delimited import Layout
from labelsift.mfmw import Settings as MFMWSettings
from labelsift.runtime._threads import Runtime

__version__: str
SVM_TIE: float

@final
class SvmModel:
    @property
    def weights(self) -> NDArray[np.float64]: ...
    @property
    def bias(self) -> float: ...
    @property
    def duals(self) -> NDArray[np.float64]: ...
    @property
    def converged(self) -> bool: ...
    @property
    def steps(self) -> int: ...

def centred_gram(x: NDArray[np.float64], runtime: Runtime) -> NDArray[np.float64]: ...
def svm_train(
    x: NDArray[np.float64], signs: NDArray[np.float64], c: float, runtime: Runtime
) -> SvmModel: ...
def svm_decisions(
    kernel: NDArray[np.float64], signs: NDArray[np.float64], c: float, runtime: Runtime
) -> NDArray[np.float64]: ...
def svm_leave_one_out(
    kernel: NDArray[np.float64], signs: NDArray[np.float64], c: float, runtime: Runtime
) -> NDArray[np.float64]: ...
def furey(
    x: NDArray[np.float64],
    signs: NDArray[np.float64],
    c: float,
    factors: list[float],
    top_genes: int,
    runtime: Runtime,
) -> NDArray[np.float64]: ...
def loopc_svm(
    kernel: NDArray[np.float64], signs: NDArray[np.float64], c: float, runtime: Runtime
) -> NDArray[np.int8]: ...
def loopc_linfa(
    kernel: NDArray[np.float64], signs: NDArray[np.float64], c: float, runtime: Runtime
) -> NDArray[np.int8]: ...
def nearest_neighbours(x: NDArray[np.float64], k: int, runtime: Runtime) -> NDArray[np.uintp]: ...
def loopc_knn(neighbours: NDArray[np.uintp], signs: NDArray[np.float64]) -> NDArray[np.int8]: ...
def gram(x: NDArray[np.float64], runtime: Runtime) -> NDArray[np.float64]: ...

class PreparationPlan:
    scale: str
    samples: NDArray[np.int64]
    genes: NDArray[np.int64]
    missing: NDArray[np.int64]
    levels: NDArray[np.float64]
    has_negatives: bool
    has_fractions: bool
    zeros_are_missing: bool
    removes_depth: bool
    uses_arcsinh: bool

def plan_preparation(x: object, scale: str | None, runtime: Runtime) -> PreparationPlan: ...
def normalise(
    x: object, plan: PreparationPlan, out: NDArray[np.float32], runtime: Runtime
) -> bool: ...
def copy_values(
    x: object,
    samples: NDArray[np.int64],
    genes: NDArray[np.int64],
    out: NDArray[np.float64],
    runtime: Runtime,
) -> None: ...
def logs_of(
    x: object, plan: PreparationPlan, genes: list[int], runtime: Runtime
) -> NDArray[np.float32]: ...
def screen_samples(
    values: NDArray[np.float32],
    factors: list[NDArray[np.int64]],
    observed: list[float],
    depths: list[float] | None,
    coarse: bool,
    runtime: Runtime,
) -> tuple[NDArray[np.int64], list[tuple[int, str, float]], NDArray[np.float64]]: ...
def match_subjects(
    values: NDArray[np.float32],
    subjects: NDArray[np.int64],
    factors: list[NDArray[np.int64]],
    twins: NDArray[np.int64],
    runtime: Runtime,
) -> tuple[int, int, bool, list[tuple[int, int, float, float]]]: ...
def marker_genes(
    values: NDArray[np.float32],
    labels: NDArray[np.int64],
    suspects: NDArray[np.int64],
    rivals: NDArray[np.int64],
    count: int,
    runtime: Runtime,
) -> list[tuple[int, int, int, float, float, float, float]]: ...
def scale_genes(x: NDArray[np.float64], runtime: Runtime) -> None: ...
def scale_samples(x: NDArray[np.float64], runtime: Runtime) -> None: ...

_Floats = NDArray[np.float64]

@final
class L1Svm:
    @property
    def weights(self) -> _Floats: ...
    @property
    def bias(self) -> float: ...
    @property
    def objective(self) -> float: ...
    @property
    def converged(self) -> bool: ...

@final
class MfmwLevel:
    @property
    def tied(self) -> list[int]: ...
    @property
    def added(self) -> list[int]: ...
    @property
    def wrong(self) -> int: ...
    @property
    def undecided(self) -> int: ...

@final
class MfmwPass:
    @property
    def samples(self) -> NDArray[np.int64]: ...
    @property
    def genes(self) -> list[list[int]]: ...
    @property
    def decisions(self) -> _Floats: ...
    @property
    def errors(self) -> NDArray[np.bool_]: ...
    @property
    def abstained(self) -> NDArray[np.bool_]: ...

def filter_scores(x: _Floats, signs: _Floats, filter: str, runtime: Runtime) -> _Floats: ...
def wrapper_decisions(
    x: _Floats, signs: _Floats, new: _Floats, settings: MFMWSettings, runtime: Runtime
) -> list[_Floats]: ...
def l1_svm(
    x: _Floats, signs: _Floats, c: float, runtime: Runtime
) -> L1Svm: ...
def mfmw_shortlist(
    x: _Floats, signs: _Floats, settings: MFMWSettings, runtime: Runtime
) -> list[int]: ...
def mfmw_select(
    x: _Floats, signs: _Floats, settings: MFMWSettings, runtime: Runtime
) -> list[MfmwLevel]: ...
def mfmw_leave_one_out(
    x: _Floats, signs: _Floats, settings: MFMWSettings, runtime: Runtime
) -> MfmwPass: ...
def mfmw_remove_outliers(
    x: _Floats, signs: _Floats, settings: MFMWSettings, runtime: Runtime
) -> list[MfmwPass]: ...
def svm_rfe(
    x: _Floats, signs: _Floats, c: float, share: float, runtime: Runtime
) -> NDArray[np.int64]: ...

MAX_LINE_BYTES: int
MAX_ROWS: int

def row_widths(text: str, delimiter: str, limit: int) -> list[int]: ...
def split_rows(
    text: str, delimiter: str, complete: bool, limit: int
) -> list[tuple[int, list[str], str]]: ...
def cell_spans(text: str, delimiter: str) -> list[tuple[int, list[tuple[int, int]]]]: ...
def read_table(
    blocks: Iterator[str], layout: Layout, runtime: Runtime
) -> tuple[NDArray[np.float64], list[str], str | None, int | None]: ...
def posterior(
    problem: Problem, all_genes_up_to: int | None, runtime: Runtime
) -> dict[str, Any]: ...
