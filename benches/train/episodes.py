"""Draws of real studies, and made-up designs on real noise, with planted accidents."""

from collections import Counter
from dataclasses import replace

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray
from studies import Codes, Study

from labelsift import _core
from labelsift.runtime._threads import Runtime

#: Exchanges and slips in a study, and the share of large studies that are careless. There are more
#: than users meet, and the sum that is trained under is told so.
RATES = _core.TRAINING_RATES
COHORT_SIZES = [
    6,
    6,
    6,
    8,
    8,
    10,
    12,
    12,
    14,
    18,
    18,
    24,
    24,
    30,
    40,
    40,
    50,
    70,
    70,
    100,
    140,
    200,
]
#: The shares of draws from experiments, from cohorts, and with made-up effects.
SOURCES = (0.36, 0.41, 0.23)
MAX_CLASSES, MAX_LABELS = 30, 3


def combined(*columns: Codes) -> Codes:
    """A code for each combination."""
    keys = np.ravel_multi_index(columns, [column.max() + 1 for column in columns])
    return np.unique(keys, return_inverse=True)[1]


def has_replicates(cells: Codes) -> bool:
    """Whether two classes have several samples."""
    return bool((np.bincount(cells) > 1).sum() > 1)


def keeping(study: Study, rows: Codes) -> Study:
    """Some samples, with their codes counted anew."""
    subjects, batches = (
        None if cells is None else combined(cells[rows])
        for cells in (study.subjects, study.batches)
    )
    labels = [combined(cells[rows]) for cells in study.labels]
    return replace(
        study, values=study.values[rows], labels=labels, subjects=subjects, batches=batches
    )


def of_experiment(study: Study, rng: Generator) -> Study:
    """The whole of it, or some of its groups, subjects or replicates."""
    count, groups = len(study.values), combined(*study.labels)
    if count < 8 or (count < 48 and rng.random() < 0.35):
        return study
    units = [groups, *study.labels] + [study.subjects] * 2 * (study.subjects is not None)
    unit = units[rng.integers(len(units))]
    kept = rng.permutation(unit.max() + 1)[
        : 2 + rng.geometric(0.3) - 1 + 2 * (unit is study.subjects)
    ]
    rows = rng.permutation(np.flatnonzero(np.isin(unit, kept)))
    if rng.random() < 0.5 and unit is not study.subjects:
        rows = rows[ranks_within(groups[rows]) < rng.choice([2, 3, 3, 3, 4, 5])]
    return keeping(study, rows[: len(rows) - rng.integers(2) * (len(rows) > 7)][:64])


def ranks_within(groups: Codes) -> Codes:
    """How many of its group come before each sample."""
    return np.tril(groups[:, None] == groups, -1).sum(axis=1)


