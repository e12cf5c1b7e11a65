import numpy as np
import pandas as pd
import pytest
from studies import PUBLIC, filled, log_study, public

import labelsift as ls
from labelsift import detect
from labelsift.synthetic import realistic


def outliers(result):
    return result.table.index[result.table["verdict"] == "outlier"].tolist()


def paired(donors=12, signature=1.0, conditions=2, seed=0):
    """Every donor in every condition, with a donor signature in 60 genes."""
    x, _ = log_study(donors * conditions * 2, 1000, seed)
    x, rng = x[::2], np.random.default_rng(seed + 1)
    donor, condition = np.divmod(np.arange(len(x)), conditions)
    x[:, :100] += rng.normal(0, 1.5, (conditions, 100))[condition]
    x[:, -60:] += rng.normal(0, signature, (donors, 60))[donor]
    return x, condition, donor


@pytest.mark.parametrize("name", PUBLIC)
def test_public_studies_show_planted_duplicates_and_little_else(data, name):
    values, sheet = public(data / name)
    row = values.iloc[3]
    noisy = values.iloc[8] * np.random.default_rng(0).lognormal(0, 0.15, len(row))
    copies = pd.DataFrame(np.array([row * 2, noisy.round(2)]), ["deeper", "noisy"], values.columns)
    result = detect(pd.concat([values, copies]), [*sheet["label"], *sheet["label"].iloc[[3, 8]]])
    twins = filled(result, "duplicate_of")
    assert [twins["deeper"], twins["noisy"]] == values.index[[3, 8]].tolist()
    # srbct holds two pairs of its own, one of which differs only by a constant factor.
    assert len(twins) == (8 if name == "srbct" else 4)
    assert outliers(result) == []


def test_thinned_and_repeated_copies_are_duplicates():
    study = realistic(30, 3000)
    thinned = np.random.default_rng(0).binomial(study.values[4].astype(int), 0.5)
    x = np.vstack([study.values, thinned, *[study.values[7]] * 6])
    y = [*study.labels, study.labels[4], *[1 - study.labels[7]] * 6]
    result = detect(x, y, subject=[*range(30), 9, *[None] * 6])
    assert filled(result, "duplicate_of") == {4: 30, 30: 4, 7: 31} | dict.fromkeys(range(31, 37), 7)
    assert result.status == "fail"


def test_a_twin_does_not_vouch_for_its_wrong_label():
    x, y = log_study()
    y[2] = "b"
    assert ls.detect(np.vstack([x, x[2]]), [*y, "b"], method="loo").suspects == [2, 24]


def test_of_twins_with_different_labels_the_wrong_one_is_accused():
    x, y = log_study()
    assert ls.detect(np.vstack([x, x[2]]), [*y, "b"], method="loo").suspects == [24]
    assert ls.detect(np.vstack([x[2], x]), ["b", *y], method="loo").suspects == [0]


@pytest.mark.parametrize("seed", range(5))
def test_look_alikes_by_design_are_not_duplicates(seed):
    rng = np.random.default_rng(seed)
    profile = rng.normal(8, 2, 800)
    for size, groups in [(2, 2), (3, 2), (2, 10), (3, 6)]:
        group = np.repeat(np.arange(groups), size)
        tight = profile + rng.normal(0, 1, (groups, 800))[group]
        tight += rng.normal(0, 0.05, tight.shape) * rng.uniform(0.7, 1.4, (len(group), 1))
        assert filled(detect(tight, group % 2), "duplicate_of") == {}
    for genes in (2, 6, 20):
        result = detect(rng.normal(8, 1, (300, genes)), np.arange(300) % 2)
        assert (filled(result, "duplicate_of"), outliers(result)) == ({}, [])
    assert filled(detect(rng.poisson(1, (300, 8)), np.arange(300) % 2), "duplicate_of") == {}


