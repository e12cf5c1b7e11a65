"""What to do next, with the commands that do it, and the caveats that apply to this result."""

import shlex
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise
from pathlib import PurePath
from typing import Any, NamedTuple

from labelsift._text import join_words, quoted
from labelsift.model._codes import grouped
from labelsift.model._findings import DEFAULT_METHOD, GROUP_FROM_NAMES, MOST, Findings
from labelsift.model._mending import NARROW
from labelsift.model._words import MEASUREMENT, FlagKind, RepairKind, Role, Standing, Status
from labelsift.report._cases import MISFITS, Case, Concern
from labelsift.report._sentences import place_of
from labelsift.report._wording import EVEN_ODDS, disordered, unchecked_parts

#: Where a check that wrote nothing is told to write.
RESULTS = "results"
#: Below this many samples a study is an experiment, which an unrecorded factor can split cleanly.
SMALL_STUDY = 20
#: Rows whose files are spelt out.
LISTED_FILES = 12
CAUTION = (
    "Relabelling or dropping samples on expression alone inflates later differential expression "
    "and accuracy. Confirm each change by records or genotype, and report the analysis both with "
    "and without it."
)
_ENDS = "The ends may be a row or two off."
#: By the kind of repair, else of flag, else by the concern.
_CHECKS: dict[str, str] = {
    RepairKind.EXCHANGE: "Check the tube labels and the records of {}.",
    RepairKind.RELABEL: "Compare what the sheet says of {} with the original records.",
    RepairKind.SHIFT: "Compare {} with the original list, for a skipped or an extra line. " + _ENDS,
    RepairKind.REVERSAL: "Compare {} with the order in which the tubes were handled. " + _ENDS,
    RepairKind.RECODE: "Ask how the codes were entered in {}, and check a few against the source.",
    Role.PLATE: "Check which way round {} lay at each transfer, against its map and the sheet.",
    FlagKind.ASSAY: "Trace the aliquots of {} through each assay.",
    FlagKind.REVERSED_GENE: "Confirm the group of {} by the records, or the reads over the gene.",
    FlagKind.ODD_SEX: "Confirm the sex of {}, which may be from another individual.",
    FlagKind.SAME_INDIVIDUAL: "Ask whether {} come from twins, or one individual entered twice.",
    Concern.MISLABELLED: "Check the records or the genotype of {}.",
    Concern.DUPLICATE: "Trace the libraries of {}. Keep one copy of a sample that was run twice.",
    Concern.POSSIBLE: "Look over the records of {}. The evidence is too weak to change them.",
    Concern.MIXTURE: "Look for foreign material in {}. Do not relabel on this evidence.",
    Concern.QUALITY: "Check the quality of the material and the library of {}.",
    Concern.SPLIT: "Find what sets {} apart, such as a day or a litter, and add it to the sheet.",
}


@dataclass(frozen=True)
class Commands:
    """Steps as they can be pasted: commands after a command, and Python after a call."""

    #: Those of the command that ran, in which each option precedes its one value.
    words: list[str]

    def detect(self, *without: str, **options: str) -> list[str]:
        """The check again, with these options in place of any of their names."""
        if not self.words:
            given = "".join(f", {name}={value!r}" for name, value in options.items())
            return [f"ls.detect(study{given})"]
        dropped = {f"--{name}" for name in (*without, *options)}
        pairs = zip(self.words, ["", *self.words], strict=False)
        words = [word for word, before in pairs if dropped.isdisjoint([word, before])]
        words += [word for name, value in options.items() for word in (f"--{name}", value)]
        return [shlex.join(words)] if self.words[1] == "detect" else []

    def correct(self, name: str, accept: int = 0, exchange: tuple[Any, ...] = ()) -> list[str]:
        """Writing a new sheet under this name, after the result if that has not been written."""
        if not self.words:
            given = (
                f", accept=[{accept}]" if accept else f", exchange=[{exchange}]" * bool(exchange)
            )
            return [f"{name} = ls.repair(result, study.sheet{given})"]
        if self.words[1] != "detect":
            return []
        values = dict(reversed(list(pairwise(self.words))))
        results, sheet = values.get("--out"), values.get("--samples") or self.words[2]
        suffixes = PurePath(sheet.lower()).suffixes
        name += next((each for each in (".xlsx", ".csv") if each in suffixes), ".tsv")
        words = ["labelsift", "correct", results or RESULTS, "--samples", sheet, "--out", name]
        words += ["--accept", str(accept)] * bool(accept)
        words += ["--exchange", *map(str, exchange)] * bool(exchange)
        return [*([] if results else self.detect(out=RESULTS)), shlex.join(words)]


class Step(NamedTuple):
    """Something to do, and the lines that do it."""

    text: str
    commands: Sequence[str] = ()


def next_steps(result: Findings, cases: list[Case], command: str | None = None) -> Iterator[Step]:
    """One step for each kind of finding. Commands repeat ``command``, or else the stored one."""
    commands = Commands(shlex.split(command or result.provenance.command))
    if result.status == Status.PASS:
        yield Step("Nothing that was checked needs to be changed.")
        if unchecked := unchecked_parts(result):
            yield Step(f"Confirm {unchecked} against the original records.")
        return
    if disordered(result):
        yield Step(
            "Rebuild the sheet from the original records. One of its columns may have been sorted "
            "alone, or it may belong to other samples."
        )
    for text, names in grouped(pair for case in cases for pair in _checks(case)).items():
        yield Step(text.format(join_words([*dict.fromkeys(names)])))
    steps = [*_mending(cases, commands), *_strengthening(result, commands)]
    yield from steps or [Step("When that is settled, check again.", commands.detect())]


