"""Each format, on real files where they are at hand and on small written ones."""

import gzip
import sys

import anndata
import numpy as np
import openpyxl
import pandas as pd
import pytest
from scipy import sparse
from studies_on_disk import (
    GENES,
    LABELS,
    MATRIX,
    SAMPLES,
    SHEET,
    VALUES,
    assert_clean,
    notes,
    read,
    refusal,
    write,
)

import labelsift as ls
from labelsift.io._rewrite import corrected_sheet

COLON = ((62, 500), ("T1", "Hsa.3004", 8589.42), {"tumor": 40, "normal": 22})
# The file, its sheet and its label; then its shape, one value and some of its classes.
REAL = [
    (
        ("GSE19161_series_matrix.txt.gz", None, "event indicator"),
        ((61, 658), ("GSM475065", "121_at", 10.03559303), {"event": 32, "censored": 29}),
    ),
    (
        ("GSE51280_series_matrix.txt.gz", None, "clinicalbenefit"),
        ((24, 123), ("GSM1241791", "20", -3.879630853), {"0": 12, "1": 12}),
    ),
    (
        ("GSE285754_series_matrix.txt.gz", None, "ev treatment"),
        ((18, 757), ("GSM8708195", "1", 25.99), {"Yes": 10, "No": 8}),
    ),
    (
        ("all_aml_train.gct", "all_aml_train.cls", None),
        ((38, 1000), ("ALL_23953_B-cell", "AFFX-BioB-3_at", 265), {"ALL": 27, "AML": 11}),
    ),
    (
        ("all_aml_test.res", "all_aml_test.cls", "class"),
        ((35, 1000), ("ALL 19769 TA+ Norel", "AFFX-BioB-5_at", -214), {"ALL": 21, "AML": 14}),
    ),
    (
        ("l1000_v1.3.gct", None, "pert_type"),
        (
            (377, 150),
            ("LJP005_A375_24H_X1_B19:A03", "200814_at", 11.3819),
            {"trt_cp": 328, "ctl_vehicle": 26, "trt_poscon": 23},
        ),
    ),
    (("featurecounts.txt", None, None), ((6, 1000), ("sub24_qc.bam", "AT1G01010.1", 11), {})),
    (
        ("htseq_counts.txt", "htseq_sample_metadata.csv", "tx.group"),
        (
            (16, 2000),
            ("SRR1039508", "ENSG00000000003", 698),
            {"untreated": 4, "Dex": 4, "Alb": 4, "Alb_Dex": 4},
        ),
    ),
    (
        ("salmon.merged.gene_counts.tsv", None, None),
        ((6, 1000), ("X2O", "ENSG00000000003", 740.999), {}),
    ),
    (
        ("rsem.merged.gene_counts.tsv", None, None),
        ((9, 1000), ("3h_Sal-Brk-dark_1", "FBgn0000003", 21.5), {}),
    ),
    (
        (
            "cbioportal_data_expression_median.txt",
            "cbioportal_data_clinical_samples.txt",
            "SUBTYPE",
        ),
        (
            (526, 6),
            ("TCGA-A1-A0SD-01", "CREB3L1", 1.4345),
            {"Luminal A": 232, "Luminal B": 129, "basal-like": 80, "Her2 enriched": 58}
            | {"Claudin low": 2, "missing": 25},
        ),
    ),
    (
        ("10x_pbmc68k_reduced.h5ad", None, "bulk_labels"),
        ((700, 765), ("AAAGCCTGGCTAAC-1", "HES4", -0.326), {"Dendritic": 240}),
    ),
    (
        ("tb_infection.h5ad", None, "treatment"),
        ((50, 1000), ("s01-suscep-noninf", "ENSG00000279457", 53), {"infect": 25, "noninf": 25}),
    ),
    (("colon_write_table.txt", "colon_samples_write_csv.csv", "label"), COLON),
    (("colon_write_table.tsv", "colon_samples_write_csv.csv", "label"), COLON),
    (("colon_write_csv.csv", "colon_samples_write_csv.csv", "label"), COLON),
    (("colon_write_csv2.csv", "colon_samples_write_csv.csv", "label"), COLON),
    (("colon.xlsx", None, "label"), COLON),
    (("colon.xlsx", "colon.xlsx", "label"), COLON),
]
FRAME = pd.DataFrame(VALUES, SAMPLES, GENES)
SHEET_FRAME = pd.DataFrame({"sample": SAMPLES, "condition": LABELS})


