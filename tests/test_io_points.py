import doctest
import re
import struct
import subprocess
import sys

import files
import numpy as np
import pytest
from files import CLASSES, INTENSITY, RGB, SURVEY, UNIT, lines, saved, scan_file
from numpy.testing import assert_allclose, assert_array_equal

from skpointfeat.io import SUFFIXES, read_cloud, write_cloud

SCANS = [
    *("ascii.ply", "binary_little_endian.ply", "binary_big_endian.PLY"),
    *("ascii.pcd", "binary.pcd", "binary_compressed.pcd"),
    *("old.las", "new.las", "old.laz", "new.LAZ", "records.npy", "table.csv"),
]


@pytest.mark.parametrize("name", SCANS)
def test_every_format_gives_the_same_scan(tmp_path, name):
    path = scan_file(tmp_path, name)
    cloud, labels = read_cloud(path, channels=["Intensity", "colour"], labels="classification")
    assert_allclose(cloud, np.column_stack([SURVEY, INTENSITY, RGB / 255]), rtol=0, atol=1e-8)
    assert_array_equal(labels, CLASSES.astype(np.int64), strict=True)
    assert_array_equal(read_cloud(str(path)), cloud[:, :3])


@pytest.mark.parametrize("name", [name for name in SCANS if name != "table.csv"])
def test_a_cut_anywhere_is_an_error_that_names_the_file(tmp_path, name):
    path = scan_file(tmp_path, name)
    whole = path.read_bytes()
    line_ends = [found.end() for found in re.finditer(b"\n", whole[:-1])][::4]
    for size in [*range(1, len(whole) - 3, 97), *line_ends, len(whole) - 3]:
        path.write_bytes(whole[:size])
        with pytest.raises(ValueError, match=f"{name}: it"):
            read_cloud(path)


@pytest.mark.parametrize("suffix", SUFFIXES)
@pytest.mark.parametrize("content", [b"", b"\n \n", b"<html>Not found</html>\n" * 30])
def test_a_file_without_points_is_an_error_that_names_it(tmp_path, suffix, content):
    with pytest.raises(ValueError, match=f"scan{suffix}: it" + ("" if content else " is empty")):
        read_cloud(saved(tmp_path, f"scan{suffix}", content))


@pytest.mark.parametrize("name", [name for name in SCANS if name.endswith(("ply", "pcd"))])
@pytest.mark.parametrize("count", [41, 4 * 10**12])
def test_a_false_count_is_refused(tmp_path, name, count):
    path = scan_file(tmp_path, name)
    path.write_bytes(re.sub(rb"(vertex|POINTS) 40", rb"\1 %d" % count, path.read_bytes()))
    with pytest.raises(ValueError, match=f"with 40 of the {count:,}"):
        read_cloud(path)


@pytest.mark.parametrize("name", ["old.las", "old.laz"])
@pytest.mark.parametrize("count", [45, 4 * 10**9])
def test_a_false_las_count_is_refused(tmp_path, name, count):
    whole = scan_file(tmp_path, name).read_bytes()
    with pytest.raises(ValueError, match="truncated"):
        read_cloud(saved(tmp_path, name, whole[:107] + struct.pack("<I", count) + whole[111:]))


@pytest.mark.parametrize(
    "name", ["ascii.ply", "binary_little_endian.ply", "ascii.pcd", "binary.pcd"]
)
def test_points_beyond_the_count_are_not_lost_silently(tmp_path, name):
    path = scan_file(tmp_path, name)
    path.write_bytes(re.sub(rb"(vertex|POINTS) 40", rb"\1 30", path.read_bytes()))
    with pytest.raises(ValueError, match="more than its header declares"):
        read_cloud(path)


@pytest.mark.parametrize(("name", "count_at"), [("old.las", 107), ("new.las", 247)])
def test_las_points_beyond_the_count_are_not_lost_silently(tmp_path, name, count_at):
    whole = scan_file(tmp_path, name).read_bytes()
    assert len(read_cloud(saved(tmp_path, name, whole + bytes(360)))) == 40
    short = whole[:count_at] + struct.pack("<I", 30) + whole[count_at + 4 :]
    with pytest.raises(ValueError, match="more than its header declares"):
        read_cloud(saved(tmp_path, name, short))


