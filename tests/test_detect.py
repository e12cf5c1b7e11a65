import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from studies import log_study

import labelsift as ls
from labelsift import detect
from labelsift.cli._demo_study import demo_study
from labelsift.detectors import METHODS

NAMES = [f"s{at}" for at in range(24)]


@pytest.fixture
def study():
    """Whole numbers that every dtype holds, with the label of sample 3 wrong."""
    x, y = log_study()
    y[3] = "a"
    return np.minimum(2**x // 8, 2000), y


def frame(x):
    return pd.DataFrame(x, index=NAMES).add_prefix("g")


def read_only(x):
    x = x.copy()
    x.flags.writeable = False
    return x


@pytest.mark.parametrize(
    "convert",
    [
        *[lambda x, kind=kind: x.astype(kind) for kind in ("f2", "f4", ">f8", "u2", "i8", "O")],
        np.asfortranarray,
        lambda x: np.repeat(x, 2, axis=1)[:, ::2],
        read_only,
        np.ndarray.tolist,
        np.ma.masked_invalid,
        sparse.csr_array,
        sparse.csc_matrix,
        lambda x: sparse.coo_array(x.astype(int)),
        frame,
        lambda x: frame(x).astype("Int64"),
        lambda x: frame(x).astype(str),
        lambda x: pytest.importorskip("polars").DataFrame(x),
    ],
)
def test_every_kind_of_matrix_gives_the_same_scores(study, convert):
    x, y = study
    assert np.array_equal(detect(convert(x), y).table["score"], detect(x, y).table["score"])


@pytest.mark.parametrize("method", METHODS)
def test_every_method_fills_the_table_and_leaves_the_input_alone(method):
    x, y = log_study()
    y[3] = "a"
    before = x.copy()
    result = ls.detect(x, [*y[:-1], None], method=method, batch=np.arange(24) // 8)
    columns = {"label", "verdict", "score", "suggested_label", "reason", "duplicate_of"}
    assert columns <= set(result.table)
    # LOOE-sensitivity needs a wrong label to spoil other predictions, and here it spoils none.
    assert 3 in result.suspects or method == "looe-sensitivity"
    assert result.table.loc[23, ["verdict", "suggested_label"]].tolist() == ["unassessed", "b"]
    assert set(result.suspects) <= set(result.assessments[0].markers["sample"])
    assert np.array_equal(x, before)


def test_a_series_is_joined_by_name_and_may_lack_samples(study):
    x, y = study
    labels = pd.Series(y, index=NAMES, name="tissue").iloc[:0:-1]
    result = detect(frame(x), labels)
    assert (result.suspects, result.assessments[0].label) == (["s3"], "tissue")
    assert result.table["verdict"]["s0"] == "unassessed"


def test_numbers_as_names_are_joined_whether_read_as_text_or_not(study):
    x, y = study
    numbers = pd.RangeIndex(1, 25)
    for rows, names in [(numbers.map(str), numbers), (numbers, numbers.map(str))]:
        result = detect(frame(x).set_axis(rows), pd.Series(y, index=names).iloc[::-1])
        assert result.suspects == [rows[3]]


def test_unnamed_sides_are_joined_by_position(study):
    x, y = study
    assert detect(frame(x), pd.Series(y)).suspects == ["s3"]
    assert detect(frame(x), pd.Series(y, index=range(0, 48, 2))).suspects == ["s3"]
    assert detect(x, pd.Series(y, index=range(23, -1, -1))).suspects == [3]


def test_columns_of_a_frame_can_be_named(study):
    x, y = study
    table = frame(x).assign(tissue=y, lane=[1, 1, 2, 2] * 6).reset_index()
    for given in (table, pytest.importorskip("polars").DataFrame(table.to_dict("list"))):
        result = detect(given, "tissue", batch="lane")
        assert (result.suspects, result.n_genes, result.settings["batch"]) == (
            ["s3"],
            400,
            ["lane"],
        )


def test_anndata_goes_in_and_the_result_goes_to_obs_on_request(study, tmp_path):
    anndata = pytest.importorskip("anndata")
    x, y = study
    data = anndata.AnnData(sparse.csr_matrix(x), obs=pd.DataFrame({"tissue": y}, index=NAMES))
    result = detect(data[1:], "tissue")
    assert list(data.obs) == ["tissue"]
    ls.annotate(data, result)
    with anndata.settings.override(allow_write_nullable_strings=True):  # for pandas 3 sample names
        data.write_h5ad(tmp_path / "checked.h5ad")
    obs = anndata.read_h5ad(tmp_path / "checked.h5ad").obs
    assert obs["labelsift_suggested_label"].dropna().to_dict() == {"s3": "b"}
    assert pd.isna(obs["labelsift_verdict"]["s0"])


@pytest.mark.parametrize(
    "pair", [(0, 1), (-1, 1), (False, True), (0.5, 2.5), ("None", "F"), (1, "x")]
)
def test_labels_keep_their_values_and_types(study, pair):
    x, y = study
    labels = [pair[each == "b"] for each in y.tolist()]
    table = detect(x, labels).table
    assert table["label"].tolist() == labels
    assert (table["suggested_label"][3], type(table["suggested_label"][3])) == (
        pair[1],
        type(pair[1]),
    )


@pytest.mark.parametrize(
    ("first", "second", "classes"),
    [
        ("ATG-treated", "ATG treated", 2),
        ("wild_type", "Wild-type", 2),
        ("Cre- liver", "Cre liver", 3),
        ("day-1", "day 1", 3),
    ],
)
def test_a_hyphen_between_words_is_a_spelling_and_a_minus_is_not(study, first, second, classes):
    x, y = study
    labels = np.where(y == "a", first, "other").astype(object)
    labels[[0, 2]] = second
    assert len(detect(x, labels).assessments[0].class_sizes) == classes


def test_spellings_are_one_class_said_once(study):
    x, y = study
    labels = np.where(y == "a", "Tumor", "normal").astype(object)
    labels[[0, 2, 4]] = "tumor ", "TUMOR", "Tumor."
    result = detect(x, labels)
    assert result.assessments[0].class_sizes == {"normal": 11, "Tumor": 13}
    assert sum("spellings" in note for note in result.notes) == 1
    assert detect(x, np.where(y == "a", "Aa", "aa")).suspects == [3]


def test_several_labels_and_batches_in_any_form(study):
    x, y = study
    other = np.arange(24) // 12
    for given in (np.column_stack([y, other]), [y, other], pd.DataFrame({"p": y, "q": other})):
        result = detect(x, given, batch=[np.arange(24) % 3, np.arange(24) // 8])
        assert [each.prefix for each in result.assessments] in (
            ["label1_", "label2_"],
            ["p_", "q_"],
        )
        assert len(result.settings["batch"]) == 2


def test_batches_are_centred_for_methods_that_do_not_model_them():
    x, y = log_study()
    batch = np.arange(24) % 4 == 0
    batch[1] = True
    x[batch] += np.random.default_rng(1).normal(0, 2, 400)
    knn = ls.CLStability(classifier="knn")
    x[1] = x[0] + np.random.default_rng(2).normal(0, 0.5, 400) + x[3] - x[2]
    assert 1 in detect(x, y, method=knn).suspects
    assert detect(x, y, method=knn, batch=batch).suspects == []


def test_centring_a_batch_that_follows_the_class_does_not_turn_the_classifier_against_it():
    x, y = log_study(40, 2000)
    batch = (y == "a") ^ (np.arange(40) < 8)
    x[batch] += np.random.default_rng(1).normal(0, 0.5, 2000)
    assert ls.detect(x, y, method="loo", batch=batch).suspects == []


def test_a_batch_of_one_is_finite_and_a_batch_equal_to_the_label_is_said(study):
    x, y = study
    assert np.isfinite(detect(x, y, batch=[0] * 12 + [1] * 11 + [2]).table["score"]).all()
    result = detect(x, y, batch=y)
    assert "cannot be told apart" in " ".join(result.notes)
    assert result.suspects == [3]


def test_a_class_that_is_only_empty_samples_leaves_the_codes_right(study):
    x, y = study
    x[0], y = 0, ["0", *y[1:]]
    assert detect(x, y).table["suggested_label"][3] == "b"
    assert set(detect(x, ["0"] + ["a"] * 23).table["verdict"]) == {"unassessed"}


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda x, y: detect(x), "no labels"),
        (lambda x, y: detect(x.T, y), "transpose"),
        (lambda x, y: detect(x, y[:5]), "24 samples, but the label has 5"),
        (lambda x, y: detect(x, ["a"] * 24), "only one class"),
        (lambda x, y: detect(x, [None] * 24), "is empty"),
        (lambda x, y: detect(x, NAMES), "24 different values"),
        (lambda x, y: detect(frame(x).assign(id=NAMES, t=y), "id", batch="t"), "Likely label"),
        (lambda x, y: detect(x, "tissue"), "names a column"),
        (lambda x, y: detect(frame(x), pd.Series(y, index=list(y))), "no sample name in common"),
        (lambda x, y: detect(frame(x).rename(index={"s1": "s0"}), y), "repeats 's0'"),
        (lambda x, y: detect(frame(x).assign(g7="high"), y), "'g7' holds 'high'"),
        (lambda x, y: detect(x[0], y), "samples x genes"),
        (lambda x, y: detect([[1, 2], [3]], [0, 1]), "differ in length"),
        (lambda x, y: detect(x * 1j, y), "real numbers"),
        (lambda x, y: detect(np.where(x == x[2, 5], np.inf, x), y), "holds inf"),
        (lambda x, y: detect(x * 0, y), "every sample is empty"),
        (lambda x, y: detect(x[[0] * 24], y), "no gene differs"),
        (lambda x, y: detect("colon.tsv", y), "read_study"),
        (lambda x, y: detect(x, y, subject=[y, y]), "one subject column"),
        (lambda x, y: detect(x, y, batch=3), "one value for each sample"),
        (lambda x, y: detect(x, y, method="svm"), "choose posterior"),
        (lambda x, y: detect(x, y, expected_error_rate=5), "below 0.5"),
        (lambda x, y: detect(x, y, random_state=-1), "seed"),
        (lambda x, y: detect(x, y, n_jobs=0), "threads"),
    ],
)
def test_bad_input_is_refused_with_its_cause(study, call, cause):
    with pytest.raises(ls.InputError, match=cause):
        call(*study)


def test_a_study_whose_samples_mostly_have_no_record_does_not_pass():
    x, y = log_study(60)
    assert detect(x, y).status == "pass"
    assert detect(x, [*y[:20], *[None] * 40]).status == "unchecked"


def test_an_exchange_has_an_impact_and_a_right_sheet_none():
    x, y = log_study(12)
    assert detect(x, y).impact == ()
    (impact,) = detect(x[[1, 0, *range(2, 12)]], y).impact
    assert impact.recorded < min(impact.without_suspects, impact.repaired)


def test_a_method_of_the_papers_says_what_it_did_not_use():
    result = ls.detect(demo_study(), method="loo", subject="patient", expected_error_rate=0.2)
    assert "without the subjects and the expected error rate" in " ".join(result.notes)
    assert "error rate" not in result.methods()
    assert "held out together" not in result.methods()