@pytest.mark.parametrize(("given", "expected"), REAL, ids=[given[0] for given, _ in REAL])
def test_real_files(data, given, expected):
    (matrix, sheet, label), (shape, (sample, gene, value), classes) = given, expected
    folder = data / "formats"
    study = ls.read_study(folder / matrix, sheet and folder / sheet, label=label)
    assert study.values.shape == shape
    assert study.expression.loc[sample, gene] == pytest.approx(value, rel=1e-7)
    if classes:
        assert classes.items() <= dict(study.labels.fillna("missing").value_counts()).items()


def test_real_geo_gaps_are_missing(data):
    study = ls.read_study(data / "formats/GSE51280_series_matrix.txt.gz")
    assert np.isnan(study.values).sum() == 29


def test_an_empty_geo_series_is_the_sheet_for_its_supplementary_file(data, tmp_path):
    series = data / "formats/GSE99709_series_matrix.txt.gz"
    with pytest.raises(ls.InputError, match=r"supplementary files .*Stat3RNA-Seq-counts"):
        ls.read_study(series, label="treated with")
    counts = write(tmp_path / "counts.csv", ",EC2_6,EV2_6\nStat3,1,2\nSox10,3,4\n")
    study = ls.read_study(counts, series, label="treated with")
    assert list(study.labels) == ["100ng/ul CNTF", "Vehicle"]


GEO = (
    '!Series_title\t"A "quoted" title"\n\n!Sample_geo_accession\t"a"\t"b"\t"c"\t"d"\n'
    '!Sample_characteristics_ch1\t"age: 5"\t"condition: tumor"\t"age: 7"\t"age: 8"\n'
    '!Sample_characteristics_ch1\t"condition: tumor"\t""\t"condition: normal"\t'
    '"condition: normal"\n'
    f"!series_matrix_table_begin\n{MATRIX}!series_matrix_table_end\n"
)
GCT = "#1.2\n3\t4\n" + "".join(line.replace("\t", "\tna\t", 1) for line in MATRIX.splitlines(True))
CLS = "4 2 1\n# tumor normal\n0 0 1 1\n"
RES = (
    "Description\tAccession\ta\t\tb\t\tc\t\td\n\n3\n"
    "x\tTP53\t1234.5\tP\t2\tA\t-3.25\tA\t4\tM\nx\tXIST\t5\tA\t16000\tP\t7.125\tA\t\tA\n"
    "x\tMAX\t1\tA\t0\tA\t3\tA\t4.5\tA\n"
)
MAXQUANT = (
    "Protein IDs\tPeptides\tIntensity\tIntensity a\tLFQ intensity a\tLFQ intensity b\tReverse\t"
    "Potential contaminant\nREV__P0\t1\t9\t9\t1\t1\t+\t\nP1;P2\t4\t9\t9\t0\t2e7\t\t\n"
    "CON__P3\t2\t9\t9\t5\t5\t\t+\nP4\t3\t9\t9\t300\t400\t\t\n"
)


def test_geo_characteristics_are_read_by_their_key(tmp_path):
    study = read(tmp_path, GEO, None)
    assert_clean(study)
    assert list(study.sheet["age"].fillna("?")) == ["5", "?", "7", "8"]


@pytest.mark.parametrize("matrix", [GCT, RES, MATRIX])
@pytest.mark.parametrize(
    "classes",
    [
        CLS,
        CLS.replace("0 0 1 1", "tumor\ttumor\tnormal\tnormal"),
        CLS.replace("0 0 1 1", "T T N N"),
        "4 2 1\n#normal tumor\n1 1 0 0\n",
    ],
)
def test_cls_labels_go_by_position(tmp_path, matrix, classes):
    assert_clean(read(tmp_path, matrix, classes))


