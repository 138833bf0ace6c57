"""Clouds as tables, tensors, other libraries' objects, and lazy batches."""

import weakref
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
import torch
import trimesh
from clouds import SURVEY, blob
from numpy.testing import assert_array_equal
from sklearn.base import clone
from sklearn.model_selection import GridSearchCV, cross_val_predict, train_test_split

from skpointfeat import (
    CanonicalPoseAligner,
    CovarianceFeatures,
    PointCloudClassifier,
    PointCloudSegmenter,
    PointPooling,
    PointSampler,
    _portions,
)
from skpointfeat.datasets import LazyClouds, make_shapes
from skpointfeat.nn import PointMLPClassifier

ARRAY, LABELS = make_shapes(12, 80, classes=["cup", "table"])
WIDE = np.dstack([ARRAY + SURVEY, ARRAY[..., :1] ** 2, ARRAY[..., 1:2] > 0])
COLUMNS = ["X", " y", "Z", "heat", "flag"]
MODELS = {
    "descriptor": (CovarianceFeatures(), "transform"),
    "poses": (CanonicalPoseAligner(), "poses"),
    "indices": (PointSampler(n_points=9), "sample_indices"),
    "pooling": (PointPooling(features=CovarianceFeatures()), "transform"),
    "classifier": (PointCloudClassifier(), "predict_proba"),
    "segmenter": (PointCloudSegmenter(n_per_class=8, context=False), "predict_proba"),
    "head": (PointMLPClassifier(max_epochs=1, n_points=32), "predict_proba"),
}
models = pytest.mark.parametrize("name", MODELS)


def fitted(name, X):
    estimator, method = MODELS[name]
    y = ARRAY[..., 2] > 0 if name == "segmenter" else LABELS
    return getattr(clone(estimator).fit(X, y), method)


def tables(order):
    return [pd.DataFrame(cloud, columns=COLUMNS).iloc[:, order] for cloud in WIDE]


def lazy(clouds):
    stored = {f"scan{index}.ply": cloud for index, cloud in enumerate(clouds)}
    return LazyClouds(stored.__getitem__, stored)


@models
@pytest.mark.parametrize("container", [list, lazy])
def test_tables_are_read_by_name(name, container):
    expected = fitted(name, list(WIDE))(list(WIDE))
    method = fitted(name, container(tables([3, 2, 0, 4, 1])))
    mixed = tables([4, 3, 2, 1, 0])[:6] + tables([0, 1, 2, 3, 4])[6:]
    assert_array_equal(method(container(mixed)), expected)
    renamed = [*mixed[:5], mixed[5].rename(columns={"heat": "cold"})]
    with pytest.raises(ValueError, match=r"Cloud 5 .*'cold'.*\['heat', 'flag'\] are expected"):
        method(container(renamed))


def test_a_tables_names_reach_the_output():
    for estimator in (CovarianceFeatures(), PointPooling(regions="all", statistics="max")):
        names = estimator.fit(tables([4, 0, 1, 2, 3])).get_feature_names_out()[:5]
        assert [name.split("_")[-1] for name in names] == ["x", "y", "z", "flag", "heat"]
        assert estimator.fit(WIDE).get_feature_names_out()[3].endswith("channel0")


@pytest.mark.parametrize("columns", ["xyab", "xyzX", ["x", "y", "z", "z"]])
def test_tables_with_unclear_axes(columns):
    with pytest.raises(ValueError, match="Cloud 0 has the columns"):
        PointPooling().fit([pd.DataFrame(WIDE[0, :, :4], columns=list(columns))])


def test_a_table_without_axis_names_is_read_by_position():
    assert_array_equal(
        PointPooling().fit_transform([pd.DataFrame(WIDE[0])]),
        PointPooling().fit_transform(WIDE[:1]),
    )


@models
def test_tensors(name):
    single = ARRAY.astype(np.float32)
    tensor = torch.tensor(single, requires_grad=True)
    for given, plain in ((tensor, single), (list(tensor), list(single))):
        found, expected = fitted(name, given)(given), fitted(name, plain)(plain)
        assert type(found) is type(expected)
        assert_array_equal(found, expected, strict=True)


def test_tensors_that_numpy_cannot_hold():
    halves = torch.tensor(ARRAY, dtype=torch.bfloat16)
    assert_array_equal(CovarianceFeatures().fit_transform(halves)[..., :3], halves.double())
    with pytest.raises(ValueError, match=r"Cloud 0 .*cpu\(\)"):
        CovarianceFeatures().fit([torch.zeros(9, 3, device="meta")])


