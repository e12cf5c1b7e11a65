"""Genotypes from other tools, and from a methylation array's own probes."""

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner
from genotype_files import TOOLS, write
from studies import check, exchanged, filled, public, sheet_of, study_of

import labelsift as ls
from labelsift.cli import main
from labelsift.io._genotypes import read_genotypes

SHEET = sheet_of(
    36,
    tissue=["blood", "skin", "fat"] * 12,
    patient=np.repeat([f"P{at:02}" for at in range(12)], 3),
)
#: Expression shows the tissue, and nothing of the patient.
VALUES = study_of(SHEET, ["tissue"])
TRUTH = SHEET["patient"]


def flagged(result, kind):
    return sorted(result.table.index[flag.row] for flag in result.flags if flag.kind == kind)


@pytest.mark.parametrize("tool", TOOLS)
def test_each_tool_shows_an_exchange_and_clears_a_right_sheet(tool, tmp_path):
    dna = {patient: patient for patient in TRUTH} if tool == "mbv" else None
    genotypes = write(tmp_path, tool, TRUTH, dna)
    assert check(VALUES, SHEET, genotypes=genotypes).status == "pass"
    result = check(VALUES, exchanged(SHEET, (0, 3)), genotypes=genotypes)
    assert result.suspects == ["S01", "S04"]
    assert genotypes in {*result.sources, *(path.parent for path in result.sources)}
    if tool != "mbv":  # it compares with DNA, which may as well have been exchanged
        assert ls.repair(result, exchanged(SHEET, (0, 3)))[SHEET.columns].equals(SHEET)


def test_of_two_samples_the_label_says_which_one_moved(tmp_path):
    sheet = SHEET[SHEET["tissue"] != "fat"]
    values, genotypes = VALUES.loc[sheet.index], write(tmp_path, "somalier", sheet["patient"])
    tied = check(values, wrong := exchanged(sheet, (0, 2)), genotypes=genotypes)
    assert tied.suspects == ["S01", "S02", "S04", "S05"]
    assert ls.repair(tied, wrong)[wrong.columns].equals(wrong)
    told = check(values, wrong := exchanged(sheet, (0, 3)), genotypes=genotypes)
    assert told.suspects == ["S01", "S05"]
    assert ls.repair(told, wrong)[sheet.columns].equals(sheet)


def test_a_cycle_and_a_foreign_sample(tmp_path):
    truth = exchanged(TRUTH, (0, 3), (3, 6)).mask(TRUTH.index == "S20", "nobody")
    result = check(VALUES, SHEET, genotypes=write(tmp_path, "plink2", truth))
    assert result.suspects == ["S01", "S04", "S07", "S20"]
    assert filled(result, "suggested_subject") == truth[["S01", "S04", "S07"]].to_dict()
    assert flagged(result, "no match") == ["S20"]


