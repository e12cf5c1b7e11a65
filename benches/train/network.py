"""The twin of src/posterior/learnt/network.rs, on many readings at once."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from labelsift import _core

VIEWS, WIDTH, HEADS, EMBEDDING, BLOCKS = 32, 32, 6, 8, 2
PER_CELL, PER_VIEW, OWN, CONTEXT, RIVALS = 5, 9, 6, 11, 4


@dataclass(frozen=True)
class Reading:
    """One column's statistics in one round. Cells go row by row, the given class first."""

    classes: NDArray[np.int64]
    context: NDArray[np.float32]
    views: NDArray[np.float32]
    cells: Tensor
    own: NDArray[np.float32]
    width: int

    @classmethod
    def of(cls, found: _core.Reading, dtype: torch.dtype = torch.float16) -> "Reading":
        width = len(found.classes) // int(found.own[:, 0].sum())
        cells = torch.from_numpy(found.cells).to(dtype)
        return cls(found.classes, found.context, found.views, cells, found.own, width)


class Batch:
    """Readings end to end, with the position of each cell's row, class and column."""

    def __init__(self, readings: Sequence[Reading]) -> None:
        def joined(name: str) -> NDArray[np.generic]:
            return np.concatenate([getattr(reading, name) for reading in readings])

        sizes = np.array([len(reading.classes) for reading in readings])
        counts = np.array([reading.classes.max() + 1 for reading in readings])
        column = np.repeat(np.arange(len(readings)), sizes)
        own = joined("own")
        given = np.flatnonzero(own[:, 0])
        widths = np.array([reading.width for reading in readings])[column[given], None]
        self.cells = [reading.cells.float() for reading in readings]
        self.context = torch.from_numpy(joined("context")).view(-1, CONTEXT)
        self.views = torch.from_numpy(joined("views")).view(-1, VIEWS, PER_VIEW)
        self.own, self.given, self.column = map(torch.from_numpy, (own, given, column))
        self.rivals = torch.from_numpy(
            given[:, None] + np.minimum(1 + np.arange(RIVALS), widths - 1)
        )
        self.row = torch.from_numpy(np.cumsum(own[:, 0]).astype(np.int64) - 1)
        self.classes = torch.from_numpy(joined("classes") + (np.cumsum(counts) - counts)[column])
        self.column_of_class = torch.from_numpy(np.repeat(np.arange(len(readings)), counts))


def means(values: Tensor, weights: Tensor, groups: Tensor, count: int) -> Tensor:
    """The weighted mean of each group."""
    sums = values.new_zeros(count, WIDTH).index_add(0, groups, values * weights[:, None])
    return sums / torch.full((count,), 1e-3).index_add(0, groups, weights)[:, None]


class Block(nn.Module):
    """Each cell hears from its row, its class and its column."""

    def __init__(self) -> None:
        super().__init__()
        self.of_cell = nn.Linear(WIDTH, WIDTH)
        self.of_row, self.of_class, self.of_column = (nn.Linear(2 * WIDTH, WIDTH) for _ in range(3))
        self.back = nn.Linear(WIDTH, WIDTH)

    def forward(self, state: Tensor, batch: Batch) -> Tensor:
        normal = state * (state.square().mean(1, keepdim=True) + 1e-3).rsqrt()
        given = normal.index_select(0, batch.given)
        best = normal.index_select(0, batch.rivals.view(-1)).view(-1, RIVALS, WIDTH).max(1).values
        classes, columns = len(batch.column_of_class), len(batch.context)
        ones, column = torch.ones(len(best)), batch.column[batch.given]
        inside = means(normal, batch.own[:, 1], batch.classes, classes)
        leaving = means(best, ones, batch.classes[batch.given], classes)
        worst = torch.stack([rows.amax(0) for rows in best.split(column.bincount().tolist())])
        whole = self.of_column(torch.cat([means(best, ones, column, columns), worst], 1))
        of_class = self.of_class(torch.cat([inside, leaving], 1)) + whole[batch.column_of_class]
        of_row = self.of_row(torch.cat([given, best], 1)).index_select(0, batch.row)
        return self.back(
            (self.of_cell(normal) + of_row + of_class.index_select(0, batch.classes)).relu()
        )


class Network(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.embedding = nn.Parameter(0.3 * torch.randn(VIEWS, EMBEDDING))
        keys = nn.Linear(PER_VIEW + EMBEDDING + CONTEXT, WIDTH)
        self.attention = nn.Sequential(keys, nn.ReLU(), nn.Linear(WIDTH, HEADS))
        self.of_summary = nn.Linear(PER_VIEW * HEADS + CONTEXT, WIDTH)
        self.entry = nn.ModuleList(
            [nn.Linear(PER_CELL * HEADS + OWN, WIDTH), nn.Linear(WIDTH, WIDTH)]
        )
        self.blocks = nn.ModuleList(Block() for _ in range(BLOCKS))
        self.exit = nn.Linear(WIDTH, 1)
        self.exit.weight.data *= 0.1

    def forward(self, batch: Batch) -> Tensor:
        """For each cell, its log ratio against the first of its row."""
        context = batch.context[:, None].expand(-1, VIEWS, -1)
        keys = torch.cat([batch.views, self.embedding.expand(len(context), -1, -1), context], -1)
        heads = (3 * self.attention(keys)).softmax(1)
        pooled = torch.cat(
            [cells.T @ own for cells, own in zip(batch.cells, heads.unbind(), strict=True)]
        )
        summary = self.of_summary(
            torch.cat([(batch.views.mT @ heads).flatten(1), batch.context], 1)
        )
        entry = self.entry[0](torch.cat([pooled.view(-1, PER_CELL * HEADS), batch.own], 1))
        state = self.entry[1]((entry + summary.index_select(0, batch.column)).relu())
        for block in self.blocks:
            state = state + block(state, batch)
        ratios = 4 * self.exit(state)[:, 0]
        return ratios - ratios[batch.given][batch.row]

    def weights(self) -> NDArray[np.float32]:
        """In the order in which the crate reads them."""
        return nn.utils.parameters_to_vector(self.parameters()).detach().numpy()

    @classmethod
    def all_of(cls, weights: NDArray[np.float32]) -> list["Network"]:
        """The networks whose weights stand one after another."""
        networks = []
        for own in weights.reshape(-1, len(cls().weights())):
            networks.append(cls())
            nn.utils.vector_to_parameters(torch.tensor(own), networks[-1].parameters())
        return networks
