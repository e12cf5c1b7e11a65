"""What both papers' tables need: the studies, repeated trials, and Markdown."""

from dataclasses import dataclass, field
from functools import cache

import numpy as np
import pandas as pd
from harness import DATA
from joblib import Parallel, delayed

import labelsift as ls
from labelsift import metrics, synthetic
from labelsift.intake import _objects as inputs
from labelsift.pipeline import _prepare as preprocess
from labelsift.runtime._threads import Runtime

LOST = "not available"
QUICK_TRIALS = 2


@dataclass
class Run:
    """One regeneration, and the drawings that it has made, by file name."""

    quick: bool
    figures: dict = field(default_factory=dict)

    def trials(self, count, make, methods):
        """Each method's mean suspects, precision and recall over seeds 0, 1, ... ``count - 1``.

        ``make(seed)`` gives values, labels and the positions of the wrong ones. ``methods`` holds
        keyword arguments of ``detect``. A trial that accuses nobody has no precision.
        """
        seeds = range(QUICK_TRIALS if self.quick else count)
        outcomes = Parallel(-1)(delayed(_trial)(make, methods, seed) for seed in seeds)
        return [pd.DataFrame(each).mean().tolist() for each in zip(*outcomes, strict=True)]

    def figure(self, name, caption, drawing):
        """Keep a drawing, and give the Markdown that shows it."""
        self.figures[name] = drawing
        return f"![{caption}]({name})"


def _trial(make, methods, seed):
    values, labels, wrong = make(seed)
    found = [ls.detect(values, labels, n_jobs=1, **options).suspects for options in methods]
    return [(len(each), *metrics.precision_recall(each, wrong)) for each in found]


@cache
def study(name):
    return ls.read_study(
        DATA / name / "expression.tsv.gz", DATA / name / "samples.tsv", label="label"
    )


@cache
def result(name, method):
    """A method's result on a study as published."""
    return ls.detect(study(name), method=method)


def published_suspects(name):
    """Which samples the literature doubts, as a mask."""
    return (study(name).sheet["published_suspect"] == "1").to_numpy()


def cleansed(name):
    """The values and labels without the published suspects."""
    kept = ~published_suspects(name)
    return study(name).values[kept], study(name).labels.to_numpy()[kept]


def prepared(values, preparation):
    """The matrix that a detector with this preparation sees, and the positions of its genes."""
    source, runtime = inputs.as_study(values), Runtime()
    plan = preprocess.survey(source, "auto", runtime)
    normalised = preprocess.normalise(source, plan, runtime)
    return normalised.for_detector(preparation, runtime), plan.genes


def generated(generator, seed, **design):
    made = generator(seed=seed, **design)
    return made.values, made.labels, made.mislabelled


def flipped(values, labels, flips, seed):
    given = synthetic.mislabel(labels, flips=flips, seed=seed)
    return values, given, np.flatnonzero(given != labels).tolist()


def names(name, samples):
    """Samples as the literature calls them: breast tumours go by West's numbers."""
    if name == "breast":
        samples = study(name).sheet.loc[list(samples), "tumor_no"]
    return " ".join(samples) or "none"


def percent(share):
    return "-" if np.isnan(share) else f"{100 * share:.1f}"


def table(header, rows):
    lines = [header, ["---"] * len(header), *rows]
    return "\n".join("| " + " | ".join(map(str, line)) + " |" for line in lines)
