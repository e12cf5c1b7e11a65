"""The few plain lines that the command prints."""

from itertools import groupby, islice

from labelsift._text import join_words, printable, quoted
from labelsift.model._findings import Assessment, Findings
from labelsift.report._findings import SERIOUS, Finding, list_findings
from labelsift.report._wording import count_unassessed, headline, statements

#: Lines for each kind of finding, so that a flood of one kind hides no other.
LISTED_SERIOUS, LISTED_OTHER = 30, 10


def summary(result: Findings) -> str:
    """The answer, a line for each finding, and the notes."""
    findings = list_findings(result)
    lines = [headline(result, findings), *statements(result)]
    if findings:
        lines += ["", *_finding_lines(findings)]
    if result.suspects:
        lines += ["", "Confirm by records or genotype before relabelling or dropping a sample."]
    lines += ["", *(_checked(result, each) for each in result.assessments)]
    unassessed = count_unassessed(result)
    if unassessed and any(each.informative for each in result.assessments):
        lines.append(f"{unassessed:,} of the samples could not be judged; the table says why.")
    return "\n".join(map(printable, [*lines, *result.notes]))


def _checked(result: Findings, assessment: Assessment) -> str:
    """What was read, so that a wrong column or a misread table shows at a glance."""
    sizes = join_words(
        [f"{quoted(name)} {size:,}" for name, size in assessment.class_sizes.items()]
    )
    return (
        f"Checked {quoted(assessment.label)} on {result.n_genes:,} genes "
        f"with {result.settings['method']}: {sizes}."
    )


def _finding_lines(findings: list[Finding]) -> list[str]:
    listed = [
        finding
        for kind, group in groupby(findings, lambda each: each.kind)
        for finding in islice(group, LISTED_SERIOUS if kind in SERIOUS else LISTED_OTHER)
    ]
    names = [printable(each.sample) for each in listed]
    name_width = max(map(len, names))
    kind_width = max(len(each.kind) for each in listed)
    lines = [
        f"  {name:{name_width}}  {each.kind:{kind_width}}  {each.claim}"
        for name, each in zip(names, listed, strict=True)
    ]
    if more := len(findings) - len(listed):
        lines.append(f"  and {more:,} more, all in the table (samples.tsv under --out)")
    return lines
