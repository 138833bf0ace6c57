import files
import numpy as np
import pytest
from files import CORNERS, FACES, ORIGIN, TRIANGLES, coordinates, lines, saved
from numpy.testing import assert_allclose, assert_array_equal

from skpointfeat.io import read_cloud

RELATIVE_OBJ = (
    f"mtllib missing.mtl\no floor\n{lines(CORNERS[:4], np.ones((4, 3)), prefix='v ')}vt 0 0\n"
    "vn 0 0 1\nusemtl wood\nf -4/1/1 -3/1/1 \\\n -2/1/1 -1/1/1 # a quad\n"
    f"o wall\n{lines(CORNERS[[0, 3, 4]], prefix='  v  ')}f\t-3//1 -2//1 -1//1\n"
)
MESHES = {
    "text.ply": files.ply("ascii", coordinates(CORNERS, "float"), FACES),
    "mixed.ply": files.ply("binary_big_endian", coordinates(CORNERS), FACES),
    "triangles.ply": files.ply("binary_little_endian", coordinates(CORNERS), TRIANGLES),
    "plain.off": files.off(CORNERS, FACES),
    "glued.OFF": files.off(CORNERS, TRIANGLES, "OFF"),
    "commented.off": files.off(CORNERS, FACES, "# a\nOFF\n").replace("\n", " # b\r\n\r\n"),
    "plain.obj": files.obj(CORNERS, FACES),
    "relative.obj": RELATIVE_OBJ,
    "solids.STL": files.text_stl(CORNERS[TRIANGLES[:2]], CORNERS[TRIANGLES[2:]]),
}


def assert_covers_the_floor_and_wall(cloud):
    on_floor = cloud[:, 5] == 1
    floor, wall = cloud[on_floor], cloud[~on_floor]
    assert on_floor.mean() == pytest.approx(0.75, abs=0.02)
    assert (floor[:, 2:] == [0, 0, 0, 1]).all()
    assert (wall[:, [0, 3, 4, 5]] == [0, 1, 0, 0]).all()
    assert_allclose(floor[:, :2].mean(axis=0), [1.5, 1], atol=0.04)
    assert_allclose(floor[:, :2].std(axis=0), np.array([3, 2]) / 12**0.5, atol=0.03)
    assert_allclose(wall[:, 1:3].mean(axis=0), 2 / 3, atol=0.04)
    assert cloud[:, :3].min() >= 0
    assert wall[:, 1:3].sum(axis=1).max() <= 2 + 1e-8


@pytest.mark.parametrize("name", MESHES)
def test_a_mesh_is_sampled_by_area_at_survey_coordinates(tmp_path, name):
    cloud = read_cloud(saved(tmp_path, name, MESHES[name]), 8000, channels="normals")
    assert cloud.shape == (8000, 6)
    assert_covers_the_floor_and_wall(cloud - [*CORNERS[0], 0, 0, 0])


def test_a_binary_stl_that_begins_like_text(tmp_path):
    path = saved(tmp_path, "a.stl", files.binary_stl((CORNERS - CORNERS[0])[TRIANGLES]))
    assert_covers_the_floor_and_wall(read_cloud(path, 8000, channels="normals"))


def test_samples_are_seeded_and_do_not_depend_on_channels(tmp_path):
    path = saved(tmp_path, "a.off", MESHES["plain.off"])
    cloud = read_cloud(path)
    assert cloud.shape == (2048, 3)
    assert_array_equal(read_cloud(path, channels="normals")[:, :3], cloud)
    assert not np.array_equal(read_cloud(path, random_state=1), cloud)
    assert_array_equal(read_cloud(path, vertices=True), CORNERS)


def test_a_large_mixed_mesh_gives_a_point_for_each_triangle(tmp_path):
    content = files.ply("binary_little_endian", coordinates(CORNERS), FACES * 3000)
    cloud = read_cloud(saved(tmp_path, "a.ply", content), channels="normals")
    assert len(cloud) == 9000
    assert_covers_the_floor_and_wall(cloud - [*CORNERS[0], 0, 0, 0])


