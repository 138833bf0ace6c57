"""Each estimator set against its peers on one batch, once they are seen to do the same job.

A contest gives our call and its rivals. A rival is ``(call, share, setup)``: the call does that
share of the work, after as much preparation as ``setup`` does by itself.
"""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np
import peers
from pykdtree.kdtree import KDTree

import skpointfeat as sk
from skpointfeat._aligner import _SYMMETRIC_SAMPLES

# What pgeof gives, in its order.
PGEOF = ["root_linearity", "root_planarity", "scattering", "weighted_verticality"]
PGEOF += ["normal_x", "normal_y", "normal_z", "length", "surface", "volume", "curvature"]
#: Beyond this many points, a peer that goes cloud by cloud or query by query does only a share.
PEER_POINTS = 40_000


class Rival(NamedTuple):
    call: Callable
    share: float = 1
    setup: Callable = int


def looped(peer, clouds):
    """Run a peer on each cloud or, if there are many of one size, on some of them."""
    size = len(clouds[0])
    some = clouds[: max(PEER_POINTS // size, 1)] if {*map(len, clouds)} == {size} else clouds
    return Rival(lambda: [peer(cloud) for cloud in some], len(some) / len(clouds))


def stepped(peer, clouds):
    """Run a peer that has a ``step``, on some of the queries if there is one large cloud."""
    if len(clouds) > 1 or (step := len(clouds[0]) // (PEER_POINTS // 2)) < 2:
        return looped(peer, clouds)
    return Rival(partial(peer, clouds[0], step=step), 1 / step, partial(peer, clouds[0], step=0))


def vectorised(peer, clouds):
    """Give the rival that takes a whole array at once, if this is one."""
    return [Rival(partial(peer, clouds))] if isinstance(clouds, np.ndarray) else []


def trial_of(estimator, clouds):
    """Fit, and give a cloud small enough to compare results on, with our result."""
    cloud = max(clouds[:20], key=len)[:5000]
    return cloud, estimator.fit_transform([cloud])[0]


def require_close(ours, theirs, tolerance, share=0.9):
    """A peer that computed something else would make the ratio meaningless."""
    agreement = np.isclose(ours, theirs, rtol=0, atol=tolerance).mean()
    assert agreement >= share, agreement


def descriptor(estimator, peer, clouds):
    cloud, ours = trial_of(estimator, clouds)
    own = [partial(peer, fitted=estimator, dtype=dtype) for dtype in (np.float32, np.float64)]
    for each in own:
        require_close(ours[:, 3:], each(cloud), 0.01 if peer is peers.odf else 1e-4, 0.8)
    return estimator, [stepped(each, clouds) for each in own]


def elm(clouds, **parameters):
    """Scans are in metres, where a radius relative to the whole street would mean little."""
    if np.ptp(clouds[0]) > 100:
        parameters |= {"radius": 0.5, "radius_mode": "absolute"}
    return descriptor(sk.ELMDistanceFieldEmbedder(**parameters), peers.elm, clouds)


def odf(clouds):
    return descriptor(sk.ConeODFTransformer(), peers.odf, clouds)


def _pgeof(ranks):
    return [partial(peers.pgeof_by_rank, ranks=ranks, search=own) for own in (False, True)]


def odf_against(clouds, library):
    """These peers describe the same 32 neighbours by other, and fewer, columns."""
    own = {"pgeof": _pgeof([32]), "Open3D": [peers.fpfh]}[library]
    return sk.ConeODFTransformer().fit(clouds), [looped(peer, clouds) for peer in own]


def covariance(clouds, **parameters):
    """Compute pgeof's 11 measures, which leave out the height above the ground."""
    if radius := parameters.get("radius"):
        own = peers.pgeof_by_radius, peers.jakteristics_by_radius
        own = [partial(peer, radius=radius) for peer in own]
    else:
        own = (
            [peers.pgeof_best] if "best_scale" in parameters else _pgeof(parameters["n_neighbors"])
        )
    estimator = sk.CovarianceFeatures(measures=PGEOF, ground_radius=None, **parameters)
    cloud, ours = trial_of(estimator, clouds)
    require_close(ours[:, 3:6], own[0](cloud)[:, :3], 0.05, 0.5)
    return estimator, [looped(peer, clouds) for peer in own]


def aligner(clouds, method):
    estimator = sk.CanonicalPoseAligner(method=method)
    samples = None if method == "pca" else _SYMMETRIC_SAMPLES.T.copy()
    peer = partial(peers.align, samples=samples)
    cloud, ours = trial_of(estimator, clouds)
    require_close(abs(ours), abs(peer(cloud)), 0.01)
    return estimator, [looped(peer, clouds), *(vectorised(peer, clouds) if method == "pca" else [])]


def sampler(clouds, method, one_in=16, most=1024):
    """Keep ``one_in`` so many points of the median cloud, up to ``most``."""
    size = int(np.median([len(cloud) for cloud in clouds]))
    count = min(size // one_in, most)
    if method == "farthest":
        heights = [h for h in (1, 3, 5, 7, 9, 11) if size / 2**15 < 2**h < size]
        ways = ["plain"] * (size * count < 10**8) + ["tree", *heights]
        own = [partial(peers.farthest, method=way) for way in ways]
    else:
        own = [{"random": peers.random_rows, "voxel": peers.voxels}[method]]

    # The starting points, draws and grids differ, so compare how well the samples cover.
    estimator = sk.PointSampler(n_points=90, method=method, upsample=False)
    cloud, ours = trial_of(estimator, clouds)
    for peer in own:
        samples = ours, peer(cloud, count=90).astype(cloud.dtype)
        gaps = [np.quantile(KDTree(sample).query(cloud)[0], 0.7) + 1e-9 for sample in samples]
        require_close(gaps[0] / gaps[1], 1, 0.35)
    own = [partial(peer, count=count) for peer in own]
    whole = vectorised(own[0], clouds) if method == "random" else []
    return estimator.set_params(n_points=count), [looped(peer, clouds) for peer in own] + whole


def strays(clouds):
    cloud, ours = trial_of(estimator := sk.StrayPointFilter(), clouds)
    require_close((ours != cloud).any(axis=1), peers.strays(cloud), 0, 0.995)
    return estimator, [looped(peers.strays, clouds)]


def pooling(clouds):
    cloud, ours = trial_of(estimator := sk.PointPooling(), clouds)
    require_close(ours, peers.pooling(cloud), 0.01 * cloud.std(axis=0).max())
    return estimator, [looped(peers.pooling, clouds)]


def scaler(rows, labels):
    ours = partial(sk.PoseScaler().fit_transform, rows)
    require_close(ours(), peers.pose_scaler(rows), 1e-4)
    return ours, [Rival(partial(peers.pose_scaler, rows))]


def ridge(rows, labels, step):
    """Time ``step``, which is "fit" or "predict"."""
    fitted = sk.KernelRidgeClassifier().fit(rows, labels)
    predict, unseen = peers.kernel_ridge(rows, labels, fitted), rows[:200] + rows[-200:] / 4
    require_close(fitted.predict(unseen), predict(unseen), 0)
    if step == "predict":
        # Given the very array that it was fitted to, the peer computes only half the kernel.
        rows = rows.copy()
        return partial(fitted.predict, rows), [Rival(partial(predict, rows))]
    rival = Rival(partial(peers.kernel_ridge, rows, labels, fitted))
    return partial(fitted.fit, rows, labels), [rival]
