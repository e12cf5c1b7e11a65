"""A paragraph for the methods section of a paper, saying what was really run."""

from collections.abc import Iterator

from labelsift._core import __version__
from labelsift._text import counted, join_words
from labelsift.model._findings import DEFAULT_METHOD, Findings, SheetColumn
from labelsift.model._words import MEASUREMENT, Standing, Status
from labelsift.report import _wording as wording
from labelsift.report._cases import FLAGGED, Concern, samples_by_concern
from labelsift.report._tables import class_sizes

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
_NETWORK = (
    "Statistics of how well each sample fits each class were turned into evidence by a small "
    "neural network, trained on public studies with planted errors."
)
_SUM = (
    "One sum over laboratory accidents (exchanged samples, slips in one cell, shifted or reversed "
    "rows, turned plates and exchanged codes) gave the probability of each repair."
)
_FLAGGED_AS = {
    Concern.MISLABELLED: "probably mislabelled",
    Concern.DUPLICATE: "duplicated",
    Concern.POSSIBLE: "possibly mislabelled",
    Concern.MIXTURE: "possibly mixed",
    Concern.QUALITY: "poor in quality",
    Concern.SPLIT: "set apart by an unrecorded factor",
}


def methods_paragraph(result: Findings) -> str:
    """The data, the method and its settings, what it could see, and the outcome."""
    tested = [each for each in result.columns if each.standing and each.role not in MEASUREMENT]
    tested = [each for each in tested if each.is_main or each.standing not in wording.SILENT]
    sizes = {each.name: class_sizes(result, each.name, NAMES_IN_A_PAPER) for each in tested}
    columns = [_named(name) + f" ({own})" * bool(own) for name, own in sizes.items()]
    parts = [f"the recorded {join_words(columns, NAMES_IN_A_PAPER)}"] if columns else []
    parts += [f"the assay {_named(assay.name)}" for assay in result.assays]
    sentences = [
        f"We compared {join_words(parts) or 'the sample sheet'} with the expression of "
        f"{counted(result.n_genes, 'gene')} in {counted(len(result.table))}, using labelsift "
        f"{result.version}.",
        result.settings["preparation"],
        *_method(result, tested),
        "The samples were also screened for duplicates and failed libraries.",
        *_power(result, tested),
        *_outcome(result),
    ]
    return " ".join(filter(None, sentences))


def _named(*columns: str) -> str:
    return join_words([f"\u201c{each}\u201d" for each in columns], NAMES_IN_A_PAPER)


def _method(result: Findings, tested: list[SheetColumn]) -> Iterator[str]:
    settings = result.settings
    is_default = settings["method"] == DEFAULT_METHOD
    if "tube" in result.measures and is_default:
        yield "Technical replicates were averaged."
    if not is_default:
        chosen = {"method": settings["method"], **settings["method_settings"]}
        listed = ", ".join(f"{name} = {each}" for name, each in chosen.items() if each is not None)
        method = _PAPERS.get(settings["method"], "A custom detector was used")
        yield f"{method}; settings: {listed}."
    elif result.version != __version__:
        yield "Samples were judged by the default method of that release."
    elif result.assessments:
        yield _NETWORK
    if settings["batch"]:
        yield f"The check allowed for {_named(*settings['batch'])}."
    if settings["subject"] and is_default:
        yield f"Each sample was compared with the others of its {_named(settings['subject'])}."
    for column in tested:
        genes = [gene.name for gene in result.named_genes if gene.column == column.name]
        if sources := [*(f"the {source}" for source in column.evidence), *genes]:
            yield f"{_named(column.name)} was also held against {join_words(sources)}."
        if column.confounded_with:
            yield f"{_named(column.name)} was confounded with {_named(*column.confounded_with)}."
    if is_default and result.version == __version__:
        yield _SUM
    if is_default and (rate := settings["expected_error_rate"]):
        yield f"The expected error rate was set to {rate:g}."


def _power(result: Findings, tested: list[SheetColumn]) -> Iterator[str]:
    unchecked = [column.name for column in tested if column.standing in wording.SILENT]
    if unchecked := unchecked + [assay.name for assay in result.assays if not assay.is_linked]:
        yield f"The data did not allow {_named(*unchecked)} to be checked."
    shares = {f"in {_named(a.name)}": a.caught_share for a in result.assays if a.is_linked}
    if result.caught_share is None:
        yield "The method gives no estimate of the share of errors that it would miss."
    elif any(column.standing == Standing.CHECKED for column in tested):
        shares = {"between unlike samples": result.caught_share} | shares
    if said := [f"{wording.share_of(share)} exchanges {kind}" for kind, share in shares.items()]:
        yield f"By its own estimate, the check would have detected {join_words(said)}."


def _outcome(result: Findings) -> Iterator[str]:
    groups = samples_by_concern(result)
    if left := groups[Concern.NOT_ASSESSED]:
        yield f"{counted(len(left))} could not be assessed."
    if result.status == Status.PASS:
        yield "No sample was flagged."
    elif result.status == Status.UNCHECKED:
        yield "The check therefore neither confirms nor contradicts the sample sheet."
    if columns := wording.disordered(result):
        yield f"The samples fitted {_named(*columns)} no better than chance."
    if parts := [
        f"{counted(len(names))} as {_FLAGGED_AS[concern]} ({join_words(names, NAMES_IN_A_PAPER)})"
        for concern in FLAGGED
        if (names := groups[concern])
    ]:
        yield f"The check flagged {join_words(parts)}."
    if len(result.repairs) > REPAIRS_IN_A_PAPER:
        yield f"It suggested {counted(len(result.repairs), 'repair')}."
    elif repairs := [
        f"{_named(str(each).removesuffix('.'))} (probability "
        f"{wording.probability_text(each.probability)}{', with rivals' * bool(each.alternatives)})"
        for each in result.repairs
    ]:
        yield f"It suggested {join_words(repairs)}."
    if groups[Concern.MISLABELLED]:
        yield (
            "Acting on such findings without confirmation from records or genotype inflates later "
            "estimates of differential expression and accuracy."
        )
