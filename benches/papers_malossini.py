"""The tables and figures of Malossini, Blanzieri and Ng (2006).

The published values are those of its prose, since its tables were not available.
"""

from functools import partial

import numpy as np
import papers_common as common
from papers_common import LOST, percent, result, study, table
from papers_figures import Panel, chart

import labelsift as ls
from labelsift import metrics, svm, synthetic

STUDIES = ("colon", "breast", "leukemia")
TRIALS = 100
FLIPPED_SHARE = 0.1
#: Genes, informative genes, separation and flips.
DESIGNS = [
    (2000, 20, 6, 0),
    (2000, 20, 6, 3),
    (100, 20, 6, 3),
    (2000, 100, 6, 3),
    (2000, 20, 8, 3),
]
METHODS = {
    "CL-stability, SVM": "cl-stability",
    "CL-stability, 3-NN": ls.CLStability(classifier="knn"),
    "leave-one-out": "loo",
    "Furey": "furey",
    "LOOE-sensitivity": "looe-sensitivity",
    "`posterior`": "posterior",
}
#: Published suspects found, and others accused.
PUBLISHED_FINDINGS = {
    ("colon", "CL-stability, SVM"): (6, 2),
    ("colon", "leave-one-out"): (7, 4),
    ("colon", "Furey"): (6, 0),
    ("breast", "CL-stability, SVM"): (5, 0),
    ("breast", "CL-stability, 3-NN"): (LOST, "1 or 2"),
    ("breast", "leave-one-out"): (LOST, "1 or 2"),
    ("breast", "Furey"): (LOST, "1 or 2"),
    ("leukemia", "CL-stability, SVM"): (1, 0),
    ("leukemia", "CL-stability, 3-NN"): (1, 5),
    ("leukemia", "leave-one-out"): (1, 0),
    ("leukemia", "Furey"): (1, 1),
}
#: Suspects of the SVM and of 3-NN once the published suspects are gone.
PUBLISHED_WHEN_CLEANSED = {"colon": (0, LOST), "breast": (1, LOST), "leukemia": (0, 6)}
TOP_K = range(20, 201, 10)


def planted_flips(run):
    sets = []
    for genes, informative, separation, flips in DESIGNS:
        design = {"genes": genes, "informative": informative, "separation": separation}
        make = partial(common.generated, synthetic.malossini, flips=flips, **design)
        sets.append((["synthetic", f"{genes:,}", informative, separation, flips], make))
    for name in STUDIES:
        values, labels = common.cleansed(name)
        flips = round(FLIPPED_SHARE * len(labels))
        cells = [f"{name}, cleansed", f"{values.shape[1]:,}", "", "", flips]
        sets.append((cells, partial(common.flipped, values, labels, flips)))
    rows = []
    for cells, make in sets:
        for title in ("CL-stability, SVM", "LOOE-sensitivity", "`posterior`"):
            means = run.trials(TRIALS, make, METHODS[title])
            shares = common.shares(means) if cells[-1] else ["-", "-"]
            rows.append([*cells, title, f"{means.suspects:.1f}", *shares])
    header = ["set", "genes", "informative", "separation", "flips", "method", "suspects"]
    return table([*header, *common.SHARES], rows)


def real_suspects(run):
    rows = []
    for name in STUDIES:
        known = set(study(name).samples[common.published_suspects(name)])
        for title, method in METHODS.items():
            suspects = result(name, method).suspects
            found = [sample for sample in suspects if sample in known]
            others = [sample for sample in suspects if sample not in known]
            absent = ("-" if method == "posterior" else LOST,) * 2
            published = PUBLISHED_FINDINGS.get((name, title), absent)
            lists = [common.names(name, each) for each in (found, others)]
            rows.append([name, title, published[0], len(found), published[1], len(others), *lists])
    counts = ["found, published", "measured", "others, published", "measured"]
    return table(["study", "method", *counts, "found", "others"], rows)


