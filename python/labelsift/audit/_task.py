"""One study of an audit: checking it, or finding that an earlier check still holds."""

import hashlib
import json
import os
from collections.abc import Iterable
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
from labelsift.report._outputs import RECOGNISERS, check_folder, render
from labelsift.report._ownership import json_object
from labelsift.report._wording import headline, reach, sureness
from labelsift.runtime._atomic import write_together
from labelsift.runtime._replacing import check_replaceable, holds, sha256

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
    _remove_outdated(task)
    # Taken before reading, so that an input edited meanwhile counts as changed next time.
    key = _key(task)
    study = ls.read_study(
        task.expression, task.samples, label=task.labels or None, n_jobs=threads, progress=False
    )
    result = ls.detect(study, assays=task.assays, n_jobs=threads, progress=False, **task.options)
    result = replace(result, provenance=replace(result.provenance, study=task.name))
    run = _summarise(task, result)
    files = render(result, task.folder)
    stamp = {
        "key": key,
        "outputs": {path.name: hashlib.sha256(data).hexdigest() for path, data in files.items()},
        "outcome": asdict(run),
    }
    _check_folder(task.folder, result.sources)
    write_together(files | {task.folder / STAMP: json.dumps(stamp).encode()}, result.sources)
    return run


def _summarise(task: Task, result: Result) -> StudyRun:
    counts = {
        name: len({flag.row for flag in result.flags if flag.kind in kinds})
        for name, kinds in COUNTED_FLAGS.items()
    }
    counts |= {
        "samples": len(result.table),
        "unassessed": int((result.table["verdict"] == Verdict.UNASSESSED).sum()),
        "repairs": len(result.repairs),
    }
    repairs = [f"{repair} {sureness(repair)}" for repair in result.repairs[:1]]
    if len(result.repairs) > 1:
        repairs.append(f"The report has {counted(len(result.repairs) - 1, 'more repair')}.")
    message = " ".join([headline(result), *repairs, *reach(result)])
    suspects = [str(name) for name in result.suspects]
    return StudyRun(
        task.name, "checked", message, counts, suspects, result.status, result.caught_share
    )


def _earlier_run(task: Task) -> StudyRun | None:
    try:
        stamp = json.loads((task.folder / STAMP).read_bytes())
        if stamp["key"] != _key(task) or stamp["outputs"] != _digests(task.folder, RECOGNISERS):
            return None
        earlier = msgspec.convert(stamp["outcome"], StudyRun)
        return replace(earlier, status="reused") if earlier.check_status else None
    except (OSError, ValueError, LookupError, TypeError):
        return None


def _remove_outdated(task: Task) -> None:
    """Should the new check fail, a report on other inputs must not be left in its place."""
    if (task.folder / STAMP).exists():
        for name, recognise in {**RECOGNISERS, STAMP: _is_stamp}.items():
            if holds(task.folder / name, recognise):
                (task.folder / name).unlink()


def _key(task: Task) -> dict[str, Any]:
    """The version, the settings, and the inputs' content, with the names of a folder's files."""
    return {
        "version": ls.__version__,
        "settings": repr((task.name, task.labels, list(task.assays), sorted(task.options.items()))),
        "inputs": [_content(path) for path in task.inputs],
    }


def _content(path: Path) -> dict[str, str | None] | str | None:
    if not path.is_dir():
        return _digest(path)
    # Workflow managers stage per-sample folders as links.
    files = (
        Path(root, name) for root, _, names in os.walk(path, followlinks=True) for name in names
    )
    return _digests(path, [os.path.relpath(file, path) for file in files])


def _digests(folder: Path, names: Iterable[str]) -> dict[str, str | None]:
    return {name: _digest(folder / name) for name in names}


def _digest(path: Path) -> str | None:
    if not path.is_file():
        return None
    with path.open("rb") as file:
        return sha256(file)
