"""From a file to blocks of text: what kind of file it is, its compression and its encoding."""

import codecs
import io
import re
import stat
from collections.abc import Iterator
from contextlib import contextmanager
from importlib import import_module
from pathlib import Path
from types import ModuleType
from typing import IO

from labelsift._errors import InputError
from labelsift.runtime._memory import refusing_memory_errors

#: First bytes are trusted over file names: browsers unpack a download and leave its ".gz".
SIGNATURES = {
    "gzip": rb"\x1f\x8b",
    "bzip2": rb"BZh\d1AY&SY",
    "xz": rb"\xfd7zXZ\x00",
    "zip": rb"PK\x03\x04",
    "xls": rb"\xd0\xcf\x11\xe0",
    "parquet": rb"PAR1\x15",
    "h5ad": rb"\x89HDF",
}
COMPRESSORS = {"gzip": "isal.igzip", "bzip2": "bz2", "xz": "lzma"}
#: Blocks start small, since most reads want only the head, and double until they fill the cache.
FIRST_BLOCK, LARGEST_BLOCK = 2**15, 2**21
#: Tables shrink 3 to 10 times, and the sparsest about 100 times; repeated text 1,000 times.
MAX_EXPANSION = 300
#: Below this size any expansion is harmless.
HARMLESS_BYTES = 40_000_000
NOT_TEXT = (
    "it is neither UTF-8 text nor an uncompressed Excel, Parquet or h5ad file. "
    "Save a table with UTF-8 encoding ('CSV UTF-8' in Excel), and decompress the others"
)


@contextmanager
def about(name: object) -> Iterator[None]:
    """Make every fault in the block an :class:`InputError` that starts with the file's name."""
    try:
        with refusing_memory_errors("reading it"):
            yield
    except InputError as error:
        raise InputError(f"{name}: {error}") from None
    except FileNotFoundError:
        raise InputError(f"{name}: no such file or folder") from None
    except OSError as error:
        raise InputError(f"{name}: cannot read it: {error.strerror or error}") from None


@contextmanager
def refusing_damage(kind: str) -> Iterator[None]:
    """Report a library's failure on a file as damage. Each library has exceptions of its own."""
    try:
        yield
    except (InputError, MemoryError, KeyboardInterrupt, SystemExit, GeneratorExit):
        raise
    except BaseException as error:  # a Rust library's panic is no Exception
        raise InputError(f"this {kind} file is truncated or damaged ({error})") from None


def optional(module: str, purpose: str) -> ModuleType:
    """Import a library that only one format needs, or say how to install it."""
    try:
        return import_module(module)
    except ImportError:
        package = module.partition(".")[0].replace("_", "-")
        raise InputError(f"{purpose} needs {package}: run `pip install {package}`") from None


def kind_of(path: Path) -> str:
    """``folder``, ``xlsx``, ``text`` or a key of ``SIGNATURES``."""
    mode = path.stat().st_mode
    if stat.S_ISDIR(mode):
        return "folder"
    if not stat.S_ISREG(mode):
        raise InputError("it is a pipe or a device, which cannot be read twice; save it to a file")
    with path.open("rb") as file:
        start = file.read(16)
    kind = next((kind for kind, magic in SIGNATURES.items() if re.match(magic, start)), "text")
    if kind == "zip":
        import zipfile

        with refusing_damage("zip or Excel"), zipfile.ZipFile(path) as archive:
            return "xlsx" if "xl/workbook.xml" in archive.namelist() else "zip"
    return kind


def require_modest_expansion(unpacked: int, packed: int) -> None:
    """Refuse a small file that unpacks to a huge one."""
    if unpacked > max(HARMLESS_BYTES, packed * MAX_EXPANSION):
        raise InputError(
            f"it expands more than {MAX_EXPANSION} times, which is the limit for a compressed "
            "file. If it really is a study, decompress it first"
        )


class Source:
    """Text that can be read from its start any number of times.

    Attributes
    ----------
    size, position
        The bytes stored, and how many of them the latest reading has used.
    """

    def __init__(self, content: Path | bytes) -> None:
        self._content = content
        self.kind = kind_of(content) if isinstance(content, Path) else "text"
        self.size = content.stat().st_size if isinstance(content, Path) else len(content)
        self.position = 0

    def blocks(self) -> Iterator[str]:
        """The text, in pieces cut anywhere."""
        try:
            for block in codecs.iterdecode(self.byte_blocks(), "utf-8-sig"):
                if "\0" in block:
                    raise InputError(NOT_TEXT)
                yield block
        except UnicodeDecodeError:
            raise InputError(NOT_TEXT) from None

    def byte_blocks(self) -> Iterator[bytes]:
        """The decompressed bytes, in pieces."""
        content = self._content
        stored = content.open("rb") if isinstance(content, Path) else io.BytesIO(content)
        with stored, refusing_damage(self.kind), self._unpacked(stored) as stream:
            size, total = FIRST_BLOCK, 0
            while block := stream.read(size):
                size, total = min(2 * size, LARGEST_BLOCK), total + len(block)
                self.position = stored.tell()
                require_modest_expansion(total, self.position)
                yield block

    def _unpacked(self, stored: IO[bytes]) -> IO[bytes]:
        if self.kind in COMPRESSORS:
            stream: IO[bytes] = import_module(COMPRESSORS[self.kind]).open(stored)
            return stream
        if self.kind != "zip":
            return stored
        import zipfile

        archive = zipfile.ZipFile(stored)
        names = [name for name in archive.namelist() if not re.search("^__MACOSX/|/$", name)]
        if len(names) != 1:
            raise InputError(f"the archive holds {len(names)} files, not one table; unpack it")
        return archive.open(names[0])
