"""What the commands print of a check and of a mended sheet, and the same summary for a notebook."""

import shlex
from collections.abc import Iterator, Sequence
from pathlib import Path

from labelsift._text import counted, join_words, listing, printable
from labelsift.model._codes import grouped
from labelsift.model._findings import Findings, Repair
from labelsift.model._mending import ACCEPTABLE, Mending, Obstacle
from labelsift.model._words import RepairKind, Status
from labelsift.report import _wording as wording
from labelsift.report._advice import CAUTION, caveats, next_steps
from labelsift.report._cases import Case, cases_of
from labelsift.report._html import bullets, tag
from labelsift.report._tables import column_lines

#: Cases of each concern, so that a flood of one hides no other.
LISTED = 15
#: Sentences on the samples of a case, at most. With more repairs than this, theirs get none.
FEW = 4
#: The characters in the longest bar.
BAR = 30


def summary(result: Findings, command: str | None = None) -> str:
    """The answer, what is at stake and to do, the status, the columns and the notes."""
    paragraphs = [*_answer(result, command), _columns(result), result.notes]
    return "\n\n".join("\n".join(map(printable, lines)) for lines in paragraphs if lines)


def notebook_html(result: Findings) -> str:
    """The same, with the notes folded away."""
    (headline,), *paragraphs = _answer(result, None)
    notes = bullets("ul", [*caveats(result), *result.notes])
    texts = ("\n".join(map(printable, lines)) for lines in [*paragraphs, _columns(result)] if lines)
    body = (tag("p", text, style="white-space: pre-wrap") for text in texts)
    folded = tag("details", tag("summary", "Notes and limits"), notes)
    return tag("div.tex2jax_ignore.mathjax_ignore", tag("p", tag("strong", headline)), body, folded)


def _answer(result: Findings, command: str | None) -> list[list[str]]:
    cases, steps = cases_of(result), ["What to do:"]
    for step in next_steps(result, cases, command):
        steps += [f"  {step.text}", *(f"    {line}" for line in step.commands)]
    status = f"Status: {result.status}. {' '.join(wording.reach(result))}"
    return [[wording.headline(result)], [*_cases(result, cases)], _impact(result), steps, [status]]


def _cases(result: Findings, cases: list[Case]) -> Iterator[str]:
    for concern, own in grouped((case.concern, case) for case in cases).items():
        for case in own[:LISTED]:
            said, count = wording.testimony(result, case), counted(len(case.samples))
            if case.repair is None:
                yield from (f"{names} ({concern}): {text}" for names, text in said[:FEW])
            else:
                yield f"{wording.case_title(case)} {wording.outlook(case)}"
                if max(len(result.repairs), len(case.samples)) <= FEW and case.repair.moves:
                    yield from (f"  {names}: {text}" for names, text in said)
            if len(case.samples if case.repair else said) > FEW:
                yield f"  It concerns {count}: {join_words(case.samples)}."
        if len(own) > LISTED:
            yield f"... and {len(own) - LISTED:,} more ({concern}); the report has them all."


def _impact(result: Findings) -> list[str]:
    if not (impacts := wording.impacts(result)):
        return []
    first, *others = (wording.impact_sentence(result, impact) for impact in impacts)
    counts = wording.impact_counts(result, impacts[0])
    gene = BAR / (max(counts.values()) or 1)
    bars = (f"  {sheet:<21}|{'#' * round(gene * count)}" for sheet, count in counts.items())
    return [first, *bars, *others, wording.NO_EVIDENCE]


def _columns(result: Findings) -> list[str]:
    return [f"Columns, checked against {counted(result.n_genes, 'gene')}:"] + [
        f"  {', '.join(names)} ({', '.join(filter(None, [role, status]))})"
        f"{': ' * bool(remarks)}{remarks}"
        for names, role, status, remarks in column_lines(result)
    ]


def mending_lines(
    findings: Findings, plan: Mending, out: Path, command: Sequence[str]
) -> Iterator[str]:
    """Each change, each repair that was left and why, and how to extend the ``command``."""
    several = len({each.column for each in plan.changes}) > 1
    for change in plan.changes:
        new = "dropped" if change.sample in plan.dropped else change.new
        yield f"{change.sample}: {f'{change.column} ' * several}{change.old} -> {new}"
    for first, second in plan.exchanged:
        columns = listing(name for name, moves in plan.copies.items() if first[0] in moves)
        yield f"{first[0]} and {second[0]}: exchanged as confirmed, in {columns or 'no column'}"
    if plan.moves_files:
        yield "The sheet holds only names and files, so each name now has the other's files."
    for number, obstacle in sorted(plan.left.items()):
        repair = findings.repairs[number - 1]
        if obstacle != Obstacle.UNSAFE or repair.is_sure:
            why = f"{obstacle.capitalize()}."
        elif repair.alternatives:
            why = f"It ties with: {join_words(repair.alternatives, 2)}"
        else:
            why = f"Its probability is only {repair.probability:.2f}."
        yield f"Left repair {number}: {repair} {why}"
        confirm = ["--accept", str(number)] if obstacle in ACCEPTABLE else []
        if obstacle == Obstacle.NO_COLUMN:
            confirm = _exchange(repair)
        if confirm:
            yield f"  If you confirm it: {shlex.join([*command, *confirm])}"
    changed = {each.sample for each in plan.changes}.union(*plan.copies.values())
    if changed:
        kept = " The old values are in the columns that end in _original."
        kept *= bool(plan.values or plan.copies)
        yield f"Wrote {out}, with {counted(len(changed))} changed.{kept}"
    else:
        why = "No repair is safe to apply unasked" if plan.left else "There is nothing to mend"
        why = "No repair was found" if findings.has_suspects and not plan.left else why
        yield f"{why}, so {out} is an unchanged copy."
    if plan.unmoved:
        yield f"Not moved, as expression cannot check them: {listing(plan.unmoved)}."
        if options := [word for each in plan.applied for word in _exchange(each)]:
            yield f"  If the tubes themselves were exchanged: {shlex.join([*command, *options])}"
    if findings.status == Status.UNCHECKED:
        yield "Nothing was found, but the check would have missed most errors in this study."
    if plan.changes:
        yield f"Caution: {CAUTION}"


def _exchange(repair: Repair) -> list[str]:
    is_pair = repair.kind == RepairKind.EXCHANGE and len(repair.samples) == 2
    return ["--exchange", *map(str, repair.samples)] if is_pair else []
