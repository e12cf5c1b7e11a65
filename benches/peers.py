"""What people use instead: cleanlab for labels, and correlation with assignment for assays."""

import warnings

import numpy as np
import pandas as pd
from scipy.optimize import linear_sum_assignment
from sklearn.feature_selection import SelectKBest
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import StratifiedKFold, cross_val_predict
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

#: Logistic regression on all genes, and on the best 100 and 10.
CLEANLAB = {
    "cleanlab": [LogisticRegression(max_iter=500)],
    "cleanlab-100": [SelectKBest(k=100), StandardScaler(), LogisticRegression(C=0.05)],
    "cleanlab-10": [SelectKBest(k=10), StandardScaler(), LogisticRegression(C=0.5)],
}


def logged(x: np.ndarray) -> np.ndarray:
    """As usual: counts for depth, large values on a log scale, and gaps at the mean."""
    if np.isnan(x).any():
        x = np.where(np.isnan(x), np.nanmean(x, axis=0), x)
    if x.max() > 100:
        if x.min() == 0 and (x == x.round()).all():
            x = x[:, (x > 5).sum(axis=0) >= 3]
            depths = x.sum(axis=1, keepdims=True)
            return np.log2(x * (np.median(depths) / depths) + 4)
        return np.log2(x) if x.min() > 0 else np.arcsinh(x / np.median(np.abs(x[x != 0])))
    return x


def standardised(x: np.ndarray, axis: int) -> np.ndarray:
    return (x - x.mean(axis, keepdims=True)) / (x.std(axis, keepdims=True) + 1e-12)


def cleanlab(recipe: str, values: np.ndarray, labels: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The samples that it names, and how suspicious each is, from five folds."""
    from cleanlab.filter import find_label_issues

    with warnings.catch_warnings(action="ignore"):
        x, folds = standardised(logged(values), 1), StratifiedKFold(5, shuffle=True, random_state=0)
        model = make_pipeline(*CLEANLAB[recipe])
        fitted = cross_val_predict(model, x, labels, cv=folds, method="predict_proba")
        return find_label_issues(labels, fitted, n_jobs=1), -fitted[np.arange(len(x)), labels]


def assignment(main: pd.DataFrame, assay: pd.DataFrame, features: int = 500) -> np.ndarray:
    """Each entry's sample, by correlation over pairs of features and Hungarian assignment.

    The pairs are the best correlated of those with one name, or with few such, of all. Both
    frames are logged and have the same rows.
    """
    shared = main.columns.intersection(assay.columns)
    if len(shared) >= 20:
        x, y = (standardised(each[shared].to_numpy(), 0) for each in (main, assay))
    else:
        x, y = (standardised(each.to_numpy(), 0) for each in (main, assay))
        products = x.T @ y
        best = np.abs(products).argmax(axis=0)
        x = x[:, best] * np.sign(products[best, np.arange(len(best))])
    top = np.argsort(-(x * y).sum(axis=0))[:features]
    likeness = standardised(y[:, top], 1) @ standardised(x[:, top], 1).T
    return linear_sum_assignment(likeness, maximize=True)[1]
