"""joblib's Dask backend, on a real cluster of two worker processes."""

import os
import signal
from functools import partial

import numpy as np
import pytest
from clouds import street
from dask.sizeof import sizeof
from distributed import Client, LocalCluster
from joblib import parallel_config
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone
from sklearn.linear_model import RidgeClassifier
from sklearn.model_selection import GridSearchCV, StratifiedKFold
from sklearn.utils import Bunch

from skpointfeat import CovarianceFeatures, PointCloudClassifier, PointCloudSegmenter, PointPooling
from skpointfeat.datasets import LazyClouds, load_folder, make_shapes
from skpointfeat.io import write_cloud

ARRAY, LABELS = make_shapes(300, 48, classes=["cup", "table"])


@pytest.fixture(scope="module")
def cluster():
    options = {"host": "127.0.0.1", "dashboard_address": None, "silence_logs": 50}
    with (
        LocalCluster(n_workers=2, threads_per_worker=1, **options) as local,
        Client(local) as client,
    ):
        yield client


@pytest.fixture
def on_cluster(cluster):
    cluster.wait_for_workers(2, timeout=60)
    return partial(parallel_config, backend="dask")


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    folder = tmp_path_factory.mktemp("shapes")
    for index, (cloud, label) in enumerate(zip(ARRAY, LABELS, strict=True)):
        (folder / str(label)).mkdir(exist_ok=True)
        write_cloud(folder / str(label) / f"{index}.ply", cloud)
    return load_folder(folder, return_X_y=True)


def watched(clouds, folder, fatal=None):
    """Note which process reads each cloud. The first worker to read ``fatal`` is killed."""
    read, client = clouds.read, os.getpid()

    def read_and_note(source):
        with open(folder / f"{os.getpid()}.reads", "a") as notes:
            notes.write(f"{source}\n")
        if source == fatal and os.getpid() != client:
            try:
                (folder / "killed").touch(exist_ok=False)
                os.kill(os.getpid(), signal.SIGKILL)
            except FileExistsError:
                pass
        return read(source)

    return LazyClouds(read_and_note, clouds.sources)


def reads_by_process(folder):
    return {int(notes.stem): notes.read_text().splitlines() for notes in folder.glob("*.reads")}


def test_workers_read_their_own_files(on_cluster, files, tmp_path, capsys):
    clouds = files[0]
    pool = PointPooling(features=CovarianceFeatures()).fit(clouds)
    expected = pool.transform(clouds)
    with on_cluster():
        found = pool.set_params(verbose=True).transform(watched(clouds, tmp_path))
    assert_array_equal(found, expected)
    reads = reads_by_process(tmp_path)
    assert len(reads) == 2
    assert os.getpid() not in reads
    assert sum(map(len, reads.values())) == len(clouds)
    assert "300/300" in capsys.readouterr().err


def test_one_job_stays_here(on_cluster, files, tmp_path):
    with on_cluster():
        PointPooling(n_jobs=1).fit_transform(watched(files[0], tmp_path))
    assert list(reads_by_process(tmp_path)) == [os.getpid()]


@pytest.mark.parametrize("X", [ARRAY, list(ARRAY), ARRAY[:, :5]], ids=["array", "list", "tiny"])
def test_batches_in_memory(on_cluster, X):
    expected = CovarianceFeatures().fit_transform(X)
    with on_cluster():
        found = CovarianceFeatures().fit_transform(X)
    assert type(found) is type(expected)
    assert_array_equal(found, expected)


def test_the_segmenter(on_cluster, tmp_path):
    scans, labels = zip(*(street(1000, seed) for seed in range(3)), strict=True)
    model = PointCloudSegmenter(estimator=RidgeClassifier())
    expected = clone(model).fit(scans, labels).predict(scans)
    clouds = watched(LazyClouds(scans.__getitem__, range(3)), tmp_path)
    with on_cluster():
        assert_array_equal(model.fit(clouds, labels).predict(clouds), expected)
    reads = reads_by_process(tmp_path)
    # Here, only the sample that features are fitted on. There, three passes and the prediction.
    assert len(reads.pop(os.getpid())) == 3
    assert sum(map(len, reads.values())) == 12


def test_a_workers_error_names_the_cloud(on_cluster):
    spoiled = [*ARRAY[:271], ARRAY[0] * np.nan, *ARRAY[272:]]
    pool = PointPooling().fit(ARRAY)
    with on_cluster(), pytest.raises(ValueError, match=r"^Cloud 271 \(271\) has NaN"):
        pool.transform(LazyClouds(spoiled.__getitem__, range(300)))


def test_a_fit_outlives_a_killed_worker(on_cluster, files, tmp_path):
    clouds, labels = files
    expected = PointCloudClassifier().fit(clouds, labels).decision_function(ARRAY)
    with on_cluster():
        model = PointCloudClassifier().fit(watched(clouds, tmp_path, clouds.sources[170]), labels)
    assert (tmp_path / "killed").exists()
    assert_array_equal(model.decision_function(ARRAY), expected)


@pytest.mark.parametrize("n_clouds", [20, 300])
def test_a_grid_search_outlives_a_killed_worker(on_cluster, files, tmp_path, monkeypatch, n_clouds):
    clouds, labels = (part[:: 300 // n_clouds] for part in files)
    # As the manual says: joblib keeps an argument of over 1 kB on one worker, but not a list.
    sizeof.register(Bunch, lambda bunch: 0)
    scattered, scatter = [], Client.scatter

    def note_and_scatter(client, data, **options):
        scattered.append(data)
        return scatter(client, data, **options)

    monkeypatch.setattr(Client, "scatter", note_and_scatter)
    folds = 2
    if n_clouds > 100:
        folds = [(a.tolist(), b.tolist()) for a, b in StratifiedKFold(2).split(clouds, labels)]
        labels = list(labels)
    model = PointCloudClassifier(estimator=RidgeClassifier())
    grid = {"n_points": [4, 48]}
    search = GridSearchCV(model, grid, cv=folds, refit=False, error_score="raise")
    expected = clone(search).fit(clouds, labels).cv_results_["mean_test_score"]
    with on_cluster():
        search.fit(watched(clouds, tmp_path, clouds.sources[n_clouds // 2]), labels)
    # Whether the worker that holds such an argument is the one to die is down to chance.
    assert not scattered
    assert (tmp_path / "killed").exists()
    assert os.getpid() not in reads_by_process(tmp_path)
    assert_allclose(search.cv_results_["mean_test_score"], expected)
