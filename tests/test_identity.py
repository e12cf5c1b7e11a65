"""Telling individuals apart by their expression."""

import numpy as np
import pandas as pd
import pytest
from studies import check, exchanged, filled, sheet_of, study_of

import labelsift as ls


def cohort(patients, tissues=("blood", "skin", "fat"), markers=60, genes=600, seed=0):
    """Each patient in each tissue. The last genes differ by patient, under stronger trends."""
    names = np.repeat([f"P{at:03}" for at in range(patients)], len(tissues))
    sheet = sheet_of(len(names), tissue=list(tissues) * patients, patient=names)
    rng, values = np.random.default_rng(seed + 1), study_of(sheet, ["tissue"], genes, seed)
    values += rng.normal(0, 0.3, (len(sheet), 3)) @ rng.normal(size=(3, genes))
    own = rng.binomial(2, 0.4, (patients, markers)).repeat(len(tissues), axis=0)
    values.iloc[:, genes - markers :] += 1.2 * own
    return values, sheet


def kinds(result):
    """The flags on the patients. The made-up trends also make a few poor replicates."""
    return {result.table.index[f.row]: f.kind for f in result.flags if f.column == "patient"}


@pytest.mark.parametrize("patients", [6, 20, 400])
@pytest.mark.parametrize("pair", [(0, 3), (0, 4)], ids=["within a tissue", "across tissues"])
def test_an_exchange_between_patients_is_found_and_mended(patients, pair):
    values, sheet = cohort(patients)
    assert kinds(check(values, sheet)) == {}
    result = check(values, wrong := exchanged(sheet, pair))
    assert filled(result, "suggested_subject") == sheet["patient"].iloc[list(pair)].to_dict()
    assert ls.repair(result, wrong)[sheet.columns].equals(sheet)
    assert result.table["nearest_subject"].iloc[0] == "P000"
    own, other = result.measures[["subject_own", "subject_other"]].iloc[list(pair)].T.to_numpy()
    assert (other > own.clip(0)).all()
    # Among six patients the ratios are slight, and one stranger in seven has a positive one.
    assert (own < 0).all() or patients == 6


def test_with_two_samples_each_all_four_are_named_and_nothing_is_applied():
    values, sheet = cohort(15, ("tumour", "normal"))
    result = check(values, wrong := exchanged(sheet, (0, 2)))
    assert result.suspects == ["S01", "S02", "S03", "S04"]
    assert ls.repair(result, wrong)[wrong.columns].equals(wrong)


@pytest.mark.parametrize("patients", [4, 10, 40, 70])
def test_where_expression_shows_nobody_the_ratios_are_slight(patients):
    results = [check(*cohort(patients, markers=0, genes=2000, seed=seed)) for seed in range(3)]
    assert not any(map(kinds, results))
    assert np.median([result.measures["subject_own"].abs().mean() for result in results]) < 0.5


def test_known_markers_serve_a_study_too_small_to_learn_them():
    symbols = ["GSTM1", "GSTT1", "UGT2B17", "ERAP2", "HLA-DRB5", "PSPHP1", "HLA-DQB1", "FAM118A"]
    gains = []
    for seed in range(6):
        values, sheet = cohort(6, ("before", "after"), len(symbols), 2000, seed)
        named = values.set_axis([*values.columns[: -len(symbols)], *symbols], axis=1)
        with_names, without = (check(x, sheet).measures["subject_own"] for x in (named, values))
        gains.append(with_names.mean() - without.mean())
    assert np.mean(gains) > 0.3


def test_a_sample_of_nobody_and_a_patient_entered_twice():
    values, sheet = cohort(21, markers=150)
    foreign = exchanged(values, (0, 60))[:60]
    assert kinds(check(foreign, sheet[:60])) == {"S01": "no match"}
    values, sheet = cohort(20, ("a", "b", "c", "d"), 150)
    twice = sheet.assign(patient=sheet["patient"].mask(sheet.index.isin(["S01", "S02"]), "P999"))
    result = check(values, twice)
    assert kinds(result) == dict.fromkeys(["S01", "S02", "S03", "S04"], "same individual")
    assert ls.repair(result, twice)[twice.columns].equals(twice)


def test_shallow_pseudobulks_are_not_accused_and_a_library_that_moved_is():
    values, sheet = cohort(10, ("B", "T", "NK", "mono", "DC"), 100)
    rng = np.random.default_rng(0)
    depth = np.tile([1, 1, 0.3, 0.1, 0.01], 10) * rng.lognormal(0, 0.5, 50)
    counts = pd.DataFrame(rng.poisson(2**values * depth[:, None] / 10), sheet.index, values.columns)
    assert check(counts, sheet).suspects == []
    assert check(counts, exchanged(sheet, (0, 5))).suspects == ["S01", "S06"]


def test_neither_the_order_of_samples_nor_the_threads_matter():
    values, sheet = cohort(30, markers=12)
    order = np.random.default_rng(0).permutation(len(sheet))
    first = check(values, sheet, n_jobs=1).measures["subject_own"]
    second = check(values.iloc[order], sheet.iloc[order], n_jobs=3).measures["subject_own"]
    np.testing.assert_allclose(first, second[first.index], atol=0.02)
