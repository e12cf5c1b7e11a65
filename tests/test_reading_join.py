"""Names, joins, orientation and the choice of the label column."""

import numpy as np
import pandas as pd
import pytest
from studies_on_disk import (
    GENES,
    LABELS,
    MATRIX,
    SAMPLES,
    SHEET,
    VALUES,
    assert_clean,
    named,
    notes,
    read,
    refusal,
    sheet_of,
    write,
)

import labelsift as ls
from labelsift.intake._assays import as_assays

IN_ROWS = pd.DataFrame(VALUES, SAMPLES, GENES).rename_axis("sample")
TUBES = ["S1", "S2", "S10", "WT_2"]
BARCODES = [f"TCGA-A{n}-100{n}-01A-1{n}R-A00{n % 2}-07" for n in range(4)]


def test_the_sheet_is_joined_by_name(tmp_path):
    study = read(tmp_path, sheet=sheet_of("cadb", ["normal", "tumor", "normal", "tumor"]))
    assert_clean(study)
    assert study.notes == ()
    assert study.sources == (tmp_path / "matrix.txt", tmp_path / "sheet.txt")


@pytest.mark.parametrize(
    ("in_matrix", "in_sheet"),
    [
        (["WT.1", "X1A", "aln/s7.bam", "d"], ["WT-1", "1A", "s7", "d"]),
        (["WT-1", "1A", "CD4+", "d"], ["WT.1", "X1A", "CD4.", "D"]),
        ([f"{name}_qc.bam" for name in "abcd"], "abcd"),
        ([f"star/{name}/Aligned.sortedByCoord.out.bam" for name in "abcd"], "abcd"),
        ([f"{name}Aligned.out.bam" for name in "abcd"], [f"{name}.fq.gz" for name in "abcd"]),
        (["1", "2", "3", "4"], ["1.0", "2.0", "3.0", "4.0"]),
        ([rf"D:\ms\run 2\{name}.raw" for name in TUBES], TUBES),
        ([rf"D:\ms\{name}.raw" for name in TUBES], [f"{name}.mzML" for name in TUBES]),
        ([f"X.data.{name}.hisat.bam" for name in TUBES], TUBES),
        ([f"/data/{name}/outs/features.h5" for name in TUBES], TUBES),
        (["S1_S2_L001", "S2_S10_L001", "S10_S1_L002", "WT_2_S4"], TUBES),
        (["0311_QE_S1", "0312_S2_rerun", "0312_S10", "0313_WT-2"], TUBES),
        (TUBES, [f"fastq/{name}_R1_001.fastq.gz" for name in TUBES]),
        (["WT_x", "WT_2_y", "KO_x", "KO_2_z"], ["WT", "WT_2", "KO", "KO_2"]),
        (BARCODES, [name[:12] for name in BARCODES]),
        (BARCODES, [name[:15] for name in BARCODES]),
        ([name[:15].replace("-", ".") for name in BARCODES], BARCODES),
    ],
)
def test_renamed_samples_are_matched_and_said_once(tmp_path, in_matrix, in_sheet):
    study = read(tmp_path, named(in_matrix), sheet_of(in_sheet))
    assert_clean(study, in_matrix)
    assert len(study.notes) == 1


def test_exact_matches_come_first(tmp_path):
    names = ["WT-1", "WT.1", "X1A", "1A"]
    assert_clean(read(tmp_path, named(names), sheet_of(names[::-1], LABELS[::-1])), names)


@pytest.mark.parametrize(
    ("in_matrix", "in_sheet"),
    [
        (["a", "b", "WT.1", "z"], ["a", "b", "WT-1", "WT 1"]),
        (["a", "b", "CD4+", "0101"], ["a", "b", "CD4-", "101"]),
        (["a", "b", "1-11", "s1"], ["a", "b", "11-1", "s10"]),
        (["a", "b", "P1_tumour", "P1_normal"], ["a", "b", "P1", "P2"]),
        (["a", "b", "P1_P2", "CD4+_1.x"], ["a", "b", "P2_x", "CD4-_1"]),
    ],
)
def test_doubtful_renamings_are_not_made(tmp_path, in_matrix, in_sheet):
    study = read(tmp_path, named(in_matrix), sheet_of(in_sheet))
    assert list(study.labels.isna()) == [False, False, True, True]


