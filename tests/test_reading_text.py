"""Delimited text, saved in the ways that people and programs save it."""

import bz2
import gzip
import io
import lzma
import re
import zipfile

import numpy as np
import pytest
from studies_on_disk import (
    GENES,
    MATRIX,
    SHEET,
    VALUES,
    assert_clean,
    each_line,
    named,
    notes,
    read,
    refusal,
)

import labelsift as ls


def zipped(text, name="table.txt"):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        archive.writestr(name, text)
    return buffer.getvalue()


def quote_all(text):
    return each_line(text, lambda line: '"' + line.replace("\t", '"\t"') + '"')


def without_corner(text):
    return text.split("\t", 1)[1]


COUNTERS = ["__no_feature", "X__ambiguous", "_no_feature", "no feature", "N.noFeature", "*"]
COUNTERS += ["alignment-not-unique", "Unassigned_MultiMapping", "unmapped", "Total reads"]
SAVED = {
    "commas": lambda text: text.replace("\t", ","),
    "commas and spaces": lambda text: text.replace("\t", ", "),
    "semicolons": lambda text: text.replace("\t", ";"),
    "bars": lambda text: text.replace("\t", "|"),
    "aligned with spaces": lambda text: text.replace("\t\n", "\tNA\n").replace("\t", "   "),
    "decimal commas": lambda text: text.replace("\t", ";").replace(".", ","),
    "quoted decimal commas": lambda text: quote_all(text).replace(".", ",").replace("\t", ","),
    "byte-order mark": lambda text: "\ufeff" + text,
    "Unicode text": lambda text: text.replace("\n", "\r\n").encode("utf-16"),
    "big-endian": lambda text: ("\ufeff" + text).encode("utf-16-be"),
    "Windows": lambda text: text.replace("\n", "\r\n"),
    "old Mac": lambda text: text.replace("\n", "\r"),
    "no last line end": lambda text: text[:-1],
    "empty rows": lambda text: "\n" + text.replace("\n", "\n \n\t\u00a0\n"),
    "title": lambda text: "Results of the pilot, second run\n\n" + text,
    "padded title": lambda text: "Pilot" + "\t" * text.split("\n")[0].count("\t") + "\n" + text,
    "export details": lambda text: "Exported\t2024-01-05\n\n" + text,
    "comments": lambda text: "# made by a script\n" + text + "# end\n",
    "header as a comment": lambda text: "# a note\n#" + text,
    "trailing separators": lambda text: each_line(text, lambda line: line + "\t"),
    "trailing separators below": lambda text: text.replace("\n", "\t\n").replace("\t\n", "\n", 1),
    "empty first column": lambda text: each_line(text, lambda line: "\t" + line),
    "quotes": quote_all,
    "R's short header": without_corner,
    "R's empty corner": lambda text: "\t" + without_corner(text),
    "R's row numbers": lambda text: "".join(
        f"{number or ''}\t{line}\n" for number, line in enumerate(text.splitlines())
    ),
    "remarks": lambda text: each_line(text, lambda line: line + "\tseen").replace("seen", "by", 1),
    "gzip": lambda text: gzip.compress(text.encode()),
    "gzip in parts": lambda text: b"".join(gzip.compress(c.encode()) for c in (text[:9], text[9:])),
    "bzip2": lambda text: bz2.compress(text.encode()),
    "xz": lambda text: lzma.compress(text.encode()),
    "zip": zipped,
}


@pytest.mark.parametrize("way", SAVED)
def test_a_matrix_saved_another_way_reads_the_same(tmp_path, way):
    assert_clean(read(tmp_path, SAVED[way](MATRIX)))


@pytest.mark.parametrize("way", SAVED)
def test_a_sheet_saved_another_way_reads_the_same(tmp_path, way):
    study = read(tmp_path, sheet=SAVED[way](SHEET))
    assert list(study.labels) == ["tumor", "tumor", "normal", "normal"]


@pytest.mark.parametrize(
    "matrix",
    [
        MATRIX.replace("1234.5", "1,234.5").replace("16000", "16,000"),
        MATRIX.replace(".", ",").replace("1234", "1.234").replace("16000", "16.000"),
        MATRIX.replace("16000", "16\u00a0000").replace("-", "\u2212"),
        MATRIX.replace("16000", "1.6E+04"),
        MATRIX + "Total\t1240.5\t16002\t6.875\t8.5\n",
        *(MATRIX + f"{name}\t9\t9\t9\t9\n" for name in COUNTERS),
        MATRIX.replace("\n", "\nN_unmapped\t9\t9\t9\t9\n", 1),
        MATRIX.replace("\n", "\n\tTPM\tTPM\tTPM\tTPM\n", 1),
        "\tsick\tsick\twell\twell\n" + MATRIX,
        "\tsick\t\twell\t\n" + MATRIX,
        without_corner(MATRIX).replace("\n", "\t\n", 1),
        *(
            MATRIX.replace("7.125\t", f"7.125\t{gap}")
            for gap in ["NA", "null", "NaN", "#N/A", "Filtered", "Undetermined"]
        ),
    ],
)
def test_other_notations_and_extra_rows(tmp_path, matrix):
    assert_clean(read(tmp_path, matrix))