@pytest.mark.parametrize(
    ("matrix", "sheet", "cause"),
    [
        (GEO[: GEO.index("MAX")], None, "truncated"),
        (GEO.replace(MATRIX, MATRIX.split("\n")[0] + "\n"), None, "supplementary files"),
        (GEO.replace('"a"\t"b"', '"b"\t"a"'), None, "different samples"),
        (GCT[: GCT.index("MAX")], CLS, "announces 3 genes, but has 2"),
        (GCT.replace("3\t4", "3\t5", 1), CLS, "announces 5 samples"),
        (RES[: RES.index("x\tMAX")], CLS, "announces 3 genes, but has 2"),
        (GCT, "3 2 1\n# x y\n0 0 1\n", "3 labels, but the matrix has 4"),
        (GCT, "#numeric\n#dose\n1 2 3 4\n", "continuous"),
    ],
)
def test_a_file_at_odds_with_itself_is_refused(tmp_path, matrix, sheet, cause):
    assert cause in refusal(tmp_path, matrix, sheet)


@pytest.mark.parametrize("space", [" ", "."])
def test_maxquant_zeros_are_missing_and_decoys_are_left_out(tmp_path, space):
    study = read(tmp_path, MAXQUANT.replace(" ", space))
    assert (list(study.samples), list(study.genes)) == (["a", "b"], ["P1;P2", "P4"])
    np.testing.assert_array_equal(study.values, [[np.nan, 300], [2e7, 400]])


def test_a_sheet_may_list_maxquant_columns_by_their_whole_names(tmp_path):
    study = read(tmp_path, MAXQUANT, "id,condition\nLFQ.intensity.b,y\nLFQ.intensity.a,x\n")
    assert dict(study.labels) == {"LFQ intensity a": "x", "LFQ intensity b": "y"}


def test_a_workbook_may_hold_notes_the_sheet_and_the_matrix(tmp_path):
    with pd.ExcelWriter(tmp_path / "study.xlsx") as book:
        pd.DataFrame({"Read me": ["Ask the lab"]}).to_excel(book, sheet_name="About", index=False)
        # Mostly numbers, as the matrix is.
        numbered = SHEET_FRAME.assign(sample=[1, 2, 3, 4], weight=70)[::-1]
        numbered.to_excel(book, sheet_name="Tubes", index=False, startrow=2, startcol=1)
        FRAME.set_axis([1, 2, 3, 4]).T.to_excel(book, sheet_name="Run 7", startrow=1, startcol=2)
    study = ls.read_study(tmp_path / "study.xlsx", label="condition")
    assert_clean(study, ["1", "2", "3", "4"])
    assert "from worksheet 'Run 7', and the labels from 'Tubes'" in notes(study)


@pytest.mark.parametrize(
    "frame", [FRAME, FRAME.T, FRAME.T.reset_index(names="gene"), FRAME.astype("float32")]
)
def test_parquet(tmp_path, frame):
    SHEET_FRAME.to_parquet(tmp_path / "sheet")
    assert_clean(read(tmp_path, frame.to_parquet(), (tmp_path / "sheet").read_bytes()))


def test_an_infinity_in_parquet_is_refused(tmp_path):
    message = refusal(tmp_path, FRAME.T.replace(16000, np.inf).to_parquet())
    assert "row 2, column 'b' holds inf" in message


@pytest.mark.parametrize("layout", [np.asarray, sparse.csr_matrix, sparse.csc_matrix])
def test_h5ad_keeps_its_sparsity(tmp_path, layout):
    obs = pd.DataFrame({"condition": pd.Categorical(LABELS), "day": [1, 2, None, 4]}, SAMPLES)
    counts = np.arange(12).reshape(4, 3)
    with anndata.settings.override(allow_write_nullable_strings=True):
        anndata.AnnData(layout(counts), obs, pd.DataFrame(index=GENES)).write_h5ad(tmp_path / "x")
    study = ls.read_study(tmp_path / "x", label="condition")
    assert sparse.issparse(study.values) == (layout is not np.asarray)
    np.testing.assert_array_equal(study.expression, counts)
    assert list(study.labels) == LABELS
    assert list(study.sheet["day"].fillna("?")) == ["1", "2", "?", "4"]