def of_cohort(study: Study, rng: Generator) -> Study:
    """Some classes of one label, in equal or in natural shares."""
    count = min(rng.choice(COHORT_SIZES), len(study.values))
    order = rng.permutation(len(study.labels))
    label = study.labels[order[0]]
    classes = rng.permutation(np.flatnonzero(np.bincount(label) > 1))
    wanted = (
        2 if rng.random() < (0.7 if count < 30 else 0.25) else max(2, count // rng.integers(3, 12))
    )
    enough = np.searchsorted(np.cumsum(np.bincount(label)[classes]), count) + 1
    rows = rng.permutation(
        np.flatnonzero(np.isin(label, classes[: min(max(wanted, enough), MAX_CLASSES)]))
    )
    has_subjects = study.subjects is not None and rng.random() < 0.3
    if has_subjects:
        rows = rows[np.argsort(rng.permutation(len(label))[study.subjects[rows]], kind="stable")]
    elif rng.random() < (0.75 if count < 30 else 0.15):
        rows = rows[np.argsort(ranks_within(label[rows]), kind="stable")]
    drawn = replace(
        study,
        labels=[study.labels[at] for at in order[: 1 + rng.binomial(len(order) - 1, 0.3)]],
        subjects=study.subjects if has_subjects else None,
        batches=study.batches if rng.random() < 0.25 else None,
    )
    return keeping(drawn, rows[:count])


def within_groups(study: Study, count: int, genes: int, rng: Generator) -> NDArray[np.float32]:
    """What varies within a study's groups, in some samples and at most so many genes."""
    groups = combined(*study.labels)
    rows = np.lexsort((rng.random(len(groups)), rng.permutation(groups.max() + 1)[groups]))[:count]
    noise, groups = study.values[rows, :2500], groups[rows]
    noise = noise[:, rng.permutation(noise.shape[1])[:genes]]
    for group in np.unique(groups):
        noise[groups == group] -= noise[groups == group].mean(axis=0) * (0.9 + 0.1 * rng.random())
    return rng.permutation(noise - noise.mean(axis=0))


def blurred(values: NDArray[np.float32], other: Study, rng: Generator) -> NDArray[np.float32]:
    """With the noise of another study added, so that no study is known by its odd samples."""
    noise = within_groups(other, len(values), values.shape[1], rng)
    genes, values = rng.permutation(values.shape[1])[: noise.shape[1]], values.copy()
    gain = rng.uniform(0.2, 1) * values[:, genes].std(axis=0).mean() / (noise.std() + 1e-6)
    values[:, genes] += noise * np.float32(gain)
    return values


def made_up(study: Study, rng: Generator) -> Study:
    """A random design, whose effects are added to what varies within a study's groups."""
    count = min(rng.choice(COHORT_SIZES[2:-1]), len(study.values))
    noise = within_groups(study, count, rng.choice([30, 300, 1000, 2500, 2500]), rng)
    spreads = noise.std(axis=0) + 0.1 * noise.std()
    if rng.random() < 0.5:
        spreads = spreads ** rng.choice([0, 1]) * np.median(spreads) ** rng.choice([0, 1])
        noise = (
            noise * rng.choice([0, 0.5, 1]) + rng.standard_normal(noise.shape, np.float32) * spreads
        )
        spreads = noise.std(axis=0)
    at, subjects, batches = np.arange(count), None, None
    levels = int(np.clip(count // rng.choice([2, 3, 3, 4, 6, 10, 50, 50]), 2, 24))
    labels, kind = [at % levels], rng.random()
    if kind < 0.2 and count >= 8:
        labels = [at % 2, at // 2 % max(2, levels // 2)]
    elif kind < 0.5 and count >= 8:
        size = rng.choice([2, 2, 3, 4]) if count >= 12 else 2
        labels, subjects = [at % size if rng.random() < 0.75 else at // size % 2], at // size
    elif kind < 0.6 and count >= 12:
        batches = np.where(rng.random(count) < 0.3, labels[0] % 2, rng.integers(3, size=count))
    elif kind < 0.72 and count >= 18:
        labels = [rng.choice(levels, count, p=rng.dirichlet([2] * levels))]
    for cells in (*labels, subjects, batches):
        if cells is not None:
            noise += effects(cells, np.sqrt(spreads * np.median(spreads)), rng)
    if subjects is not None and rng.random() < 0.6:
        own = rng.standard_normal((subjects.max() + 1, len(spreads))) * spreads
        noise += own[subjects] * np.exp(rng.uniform(-1, 2))
    return replace(
        study, values=noise, labels=[*map(combined, labels)], subjects=subjects, batches=batches
    )


def effects(cells: Codes, spreads: NDArray[np.float32], rng: Generator) -> NDArray[np.float32]:
    """In few genes or many. Some classes may lie along a course, or not differ at all."""
    classes, genes = cells.max() + 1, len(spreads)
    struck = 2 * max(genes / 4, 2) ** (rng.random() ** 1.5)
    shifts = rng.standard_t(4, (classes, genes)) * (rng.random((classes, genes)) < struck / genes)
    if classes > 2 and rng.random() < 0.3:
        course = np.cumsum(rng.normal(size=(classes, 2)), axis=0) @ shifts[:2]
        shifts = course + rng.uniform(0, 0.7) * shifts
    if classes > 2 and rng.random() < 0.3:
        shifts[rng.random(classes) < 0.5] = 0
    size = np.exp(rng.normal(0.4, 0.9)) * (30 / struck) ** 0.25
    strengths = 1 + rng.standard_t(5, (len(cells), 1)) * rng.uniform(0, 0.2)
    return (size * strengths * shifts[cells] * spreads).astype(np.float32)


def with_other_columns(study: Study, rng: Generator) -> tuple[list[Codes], list[bool]]:
    """The labels and whether each is main. Some mean nothing, or only follow another."""
    labels, count, chance = study.labels[:MAX_LABELS], len(study.values), rng.random()
    if chance < 0.025:
        labels = [rng.permutation(labels[0])]
    elif chance < 0.04:
        labels = [
            (rng.permutation(count) < max(3, count * rng.uniform(0.05, 0.3))).astype(np.int64)
        ]
    elif chance < 0.16 and len(labels) > 1:
        labels = [labels[rng.integers(len(labels))]]
    elif chance < 0.24 and len(labels) > 1:
        labels = [combined(*labels)]
    are_main = [True] + [bool(rng.random() < 0.85) for _ in labels[1:]]
    if rng.random() < 0.1:
        follows = rng.random(count) < rng.choice([0, 0.6, 0.8, 0.9])
        other = np.where(follows, labels[0] % 2, rng.integers(2, size=count))
        labels, are_main = [*labels, other], [*are_main, bool(rng.random() < 0.3)]
    kept = [at for at, own in enumerate(labels) if has_replicates(own) and own.max() < MAX_CLASSES]
    return [labels[at] for at in kept], [are_main[at] or at == kept[0] for at in kept]


def planted(true: list[Codes], are_main: list[bool], study: Study, rng: Generator) -> list[Codes]:
    """The recorded labels and then any subjects, under ``RATES`` and the prior of the sum."""
    labels, true = len(true), true + [study.subjects] * (study.subjects is not None)
    recorded, count = [cells.copy() for cells in true], len(true[0])
    main, is_free = np.flatnonzero(are_main), np.ones(count, bool)
    groupings = [np.zeros(count), np.zeros(count), study.batches, study.batches, study.subjects]
    groupings = [groups for groups in groupings if groups is not None]
    exchanges, slips = rng.poisson(RATES[:2])
    column = rng.choice(main) if len(main) == labels or rng.random() < 0.9 else labels - 1
    if rng.random() < RATES[2] * np.clip((count - 12) / 24, 0, 1):
        errors = rng.binomial(count, rng.choice(_core.CARELESS_RATES))
        is_by_row = len(true) > 1 and rng.random() < 1 / (len(main) + 1)
        exchanges, slips = (errors // 2, slips) if is_by_row else (exchanges, errors)
    for _ in range(min(exchanges, max(1, count // 6))):
        struck = list(range(len(true))) if rng.random() > 0.15 else [rng.choice(main)]
        record, groups = (
            combined(*(true[at] for at in struck)),
            groupings[rng.integers(len(groupings))],
        )
        is_open = (
            (record[:, None] < record) & (groups[:, None] == groups) & is_free[:, None] & is_free
        )
        if is_open.any():
            pair = rng.choice(np.argwhere(is_open))
            is_free[pair] = False
            for at in struck:
                recorded[at][pair] = true[at][pair[::-1]]
    rows, classes = rng.permutation(np.flatnonzero(is_free))[:slips], true[column].max() + 1
    recorded[column][rows] = (true[column][rows] + rng.integers(1, classes, len(rows))) % classes
    return recorded


class Source:
    """Draws episodes. A family weighs as the square root of its size."""

    def __init__(self, studies: list[Study], seed: int) -> None:
        studies = [each for each in studies if all(map(has_replicates, each.labels))]
        self.rng, sizes = np.random.default_rng(seed), Counter(study.family for study in studies)
        self.kinds, self.cohorts = [], [study for study in studies if not study.is_experiment]
        for draw, own in (
            (of_experiment, [study for study in studies if study.is_experiment]),
            (of_cohort, self.cohorts),
            (made_up, studies + [study for study in studies if len(study.values) > 60]),
        ):
            weights = np.array(
                [min(len(each.values), 60) ** 0.5 / sizes[each.family] ** 0.3 for each in own]
            )
            self.kinds.append((draw, own, weights / weights.sum()))

    def play(self, weights: NDArray[np.float32]) -> tuple[_core.Episode, list[list[_core.Reading]]]:
        """One episode, through the product's own rounds with these weights."""
        rng = self.rng
        while True:
            draw, studies, shares = self.kinds[rng.choice(len(SOURCES), p=SOURCES)]
            study = draw(studies[rng.choice(len(studies), p=shares)], rng)
            true, are_main = with_other_columns(study, rng)
            if not true or len(study.values) < 5:
                continue
            values = study.values
            if rng.random() < 0.6:
                share = np.exp(rng.uniform(np.log(0.08), 0))
                values = values[
                    :, rng.permutation(values.shape[1])[: max(20, int(share * values.shape[1]))]
                ]
            other = self.cohorts[rng.integers(len(self.cohorts))]
            if draw is not made_up and rng.random() < 0.3 and len(other.values) >= len(values):
                values = blurred(values, other, rng)
            study = study if rng.random() < 0.85 else replace(study, subjects=None)
            recorded = planted(true, are_main, study, rng)
            subjects = None if study.subjects is None else recorded.pop()
            labels = list(zip(recorded, true, are_main, strict=True))
            batches = study.batches if rng.random() < 0.85 else None
            values = np.ascontiguousarray(values, np.float32)
            try:
                episode, rounds = _core.play_episode(
                    values, labels, subjects, batches, weights, Runtime(1)
                )
            except ValueError:  # no column is left to judge, or one has too many classes
                continue
            if rounds[0]:
                return episode, rounds
