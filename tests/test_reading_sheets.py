"""Sheets that are packed, split in two, kept by donor, or in the workbook of the values."""

import pandas as pd
import pytest
from studies_on_disk import (
    LABELS,
    MATRIX,
    SAMPLES,
    SHEET,
    assert_clean,
    named,
    notes,
    read,
    refusal,
    sheet_of,
    write,
)
from test_reading_instruments import workbook
from test_reading_long import LONG

import labelsift as ls
from labelsift.io._files import read_sheet

GTEX = [f"GTEX-{donor}-{site}-SM-1" for donor in ("1A", "1AB") for site in ("0526", "1126")]
DONORS = "SUBJID\tSEX\nGTEX-1AB\t2\nGTEX-1A\t1\nGTEX-9Z\t1\n"
TUBES = "sample\tdonor\tcondition\na\tP1\ttumor\nb\tP2\ttumor\nc\tP1\tnormal\nd\tP2\tnormal\n"


def read_two(folder, *sheets, matrix=MATRIX):
    paths = [write(folder / f"sheet{at}.txt", each) for at, each in enumerate(sheets)]
    return ls.read_study(write(folder / "matrix.txt", matrix), paths, "condition")


@pytest.mark.parametrize(
    "form",
    [
        "age;;3{}|condition;;{}",
        "age: 3{}; condition: {}",
        "age: 3{}; condition:{}",
        "age:3{}; condition: {}",
        "age=3{},condition={};",
    ],
)
def test_packed_cells_become_columns(tmp_path, form):
    cells = [form.format(*each) for each in enumerate(LABELS)]
    study = read(tmp_path, sheet=sheet_of(SAMPLES, cells).replace("condition\n", "about\n", 1))
    assert_clean(study)
    assert list(study.sheet.columns) == ["sample", "age", "condition"]
    assert list(study.sheet["age"]) == ["30", "31", "32", "33"]


def test_recount3_may_pack_a_single_attribute(tmp_path):
    sheet = sheet_of(SAMPLES, [f"condition;;{label}" for label in LABELS])
    assert_clean(read(tmp_path, sheet=sheet.replace("condition", "sra.sample_attributes", 1)))


def test_a_geo_cell_may_hold_several_characteristics(tmp_path):
    cells = ["Sex: M; condition: tumor", "condition: tumor", *["sex: F; condition: normal"] * 2]
    lines = [["!Sample_title", *SAMPLES], ["!Sample_characteristics_ch1", *cells]]
    study = read(tmp_path, sheet="".join("\t".join(line) + "\n" for line in lines))
    assert_clean(study)
    assert list(study.sheet["Sex"].fillna("")) == ["M", "", "F", "F"]


def test_a_geo_key_may_hold_marks_and_a_value_may_lack_its_key(tmp_path):
    cells = [f"skin; age (y=years): 3, condition: {label}" for label in LABELS]
    lines = [["!Sample_title", *SAMPLES], ["!Sample_characteristics_ch1", *cells]]
    study = read(tmp_path, sheet="".join("\t".join(line) + "\n" for line in lines))
    assert sorted(study.sheet.loc["a"]) == ["3", "a", "skin", "tumor"]


@pytest.mark.parametrize(
    "cell", ["BioSample: https://a/{}; SRA: https://b", "Cre: {}", "w; UAS:{}", "10:3{}"]
)
def test_other_cells_with_colons_stay_whole(tmp_path, cell):
    sheet = pd.DataFrame({"condition": LABELS, "more": list(map(cell.format, "0123"))}, SAMPLES)
    assert read(tmp_path, sheet=sheet.to_csv()).sheet["more"].equals(sheet["more"].astype(object))


def test_characteristics_in_a_table_are_unpacked_only_where_keys_differ(tmp_path):
    plain, shifted = [f"condition: {each}" for each in LABELS], ["age: 3", "sex: F", "sex: M", ""]
    sheet = pd.DataFrame({"characteristics_ch1": plain, "characteristics_ch1.1": shifted}, SAMPLES)
    study = read(tmp_path, sheet=sheet.to_csv(), label=None)
    assert list(study.sheet.columns[1:]) == ["characteristics_ch1", "age", "sex"]


def test_a_packed_column_that_is_the_label_stays_whole(tmp_path):
    cells = [f"site: skin; state: {label}" for label in LABELS]
    assert list(read(tmp_path, sheet=sheet_of(SAMPLES, cells)).labels) == cells


@pytest.mark.parametrize(("prefix", "above"), [("", ""), ("RNA_", ""), ("", "Details\tValues\n")])
def test_samples_take_the_row_of_their_donor(tmp_path, prefix, above):
    study = read(tmp_path, named([prefix + name for name in GTEX]), above + DONORS, None)
    assert (list(study.sheet["SEX"]), study.sheet_rows.tolist()) == (list("1122"), [1, 1, 0, 0])
    assert study.key_column is None


