"""Where tasks run: in local processes, or on a Dask cluster. Both outlive a dead worker."""

import multiprocessing
import signal
from collections import deque
from collections.abc import Callable, Generator, Sequence
from contextlib import suppress
from multiprocessing.connection import Connection, wait
from typing import Any

from labelsift._errors import InputError
from labelsift.audit._task import StudyRun, Task, run_task
from labelsift.io._source import optional
from labelsift.runtime._signals import exit_on_sigterm

#: A process that dies may have been another study's victim, as when memory runs out.
ATTEMPTS = 2
#: How long a stopped worker gets to remove its half-written files.
GRACE_SECONDS = 1.0
CONNECT_SECONDS = 10


def run_locally(
    tasks: Sequence[Task], workers: int, threads: int
) -> Generator[StudyRun, None, None]:
    """Runs as they come. Each study has its own process, as one death would break a pool."""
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
                    yield _died(task)
    finally:
        _stop([process for process, _, _ in running.values()])


def run_on_dask(
    tasks: Sequence[Task], address: str, threads: int, warn: Callable[[str], None]
) -> Generator[StudyRun, None, None]:
    """Runs as they come. The scheduler itself moves a dead worker's studies to another."""
    distributed = optional("distributed", "--scheduler")
    try:
        client = distributed.Client(address, timeout=CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(f"cannot reach a Dask scheduler at {address}: {error}") from None
    with client:
        if not client.nthreads():
            warn("The cluster has no worker yet; waiting for one.")
        futures = {client.submit(run_task, task, threads, pure=False): task for task in tasks}
        for future in distributed.as_completed(futures, loop=client.loop):
            try:
                yield future.result()
            except distributed.KilledWorker:
                yield _died(futures[future])
            except Exception as error:
                yield StudyRun(futures[future].name, "failed", f"the cluster reported {error!r}")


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


def _died(task: Task) -> StudyRun:
    return StudyRun(task.name, "failed", "its worker died repeatedly, perhaps for lack of memory")
