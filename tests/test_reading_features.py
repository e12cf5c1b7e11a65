"""Rows and columns that are no genes or samples, and transcripts that are summed to genes."""

import anndata
import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from studies_on_disk import MATRIX, SAMPLES, VALUES, assert_clean, notes, read, refusal, write

import labelsift as ls

TRANSCRIPTS = ["ENST1.4", "ENST2.1", "ENST3.2"]
SUMS = [[400 * n, 200 * n] for n in (1, 2)]


def salmon(folder, names, **options):
    for n in (1, 2):
        quant = pd.DataFrame({"Name": names, "TPM": 1, "NumReads": np.array([100, 200, 300]) * n})
        write(folder / "quant" / f"s{n}" / "quant.sf", quant.to_csv(sep="\t", index=False))
    return ls.read_study(folder / "quant", **options)


def test_gencode_names_give_genes_and_symbols(tmp_path):
    genes = [("ENSG1.1", "XIST"), ("ENSG2.1", "UTY"), ("ENSG1.1", "XIST")]
    names = [f"ENST{n}.1|{id}|-|-|{own}-20{n}|{own}|900|x|" for n, (id, own) in enumerate(genes)]
    study = salmon(tmp_path, names)
    assert study.values.tolist() == SUMS
    assert (list(study.genes), list(study.symbols)) == (["ENSG1.1", "ENSG2.1"], ["XIST", "UTY"])


@pytest.mark.parametrize(
    "form",
    [
        *("TRINITY_DN1_c0_g{}_i{}", "AT1G0101{}.{}", "MSTRG.{}.{}", "PB.{}.{}", "g{}.t{}"),
        *("LOC_Os01g0101{}.{}", "TraesCS1A02G00010{}.{}", "Solyc01g00500{}.3.{}"),
    ],
)
def test_numbered_transcripts_give_genes(tmp_path, form):
    names = [form.format(*each) for each in ("11", "21", "12")]
    assert salmon(tmp_path, names).values.tolist() == SUMS


@pytest.mark.parametrize(
    "table",
    [
        "ENST1.4\tG1\tXIST\nENST2.1\tG2\tUTY\nENST3.2\tG1\tXIST\n",
        ",TXNAME,GENEID,SYMBOL\n1,ENST3,G1,XIST\n2,ENST2,G2,UTY\n3,ENST1,G1,XIST\n",
        "Gene name,Gene stable ID,Transcript stable ID\n"
        "XIST,G1,ENST1\nUTY,G2,ENST2\nXIST,G1,ENST3\n",
    ],
)
def test_a_table_gives_genes(tmp_path, table):
    study = salmon(tmp_path, TRANSCRIPTS, tx2gene=write(tmp_path / "map", table))
    assert study.values.tolist() == SUMS
    assert (list(study.genes), list(study.symbols)) == (["G1", "G2"], ["XIST", "UTY"])
    assert tmp_path / "map" in study.sources


def test_transcripts_without_genes_are_said_to_be_transcripts(tmp_path):
    assert "rows are transcripts" in notes(salmon(tmp_path, TRANSCRIPTS))
    with pytest.raises(ls.InputError, match="map: it gives no gene for most"):
        salmon(tmp_path, TRANSCRIPTS, tx2gene=write(tmp_path / "map", "NM_1,G1\nNM_2,G2\n"))


@pytest.mark.parametrize("exon", ["ENSG{}:001", '"ENSG{}":"001"'])
def test_dexseqs_counters_are_no_genes(tmp_path, exon):
    counters = ["_ambiguous", "_ambiguous_readpair_position", "_empty", "_lowaqual", "_notaligned"]
    rows = "".join(f"{name}\t7\n" for name in [exon.format(1), exon.format(2), *counters])
    for sample in SAMPLES:
        write(tmp_path / f"{sample}.txt", rows)
    assert ls.read_study(tmp_path).values.shape == (4, 2)


@pytest.mark.parametrize(
    "name",
    [
        *("Chromosome/scaffold name", "Gene start (bp)", "Gene % GC content", "Transcript count"),
        *("NCBI gene (formerly Entrezgene) ID", "Transcript length (including UTRs and CDS)"),
        *("percentage_gene_gc_content", "entrezgene_id", "end_position"),
        *("CDS Length", "exonic_length", "gene_seq_start", "hsapiens_homolog_perc_id"),
    ],
)
def test_biomarts_columns_are_no_samples(tmp_path, name):
    cells = zip(MATRIX.splitlines(), [name, "17", "23", "14"], strict=True)
    assert_clean(read(tmp_path, "".join(f"{line}\t{cell}\n" for line, cell in cells)))


@pytest.mark.parametrize("cell", ["-Inf", "#NAME?"])
def test_the_logarithm_of_zero_is_missing(tmp_path, cell):
    assert_clean(read(tmp_path, MATRIX.replace("\t\n", f"\t{cell}\n")))


def test_a_first_gene_without_a_count_is_no_header(tmp_path):
    for sample in SAMPLES:
        write(tmp_path / f"{sample}.txt", "x\tNA\ny\t2\nz\t3\n")
    assert list(ls.read_study(tmp_path).genes) == list("xyz")
    for sample in SAMPLES:
        write(tmp_path / f"{sample}.txt", "ENSG1\t#VALUE!\nENSG2\t2\nENSG3\t3\n")
    with pytest.raises(ls.InputError, match=r"line 1.*#VALUE!"):
        ls.read_study(tmp_path)


def test_typed_tables_lose_what_a_spreadsheet_left_in_them(tmp_path):
    frame = pd.DataFrame(VALUES.T, [" TP53 ", "XIST", "MAX"], SAMPLES)
    untidy = pd.concat([frame, frame.sum().to_frame("Total").T, frame.reindex([""])])
    assert_clean(read(tmp_path, untidy.assign(**{"Unnamed: 5": np.nan}).to_parquet()))
    with anndata.settings.override(allow_write_nullable_strings=True):
        anndata.AnnData(untidy.T).write_h5ad(tmp_path / "x.h5ad")
    assert_clean(read(tmp_path, (tmp_path / "x.h5ad").read_bytes()))
    long = (
        frame.T.rename(columns=str.strip)
        .reset_index(names="sample")
        .melt("sample", var_name="gene")
    )
    long.loc[0, "gene"] = " TP53"
    assert_clean(read(tmp_path, long.to_parquet()))


def test_one_point_among_counts_that_never_reach_a_thousand_is_ambiguous(tmp_path):
    counts = "gene,a,b,c,d\nX,1.048,2,3,4\n" + "G,905,60,7,8\n"
    assert "ambiguous" in refusal(tmp_path, counts)
    assert read(tmp_path, counts + "Y,1048,1,2,3\n").values[0, 0] == 1.048


def test_parquet_with_bytes_that_are_no_text_is_refused(tmp_path):
    genes = pa.array([b"TP53", b"\xff\xfe"]).view(pa.string())
    pq.write_table(pa.table({"gene": genes, "a": [1, 2], "b": [3, 4]}), tmp_path / "bad")
    content = (tmp_path / "bad").read_bytes()
    for message in (refusal(tmp_path, content), refusal(tmp_path, sheet=content)):
        assert "damaged" in message
