import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn import config_context
from sklearn.linear_model import RidgeClassifier
from sklearn.model_selection import cross_val_score, cross_validate
from sklearn.utils.estimator_checks import check_estimator
from studies import log_study

import labelsift as ls


@pytest.fixture
def study():
    x, y = log_study(30)
    y[3] = "a"
    return x, y


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.SkipTestWarning")
def test_passes_the_conformance_checks_of_scikit_learn():
    results = check_estimator(ls.LabelSifter(), on_fail=None)
    assert len(results) > 30
    assert [each["check_name"] for each in results if each["status"] == "failed"] == []


@pytest.mark.parametrize("convert", [np.asarray, np.ndarray.tolist, sparse.coo_matrix])
def test_drops_the_mislabelled(study, convert):
    x, y = study
    values, labels = ls.LabelSifter().fit_resample(convert(x), y)
    assert np.shape(values) == (29, 400)
    assert labels.tolist() == np.delete(y, 3).tolist()
    assert np.flatnonzero(ls.LabelSifter().fit_predict(convert(x), y) == -1).tolist() == [3]


def test_relabels_a_copy_and_keeps_the_names(study):
    x = pd.DataFrame(study[0], index=range(100, 130)).add_prefix("g")
    y = pd.Series(study[1], index=x.index, dtype="category")
    values, labels = ls.LabelSifter(action="relabel").fit_resample(x, y, batch=y.index % 3)
    assert values.equals(x)
    assert (labels[103], y[103], labels.dtype) == ("b", "a", y.dtype)
    with pytest.raises(ls.InputError, match="'drop' or 'relabel'"):
        ls.LabelSifter(action="fix").fit(x, y)


def test_cleans_the_training_folds_of_an_imbalanced_learn_pipeline(study):
    pipeline = pytest.importorskip("imblearn.pipeline")
    x, y = study
    model = pipeline.make_pipeline(ls.LabelSifter(), RidgeClassifier())
    assert RidgeClassifier().fit(x, y).predict(x)[3] == "a"
    assert model.fit(x, y).predict(x)[3] == "b"
    assert cross_val_score(model, x, y, cv=3).mean() == pytest.approx(29 / 30)


BATCH, SUBJECT = np.arange(30) % 3, np.arange(30) // 2


def sifting(sifter, *later, **options):
    return pytest.importorskip("imblearn.pipeline").make_pipeline(sifter, *later, **options)


def design_of(sifter):
    return [name for name in ("batch", "subject") if sifter.result_.settings[name]]


@pytest.mark.parametrize("method", ["fit", "fit_predict", "fit_resample"])
def test_every_way_of_fitting_takes_the_design(study, method):
    sifter = ls.LabelSifter()
    getattr(sifter, method)(*study, batch=BATCH, subject=SUBJECT)
    assert design_of(sifter) == ["batch", "subject"]


@config_context(enable_metadata_routing=True)
def test_the_design_is_routed_to_each_training_fold(study):
    model = sifting(ls.LabelSifter(), RidgeClassifier())
    params = {"batch": BATCH, "subject": SUBJECT}
    folds = cross_validate(model, *study, cv=2, params=params, return_estimator=True)
    assert [design_of(each[0]) for each in folds["estimator"]] == [["batch", "subject"]] * 2


@pytest.mark.parametrize("request_", ["set_fit_request", "set_fit_resample_request"])
@config_context(enable_metadata_routing=True)
def test_either_request_renames_the_design(study, request_):
    model = sifting(ls.LabelSifter(), RidgeClassifier())
    getattr(model[0], request_)(batch="lane")
    assert design_of(model.fit(*study, lane=BATCH)[0]) == ["batch"]


@pytest.mark.parametrize("imports", ["ls.LabelSifter; import imblearn", "import imblearn"])
def test_routing_does_not_depend_on_the_order_of_imports(imports):
    pytest.importorskip("imblearn")
    script = f"""
import sklearn, labelsift as ls
{imports}
sklearn.set_config(enable_metadata_routing=True)
sifter = sklearn.clone(ls.LabelSifter().set_fit_resample_request(batch="lane"))
print(*sifter.get_metadata_routing().consumes("fit_resample", ["lane", "batch"]))
"""
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "lane\n"


@pytest.mark.parametrize("key", ["labelsifter__batch", "labelsifter__subject"])
def test_a_parameter_that_the_pipeline_would_drop_is_refused(study, key, tmp_path):
    calls = [
        sifting(ls.LabelSifter(), RidgeClassifier()).fit,
        sifting(ls.LabelSifter(), RidgeClassifier(), memory=str(tmp_path)).fit,
        sifting(ls.LabelSifter()).fit_resample,
    ]
    for call in calls:
        with pytest.raises(ls.InputError, match=f"{key} .*enable_metadata_routing"):
            call(*study, **{key: BATCH})
    with config_context(enable_metadata_routing=True), pytest.raises(TypeError, match=key):
        calls[0](*study, **{key: BATCH})


def test_the_parameters_of_other_steps_pass(study):
    model = sifting(ls.LabelSifter(), RidgeClassifier())
    model.fit(*study, ridgeclassifier__sample_weight=np.ones(29))
    assert design_of(model[0]) == []


def test_only_the_estimator_needs_scikit_learn_and_it_says_so(tmp_path):
    script = """
import sys
sys.modules.update(dict.fromkeys(["sklearn", "scipy", "joblib", "rich"]))
from labelsift import *
from labelsift.cli import main
assert not main(["demo", "--out", sys.argv[1]], standalone_mode=False)
made = synthetic.realistic(20, 100)
for method in (CLStability, Furey, MFMWOutlier):
    detect(made.values, made.labels, method=method()).write(sys.argv[1])
LabelSifter(action="relabel")
"""
    ran = subprocess.run([sys.executable, "-c", script, tmp_path], capture_output=True, text=True)
    assert ran.stderr.splitlines()[-1].startswith("ImportError: LabelSifter needs scikit-learn")
    assert (tmp_path / "report.html").exists()
