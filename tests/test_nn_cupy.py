"""The heads, given clouds or features on the GPU."""

import pickle
import sys

import numpy as np
import pytest
import torch
from backends import (
    backend_names,
    cuda_tensor,
    free_gpu_memory,
    moved_to,
    on_cupy,
    on_emulator,
    to_gpu,
)
from emulator import memory
from emulator.kernels import launches
from heads import (
    CLASSIFIERS,
    CLOUDS,
    QUICK,
    SEGMENTERS,
    fitted,
    name_of,
    shares,
    targets,
    with_columns,
)
from numpy.testing import assert_allclose
from sklearn.base import clone, is_classifier
from sklearn.pipeline import make_pipeline
from skorch.callbacks import Callback

from skpointfeat import ELMDistanceFieldEmbedder
from skpointfeat.nn import ODFNetClassifier, ODFNetSegmenter, PointMLPClassifier, _batches, _head

pytestmark = on_cupy
each_head = pytest.mark.parametrize("head", CLASSIFIERS + SEGMENTERS, ids=name_of)
DEVICE = "cuda" if torch.cuda.is_available() else "cpu"


class Fed(Callback):
    """Keeps the network's input in each step."""

    def __init__(self):
        self.batches = []

    def on_batch_begin(self, net, batch=None, **_):
        self.batches.append(batch[0]["points"])


def fed_to(head, X, **parameters):
    fitted(head, X, callbacks=[fed := Fed()], max_epochs=1, **parameters)
    return fed.batches


def assert_fed_the_same(found, expected):
    assert len(found) == len(expected) > 0
    for one, other in zip(found, expected, strict=True):
        # Stored features are rounded to float16.
        assert_allclose(one.cpu(), other, rtol=2e-3, atol=1e-4)


@each_head
@pytest.mark.parametrize("place", [list, to_gpu], ids=["numpy", "cupy"])
def test_a_head_trains_and_predicts_as_on_the_cpu(head, place):
    on_cpu, on_gpu = moved_to("cpu", head), moved_to("cupy", head)
    assert_fed_the_same(fed_to(on_gpu, place(CLOUDS), device=DEVICE), fed_to(on_cpu, CLOUDS))
    expected = shares(on_cpu, CLOUDS[:3])
    on_cpu.set_params(**dict.fromkeys(backend_names(head), "cupy"))
    assert_allclose(shares(on_cpu, place(CLOUDS[:3])), expected, atol=1e-4)


@each_head
def test_a_head_fitted_on_the_gpu_opens_without_cupy(head, monkeypatch):
    head = fitted(moved_to("cupy", head), [cuda_tensor(cloud) for cloud in CLOUDS], max_epochs=1)
    expected, stored = shares(head, CLOUDS[:3]), pickle.dumps(head)
    monkeypatch.setitem(sys.modules, "cupy", None)
    opened = pickle.loads(stored).set_params(**dict.fromkeys(backend_names(head), "cpu"))
    assert getattr(opened, "odf_" if hasattr(opened, "odf_") else "features_").backend == "cpu"
    assert_allclose(shares(opened, CLOUDS[:3]), expected, atol=1e-4)


@pytest.mark.parametrize(
    "head",
    [
        ODFNetClassifier(invariant=True, normals=3, up_axis="y", **QUICK),
        ODFNetSegmenter(normals=3, category_column=6, block_size=1.0, **QUICK),
    ],
    ids=name_of,
)
def test_normals_categories_and_blocks_on_the_gpu(head):
    normals = [cloud / np.linalg.norm(cloud, axis=1, keepdims=True) for cloud in CLOUDS]
    X = with_columns([np.hstack(pair) for pair in zip(CLOUDS, normals, strict=True)], [0, 1] * 6)
    on_gpu, on_cpu = clone(head), clone(head).set_params(odf__backend="cpu")
    assert_fed_the_same(fed_to(on_gpu, to_gpu(X)), fed_to(on_cpu, X))
    assert_allclose(shares(on_cpu, to_gpu(X[:2])), shares(on_cpu, X[:2]), atol=1e-4)


def test_the_network_takes_cupys_own_memory(monkeypatch):
    made, batch = [], _batches.Inputs.batch
    monkeypatch.setattr(
        _batches.Inputs, "batch", lambda *args: made.append(batch(*args)) or made[-1]
    )
    fed = fed_to(moved_to("cupy", CLASSIFIERS[1]), CLOUDS, device=DEVICE)
    assert [points.data_ptr() for points in fed] == [own["points"].data.ptr for own in made]


@on_emulator
@pytest.mark.parametrize("inside", [False, True], ids=["pipeline", "features"])
def test_features_are_never_read_back(inside):
    def downloaded(k):
        elm, before = ELMDistanceFieldEmbedder(k=k, m=8), memory.downloaded
        head = PointMLPClassifier(features=elm if inside else None, normals=False, **QUICK)
        model = head if inside else make_pipeline(elm, head)
        model.fit(to_gpu(CLOUDS), [0, 1] * 6).predict(to_gpu(CLOUDS))
        return memory.downloaded - before

    # Only each column's mean and spread.
    assert downloaded(40) - downloaded(20) == 20 * 2 * 8


@on_emulator
def test_prediction_describes_many_clouds_in_a_launch():
    head = fitted(moved_to("cupy", CLASSIFIERS[0]), max_epochs=1, n_votes=2)
    launches.clear()
    head.predict(CLOUDS)
    assert launches["distance_field"] == 1


@pytest.mark.parametrize("head", [CLASSIFIERS[0], SEGMENTERS[0]], ids=name_of)
def test_labels_may_be_on_the_gpu_too(head):
    head, X = moved_to("cupy", head).set_params(max_epochs=1), to_gpu(CLOUDS)
    y = np.arange(12) % 2 if is_classifier(head) else list(targets(head))
    expected = head.fit(X, y).score(X, y)
    tensors = cuda_tensor(y) if is_classifier(head) else list(map(cuda_tensor, y))
    assert head.fit(X, to_gpu(y)).score(X, tensors) == expected


def test_the_cache_leaves_room_on_the_gpu(monkeypatch):
    sizes, store = [], _head.Store
    monkeypatch.setattr(_head, "Store", lambda n_bytes: sizes.append(n_bytes) or store(n_bytes))
    with free_gpu_memory(2e7):
        fitted(moved_to("cupy", CLASSIFIERS[0]), max_epochs=1)
    assert 1e6 < sizes[0] < 1e7
