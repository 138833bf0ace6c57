"""Random changes of pose and proportion."""

from collections.abc import Collection

import numpy as np
from scipy.spatial.transform import Rotation

from .._kernels.cuda.arrays import to_host
from .._poses import UPRIGHT
from .._typing import Batch, Floats, Integers

AUGMENTATIONS = ("stretch", "flips", "quarter_turns", "z_rotation", "any_rotation")
_QUARTER_TURNS = [np.linalg.matrix_power([[0, -1, 0], [1, 0, 0], [0, 0, 1]], n) for n in range(4)]
# The most that an axis is stretched or shrunk, as a logarithm.
_STRETCH, _VOTING_STRETCH = 0.12, 0.05


def headings_vary(clouds: Batch, groups: Integers, up_axis: str) -> bool:
    """Tell whether the clouds of each group face every way, so that turning them loses nothing.

    This is Rayleigh's test on the directions of the second and fourth moments about the up axis.
    """
    phases = []
    for cloud in clouds:
        ground = np.asarray(to_host(cloud[:, :3]), np.float64) @ UPRIGHT[up_axis][:2].T
        ground -= ground.mean(axis=0)
        squares = np.square((ground / (np.abs(ground).max() or 1)) @ [1, 1j])
        phases.append([2 * np.angle(squares.sum()), np.angle(np.square(squares).sum())])
    _, groups, counts = np.unique(groups, return_inverse=True, return_counts=True)
    sums = np.zeros((len(counts), 2), complex)
    np.add.at(sums, groups, np.exp(1j * np.array(phases)))
    # Each group adds about 1 if its headings are random, and its size if they agree.
    agreement = (np.abs(sums) ** 2 / counts[:, None]).sum(axis=0).max()
    by_chance = len(counts) + 3 * np.sqrt(len(counts))
    return bool(agreement < by_chance < len(clouds) / 2)


def draw_matrix(
    names: Collection[str], random: np.random.Generator, vote: int | None = None
) -> Floats:
    """Draw a 3 x 3 matrix for a cloud whose z is up.

    Votes go through the turns and flips in order, and vote 0 changes nothing.
    """
    matrix = np.eye(3)
    if vote == 0:
        return matrix
    step = int(random.integers(16)) if vote is None else vote
    if "stretch" in names:
        most = _STRETCH if vote is None else _VOTING_STRETCH
        matrix *= np.exp(random.uniform(-most, most, 3))
    if "quarter_turns" in names:
        step, turns = divmod(step, 4)
        matrix = _QUARTER_TURNS[turns] @ matrix
    if "flips" in names:
        matrix[:2] *= [[(-1) ** step], [(-1) ** (step // 2)]]
    if "z_rotation" in names:
        matrix = Rotation.from_quat([0, 0, *random.normal(size=2)]).as_matrix() @ matrix
    if "any_rotation" in names:
        matrix = Rotation.from_quat(random.normal(size=4)).as_matrix() @ matrix
    return matrix


def move_normals(normals: Floats, matrix: Floats) -> Floats:
    """Give the normals of a surface after any invertible ``matrix``, at their old lengths."""
    moved = normals @ np.linalg.inv(matrix)
    before, after = (np.linalg.norm(v, axis=1, keepdims=True) for v in (normals, moved))
    return np.asarray(moved * before / np.where(after > 0, after, 1))