def test_a_last_row_that_sums_the_others_is_no_gene(tmp_path):
    rows = "".join(f"g{n}\t{n}\t2\t3\t4\n" for n in range(10))
    study = read(tmp_path, "gene\ta\tb\tc\td\n" + rows + "Gesamt\t45\t20\t30\t40\n")
    assert len(study.genes) == 10
    assert "Gesamt" in notes(study)


@pytest.mark.parametrize("sheet", [SHEET, None])
@pytest.mark.parametrize(
    ("header", "cells"),
    [
        ("gene_name\tChr\tLength", "x\t1\t2269"),
        ("Entrez_Gene_Id", "7157"),
        ("Description", "\"5' end"),
    ],
)
def test_annotation_columns_are_no_samples(tmp_path, header, cells, sheet):
    matrix = each_line(MATRIX, lambda line: line.replace("\t", f"\t{cells}\t", 1))
    study = read(tmp_path, matrix.replace(cells, header, 1), sheet, sheet and "condition")
    assert list(study.genes) == GENES
    np.testing.assert_array_equal(study.values, VALUES)


def test_ids_name_the_genes_even_after_their_symbols(tmp_path):
    matrix = "symbol\tgene_id\ta\tb\nTP53\tENSG1\t1\t2\nXIST\t\t3\t4\nMAX\tENSG3\t5\t6\n"
    assert list(read(tmp_path, matrix).genes) == ["ENSG1", "XIST", "ENSG3"]


def test_numeric_gene_ids_are_no_sample(tmp_path):
    study = read(tmp_path, "mine\ta\tb\n0715\t1\t2\n7503\t3\t4\n")
    assert (list(study.samples), list(study.genes)) == (["a", "b"], ["0715", "7503"])


def test_a_matrix_may_have_no_gene_names(tmp_path):
    study = read(tmp_path, each_line(MATRIX, without_corner))
    np.testing.assert_array_equal(study.values, VALUES)


def test_repeated_and_damaged_gene_names_are_all_kept(tmp_path):
    genes = ["1-Mar", "1-Mar", "2021-09-02 00:00:00", "#NAME?", "NA", "44257"]
    study = read(tmp_path, "gene\ta\tb\n" + "".join(f"{gene}\t1\t2\n" for gene in genes))
    assert list(study.genes) == genes


@pytest.mark.parametrize(("separator", "late"), [("\t", "1.5"), (";", "1,5")])
def test_the_first_decimal_may_come_late(tmp_path, separator, late):
    matrix = "gene\ta\tb\n" + "g\t1\t2\n" * 25_000 + f"last\t{late}\t2\n"
    study = read(tmp_path, matrix.replace("\t", separator))
    assert study.values.shape == (2, 25_001)
    assert study.values[0, -1] == 1.5


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize("cell", ["5 µM", "±", "€", "ÄÖÜ", "café", "IFN-\u03b3", "肿瘤"])
def test_letters_beyond_ascii_survive_any_encoding(tmp_path, encoding, cell):
    cell = cell.encode(encoding, "replace").decode(encoding).replace("??", "Größe")
    study = read(tmp_path, sheet=SHEET.replace("normal", cell).rstrip().encode(encoding))
    assert list(study.labels) == ["tumor", "tumor", cell, cell]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16", "cp1252"])
@pytest.mark.parametrize("padding", [2**15 - 14, 2**15 - 13, 100_000])
def test_the_first_such_letter_may_come_late_or_between_two_blocks(tmp_path, encoding, padding):
    genes = ["g" * padding + "µé", "h"]
    matrix = "gene\ta\tb\tc\td\n"[:-1] + "".join(f"\n{gene}\t1\t2\t3\t4" for gene in genes)
    assert list(read(tmp_path, matrix.encode(encoding)).genes) == genes