def test_names_and_labels_stay_text(tmp_path):
    names, labels = ["0101", "101", "1e5", "NA"], ["None", "F", "T", "01"]
    study = read(tmp_path, named(names), sheet_of(names[::-1], labels[::-1]))
    assert list(study.labels.items()) == list(zip(names, labels, strict=True))


def test_only_unrecorded_labels_are_missing(tmp_path):
    study = read(tmp_path, sheet=sheet_of("abcd", ["", "NA", "null", "Tumor "]))
    assert list(study.labels.fillna("?")) == ["?", "?", "null", "Tumor"]


def test_lanes_are_merged_when_they_agree(tmp_path):
    sheet = "sample,lane,condition\na,1,tumor\nb,1,tumor\nc,1,normal\nd,1,normal\na,2,{}\n"
    study = read(tmp_path, sheet=sheet.format("Tumor"))
    assert_clean(study)
    assert list(study.sheet["lane"]) == ["1; 2", "1", "1", "1"]
    message = refusal(tmp_path, sheet=sheet.format("normal"))
    assert "'a' is on several rows, which disagree on 'condition'" in message


def test_samples_on_one_side_only_are_reported(tmp_path):
    study = read(tmp_path, sheet=sheet_of("abcz"))
    assert list(study.labels.fillna("?")) == ["tumor", "tumor", "normal", "?"]
    assert "Only in the matrix, so without a label: 'd'" in notes(study)
    assert "Only in the sample sheet, so not checked: 'z'" in notes(study)


def test_no_names_in_common_shows_both_sides(tmp_path):
    message = refusal(tmp_path, sheet=sheet_of("wxyz"))
    assert "The matrix has 'a', 'b', 'c', 'd'; the sheet has 'w', 'x', 'y', 'z'" in message


def test_the_sample_column_need_not_come_first(tmp_path):
    sheet = "condition,tube\nnormal,d\ntumor,a\ntumor,b\nnormal,c\n"
    assert_clean(read(tmp_path, sheet=sheet))
    assert_clean(read(tmp_path, sheet="Exported,2024-01-05\n" + sheet))


def test_a_sample_may_be_named_like_an_annotation(tmp_path):
    names = ["Start", "End", "Total", "Mean"]
    assert_clean(read(tmp_path, named(names), sheet_of(names)), names)


def test_numbered_samples_are_not_joined_to_other_numbers(tmp_path):
    names = ["1", "2", "3", "4"]
    rows = "1,4,normal\n2,3,normal\n3,2,tumor\n4,1,tumor\n"
    for header in [",mouse", "position,sample"]:
        assert_clean(read(tmp_path, named(names), f"{header},condition\n{rows}"), names)
    assert "both hold" in refusal(tmp_path, named(names), f"cage,mouse,condition\n{rows}")
    unrelated = "sample,dead,condition\nw,0,x\nx,1,x\ny,0,y\nz,0,y\n"
    assert "in common" in refusal(tmp_path, named(names), unrelated)


def test_samples_in_rows_are_recognised_from_the_sheet(tmp_path):
    study = read(tmp_path, IN_ROWS.rename_axis("").to_csv())
    assert_clean(study)
    assert "Samples are in rows" in notes(study)


@pytest.mark.parametrize("turned", [False, True])
def test_numbered_samples_are_told_from_numbered_genes(tmp_path, turned):
    frame = pd.DataFrame(np.arange(40.0).reshape(4, 10))
    study = read(tmp_path, (frame.T if turned else frame).to_csv(), sheet_of("0123"))
    np.testing.assert_array_equal(study.values, frame)


def test_the_labels_may_be_a_column_of_the_matrix(tmp_path):
    table = IN_ROWS.assign(batch=[1, 2, 1, 2], condition=LABELS)
    study = read(tmp_path, table.to_csv(), None)
    assert_clean(study)
    assert list(study.sheet["batch"]) == ["1", "2", "1", "2"]
    coded = read(tmp_path, IN_ROWS.assign(y=[0, 0, 1, 1]).to_csv(index=False), None, "y")
    np.testing.assert_array_equal(coded.values, VALUES)
    assert dict(coded.labels) == {"1": "0", "2": "0", "3": "1", "4": "1"}


