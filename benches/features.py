"""What each source of evidence costs: in `ls.detect`, and from the files to the report."""

import sys
import tempfile
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from harness import Row, best_time, main
from interfaces import command

import labelsift as ls
from labelsift.knowledge._genes import table

sys.path.append(str(Path(__file__).resolve().parents[1] / "tests"))
from genotype_files import write

SAMPLES, GENES = (24, 400), 20_000


def save(folder: Path, name: str, samples: int, classes: tuple[str, str], seed: int) -> list[Path]:
    """Counts under human ids with one exchange, and a sheet with two samples to a patient."""
    made = ls.synthetic.realistic(samples, GENES, swaps=1, seed=seed)
    ids = [line.partition("\t")[0] for line in table("ensembl_human").splitlines()[:GENES]]
    names = pd.Index([f"S{at:03}" for at in range(samples)], name="sample")
    patients = np.arange(samples) % (samples // 2)
    own = np.random.default_rng(0).lognormal(0, 0.2, (samples // 2, GENES))[patients]
    paths = [folder / f"{name}.tsv", folder / f"{name} sheet.tsv"]
    pd.DataFrame((made.values * own).astype(int).T, ids, names).to_csv(paths[0], sep="\t")
    cells = {"condition": np.array(classes)[made.labels], "patient": [f"P{at}" for at in patients]}
    pd.DataFrame(cells, names).to_csv(paths[1], sep="\t")
    return paths


def rows_of(folder: Path, samples: int) -> list[Row]:
    plain = save(folder, "plain", samples, ("a", "b"), 1)
    earlier = save(folder, "earlier", 100, ("a", "b"), 1)
    patients = pd.read_csv(plain[1], sep="\t", index_col=0)["patient"]
    genotypes = write(folder, "somalier", patients)
    subject = {"subject": "patient"}, ["--subject", "patient"]
    features = {
        "a label": (plain, {}, []),
        "a gene in the label": (save(folder, "gene", samples, ("WT", "CHD8 KO"), 1), {}, []),
        "tissues": (save(folder, "tissues", samples, ("liver", "lung"), 1), {}, []),
        "a reference": (
            plain,
            {"reference": ls.read_study(*earlier)},
            ["--reference", earlier[0], "--reference-samples", earlier[1]],
        ),
        "subjects": (plain, *subject),
        "subjects and genotypes": (
            plain,
            subject[0] | {"genotypes": genotypes},
            [*subject[1], "--genotypes", genotypes],
        ),
    }
    rows = []
    for job, ((matrix, sheet), options, words) in features.items():
        study = ls.read_study(matrix, sheet, "condition")
        line = ["detect", matrix, "--samples", sheet, "--label", "condition", *words]
        whole = best_time(partial(command, *line, "--out", folder / "out"), repeats=3)
        seconds = best_time(partial(ls.detect, study, **options))
        rows.append(Row(job, f"{samples} x {GENES:,}", seconds, note=f"the command: {whole:.2f} s"))
    return rows


def run(quick: bool) -> list[Row]:
    with tempfile.TemporaryDirectory() as folder:
        sizes = SAMPLES[:1] if quick else SAMPLES
        return [row for samples in sizes for row in rows_of(Path(folder), samples)]


if __name__ == "__main__":
    main(run)
