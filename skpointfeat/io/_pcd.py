"""PCD, the Point Cloud Library's format."""

import io
import struct
from pathlib import Path
from typing import Any

import numpy as np

from .._extras import import_extra
from ._contents import Contents, FileFault, require_all
from ._fields import COLOR, are_whole
from ._rows import filled, refuse_cut_number, refuse_more, refuse_more_bytes, table


def _unpacked(rgb: Any, declared: np.dtype) -> dict[str, Any]:
    """Split a colour whose three bytes are stored in one integer or one float."""
    # In text, some programs declare a float but write its bits as an integer.
    is_integer = rgb.dtype != declared and are_whole(rgb)
    bits = rgb.astype(np.int64) if is_integer else rgb.astype(declared).view(np.uint32)
    return {name: (bits >> 16 - 8 * i).astype(np.uint8) for i, name in enumerate(COLOR)}


def read_pcd(path: Path) -> Contents:
    """Read a text, binary or compressed PCD file."""
    pypcd4 = import_extra("pypcd4", "io")
    with path.open("rb") as file:
        header, start = [], 0
        for line in file:
            # pypcd4 refuses old version numbers, though it reads their layout.
            if line.startswith(b"VERSION"):
                start = file.tell()
            else:
                header.append(line.decode("utf-8-sig", "replace").strip())
            if line.startswith(b"DATA"):
                break
        else:
            raise FileFault("it is truncated in its header, or is not PCD.")
        metadata = pypcd4.MetaData.parse_header(header)
        row, count = metadata.build_dtype(), metadata.points
        n_bytes = path.stat().st_size - file.tell()
        if metadata.data == "ascii":
            refuse_cut_number(path)
            with io.TextIOWrapper(file, "latin-1") as text:
                fields = dict(zip(row.names, table(filled(text), count).T, strict=True))
                refuse_more(text)
        else:
            if metadata.data != "binary":
                packed, unpacked = struct.unpack("<II", file.read(8))
                require_all(n_bytes - 8, packed, "compressed bytes")
                n_bytes = unpacked
            require_all(n_bytes // row.itemsize, count, "points")
            if metadata.data == "binary":
                file.seek(count * row.itemsize, io.SEEK_CUR)
                refuse_more_bytes(file.read(4096))
            file.seek(start)
            records = pypcd4.PointCloud.from_fileobj(file).pc_data
            fields = {name: records[name] for name in row.names}
    for name in fields.keys() & {"rgb", "rgba"}:
        fields |= _unpacked(fields[name], row[name])
    # pypcd4 gives padding a random name that begins with "#".
    return Contents({name: values for name, values in fields.items() if name[0] != "#"})
