"""Tables with a row for each gene in each sample."""

import numpy as np
import pandas as pd
import pytest
from studies_on_disk import (
    GENES,
    LABELS,
    SAMPLES,
    SHEET,
    VALUES,
    assert_clean,
    read,
    refusal,
    sheet_of,
)

import labelsift as ls
from labelsift import _core

WIDE = pd.DataFrame(VALUES, pd.Index(SAMPLES, name="sample"), GENES)
LONG = WIDE.reset_index().melt("sample", var_name="gene")


@pytest.mark.parametrize(
    "table",
    [
        LONG,
        LONG.dropna(),
        LONG.sort_values("sample", kind="stable")[["value", "gene", "sample"]],
        LONG.set_axis(["Var2", "Var1", "Freq"], axis=1),
        LONG.set_axis(["tube", "thing", "signal"], axis=1),
        LONG.set_axis(["name", "gene_id", "TPM"], axis=1).assign(length=900),
        LONG.assign(condition=LABELS * 3, well=range(12)),
        pd.concat([LONG, LONG]),
    ],
)
@pytest.mark.parametrize("save", [pd.DataFrame.to_csv, pd.DataFrame.to_parquet])
def test_a_long_table_reads_like_the_wide_one(tmp_path, table, save):
    assert_clean(read(tmp_path, save(table)))


def test_a_long_table_may_hold_the_labels_and_the_symbols(tmp_path):
    table = LONG.assign(condition=LABELS * 3, gene_id=LONG["gene"], gene=LONG["gene"].str.lower())
    study = read(tmp_path, table.to_csv(index=False), None)
    assert_clean(study)
    assert list(study.symbols) == ["tp53", "xist", "max"]


def test_samples_and_genes_may_be_numbers(tmp_path):
    table = LONG.assign(sample=[1, 2, 3, 4] * 3, gene=np.repeat([7157, 7503, 4149], 4))
    study = read(tmp_path, table.to_csv(index=False), sheet_of("1234"))
    np.testing.assert_array_equal(study.values, VALUES)
    assert list(study.genes) == ["7157", "7503", "4149"]


@pytest.mark.parametrize(
    ("name", "values", "scale"),
    [("count", 7, "counts"), ("count", 7.5, None), ("CT", 7.5, "ct"), ("value", 700, None)],
)
def test_the_column_of_values_may_give_the_scale(tmp_path, name, values, scale):
    assert read(tmp_path, LONG[["gene", "sample"]].assign(**{name: values}).to_csv()).scale == scale


def test_two_values_for_one_pair_are_refused(tmp_path):
    message = refusal(tmp_path, LONG.to_csv(index=False) + "b,MAX,5\n")
    assert "several values for 'MAX' in sample 'b'" in message


def test_a_total_is_neither_a_sample_nor_a_gene(tmp_path):
    assert_clean(read(tmp_path, LONG.to_csv(index=False) + "Total,,17261\n"))


def test_wells_are_not_taken_for_genes(tmp_path):
    table = LONG.assign(gene=[f"A{n}" for n in range(12)]).rename(columns={"gene": "Chamber"})
    assert "no two rows share their 'Chamber'" in refusal(tmp_path, table.to_csv(index=False))


def test_a_narrow_wide_table_is_not_long(tmp_path):
    study = read(tmp_path, WIDE.assign(site=list("nnss"), count=1).to_csv(), SHEET)
    assert list(study.genes) == [*GENES, "count"]


def test_a_long_table_may_have_more_rows_than_a_wide_one(tmp_path):
    rows = "".join(f"g{gene},@,{gene}\n" for gene in range(_core.MAX_ROWS // 100 + 1))
    with (tmp_path / "long.csv").open("w") as file:
        file.writelines(["gene,sample,count\n", *(rows.replace("@", f"s{n}") for n in range(100))])
    values = ls.read_study(tmp_path / "long.csv").values
    assert values.size > _core.MAX_ROWS
    assert (values == np.arange(values.shape[1])).all()


def test_a_word_in_the_first_row_is_refused(tmp_path):
    assert "holds 'oops'" in refusal(tmp_path, LONG.to_csv(index=False).replace("1234.5", "oops"))
