"""R's objects as the rdata library parses them, looked at only as far as they are needed.

The library's own conversion fails on the functions inside a DESeqDataSet, and keeps only one of
two columns of the same name.
"""

import math
import re
import warnings
from dataclasses import replace
from functools import cached_property
from itertools import islice
from typing import Any

import numpy as np
from numpy.typing import NDArray

from labelsift._errors import InputError
from labelsift.io._source import Source, optional
from labelsift.model._sheet_columns import as_text
from labelsift.runtime._memory import require_memory

#: The library holds the file's bytes, and two copies of the array that it is reading.
COPIES = 3
#: The flags of a string that is not in the file's own encoding.
ENCODINGS = {4: "cp1252", 8: "utf-8"}
VECTORS = ("INT", "REAL", "LGL", "STR")
#: How R's usual format starts, and a string in it: its flags, its length, and bytes that are not 0.
BINARY, STRING = re.compile(rb"(RDX[23]\n)?X\n"), re.compile(rb"(?s)\0..\t....[^\0]*")


def parse(source: Source) -> "RObject":
    rdata = optional("rdata", "reading R's files")
    content = bytearray()
    for block in source.byte_blocks():
        require_memory(COPIES * len(content), "reading it")
        content += block
    try:
        with warnings.catch_warnings(action="ignore"):  # about the file's ending
            parsed = _parsed(rdata.parser, content)
    except (NotImplementedError, KeyError, RecursionError) as error:
        raise InputError(
            f"it holds something that the rdata library cannot read ({error!r}). "
            "In R, save the matrix alone with saveRDS()"
        ) from None
    return RObject(parsed.object, "cp1252" if "1252" in (parsed.extra.encoding or "") else "utf-8")


def _parsed(library: Any, content: bytearray) -> Any:
    """The library's result, with one object for each distinct string: a long table has millions."""
    from rdata.parser._xdr import ParserXDR

    if not (start := BINARY.match(content)):
        return library.parse_data(content)
    data = memoryview(content)[start.end() :]
    options = {"expand_altrep": True, "altrep_constructor_dict": library.DEFAULT_ALTREP_MAP}

    class Parser(ParserXDR):
        def _parse_vector_value(self, *references: Any) -> list[Any]:
            if not STRING.match(data, first := self.file.tell() + 4):
                return super()._parse_vector_value(*references)
            stored = list(
                map(re.Match.group, islice(STRING.finditer(data, first), self.parse_int()))
            )
            self.file.seek(first + sum(map(len, stored)))
            nodes = {
                each: Parser(memoryview(each), **options).parse_R_object() for each in {*stored}
            }
            return list(map(nodes.get, stored))

    return Parser(data, **options).parse_all()


