"""The sex genes of several species, with and without a column to hold them against."""

import numpy as np
import pandas as pd
import pytest
from test_knowledge import counts, flat_study, named, rows_of

import labelsift as ls
from labelsift.model._study import Study

IS_MALE = np.arange(24) % 4 < 2
LETTERS = np.where(IS_MALE, "M", "F")
WORDS = np.where(IS_MALE, "male", "female").tolist()


def sexed(is_male, female=("XIST",), male=("RPS4Y1", "DDX3Y"), both=()):
    means = flat_study(len(is_male), [*female, *male, *both])
    means.loc[np.asarray(is_male), list(female)] = 0.5
    means.loc[~np.asarray(is_male), list(male)] = 0.5
    return means


def check(means, **columns):
    values = counts(means)
    sheet = pd.DataFrame({"condition": np.resize([*"ab"], len(means)), **columns}, values.index)
    return ls.detect(Study(values.to_numpy(float), values.columns, sheet, ()), progress=False)


@pytest.mark.parametrize(
    ("female", "male", "both"),
    [
        (["HINTW"], [], ["RPS4Y1", "USP9Y"]),
        (["Yp1"], ["lncRNA:roX1", "lncRNA:roX2"], []),
        ([], ["Eif2s3y", "Kdm5d"], ["Ddx3y"]),
        ([], ["ENSRNOG00000060048", "ENSRNOG00000057231"], []),
        (["221728_x_at"], ["201909_at"], []),
        (["ILMN_1764573"], ["ILMN_1783142"], []),
        ([], ["sp|Q9BY66|KDM5D_HUMAN"], ["DDX3X;DDX3Y"]),
    ],
    ids=["chicken", "fly", "rat", "rat ids", "Affymetrix", "Illumina", "proteins"],
)
def test_one_wrong_sex_is_named_in_each_species(female, male, both):
    result = check(sexed(IS_MALE, female, male, both), sex=["F", *LETTERS[1:]])
    assert result.table["inferred_sex"].tolist() == WORDS
    assert rows_of(result, "sex") == named(result) == [0]


def test_hens_are_not_called_male_for_autosomal_genes():
    result = check(sexed(IS_MALE, [], [], ["RPS4Y1", "USP9Y"]), sex=LETTERS)
    assert (result.flags, result.table["inferred_sex"].notna().sum()) == ((), 0)


def test_a_lone_marker_that_is_alike_in_both_sexes_accuses_nobody():
    assert check(sexed(IS_MALE, [], [], ["KDM5D", "UTY"]), sex=LETTERS).flags == ()


def test_the_methylation_of_xist_tells_sex():
    rng = np.random.default_rng(0)
    betas = pd.DataFrame(rng.beta(0.5, 0.5, 300) * 0.9 + rng.uniform(0, 0.1, (24, 300)))
    betas = betas.add_prefix("cg")
    betas["cg03554089"] = np.where(IS_MALE, 0.92, 0.68) + rng.normal(0, 0.01, 24)
    result = ls.detect(betas, [*"ab"] * 12, sex=["F", *LETTERS[1:]], progress=False)
    assert rows_of(result, "sex") == [0]


def test_codes_in_another_language_mean_what_fits():
    result = check(sexed(IS_MALE), sex=["M", *np.where(IS_MALE, "H", "M")[1:]])
    assert [(flag.row, flag.suggested) for flag in result.flags] == [(0, "H")]


def test_a_sex_that_no_sample_has_is_suggested_in_the_sheets_style():
    result = check(sexed(np.arange(12) == 4), sex=["F"] * 12)
    assert [(flag.row, flag.suggested) for flag in result.flags] == [(4, "M")]


def test_one_sample_of_another_sex_is_said_without_a_column():
    result = check(sexed(np.arange(12) == 4))
    assert [(flag.row, flag.kind, flag.suggested) for flag in result.flags] == [
        (4, "odd sex", "male")
    ]
    assert result.status == "review"
    assert check(sexed(IS_MALE)).flags == ()
    assert check(sexed(IS_MALE)).table["inferred_sex"].tolist() == WORDS


def test_a_sample_of_another_sex_than_its_subject_is_said():
    donors = np.arange(24) // 4
    result = check(sexed((donors % 2 == 0) ^ (np.arange(24) == 5)), donor=donors.astype(str))
    assert rows_of(result, "odd sex", "subject", "no match") == [5]


def test_both_sexes_in_one_sample_are_a_mixture_but_not_in_a_whole_class():
    means = sexed(IS_MALE)
    means.loc[0, "XIST"] = 300
    assert rows_of(check(means, sex=LETTERS), "mixture") == [0]
    means.loc[IS_MALE, "XIST"] = np.linspace(200, 900, 12)
    placentas = check(means, sex=LETTERS)
    assert (placentas.flags, placentas.table["inferred_sex"].tolist()) == ((), WORDS)


def test_xxy_men_are_neither_mixtures_nor_women():
    means, is_xxy = sexed(IS_MALE), IS_MALE & (np.arange(24) < 8)
    means.loc[is_xxy, "XIST"] = [600, 900, 1500, 2500]
    karyotypes = np.select([is_xxy, IS_MALE], ["47XXY", "46XY"], "46XX")
    assert check(means, sex=LETTERS, karyotype=karyotypes).flags == ()


def test_of_several_sexes_only_the_specimens_is_held_against_the_genes():
    result = check(sexed(IS_MALE), maternal_sex=["F"] * 24, fetal_sex=["F", *LETTERS[1:]])
    assert [(flag.row, flag.column) for flag in result.flags] == [(0, "fetal_sex")]


def test_blood_may_have_the_donors_sex():
    donors = np.where(IS_MALE ^ (np.arange(24) % 3 == 0), "M", "F")
    is_grafted = np.arange(24) < 4
    means = sexed(np.where(is_grafted, donors, LETTERS) == "M")
    assert check(means, recipient_sex=LETTERS, donor_sex=donors).flags == ()


def test_classes_whose_levels_differ_do_not_hide_a_wrong_sex():
    is_male, sites = np.arange(72) % 2 == 0, np.arange(72) // 12
    genes = {"XIST": 4.0 * ~is_male, "RPS4Y1": 4.0 * is_male}
    rng = np.random.default_rng(0)
    logs = pd.DataFrame(genes).add(3.0 + 1.5 * sites, axis=0) + rng.normal(0, 0.2, (72, 2))
    sexes = np.where(is_male ^ (np.arange(72) == 0), "M", "F")
    result = ls.detect(logs, sites.astype(str), sex=sexes, scale="log", progress=False)
    assert rows_of(result, "sex") == [0]