@pytest.mark.parametrize("faces", [[], files.TRIANGLES])
def test_an_off_file_may_go_on_only_with_edges(tmp_path, faces):
    text = files.off(files.CORNERS, faces)
    assert_array_equal(
        read_cloud(saved(tmp_path, "a.off", text + "0 1\n"), vertices=True), files.CORNERS
    )
    with pytest.raises(ValueError, match="more than its header declares"):
        read_cloud(saved(tmp_path, "a.off", text + "3 0 1 4\n"))


def test_packed_color_declared_as_a_float_but_written_as_an_integer(tmp_path):
    rows = lines(UNIT, RGB @ [65536, 256, 1] + (255 << 24))
    path = saved(tmp_path, "a.pcd", files.pcd_header("x y z rgb", "F F F F", 40, "ascii") + rows)
    assert_array_equal(read_cloud(path, channels="color")[:, 3:], RGB / 255)


def test_a_subsample_is_seeded_and_in_file_order(tmp_path):
    path = scan_file(tmp_path, "old.las")
    whole = read_cloud(path)
    cloud, labels = read_cloud(path, 15, labels="classification")
    rows = np.array([(whole == point).all(axis=1).argmax() for point in cloud])
    assert len(rows) == 15
    assert (np.diff(rows) > 0).all()
    assert_array_equal(labels, CLASSES[rows])
    assert_array_equal(read_cloud(path, 15), cloud)
    assert not np.array_equal(read_cloud(path, 15, random_state=1), cloud)
    assert_array_equal(read_cloud(path, 1000), whole)


def test_placeholders_are_dropped_with_their_labels_before_sampling(tmp_path):
    rows = np.column_stack([UNIT, CLASSES]).astype(np.float32)
    rows[::2, :3] = np.nan
    header = files.pcd_header("x y z label", "F F F F", 40, "binary").encode()
    path = saved(tmp_path, "organised.pcd", header + rows.tobytes())
    cloud, labels = read_cloud(path, labels="label")
    assert_array_equal(cloud, rows[1::2, :3], strict=True)
    assert_array_equal(labels, CLASSES[1::2])
    assert np.isfinite(read_cloud(path, 19)).sum() == 19 * 3


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.ply", files.ply("ascii", files.coordinates(SURVEY, "float"))),
        ("a.pcd", files.pcd_header("x y z", "F F F", 40, "ascii", ".5") + lines(SURVEY)),
        ("a.off", files.off(SURVEY)),
        ("a.obj", files.obj(SURVEY)),
    ],
)
@pytest.mark.parametrize("ending", [b"\n", b" \r\n"])
def test_text_keeps_all_its_digits(tmp_path, name, content, ending):
    content = saved(tmp_path, name, content).read_bytes().replace(b"\n", ending)
    assert_array_equal(read_cloud(saved(tmp_path, name, b"\xef\xbb\xbf" + content)), SURVEY)
    with pytest.raises(ValueError, match="truncated in its last line"):
        read_cloud(saved(tmp_path, name, content.rstrip()[:-5]))


@pytest.mark.parametrize("form", ["ascii", "binary"])
@pytest.mark.parametrize(("letter", "kind", "alpha"), [("F", "<f4", 0), ("U", "<u4", 255)])
def test_packed_color_in_an_old_pcd(tmp_path, form, letter, kind, alpha):
    packed = (RGB @ [65536, 256, 1] + (alpha << 24)).astype("<u4").view(kind)
    rows = np.rec.fromarrays([*UNIT.T.astype("<f4"), packed])
    text = "".join(" ".join(f"{value:.10g}" for value in row) + "\n" for row in rows.tolist())
    header = files.pcd_header("x y z rgb", f"F F F {letter}", 40, form, ".5").encode()
    path = saved(tmp_path, "a.pcd", header + (text.encode() if form == "ascii" else rows.tobytes()))
    assert_allclose(read_cloud(path, channels="color")[:, 3:], RGB / 255, atol=1e-7)


