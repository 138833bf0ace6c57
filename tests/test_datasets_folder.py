import doctest
import pickle
import subprocess
import sys

import numpy as np
import pytest
from lookalikes import modelnet, points, text, write
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.model_selection import cross_val_score

from skpointfeat import PointCloudClassifier
from skpointfeat.datasets import get_data_home, load_folder
from skpointfeat.io import read_cloud


def touch(folder, names):
    """Write files that no reader would accept, so that only a lazy loader gets past them."""
    return write(folder, dict.fromkeys(names.split(), b""))


@pytest.mark.parametrize("layout", ["{name}/{subset}", "{subset}/{name}"])
@pytest.mark.parametrize("names", [["car", "bus"], ["train", "bus"]])
def test_subsets_stay_apart_in_both_layouts(tmp_path, layout, names):
    for name in names:
        for subset in ["Train", "validation", "test"]:
            place = layout.format(name=name, subset=subset)
            touch(tmp_path, f"{place}/b.PLY {place}/site/a.ply")
    assert len(load_folder(tmp_path).data) == 12
    assert set(load_folder(tmp_path, subset=["train", "val"]).subsets) == {"train", "val"}
    test = load_folder(tmp_path, subset="test")
    assert test.target.tolist() == sorted(names * 2)
    first = layout.format(name="bus", subset="test")
    assert test.names[:2].tolist() == [f"{first}/b.PLY", f"{first}/site/a.ply"]


def test_a_class_may_be_called_train(tmp_path):
    found = load_folder(touch(tmp_path, "train/a.ply bus/a.ply"))
    assert (found.target.tolist(), found.subsets.tolist()) == (["bus", "train"], ["", ""])


def test_strays_are_neither_clouds_nor_classes(tmp_path):
    hidden = ".git/a.ply __MACOSX/car/a.obj car/._a.obj car/.DS_Store"
    strays = "README.txt all.zip car/LICENSE car/ReadMe.txt car/a.mtl docs/a.png labels.csv"
    found = load_folder(touch(tmp_path, f"car/a.obj car/readme_scan.ply {hidden} {strays}"))
    assert found.names.tolist() == ["car/a.obj", "car/readme_scan.ply"]
    assert found.skipped.tolist() == strays.split()


@pytest.mark.parametrize(
    ("other", "message"),
    [("b.txt", "may be a cloud"), ("b.e57", "none of the suffixes"), ("a.obj", "2 formats")],
)
def test_a_doubtful_file_needs_a_decision(tmp_path, other, message):
    touch(tmp_path, f"car/a.ply car/{other}")
    with pytest.raises(ValueError, match=f"{message}.*suffixes="):
        load_folder(tmp_path)
    found = load_folder(tmp_path, suffixes=".PLY")
    assert (found.names.tolist(), found.skipped.tolist()) == (["car/a.ply"], [f"car/{other}"])


def test_classes_can_be_chosen(tmp_path):
    touch(tmp_path, "car/a.txt bus/a.txt van/a.txt loose.ply")
    assert load_folder(tmp_path, classes=["van", "bus"]).target.tolist() == ["bus", "van"]


@pytest.mark.parametrize(
    ("names", "options", "message"),
    [
        ("", {}, "no class folders"),
        ("a.txt b.txt", {}, "no class folders"),
        ("a.ply car/a.ply", {}, r"a\.ply is in no class"),
        ("train/a.off test/b.off", {}, "in no class"),
        ("train/car/a.txt extra/car/b.txt", {}, r"b\.txt is in no class"),
        ("top/car/train/a.ply", {}, "too deep"),
        ("top/car/a.ply top/bus/a.ply", {}, "one class, 'top'"),
        ("top/train/car/a.ply top/train/bus/a.ply", {}, "one class, 'top'"),
        ("car/a.ply", {"subset": "test"}, "in no train, val or test"),
        ("car/train/a.ply car/b.ply", {"subset": "train"}, r"b\.ply is in no train"),
        ("car/train/a.ply", {"subset": "test"}, r"subset must be .*\['train', 'all'\]"),
        ("car/a.ply", {"classes": "cat"}, "class 'cat'"),
    ],
)
def test_a_wrong_folder_is_named_with_its_fault(tmp_path, names, options, message):
    with pytest.raises(ValueError, match=f"{tmp_path.name}.*{message}"):
        load_folder(touch(tmp_path, names), **options)


