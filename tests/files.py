"""Small files in each format, written without the package's own writer."""

import struct

import laspy
import numpy as np
import pypcd4

RANDOM = np.random.default_rng(0)
ORIGIN = np.array([500_000, 5_000_000, 100])
SURVEY = (ORIGIN + RANDOM.uniform(0, 10, (40, 3))).round(3)
RGB = RANDOM.integers(0, 256, (40, 3))
INTENSITY = RANDOM.integers(0, 4000, 40)
CLASSES = RANDOM.integers(0, 9, 40)
UNIT = RANDOM.normal(size=(40, 3))
UNIT = (UNIT / np.linalg.norm(UNIT, axis=1, keepdims=True)).round(6)

# A floor of area 6 that faces up, and a wall of area 2 that faces along x.
CORNERS = np.array([[0, 0, 0], [3, 0, 0], [3, 2, 0], [0, 2, 0], [0, 0, 2]]) + ORIGIN + 0.125
FACES = [[0, 1, 2, 3], [0, 3, 4]]
TRIANGLES = [[0, 1, 2], [0, 2, 3], [0, 3, 4]]
STRUCT_CODES = {"float": "f", "double": "d", "uchar": "B", "ushort": "H", "int": "i"}
SCAN = [
    *(("double", name, values) for name, values in zip("xyz", SURVEY.T, strict=True)),
    *(("uchar", name, RGB[:, i]) for i, name in enumerate(["red", "green", "blue"])),
    ("ushort", "intensity", INTENSITY),
    ("int", "classification", CLASSES),
]


def saved(folder, name, content):
    path = folder / name
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return path


def lines(*columns, separator=" ", prefix=""):
    """Write columns, or tables of them, side by side. Floats get six decimals."""
    tables = [np.reshape(column, (len(column), -1)).tolist() for column in columns]
    rows = [[cell for part in parts for cell in part] for parts in zip(*tables, strict=True)]
    cells = [[f"{c:.6f}" if isinstance(c, float) else str(c) for c in row] for row in rows]
    return "".join(prefix + separator.join(row) + "\n" for row in cells)


def coordinates(points, kind="double"):
    return [(kind, name, values) for name, values in zip("xyz", points.T, strict=True)]


def ply(form, properties, faces=()):
    """Each face gets its number as a property called "part"."""
    kinds, names, columns = zip(*properties, strict=True)
    head = f"ply\nformat {form} 1.0\ncomment by hand\nelement vertex {len(columns[0])}\n"
    head += "".join(f"property {kind} {name}\n" for kind, name in zip(kinds, names, strict=True))
    head += f"element face {len(faces)}\nproperty list uchar int vertex_indices\n"
    head += "property ushort part\nend_header\n"
    rows = [[len(face), *face, number] for number, face in enumerate(faces)]
    if form == "ascii":
        return (head + lines(*columns) + "".join(lines([row]) for row in rows)).encode()
    order = ">" if "big" in form else "<"
    code = order + "".join(STRUCT_CODES[kind] for kind in kinds)
    body = [struct.pack(code, *row) for row in zip(*columns, strict=True)]
    body += [struct.pack(f"{order}B{row[0]}iH", *row) for row in rows]
    return head.encode() + b"".join(body)


def off(points, faces=(), keyword="OFF\n"):
    rows = "".join(lines([[len(face), *face]]) for face in faces)
    return f"{keyword}{len(points)} {len(faces)} 0\n{lines(points)}{rows}"


def obj(points, faces=()):
    rows = "".join(lines([np.add(face, 1)], prefix="f ") for face in faces)
    return lines(points, prefix="v ") + rows


def text_stl(*solids):
    facet = "facet normal 0 0 0\nouter loop\n{}endloop\nendfacet\n"
    bodies = ["".join(facet.format(lines(t, prefix="vertex ")) for t in solid) for solid in solids]
    return "".join(f"solid part\n{body}endsolid part\n" for body in bodies)


def binary_stl(triangles):
    body = b"".join(struct.pack("<12fH", 0, 0, 0, *np.ravel(t), 0) for t in triangles)
    return b"solid, though binary".ljust(80) + struct.pack("<I", len(triangles)) + body


def pcd_header(fields, types, count, form, version="0.7"):
    n_fields = len(fields.split())
    return (
        f"# .PCD\nVERSION {version}\nFIELDS {fields}\nSIZE{' 4' * n_fields}\nTYPE {types}\n"
        f"COUNT{' 1' * n_fields}\nWIDTH {count}\nHEIGHT 1\nPOINTS {count}\nDATA {form}\n"
    )


def las(path, point_format=3, color_step=1):
    version = "1.4" if point_format > 5 else "1.2"
    header = laspy.LasHeader(version=version, point_format=point_format)
    header.scales, header.offsets, header.system_identifier = [0.001] * 3, ORIGIN, "Scanner 7"
    header.vlrs.append(laspy.vlrs.known.WktCoordinateSystemVlr('PROJCS["Somewhere"]'))
    header.add_extra_dim(laspy.ExtraBytesParams("range", "u2", scales=[0.5], offsets=[0]))
    data = laspy.LasData(header)
    data.x, data.y, data.z = SURVEY.T
    data.red, data.green, data.blue = RGB.T * color_step
    data.intensity, data.classification, data.synthetic = INTENSITY, CLASSES, CLASSES % 2
    data.gps_time, data.range = 3e8 + SURVEY[:, 2], INTENSITY / 2
    if point_format > 5:
        data.evlrs = laspy.vlrs.vlrlist.VLRList([laspy.VLR("notes", 1, "", b"surveyed" * 20)])
    data.write(path)
    return path


def scan_file(folder, name):
    """Write the survey points with their colour, intensity and classification."""
    path, (form, suffix) = folder / name, name.lower().split(".")
    _, names, columns = zip(*SCAN, strict=True)
    if suffix in ("las", "laz"):
        las(path, *((3, 1) if form == "old" else (7, 257)))
    elif suffix == "pcd":
        cloud = pypcd4.PointCloud.from_points(columns, names, [column.dtype for column in columns])
        cloud.save(path, pypcd4.Encoding(form))
    elif suffix == "npy":
        np.save(path, np.rec.fromarrays(columns, names=names))
    elif suffix == "ply":
        path.write_bytes(ply(form, SCAN))
    else:
        path.write_text(",".join(names) + "\n" + lines(*columns, separator=","))
    return path
