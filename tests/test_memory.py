import pickle
import shutil
import sqlite3
from collections import Counter
from contextlib import closing
from pathlib import Path

import numpy as np
import pytest
from backends import on_cupy
from clouds import AWKWARD, blob, rotation
from joblib import Memory
from numpy.testing import assert_array_equal
from sklearn.base import clone
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import FunctionTransformer, StandardScaler
from sklearn.svm import SVC

import skpointfeat
from skpointfeat import CanonicalPoseAligner as Aligner
from skpointfeat import ConeODFTransformer as ODF
from skpointfeat import CovarianceFeatures, PointPooling, PointSampler, StrayPointFilter, _keys
from skpointfeat import ELMDistanceFieldEmbedder as ELM
from skpointfeat._base import PointTransformer
from skpointfeat.datasets import LazyClouds, make_shapes

pytestmark = pytest.mark.filterwarnings("error:The cache", "error:memory has no effect")

ARRAY, LABELS = make_shapes(12, 60, classes=["cup", "table"])
RAGGED = [cloud[: 40 + index] for index, cloud in enumerate(ARRAY)]
WITH_NORMALS = np.dstack([ARRAY, ARRAY / np.linalg.norm(ARRAY, axis=2, keepdims=True)])
N = len(ARRAY)
FILE = Path("skpointfeat-rows", "rows.sqlite")


def both(*leading):
    steps = [("elm", ELM(k=4, m=16)), ("odf", ODF(directions=12, n_neighbors=4))]
    return Pipeline([*((f"first{n}", step) for n, step in enumerate(leading)), *steps])


@pytest.fixture
def work(monkeypatch):
    """The number of clouds that each kind of step has transformed, other than lone points."""
    counts, transform = Counter(), PointTransformer._transform

    def counted(self, clouds):
        counts.update(type(self) for cloud in clouds if len(cloud) > 1)
        return transform(self, clouds)

    monkeypatch.setattr(PointTransformer, "_transform", counted)
    return counts


@pytest.fixture
def pool(tmp_path):
    return PointPooling(features=both(), memory=tmp_path / "cache")


def uncached(pool):
    return pickle.loads(pickle.dumps(pool)).set_params(memory=None)


def assert_as_uncached(pool, X):
    assert_array_equal(found := pool.transform(X), uncached(pool).transform(X), strict=True)
    return found


FEATURES = {
    "one": ELM(k=4, m=16),
    "two": both(),
    "repeated": make_pipeline(ELM(k=4, m=16), ELM(k=5, m=16), ELM(k=4, m=16)),
    "nested": make_pipeline(CovarianceFeatures(), "passthrough", both()),
    "after others": both(PointSampler(n_points=30, method="random"), StrayPointFilter(), Aligner()),
    "around another": both(ELM(k=4, m=8), Aligner()),
    "no descriptor": Aligner(),
}
BATCHES = {
    "array": ARRAY,
    "float32": ARRAY.astype(np.float32),
    "integers": np.asfortranarray((ARRAY * 100).astype(">i4")),
    "mixed": [cloud.astype(["f4", "f8"][index % 2]) for index, cloud in enumerate(RAGGED)],
    "awkward": list(AWKWARD.values()),
    "channels": np.dstack([ARRAY, ARRAY[..., :2] ** 2]),
    "lazy": LazyClouds(RAGGED.__getitem__, range(N)),
}


@pytest.mark.parametrize("poses", [None, [np.eye(3), rotation(0)]], ids=["still", "turned"])
@pytest.mark.parametrize(
    ("features", "batch"),
    [
        *((name, "mixed") for name in FEATURES if name != "two"),
        *(("two", name) for name in BATCHES),
    ],
)
def test_rows_are_the_same_cold_partly_warm_and_warm(pool, work, features, batch, poses):
    X = BATCHES[batch]
    pool.set_params(features=FEATURES[features], poses=poses).fit(X)
    assert_as_uncached(pool, X[1::2])
    expected = assert_as_uncached(pool.set_params(n_jobs=2), X)
    work.clear()
    assert_array_equal(pool.transform(X), expected, strict=True)
    assert not work


@pytest.mark.parametrize("poses", [None, "half_turns"])
def test_only_the_missing_descriptor_is_computed(pool, work, poses):
    pool.set_params(poses=poses).fit_transform(ARRAY)
    for change, kind in [({"features__elm__k": 7}, ELM), ({"features__odf__pivot": None}, ODF)]:
        work.clear()
        pool.set_params(**change).fit_transform(ARRAY)
        assert work == {kind: N * (2 if poses else 1)}
        assert_as_uncached(pool, ARRAY)


def test_what_does_not_change_the_rows_does_not_cost_the_cache(pool, work):
    pool.fit_transform(ARRAY)
    work.clear()
    pool.set_params(n_jobs=2, memory_bytes=1e9, features__elm__n_jobs=2)
    pool.fit_transform([np.asfortranarray(cloud) for cloud in ARRAY[::-1]])
    pool.set_params(features__elm="passthrough").fit_transform(ARRAY)
    assert not work


