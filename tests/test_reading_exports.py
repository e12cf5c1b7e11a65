"""Tables with several quantities for each sample, with the columns that each tool writes."""

import re
from functools import partial

import numpy as np
import pandas as pd
import pytest
from studies_on_disk import LABELS, SAMPLES, notes, read, sheet_of

WANTED = np.array([[1e6, 0, 3e6, 4e6], [500.5, 600, 700, 800], [9, 9, 9, 9]])
READ = np.where(WANTED, WANTED, np.nan)[:2].T
IDS, SYMBOLS = ["P1", "P2", "P3"], ["XIST", "UTY", ""]
MAXQUANT = {"Protein IDs": IDS, "Gene names": SYMBOLS, "Intensity": 7, "Decoy": ["", "", "+"]}
FRAGPIPE = {"Protein": ["sp|P1|A", "sp|P2|B", "contam_sp|P3|C"], "Protein ID": IDS, "Gene": SYMBOLS}
FRAGPIPE |= {"Combined Total Peptides": 3, "Combined Spectral Count": 4}
DIANN = {"Protein.Group": IDS, "Protein.Ids": IDS, "Genes": SYMBOLS}
SPECTRONAUT = {"PG.ProteinGroups": IDS, "PG.Genes": SYMBOLS, "PG.Qvalue": 0.01}
DISCOVERER = {"Accession": ["P1", "P2", "Cont_P3"], "Gene Symbol": SYMBOLS, "# PSMs": 4}
COMPUTED = [f"Abundances {each}: {{}}: Sample" for each in ("(Scaled)", "Count")]
COMPUTED += ["Abundances (Grouped): x{}", "Abundances (Grouped) CV [%]: x{}", "Abundance Ratio: {}"]


def table(fixed, wanted, *others, names=SAMPLES):
    """The quantity ``wanted`` holds WANTED, and comes after the others."""
    columns = {form.format(name): 77 for form in others for name in names}
    return pd.DataFrame(
        fixed | columns | dict(zip(map(wanted.format, names), WANTED.T, strict=True))
    )


def as_r_writes(frame):
    return frame.rename(columns=lambda name: re.sub(r"\W", ".", re.sub(r"^\[", "X[", name)))


@pytest.mark.parametrize("saved", [lambda frame: frame, as_r_writes])
@pytest.mark.parametrize(
    "frame",
    [
        table(MAXQUANT, "LFQ intensity {}", "Intensity {}", "iBAQ {}", "Peptides {}"),
        table(MAXQUANT, "Intensity {}", "iBAQ {}", "MS/MS count {}"),
        table(FRAGPIPE, "{} MaxLFQ Intensity", "{} Spectral Count", "{} Intensity"),
        table(FRAGPIPE, "{} Intensity", "{} Unique Spectral Count", "{} Total Intensity"),
        table(DIANN | {"N.Sequences": 5}, r"E:\ms\{}.raw")[:2],
        table(SPECTRONAUT, "[1] {}.raw.PG.Quantity", "[1] {}.raw.PG.NrOfPrecursorsIdentified")[:2],
    ],
)
def test_the_quantity_that_users_analyse_is_read(tmp_path, frame, saved):
    study = read(tmp_path, saved(frame).to_csv(sep="\t", index=False))
    np.testing.assert_array_equal(study.values, READ)
    assert (list(study.genes), list(study.symbols)) == (IDS[:2], SYMBOLS[:2])
    assert (list(study.labels), study.scale) == (LABELS, "intensity")


@pytest.mark.parametrize(
    ("names", "wanted", "others"),
    [
        (
            "0123",
            "Reporter intensity {}",
            ["Reporter intensity not corrected {}", "Reporter intensity count {}"],
        ),
        (
            ["1 x", "2 x", "1 y", "2 y"],
            "Reporter intensity corrected {}",
            ["Reporter intensity corrected {:.1}", "Reporter intensity {}"],
        ),
        (
            ["L x", "H x", "L y", "H y"],
            "Intensity {}",
            ["Intensity {:.1}", "Intensity {[2]}", "Ratio H/L"],
        ),
    ],
)
@pytest.mark.parametrize("has_sheet", [False, True])
def test_channels_are_read_without_their_totals(tmp_path, names, wanted, others, has_sheet):
    matrix = table(MAXQUANT, wanted, *others, names=names).to_csv(index=False)
    study = read(tmp_path, matrix, sheet_of(names) if has_sheet else None, None)
    assert list(study.samples) == list(names)
    np.testing.assert_array_equal(study.values, READ)


@pytest.mark.parametrize(
    "saved",
    [lambda frame: frame, as_r_writes, lambda f: f.rename(columns=partial(re.sub, "[():]", ""))],
)
@pytest.mark.parametrize("wanted", ["Abundances (Normalized): {}: Sample", "Abundance: {}: Sample"])
@pytest.mark.parametrize("sheet", [sheet_of(["F1", "F2", "F3", "F10"]), None])
def test_proteome_discoverer_gives_one_abundance_for_each_file(tmp_path, saved, wanted, sheet):
    frame = table(DISCOVERER, wanted, *COMPUTED, names=["F1", "F2", "F3", "F10"])
    study = read(tmp_path, saved(frame).to_csv(sep="\t", index=False), sheet, None)
    np.testing.assert_array_equal(study.values, READ)
    assert list(study.symbols) == SYMBOLS[:2]


