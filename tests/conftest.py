import os
import shutil
import sys

import emulator
import pytest
import torch
from emulator.kernels import COMPILER
from joblib import parallel_config

import skpointfeat

WITH_BACKEND = [
    skpointfeat.CanonicalPoseAligner,
    skpointfeat.ConeODFTransformer,
    skpointfeat.ELMDistanceFieldEmbedder,
    skpointfeat.PointCloudClassifier,
    skpointfeat.PointPooling,
]

# The other cores have tests of their own.
torch.set_num_threads(1)
# The same for the BLAS of every process started from here, whose idle threads would spin.
os.environ["OMP_NUM_THREADS"] = "1"
os.environ["MPLBACKEND"] = "agg"


def pytest_generate_tests(metafunc):
    if mark := metafunc.definition.get_closest_marker("on_backends"):
        metafunc.parametrize("backend", mark.args, indirect=True)


@pytest.fixture(autouse=True)
def backend(request, monkeypatch):
    """The ``backend`` under test, which is made every estimator's default."""
    place = getattr(request, "param", "cpu")
    if place == "cpu":
        yield "cpu"
        return
    for kind in WITH_BACKEND:
        monkeypatch.setitem(kind.__init__.__kwdefaults__, "backend", "cupy")
    if place == "gpu":
        yield "cupy"
        return
    if sys.platform != "linux" or shutil.which(COMPILER[0]) is None:
        pytest.skip("needs a C++ compiler, on Linux")
    monkeypatch.setitem(sys.modules, "cupy", emulator)
    # Worker processes would import the real CuPy.
    with parallel_config(backend="threading"):
        yield "cupy"
