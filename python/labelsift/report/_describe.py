"""Filling in the sentences that findings keep: repairs, reasons, statements and notes."""

import re
from dataclasses import replace

from labelsift.model._findings import Findings
from labelsift.model._remarks import Remarks
from labelsift.model._repair import Repair
from labelsift.model._words import Role, Standing
from labelsift.report._notes import notes, preparation_sentence, statement
from labelsift.report._reasons import with_reasons
from labelsift.report._repairs import with_sentence

#: The name of a file of reads, without its folder, as results are passed on.
_FASTQ = re.compile(r"[^/\\;,]+\.f(?:ast)?q(?:\.gz)?(?=$|[;,])", re.IGNORECASE)


def described(findings: Findings, remarks: Remarks) -> Findings:
    """The same findings, worded."""
    named = {each.name for each in remarks.design.factors if each.named}
    checked = [
        each.name
        for each in findings.columns
        if each.role not in (Role.BATCH, Role.PLATE)
        and (each.name in named or each.standing == Standing.CHECKED)
    ]
    repairs = (with_sentence(_with_files(each, remarks), checked) for each in findings.repairs)
    findings = replace(findings, repairs=tuple(repairs))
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


def _with_files(repair: Repair, remarks: Remarks) -> Repair:
    """Each move gains the files of reads that the sheet lists for its sample."""
    columns = [each.cells.array for each in remarks.design.having(Role.TECHNICAL)]
    moves = []
    for move in repair.moves if columns else ():
        row = remarks.prepared.study.samples.get_loc(move.sample)
        files = (name for cells in columns for name in _FASTQ.findall(str(cells[row])))
        moves.append(replace(move, files=tuple(files)))
    return replace(repair, moves=tuple(moves)) if moves else repair
