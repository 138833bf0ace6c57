"""Time each step beside its fastest peer. A ratio is the peer's time over ours.

The classifier, the segmenter and the neural heads have no peer that gives the same results. The
scripts that score them also time them.
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from functools import cache, partial

import contests
import numpy as np
from common import alone, best_times, load, table_row
from threadpoolctl import threadpool_limits

import skpointfeat as sk
from skpointfeat.datasets import make_shapes

MODELS, SCAN = "40 x 1,024", "Scan, 100,000"
FARTHEST = partial(contests.sampler, method="farthest")
COVARIANCE = contests.covariance

# name: (contest, input)
NAMED = {
    "ELM, k=256, m=1024: pykdtree and a product": (
        partial(contests.elm, k=256, m=1024),
        "4 x 2,048",
    ),
    "ODF: NumPy and pykdtree": (contests.odf, MODELS),
    "ODF's 336 columns: pgeof's 11": (partial(contests.odf_against, library="pgeof"), MODELS),
    "ODF's 336 columns: Open3D's FPFH": (partial(contests.odf_against, library="Open3D"), MODELS),
    "Farthest, 512: fpsample": (partial(FARTHEST, one_in=2), MODELS),
    "Farthest, 1,024: fpsample": (FARTHEST, SCAN),
    "Covariance, 8 neighbours: pgeof": (partial(COVARIANCE, n_neighbors=[8]), SCAN),
    "Covariance, 16, 64 and 256: pgeof": (partial(COVARIANCE, n_neighbors=[16, 64, 256]), SCAN),
    "Covariance, best of 10 to 100: pgeof": (
        partial(COVARIANCE, n_neighbors=range(10, 101, 10), best_scale=True),
        SCAN,
    ),
    "Covariance, 0.3 m: pgeof or jakteristics": (partial(COVARIANCE, radius=0.3), SCAN),
}
ON_CLOUDS = {
    "ELM": contests.elm,
    "ODF": contests.odf,
    "Covariance, 32 neighbours": partial(COVARIANCE, n_neighbors=[32]),
    "Aligner": partial(contests.aligner, method="distance_field"),
    "Aligner, PCA": partial(contests.aligner, method="pca"),
    "Farthest, few": FARTHEST,
    "Farthest, many": partial(FARTHEST, one_in=2, most=50_000),
    "Random": partial(contests.sampler, method="random", one_in=2),
    "Voxel": partial(contests.sampler, method="voxel", one_in=4, most=10_000),
    "Strays": contests.strays,
    "Pooling": contests.pooling,
}
# Lists of float64, unless they say otherwise.
CLOUDS = ["1 x 100", "1 x 1,024", "2,000 x 100", "1,000 x 1,024, float32 array", "Sydney"]
CLOUDS += ["Object, 100,000", SCAN, "Scan, 1 million, float32"]
ON_ROWS = {
    "Scaler": contests.scaler,
    "Ridge, fit": partial(contests.ridge, step="fit"),
    "Ridge, predict": partial(contests.ridge, step="predict"),
}
ROWS = ["100 rows", "3,000 rows", "3,000 rows, float32"]
FIRST = {
    "Only importing scikit-learn and numba": None,
    "ELM": "ELMDistanceFieldEmbedder()",
    "ODF": "ConeODFTransformer()",
    "Covariance": "CovarianceFeatures()",
    "Aligner": "CanonicalPoseAligner()",
    "Farthest": "PointSampler()",
    "Random": "PointSampler(method='random')",
    "Voxel": "PointSampler(method='voxel')",
    "Strays": "StrayPointFilter()",
    "Pooling": "PointPooling()",
}
# Each contestant is repeated for about this long.
SECONDS = 0.3


@cache
def inputs(folder):
    """Give the batches, and the pooled rows with their labels, by name."""
    models, arrays = load(folder, "modelnet40")
    chosen = np.random.default_rng(0).permutation(len(models))[:3000]
    models, labels = [models[i].copy() for i in chosen], arrays["labels"][chosen]
    scans = load(folder, "oakland")[0]
    street = np.vstack(scans)[:1_000_000]
    parts = [cloud for cloud in load(folder, "shapenetpart")[0] if len(cloud) == 2048]
    pool = sk.PointPooling(features=sk.ELMDistanceFieldEmbedder(k=9, m=16), poses="flips")
    rows = sk.PoseScaler().fit_transform(pool.fit_transform([cloud[:64] for cloud in models]))
    batches = [
        [models[0][:100]],
        models[:1],
        [cloud[:100] for cloud in models[:2000]],
        np.float32(models[:1000]),
        [cloud for cloud in load(folder, "sydney")[0][::8] if len(cloud) > 32],
        list(make_shapes(1, 100_000)[0]),
        scans[5:6],
        [np.float32(street - street.mean(axis=0))],
    ]
    tables = [(rows[:100], labels[:100]), (rows, labels), (np.float32(rows), labels)]
    return {
        MODELS: models[:40],
        "4 x 2,048": [cloud.copy() for cloud in parts[:: len(parts) // 4][:4]],
        **dict(zip(CLOUDS + ROWS, batches + tables, strict=True)),
    }


def race(contest, name, given, seconds=SECONDS):
    """Give our time and the fastest peer's."""
    data, timed = inputs(given.data)[name], partial(best_times, clock=given.clock)
    if name in ROWS:
        ours, rivals = contest(*data)
    else:
        estimator, rivals = contest(data)
        ours = partial(estimator.set_params(n_jobs=given.cores).transform, data)
    calls = [ours, *(rival.call for rival in rivals)]
    setups = np.r_[0, timed(*(rival.setup for rival in rivals), repeats=1)]
    shares = np.array([1, *(rival.share for rival in rivals)])
    times = timed(*calls, repeats=1)
    if times.sum() < 0.05:
        times = timed(*calls, repeats=10)
    # Only the rivals that could still be the fastest run again.
    close = (times <= 1.5 * times[1:].min()) | (shares != shares[1])
    again = [0, *(1 + np.flatnonzero(close[1:]))]
    # A first run also pays for memory that a virtual machine has yet to map.
    if repeats := int(min(seconds / times[again].mean(), 500)) or int(times[again].max() < 8):
        times[again] = np.minimum(times[again], timed(*(calls[i] for i in again), repeats=repeats))
    times = setups + (times - setups) / shares
    return times[0], times[1:].min()