@pytest.mark.parametrize("name", ["Cont_P3", "cRAP-P3", "sp|Cont_P3|ALBU", "CON__P3", "cRAP003"])
def test_contaminants_are_known_by_their_names(tmp_path, name):
    frame = table(DIANN | {"Protein.Group": ["1", "CRABP1", name]}, "{}.raw")
    assert list(read(tmp_path, frame.to_csv(index=False)).genes) == ["1", "CRABP1"]
    kept = ["Con_1", "Rev_erba"]
    plain = table({"name": [*kept, name]}, "{}").set_index("name")
    for own in (plain, plain.T, plain.reset_index(names="gene").melt("gene", var_name="sample")):
        study = read(tmp_path, own.to_csv())
        assert (list(study.genes), name in notes(study)) == (kept, True)


@pytest.mark.parametrize("marks", [{"Reverse": ["", "", "+"]}, {"Protein": ["a", "b", "CON__c"]}])
def test_a_plain_table_may_mark_its_decoys_in_a_column(tmp_path, marks):
    frame = table({"gene": IDS} | marks, "{}")
    assert list(read(tmp_path, frame.to_csv(index=False)).genes) == IDS[:2]


@pytest.mark.parametrize("form", ["Detection Pval", "{}.Detection Pval"])
def test_detection_p_values_are_no_samples_even_without_a_sheet(tmp_path, form):
    study = read(tmp_path, table({"ID_REF": IDS}, "{}", form).to_csv(index=False), None, None)
    assert list(study.samples) == SAMPLES


@pytest.mark.parametrize("form", ["{}.AVG_Signal", "AVG_Signal-{}"])
@pytest.mark.parametrize("has_sections", [False, True])
def test_genomestudio_gives_its_signal(tmp_path, form, has_sections):
    others = [form.replace("AVG_Signal", each) for each in ("Detection Pval", "Avg_NBEADS")]
    text = table({"PROBE_ID": IDS, "SYMBOL": SYMBOLS}, form, *others).to_csv(sep="\t", index=False)
    if has_sections:
        head = "[Header]\nGSGX Version\t1.9.0\nNormalization\tnone\n[Sample Probe Profile]\n"
        text = f"{head}{text}[Control Probe Profile]\n{text}"
    study = read(tmp_path, text)
    np.testing.assert_array_equal(study.values, WANTED.T)
    assert (list(study.samples), list(study.symbols)) == (SAMPLES, SYMBOLS)


def test_silac_experiments_are_read_as_their_ratios(tmp_path):
    others = ["Ratio H/L", "Ratio H/L {}", "Intensity {}", "Intensity L {}", "Intensity H {}"]
    study = read(tmp_path, table(MAXQUANT, "Ratio H/L normalized {}", *others).to_csv())
    np.testing.assert_array_equal(study.values, READ)
    assert study.scale == "ratio"


def test_spectral_counts_are_read_where_nothing_else_was_measured(tmp_path):
    frame = table(FRAGPIPE, "{} Spectral Count", "{} Total Spectral Count", "{} Intensity")
    study = read(tmp_path, frame.replace(77, 0).to_csv())
    np.testing.assert_array_equal(study.values, WANTED[:2].T)
    assert study.scale == "counts"


def test_logs_under_the_old_names_are_not_called_intensities(tmp_path):
    assert (
        read(tmp_path, "Protein IDs,LFQ intensity a,LFQ intensity b\nP1,23.5,24.1\n").scale is None
    )


@pytest.mark.parametrize("save", [pd.DataFrame.to_csv, pd.DataFrame.to_parquet])
@pytest.mark.parametrize(
    ("fixed", "run", "quantity"),
    [
        (DIANN | {"Decoy": [0, 0, 1], "PG.Quantity": 5}, "Run", "PG.MaxLFQ"),
        (SPECTRONAUT | {"EG.IsDecoy": [False, False, True]}, "R.FileName", "PG.Quantity"),
    ],
)
def test_a_report_with_a_row_for_each_precursor_gives_proteins(
    tmp_path, fixed, run, quantity, save
):
    rows = table(fixed, "{}").melt(list(fixed), var_name=run, value_name=quantity)
    report = pd.concat([rows.assign(**{"Precursor.Id": each}) for each in ("AK2", "CR3")])
    study = read(tmp_path, save(report, index=False))
    np.testing.assert_array_equal(study.values, READ)
    assert (list(study.symbols), list(study.labels)) == (SYMBOLS[:2], LABELS)
    assert "decoys" in notes(study)


@pytest.mark.parametrize("forms", [("{}_count", "{}_FPKM"), ("TPM.{}", "cov.{}", "FPKM.{}")])
@pytest.mark.parametrize("sheet", [sheet_of(SAMPLES), None])
def test_an_unknown_tools_quantities_are_told_apart(tmp_path, forms, sheet):
    study = read(tmp_path, table({"gene": IDS}, *forms).to_csv(index=False), sheet, None)
    np.testing.assert_array_equal(study.values, WANTED.T)
    assert list(study.samples) == SAMPLES


def test_runs_that_were_renamed_are_still_samples(tmp_path):
    frame = table(DIANN, "{}", names=["a", "b.raw", "c.raw", "d"])[:2]
    np.testing.assert_array_equal(read(tmp_path, frame.to_csv(index=False)).values, READ)