@pytest.mark.parametrize("labels", [LABELS, ["0", "0", "1", "1"]])
def test_the_labels_may_be_a_row_of_the_matrix(tmp_path, labels):
    study = read(
        tmp_path, MATRIX.replace("\n", "\n" + "\t".join(["y", *labels]) + "\n", 1), None, "y"
    )
    np.testing.assert_array_equal(study.values, VALUES)
    assert list(study.labels) == labels


def test_the_sheet_may_be_a_frame(tmp_path):
    sheet = pd.DataFrame({"condition": LABELS}, index=SAMPLES)[::-1]
    assert_clean(ls.read_study(write(tmp_path / "m", MATRIX), sheet, label="condition"))


TWO_LIKELY = "id,Treatment Group ,sex,age\na,x,F,31\nb,x,M,42\nc,y,F,53\nd,y,M,64\n"


def test_label_names_are_found_whatever_their_case_and_spaces(tmp_path):
    study = read(tmp_path, sheet=TWO_LIKELY, label=["treatment_group", " SEX"])
    assert study.label_columns == ("Treatment Group", "sex")


@pytest.mark.parametrize("label", ["disease", "x"])
def test_an_unclear_label_lists_the_likely_columns(tmp_path, label):
    message = refusal(tmp_path, sheet=TWO_LIKELY, label=label)
    assert "columns: 'Treatment Group' ('x' 2, 'y' 2), 'sex' ('F' 2, 'M' 2)." in message


def test_the_only_likely_label_is_taken(tmp_path):
    study = read(tmp_path, sheet=SHEET, label=None)
    assert_clean(study)
    assert (study.notes, study.labels_named, read(tmp_path).labels_named) == ((), False, True)


def test_a_sheet_is_read_without_an_obvious_label(tmp_path):
    study = read(tmp_path, sheet=TWO_LIKELY, label=None)
    assert (study.label_columns, list(study.sheet["sex"])) == ((), list("FMFM"))


def test_a_column_called_label_that_holds_names_is_not_the_label(tmp_path):
    assert_clean(read(tmp_path, sheet=SHEET.replace("sample", "label"), label=None))
    called = TWO_LIKELY.replace("sex", "Label")
    assert read(tmp_path, sheet=called, label=None).label_columns == ("Label",)


def test_a_matrix_alone_has_no_labels(tmp_path):
    study = read(tmp_path, sheet=None, label=None)
    assert study.expression.loc["b", "XIST"] == 16000
    with pytest.raises(ls.InputError, match="no sample sheet"):
        _ = study.labels


def test_a_repeated_label_column_is_not_chosen_silently(tmp_path):
    sheet = "sample,condition,condition\na,x,y\nb,x,x\nc,y,x\nd,y,y\n"
    assert "'condition (column 2)'" in refusal(tmp_path, sheet=sheet)


@pytest.mark.parametrize(
    "word", ["unknown", "Unknown ", "?", "Not Available", "[Not Available]", "not reported", "N/A"]
)
def test_a_word_for_no_record_is_no_label(tmp_path, word):
    study = read(tmp_path, sheet=sheet_of("abcd", [word, "-", "Na", "not treated"]))
    assert list(study.labels.fillna("")) == ["", "-", "Na", "not treated"]


def test_spellings_of_a_label_are_one_class(tmp_path):
    frame = pd.DataFrame(np.random.default_rng(0).normal(8, 1, (60, 8)), columns=list("abcdefgh"))
    labels = ["Tumor", "tumor ", "TUMOR", "Tumor", *["normal"] * 4]
    result = ls.detect(read(tmp_path, frame.to_csv(), sheet_of("abcdefgh", labels)))
    assert list(result.table["label"]) == ["Tumor"] * 4 + ["normal"] * 4


def test_each_sample_knows_its_first_row_in_the_sheet(tmp_path):
    study = read(tmp_path, sheet="A title\n" + sheet_of("czaca", list("xxyxy")))
    assert study.sheet_rows.tolist() == [2, -1, 0, -1]
    assert read(tmp_path, sheet=None, label=None).sheet_rows is None


def test_rows_that_disagree_on_a_class_are_refused_though_no_label_is_named(tmp_path):
    assert "disagree on 'Treatment Group'" in refusal(
        tmp_path, sheet=TWO_LIKELY + "a,y,F,31\n", label=None
    )


def test_small_numbers_inside_names_are_no_join(tmp_path):
    sheet = "cage,condition\n1,x\n2,x\n3,y\n4,y\n"
    assert "in common" in refusal(tmp_path, named(["wt_1", "wt_2", "ko_3", "ko_4"]), sheet)


