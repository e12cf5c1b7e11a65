"""What both papers' tables need: the studies, repeated trials, and Markdown."""

from dataclasses import dataclass, field
from functools import cache, partial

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
SHARES = ["precision %", "recall %"]


@dataclass
class Run:
    """One regeneration, and the drawings that it has made, by file name."""

    quick: bool
    jobs: int
    figures: dict = field(default_factory=dict)

    def repeat(self, count, trial):
        """``trial(seed)`` for the seeds 0, 1, ... ``count - 1``, as the rows of a frame."""
        seeds = range(QUICK_TRIALS if self.quick else count)
        return pd.DataFrame(Parallel(self.jobs)(delayed(trial)(seed) for seed in seeds))

    def trials(self, count, make, method):
        """A method's mean ``suspects``, ``false_calls``, ``precision`` and ``recall``.

        ``make(seed)`` gives values, labels and the positions of the wrong ones. ``method`` is one
        that ``detect`` takes, or a function from values and labels to suspects. A trial that
        accuses nobody has no precision.
        """
        accuse = method if callable(method) else partial(suspects, method=method)
        return self.repeat(count, partial(_trial, make, accuse)).mean()

    def figure(self, name, caption, drawing):
        """Keep a drawing, and give the Markdown that shows it."""
        self.figures[name] = drawing
        return f"![{caption}]({name})"


def suspects(values, labels, **options):
    return ls.detect(values, labels, n_jobs=1, **options).suspects


def _trial(make, accuse, seed):
    values, labels, wrong = make(seed)
    found = accuse(values, labels)
    counts = {"suspects": len(found), "false_calls": len(set(found) - set(wrong))}
    return counts | metrics.precision_recall(found, wrong)._asdict()


def shares(means):
    """The cells for the precision and the recall of :meth:`Run.trials`."""
    return [percent(means.precision), percent(means.recall)]


def without_suspects(values, labels, method):
    """A study less the samples that a method accuses under their given labels."""
    found = suspects(values, labels, method=method)
    return np.delete(values, found, axis=0), np.delete(labels, found)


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
    source, runtime = inputs.as_study(values), Runtime(1)
    plan = preprocess.survey(source, "auto", runtime, damped=False)
    normalised, rows = preprocess.normalise(source, plan, runtime), np.arange(len(source.samples))
    return preprocess.standardised(normalised, rows, preparation, runtime), plan.genes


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
