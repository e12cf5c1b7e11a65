"""Each reader beside the library that a user would otherwise call, on its defaults.

labelsift's time covers the whole of ``read_study``: recognising the layout, reading the sheet and
joining it. The peer is told the layout, and reads the matrix and the sheet.
"""

import gzip
import shutil
import subprocess
import sys
import tempfile
import warnings
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import anndata
import numpy as np
import pandas as pd
import polars as pl
import rdata
from harness import Row, best_time, main
from scipy import sparse

import labelsift as ls

SMALL, MEDIUM, LARGE = (2000, 62), (20_000, 100), (20_000, 1000)
#: Distinct rows of text. Writing each row afresh would take longer than all the timings.
DISTINCT_ROWS = 1000
R_OBJECTS = {
    "matrix": "as.matrix(x)",
    "data frame": "x",
    "SummarizedExperiment": "SummarizedExperiment::SummarizedExperiment(as.matrix(x))",
}
PEAK = """
import sys, labelsift.io._reading
def kilobytes(field):
    return next(int(line.split()[1]) for line in open("/proc/self/status") if field in line)
before = kilobytes("VmRSS")
study = labelsift.read_study(*sys.argv[1:])
print((kilobytes("VmHWM") - before) * 1024 / study.values.nbytes)
"""

#: The job, what labelsift is given as matrix and sheet, the peer's name, and the peer.
Case = tuple[str, Path, Path | None, str, Callable[[], object]]


class Files:
    """A study of one size, written in any format on demand."""

    def __init__(self, folder: Path, genes: int, samples: int) -> None:
        rng = np.random.default_rng(0)
        self.folder = folder
        self.genes = [f"ENSG{n:011}" for n in range(genes)]
        self.samples = [f"S{n}" for n in range(samples)]
        self.block = rng.lognormal(
            rng.normal(3, 2, (DISTINCT_ROWS, 1)), 0.5, (DISTINCT_ROWS, samples)
        )
        self.labels = [("normal", "tumor")[n % 2] for n in range(samples)]
        self.sheet = folder / "samples.tsv"
        pd.Series(self.labels, self.samples, name="label").to_csv(self.sheet, sep="\t")

    def frame(self) -> pd.DataFrame:
        values = np.resize(self.block, (len(self.genes), len(self.samples)))
        return pd.DataFrame(values, self.genes, self.samples)

    def text(self, number: str = "{:.3f}", columns: str = "", cells: str = "") -> str:
        """Tab-separated, with optional annotation ``columns`` that all hold ``cells``."""
        rows = ["\t".join(map(number.format, row)) for row in self.block.tolist()]
        body = (f"{gene}\t{cells}{rows[n % len(rows)]}\n" for n, gene in enumerate(self.genes))
        return f"gene\t{columns}" + "\t".join(self.samples) + "\n" + "".join(body)

    def write(self, name: str, content: str | bytes) -> Path:
        path = self.folder / name
        path.parent.mkdir(exist_ok=True)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    def with_sheet(self, job: str, path: Path, peer: str, work: Callable[[], object]) -> Case:
        return job, path, self.sheet, peer, lambda: (work(), pd.read_csv(self.sheet, sep="\t"))

    def against_pandas(self, job: str, content: str | bytes, **options: object) -> Case:
        path = self.write("matrix.gz" if isinstance(content, bytes) else "matrix.txt", content)
        options = {"sep": "\t", "index_col": 0} | options
        return self.with_sheet(job, path, "pandas.read_csv", lambda: pd.read_csv(path, **options))


def plain_text(files: Files) -> Iterator[Case]:
    yield files.against_pandas("text, counts", files.text("{:.0f}"))
    yield (case := files.against_pandas("text, 3 decimals", files.text()))
    path = case[1]
    yield files.with_sheet(
        case[0], path, "polars.read_csv", lambda: pl.read_csv(path, separator="\t")
    )


