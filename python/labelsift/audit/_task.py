"""One study of an audit: checking it, or finding that an earlier check still holds."""

import hashlib
import json
import os
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import asdict, dataclass, field, replace
from io import BufferedReader
from pathlib import Path
from typing import Any

import msgspec

import labelsift as ls
from labelsift._errors import InputError
from labelsift._result import Result
from labelsift._text import counted
from labelsift.model._words import FAILURES, MISMATCHES, FlagKind, Status, Verdict
from labelsift.report._outputs import RECOGNISERS, check_folder, json_object, render
from labelsift.report._wording import headline, reach, sureness
from labelsift.runtime._writing import check_replaceable, holds, sha256, write_together

#: Written with a study's outputs, and last: what they were made from.
STAMP = ".labelsift-audit.json"
#: The summary counts the samples that have a flag of these kinds.
COUNTED_FLAGS = {
    "mislabelled": MISMATCHES,
    "duplicate": {FlagKind.DUPLICATE},
    "sex_mismatch": {FlagKind.SEX},
    "subject_mismatch": {FlagKind.SUBJECT},
    "assay_mismatch": {FlagKind.ASSAY},
    "ambiguous": {FlagKind.POSSIBLE, FlagKind.MIXTURE},
    "outlier": FAILURES,
    "empty": {FlagKind.EMPTY},
}


@dataclass(frozen=True)
class Task:
    """A study and all that decides its result. Paths are absolute, for workers elsewhere.

    ``options`` are keyword arguments of :func:`labelsift.detect`, with ``method`` as a detector.
    """

    name: str
    expression: Path
    samples: Path | None
    labels: list[str]
    options: dict[str, Any]
    folder: Path
    assays: dict[str, Path] = field(default_factory=dict)

    @property
    def inputs(self) -> list[Path]:
        """The paths that the manifest names."""
        return [self.expression, *filter(None, [self.samples]), *self.assays.values()]


@dataclass(frozen=True)
class StudyRun:
    """A row of the summary. ``status`` is ``checked``, ``reused`` or ``failed``.

    ``check_status`` is the result's own status. A study that failed to run has none.
    """

    study: str
    status: str
    message: str
    counts: dict[str, int] = field(default_factory=dict)
    suspects: list[str] = field(default_factory=list)
    check_status: Status | None = None
    caught_share: float | None = None


def run_task(task: Task, threads: int | None) -> StudyRun:
    """Check one study. Whatever goes wrong with it is reported, and spares the others."""
    try:
        _check_folder(task.folder, task.inputs)
        return _earlier_run(task) or _check(task, threads)
    except (InputError, OSError) as error:
        return StudyRun(task.name, "failed", str(error))
    except Exception as error:
        return StudyRun(task.name, "failed", f"unexpected {type(error).__name__}: {error}")


def died(task: Task) -> StudyRun:
    """The run of a study whose process never answered."""
    return StudyRun(task.name, "failed", "its worker died repeatedly, perhaps for lack of memory")


def _check_folder(folder: Path, inputs: Iterable[Path]) -> None:
    check_folder(folder, inputs)
    check_replaceable(folder / STAMP, _is_stamp)


def _is_stamp(file: BufferedReader) -> bool:
    return {"key", "outputs"} <= json_object(file).keys()


def _check(task: Task, threads: int | None) -> StudyRun:
    # Should the new check fail, a report on other inputs must not be left in its place.
    if (task.folder / STAMP).exists():
        for name, recognise in {**RECOGNISERS, STAMP: _is_stamp}.items():
            if holds(task.folder / name, recognise):
                (task.folder / name).unlink()
    # Taken before reading, so that an input edited meanwhile counts as changed next time.
    key = _key(task)
    how: dict[str, Any] = {"n_jobs": threads, "progress": False}
    study = ls.read_study(task.expression, task.samples, label=task.labels or None, **how)
    result = ls.detect(study, assays=task.assays, **how, **task.options)
    result = replace(result, provenance=replace(result.provenance, study=task.name))
    run, files = _summarise(task, result), render(result, task.folder)
    outputs = {path.name: hashlib.sha256(data).hexdigest() for path, data in files.items()}
    stamp = {"key": key, "outputs": outputs, "outcome": asdict(run)}
    _check_folder(task.folder, result.sources)
    write_together(files | {task.folder / STAMP: json.dumps(stamp).encode()}, result.sources)
    return run


def _summarise(task: Task, result: Result) -> StudyRun:
    counts = {
        name: len({flag.row for flag in result.flags if flag.kind in kinds})
        for name, kinds in COUNTED_FLAGS.items()
    }
    counts["unassessed"] = int((result.table["verdict"] == Verdict.UNASSESSED).sum())
    counts |= {"samples": len(result.table), "repairs": len(result.repairs)}
    repairs = [f"{repair} {sureness(repair)}" for repair in result.repairs[:1]]
    if len(result.repairs) > 1:
        repairs.append(f"The report has {counted(len(result.repairs) - 1, 'more repair')}.")
    message = " ".join([headline(result), *repairs, *reach(result)])
    suspects, status = list(map(str, result.suspects)), result.status
    return StudyRun(task.name, "checked", message, counts, suspects, status, result.caught_share)


def _earlier_run(task: Task) -> StudyRun | None:
    with suppress(OSError, ValueError, LookupError, TypeError):
        stamp = json.loads((task.folder / STAMP).read_bytes())
        outputs = {name: _content(task.folder / name) for name in RECOGNISERS}
        earlier = msgspec.convert(stamp["outcome"], StudyRun)
        if earlier.check_status and stamp["outputs"] == outputs and stamp["key"] == _key(task):
            return replace(earlier, status="reused")
    return None


def _key(task: Task) -> dict[str, Any]:
    """The version, the settings, and the inputs' content, with the names of a folder's files."""
    return {
        "version": ls.__version__,
        "settings": repr((task.name, task.labels, list(task.assays), sorted(task.options.items()))),
        "inputs": [_content(path) for path in task.inputs],
    }


def _content(path: Path) -> dict[str, Any] | str | None:
    """A file's digest, or those of a folder's files. Workflow managers stage folders as links."""
    if path.is_dir():
        walk = os.walk(path, followlinks=True)
        files = (Path(root, name) for root, _, names in walk for name in names)
        return {os.path.relpath(file, path): _content(file) for file in files}
    if not path.is_file():
        return None
    with path.open("rb") as file:
        return sha256(file)
