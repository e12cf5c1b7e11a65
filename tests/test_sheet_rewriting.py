"""A corrected sheet differs from the user's only where it must."""

import gzip
import io

import openpyxl
import pytest
from studies_on_disk import SAMPLES, SHEET, write

import labelsift as ls
from labelsift.io._formulas import saved_with_values
from labelsift.io._rewrite import corrected_sheet, corrected_suffix


def corrected(path, samples=SAMPLES, relabel=None, drop=("d",)):
    relabel = relabel or {samples[0]: "normal"}
    return corrected_sheet(
        path, samples, "condition", relabel=relabel, drop=drop, original_column="was"
    )


@pytest.mark.parametrize(
    ("before", "after"),
    [
        (
            '\ufeffPilot\r\n\r\nid;Condition;note\r\na;tumor;"x;\r\ny"\r\nb;Tumor ;007\r\n'
            "d;normal;\r\nc;normal",
            '\ufeffPilot\r\n\r\nid;Condition;note;was\r\na;normal;"x;\r\ny";tumor\r\n'
            "b;Tumor ;007;Tumor \r\nc;normal;;normal",
        ),
        (
            '"condition"\n"a" "tumor"\n"c" "normal"\n"d" "normal"',
            '"condition" "was"\n"a" "normal" "tumor"\n"c" "normal" "normal"\n',
        ),
        (
            "sample,lane,condition,\nA,1,tumor,\nA,2,tumor,\nd,1,x,\nd,2,x,\nz,1,é,\n",
            "sample,lane,condition,was,\nA,1,normal,tumor,\nA,2,normal,tumor,\nz,1,é,é,\n",
        ),
        (
            "#Id\tKind\n#STRING\tSTRING\nSAMPLE_ID\tCONDITION\na\tx\nd\ty\n",
            "#Id\tKind\tKind\n#STRING\tSTRING\tSTRING\nSAMPLE_ID\tCONDITION\twas\na\tnormal\tx\n",
        ),
        ("id,condition,was\na,x,w\nd,y,w\n", "id,condition,was,was_2\na,normal,w,x\n"),
    ],
)
def test_text_keeps_its_dialect(tmp_path, before, after):
    assert corrected(write(tmp_path / "sheet.csv", before)).decode() == after


def test_a_compressed_sheet_stays_compressed(tmp_path):
    path = write(tmp_path / "my.sheet.tsv.gz", gzip.compress(SHEET.encode()))
    assert gzip.decompress(corrected(path)) == corrected(write(tmp_path / "plain", SHEET))
    assert corrected_suffix(path) == ".tsv.gz"


def test_a_cls_file_becomes_a_table(tmp_path):
    path = write(tmp_path / "x.cls", "4 2 1\n# tumor normal\n0 0 1 1\n")
    rows = ["sample\tlabel\twas", "a\tnormal\ttumor", "b\ttumor\ttumor", "c\tnormal\tnormal"]
    assert corrected(path).decode().splitlines() == rows
    assert corrected_suffix(path) == ".tsv"


def test_a_workbook_keeps_its_cells_types_and_other_worksheets(tmp_path):
    book = openpyxl.Workbook()
    book.active.append(["untouched"])
    worksheet = book.create_sheet("samples")
    rows = [[], [None, "Pilot"], [None, "id", "condition", "note"], [None, "a", 0, "two\nlines"]]
    for row in [*rows, [None, "d", 0], [None, "b", 1, "007"], [None, "c", 1]]:
        worksheet.append(row)
    book.save(tmp_path / "sheet.xlsx")
    content = corrected(tmp_path / "sheet.xlsx", relabel={"a": "1", "c": "=1+1"})
    after = openpyxl.load_workbook(io.BytesIO(content))
    assert [row[1:] for row in after["samples"].values][2:] == [
        ("id", "condition", "note", "was"),
        ("a", 1, "two\nlines", 0),
        ("b", 1, "007", 1),
        ("c", "=1+1", None, 1),
    ]
    assert after["samples"]["C6"].data_type == "s"
    assert after.worksheets[0]["A1"].value == "untouched"


def test_a_sample_that_the_sheet_lacks_is_refused(tmp_path):
    with pytest.raises(ls.InputError, match="no row for 'z'"):
        corrected(write(tmp_path / "sheet", SHEET), ["z", *SAMPLES])


def test_a_workbook_keeps_its_formulas_and_their_values(tmp_path):
    openpyxl = pytest.importorskip("openpyxl")

    def workbook(cells):
        book = openpyxl.Workbook()
        book.active.append(["sample", "label", "derived"])
        for row in zip("abcd", "xxyy", cells, strict=True):
            book.active.append(row)
        return book

    formulas, values = ["=1+1", '=A3&"<"', "=1=1", "=1/4"], [2, "b<", True, 0.25]
    path = tmp_path / "sheet.xlsx"
    path.write_bytes(saved_with_values(workbook(formulas), workbook(values)))

    def derived(data_only, **change):
        content = corrected_sheet(path, list("abcd"), "label", original_column="old", **change)
        book = openpyxl.load_workbook(io.BytesIO(content), data_only=data_only)
        return [cell.value for cell in book.active["C"][1:]]

    assert derived(False, relabel={"a": "y"}) == formulas
    assert derived(True, relabel={"a": "y"}) == values
    assert derived(False, drop=["a"]) == values[1:]