@pytest.mark.parametrize("how", ["shuffled", "thinned", "background", "missing"])
def test_three_failed_libraries_among_200_accuse_nobody(how):
    study, rng, failed = realistic(200, 2000, signal=2), np.random.default_rng(0), [5, 90, 150]
    x = study.values.copy()
    x[failed] = {
        "shuffled": rng.permuted(x[failed], axis=1),
        "thinned": rng.binomial(x[failed].astype(int), 0.002),
        "background": rng.poisson(2, (3, 2000)),
        "missing": np.where(np.arange(2000) < 1800, np.nan, x[failed]),
    }[how]
    result = detect(x, study.labels)
    assert (outliers(result), result.suspects, filled(result, "duplicate_of")) == (failed, [], {})
    assert result.table["reason"][failed].str.len().min() > 20


def test_small_and_loose_classes_and_mixtures_are_not_outliers():
    x, y = log_study(40, 1000)
    rng = np.random.default_rng(1)
    x = x[0] + 0.1 * (x - x[0]) + np.outer(y == "b", rng.normal(0, 1, 1000))
    mixture, alone = np.logaddexp2(x[0], x[1]) - 1, x[0] + rng.normal(0, 1, 1000)
    assert outliers(detect(np.vstack([x, mixture, alone]), [*y, "a", "c"])) == []
    assert outliers(detect(np.vstack([x, alone]), [*y, "a"])) == [40]
    loose = x[0] + rng.normal(0, 1, (6, 1000))
    assert outliers(detect(np.vstack([x, loose]), [*y, *"cccccc"])) == []


def test_close_replicates_differ_by_more_than_counting_and_a_library_read_twice_does_not():
    rng = np.random.default_rng(0)
    means = rng.lognormal(6, 1.5, 1500) * rng.lognormal(0, 0.3, (2, 1500)).repeat(3, axis=0)
    programmes = rng.normal(0, 0.08, (3, 1500))
    means *= np.exp(rng.normal(0, 1, (6, 3)) @ programmes + rng.normal(0, 0.04, means.shape))
    for spread, twins in [(0.1, {}), (0, {0: 1, 1: 0})]:
        means[1] = means[0] * rng.lognormal(0, spread, 1500)
        assert filled(detect(rng.poisson(means), [*"aaabbb"]), "duplicate_of") == twins


def test_pools_are_left_alone():
    x, y = log_study()
    pools = x.mean(axis=0) + np.random.default_rng(0).normal(0, 0.01, (4, x.shape[1]))
    result = detect(np.vstack([x, pools]), [*y, *["pool"] * 4])
    assert (result.status, result.flags) == ("pass", ())
    assert set(result.table["verdict"][24:]) == {"unassessed"}


def test_few_values_are_a_failure_in_one_sample_and_a_trait_in_a_whole_class():
    x, y = log_study(12, 600)
    for sparse, failed in [([0], [0]), (np.flatnonzero(y == "a")[:5], [])]:
        values = x.copy()
        values[sparse, 100:] = np.nan
        assert [flag.row for flag in detect(values, y).flags if flag.kind == "missing"] == failed


def test_twins_are_found_among_too_many_samples_to_compare_every_pair():
    rng = np.random.default_rng(0)
    y = np.arange(4400) % 2
    x = rng.normal(8, 2, 120) + rng.normal(0, 0.5, (4400, 120)) + np.outer(y, np.arange(120) < 30)
    x[4390:] = x[:10] + rng.normal(0, 0.02, (10, 120))
    x[2000] += rng.normal(0, 2, 120)
    result = detect(x, y)
    twins = {row: row + 4390 for row in range(10)}
    assert filled(result, "duplicate_of") == twins | {b: a for a, b in twins.items()}
    assert outliers(result) == [2000]


def test_a_strong_split_needs_a_look_unless_a_column_explains_it():
    x, y = log_study()
    hidden = np.arange(24) < 8
    x[hidden] += np.random.default_rng(1).normal(0, 1.5, x.shape[1])
    result = detect(x, y)
    assert {(flag.kind, flag.row) for flag in result.flags} == {("split", row) for row in range(8)}
    assert (result.status, result.columns[0].status) == ("review", "review")
    assert detect(x, y, batch=hidden).status == "pass"


