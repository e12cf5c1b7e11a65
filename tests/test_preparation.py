import numpy as np
import pytest
from studies import exchanged, log_study, public

import labelsift as ls
from labelsift import detect
from labelsift.intake._objects import as_study
from labelsift.pipeline._prepare import normalise, standardised, survey
from labelsift.runtime._threads import Runtime


def prepared(x, scale="auto"):
    study = as_study(x)
    return normalise(study, survey(study, scale, Runtime(), damped=False), Runtime())


def on_scale(kind):
    """One study as each kind of value, with the label of sample 3 wrong."""
    logs, y = log_study(genes=1000)
    y[3] = "a"
    rng = np.random.default_rng(1)
    counts = rng.poisson(2**logs / 30).astype(float)
    ratios = logs - logs.mean(axis=0)
    values = {
        "counts": counts,
        "fractional counts": counts * np.where(np.arange(1000) % 2, 1, 0.937),
        "tpm": counts / counts.sum(axis=1, keepdims=True) * 1e6,
        "fpkm": counts / rng.uniform(0.5, 5, 1000),
        "intensity": 2**logs,
        "intensity with negatives": 2**logs - 60,
        "ratio": 2 ** (1.5 * ratios),
        "log": logs,
        "log with negatives": logs - 5,
        "log-ratio": ratios,
    }
    return values[kind], y


@pytest.mark.parametrize(
    ("kind", "scale"),
    [
        *[(each, each) for each in ("counts", "tpm", "intensity", "ratio", "log", "log-ratio")],
        ("fractional counts", "counts"),
        ("fpkm", "tpm"),
        ("intensity with negatives", "intensity"),
        ("log with negatives", "log"),
    ],
)
def test_each_scale_is_recognised_and_reported(kind, scale):
    result = detect(*on_scale(kind))
    assert result.settings["scale"] == scale
    assert "The scale was recognised as" in " ".join(result.notes)
    assert result.suspects == [3]


@pytest.mark.parametrize(
    ("name", "scale"), [("srbct", "ratio"), ("breast", "intensity"), ("colon", "intensity")]
)
def test_public_scales_survive_a_failed_sample_full_of_zeros(data, name, scale):
    x = public(data / name)[0].to_numpy().copy()
    x[0, ::2] = 0
    assert prepared(x).plan.scale == scale


def test_a_given_scale_overrides_and_a_wrong_one_is_refused():
    x, y = on_scale("intensity")
    assert "given as log values" in " ".join(detect(x, y, scale="log").notes)
    with pytest.raises(ls.InputError, match="no negative values"):
        detect(x - 60, y, scale="counts")
    with pytest.raises(ls.InputError, match="choose auto, counts"):
        detect(x, y, scale="rpkm")


def test_depth_is_removed_despite_a_zero_in_every_gene_and_one_huge_gene():
    logs, y = log_study(genes=2000)
    depths = np.geomspace(1, 20, len(y))[:, None]
    counts = np.random.default_rng(0).poisson(2**logs * depths)
    counts[np.arange(2000) % len(y), np.arange(2000)] = 0
    counts[0, 500] = 5 * counts[0].sum()
    offsets = np.median(prepared(counts).values - logs, axis=1)
    assert np.ptp(offsets) < 0.15


def test_an_empty_sample_is_named_and_harms_nobody():
    x, y = on_scale("intensity")
    result = detect(np.vstack([np.zeros(1000), x]), ["a", *y])
    assert result.table["verdict"][0] == "unassessed"
    assert "empty" in result.table["reason"][0]
    assert np.array_equal(result.table["score"][1:], detect(x, y).table["score"])


@pytest.mark.parametrize("gap", [np.nan, 0])
def test_missing_values_are_counted_and_filled_without_the_labels(gap):
    x, y = on_scale("intensity")
    x *= 1e5
    x[5, :7] = gap
    result = detect(x, y)
    assert any(note.startswith("7 missing values") for note in result.notes)
    values = prepared(x).values
    below = np.delete(values, 5, axis=0)[:, :7].mean(axis=0) - values[5, :7]
    assert ((below > -0.05) & (below < 2)).all()


def test_constant_genes_are_harmless():
    x, y = on_scale("log")
    wider = np.hstack([x, np.full((len(x), 50), 7.0)])
    assert np.array_equal(prepared(wider).values, prepared(x).values)
    x[:12, 500] = 3.0
    assert detect(x, y, batch=np.arange(len(y)) < 12).suspects == [3]


@pytest.mark.parametrize("genes", [20, 30, 49, 50, 80])
@pytest.mark.parametrize("scale", ["log", "ct"])
def test_loading_is_removed_from_a_panel_of_any_size(genes, scale):
    rng, y = np.random.default_rng(0), np.arange(16) % 2
    x = rng.normal(9, 2, genes) + rng.normal(0, 0.25, (16, genes)) + rng.normal(0, 1.5, (16, 1))
    x[:, :6] += np.outer(y, [1.5, -1.5] * 3)
    result = detect(x if scale == "log" else 36 - x, exchanged(y, (0, 1)))
    assert (result.settings["scale"], result.suspects) == (scale, [0, 1])


def panel(mean, genes=96):
    rng = np.random.default_rng(0)
    return rng.normal(mean, 2.5, genes) + rng.normal(0, 0.5, (24, genes))


