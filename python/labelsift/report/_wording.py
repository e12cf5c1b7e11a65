"""The sentences that every output shares: the answer, what to do next, and the limits."""

from labelsift._text import NAMES_IN_A_SENTENCE, counted, join_words
from labelsift.model._findings import Findings
from labelsift.report._findings import KINDS, Finding, samples_of_kind

#: A check that would catch less than this share of wrong labels clears nobody.
WEAK_SHARE = 0.5

VERDICT_MEANINGS = {
    "mislabelled": "looks like another class",
    "ambiguous": "lies between classes, far outside its own class's spread",
    "outlier": "looks like nobody",
    "unassessed": "could not be judged; the table gives the reason",
    "ok": "nothing speaks against the label",
}
LIMITS = (
    "Relabelling or dropping samples on expression alone inflates later differential expression "
    "and accuracy. Confirm each change by records or genotype, and report the analysis both with "
    "and without it.",
    "A misfit to an outcome label, such as response or survival, is usually biology and no mix-up.",
    "A verdict of ok cannot rule out a swap between two samples of the same class.",
)
_OTHER_FINDINGS = {
    "duplicate": ("looks like a duplicate", "look like duplicates"),
    "sex mismatch": ("contradicts its recorded sex", "contradict their recorded sex"),
    "subject mismatch": ("resembles another subject", "resemble another subject"),
    "ambiguous": ("lies between classes", "lie between classes"),
    "outlier": ("is an outlier", "are outliers"),
}
_STEPS = {
    "mislabelled": "Check the records or the genotype of {}. Relabel or drop a sample only when "
    "they confirm the error.",
    "duplicate": "Trace the libraries of {}. Keep one copy of a sample that was entered twice.",
    "sex mismatch": "Check the recorded sex of {}. If it is right, suspect a swap or a mixture.",
    "subject mismatch": "Compare the genotype of {} with that of the subject's other samples.",
    "ambiguous": "Look for contamination, mixed tissue or a borderline diagnosis in {}. Do not "
    "relabel on this evidence.",
    "outlier": "Check the RNA and library quality of {}.",
}


def headline(result: Findings, findings: list[Finding]) -> str:
    """The answer. That nothing can be told of a label comes before anything else."""
    silent = [each.label for each in result.assessments if not each.informative]
    sentences = []
    if silent:
        which = (
            "these labels" if len(result.assessments) == 1 else f"the {join_words(silent)} labels"
        )
        sentences.append(f"Nothing can be told about {which}.")
    if len(silent) < len(result.assessments):
        sentences.append(_mislabelled(result))
    others = [
        f"{counted(len(names))} {phrases[len(names) > 1]}"
        for kind, phrases in _OTHER_FINDINGS.items()
        if (names := samples_of_kind(findings, kind))
    ]
    if others:
        sentences.append(f"{join_words(others)}.")
    return " ".join(sentences)


def _mislabelled(result: Findings) -> str:
    names, total = result.suspects, len(result.table)
    if names:
        verb = "looks" if len(names) == 1 else "look"
        named = f": {join_words(names)}" if len(names) <= NAMES_IN_A_SENTENCE else ""
        return f"{len(names):,} of {total:,} samples {verb} mislabelled{named}."
    judged = total - count_unassessed(result)
    which = "samples" if judged == total else f"samples that could be judged (of {total:,})"
    elsewhere = "" if all(each.informative for each in result.assessments) else " otherwise"
    return f"None of the {judged:,} {which}{elsewhere} looks mislabelled."


def count_unassessed(result: Findings) -> int:
    """Samples that could be judged under no label."""
    verdicts = result.table[[f"{each.prefix}verdict" for each in result.assessments]]
    return int((verdicts == "unassessed").all(axis=1).sum())


def is_weak(result: Findings) -> bool:
    """Whether most wrong labels would have been missed, under any of the label columns."""
    return any(
        not each.informative or each.details.get("caught_share", 1) < WEAK_SHARE
        for each in result.assessments
    )


def statements(result: Findings) -> list[str]:
    """How far each label column can be trusted to show an error."""
    return [
        f"{each.label}: {each.statement}" if each.prefix else each.statement
        for each in result.assessments
    ]


def next_steps(result: Findings, findings: list[Finding]) -> list[str]:
    """What to do about each kind of finding that is present."""
    steps = []
    for kind in KINDS:
        if names := samples_of_kind(findings, kind):
            steps.append(_STEPS[kind].format(join_words(names)))
    if result.suspects and any(each.details.get("small_study") for each in result.assessments):
        steps.append(
            "Ask what else these samples share with the other class. In so small a study, an "
            "unrecorded batch or sex difference can look exactly like a swap."
        )
    if is_weak(result):
        steps.append(
            "Do not take the unflagged samples as cleared. Check them by genotype, or against "
            "something that expression shows well, such as sex or tissue."
        )
    return steps or ["Go on with the analysis, keeping the labels as they are."]
