"""Whole calls that start from the 16-bit Gram matrix, beside the least cost of the exact one.

The exact side leaves out the weights of a fit, and all of k-NN but its products. It is the CPU time
of one thread. The 16-bit product needs unsafe code, and must gain a fifth to be worth that.
"""

import time
import timeit
from functools import partial

import numpy as np

import labelsift as ls
from labelsift import _core, svm, synthetic
from labelsift.runtime._threads import Runtime

#: Samples, genes and repeats.
SHAPES = [(62, 2000, 30), (72, 7129, 20), (230, 20_000, 5), (1000, 20_000, 2)]
ONE_THREAD = Runtime(1)


def exact_fit(x, signs):
    return _core.svm_decisions(_core.centred_gram(x, ONE_THREAD), signs, 1.0, ONE_THREAD)


def main():
    print("| call | input | 16-bit, ms | exact at least, ms | gain |\n" + "|---" * 5 + "|")
    for samples, genes, repeats in SHAPES:
        made = synthetic.realistic(samples, genes, signal=0.5, flips=samples // 30)
        logs, signs = np.log2(made.values + 1.0, dtype=float), 2.0 * made.labels - 1
        x = (logs - logs.mean(axis=0)) / (logs.std(axis=0) + 1e-9)
        calls = {
            "svm.fit": (partial(svm.fit, x, signs, n_jobs=1), partial(exact_fit, x, signs)),
            "loopc by k-NN": (
                partial(ls.loopc, x, signs, classifier="knn", n_jobs=1),
                partial(_core.centred_gram, x, ONE_THREAD),
            ),
        }
        for name, pair in calls.items():
            timers = (timeit.Timer(call, timer=time.process_time) for call in pair)
            coarse, exact = (1000 * min(timer.repeat(repeats, 1)) for timer in timers)
            gain = 1 - coarse / exact
            print(f"| {name} | {samples} x {genes} | {coarse:.1f} | {exact:.1f} | {gain:.0%} |")


if __name__ == "__main__":
    main()