@pytest.mark.parametrize("first", range(8))
@pytest.mark.parametrize("turn", [1, -1])
def test_a_concave_polygon_is_not_overrun(tmp_path, first, turn):
    outline = np.array([[0, 0], [3, 0], [3, 3], [2, 3], [2, 1], [1, 1], [1, 3], [0, 3]])
    face = np.roll(range(8), first)[::turn]
    path = saved(tmp_path, "u.obj", files.obj(np.insert(outline, 2, 0, axis=1) + ORIGIN, [face]))
    cloud = read_cloud(path, 7000, channels="normals")
    counts = np.histogram2d(*(cloud[:, :2] - ORIGIN[:2]).T, bins=[range(4)] * 2)[0]
    assert_allclose(counts / 1000, [[1, 1, 1], [1, 0, 0], [1, 1, 1]], rtol=0.12)
    assert (cloud[:, 5] == turn).all()


@pytest.mark.parametrize("name", ["a.ply", "a.off", "a.obj"])
def test_vertex_color_is_interpolated(tmp_path, name):
    rgb = ((CORNERS - CORNERS[0]) * 85).astype(int)
    colors = [("uchar", part, rgb[:, i]) for i, part in enumerate(["red", "green", "blue"])]
    content = {
        "a.ply": files.ply("ascii", coordinates(CORNERS) + colors, FACES),
        "a.off": files.off(np.column_stack([CORNERS, rgb, [255] * 5]), FACES, "COFF\n"),
        "a.obj": files.obj(np.column_stack([CORNERS, rgb / 255]), FACES),
    }
    cloud = read_cloud(saved(tmp_path, name, content[name]), channels="color")
    assert_allclose(cloud[:, 3:], (cloud[:, :3] - CORNERS[0]) / 3, atol=1e-6)


def test_face_color(tmp_path):
    text = f"OFF\n5 2 0\n{lines(CORNERS)}4 0 1 2 3 0 0 255\n3 0 3 4 255 0 0\n"
    cloud = read_cloud(saved(tmp_path, "a.off", text), channels=["normals", "color"])
    assert_array_equal(cloud[:, 6:], cloud[:, 3:6])


@pytest.mark.parametrize("form", ["ascii", "binary_big_endian"])
def test_labels_come_from_the_face_or_the_nearest_corner(tmp_path, form):
    properties = [*coordinates(CORNERS), ("int", "label", [0, 0, 0, 0, 7])]
    path = saved(tmp_path, "a.ply", files.ply(form, properties, FACES))
    cloud, parts = read_cloud(path, labels="part")
    _, y, z = (cloud - CORNERS[0]).T
    assert_array_equal(parts, z > 0)
    assert_array_equal(read_cloud(path, labels="label")[1], 7 * (z > np.maximum(y, 2 - y - z)))


@pytest.mark.parametrize("name", ["text.ply", "mixed.ply", "triangles.ply", "glued.OFF", "a.stl"])
def test_a_cut_at_any_byte_is_an_error(tmp_path, name):
    content = MESHES.get(name, files.binary_stl(CORNERS[TRIANGLES]))
    whole = saved(tmp_path, name, content).read_bytes()
    for size in range(len(whole) - 1):
        with pytest.raises(ValueError, match=f"{name}: it"):
            read_cloud(saved(tmp_path, name, whole[:size]))


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.stl", MESHES["solids.STL"][:-30], "truncated"),
        ("a.obj", MESHES["plain.obj"][:-3], "truncated in its last face"),
        ("a.obj", RELATIVE_OBJ[:-4], "truncated in its last face"),
        ("a.obj", MESHES["plain.obj"][:60], "truncated"),
        ("a.obj", RELATIVE_OBJ.split("usemtl")[0], "truncated"),
        ("a.off", MESHES["plain.off"].replace("5 2", "5 9000000000"), "2 of the 9,000,000,000"),
        ("a.ply", MESHES["mixed.ply"].replace(b"face 2", b"face 9000000000"), "2 of the 9,000"),
        ("a.off", files.off(CORNERS, [[0, 1, 5]]), "not among its 5"),
        ("a.obj", files.obj(CORNERS, [[0, 1, -1]]), "not among its 5"),
        ("a.off", files.off(CORNERS, [[0, 1, 1]]), "no area.*vertices=True"),
    ],
)
def test_damaged_meshes(tmp_path, name, content, message):
    with pytest.raises(ValueError, match=message):
        read_cloud(saved(tmp_path, name, content))
