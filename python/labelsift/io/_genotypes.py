"""Reading the tools that compare genotypes. ``_genotypes.toml`` describes each one's file."""

import io
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from labelsift._core import CLEAR_MATCH
from labelsift._errors import InputError
from labelsift._text import quoted
from labelsift.io._source import Source, about, refusing_damage
from labelsift.io._vocabulary import described_in

#: The header lies within this many characters.
_HEAD = 2**20


@dataclass(frozen=True, eq=False)
class Comparison:
    """``pairs`` has the names ``first`` and ``second``, and their log ``ratio`` of being one."""

    tool: str
    pairs: pd.DataFrame
    #: Whether the second names are of other material than the first, even where they are equal.
    is_two_sided: bool
    lists_matches_only: bool
    sources: tuple[Path, ...]


def read_genotypes(path: Path) -> Comparison:
    """One tool's file, or a folder with a file for each sample."""
    tools = described_in("_genotypes.toml")
    files = sorted(path.glob("[!.]*")) if path.is_dir() else [path]
    tables = []
    for file in files or [path]:
        with about(file):
            if file.is_dir():
                raise InputError("give a file of pairs, or a folder that holds only such files")
            text = "".join(Source(file).blocks()).replace("\r\n", "\n").replace("\r", "\n")
            starts = ((k, re.search(f"(?m)^{tools[k]['line']}", text[:_HEAD])) for k in tools)
            name, start = next((found for found in starts if found[1]), ("", None))
            if start is None:
                raise InputError(
                    "it lists no pairs of samples in a known format. Give the table of pairs from "
                    "somalier, NGSCheckMate, Picard, bcftools gtcheck, KING, PLINK or QTLtools mbv"
                )
            with refusing_damage(name):
                tables.append(_pairs(text[start.start() :], tools[name], file))
    pairs, tool = pd.concat(tables, ignore_index=True), tools[name]
    has_own = (pairs["first"] == pairs["second"]).any()
    if "first_file" in pairs:
        has_own &= not pairs["first_file"].isin(pairs["second_file"]).any()
    is_two_sided = len(tool["names"]) == 1 or bool(tool["names"] and has_own)
    only_matches = tool.get("may_list_matches_only", False) and (pairs["ratio"] >= 0).all()
    return Comparison(name, pairs, is_two_sided, bool(only_matches), tuple(files))


def _pairs(text: str, tool: dict[str, Any], path: Path) -> pd.DataFrame:
    if "rows" in tool:
        text = "\n".join(line for line in text.split("\n") if line.startswith(tool["rows"]))
    style: dict[str, Any] = {"dtype": str, "na_filter": False, "quoting": 3}
    style["sep"] = "\t" if "\t" in text[:_HEAD] else r"\s+"
    if not tool["names"]:
        cells = _square(text, tool, path, style).stack()
        pairs, score = cells.index.to_frame(False, ["first", "second"]), _numbers(cells)
        return _with_ratios(pairs, score, tool)
    if "header" in tool:
        style |= {"names": tool["header"], "usecols": range(len(tool["header"]))}
    table = pd.read_csv(io.StringIO(text), index_col=False, **style)

    def columns(pattern: str) -> list[pd.Series]:
        return [table[name] for name in table if re.fullmatch(pattern, str(name))]

    names = [columns(pattern)[0] for pattern in (*tool["names"], *tool.get("files", ()))]
    keys = ["first", "second", "first_file", "second_file"][len(tool["names"]) == 1 :]
    pairs = pd.DataFrame({"first": path.name} | dict(zip(keys, names, strict=False)))
    scores = [s.map(tool["words"]) if "words" in tool else s for s in columns(tool["score"])]
    score = np.stack([_numbers(cells) for cells in scores]).mean(axis=0)
    counted, enough = tool.get("sites", ("", 1))
    sites = next(map(_numbers, columns(counted)), np.full(len(score), enough))
    if "strangers" in tool:
        score = score / np.maximum(sites, 1)
        score /= max(np.quantile(np.nan_to_num(score), 0.75), tool["strangers"])
    return _with_ratios(pairs, score, tool, np.clip(sites / enough, 0, 1) ** 2)


def _square(text: str, tool: dict[str, Any], path: Path, style: dict[str, Any]) -> Any:
    if "ids" not in tool:
        return pd.read_csv(io.StringIO(text.replace(",", "")), index_col=0, **style)
    with about(listed := path.with_name(path.name + tool["ids"])):
        lines = "".join(Source(listed).blocks()).splitlines()
    header = lines.pop(0).lstrip("#").split() if lines[0].startswith("#") else None
    ids = [line.split()[header.index("IID") if header else -1] for line in lines]
    table = pd.read_csv(io.StringIO(text), names=ids, **style)
    # A triangle has no row for the first sample.
    return table.set_axis(ids[len(ids) - len(table) :])


def _numbers(cells: Any) -> Any:
    numbers = pd.to_numeric(cells, errors="coerce")
    if spoilt := [cell for cell in cells[numbers.isna()] if re.search(r"\d", str(cell))]:
        raise InputError(f"it holds {quoted(spoilt[0])}, which is not a plain number")
    return numbers.to_numpy(dtype=float)


def _with_ratios(
    pairs: pd.DataFrame, score: Any, tool: dict[str, Any], belief: Any = 1.0
) -> pd.DataFrame:
    if not np.isfinite(score).any():
        raise InputError("it has no pair with a score")
    two, one = tool["between"]
    ratio = CLEAR_MATCH * belief * np.clip(2 * (score - two) / (one - two) - 1, -1, 1)
    pairs = pairs.assign(ratio=np.nan_to_num(ratio).astype(np.float32))
    return pairs if tool["names"] else pairs[np.isfinite(score)]
