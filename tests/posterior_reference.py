"""The sum over accidents by enumeration, and Wilks' statistic by its definition."""

import itertools
import math

import numpy as np

EXCHANGES, SLIPS, ONE_COLUMN = 0.36, 0.04, 0.15


def pair_shares(records, batches):
    """Half of the exchanges are drawn from the whole study, and half from one batch."""
    unlike = np.triu((records[:, None] != records).any(axis=2))
    pools = [unlike] + [unlike & (batches[:, None] == batches)] * bool(batches.any())
    return np.mean([pool / pool.sum() for pool in pools], axis=0)


def written(cells, row):
    """How many classes a slip could have written. Classes of one count only for their own rows."""
    is_shared = np.bincount(cells) > 1
    return is_shared.sum() if is_shared[cells[row]] and is_shared.sum() > 1 else len(is_shared)


def fates(rows, records, tables, shares):
    """Every way to pair some of the rows and let the others slip: the true records, and the prior
    relative to no accident."""
    if not rows:
        yield {}, 1.0
        return
    (row, *rest), columns = rows, range(len(tables))
    rate = SLIPS / len(tables) / len(records)
    for record in itertools.product(*(range(table.shape[1]) for table in tables)):
        slipped = [at for at in columns if record[at] != records[row, at]]
        prior = math.prod(rate / (1 - rate) / (written(records[:, at], row) - 1) for at in slipped)
        for others, weight in fates(rest, records, tables, shares):
            yield {row: record, **others}, prior * weight
    scopes = [(list(columns), 1 - ONE_COLUMN)] + [
        ([at], ONE_COLUMN / len(tables)) for at in columns
    ]
    for other, (scope, share) in itertools.product(rest, scopes):
        first, second = records[row].copy(), records[other].copy()
        first[scope], second[scope] = second[scope], first[scope]
        if (first != records[row]).any():
            prior = EXCHANGES * share * shares[row, other]
            left = [each for each in rest if each != other]
            for others, weight in fates(left, records, tables, shares):
                yield {row: first, other: second, **others}, prior * weight


def sum_over_sheets(records, tables, batches):
    """The log sum relative to the recorded sheet, and each row's probability of being wrong."""
    rows = list(range(len(records)))
    found = list(fates(rows, records, tables, pair_shares(records, batches)))
    sheets = np.array([[sheet[row] for row in rows] for sheet, _ in found])
    scores = sum(
        (table[rows, sheets[..., at]] - table[rows, records[:, at]]).sum(axis=1)
        for at, table in enumerate(tables)
    )
    weights = np.array([prior for _, prior in found]) * np.exp(scores)
    none = -EXCHANGES + records.size * math.log1p(-SLIPS / records.size)
    return math.log(weights.sum()) + none, weights @ (sheets != records).any(axis=2) / weights.sum()


def wilks(x, labels, power, ridge):
    """The log evidence of two classes under one kernel on the columns of x, which are centred."""
    free = np.linalg.svd(np.eye(len(x)) - 1 / len(x))[0][:, :-1]
    kernel = np.linalg.matrix_power(free.T @ x @ x.T @ free, power)
    kernel = kernel / np.trace(kernel) * len(kernel) + ridge * np.eye(len(kernel))
    d = free.T @ labels
    ratio = d @ np.linalg.solve(kernel, d) / (d @ d)
    return -len(kernel) / 2 * np.log(ratio) - np.linalg.slogdet(kernel)[1] / 2