def test_two_factors_explain_a_split_together_unless_one_is_reversed_in_a_level():
    x, y = log_study()
    level, effect = np.arange(24) // 8, np.random.default_rng(1).normal(0, 1.5, x.shape[1])
    sheet = {"treatment": y, "tissue": level}
    responds = (y == "a") & (level == 0)
    assert not detect(x + np.outer(responds, effect), sheet).flags
    reversed_in_one = (y == "a") ^ (level == 0)
    assert detect(x + np.outer(reversed_in_one, effect), sheet).status in ("review", "fail")


def with_sex_genes(names, male):
    """Counts with XIST and then Y genes, as many as there are names."""
    study = realistic(len(male), 1000)
    level = np.quantile(study.values, 0.8)
    means = np.column_stack([~male, *[male] * (len(names) - 1)]) * level + 0.3
    x = np.hstack([study.values, np.random.default_rng(0).poisson(means)])
    return pd.DataFrame(x, columns=[*(f"g{at}" for at in range(1000)), *names]), study.labels


@pytest.mark.parametrize(
    "names",
    [
        ["XIST", "RPS4Y1", "DDX3Y"],
        ["Xist", "Ddx3y", "Eif2s3y"],
        ["ENSG00000229807.12", "ENSG00000129824.16"],
        ["ENSMUSG00000086503.3", "ENSMUSG00000069045.11"],
        ["XIST|7503"],
        ["ENST00000429829.6", "ENST00000250784.13"],
        ["XIST-AS1", "ENSG00000129824_RPS4Y1"],
    ],
)
@pytest.mark.parametrize("males", [1, 10, 19])
def test_sex_is_checked_by_any_name_even_for_one_stray_sample(names, males):
    male = np.arange(20) < males
    stray = 0 if males == 1 else 19
    recorded = np.where(male ^ (np.arange(20) == stray), "M", "F")
    table = detect(*with_sex_genes(names, male), sex=recorded).table
    assert table["inferred_sex"].tolist() == np.where(male, "male", "female").tolist()
    assert np.flatnonzero(table["sex_mismatch"]).tolist() == [stray]


@pytest.mark.parametrize("sex", ["female", "male"])
def test_a_single_sex_study_is_called_and_quiet(sex):
    x, y = with_sex_genes(["XIST", "RPS4Y1"], np.full(12, sex == "male"))
    table = detect(x, y, sex=[sex] * 12).table
    assert set(table["inferred_sex"]) == {sex}
    assert not table["sex_mismatch"].any()


def test_coded_sexes_mean_what_fits_most():
    male = np.arange(20) % 2 == 0
    result = detect(*with_sex_genes(["XIST", "UTY"], male), sex=[2, *np.where(male, 1, 2)[1:]])
    assert np.flatnonzero(result.table["sex_mismatch"]).tolist() == [0]


def test_a_protein_group_with_an_x_gene_in_it_is_no_y_gene():
    male = np.arange(20) % 2 == 0
    x, y = with_sex_genes(["XIST", "RPS4Y1"], male)
    x = x.drop(columns="XIST").copy().assign(**{"DDX3X;DDX3Y": 10 * x["RPS4Y1"].max()})
    table = detect(x, y, sex=np.where(male, "M", "F")).table
    assert table["inferred_sex"].tolist() == np.where(male, "male", "female").tolist()


def test_a_wrong_sex_leaves_a_right_label_alone():
    male = np.arange(20) % 2 == 0
    x, y = with_sex_genes(["XIST", "UTY"], male)
    result = detect(x, y, sex=["F", *np.where(male, "M", "F")[1:]])
    assert result.suspects == [0]
    assert ls.correct(result, action="drop").tolist() == y.tolist()


def test_sexes_that_fit_no_better_than_chance_fail_the_whole_sheet():
    male = np.arange(40) % 2 == 0
    recorded = np.random.default_rng(0).permutation(np.where(male, "M", "F"))
    result = detect(*with_sex_genes(["XIST", "UTY"], male), sex=recorded)
    assert (result.status, result.repairs) == ("fail", ())
    assert "out of order" in result.summary()


