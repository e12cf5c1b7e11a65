"""The core against its plain NumPy twin."""

import numpy as np
import posterior_reference as reference
import pytest

from labelsift import _core
from labelsift.detectors._posterior import CodedColumn, CodedSheet
from labelsift.runtime._threads import Runtime

CONSTANTS = _core.default_constants() | {"chosen_genes": 1e-300}


@pytest.mark.parametrize("sizes", [(4, 4), (4, 6), (5, 6)])
def test_the_probabilities_agree(sizes):
    labels, largest = np.repeat([0, 1], sizes), []
    column = CodedColumn(_core.ColumnKind.LABEL, labels, optional=False)
    sheet = CodedSheet([column], [], np.arange(len(labels)), [], [], None)
    for seed, doubt in enumerate([0, 0.3, 0.35, 0.4, 0.45, 0.5, 0.55]):
        rng, places = np.random.default_rng(seed), labels.astype(float)
        places[[0, -1]] = doubt, 1 - doubt
        x = rng.normal(size=(len(labels), 300)) + np.outer(places, rng.normal(0, 2, 300))
        x = x.astype(np.float32)
        found = _core.judge(x, x.var(axis=0).astype(float), sheet, Runtime(1), CONSTANTS)
        expected = reference.probabilities(x.astype(float), labels, CONSTANTS)
        if expected is not None and np.isfinite(found.probabilities).all():
            np.testing.assert_allclose(found.probabilities, expected, rtol=0.02, atol=1e-4)
            largest.append(expected.max())
    assert len(largest) >= 3
    assert max(largest) > 5e-4
