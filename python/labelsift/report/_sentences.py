"""A flag or a repair as one sentence."""

from collections.abc import Collection
from dataclasses import replace

from labelsift._text import counted, join_words
from labelsift.model._codes import grouped
from labelsift.model._findings import UNKNOWN, Findings, Flag, Repair
from labelsift.model._words import FlagKind, RepairKind, Standing

#: The sentences that take nothing but the fields of their flag.
_PLAIN = {
    FlagKind.NO_MATCH: "It does not match its {column}, {recorded}, nor clearly any other.",
    FlagKind.DUPLICATE: "It looks like the same sample as {suggested}.",
    FlagKind.SAME_INDIVIDUAL: "In {column}, {recorded} and {suggested} look like one individual.",
    FlagKind.REVERSED_GENE: "{genes} runs the wrong way round in {recorded}, so the codes of "
    "{column} may be exchanged throughout.",
    FlagKind.FOREIGN_GENES: "A few genes are high in it and in none of its replicates: {genes}.",
    FlagKind.SPLIT: "The samples split strongly across {column}, and no column says why.",
    FlagKind.EMPTY: "The sample is empty: its values are all zero, missing or the same.",
    FlagKind.MISSING: "Only {measure:.0%} of its values are present.",
    FlagKind.NO_PROFILE: "It lacks the profile that the others share (correlation {measure:.2f}).",
    FlagKind.SHALLOW: "It has {measure:.2%} of the usual reads and resembles no other sample.",
    FlagKind.ISOLATED: "Its nearest sample is {measure:.1f} times as far away as is usual.",
    FlagKind.POOR_REPLICATE: "It lies {measure:.1f} times as far from its replicates as is usual.",
}
_BY_METHOD = {
    "cl-stability": " It was misclassified in {:.0f} of the perturbed fits.",
    "looe-sensitivity": " Flipping its label lowers the leave-one-out errors by {:.0f}.",
    "mfmw-outlier": " Every wrapper misclassified it in pass {:.0f}.",
    "loo": " An SVM fitted to the other samples misclassifies it, with a margin of {:.2g}.",
    "furey": " It was misclassified in all {:.0f} leave-one-out runs.",
}
#: Why a column, whose name fills the gap, could not be checked.
UNCHECKED = {
    Standing.NO_SIGNAL: "Expression does not predict {}, so a wrong entry would not show.",
    Standing.OTHER_SPLIT: "The samples fall into groups that {} does not explain.",
    Standing.TOO_FEW: "There are too few groups in {} to check, or they are too small.",
    Standing.OUT_OF_ORDER: "The samples fit {} no better than if the sheet were out of order.",
}
_SIDES = {
    None: "",
    "sheet": " in the sheet",
    "main": " in the main matrix",
    "assay": " in {}",
    "unknown": " in {} or in the main matrix; the data cannot tell which",
}


def evidence(result: Findings, flags: list[Flag]) -> str:
    """What one sample's flags say."""
    return " ".join(flag_sentence(flag, result.settings["method"]) for flag in flags)


def flag_sentence(flag: Flag, method: str) -> str:
    """What one flag says of its sample."""
    column, cell, other, share = flag.column, flag.recorded, flag.suggested, flag.measure
    genes = f" ({join_words(flag.genes, 4)})" if flag.genes else ""
    match flag.kind:
        case FlagKind.SAME_INDIVIDUAL if column is None:
            return f"It has the genotype of {other}."
        case FlagKind.LABEL | FlagKind.SEX | FlagKind.SUBJECT | FlagKind.TISSUE:
            record = "says otherwise" if cell is None else f"is recorded as {cell}"
            looks = "does not fit that" if other is None else f"looks like {other}"
            count = "" if share is None else _BY_METHOD.get(method, "").format(share)
            return f"Its {column} {record}, but it {looks}{genes}.{count}"
        case FlagKind.ASSAY if other is None:
            return f"Its material stands under another name in {column}."
        case FlagKind.ASSAY:
            whose = "no sample of the main matrix" if other == UNKNOWN else other
            return f"Its entry in {column} matches {whose}."
        case FlagKind.POSSIBLE if cell is None:
            return f"Its entry in {column} may be another sample's."
        case FlagKind.POSSIBLE:
            maybe = "may be wrong" if other is None else f"may be {other}"
            return f"Its {column} is recorded as {cell}, and {maybe}; the evidence is weak."
        case FlagKind.ODD_SEX:
            whose = f"the other samples of its {column}" if column else "all the other samples"
            return f"Its sex genes are {other}, unlike those of {whose}."
        case FlagKind.MIXTURE if share is None:
            return "It lies between its own class and another."
        case FlagKind.MIXTURE if column or other in ("female", "male"):
            causes = f"with {share:.0%} of {other} material in it, or with an XXY genotype"
            return f"It expresses genes of both sexes, as it would {causes}."
        case FlagKind.MIXTURE | FlagKind.FOREIGN_TISSUE:
            part = "It" if share is None else f"About {max(share, 0.01):.0%} of its material"
            return f"{part} looks like {other}{genes}."
    if share is None and "{measure" in _PLAIN[flag.kind]:
        return "It resembles no other sample."
    return _PLAIN[flag.kind].format_map(vars(flag) | {"genes": join_words(flag.genes, 4)})


