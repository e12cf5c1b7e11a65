"""Named genes, tissues and references, on made-up studies."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import labelsift as ls
from labelsift import knowledge
from labelsift.knowledge._genes import DATA, table
from labelsift.model._study import Study

SYMBOLS = """FOXA2 PGAM5 IDH2 CHD8 SLPI SET CAT WT1 REST KIT APOE ABCC4 TP53 NOTCH2 ALB ADIPOQ INS2
SIRT1 SHANK3 ANK3 NKX2-1 FGF19 REP15 CREB1 KLF6 ASF1B MYC CTRL YAP1 YY1AP1 IL10 IL1A IL1B
PTEN MET CD4 HAP1 KEAP1 PPP1R12C""".split()  # noqa: SIM905
MARKERS = pd.read_csv(DATA / "markers.tsv", sep="\t", header=None, usecols=[0, 1, 4])
MARKERS = MARKERS.assign(symbol=MARKERS[1].str.split(",").str[0]).drop_duplicates("symbol")


def counts(means, seed=0, noise=0.15):
    rng = np.random.default_rng(seed)
    values = rng.poisson(means * np.exp(rng.normal(0, noise, means.shape)))
    return pd.DataFrame(values, [f"S{at}" for at in range(len(means))], means.columns)


def flat_study(samples, names=SYMBOLS, genes=400):
    """Means in which no gene follows anything."""
    levels = np.exp(np.random.default_rng(1).normal(5, 1.5, genes))
    means = pd.DataFrame(np.tile(levels, (samples, 1))).add_prefix("g")
    return means.assign(**dict.fromkeys(names, 900.0))


def knock_out(changed, gene="FOXA2", fold=0.1, names=SYMBOLS):
    means = flat_study(len(changed), names)
    means.loc[np.asarray(changed, bool), gene] *= fold
    return counts(means)


def detect(values, labels=None, name="genotype", **options):
    labels = None if labels is None else pd.Series(list(labels), values.index, name=name)
    return ls.detect(values, labels, progress=False, **options)


def rows_of(result, *kinds):
    return sorted({flag.row for flag in result.flags if flag.kind in kinds})


def named(result):
    return np.flatnonzero(result.table["verdict"] == "mislabelled").tolist()


@pytest.mark.parametrize(
    "ids",
    [
        ["ENSG00000125798.14", "ENSG00000100888", "ENSG00000111640", "unknown"],
        ["ENSMUSG00000037025", "ENSMUSG00000053754.8", "ENSMUSG00000057666", "unknown"],
        [3170, 57680, 2597, 999_999_999],
        ["15376", "67772", "14433", "999999999"],
    ],
)
def test_ids_get_their_symbols(ids):
    study = Study(np.zeros((2, 4)), pd.Index(ids), pd.DataFrame(index=range(2)), ())
    assert knowledge.with_symbols(study).symbols.str.upper().tolist() == [
        "FOXA2",
        "CHD8",
        "GAPDH",
        "",
    ]
    assert knowledge.positions(study, ["Gapdh", "FOXA2"]).tolist() == [1, -1, 0, -1]


def test_row_numbers_are_no_entrez_ids():
    study = Study(np.zeros((2, 9000)), pd.RangeIndex(1, 9001), pd.DataFrame(index=range(2)), ())
    assert knowledge.with_symbols(study).symbols is None


@pytest.mark.parametrize(
    ("control", "changed", "gene", "direction"),
    [
        ("shCtrl", "shFOXA2", "FOXA2", "low"),
        ("WT", "Pgam5 KO", "PGAM5", "low"),
        ("Idh2+/+", "Idh2-/-", "IDH2", "low"),
        ("Chd8_wt", "Chd8_het", "CHD8", "low"),
        ("empty vector", "SLPI overexpression", "SLPI", "high"),
        ("GFP", "ASF1B", "ASF1B", "high"),
        ("GFP", "SIRT1", "SIRT1", "high"),
        ("wild type", "Shank3 knockout", "SHANK3", "low"),
        ("wt", "Apoe-/-", "APOE", "low"),
        ("control", "betaKlf6KO", "KLF6", "low"),
        ("siNC", "siNKX2-1", "NKX2-1", "low"),
        ("scrambled", "shSET", "SET", "low"),
        ("shctrl", "shfoxa2", "FOXA2", "low"),
        ("WT", "Myc conditional knock-out", "MYC", "low"),
        ("wild type", "Notch2 floxed", "NOTCH2", "low"),
        ("WT", "CREB1 KO", "CREB1", "low"),
        ("WT", "Mrp4 KO", "ABCC4", "low"),
        ("WT", "p53 null", "TP53", "low"),
        ("Notch2f/f", "Alb-Cre;Notch2f/f", "NOTCH2", "low"),
        ("Pten F/F Cre-", "Pten F/F Cre+", "PTEN", "low"),
        ("Pten loxP/loxP", "Vil-Cre Pten loxP/loxP", "PTEN", "low"),
        ("Cd4-Cre Pten+/+", "Cd4-Cre Ptenfl/fl", "PTEN", "low"),
        ("Ptenfl/+;Alb-Cre", "Ptenfl/fl;Alb-Cre", "PTEN", "low"),
        ("wild type", "PtenAdipoq", "PTEN", "low"),
        ("Creb1+/+", "Creb1-/-", "CREB1", "low"),
        ("Chd8+/-", "Chd8-/-", "CHD8", "low"),
        ("Apoe-/-", "Apoe-/-;Sirt1-/-", "SIRT1", "low"),
        ("wt", "ptenko", "PTEN", "low"),
        ("control", "knockdown of PTEN", "PTEN", "low"),
        ("control", "PTEN RNAi", "PTEN", "low"),
        ("sgAAVS1", "sgKEAP1", "KEAP1", "low"),
        ("siCtrl", "siYAP", "YAP1", "low"),
        ("siCtrl", "siWT1", "WT1", "low"),
        ("siCtrl", "sip53", "TP53", "low"),
        ("shCtrl", "shc-Myc", "MYC", "low"),
        ("siCtrl+FGF19", "siKLF6+FGF19", "KLF6", "low"),
        ("WT", "IL-10 KO", "IL10", "low"),
        ("WT", "IL-1β KO", "IL1B", "low"),
        ("WT", "Nkx2.1+/-", "NKX2-1", "low"),
        ("WT", "MET KO", "MET", "low"),
        ("control", "MYC CRISPRa", "MYC", "high"),
        ("LV-control", "LV-KLF6", "KLF6", "high"),
        ("Sirt1 non-Tg", "Sirt1 Tg", "SIRT1", "high"),
        ("WT", "Tg(Alb-Klf6)", "KLF6", "high"),
    ],
)
def test_the_gene_in_a_label_is_recognised(control, changed, gene, direction):
    result = detect(knock_out([0] * 6), [control] * 3 + [changed] * 3)
    assert [(g.name, g.direction, g.level) for g in result.named_genes] == [
        (gene, direction, changed)
    ]
    assert any(gene in note for note in result.notes)


@pytest.mark.parametrize(
    "classes",
    [
        ("WT", "MOCK"),
        ("WT1", "KO1"),
        ("WT set 1", "KO set 1"),
        ("SET", "CAT"),
        ("WT_rep15", "KO_rep15"),
        ("WT_FGF19", "KO_FGF19"),
        ("rest", "exercise"),
        ("vehicle", "FGF19"),
        ("control", "Adipoq-Cre"),
        ("CD4 WT", "CD4 KO"),
        ("HAP1 WT", "HAP1 KO"),
        ("SET_WT", "SET_KO"),
        ("vector", "vector + FGF19"),
    ],
)
def test_a_word_that_is_also_a_symbol_is_no_knock_out(classes):
    assert detect(knock_out([0] * 6), np.repeat(classes, 3), name="group").named_genes == ()


@pytest.mark.parametrize(
    ("name", "classes", "direction"),
    [
        ("siRNA", ["scrambled", "FOXA2"], "low"),
        ("knockout", ["GFP", "FOXA2"], "low"),
        ("overexpression", ["none", "FOXA2"], "high"),
        ("FOXA2_KO", ["no", "yes"], "low"),
        ("Foxa2", ["+/+", "+/-"], "low"),
    ],
)
def test_the_name_of_the_column_says_the_rest(name, classes, direction):
    (gene,) = detect(knock_out([0] * 6), np.repeat(classes, 3), name=name).named_genes
    assert (gene.name, gene.direction, gene.level) == ("FOXA2", direction, classes[1])


def test_a_symbol_that_the_study_lacks_is_not_cut_into_a_prefix_and_another():
    values = knock_out([0] * 6).drop(columns="SHANK3")
    assert detect(values, np.repeat(["WT", "SHANK3 KO"], 3)).named_genes == ()


def test_one_word_may_speak_of_several_genes():
    result = detect(knock_out([0] * 6), np.repeat(["WT", "TP53/PTEN DKO"], 3))
    assert {(g.name, g.direction) for g in result.named_genes} == {("TP53", "low"), ("PTEN", "low")}


def test_the_gene_is_read_from_the_names_of_samples():
    values = knock_out([0, 0, 0, 1, 1, 1])
    values.index = [f"{stem}_rep{at}" for stem in ("shCtrl", "shFOXA2") for at in (1, 2, 3)]
    (gene,) = detect(values, "aaabbb").named_genes
    assert (gene.name, gene.level) == ("FOXA2", "b")


def test_the_gene_is_read_from_a_column_that_repeats_the_label():
    values = knock_out([0, 0, 0, 1, 1, 1])
    sheet = {"group": np.repeat(["CTRL", "CASE"], 3), "source": np.repeat(["shNC", "shFOXA2"], 3)}
    study = Study(values.to_numpy(float), values.columns, pd.DataFrame(sheet, values.index), ())
    assert [gene.name for gene in ls.detect(study).named_genes] == ["FOXA2"]


@pytest.mark.parametrize("fold", [0.0, 0.3, 4.0])
def test_one_gene_names_an_exchange_in_three_against_three(fold):
    values = knock_out([0, 0, 1, 0, 1, 1], fold=fold)
    assert named(detect(values, "aaabbb", expect="Foxa2")) == [2, 3]


def test_a_gene_that_shows_nothing_accuses_nobody():
    result = detect(knock_out([0] * 8), ["WT"] * 4 + ["FOXA2 KO"] * 4)
    assert (result.flags, result.status) == ((), "unchecked")


def test_a_gene_that_only_an_inducer_lowers_in_one_of_two_tissues():
    sheet = pd.DataFrame({"vector": ["shCtrl", "shFOXA2"] * 8, "dox": [*"nnyy"] * 4})
    values = knock_out((sheet["vector"] == "shFOXA2") & (sheet["dox"] == "y"))
    assert ls.detect(values, sheet.set_axis(values.index)).flags == ()
    sheet.loc[[2, 3], "vector"] = ["shFOXA2", "shCtrl"]
    assert named(ls.detect(values, sheet.set_axis(values.index))) == [2, 3]


@pytest.mark.parametrize(
    ("labels", "expect"),
    [(["FOXA2 KO", "WT"], ()), (["b", "a"], "FOXA2:low:b"), (["KO", "WT"], "FOXA2")],
)
def test_a_direction_that_is_the_wrong_way_round_needs_a_look(labels, expect):
    values = knock_out([0, 0, 0, 1, 1, 1])
    result = detect(values, np.repeat(labels, 3), expect=expect)
    assert (result.status, rows_of(result, "reversed gene")) == ("review", [0, 1, 2])
    assert detect(values, np.repeat(labels[::-1], 3), expect=expect).flags == ()


@pytest.mark.parametrize(
    ("expect", "message"), [("NOSUCH", "not in the matrix"), ("FOXA2:low:c", "is no class")]
)
def test_an_expectation_that_cannot_be_met_is_refused(expect, message):
    with pytest.raises(ls.InputError, match=message):
        detect(knock_out([0] * 6), "aaabbb", expect=expect)


def tissue_means(tissues):
    """Each marker has its level in its own tissue, and is nearly off elsewhere."""
    means = flat_study(len(tissues), (), genes=8000)
    means *= 1e6 / means.iloc[0].sum()
    own = np.array(tissues)[:, None] == MARKERS[0].to_numpy()
    markers = pd.DataFrame(np.where(own, MARKERS[4], 0.2), columns=MARKERS["symbol"])
    return pd.concat([means, markers], axis=1)


@pytest.mark.parametrize(
    ("cell", "is_tissue"),
    [
        ("WTLiver", True),
        ("gastric mucosa", True),
        ("EDL", True),
        ("motor cortex", True),
        ("gastric bypass", False),
        ("lateral ventricle", False),
        ("cortex", False),
    ],
)
def test_the_words_for_a_tissue(cell, is_tissue):
    assert knowledge.names_tissues([cell]) == is_tissue


def test_an_exchange_is_named_with_one_sample_in_each_tissue():
    tissues = ["liver", "heart", "kidney", "brain", "lung", "testis"]
    values = counts(tissue_means(tissues))
    assert detect(values, tissues, name="tissue").flags == ()
    result = detect(values, ["Heart", "Liver", *tissues[2:]], name="tissue")
    assert rows_of(result, "tissue") == [0, 1]
    assert result.table["suggested_label"].tolist()[:2] == ["Liver", "Heart"]


def test_tissues_that_are_exchanged_throughout_fail():
    values = counts(tissue_means(["liver"] * 3 + ["heart"] * 3))
    result = detect(values, ["heart"] * 3 + ["liver"] * 3, name="tissue")
    assert (result.status, named(result)) == ("fail", list(range(6)))


@pytest.mark.parametrize("has_column", [True, False])
@pytest.mark.parametrize(("host", "foreign"), [("liver", "pancreas"), ("adipose", "muscle")])
def test_a_tenth_of_another_tissue_is_named_with_its_genes(host, foreign, has_column):
    means = tissue_means([host] * 8)
    means.iloc[5] = 0.9 * means.iloc[5] + 0.1 * tissue_means([foreign]).iloc[0]
    values = counts(means)
    sheet = pd.DataFrame(
        {"group": [*"ab"] * 4, "tissue": host if has_column else "?"}, values.index
    )
    result = ls.detect(Study(values.to_numpy(float), values.columns, sheet, ()))
    (flag,) = (flag for flag in result.flags if flag.kind == "foreign tissue")
    assert (flag.row, flag.suggested, result.status) == (5, foreign, "review")
    assert flag.measure == pytest.approx(0.1, abs=0.03)
    assert set() < set(flag.genes) <= set(MARKERS["symbol"][MARKERS[0] == foreign])


@pytest.mark.parametrize(
    ("material", "is_flagged"),
    [
        ("kidney", True),
        ("kidney organoid", False),
        ("kidney tumour", False),
        ("kidney injury", False),
    ],
)
def test_only_a_whole_tissue_must_have_its_markers(material, is_flagged):
    values = counts(tissue_means(["liver"] * 6))
    sheet = pd.DataFrame({"group": [*"ab"] * 3, "tissue": material}, values.index)
    result = ls.detect(Study(values.to_numpy(float), values.columns, sheet, ()))
    assert rows_of(result, "foreign tissue") == list(range(6 * is_flagged))


def test_a_tissue_without_markers_is_not_taken_for_its_contamination():
    means = tissue_means(["prostate", "liver", "heart", "kidney"])
    means.iloc[0] = 0.9 * means.iloc[0] + 0.1 * means.iloc[1]
    result = detect(counts(means), ["prostate", "liver", "heart", "kidney"], name="tissue")
    assert [(flag.row, flag.kind) for flag in result.flags] == [(0, "foreign tissue")]


def test_markers_that_both_classes_have_do_not_defend_the_sheet():
    means = tissue_means(["liver"] * 12)
    means.iloc[6:, :40] *= 1.4
    values, order = counts(means), [6, 1, 2, 3, 4, 5, 0, 7, 8, 9, 10, 11]
    marked, plain = (
        detect(values, np.repeat([first, "scar"], 6)[order], name="site")
        for first in ("liver", "sound")
    )
    assert 0.05 < plain.table["score"].iloc[0] < 0.99
    np.testing.assert_allclose(marked.table["score"], plain.table["score"], atol=0.01)


def test_lacking_its_own_markers_is_not_enough():
    labels = ["liver"] * 3 + ["kidney"] * 3
    assert detect(counts(tissue_means(["none"] * 6)), labels, name="tissue").flags == ()


def disease(is_ill, seed, batch=0.0, genes=slice(40)):
    """Forty genes differ a little, beneath factors that differ more."""
    means, shared = flat_study(len(is_ill), ()), np.random.default_rng(2)
    means.iloc[np.asarray(is_ill, bool), genes] *= np.exp(0.35 * np.resize([1, -1], 40))
    factors = np.random.default_rng(seed).normal(size=(len(is_ill), 5)) @ shared.normal(
        size=(5, 400)
    )
    return counts(means * np.exp(0.15 * factors + batch * shared.normal(size=400)), seed, 0.25)


def reference(**options):
    values = disease([0, 1] * 30, 10, **options)
    sheet = pd.DataFrame({"state": ["well", "ill"] * 30}, values.index)
    return Study(values.to_numpy(float), values.columns, sheet, ())


@pytest.mark.parametrize("batch", [0.0, 1.0])
def test_a_reference_finds_exchanges_and_inversions(batch):
    values, earlier = disease([0] * 4 + [1] * 4, 3, batch), reference()
    labels = np.repeat(["well", "ill"], 4)

    def check(labels):
        return detect(values, labels, name="state", reference=earlier)

    assert (check(labels).status, check(labels).columns[0].evidence) == ("pass", ("reference",))
    assert named(check(labels[[7, 1, 2, 3, 4, 5, 6, 0]])) == [0, 7]
    assert named(check(labels[::-1])) == list(range(8))


def test_a_reference_checks_a_batch_of_one_class():
    result = detect(disease([0, 0, 1, 0], 4), ["well"] * 4, name="state", reference=reference())
    assert [(flag.row, flag.suggested) for flag in result.flags] == [(2, "ill")]


@pytest.mark.parametrize("is_ill", [False, True])
def test_a_reference_checks_one_sample(is_ill):
    result = detect(disease([is_ill], 4), ["well"], name="state", reference=reference())
    assert result.columns[0].evidence == ("reference",)
    assert [flag.suggested for flag in result.flags] == ["ill"] * is_ill


def of_states(states, seed, batch=0.0):
    means, shared = flat_study(len(states), ()), np.random.default_rng(2)
    for at, state in enumerate("abcde"):
        means.iloc[np.array([*states]) == state, 40 * at : 40 * at + 40] *= 3
    values = counts(means * np.exp(batch * shared.normal(size=400)), seed, 0.25)
    return values, Study(
        values.to_numpy(float), values.columns, pd.DataFrame({"state": [*states]}), ()
    )


def test_a_sample_may_be_of_a_class_that_only_the_reference_has():
    values, earlier = of_states("abc", 1)[0], of_states("abc" * 20, 2)[1]
    result = detect(values, "aba", name="state", reference=earlier)
    assert [(flag.row, flag.suggested) for flag in result.flags] == [(2, "c")]
    assert detect(values[:2], "ab", name="state", reference=earlier).flags == ()


def test_classes_that_the_reference_lacks_do_not_hide_an_inversion():
    values, earlier = of_states("aaabbb" + "d" * 9, 1, 1.0)[0], of_states("ab" * 20, 2)[1]
    result = detect(values, "bbbaaa" + "d" * 9, name="state", reference=earlier)
    assert named(result) == list(range(6))


def test_a_class_that_the_reference_would_call_otherwise_is_not_accused():
    values, earlier = of_states("aaaabbbbbbbb", 1, 1.0)[0], of_states("abc" * 20, 2)[1]
    result = detect(values, "aaaabbbbcccc", name="state", reference=earlier)
    assert (result.columns[0].evidence, named(result)) == (("reference",), [])


def test_a_reference_may_name_its_genes_otherwise():
    cells = table("ensembl_human").split()
    ids, symbols = cells[:800:2], cells[1:800:2]
    values, earlier = disease([0] * 4 + [1] * 4, 3), reference()
    values.columns = [*symbols[:-1], "OLDNAME"]
    earlier = replace(earlier, genes=pd.Index([f"{each}|OLDNAME" for each in ids]))
    result = detect(values, np.repeat(["ill", "well"], 4), name="state", reference=earlier)
    assert named(result) == list(range(8))


def test_a_reference_that_does_not_fit_is_set_aside():
    values, labels = disease([0] * 6 + [1] * 6, 3, 1.0), np.repeat(["well", "ill"], 6)
    result = detect(values, labels, name="state", reference=reference(genes=slice(40, 80)))
    assert any("reference was set aside" in note for note in result.notes)
    assert result.table.equals(detect(values, labels, name="state").table)
