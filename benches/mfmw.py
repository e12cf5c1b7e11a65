"""MFMW-outlier, its filters, the L1-norm SVM and SVM-RFE, beside NumPy, SciPy and scikit-learn."""

import sys
from functools import partial
from pathlib import Path

import numpy as np
from harness import DATA, Row, best_time, main
from papers_common import prepared, study
from scipy.stats import rankdata, ttest_ind

from labelsift import metrics, mfmw, synthetic

sys.path.append(str(Path(__file__).resolve().parents[1] / "tests"))
import mfmw_reference as plain

TIMED_FOLDS = 3
"""Folds of the plain version that are timed, evenly spaced, and scaled up to all folds."""
BY_PRODUCTS = "NumPy matrix products"


def load(name, preparation):
    """A public study, or (samples, genes) of generated counts, as a detector would see it."""
    if name == "leung":
        made = synthetic.leung()
        return "synthetic, 30 x 10,000", made.values, made.labels
    if isinstance(name, tuple):
        source, name = synthetic.realistic(*name, signal=0.3, flips=name[0] // 30), "synthetic"
    else:
        source = study(name)
    x, labels = prepared(source.values, preparation)[0], np.asarray(source.labels)
    return f"{name}, {len(x):,} x {x.shape[1]:,}", x, np.where(labels == labels[0], 1, -1)


def compare(job, case, ours, peer, peer_seconds):
    seconds, note = best_time(ours, repeats=30, budget=0.5), ""
    if seconds < 2:
        alone = best_time(partial(ours, n_jobs=1), repeats=30, budget=0.5)
        note = f"{peer_seconds / alone:,.1f} times on one thread"
    return Row(job, case, seconds, peer, peer_seconds, note)


def whole_method(case, x, y):
    """The plain version takes the passes that ours takes, each at its mean time for a fold."""
    passes = mfmw.remove_outliers(x, y).passes
    folds = [(each.samples, i) for each in passes for i in range(len(each.samples))]
    seconds = 0
    for part in range(TIMED_FOLDS):
        kept, sample = folds[(2 * part + 1) * len(folds) // (2 * TIMED_FOLDS)]
        seconds += best_time(partial(plain.PlainMFMW().fold, x[kept], y[kept], sample), repeats=1)
    estimate = seconds / TIMED_FOLDS * len(folds)
    peer = f"NumPy and scikit-learn, {TIMED_FOLDS} of {len(folds)} folds scaled up"
    return compare("MFMW-outlier", case, partial(mfmw.remove_outliers, x, y), peer, estimate)


def by_products(spread, x, y):
    """Moments from two matrix products: the quickest form, though it loses digits to an offset."""
    members = np.array([y > 0, y < 0], float)
    n = members.sum(axis=1, keepdims=True)
    means = members @ x / n
    variances = (members @ (x * x) - n * means**2) / (n - 1)
    return (means[0] - means[1]) / spread(variances, n)


def auc_by_pairs(x, y):
    down = x[y < 0]
    lead = sum(
        (row > down).sum(0, np.int16) - (row < down).sum(0, np.int16) + 0.0 for row in x[y > 0]
    )
    return 0.5 + lead / (2 * len(down) * (y > 0).sum())


def auc_by_ranks(x, y):
    up, down = (y > 0).sum(), (y < 0).sum()
    return (rankdata(x.T.copy(), axis=1) @ (y > 0) - up * (up + 1) / 2) / (up * down)


def welch(x, y):
    return ttest_ind(x[y > 0], x[y < 0], equal_var=False).statistic


SNR_BY_PRODUCTS = partial(by_products, lambda v, n: np.sqrt(v).sum(0))
T_BY_PRODUCTS = partial(by_products, lambda v, n: np.sqrt((v / n).sum(0)))
FILTER_PEERS = [
    (mfmw.snr, {"NumPy mean and std": plain.snr, BY_PRODUCTS: SNR_BY_PRODUCTS}),
    (mfmw.t_statistic, {"SciPy ttest_ind": welch, BY_PRODUCTS: T_BY_PRODUCTS}),
    (mfmw.auc, {"SciPy rankdata": auc_by_ranks, "NumPy pair counts": auc_by_pairs}),
]


def filters(case, x, y):
    """Where there are several forms, the quickest on a slice of the genes is the peer."""
    some = np.ascontiguousarray(x[:, :1000])
    for ours, peers in FILTER_PEERS:
        name = min(peers, key=lambda name: best_time(partial(peers[name], some, y), budget=0.1))
        np.testing.assert_allclose(peers[name](some, y), ours(some, y), atol=1e-8)
        seconds = best_time(partial(peers[name], x, y), repeats=30, budget=0.5)
        yield compare(f"{ours.__name__} filter", case, partial(ours, x, y), name, seconds)


def l1_svm(case, x, y):
    peer_seconds = best_time(partial(plain.l1_svm, x, y), budget=1)
    ours = best_time(partial(mfmw.l1_svm, x, y))
    return Row("L1-norm SVM", case, ours, "SciPy linprog (HiGHS)", peer_seconds, "one thread")


def svm_rfe(case, x, y):
    peer_seconds = best_time(partial(plain.svm_rfe, x, y), budget=1)
    ours = partial(metrics.svm_rfe, x, y)
    return compare("SVM-RFE", case, ours, "scikit-learn SVC in a loop", peer_seconds)


def run(quick):
    public = DATA.is_dir()

    def cases(small, large, preparation="sample-scaled"):
        names = small if quick else small + large
        names = [each for each in names if public or each == "leung" or isinstance(each, tuple)]
        return (load(name, preparation) for name in names)

    rows = [whole_method(*case) for case in cases(["colon", "leung"], [(300, 2000)])]
    for case in cases(["colon"], [(900, 20_000)]):
        rows += filters(*case)
    rows += [l1_svm(*case) for case in cases(["colon"], ["leung"])]
    return rows + [svm_rfe(*case) for case in cases(["colon"], [(200, 20_000)], "gene-scaled")]


if __name__ == "__main__":
    main(run)
