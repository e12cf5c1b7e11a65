"""`detect` under threads, fork, interruption, memory caps and hostile values."""

import multiprocessing
import os
import pickle
import signal
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from types import SimpleNamespace

import joblib
import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from studies import log_study

import labelsift as ls
from labelsift.detectors import METHODS
from labelsift.runtime import _progress as progress

on_linux = pytest.mark.skipif(sys.platform != "linux", reason="uses fork, signals or ulimit")
VERDICTS = {"mislabelled", "ambiguous", "outlier", "ok", "unassessed"}


def table_of(n_jobs=2):
    x, y = log_study(70)
    y[3] = "a"
    return ls.detect(x, y, subject=np.arange(70) // 2, n_jobs=n_jobs).table


def test_python_threads_and_the_thread_count_change_nothing():
    with ThreadPoolExecutor(4) as pool:
        first, *others = pool.map(table_of, [1, 2, 2, None])
    assert all(first.equals(each) for each in others)


@on_linux
@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_works_after_fork():
    expected = table_of()
    with multiprocessing.get_context("fork").Pool(1) as pool:
        assert pool.apply_async(table_of).get(timeout=60).equals(expected)


def test_works_under_joblib_and_results_pickle():
    x, y = log_study()
    results = joblib.Parallel(2)(joblib.delayed(ls.detect)(x, y) for _ in range(2))
    again = pickle.loads(pickle.dumps(results[0]))
    pd.testing.assert_frame_equal(again.table, ls.detect(x, y).table)


@on_linux
def test_ctrl_c_stops_the_search_for_neighbours():
    x = np.random.default_rng(0).standard_normal((100_000, 100), dtype=np.float32)
    timer = threading.Timer(0.5, os.kill, [os.getpid(), signal.SIGINT])
    start = time.process_time()
    timer.start()
    with pytest.raises(KeyboardInterrupt):
        ls.detect(x, np.arange(len(x)) % 2, n_jobs=1)
    assert time.process_time() - start < 2  # the whole search takes ten times that


@pytest.mark.parametrize("method", METHODS)
def test_too_many_samples_are_refused_with_advice(method):
    x = np.broadcast_to(np.float32(1), (1_100_000, 2))
    with pytest.raises(ls.InputError, match=r"takes at most .* transpose it"):
        ls.detect(x, np.arange(len(x)) % 2, method=method)


@on_linux
def test_a_memory_cap_gives_a_refusal_and_small_jobs_still_run():
    script = """
import resource, numpy as np, psutil, labelsift as ls
from scipy import sparse
rng, y = np.random.default_rng(0), np.arange(8000) % 2
cells = rng.integers(8000, size=400_000), rng.integers(20_000, size=400_000)
x = sparse.csr_array((np.ones(400_000), cells))
ls.detect
resource.setrlimit(resource.RLIMIT_AS, (psutil.Process().memory_info().vms + 400_000_000, -1))
print(len(ls.detect(rng.normal(size=(20, 500)), y[:20], n_jobs=2).table))
try:
    ls.detect(x, y, n_jobs=2)
except ls.InputError as error:
    print(error)
"""
    done = subprocess.run(
        [sys.executable, "-c", script], capture_output=True, text=True, check=True
    )
    assert done.stdout.startswith("20\n")
    assert "give the job more memory" in done.stdout


def test_a_failed_allocation_becomes_an_input_error():
    class Greedy(ls.LOO):
        def assess(self, problem, runtime):
            return np.empty(2**60, dtype=np.uint8)

    with pytest.raises(ls.InputError, match="ran out of memory"):
        ls.detect(*log_study(), method=Greedy())


@pytest.mark.parametrize(
    ("show", "terminal", "patience", "shown"),
    [
        (True, True, 0, True),
        (True, False, 0, True),
        (None, True, 0, True),
        (None, False, 0, False),
        (False, True, 0, False),
        (True, True, 60, False),
    ],
)
def test_progress_shows_only_when_wanted_and_slow(
    capsys, monkeypatch, show, terminal, patience, shown
):
    monkeypatch.setattr(progress, "PATIENCE", patience)
    monkeypatch.setattr(sys.stderr, "isatty", lambda: terminal)
    with progress.Progress(show) as bar:
        if report := bar.stage("Normalising").on_progress:
            report(1, 4)
    captured = capsys.readouterr()
    assert (captured.out, "25%" in captured.err) == ("", shown)


def test_the_bar_tells_the_time_left_and_is_wiped_at_the_end(capsys, monkeypatch):
    monkeypatch.setattr(progress, "time", SimpleNamespace(monotonic=iter([0, 0, 30]).__next__))
    monkeypatch.setattr(sys.stderr, "isatty", lambda: True)
    monkeypatch.setenv("COLUMNS", "80")
    with progress.Progress(None) as bar:
        for done in (0, 1):
            bar.stage("LOOPC").on_progress(done, 4)
    line = "LOOPC: 25% [#####               ] 0:01:30 left"
    assert capsys.readouterr().err == f"\r{line}\r\r{' ' * len(line)}\r"


@pytest.mark.parametrize("method", METHODS)
def test_any_input_gives_verdicts_or_an_input_error(method):
    accepted = []

    @given(
        seed=st.integers(0, 2**32),
        shape=st.tuples(st.integers(2, 14), st.sampled_from([1, 3, 12, 60])),
        odd=st.lists(st.sampled_from([0, 1, -1, np.nan, 1e-300, 1e-30, 1e30, 1e300]), max_size=2),
        odd_share=st.sampled_from([0.02, 0.5, 1]),
        design=st.sets(st.sampled_from(["batch", "subject", "sex"])),
    )
    def run(seed, shape, odd, odd_share, design):
        rng = np.random.default_rng(seed)
        x = rng.lognormal(rng.integers(6), 1, shape).round(rng.integers(3))
        if odd:
            x = np.where(rng.random(shape) < odd_share, rng.choice(odd, shape), x)
        x = pd.DataFrame(x[rng.integers(shape[0], size=shape[0])] if seed % 3 == 0 else x)
        y, *columns = rng.choice(np.array(["F", "M", "F", "M", "x", None]), (4, shape[0]))
        options = dict(zip(sorted(design), columns, strict=False))
        with suppress(ls.InputError):
            accepted.append(
                ls.detect(x.rename(columns={0: "XIST", 1: "UTY"}), y, method=method, **options)
            )

    run()
    assert len(accepted) >= 10
    for result in accepted:
        assert set(result.table["verdict"]) <= VERDICTS
        assert result.status in result.summary()
