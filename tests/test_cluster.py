"""An audit on a Dask cluster whose workers have several threads."""

import os
import signal
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

import psutil
import pytest
from click.testing import CliRunner
from dying_detector import Dying, KillingItsWorker, Waiting

from labelsift.audit._tables import read_manifest
from labelsift.audit._workers import run_on_dask
from labelsift.cli import main
from labelsift.cli._demo_study import demo_files, demo_study

distributed = pytest.importorskip("distributed")

STUDY = "expression.tsv,samples.tsv,condition"
#: Only so that a fault ends the test.
PATIENCE_SECONDS = 120


@pytest.fixture(autouse=True)
def _in_a_folder_with_a_manifest(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name, content in demo_files(demo_study()).items():
        Path(name).write_bytes(content)
    Path("manifest.csv").write_text(f"study,expression,samples,label\none,{STUDY}\ntwo,{STUDY}\n")


@contextmanager
def one_worker(allowed_failures=3):
    scheduler = {"dashboard": False, "dashboard_address": "127.0.0.1:0"}
    with distributed.LocalCluster(
        host="127.0.0.1",
        n_workers=1,
        threads_per_worker=2,
        dashboard_address=None,
        scheduler_kwargs=scheduler | {"allowed_failures": allowed_failures},
        local_directory=Path.cwd(),
        silence_logs=100,
    ) as cluster:
        yield cluster


def audit(cluster, *methods):
    tasks = read_manifest(Path("manifest.csv"), Path("out"), {}, print)
    tasks = [
        replace(task, options={"method": each}) for task, each in zip(tasks, methods, strict=True)
    ]
    return {run.study: run for run in run_on_dask(tasks, cluster.scheduler_address, 1, print)}


def wait_until(condition):
    deadline = time.monotonic() + PATIENCE_SECONDS
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.05)


def both_studies_under_way():
    wait_until(lambda: len(list(Path().glob("*.pid"))) == 2)
    return [psutil.Process(int(path.stem)) for path in Path().glob("*.pid")]


def has_ended(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def test_a_study_that_dies_costs_neither_the_worker_nor_its_neighbour():
    with one_worker() as cluster:
        worker = cluster.workers[0].pid
        runs = audit(cluster, Dying(), "posterior")
        assert cluster.workers[0].pid == worker
    assert "died repeatedly" in runs["one"].message
    assert runs["two"].suspects == ["S05", "S06"]


def test_only_the_study_that_kills_the_whole_worker_is_blamed(tmp_path):
    marker = str(tmp_path / "killing")
    with one_worker(allowed_failures=0) as cluster:
        sound = Waiting(folder=str(tmp_path), until=marker)
        runs = audit(cluster, KillingItsWorker(marker=marker), sound)
    assert "died repeatedly" in runs["one"].message
    assert runs["two"].suspects == ["S05", "S06"]


def test_the_studies_of_a_killed_worker_stop_there_and_finish_on_the_next(tmp_path):
    method = Waiting(folder=str(tmp_path), until=str(tmp_path / "go"))
    with one_worker() as cluster, ThreadPoolExecutor(1) as pool:
        runs = pool.submit(audit, cluster, method, method)
        try:
            studies = both_studies_under_way()
            os.kill(cluster.workers[0].pid, signal.SIGKILL)
            wait_until(lambda: all(map(has_ended, studies)))
        finally:
            Path("go").touch()
        assert [run.status for run in runs.result().values()] == ["checked", "checked"]


def test_ctrl_c_stops_the_studies_on_the_workers(tmp_path, monkeypatch):
    def interrupt():
        try:
            return both_studies_under_way()
        finally:
            os.kill(os.getpid(), signal.SIGINT)

    endless = Waiting(folder=str(tmp_path), until=str(tmp_path / "never"))
    monkeypatch.setattr(sys.modules["labelsift.cli._audit"], "configured", lambda *_: endless)
    with one_worker() as cluster, ThreadPoolExecutor(1) as pool:
        studies = pool.submit(interrupt)
        line = f"audit manifest.csv --out out --scheduler {cluster.scheduler_address}"
        assert CliRunner().invoke(main, line.split()).exit_code == 130
        wait_until(lambda: all(map(has_ended, studies.result())))
        assert not Path("out").exists()
        runs = audit(cluster, "posterior", "posterior")
    assert [run.status for run in runs.values()] == ["checked", "checked"]