def open3d_clouds():
    open3d = pytest.importorskip("open3d")
    return [
        open3d.geometry.PointCloud(open3d.utility.Vector3dVector(ARRAY[0])),
        open3d.t.geometry.PointCloud(ARRAY[1]),
    ]


@pytest.mark.parametrize(
    "make",
    [
        lambda: [trimesh.PointCloud(cloud) for cloud in ARRAY[:2]],
        lambda: [SimpleNamespace(points=cloud) for cloud in ARRAY[:2]],
        open3d_clouds,
    ],
    ids=["trimesh", "like Open3D", "Open3D"],
)
def test_other_libraries_clouds(make):
    clouds, descriptor = make(), CovarianceFeatures()
    assert_array_equal(descriptor.fit_transform(clouds), descriptor.transform(ARRAY[:2]))
    with pytest.raises(ValueError, match="in a list"):
        descriptor.transform(clouds[0])


def test_text_columns_and_paths_are_named():
    with pytest.raises(ValueError, match=r"Cloud 0 has text .*\['kind'\]"):
        PointPooling().fit([tables([0, 1, 2])[0].assign(kind="cup")])
    with pytest.raises(ValueError, match=r"Cloud 1 is a path.*read_cloud"):
        PointPooling().fit([blob(), "chair.ply"])


def test_a_lazy_reader_may_give_any_container_or_fail():
    found = PointPooling().fit_transform(lazy(map(trimesh.PointCloud, ARRAY)))
    assert_array_equal(found, PointPooling().fit_transform(ARRAY))
    with pytest.raises(ZeroDivisionError, match="reading the cloud 0"):
        PointPooling().fit(LazyClouds(lambda n: 1 / n, [0]))


def test_a_mesh_is_not_taken_for_its_vertices():
    with pytest.raises(ValueError, match="Cloud 1 is a mesh"):
        PointPooling().fit([blob(), trimesh.creation.box()])


@models
def test_a_lazy_batch_in_portions(name, monkeypatch):
    expected = fitted(name, list(WIDE))(list(WIDE))
    monkeypatch.setattr(_portions, "_POINTS_AT_ONCE", 400)
    found = fitted(name, lazy(WIDE))(lazy(WIDE))
    assert type(found) is type(expected)
    assert_array_equal(found, expected)


@models
@pytest.mark.parametrize("bad", [WIDE[0] * np.nan, ARRAY[0], WIDE[0, :0]], ids=["nan", "thin", "0"])
def test_a_lazy_batchs_errors_name_the_source(name, bad, monkeypatch):
    monkeypatch.setattr(_portions, "_POINTS_AT_ONCE", 400)
    spoiled = lazy([*WIDE[:7], bad, *WIDE[8:]])
    with pytest.raises(ValueError, match=r"^Cloud 7 \(scan7.ply\) "):
        fitted(name, WIDE)(spoiled)
    with pytest.raises(ValueError, match=r"^Cloud 7 \(scan7.ply\) "):
        fitted(name, spoiled)(spoiled)
    with pytest.raises(ValueError, match="no clouds"):
        fitted(name, spoiled[:0])


@pytest.mark.parametrize("model", [PointPooling(), PointCloudClassifier(n_points=32)], ids=str)
def test_a_lazy_batch_is_never_all_in_memory(model):
    alive, most, reads = weakref.WeakValueDictionary(), [], []

    def read(seed):
        reads.append(seed)
        alive[len(reads)] = cloud = np.random.default_rng(seed).random((2**16, 3))
        most.append(len(alive))
        return cloud

    clouds, labels = LazyClouds(read, range(40)), np.arange(40) % 2
    train_test_split(clouds, labels)
    assert not reads
    getattr(model, "fit_transform", model.fit)(clouds, labels)
    assert max(most) <= 18
    assert len(reads) == 41


def test_a_lazy_batch_in_model_selection():
    model = PointCloudClassifier()
    expected = cross_val_predict(model, ARRAY, LABELS, cv=2)
    assert_array_equal(cross_val_predict(model, lazy(ARRAY), LABELS, cv=2), expected)
    search = GridSearchCV(model, {"n_points": [1, 80]}, cv=2, error_score="raise")
    assert search.fit(lazy(ARRAY), LABELS).best_params_ == {"n_points": 80}


def test_subsets_of_a_lazy_batch():
    clouds = LazyClouds(str, range(5))
    assert (clouds[-1], clouds[np.int8(1)]) == ("4", "1")
    for key in (slice(1, 4, 2), [1, 3], np.arange(5) % 2 == 1, (np.array([1, -2]), ...)):
        assert list(clouds[key]) == ["1", "3"]
    assert len(clouds[[]]) == 0
