"""Preparation beside the usual NumPy recipe, and the whole check that it is part of."""

from functools import partial

import numpy as np
import peers
from harness import Row, best_time, main

import labelsift as ls
from labelsift.intake._objects import as_study
from labelsift.pipeline._prepare import normalise, survey
from labelsift.runtime._threads import Runtime
from labelsift.synthetic import realistic

SIZES = [(62, 2000), (200, 20_000), (1000, 20_000), (4000, 20_000)]


def prepare(x):
    study, runtime = as_study(x), Runtime()
    return normalise(study, survey(study, "auto", runtime, damped=True), runtime)


def run(quick: bool) -> list[Row]:
    rows = []
    for samples, genes in SIZES[: 2 if quick else None]:
        x, case = realistic(samples, genes, seed=1).values, f"{samples:,} x {genes:,} counts"
        peer = best_time(lambda x=x: peers.standardised(peers.logged(x), 1))
        rows.append(Row("normalise", case, best_time(partial(prepare, x)), "NumPy", peer))
        whole = partial(ls.detect, x, np.arange(samples) % 2)
        rows.append(Row("the whole check", case, best_time(whole)))
    return rows


if __name__ == "__main__":
    main(run)
