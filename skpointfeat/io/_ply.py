"""PLY. NumPy reads the rows: trimesh refuses mixed polygons and rounds text to float32."""

import io
from collections.abc import Callable, Iterator
from functools import cache
from pathlib import Path
from typing import Any, BinaryIO, NamedTuple

import numpy as np

from .._typing import Integers
from ._contents import Contents, FileFault, Polygons, require_all
from ._rows import filled, ragged, refuse_cut_number, refuse_more, refuse_more_bytes, runs, table

_TYPES = {
    "char": "i1",
    "uchar": "u1",
    "short": "i2",
    "ushort": "u2",
    "int": "i4",
    "uint": "u4",
    "float": "f4",
    "double": "f8",
}
_BYTE_ORDERS: dict[str, Any] = {"ascii": "=", "binary_little_endian": "<", "binary_big_endian": ">"}


class _Property(NamedTuple):
    name: str
    dtype: np.dtype
    #: The type of a list's length. None for a lone value.
    counter: np.dtype | None = None


class _Element(NamedTuple):
    name: str
    length: int
    properties: list[_Property]


def _header(file: BinaryIO) -> tuple[bool, list[_Element]]:
    if file.readline(16).decode("utf-8-sig").strip().lower() != "ply":
        raise FileFault("it does not begin with 'ply'.")
    elements: list[_Element] = []
    for line in file:
        match line.decode(errors="replace").split():
            case ["format", form, _]:
                order = _BYTE_ORDERS[form]
            case ["element", name, length]:
                elements.append(_Element(name, int(length), []))
            case ["property", *words, name]:
                words = [_TYPES.get(word, word) for word in reversed(words) if word != "list"]
                types = [np.dtype(word).newbyteorder(order) for word in words]
                elements[-1].properties.append(_Property(name, *types))
            case ["end_header"]:
                return form == "ascii", [element for element in elements if element.length]
    raise FileFault("it is truncated in its header.")


class _Rows(NamedTuple):
    """Rows that hold lists, in a run of bytes or of parsed numbers."""

    properties: list[_Property]
    #: Gives an array whose item i is the value of some type at position i.
    view: Callable[[np.dtype], Any]
    #: Gives the number of positions that a value of some type takes.
    width: Callable[[np.dtype], int]

    def walk(self, at: Any) -> tuple[list[Any], Any]:
        """Give the place and length of each property of the rows ``at``, and the rows' ends."""
        places = []
        for _, dtype, counter in self.properties:
            size = 1
            if counter is not None:
                counts = self.view(counter)
                size = counts[np.minimum(at, len(counts) - 1)].astype(np.intp)
                at = at + self.width(counter)
            places.append((at, size))
            at = at + size * self.width(dtype)
        return places, at

    def bounds(self, count: int, size: int) -> Integers:
        """Give the starts of ``count`` rows and the last one's end, as far as ``size`` goes."""
        step = max(int(self.walk(0)[1]), 1)
        even = np.arange(min(count, size // step) + 1) * step
        if len(even) > count and (self.walk(even[:-1])[1] == even[1:]).all():
            return even
        # Where polygons differ in size, each row's place depends on the one before.
        bounds, at, base, ends = [0], 0, 0, memoryview(b"")
        while len(bounds) <= count and 0 <= at < size:
            if not 0 <= at - base < len(ends):
                base, ends = at, memoryview(self.walk(np.arange(at, min(at + 2**16, size)))[1])
            bounds.append(at := ends[at - base])
        return np.array(bounds[: len(bounds) - (at > size)])

    def fields(self, starts: Integers) -> dict[str, Any]:
        """Read the lone values and the list of vertices."""
        fields: dict[str, Any] = {}
        places = self.walk(starts)[0]
        for (name, dtype, counter), (at, size) in zip(self.properties, places, strict=True):
            if counter is None:
                fields[name] = self.view(dtype)[at]
            elif name in ("vertex_indices", "vertex_index"):
                corners = self.view(dtype)[runs(at, size, self.width(dtype))]
                fields["vertex_indices"] = Polygons(corners, size)
        return fields


def _text_element(lines: Iterator[str], element: _Element) -> dict[str, Any]:
    _, length, properties = element
    if all(each.counter is None for each in properties):
        columns = table(lines, length).T
        return {
            name: column.astype(dtype) if dtype == np.uint8 and column.max() < 256 else column
            for (name, dtype, _), column in zip(properties, columns, strict=True)
        }
    values, starts, ends = ragged(lines, length)
    rows = _Rows(properties, lambda _: values, lambda _: 1)
    require_all((rows.walk(starts)[1] <= ends).sum(), length, "faces")
    return rows.fields(starts)


def _binary_element(data: Any, element: _Element) -> tuple[dict[str, Any], int]:
    """Read an element from the start of ``data``, and count its bytes."""
    _, length, properties = element
    if all(each.counter is None for each in properties):
        row = np.dtype([each[:2] for each in properties])
        require_all(len(data) // row.itemsize, length, f"{element.name} rows")
        records = np.frombuffer(data, row, length)
        return {each.name: records[each.name] for each in properties}, records.nbytes

    @cache
    def view(dtype: np.dtype) -> Any:
        return np.ndarray(len(data) - dtype.itemsize + 1, dtype, data, strides=(1,))

    rows = _Rows(properties, view, lambda dtype: dtype.itemsize)
    bounds = rows.bounds(length, len(data))
    require_all(len(bounds) - 1, length, "faces")
    return rows.fields(bounds[:-1]), bounds[-1]


def read_ply(path: Path) -> Contents:
    """Read a text or binary PLY file."""
    found = {}
    with path.open("rb") as file:
        is_text, elements = _header(file)
        if is_text:
            refuse_cut_number(path)
            with io.TextIOWrapper(file, "latin-1") as text:
                found = {each.name: _text_element(filled(text), each) for each in elements}
                refuse_more(text)
        else:
            data = np.fromfile(file, np.uint8)
            for element in elements:
                found[element.name], n_bytes = _binary_element(data, element)
                data = data[n_bytes:]
            refuse_more_bytes(data[:4096].tobytes())
    if "vertex" not in found:
        raise FileFault("it holds no points.")
    faces = found.get("face", {})
    return Contents(found["vertex"], faces.pop("vertex_indices", None), faces)


def write_ply(path: Path, fields: dict[str, Any]) -> None:
    """Write fields as the vertices of a binary PLY file."""
    type_names = {code: name for name, code in _TYPES.items()}
    header = ["ply", "format binary_little_endian 1.0", f"element vertex {len(fields['x'])}"]
    for name, values in fields.items():
        header.append(f"property {type_names[values.dtype.str[1:]]} {name}")
    row = [(name, values.dtype.newbyteorder("<")) for name, values in fields.items()]
    with path.open("wb") as file:
        file.write("\n".join([*header, "end_header\n"]).encode())
        np.rec.fromarrays(list(fields.values()), row).tofile(file)
