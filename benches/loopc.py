"""The LOOPC matrix, the SVM and the leave-one-out baselines, beside scikit-learn.

The LOOPC peer is ``SVC(kernel="precomputed")`` on one core, with its default tolerance. It fits
once for each flipped label, and again for each support vector of that fit; every other entry is
free. Its time is estimated from sampled rows and entries. Both sides pay for the Gram matrix.
"""

from collections.abc import Iterator

import numpy as np
from harness import DATA, Row, best_time, main
from sklearn.neighbors import NearestNeighbors
from sklearn.svm import SVC

import labelsift as ls
from labelsift import _core, svm
from labelsift.runtime._threads import Runtime

PEER = "SVC, support vectors only"
SAMPLED_ROWS = 8
SAMPLED_ENTRIES = 3
MOST_FUREY_SAMPLES = 500  # keeps the whole run short


def gene_scaled(x):
    x = x[:, x.std(axis=0) > 0]
    return np.ascontiguousarray((x - x.mean(axis=0)) / x.std(axis=0))


def public(name):
    folder = DATA / name
    study = ls.read_study(folder / "expression.tsv.gz", folder / "samples.tsv", label="label")
    signs = np.where(study.labels == study.labels.iloc[0], 1, -1)
    return gene_scaled(study.expression.to_numpy(np.float64)), signs


def synthetic(samples, genes, *, informative, shift, factors=0, seed=0):
    """Two classes, with 3 % of wrong labels. Factors hold nine tenths of the variance."""
    rng = np.random.default_rng(seed)
    signs = rng.choice([-1, 1], samples)
    x = rng.standard_normal((samples, genes))
    x[:, :informative] += shift * signs[:, None]
    if factors:
        scores = rng.standard_normal((samples, factors))
        scores[:, 0] += signs
        x += 3 / np.sqrt(factors) * scores @ rng.standard_normal((factors, genes))
    return gene_scaled(x), np.where(rng.random(samples) < 0.03, -signs, signs)


def few_support_vectors(samples, genes=20_000, factors=30):
    """Nearly pure low rank with separated classes: the cheapest kind of study for the peer."""
    rng = np.random.default_rng(0)
    signs = rng.choice([-1, 1], samples)
    scores = rng.standard_normal((samples, factors))
    scores[:, 0] += 2 * signs
    x = scores @ rng.standard_normal((factors, genes)) + 0.3 * rng.standard_normal((samples, genes))
    return gene_scaled(x), signs


def cases(quick) -> Iterator[tuple[str, np.ndarray, np.ndarray]]:
    if DATA.is_dir():
        yield "colon", *public("colon")
    yield "overlapping classes", *synthetic(200, 20, informative=20, shift=0.15)
    if not quick:
        yield "few support vectors", *few_support_vectors(500)
        yield "low rank", *synthetic(1000, 20_000, informative=200, shift=0.3, factors=20)


def refit(kernel, signs, j):
    rest = np.flatnonzero(np.arange(len(signs)) != j)
    model = SVC(kernel="precomputed").fit(kernel[np.ix_(rest, rest)], signs[rest])
    return model.predict(kernel[j, rest][None])[0]


def sampled_refits(kernel, signs, rng):
    """Estimated seconds for a fit and a refit for each support vector, and the refits sampled."""
    model = SVC(kernel="precomputed")
    fit_seconds = best_time(lambda: model.fit(kernel, signs), repeats=1)
    support = model.support_
    predictions, seconds = {}, []
    for j in rng.choice(support, SAMPLED_ENTRIES, replace=False):
        # The best of two, as other work on the machine must not slow the peer down.
        seconds.append(
            best_time(lambda j=j: predictions.update({j: refit(kernel, signs, j)}), repeats=2)
        )
    return fit_seconds + len(support) * np.mean(seconds), predictions