@pytest.mark.parametrize("mean", [15, 26])
@pytest.mark.parametrize("failed", [0, 0.02])
def test_a_panel_that_may_be_ct_or_logs_has_no_sign_until_it_is_given(mean, failed):
    x = panel(mean)
    x[np.random.default_rng(1).random(x.shape) < failed] = np.nan
    assert not prepared(x).plan.is_sign_known
    assert prepared(x, "ct").plan.is_sign_known
    assert prepared(x, "log").plan.is_sign_known


@pytest.mark.parametrize(
    ("change", "scale"),
    [
        (lambda x: np.where(x > 28, np.nan, x), "ct"),
        (lambda x: np.where(x > 30, 40, x), "ct"),
        (lambda x: np.where(x < 24, np.nan, x), "log"),
        (lambda x: x - 18, "log"),
        (lambda x: np.tile(x, 9), "log"),
    ],
)
def test_what_is_too_scarce_to_see_tells_ct_from_logs(change, scale):
    plan = prepared(change(panel(26))).plan
    assert (plan.scale, plan.is_sign_known) == (scale, True)


@pytest.mark.parametrize("code", [99, 999])
def test_a_failed_well_is_missing(code):
    x = panel(26)
    gaps = np.random.default_rng(1).random(x.shape) < 0.02
    found = prepared(np.where(gaps, code, x))
    assert (found.plan.scale, found.plan.is_sign_known) == ("ct", True)
    assert np.array_equal(found.values, prepared(np.where(gaps, np.nan, x), "ct").values)


@pytest.mark.parametrize(("methylated", "decimals"), [(0.5, 1), (0.5, 0), (0.08, 1)])
def test_methylation_in_percent_is_beta(methylated, decimals):
    rng = np.random.default_rng(0)
    logits = np.where(rng.random(900) < methylated, 2.5, -3) + rng.normal(0, 0.5, (16, 900))
    percent = (100 / (1 + np.exp(-logits))).round(decimals)
    assert prepared(percent).plan.scale == prepared(percent / 100).plan.scale == "beta"
    assert np.allclose(prepared(percent).values, prepared(percent / 100).values, atol=1e-5)


def test_the_logarithm_of_zero_is_too_low_to_see():
    with np.errstate(divide="ignore"):
        logs = np.log2(on_scale("fpkm")[0] / 4)
    gaps = np.isinf(logs)
    found = prepared(logs)
    assert np.array_equal(found.values, prepared(np.where(gaps, np.nan, logs)).values)
    below = found.values < np.nanmean(np.where(gaps, np.nan, logs), axis=0)[found.plan.genes]
    assert below[gaps[:, found.plan.genes]].all()


@pytest.mark.parametrize("kind", ["beta", "logs with zeros", "floored"])
def test_awkward_scales_show_an_exchange(kind):
    logs, y = log_study(12, 1000)
    x = {
        "beta": 1 / (1 + 2 ** (8 - logs)),
        "logs with zeros": np.where(
            np.random.default_rng(1).random(logs.shape) < 0.15, 0, logs + 15
        ),
        "floored": np.maximum(2**logs, 300),
    }[kind]
    result = detect(x, exchanged(y, (0, 1)))
    assert result.suspects == [0, 1]
    assert result.settings["scale"] == {"beta": "beta", "floored": "intensity"}.get(kind, "log")


def test_a_protein_that_one_class_lacks_is_evidence():
    rng, y = np.random.default_rng(0), np.arange(12) % 2
    x = 2 ** (rng.normal(24, 2, 800) + rng.normal(0, 0.3, (12, 800)))
    x[np.ix_(y == 1, range(30))] = np.nan
    assert detect(x, exchanged(y, (0, 1))).suspects == [0, 1]


def test_a_few_strong_genes_are_not_smeared_over_the_others():
    x, _ = log_study(genes=300)
    x[::2, -10:] += 12
    change = prepared(x).values - x
    assert abs(change[::2, :-10].mean() - change[1::2, :-10].mean()) < 0.1


@pytest.mark.parametrize("kind", ["counts", "intensity with negatives", "ratio", "log"])
def test_order_of_samples_and_genes_changes_only_rounding(kind):
    x, _ = on_scale(kind)
    assert np.allclose(prepared(x[::-1, ::-1]).values[::-1, ::-1], prepared(x).values, atol=1e-4)


def test_the_papers_preparations():
    x, _ = on_scale("intensity")
    by_gene = standardised(prepared(x), np.arange(24), "gene-scaled", Runtime())
    assert np.allclose(by_gene, (x - x.mean(axis=0)) / x.std(axis=0), atol=1e-12)
    logs = np.log(x)
    expected = (logs - logs.mean(axis=1, keepdims=True)) / logs.std(axis=1, keepdims=True)
    assert (
        np.abs(
            standardised(prepared(x), np.arange(24), "sample-scaled", Runtime()) - expected
        ).mean()
        < 0.02
    )


@pytest.mark.parametrize("kind", ["intensity", "intensity with negatives", "log-ratio"])
@pytest.mark.parametrize("unit", [1e-60, 1e-20, 1e20, 1e60])
def test_absurd_units_give_the_same_suspects(kind, unit):
    x, y = on_scale(kind)
    assert detect(x * unit, y).suspects == [3]


@pytest.mark.parametrize(("unit", "cause"), [(1e300, "row 0, column 0"), (1e-300, "too small")])
def test_values_beyond_computing_are_refused(unit, cause):
    x, y = on_scale("log")
    with pytest.raises(ls.InputError, match=cause):
        detect(x * unit, y)
