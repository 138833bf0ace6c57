"""The CuPy backend beside the CPU's. The suites for each estimator also run on it."""

import pickle
import re
import runpy
import sys
import threading
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
from backends import (
    backend_names,
    cuda_tensor,
    cupy,
    free_gpu_memory,
    moved_to,
    on_cupy,
    on_emulator,
    to_gpu,
)
from clouds import AWKWARD, SURVEY, blob, rotation, scan, sheet, street, transform_one
from emulator import memory
from emulator.kernels import launchers, launches, leaves_opened
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

from skpointfeat import CanonicalPoseAligner as Aligner
from skpointfeat import ConeODFTransformer as ODF
from skpointfeat import (
    CovarianceFeatures,
    PointCloudClassifier,
    PointCloudSegmenter,
    PointPooling,
    PointSampler,
    transform_scan,
)
from skpointfeat import ELMDistanceFieldEmbedder as ELM
from skpointfeat.datasets import LazyClouds, make_shapes
from skpointfeat.nn import PointMLPClassifier

pytestmark = on_cupy

SMALL_ELM, SMALL_ODF = ELM(k=8, m=64), ODF(directions=12)
ESTIMATORS = {
    "aligner": Aligner(),
    "elm": SMALL_ELM,
    "cones": SMALL_ODF,
    "pooling": PointPooling(
        features=make_pipeline(SMALL_ELM, SMALL_ODF), poses="half_turns", regions="top"
    ),
}
each_estimator = pytest.mark.parametrize("name", ESTIMATORS)
ARRAY = np.array([np.column_stack([blob(40, seed), np.arange(40)]) for seed in range(5)])
RAGGED = [cloud[: 9 + 7 * index] for index, cloud in enumerate(ARRAY)]


def run(name, X, backend="cupy"):
    return moved_to(backend, ESTIMATORS[name]).fit_transform(X)


def assert_on_gpu_and_equal(found, expected):
    assert isinstance(found, list) == isinstance(expected, list)
    for one, other in zip(found, expected, strict=True):
        assert isinstance(one, cupy().ndarray)
        assert_array_equal(one.get(), np.asarray(other), strict=True)


@pytest.mark.parametrize(
    "estimator",
    [
        *(
            Aligner(method=m, up_axis=up)
            for m in ("distance_field", "pca", "svd")
            for up in (None, "y")
        ),
        SMALL_ELM,
        ELM(k=8, m=16, radius_mode="knn", n_neighbors=40),
        ELM(k=8, m=16, radius_mode="absolute", radius=0.02),
        *(ODF(directions=12, pivot=pivot) for pivot in ("xy", "xyz", None)),
        PointPooling(),
        PointPooling(features=FunctionTransformer(), poses=[rotation(0), np.eye(3)[[1, 2, 0]]]),
    ],
    ids=str,
)
def test_a_ragged_mixed_batch_equals_the_cpus(estimator):
    clouds = [*AWKWARD.values(), blob() + SURVEY, scan() + SURVEY, np.repeat(blob(9), 40, axis=0)]
    clouds += [cloud.astype(np.float32) for cloud in (sheet(), scan() + 2, blob(1025))]
    results = (moved_to(backend, estimator).fit_transform(clouds) for backend in ("cupy", "cpu"))
    for found, expected in zip(*results, strict=True):
        assert type(found) is type(expected)
        assert_allclose(found, expected, rtol=2e-7, atol=2e-6, strict=True)


@each_estimator
@pytest.mark.parametrize(
    "X",
    [ARRAY, RAGGED, ARRAY.astype(np.float32), ARRAY[:, :4]],
    ids=["array", "list", "float32", "tiny"],
)
def test_clouds_on_the_gpu_stay_there(name, X):
    assert_on_gpu_and_equal(run(name, to_gpu(X)), run(name, X))


