import lookalikes
import numpy as np
import pytest
from lookalikes import batch, points, write, write_hdf5
from numpy.testing import assert_allclose, assert_array_equal

from skpointfeat.datasets import _s3dis, load_pointnet_hdf5, load_s3dis, load_scanobjectnn

WALL = "Area_5/office_1/Annotations/wall_1.txt"


@pytest.fixture
def pointnet(tmp_path):
    return lookalikes.pointnet_modelnet(tmp_path)


@pytest.fixture
def s3dis(tmp_path, monkeypatch):
    monkeypatch.setenv("SKPOINTFEAT_DATA", str(tmp_path / "home"))
    return write(tmp_path / "rooms", lookalikes.s3dis())


def test_pointnet_modelnet_has_subsets_names_and_normals(pointnet):
    train = load_pointnet_hdf5(pointnet)
    assert_array_equal(train.data, np.vstack([batch(0), batch(1)]))
    assert train.target.tolist() == ["bed", "airplane"] * 4
    clouds, _ = load_pointnet_hdf5(pointnet, subset="test", channels="normals", return_X_y=True)
    assert_array_equal(clouds, np.dstack([batch(2), batch(12)]))
    whole = load_pointnet_hdf5(pointnet, subset="all")
    assert whole.subsets.tolist() == ["train"] * 8 + ["test"] * 4


def test_a_lone_batch_keeps_its_numbers(tmp_path):
    path = write_hdf5(tmp_path / "ply_data_test0.h5", data=batch(0), label=[[3], [1], [4], [1]])
    shapes = load_pointnet_hdf5(path)
    assert (shapes.target.tolist(), shapes.target_names) == ([3, 1, 4, 1], None)
    with pytest.raises(ValueError, match="subset must be None"):
        load_pointnet_hdf5(path, subset="train")
    with pytest.raises(ValueError, match=r"test0\.h5 .* no normals"):
        load_pointnet_hdf5(path, channels="normals")


def test_a_missing_batch_or_subset_is_noticed(pointnet):
    (pointnet / "ply_data_train1.h5").unlink()
    with pytest.raises(FileNotFoundError, match=r"train1\.h5 is missing"):
        load_pointnet_hdf5(pointnet)
    with pytest.raises(ValueError, match="subset must be"):
        load_pointnet_hdf5(pointnet, subset="val")
    (pointnet / "empty").mkdir()
    with pytest.raises(FileNotFoundError, match=r"empty holds no \.h5"):
        load_pointnet_hdf5(pointnet / "empty")


@pytest.mark.parametrize(
    ("arrays", "message"),
    [
        (None, r"train1\.h5 as a batch"),
        ({"data": batch(0)}, r"train1\.h5 .* no 'label'"),
        ({"data": points(0), "label": [0]}, r"train1\.h5 .* data has shape"),
        ({"data": batch(0), "label": [0]}, r"train1\.h5 .* label has shape"),
        ({"data": batch(0)[:, :9], "label": [0] * 4}, r"train1\.h5 holds other"),
        ({"data": batch(0), "label": [0, 0, 0, -1]}, "from -1 to 2, but 3 classes"),
    ],
)
def test_a_faulty_batch_is_named(pointnet, arrays, message):
    path = write_hdf5(pointnet / "ply_data_train1.h5", **arrays or {})
    if arrays is None:
        path.write_text("<html>")
    with pytest.raises(ValueError, match=message):
        load_pointnet_hdf5(pointnet)


def test_pointnet_parts_carry_their_category(tmp_path):
    parts = np.tile([4, 5], (2, 20))
    write_hdf5(tmp_path / "ply_data_val0.h5", data=batch(0, 2), label=[[1], [15]], pid=parts)
    shapes = load_pointnet_hdf5(tmp_path, subset="val")
    assert_array_equal(shapes.data[..., :3], batch(0, 2))
    assert_array_equal(shapes.data[..., shapes.category_column], [[1] * 40, [15] * 40])
    assert_array_equal(shapes.target, parts)
    assert shapes.categories.tolist() == ["bag", "table"]


