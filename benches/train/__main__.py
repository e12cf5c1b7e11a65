"""Trains the default detector's network, and writes its weights into the crate.

    python benches/train DATA

DATA holds corpus/, studies/ and data/, as docs/studies.md describes. Needs PyTorch. Episodes are
played with the latest weights, so that later rounds see the beliefs that they will meet in use.
"""

import argparse
import time
from pathlib import Path

import numpy as np
import torch
from episodes import Source
from network import Batch, Network, Reading
from numpy.typing import NDArray
from studies import Study, studies
from torch.optim.swa_utils import AveragedModel, get_ema_multi_avg_fn

from labelsift import _core

WEIGHTS = Path(__file__).parents[2] / "src/posterior/learnt/weights.bin"
#: Rounds in one step of the optimiser, and the generations in which episodes are drawn.
BATCH, GENERATIONS = 32, 8
RATE, DECAY = 4e-3, 0.05

#: An episode, and the readings of one of its rounds.
Lesson = tuple[_core.Episode, list[Reading]]


def lessons(
    source: Source, weights: NDArray[np.float32], episodes: int, rounds: int = 3
) -> list[Lesson]:
    """Some rounds of new episodes. Of many, a few are drawn."""
    found = []
    for episode, played in (source.play(weights) for _ in range(episodes)):
        later = source.rng.permutation(len(played) - 1)[: rounds - 1] + 1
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


def train(
    all_studies: list[Study], episodes: int, steps: int, seed: int, start: Network | None = None
) -> Network:
    """One network: the running mean of its weights."""
    torch.manual_seed(seed)
    source, network, pool = Source(all_studies, seed), start or Network(), []
    optimiser = torch.optim.AdamW(
        network.parameters(), RATE, (0.9, 0.98), weight_decay=DECAY, fused=True
    )
    mean, began = (
        AveragedModel(network, multi_avg_fn=get_ema_multi_avg_fn(0.99)),
        time.process_time(),
    )
    for generation in range(GENERATIONS):
        is_untrained = generation == 0 and start is None
        new = lessons(
            source, mean.module.weights(), episodes // GENERATIONS, 1 if is_untrained else 3
        )
        with torch.no_grad():
            loss = np.mean(
                [
                    losses(mean.module, new[at : at + BATCH])[0].mean()
                    for at in range(0, min(len(new), 2000), BATCH)
                ]
            )
        print(
            f"{time.process_time() - began:.0f} s: loss {loss:.3f} on new episodes",
            flush=True,
        )
        pool += new
        for step in range(
            generation * steps // GENERATIONS, (generation + 1) * steps // GENERATIONS
        ):
            optimiser.param_groups[0]["lr"] = RATE * min(
                1, (step + 1) / 50, 1.6 * (1 - step / steps)
            )
            optimiser.zero_grad()
            losses(network, [pool[at] for at in source.rng.integers(len(pool), size=BATCH)])[
                1
            ].backward()
            if torch.isfinite(torch.nn.utils.clip_grad_norm_(network.parameters(), 1)):
                optimiser.step()
                mean.update_parameters(network)
    return mean.module


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("data", type=Path)
    parser.add_argument("--out", type=Path, default=WEIGHTS)
    parser.add_argument(
        "--without-set-aside", action="store_true", help="to measure on those studies"
    )
    parser.add_argument("--episodes", type=int, default=120_000)
    parser.add_argument("--steps", type=int, default=24_000)
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    torch.set_num_threads(1)
    found = studies(options.data, with_set_aside=not options.without_set_aside)
    train(found, options.episodes, options.steps, options.seed).weights().astype("<f4").tofile(
        options.out
    )


if __name__ == "__main__":
    main()
