"""A repair as one sentence."""

from dataclasses import replace

from labelsift._text import join_words
from labelsift.model._repair import Repair
from labelsift.model._words import RepairKind

_NUMBERS = {1: "one row", 2: "two rows", 3: "three rows"}


def with_sentence(repair: Repair, checked: list[str]) -> Repair:
    """The repair and its alternatives, each with its sentence. ``checked`` are the sheet's columns
    in the model, of which a sentence names those that were struck unless all were."""
    alternatives = tuple(with_sentence(each, checked) for each in repair.alternatives)
    return replace(repair, sentence=f"{_sentence(repair, checked)}.", alternatives=alternatives)


def _sentence(repair: Repair, checked: list[str]) -> str:
    struck = [name for name in repair.columns if name in checked]
    if repair.kind == RepairKind.EXCHANGE:
        return _exchange(repair) + _side(repair)
    if repair.kind == RepairKind.RELABEL:
        return _relabel(repair, struck)
    if repair.kind == RepairKind.RECODE:
        return _recode(repair, struck)
    some = f" in {join_words(struck)}" if 0 < len(struck) < len(checked) else ""
    if repair.extent:
        plate = "The plate" if repair.extent.value is None else f"Plate {repair.extent.value}"
        return f"{plate} is rotated by 180 degrees{_side(repair)}"
    assert repair.stretch is not None
    if repair.kind == RepairKind.REVERSAL:
        return f"{_rows(repair).capitalize()} are in reverse order{some}{_side(repair)}"
    by, ways = (
        repair.stretch.by,
        ("low", "high") if repair.stretch.order == "sheet" else ("late", "early"),
    )
    far = (
        _NUMBERS[abs(by)]
        if repair.stretch.order == "sheet"
        else _NUMBERS[abs(by)].replace("row", "place")
    )
    return f"{_rows(repair).capitalize()} are {far} too {ways[by < 0]}{some}{_side(repair)}"


def _rows(repair: Repair) -> str:
    assert repair.stretch is not None
    span = f"{repair.stretch.first} to {repair.stretch.last}"
    return (
        f"rows {span}"
        if repair.stretch.order == "sheet"
        else f"the records of samples {span} of the matrix"
    )


def _exchange(repair: Repair) -> str:
    tubes: dict[object, list[str]] = {}
    for move in repair.moves:
        tubes.setdefault(move.source, []).append(str(move.sample))
    names = ["/".join(each) for each in tubes.values()]
    if len(names) == 2:
        return f"Exchange {names[0]} and {names[1]}"
    if not repair.in_any_order:
        moves = [
            f"{name} takes the record of {source}"
            for name, source in zip(names, tubes, strict=True)
        ]
        return f"Rotate {len(names)} samples: {join_words(moves)}"
    records = {
        name: tuple(each.old for each in repair.changes if str(each.sample) == samples[0])
        for name, samples in zip(names, tubes.values(), strict=True)
    }
    first = [name for name in names if records[name] == records[names[0]]]
    others = [name for name in names if name not in first]
    return f"Exchange {join_words(first)} with {join_words(others)}, in any order"


def _side(repair: Repair) -> str:
    assays = join_words(repair.assays)
    return {
        None: "",
        "sheet": " in the sheet",
        "main": " in the main matrix",
        "assay": f" in {assays}",
        "unknown": f" in {assays} or in the main matrix; the data cannot tell which",
    }[repair.side]


def _relabel(repair: Repair, struck: list[str]) -> str:
    samples = join_words(repair.samples)
    if not struck:
        return (
            f"Trace {samples} in {join_words(repair.assays)}: it is not the specimen in the main "
            "matrix"
        )
    change = next(each for each in repair.changes if each.column == struck[0])
    if change.new is None:
        return f"Check the {change.column} of {samples}, which is not {change.old}"
    return f"Change the {change.column} of {samples} from {change.old} to {change.new}"


def _recode(repair: Repair, struck: list[str]) -> str:
    changes = [each for each in repair.changes if each.column == struck[0]]
    where = f"{repair.extent.column} {repair.extent.value}" if repair.extent else _rows(repair)
    if len({each.old for each in changes}) == 1:
        return f"In {where}, change the {struck[0]} from {changes[0].old} to {changes[0].new}"
    first, second = sorted(map(str, (changes[0].old, changes[0].new)))
    return f"In {where}, {first} and {second} are exchanged"
