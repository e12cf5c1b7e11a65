"""Running tasks in processes that can die or be stopped at no cost to their caller.

They are plain interpreters, as ``multiprocessing`` allows no children to a daemon such as a Dask
worker. Each takes one study after another through its pipes, and so pays for its imports once.
"""

import os
import pickle
import signal
import sys
import threading
from collections import deque
from collections.abc import Callable, Generator, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from contextlib import redirect_stdout, suppress
from subprocess import PIPE, Popen, TimeoutExpired
from typing import Any

import psutil

from labelsift.audit._task import StudyRun, Task, died, run_task
from labelsift.runtime._signals import exit_on_sigterm
from labelsift.runtime._threads import cores

#: A process that dies may have been another study's victim, as when memory runs out.
ATTEMPTS = 2
#: How long a stopped process gets to remove its half-written files.
GRACE_SECONDS = 1.0
#: Seconds between two looks at whether the studies are still wanted.
POLL_SECONDS = 0.2
#: Ctrl-C reaches the whole process group. Only the caller answers it, even during the imports.
_PROGRAM = f"from signal import *; signal(SIGINT, SIG_IGN); import {__name__} as it; it.serve()"


def share_cores(studies: int, workers: int | None, threads: int | None) -> tuple[int, int]:
    """The workers, and the threads of each. What was not asked for is set to fill the cores."""
    workers = min(workers or max(cores() // (threads or 1), 1), studies)
    return workers, threads or max(cores() // workers, 1)


def run_locally(
    tasks: Sequence[Task], workers: int, threads: int, is_wanted: Callable[[], bool] = lambda: True
) -> Generator[StudyRun, None, None]:
    """Yield each run as it ends. Closing the generator stops the studies that are under way."""
    waiting = deque((task, 1) for task in tasks)
    idle: list[Popen[bytes]] = []
    busy: dict[Future[StudyRun | None], tuple[Popen[bytes], Task, int]] = {}
    with ThreadPoolExecutor(workers) as listeners:
        try:
            while (waiting or busy) and is_wanted():
                while waiting and len(busy) < workers:
                    (task, attempt), process = waiting.popleft(), idle.pop() if idle else _start()
                    busy[listeners.submit(_ask, process, task, threads)] = process, task, attempt
                for answer in wait(busy, POLL_SECONDS, FIRST_COMPLETED).done:
                    process, task, attempt = busy.pop(answer)
                    if run := answer.result():
                        idle.append(process)
                        yield run
                        continue
                    _stop([process])
                    if attempt < ATTEMPTS:
                        waiting.append((task, attempt + 1))
                    else:
                        yield died(task)
        finally:
            _stop([*idle, *(process for process, _, _ in busy.values())])


def _start() -> Popen[bytes]:
    """The child must import what this process does, and nothing from its working folder."""
    command = [sys.executable, "-P", "-c", _PROGRAM, str(os.getpid())]
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)}
    return Popen(command, stdin=PIPE, stdout=PIPE, env=environment)


def _ask(process: Any, task: Task, threads: int) -> StudyRun | None:
    with suppress(EOFError, OSError, pickle.UnpicklingError):
        pickle.dump((task, threads), process.stdin)
        process.stdin.flush()
        run: StudyRun = pickle.load(process.stdout)
        return run
    return None


def _stop(processes: list[Popen[bytes]]) -> None:
    for process in processes:
        process.terminate()
    for process in processes:
        with suppress(BrokenPipeError), process:
            with suppress(TimeoutExpired):
                process.wait(GRACE_SECONDS)
            process.kill()


def serve() -> None:
    """A worker's whole life: answer each task, until the process that started it has gone."""
    answers = sys.stdout.buffer
    with exit_on_sigterm(), redirect_stdout(sys.stderr), suppress(EOFError):
        threading.Thread(target=_stop_after, args=(int(sys.argv[1]),), daemon=True).start()
        while True:
            pickle.dump(run_task(*pickle.load(sys.stdin.buffer)), answers)
            answers.flush()


def _stop_after(parent: int) -> None:
    """A dead Dask worker's study goes to another, and must not be written twice at once."""
    with suppress(psutil.NoSuchProcess):
        psutil.Process(parent).wait()
    signal.raise_signal(signal.SIGTERM)
