"""A further assay of the same specimens."""

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner
from studies import check, exchanged, filled, sheet_of, study_of

import labelsift as ls
from labelsift.cli import main

SHEET = sheet_of(60, condition=["normal", "tumour"] * 30)
#: What makes each specimen itself.
TRAITS = np.random.default_rng(1).normal(size=(60, 25))


def measured(values, seed):
    rng = np.random.default_rng(seed)
    return values + 0.2 * TRAITS @ rng.normal(size=(25, values.shape[1]))


RNA = measured(study_of(SHEET, ["condition"]), 2)
PROTEIN = RNA.iloc[:, :300] + np.random.default_rng(3).normal(10, 0.6, (60, 300))
LIPIDS = measured(study_of(SHEET, ["condition"], 200, seed=4), 5).add_prefix("lipid_")


@pytest.mark.parametrize("assay", [PROTEIN, LIPIDS], ids=["shared names", "no shared names"])
def test_an_exchange_within_a_class_is_found_with_its_partner(assay):
    assert check(RNA, SHEET, assays={"other": assay}).status == "pass"
    result = check(RNA, SHEET, assays={"other": exchanged(assay, (0, 4))})
    assert filled(result, "other_belongs_to") == {"S01": "S05", "S05": "S01"}
    assert (result.status, result.repairs[0].side) == ("fail", "unknown")
    assert ls.repair(result, SHEET).equals(SHEET)


def test_the_sheet_or_a_third_assay_says_which_side_is_wrong():
    def side(rna, **assays):
        return check(rna, SHEET, assays=assays).repairs[0].side

    assert side(RNA, protein=exchanged(PROTEIN, (0, 1))) == "assay"
    assert side(exchanged(RNA, (0, 1)), protein=PROTEIN) == "main"
    assert side(RNA, protein=exchanged(PROTEIN, (0, 2)), lipids=LIPIDS) == "assay"
    assert side(exchanged(RNA, (0, 2)), protein=PROTEIN, lipids=LIPIDS) == "main"
    assert (
        check(RNA, exchanged(SHEET, (0, 1)), assays={"protein": PROTEIN}).repairs[0].side == "sheet"
    )


def test_a_shift_in_an_assay_is_one_repair():
    sources = np.r_[0:20, np.roll(np.arange(20, 32), 1), 32:60]
    result = check(RNA, SHEET, assays={"protein": PROTEIN.iloc[sources].set_axis(SHEET.index)})
    assert [each.kind for each in result.repairs] == ["shift"]
    assert (
        list(filled(result, "protein_belongs_to").values()) == SHEET.index[sources[20:32]].tolist()
    )


def test_a_sample_under_two_names_and_a_stranger():
    protein, rng = PROTEIN.copy(), np.random.default_rng(0)
    protein.iloc[4] = protein.iloc[10] + rng.normal(0, 0.3, 300)
    protein.iloc[7] = protein.iloc[-1]
    result = check(RNA[:-1], SHEET[:-1], assays={"p": protein[:-1]})
    assert filled(result, "p_belongs_to") == {"S05": "S11", "S08": "unknown"}


def test_samples_may_overlap_in_part_and_come_in_any_order():
    protein = exchanged(PROTEIN, (20, 22)).iloc[:9:-1].rename({"S60": "extra"})
    result = ls.detect(RNA, SHEET["condition"], assays={"protein": protein.mask(protein > 21)})
    assert result.suspects == ["S21", "S23"]
    assert (result.assays[0].samples, result.assays[0].unmatched) == (49, ("extra",))


@pytest.mark.parametrize("assay", [PROTEIN, LIPIDS], ids=["shared names", "no shared names"])
def test_without_a_link_it_abstains_and_clears_nothing(assay):
    result = check(
        RNA, SHEET, assays={"other": assay.sample(frac=1, random_state=0).set_axis(SHEET.index)}
    )
    assert (result.suspects, result.assays[0].caught_share, result.status) == ([], 0, "unchecked")
    assert "No link" in result.summary()


def test_the_command_takes_an_assay_and_stores_it(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name, values in {"rna": RNA, "protein": exchanged(PROTEIN, (0, 2))}.items():
        values.T.round(3).to_csv(f"{name}.csv", index_label="gene")
    SHEET.to_csv("sheet.csv")
    line = "detect rna.csv --samples sheet.csv --assay protein=protein.csv --out out --strict"
    assert CliRunner().invoke(main, line.split()).exit_code == 1
    assert filled(ls.Result.load("out"), "protein_belongs_to") == {"S01": "S03", "S03": "S01"}


@pytest.mark.parametrize(
    ("assays", "cause"),
    [
        ([PROTEIN], "must be a dict"),
        ({"p": PROTEIN.T}, "transpose"),
        ({"p": pd.DataFrame({"a": ["x"]})}, "assay 'p'"),
    ],
)
def test_a_bad_assay_is_refused(assays, cause):
    with pytest.raises(ls.InputError, match=cause):
        check(RNA, SHEET, assays=assays)