@pytest.mark.parametrize("seed", range(2))
def test_a_cycle_among_pairs_ties_with_that_of_the_partners(seed, tmp_path):
    true = sheet_of(80, patient=np.arange(80) // 2, tissue=["normal", "tumour"] * 40)
    a, b, c = moved = 2 * np.random.default_rng(seed).choice(40, 3, replace=False)
    sheet = exchanged(true, (a, b), (b, c))
    genotypes = write(tmp_path, "somalier", true["patient"])
    result = check(study_of(true, ["tissue"]), sheet, genotypes=genotypes)
    assert result.suspects == sorted(true.index[[*moved, *moved + 1]])
    assert ls.repair(result, sheet).equals(sheet)


@pytest.mark.parametrize("rows", [(52, 25, 62), (1, 72, 17)])
def test_a_cycle_among_real_pairs_names_all_six(data, rows, tmp_path):
    values, sheet = public(data.parent / "corpus" / "tcga_coad_pairs")
    subjects = exchanged(sheet["patient"], rows[:2], rows[1:])
    genotypes = write(tmp_path, "somalier", sheet["patient"])
    result = ls.detect(values, sheet["sample_type"], subject=subjects, genotypes=genotypes)
    assert set(result.suspects) == set(sheet.index[subjects.isin(subjects.iloc[[*rows]])])
    assert not any(repair.is_safe for repair in result.repairs)


def test_a_missing_pair_is_unknown(tmp_path):
    path = write(tmp_path, "somalier", TRUTH)
    lines = path.read_text().splitlines(keepends=True)
    path.write_text("".join(line for line in lines if not line.startswith("S01\t")))
    assert check(VALUES, SHEET, genotypes=path).suspects == []
    few = write(tmp_path, "ngscheckmate matched", TRUTH[:6])
    assert check(VALUES, SHEET, genotypes=few).suspects == []


def test_two_patients_with_one_genotype_are_reported_and_not_merged(tmp_path):
    result = check(VALUES, SHEET, genotypes=write(tmp_path, "king", TRUTH.replace("P01", "P00")))
    assert (result.status, result.suspects, result.repairs) == ("review", [], ())
    assert flagged(result, "same individual") == SHEET.index[:6].tolist()


@pytest.mark.parametrize("lines", [1, 2, 6], ids=["one line", "two strains", "twins"])
def test_a_design_that_shares_genotypes_raises_nothing(lines, tmp_path):
    truth = pd.Series(pd.factorize(TRUTH)[0] % lines, TRUTH.index)
    assert check(VALUES, SHEET, genotypes=write(tmp_path, "somalier", truth)).flags == ()


def test_without_subjects_samples_of_one_individual_are_reported(tmp_path):
    truth = pd.Series([0, *range(35)], SHEET.index)
    result = check(VALUES, SHEET[["tissue"]], genotypes=write(tmp_path, "somalier", truth))
    assert flagged(result, "same individual") == ["S01", "S02"]
    assert "genotype of S02" in result.table.loc["S01", "reason"]


@pytest.mark.parametrize("tool", ["somalier", "gtcheck", "mbv"])
@pytest.mark.parametrize("name", ["{patient}", "{patient}_DNA", "{sample}_DNA"])
def test_samples_are_held_against_dna_of_their_own_name(tool, name, tmp_path):
    sheet = SHEET.iloc[::3]
    dna = {name.format(sample=s, patient=p): p for s, p in sheet["patient"].items()}
    genotypes = write(tmp_path, tool, exchanged(sheet["patient"], (0, 5)), dna)
    result = check(VALUES.loc[sheet.index], sheet[["patient"]], genotypes=genotypes)
    assert filled(result, "genotypes_belongs_to") == {"S01": "S16", "S16": "S01"}


def test_a_shuffled_subject_column_fails_and_is_not_rewritten(tmp_path):
    sheet = SHEET.assign(patient=np.random.default_rng(0).permutation(TRUTH))
    result = check(VALUES, sheet, genotypes=write(tmp_path, "somalier", TRUTH))
    assert result.status == "fail"
    assert ls.repair(result, sheet)[sheet.columns].equals(sheet)


def test_rs_probes_are_genotypes():
    rng = np.random.default_rng(0)
    calls = rng.binomial(2, 0.5, (12, 65)).repeat(3, axis=0)
    probes = pd.DataFrame(0.05 + 0.44 * calls + rng.normal(0, 0.015, calls.shape), SHEET.index)
    betas = (1 / (1 + 2 ** (8 - study_of(SHEET, ["tissue"], 3000)))).add_prefix("c")
    betas = betas.join(probes.clip(0, 1).add_prefix("rs100"))
    assert check(betas, exchanged(SHEET, (0, 3))).suspects == ["S01", "S04"]
    # With no subject column there is nothing to learn them from.
    assert flagged(
        check(
            betas.iloc[[0, 1, *range(3, 36, 3)]], SHEET[["tissue"]].iloc[[0, 1, *range(3, 36, 3)]]
        ),
        "same individual",
    ) == ["S01", "S02"]


def test_the_command_joins_names_and_stores_the_answer(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    VALUES.T.round(3).to_csv("rna.csv", index_label="gene")
    exchanged(SHEET, (0, 3)).to_csv("sheet.csv")
    path = write(tmp_path, "somalier", TRUTH.rename("aln/{}.sorted.bam".format))
    line = f"detect rna.csv --samples sheet.csv --genotypes {path.name} --out out --strict"
    assert CliRunner().invoke(main, line.split()).exit_code == 1
    assert filled(ls.Result.load("out"), "suggested_subject") == {"S01": "P00", "S04": "P01"}


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "no pairs of samples"),
        ("#family_id\tsample_id\nF\tS01\n", "no pairs of samples"),
        ("#sample_a\tsample_b\trelatedness\n", "no pair with a score"),
        ("#sample_a\tsample_b\tibs0\nS01\tS02\t3\n", "somalier file is truncated or damaged"),
        ("#sample_a\tsample_b\trelatedness\nann\tbob\t1\n", "It has .*ann.*the study has"),
    ],
)
def test_a_file_that_cannot_be_used_is_refused(text, cause, tmp_path):
    (path := tmp_path / "pairs.tsv").write_text(text)
    with pytest.raises(ls.InputError, match=cause):
        check(VALUES, SHEET, genotypes=path)


@pytest.mark.parametrize(
    ("file", "tool", "matches"),
    [
        ("somalier.pairs.tsv", "somalier", 0),
        ("ngscheckmate_all.txt", "NGSCheckMate", 2),
        ("picard.crosscheck_metrics", "Picard CrosscheckFingerprints", 6),
        ("plink2.kin0", "KING or PLINK 2", 0),
    ],
)
def test_real_files_are_read(file, tool, matches, data):
    found = read_genotypes(data.parent / "knowledge" / "genotypes" / file)
    pairs = found.pairs.query("first != second")
    assert (found.tool, found.is_two_sided) == (tool, False)
    assert (pairs["ratio"] > 5).sum() == matches == len(pairs) - (pairs["ratio"] < -5).sum()
