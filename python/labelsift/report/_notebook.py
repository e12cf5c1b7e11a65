"""The short form of the report that a notebook shows."""

from labelsift._text import join_words
from labelsift.model._findings import Findings
from labelsift.report._advice import caveats, next_steps
from labelsift.report._cases import Case, cases_of
from labelsift.report._html import Markup, bullets, tag
from labelsift.report._wording import evidence, headline, reach, statements, sureness

LISTED = 20


def notebook_html(result: Findings) -> str:
    """The answer and the first cases, with no script."""
    cases = cases_of(result)
    more = f"and {len(cases) - LISTED:,} more, in .repairs and .table"
    return tag(
        "div.tex2jax_ignore.mathjax_ignore",
        tag("p", tag("strong", headline(result))),
        bool(cases) and bullets("ul", (_case(result, each) for each in cases[:LISTED])),
        len(cases) > LISTED and tag("p", more),
        tag("p", " ".join(next_steps(result, cases))),
        tag("p", tag("strong", f"Status: {result.status}. "), " ".join(reach(result))),
        tag(
            "details",
            tag("summary", "Notes and limits"),
            bullets(
                "ul", [*caveats(result), *filter(None, statements(result).values()), *result.notes]
            ),
        ),
    )


def _case(result: Findings, case: Case) -> list[Markup | str]:
    if case.repair:
        return [tag("strong", str(case.repair)), f" {sureness(case.repair)}"]
    row, flags = next(iter(case.flags.items()))
    whose = f"{result.table.index[row]}: " if len(case.flags) > 1 else ""
    names = tag("strong", join_words(case.samples))
    return [names, f" ({case.concern}). {whose}{evidence(result, flags)}"]