@pytest.mark.parametrize("order", [1, -1])
def test_two_sheets_are_joined_by_the_column_that_they_share(tmp_path, order):
    study = read_two(tmp_path, *[TUBES, "sex\tDonor\nF\tP2\nM\tP1\nM\tP3\n"][::order])
    assert_clean(study)
    assert list(study.sheet["sex"]) == list("MFMF")
    assert len(study.sources) == 3


@pytest.mark.parametrize("order", [1, -1])
def test_two_sheets_are_joined_by_the_donor_within_the_samples_names(tmp_path, order):
    sheets = [sheet_of(GTEX).replace("sample", "SAMPID"), DONORS]
    study = read_two(tmp_path, *sheets[::order], matrix=named(GTEX))
    assert_clean(study, GTEX)
    assert list(study.sheet["SEX"]) == list("1122")


def test_two_sheets_are_never_joined_by_their_row_numbers(tmp_path):
    first = pd.DataFrame({"sample": SAMPLES, "condition": LABELS, "day": 1})
    second = pd.DataFrame({"sample": ["d", "c", "a"], "sex": list("FFM"), "day": 2})
    study = read_two(tmp_path, first.to_csv(), second.to_csv())
    assert list(study.sheet["sex"].fillna("")) == ["M", "", "F", "F"]
    assert (study.sheet["day"]["a"], study.sheet["day (other sheet)"]["a"]) == ("1", "2")
    assert "no row for 'b'" in notes(study)
    assert "kept twice, since 'day' of 'a' is '1', '2'" in notes(study)


@pytest.mark.parametrize("order", [1, -1])
def test_two_sheets_that_disagree_on_a_cell_are_refused(tmp_path, order):
    other = sheet_of(SAMPLES, ["Tumor", "NA", "tumor", "normal"])
    with pytest.raises(ls.InputError, match=r"disagree: 'condition' of 'c' is .*'tumor'"):
        read_two(tmp_path, *[TUBES, other][::order])


@pytest.mark.parametrize("first", ["ab", "abc"])
def test_samples_that_only_the_second_sheet_has_are_kept(tmp_path, first):
    sheets = sheet_of(first, LABELS[: len(first)]), sheet_of("cd", LABELS[2:])
    assert_clean(read_two(tmp_path, *sheets))


def test_the_donors_column_may_have_another_name_in_each_sheet(tmp_path):
    study = read_two(tmp_path, TUBES, "patient_id,sex\nP2,F\nP1,M\n")
    assert list(study.sheet["sex"]) == list("MFMF")


def test_two_sheets_are_not_joined_by_a_measure_that_both_have(tmp_path):
    first = pd.DataFrame({"condition": LABELS, "age": [30, 41] * 2, "donor": ["P1", "P2"] * 2})
    second = "site,age,donor,sex\nx,30,P1,M\nx,41,P9,F\n"
    study = read_two(tmp_path, first.set_axis(SAMPLES).to_csv(), second)
    assert list(study.sheet["sex"].fillna("")) == ["M", "", "M", ""]


def test_two_sheets_that_share_only_classes_are_refused(tmp_path):
    other = "tube\tcondition\nw\ttumor\nx\ttumor\ny\tnormal\nz\tnormal\n"
    with pytest.raises(ls.InputError, match=r"sheet1\.txt: it shares no column"):
        read_two(tmp_path, SHEET, other)


def test_a_sheet_of_other_donors_is_refused(tmp_path):
    assert "no sample names in common" in refusal(tmp_path, named(GTEX), DONORS.replace("1A", "7"))


@pytest.mark.parametrize("label", [None, "condition"])
@pytest.mark.parametrize("is_given", [False, True])
def test_a_workbook_has_its_samples_on_the_worksheet_that_lists_them(tmp_path, label, is_given):
    genes = "gene\tkind\nTP53\tx\nXIST\ty\nMAX\tx\n"
    path = write(tmp_path / "all.xlsx", workbook(Sheet1=MATRIX, Sheet2=genes, Sheet3=SHEET))
    assert_clean(ls.read_study(path, path if is_given else None, label))
    assert read_sheet(path).worksheet == "Sheet3"


def test_neither_the_genes_annotation_nor_a_long_table_is_the_sheet(tmp_path):
    genes = "gene\tgroup\nTP53\tx\nXIST\ty\nMAX\tx\n"
    for worksheets in (
        {"data": MATRIX, "annotation": genes, "phenotypes": SHEET},
        {"Sheet1": LONG.to_csv(sep="\t", index=False), "Sheet2": SHEET},
    ):
        path = write(tmp_path / "all.xlsx", workbook(**worksheets))
        assert_clean(ls.read_study(path, path))
