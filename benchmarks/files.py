"""Time read_cloud beside the bare library call, on generated files."""

import argparse
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import laspy
import numpy as np
import pandas
import pypcd4
import trimesh
from common import best_times, table_row

from skpointfeat.io import read_cloud, write_cloud


def las_points(path):
    return laspy.read(path).xyz


def pcd_points(path):
    return pypcd4.PointCloud.from_path(path).numpy()


def text_points(path):
    return pandas.read_csv(path, sep=r"\s+" if path.suffix == ".xyz" else ",").to_numpy()


def ply_points(path):
    return trimesh.load(path, process=False).vertices


def mesh_points(path):
    return trimesh.load_mesh(path, process=False).sample(2048)


def write_files(folder, n_points):
    """Write each file, and give its name, read_cloud's n_points and the library's call."""
    points = np.random.default_rng(0).uniform(0, 1000, (n_points, 3)).round(3)
    for name in ["tile.las", "tile.laz", "tile.ply"]:
        write_cloud(folder / name, points)
        yield name, None, ply_points if name == "tile.ply" else las_points
    pypcd4.PointCloud.from_xyz_points(points).save(folder / "tile.pcd", pypcd4.Encoding.BINARY)
    yield "tile.pcd", None, pcd_points
    for name, separator in [("tile.csv", ","), ("tile.xyz", " ")]:
        frame = pandas.DataFrame(points, columns=list("xyz"))
        frame.to_csv(folder / name, sep=separator, index=False)
        yield name, None, text_points
    for size, subdivisions in [("small", 3), ("large", 6)]:
        for suffix in ["off", "obj", "ply", "stl"]:
            trimesh.creation.icosphere(subdivisions).export(folder / f"{size}_mesh.{suffix}")
            yield f"{size}_mesh.{suffix}", 2048, mesh_points


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--points", type=int, default=10_000_000)
    n_points = parser.parse_args().points
    table_row("File", "MB", "read_cloud (ms)", "Library (ms)", "Ratio")
    table_row(*["---"] * 5)
    with TemporaryDirectory() as folder:
        for name, count, bare in write_files(Path(folder), n_points):
            path = Path(folder) / name
            calls = partial(read_cloud, path, count), partial(bare, path)
            ours, theirs = best_times(*calls, repeats=3) * 1000
            size = f"{path.stat().st_size / 1e6:.2f}"
            table_row(name, size, f"{ours:.1f}", f"{theirs:.1f}", f"{ours / theirs:.2f}")


if __name__ == "__main__":
    main()