def search(memory, n_jobs=None, align_inside=False):
    features = both(Aligner()) if align_inside else both()
    pool = PointPooling(features=features, memory=memory)
    align = "passthrough" if align_inside else Aligner()
    model = Pipeline([("align", align), ("pool", pool), ("z", StandardScaler()), ("svm", SVC())])
    grid = {"pool__features__elm__k": [4, 5], "pool__features__odf__directions": [12, 42]}

    def margin(fitted, X, y):
        return fitted.decision_function(X).sum()

    searcher = GridSearchCV(model, grid, scoring=margin, cv=3, n_jobs=n_jobs, error_score="raise")
    return searcher.fit(ARRAY, LABELS).cv_results_["mean_test_score"]


@pytest.mark.parametrize("align_inside", [False, True])
def test_a_search_computes_each_descriptor_once_for_each_cloud(tmp_path, work, align_inside):
    scores = search(tmp_path, None, align_inside)
    assert (work[ELM], work[ODF]) == (2 * N, 2 * N)
    assert work[Aligner] == (3 if align_inside else 4 * 3 + 1) * N
    assert_array_equal(scores, search(None))


def test_worker_processes_fill_the_cache_for_all(tmp_path, work):
    scores = search(Memory(tmp_path), 2)
    assert_array_equal(search(Memory(tmp_path)), scores)
    assert work[ELM] == work[ODF] == 0


@pytest.mark.parametrize(
    "change",
    [
        {"regions": "top"},
        {"statistics": ("std", "mean", "max", "min")},
        {"poses": [np.eye(3), rotation(1)]},
        {"pose_statistics": ("std", "mean")},
        {"normals": False},
        {"features__first0__n_points": 31},
        {"features__first0__random_state": 1},
        {"features__elm__radius": 0.31},
        {"features__elm__random_state": 1},
        {"features__odf__half_angles": (30, 60)},
        # Alone, the embedder shares one search among the poses, and that rounds differently.
        {"features__odf": "passthrough"},
    ],
    ids=lambda change: next(iter(change)),
)
def test_a_changed_parameter_is_never_served_old_rows(pool, change):
    sampled = any("first0" in name for name in change)
    features = both(PointSampler(n_points=30, method="random")) if sampled else both()
    pool.set_params(features=features, poses="half_turns", normals=3)
    before = pool.fit_transform(WITH_NORMALS)
    assert_as_uncached(pool.set_params(**change), WITH_NORMALS)
    after = assert_as_uncached(pool.fit(WITH_NORMALS), WITH_NORMALS)
    assert not np.array_equal(after, before)


def test_fitted_state_counts_and_not_only_parameters(pool):
    pool.set_params(features__elm__random_state=None)
    rows = [assert_as_uncached(pool.fit(ARRAY), ARRAY) for _ in range(2)]
    pool.features_["elm"].projection_[0] += 1
    rows.append(assert_as_uncached(pool, ARRAY))
    pool.features_.set_params(elm__radius=0.5)
    rows.append(assert_as_uncached(pool, ARRAY))
    assert len({own.tobytes() for own in rows}) == 4


def test_a_cloud_is_known_by_its_values_type_and_shape(pool):
    X = ARRAY.copy()
    pool.fit_transform(X)
    X[3, -1, 2] += 0.1
    assert_as_uncached(pool, X)
    whole = (abs(X) * 100).astype(np.float32)
    for same_bytes in (whole, whole.view(np.int32), [*whole, X[0]]):
        assert_as_uncached(pool, same_bytes)
    assert_as_uncached(pool.fit(wide := X.reshape(N, -1, 4)), wide)


@pytest.mark.parametrize("edited", ["_pooling.py", "_kernels/cones.py"])
def test_edited_source_starts_afresh(pool, work, tmp_path, monkeypatch, edited):
    pool.fit_transform(ARRAY)
    source, skipped = Path(skpointfeat.__file__).parent, shutil.ignore_patterns("__pycache__")
    package = shutil.copytree(source, tmp_path / "copy", ignore=skipped)
    monkeypatch.setattr(_keys, "__file__", package / "_keys.py")
    for addition, n_computed in [("", N), ("# An edit.", 2 * N)]:
        with open(package / edited, "a") as file:
            file.write(addition)
        monkeypatch.setattr(_keys, "_CODE", (_keys._source_digest(), *_keys._CODE[1:]))
        pool.transform(ARRAY)
        assert work[ELM] == n_computed


def test_another_version_starts_afresh(pool, work, monkeypatch):
    pool.fit_transform(ARRAY)
    monkeypatch.setattr(skpointfeat, "__version__", "99")
    pool.transform(ARRAY)
    assert work[ELM] == 2 * N


@pytest.mark.parametrize("kind", ["function", "subclass"])
def test_other_steps_are_run_every_time(pool, kind):
    factor = [1]

    class Scaled(ELM):
        def transform(self, X):
            return super().transform(X) * factor[0]

    step = Scaled() if kind == "subclass" else FunctionTransformer(lambda X: X * factor[0])
    with pytest.warns(UserWarning, match=f"memory has no effect.*{type(step).__name__}"):
        before = pool.set_params(features=both(step)).fit_transform(ARRAY)
    factor[0] = 2
    assert not np.array_equal(pool.transform(ARRAY), before)
    assert not pool.memory.exists()


