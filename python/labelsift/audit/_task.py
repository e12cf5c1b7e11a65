"""One study of an audit: checking it, or finding that an earlier check still holds."""

import hashlib
import json
import os
from collections.abc import Iterable
from dataclasses import asdict, dataclass, field
from io import BufferedReader
from pathlib import Path
from typing import Any

import labelsift as ls
from labelsift._errors import InputError
from labelsift.model._result import Result
from labelsift.report._findings import KINDS, SERIOUS, list_findings, samples_of_kind
from labelsift.report._outputs import RECOGNISERS, WRITERS, check_folder, render
from labelsift.report._ownership import json_object
from labelsift.report._wording import count_unassessed, headline
from labelsift.runtime._atomic import write_together
from labelsift.runtime._replacing import check_replaceable, holds, sha256

#: Written with a study's outputs, and last: what they were made from.
STAMP = ".labelsift-audit.json"
#: A process that dies may have been another study's victim, as when memory runs out.
ATTEMPTS = 2
#: How long a stopped process gets to remove its half-written files.
GRACE_SECONDS = 1.0


@dataclass(frozen=True)
class Task:
    """A study and all that decides its result. Paths are absolute, for workers elsewhere.

    Attributes
    ----------
    options : dict
        Keyword arguments of :func:`labelsift.detect`, with ``method`` as a detector.
    """

    name: str
    expression: Path
    samples: Path | None
    labels: list[str]
    options: dict[str, Any]
    folder: Path

    @property
    def inputs(self) -> list[Path]:
        """The paths that the manifest names."""
        return [self.expression, *filter(None, [self.samples])]


@dataclass(frozen=True)
class StudyRun:
    """A row of the summary. ``status`` is ``checked``, ``reused`` or ``failed``."""

    study: str
    status: str
    message: str
    counts: dict[str, int] = field(default_factory=dict)
    suspects: list[str] = field(default_factory=list)

    @property
    def has_suspects(self) -> bool:
        """As :attr:`labelsift.Result.has_suspects`."""
        return any(self.counts.get(kind) for kind in SERIOUS)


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
    result = ls.detect(study, n_jobs=threads, progress=False, **task.options)
    run = _summarise(task, result)
    files = render(result, task.folder)
    stamp = {
        "key": key,
        "outputs": {path.name: hashlib.sha256(data).hexdigest() for path, data in files.items()},
        "outcome": asdict(run),
    }
    _check_folder(task.folder, study.sources)
    write_together(files | {task.folder / STAMP: json.dumps(stamp).encode()}, study.sources)
    return run


def _summarise(task: Task, result: Result) -> StudyRun:
    findings = list_findings(result)
    counts = {kind: len(samples_of_kind(findings, kind)) for kind in KINDS}
    counts |= {"samples": len(result.table), "unassessed": count_unassessed(result)}
    suspects = [str(name) for name in result.suspects]
    return StudyRun(task.name, "checked", headline(result, findings), counts, suspects)


def _earlier_run(task: Task) -> StudyRun | None:
    try:
        stamp = json.loads((task.folder / STAMP).read_bytes())
        valid = stamp["key"] == _key(task) and stamp["outputs"] == _digests(task.folder, WRITERS)
        earlier = stamp["outcome"] | {"study": task.name, "status": "reused"}
        return StudyRun(**earlier) if valid else None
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
        "settings": repr((task.labels, sorted(task.options.items()))),
        "inputs": [_content(path) for path in task.inputs],
    }


def _content(path: Path) -> dict[str, str | None] | str | None:
    if not path.is_dir():
        return _digest(path)
    # Workflow managers stage per-sample folders as links.
    found = os.walk(path, followlinks=True)
    return _digests(
        path,
        [os.path.relpath(Path(root, name), path) for root, _, names in found for name in names],
    )


def _digests(folder: Path, names: Iterable[str]) -> dict[str, str | None]:
    return {name: _digest(folder / name) for name in names}


def _digest(path: Path) -> str | None:
    if not path.is_file():
        return None
    with path.open("rb") as file:
        return sha256(file)
