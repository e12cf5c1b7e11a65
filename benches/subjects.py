"""What a subject column finds with genotypes, how it treats ties, and what it costs.

python benches/subjects.py ../shared/corpus [genotypes] [ties] [cost]
"""

import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd

import labelsift as ls

sys.path.append(str(Path(__file__).resolve().parents[1] / "tests"))
from genotype_files import TOOLS, write
from studies import exchanged, public

Rows = Iterator[dict[str, object]]


def paired(corpus: Path) -> Iterator[tuple[str, pd.DataFrame, pd.Series, pd.Series]]:
    """The tumour and normal studies: values, kinds of sample and patients."""
    for folder in sorted(corpus.glob("tcga_*_pairs")):
        values, sheet = public(folder)
        yield folder.name, values, sheet["sample_type"], sheet["patient"]


def of_other_patients(label: pd.Series, count: int, rng: np.random.Generator) -> list[int]:
    return rng.choice(np.flatnonzero(label == rng.choice(label)), count, replace=False).tolist()


def genotypes(corpus: Path) -> Rows:
    """Found: all that moved are named. False: so is any but their patients' other samples."""
    rng = np.random.default_rng(0)
    for name, values, label, patient in paired(corpus):
        for tool in TOOLS:
            a, b, c = of_other_patients(label, 3, rng)
            accidents = {
                "none": (patient, patient),
                "exchange": (exchanged(patient, (a, b)), patient),
                "cycle": (exchanged(patient, (a, b), (b, c)), patient),
                "foreign": (patient, patient.mask(np.arange(len(patient)) == a, "nobody")),
            }
            dna = {own: own for own in patient} if tool == "mbv" else None
            for accident, (recorded, truth) in accidents.items():
                with tempfile.TemporaryDirectory() as folder:
                    path = write(Path(folder), tool, truth, dna)
                    result = ls.detect(values, label, subject=recorded, genotypes=path)
                # Some tumours look like normal tissue, whatever the genotypes say.
                kinds = ("subject", "no match", "assay", "same individual")
                named = {values.index[flag.row] for flag in result.flags if flag.kind in kinds}
                moved = recorded != truth
                fair = set(values.index[recorded.isin(recorded[moved])])
                found = {"found": set(values.index[moved]) <= named, "false": bool(named - fair)}
                yield {"row": accident, "study": name, "tool": tool} | found


def ties(corpus: Path) -> Rows:
    """Exchanges of two patients' samples of one kind, by expression and with genotypes."""
    rng = np.random.default_rng(0)
    for name, values, label, patient in paired(corpus):
        with tempfile.TemporaryDirectory() as folder:
            sources = {"expression": None, "genotypes": write(Path(folder), "somalier", patient)}
            for row, path in [*sources.items()] * 10:
                recorded = exchanged(patient, pair := of_other_patients(label, 2, rng))
                result = ls.detect(values, label, subject=recorded, genotypes=path)
                four = recorded.isin(recorded.iloc[pair])
                named = int(values.index[four].isin(result.suspects).sum())
                sheet = pd.concat([label, recorded], axis=1)
                applied = not ls.repair(result, sheet).loc[four, sheet.columns].equals(sheet[four])
                counts = {"all four": named == 4, "some": 0 < named < 4, "applied": applied}
                yield {"row": row, "study": name} | counts


def cost(_: Path) -> Rows:
    """The least processor time of several runs, on one thread, with two samples to a subject."""
    for samples, runs in ((70, 30), (230, 10), (4000, 2)):
        rng, label = np.random.default_rng(0), np.arange(samples) % 2
        logs = rng.normal(8, 2, 2500) + rng.normal(0, 0.5, (samples, 2500))
        logs[:, :100] += label[:, None]
        logs[:, -100:] += rng.normal(0, 0.5, (samples // 2, 100)).repeat(2, axis=0)
        values, times = pd.DataFrame(logs).add_prefix("g"), {}
        for key, subject in {"without": None, "with": np.arange(samples) // 2}.items():
            spans = []
            for _run in range(runs):
                start = time.process_time()
                ls.detect(values, label, subject=subject, n_jobs=1)
                spans.append(time.process_time() - start)
            times[f"ms {key}"] = 1000 * min(spans)
        yield {"row": samples, **times, "ratio": times["ms with"] / times["ms without"]}


if __name__ == "__main__":
    for section in (genotypes, ties, cost):
        if section.__name__ in sys.argv[2:] or not sys.argv[2:]:
            table = pd.DataFrame(section(Path(sys.argv[1])))
            means = table.groupby("row", sort=False).mean(numeric_only=True)
            print(means.assign(runs=table["row"].value_counts()).round(2), end="\n\n")
