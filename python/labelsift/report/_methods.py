"""A paragraph for the methods section of a paper, saying what was really run."""

from collections.abc import Iterator

from labelsift._core import MODEL_GENES
from labelsift._text import counted, join_words
from labelsift.model._findings import Assessment, Findings
from labelsift.model._words import MEASUREMENT, Standing, Status
from labelsift.report._cases import FLAGGED, Concern, samples_by_concern
from labelsift.report._wording import (
    DEFAULT_METHOD,
    SILENT,
    is_from_first_release,
    power,
    probability_text,
    share_text,
)

#: A longer list belongs in a supplementary table.
NAMES_IN_A_PAPER = 20
REPAIRS_IN_A_PAPER = 5

_MALOSSINI = "Malossini, Blanzieri and Ng 2006, doi:10.1093/bioinformatics/btl346"
_PAPERS = {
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
#: The default method of 0.1.0, for a large study and for a small one.
_FIRST_RELEASE = (
    "Each sample was scored by cross-validated ridge models on genes selected by the other "
    "samples' labels and on genes chosen without labels, and a Student-t mixture of the scores, "
    "with an unknown error rate, gave the probability that its label is wrong",
    "As fewer than 20 samples were labelled, whole labellings were compared by their prior and by "
    "the moderated evidence for differential expression under each, which gave the probability "
    "that each label is wrong",
)
_ACCIDENTS = (
    "a prior over accidents (exchanged samples, slips in one cell, shifted or reversed rows, "
    "turned plates and exchanged codes)"
)
_FLAGGED_AS = {
    Concern.MISLABELLED: "probably mislabelled",
    Concern.DUPLICATE: "duplicated",
    Concern.POSSIBLE: "possibly mislabelled",
    Concern.MIXTURE: "possibly mixed",
    Concern.QUALITY: "poor in quality",
}


def methods_paragraph(result: Findings) -> str:
    """The data, the method and its settings, what it could see, and the outcome."""
    sentences = [
        _opening(result),
        result.settings["preparation"],
        *_method(result),
        *_power(result),
        *_outcome(result),
    ]
    return " ".join(filter(None, sentences))


def _named(*columns: str) -> str:
    return join_words([f"\u201c{each}\u201d" for each in columns], NAMES_IN_A_PAPER)


def _tested(result: Findings) -> dict[str, Standing]:
    return {
        each.name: each.standing
        for each in result.columns
        if each.standing is not None and each.role not in MEASUREMENT
    }


def _opening(result: Findings) -> str:
    sizes = {each.label: f" ({_sizes(each)})" for each in result.assessments}
    columns = [_named(name) + sizes.get(name, "") for name in sizes | _tested(result)]
    parts = [f"the recorded {join_words(columns, NAMES_IN_A_PAPER)}"] if columns else []
    parts += [f"the assay {_named(each.name)}" for each in result.assays]
    return (
        f"We compared {join_words(parts) or 'the sample sheet'} with the expression of "
        f"{counted(result.n_genes, 'gene')} in {counted(len(result.table))}, using labelsift "
        f"{result.version}."
    )


def _sizes(assessment: Assessment) -> str:
    sizes = [f"{name}, n = {size:,}" for name, size in assessment.class_sizes.items()]
    return "; ".join(sizes) if len(sizes) <= NAMES_IN_A_PAPER else f"{len(sizes)} classes"


def _method(result: Findings) -> Iterator[str]:
    settings, is_old = result.settings, is_from_first_release(result)
    is_default = settings["method"] == DEFAULT_METHOD
    if is_default and not is_old:
        yield from _model(result)
    else:
        is_small = all(each.details.get("small_study") for each in result.assessments)
        method = _FIRST_RELEASE[is_small] if is_default else _PAPERS.get(settings["method"])
        chosen = {"method": settings["method"], **settings["method_settings"]}
        listed = ", ".join(f"{name} = {each}" for name, each in chosen.items() if each is not None)
        yield f"{method or 'A custom detector was used'}; settings: {listed}."
        if settings["batch"]:
            yield f"The check was adjusted for {_named(*settings['batch'])}."
        if settings["subject"]:
            yield f"Each sample was compared with the others of its {_named(settings['subject'])}."
        if _sexed_share(result):
            yield "The recorded sex was compared with the expression of sex genes."
    if is_default and (rate := settings["expected_error_rate"]):
        yield f"The expected error rate was set to {rate:g}."
    yield "The samples were also screened for duplicates and failed libraries."


def _sexed_share(result: Findings) -> float:
    """The share of samples whose sex the genes tell."""
    told = result.table.get("inferred_sex")
    return 0.0 if told is None else float(told.notna().mean())


def _model(result: Findings) -> Iterator[str]:
    # Where the genes tell the sex of only a few, the column is judged like any other.
    by_markers = result.settings["sex"] if _sexed_share(result) > 1 / 2 else None
    by_kernels = [name for name in _tested(result) if name != by_markers]
    if "tube" in result.measures:
        yield "Technical replicates were averaged."
    if by_kernels:
        genes = (
            f"the {MODEL_GENES:,} most variable genes"
            if result.n_genes > MODEL_GENES
            else "the genes"
        )
        removed = [_named(name) for name in result.settings["batch"]]
        removed += ["the other checked columns"] * (len(_tested(result)) > 1)
        cleaned = f", with {join_words(removed)} regressed out," if removed else ""
        yield (
            f"The clipped values of {genes}{cleaned} were used to predict each column under a bank "
            "of kernels, built on the most variable genes and on genes chosen without the judged "
            "sample. The fit of a sheet was its restricted likelihood (Wilks' statistic with a "
            "ridge), averaged over the kernels."
        )
    for each in result.columns:
        if each.confounded_with and each.name in by_kernels:
            batches = _named(*each.confounded_with)
            yield f"{_named(each.name)} was confounded with {batches}, which was left in for it."
    markers = {"xist": "XIST", "y_genes": "the Y genes"}
    sources = [name for key, name in markers.items() if by_markers and key in result.measures]
    sources += [f"the match with {_named(each.name)}" for each in result.assays if each.is_linked]
    if sources:
        which = "Further likelihoods" if by_kernels else "Likelihoods"
        yield f"{which} came from {join_words(sources)}."
    if by_kernels or sources:
        yield f"The evidence was combined with {_ACCIDENTS} to give the probability of each repair."


def _power(result: Findings) -> Iterator[str]:
    unchecked = [name for name, standing in _tested(result).items() if standing in SILENT]
    if unchecked := unchecked + [each.name for each in result.assays if not each.is_linked]:
        yield f"The data did not allow {_named(*unchecked)} to be checked."
    if result.caught_share is None:
        yield "The method gives no estimate of the share of errors that it would miss."
    elif is_from_first_release(result):
        yield power(result)
    elif result.caught_share or Standing.CHECKED in _tested(result).values():
        yield (
            "When exchanges between unlike samples were planted in the "
            f"{'repaired ' * bool(result.repairs)}sheet and searched for, "
            f"{share_text(result.caught_share)} were detected."
        )
    for each in result.assays:
        if each.is_linked:
            share = share_text(each.caught_share)
            yield f"Of exchanges planted in {_named(each.name)}, {share} were detected."


def _outcome(result: Findings) -> Iterator[str]:
    groups = samples_by_concern(result)
    if left := groups[Concern.NOT_ASSESSED]:
        yield f"{counted(len(left))} could not be assessed."
    if result.status == Status.PASS:
        yield "No sample was flagged."
    elif result.status == Status.UNCHECKED:
        yield "The check therefore neither confirms nor contradicts the sample sheet."
    for name, standing in _tested(result).items():
        if standing == Standing.OUT_OF_ORDER:
            yield f"The sex genes fitted {_named(name)} no better than chance."
    if parts := [
        f"{counted(len(names))} as {_FLAGGED_AS[concern]} ({join_words(names, NAMES_IN_A_PAPER)})"
        for concern in FLAGGED
        if (names := groups[concern])
    ]:
        yield f"The check flagged {join_words(parts)}."
    if len(result.repairs) > REPAIRS_IN_A_PAPER:
        yield f"It suggested {counted(len(result.repairs), 'repair')}."
    elif result.repairs:
        repairs = [
            f"\u201c{str(each).removesuffix('.')}\u201d (probability "
            f"{probability_text(each.probability)}{', with rivals' * bool(each.alternatives)})"
            for each in result.repairs
        ]
        yield f"It suggested {join_words(repairs)}."
    if groups[Concern.MISLABELLED]:
        yield (
            "Acting on such findings without confirmation from records or genotype inflates later "
            "estimates of differential expression and accuracy."
        )