@each_estimator
def test_tensors_views_and_integers_on_the_gpu(name):
    expected, whole = run(name, ARRAY), (ARRAY * 100).astype(np.int32)
    assert_on_gpu_and_equal(run(name, cuda_tensor(ARRAY).requires_grad_()), expected)
    assert_on_gpu_and_equal(run(name, [cuda_tensor(c) for c in RAGGED]), run(name, RAGGED))
    backwards = to_gpu(np.asfortranarray(ARRAY[::-1, ::-1].repeat(2, axis=2)))[::-1, ::-1, ::2]
    assert_on_gpu_and_equal(run(name, backwards), expected)
    assert_on_gpu_and_equal(run(name, to_gpu(whole)), run(name, whole))
    lazy = LazyClouds(cupy().asarray, RAGGED)
    assert_on_gpu_and_equal(run(name, lazy), run(name, RAGGED))


@pytest.mark.parametrize("X", [ARRAY, RAGGED, ARRAY[:, :4], list(ARRAY[:, :4])])
def test_a_pipeline_stays_on_the_gpu(X):
    steps = make_pipeline(
        Aligner(),
        ELM(k=16, m=16),
        ODF(directions=12),
        PointPooling(features=ELM(k=4, m=4), regions="all"),
    )
    assert_on_gpu_and_equal(steps.fit_transform(to_gpu(X)), steps.fit_transform(X))
    assert_on_gpu_and_equal(steps[0].poses(to_gpu(X)), steps[0].poses(X))


@on_emulator
@each_estimator
def test_a_batch_takes_the_launches_of_one_cloud_and_its_points_are_not_read_back(name):
    fitted = moved_to("cupy", ESTIMATORS[name]).fit(ARRAY)
    counts = []
    for X in (RAGGED[-1:], RAGGED * 4, [np.column_stack([blob(2000), np.ones(2000)])]):
        launches.clear()
        before = memory.downloaded
        fitted.transform(to_gpu(X))
        counts.append((launches.total(), memory.downloaded - before))
    assert counts[1][0] == counts[0][0] > 0
    assert counts[2][1] == counts[0][1]


@each_estimator
@pytest.mark.parametrize("place", [list, to_gpu], ids=["numpy", "cupy"])
def test_little_free_memory_changes_no_bit(name, place):
    X = [blob(n, n) for n in range(100, 400, 15)]
    fitted, expected = moved_to("cupy", ESTIMATORS[name]).fit(X), run(name, X)
    given, held = place(X), sum(own.nbytes for own in expected) * (place is to_gpu)
    with free_gpu_memory(held + (3e6 if name == "pooling" else 6e5)):
        found = fitted.transform(given)
    for one, other in zip(found, expected, strict=True):
        assert_array_equal(one.get() if place is to_gpu else one, other)


def test_a_cloud_may_have_more_features_than_the_gpu_holds():
    cloud = sheet(4000)
    expected = ODF().fit_transform(to_gpu([cloud]))[0].get()
    with free_gpu_memory(expected.nbytes / 5):
        assert_array_equal(transform_one(ODF(), cloud), expected)


def test_what_cannot_fit_is_refused_before_any_value_is_read():
    unread = np.broadcast_to(np.nan, (1, 30_000, 3))
    on_gpu = to_gpu(unread.copy())
    with free_gpu_memory(1e6):
        with pytest.raises(MemoryError, match=r"cloud of 30,000 points.*GPU memory"):
            Aligner().fit_transform(unread)
        with pytest.raises(MemoryError, match=r"GPU memory is free.*features="):
            ODF().fit_transform(on_gpu)
        with pytest.raises(MemoryError, match="cloud of 30,000 points"):
            transform_scan(ODF().fit([blob()]), unread[0])


