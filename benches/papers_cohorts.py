"""How the details that the papers leave open were chosen: by planted errors in other studies."""

from functools import cache, partial

import numpy as np
import pandas as pd
import papers_common as common
from harness import PUBLIC
from papers_common import SHARES, shares, table

import labelsift as ls

FOLDER = PUBLIC / "further"
TRIALS = 30
FLIPS = 6
#: The size of the papers' studies, so that the flips are at least a tenth of the labels.
MOST_SAMPLES = 60
#: Well separated: the two largest classes hold 40 samples, and `loo` accuses at most 5 % of them.
#: Such cohorts went to the first two groups in turn, by name, before anything was chosen.
GROUPS = {
    "chosen on": [
        "alizadeh_lymphoma",
        "bhattacharjee_lung",
        "chowdary_breast_colon",
        "lapointe_prostate",
        "su_covid_metabolites",
        "tomlins_prostate",
    ],
    "set aside": ["armstrong_mll", "bxd_diet", "flu_symptoms", "su_carcinomas", "tissues"],
    "less separated": ["bredel_glioma", "chen_liver", "garber_lung", "yeoh_all"],
}
MFMW_SETTINGS = {
    "the defaults": {},
    "`genes_per_filter=150`": {"genes_per_filter": 150},
    "`min_genes=1`": {"min_genes": 1},
    "`min_strength=0`": {"min_strength": 0},
    '`variant="union"`': {"variant": "union"},
}
PREPARATIONS = {
    "logged, each sample scaled": "sample-scaled",
    "logged": "normalised",
    "as published": None,
    "as published, each gene scaled": "gene-scaled",
}


@cache
def cohort(name):
    """The two largest classes, less the samples that `loo` accuses."""
    folder = FOLDER / name
    study = ls.read_study(folder / "expression.tsv.gz", folder / "samples.tsv", label="label")
    sizes = study.labels.value_counts()
    kept = study.labels.isin(sorted(sizes.index, key=lambda c: (-sizes[c], c))[:2]).to_numpy()
    return common.without_suspects(study.values[kept], study.labels.to_numpy()[kept], "loo")


def drawn(values, labels, seed):
    rng = np.random.default_rng(seed)
    rows = np.sort(rng.permutation(len(labels))[:MOST_SAMPLES])
    return values[rows], labels[rows], rng


def planted(values, labels, seed):
    values, labels, rng = drawn(values, labels, seed)
    return common.flipped(values, labels, FLIPS, rng)


def planted_as_published(values, labels, seed):
    """As Leung et al. do, the method's own outliers are removed before labels are flipped."""
    values, labels, rng = drawn(values, labels, seed)
    return common.flipped(*common.without_suspects(values, labels, "mfmw-outlier"), FLIPS, rng)


def by_cohort(run, names, method, plant=planted):
    means = {name: run.trials(TRIALS, partial(plant, *cohort(name)), method) for name in names}
    return pd.DataFrame(means).T


def mfmw_by_cohort(run):
    rows = []
    for group, names in GROUPS.items():
        found = [
            by_cohort(run, names, "mfmw-outlier", plant)
            for plant in (planted, planted_as_published)
        ]
        rows.append([group, *(cell for means in found for cell in shares(means.mean()))])
    cleared = [f"{each}, own outliers removed first" for each in SHARES]
    return table(["cohorts", *SHARES, *cleared], rows)


def mfmw_by_setting(run):
    rows = []
    for title, settings in MFMW_SETTINGS.items():
        means = [
            by_cohort(run, GROUPS[g], ls.MFMWOutlier(**settings)).mean() for g in [*GROUPS][:2]
        ]
        rows.append([title, *(cell for each in means for cell in shares(each))])
    return table(["setting", *(f"{each}, {g}" for g in [*GROUPS][:2] for each in SHARES)], rows)


def by_neighbours(preparation, values, labels):
    x = common.prepared(values, preparation)[0] if preparation else values
    wrong = ls.loopc(x, labels, classifier="knn", n_jobs=1) != labels
    return np.flatnonzero(wrong.sum(axis=0) > ls.CLStability()._threshold(len(labels))).tolist()


def knn_by_preparation(run):
    groups = {"chosen on": GROUPS["chosen on"] + GROUPS["less separated"]}
    groups["set aside"] = GROUPS["set aside"]
    rows = []
    for group, names in groups.items():
        for title, preparation in PREPARATIONS.items():
            means = by_cohort(run, names, partial(by_neighbours, preparation)).mean()
            rows.append([group, title, f"{means.false_calls:.1f}", *shares(means)])
    return table(["cohorts", "values", "false calls", *SHARES], rows)


SECTIONS = {
    "cohorts-mfmw": mfmw_by_cohort,
    "cohorts-settings": mfmw_by_setting,
    "cohorts-knn": knn_by_preparation,
}