def peer_loopc(kernel, signs):
    """Estimated seconds for all rows, and the entries that were sampled."""
    rng, seconds, entries = np.random.default_rng(0), [], {}
    for i in rng.choice(len(signs), SAMPLED_ROWS, replace=False):
        flipped = np.where(np.arange(len(signs)) == i, -signs, signs)
        row_seconds, predictions = sampled_refits(kernel, flipped, rng)
        seconds.append(row_seconds)
        entries |= {(i, j): label for j, label in predictions.items()}
    return len(signs) * np.mean(seconds), entries


def peer_knn(x, signs, k=3):
    """Neighbours found once, and the votes by array operations."""
    near = NearestNeighbors(n_neighbors=k, algorithm="brute").fit(x).kneighbors()[1]
    votes = np.tile(signs[near].sum(axis=1), (len(x), 1))
    votes[near, np.arange(len(x))[:, None]] -= 2 * signs[near]
    return np.sign(votes)


def peer_furey(x, signs, factors, top_genes, j):
    """One fold on the top genes, with its own ranking and Gram matrix."""
    rest = np.arange(len(x)) != j
    high, low = x[rest & (signs > 0)], x[rest & (signs < 0)]
    snr = np.abs(high.mean(0) - low.mean(0)) / (high.std(0, ddof=1) + low.std(0, ddof=1))
    top = x[:, np.argpartition(-snr, top_genes)[:top_genes]]
    kernel = top @ top.T
    unit = kernel.diagonal().mean() * np.eye(len(x))
    return [refit(kernel + factor * unit, signs, j) for factor in factors]


def compare_furey(name, x, signs) -> Row:
    settings = ls.Furey()
    factors, top_genes = list(settings.diagonal_factors), min(settings.top_genes, x.shape[1] // 2)
    ours = best_time(lambda: _core.furey(x, 1.0 * signs, 1.0, factors, top_genes, Runtime()))
    fold = best_time(lambda: peer_furey(x, signs, factors, top_genes, 0), repeats=3)
    note = "the peer does only the runs on the top genes"
    return Row("Furey", describe(name, x), ours, "NumPy and SVC", len(x) * fold, note)


def describe(name, x):
    return f"{name}, {x.shape[0]:,} x {x.shape[1]:,}"


def compare(name, x, signs) -> Iterator[Row]:
    case = describe(name, x)
    gram_seconds, kernel = best_time(lambda: x @ x.T, budget=0.5), x @ x.T
    seconds, entries = peer_loopc(kernel, signs)
    ours = best_time(lambda: ls.loopc(x, signs), repeats=30, budget=1.0)
    matrix = ls.loopc(x, signs)
    same = sum(matrix[at] == label for at, label in entries.items())
    note = f"{same} of {len(entries)} sampled entries agree"
    yield Row("LOOPC", case, ours, PEER, gram_seconds + seconds, note)

    ours = best_time(lambda: svm.leave_one_out(x, signs), budget=0.5)
    seconds, _ = sampled_refits(kernel, signs, np.random.default_rng(0))
    yield Row("leave-one-out", case, ours, PEER, gram_seconds + seconds)

    ours = best_time(lambda: svm.fit(x, signs), budget=0.5)
    seconds = best_time(lambda: SVC(kernel="precomputed").fit(kernel, signs))
    yield Row("one SVM fit", case, ours, "NumPy Gram matrix and SVC", gram_seconds + seconds)

    ours = best_time(lambda: ls.loopc(x, signs, classifier="knn"), budget=0.5)
    seconds = best_time(lambda: peer_knn(x, signs), budget=0.5)
    yield Row("LOOPC, k-NN", case, ours, "NearestNeighbors and NumPy", seconds)

    if len(x) <= MOST_FUREY_SAMPLES:
        yield compare_furey(name, x, signs)


def whole_method(samples, genes) -> Row:
    made = ls.synthetic.realistic(samples, genes, flips=samples // 30)
    seconds = best_time(lambda: ls.detect(made.values, made.labels, method="cl-stability"))
    return Row("detect, CL-stability", describe("generated counts", made.values), seconds)


def run(quick: bool) -> list[Row]:
    rows = [row for case in cases(quick) for row in compare(*case)]
    return [*rows, whole_method(200 if quick else 2000, 2000)]


if __name__ == "__main__":
    main(run)
