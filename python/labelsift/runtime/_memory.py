"""Refusing, before the work starts, what cannot fit."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager

from labelsift._errors import InputError
from labelsift.runtime._control_groups import memory_rooms
from labelsift.runtime._threads import cores

#: Address space that the C allocator reserves for each thread, with the thread's stack.
THREAD_RESERVE = 66 * 2**20
#: Asking the system for its free memory would take longer than a job that needs less.
TRIFLING_BYTES = 2**24
SMALLER_JOB = "Keep fewer genes, split the study, or give the job more memory."


def available_memory() -> int:
    """Bytes that this process may still take, under ``ulimit``, a container or a scheduler."""
    import psutil

    rooms = [psutil.virtual_memory().available, *memory_rooms(), 2**62]
    if sys.platform == "linux":
        import resource

        for kind, counter in [(resource.RLIMIT_AS, "vms"), (resource.RLIMIT_DATA, "data")]:
            if (limit := resource.getrlimit(kind)[0]) != resource.RLIM_INFINITY:
                room = limit - getattr(psutil.Process().memory_info(), counter)
                # The allocator does without its reserves when little is left.
                rooms.append(room - min(THREAD_RESERVE * (cores() + 1), room // 2))
    return int(max(min(rooms), 0))


def require_memory(needed: int, job: str) -> None:
    """Raise :class:`InputError` unless ``needed`` more bytes are available for ``job``."""
    if needed > TRIFLING_BYTES and needed > (available := available_memory()):
        lack = f"needs about {size(needed)} of memory, but {size(available)} is available"
        raise InputError(f"{job} {lack}. {SMALLER_JOB}")


def require_samples(job: str, samples: int, most: int, advice: str = "split the study") -> None:
    """Refuse a job that is past its limit on samples."""
    if samples > most:
        raise InputError(
            f"{job} takes at most {most:,} samples, but the matrix has {samples:,} rows. "
            f"If its rows are genes, transpose it; otherwise {advice}."
        )


def require_room(job: str, samples: int, most: int, needed: int) -> None:
    """Refuse a job that is past its limit on samples, or that cannot fit in memory."""
    require_samples(job, samples, most)
    require_memory(needed, job)


@contextmanager
def refusing_memory_errors(job: str) -> Iterator[None]:
    """Turn a failed allocation into :class:`InputError`, for when an estimate was too low."""
    try:
        yield
    except MemoryError:
        raise InputError(f"{job} ran out of memory. {SMALLER_JOB}") from None


def size(count: float) -> str:
    """A number of bytes as people say it."""
    return f"{count / 1e9:,.1f} GB" if count >= 1e9 else f"{count / 1e6:.0f} MB"
