"""Measures how often the default detector is right, and writes the tables of docs/accuracy.md.

    python benches/accuracy.py [SECTION ...]

Needs cleanlab, and the public studies of docs/studies.md in the folder that LABELSIFT_DATA names.
"""

import sys
import warnings
from concurrent.futures import ProcessPoolExecutor

import accuracy_assays as assays
import accuracy_cohorts as cohorts
import accuracy_designs as designs
import accuracy_exchanges as exchanges
import accuracy_samples as samples
import accuracy_sheets as sheets
import pandas as pd
from harness import write_section

#: The slowest first.
SECTIONS = {
    each.__name__: each
    for each in (
        cohorts.cohorts,
        exchanges.stated_power,
        exchanges.exchanges,
        designs.grid,
        sheets.stretches,
        sheets.recorded,
        assays.assays,
        samples.mixtures,
        samples.screening,
        cohorts.nothing,
        cohorts.leung,
        cohorts.published,
    )
}


def markdown(table: pd.DataFrame) -> str:
    """A table with its index as the first column."""
    rows = [[table.index.name or "", *table.columns], ["---"] * (table.shape[1] + 1)]
    rows += [[name, *cells] for name, cells in zip(table.index, table.to_numpy(), strict=True)]
    return "\n".join("| " + " | ".join(map(str, row)) + " |" for row in rows)


def measure(section: str) -> str:
    """The section's tables."""
    warnings.simplefilter("ignore")
    return "\n\n".join(map(markdown, SECTIONS[section]()))


def main() -> None:
    sections = sys.argv[1:] or list(SECTIONS)
    with ProcessPoolExecutor() as pool:
        for section, tables in zip(sections, pool.map(measure, sections), strict=True):
            print(f"\n{section}\n\n{tables}", flush=True)
            write_section("accuracy.md", section, tables)
            if section == "exchanges":
                write_section("../README.md", section, tables.partition("\n\n")[0])


if __name__ == "__main__":
    main()
