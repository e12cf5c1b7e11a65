"""What each column of a sheet is taken for when none is named."""

import numpy as np
import pandas as pd
import pytest
from studies import check, exchanged, sheet_of, study_of

import labelsift as ls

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
