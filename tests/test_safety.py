"""What `repair` applies unasked, and what passes, whatever happened to the sheet."""

from collections import Counter

import numpy as np
import pandas as pd
import pytest
from studies import check, exchanged, sheet_of, study_of

import labelsift as ls


def made(rng):
    """A paired or a plain design with a sex, and the values of its true sheet."""
    size = 2 * rng.integers(3, 20)
    at = np.arange(size)
    true = sheet_of(
        size,
        condition=np.where(at % 2, "drug", "ctrl"),
        donor=[f"d{each}" for each in at // 2],
        sex=rng.choice(["F", "M"], size // 2)[at // 2],
    ).sample(frac=1, random_state=rng, ignore_index=True)
    true = true.set_axis(sheet_of(size).index)
    values = study_of(true, ["condition", "donor"], seed=rng.integers(2**32))
    values += rng.normal(0, rng.choice([0, 1, 3]), values.shape)
    values["XIST"] = np.where(true["sex"] == "F", 12, 2) + rng.normal(0, 0.3, size)
    values["RPS4Y1"] = np.where(true["sex"] == "F", 2, 12) + rng.normal(0, 0.3, size)
    return values, true if rng.random() < 0.6 else true[["condition"]]


def struck(true, rng):
    """After an exchange, slips, a shift, a reversal or a shuffle, of all columns or of one."""
    rows, kind = np.arange(len(true)), rng.integers(6)
    start = rng.integers(len(rows) // 2)
    if kind == 0:
        flipped = true["condition"].map({"drug": "ctrl", "ctrl": "drug"})
        return true.assign(condition=true["condition"].mask(rng.random(len(rows)) < 0.1, flipped))
    if kind < 3:
        rows = exchanged(rows, rng.choice(rows, 2, replace=False))
    else:
        rows[start:] = [
            np.roll(rows[start:], 1),
            rows[start:][::-1],
            rng.permutation(rows[start:]),
        ][kind - 3].copy()
    columns = true.columns if rng.random() < 0.8 else [rng.choice(true.columns)]
    return true.assign(**{name: true[name].to_numpy()[rows] for name in columns})


def test_a_safe_repair_keeps_the_four_conditions():
    applied = Counter()
    for seed in range(150):
        rng = np.random.default_rng(seed)
        values, true = made(rng)
        sheet = struck(true, rng)
        result = check(values, sheet, n_jobs=1)
        mended = ls.repair(result, sheet)[sheet.columns]
        for repair in (each for each in result.repairs if each.is_safe):
            applied[repair.kind] += 1
            assert repair.probability > 0.9
            assert not repair.alternatives
            assert len(sheet) > 8 or repair.columns != ("condition",)
            assert repair.moves or repair.columns == ("sex",)
            standings = {each.name: each.standing for each in result.columns}
            assert "checked" in {standings[name] for name in repair.columns}
            assert "out of order" not in standings.values()
            assert set(mended["condition"]) == set(sheet["condition"])
            if "donor" in sheet:
                own = mended[mended["donor"].isin(mended.loc[list(repair.samples), "donor"])]
                donors = own.groupby("donor")
                assert (donors["sex"].nunique() == 1).all(), seed
                assert (donors["condition"].nunique() == donors.size()).all(), seed
        # Two donors whose names are all that they exchange are the same sheet.
        cells = [name for name in sheet if name != "donor"]
        assert not ((sheet == true) & (mended != true))[cells].any(axis=None), seed
    assert min(applied[kind] for kind in ("exchange", "shift", "reversal")) >= 3


@pytest.mark.parametrize("size", [12, 40])
def test_a_sex_and_a_donor_that_fit_do_not_clear_a_shuffled_label(size):
    for seed in range(10):
        rng, at = np.random.default_rng(seed), np.arange(size)
        true = sheet_of(size, condition=at % 2, donor=at // 2, sex=np.where(at // 2 % 2, "F", "M"))
        values = study_of(true, ["condition", "donor", "sex"], seed=seed)
        sheet = true.assign(condition=rng.permutation(true["condition"]))
        result = check(values, sheet)
        if pd.crosstab(sheet["condition"], true["condition"]).max(axis=1).sum() < size:
            assert result.status != "pass"


def test_in_three_against_three_an_exchange_is_named_and_not_applied():
    true = sheet_of(6, condition=list("aaabbb"))
    sheet = exchanged(true, (0, 5))
    result = check(study_of(true, ["condition"]), sheet)
    assert result.suspects == ["S01", "S06"]
    assert ls.repair(result, sheet).equals(sheet)
    assert ls.repair(result, sheet, accept=[1])[["condition"]].equals(true)


def test_codes_that_are_exchanged_in_one_level_are_named_and_not_applied():
    true = sheet_of(24, condition=list("ab") * 12, diet=np.repeat(list("xyz"), 8))
    sheet = true.assign(condition=list("ba") * 4 + list("ab") * 8)
    result = check(study_of(true, ["condition", "diet"]), sheet)
    assert result.suspects == list(true.index[:8])
    assert ls.repair(result, sheet).equals(sheet)
