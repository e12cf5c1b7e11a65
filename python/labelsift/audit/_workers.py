"""Running tasks in local processes."""

import multiprocessing
import signal
import sys
from collections import deque
from collections.abc import Generator, Sequence
from contextlib import suppress
from multiprocessing.connection import Connection, wait
from typing import Any

from labelsift.audit._task import ATTEMPTS, GRACE_SECONDS, StudyRun, Task, died, run_task
from labelsift.runtime._signals import exit_on_sigterm
from labelsift.runtime._threads import cores

#: Windows waits on at most 63 handles. This is the limit of ``concurrent.futures`` there.
MOST_WORKERS_ON_WINDOWS = 61


def share_cores(studies: int, workers: int | None, threads: int | None) -> tuple[int, int]:
    """The workers, and the threads of each. What was not asked for is set to fill the cores."""
    workers = min(workers or max(cores() // (threads or 1), 1), studies)
    if sys.platform == "win32":
        workers = min(workers, MOST_WORKERS_ON_WINDOWS)
    return workers, threads or max(cores() // workers, 1)


def run_locally(
    tasks: Sequence[Task], workers: int, threads: int
) -> Generator[StudyRun, None, None]:
    """Yield each run as it ends. A study has its own process, as one death would break a pool."""
    context = _process_context()
    waiting = deque((task, 1) for task in tasks)
    running: dict[Any, tuple[Any, Task, int]] = {}
    try:
        while waiting or running:
            while waiting and len(running) < workers:
                task, attempt = waiting.popleft()
                receiver, sender = context.Pipe(duplex=False)
                process = context.Process(target=_work, args=(task, threads, sender), daemon=True)
                with sender:
                    process.start()
                running[receiver] = (process, task, attempt)
            for receiver in wait(running):
                process, task, attempt = running.pop(receiver)
                run = _receive(receiver)
                process.join()
                if run:
                    yield run
                elif attempt < ATTEMPTS:
                    waiting.append((task, attempt + 1))
                else:
                    yield died(task)
    finally:
        _stop([process for process, _, _ in running.values()])


def _process_context() -> Any:
    if "forkserver" not in multiprocessing.get_all_start_methods():
        return multiprocessing.get_context("spawn")
    from multiprocessing import forkserver, resource_tracker

    # Imported once in the server, these cost each study's process nothing.
    forkserver.set_forkserver_preload(
        [__name__, "labelsift.pipeline._detect", "labelsift.io._reading"]
    )
    # The server inherits a blocked SIGINT, or Ctrl-C during its imports would print a traceback.
    # The tracker goes first, because starting it unblocks the signal.
    resource_tracker.ensure_running()
    previous = signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])
    try:
        forkserver.ensure_running()
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, previous)
    return multiprocessing.get_context("forkserver")


def _work(task: Task, threads: int, sender: Connection) -> None:
    # Ctrl-C reaches the whole process group. The parent answers it, and stops the workers.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    with exit_on_sigterm(), suppress(BrokenPipeError):
        sender.send(run_task(task, threads))


def _receive(receiver: Any) -> StudyRun | None:
    with receiver, suppress(EOFError, OSError):
        run: StudyRun = receiver.recv()
        return run
    return None


def _stop(processes: list[Any]) -> None:
    for process in processes:
        process.terminate()
    for process in processes:
        process.join(GRACE_SECONDS)
        process.kill()
