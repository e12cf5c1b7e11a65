"""Writing a set of files whole or not at all, and never over an input or a user's work."""

import hashlib
import os
import signal
import sys
import threading
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from io import BufferedReader
from itertools import filterfalse
from pathlib import Path

from labelsift._errors import InputError

#: Says whether an open file is of one kind, such as the report of any release.
Recogniser = Callable[[BufferedReader], bool]


def check_writable(targets: Collection[Path], inputs: Iterable[Path]) -> None:
    """Refuse targets that cannot or must not be written, leaving the disk as it was.

    Call it before long work, so that the work is not lost at its end.
    """
    check_inputs_spared(targets, inputs)
    for target in targets:
        if os.path.exists(target) and not os.path.isfile(target):
            raise InputError(f"cannot write {target}: it exists and is not a plain file")
    for folder in {target.parent for target in targets}:
        # Not by tempfile, which on Windows takes a refusal for a name in use and tries another.
        probe = next(filter(os.path.lexists, (folder, *folder.parents))) / _staging_name()
        with explained(folder), ExitStack() as undo:
            undo.callback(_attempt, probe.unlink)
            probe.write_bytes(b"\0")


def check_inputs_spared(targets: Iterable[Path], inputs: Iterable[Path]) -> None:
    """Refuse a target that is an input under any name, be it a symbolic or a hard link."""
    protected = {identity: path for path in inputs if (identity := _identity(path))}
    for target in targets:
        if (identity := _identity(target)) in protected:
            raise InputError(
                f"writing {target} would replace the input {protected[identity]}; write elsewhere"
            )


def write_together(
    files: Mapping[Path, bytes], inputs: Iterable[Path], mode: int | None = None
) -> None:
    """Write every file, or on any failure or interruption leave all as it was.

    Each is first written in full beside its place, and only then are they all renamed.
    ``mode`` gives their permissions.
    """
    check_writable(files, inputs)
    token = _staging_name()
    new = {target: target.with_name(f"{token}-new-{i}") for i, target in enumerate(files)}
    old = {target: target.with_name(f"{token}-old-{i}") for i, target in enumerate(files)}
    with ExitStack() as undo:
        for target, content in files.items():
            with explained(target):
                for folder in filterfalse(Path.is_dir, reversed(target.parents)):
                    undo.callback(_attempt, folder.rmdir)
                    folder.mkdir(exist_ok=True)
                undo.callback(_attempt, new[target].unlink)
                _write_durably(new[target], content, mode)
        # All the old files go before any new one comes, so that not even a kill can mix two runs.
        for target in files:
            undo.callback(_attempt, os.replace, old[target], target)
            with explained(target), suppress(FileNotFoundError):
                os.replace(target, old[target])
        for target in files:
            undo.callback(_attempt, target.unlink)
            with explained(target):
                os.replace(new[target], target)
        undo.pop_all()
    for path in old.values():
        path.unlink(missing_ok=True)


@contextmanager
def explained(path: Path) -> Iterator[None]:
    """Turn a failure of the file system into an :class:`InputError` that names the output."""
    try:
        yield
    except OSError as error:
        raise InputError(f"cannot write to {path}: {error.strerror}") from error


def _staging_name() -> str:
    return f".labelsift-{os.urandom(6).hex()}"


def _identity(path: Path) -> tuple[int, int] | str | None:
    try:
        # Resolved first, as "new/../samples.tsv" names a file only once "new" has been made.
        real = os.path.realpath(path)
        status = os.stat(real)
    except (OSError, ValueError):
        return None
    # Network drives on Windows give every file the inode 0.
    return (status.st_dev, status.st_ino) if status.st_ino else os.path.normcase(real)


def _write_durably(path: Path, content: bytes, mode: int | None) -> None:
    with path.open("xb") as file:
        if mode is not None:
            _attempt(os.chmod, path, mode)  # Some file systems have no modes.
        file.write(content)
        file.flush()
        # Network file systems report a full disk only here.
        os.fsync(file.fileno())


def _attempt(step: Callable[..., object], *arguments: object) -> None:
    with suppress(OSError):
        step(*arguments)


def holds(path: Path, recognise: Recogniser) -> bool:
    """Whether there is a file at ``path`` that ``recognise`` accepts."""
    real = Path(os.path.realpath(path))
    with explained(path):
        if not real.is_file():
            return False
        with real.open("rb") as file:
            return recognise(file)


def check_replaceable(path: Path, recognise: Recogniser) -> None:
    """Refuse to write an output where anything but an earlier one stands."""
    if _is_taken(path) and not holds(path, recognise):
        raise InputError(
            f"{path} exists and was not written by labelsift as this output; "
            "move it, or write elsewhere"
        )


def write_new(
    target: Path,
    content: bytes,
    inputs: Iterable[Path],
    *,
    fingerprints: Collection[tuple[int, str]] = (),
    force: bool = False,
    mode: int | None = None,
) -> None:
    """Write a file that its user may go on to edit, so that even our own is not safe to replace.

    ``force`` replaces a file with other content, but never one of ``inputs`` under any name, nor
    one whose size and hexadecimal SHA-256 are among ``fingerprints``: inputs of unknown path.
    """
    inputs = list(inputs)
    check_writable([target], inputs)
    same = (len(content), hashlib.sha256(content).hexdigest())
    if _has_fingerprint(target, fingerprints):
        raise InputError(f"writing {target} would replace an input of the check; write elsewhere")
    if _is_taken(target) and not (force or _has_fingerprint(target, [same])):
        raise InputError(f"{target} exists; write elsewhere, or give --force to replace it")
    write_together({target: content}, inputs, mode)


def sha256(file: BufferedReader) -> str:
    """The hexadecimal digest of an open file."""
    return hashlib.file_digest(file, "sha256").hexdigest()


def has_digest(digests: Collection[str], file: BufferedReader) -> bool:
    return bool(digests) and sha256(file) in digests


def _is_taken(path: Path) -> bool:
    """A link that leads nowhere counts: git-annex keeps one for each file that is not fetched."""
    return os.path.lexists(Path(os.path.realpath(path.parent), path.name))


def _has_fingerprint(path: Path, fingerprints: Collection[tuple[int, str]]) -> bool:
    def matches(file: BufferedReader) -> bool:
        length = os.fstat(file.fileno()).st_size
        return has_digest([digest for size, digest in fingerprints if size == length], file)

    return holds(path, matches)


@contextmanager
def exit_on_sigterm() -> Iterator[None]:
    """Treat a scheduler's request to stop like Ctrl-C, so that half-written files are removed."""
    if threading.current_thread() is not threading.main_thread():  # No other is told of signals.
        yield
        return
    previous = signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    try:
        yield
    finally:
        signal.signal(signal.SIGTERM, previous)
