"""Showing the progress of a long call on standard error."""

import shutil
import sys
import time
from datetime import timedelta
from functools import partial
from typing import Self

from labelsift._core import Pool
from labelsift.runtime._threads import Runtime

#: Seconds before anything is drawn. Most calls end sooner, and a flash of a bar only distracts.
PATIENCE = 1.0
#: Seconds between two lines in a log, where a bar cannot be redrawn.
LOG_INTERVAL = 10.0
#: Characters in a full bar.
BAR = 20


class Progress:
    """Gives each stage of a call a :class:`Runtime` that reports to one bar.

    With ``show=None`` it shows only on a terminal. ``n_jobs`` is as in :meth:`Runtime.of`.
    """

    def __init__(self, show: bool | None, n_jobs: int | None = None) -> None:
        self._on_terminal = sys.stderr is not None and sys.stderr.isatty()
        self._show = self._on_terminal if show is None else show and sys.stderr is not None
        self._threads = Runtime.of(n_jobs).threads
        self._next_drawing = time.monotonic() + PATIENCE
        self._pool: Pool | None = None
        self._stage, self._stage_start, self._done, self._drawn = "", 0.0, 0, 0

    def stage(self, description: str) -> Runtime:
        """The runtime for the work that ``description`` names."""
        self._pool = self._pool or Pool(self._threads)
        report = partial(self._report, description) if self._show else None
        return Runtime(self._threads, report, self._pool)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._pool = None
        if self._drawn:
            self._draw("")

    def _report(self, description: str, done: int, total: int) -> None:
        now = time.monotonic()
        if description != self._stage or done < self._done:
            self._stage, self._stage_start = description, now
        self._done = done
        if now < self._next_drawing:
            return
        line = description + (f": {done / total:.0%}" if total else "")
        if not self._on_terminal:
            print(line, file=sys.stderr)
            self._next_drawing = now + LOG_INTERVAL
        elif done and total:
            left = timedelta(seconds=round((now - self._stage_start) * max(total / done - 1, 0)))
            self._draw(f"{line} [{'#' * (BAR * min(done, total) // total):{BAR}}] {left} left")
        else:
            self._draw(line)

    def _draw(self, line: str) -> None:
        """Write over the last line. One that wrapped could not be written over in its turn."""
        line = line[: shutil.get_terminal_size().columns - 1]
        print(f"\r{line:{self._drawn}}", end="\r", file=sys.stderr, flush=True)
        self._drawn = len(line)
