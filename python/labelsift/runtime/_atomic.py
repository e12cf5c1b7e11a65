"""Writing a set of files whole or not at all, and never over an input."""

import os
from collections.abc import Collection, Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path

from labelsift._errors import InputError

STAGING_PREFIX = ".labelsift-"


def check_writable(targets: Collection[Path], inputs: Iterable[Path]) -> None:
    """Refuse targets that cannot or must not be written, leaving the disk as it was.

    Call it before long work, so that the work is not lost at its end.
    """
    check_inputs_spared(targets, inputs)
    for target in targets:
        if os.path.exists(target) and not os.path.isfile(target):
            raise InputError(f"cannot write {target}: it exists and is not a plain file")
    for folder in {target.parent for target in targets}:
        with explained(folder):
            _probe(next(filter(os.path.lexists, (folder, *folder.parents))))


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
    made: list[Path] = []
    token = _staging_name()
    new = {target: target.with_name(f"{token}-new-{i}") for i, target in enumerate(files)}
    old = {target: target.with_name(f"{token}-old-{i}") for i, target in enumerate(files)}
    placed: list[Path] = []
    try:
        for target, content in files.items():
            with explained(target):
                _make_folder(target.parent, made)
                _write_durably(new[target], content, mode)
        # All the old files go before any new one comes, so that not even a kill can mix two runs.
        for target in files:
            with explained(target), suppress(FileNotFoundError):
                os.replace(target, old[target])
        for target in files:
            placed.append(target)
            with explained(target):
                os.replace(new[target], target)
    except BaseException:
        _undo([*placed, *new.values()], old, made)
        raise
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
    return f"{STAGING_PREFIX}{os.urandom(6).hex()}"


def _probe(folder: Path) -> None:
    """Not by ``tempfile``, which on Windows takes a refusal for a name in use and tries another."""
    path = folder / _staging_name()
    try:
        path.write_bytes(b"\0")
    finally:
        with suppress(OSError):
            path.unlink()


def _identity(path: Path) -> tuple[int, int] | str | None:
    try:
        # Resolved first, as "new/../samples.tsv" names a file only once "new" has been made.
        real = os.path.realpath(path)
        status = os.stat(real)
    except (OSError, ValueError):
        return None
    # Network drives on Windows give every file the inode 0.
    return (status.st_dev, status.st_ino) if status.st_ino else os.path.normcase(real)


def _make_folder(folder: Path, made: list[Path]) -> None:
    for level in (*reversed(folder.parents), folder):
        if not level.is_dir():
            made.append(level)
            level.mkdir(exist_ok=True)


def _write_durably(path: Path, content: bytes, mode: int | None) -> None:
    with path.open("xb") as file:
        if mode is not None:
            with suppress(OSError):  # Some file systems have no modes.
                os.chmod(path, mode)
        file.write(content)
        file.flush()
        # Network file systems report a full disk only here.
        os.fsync(file.fileno())


def _undo(written: list[Path], old: dict[Path, Path], made: list[Path]) -> None:
    for path in written:
        with suppress(OSError):
            path.unlink()
    for target, saved in old.items():
        with suppress(OSError):
            os.replace(saved, target)
    for folder in reversed(made):
        with suppress(OSError):
            folder.rmdir()
