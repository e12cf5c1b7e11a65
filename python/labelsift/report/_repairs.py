"""A repair as one sentence."""

from dataclasses import replace

from labelsift._text import counted, join_words
from labelsift.model._repair import Repair
from labelsift.model._words import RepairKind

_SIDES = {
    None: "",
    "sheet": " in the sheet",
    "main": " in the main matrix",
    "assay": " in {}",
    "unknown": " in {} or in the main matrix; the data cannot tell which",
}


def with_sentence(repair: Repair, checked: list[str]) -> Repair:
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


def _sentence(repair: Repair, checked: list[str]) -> str:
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
        return (
            f"{'The plate' if plate is None else f'Plate {plate}'} is rotated by 180 degrees{side}"
        )
    side = f" in {join_words(struck)}" * (0 < len(struck) < len(checked)) + side
    rows, unit, ways = place_of(repair).capitalize(), "row", ("low", "high")
    if stretch.order != "sheet":
        rows, unit, ways = f"The records of {place_of(repair)}", "place", ("late", "early")
    if repair.kind == RepairKind.REVERSAL:
        return f"{rows} are in reverse order{side}"
    far = f"one {unit}" if abs(stretch.by) == 1 else counted(abs(stretch.by), unit)
    return f"{rows} are {far} too {ways[stretch.by < 0]}{side}"


def _exchange(repair: Repair) -> str:
    members: dict[object, list[object]] = {}
    for move in repair.moves:
        members.setdefault(move.source, []).append(move.sample)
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
