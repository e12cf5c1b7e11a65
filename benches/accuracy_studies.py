"""The public studies that are listed here, and what every accuracy measure does with them."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd
from harness import PUBLIC

import labelsift as ls

SET_ASIDE, TUNING = "set aside", "tuning"


def catalogue() -> pd.DataFrame:
    """Those of studies.tsv, and the set-aside third of the corpus, whose folder lists its roles."""
    here, roles = Path(__file__).parent, PUBLIC / "corpus" / "studies.tsv"
    listed = pd.read_csv(here / "studies.tsv", sep="\t", na_filter=False).assign(use=TUNING)
    if not roles.exists():
        return listed
    parts = pd.read_csv(here / "corpus.tsv", sep="\t").query("part == 'aside'")
    corpus = pd.read_csv(roles, sep="\t", na_filter=False).merge(parts)
    return pd.concat([listed, corpus.assign(folder="corpus", use=SET_ASIDE)])


CATALOGUE = catalogue()


@dataclass(frozen=True)
class Study:
    """A study with its true sheet, less the samples that are in doubt."""

    name: str
    values: pd.DataFrame
    sheet: pd.DataFrame
    labels: list[str]
    batch: str = ""
    subject: str = ""
    #: The column in which two rows that are exchanged agree, if it is not the batch.
    within: str = ""

    @property
    def records(self) -> pd.DataFrame:
        """The columns that describe the specimens."""
        return self.sheet[self.labels + [self.subject] * bool(self.subject)]

    def keeping(self, rows: np.ndarray) -> "Study":
        return replace(self, values=self.values.iloc[rows], sheet=self.sheet.iloc[rows])

    def with_records_from(self, sources: np.ndarray) -> "Study":
        """Each row takes the record of its source. The batch stays."""
        moved = {name: cells.to_numpy()[sources] for name, cells in self.records.items()}
        return replace(self, sheet=self.sheet.assign(**moved))

    def check(self, **options: object) -> ls.Result:
        """With the roles named, and on one thread, since the sections run side by side."""
        roles = {"batch": self.batch, "subject": self.subject}
        design = {role: self.sheet[name] for role, name in roles.items() if name}
        return ls.detect(self.values, self.sheet[self.labels], n_jobs=1, **design | options)


def folder_of(name: str) -> Path:
    return PUBLIC / CATALOGUE.set_index("study").loc[name, "folder"] / name


def read_table(name: str, file: str = "expression") -> pd.DataFrame:
    """One of a study's matrices, as samples x genes."""
    return pd.read_csv(folder_of(name) / f"{file}.tsv.gz", sep="\t", index_col=0).T.astype(float)


def read_sheet(name: str) -> pd.DataFrame:
    return pd.read_csv(folder_of(name) / "samples.tsv", sep="\t", dtype=str).set_index("sample")


@cache
def study(name: str) -> Study:
    row, sheet = CATALOGUE.set_index("study").loc[name], read_sheet(name)
    labels = row["labels"].split(",")
    sheet = sheet.dropna(subset=labels).drop(index=row["doubtful"].split(","), errors="ignore")
    if "published_suspect" in sheet:
        sheet = sheet[sheet["published_suspect"] == "0"]
    values = read_table(name).loc[sheet.index]
    return Study(name, values, sheet, labels, row["batch"], row["subject"])


def studies(kind: str, use: str | None = None, folder: str | None = None) -> Iterator[Study]:
    """Those of a kind that are in the data folder."""
    for row in CATALOGUE.itertuples():
        is_wanted = row.kind == kind and use in (None, row.use) and folder in (None, row.folder)
        if is_wanted and folder_of(row.study).is_dir():
            yield study(row.study)


def named(result: ls.Result) -> np.ndarray:
    """Which samples are `mislabelled`."""
    return (result.table["verdict"] == "mislabelled").to_numpy()


def exchanged(study: Study, rng: np.random.Generator) -> tuple[Study, np.ndarray]:
    """The study with two unlike rows of one batch exchanged, and those two."""
    records = study.records.groupby(list(study.records)).ngroup().to_numpy()
    alike = study.within or study.batch
    batches = study.sheet[alike].to_numpy() if alike else np.zeros(len(records))
    pair = rng.choice(np.argwhere((records[:, None] < records) & (batches[:, None] == batches)))
    sources = np.arange(len(records))
    sources[pair] = pair[::-1]
    return study.with_records_from(sources), pair


def percentages(table: pd.DataFrame) -> pd.DataFrame:
    return table.map(lambda share: "" if pd.isna(share) else f"{100 * share:.1f}")
