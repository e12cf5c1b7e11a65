"""The default detector's model in plain NumPy, for two classes and no batches.

Every sheet is fitted from nothing. The view on genes chosen by label is left out.
"""

from itertools import product
from math import log
from types import SimpleNamespace

import numpy as np
from scipy.special import betaln, logsumexp

STEPS = np.linspace(0, 1, 2001)


def bank(x, c):
    """Each kernel with its noise, on the dimensions that are free of the mean, and its weight."""
    x = x - x.mean(axis=0)
    limit = np.maximum(c.clip * x.std(axis=0), np.sort(np.abs(x), axis=0)[-2])
    x = np.clip(x, -limit, limit)
    x, variances = x - x.mean(axis=0), x.var(axis=0)
    views = [x[:, np.argsort(-variances)[:size]] for size in c.view_sizes]
    views.append(x / np.sqrt(variances + c.variance_floor * np.median(variances)))
    free = np.linalg.svd(np.ones((len(x), 1)))[0][:, 1:]
    kernels = [np.eye(len(x) - 1)]
    for view, power, noise in product(views, c.powers, c.noises):
        values, vectors = np.linalg.eigh(free.T @ view @ view.T @ free)
        values = values.clip(0) ** power
        kernels.append(vectors * (values / values.mean() + noise) @ vectors.T)
    weights = np.r_[1, np.full(len(kernels) - 1, len(views) / (len(kernels) - 1))]
    return free, np.array(kernels), weights / weights.sum()


def gain(free, kernels, weights, old, new, c):
    """The log likelihood ratio of the labels `new` against `old`."""
    m, freedom = len(old) - 1, c.tail * (old != new).sum()
    designs = (old + np.outer(STEPS, new - old)) @ free
    ratios = np.einsum("ti,kij,tj->kt", designs, np.linalg.inv(kernels), designs, optimize=True)
    ratios /= (designs**2).sum(axis=1)
    least, heat = ratios.min(axis=1), 1 + c.pooling * m
    best = -0.5 * (m * np.log(least) + np.linalg.slogdet(kernels)[1])

    def evidence(end):
        misfit = (m + c.prior_samples) * (ratios[:, end] / least - 1)
        each = best - 0.5 * freedom * np.log1p(misfit / freedom)
        return np.logaddexp(heat * logsumexp(each / heat, b=weights), log(c.coincidence))

    return c.boost * (evidence(-1) - evidence(0))


def odds_of_one(chances, rate, careless, c):
    """The prior odds of one accident anywhere against none."""
    a, b = 3, 3 * (1 / c.careless_rate - 1)

    def prior(count):
        beta = np.exp(betaln(count + a, chances - count + b) - betaln(a, b))
        return (1 - careless) * np.exp(-rate) * rate**count + careless * beta * chances**count

    return prior(1) / prior(0)


def probabilities(x, labels, constants):
    """That each label is wrong, or None if some accident is more probable than not."""
    c, n, sizes = SimpleNamespace(**constants), len(x), np.bincount(labels)
    model, careless = bank(x, c), c.careless * n

    def ratio(*rows):
        return np.exp(gain(*model, labels, labels ^ np.isin(np.arange(n), rows), c))

    exchanges = np.zeros((n, n))
    for a, b in product(np.flatnonzero(labels == 0), np.flatnonzero(labels == 1)):
        exchanges[a, b] = ratio(a, b) / sizes.prod()
    exchanges *= odds_of_one(n // 2, c.exchange_rate * n**0.5, careless, c)
    # A slip changes the sizes of the classes, and equal sizes are n times as likely as others.
    gaps = sizes[labels] - sizes[1 - labels]
    even = n ** (1 / (1 + (n / 40) ** 4))
    of_sizes = (
        (sizes[1 - labels] + 1)
        / sizes[labels]
        * np.select([gaps == 0, gaps == 2], [1 / even, even], 1)
    )
    slips = of_sizes * [ratio(row) for row in range(n)] / n
    slips *= odds_of_one(n, c.slip_rate * n, careless, c)
    if max(exchanges.max(), slips.max()) > 1:
        return None
    in_exchange = (exchanges + exchanges.T).sum(axis=1) / (1 + exchanges.sum())
    return 1 - (1 - in_exchange) / (1 + slips)
