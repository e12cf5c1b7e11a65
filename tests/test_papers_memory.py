"""The memory estimates of the papers' methods, beside the peaks that they really reach."""

import json
import os
import subprocess
import sys
from contextlib import suppress
from functools import partial
from pathlib import Path
from unittest import mock

import numpy as np
import pytest
from test_malossini import problem_of

import labelsift as ls
from labelsift import metrics, mfmw, svm
from labelsift.runtime import _memory
from labelsift.runtime._threads import Runtime

THREADS = 2
PLAIN_FUREY = ls.Furey(diagonal_factors=(0,))


def detector(method, x, y):
    with mock.patch(f"{method.working_bytes.__module__}.cores", return_value=THREADS):
        _memory.require_memory(method.working_bytes(*x.shape), method.name)
    # These count the steps of a leave-one-out first.
    skipped = len(x) * (method in (ls.CLStability(), PLAIN_FUREY))

    def listen(done, total):
        """Every fold or row takes what the first ones do."""
        if done >= skipped + 4 * THREADS:
            raise KeyboardInterrupt

    with suppress(KeyboardInterrupt):
        method.assess(problem_of(x, y), Runtime(THREADS, listen))


def threaded(function, **settings):
    return partial(function, n_jobs=THREADS, **settings)


#: A call on values and labels, with the samples and genes that it is given.
CASES = {
    "cl-stability": (partial(detector, ls.CLStability()), 1300, 1500),
    "cl-stability, few genes": (partial(detector, ls.CLStability()), 1500, 20),
    "cl-stability by k-NN": (partial(detector, ls.CLStability(classifier="knn")), 2000, 600),
    "cl-stability by k-NN, few genes": (
        partial(detector, ls.CLStability(classifier="knn")),
        4000,
        20,
    ),
    "looe-sensitivity": (partial(detector, ls.LOOESensitivity()), 800, 3000),
    "loo": (partial(detector, ls.LOO()), 1300, 1500),
    "loo, few genes": (partial(detector, ls.LOO()), 1500, 20),
    "furey": (partial(detector, PLAIN_FUREY), 800, 3000),
    "mfmw-outlier": (partial(detector, ls.MFMWOutlier()), 1000, 2000),
    "mfmw-outlier, many genes": (partial(detector, ls.MFMWOutlier()), 40, 150_000),
    "mfmw-outlier, union": (partial(detector, ls.MFMWOutlier(variant="union")), 1500, 500),
    "loopc by k-NN": (threaded(ls.loopc, classifier="knn"), 2000, 20),
    "svm.fit": (threaded(svm.fit), 1500, 1000),
    "svm.leave_one_out": (threaded(svm.leave_one_out), 1500, 100),
    "svm_rfe": (threaded(metrics.svm_rfe), 200, 15_000),
    "select_genes": (threaded(mfmw.select_genes), 900, 500),
    "decision_values": (lambda x, y: mfmw.decision_values(x, y, x, n_jobs=THREADS), 1000, 1500),
    "l1_svm": (partial(mfmw.l1_svm, C=1e-3), 300, 8000),
}


def resident(field):
    lines = Path("/proc/self/status").read_text().splitlines()
    return next(1024 * int(line.split()[1]) for line in lines if line.startswith(field))


def measure(call, samples, genes):
    """The most memory that the call asks for in advance, and the most that it then takes."""
    y = np.arange(samples) % 2
    x = np.random.default_rng(0).standard_normal((samples, genes))
    x[:, :20] += y[:, None]
    with mock.patch.object(_memory, "require_memory") as asked:
        # The first call loads code and leaves buffers that the libraries keep.
        call(x[:60, :600], y[:60])
        Path("/proc/self/clear_refs").write_text("5")
        before = resident("VmRSS")
        call(x, y)
    return asked.call_args.args[0], resident("VmHWM") - before


@pytest.mark.skipif(sys.platform != "linux", reason="reads the peak from /proc")
def test_every_estimate_is_within_a_factor_of_two_of_the_peak():
    # With a fixed threshold, the C allocator gives back what one case has freed before the next.
    environment = os.environ | {"MALLOC_MMAP_THRESHOLD_": "65536"}
    done = subprocess.run(
        [sys.executable, __file__], env=environment, stdout=subprocess.PIPE, check=True
    )
    ratios = {name: asked / peak for name, (asked, peak) in json.loads(done.stdout).items()}
    assert ratios.keys() == CASES.keys()
    assert {name: ratio for name, ratio in ratios.items() if not 0.5 < ratio < 2} == {}


if __name__ == "__main__":
    print(json.dumps({name: measure(*case) for name, case in CASES.items()}))
