"""What qPCR and Olink instruments export, and what a file's words say of its scale."""

import io

import numpy as np
import pandas as pd
import pytest
from studies_on_disk import GENES, LABELS, SAMPLES, notes, read, refusal, write

import labelsift as ls

CT = 20 + np.arange(12.0).reshape(4, 3)
WELLS = pd.DataFrame(
    [
        *(
            [False, sample, gene, "UNKNOWN", CT[row, column] + error]
            for row, sample in enumerate(SAMPLES)
            for column, gene in enumerate(GENES)
            for error in (-0.25, 0, 0.25)
        ),
        [True, "a", "MAX", "UNKNOWN", 5],
        [False, "a", "MAX", "UNKNOWN", "Undetermined"],
        [False, "b", "MAX", "UNKNOWN", 999],
        [False, "", "MAX", "NTC", 38],
        [False, "no template", "MAX", "NTC", 38],
        [False, "", "", "", ""],
    ],
    columns=["Omit", "Sample Name", "Target Name", "Task", "CT"],
).rename_axis("Well")
SETTINGS = "Block Type\t96-Well\nQuantification Cycle Method\tCt\n\n"
CURVES = "Well\tCycle\tTarget Name\tRn\n" + "1\t1\tMAX\t0.8\n" * 200
RESULTS = WELLS.to_csv(sep="\t") + "\nAnalysis Type\tSingleplex\n"
CFX = {"Sample Name": "Sample", "Target Name": "Target", "Task": "Content", "CT": "Cq"}
ARIA = {"Sample Name": "Well Name", "Task": "Well Type", "CT": "Cq (\u2206Rn)"}
PLATES = "SDS 2.3\tRQ Results\t1.2\n" + "Summary\n#\tSample\tAvg Ct\n1\ta\t3\n\n".join(
    each.rename_axis("#").to_csv(sep="\t") for each in (WELLS[:20], WELLS[20:])
)
BIOMARK = "Export Type,Table Results\n\nChamber,Sample,Sample,Sample,FAM,Ct\n"
BIOMARK += "ID,Name,Type,rConc,Name,Value\n"


def workbook(**worksheets):
    content = io.BytesIO()
    with pd.ExcelWriter(content, engine="openpyxl") as book:
        for name, text in worksheets.items():
            cells = pd.DataFrame([line.split("\t") for line in text.splitlines()])
            cells.to_excel(book, sheet_name=name, header=False, index=False)
    return content.getvalue()


@pytest.mark.parametrize(
    "export",
    [
        f"* Chemistry = SYBR\n\n[Raw Data]\n{CURVES}\n[Results]\n{RESULTS}[Melt]\n{CURVES}",
        (SETTINGS + RESULTS).replace("\t", ",").replace("CT", "C\u0442").replace("\n", "\r\n"),
        WELLS.rename(columns=CFX).reset_index().to_csv(),
        WELLS.rename(columns=ARIA).to_csv(),
        PLATES + "Slope\t-3.3\tcycles/log decade\n",
        WELLS.replace({"Undetermined": "-", True: "Checked"}).rename_axis("Color").to_csv(),
        workbook(Amplification=SETTINGS + CURVES, Results=SETTINGS + RESULTS),
        BIOMARK
        + WELLS[~WELLS["Omit"]][:-1].assign(Omit=1).iloc[:, [1, 3, 0, 2, 4]].to_csv(header=False),
    ],
    ids=["QuantStudio", "StepOne", "CFX", "AriaMx", "SDS", "LightCycler", "workbook", "Biomark"],
)
def test_wells_are_averaged_without_blanks_and_failures(tmp_path, export):
    study = read(tmp_path, export)
    np.testing.assert_array_equal(study.values, CT)
    assert (list(study.samples), list(study.genes), study.scale) == (SAMPLES, GENES, "ct")
    assert "wells were averaged" in notes(study)


def test_a_fault_in_a_section_is_named_by_its_line_in_the_file(tmp_path):
    export = f"[Amplification Data]\n{CURVES}[Results]\n{RESULTS.replace('19.75', 'oops')}"
    assert "line 205 " in refusal(tmp_path, export)


