"""Which existing files a writer may replace."""

import hashlib
import os
from collections.abc import Callable, Collection, Iterable
from io import BufferedReader
from pathlib import Path

from labelsift._errors import InputError
from labelsift.runtime._atomic import check_writable, explained, write_together

#: Says whether an open file is of one kind, such as the report of any release.
Recogniser = Callable[[BufferedReader], bool]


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
    if _is_taken(target):
        if _has_fingerprint(target, fingerprints):
            raise InputError(
                f"writing {target} would replace an input of the check; write elsewhere"
            )
        same = (len(content), hashlib.sha256(content).hexdigest())
        if not (force or _has_fingerprint(target, [same])):
            raise InputError(f"{target} exists; write elsewhere, or give --force to replace it")
    write_together({target: content}, inputs, mode)


def sha256(file: BufferedReader) -> str:
    """The hexadecimal digest of an open file."""
    return hashlib.file_digest(file, "sha256").hexdigest()


def _is_taken(path: Path) -> bool:
    """A link that leads nowhere counts: git-annex keeps one for each file that is not fetched."""
    return os.path.lexists(Path(os.path.realpath(path.parent), path.name))


def _has_fingerprint(path: Path, fingerprints: Collection[tuple[int, str]]) -> bool:
    def matches(file: BufferedReader) -> bool:
        length = os.fstat(file.fileno()).st_size
        digests = {digest for size, digest in fingerprints if size == length}
        return bool(digests) and sha256(file) in digests

    return holds(path, matches)
