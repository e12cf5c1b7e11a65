"""A corrected sheet differs from the user's only where it must."""

import gzip
import io
import shutil
import subprocess
import zipfile
from datetime import datetime
from pathlib import Path

import openpyxl
import pandas as pd
import pytest
from openpyxl.cell.rich_text import CellRichText, TextBlock
from openpyxl.cell.text import InlineFont
from openpyxl.worksheet.table import Table
from studies_on_disk import LABELS, SAMPLES, SHEET, sheet_of, write

import labelsift as ls
from labelsift.io._rewrite import corrected_sheet, corrected_suffix
from labelsift.io._rewrite.package import WorksheetXml, repacked
from labelsift.model._sheet_columns import require_unchanged, spellings

PART = "xl/worksheets/sheet1.xml"


def saved_with_values(typed, shown):
    """A workbook of formulas that holds their values too, as Excel would save it."""
    typed.save(saved := io.BytesIO())
    part = WorksheetXml(zipfile.ZipFile(saved).read(PART))
    for cell in (cell for row in shown.active.rows for cell in row):
        part.show(cell)
    return repacked(saved.getvalue(), {PART: part.xml()})


def corrected(path, samples=SAMPLES, relabel=None, drop=("d",)):
    relabel = relabel or {samples[0]: "normal"}
    return corrected_sheet(path, samples, checked={}, values={"condition": relabel}, drop=drop)[0]


