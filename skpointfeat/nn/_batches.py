"""Training batches: augmented, described, and stored where that saves time."""

from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass, field
from threading import Lock
from typing import Any

import numpy as np
import torch

from .._errors import numbered
from .._point_labels import IGNORED
from .._typing import Batch, Floats, Integers
from ._augmentation import draw_matrix
from ._bursts import in_bursts
from ._handover import as_tensor
from ._inputs import Inputs
from ._pieces import Piece

#: A table of network input, and the row of the cloud that each of its rows came from.
View = tuple[Floats, Integers]

_MOST_USES = 8
_VIEWS, _ORDER, _ROWS = range(3)


class Store:
    """Keeps one view of each piece, until it is full."""

    def __init__(self, n_bytes: float) -> None:
        self._free, self._lock = n_bytes, Lock()
        self._held: dict[Hashable, tuple[int, View]] = {}

    def get(self, piece: Hashable, number: int) -> View | None:
        """Give a piece's view, if the one held has this number."""
        held, view = self._held.get(piece, (None, None))
        return view if held == number else None

    def put(self, piece: Hashable, number: int, view: View) -> None:
        """Replace a piece's view, if there is room."""
        with self._lock:
            if piece in self._held:
                self._free += sum(part.nbytes for part in self._held.pop(piece)[1])
            if (n_bytes := sum(part.nbytes for part in view)) <= self._free:
                self._held[piece] = number, view
                self._free -= n_bytes


@dataclass
class Batches(torch.utils.data.Dataset):
    """Iterating gives one epoch of ``(module's arguments, targets)``.

    Every draw is seeded by what it is for, so threads and the store change no result.
    """

    inputs: Inputs
    clouds: Batch
    #: For each cloud, its class or its points' classes.
    targets: Any
    categories: Integers
    pieces: Sequence[Piece]
    augment: Sequence[str]
    n_points: int
    points_per_step: int
    batch_size: int
    store: Store
    seed: int
    n_threads: int
    #: Validation batches are the same in every epoch.
    training: bool
    validation: "Batches | None" = None
    epoch: int = field(default=0, init=False)

    def __len__(self) -> int:
        return len(self.pieces)

    @property
    def n_batches(self) -> int:
        """The batches in an epoch."""
        return -(-len(self) // self.batch_size)

    def __iter__(self) -> Iterator[tuple[dict[str, Any], Any]]:
        # Sizes differ by one at most, so there is no small last batch to upset the norms.
        order = self._random(_ORDER, self.epoch).permutation(len(self))
        jobs = enumerate(np.array_split(order, self.n_batches))
        n_bytes = 4 * self.batch_size * self.points_per_step * self.inputs.width
        for _, (arguments, targets) in in_bursts(self._batch, jobs, n_bytes, self.n_threads):
            tensors = {name: as_tensor(value) for name, value in arguments.items()}
            yield tensors | {"points": tensors["points"].float()}, torch.from_numpy(targets)
        self.epoch += self.training

    def _random(self, *purpose: int) -> np.random.Generator:
        return np.random.default_rng([self.seed, *purpose])

    def _batch(self, job: tuple[int, Integers]) -> tuple[dict[str, Any], Integers]:
        place, members = job
        random, groups, targets = self._random(_ROWS, self.epoch, place), [], []
        sources = [self.pieces[member].source for member in members]
        for source, (table, rows) in zip(sources, self._views(members.tolist()), strict=True):
            chosen = random.permutation(len(table))[: self.points_per_step]
            groups.append(table.take(chosen, axis=0))
            target = self.targets[source]
            targets.append(target[rows[chosen]] if self.inputs.keeps_rows else target)
        arguments = self.inputs.batch(groups, self.categories[sources])
        if not self.inputs.keeps_rows:
            return arguments, np.array(targets, np.int64)
        padded = np.full(arguments["points"].shape[:2], IGNORED, np.int64)
        for row, target in zip(padded, targets, strict=True):
            row[: len(target)] = target
        return arguments, padded

    def _is_redrawn(self, member: int) -> bool:
        """Tell whether a piece needs new views: augmented ones, or of labels not yet seen."""
        partial = self.inputs.keeps_rows and len(self.pieces[member].rows) > self.n_points
        return bool(self.augment) or (partial and self.training)

    def _uses(self, member: int) -> int:
        """Give the number of epochs that a redrawn view serves.

        ``features`` describes all the points though a step takes only some, so it serves several.
        """
        if self.inputs.features is None:
            return 1
        n_points = min(len(self.pieces[member].rows), self.n_points)
        return max(min(n_points // self.points_per_step, _MOST_USES), 1)

    def _views(self, members: list[int]) -> list[Any]:
        numbers = {m: self.epoch // self._uses(m) if self._is_redrawn(m) else 0 for m in members}
        views: dict[int, Any] = {
            member: self.store.get((self.training, member), numbers[member]) for member in members
        }
        missing = [member for member in members if views[member] is None]
        posed, rows = [], []
        for member in missing:
            random, piece = self._random(_VIEWS, member, numbers[member]), self.pieces[member]
            rows.append(random.choice(piece.rows, min(len(piece.rows), self.n_points), False))
            matrix = draw_matrix(self.augment, random)
            posed.append(self.inputs.posed(self.clouds[piece.source], rows[-1], matrix))
        fleeting = {m for m in members if self._is_redrawn(m) and self._uses(m) == 1}
        # Cones can be counted for just the rows that this step will take.
        partly = fleeting if self.inputs.features is None else ()
        n_rows = [self.points_per_step if member in partly else None for member in missing]
        with numbered([self.pieces[member].source for member in missing]):
            tables = self.inputs.tables(posed, n_rows) if missing else []
        for member, table, own in zip(missing, tables, rows, strict=True):
            views[member] = table if member in fleeting else table.astype(np.float16), own
            if member not in fleeting:
                self.store.put((self.training, member), numbers[member], views[member])
        return list(views.values())
