"""How a call into the Rust core runs: its threads, and who hears of its progress."""

import os
from collections.abc import Callable
from dataclasses import dataclass
from numbers import Integral

from labelsift._core import Pool
from labelsift._errors import InputError
from labelsift.runtime._control_groups import cpu_quotas


def cores() -> int:
    """The cores that this process may use. A container or a cluster job may get only a few."""
    allowed = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return min([allowed or 1, *cpu_quotas()])


@dataclass(frozen=True)
class Runtime:
    """The last argument of every long function in ``_core``."""

    #: Size of the call's own thread pool; 0 means every core.
    threads: int = 0
    #: Called about ten times a second with the steps done and the steps announced.
    on_progress: Callable[[int, int], None] | None = None
    #: Threads that are already running.
    pool: Pool | None = None

    @classmethod
    def of(cls, n_jobs: int | None) -> "Runtime":
        """Read ``n_jobs`` as joblib does, except that ``None`` means every core."""
        if n_jobs is None:
            return cls(cores())
        if not isinstance(n_jobs, Integral) or n_jobs == 0:
            raise InputError(
                f"the number of threads must be 1 or more, or -1 for every core, not {n_jobs!r}"
            )
        return cls(min(int(n_jobs), cores()) if n_jobs > 0 else max(cores() + 1 + int(n_jobs), 1))