class RObject:
    """A parsed object, and the encoding of the R that wrote it."""

    def __init__(self, node: Any, encoding: str) -> None:
        self.node, self.encoding = node.referenced_object or node, encoding
        self.type: str = self.node.info.type.name
        self.attributes = dict(self._pairs(self.node.attributes if self.type != "ENV" else None))

    @cached_property
    def members(self) -> list[tuple[str, "RObject"]]:
        """The items of a list, an environment or a workspace, or else the slots."""
        value = self.node.value
        if self.type == "VEC":
            names = self.cells("names") or [""] * len(value)
            return [(a, RObject(b, self.encoding)) for a, b in zip(names, value, strict=False)]
        if self.type == "ENV":
            buckets = [value.frame, *(value.hash_table.value or ())]
            return [pair for bucket in buckets for pair in self._pairs(bucket)]
        return self._pairs(self.node) or list(self.attributes.items())

    def find(self, paths: str) -> "RObject | None":
        """The member or attribute at the first of these paths, such as ``a/b c``, that exists."""
        for path in paths.split():
            found: RObject | None = self
            for name in path.split("/"):
                found = found and (found.attributes | dict(found.members)).get(name)
            if found and found.type not in ("SYM", "NILVALUE"):  # an empty slot holds a symbol
                return found
        return None

    def cells(self, attribute: str = "") -> list[str]:
        """A vector, or one of its attributes, as R prints it. Empty for anything else."""
        if attribute:
            return self.attributes[attribute].cells() if attribute in self.attributes else []
        if self.type == "STR":
            ids = list(map(id, self.node.value))
            nodes = dict(zip(ids, self.node.value, strict=True))
            return list(map({key: self._text(nodes[key]) for key in nodes}.__getitem__, ids))
        if self.type not in VECTORS:
            return []
        unit = "D" if self.is_a("Date") else "s" if self.is_a("POSIXct") else None
        values = self._numbers().astype(f"datetime64[{unit}]") if unit else self._numbers()
        if levels := self.cells("levels"):
            return [levels[code - 1] if code else "" for code in values.tolist()]
        shown = map(as_text, values.tolist())
        return list(map(str.upper, shown) if self.type == "LGL" else shown)

    def is_a(self, *classes: str) -> bool:
        return not set(classes).isdisjoint(self.cells("class"))

    def _numbers(self) -> Any:
        """bit64 keeps its integers in the bits of doubles, with the least for NA."""
        if self.is_a("integer64"):
            return np.ma.masked_equal(self.node.value.view(np.int64), np.iinfo(np.int64).min)
        return self.node.value

    @property
    def holds_numbers(self) -> bool:
        if self.type == "LGL":  # as R reads a column of NA alone
            return bool(np.ma.getmaskarray(self.node.value).all())
        return self.type in ("INT", "REAL") and not self.is_a("factor", "Date", "POSIXct")

    def floats(self) -> NDArray[np.float64]:
        """With an ordinary NaN for R's NA, on which NumPy would warn."""
        values = np.asarray(np.ma.filled(self._numbers().astype(float, copy=False), np.nan))
        values[np.isnan(values)] = np.nan
        return values

    @property
    def shape(self) -> tuple[int, ...]:
        """The rows and columns of a matrix of numbers. Empty for anything else."""
        is_matrix = self.holds_numbers or self.is_a("dgCMatrix", "dgeMatrix")
        shape = self.cells("dim") or self.cells("Dim") if is_matrix else []
        return tuple(map(int, shape)) if len(shape) == 2 else ()

    def arrays(self) -> list[tuple[str, NDArray[Any]]]:
        """A matrix's or a frame's named columns. Those of text hold objects."""
        if not self.shape:
            return [
                (name, each.floats() if each.holds_numbers else np.array(each.cells(), object))
                for name, each in self.columns
            ]
        require_memory(8 * math.prod(self.shape), "reading it")
        if self.is_a("dgCMatrix"):
            i, p, x = (self.attributes[slot].node.value for slot in "ipx")
            values = np.zeros(self.shape, order="F")
            values[i, np.repeat(np.arange(len(p) - 1), np.diff(p))] = x
        else:
            values = self.attributes.get("x", self).floats().reshape(self.shape, order="F")
        names = self.find("dimnames Dimnames")
        rows, columns = [each.cells() for _, each in names.members] if names else ([], [])
        genes = np.array(rows or [""] * len(values), object)
        return [("", genes), *zip(columns or [""] * self.shape[1], values.T, strict=True)]

    @property
    def columns(self) -> list[tuple[str, "RObject"]]:
        """The plain columns of a data.frame or a DataFrame, after its row names if it has any."""
        frame = self if self.is_a("data.frame") else self.find("listData")
        names = self.find("row.names rownames")
        # R stores the row names 1, 2, 3 as NA and their number.
        found = [("", names)] if names and not np.ma.is_masked(names.node.value) else []
        found = found + frame.members if frame else []
        expanded = ((name, each._expanded()) for name, each in found)
        return [(name, each) for name, each in expanded if each.type in VECTORS and not each.shape]

    def _expanded(self) -> "RObject":
        """An Rle as the vector that it stands for."""
        if not self.is_a("Rle"):
            return self
        node, runs = self.attributes["values"].node, self.attributes["lengths"].node.value
        require_memory(8 * int(runs.sum()), "reading it")
        return RObject(replace(node, value=np.repeat(node.value, runs)), self.encoding)

    def _text(self, node: Any) -> str:
        encoding = ENCODINGS.get(node.info.gp & sum(ENCODINGS), self.encoding)
        return str(node.value or b"", encoding, "replace")

    def _pairs(self, node: Any) -> list[tuple[str, "RObject"]]:
        pairs = []
        while node is not None and node.info.type.name == "LIST":
            name = self._text(RObject(node.tag, "").node.value) if node.tag else ""
            pairs.append((name, RObject(node.value[0], self.encoding)))
            node = node.value[1]
        return pairs