@on_cupy
@pytest.mark.parametrize("backend_of_pool", ["cpu", "cupy"])
def test_the_gpu_is_not_served_the_rows_of_the_cpu(pool, work, backend_of_pool):
    pool.set_params(features=ELM(k=4, m=16, backend="cpu"), backend="cpu").fit_transform(ARRAY[:2])
    pool.set_params(features__backend="cupy", backend=backend_of_pool).transform(ARRAY[:2])
    assert work[ELM] == 4
    with pytest.warns(UserWarning, match="memory has no effect.*GPU"):
        pool.fit(ARRAY[:2])


def assert_same_error(pool, X):
    with pytest.raises(ValueError) as expected:
        uncached(pool).transform(X)
    with pytest.raises(type(expected.value)) as found:
        pool.transform(X)
    assert str(found.value) == str(expected.value)
    return str(found.value)


@pytest.mark.parametrize("bad", [blob() * np.nan, blob() * 1e200, blob()[:0], blob().T, "a.ply"])
def test_bad_clouds_give_the_same_errors(pool, bad):
    pool.fit_transform(RAGGED)
    assert assert_same_error(pool, [*RAGGED[:5], bad, *RAGGED[5:]]).startswith("Cloud 5")


def test_undeclared_normals_give_the_same_errors(pool):
    pool.set_params(poses="half_turns", normals=False).fit_transform(WITH_NORMALS)
    assert "unit vectors" in assert_same_error(pool.set_params(normals=None), WITH_NORMALS)
    # A step inside finds these, and is given only the clouds that are not in the cache.
    pool.set_params(poses=None, features=both(Aligner())).fit_transform(fine := 2 * WITH_NORMALS)
    assert assert_same_error(pool, [*fine[:4], WITH_NORMALS[4]]).startswith("Cloud 4")


@pytest.mark.parametrize("change", [{"elm__n_jobs": 0}, {"odf__half_angles": 30}])
def test_fitted_steps_that_were_broken_give_the_same_errors(pool, change):
    pool.fit_transform(ARRAY)
    pool.features_.set_params(**change)
    assert_same_error(pool, ARRAY)


@pytest.mark.parametrize(
    "bad", [{"memory": True}, {"memory": ""}, {"memory_bytes": 0}, {"memory_bytes": "1G"}]
)
def test_bad_parameters_are_named(pool, bad):
    with pytest.raises(ValueError, match=f"{next(iter(bad))} must be"):
        pool.set_params(**bad).fit(ARRAY)


def test_any_bound_is_kept_and_leaves_the_rows_alone(pool):
    expected = uncached(pool).fit_transform(ARRAY)
    # Some of these evict one block of a cloud and keep the others.
    for most in range(70_000, 220_000, 15_000):
        for _ in range(2):
            assert_array_equal(pool.set_params(memory_bytes=most).fit_transform(ARRAY), expected)
        assert (pool.memory / FILE).stat().st_size <= most


def test_other_files_outlive_eviction_and_repair(pool):
    own = [pool.memory / name for name in ("rows.sqlite", FILE.with_name("notes.txt"))]
    own[1].parent.mkdir(parents=True)
    for path in [*own, pool.memory / FILE]:
        path.write_text("Not a database.")
    with pytest.warns(UserWarning, match="could not be used"):
        pool.set_params(memory_bytes=1).fit_transform(ARRAY)
    pool.transform(ARRAY)
    assert [path.read_text() for path in own] == ["Not a database."] * 2


def test_the_first_block_may_be_the_only_one_missing(pool):
    pool.fit_transform(ARRAY)
    with closing(sqlite3.connect(pool.memory / FILE)) as database:
        database.executescript("DELETE FROM entries WHERE rowid = 1")
    assert_as_uncached(pool, ARRAY)


@pytest.mark.parametrize("kind", [str, Path, Memory])
def test_a_pickle_opens_where_the_folder_is_absent_or_cannot_be_made(pool, kind):
    folder = pool.memory
    expected = pool.set_params(memory=kind(folder)).fit_transform(ARRAY)
    stored = pickle.dumps(pool)
    shutil.rmtree(folder)
    assert_array_equal(pickle.loads(stored).transform(ARRAY), expected)
    shutil.rmtree(folder)
    folder.touch()
    with pytest.warns(UserWarning, match="could not be used"):
        assert_array_equal(pickle.loads(stored).transform(ARRAY), expected)


def test_a_joblib_memory_can_be_cleared_or_have_no_folder(pool, work, tmp_path):
    memory = Memory(str(tmp_path))
    for _ in range(2):
        clone(pool).set_params(memory=memory).fit_transform(ARRAY)
    assert work[ELM] == N
    memory.clear(warn=False)
    for own in (memory, Memory(None), Memory(None)):
        pool.set_params(memory=own).fit_transform(ARRAY)
    assert work[ELM] == 4 * N


def test_fitting_built_in_steps_transforms_no_cloud(work):
    PointPooling(features=both(Aligner())).fit(ARRAY)
    assert not work
