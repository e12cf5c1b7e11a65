"""MFMW-outlier and SVM-RFE in plain NumPy, SciPy and scikit-learn: slow, and easy to read.

Labels are +1 and -1. Everything is computed from scratch wherever it is needed.
"""

from dataclasses import dataclass

import numpy as np
from scipy.optimize import linprog
from scipy.stats import rankdata
from sklearn.naive_bayes import GaussianNB
from sklearn.svm import SVC


def snr(x, y):
    up, down = x[y > 0], x[y < 0]
    return (up.mean(0) - down.mean(0)) / (up.std(0, ddof=1) + down.std(0, ddof=1))


def t_statistic(x, y):
    up, down = x[y > 0], x[y < 0]
    error = np.sqrt(up.var(0, ddof=1) / len(up) + down.var(0, ddof=1) / len(down))
    return (up.mean(0) - down.mean(0)) / error


def mann_whitney(x, y):
    """U less its mean, which is exact where the AUC less a half would round differently by side."""
    return rankdata(x, axis=0)[y > 0].sum(0) - (y > 0).sum() * (len(y) + 1) / 2


def l1_svm(x, y, C=1.0):
    """The weights and the objective, with w = u - v and a slack for each sample."""
    n, p = x.shape
    signed = y[:, None] * x
    solution = linprog(
        np.concatenate([np.ones(2 * p), np.full(n, C), [0]]),
        A_ub=-np.hstack([signed, -signed, np.eye(n), y[:, None]]),
        b_ub=-np.ones(n),
        bounds=[(0, None)] * (2 * p + n) + [(None, None)],
        method="highs-ds",
    )
    assert solution.success
    return solution.x[:p] - solution.x[p : 2 * p], solution.fun


def above_largest_gap(weights):
    order = np.argsort(-np.abs(weights), kind="stable")
    return order[: np.argmax(-np.diff(np.abs(weights)[order])) + 1]


def svm_rfe(x, y, tol=1e-3):
    remaining, dropped = np.arange(x.shape[1]), []
    while len(remaining) > 1:
        weights = SVC(kernel="linear", tol=tol).fit(x[:, remaining], y).coef_[0]
        order = remaining[np.argsort(-np.abs(weights), kind="stable")]
        keep = len(order) - max(len(order) // 10, 1)
        remaining, dropped = np.sort(order[:keep]), [*order[keep:], *dropped]
    return [*remaining, *dropped]


@dataclass
class PlainMFMW:
    genes_per_filter: int = 20
    wrappers: tuple = ("weighted-voting", "knn", "svm")
    k: int = 3
    C: float = 1.0
    min_genes: int = 8
    min_strength: float = 0.5
    variant: str = "paper"
    tol: float = 1e-3

    def shortlist(self, x, y):
        scores = [np.abs(score(x, y)) for score in (snr, t_statistic, mann_whitney)]
        lists = [np.argsort(-each, kind="stable")[: self.genes_per_filter] for each in scores]
        return np.unique(lists).tolist()

    def predict(self, wrapper, x, y, new):
        """The label of each new sample, or 0 where weighted voting abstains."""
        if wrapper == "weighted-voting":
            votes = (new - (x[y > 0].mean(0) + x[y < 0].mean(0)) / 2) * snr(x, y)
            strong = np.abs(votes.sum(1)) >= self.min_strength * np.abs(votes).sum(1)
            return np.where(votes.sum(1) >= 0, 1, -1) * strong
        if wrapper == "knn":
            distances = ((new[:, None] - x[None]) ** 2).sum(2)
            if new is x:
                np.fill_diagonal(distances, np.inf)
            return np.sign(y[np.argsort(distances, axis=1, kind="stable")[:, : self.k]].sum(1))
        model = SVC(kernel="linear", C=self.C, tol=self.tol) if wrapper == "svm" else GaussianNB()
        return model.fit(x, y).predict(new)

    def votes(self, x, y, new, truth):
        """Wrappers x samples: 1 for right, -1 for wrong and 0 for neither."""
        return np.array([self.predict(each, x, y, new) * truth for each in self.wrappers])

    def counts(self, x, y):
        """The samples that are wrong or undecided, and those that are wrong."""
        votes = self.votes(x, y, x, y)
        return (votes != 1).any(0).sum(), (votes == -1).all(0).sum()

    def select(self, x, y):
        candidates, chosen, present = self.shortlist(x, y), [], (np.inf, 0)
        if self.variant == "union":
            return candidates
        while candidates and present > (0, 0):
            counts = {gene: self.counts(x[:, [*chosen, gene]], y) for gene in candidates}
            best = min(counts.values())
            if best >= present:
                break
            tied = [gene for gene in candidates if counts[gene] == best]
            if len(tied) > 1:
                tied = [tied[i] for i in above_largest_gap(l1_svm(x[:, tied], y, self.C)[0])]
            chosen += tied
            candidates = [gene for gene in candidates if gene not in tied]
            if len(chosen) >= self.min_genes:
                present = self.counts(x[:, chosen], y)
        return chosen

    def fold(self, x, y, sample):
        """The genes chosen without the sample, and the wrappers' votes on it."""
        rest, labels = np.delete(x, sample, axis=0), np.delete(y, sample)
        genes = self.select(rest, labels)
        votes = self.votes(rest[:, genes], labels, x[[sample]][:, genes], y[sample])
        return genes, votes[:, 0].tolist()

    def remove_outliers(self, x, y):
        """For each pass, the fold of each sample that was still in."""
        kept, passes = np.arange(len(y)), []
        while True:
            folds = {sample: self.fold(x[kept], y[kept], i) for i, sample in enumerate(kept)}
            passes.append(folds)
            kept = np.array([sample for sample in kept if max(folds[sample][1]) >= 0], int)
            if len(kept) == len(folds) or min((y[kept] > 0).sum(), (y[kept] < 0).sum()) < 2:
                return passes