def with_sentence(repair: Repair, checked: Collection[str]) -> Repair:
    """The repair and its alternatives, each with its sentence. ``checked`` are the sheet's columns
    in the model, of which a sentence names those that were struck unless all were."""
    alternatives = tuple(with_sentence(each, checked) for each in repair.alternatives)
    return replace(repair, sentence=f"{_sentence(repair, checked)}.", alternatives=alternatives)


def place_of(repair: Repair) -> str:
    """Where a shift, a reversal or a recode lies."""
    if extent := repair.extent:
        return "the plate" if extent.value is None else f"{extent.column} {extent.value}"
    if repair.stretch is None:
        return "the whole sheet"
    span = f"{repair.stretch.first} to {repair.stretch.last}"
    return f"rows {span}" if repair.stretch.order == "sheet" else f"samples {span} of the matrix"


def _sentence(repair: Repair, checked: Collection[str]) -> str:
    struck = [name for name in repair.columns if name in checked] or list(repair.columns)
    changes = [change for change in repair.changes if change.column in struck[:1]]
    side, stretch = _SIDES[repair.side].format(join_words(repair.assays)), repair.stretch
    if repair.kind == RepairKind.EXCHANGE:
        return _exchange(repair) + side
    if repair.kind == RepairKind.RELABEL or (repair.kind == RepairKind.RECODE and not changes):
        samples = join_words(repair.samples)
        if repair.assays and not changes:
            return f"Trace {samples} in {join_words(repair.assays)}: it is another specimen there"
        if not changes:
            return f"Check the record of {samples}"
        if changes[0].new is None:
            return f"Check the {struck[0]} of {samples}, which is not {changes[0].old}"
        return f"Change the {struck[0]} of {samples} from {changes[0].old} to {changes[0].new}"
    if repair.kind == RepairKind.RECODE:
        old, new = changes[0].old, changes[0].new
        if all(change.old == old for change in changes):
            return f"In {place_of(repair)}, change the {struck[0]} from {old} to {new}"
        return f"In {place_of(repair)}, {join_words(sorted(map(str, (old, new))))} are exchanged"
    if stretch is None:
        plate = repair.extent and repair.extent.value
        name = "The plate" if plate is None else f"Plate {plate}"
        return f"{name} is rotated by 180 degrees{side}"
    side = f" in {join_words(struck)}" * (0 < len(struck) < len(checked)) + side
    rows, unit, ways = place_of(repair).capitalize(), "row", ("low", "high")
    if stretch.order != "sheet":
        rows, unit, ways = f"The records of {place_of(repair)}", "place", ("late", "early")
    if repair.kind == RepairKind.REVERSAL:
        return f"{rows} are in reverse order{side}"
    far = f"one {unit}" if abs(stretch.by) == 1 else counted(abs(stretch.by), unit)
    return f"{rows} are {far} too {ways[stretch.by < 0]}{side}"


def _exchange(repair: Repair) -> str:
    members = grouped((move.source, move.sample) for move in repair.moves)
    names = ["/".join(map(str, samples)) for samples in members.values()]
    if len(names) <= 2:
        return f"Exchange {join_words(names or repair.samples)}"
    if not repair.in_any_order:
        moves = map("{} takes the record of {}".format, names, members)
        return f"Rotate {len(names)} samples: {join_words([*moves])}"
    records = [[c.old for c in repair.changes if c.sample == own[0]] for own in members.values()]
    first = [name for name, record in zip(names, records, strict=True) if record == records[0]]
    others = [name for name in names if name not in first]
    return f"Exchange {join_words(first)} with {join_words(others)}, in any order"
