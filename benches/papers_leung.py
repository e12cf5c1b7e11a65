"""The tables of Leung, Chang and Hung (2012). Its two figures are flow charts."""

from functools import partial
from itertools import combinations, zip_longest

import numpy as np
import papers_common as common
from papers_common import percent, result, study, table

import labelsift as ls
from labelsift import metrics, mfmw, synthetic

METHOD = "mfmw-outlier"
TRIALS = 50
CAUSE_TRIALS = 100
#: The length of each filter's list in Tables 10 and 11.
LONG_LIST = 200

#: Table 3: the samples removed by each pass but the last.
PASSES = {
    "leukemia": ["66"],
    "colon": ["T33 T36 T37 N20", "T2 T30", "N2 N8 N18"],
    "breast": [
        "Marks206 Marks213 Nevins24 Nevins26 Marks219 Marks220",
        "Marks204 Marks216 Nevins21",
    ],
    "lymphoma": ["DLBC26 FSCC12 FSCC13 FSCC16", "DLBC29 DLBC36 FSCC18"],
    "prostate": ["N35 N38 T39 T49 T54", "N06 T17 T37"],
    "lung": [],
}
#: Tables 4 and 5: whether CL-stability, PRAPIV, FOSD and MFMW-outlier name the sample.
CALLS = {
    "colon": {
        "T2": "Y-YY", "T30": "YYYY", "T33": "YYYY", "T36": "YYYY", "T37": "-YYY",
        "N8": "-YYY", "N12": "---Y", "N34": "YYYY", "N36": "YYYY",
    },
    "breast": {
        "Nevins21": "---Y", "Nevins24": "Y-YY", "Nevins26": "YYYY", "Marks204": "YYYY",
        "Marks206": "---Y", "Marks213": "-YYY", "Marks216": "YYYY", "Marks219": "Y-YY",
        "Marks220": "---Y",
    },
}  # fmt: skip
OTHER_CALLS = {"colon": ["N2 N28"] * 3 + ["none"], "breast": ["47", "19", "none", "none"]}
#: Table 6.
STABLE_GENES = {
    "leukemia": "CST3 MGST3 PSMB8 MYB",
    "colon": "VIP GSTM4",
    "breast": "UBE3A DSC3 ETV1",
    "lymphoma": "HLA-A HMGA1 JTV-1 ENO1 TCRB",
    "prostate": "HPN LMO3 NELL2 MTHFD2",
    "lung": "KLK3 PTRF SERPINH1",
}
#: Tables 7 and 8: precision and recall of PRAPIV and of MFMW-outlier.
SYNTHETIC = {
    4: (("83.41", "91.50"), ("98.15", "98.91")),
    6: (("76.44", "83.33"), ("96.39", "96.77")),
    10: (("54.84", "59.00"), ("96.86", "97.34")),
}
FLIPPED = {
    "colon": (("71.61", "87.65"), ("96.87", "98.28")),
    "breast": (("88.44", "91.46"), ("95.49", "94.54")),
}
FLIPS = 6
WRAPPERS = {"WV": "weighted-voting", "k-NN": "knn", "SVM": "svm", "NB": "naive-bayes"}
#: Tables 10 and 11: genes and perfect subsets, for the pairs, the triples and all four in turn.
BY_WRAPPERS = [
    (8, 1),
    (8, 1),
    (8, 2),
    (8, 20),
    (8, 18),
    (6, 0),
    (6, 1),
    (6, 2),
    (6, 4),
    (6, 2),
    (8, 3),
]


def passes(run):
    rows = []
    for name, published in PASSES.items():
        found = result(name, METHOD)
        removed = found.table.dropna(subset="score")["removed_in_pass"]
        details = found.assessment().details
        numbers = range(1, details["passes"] + 1)
        measured = [common.names(name, removed.index[removed == n]) for n in numbers]
        if details["stopped_early"]:
            measured[-1] = "stopped, as a class would be emptied"
        left = [(~(removed < n)).sum() for n in numbers]
        posterior = [common.names(name, result(name, "posterior").suspects)]
        lines = zip_longest([*published, "none"], measured, left, posterior, fillvalue="")
        rows += [[name, number, *line] for number, line in enumerate(lines, 1)]
    return table(["study", "pass", "published", "measured", "of samples", "`posterior`"], rows)


def calls(name, run):
    sheet = study(name).sheet
    columns = {
        "CL-stability": "cl-stability",
        "MFMW-outlier": METHOD,
        "the same, `min_strength=0`": ls.MFMWOutlier(min_strength=0),
        "`posterior`": "posterior",
    }
    found = [result(name, method).suspects for method in columns.values()]
    rows, known = [], []
    for title, marks in CALLS[name].items():
        sample = title
        if name == "breast":
            # The paper seems to have read West's tumour numbers as positions in the file.
            number = sheet.loc[title, "file_position"]
            (sample,) = sheet.index[sheet["tumor_no"] == number]
            title = f"{number} ({title})"
        known.append(sample)
        rows.append([title, *marks, *("Y" if sample in each else "-" for each in found)])
    others = [common.names(name, [s for s in each if s not in known]) for each in found]
    published = [
        f"{each}, published" for each in ("CL-stability", "PRAPIV", "FOSD", "MFMW-outlier")
    ]
    header = ["sample", *published, *columns]
    return table(header, [*rows, ["others", *OTHER_CALLS[name], *others]])