@pytest.mark.parametrize(
    ("start", "module", "package"),
    [
        (b"\x89HDF\r\n", "anndata", "anndata"),
        (b"PAR1\x15", "pyarrow.parquet", "pyarrow"),
        (b"\xd0\xcf\x11\xe0", "python_calamine", "python-calamine"),
    ],
)
def test_a_missing_library_is_named_and_a_damaged_file_refused(
    tmp_path, monkeypatch, start, module, package
):
    assert "truncated or damaged" in refusal(tmp_path, start)
    monkeypatch.setitem(sys.modules, module, None)
    assert f"pip install {package}`" in refusal(tmp_path, start)


def htseq(counts):
    return "".join(f"{gene}\t{count}\n" for gene, count in counts) + "__no_feature\t99\n"


def feature_counts(counts, more=""):
    rows = (f"{gene}\t1\t10\t99\t+\t90\t{more}{count}\n" for gene, count in counts)
    return (
        f"# Program:featureCounts\nGeneid\tChr\tStart\tEnd\tStrand\tLength\t{more}x.bam\n"
        + "".join(rows)
    )


def gdc(counts):
    header = "gene_id gene_name gene_type unstranded stranded_first stranded_second tpm_unstranded"
    rows = [header, "N_unmapped   9 9 9 ", "N_noFeature   9 9 9 "]
    rows += [f"ENSG{gene}.1 {gene} lncRNA {count} 1 {count - 1} 2.5" for gene, count in counts]
    return "# gene-model: GENCODE v36\n" + "\n".join(rows).replace(" ", "\t")


def salmon(counts):
    rows = (f"{gene}\t900\t750.5\t1.5\t{count}\n" for gene, count in counts)
    return "Name\tLength\tEffectiveLength\tTPM\tNumReads\n" + "".join(rows)


def star(counts, strands=lambda count: (count + 1, 1, count)):
    counters = ["N_unmapped", "N_multimapping", "N_noFeature", "N_ambiguous"]
    rows = [(name, 9999, 9999, 9) for name in counters] + [(g, *strands(n)) for g, n in counts]
    return "".join("\t".join(map(str, row)) + "\n" for row in rows)