def other_text(files: Files) -> Iterator[Case]:
    text = files.text()
    yield files.against_pandas("text, 17 digits", files.text("{!r}"))
    yield files.against_pandas("text, gzip", gzip.compress(text.encode(), 1))
    commas = text.replace("\t", ";").replace(".", ",")
    yield files.against_pandas("text, decimal commas", commas, sep=";", decimal=",")
    yield files.against_pandas(
        "text, samples in rows", files.frame().round().astype(int).T.to_csv(sep="\t")
    )
    places = files.text("{:.0f}", "Chr\tStart\tEnd\tStrand\tLength\t", "1\t3631\t5899\t+\t2269\t")
    yield files.against_pandas("featureCounts", "# Program\n" + places, skiprows=1)
    sizes = f"#1.2\n{len(files.genes)}\t{len(files.samples)}\n"
    described = files.text(columns="Description\t", cells="na\t")
    yield files.against_pandas("GCT", sizes + described, skiprows=2)
    calls = files.text("{:.0f}\tP", cells="id\t").partition("\n")[2]
    header = "Description\tAccession\t" + "\t\t".join(files.samples) + "\t\n"
    yield files.against_pandas("RES", f"{header}\t\n{len(files.genes)}\n{calls}", skiprows=[1, 2])
    series = f"!Series_title\tx\n!series_matrix_table_begin\n{text}!series_matrix_table_end\n"
    yield files.against_pandas("GEO series matrix", series, comment="!")
    head, body = files.text("{:.0f}").split("\n", 1)
    head = head.replace("\t", "\tLFQ intensity ").replace("gene", "Protein IDs")
    yield files.against_pandas("MaxQuant", f"{head}\n{body}")


def exports(files: Files) -> Iterator[Case]:
    body = files.text("{:.0f}", cells="GENE\t").partition("\n")[2]
    for job, columns, form in [
        ("FragPipe", "Protein\tGene", "{} MaxLFQ Intensity"),
        ("DIA-NN matrix", "Protein.Group\tGenes", "D:\\runs\\{}.raw"),
        ("Spectronaut pivot", "PG.ProteinGroups\tPG.Genes", "[1] {}.raw.PG.Quantity"),
    ]:
        header = "\t".join([columns, *map(form.format, files.samples)])
        yield files.against_pandas(job, f"{header}\n{body}")
    for encoding in ("utf-16", "cp1252"):
        path = files.write("matrix.txt", files.text().replace("gene", "gène").encode(encoding))
        read = partial(pd.read_csv, path, sep="\t", index_col=0, encoding=encoding)
        yield files.with_sheet(f"text, {encoding}", path, "pandas.read_csv", read)


def long_table(files: Files) -> Iterator[Case]:
    path, counts = files.folder / "long.csv", files.frame().iloc[:, 0].astype(int)
    rows = "".join(f"{gene},@,{count}\n" for gene, count in counts.items())
    with path.open("w") as file:
        file.write("gene,sample,count\n")
        file.writelines(rows.replace("@", name) for name in files.samples)
    shape = {"index": "sample", "columns": "gene", "values": "count"}
    yield files.with_sheet(
        "long table", path, "pandas.read_csv", lambda: pd.read_csv(path).pivot(**shape)
    )


def reports(files: Files) -> Iterator[Case]:
    table = files.frame().rename_axis(index="Protein.Group", columns="Run").stack()
    table = table.reset_index(name="PG.MaxLFQ").assign(Genes="GENE", Decoy=0)
    table.to_parquet(path := files.folder / "report.parquet")
    shape = {"index": "Run", "columns": "Protein.Group", "values": "PG.MaxLFQ"}
    yield files.with_sheet(
        "DIA-NN report", path, "pandas.read_parquet", lambda: pd.read_parquet(path).pivot(**shape)
    )


def r_objects(files: Files) -> Iterator[Case]:
    """Written by R itself, and so left out where it is absent."""
    if not shutil.which("Rscript"):
        return
    text, path = files.write("matrix.txt", files.text("{:.0f}")), files.folder / "object.rds"

    def peer() -> object:
        with warnings.catch_warnings(action="ignore"):
            return rdata.read_rds(path)

    for job, made in R_OBJECTS.items():
        script = f"x <- read.delim('{text}', row.names = 1); saveRDS({made}, '{path}')"
        if subprocess.run(["Rscript", "-e", script], capture_output=True).returncode == 0:
            yield files.with_sheet(f"R {job}", path, "rdata.read_rds", peer)


