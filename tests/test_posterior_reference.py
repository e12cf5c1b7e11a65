"""The parts of the default detector against their oracles."""

import importlib.util
from pathlib import Path

import numpy as np
import posterior_reference as reference
import pytest
from studies import exchanged

from labelsift import _core
from labelsift.runtime._threads import Runtime

ROOT = Path(__file__).parent.parent
SHIPPED = np.fromfile(ROOT / "src/posterior/learnt/weights.bin", "<f4")


def play(values, labels, weights=SHIPPED):
    columns = [(cells, cells, True) for cells in labels]
    values = values.astype(np.float32)
    return _core.play_episode(values, columns, None, None, weights, Runtime(1))


@pytest.mark.parametrize(
    ("columns", "batches"),
    [
        ([[0, 0, 0, 1, 1, 1]], [0] * 6),
        ([[0] * 4 + [1] * 6], [0, 1] * 5),
        ([[0, 0, 0, 1, 1, 1, 2]], [0] * 7),
        ([[0, 0, 0, 1, 1, 1], [0, 1, 0, 1, 0, 1]], [0, 0, 1, 0, 1, 1]),
    ],
)
def test_the_sum_equals_that_over_every_sheet(columns, batches):
    records, batches, largest = np.array(columns).T, np.array(batches), []
    for seed, strength in enumerate([0.5, 1.5, 4]):
        rng, truth = np.random.default_rng(seed), exchanged(records, (0, 5))
        tables = [
            rng.normal(strength * np.eye(cells.max() + 1)[cells], 0.6).astype(np.float32)
            for cells in truth.T
        ]
        log_sum, found = _core.sum_over_sheets(list(zip(records.T, tables, strict=True)), batches)
        expected = reference.sum_over_sheets(records, tables, batches)
        assert log_sum == pytest.approx(expected[0], abs=1e-3)
        np.testing.assert_allclose(found, expected[1], atol=1e-3)
        largest.append(expected[1].max())
    assert min(largest) < 0.5 < 0.8 < max(largest)


def test_the_statistics_of_a_kernel_are_those_of_its_definition():
    labels = np.array([0, 0, 1, 0, 1, 1, 0, 1, 1])
    x = np.random.default_rng(0).uniform(-1, 1, (9, 12)) + np.outer(
        exchanged(labels, (0, 2)), [1] * 12
    )
    x = (x - x.mean(axis=0)).clip(-1, 1)
    x -= x.mean(axis=0)
    order = np.lexsort(x[:, x.var(axis=0).argsort()].T)
    x, labels = x[order], labels[order]
    first = play(x, [labels])[1][0][0]

    def squashed(value):
        return 2 * np.sign(value) * ((1 + np.abs(value)) ** 0.25 - 1)

    def gain(changed):
        return reference.wilks(x, changed, 1, 0.02) - reference.wilks(x, labels, 1, 0.02)

    cells = first.cells[0].reshape(9, 2, -1)[:, 1]
    slips = [gain(labels ^ (np.arange(9) == row)) for row in range(9)]
    others = [np.flatnonzero(labels != own) for own in labels]
    best = [max(gain(exchanged(labels, (row, at))) for at in others[row]) for row in range(9)]
    assert first.views[0, 0] == pytest.approx(
        squashed(reference.wilks(x, labels, 1, 0.02) / 2), abs=0.02
    )
    np.testing.assert_allclose(cells[:, 0], squashed(np.array(slips)), atol=0.02)
    assert cells[:, 1].max() == pytest.approx(squashed(max(best)), abs=0.02)


def readings():
    """Of every round, for a column of seven classes, one of two, and both as one."""
    rng, labels = np.random.default_rng(0), [np.arange(42) % 7, np.arange(42) % 2]
    x = rng.normal(size=(42, 200)) + sum(rng.normal(size=(7, 200))[cells] for cells in labels)
    episode, rounds = play(exchanged(x, (0, 1)), labels)
    return episode, rounds


def test_the_network_equals_its_twin():
    torch = pytest.importorskip("torch")
    spec = importlib.util.spec_from_file_location("network", ROOT / "benches/train/network.py")
    twin = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(twin)
    found = [reading for played in readings()[1] for reading in played]
    batch = twin.Batch([twin.Reading.of(reading, torch.float32) for reading in found])
    expected = np.mean(
        [each(batch).detach().numpy() for each in twin.Network.all_of(SHIPPED)], axis=0
    )
    np.testing.assert_allclose(np.concatenate([each.ratios for each in found]), expected, atol=2e-3)
    assert expected.max() > 2


def test_the_gradient_that_trains_it_is_that_of_the_loss():
    episode, rounds = readings()
    ratios = np.concatenate([reading.ratios for reading in rounds[0]]) / 8
    loss, gradient = episode.loss(ratios)
    is_rival = np.concatenate([reading.own[:, 0] == 0 for reading in rounds[0]])
    for cell in np.argsort(-np.abs(gradient) * is_rival)[:5]:
        moved = ratios + np.float32(0.01) * (np.arange(len(ratios)) == cell)
        assert (episode.loss(moved)[0] - loss) / 0.01 == pytest.approx(gradient[cell], rel=0.05)
