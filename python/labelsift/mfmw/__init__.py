"""The pieces of MFMW-outlier (Leung, Chang and Hung 2012), each usable alone.

Every function takes ``X`` (samples x genes) as it is, and labels of two classes. The class that
sorts last is the positive one. Genes and samples are given by position. For the whole method on
a study as published, use ``labelsift.detect(study, method="mfmw-outlier")``.
"""

from labelsift.mfmw._filters import auc, shortlist, snr, t_statistic
from labelsift.mfmw._outliers import (
    Pass,
    Removal,
    frequency_of_occurrence,
    leave_one_out,
    remove_outliers,
)
from labelsift.mfmw._selection import L1SVM, Level, Selection, l1_svm, select_genes
from labelsift.mfmw._settings import Settings
from labelsift.mfmw._wrappers import decision_values, knn, naive_bayes, svm, weighted_voting

__all__ = [
    "L1SVM",
    "Level",
    "Pass",
    "Removal",
    "Selection",
    "Settings",
    "auc",
    "decision_values",
    "frequency_of_occurrence",
    "knn",
    "l1_svm",
    "leave_one_out",
    "naive_bayes",
    "remove_outliers",
    "select_genes",
    "shortlist",
    "snr",
    "svm",
    "t_statistic",
    "weighted_voting",
]
