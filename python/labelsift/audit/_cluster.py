"""Running tasks on a Dask cluster."""

from collections.abc import Callable, Generator, Sequence
from typing import Any

from labelsift._errors import InputError
from labelsift.audit._task import StudyRun, Task, died
from labelsift.audit._workers import run_locally
from labelsift.io._source import optional

CONNECT_SECONDS = 10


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
