"""MaxQuant's proteinGroups.txt, also as R or Perseus saved it again."""

import re

import numpy as np

from labelsift._text import bare
from labelsift.io._hints import Hints
from labelsift.io._matrix import gene_names, without_summaries
from labelsift.io._model import Matrix, Table
from labelsift.io._vocabulary import gene_symbols, symbol_columns

#: The quantities in order of preference, each with the start of its columns' names.
QUANTITIES = {
    name: re.compile(f"{name} (?=.)".replace(" ", r"[\s._]"), re.IGNORECASE)
    for name in ["LFQ intensity", "Reporter intensity corrected", "Intensity", "iBAQ"]
}
ID_COLUMNS = ("proteinids", "majorityproteinids")
#: Columns in which "+" marks a protein group that was not really measured in the samples.
FLAG_COLUMNS = ("reverse", "potentialcontaminant", "contaminant", "onlyidentifiedbysite")
#: "iBAQ peptides" starts like a sample's column, and is none.
NOT_SAMPLES = ("ibaqpeptides",)


def recognises(table: Table) -> bool:
    lowered = "\n".join(table.header).lower()
    return (
        ("intensity" in lowered or "ibaq" in lowered)
        and ("lfq" in lowered or any(bare(name) in ID_COLUMNS for name in table.header))
        and _quantity(table) is not None
    )


def read(table: Table, hints: Hints) -> Matrix:
    quantity, samples = _quantity(table) or ("", {})
    whole_names = {at: table.header[at] for at in samples}
    if len(hints.listed(list(whole_names.values()))) > len(hints.listed(list(samples.values()))):
        samples = whole_names
    plain = list(map(bare, table.header))
    ids = next((plain.index(name) for name in ID_COLUMNS if name in plain), 0)
    flags = [at for at, name in enumerate(plain) if name in FLAG_COLUMNS]
    symbolic = symbol_columns(table.header)
    values, cells = table.load(list(samples), sorted({ids, *flags, *symbolic} - set(samples)))
    genes = gene_names([cells[ids]] if ids in cells else [], len(values))
    flagged = {row for at in flags for row, cell in enumerate(cells[at]) if cell.strip() == "+"}
    values[values == 0] = np.nan
    notes = [f"Read MaxQuant's {quantity} columns, in which 0 means not measured."]
    if flagged:
        notes.append(
            "Left out protein groups marked as reverse, contaminant or only identified by site "
            f"({len(flagged):,})."
        )
    symbols = gene_symbols(cells[symbolic[0]]) if symbolic else None
    matrix = Matrix(values.T, list(samples.values()), genes, notes=tuple(notes), symbols=symbols)
    return without_summaries(matrix, flagged)


def _quantity(table: Table) -> tuple[str, dict[int, str]] | None:
    """The best quantity that the table has, and the sample in each of its columns."""
    for quantity, prefix in QUANTITIES.items():
        samples = {
            at: name[found.end() :]
            for at, name in enumerate(table.header)
            if (found := prefix.match(name)) and bare(name) not in NOT_SAMPLES
        }
        # With several experiments, a bare channel number is that channel's sum over them.
        if quantity.startswith("Reporter") and not all(map(str.isdigit, samples.values())):
            samples = {at: name for at, name in samples.items() if not name.isdigit()}
        if samples:
            return quantity, samples
    return None
