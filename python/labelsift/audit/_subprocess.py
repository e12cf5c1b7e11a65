"""One study in a new interpreter, which can die or be stopped at no cost to its caller.

A Dask worker is a daemon, which ``multiprocessing`` does not allow to have children.
"""

import os
import pickle
import signal
import subprocess
import sys
import threading
from collections.abc import Callable
from contextlib import redirect_stdout, suppress
from typing import IO, cast

import psutil

from labelsift.audit._task import ATTEMPTS, GRACE_SECONDS, StudyRun, Task, died, run_task
from labelsift.runtime._signals import exit_on_sigterm

#: Seconds between two looks at whether the study is still wanted.
POLL_SECONDS = 0.2


def run_in_subprocess(
    task: Task, threads: int, is_cancelled: Callable[[], bool]
) -> StudyRun | None:
    """The study's run, or ``None`` once it is cancelled."""
    for _ in range(ATTEMPTS):
        if run := _attempt(task, threads, is_cancelled):
            return run
        if is_cancelled():
            return None
    return died(task)


def _attempt(task: Task, threads: int, is_cancelled: Callable[[], bool]) -> StudyRun | None:
    # The child must import what this process does, and nothing from its working folder.
    command = [sys.executable, "-P", "-m", __name__]
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)}
    pipe = subprocess.PIPE
    with subprocess.Popen(command, stdin=pipe, stdout=pipe, env=environment) as process:
        try:
            # Not through communicate, which after a timeout never sends the rest of its input.
            pickle.dump((task, threads, os.getpid()), cast(IO[bytes], process.stdin))
            while not is_cancelled():
                with suppress(subprocess.TimeoutExpired):
                    answer, _ = process.communicate(timeout=POLL_SECONDS)
                    return pickle.loads(answer) if process.returncode == 0 else None
        finally:
            process.terminate()
            with suppress(subprocess.TimeoutExpired):
                process.wait(GRACE_SECONDS)
            process.kill()
    return None


def _serve() -> None:
    task, threads, parent = pickle.load(sys.stdin.buffer)
    with exit_on_sigterm(), redirect_stdout(sys.stderr):
        threading.Thread(target=_stop_after, args=(parent,), daemon=True).start()
        run = run_task(task, threads)
    pickle.dump(run, sys.stdout.buffer)


def _stop_after(parent: int) -> None:
    """A dead worker's study goes to another, and must not be written twice at once."""
    with suppress(psutil.NoSuchProcess):
        psutil.Process(parent).wait()
    signal.raise_signal(signal.SIGTERM)


if __name__ == "__main__":
    _serve()