def gdc(files: Files) -> Iterator[Case]:
    header = "gene_id\tgene_name\tgene_type\tunstranded\tstranded_first\ttpm_unstranded\n"
    counts = files.frame().iloc[:, 0].astype(int).items()
    rows = "".join(f"{gene}\tGENE\tlncRNA\t{n}\t{n // 2}\t{n / 7:.4f}\n" for gene, n in counts)
    paths = [
        files.write(f"gdc/{name}.star_gene_counts.tsv", header + rows) for name in files.samples
    ]

    def peer() -> object:
        columns = (pd.read_csv(path, sep="\t", index_col=0, usecols=[0, 3]) for path in paths)
        return pd.concat(columns, axis=1)

    yield files.with_sheet("GDC download", paths[0].parent, "pandas.read_csv", peer)


def binary(files: Files) -> Iterator[Case]:
    frame, path = files.frame(), files.folder / "matrix"
    frame.to_parquet(path)
    yield files.with_sheet("Parquet", path, "pandas.read_parquet", lambda: pd.read_parquet(path))
    obs = pd.DataFrame({"label": files.labels}, files.samples)
    dense = np.ascontiguousarray(frame.T, dtype=np.float32)
    for job, values in [("dense", dense), ("sparse", sparse.csr_matrix(dense * (dense > 50)))]:
        with anndata.settings.override(allow_write_nullable_strings=True):
            anndata.AnnData(values, obs, pd.DataFrame(index=files.genes)).write_h5ad(path)
        yield f"h5ad, {job}", path, None, "anndata.read_h5ad", lambda: anndata.read_h5ad(path)


def folder(files: Files) -> Iterator[Case]:
    counts = files.frame().iloc[:, 0].astype(int).to_csv(sep="\t", header=False)
    paths = [files.write(f"htseq/{name}.txt", counts) for name in files.samples]

    def peer() -> object:
        columns = (pd.read_csv(path, sep="\t", header=None, index_col=0) for path in paths)
        return pd.concat(columns, axis=1)

    yield files.with_sheet("folder of HTSeq files", paths[0].parent, "pandas.read_csv", peer)


def workbook(files: Files) -> Iterator[Case]:
    path = files.folder / "matrix.xlsx"
    files.frame().round(3).to_excel(path)
    yield files.with_sheet("Excel", path, "pandas.read_excel", lambda: pd.read_excel(path))
    yield files.with_sheet(
        "Excel", path, "pandas with calamine", lambda: pd.read_excel(path, engine="calamine")
    )


def measure(case: Case, size: tuple[int, int]) -> Row:
    job, path, sheet, peer, work = case
    seconds = best_time(lambda: ls.read_study(path, sheet, "label"), budget=1)
    note = ""
    if size == LARGE and peer == "pandas.read_csv" and sys.platform == "linux":
        command = [sys.executable, "-c", PEAK, str(path), str(sheet), "label"]
        note = f"peak memory {float(subprocess.check_output(command)):.2f} x the matrix"
    name = f"{size[1]:,} x {size[0]:,}"
    return Row(f"read {job}", name, seconds, peer, best_time(work, budget=1), note)


def run(quick: bool) -> list[Row]:
    others = [other_text, exports, long_table, reports, r_objects, folder, gdc]
    plan = [(SMALL, [plain_text, binary, workbook]), (SMALL if quick else MEDIUM, others)]
    if not quick:
        plan.append((LARGE, [plain_text, long_table, binary]))
    rows = []
    for size, groups in plan:
        with tempfile.TemporaryDirectory() as scratch:
            files = Files(Path(scratch), *size)
            rows += [measure(case, size) for group in groups for case in group(files)]
    return rows


if __name__ == "__main__":
    main(run)
