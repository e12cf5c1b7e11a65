"""Each kind of accident: what is said of it, and the sheet that mends it."""

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner
from studies import check, exchanged, public, sheet_of, study_of

import labelsift as ls
from labelsift.cli import main

RNG, ROWS = np.random.default_rng(0), np.arange(96)
CHECKED = ["tissue", "diet"]
TRUE = sheet_of(
    96,
    tissue=RNG.choice(["liver", "lung", "skin", "heart"], 96),
    diet=RNG.choice(["chow", "fat"], 96),
    weight=RNG.uniform(20, 30, 96).round(1),
    batch=RNG.choice(list("ABCDE"), 96),
    plate="P2",
    well=[f"{'ABCDEFGH'[at % 8]}{at // 8 + 1:02}" for at in ROWS],
)
VALUES = study_of(TRUE, CHECKED)
UNLIKE = int(np.flatnonzero((TRUE[CHECKED] != TRUE[CHECKED].iloc[0]).all(axis=1))[0])


def with_records(sources, columns=CHECKED):
    return TRUE.assign(**{name: TRUE[name].to_numpy()[sources] for name in columns})


def within(start, stop, change):
    return np.concatenate([ROWS[:start], change(ROWS[start:stop]), ROWS[stop:]])


ACCIDENTS = {
    "exchange": ("exchange", with_records(exchanged(ROWS, (0, UNLIKE))), "Exchange S01 and"),
    "relabel": (
        "relabel",
        TRUE.assign(
            diet=TRUE["diet"].where(ROWS != 11, TRUE["diet"].map({"chow": "fat", "fat": "chow"}))
        ),
        "Change the diet of S12",
    ),
    "shift": (
        "shift",
        with_records(within(40, 70, lambda rows: np.roll(rows, 1))),
        "one row too low",
    ),
    "shift of one column": (
        "shift",
        with_records(within(20, 60, lambda rows: np.roll(rows, -1)), ["tissue"]),
        "one row too high",
    ),
    "reversal": ("reversal", with_records(within(10, 34, np.flip)), "Rows 1"),
    "turned plate": ("reversal", with_records(ROWS[::-1]), "Plate P2 is rotated by 180 degrees."),
    "recode": (
        "recode",
        TRUE.assign(
            diet=TRUE["diet"].where(
                TRUE["batch"] != "E", TRUE["diet"].map({"chow": "fat", "fat": "chow"})
            )
        ),
        "In batch E,",
    ),
}


def test_a_right_sheet_passes_and_is_left_as_it_is():
    result = check(VALUES, TRUE)
    assert (result.status, result.repairs) == ("pass", ())
    assert ls.repair(result, TRUE).equals(TRUE)


@pytest.mark.parametrize("name", ACCIDENTS)
def test_one_accident_is_one_repair_after_which_the_sheet_passes(name):
    kind, sheet, words = ACCIDENTS[name]
    before, result = sheet.copy(), check(VALUES, sheet)
    (repair,) = result.repairs
    assert (result.status, repair.kind) == ("fail", kind)
    assert words in str(repair)
    # Only what moves records is applied unasked.
    assert repair.is_safe == bool(repair.moves)
    mended = ls.repair(result, sheet, accept=[] if repair.is_safe else [1])
    assert mended[TRUE.columns].equals(TRUE)
    assert all(mended[f"{each}_original"].equals(sheet[each]) for each in repair.columns)
    assert sheet.equals(before)
    assert check(VALUES, mended).status == "pass"


def test_a_confirmed_exchange_moves_the_specimen_and_not_the_measurement():
    sheet = with_records(exchanged(ROWS, (0, UNLIKE)), [*CHECKED, "weight"])
    result, pair = check(VALUES, sheet), TRUE.index[[0, UNLIKE]]
    assert ls.repair(result, sheet)["weight"].equals(sheet["weight"])
    assert ls.repair(result, sheet, exchange=[pair])[TRUE.columns].equals(TRUE)


def test_a_label_that_shows_nothing_is_no_evidence_for_the_exchange_that_moves_it():
    true = TRUE[CHECKED].assign(arm=["x", "y"] * 48)
    true.loc[true.index[UNLIKE], "arm"] = "y"
    result = check(VALUES, exchanged(true, (0, UNLIKE)))
    assert "Its diet is recorded as" in result.table["reason"].iloc[0]
    assert "Its arm" not in result.table["reason"].iloc[0] + str(result)
    assert "Its arm" in result.table["arm_reason"].iloc[0]


@pytest.mark.parametrize("struck", [["strain", "dose", "mouse"], ["strain", "dose"]])
def test_subjects_that_nothing_shows_move_only_if_the_design_needs_it(struck):
    true = sheet_of(
        24, strain=np.repeat(["wt", "ko"], 12), dose=["low", "high"] * 12, mouse=np.arange(24) // 2
    )
    sheet = true.assign(**exchanged(true, (0, 23))[struck])
    result = check(study_of(true, ["strain", "dose"]), sheet)
    assert ls.repair(result, sheet)[true.columns].equals(true)
    assert all(each.repaired >= 40 for each in result.impact)