@pytest.mark.parametrize("save", [pd.DataFrame.to_csv, pd.DataFrame.to_parquet])
def test_olink_gives_npx_without_its_controls(tmp_path, save):
    assays = [("IL6", "assay"), ("IL6", "assay"), ("TNF", "assay"), ("Incubation", "inc_ctrl")]
    samples = [*((name, "SAMPLE") for name in SAMPLES), *[("PC", "PLATE_CONTROL")] * 2]
    rows = [
        [*sample, f"OID{column}", *assay, 900, 0.5, 3.0 * row + column]
        for row, sample in enumerate(samples)
        for column, assay in enumerate(assays)
    ]
    names = ["SampleID", "SampleType", "OlinkID", "Assay", "AssayType", "Count", "ExtNPX", "NPX"]
    study = read(tmp_path, save(pd.DataFrame(rows, columns=names), index=False))
    np.testing.assert_array_equal(study.values, CT - 20)
    assert (list(study.symbols), list(study.labels)) == (["IL6", "IL6", "TNF"], LABELS)
    assert study.scale == "log"


@pytest.mark.parametrize(
    ("name", "title", "level", "scale"),
    [
        ("values.csv", "", 25, None),
        ("plate1_Ct.csv", "", 15, "ct"),
        ("rawCtValues.csv", "", 25, "ct"),
        ("values.csv", "Raw Cq values\n", 25, "ct"),
        ("log2_intensities.csv", "", 25, "log"),
        ("KO_vs_CT_log2.csv", "", 25, None),
        ("KO_vs_CT.csv", "", 2500, None),
        ("extract.csv", "", 25, None),
        ("dCt.csv", "", 3, "log-or-ct"),
        ("values.csv", "\u0394\u0394Ct\n", 0, "log-or-ct"),
        ("normalised_ct.csv", "", 3, "log-or-ct"),
    ],
)
def test_words_settle_only_what_the_values_leave_open(tmp_path, name, title, level, scale):
    values = np.random.default_rng(0).normal(level, 2, (30, 4))
    frame = pd.DataFrame(values, [f"G{n}" for n in range(30)], SAMPLES)
    assert ls.read_study(write(tmp_path / name, title + frame.to_csv())).scale == scale


@pytest.mark.parametrize(
    ("names", "scale"),
    [([f"Ct_{n}" for n in "abcd"], "ct"), (["CT_a", "CT_b", "KO_a", "KO_b"], None)],
)
def test_a_word_in_the_columns_counts_only_if_all_have_it(tmp_path, names, scale):
    frame = pd.DataFrame(CT.T + 0.5, GENES, names)
    assert ls.read_study(write(tmp_path / "values", frame.to_csv())).scale == scale


def test_a_word_in_every_genes_name_or_in_a_row_of_units_counts(tmp_path):
    frame = pd.DataFrame(CT + 0.5, pd.Index(SAMPLES, name="sample"), GENES)
    assert read(tmp_path, frame.add_suffix("_Ct").to_csv()).scale == "ct"
    assert read(tmp_path, frame.T.to_csv().replace("\n", "\n,Cq,Cq,Cq,Cq\n", 1)).scale == "ct"


@pytest.mark.parametrize("code", [-1, 50])
def test_a_code_for_failed_wells_does_not_make_ct_values_intensities(tmp_path, code):
    ct = np.random.default_rng(0).normal(np.linspace(18, 36, 48), 1, (24, 48))
    frame = pd.DataFrame(np.where(ct > 35, code, ct)).add_prefix("G").rename("S{}".format)
    study = read(tmp_path, frame.T.to_csv(), None, None)
    np.testing.assert_array_equal(np.isnan(study.values), ct > 35)
    assert ls.detect(study, ["x", "y"] * 12).settings["scale"] == "ct"


def test_a_long_table_of_delta_ct_has_no_sign(tmp_path):
    table = WELLS[:36:3].iloc[:, 1:3].assign(dCt=CT.ravel() - 22.5)
    assert read(tmp_path, table.to_csv(index=False)).scale == "log-or-ct"


def test_an_export_without_targets_is_refused(tmp_path):
    assert "its target" in refusal(tmp_path, WELLS.assign(**{"Target Name": ""}).to_csv())
    assert "all rows share" in refusal(tmp_path, WELLS[:36].drop(columns="Target Name").to_csv())


def test_methylation_probes_are_never_expression(tmp_path):
    text = "probe,symbol,a,b,c,d\ncg00000029,XIST,9.5,5,4,3\ncg00000108,UTY,1,2,3,{}\n"
    assert read(tmp_path, text.format(4)).scale == "beta"
    assert read(tmp_path, text.format(-4)).symbols is None
