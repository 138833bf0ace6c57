"""Batches of equal clouds in HDF5 files, as PointNet introduced them."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from .._extras import import_extra


def _read_batch(path: Path, channels: Sequence[str]) -> dict[str, Any]:
    with import_extra("h5py", "datasets").File(path, "r") as file:
        if lacking := {"data", "label"} - file.keys():
            raise ValueError(f"it has {list(file)}, but no {min(lacking)!r}")
        data, label = file["data"][()], file["label"][()].astype(np.int64)
        if data.ndim != 3 or data.shape[2] < 3:
            raise ValueError(f"its data has shape {data.shape}, not (n_clouds, n_points, 3)")
        if label.shape not in (data.shape[:1], (len(data), 1), data.shape[:2]):
            raise ValueError(f"its label has shape {label.shape}, but its data {data.shape}")
        # Blocks of rooms have nine columns: coordinates, colour, and the place in the room.
        held = {
            "normals": file.get("normal"),
            "color": data[..., 3:6] if data.shape[2] == 9 else None,
        }
        columns = [data[..., :3]]
        for channel in channels:
            if held[channel] is None:
                raise ValueError(f"it has no {channel}")
            columns.append(held[channel])
        batch = {
            "data": np.concatenate(columns, axis=2),
            "label": label.ravel() if label.size == len(data) else label,
        }
        return batch | ({"pid": file["pid"][()].astype(np.int16)} if "pid" in file else {})


def read_batches(paths: Sequence[Path], channels: Sequence[str] = ()) -> dict[str, Any]:
    """Join the "data", "label" and any "pid" of some files. "file" indexes ``paths``."""
    batches: list[dict[str, Any]] = []
    forms = set()
    for index, path in enumerate(paths):
        if not path.is_file():
            raise FileNotFoundError(f"{path} is missing.")
        try:
            batch = _read_batch(path, channels)
        except (OSError, ValueError) as error:
            raise ValueError(f"Cannot read {path} as a batch of clouds: {error}.") from error
        forms.add(tuple(array.shape[1:] for array in batch.values()))
        if len(forms) > 1:
            raise ValueError(f"{path} holds other kinds or sizes of arrays than {paths[0]}.")
        batches.append(batch | {"file": np.full(len(batch["data"]), index)})
    return {key: np.concatenate([batch[key] for batch in batches]) for key in batches[0]}