def test_pointnet_blocks_line_up_with_their_rooms(tmp_path):
    for n in range(12):
        write_hdf5(tmp_path / f"ply_data_all_{n}.h5", data=batch(n, 1, 9), label=[[n] * 40])
    listing = tmp_path / "room_filelist.txt"
    listing.write_text("".join(f"Area_{n // 2 + 1}_office_1\n" for n in range(12)))
    blocks = load_pointnet_hdf5(tmp_path, subset="all", channels="color")
    assert_array_equal(blocks.groups, blocks.target[:, 0] // 2 + 1)
    assert_array_equal(blocks.data[10], batch(10, 1, 9)[0, :, :6])
    with pytest.raises(ValueError, match=r"of \['all'\]"):
        load_pointnet_hdf5(tmp_path)
    listing.write_text("Area_1_office_1\n")
    with pytest.raises(ValueError, match="12 blocks, but lists rooms for 1"):
        load_pointnet_hdf5(tmp_path, subset="all")


def test_each_scanobjectnn_variant_reads_its_own_files(tmp_path):
    folder = lookalikes.scanobjectnn(tmp_path)
    variants = ["OBJ_ONLY", "OBJ_BG", "PB_T25", "PB_T25_R", "PB_T50_R", "PB_T50_RS"]
    for seed, variant in enumerate(variants):
        assert_array_equal(load_scanobjectnn(folder, variant).data, batch(seed))
    assert load_scanobjectnn(folder, subset="test").target.tolist() == ["bin", "bed"]
    assert load_scanobjectnn(folder, subset="all").subsets.tolist() == ["train"] * 4 + ["test"] * 2
    with pytest.raises(FileNotFoundError, match="main_split_nobg"):
        load_scanobjectnn(folder / "main_split", "OBJ_ONLY")
    with pytest.raises(ValueError, match="variant must be"):
        load_scanobjectnn(folder, "hardest")


def test_s3dis_rooms_have_labels_colour_and_areas(s3dis):
    rooms = load_s3dis(s3dis, channels="color")
    assert rooms.groups.tolist() == [1, 2, 3, 4, 5, 6]
    assert rooms.target_names[rooms.target[4][::40]].tolist() == ["floor", "clutter", "wall"]
    assert_allclose(rooms.data[4][80:, :3], points(5) * (0, 1, 1))
    assert_allclose(rooms.data[4][:, 3:], [[1, 0.2, 5 / 255]] * 120, rtol=1e-6)
    clouds, labels = load_s3dis(s3dis, areas=5, return_X_y=True)
    assert (len(clouds), clouds[0].shape, labels[0].shape) == (1, (120, 3), (120,))


def test_s3dis_is_parsed_once_unless_it_changes(s3dis, monkeypatch):
    load_s3dis(s3dis)
    with monkeypatch.context() as patch:
        patch.delattr(_s3dis, "parse_table")
        assert len(load_s3dis(s3dis).target[4]) == 120
    write(s3dis, {WALL: b"1 2 3 4 5 6\n"})
    assert len(load_s3dis(s3dis).target[4]) == 81


@pytest.mark.parametrize("colour", [b"103.0\x100000 187.000000 9.000000", b"103\x00187 9"])
def test_the_stray_bytes_of_s3dis_lose_no_point(s3dis, colour):
    write(s3dis, {WALL: b"1.500 2.000 3.000 " + colour + b"\r\n"})
    room = load_s3dis(s3dis, areas=5, channels="color").data[0]
    assert_allclose(room[-1], [1.5, 2, 3, 103 / 255, 187 / 255, 9 / 255], rtol=1e-6)


def test_a_faulty_copy_of_s3dis_is_named(s3dis):
    with pytest.raises(FileNotFoundError, match="holds Area_1 to Area_6"):
        load_s3dis(s3dis.parent)
    with pytest.raises(ValueError, match="areas must be"):
        load_s3dis(s3dis, areas=7)
    write(s3dis, {WALL: b"1 2 3 4 5 6\n1 2 3"})
    with pytest.raises(ValueError, match=r"wall_1\.txt needs 6 numbers"):
        load_s3dis(s3dis)
