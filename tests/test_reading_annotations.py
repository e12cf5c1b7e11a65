"""What stands beside the values: remarks, gene symbols, and covariates of samples in rows."""

import numpy as np
import pandas as pd
import pytest

import labelsift as ls
from labelsift.cli._demo_study import demo_study


@pytest.fixture(scope="module")
def demo():
    return demo_study()


def read(tmp_path, text, sheet=None):
    (tmp_path / "matrix.tsv").write_text(text)
    return ls.read_study(tmp_path / "matrix.tsv", sheet, "condition" if sheet is not None else None)


@pytest.mark.parametrize("padding", ["", "\t\t"])
def test_a_remark_is_no_gene_but_an_unmeasured_gene_is(tmp_path, padding):
    rows = "".join(f"g{number}\t{number}\t2.5\n" for number in range(5))
    study = read(
        tmp_path, f"gene\ta\tb\nvalues are log2 TPM{padding}\n{rows}g5\t\t\nFrom: us\t\t\n"
    )
    assert list(study.genes) == [f"g{number}" for number in range(6)]
    assert "From: us" in study.notes[0]


def test_numeric_covariates_beside_the_genes_are_not_genes(tmp_path, demo):
    table = demo.expression.copy()
    table.insert(0, "site", "north")
    table.insert(0, "a260", 1.9)
    table["condition_code"] = np.arange(24) % 2
    table["ischaemia"] = 30
    study = read(tmp_path, table.to_csv(sep="\t"), demo.sheet.assign(ischaemia=30))
    assert list(study.genes) == list(demo.genes)
    assert "genes run from 'gene0001' to 'gene1000'" in study.notes[0]


@pytest.mark.parametrize("preamble", ["", "#1.2\n1000\t24\n"])
def test_symbols_beside_ids_serve_the_sex_check_and_the_markers(tmp_path, demo, preamble):
    table = demo.expression.T.rename_axis("probe_id")
    table.iloc[0] = np.where(demo.sheet["sex"] == "female", 3000, 0)
    symbols = ["XIST", *(f"SYM{number}" for number in range(999))]
    table.insert(0, "Description" if preamble else "Gene Symbol", symbols)
    study = read(tmp_path, preamble + table.to_csv(sep="\t"), demo.sheet)
    assert (list(study.genes), list(study.symbols)) == (list(demo.genes), symbols)
    result = ls.detect(study, sex="sex")
    pd.testing.assert_series_equal(
        result.table["inferred_sex"], demo.sheet["sex"], check_names=False, check_index=False
    )
    assert result.table.loc["S05", "genes_against"].startswith("SYM")


def described(kind, rng, level):
    return {
        "p value": rng.random(len(level)),
        "log ratio": rng.normal(size=len(level)),
        "peptide count": rng.integers(1, 30, len(level)),
        "length": rng.integers(300, 9000, len(level)),
    }[kind]


@pytest.mark.parametrize("scale", [np.round, np.log2, np.positive])
@pytest.mark.parametrize("kind", ["p value", "log ratio", "peptide count", "length"])
def test_unlisted_columns_unlike_the_samples_are_left_out(tmp_path, scale, kind):
    rng = np.random.default_rng(0)
    level = rng.lognormal(7, 1.5, (200, 1))
    depths = [1, 2, 1, 3, 1, 0.1, 9]
    table = pd.DataFrame(
        scale(level * rng.lognormal(0, 0.4, (200, 7)) * depths), columns=list("abcdefg")
    )
    sheet = pd.DataFrame({"condition": list("xxyy")}, list("abcd"))
    study = read(tmp_path, table.assign(other=described(kind, rng, level)).to_csv(), sheet)
    np.testing.assert_array_equal(study.values, table.T)
    assert "not samples: 'other'" in study.notes[0]


def test_unlisted_columns_named_like_statistics_are_left_out(tmp_path):
    sheet = pd.DataFrame({"condition": ["x", "y"]}, ["Total_1", "IP_1"])
    header = "gene,Total_1,IP_1,Total_2,Ratio 24h,adj.P.Val.x,log2FC_b,Unique peptides,meanIP\n"
    study = read(
        tmp_path,
        header + "g,1,2,3,Inf,<0.01,1,1,1\nh,1,2,3,1,0.5,1,1,1\ni,1,2,3,1,0.5,1,1,1\n",
        sheet,
    )
    assert list(study.samples) == ["Total_1", "IP_1", "Total_2"]
    assert "'Ratio 24h', 'adj.P.Val.x', 'log2FC_b', 'Unique peptides', 'meanIP'" in study.notes[0]


def test_an_odd_column_that_is_named_like_the_samples_is_one(tmp_path):
    table = pd.DataFrame({"S1": range(1, 31), "S2": range(2, 32), "S13": 0.5, "X1": 0.5})
    sheet = pd.DataFrame({"condition": ["x", "y"]}, ["S1", "S2"])
    assert list(read(tmp_path, table.to_csv(), sheet).samples) == ["S1", "S2", "S13"]
