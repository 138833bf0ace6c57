import files
import laspy
import numpy as np
import pandas
import pytest
import trimesh
from files import CLASSES, INTENSITY, RGB, SURVEY, UNIT
from numpy.testing import assert_allclose, assert_array_equal

from skpointfeat import ConeODFTransformer
from skpointfeat.io import read_cloud, write_cloud

OUTPUTS = ["out.ply", "out.las", "out.LAZ"]
ONE_CHANNEL = np.column_stack([SURVEY, UNIT[:, 0]])


@pytest.mark.parametrize("name", OUTPUTS)
def test_features_and_labels_read_back_by_name(tmp_path, name):
    names = ConeODFTransformer().fit([SURVEY]).get_feature_names_out()
    features = np.random.default_rng(0).normal(size=(40, len(names) - 3))
    features[3, 5] = np.nan
    labels = CLASSES * 1000 - 1
    write_cloud(tmp_path / name, np.column_stack([SURVEY, features]), labels=labels, names=names)
    cloud, found = read_cloud(tmp_path / name, channels=names[3:], labels="label")
    assert_allclose(cloud[:, :3], SURVEY, rtol=0, atol=1e-8)
    assert_array_equal(cloud[:, 3:], features)
    assert_array_equal(found, labels)
    assert [path.name for path in tmp_path.iterdir()] == [name]


@pytest.mark.parametrize("name", OUTPUTS)
@pytest.mark.parametrize("size", [1e-3, 1, 1e5])
def test_channels_and_precision_at_any_size(tmp_path, name, size):
    channels = ["color", "normals", "intensity"]
    cloud = np.column_stack([UNIT * size, RGB / 255, UNIT, INTENSITY])
    write_cloud(tmp_path / name, cloud, names=channels)
    found = read_cloud(tmp_path / name, channels=channels)
    assert_allclose(found[:, :3], cloud[:, :3], rtol=0, atol=size * 1e-8)
    assert_allclose(found[:, 3:], cloud[:, 3:], rtol=1e-12)


def test_another_reader_understands_the_ply(tmp_path):
    write_cloud(tmp_path / "a.ply", np.column_stack([SURVEY, RGB / 255]), names=["color"])
    loaded = trimesh.load(tmp_path / "a.ply")
    assert_array_equal(loaded.vertices, SURVEY)
    assert_array_equal(loaded.colors[:, :3], RGB)


@pytest.mark.parametrize("point_format", [3, 7])
@pytest.mark.parametrize(("before", "after"), [("a.las", "b.laz"), ("a.laz", "b.las")])
@pytest.mark.parametrize("label_name", ["label", "classification"])
def test_a_source_keeps_its_header_and_fields(tmp_path, point_format, before, after, label_name):
    source = files.las(tmp_path / before, point_format)
    options = {"labels": 31 - CLASSES, "label_name": label_name, "source": source}
    write_cloud(tmp_path / after, ONE_CHANNEL, **options)
    old, new = laspy.read(source), laspy.read(tmp_path / after)
    for field in set(old.point_format.dimension_names) - {label_name}:
        assert_array_equal(new[field], old[field])
    for item in ["version", "scales", "offsets", "mins", "system_identifier", "creation_date"]:
        assert_array_equal(getattr(new.header, item), getattr(old.header, item))
    assert new.point_format.id == point_format
    assert new.vlrs.get("WktCoordinateSystemVlr")[0].string == 'PROJCS["Somewhere"]'
    assert [r.record_data for r in new.evlrs or []] == [b"surveyed" * 20] * (point_format == 7)
    assert_array_equal(new[label_name], 31 - CLASSES)
    assert_array_equal(new["channel0"], UNIT[:, 0])


def test_a_name_in_another_style_fills_the_sources_field(tmp_path):
    options = {"names": ["GPS time"], "labels": CLASSES + 1, "label_name": "Classification"}
    write_cloud(tmp_path / "b.las", ONE_CHANNEL, source=files.las(tmp_path / "a.las"), **options)
    written = laspy.read(tmp_path / "b.las")
    assert_array_equal(written.classification, CLASSES + 1)
    assert_array_equal(written.gps_time, UNIT[:, 0])
    assert list(written.point_format.extra_dimension_names) == ["range"]


def test_radii_that_differ_by_a_point_are_different_fields(tmp_path):
    first, second = tmp_path / "a.las", tmp_path / "b.las"
    write_cloud(first, ONE_CHANNEL, names=["length_r1.5"])
    with pytest.raises(ValueError, match="no field 'length_r15'"):
        read_cloud(first, channels="length_r15")
    write_cloud(second, np.column_stack([SURVEY, UNIT[:, 1]]), names=["length_r15"], source=first)
    found = read_cloud(second, channels=["length_r1.5", "length_r15"])
    assert_array_equal(found[:, 3:], UNIT[:, :2])


