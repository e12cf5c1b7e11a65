from collections.abc import Iterator
from typing import Any, Final, TypedDict, final, type_check_only

import numpy as np
from numpy.typing import NDArray

from labelsift.io._delimited import Layout
from labelsift.mfmw import Settings as MFMWSettings
from labelsift.runtime._threads import Runtime

__version__: str
MODEL_GENES: int
SVM_TIE: float
LINFA_MAX_SAMPLES: int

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

@final
class ColumnCounts:
    @property
    def wrong(self) -> list[int]: ...
    @property
    def fits(self) -> list[int]: ...

def loopc_count_columns(
    kernel: NDArray[np.float64],
    signs: NDArray[np.float64],
    c: float,
    cuts: list[float],
    runtime: Runtime,
) -> ColumnCounts: ...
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

_Codes = NDArray[np.int64]
_Logs = NDArray[np.float32]

@final
class PreparationPlan:
    @property
    def is_sign_known(self) -> bool: ...
    @property
    def ceiling(self) -> float: ...
    @property
    def scale(self) -> str: ...
    @property
    def samples(self) -> _Codes: ...
    @property
    def genes(self) -> _Codes: ...
    @property
    def missing(self) -> _Codes: ...
    @property
    def detected(self) -> _Codes: ...
    @property
    def levels(self) -> _Floats: ...
    @property
    def has_negatives(self) -> bool: ...
    @property
    def has_fractions(self) -> bool: ...
    @property
    def zeros_are_missing(self) -> bool: ...
    @property
    def removes_depth(self) -> bool: ...
    @property
    def uses_arcsinh(self) -> bool: ...

def survey_bytes(samples: int, genes: int) -> int: ...
def plan_preparation(
    x: object, scale: str | None, damped: bool, runtime: Runtime
) -> PreparationPlan: ...

@final
class Pool:
    def __new__(cls, threads: int) -> Pool: ...

@final
class Alignment:
    @property
    def is_levelled(self) -> bool: ...

def normalise(x: object, plan: PreparationPlan, out: _Logs, runtime: Runtime) -> Alignment: ...
def copy_values(
    x: object, samples: _Codes, genes: _Codes, out: _Floats, runtime: Runtime
) -> None: ...
def logs_of(x: object, plan: PreparationPlan, genes: list[int], runtime: Runtime) -> _Logs: ...
def shrink_batches(values: _Floats, batches: list[_Codes], runtime: Runtime) -> None: ...
def scale_genes(x: NDArray[np.float64], runtime: Runtime) -> None: ...
def scale_samples(x: NDArray[np.float64], runtime: Runtime) -> None: ...

_Floats = NDArray[np.float64]

@final
class Footprint:
    def __new__(cls, samples: int, genes: int, threads: int) -> Footprint: ...
    def svm_fit(self) -> int: ...
    def svm_leave_one_out(self) -> int: ...
    def l1_svm(self) -> int: ...
    def svm_rfe(self, share: float) -> int: ...
    def loopc_svm(self) -> int: ...
    def nearest_neighbours(self) -> int: ...
    def furey(self, top_genes: int) -> int: ...
    def wrapper_decisions(self, new: int) -> int: ...
    def mfmw_select(self, settings: MFMWSettings) -> int: ...
    def mfmw_pass(self, settings: MFMWSettings) -> int: ...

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
def l1_svm(x: _Floats, signs: _Floats, c: float, runtime: Runtime) -> L1Svm: ...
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
def screening_bytes(samples: int, genes: int) -> int: ...
def marker_genes(
    values: _Logs,
    labels: _Codes,
    suspects: list[tuple[int, int | None]],
    count: int,
    runtime: Runtime,
) -> dict[str, Any]: ...

SURE: Final[float]
CLEAR_MATCH: Final[float]
MOST: Final[float]
_Words = NDArray[np.object_]

@type_check_only
class ColumnFindings(TypedDict):
    standing: str
    confounded: list[int]
    accuracy: float | None
    caught_share: float | None
    verdicts: _Words
    probabilities: _Floats
    rivals: _Codes
    positions: _Floats
    scores: _Floats
    unseen: list[int]

@type_check_only
class Findings(TypedDict):
    status: str
    caught_share: float
    verdicts: _Words
    probabilities: _Floats
    columns: list[ColumnFindings]
    statuses: list[str]
    batches_shown: list[bool]
    flags: list[tuple[Any, ...]]
    repairs: list[dict[str, Any]]
    exchanged: _Codes
    fitting: _Codes
    impact: list[tuple[int, int, int, int]]
    follows: list[list[int]]
    grouped_by: list[int]
    tubes: _Codes
    matches: list[tuple[_Floats, _Floats] | None]
    likeness: list[_Floats] | None
    duplicates: _Codes
    coordinates: _Floats
    explained: list[float]
    values: _Logs
    alignment: Alignment
    knowledge: KnowledgeFindings

def detect(x: object, plan: PreparationPlan, inputs: object, runtime: Runtime) -> Findings: ...
def fitting_rows(recorded: list[_Codes], believed: list[_Codes]) -> _Codes: ...
def posterior_bytes(samples: int, genes: int) -> int: ...

CARELESS_RATES: list[float]
TRAINING_RATES: tuple[float, float, float]

@final
class Reading:
    classes: _Codes
    context: _Logs
    views: _Logs
    cells: _Logs
    own: _Logs
    ratios: _Logs

@final
class Episode:
    def loss(self, ratios: _Logs) -> tuple[float, _Logs]: ...

def play_episode(
    values: _Logs,
    labels: list[tuple[_Codes, _Codes, bool]],
    subjects: _Codes | None,
    batches: _Codes | None,
    weights: _Logs,
    runtime: Runtime,
) -> tuple[Episode, list[list[Reading]]]: ...
def sum_over_sheets(
    labels: list[tuple[_Codes, _Logs]], batches: _Codes
) -> tuple[float, list[float]]: ...

@final
class KnowledgeFindings:
    sex_column: int | None
    inferred_sex: NDArray[np.int64] | None
    sex_levels: list[NDArray[np.float64]]
    genes: list[tuple[int, NDArray[np.float64], bool]]
    tissue_columns: list[int]
    reference: list[str]

def find_symbols(text: bytes, width: int, table: str) -> list[str]: ...
def find_words(text: bytes, separators: bytes, wanted: list[str]) -> list[tuple[int, int]]: ...