def test_a_sex_that_fits_does_not_make_up_for_a_label_that_was_not_checked():
    male = np.arange(40) % 2 == 0
    x, _ = with_sex_genes(["XIST", "UTY"], male)
    result = detect(x, np.arange(40) // 2 % 2, sex=np.where(male, "M", "F"))
    label, sex = result.columns
    assert (label.is_main, label.status, result.status) == (True, "unchecked", "unchecked")
    assert (sex.is_main, sex.status) == (False, "pass")


def test_absent_sex_genes_are_said():
    result = detect(*log_study(), sex=["F", "F", "M"] * 8)
    assert any("absent" in note for note in result.notes)
    assert not result.table["sex_mismatch"].any()


def test_hapmap_has_one_sex_mismatch_and_each_sex_alone_is_called(data):
    values, sheet = public(data / "hapmap_sex")
    result = detect(values, sheet["label"], sex=sheet["label"])
    assert values.index[result.table["sex_mismatch"]].tolist() == ["NA12892"]
    for sex, part in sheet.drop("NA12892").groupby("label"):
        table = detect(values.loc[part.index], part["population"], sex=part["label"]).table
        assert set(table["inferred_sex"]) == {sex}


def test_exchanged_donors_are_named_in_tb_infection(data):
    values, sheet = public(data / "tb_infection")
    rng, found, true = np.random.default_rng(0), 0, sheet["patient"].to_numpy()
    assert filled(detect(values, sheet["label"], subject=true), "suggested_subject") == {}
    for condition in ["infect", "noninf"] * 4:
        pair = rng.choice(np.flatnonzero(sheet["label"] == condition), 2, replace=False)
        given = true.copy()
        given[pair] = true[pair[::-1]]
        suggested = detect(values, sheet["label"], subject=given).table["suggested_subject"]
        found += suggested.iloc[pair].tolist() == true[pair].tolist()
        assert suggested[~np.isin(true, true[pair])].isna().all()
    assert found >= 7


def test_with_three_samples_a_subject_only_the_exchanged_two_are_named():
    x, condition, donor = paired(conditions=3)
    x[[0, 3]] = x[[3, 0]]
    result = detect(x, condition, subject=donor)
    assert filled(result, "suggested_subject") == {0: 1, 3: 0}
    assert "looks like 1" in result.table["reason"][0]


def test_a_swap_within_a_pair_is_no_subject_mismatch():
    x, condition, donor = paired()
    x[[0, 1]] = x[[1, 0]]
    result = detect(x, condition, subject=donor)
    assert (result.suspects, filled(result, "suggested_subject")) == ([0, 1], {})


@pytest.mark.parametrize("signature", [0, 0.2, 0.4, 0.6])
def test_weak_or_absent_signatures_raise_no_alarm(signature):
    for seed, donors in enumerate([4, 6, 12, 30] * 2):
        x, condition, donor = paired(donors, signature, seed=seed)
        result = detect(x, condition, subject=donor)
        assert filled(result, "suggested_subject") == {}
        assert signature or "cannot check 'subject'" in " ".join(result.notes)


def test_samples_wrong_in_two_labels_name_each_other():
    x, first = log_study()
    second = np.arange(24) // 12
    x[:, -40:] += 2 * second[:, None]
    x[[0, 13]] = x[[13, 0]]
    result = detect(x, {"tissue": first, "age": second})
    assert filled(result, "fits_row_of") == {0: 13, 13: 0}
    assert str(result.repairs[0]) == "Exchange 0 and 13."
    assert result.table["tissue_verdict"][13] == "mislabelled"


def test_markers_are_the_genes_that_differ_and_the_map_shows_the_classes():
    x, y = log_study()
    y[3] = "a"
    result = detect(x, y)
    markers = result.assessments[0].markers
    assert set(markers["sample"]) == {3}
    assert set(markers["other_class"]) == {"b"}
    assert len(markers) == 10
    assert (markers["gene"] < 40).all()
    assert np.allclose(markers["other_mean"], x[1::2, markers["gene"]].mean(axis=0), atol=0.3)
    assert filled(result, "genes_against") == {3: ", ".join(map(str, markers["gene"][:3]))}
    assert abs(np.corrcoef(result.coordinates["x"], np.arange(24) % 2)[0, 1]) > 0.98
