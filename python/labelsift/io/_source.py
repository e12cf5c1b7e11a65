"""From a file to blocks of text: what kind of file it is, its compression and its encoding."""

import codecs
import io
import math
import re
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property
from importlib import import_module
from pathlib import Path
from types import ModuleType
from typing import IO, Any

from labelsift._errors import InputError
from labelsift.io._vocabulary import described_in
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
UNSUPPORTED, EXPORT = described_in("_unsupported.toml"), "Export the table as tab-separated text"
TELLING_BYTES = 4096  # enough for any of those
#: Blocks start small, since most reads want only the head, and double until they fill the cache.
FIRST_BLOCK, LARGEST_BLOCK = 2**15, 2**21
#: Tables shrink 3 to 10 times, and the sparsest about 100 times; repeated text 1,000 times.
MAX_EXPANSION = 300
#: Below this size any expansion is harmless.
HARMLESS_BYTES = 40_000_000
#: How R's files start, once they are decompressed.
R_START = re.compile(rb"RD[XAB][23]\r?\n|[XB]\n\0{0,3}[\2\3]\0|A\r?\n[23]\r?\n\d+\r?\n")
#: In order of preference, since cp1252 can decode nearly anything. Left to judge by itself, the
#: library takes "5 µM" for Big5, and "IFN-\u03b3" in UTF-8 for cp1252.
ENCODINGS = ["utf_8", "utf_16", "cp1252"]
NOT_TEXT = (
    "it holds bytes that are not text, and is no R file or uncompressed Excel, Parquet or h5ad "
    f"file. Its format is not supported. {EXPORT}"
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
    if path.is_dir():
        return "folder"
    if path.exists() and not path.is_file():
        raise InputError("it is a pipe or a device, which cannot be read twice; save it to a file")
    with path.open("rb") as file:
        start = file.read(16)
    kind = next((kind for kind, magic in SIGNATURES.items() if re.match(magic, start)), "text")
    if kind == "zip":
        with refusing_damage("zip or Excel"), zipfile.ZipFile(path) as archive:
            if "xl/workbook.xml" in (names := archive.namelist()):
                return "xlsx"
        refuse_unsupported("\n".join(names).encode())
    return kind


def refuse_unsupported(start: bytes) -> None:
    """Refuse a file that starts like a format that is not read, with the way to one that is."""
    for name, known in UNSUPPORTED.items():
        if re.match(known["start"].encode(), start[:TELLING_BYTES]):
            advice = known.get("advice", EXPORT)
            raise InputError(f"it is {name}, a format that is not supported. {advice}")


def require_modest_expansion(unpacked: int, packed: int) -> None:
    """Refuse a small file that unpacks to a huge one."""
    if unpacked > max(HARMLESS_BYTES, packed * MAX_EXPANSION):
        raise InputError(
            f"it expands more than {MAX_EXPANSION} times, which is the limit for a compressed "
            "file. If it really is a study, decompress it first"
        )


class Source:
    """Text that can be read from its start any number of times."""

    def __init__(self, content: Path | bytes) -> None:
        self._content = content
        self.kind = kind_of(content) if isinstance(content, Path) else "text"
        self.size = content.stat().st_size if isinstance(content, Path) else len(content)
        #: The stored bytes that the latest reading has used, and the encoding that it met.
        self.position, self.encoding = 0, "utf_8"

    @cached_property
    def start(self) -> bytes:
        """The first decompressed bytes."""
        return next(self.byte_blocks(), b"")

    def blocks(self) -> Iterator[str]:
        """The text, in pieces cut anywhere."""
        decoder = None
        for block in self.byte_blocks():
            if decoder is None and not block.isascii():
                self.encoding = _encoding(block)
                decoder = codecs.getincrementaldecoder(self.encoding)()
            try:
                text = decoder.decode(block) if decoder else block.decode()
            except UnicodeDecodeError:
                raise InputError("it mixes encodings. Save all of it as UTF-8") from None
            if "\0" in text:
                raise InputError(NOT_TEXT)
            yield text

    def byte_blocks(self) -> Iterator[bytes]:
        """The decompressed bytes, in pieces."""
        content = self._content
        stored = content.open("rb") if isinstance(content, Path) else io.BytesIO(content)
        with stored, refusing_damage(self.kind), self._unpacked(stored) as stream:
            size, total = FIRST_BLOCK, 0
            while block := stream.read(size):
                if block[-1] > 127:  # a character is not to be cut in two
                    block += stream.readline(FIRST_BLOCK)
                size, total = min(2 * size, LARGEST_BLOCK), total + len(block)
                self.position = stored.tell()
                require_modest_expansion(total, self.position)
                yield block

    def _unpacked(self, stored: IO[bytes]) -> Any:
        if self.kind in COMPRESSORS:
            return import_module(COMPRESSORS[self.kind]).open(stored)
        if self.kind != "zip":
            return stored
        archive = zipfile.ZipFile(stored)
        names = [name for name in archive.namelist() if not re.search("^__MACOSX/|/$", name)]
        if len(names) != 1:
            raise InputError(f"the archive holds {len(names)} files, not one table; unpack it")
        return archive.open(names[0])


def _encoding(block: bytes) -> str:
    from charset_normalizer import from_bytes

    even = block + b"\0" * (len(block) % 2)
    found = from_bytes(even, cp_isolation=ENCODINGS, threshold=math.inf, preemptive_behaviour=False)
    names = {name for each in found for name in each.could_be_from_charset}
    if not (best := next((name for name in ENCODINGS if name in names), None)):
        raise InputError(NOT_TEXT)
    return "utf_8_sig" if block.startswith(codecs.BOM_UTF8) else best