def test_a_group_named_like_a_gene_does_not_turn_the_matrix(tmp_path):
    sheet = "condition,tube\nTP53,{}\nTP53,{}\nctrl,{}\nctrl,{}\n"
    np.testing.assert_array_equal(read(tmp_path, sheet=sheet.format(*"abcd")).values, VALUES)
    assert "The matrix has 'a', 'b'" in refusal(tmp_path, sheet=sheet.format(*"wxyz"))


@pytest.mark.parametrize("label", ["condition", None])
@pytest.mark.parametrize("matrix", [MATRIX, IN_ROWS.to_csv()])
@pytest.mark.parametrize(
    "sheet",
    [
        "factor,d,a,b,c\ncondition,normal,tumor,tumor,normal\nweight,1,2,3,4\n",
        "d a b c\ncondition normal tumor tumor normal\n",
        "condition,normal,tumor,tumor,normal\nsample,d,a,b,c\n",
        "Design\n\n,d.bam,a.bam,b.bam,c.bam\nweight,1,2,3,4\ncondition,normal,tumor,tumor,normal\n",
    ],
)
def test_a_sheet_may_have_its_samples_in_columns(tmp_path, sheet, matrix, label):
    study = read(tmp_path, matrix, sheet, label)
    assert_clean(study)
    assert study.sheet_rows.tolist() == [1, 2, 3, 0]


RUN_TABLE = (
    "Run,Assay Type,AvgSpotLen,BioSample,DATASTORE filetype,Library Name,Sample Name,condition\n"
    + "".join(
        f'SRR10{n}{run},RNA-Seq,10{run},SAMN0{n},"fastq,run.zq,sra",GSM7{n},GSM7{n},{label}\n'
        for n, label in enumerate(LABELS)
        for run in (1, 2)
    )
)


@pytest.mark.parametrize(
    "name", ["SRR10{}1", "SRR10{}2_1.fastq.gz", "GSM7{0}", "GSM7{0}_liver_{0}"]
)
def test_an_sra_run_table_joins_as_it_is(tmp_path, name):
    names = list(map(name.format, range(4)))
    assert list(read(tmp_path, named(names), RUN_TABLE, None).sheet["condition"]) == LABELS


def read_assay(given, names):
    main = ls.Study(None, pd.Index([]), pd.DataFrame(index=names), ())
    return as_assays({"other": given}, main, None, None)["other"]


@pytest.mark.parametrize("turned", [False, True])
@pytest.mark.parametrize("features", [1, 3])
@pytest.mark.parametrize(
    ("main", "own"),
    [("{}", "{}"), ("{}", "runs/{}_rep.raw"), ("{}.bam", "{}"), ("RNA_{}_a", "{}_protein")],
)
def test_an_assay_takes_the_names_of_the_study(tmp_path, turned, features, main, own):
    names = [main.format(f"S{n}") for n in range(2, 20)]
    frame = pd.DataFrame(
        VALUES[:, :features],
        [own.format(name) for name in ["S3", "T1", "S2", "T2"]],
        GENES[:features],
    )
    assay = read_assay(write(tmp_path / "assay", (frame.T if turned else frame).to_csv()), names)
    assert list(assay.samples) == [names[1], frame.index[1], names[0], frame.index[3]]
    np.testing.assert_array_equal(assay.values, frame)
    assert read_assay(frame, names).samples.equals(assay.samples)


def test_an_assay_of_other_samples_is_not_joined(tmp_path):
    path = write(tmp_path / "assay", named(["P1_tumour", "P2_normal", "x", "y"]))
    assert list(read_assay(path, ["P1_tumour", "P2_tumour"]).samples)[1] == "P2_normal"
    with pytest.raises(ls.InputError, match="no sample names in common with the study"):
        read_assay(path, ["Q1", "Q2"])


def test_a_row_of_headings_above_the_header_does_not_turn_the_sheet(tmp_path):
    sheet = (
        "Tube,Clinic,Clinic\nsample,condition,sex\na,tumor,F\nb,tumor,F\nc,normal,M\nd,normal,F\n"
    )
    assert_clean(read(tmp_path, sheet=sheet))


def test_files_given_the_wrong_way_round_are_refused_as_such(tmp_path):
    assert "give the matrix first" in refusal(tmp_path, SHEET, MATRIX)
