"""Showing the progress of a long call on standard error."""

import sys
import time
from functools import partial
from typing import Any, Self

from labelsift._core import Pool
from labelsift.runtime._threads import Runtime

#: Seconds before anything is drawn. Most calls end sooner, and a flash of a bar only distracts.
PATIENCE = 1.0
#: Seconds between two lines in a log, where a bar cannot be redrawn.
LOG_INTERVAL = 10.0


class Progress:
    """Gives each stage of a call a :class:`Runtime` that reports to one bar.

    Parameters
    ----------
    show
        ``None`` shows progress only when standard error is a terminal.
    n_jobs
        As in :meth:`Runtime.of`.
    """

    def __init__(self, show: bool | None, n_jobs: int | None = None) -> None:
        self._on_terminal = sys.stderr is not None and sys.stderr.isatty()
        self._show = self._on_terminal if show is None else show and sys.stderr is not None
        self._threads = Runtime.of(n_jobs).threads
        self._next_drawing = time.monotonic() + PATIENCE
        self._bar: Any = None
        self._pool: Pool | None = None
        self._stage = ""

    def stage(self, description: str) -> Runtime:
        """The runtime for the work that ``description`` names."""
        self._pool = self._pool or Pool(self._threads)
        report = partial(self._report, description) if self._show else None
        return Runtime(self._threads, report, self._pool)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._pool = None
        if self._bar is not None:
            self._bar.stop()

    def _report(self, description: str, done: int, total: int) -> None:
        if time.monotonic() < self._next_drawing:
            return
        if self._on_terminal:
            self._draw(description, done, total)
        else:
            print(description + (f": {done / total:.0%}" if total else ""), file=sys.stderr)
            self._next_drawing = time.monotonic() + LOG_INTERVAL

    def _draw(self, description: str, done: int, total: int) -> None:
        if self._bar is None:
            from rich.console import Console
            from rich.progress import Progress as Bar

            # Without a refreshing thread of its own, the bar is safe around fork.
            self._bar = Bar(
                console=Console(stderr=True),
                transient=True,
                auto_refresh=False,
                redirect_stdout=False,
            )
            self._bar.add_task(description)
            self._bar.start()
        (task,) = self._bar.tasks
        if description != self._stage or done < task.completed:
            self._bar.reset(task.id, description=description)
            self._stage = description
        self._bar.update(task.id, completed=done, total=total or None, refresh=True)
