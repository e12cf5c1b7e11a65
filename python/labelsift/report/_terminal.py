"""The few plain lines that the command prints."""

from collections.abc import Iterator
from itertools import groupby

from labelsift._text import counted, join_words, printable, quoted
from labelsift.model._findings import Assessment, Findings
from labelsift.model._words import Status
from labelsift.report._advice import next_steps
from labelsift.report._cases import Case, cases_of
from labelsift.report._wording import evidence, headline, reach, statements, sureness

#: Cases of each concern, so that a flood of one hides no other.
LISTED = 15
#: A repair's samples get a line each if there are no more than this, in no more repairs than this.
FEW = 4


def summary(result: Findings) -> str:
    """The answer, the repairs, what to check, the status, and the notes."""
    cases = cases_of(result)
    status = [f"Status: {result.status}. {' '.join(reach(result))}"]
    steps = ["What to check:", *(f"  {step}" for step in next_steps(result, cases))]
    paragraphs = [
        [headline(result)],
        list(_case_lines(result, cases)),
        [] if result.status == Status.PASS else steps,
        status,
        [*(_checked(result, each) for each in result.assessments), *result.notes],
    ]
    return "\n\n".join("\n".join(map(printable, lines)) for lines in paragraphs if lines)


def _checked(result: Findings, assessment: Assessment) -> str:
    """What was read, so that a wrong column or a misread table shows at a glance."""
    sizes = [f"{quoted(name)} {size:,}" for name, size in assessment.class_sizes.items()]
    read = (
        f"Compared {quoted(assessment.label)} with {counted(result.n_genes, 'gene')} "
        f"by {result.settings['method']}: {join_words(sizes)}."
    )
    return f"{read} {statements(result)[assessment.label]}".rstrip()


def _case_lines(result: Findings, cases: list[Case]) -> Iterator[str]:
    names = result.table.index.tolist()
    for concern, group in groupby(cases, lambda each: each.concern):
        own = list(group)
        for case in own[:LISTED]:
            said = [(names[row], evidence(result, flags)) for row, flags in case.flags.items()]
            if case.repair is None:
                yield from (f"{name} ({concern}): {text}" for name, text in said[:FEW])
                if len(said) > FEW:
                    yield f"  The same holds for {join_words(case.samples[FEW:])}."
                continue
            yield f"{case.repair} {sureness(case.repair)}"
            if len(result.repairs) <= FEW < len(case.samples):
                yield f"  It concerns {counted(len(case.samples))}: {join_words(case.samples)}."
            elif len(result.repairs) <= FEW:
                yield from (f"  {name}: {text}" for name, text in said)
        if len(own) > LISTED:
            yield f"... and {len(own) - LISTED:,} more ({concern}); the report has them all."