@pytest.mark.parametrize(
    ("before", "after"),
    [
        (
            '\ufeffPilot\r\n\r\nid;Condition;note\r\na;tumor;"x;\r\ny"\r\nb;Tumor ;007\r\n'
            "d;normal;\r\nc;normal",
            '\ufeffPilot\r\n\r\nid;Condition;note;condition_original\r\na;normal;"x;\r\ny";tumor\r\n'
            "b;Tumor ;007;Tumor \r\nc;normal;;normal",
        ),
        (
            '"condition"\n"a" "tumor"\n"c" "normal"\n"d" "normal"',
            '"condition" "condition_original"\n"a" "normal" "tumor"\n"c" "normal" "normal"\n',
        ),
        (
            "sample,lane,condition,\nA,1,tumor,\nA,2,tumor,\nd,1,x,\nd,2,x,\nz,1,é,\n",
            "sample,lane,condition,condition_original,\nA,1,normal,tumor,\nA,2,normal,tumor,\nz,1,é,é,\n",
        ),
        (
            "#Id\tKind\n#STRING\tSTRING\nSAMPLE_ID\tCONDITION\na\tx\nd\ty\n",
            "#Id\tKind\tKind\n#STRING\tSTRING\tSTRING\nSAMPLE_ID\tCONDITION\tcondition_original\na\tnormal\tx\n",
        ),
        (
            "id,condition,condition_original\na,x,w\nd,y,w\n",
            "id,condition,condition_original,condition_original_2\na,normal,w,x\n",
        ),
        (
            'Pilot\r\nid,a,d,c\r\ncondition,x,x,"normal"\r\nage,1,2,3',
            'Pilot\r\nid,a,c\r\ncondition,"normal","normal"\r\nage,1,3\r\ncondition_original,x,"normal"',
        ),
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
    rows = [
        "sample\tlabel\tcondition_original",
        "a\tnormal\ttumor",
        "b\ttumor\ttumor",
        "c\tnormal\tnormal",
    ]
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
        ("id", "condition", "note", "condition_original"),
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
        content, _ = corrected_sheet(path, list("abcd"), checked={}, **change)
        book = openpyxl.load_workbook(io.BytesIO(content), data_only=data_only)
        return [cell.value for cell in book.active["C"][1:]]

    assert derived(False, values={"label": {"a": "y"}}) == formulas
    assert derived(True, values={"label": {"a": "y"}}) == values
    assert derived(False, drop=["a"]) == values[1:]


def test_several_columns_take_each_others_old_cells(tmp_path):
    sheet = 'id,lane,group,sex,age\na,1,"x",F,007\na,2,"x",F,007\nb,1,Y ,M,\nc,1,y,F,3\n'
    swap = {"a": "b", "b": "a"}
    content, notes = corrected_sheet(
        write(tmp_path / "sheet", sheet),
        list("abc"),
        checked={"group": list("xyy"), "sex": list("FMF"), "lane": ["1; 2", "1", "1"]},
        copies={"group": swap, "age": swap},
        values={"sex": {"c": "m", "a": None}},
    )
    assert notes == []
    assert content.decode().splitlines() == [
        "id,lane,group,sex,age,group_original,age_original,sex_original",
        'a,1,Y ,,,"x",007,F',
        'a,2,Y ,,,"x",007,F',
        'b,1,"x",M,007,Y ,,M',
        "c,1,y,M,3,y,3,F",
    ]


@pytest.mark.parametrize(
    ("cells", "checked", "written"),
    [
        (["0", "1", "NA", "1"], [0.0, 1.0, float("nan"), 1.0], "1"),
        (["0.0", "1.0", "", "1.0"], [0, 1, None, 1], "1.0"),
        (["0,5", "1,5", "?", "1,5"], [0.5, 1.5, pd.NA, 1.5], "1,5"),
        (["FALSE", "TRUE", "None", "TRUE"], [False, True, None, True], "TRUE"),
        (["ctrl", "TUMOR", "tumor", "tumor"], ["Ctrl", "Tumor", "Tumor", "Tumor"], "tumor"),
        (["1", "01", "unknown", "1"], ["1", "01", "unknown", "1"], "01"),
        (["AA", "Aa", "aa", "aa"], ["AA", "Aa", "aa", "aa"], "Aa"),
    ],
)
def test_a_value_is_written_in_the_sheets_own_spelling(tmp_path, cells, checked, written):
    path = write(tmp_path / "sheet", sheet_of(SAMPLES, cells))
    content, _ = corrected_sheet(
        path, SAMPLES, checked={"condition": checked}, values={"condition": {"a": checked[1]}}
    )
    assert content.decode().splitlines()[1] == f"a\t{written}\t{cells[0]}"


def test_a_frames_column_is_compared_and_spelt_in_the_same_way():
    cells = pd.Series([0.0, 1.0, None])
    require_unchanged("y", ["0", "1", None], cells, str)
    assert spellings(["1", 2, None], cells) == [1, None, None]
    for checked, now in [([0, 0, None], cells), (["AA", "Aa"], ["AA", "aa"])]:
        with pytest.raises(ls.InputError, match="'y' of 1 is now"):
            require_unchanged("y", checked, now, str)


@pytest.mark.parametrize(
    ("sheet", "cause"),
    [
        (
            SHEET.replace("normal", "healthy"),
            "'c', in row 4, is now 'healthy', not 'normal'",
        ),
        (SHEET.replace("b\ttumor", "b\texcluded"), "'b', in row 3, is now 'excluded'"),
        (SHEET.replace("b\ttumor", "b\t"), "'b', in row 3, is now ''"),
        (SHEET + "a\tnormal\n", "'a', in row 2, is now 'normal; tumor'"),
        (SHEET.replace("b\ttumor\n", ""), "'b', which has no row, is now"),
    ],
)
def test_a_sheet_that_changed_since_the_check_is_refused(tmp_path, sheet, cause):
    with pytest.raises(ls.InputError, match=cause):
        corrected_sheet(write(tmp_path / "sheet", sheet), SAMPLES, checked={"condition": LABELS})


@pytest.mark.parametrize("encoding", ["utf-16", "cp1252", "utf-8", "utf-8-sig"])
def test_a_sheet_keeps_its_encoding(tmp_path, encoding):
    path = write(tmp_path / "sheet", "id,condition\r\na,0 µM\r\nb,5 µM\r\n".encode(encoding))
    after = "id,condition,condition_original\r\na,5 µM,0 µM\r\nb,5 µM,5 µM\r\n"
    assert corrected(path, relabel={"a": "5 µM"}, drop=()) == after.encode(encoding)


def test_a_sheet_inside_an_r_object_becomes_a_table():
    path = Path(__file__).parent / "fixtures/r/DESeqDataSet.rds"
    content = corrected(path, [f"S{n}" for n in range(1, 7)], {"S1": "case"}, ["S2"])
    after = pd.read_csv(io.BytesIO(content), sep="\t", index_col=0)
    assert list(after.loc["S1", ["condition", "dose", "condition_original"]]) == [
        "case",
        "5 µM",
        "ctrl",
    ]
    assert (len(after), corrected_suffix(path)) == (5, ".tsv")


def rich_workbook(path, group='=B{0}&"_"&C{0}'):
    """With merged cells, a link, a hidden row, a table, and formulas with and without the label."""
    typed, shown = openpyxl.Workbook(), openpyxl.Workbook()
    for book in (typed, shown):
        book.active.append(["sample", "condition", "site", "group", "twice", "taken", "short"])
        for row, (name, label) in enumerate(zip("abcd", "xyxy", strict=True), 2):
            site = "north" if row < 4 else "south"
            formulas = [group.format(row), f"=ROW(A{row})*2", f"=UPPER(D{row})"]
            values = [f"{label}_{site}", 2 * row, f"{label}_{site}".upper()]
            first, second, third = formulas if book is typed else values
            book.active.append([name, label, site, first, second, datetime(2024, 1, row), third])
        book.active["A4"].hyperlink = "https://example.org/c"
        book.active.row_dimensions[3].hidden = True
        book.active.merge_cells("C2:C3")
        book.active.add_table(Table(displayName="Tubes", ref="A1:B5"))
    return write(path, saved_with_values(typed, shown))


@pytest.mark.parametrize("drop", [[], ["a"], ["b"]])
@pytest.mark.parametrize("group", ['=B{0}&"_"&C{0}', '=Tubes[[#This Row],[condition]]&"_"&$C{0}'])
def test_each_kept_sample_of_a_workbook_reads_back_with_its_own_values(tmp_path, drop, group):
    path = rich_workbook(tmp_path / "sheet.xlsx", group)
    content, notes = corrected_sheet(
        path,
        SAMPLES,
        checked={"condition": list("xyxy")},
        copies={"condition": {"c": "d"}},
        drop=drop,
    )
    expected = pd.DataFrame(
        {
            "condition": list("xyyy"),
            "site": ["north", "north", "south", "south"],
            "group": ["x_north", "y_north", "y_south", "y_south"],
            "twice": [4, 6, 8, 10],
            "taken": [f"2024-01-0{day}" for day in range(2, 6)],
            "short": ["X_NORTH", "Y_NORTH", "Y_SOUTH", "Y_SOUTH"],
            "condition_original": list("xyxy"),
        },
        SAMPLES,
    )
    after = pd.read_excel(io.BytesIO(content), index_col=0).astype(str)
    assert after.to_dict() == expected.drop(drop).astype(str).to_dict()
    worksheet = openpyxl.load_workbook(io.BytesIO(content)).active
    assert {cell.value for cell in worksheet["A"] if cell.hyperlink} <= {"c"}
    assert {cell.value for cell in worksheet["A"] if worksheet.row_dimensions[cell.row].hidden} <= {
        "b"
    }
    assert ("plain" in notes[0]) == bool(drop)


def test_a_formula_that_cannot_be_recomputed_is_emptied_and_named(tmp_path):
    path = rich_workbook(tmp_path / "sheet.xlsx")
    content, notes = corrected_sheet(path, SAMPLES, checked={}, values={"condition": {"c": "z"}})
    after = pd.read_excel(io.BytesIO(content), index_col=0)
    assert list(after.columns[after.loc["c"].isna()]) == ["group", "short"]
    assert "'Sheet!D4', 'Sheet!G4'" in notes[-1]
    assert openpyxl.load_workbook(io.BytesIO(content)).active["D4"].value == '=B4&"_"&C4'


def test_a_workbook_may_have_its_samples_in_columns(tmp_path):
    pd.DataFrame([LABELS], ["condition"], SAMPLES).to_excel(tmp_path / "sheet.xlsx")
    after = pd.read_excel(io.BytesIO(corrected(tmp_path / "sheet.xlsx", drop=["b"])), index_col=0)
    assert after.T.to_dict("list") == {
        "condition": ["normal"] * 3,
        "condition_original": ["tumor", "normal", "normal"],
    }
    assert list(after) == ["a", "c", "d"]


def test_r_reads_a_corrected_workbook(tmp_path):
    if (
        not shutil.which("Rscript")
        or subprocess.run(["Rscript", "-e", "library(readxl)"]).returncode
    ):
        pytest.skip("R or its readxl is absent")
    path = write(
        tmp_path / "new.xlsx",
        corrected(rich_workbook(tmp_path / "old.xlsx"), relabel={"c": "y"}, drop=()),
    )
    script = "cat(readxl::read_excel(commandArgs(TRUE))$group)"
    assert (
        subprocess.check_output(["Rscript", "-e", script, path])
        == b"x_north y_north y_south y_south"
    )


def test_no_time_of_day_is_written(tmp_path):
    assert corrected(write(tmp_path / "sheet.gz", gzip.compress(SHEET.encode())))[4:8] == bytes(4)
    path = rich_workbook(tmp_path / "sheet.xlsx")
    assert corrected(path) == corrected(path)
    with zipfile.ZipFile(io.BytesIO(corrected(path))) as archive:
        assert {entry.date_time[0] for entry in archive.infolist()} == {1980}
        assert b"dcterms:modified" not in archive.read("docProps/core.xml")


def test_labels_in_a_row_of_the_matrix_can_be_corrected(tmp_path):
    path = write(tmp_path / "matrix", "gene,a,b,c,d\ncondition,x,x,y,y\ng,1,2,3,4\nh,1,2,3,5\n")
    rows = ["gene,a,b,c", "condition,normal,x,y", "g,1,2,3", "h,1,2,3", "condition_original,x,x,y"]
    assert corrected(path).decode().splitlines() == rows


def test_a_workbook_keeps_all_that_is_not_edited(tmp_path):
    book = openpyxl.Workbook()
    for row in [["sample", "condition"], *zip(SAMPLES, LABELS, strict=True)]:
        book.active.append(row)
    italic = CellRichText("normal ", TextBlock(InlineFont(i=True), "in situ"))
    book.active["B4"], book.active["B2"].hyperlink = italic, "https://example.org/a"
    book.save(tmp_path / "sheet.xlsx")
    # Parts that openpyxl cannot write back.
    foreign = {"xl/drawings/drawing1.xml": b"<wsDr><sp>A box</sp></wsDr>", "xl/media/a.emf": b"\1"}
    with zipfile.ZipFile(tmp_path / "sheet.xlsx", "a") as archive:
        for name, part in foreign.items():
            archive.writestr(name, part)
    swap = {"condition": {"a": "c", "c": "a"}}
    content, notes = corrected_sheet(tmp_path / "sheet.xlsx", SAMPLES, checked={}, copies=swap)
    after = openpyxl.load_workbook(io.BytesIO(content), rich_text=True).active
    assert (after["B2"].value, after["C4"].value, notes) == (italic, italic, [])
    assert [cell.coordinate for cell in after["B"] if cell.hyperlink] == ["B4"]
    assert {name: zipfile.ZipFile(io.BytesIO(content)).read(name) for name in foreign} == foreign
    assert (
        "text boxes"
        in corrected_sheet(tmp_path / "sheet.xlsx", SAMPLES, checked={}, drop="a")[1][0]
    )


@pytest.mark.parametrize("cell", ["ask Ann", "=LEN(A3)"])
@pytest.mark.parametrize("place", ["C3", "D3", "C8"])
def test_a_column_without_a_heading_is_not_overwritten(tmp_path, place, cell):
    book = openpyxl.Workbook()
    for row in [["sample", "condition"], *zip(SAMPLES, LABELS, strict=True)]:
        book.active.append(row)
    book.active[place] = cell
    book.save(tmp_path / "sheet.xlsx")
    after = openpyxl.load_workbook(io.BytesIO(corrected(tmp_path / "sheet.xlsx", drop=()))).active
    assert after[place].value == cell
    assert next(zip(*(row[::-1] for row in after.values), strict=True))[:5] == (
        "condition_original",
        *LABELS,
    )


def test_formulas_outlive_the_one_that_they_share(tmp_path):
    typed, shown = openpyxl.Workbook(), openpyxl.Workbook()
    for book, cells in ((typed, ["=1"] * 4), (shown, list("ABCD"))):
        for row in [["sample", "condition"], *zip(SAMPLES, cells, strict=True)]:
            book.active.append(row)
    content = saved_with_values(typed, shown)
    part = zipfile.ZipFile(io.BytesIO(content)).read(PART)
    part = part.replace(b'<f ca="1">1', b'<f t="shared" ref="B2:B5" si="0">UPPER(A2)', 1)
    part = part.replace(b'<f ca="1">1', b'<f t="shared" si="0">')
    content = corrected(write(tmp_path / "sheet.xlsx", repacked(content, {PART: part})), drop=())
    after = openpyxl.load_workbook(io.BytesIO(content)).active
    assert [cell.value for cell in after["B"][1:]] == ["normal", *(f"=UPPER(A{k})" for k in "345")]
