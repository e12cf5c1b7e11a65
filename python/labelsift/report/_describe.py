"""Filling in the sentences that findings keep: repairs, reasons, statements and notes."""

from dataclasses import replace

from labelsift.model._findings import Findings
from labelsift.model._remarks import Remarks
from labelsift.model._words import Role, Standing
from labelsift.report._notes import notes, preparation_sentence, statement
from labelsift.report._reasons import with_reasons
from labelsift.report._repairs import with_sentence


def described(findings: Findings, remarks: Remarks) -> Findings:
    """The same findings, worded."""
    named = {each.name for each in remarks.design.factors if each.named}
    checked = [
        each.name
        for each in findings.columns
        if each.role not in (Role.BATCH, Role.PLATE)
        and (each.name in named or each.standing == Standing.CHECKED)
    ]
    findings = replace(
        findings, repairs=tuple(with_sentence(each, checked) for each in findings.repairs)
    )
    assessments = zip(findings.assessments, remarks.labels, strict=True)
    return replace(
        findings,
        table=with_reasons(findings, remarks),
        assessments=tuple(
            replace(each, statement=statement(each, about)) for each, about in assessments
        ),
        settings=findings.settings | {"preparation": preparation_sentence(remarks)},
        notes=notes(findings, remarks),
    )
