"""Where the tests run: on the CPU, as CUDA source emulated on the CPU, and on a real GPU."""

from importlib.util import find_spec

import pytest
from sklearn.base import clone

from skpointfeat import PointPooling

HAS_CUPY = find_spec("cupy") is not None


def has_gpu():
    if not HAS_CUPY:
        return False
    import cupy

    return cupy.is_available()


HAS_GPU = has_gpu()
needs_cupy = pytest.mark.skipif(not HAS_CUPY, reason="needs the cuda12 or cuda13 extra")
needs_gpu = pytest.mark.skipif(not HAS_GPU, reason="needs CuPy and an NVIDIA GPU")
ON_CUPY = ["emulated", pytest.param("gpu", marks=[pytest.mark.gpu, needs_gpu])]

#: Marks for tests whose estimators take the backend that is under test, unless told otherwise.
on_every_backend = pytest.mark.on_backends("cpu", *ON_CUPY)
on_cupy = pytest.mark.on_backends(*ON_CUPY)
on_cpu = pytest.mark.on_backends("cpu")
on_emulator = pytest.mark.on_backends("emulated")


def backend_names(estimator):
    return [name for name in estimator.get_params() if name.split("__")[-1] == "backend"]


def moved_to(backend, estimator):
    """A clone whose steps all run on ``backend``."""
    return clone(estimator).set_params(**dict.fromkeys(backend_names(estimator), backend))


def as_tested(estimator):
    """A clone on the backend under test, of an estimator that was made before the test."""
    backend = PointPooling().backend
    if backend != "cpu" and not backend_names(estimator):
        pytest.skip("runs only on the CPU")
    return moved_to(backend, estimator)
