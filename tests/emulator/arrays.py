"""CuPy's array, in main memory. Like CuPy's, it never mixes with NumPy's or turns into one."""

import weakref
from types import SimpleNamespace

import numpy as np
from numpy.lib.mixins import NDArrayOperatorsMixin

#: All that the package may ask of CuPy's arrays beyond indexing and arithmetic.
ATTRIBUTES = {"dtype", "flags", "itemsize", "nbytes", "ndim", "shape", "strides"}
METHODS = {"argsort", "astype", "clip", "copy", "max", "mean", "min", "reshape", "std", "take"}
FUNCTIONS = {"concatenate", "hstack", "ndim", "shape", "stack", "vstack", "where"}


class Memory:
    """A device's memory, and a count of the bytes that are read back from it."""

    size = 2**33

    def __init__(self):
        self.used = self.limit = self.downloaded = 0
        self._blocks = set()

    def claim(self, array):
        while isinstance(array.base, np.ndarray):
            array = array.base
        if array.base is not None or id(array) in self._blocks:
            return
        if self.used + array.nbytes > (self.limit or self.size):
            raise MemoryError(f"Out of device memory, allocating {array.nbytes:,} bytes")
        self._blocks.add(id(array))
        self.used += array.nbytes
        weakref.finalize(array, self._release, id(array), array.nbytes)

    def _release(self, block, n_bytes):
        self._blocks.remove(block)
        self.used -= n_bytes


memory = Memory()


def _inside(value, host_allowed=False):
    if isinstance(value, list | tuple):
        return type(value)(_inside(item, host_allowed) for item in value)
    if isinstance(value, np.ndarray) and not host_allowed:
        raise TypeError("Unsupported type <class 'numpy.ndarray'>")
    return value._values if isinstance(value, ndarray) else value


def _outside(value):
    return ndarray(np.asarray(value)) if isinstance(value, np.ndarray | np.generic) else value


def _forward(function, args, kwargs, host_allowed=False):
    options = {name: _inside(value) for name, value in kwargs.items()}
    return _outside(function(*_inside(args, host_allowed), **options))


class ndarray(NDArrayOperatorsMixin):
    device = SimpleNamespace(id=0)

    def __init__(self, values):
        memory.claim(values)
        self._values = values

    def __getattr__(self, name):
        if name in ATTRIBUTES:
            return getattr(self._values, name)
        if name not in METHODS:
            raise AttributeError(name)
        method = getattr(self._values, name)
        return lambda *args, **kwargs: _forward(method, args, kwargs, host_allowed=name == "take")

    @property
    def data(self):
        return SimpleNamespace(ptr=self._values.ctypes.data)

    def view(self, dtype=None, type=None):
        return (type or self.__class__)(self._values.view(dtype or self.dtype))

    def get(self, out=None):
        memory.downloaded += self.nbytes
        if out is None:
            return self._values.copy()
        assert isinstance(out, np.ndarray) and (out.shape, out.dtype) == (self.shape, self.dtype)
        out[...] = self._values
        return out

    def __len__(self):
        return len(self._values)

    def __iter__(self):
        return (self[index] for index in range(len(self)))

    def __getitem__(self, key):
        picked = np.asarray(self._values[_inside(key, host_allowed=True)])
        # Only a view keeps a subclass.
        return (type(self) if np.may_share_memory(picked, self._values) else ndarray)(picked)

    def __setitem__(self, key, value):
        self._values[_inside(key, host_allowed=True)] = _inside(value)

    def __float__(self):
        return float(self.get())

    def __bool__(self):
        return bool(self.get())

    def __array__(self, *args, **kwargs):
        raise TypeError("Implicit conversion to a NumPy array is not allowed.")

    def __array_ufunc__(self, ufunc, method, *args, **kwargs):
        return _forward(ufunc, args, kwargs) if method == "__call__" else NotImplemented

    def __array_function__(self, function, types, args, kwargs):
        return (
            _forward(function, args, kwargs) if function.__name__ in FUNCTIONS else NotImplemented
        )

    def __dlpack__(self, **options):
        return self._values.__dlpack__(**options)

    def __dlpack_device__(self):
        return self._values.__dlpack_device__()