COUNTS = pd.DataFrame(np.arange(10, 130, 10).reshape(4, 3), SAMPLES, GENES)


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("{}.htseq.counts.txt", htseq),
        ("{}.txt.gz", lambda counts: gzip.compress(htseq(counts).encode())),
        ("{}.featureCounts", feature_counts),
        ("{}_counts.txt", lambda counts: feature_counts(counts, "gene_name\t")),
        ("{}/abundance.tsv", lambda counts: salmon(counts).replace("NumReads", "est_counts")),
        ("{}/quant.sf", salmon),
        ("{}_quant/quant.sf", salmon),
        ("{}/salmon/quant.sf", salmon),
        ("{}ReadsPerGene.out.tab", star),
        ("{}/ReadsPerGene.out.tab", lambda counts: star(counts, lambda n: (n + 1, n, 1))),
        ("{}_ReadsPerGene.out.tab", lambda counts: star(counts, lambda n: (n, n // 2, n // 2))),
    ],
)
def test_a_folder_is_aligned_by_gene(tmp_path, name, content):
    for sample, counts in COUNTS.iterrows():
        order = counts[::-1] if sample == "c" else counts
        write(tmp_path / name.format(sample), content(list(order.items())))
    write(tmp_path / "README.txt", "Counted on Tuesday with the usual settings\n")
    write(tmp_path / "a.summary.txt", "Status\ta.bam\nAssigned\t5\nUnassigned_Unmapped\t0\n")
    study = ls.read_study(tmp_path, write(tmp_path / "sheet.tsv", SHEET), label="condition")
    assert study.scale == "counts"
    np.testing.assert_array_equal(study.expression[GENES], COUNTS)
    assert (list(study.labels), len(study.genes), len(study.sources)) == (LABELS, 3, 5)


def test_mixed_strandedness_falls_back_to_unstranded_counts(tmp_path):
    write(tmp_path / "aReadsPerGene.out.tab", star([("g", 50)]))
    write(tmp_path / "bReadsPerGene.out.tab", star([("g", 70)], lambda n: (n + 1, n, 1)))
    study = ls.read_study(tmp_path)
    assert study.values.tolist() == [[51], [71]]
    assert "differ in strandedness" in notes(study)


@pytest.mark.parametrize(
    ("second", "cause"),
    [
        (htseq([("x", 1)]), r"b\.txt: its genes are not those of 'a\.txt'.*'y'"),
        (star([("x", 3.299), ("y", 2)]), r"b\.txt: STAR's counts are whole"),
        (htseq([("x", 1), ("y", "many")]), r"b\.txt: line 2"),
        (gzip.compress(htseq([("x", 1), ("y", 2)]).encode())[:-9], r"b\.txt: .*truncated"),
    ],
)
def test_a_faulty_file_in_a_folder_is_named(tmp_path, second, cause):
    write(tmp_path / "a.txt", htseq([("x", 1), ("y", 2)]))
    write(tmp_path / "b.txt", second)
    with pytest.raises(ls.InputError, match=cause):
        ls.read_study(tmp_path)


@pytest.mark.parametrize("sample_ids", ["ABCD", "AACD"])
def test_a_gdc_download_is_named_by_its_sample_sheet(tmp_path, sample_ids):
    rows = ["File ID\tFile Name\tCase ID\tSample ID\tTissue Type"]
    for n, (_, counts) in enumerate(COUNTS.iterrows()):
        folder, name = (f"{first}000000{n}-aaaa-4bbb-8ccc-0123456789ab" for first in "ef")
        name += ".rna_seq.augmented_star_gene_counts.tsv"
        write(tmp_path / "gdc" / folder / name, gdc(list(counts.items())))
        write(tmp_path / "gdc" / folder / "annotations.txt", "id\tnotes\nx\t1\n")
        rows.append(
            f"{folder}\t{name}\tCASE-{sample_ids[n]}\tCASE-{sample_ids[n]}-01A\t{LABELS[n]}"
        )
    sheet = write(tmp_path / "sheet.tsv", "\n".join(rows))
    study = ls.read_study(tmp_path / "gdc", sheet)
    np.testing.assert_array_equal(study.values, COUNTS)
    assert [name[:10] for name in study.samples] == [f"CASE-{each}-01A" for each in sample_ids]
    assert (list(study.symbols), study.scale) == (GENES, "counts")
    fixed, _ = corrected_sheet(
        sheet, study.samples, checked={"Tissue Type": LABELS}, drop=study.samples[:1]
    )
    assert fixed.decode().splitlines() == [rows[0], *rows[2:]]


def test_files_of_fractions_are_not_called_counts(tmp_path):
    for name in "ab":
        write(tmp_path / f"{name}.FPKM.txt", "x\t1.5\ny\t2\n")
    assert ls.read_study(tmp_path).scale is None


def test_a_folder_of_an_unsupported_format_names_it(tmp_path):
    write(tmp_path / "a.RCC", "<Header>\nFileVersion,1.7\n")
    with pytest.raises(ls.InputError, match="NanoString RCC"):
        ls.read_study(tmp_path)


def test_geo_keys_that_differ_in_case_are_one_column(tmp_path):
    study = read(tmp_path, GEO.replace('"age: 7"', '"Age : 7"'), None)
    assert list(study.sheet["age"].fillna("?")) == ["5", "?", "7", "8"]


def test_merged_cells_give_every_row_their_value(tmp_path):
    book = openpyxl.Workbook()
    for row in [["Pilot"], ["sample", "condition"], ["a", "tumor"], ["b"], ["c", "normal"], ["d"]]:
        book.active.append([None, *row])
    for area in ["B1:C1", "C3:C4", "C5:C6"]:
        book.active.merge_cells(area)
    book.save(tmp_path / "sheet.xlsx")
    assert_clean(read(tmp_path, sheet=(tmp_path / "sheet.xlsx").read_bytes()))