def _checks(case: Case) -> list[tuple[str, Any]]:
    """What to check in the laboratory, paired with each sample or place that it concerns."""
    repair, kind = case.repair, next((str(flag.kind) for flag in case.flags), "")
    if repair is None or case.concern != Concern.MISLABELLED:
        kind = kind if kind in _CHECKS else case.concern
    elif repair.kind in NARROW:
        kind = FlagKind.ASSAY if repair.assays else repair.kind
    else:
        is_plate = repair.kind == RepairKind.REVERSAL and repair.stretch is None
        return [(_CHECKS[Role.PLATE if is_plate else repair.kind], place_of(repair))]
    return [(_CHECKS[kind], name) for name in case.samples]


def _mending(cases: list[Case], commands: Commands) -> Iterator[Step]:
    repairs = {case.number: case.repair for case in cases if case.repair and case.repair.changes}
    # The others take a sure stretch for granted, so it is to be confirmed first.
    repairs = {
        n: k for n, k in sorted(repairs.items()) if k.is_sure and k.kind not in NARROW
    } | repairs
    # Groups that were read from the names have no cells, so only their tubes can move.
    in_cells = {n: each for n, each in repairs.items() if GROUP_FROM_NAMES not in each.columns}
    if safe := [number for number, repair in in_cells.items() if repair.is_safe]:
        text = f"Write a sheet with repair{'s' * (len(safe) > 1)} {join_words(safe)} applied."
        yield Step(text, commands.correct("corrected"))
    if others := [number for number in in_cells if number not in safe]:
        more = " Accept any other in the same way." * (len(others) > 1)
        text = f"If the records confirm repair {others[0]}, apply it.{more}"
        yield Step(text, commands.correct("confirmed", accept=others[0]))
    likely = [repair for repair in repairs.values() if repair.probability > EVEN_ODDS]
    moves = [move for repair in likely for move in repair.moves if move.files]
    if repairs and not (in_cells or moves):
        yield Step("The groups stand only in the samples' names, so mend those in the matrix.")
    for move in moves[:LISTED_FILES]:
        yield Step(f"The files {join_words(move.files)} belong in the row of {move.source}.")
    for repair in likely[:1]:
        if repair.kind == RepairKind.EXCHANGE and len(repair.samples) == 2 and (in_cells or moves):
            text = f"If the tubes of {join_words(repair.samples)} were exchanged, mend their rows."
            yield Step(text, commands.correct("exchanged", exchange=repair.samples))


def _strengthening(result: Findings, commands: Commands) -> Iterator[Step]:
    """The one thing that would do most to make this study checkable."""
    if assays := [quoted(assay.name) for assay in result.assays if assay.caught_share < MOST]:
        yield Step(f"Confirm the samples of {join_words(assays)} against the original records.")
    main = [each for each in result.columns if each.is_main and each.status]
    weak = [each.name for each in main if (each.caught_share or 0) < MOST]
    is_named = {gene.column for gene in result.named_genes}.issuperset(weak)
    groups = f"the groups of {join_words([*map(quoted, weak)])}" if weak else "the groups"
    used = {source for column in result.columns for source in column.evidence}
    used |= {assay.name for assay in result.assays}
    if result.settings["method"] != DEFAULT_METHOD:
        text = "Run the default method too, which says how many errors it would miss."
        yield Step(text, commands.detect("set", method=DEFAULT_METHOD))
    elif disordered(result) or (not weak and (result.caught_share or 0) >= MOST):
        return
    elif (subject := result.settings["subject"]) and "genotypes" not in used:
        text = f"Genotypes would confirm each {subject}. Give somalier's pairs.tsv as FILE."
        yield Step(text, commands.detect(genotypes="FILE"))
    elif len(result.table) < SMALL_STUDY and not is_named:
        text = f"A gene that must differ between {groups} would help most. Give it as GENE."
        yield Step(text, commands.detect(expect="GENE"))
    elif result.assessments and "reference" not in used:
        text = f"A trusted study with {groups} would help most. Give it as FILE and SHEET."
        files = {"reference": "FILE"} | ({"reference-samples": "SHEET"} if commands.words else {})
        yield Step(text, commands.detect(**files))
    else:
        yield Step("Confirm the samples against the original records, or add a second assay.")


def caveats(result: Findings) -> Iterator[str]:
    """What this result cannot settle."""
    misfits = [flag for flag in result.flags if flag.kind in MISFITS]
    if misfits:
        yield CAUTION
    struck = {flag.column for flag in misfits}
    outcomes = (each.name for each in result.columns if Role.OUTCOME in (each.role, each.suggested))
    if names := join_words([quoted(name) for name in outcomes if name in struck]):
        yield f"A sample that does not fit {names} may show biology, not a mix-up."
    if len(result.table) < SMALL_STUDY and any(flag.kind == FlagKind.LABEL for flag in misfits):
        yield "In so small a study, an unrecorded batch or sex can look exactly like an exchange."
    tested = (each for each in result.columns if each.role not in MEASUREMENT)
    checked = [c.name for c in tested if c.standing == Standing.CHECKED and c.name in result.sheet]
    records = list(zip(*(result.sheet[name].tolist() for name in checked), strict=True))
    if len(set(records)) < len(records) and not any(assay.is_linked for assay in result.assays):
        alike = join_words([quoted(name) for name in checked])
        yield f"An exchange between two samples with the same {alike} cannot be seen."
