"""CuPy's RawModule, compiled as C++ for the CPU. It refuses what CUDA would misread."""

import ctypes
import math
import os
import re
import shlex
import subprocess
import tempfile
import threading
from collections import Counter
from pathlib import Path

import numpy as np

from .arrays import ndarray

COMPILER = shlex.split(os.environ.get("CXX", "c++"))
#: For each kernel, its launches and the leaves that its searches have opened.
launches, leaves_opened = Counter(), Counter()
#: The threads that have launched kernels.
launchers = set()


def kernel_names(code):
    return re.findall(r"^KERNEL (\w+)", code, re.MULTILINE)


class RawModule:
    def __init__(self, *, code, options=()):
        exports = [f"EXPORT({name})" for name in kernel_names(code)]
        source = "\n".join([Path(__file__).with_name("shim.hpp").read_text(), code, *exports])
        with tempfile.TemporaryDirectory() as folder:
            target = str(Path(folder) / "kernels.so")
            # The CPU's own instructions, so that products and sums fuse as on a GPU.
            flags = ["-O2", "-march=native", "-fno-strict-aliasing", "-shared", "-fPIC", *options]
            command = [*COMPILER, *flags, "-x", "c++", "-", "-o", target]
            subprocess.run(command, input=source.encode(), check=True)
            # It keeps the GIL, so that launches from several threads take turns.
            self._library = ctypes.PyDLL(target)

    def get_function(self, name):
        run, signature = self._library[f"run_{name}"], self._library[f"signature_of_{name}"]
        run.restype, signature.restype = ctypes.c_bool, ctypes.c_char_p
        codes = signature().decode().split()
        leaves = ctypes.c_longlong.in_dll(self._library, "leaves_opened")

        def kernel(grid, block, args):
            (threads,), (x, y, z) = block, (*grid, 1, 1)[:3]
            assert 0 < x < 2**31 and 0 < y < 2**16 and 0 < z < 2**16 and 0 < threads <= 1024
            values = [_passed(value, code) for value, code in zip(args, codes, strict=True)]
            pointers = (ctypes.c_void_p * len(values))(*map(ctypes.addressof, values))
            launches[name] += 1
            launchers.add(threading.current_thread())
            leaves.value = 0
            met = run((ctypes.c_uint * 4)(x, y, z, threads), pointers)
            leaves_opened[name] += leaves.value
            assert met, f"the threads of {name} did not all reach the same barrier"

        return kernel


def _passed(value, code):
    code, alignment = code.split("/")
    if code == "i8":
        assert type(value) in (int, np.int64), f"{value!r} passed for a Long"
        return ctypes.c_int64(value)
    if code == "f8":
        assert type(value) in (float, np.float64), f"{value!r} passed for a double"
        return ctypes.c_double(value)
    assert code[0] == "*" and isinstance(value, ndarray), f"{type(value)} passed for {code}"
    assert value.flags.c_contiguous and value.data.ptr % int(alignment) == 0
    if code[1] == "V":
        rows = [value.itemsize * math.prod(value.shape[at:]) for at in range(1, value.ndim)]
        assert int(code[2:]) in rows, f"rows of {rows} bytes passed for {code}"
    else:
        assert value.dtype == code[1:], f"{value.dtype} passed for {code}"
    return ctypes.c_void_p(value.data.ptr)