def cleansed_suspects(run):
    rows = []
    for name, (by_svm, by_knn) in PUBLISHED_WHEN_CLEANSED.items():
        methods = ("cl-stability", ls.CLStability(classifier="knn"), "posterior")
        counts = [len(ls.detect(*common.cleansed(name), method=m).suspects) for m in methods]
        rows.append([name, by_svm, counts[0], by_knn, *counts[1:]])
    header = ["study", "SVM, published", "measured", "3-NN, published", "measured", "`posterior`"]
    return table(header, rows)


def roc_curves(run):
    panels, rows = [], []
    for name in STUDIES[:2]:
        known = common.published_suspects(name)
        panel, areas = Panel(name, []), []
        for method in ("cl-stability", "posterior"):
            found = result(name, method).table
            curve = metrics.roc_curve(found["score"], found.index[known]).to_numpy()[:, 1:]
            curve = np.vstack([curve, [1, 1]])
            accused = (found["verdict"] == "mislabelled").to_numpy()
            panel.curves.append(curve)
            panel.marks.append((accused[~known].mean(), accused[known].mean()))
            areas.append(f"{np.diff(curve[:, 0]) @ (curve[1:, 1] + curve[:-1, 1]) / 2:.3f}")
        panels.append(panel)
        rows.append([name, *areas])
    axes = "false positive rate", "true positive rate", [0, 0.25, 0.5, 0.75, 1]
    drawing = chart(panels, ["CL-stability", "posterior"], *axes)
    areas = table(["area under the curve", "CL-stability", "`posterior`"], rows)
    return f"{run.figure('papers-roc.svg', 'ROC curves on colon and breast', drawing)}\n\n{areas}"


def versions(name):
    """The prepared matrix, and for each version of the study its samples and their labels."""
    source, known = study(name), common.published_suspects(name)
    labels, everyone = source.labels.to_numpy(), np.ones(len(known), bool)
    first, second = np.unique(labels)
    stability = result(name, "cl-stability")
    corrected = {
        "corrected by the literature": np.where(known ^ (labels == first), first, second),
        "corrected by CL-stability": ls.correct(stability),
        "the same, selectively": ls.correct(stability, selective=True, data=source),
        "corrected by `posterior`": ls.correct(result(name, "posterior")),
    }
    return common.prepared(source.values, "gene-scaled")[0], {
        "original": (everyone, labels),
        "cleansed": (~known, labels[~known]),
        **{title: (everyone, np.asarray(each)) for title, each in corrected.items()},
    }


def corrections(run):
    rows = []
    for name in STUDIES:
        x, labellings = versions(name)
        del labellings["corrected by `posterior`"]
        original = labellings["original"][1]
        plane = svm.fit(x, original).weights
        for title, (kept, labels) in labellings.items():
            model = svm.fit(x[kept], labels)
            accuracy = percent(metrics.loo_accuracy(x[kept], labels))
            error = percent(metrics.disagreement(model.predict(x), original))
            angle = f"{metrics.hyperplane_angle(plane, model.weights):.1f}"
            rows.append([name, title, accuracy, error, angle])
    header = ["study", "labels", "leave-one-out accuracy %", "CE %", "BH, degrees"]
    return table(header, rows)


def gene_overlaps(run):
    compared = ("original", "corrected by CL-stability", "corrected by `posterior`")
    panels = []
    for name in STUDIES[:2]:
        x, labellings = versions(name)
        ranks = {title: metrics.svm_rfe(x[kept], y) for title, (kept, y) in labellings.items()}
        for goal, short in [("corrected by the literature", "literature"), ("cleansed",) * 2]:
            curves = [
                [(k, metrics.top_k_overlap(ranks[each], ranks[goal], k)) for k in TOP_K]
                for each in compared
            ]
            panels.append(Panel(f"{name}, against {short}", curves))
    legend = [each.replace("`", "") for each in compared]
    drawing = chart(panels, legend, "top k genes", "genes in common", range(0, 201, 50))
    return run.figure("papers-overlap.svg", "Overlap of SVM-RFE's top-k lists", drawing)


SECTIONS = {
    "malossini-2": planted_flips,
    "malossini-3": real_suspects,
    "malossini-4": cleansed_suspects,
    "malossini-roc": roc_curves,
    "malossini-5": corrections,
    "malossini-overlap": gene_overlaps,
}