def test_float32_gives_way_to_a_channel_that_needs_more(tmp_path):
    properties = [*files.coordinates(UNIT, "float"), ("double", "scalar_GpsTime", SURVEY[:, 1])]
    path = saved(tmp_path, "a.ply", files.ply("binary_big_endian", properties))
    assert read_cloud(path).dtype == np.float32
    assert_array_equal(read_cloud(path, channels="gps_time")[:, 3], SURVEY[:, 1])


def test_a_point_obj_has_normals_and_color(tmp_path):
    text = lines(UNIT, prefix="vn ") + lines(SURVEY, RGB / 255, prefix="v ")
    cloud = read_cloud(saved(tmp_path, "a.obj", text), channels=["normals", "color"])
    assert_allclose(cloud, np.column_stack([SURVEY, UNIT, RGB / 255]), rtol=0, atol=1e-6)


def test_a_plain_array(tmp_path):
    np.save(path := tmp_path / "a.npy", np.column_stack([SURVEY, UNIT, CLASSES]))
    cloud, labels = read_cloud(path, channels="normals", labels="channel3")
    assert_array_equal(cloud, np.column_stack([SURVEY, UNIT]))
    assert_array_equal(labels, CLASSES)
    assert_array_equal(read_cloud(path, columns=list("abcxyzd")), UNIT)
    assert cloud.flags.writeable


@pytest.mark.parametrize(
    ("array", "message"),
    [
        (SURVEY.T, "transposed"),
        (SURVEY[None], r"shape is \(1, 40, 3\)"),
        (SURVEY[:, :2], r"shape is \(40, 2\)"),
        (SURVEY[:0], "no points"),
        (SURVEY * np.nan, "no points"),
        (SURVEY.astype(complex), "one number"),
        (SURVEY.astype(object), "Python objects"),
    ],
)
def test_arrays_that_are_not_a_cloud(tmp_path, array, message):
    np.save(tmp_path / "a.npy", array)
    with pytest.raises(ValueError, match=message):
        read_cloud(tmp_path / "a.npy")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"n_points": 0}, "n_points must be"),
        ({"channels": [3]}, "channels must be"),
        ({"labels": True}, "labels must be"),
        ({"decimal": ";"}, "decimal must be"),
        ({"random_state": -1}, "random_state must be"),
        ({"channels": "normals"}, "old.las: it has no field 'nx', only .*intensity"),
        ({"labels": "label"}, "no field 'label', only .*classification"),
    ],
)
def test_bad_requests(tmp_path, options, message):
    with pytest.raises(ValueError, match=message):
        read_cloud(scan_file(tmp_path, "old.las"), **options)


def test_other_files(tmp_path):
    with pytest.raises(ValueError, match="load_pointnet_hdf5"):
        read_cloud(saved(tmp_path, "batch.h5", b"\x89HDF"))
    with pytest.raises(ValueError, match=r"scan\.e57: its suffix"):
        read_cloud(saved(tmp_path, "scan.e57", b"ASTM-E57"))
    with pytest.raises(FileNotFoundError):
        read_cloud(tmp_path / "missing.ply")


def test_the_extra_is_needed_only_to_read(tmp_path):
    blocked = "import sys; sys.modules.update(laspy=None, pandas=None, pypcd4=None, trimesh=None)"
    code = f"{blocked}; import skpointfeat.io as io; io.read_cloud(sys.argv[1])"
    command = [sys.executable, "-c", code, scan_file(tmp_path, "old.las")]
    assert b'[io]"' in subprocess.run(command, capture_output=True).stderr


@pytest.mark.parametrize("public", [read_cloud, write_cloud])
def test_docstring_examples(public):
    (examples,) = doctest.DocTestFinder().find(public)
    assert doctest.DocTestRunner().run(examples) == (0, 5)
