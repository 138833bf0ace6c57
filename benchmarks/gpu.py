"""Time the CuPy backend beside chunked torch.cdist, and beside the CPU backend.

Run: python benchmarks/gpu.py
"""

import argparse
from functools import partial

import cupy
import numpy as np
import torch
from common import best_times, table_row
from sklearn.pipeline import make_pipeline

from skpointfeat import (
    CanonicalPoseAligner,
    ConeODFTransformer,
    ELMDistanceFieldEmbedder,
    PointPooling,
)
from skpointfeat.datasets import make_shapes

# Distances that the peers hold at once: 1 GB.
PAIRS = 2**28


def cdist_elm(elm, clouds):
    samples, projection = map(clouds.new_tensor, (elm.sample_points_, elm.projection_))
    out = clouds.new_empty((*clouds.shape[:2], elm.k))
    for cloud, weights in zip(clouds, out, strict=True):
        centred = cloud - cloud.mean(dim=0)
        points = centred / (elm.radius * centred.norm(dim=1).max())
        step = max(PAIRS // (elm.m * len(points)), 1)
        for centres, rows in zip(points.split(step), weights.split(step), strict=True):
            queries = (centres[:, None] + samples).flatten(0, 1)
            rows[:] = torch.cdist(queries, points).amin(dim=1).view(-1, elm.m) @ projection
    return out


def cdist_cones(odf, clouds):
    """It ignores ties and copies."""
    directions, ranks = clouds.new_tensor(odf.directions_), clouds.new_tensor(odf.n_neighbors)
    cosines, most = clouds.new_tensor(odf.half_angles).deg2rad().cos(), max(odf.n_neighbors)
    in_scale = (torch.arange(most, device=clouds.device)[:, None] < ranks) / ranks
    n_points, out = clouds.shape[1], []
    each = n_points * max(n_points, most * len(directions) * len(cosines))
    for chunk in clouds.split(max(PAIRS // each, 1)):
        nearest = torch.cdist(chunk, chunk).topk(most + 1, largest=False).indices[..., 1:]
        own = torch.arange(len(chunk), device=clouds.device)[:, None, None]
        offsets = chunk[own, nearest] - chunk[:, :, None]
        mean = offsets.mean(dim=2, keepdim=True)
        cos, sin = torch.nn.functional.normalize(mean[..., :2], dim=-1).unbind(-1)
        x, y, z = torch.nn.functional.normalize(offsets, dim=-1).unbind(-1)
        turned = torch.stack([cos * x + sin * y, cos * y - sin * x, z], dim=2)
        inside = (directions @ turned)[:, :, :, None] > cosines[:, None]
        out.append((inside.to(clouds.dtype) @ in_scale).flatten(2))
    return torch.cat(out)


def objects(n_clouds, n_points):
    return make_shapes(n_clouds, n_points, random_state=5)[0].astype(np.float32)


def finished(call, *arguments):
    call(*arguments)
    cupy.cuda.runtime.deviceSynchronize()


def beside_cdist(name, estimator, peer, clouds, repeats=3):
    """Both start and end with data on the device."""
    given = cupy.asarray(clouds)
    tensor = torch.from_dlpack(given)
    ours, theirs = torch.from_dlpack(estimator.fit_transform(given)), peer(estimator, tensor)
    # cdist subtracts large squares, which moves a few neighbours.
    agreement = float(((ours[..., 3:] - theirs).abs() < 1e-3).float().mean())
    assert agreement > 0.99, f"{name} agrees with its peer in only {agreement:.2%} of values"
    del ours, theirs
    calls = (
        partial(finished, estimator.transform, given),
        partial(finished, peer, estimator, tensor),
    )
    own, other = best_times(*calls, repeats=repeats) * 1e3 / len(clouds)
    table_row(name, f"{own:.4f}", f"{other:.4f}", f"{other / own:.1f}x", f"{agreement:.2%}")


def beside_cpu(name, build, clouds, repeats=3):
    on_cpu, on_gpu = build(backend="cpu", n_jobs=-1), build(backend="cupy", n_jobs=None)
    moved = list(map(cupy.asarray, clouds)) if isinstance(clouds, list) else cupy.asarray(clouds)
    runs = [(on_cpu.fit(clouds), clouds), (on_gpu.fit(clouds), clouds), (on_gpu, moved)]
    calls = [partial(finished, fitted.transform, X) for fitted, X in runs]
    cpu, *gpu = best_times(*calls, repeats=repeats) * 1e3 / len(clouds)
    table_row(name, f"{cpu:.3f}", *(f"{own:.3f} ({cpu / own:.1f}x)" for own in gpu))


def main(n_clouds):
    print(cupy.cuda.runtime.getDeviceProperties(cupy.cuda.Device().id)["name"].decode())
    table_row("ms a cloud", "skpointfeat", "torch.cdist", "Ratio", "Values within 0.001")
    table_row(*["---"] * 5)
    elm = ELMDistanceFieldEmbedder(k=256, m=1024, backend="cupy")
    beside_cdist("ELM, k=256, m=1,024, 2,048 points", elm, cdist_elm, objects(n_clouds // 4, 2048))
    array = objects(n_clouds, 1024)
    beside_cdist("Cones, 1,024 points", ConeODFTransformer(backend="cupy"), cdist_cones, array)

    print()
    table_row("ms a cloud", "CPU, every core", "GPU, from NumPy", "GPU, from CuPy")
    table_row(*["---"] * 4)
    features = make_pipeline(ELMDistanceFieldEmbedder(), ConeODFTransformer())
    steps = {
        "Aligner": CanonicalPoseAligner,
        "ELM": ELMDistanceFieldEmbedder,
        "Cones": ConeODFTransformer,
        "Pooled ELM and cones": partial(PointPooling, features=features),
    }
    sizes = np.random.default_rng(0).integers(100, 1024, len(array))
    inputs = {
        "one object": array[:1],
        "an array": array,
        "a ragged list": [cloud[:size] for cloud, size in zip(array, sizes, strict=True)],
    }
    for name, build in steps.items():
        for kind, clouds in inputs.items():
            beside_cpu(f"{name}, {kind}", build, clouds)
    steps["ELM"] = partial(ELMDistanceFieldEmbedder, radius=0.5, radius_mode="absolute")
    for n_points in (100 * n_clouds, 1000 * n_clouds):
        side = np.sqrt(n_points / 50)
        scan = (np.random.default_rng(0).random((1, n_points, 3)) * [side, side, 0.3]).astype(
            np.float32
        )
        for name in ("ELM", "Cones"):
            beside_cpu(f"{name}, a scan of {n_points:,} points", steps[name], scan)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--clouds", type=int, default=1024, help="fewer, for a GPU under 16 GB")
    main(parser.parse_args().clouds)
