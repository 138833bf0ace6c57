"""Recipes for random objects, as surfaces by part.

Classes come in pairs that share their outline and differ in a detail, so that a summary
of the coordinates alone confuses them.
"""

from collections.abc import Callable
from functools import partial
from itertools import pairwise, product

import numpy as np

from ._surfaces import Surface, box, disc, revolved, rod

Parts = dict[str, list[Surface]]
Random = np.random.Generator


def _legs(random: Random, width: float, depth: float, height: float) -> list[Surface]:
    inset, splay = random.uniform(0.36, 0.46), random.uniform(1, 1.2)
    radius = random.uniform(0.015, 0.035)
    corners = product((-inset * width, inset * width), (-inset * depth, inset * depth))
    return [rod((x, y, height), (splay * x, splay * y, 0), radius) for x, y in corners]


def _chair(random: Random, slatted: bool) -> Parts:
    width, depth, height, back = random.uniform((0.45, 0.45, 0.35, 0.4), (1.0, 0.7, 0.6, 0.7))
    rear, top = -depth / 2, height + back
    if slatted:
        places = np.linspace(-width / 2, width / 2, random.integers(3, 6))
        backs = [rod((x, rear, height), (x, rear, top), 0.03) for x in places]
        backs.append(rod((-width / 2, rear, top), (width / 2, rear, top), 0.03))
    else:
        backs = [box((0, rear, height + back / 2), (width, random.uniform(0.02, 0.06), back))]
    seat = box((0, 0, height), (width, depth, random.uniform(0.02, 0.08)))
    return {"seat": [seat], "back": backs, "leg": _legs(random, width, depth, height)}


def _table(random: Random, is_round: bool) -> Parts:
    width, height, thickness = random.uniform((0.6, 0.4, 0.02), (1.3, 0.9, 0.08))
    if is_round:
        radius = 0.57 * width
        top = revolved([height, height + thickness], [radius, radius])
        top += [disc(height, radius), disc(height + thickness, radius)]
    else:
        top = [box((0, 0, height), (width, width * random.uniform(0.85, 1), thickness))]
    return {"top": top, "leg": _legs(random, 0.8 * width, 0.8 * width, height)}


def _cup(random: Random, with_handle: bool) -> Parts:
    base, rim, height = random.uniform((0.25, 0.3, 0.6), (0.4, 0.45, 1.1))
    parts = {"body": [disc(0, base), *revolved([0, height], [base, rim])]}
    if with_handle:
        angles = np.linspace(-np.pi / 2, np.pi / 2, 7)
        z = height * (0.5 + random.uniform(0.2, 0.35) * np.sin(angles))
        x = base + (rim - base) * z / height + random.uniform(0.12, 0.25) * np.cos(angles)
        path = np.column_stack([x, np.zeros(7), z])
        parts["handle"] = [rod(start, end, 0.03) for start, end in pairwise(path)]
    return parts


def _vase(random: Random, ribbed: bool) -> Parts:
    heights = np.linspace(0, random.uniform(0.8, 1.4), 9)
    phase = np.linspace(random.uniform(0, 1), random.uniform(3, 5), 9)
    radii = random.uniform(0.22, 0.32) + random.uniform(0.04, 0.12) * np.sin(phase)
    if ribbed:
        radii += random.uniform(0.03, 0.05) * (-1) ** np.arange(9)
    return {"body": [disc(0, radii[0]), *revolved(heights.tolist(), radii.tolist())]}


def _lamp(random: Random, on_tripod: bool) -> Parts:
    foot, height, shade, wide = random.uniform((0.15, 0.5, 0.2, 0.2), (0.3, 1.1, 0.4, 0.4))
    fork = random.uniform(0.1, 0.25) if on_tripod else 0
    if on_tripod:
        angles = np.arange(3) * 2 * np.pi / 3
        base = [rod((0, 0, fork), (foot * np.cos(a), foot * np.sin(a), 0), 0.03) for a in angles]
    else:
        base = [disc(0, foot)]
    return {
        "base": base,
        "pole": [rod((0, 0, fork), (0, 0, height + shade / 2), random.uniform(0.015, 0.03))],
        "shade": revolved([height, height + shade], [wide, wide * random.uniform(0.4, 1)]),
    }


RECIPES: dict[str, Callable[[Random], Parts]] = {
    "chair": partial(_chair, slatted=False),
    "slatted_chair": partial(_chair, slatted=True),
    "table": partial(_table, is_round=False),
    "round_table": partial(_table, is_round=True),
    "cup": partial(_cup, with_handle=False),
    "mug": partial(_cup, with_handle=True),
    "vase": partial(_vase, ribbed=False),
    "ribbed_vase": partial(_vase, ribbed=True),
    "lamp": partial(_lamp, on_tripod=False),
    "tripod_lamp": partial(_lamp, on_tripod=True),
}
