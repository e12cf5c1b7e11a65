"""The short forms of the report: plain lines for the command, and HTML for a notebook."""

from collections.abc import Iterator
from itertools import groupby

from labelsift._text import counted, join_words, printable
from labelsift.model._findings import Findings
from labelsift.report import _wording as wording
from labelsift.report._advice import caveats, next_steps
from labelsift.report._cases import Case, cases_of
from labelsift.report._columns import column_lines
from labelsift.report._html import bullets, tag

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
    return tag(
        "div.tex2jax_ignore.mathjax_ignore",
        tag("p", tag("strong", headline)),
        (
            tag("p", "\n".join(map(printable, lines)), style="white-space: pre-wrap")
            for lines in filter(None, [*paragraphs, _columns(result)])
        ),
        tag("details", tag("summary", "Notes and limits"), notes),
    )


def _answer(result: Findings, command: str | None) -> list[list[str]]:
    cases, steps = cases_of(result), ["What to do:"]
    for step in next_steps(result, cases, command):
        steps += [f"  {step.text}", *(f"    {line}" for line in step.commands)]
    status = f"Status: {result.status}. {' '.join(wording.reach(result))}"
    return [[wording.headline(result)], [*_cases(result, cases)], _impact(result), steps, [status]]


def _cases(result: Findings, cases: list[Case]) -> Iterator[str]:
    for concern, group in groupby(cases, lambda case: case.concern):
        own = list(group)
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
        f"  {name} ({', '.join(filter(None, [role, status]))}){': ' * bool(remarks)}{remarks}"
        for name, role, status, remarks in column_lines(result)
    ]
