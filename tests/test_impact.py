"""The counts of genes that differ: against limma, and what the test allows for."""

import importlib
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest
from studies import check, exchanged, sheet_of, study_of

BENCHES = Path(__file__).resolve().parents[1] / "benches"
#: `study_of` moves this many genes for each column, by a normal amount that may be small.
MOVED = 50


@pytest.fixture(scope="module")
def bench():
    with pytest.MonkeyPatch.context() as patch:
        patch.syspath_prepend(BENCHES)
        module = importlib.import_module("impact")
    if not module.CORPUS.is_dir():
        pytest.skip("the public studies in ../shared/corpus are absent")
    if not shutil.which("Rscript") or subprocess.call(["Rscript", "-e", "library(limma)"]):
        pytest.skip("R with limma is not installed")
    return module


@pytest.mark.parametrize("study", ["gse124774_bmdm_lps", "gse90531_hdac3_ko"])
def test_the_counts_are_limmas(bench, study):
    rows = list(bench.compare(study))
    assert rows
    for _, ours, theirs in rows:
        assert ours == pytest.approx(theirs, rel=0.01)


def test_a_swap_costs_genes_and_a_clean_study_has_no_impact():
    sheet = sheet_of(8, group=["a", "b"] * 4)
    values = study_of(sheet, ["group"])
    assert check(values, sheet).impact == ()
    (impact,) = check(values, exchanged(sheet, (0, 1))).impact
    assert impact.column == "group"
    assert impact.recorded < 5 < impact.without_suspects <= impact.repaired < MOVED


@pytest.mark.parametrize("role", ["subject", "batch"])
def test_large_differences_between_blocks_hide_nothing(role):
    sheet = sheet_of(24, group=["a", "b"] * 12, block=np.repeat(list("uvwxyz"), 4))
    values = study_of(sheet, ["group"])
    shifts = np.random.default_rng(1).normal(0, 3, (6, values.shape[1]))
    wrong = exchanged(sheet, (0, 1))
    plain, shifted = (
        check(each, wrong, **{role: "block"}).impact[0].repaired
        for each in (values, values + np.repeat(shifts, 4, axis=0))
    )
    assert shifted == pytest.approx(plain, abs=4)
    assert plain > MOVED / 2


def test_repeated_samples_of_a_subject_count_once_for_a_column_between_subjects():
    sheet = sheet_of(
        48, group=np.repeat(["a", "b"], 24), patient=np.repeat(list("abcdefghijkl"), 4)
    )
    values = study_of(sheet, ["group"])
    values += np.repeat(np.random.default_rng(1).normal(0, 0.5, (12, values.shape[1])), 4, axis=0)
    (impact,) = check(values, exchanged(sheet, (0, 47))).impact
    # Taken as independent, the samples would give over a hundred false genes.
    assert 10 < impact.repaired < MOVED
