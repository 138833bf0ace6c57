"""Running a trained network on several versions of each cloud."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import batched, groupby
from typing import Any, NamedTuple

import numpy as np
import torch

from .._errors import numbered
from .._progress import with_progress
from .._typing import Batch, Floats, Integers
from ._augmentation import draw_matrix
from ._bursts import in_bursts
from ._handover import as_tensor
from ._inputs import Inputs
from ._pieces import Piece, in_runs

_SHEETS_ON_GPU = 32


class Sheet(NamedTuple):
    """Points whose features are computed together."""

    source: int
    rows: Integers
    matrix: Floats


@dataclass
class Voter:
    """Scores sheets one at a time, so that nothing is padded and clouds never meet."""

    module: torch.nn.Module
    inputs: Inputs
    clouds: Batch
    pieces: list[list[Piece]]
    categories: Integers
    settings: dict[str, Any]
    n_votes: int
    seed: int
    n_threads: int
    label: str | None

    def sheets(self, piece: Piece, vote: int) -> Iterator[Sheet]:
        """Deal a piece's points out to sheets of the size that the network was trained on."""
        random = np.random.default_rng([self.seed, vote])
        # Stretching along the axes would tie an invariant network to them.
        matrix = draw_matrix(
            [] if self.inputs.invariant else self.settings["augment"], random, vote
        )
        shuffled = random.permutation(piece.rows)
        for run in in_runs(len(shuffled), self.settings["n_points"]):
            yield Sheet(piece.source, shuffled[run], matrix)

    def run(self, sheets: Iterable[Sheet], method: str) -> Iterator[tuple[Sheet, torch.Tensor]]:
        """Give each sheet with the module's output for its rows, dealt out to groups in order."""
        network, device = getattr(self.module, method), next(self.module.parameters()).device
        # The GPU describes many sheets in one launch.
        at_once = _SHEETS_ON_GPU if self.inputs.works_on_gpu(self.clouds) else 1
        n_bytes = 4 * at_once * self.settings["n_points"] * self.inputs.width
        stacks = batched(sheets, at_once)
        for stack, prepared in in_bursts(self._arguments, stacks, n_bytes, self.n_threads):
            for sheet, arguments in zip(stack, prepared, strict=True):
                tensors = {name: as_tensor(v).to(device) for name, v in arguments.items()}
                with torch.inference_mode():
                    output = network(**tensors).cpu()
                yield sheet, output

    def by_cloud(self, sheets: Iterable[Sheet], method: str) -> Iterator[Iterator[Any]]:
        """Give what ``run`` does, one cloud's sheets after another's, under a progress bar."""
        clouds = groupby(self.run(sheets, method), lambda output: output[0].source)
        return with_progress(((1, outputs) for _, outputs in clouds), len(self.clouds), self.label)

    def _arguments(self, sheets: tuple[Sheet, ...]) -> list[dict[str, Any]]:
        posed = [self.inputs.posed(self.clouds[s.source], s.rows, s.matrix) for s in sheets]
        with numbered([sheet.source for sheet in sheets]):
            tables = self.inputs.tables(posed, [None] * len(posed))
        step = self.settings["points_per_step"]
        return [
            self.inputs.batch(table[in_runs(len(table), step)], self.categories[sheet.source])
            for sheet, table in zip(sheets, tables, strict=True)
        ]