def test_bad_arguments_are_refused_at_once(tmp_path):
    touch(tmp_path, "car/a.ply")
    for name, value in {"n_points": 0, "suffixes": ".e57", "labels": "class", "classes": 1}.items():
        with pytest.raises(ValueError, match=f"{name} must be"):
            load_folder(tmp_path, **{name: value})
    with pytest.raises(TypeError, match="split"):
        load_folder(tmp_path, split="test")
    with pytest.raises(FileNotFoundError, match="absent"):
        load_folder(tmp_path / "absent")


def test_links_are_followed_but_not_in_circles(tmp_path):
    touch(tmp_path, "store/a.ply data/bus/a.ply")
    (tmp_path / "data/car").symlink_to(tmp_path / "store")
    assert load_folder(tmp_path / "data").target.tolist() == ["bus", "car"]
    (tmp_path / "store/back").symlink_to(tmp_path / "data")
    with pytest.raises(ValueError, match="back is a link"):
        load_folder(tmp_path / "data")


def test_clouds_outlast_a_pickle_and_the_working_directory(tmp_path, monkeypatch):
    write(tmp_path, {"data/car/a.txt": text(points(0, width=4))})
    monkeypatch.chdir(tmp_path)
    stored = pickle.dumps(load_folder("data", columns=["i", "x", "y", "z"], channels="i").data)
    monkeypatch.chdir(tmp_path.parent)
    assert b"._" not in stored
    assert_allclose(pickle.loads(stored)[0], np.roll(points(0, width=4), -1, axis=1), atol=1e-6)


def test_a_mesh_gives_the_same_sample_at_every_access(tmp_path):
    folder = write(tmp_path, modelnet()) / "ModelNet10"
    clouds = load_folder(folder, n_points=30, random_state=None).data
    assert_array_equal(clouds[0], clouds[0])
    clouds = load_folder(folder, n_points=30, random_state=5).data
    assert_array_equal(clouds[0], read_cloud(clouds.sources[0], 30, random_state=5))


def test_a_folder_goes_into_cross_validation(tmp_path):
    folder = write(tmp_path, modelnet()) / "ModelNet10"
    clouds, labels = load_folder(folder, n_points=64, return_X_y=True)
    assert cross_val_score(PointCloudClassifier(), clouds, labels, cv=2).tolist() == [1, 1]


def test_generated_shapes_need_no_extra():
    script = """
import sys
sys.modules.update(dict.fromkeys(["h5py", "laspy", "pandas", "pooch", "pypcd4", "trimesh"]))
from skpointfeat.datasets import make_shapes
make_shapes(2)
"""
    subprocess.run([sys.executable, "-c", script], check=True)


@pytest.mark.parametrize("public", [load_folder, get_data_home])
def test_docstring_examples(public):
    (examples,) = doctest.DocTestFinder().find(public, globs={})
    failed, attempted = doctest.DocTestRunner().run(examples)
    assert (failed, attempted > 0) == (0, True)


def test_side_files_are_skipped_and_channels_last(tmp_path):
    touch(tmp_path, "a/1.lax a/1.prj a/skin.TIF")
    (tmp_path / "a/1.xyz").write_text("1 2 3 4\n")
    found = load_folder(tmp_path, channels=iter(["channel0"]))
    assert found.data[0].tolist() == found.data[0].tolist() == [[1, 2, 3, 4]]
    assert len(found.skipped) == 3
