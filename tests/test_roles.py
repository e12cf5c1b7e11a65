"""What each column of a sheet is taken for when none is named."""

import numpy as np
import pandas as pd
import pytest
from studies import check, exchanged, sheet_of, study_of

import labelsift as ls
from labelsift.intake import _design
from labelsift.model._sexes import FEMALE, MALE

ROWS = np.arange(24)
SHEET = sheet_of(
    24, genotype=np.where(ROWS % 2, "KO", "WT"), time=np.where(ROWS < 12, "early", "late")
)
VALUES = study_of(SHEET, ["genotype", "time"])
RNG = np.random.default_rng(0)
OTHERS = {
    "Gender": (RNG.choice(["F", "M"], 24), "sex"),
    "donor_id": ([f"D{at // 4}" for at in ROWS], "subject"),
    "seq_batch": (ROWS // 2 % 3, "batch"),
    "received": (RNG.choice(["2021-03-01", "2021-03-08"], 24), "batch"),
    "strandedness": (RNG.choice(["forward", "reverse"], 24), "batch"),
    "Plate": (["P1"] * 24, "plate"),
    "Well": ([f"{'ABCDEFGH'[at % 8]}{at // 8 + 1:02}" for at in ROWS], "well"),
    "age": (RNG.uniform(20, 80, 24).round(1), "number"),
    "response": (RNG.choice(["yes", "no"], 24), "outcome"),
    "fastq_1": ([f"reads/{at}.fq.gz" for at in ROWS], "technical"),
    "Run": ([f"SRR{1000 + at}" for at in ROWS], "technical"),
    "total reads": (RNG.integers(10**7, 10**8, 24), "technical"),
    "group": (SHEET["genotype"] + "_" + SHEET["time"], "derived"),
    "box": (RNG.choice(list("ABC"), 24), "label"),
}
CLUTTERED = SHEET.assign(**{name: cells for name, (cells, _) in OTHERS.items()})


def test_each_column_gets_its_role():
    roles = {name: role for name, (_, role) in OTHERS.items()}
    assert check(VALUES, CLUTTERED).roles == {"genotype": "label", "time": "label", **roles}


@pytest.mark.parametrize("pairs", [(), ((0, 13),), ((2, 3),)])
def test_columns_that_mean_nothing_change_no_verdict(pairs):
    values = exchanged(VALUES, *pairs)
    plain, cluttered = check(values, SHEET), check(values, CLUTTERED)
    assert plain.suspects == SHEET.index[np.ravel(pairs).astype(int)].tolist()
    assert cluttered.table["verdict"].equals(plain.table["verdict"])


def test_an_ignored_column_is_left_out_and_a_named_label_stands_alone():
    values = exchanged(VALUES, (0, 12))
    assert check(values, SHEET, ignore="time").suspects == []
    named = ls.detect(ls.Study(values.to_numpy(), values.columns, SHEET, ()), "genotype")
    assert named.suspects == []
    assert "--label 'time'" in named.summary()


def test_an_outcome_alone_names_no_sample():
    sheet = SHEET.assign(response=np.where(ROWS % 4 < 2, "yes", "no"))
    values = study_of(sheet, ["genotype", "time", "response"])
    assert check(exchanged(values, (0, 2)), sheet).suspects == []


def test_groups_come_from_the_names_where_no_column_holds_any():
    names = [f"{group}_REP{at}" for group in ("WT", "KO") for at in range(1, 5)]
    sheet = pd.DataFrame({"group": [name[:2] for name in names]}, names)
    result = ls.detect(exchanged(study_of(sheet, ["group"]), (0, 7)))
    assert result.suspects == ["WT_REP1", "KO_REP4"]
    assert "taken from the samples' names" in result.summary()


@pytest.mark.parametrize("said_by", ["names", "column"])
def test_technical_replicates_are_one_tube(said_by):
    tubes, rng = SHEET.iloc[:8, :1], np.random.default_rng(1)
    values = exchanged(study_of(tubes, ["genotype"]), (0, 1)).loc[tubes.index.repeat(2)]
    sheet = tubes.loc[values.index]
    if said_by == "names":
        names = [f"{name}_L00{at % 2 + 1}" for at, name in enumerate(values.index)]
    else:
        names, sheet = [f"run{at}" for at in range(16)], sheet.assign(library=sheet.index)
    result = check(
        values.set_axis(names) + rng.normal(0, 0.05, values.shape), sheet.set_axis(names)
    )
    assert result.suspects == names[:4]
    assert [each.kind for each in result.repairs] == ["exchange"]
    assert result.table["duplicate_of"].isna().all()


def test_a_label_that_cannot_be_checked_lowers_the_caught_share_of_the_sex():
    sheet = sheet_of(24, condition=list("abcdef") * 4, sex=np.where(ROWS < 12, "F", "M"))
    assert 0.4 < check(study_of(sheet, ["sex"]), sheet).caught_share < 0.7


def design_of(sheet, y=None, **options):
    study = ls.Study(np.zeros((len(sheet), 1)), pd.Index(["g"]), sheet, ())
    unnamed = {"batch": None, "subject": None, "sex": None, "ignore": ()}
    return _design.design_of(study, y, **unnamed | options, one_label=False, needs_label=True)


def roles_of(sheet):
    return {each.name: each.role for each in design_of(sheet).factors}


def main_of(sheet, y=None):
    return {each.name for each in design_of(sheet, y).factors if each.is_main}


def cycled(*values, every=1):
    return [values[at // every % len(values)] for at in ROWS]


SEX = cycled("F", "M", every=3)


@pytest.mark.parametrize(
    ("name", "cells", "role"),
    [
        *(
            (name, [f"{at // 2:03}-X" for at in ROWS], "subject")
            for name in (
                "Case ID",
                "SUBJID",
                "USUBJID",
                "PTID",
                "PATNO",
                "RID",
                "study_id",
                "Block",
                "Pt #",
                "Case",
                "Patient_Study_ID",
                "donor_uuid",
                "pig no",
            )
        ),
        ("source_name_ch1", [f"Donor {at // 4}" for at in ROWS], "subject"),
        ("Cage ID", [f"C{at // 3}" for at in ROWS], "label"),
        ("plasmid", cycled("p1", "p2", "p3", "p4", "p5", "p6", every=2), "label"),
        ("tube", ROWS + 1, "technical"),
        ("x7", RNG.permutation(24) + 301, "technical"),
        ("notebook page", ROWS // 6 + 1, "technical"),
        ("leaf", ROWS // 6 + 41, "unused"),
        ("weight_g", cycled(21, 23, 24, 26, every=2), "number"),
        ("lesions", [0] * 13 + [2] * 5 + [3] * 4 + [7] * 2, "number"),
        ("temperature", cycled(4, 22, 30, every=2), "label"),
        ("hours", (ROWS // 2) ** 2, "label"),
        ("day", ROWS // 2 % 3 + 5, "label"),
        ("cohort", cycled("wt", "ppar", every=2), "label"),
        ("cohort", cycled("C1", "C2", every=2), "batch"),
        ("study day", cycled(0, 7, 14, every=2), "label"),
        ("diet", cycled("CR", "SD", every=2), "label"),
        ("protocol", cycled("fasted", "fed", every=2), "label"),
        ("lab diagnosis", cycled("flu", "rsv", every=2), "label"),
        ("treatment date", cycled("May 3", "May 9", every=2), "batch"),
        ("date_of_birth", cycled("1970-01-02", "1981-05-06", every=2), "unused"),
        ("status", cycled("Alive", "Dead", every=2), "outcome"),
        ("BOR", cycled("PR", "SD", "PD", every=2), "outcome"),
        ("quant", [f"/data/run/{at}" for at in ROWS], "technical"),
        ("calls", [f"s{at}.vcf" for at in ROWS], "technical"),
    ],
)
def test_a_column_beside_a_design_gets_the_role_of_its_kind(name, cells, role):
    assert roles_of(SHEET.assign(**{name: cells}))[name] == role


@pytest.mark.parametrize("name", ["cohort", "protocol", "experiment", "severity", "kit", "smoker"])
@pytest.mark.parametrize("classes", [("mild", "grave"), ("A", "B"), (1, 2)])
def test_the_only_grouping_is_the_main_label_whatever_its_name(name, classes):
    sheet = sheet_of(24, sex=SEX, replicate=ROWS % 3, **{name: cycled(*classes)})
    assert (roles_of(sheet)[name], main_of(sheet)) == ("label", {name})


def test_a_prognosis_alone_is_main_and_stays_an_outcome():
    sheet = sheet_of(24, sex=SEX, status=cycled("Alive", "Dead"))
    assert (roles_of(sheet)["status"], main_of(sheet)) == ("outcome", {"status"})


@pytest.mark.parametrize("seed", range(3))
def test_factors_are_main_and_covariates_are_not_however_their_cells_lie(seed):
    rng = np.random.default_rng(seed)
    factors = {
        "condition": ["tumour"] * 50 + ["normal"] * 30,
        "vernalized": ["yes", "no"] * 40,
        "mice": ["sham"] * 20 + ["banded"] * 60,
    }
    covariates = {
        "smoker": ["yes", "no"] * 40,
        "procedure": ["biopsy", "surgery"] * 40,
        "statins": ["yes"] * 14 + ["no"] * 66,
        "grafted": ["yes", "no", None, None] * 20,
    }
    sheet = sheet_of(80, **{k: rng.permutation(v) for k, v in (factors | covariates).items()})
    assert set(roles_of(sheet).values()) == {"label"}
    assert main_of(sheet) == set(factors)
    assert main_of(sheet, "smoker") == {"smoker"}


def test_many_traits_beside_a_condition_are_not_main():
    traits = pd.DataFrame(np.random.default_rng(0).choice(["yes", "no"], (200, 30)))
    assert main_of(traits.add_prefix("x").assign(condition=["a", "b"] * 100)) == {"condition"}


@pytest.mark.parametrize("name", ["severity", "cohort"])
def test_a_covariate_does_not_displace_the_only_design(name):
    sheet = sheet_of(24, smoker=cycled("yes", "no", every=2), **{name: cycled("A", "B")})
    assert main_of(sheet) == {name}


def test_sexes_crossed_by_design_are_both_main():
    sheet = sheet_of(24, gonadal_sex=SEX, chromosomal_sex=cycled("XX", "XY"))
    assert main_of(sheet) == set(sheet)


def test_a_condition_that_the_sex_determines_is_still_main():
    assert main_of(sheet_of(24, sex=SEX, condition=cycled("a", "b", every=3))) == {"condition"}


def test_groups_come_from_titles_where_the_names_are_accessions():
    titles = [f"{group} #{at}" for group in ("Control", "Treated") for at in (1, 2, 3)]
    sheet = pd.DataFrame({"title": titles}, [f"GSM{at}" for at in range(101, 107)])
    assert design_of(sheet).factors[0].cells.tolist() == ["Control"] * 3 + ["Treated"] * 3


@pytest.mark.parametrize(
    ("columns", "records"),
    [
        ({"Patient Sex": SEX}, {"Patient Sex": True}),
        ({"sex": SEX, "genotype": cycled("W", "M")}, {"sex": True}),
        ({"sex": SEX, "karyotype": cycled("46,XX", "47XXY", every=3)}, {"sex": True}),
        ({"sex": SEX, "inferred_sex": ["M", *SEX[1:]]}, {"sex": True}),
        ({"group": cycled("female", "male")}, {"group": True}),
        ({"tissue": cycled("F", "M")}, {"tissue": False}),
        ({"intruder": cycled("female", "male")}, {"intruder": False}),
        ({"maternal_sex": "F", "fetal_sex": SEX}, {"maternal_sex": False, "fetal_sex": False}),
        ({"sex": "F", "fetal_sex": SEX}, {"sex": False, "fetal_sex": False}),
        ({"sex": SEX, "chromosomes": cycled("XX", "XY")}, {"sex": False, "chromosomes": False}),
    ],
)
def test_only_the_specimens_own_sex_is_forced_on_the_genes(columns, records):
    design = design_of(sheet_of(24, diet=cycled("a", "b", every=12), **columns))
    assert {each.factor.name: each.is_own for each in design.sexes} == records
    assert all(each.factor in design.factors for each in design.sexes)


def test_a_named_sex_is_the_specimens_own():
    sheet = SHEET.assign(sex="F", fetal_sex=SEX)
    (record,) = design_of(sheet, sex="fetal_sex").sexes
    assert (record.factor.name, record.is_own) == ("fetal_sex", True)


@pytest.mark.parametrize(
    ("cells", "is_worded", "sexes"),
    [
        (("H", "M", "U"), False, [FEMALE, MALE, -1]),
        ((1, 2, 0), False, [FEMALE, MALE, -1]),
        (("M", "W", "U"), True, [MALE, FEMALE, -1]),
        (("male", "gelding", "male"), True, [MALE, -1, MALE]),
    ],
)
def test_unknown_codes_of_sex_are_left_for_the_genes_to_read(cells, is_worded, sexes):
    (record,) = design_of(SHEET.assign(sex=cycled(*cells))).sexes
    assert (record.is_worded, record.sexes[:3].tolist()) == (is_worded, sexes)


@pytest.mark.parametrize(
    ("name", "cell", "is_control"),
    [
        *(("x", cell, True) for cell in ("pool", "Pooled QC", "Bridge 2", "blank", "NTC")),
        ("x", "internal reference", True),
        ("QC_0", None, True),
        ("bridge", "ref", True),
        ("pool", "KO", False),
        *(("x", cell, False) for cell in ("control", "beads", "reference", "empty vector")),
    ],
)
def test_pools_and_blanks_are_controls_and_in_no_class(name, cell, is_control):
    extra = pd.DataFrame({"genotype": cell}, [f"{name}{at}" for at in range(3)])
    design = design_of(pd.concat([SHEET, extra]))
    assert design.controls.tolist() == [False] * 24 + [is_control] * 3
    assert (design.factors[0].codes[24:] < 0).all() == is_control
    assert (cell in design.factors[0].levels) != is_control


@pytest.mark.parametrize("classes", [("pool", "riffle"), ("blank", "model", "low", "high")])
def test_one_of_equal_groups_is_no_set_of_controls(classes):
    assert not design_of(sheet_of(24, group=cycled(*classes))).controls.any()


@pytest.mark.parametrize(
    ("pattern", "tubes"),
    [
        ("S{tube}_S{tube}_L00{lane}.bam", 8),
        ("S{tube}_S{tube}_L00{lane}_R1_001.fastq.gz", 8),
        ("S{tube}_lane{lane}.sorted.bam", 8),
        ("S{tube}_lane{lane}_counts", 8),
        ("L00{lane}_S{tube}", 8),
        ("line{tube}_L3_{lane}", 24),
        ("line{tube}-L-1{lane}", 24),
    ],
)
def test_a_lane_in_a_name_is_told_from_a_larval_stage(pattern, tubes):
    names = [pattern.format(tube=at // 3, lane=at % 3 + 1) for at in ROWS]
    assert len(set(design_of(SHEET[["time"]].set_axis(names)).tubes)) == tubes


@pytest.mark.parametrize("name", ["source_name_ch1", "sample"])
def test_a_column_that_spells_out_the_group_marks_no_tubes(name):
    design = design_of(SHEET.assign(**{name: SHEET["genotype"] + " " + SHEET["time"]}))
    assert len(set(design.tubes)) == 24


@pytest.mark.parametrize("y", [None, "tissue"])
@pytest.mark.parametrize("known", [["liver"] * 4, ["liver", "heart", "lung", "kidney"]])
def test_classes_without_replicates_need_tissues_or_a_reference(known, y):
    assert main_of(sheet_of(4, tissue=known), y) == {"tissue"}
    unknown = sheet_of(4, tissue=[each[::-1] for each in known])
    assert design_of(unknown, y, has_reference=True).first("label").name == "tissue"
    with pytest.raises(ls.InputError, match=r"one class|different values|nothing to check"):
        design_of(unknown, y)


def test_the_comparisons_between_columns_grow_in_proportion(monkeypatch):
    calls, determines = [], _design.determines
    monkeypatch.setattr(_design, "determines", lambda *two: calls.append(0) or determines(*two))
    for columns in (50, 200):
        design_of(pd.DataFrame(RNG.choice(list("abc"), (24, columns))).add_prefix("x"))
        assert len(calls) <= 2 * _design.MAX_COMPARED * columns
        calls.clear()
