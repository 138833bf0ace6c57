"""Where the tests run: on the CPU, as CUDA source emulated on the CPU, and on a real GPU."""

import gc
import sys
from contextlib import contextmanager
from importlib import import_module
from importlib.util import find_spec

import emulator
import pytest
import torch
from sklearn.base import clone

from skpointfeat import PointPooling

HAS_CUPY = find_spec("cupy") is not None
HAS_GPU = HAS_CUPY and import_module("cupy").is_available()
# CuPy loads some modules lazily, which would fail once the emulator stands in its place.
for name in [name for name in sys.modules if name.startswith("cupy")]:
    getattr(sys.modules[name], "__file__", None)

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


class _EmulatedCudaTensor(torch.Tensor):
    is_cuda = True


def cuda_tensor(array):
    """A tensor on the GPU under test."""
    tensor = torch.tensor(array)
    return tensor.as_subclass(_EmulatedCudaTensor) if cupy() is emulator else tensor.cuda()


def cupy():
    """CuPy, or its stand-in while that is under test."""
    return import_module("cupy")


def to_gpu(X):
    # A small array cut from a large idle block would keep all of it in the pool.
    cupy().get_default_memory_pool().free_all_blocks()
    return [cupy().asarray(c) for c in X] if isinstance(X, list) else cupy().asarray(X)


@contextmanager
def free_gpu_memory(n_bytes):
    """Leave CuPy only so much more memory."""
    gc.collect()
    pool = cupy().get_default_memory_pool()
    pool.free_all_blocks()
    pool.set_limit(size=pool.total_bytes() + int(n_bytes))
    try:
        yield
    finally:
        pool.set_limit(size=0)
