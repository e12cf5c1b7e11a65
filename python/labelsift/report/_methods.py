"""A paragraph for the methods section of a paper, saying what was really run."""

from labelsift._text import counted, estimated_share, join_words
from labelsift.model._findings import Assessment, Findings
from labelsift.report._findings import KINDS, list_findings, samples_of_kind

#: A longer list belongs in a supplementary table.
NAMES_IN_A_PAPER = 20

_MALOSSINI = "Malossini, Blanzieri and Ng 2006, doi:10.1093/bioinformatics/btl346"
_METHODS = {
    "posterior": "Each sample was scored by cross-validated ridge models on genes selected by the "
    "other samples' labels and on genes chosen without labels, and a Student-t mixture of the "
    "scores, with an unknown error rate, gave the probability that its label is wrong",
    "cl-stability": "Samples were judged by classification stability under leave-one-out label "
    f"perturbation ({_MALOSSINI})",
    "looe-sensitivity": "Samples were judged by the sensitivity of the leave-one-out error to "
    f"their labels ({_MALOSSINI})",
    "mfmw-outlier": "Samples were judged by MFMW-outlier, which selects genes with several "
    "filters and wrappers inside a leave-one-out loop (Leung, Chang and Hung 2012, "
    "doi:10.1371/journal.pone.0046700)",
    "loo": "Samples were flagged when a classifier trained on all the others misclassified them",
    "furey": "Samples were flagged when support vector machines misclassified them in every one "
    f"of several leave-one-out runs (Furey's method, as described in {_MALOSSINI})",
}
_SMALL_STUDY = (
    "As fewer than 20 samples were labelled, whole labellings were compared by their prior and by "
    "the moderated evidence for differential expression under each, which gave the probability "
    "that each label is wrong"
)
_FLAGGED_AS = {
    "mislabelled": "possibly mislabelled",
    "duplicate": "possibly duplicated",
    "sex mismatch": "contradicting the recorded sex",
    "subject mismatch": "resembling another subject",
    "ambiguous": "lying between classes",
    "outlier": "outlying",
}
_CAVEAT = (
    "These flags rest on expression alone: they cannot reveal a swap within a class, and acting "
    "on them without confirmation from records or genotype inflates later estimates of "
    "differential expression and accuracy."
)


def methods_paragraph(result: Findings) -> str:
    """The data, the method and its settings, the outcome, and the limits."""
    labels = join_words([_label(each) for each in result.assessments], NAMES_IN_A_PAPER)
    sentences = [
        f"We checked {labels} against the expression of {result.n_genes:,} genes in "
        f"{len(result.table):,} samples with labelsift {result.version}.",
        result.settings.get("preparation", ""),
        _method(result),
        *_design(result),
        *(_power(each) for each in result.assessments),
        *_outcome(result),
        _CAVEAT,
    ]
    return " ".join(filter(None, sentences))


def _named(column: str) -> str:
    return f"\u201c{column}\u201d"


def _label(assessment: Assessment) -> str:
    sizes = [f"{name}, n = {size:,}" for name, size in assessment.class_sizes.items()]
    classes = "; ".join(sizes) if len(sizes) <= NAMES_IN_A_PAPER else f"{len(sizes)} classes"
    return f"the annotation {_named(assessment.label)} ({classes})"


def _method(result: Findings) -> str:
    settings = result.settings
    chosen = {
        "method": settings["method"],
        **settings.get("method_settings", {}),
    }
    if settings["method"] == "posterior":
        chosen["expected error rate"] = settings.get("expected_error_rate")
    listed = ", ".join(f"{name} = {value}" for name, value in chosen.items() if value is not None)
    method = _METHODS.get(settings["method"], "A custom detector was used")
    if all(each.details.get("small_study") for each in result.assessments):
        method = _SMALL_STUDY
    return f"{method}; settings: {listed}."


def _design(result: Findings) -> list[str]:
    sentences = []
    if batches := result.settings.get("batch"):
        sentences.append(f"The check was adjusted for {join_words([*map(_named, batches)])}.")
    if subject := result.settings.get("subject"):
        if result.settings["method"] == "posterior":
            sentences.append("A subject's samples were held out together.")
        sentences.append(f"Each sample was compared with the others of its {_named(subject)}.")
    if "inferred_sex" in result.table and result.table["inferred_sex"].notna().any():
        sentences.append("Recorded sex was compared with the expression of XIST and Y genes.")
    return sentences


def _power(assessment: Assessment) -> str:
    name = _named(assessment.label)
    if not assessment.informative:
        return f"The check could tell nothing about {name}."
    accuracy, caught = (assessment.details.get(key) for key in ("accuracy", "caught_share"))
    if accuracy is None or caught is None:
        return ""
    share = estimated_share(caught)
    return (
        f"Expression predicted {name} with a balanced accuracy of {accuracy:.0%}, "
        f"and {share} of wrong labels would have been detected."
    )


def _outcome(result: Findings) -> list[str]:
    findings = list_findings(result)
    parts = [
        f"{counted(len(names))} as {_FLAGGED_AS[kind]} ({join_words(names, NAMES_IN_A_PAPER)})"
        for kind in KINDS
        if (names := samples_of_kind(findings, kind))
    ]
    if parts:
        return [f"The check flagged {join_words(parts)}."]
    informative = any(each.informative for each in result.assessments)
    return ["No sample was flagged."] if informative else []