@pytest.mark.parametrize(
    ("content", "name", "fix"),
    [
        (gzip.compress(b"^DATABASE = GeoMiame\n!Database_name = GEO\n"), "SOFT", "series matrix"),
        ("<Header>\r\nFileVersion,1.7\r\n</Header>\r\n", "NanoString RCC", "nSolver"),
        ("Pilot,Olink NPX Manager\nNPX data,\nPanel,Inflammation\n", "Olink", "Assay and NPX"),
        ("%%MatrixMarket matrix coordinate integer general\n1 1 1\n", "Matrix Market", "h5ad"),
        (gzip.compress(b"name".ljust(257, b"\0") + b"ustar\0"), "tar archive", "Unpack"),
        (zipped("", "META-INF/manifest.xml"), "OpenDocument", "tab-separated"),
        ("<!DOCTYPE html>\n<html>\n", "web page", "tab-separated"),
        (b"%PDF-1.7\n\xe2\xe3", "PDF", "tab-separated"),
        (b"ARROW1\0\0\xff", "Feather", "Parquet"),
        (bytes(range(256)), "not text", "tab-separated"),
    ],
)
def test_an_unsupported_format_is_named_with_a_way_out(tmp_path, content, name, fix):
    for message in (refusal(tmp_path, content), refusal(tmp_path, sheet=content)):
        assert all(part in message for part in (name, fix, "not supported")), message
        assert not re.search("encoding|UTF", message)


def test_threads_and_blocks_change_nothing(tmp_path):
    values = np.random.default_rng(0).lognormal(size=(1500, 30))
    rows = (f"g{n}," + ",".join(map(repr, row)) for n, row in enumerate(values.tolist()))
    path = tmp_path / "matrix.csv"
    path.write_text("\r\n".join(["," + ",".join(f"s{n}" for n in range(30)), *rows]), newline="")
    for threads in (1, 2):
        np.testing.assert_array_equal(ls.read_study(path, n_jobs=threads).values, values.T)


@pytest.mark.parametrize(
    ("matrix", "causes"),
    [
        (MATRIX.replace("16000", "oops"), ["line 3", "'XIST'", "'b'", "'oops'"]),
        (MATRIX.replace("16000", "inf"), ["line 3", "'b'", "finite"]),
        (MATRIX.replace("16000", "16,000"), ["line 3", "'16,000'", "ambiguous"]),
        (MATRIX.replace("\t4.5", "\t4,5"), ["line 4", "mixed"]),
        (MATRIX.replace("\t0\t", "\t"), ["line 4", "4 cells"]),
        (MATRIX.replace("\t4.5", "\t4\t5"), ["line 4", "6 cells"]),
        (MATRIX.replace("\tb", "", 1), ["no name"]),
        (MATRIX.replace("\tb", "\t", 1), ["no name"]),
        (named(["a", "b", "a ", "d"]), ["more than once: 'a'"]),
        (gzip.compress(MATRIX.encode())[:-12], ["truncated"]),
        (lzma.compress(MATRIX.encode())[:-30], ["truncated"]),
        (MATRIX.split("\n", 1)[1], ["no header", "line 1", "'TP53'"]),
        ("a\t1\t5\nb\t2\t5\nc\t3\t4\nd\t4\t4\n", ["no header"]),
        ("G1\t345\nG2\t174\n", ["no header"]),
        ("", ["empty"]),
        ("gene\ta\tb\n", ["no rows"]),
    ],
)
def test_a_faulty_matrix_is_refused_with_its_name_and_the_place(tmp_path, matrix, causes):
    message = refusal(tmp_path, matrix)
    assert all(cause in message for cause in ["matrix.txt", *causes]), message


def test_a_gzip_cut_short_far_from_its_start_is_refused(tmp_path):
    rows = "".join(f"g{n}\t{n}\t{n * n}\n" for n in range(40_000))
    assert "truncated" in refusal(tmp_path, gzip.compress(f"gene\ta\tb\n{rows}".encode(), 1)[:-99])


@pytest.mark.parametrize(
    ("sheet", "cause"),
    [
        (SHEET.replace("b\ttumor", "b\ttumor\tlate"), "line 3 has 3 cells"),
        (SHEET.split("\n", 1)[1], "no header"),
        ("condition\tpair\t\na\ttumor\t1\nb\tnormal\t1\n", "last column has no name"),
        ("sample\tcondition\n", "no samples"),
    ],
)
def test_a_faulty_sheet_is_refused(tmp_path, sheet, cause):
    message = refusal(tmp_path, sheet=sheet)
    assert "sheet.txt" in message
    assert cause in message


@pytest.mark.parametrize("path", ["absent.tsv", "", None, "a\0b"])
def test_what_is_no_file_is_refused(path):
    with pytest.raises(ls.InputError, match=r"no such file|must be a path"):
        ls.read_study(path)
