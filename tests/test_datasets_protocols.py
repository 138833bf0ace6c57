import re
from importlib import import_module
from pathlib import Path
from types import SimpleNamespace

import lookalikes
import numpy as np
import pytest
from lookalikes import tarred, write, zipped

ARCHIVES = {
    "modelnet10": lambda: zipped(lookalikes.modelnet()),
    "shapenetpart": lambda: zipped(lookalikes.shapenet_part()),
    "sydney": lambda: tarred(lookalikes.sydney()),
}
FOLDERS = {
    "pointnet-hdf5": lookalikes.pointnet_modelnet,
    "scanobjectnn": lookalikes.scanobjectnn,
    **dict.fromkeys(["s3dis", "s3dis-area5"], lambda folder: write(folder, lookalikes.s3dis())),
}


@pytest.fixture
def protocols(monkeypatch):
    monkeypatch.syspath_prepend(Path(__file__).parents[1] / "benchmarks")
    return import_module("protocols")


@pytest.fixture
def run(protocols, tmp_path, monkeypatch, capsys):
    monkeypatch.setenv("SKPOINTFEAT_DATA", str(tmp_path / "home"))

    def run(model, task):
        data = tmp_path / "data"
        data.write_bytes(ARCHIVES[task]()) if task in ARCHIVES else FOLDERS[task](data)
        protocols.main([model, task, str(data), "--no-verify", "--epochs", "1"])
        return capsys.readouterr().out.splitlines()

    return run


@pytest.mark.parametrize(
    ("model", "task", "pattern"),
    [
        ("baseline", "modelnet10", "modelnet10: accuracy 100.00%"),
        ("baseline", "sydney", "sydney: weighted F1 100.00%.*fold 3"),
        ("baseline", "pointnet-hdf5", "pointnet-hdf5: accuracy"),
        ("baseline", "scanobjectnn", "OBJ_ONLY: accuracy.*PB_T50_RS: accuracy"),
        ("baseline", "s3dis-area5", "Area 5: accuracy"),
        ("mlp", "shapenetpart", "shapenetpart: instance mIoU.*class mIoU"),
    ],
)
def test_protocols_run(run, model, task, pattern):
    assert re.match(pattern, " ".join(run(model, task)))


def test_six_folds_hold_out_each_area_and_pool_their_points(run, protocols, monkeypatch):
    folds = []

    def areas(clouds):
        # A look-alike's blue is the number of its area.
        return [round(255 * cloud[0, 5]) for cloud in clouds]

    def fit(clouds, _):
        def predict(new):
            folds.append((areas(clouds), areas(new)))
            return [np.repeat([1, 12, 2] if areas(new) == [1] else [1, 1, 1], 40)]

        return SimpleNamespace(predict=predict)

    monkeypatch.setattr(protocols, "build", lambda *_, **__: SimpleNamespace(fit=fit))
    # The IoUs are 6/16, 1/6 and 1/6. The mean of the folds' scores would be 25.93%.
    assert run("mlp", "s3dis")[-1] == "6-fold: accuracy 44.44%, mIoU 23.61%"
    assert folds == [(sorted({*range(1, 7)} - {n}), [n]) for n in range(1, 7)]
