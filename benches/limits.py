"""Runs each of the papers' methods once at its limit on samples, on generated counts.

    python benches/limits.py [--share SHARE] [NAME ...]

It prints a table, and exits with status 1 if a run took over an hour. Leave the machine idle.
"""

import argparse
import sys
import timeit
from functools import partial

from harness import duration
from papers_common import prepared

import labelsift as ls
from labelsift import _core, metrics, svm, synthetic

GENES = 20_000
#: Weak, so that most samples are support vectors and few genes stand out.
SIGNAL = 0.3
THREADS = 2
HOUR = 3600


def detector(method):
    return method.max_samples, partial(ls.detect, method=method), False


#: The limit, the call, and whether the call needs its values prepared.
RUNS = {
    "loo": detector(ls.LOO()),
    "svm.fit": (svm.MAX_SAMPLES, svm.fit, True),
    "svm_rfe": (metrics._RFE_MAX_SAMPLES, metrics.svm_rfe, True),
    "cl-stability": detector(ls.CLStability()),
    "cl-stability-knn": detector(ls.CLStability(classifier="knn")),
    "looe-sensitivity": detector(ls.LOOESensitivity()),
    "furey": detector(ls.Furey()),
    "mfmw-outlier": detector(ls.MFMWOutlier()),
    "linfa": (_core.LINFA_MAX_SAMPLES, partial(ls.loopc, engine="linfa"), True),
}


def seconds_for(samples, call, needs_preparing):
    made = synthetic.realistic(samples, GENES, signal=SIGNAL, flips=samples // 30)
    values = prepared(made.values, "gene-scaled")[0] if needs_preparing else made.values
    return timeit.timeit(partial(call, values, made.labels, n_jobs=THREADS), number=1)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", metavar="NAME", help=f"any of {', '.join(RUNS)}")
    parser.add_argument("--share", type=float, default=1, help="of each limit, for a shorter run")
    options = parser.parse_args()
    if unknown := set(options.names) - set(RUNS):
        parser.error(f"there is no run {', '.join(sorted(unknown))}")
    print("| method | samples | time |\n|---|---|---|")
    longest = 0
    for name in options.names or RUNS:
        limit, *run = RUNS[name]
        samples = round(options.share * limit)
        seconds = seconds_for(samples, *run)
        print(f"| `{name}` | {samples:,} | {duration(seconds)} |", flush=True)
        longest = max(longest, seconds)
    sys.exit(int(longest > HOUR))


if __name__ == "__main__":
    main()
