"""The estimators among scikit-learn's tools."""

import copy
import pickle
import subprocess
import sys

import joblib
import pytest
from distributed import Client, LocalCluster
from numpy.testing import assert_array_equal
from sklearn.base import clone
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import parametrize_with_checks

import sengi as sg


@parametrize_with_checks([kind(effort=0.1, hidden=[16], epochs=60) for kind in (sg.Regressor, sg.Classifier)])
def test_estimator_checks(estimator, check):
    check(estimator)


def test_pipelines_are_cross_validated(regressor, classifier, numbers):
    X, y = numbers
    assert cross_val_score(make_pipeline(StandardScaler(), regressor()), X, y, cv=2).min() > 0.9
    assert cross_val_score(classifier(), X, y > 0, cv=2, scoring="roc_auc").min() > 0.9


def test_a_grid_search_is_the_same_on_dask(regressor, numbers):
    search = GridSearchCV(regressor(), {"epochs": [1, 60]}, cv=2)
    here = clone(search).fit(*numbers)
    with (
        LocalCluster(
            host="127.0.0.1",
            protocol="tcp",
            n_workers=1,
            threads_per_worker=2,
            processes=False,
            dashboard_address=None,
            scheduler_kwargs={"dashboard": False, "dashboard_address": "127.0.0.1:0"},
        ) as cluster,
        Client(cluster),
        joblib.parallel_config(backend="dask"),
    ):
        there = search.set_params(n_jobs=2).fit(*numbers)
    assert there.best_params_ == {"epochs": 60}
    assert_array_equal(there.cv_results_["mean_test_score"], here.cv_results_["mean_test_score"])


@pytest.mark.parametrize("how", ["pickle", "deepcopy", "clone"])
def test_copies_predict_alike(regressor, numbers, how):
    X, y = numbers
    model = regressor().fit(X, y)
    if how == "clone":
        twin = clone(model).fit(X, y)
    else:
        twin = copy.deepcopy(model) if how == "deepcopy" else pickle.loads(pickle.dumps(model))
    assert_array_equal(twin.partial_fit(X, y).predict(X), model.partial_fit(X, y).predict(X))


def test_importing_sengi_loads_no_scikit_learn():
    code = "import sys, sengi; sys.exit('sklearn' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0
