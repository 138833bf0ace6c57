"""Time the descriptors beside their peers on one thread, and two threads beside one."""

import argparse
from functools import partial

import numpy as np
import peers
import trimesh
from common import best_times, load, table_row
from sklearn.base import clone
from threadpoolctl import threadpool_limits

from skpointfeat import CanonicalPoseAligner, PointPooling
from skpointfeat import ConeODFTransformer as ODF
from skpointfeat import ELMDistanceFieldEmbedder as ELM


def run_peer(peer, clouds, fitted, dtype):
    return [peer(cloud, fitted, dtype) for cloud in clouds]


def against_peer(label, estimator, clouds, repeats):
    peer = peers.elm if isinstance(estimator, ELM) else peers.odf
    ours = estimator.fit_transform(clouds[:1])[0][:, 3:]
    # A peer that computed something else would make the ratio meaningless.
    agreement = np.isclose(peer(clouds[0], estimator, np.float64), ours, atol=1e-4).mean()
    assert agreement > 0.9, agreement
    rivals = [partial(run_peer, peer, clouds, estimator, t) for t in (np.float32, np.float64)]
    times = best_times(partial(estimator.transform, clouds), *rivals, repeats=repeats)
    own, rival = np.array([times[0], times[1:].min()]) * 1e3 / len(clouds)
    table_row(label, f"{own:,.2f}", f"{rival:,.2f}", f"{rival / own:.1f}")


def two_threads(label, estimator, clouds):
    fitted = [clone(estimator).set_params(n_jobs=n).fit(clouds[:1]) for n in (1, 2)]
    one, two = best_times(*(partial(each.transform, clouds) for each in fitted), repeats=7)
    table_row(label, f"{one * 1e3:,.0f}", f"{two * 1e3:,.0f}", f"{one / two:.2f}")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", help="folder with modelnet40, shapenetpart, sydney, oakland .npz")
    parser.add_argument("mesh", help="a mesh file to sample the large object from")
    arguments = parser.parse_args()
    objects = [cloud.copy() for cloud in load(arguments.data, "modelnet40")[0][7::48]]
    parts = [c.copy() for c in load(arguments.data, "shapenetpart")[0][7::400] if len(c) == 2048]
    street_objects = [c for c in load(arguments.data, "sydney")[0][::4] if len(c) > 32]
    scan = load(arguments.data, "oakland")[0][5:6]
    mesh = trimesh.load_mesh(arguments.mesh)
    large = [np.asarray(trimesh.sample.sample_surface(mesh, 100_000, seed=0)[0])]
    small = [cloud[:100] for cloud in objects]
    in_metres = ELM(radius=0.5, radius_mode="absolute")

    table_row("One thread", "Ours, ms a cloud", "Peer", "Ratio")
    table_row(*["---"] * 4)
    with threadpool_limits(1):
        against_peer("ELM, k=256, m=1024, 2,048 points", ELM(k=256, m=1024), parts, 3)
        against_peer("ELM, 100 points", ELM(), small, 3)
        against_peer("ELM, 1,024 points", ELM(), objects[:40], 3)
        against_peer("ELM, object of 100,000 points", ELM(), large, 2)
        against_peer("ELM, Sydney objects", ELM(), street_objects, 2)
        against_peer("ELM, radius 0.5 m, scan of 100,000 points", in_metres, scan, 2)
        against_peer("ODF, 100 points", ODF(), small, 9)
        against_peer("ODF, 1,024 points", ODF(), objects[:40], 9)
        against_peer("ODF, 1,024 points, float32", ODF(), np.float32(objects[:40]), 9)
        against_peer("ODF, 1,024 points, 0.7 GB of output", ODF(), objects, 5)
        against_peer("ODF, object of 100,000 points", ODF(), large, 5)
        against_peer("ODF, Sydney objects", ODF(), street_objects, 5)
        against_peer("ODF, scan of 100,000 points", ODF(), scan, 5)

        print()
        table_row("Threads", "n_jobs=1, ms", "n_jobs=2", "Ratio")
        table_row(*["---"] * 4)
        many = f"{len(objects)} clouds"
        two_threads(f"ELM, {many}", ELM(), objects)
        two_threads(f"ODF, {many}", ODF(), objects)
        two_threads(f"Aligner, {many}", CanonicalPoseAligner(), objects)
        two_threads(f"Pooling with ELM, {many}", PointPooling(features=ELM()), objects)
        two_threads("ELM, object of 100,000 points", ELM(), large)
        two_threads("ODF, object of 100,000 points", ODF(), large)
        two_threads("Aligner, object of 100,000 points", CanonicalPoseAligner(), large)


if __name__ == "__main__":
    main()
