"""Trains the default detector's networks, and writes their weights into the crate.

    python benches/train DATA

DATA holds corpus/, studies/ and data/, as docs/studies.md describes. Needs PyTorch. The networks
first learn without the set-aside studies, and then go on with all. Episodes are played with the
latest weights, so that later rounds see the beliefs that they will meet in use.
"""

import argparse
import time
from pathlib import Path

import numpy as np
import torch
from episodes import Source
from network import Batch, Network, Reading
from numpy.typing import NDArray
from studies import PARTS, Study, studies
from torch.optim.swa_utils import AveragedModel, get_ema_multi_avg_fn

from labelsift import _core

WEIGHTS = Path(__file__).parents[2] / "src/posterior/learnt/weights.bin"
#: Networks whose tables are averaged, and rounds in one step of the optimiser.
NETWORKS, BATCH = 3, 32
DECAY = 0.05
#: Each stage's generations and learning rate, and the episodes and steps of a generation.
STAGES = (19, 4e-3), (4, 1.5e-3)
EPISODES, STEPS = 6000, 900

#: An episode, and the readings of one of its rounds.
Lesson = tuple[_core.Episode, list[Reading]]


def lessons(source: Source, weights: NDArray[np.float32], later_rounds: int) -> list[Lesson]:
    """The first round of new episodes, and at most so many of their later ones."""
    found = []
    for episode, played in (source.play(weights) for _ in range(EPISODES)):
        later = source.rng.permutation(len(played) - 1)[:later_rounds] + 1
        for readings in (played[at] for at in (0, *later)):
            found.append((episode, [*map(Reading.of, readings)]))
    return found


def losses(network: Network, batch: list[Lesson]) -> tuple[NDArray[np.float64], torch.Tensor]:
    """Each lesson's loss, and a number that has the gradient of their mean.

    A large study holds more errors, and counts for less than their number.
    """
    ratios = network(Batch([reading for _, readings in batch for reading in readings]))
    ends = np.cumsum([sum(len(reading.classes) for reading in lesson[1]) for lesson in batch])
    parts = np.split(ratios.detach().numpy(), ends[:-1])
    found = [lesson[0].loss(part) for lesson, part in zip(batch, parts, strict=True)]
    rows = np.array([len(readings[0].classes) / readings[0].width for _, readings in batch])
    weights = np.minimum(1, (24 / rows) ** 0.35)
    gradient = np.concatenate(
        [each[1] * np.float32(w) for each, w in zip(found, weights, strict=True)]
    )
    return np.array([each[0] for each in found]) * weights, ratios @ torch.from_numpy(
        gradient
    ) / len(batch)


class Pupil:
    """One network with its optimiser, and the running mean of its weights."""

    def __init__(self) -> None:
        self.network = Network()
        self.mean = AveragedModel(self.network, multi_avg_fn=get_ema_multi_avg_fn(0.995))
        self.optimiser = torch.optim.AdamW(
            self.network.parameters(), betas=(0.9, 0.98), weight_decay=DECAY, fused=True
        )

    def step(self, batch: list[Lesson], rate: float) -> None:
        self.optimiser.param_groups[0]["lr"] = rate
        self.optimiser.zero_grad()
        losses(self.network, batch)[1].backward()
        if torch.isfinite(torch.nn.utils.clip_grad_norm_(self.network.parameters(), 1)):
            self.optimiser.step()
            self.mean.update_parameters(self.network)


def weights_of(pupils: list[Pupil]) -> NDArray[np.float32]:
    return np.concatenate([pupil.mean.module.weights() for pupil in pupils]).astype("<f4")


def train(pupils: list[Pupil], own: list[Study], pool: list[Lesson], stage: int) -> None:
    """One stage. Its episodes join the ``pool``."""
    source, (generations, rate) = Source(own, stage), STAGES[stage]
    for generation in range(generations):
        new = lessons(source, weights_of(pupils), 2 if pool else 0)
        with torch.no_grad():
            loss = losses(pupils[0].mean.module, new[:1000])[0].mean()
        print(f"{time.process_time():.0f} s: loss {loss:.3f} on new episodes", flush=True)
        pool += new
        for step in range(generation * STEPS, (generation + 1) * STEPS):
            share = min(1, (step + 1) / 50, 1.6 * (1 - step / (generations * STEPS)))
            for pupil in pupils:
                drawn = source.rng.integers(len(pool), size=BATCH)
                pupil.step([pool[at] for at in drawn], rate * share)


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("data", type=Path)
    parser.add_argument("--out", type=Path, default=WEIGHTS)
    parser.add_argument(
        "--to-measure", type=Path, help="where to keep the weights that saw no set-aside study"
    )
    options = parser.parse_args()
    torch.set_num_threads(1)
    torch.manual_seed(0)
    everything, pupils, pool = studies(options.data), [Pupil() for _ in range(NETWORKS)], []
    aside = PARTS.index[PARTS["part"] == "aside"]
    train(pupils, [study for study in everything if study.name not in aside], pool, 0)
    if options.to_measure:
        weights_of(pupils).tofile(options.to_measure)
    # Half of what they now learn from holds the set-aside studies too.
    del pool[: len(pool) * 2 // 3]
    train(pupils, everything, pool, 1)
    weights_of(pupils).tofile(options.out)


if __name__ == "__main__":
    main()