def first_transform(estimator, given):
    """Time a new process from its start to its end: with nothing compiled, and then again."""
    code = "import os, numpy, numba, sklearn.base; "
    if estimator:
        code += "import skpointfeat; cloud = numpy.random.default_rng(0).random((2048, 3)); "
        code += f"skpointfeat.{estimator}.fit_transform([cloud]); "
    code += "os._exit(0)"
    clock = time.perf_counter if given.clock is time.perf_counter else lambda: sum(os.times()[2:4])
    with tempfile.TemporaryDirectory() as folder:
        environment = os.environ | {"NUMBA_CACHE_DIR": folder}
        run = partial(subprocess.run, [sys.executable, "-c", code], env=environment, check=True)
        return [best_times(run, repeats=repeats, clock=clock)[0] for repeats in (1, 2)]


def table(title, columns, rows, cells, given):
    """Print the rows that were asked for, by their own name or by the table's."""
    wanted = [word.lower() for word in given.rows]
    names = [name for name in rows if any(w in f"{title}: {name}".lower() for w in wanted)]
    if names:
        print()
        table_row(title, *columns)
        table_row(*["---"] * (1 + len(columns)))
    for name in names:
        table_row(name, *cells(rows[name]))


def report(given):
    def named(row):
        ours, peer = np.array(race(*row, given, 5 * SECONDS)) / len(inputs(given.data)[row[1]])
        return row[1], f"{ours * 1e3:,.2f}", f"{peer * 1e3:,.2f}", f"{peer / ours:.1f}"

    def ratios(names, contest):
        for ours, peer in (race(contest, name, given) for name in names):
            yield f"{peer / ours:.1f}" + f" ({ours * 1e3:,.2f} ms)" * given.times

    def first(estimator):
        return (f"{seconds:.1f} s" for seconds in first_transform(estimator, given))

    print(f"Cores: {given.cores}. Some peers' times are scaled up from a part of the work: from")
    print(f"{contests.PEER_POINTS:,} points of a batch of equal clouds or, for ELM and ODF, from")
    print(f"{contests.PEER_POINTS // 2:,} queries in a large cloud.")
    with threadpool_limits(given.cores):
        table("Named", ["Input", "Ours, ms a cloud", "Peer", "Ratio"], NAMED, named, given)
        table("Clouds", CLOUDS, ON_CLOUDS, partial(ratios, CLOUDS), given)
        table("Pooled", ROWS, ON_ROWS, partial(ratios, ROWS), given)
    table("First transform", ["Nothing compiled", "After"], FIRST, first, given)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", help="folder with modelnet40, shapenetpart, sydney, oakland .npz")
    parser.add_argument("rows", nargs="*", default=[""], help="as in: odf named 'clouds: voxel'")
    parser.add_argument("--avx2", action="store_true", help="keep numba from wider vectors")
    parser.add_argument("--cores", type=int, default=1, help="for both sides; 1 by default")
    parser.add_argument("--times", action="store_true", help="show our times beside the ratios")
    parser.add_argument(
        "--cpu-time",
        dest="clock",
        action="store_const",
        const=time.process_time,
        default=time.perf_counter,
        help="for one core of a busy machine",
    )
    given = parser.parse_args()
    # Some peers have no setting for their threads.
    os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[: given.cores])
    if given.avx2:
        os.environ.update(NUMBA_CPU_NAME="x86-64-v3", NUMBA_CPU_FEATURES="+avx2,+fma")
    # Libraries read both when they are imported.
    alone(report, given)


if __name__ == "__main__":
    main()