def stable_genes(run):
    rows = []
    for name, published in STABLE_GENES.items():
        details = result(name, METHOD).assessment().details
        measured = " ".join(details["stable_genes"]) or "none"
        rows.append([name, published, measured, percent(details["accuracy"])])
    return table(["study", "published", "measured", "final accuracy %"], rows)


def precision_and_recall(run, title, published, cases):
    """The published rows of one set, and a row for each case: its name, trial and method."""
    names = ["PRAPIV, published", "MFMW-outlier, published"]
    rows = [[title, name, *cells] for name, cells in zip(names, published, strict=True)]
    return rows + [
        [title, name, *common.shares(run.trials(TRIALS, *case))] for name, *case in cases
    ]


def methods(make):
    return [
        ("MFMW-outlier", make, METHOD),
        ("MFMW-outlier, variant `union`", make, ls.MFMWOutlier(variant="union")),
        ("`posterior`", make, "posterior"),
    ]


def synthetic_sets(run):
    rows = []
    for flips, published in SYNTHETIC.items():
        make = partial(common.generated, synthetic.leung, flips=flips)
        told = partial(common.suspects, expected_error_rate=flips / 30)
        cases = [*methods(make), ("`posterior`, told the error rate", make, told)]
        rows += precision_and_recall(run, flips, published, cases)
    return table(["flips", "method", *common.SHARES], rows)


def flipped_studies(run):
    rows = []
    for name, published in FLIPPED.items():
        values, labels = common.cleansed(name)
        cases = methods(partial(common.flipped, values, labels, FLIPS))
        rows += precision_and_recall(run, name, published, cases)
    return table(["study", "method", *common.SHARES], rows)


def informative_genes(flips, seed):
    """Where the five informative genes of one synthetic set are lost."""
    made = synthetic.leung(flips=flips, seed=seed)
    x, genes = common.prepared(made.values, "sample-scaled")
    informative = np.flatnonzero(np.isin(genes, made.informative))
    listed = {
        size: np.isin(
            mfmw.shortlist(x, made.labels, mfmw.Settings(genes_per_filter=size)), informative
        ).sum()
        for size in (20, 150)
    }
    chosen = np.concatenate(mfmw.leave_one_out(x, made.labels, n_jobs=1).genes)
    alone = mfmw.remove_outliers(x[:, informative], made.labels, n_jobs=1).outliers
    precision, recall = metrics.precision_recall(alone, made.mislabelled)
    return {
        "sets with no informative gene in lists of 20, %": 100 * (listed[20] == 0),
        "sets with no informative gene in lists of 150, %": 100 * (listed[150] == 0),
        "informative genes in the lists of 20": listed[20],
        "informative genes among those that the first pass chooses, %": 100
        * np.isin(chosen, informative).mean(),
        "precision on the informative genes alone, %": 100 * precision,
        "recall on the informative genes alone, %": 100 * recall,
    }


def synthetic_causes(run):
    means = [run.repeat(CAUSE_TRIALS, partial(informative_genes, n)).mean() for n in SYNTHETIC]
    rows = [[name, *(f"{each[name]:.1f}" for each in means)] for name in means[0].index]
    return table(["mean over the sets", *(f"{flips} flips" for flips in SYNTHETIC)], rows)


def is_perfect(x, y, settings):
    """Whether every wrapper gets every sample right, on genes that were chosen with all samples."""
    positive = y == max(y)
    for i in range(len(y)):
        rest = np.arange(len(y)) != i
        decisions = mfmw.decision_values(x[rest], y[rest], x[[i]], settings, n_jobs=1)
        if ((decisions >= 0) != positive[i]).any():
            return False
    return True


def wrapper_sets(run):
    x = common.prepared(study("lymphoma").values, "sample-scaled")[0]
    y = study("lymphoma").labels.to_numpy()
    choices = [each for size in (2, 3, 4) for each in combinations(WRAPPERS, size)]
    rows = []
    for choice, published in zip(choices, BY_WRAPPERS, strict=True):
        wrappers = tuple(WRAPPERS[each] for each in choice)
        settings = mfmw.Settings(wrappers=wrappers, genes_per_filter=LONG_LIST)
        selection = mfmw.select_genes(x, y, settings)
        last = selection.levels[-1]
        earlier = selection.genes[: -len(last.added)]
        perfect = sum(is_perfect(x[:, [*earlier, gene]], y, settings) for gene in last.tied)
        cells = [published[0], len(selection.genes), published[1], perfect, len(last.tied)]
        rows.append([" + ".join(choice), *cells])
    header = ["wrappers", "genes, published", "measured", "perfect subsets, published", "measured"]
    return table([*header, "of subsets"], rows)


SECTIONS = {
    "leung-3": passes,
    "leung-4": partial(calls, "colon"),
    "leung-5": partial(calls, "breast"),
    "leung-6": stable_genes,
    "leung-7": synthetic_sets,
    "leung-7-causes": synthetic_causes,
    "leung-8": flipped_studies,
    "leung-10": wrapper_sets,
}