def test_a_combined_column_follows_its_parts():
    true = TRUE.assign(group=TRUE["tissue"] + "." + TRUE["diet"])
    sheet = true.assign(**exchanged(true, (0, UNLIKE))[[*CHECKED, "group"]])
    assert ls.repair(check(VALUES, sheet), sheet)[true.columns].equals(true)


def test_a_tie_names_both_accounts_and_changes_nothing():
    true = sheet_of(16, strain=np.repeat(list("abcdefgh"), 2))
    sheet = exchanged(true, (0, 2))
    result = check(study_of(true, ["strain"]), sheet)
    (repair,) = result.repairs
    assert {repair.samples, repair.alternatives[0].samples} == {("S01", "S03"), ("S02", "S04")}
    assert result.suspects == ["S01", "S02", "S03", "S04"]
    assert result.table["probability"].max() < 0.9
    assert ls.repair(result, sheet).equals(sheet)
    assert ls.correct(result, action="drop").notna().all()


def test_a_shift_across_a_failed_sample_is_mended():
    values = VALUES.copy()
    values.iloc[55] = np.random.default_rng(1).permutation(values.iloc[55])
    sheet = ACCIDENTS["shift"][1]
    result = check(values, sheet)
    assert result.table["verdict"].iloc[55] == "outlier"
    assert ls.repair(result, sheet)[CHECKED].equals(TRUE[CHECKED])


def sorted_sheets():
    """True sheets in which several stretches restore the same groups, and a stretch for each."""
    rows = np.arange(36)
    blocks = sheet_of(36, condition=np.repeat(list("abc"), 12))
    pairs = sheet_of(36, condition=["pre", "post"] * 18)
    for start, stop in [(0, 20), (3, 30), (8, 36), (4, 32)]:
        yield blocks, np.r_[rows[:start], rows[start:stop][::-1], rows[stop:]]
    for start, stop in [(0, 14), (0, 24), (10, 36), (20, 36)]:
        yield pairs, np.r_[rows[:start], np.roll(rows[start:stop], 1), rows[stop:]]


@pytest.mark.parametrize(("true", "sources"), list(sorted_sheets()))
def test_a_stretch_that_could_give_the_groups_other_names_damages_nothing(true, sources):
    sheet = true.iloc[sources].set_axis(true.index)
    result = check(study_of(true, ["condition"]), sheet)
    assert result.status != "pass"
    mended = ls.repair(result, sheet)["condition"]
    assert (mended == true["condition"])[mended != sheet["condition"]].all()


@pytest.mark.parametrize("seed", range(3))
def test_an_unrecorded_factor_along_a_sorted_sheet_is_no_reversal(seed):
    sheet = sheet_of(40, condition=np.repeat(["a", "b"], 20))
    hidden = sheet.assign(run=np.repeat(list("pqpq"), 10))
    values = study_of(hidden, ["condition", "run"], seed=seed)
    values += 2 * (study_of(hidden, ["run"], seed=seed + 9) - 8)
    result = check(values, sheet)
    assert result.repairs == ()


def test_a_sheet_that_has_changed_is_refused():
    sheet = ACCIDENTS["exchange"][1]
    with pytest.raises(ls.InputError, match="S05"):
        ls.repair(
            check(VALUES, sheet), sheet.assign(diet=sheet["diet"].where(ROWS != 4, "excluded"))
        )


def test_the_command_seeks_a_stretch_in_the_order_of_the_sheets_file(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    VALUES.sample(frac=1, random_state=0).T.round(3).to_csv(
        "values.tsv", sep="\t", index_label="gene"
    )
    ACCIDENTS["shift"][1].to_csv("sheet.csv")

    def run(line):
        return CliRunner().invoke(main, line.split())

    ran = run("detect values.tsv --samples sheet.csv --out out --strict")
    assert ran.exit_code == 1
    assert "are one row too low." in ran.stdout
    assert run("correct out --samples sheet.csv --out fixed.csv").exit_code == 0
    assert pd.read_csv("fixed.csv", index_col=0)[TRUE.columns].equals(TRUE)
    assert run("detect values.tsv --samples fixed.csv --strict").exit_code == 0


@pytest.mark.parametrize(
    ("name", "kind", "count"), [("gompers_chd8", "recode", 11), ("mammary_fu", "exchange", 2)]
)
def test_a_real_accident_is_told_from_the_recorded_sheet(data, name, kind, count):
    values, true = public(data.parent / "studies" / name)
    recorded = true.filter(like="recorded_").rename(
        columns=lambda each: each.removeprefix("recorded_")
    )
    result = check(values, true.drop(columns=true.filter(like="recorded_")).assign(**recorded))
    wrong = true.index[(true[recorded.columns] != recorded).any(axis=1)].tolist()
    assert (result.suspects, len(wrong)) == (wrong, count)
    assert result.repairs[0].kind == kind


@pytest.mark.parametrize("first", [0, 1])
def test_an_exchange_about_the_middle_of_a_sorted_sheet_is_no_reversal(data, first):
    values, true = public(data.parent / "corpus" / "gse125856_fat_depots")
    result = check(values, exchanged(true, (first, len(true) - 1)))
    assert {repair.kind for repair in result.repairs} == {"exchange"}