def test_a_data_frame_keeps_its_names(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setenv("USERPROFILE", str(tmp_path))
    write_cloud("~/a.ply", pandas.DataFrame(ONE_CHANNEL, columns=["X", "Y", "Z", "slope"]))
    assert_array_equal(read_cloud("~/a.ply", channels="slope"), ONE_CHANNEL)
    with pytest.raises(ValueError, match="no spaces"):
        write_cloud("~/a.ply", ONE_CHANNEL, names=["two words"])


def test_an_old_source_with_accents(tmp_path):
    source, accented = tmp_path / "a.las", "Scannér7".encode()
    whole = files.las(source).read_bytes().replace(b"Scanner 7", accented)
    source.write_bytes(whole)
    write_cloud(tmp_path / "b.las", SURVEY, labels=CLASSES, source=source)
    assert accented in (tmp_path / "b.las").read_bytes()
    laspy.convert(laspy.read(files.las(source)), point_format_id=1).write(source)
    source.write_bytes(source.read_bytes()[:25] + b"\0" + source.read_bytes()[26:])
    write_cloud(tmp_path / "b.las", SURVEY, labels=CLASSES, source=source)
    assert laspy.read(tmp_path / "b.las").header.version == "1.1"


def test_a_stale_spatial_index_is_left_out(tmp_path):
    data = laspy.read(files.las(tmp_path / "a.laz", 7))
    data.vlrs.insert(0, laspy.VLR("copc", 1, "", bytes(160)))
    data.evlrs.append(laspy.VLR("copc", 1000, "", bytes(32)))
    data.write(tmp_path / "a.laz")
    write_cloud(tmp_path / "b.laz", SURVEY, labels=CLASSES, source=tmp_path / "a.laz")
    assert b"copc" not in (tmp_path / "b.laz").read_bytes()


def test_an_output_can_be_the_next_source(tmp_path):
    write_cloud(tmp_path / "a.las", ONE_CHANNEL, labels=CLASSES)
    write_cloud(tmp_path / "b.las", SURVEY, labels=-CLASSES, source=tmp_path / "a.las")
    cloud, labels = read_cloud(tmp_path / "b.las", channels="channel0", labels="label")
    assert_array_equal(cloud[:, 3], UNIT[:, 0])
    assert_array_equal(labels, -CLASSES)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"labels": CLASSES + 30, "label_name": "classification"}, "from 0 to 31"),
        ({"labels": CLASSES - 1, "label_name": "classification"}, "run from -1"),
        ({"labels": CLASSES + 255, "label_name": "classification", "source": None}, "0 to 255"),
        ({"labels": CLASSES + 2**40}, "32 bits"),
        ({"labels": CLASSES + 0.5}, "whole numbers"),
        ({"labels": ["tree"] * 40}, "LabelEncoder"),
        ({"labels": CLASSES[1:]}, r"shape \(39,\)"),
        ({"cloud": abs(ONE_CHANNEL), "names": ["intensity"]}, "'intensity' .* would change"),
        ({"cloud": abs(ONE_CHANNEL), "names": ["range"]}, "'range' .* would change"),
        ({"cloud": SURVEY[1:]}, "has 39 points"),
        ({"cloud": SURVEY[::-1]}, "in order and unmoved"),
        ({"cloud": SURVEY + 0.001}, "in order and unmoved"),
        ({"cloud": SURVEY * np.nan}, "not finite"),
        ({"cloud": [SURVEY]}, "one .* array"),
        ({"cloud": np.column_stack([SURVEY, RGB]), "names": ["color"]}, "from 0 to 1"),
        ({"cloud": np.tile(SURVEY, 120)}, "at most 341"),
        ({"names": ["a", "b"]}, "names covers 2"),
        ({"names": ["forêt"]}, "ASCII"),
        ({"names": ["user data"], "labels": CLASSES, "label_name": "UserData"}, "same field"),
        ({"cloud": pandas.DataFrame(SURVEY, columns=list("zyx"))}, "must come first"),
        ({"names": ["a" * 33]}, "at most 32"),
        ({"names": ["header"]}, "reserved"),
        ({"names": ["X"]}, "used twice"),
        ({"names": ["label"], "labels": CLASSES}, "used twice"),
    ],
)
def test_a_refusal_leaves_the_folder_as_it_was(tmp_path, options, message):
    source, path = files.las(tmp_path / "a.las"), files.saved(tmp_path, "b.las", "earlier")
    with pytest.raises(ValueError, match=f"b.las: .*{message}"):
        write_cloud(path, **{"cloud": ONE_CHANNEL, "source": source, **options})
    assert sorted(tmp_path.iterdir()) == [source, path]
    assert path.read_text() == "earlier"


def test_a_failure_while_writing_leaves_no_file(tmp_path, monkeypatch):
    def fill_the_disk(*_):
        raise OSError("No space left")

    monkeypatch.setattr(laspy.LasWriter, "write_points", fill_the_disk)
    with pytest.raises(OSError, match="No space"):
        write_cloud(tmp_path / "a.las", SURVEY)
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("name", "message"), [("a.las", "is the source"), ("a.ply", "source="), ("a.csv", "suffix")]
)
def test_paths_that_are_refused(tmp_path, monkeypatch, name, message):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(ValueError, match=message):
        write_cloud(name, SURVEY, source=files.las(tmp_path / "a.las"))
