"""The answer that every output shares: what was found, how surely, and what would be missed."""

from collections.abc import Iterator
from typing import Any

from labelsift._text import NAMES_IN_A_SENTENCE, counted, estimated_share, join_words, quoted
from labelsift.model._findings import MOST, Findings, Flag
from labelsift.model._repair import Repair
from labelsift.model._words import Role, Standing, Status
from labelsift.report._cases import FLAGGED, Concern, samples_by_concern
from labelsift.report._reasons import flag_sentence

DEFAULT_METHOD = "posterior"
STATUS_MEANINGS = {
    Status.FAIL: "the sheet should not be used as it is",
    Status.REVIEW: "something needs a look before the sheet is used",
    Status.UNCHECKED: "nothing was found, but that does not clear the samples",
    Status.PASS: "nothing was found, and most errors would have been",
}
#: For one sample and for several.
_VERBS = {
    Concern.MISLABELLED: ("looks mislabelled", "look mislabelled"),
    Concern.DUPLICATE: ("looks like a duplicate", "look like duplicates"),
    Concern.POSSIBLE: ("may be mislabelled", "may be mislabelled"),
    Concern.MIXTURE: ("looks like a mixture", "look like mixtures"),
    Concern.QUALITY: ("is of poor quality", "are of poor quality"),
}
#: The standings of a column that was put to the test, and about which the data say nothing.
SILENT = (Standing.NO_SIGNAL, Standing.OTHER_SPLIT, Standing.TOO_FEW)
#: Alternatives that are spelt out. Any more are counted.
ALTERNATIVES = 3
EVEN_ODDS = 0.5
#: A longer list of names would bury the headline. They all follow below it.
HEADLINE_CHARACTERS = 120


def headline(result: Findings) -> str:
    """The answer in a sentence or two. Only a pass says that nothing looks wrong."""
    groups, total = samples_by_concern(result), len(result.table)
    if result.status == Status.PASS:
        judged = len(groups[Concern.NOTHING])
        which = "samples" if judged == total else f"samples that could be assessed (of {total:,})"
        unchecked = unchecked_parts(result)
        but = f", but {unchecked} could not be checked" if unchecked else ""
        return f"None of the {judged:,} {which} looks mislabelled{but}."
    if result.status == Status.UNCHECKED:
        return f"This check cannot confirm that the {counted(total)} are labelled correctly."
    sentences = []
    if any(each.standing == Standing.OUT_OF_ORDER for each in result.columns):
        sentences.append("The sheet as a whole looks out of order.")
    if found := [(concern, groups[concern]) for concern in FLAGGED if groups[concern]]:
        concern, names = found[0]
        listed = join_words(names)
        fits = len(names) <= NAMES_IN_A_SENTENCE and len(listed) <= HEADLINE_CHARACTERS
        named = f": {listed}" if fits else ""
        sentences.append(f"{len(names):,} of {total:,} samples {_verb(concern, names)}{named}.")
    if others := [f"{len(names):,} {_verb(concern, names)}" for concern, names in found[1:]]:
        sentences.append(f"Of the others, {join_words(others)}.")
    return " ".join(sentences)


def _verb(concern: Concern, names: list[Any]) -> str:
    return _VERBS[concern][len(names) > 1]


def reach(result: Findings) -> list[str]:
    """How much the check could see, and each part of the study that it could not."""
    return [power(result), *_gaps(result)]


def power(result: Findings) -> str:
    """The share of errors that would have been caught."""
    if result.caught_share is None:
        method = result.settings["method"]
        return f"The method {method} gives no estimate of how many errors it would miss."
    errors = "exchanges between samples whose records differ"
    if is_from_first_release(result):
        errors = "wrong labels" + " in its weakest column" * (len(result.assessments) > 1)
    share = share_text(result.caught_share)
    if result.caught_share >= MOST:
        return f"This check would catch {share} of {errors}."
    if share == share_text(0):
        return f"This check would catch hardly any {errors}."
    return f"This check would catch only {share} of {errors}."


def unchecked_parts(result: Findings) -> str:
    """The columns of the design that expression cannot check.

    Nobody expects an age or a survival to be checked, so only the table of columns says so.
    """
    design = (each for each in result.columns if each.role in (Role.LABEL, Role.SUBJECT, Role.SEX))
    return join_words([quoted(each.name) for each in design if each.standing in SILENT])


def _gaps(result: Findings) -> Iterator[str]:
    if unchecked := unchecked_parts(result):
        yield f"Expression could not check {unchecked}."
    for each in result.columns:
        if each.standing == Standing.OUT_OF_ORDER:
            yield f"The sex genes fit {quoted(each.name)} no better than chance."
    for assay in result.assays:
        if not assay.is_linked:
            yield f"No link with the assay {quoted(assay.name)} was found, so it was not checked."
        elif assay.caught_share < MOST:
            yield f"Most exchanges in the assay {quoted(assay.name)} would be missed."
    if 0 < (left := len(samples_by_concern(result)[Concern.NOT_ASSESSED])) < len(result.table):
        yield f"{counted(left)} could not be assessed; the table of samples says why."


def sureness(repair: Repair) -> str:
    """How probable a repair is, and its rivals."""
    chance = f"(probability {probability_text(repair.probability)})"
    if not repair.alternatives:
        if repair.probability <= EVEN_ODDS:
            return f"Too uncertain to act on {chance}."
        return f"{'Very likely' if repair.is_sure else 'Likely'} {chance}."
    others = " Or: ".join(map(str, repair.alternatives[:ALTERNATIVES]))
    more = len(repair.alternatives) - ALTERNATIVES
    rest = f" Or {more:,} more." if more > 0 else ""
    return f"Not settled {chance}. The data fit this about as well: {others}{rest}"


def evidence(result: Findings, flags: list[Flag]) -> str:
    """What one sample's flags say."""
    return " ".join(flag_sentence(each, result.settings["method"]) for each in flags)


def statements(result: Findings) -> dict[str, str]:
    """How well each label is predicted. 0.1.0's default method said what its status now says."""
    is_outdated = is_from_first_release(result) and result.settings["method"] == DEFAULT_METHOD
    return {each.label: "" if is_outdated else each.statement for each in result.assessments}


def probability_text(probability: float) -> str:
    """Two decimals, but never a certainty that the evidence cannot give."""
    if probability < 0.01:
        return "below 0.01"
    return "above 0.99" if probability > 0.99 else f"{probability:.2f}"


def share_text(share: float) -> str:
    """0.1.0 could store a share just below zero."""
    return estimated_share(share if share > 0 else 0)


def is_from_first_release(result: Findings) -> bool:
    """Whether 0.1.0 made it, with another default method. No later result lacks measures."""
    return result.measures.columns.empty