SCANS = {
    "wider": lambda n: sheet(n) * np.sqrt([n, n, 1]) / 30,
    "with outliers": lambda n: np.vstack([SCANS["wider"](n), blob(5) * -1e12]),
    "half copies": lambda n: np.vstack([SCANS["wider"](n // 2).round(2), np.ones((n // 2, 3))]),
    "lattice": lambda n: np.indices((n // 64, 32, 2)).reshape(3, -1).T * 0.1,
}


@on_emulator
@pytest.mark.parametrize("kind", SCANS)
def test_searches_are_far_from_quadratic(kind):
    steps = make_pipeline(
        ELM(k=4, m=4, radius=0.2, radius_mode="absolute"),
        ODF(directions=[[1, 2, 3]], n_neighbors=8),
    )
    work = []
    for n_points in (2000, 20_000):
        leaves_opened.clear()
        steps.fit_transform([np.random.default_rng(0).permutation(SCANS[kind](n_points))])
        work.append(+leaves_opened)
    assert len(work[0]) == 4
    assert all(
        work[1][kernel] < (20 if "copies" in kind else 14) * work[0][kernel] for kernel in work[0]
    )


def test_faults_on_the_gpu_name_their_cloud():
    spoiled = ARRAY.copy()
    spoiled[3, 7, 3] = np.nan
    normals = [
        np.column_stack([blob(), blob()]),
        np.column_stack([blob(), blob() * 0 + [0, -1, 0]]),
    ]
    for estimator in (Aligner(), ELM(), PointPooling()):
        with pytest.raises(ValueError, match="Cloud 3 has NaN at row 7, column 3"):
            estimator.fit(to_gpu(spoiled))
        with pytest.raises(ValueError, match="Cloud 3 has NaN at row 7, column 3"):
            estimator.fit(ARRAY).transform(to_gpu(list(spoiled)))
    for X, message in [
        ([*RAGGED[:2], to_gpu(ARRAY[2])], "Cloud 2 is on a GPU, but .* are in main memory"),
        ([to_gpu(ARRAY[0]), ARRAY[1]], "Cloud 1 is in main memory, but .* are on a GPU"),
        (to_gpu(ARRAY[0]), "wrap it in a list"),
        (to_gpu(ARRAY[:, :0]), "Cloud 0 is empty"),
        (to_gpu(ARRAY.transpose(0, 2, 1)), "Cloud 0 .*transposed"),
        (to_gpu(normals), "Cloud 1 .*normals=3"),
    ]:
        with pytest.raises(ValueError, match=message):
            Aligner().fit_transform(X)


@on_emulator
def test_a_cloud_on_another_gpu_is_refused():
    clouds = to_gpu(RAGGED)
    clouds[2].device = type(clouds[2].device)(id=1)
    with pytest.raises(ValueError, match=r"Cloud 2 is on GPU 1.*Device\(1\)"):
        ELM().fit(clouds)


@pytest.mark.parametrize(
    "estimator",
    [
        ELM(backend="cpu"),
        PointSampler(),
        PointPooling(features=PointSampler(), backend="cupy"),
        PointCloudClassifier(backend="cupy"),
    ],
    ids=str,
)
def test_a_step_on_the_cpu_refuses_clouds_on_the_gpu(estimator):
    for X in (to_gpu(ARRAY), to_gpu(RAGGED), cuda_tensor(ARRAY)):
        with pytest.raises(ValueError, match=r"Cloud 0 is on a GPU.*asnumpy"):
            estimator.fit(X, [0, 1, 0, 1, 0])


@on_emulator
def test_poolings_backend_reaches_its_features_and_leaves_them_as_given():
    features = make_pipeline(PointSampler(n_points=9), ELM(backend="cpu"))
    pool = PointPooling(features=features).fit(ARRAY)
    launches.clear()
    found = pool.transform(ARRAY)
    assert launches["distance_field"] == launches["column_statistics"] == 1
    assert features[1].backend == "cpu"
    assert_allclose(found, pool.set_params(backend="cpu").transform(ARRAY), atol=1e-6)
    assert launches["distance_field"] == 1


SHAPES, STREET = make_shapes(6, 40, classes=["cup", "table"]), [[part] for part in street(400)]


@pytest.mark.parametrize(
    ("estimator", "method", "data"),
    [
        *((estimator, "transform", SHAPES) for estimator in ESTIMATORS.values()),
        (PointCloudClassifier(), "decision_function", SHAPES),
        (PointCloudClassifier(features=SMALL_ELM), "decision_function", SHAPES),
        (
            PointCloudSegmenter(features=SMALL_ELM, estimator=LogisticRegression()),
            "predict_proba",
            STREET,
        ),
    ],
    ids=lambda value: type(value).__name__,
)
def test_a_model_moves_between_backends_and_opens_without_cupy(
    estimator, method, data, monkeypatch
):
    def run_on(backend, fitted):
        fitted.set_params(**dict.fromkeys(backend_names(fitted), backend))
        return getattr(fitted, method)(data[0])

    on_cpu = moved_to("cpu", estimator).fit(*data)
    assert_allclose(run_on("cupy", on_cpu), run_on("cpu", on_cpu), atol=1e-4)
    on_gpu = moved_to("cupy", estimator).fit(*data)
    expected, stored = run_on("cupy", on_gpu), pickle.dumps(on_gpu)
    monkeypatch.setitem(sys.modules, "cupy", None)
    with pytest.raises(ImportError, match="cuda12"):
        run_on("cupy", pickle.loads(stored))
    assert_allclose(run_on("cpu", opened := pickle.loads(stored)), expected, atol=1e-4)
    for part in ("features_", "pipeline_"):
        if hasattr(opened, part):
            inside = getattr(opened, part)
            assert {inside.get_params()[name] for name in backend_names(inside)} == {"cpu"}


@on_emulator
@pytest.mark.parametrize(
    ("estimator", "data"),
    [
        (PointPooling(features=ELM(k=4, m=4, backend="cupy"), backend="cpu"), SHAPES),
        (PointCloudClassifier(features=ELM(k=4, m=4, backend="cupy"), backend="cpu"), SHAPES),
        (
            PointCloudSegmenter(
                features=ELM(k=4, m=4, backend="cupy"), estimator=LogisticRegression()
            ),
            [own * 3 for own in STREET],
        ),
        (
            PointMLPClassifier(
                features=make_pipeline(PointSampler(n_points=9), ELM(k=4, m=4, backend="cupy")),
                max_epochs=1,
                batch_size=2,
            ),
            SHAPES,
        ),
    ],
    ids=lambda value: type(value).__name__,
)
def test_only_the_calling_thread_uses_the_gpu(estimator, data):
    fitted = make_pipeline(estimator.set_params(n_jobs=4)).fit(*data)
    launchers.clear()
    (fitted.predict if hasattr(fitted, "predict") else fitted.transform)(data[0])
    assert launchers == {threading.current_thread()}


@pytest.mark.parametrize("name", ["aligner", "elm"])
def test_packed_colours_pass_through(name):
    X = ARRAY.astype(np.float32)
    X[..., 3] = np.uint32(0x7F4020).view(np.float32)
    assert_array_equal(run(name, X)[..., 3].view(np.uint32), 0x7F4020)


def test_fit_does_not_convert_a_whole_batch():
    X = to_gpu(np.tile(ARRAY * 100, (200, 1, 1)).astype(np.int16))
    with free_gpu_memory(X.nbytes):
        assert ELM().fit(X).n_features_in_ == 4


@pytest.mark.parametrize("mixed", [False, True])
def test_transform_scan_runs_each_descriptor_on_its_backend(mixed, tmp_path):
    cloud = np.column_stack([scan(1500) + SURVEY, np.arange(1500)])
    steps = [ELM(k=8, m=16), *[CovarianceFeatures()] * mixed, ODF(directions=12)]
    features = make_pipeline(*steps)
    expected = features.fit_transform([cloud])[0]
    with free_gpu_memory(1e6):
        assert_array_equal(transform_scan(features, cloud), expected)
        written = transform_scan(features, cloud, path=tmp_path / "scan.npy", dtype="float32")
    assert_array_equal(written, expected.astype(np.float32))
    with pytest.raises(ValueError, match="scan is on a GPU"):
        transform_scan(features, to_gpu(cloud))


def test_the_benchmarks_peers_give_the_same_values(monkeypatch, capsys):
    folder = Path(__file__).parents[1] / "benchmarks"
    monkeypatch.syspath_prepend(folder)
    benchmark = SimpleNamespace(**runpy.run_path(str(folder / "gpu.py")))
    clouds = benchmark.objects(2, 100)
    benchmark.beside_cdist("ELM", ELM(), benchmark.cdist_elm, clouds, repeats=1)
    benchmark.beside_cdist("Cones", ODF(), benchmark.cdist_cones, clouds, repeats=1)
    agreements = re.findall(r"([\d.]+)%", capsys.readouterr().out)
    assert [float(share) > 99.8 for share in agreements] == [True, True]
