"""What the real CuPy and NVRTC can show without a device, and whether the emulator can fail."""

import re
import sys

import emulator
import numpy as np
import pytest
from backends import HAS_GPU, needs_cupy, on_emulator
from clouds import blob
from emulator import arrays
from emulator.kernels import kernel_names
from sklearn.pipeline import make_pipeline

from skpointfeat import (
    CanonicalPoseAligner,
    ConeODFTransformer,
    ELMDistanceFieldEmbedder,
    PointCloudClassifier,
    PointCloudSegmenter,
    PointPooling,
)
from skpointfeat._kernels.cuda.runtime import OPTIONS
from skpointfeat._kernels.cuda.source import cuda_source
from skpointfeat.nn import ODFNetClassifier, PointMLPClassifier

ELM = ELMDistanceFieldEmbedder(backend="cupy")
ASKING_FOR_A_GPU = pytest.mark.parametrize(
    "estimator",
    [
        ELM,
        CanonicalPoseAligner(backend="cupy"),
        ConeODFTransformer(backend="cupy"),
        PointPooling(backend="cupy"),
        PointPooling(features=make_pipeline(ELM)),
        PointCloudClassifier(backend="cupy"),
        PointCloudSegmenter(features=ELM),
        PointMLPClassifier(features=ELM),
        ODFNetClassifier(odf=ConeODFTransformer(backend="cupy")),
    ],
    ids=lambda estimator: type(estimator).__name__,
)


def fit(estimator):
    per_point = isinstance(estimator, PointCloudSegmenter)
    estimator.fit([blob(), blob()], [np.arange(300) % 2] * 2 if per_point else [0, 1])


@needs_cupy
@pytest.mark.parametrize("architecture", ["sm_80", "sm_90"])
def test_nvrtc_compiles_every_kernel(architecture):
    from cupy.cuda import nvrtc

    program = nvrtc.createProgram(cuda_source(), "kernels.cu", [], [])
    # CuPy adds -ftz itself.
    options = [*OPTIONS, "-ftz=true", f"-arch={architecture}", "--ptxas-options=-v"]
    try:
        nvrtc.compileProgram(program, options)
    finally:
        print(log := nvrtc.getProgramLog(program))
    compiled = re.findall(rf"entry function '(\w+)' for '{architecture}'", log)
    assert sorted(compiled) == sorted(kernel_names(cuda_source()))
    assert "warning" not in log
    assert set(re.findall(r"(\d+) bytes spill", log)) == {"0"}
    assert nvrtc.getCUBIN(program).startswith(b"\x7fELF")


@needs_cupy
def test_the_emulator_offers_nothing_that_cupy_lacks():
    import cupy

    assert {*emulator.__all__, *arrays.FUNCTIONS} <= set(dir(cupy))
    assert {*arrays.ATTRIBUTES, *arrays.METHODS, "get", "data", "device"} <= set(dir(cupy.ndarray))
    assert set(vars(emulator.get_default_memory_pool())) <= set(dir(cupy.cuda.MemoryPool))
    assert set(vars(emulator.cuda.Device())) <= set(dir(cupy.cuda.Device))
    assert set(vars(emulator.cuda.runtime)) <= set(dir(cupy.cuda.runtime))


@ASKING_FOR_A_GPU
def test_without_cupy_the_error_says_what_to_install(estimator, monkeypatch):
    monkeypatch.setitem(sys.modules, "cupy", None)
    with pytest.raises(ImportError, match=r"skpointfeat\[cuda12\].*skpointfeat\[cuda13\]"):
        fit(estimator)


@needs_cupy
@pytest.mark.skipif(HAS_GPU, reason="needs a machine without a GPU")
@ASKING_FOR_A_GPU
def test_without_a_device_the_error_says_so(estimator):
    with pytest.raises(RuntimeError, match=r"needs an NVIDIA GPU.*backend='cpu'"):
        fit(estimator)


@on_emulator
def test_the_emulator_catches_faults():
    code = """
#define KERNEL extern "C" void
KERNEL no_barrier(int* out) {
    __shared__ int value;
    if (threadIdx.x == 0) value = blockIdx.x + 1;
    if (threadIdx.x == 1) out[blockIdx.x] = value;
}
KERNEL some_wait(int*) { if (threadIdx.x) __syncthreads(); }
"""
    kernel, out = emulator.RawModule(code=code).get_function, emulator.zeros(2, np.int32)
    kernel("no_barrier")((2,), (2,), (out,))
    assert out.get().tolist() != [1, 2]
    with pytest.raises(AssertionError, match="same barrier"):
        kernel("some_wait")((1,), (2,), (out,))
    for wrong in (out.get(), out.astype(np.int64), emulator.zeros(4, np.int32)[::2], 3):
        with pytest.raises(AssertionError):
            kernel("no_barrier")((2,), (2,), (wrong,))
    with pytest.raises(TypeError):
        out + out.get()
