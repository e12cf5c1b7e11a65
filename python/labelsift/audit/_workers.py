"""Running tasks, here or on a Dask cluster, in processes that can die at no cost to their caller.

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

from labelsift._errors import InputError
from labelsift.audit._task import StudyRun, Task, died, run_task
from labelsift.io._source import optional
from labelsift.runtime._threads import cores
from labelsift.runtime._writing import exit_on_sigterm

#: A process that dies may have been another study's victim, as when memory runs out.
ATTEMPTS = 2
#: How long a stopped process gets to remove its half-written files.
GRACE_SECONDS = 1.0
#: Seconds between two looks at whether the studies are still wanted.
POLL_SECONDS = 0.2
#: Ctrl-C reaches the whole process group. Only the caller answers it, even during the imports.
_PROGRAM = f"from signal import *; signal(SIGINT, SIG_IGN); import {__name__} as it; it.serve()"
CONNECT_SECONDS = 10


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


def run_on_dask(
    tasks: Sequence[Task], address: str, threads: int, warn: Callable[[str], None]
) -> Generator[StudyRun, None, None]:
    """Yield each run as it ends. Closing the generator stops the studies that are under way."""
    distributed = optional("distributed", "--scheduler")
    try:
        client = distributed.Client(address, timeout=CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(f"cannot reach a Dask scheduler at {address}: {error}") from None
    with client:
        if not client.nthreads():
            warn("The cluster has no worker yet; waiting for one.")
        # A container that runs out of memory can die whole. The scheduler counts that against
        # every study on its worker, so only one that also fails alone is to blame.
        for task in (yield from _run_together(client, tasks, threads)):
            if (yield from _run_together(client, [task], threads)):
                yield died(task)


def _run_together(
    client: Any, tasks: Sequence[Task], threads: int
) -> Generator[StudyRun, None, list[Task]]:
    """Yield each run as it ends, and return the tasks whose workers kept dying."""
    from distributed import KilledWorker, as_completed

    futures = {client.submit(_work, task, threads, pure=False): task for task in tasks}
    given_up = []
    for future in as_completed(futures, loop=client.loop):  # type: ignore[no-untyped-call]
        try:
            yield future.result()
        except KilledWorker:
            given_up.append(futures[future])
        except Exception as error:
            yield StudyRun(futures[future].name, "failed", f"the cluster reported {error!r}")
    return given_up


def _work(task: Task, threads: int) -> StudyRun | None:
    """Dask cannot stop a task's thread. It only marks the task once its client has gone."""
    from distributed import get_worker

    worker = get_worker()
    state = worker.state.tasks[worker.get_current_task()]
    runs = list(run_locally([task], 1, threads, lambda: state.state != "cancelled"))
    return runs[0] if runs else None
