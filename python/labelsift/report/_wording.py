"""The answer that every output shares: what was found, how surely, and what would be missed."""

from labelsift._text import NAMES_IN_A_SENTENCE, counted, estimated_share, join_words, quoted
from labelsift.model._codes import grouped
from labelsift.model._findings import MOST, Findings, Impact, NamedGene, Repair
from labelsift.model._words import FlagKind, Role, Standing, Status
from labelsift.report._cases import FLAGGED, Case, Concern, by_row, samples_by_concern
from labelsift.report._sentences import evidence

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
    Concern.SPLIT: ("stands apart for no recorded reason", "stand apart for no recorded reason"),
}
#: The standings of a column that was put to the test, and about which the data say nothing.
SILENT = (Standing.NO_SIGNAL, Standing.OTHER_SPLIT, Standing.TOO_FEW)
NO_EVIDENCE = (
    "Mending by expression lengthens such a list even when the mend is wrong, so these counts are "
    "no evidence for a repair."
)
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
        but = f", but {rest} could not be checked" if (rest := unchecked_parts(result)) else ""
        return f"None of the {judged:,} {which} looks mislabelled{but}."
    said = ["The sheet as a whole looks out of order."] if disordered(result) else []
    if genes := {flag.genes: 1 for flag in result.flags if flag.kind == FlagKind.REVERSED_GENE}:
        said.append(f"The labels contradict {join_words([*map(join_words, genes)])}.")
    found = [(groups[concern], _VERBS[concern]) for concern in FLAGGED if groups[concern]]
    for names, verbs in found[:1]:
        listed = join_words(names)
        fits = len(names) <= NAMES_IN_A_SENTENCE and len(listed) <= HEADLINE_CHARACTERS
        counts = f"{len(names):,} of {total:,} samples"
        said.append(f"{counts} {verbs[len(names) > 1]}{f': {listed}' * fits}.")
    if others := [f"{len(names):,} {verbs[len(names) > 1]}" for names, verbs in found[1:]]:
        said.append(f"Of the others, {join_words(others)}.")
    unconfirmed = f"This check cannot confirm that the {counted(total)} are labelled correctly."
    return " ".join(said) or unconfirmed


def disordered(result: Findings) -> list[str]:
    """The columns that fit no better than if the sheet were shuffled."""
    return [column.name for column in result.columns if column.standing == Standing.OUT_OF_ORDER]


def unchecked_parts(result: Findings) -> str:
    """The columns that expression cannot check. Nobody expects that of an age or a survival."""
    design = (Role.LABEL, Role.SUBJECT, Role.SEX)
    silent = (each for each in result.columns if each.standing in SILENT)
    return join_words([quoted(each.name) for each in silent if each.is_main or each.role in design])


def reach(result: Findings) -> list[str]:
    """The main columns, how much the check could see, and each part that it could not."""
    said, main = [], [column for column in result.columns if column.is_main]
    if main:
        names = join_words([quoted(column.name) for column in main], len(main))
        said.append(f"The main {'columns are' if len(main) > 1 else 'column is'} {names}.")
    if names := join_words([*map(quoted, disordered(result))]):
        said.append(f"The samples fit {names} no better than chance.")
    elif result.caught_share is None:
        method = result.settings["method"]
        said.append(f"The method {method} gives no estimate of how many errors it would miss.")
    else:
        caught = f"{share_of(result.caught_share)} exchanges between samples whose records differ"
        said.append(f"This check would catch {caught}.")
        weak = [c for c in main if c.standing == Standing.CHECKED and c.caught_share is not None]
        names = join_words([quoted(c.name) for c in weak if (c.caught_share or 0) < MOST])
        said += [f"In {names} it would miss most."] * bool(names and result.caught_share >= MOST)
    if unchecked := unchecked_parts(result):
        said.append(f"Expression could not check {unchecked}.")
    for assay in result.assays:
        if not assay.is_linked:
            said.append(f"No link with the assay {quoted(assay.name)} was found.")
        elif assay.caught_share < MOST:
            said.append(f"Most exchanges in the assay {quoted(assay.name)} would be missed.")
    if 0 < (left := len(samples_by_concern(result)[Concern.NOT_ASSESSED])) < len(result.table):
        said.append(f"{counted(left)} could not be assessed; the table of samples says why.")
    return said


def share_of(share: float) -> str:
    """The words before "exchanges"."""
    words = estimated_share(share)
    return "hardly any" if words == estimated_share(0) else f"{'only ' * (share < MOST)}{words} of"


def case_title(case: Case) -> str:
    """A numbered repair, or else the samples."""
    return f"Repair {case.number}: {case.repair}" if case.repair else join_words(case.samples)


def outlook(case: Case) -> str:
    """How sure its repair is, and whether ``correct`` applies it unasked."""
    if case.repair is None:
        return ""
    use = "Safe to apply." if case.repair.is_safe else f"Applied only with --accept {case.number}."
    return f"{sureness(case.repair)} {use if case.repair.changes else 'It changes no cell.'}"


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


def testimony(result: Findings, case: Case) -> list[tuple[str, str]]:
    """What a case's flags say, each sentence once and with all the samples of which it holds."""
    rows, samples = by_row(case.flags).items(), result.table.index
    names = grouped((evidence(result, flags), samples[row]) for row, flags in rows)
    return [
        ("Each of " * (len(own) > 1 and said.startswith(("It", "About"))) + join_words(own), said)
        for said, own in names.items()
    ]


def impacts(result: Findings) -> list[Impact]:
    """The column whose list changes most comes first, and is the one that gets a figure."""
    return sorted(result.impact, key=lambda each: -abs(each.repaired - each.recorded))


def impact_counts(result: Findings, impact: Impact) -> dict[str, int]:
    """The genes that differ, by the version of the sheet."""
    counts = {"as recorded": impact.recorded, "without the suspects": impact.without_suspects}
    is_mended = any(repair.probability > EVEN_ODDS for repair in result.repairs)
    return counts | ({"after the repairs": impact.repaired} if is_mended else {})


def impact_sentence(result: Findings, impact: Impact) -> str:
    """What the findings cost in one column."""
    counts = [f"{count:,} {sheet}" for sheet, count in impact_counts(result, impact).items()]
    return f"Genes that differ by {impact.column} (FDR 5%): {join_words(counts)}."


def expectation(gene: NamedGene) -> str:
    """What a named gene should do, and who says so."""
    way = f"be {gene.direction} in {gene.level}" if gene.direction else f"differ by {gene.column}"
    source = "as was given" if gene.is_given else "going by the names in the sheet"
    return f"{gene.name} should {way}, {source}."


def probability_text(probability: float) -> str:
    """Two decimals, but never a certainty that the evidence cannot give."""
    if probability < 0.01:
        return "below 0.01"
    return "above 0.99" if probability > 0.99 else f"{probability:.2f}"
