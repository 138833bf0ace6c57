"""LAS and LAZ."""

from pathlib import Path
from typing import Any

import numpy as np

from .._extras import import_extra
from ._contents import Contents, FileFault, reading, require_all
from ._fields import COLOR, XYZ, plain
from ._rows import refuse_more_bytes

_TRUSTED_COUNT = 1_000_000
_RAW_XYZ = ("X", "Y", "Z")
# The format's limits: 32 bytes for a name, and 192 for each field in a record of 65,535.
_LONGEST_NAME = 32
_MOST_EXTRA_FIELDS = 341


def _check_size(path: Path, header: Any) -> None:
    """Refuse a file with fewer or more points than its count, which laspy would overlook."""
    size, end, step = path.stat().st_size, header.start_of_first_evlr, header.point_format.size
    with path.open("rb") as file:
        if not header.are_points_compressed:
            start = header.offset_to_point_data
            require_all(max(size - start, 0) // step, header.point_count, "points")
            spare = (end or size) - file.seek(start + header.point_count * step)
            if spare > 0 and spare % step == 0 and not header.point_format.has_waveform_packet:
                refuse_more_bytes(file.read(step))
        for _ in range(header.number_of_evlrs):
            # Each extended record has a 60-byte head, with the length of the rest at byte 20.
            file.seek(end + 20)
            end += 60 + int.from_bytes(file.read(8), "little")
            require_all(size, end, "bytes")


def _load(path: Path) -> Any:
    with import_extra("laspy", "io").open(path, read_evlrs=False) as reader:
        _check_size(path, reader.header)
        reader.read_evlrs()
        if reader.header.point_count > _TRUSTED_COUNT:
            # Fail on a compressed file's false count before memory is set aside for it.
            reader.seek(reader.header.point_count - 1)
            reader.read_points(1)
            reader.seek(0)
        return reader.read()


def read_las(path: Path) -> Contents:
    """Read a LAS or LAZ file. Its fields are views, decoded only when they are used."""
    las = _load(path)
    names = [name for name in las.point_format.dimension_names if name not in _RAW_XYZ]
    return Contents({name: las[name] for name in [*XYZ, *names]})


def _new(fields: dict[str, Any]) -> Any:
    """Make points with the finest decimal step that their extent allows in 32 bits."""
    laspy = import_extra("laspy", "io")
    header = laspy.LasHeader(version="1.4", point_format=7 if fields.keys() >= set(COLOR) else 6)
    header.global_encoding.wkt = True
    bounds = np.array([[fields[axis].min(), fields[axis].max()] for axis in XYZ], np.float64)
    header.offsets = bounds.mean(axis=1).round()
    reach = abs(bounds - header.offsets[:, None]).max(axis=1)
    header.scales = 10.0 ** np.ceil(np.log10(np.maximum(reach, 1e-3) / 2e9))
    las = laspy.LasData(header)
    las.x, las.y, las.z = (fields[axis].astype(np.float64) for axis in XYZ)
    las.return_number[:] = las.number_of_returns[:] = 1
    return las


def _copy_of(source: Path, fields: dict[str, Any]) -> Any:
    """Load a file, making sure that the cloud is its points."""
    with reading(source):
        las = _load(source)
    cure = "Pass all its points, in order and unmoved, as read_cloud(source) gives them."
    if len(las) != len(fields["x"]):
        raise FileFault(
            f"the cloud has {len(fields['x']):,} points, but {source} has {len(las):,}. {cure}"
        )
    for axis, step in zip(XYZ, las.header.scales, strict=True):
        if (gap := abs(np.asarray(las[axis]) - fields[axis]).max()) > step / 2:
            raise FileFault(f"the cloud's {axis} is up to {gap:g} from that of {source}. {cure}")
    # A cloud-optimised file's index lists byte positions, which no longer hold.
    for records in (las.header.vlrs, las.evlrs or []):
        records[:] = [record for record in records if record.user_id != "copc"]
    return las


def _store(las: Any, name: str, values: Any) -> None:
    """Fill a field, refusing values that it would change."""
    field = las.point_format.dimension_by_name(name)
    if field.min <= values.min() and values.max() <= field.max:
        las[name] = values.astype(field.dtype or np.uint8) if field.scales is None else values
    elif values.dtype == field.dtype:
        las[name] = values
    if not np.array_equal(las[name], values, equal_nan=True):
        raise FileFault(
            f"its field {name!r} holds {field.num_bits}-bit numbers from {field.min:g} to "
            f"{field.max:g}, and would change these values, which run from {values.min():g} to "
            f"{values.max():g}. Write them under a new name."
        )


def write_las(path: Path, fields: dict[str, Any], source: Path | None) -> None:
    """Write fields to a new LAS or LAZ file, or to a copy of ``source``."""
    laspy = import_extra("laspy", "io")
    las = _new(fields) if source is None else _copy_of(source, fields)
    held = [name for name in las.point_format.dimension_names if name not in _RAW_XYZ]
    # "Classification" must fill the field that reading that name would find, not add a twin.
    own = {plain(name): name for name in held}
    given = {name: values for name, values in fields.items() if name not in XYZ}
    fields = {n if n in held else own.get(plain(n), n): values for n, values in given.items()}
    if len(fields) < len(given):
        raise FileFault("two names mean the same field. Change names or label_name.")
    new = [name for name in fields if name not in held]
    if len(new) + len(list(las.point_format.extra_dimensions)) > _MOST_EXTRA_FIELDS:
        raise FileFault(f"LAS holds at most {_MOST_EXTRA_FIELDS} extra fields. Use PLY.")
    if long := [name for name in new if len(name) > _LONGEST_NAME]:
        raise FileFault(f"LAS names have at most {_LONGEST_NAME} characters. Shorten {long}.")
    if reserved := [name for name in new if hasattr(las, name)]:
        raise FileFault(f"the names {reserved} are reserved in LAS. Choose others.")
    if las.header.version == "1.0":
        # laspy cannot write 1.0, whose layout 1.1 shares.
        las.header.version = laspy.header.Version(1, 1)
    if new:
        las.add_extra_dims([laspy.ExtraBytesParams(name, fields[name].dtype) for name in new])
    for name, values in fields.items():
        _store(las, name, values)
    # Lenient encoding lets a source's header keep its accents, byte for byte.
    with laspy.open(path, "w", header=las.header, encoding_errors="ignore") as writer:
        writer.write_points(las.points)
        if las.evlrs:
            writer.write_evlrs(las.evlrs)
