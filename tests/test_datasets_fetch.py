import hashlib
import json
import subprocess
import sys
import threading

import lookalikes
import numpy as np
import pytest
from lookalikes import points, serving, tarred, zipped
from numpy.testing import assert_allclose, assert_array_equal

from skpointfeat.datasets import (
    _modelnet,
    _shapenet_part,
    _sydney,
    fetch_modelnet,
    fetch_shapenet_part,
    fetch_sydney,
    get_data_home,
)

MODELNET, SYDNEY = zipped(lookalikes.modelnet()), tarred(lookalikes.sydney())


@pytest.fixture(autouse=True)
def server(monkeypatch, home):
    """Stand in for every default address, with the ModelNet look-alike as the published file."""
    with serving(MODELNET) as server:

        def local(remote, **changes):
            url = f"{server.url.rpartition('/')[0]}/{remote.url.rpartition('/')[2]}"
            return remote._replace(url=url, **changes)

        sha256 = hashlib.sha256(MODELNET).hexdigest()
        remotes = {n: local(remote, sha256=sha256) for n, remote in _modelnet.REMOTES.items()}
        monkeypatch.setattr(_modelnet, "REMOTES", remotes)
        for module in (_shapenet_part, _sydney):
            monkeypatch.setattr(module, "REMOTE", local(module.REMOTE))
        yield server


@pytest.fixture
def home(monkeypatch, tmp_path):
    monkeypatch.setenv("SKPOINTFEAT_DATA", str(tmp_path / "home"))
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    return tmp_path / "home"


def modelnet(**options):
    return fetch_modelnet(10, **{"n_points": 64, "n_jobs": 1} | options)


def files_in(folder):
    return sorted(p.relative_to(folder).as_posix() for p in folder.rglob("*") if p.is_file())


def test_the_argument_outranks_the_environment_and_the_default(home, tmp_path, monkeypatch):
    assert (get_data_home(), get_data_home(tmp_path)) == (home, tmp_path)
    monkeypatch.delenv("SKPOINTFEAT_DATA")
    assert get_data_home().name == "skpointfeat_data"


def test_modelnet_is_sampled_into_the_unit_sphere():
    shapes = modelnet(channels="normals")
    assert (shapes.data.shape, shapes.data.dtype) == ((8, 64, 6), np.float32)
    assert shapes.target.tolist() == ["bed"] * 4 + ["night_stand"] * 4
    assert shapes.names[0] == "bed/train/bed_0001.off"
    xyz = shapes.data[..., :3]
    assert_allclose(xyz.mean(axis=1), 0, atol=1e-6)
    assert_allclose(np.linalg.norm(xyz, axis=2).max(axis=1), 1, atol=1e-6)
    assert_allclose(np.linalg.norm(shapes.data[..., 3:], axis=2), 1, atol=1e-6)
    assert_array_equal(np.ptp(xyz[..., 2], axis=1) > 0.5, shapes.target == "night_stand")


def test_modelnet_subsets_make_up_the_whole(server):
    whole = modelnet(subset="all")
    clouds, labels = modelnet(subset="test", return_X_y=True)
    assert whole.subsets.tolist() == ["train"] * 8 + ["test"] * 4
    assert_array_equal(whole.data[8:], clouds)
    assert_array_equal(whole.target[8:], labels)
    assert server.n_requests == 1


def test_samples_are_cached_for_each_setting_and_outlast_the_archive(server, home):
    first = modelnet().data
    assert modelnet(n_points=32).data.shape == (8, 32, 3)
    assert not np.array_equal(modelnet(random_state=1).data, first)
    (home / "modelnet10/ModelNet10.zip").unlink()
    modelnet().data[:] = 0
    assert_array_equal(modelnet(download_if_missing=False).data, first)
    assert server.n_requests == 1
    fetch_modelnet(40, n_points=64, n_jobs=1)
    assert server.n_requests == 2


def test_a_cache_of_format_1_opens(home):
    entry = home / "sydney/v1/folds"
    entry.mkdir(parents=True)
    np.save(entry / "names.npy", ["0/car.1.2.bin", "3/bus.1.2.bin"])
    np.save(entry / "sizes.npy", [3, 2])
    np.save(entry / "points.npy", points(0, 5, 4))
    objects = fetch_sydney(download_if_missing=False)
    assert (objects.target.tolist(), objects.groups.tolist()) == (["car", "bus"], [0, 3])
    assert_array_equal(objects.data[1], points(0, 5, 4)[3:, :3])

    (entry / "points.npy").write_bytes((entry / "points.npy").read_bytes()[:-4])
    with pytest.raises(OSError, match="folds is damaged"):
        fetch_sydney()


def test_nothing_is_downloaded_unasked(server):
    with pytest.raises(OSError, match=r"ModelNet10\.zip is missing"):
        modelnet(download_if_missing=False)
    assert server.n_requests == 0


def test_a_mirror_or_an_own_archive_replaces_the_default_address(server, tmp_path):
    with serving(MODELNET) as mirror:
        expected = modelnet(source=mirror.url).data
    own = lookalikes.write(tmp_path, {"download (1)": MODELNET}) / "download (1)"
    options = {"data_home": tmp_path / "other", "download_if_missing": False}
    assert_array_equal(modelnet(source=own, **options).data, expected)
    assert own.exists()
    assert server.n_requests == 0
    with pytest.raises(FileNotFoundError, match=r"absent\.zip"):
        modelnet(subset="test", source=tmp_path / "absent.zip", **options)


def test_another_archive_never_passes_for_the_published_one(server):
    server.content = zipped({k: v for k, v in lookalikes.modelnet().items() if "0002" not in k})
    assert len(modelnet(verify=False).data) == 6
    with pytest.raises(OSError, match="SHA-256"):
        modelnet()


def spoilt(content):
    middle = len(content) // 2
    return content[:middle] + bytes(200) + content[middle + 200 :]


@pytest.mark.parametrize(
    ("fetch", "whole", "pack"),
    [
        (modelnet, MODELNET, zipped),
        (lambda: modelnet(verify=False), MODELNET, zipped),
        (fetch_sydney, SYDNEY, tarred),
    ],
    ids=["checksum", "zip", "tar"],
)
@pytest.mark.parametrize("fault", ["status", "page", "dropped", "cut", "spoilt", "other"])
def test_a_bad_download_is_never_kept(server, home, fetch, whole, pack, fault):
    server.status = 503 if fault == "status" else 200
    server.n_withheld = 100 if fault == "dropped" else 0
    server.content = {
        "page": b"<html>Please log in.</html>",
        "cut": whole[:-100] if pack is zipped else whole[:-4],
        "spoilt": spoilt(whole),
        "other": pack({"index.html": b""}),
    }.get(fault, whole)
    with pytest.raises(OSError, match=r"127\.0\.0\.1"):
        fetch()
    assert files_in(home) == []
    server.content, server.status, server.n_withheld = whole, 200, 0
    assert len(fetch().data) == 8


def test_an_interrupted_conversion_keeps_only_the_archive(server, home, monkeypatch):
    def save_and_stop(*arguments, save=np.save, **options):
        save(*arguments, **options)
        raise KeyboardInterrupt

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(np, "save", save_and_stop)
        modelnet()
    assert files_in(home) == ["modelnet10/ModelNet10.zip"]
    assert (len(modelnet().data), server.n_requests) == (8, 1)


def test_a_killed_process_and_two_at_once_leave_a_whole_cache(server, home):
    # Each stops after its first array, until it is told to go on.
    script = f"""
import numpy as np
from skpointfeat.datasets import fetch_sydney
def save_and_wait(*arguments, save=np.save, **options):
    save(*arguments, **options)
    np.save = save
    input("writing\\n")
np.save = save_and_wait
print(len(fetch_sydney(source={server.url!r}).data))
"""
    server.content = SYDNEY
    server.before_reply = threading.Barrier(2, timeout=120).wait
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    killed, rival = (subprocess.Popen([sys.executable, "-c", script], **pipes) for _ in range(2))
    with killed, rival:
        assert killed.stdout.readline() == rival.stdout.readline() == "writing\n"
        killed.kill()
        assert len(fetch_sydney(download_if_missing=False).data) == 8
        assert rival.communicate("\n")[0] == "8\n"
    assert len(fetch_sydney(download_if_missing=False).data) == 8


def test_shapenet_part_has_categories_parts_and_normals(server):
    server.content = zipped(lookalikes.shapenet_part())
    shapes = fetch_shapenet_part(subset=["train", "val"], channels="normals", verify=False)
    assert shapes.subsets.tolist() == ["train"] * 4 + ["val"] * 2
    assert shapes.categories.tolist() == ["bag", "bag", "table", "table", "bag", "table"]
    table = lookalikes.part_table(2, 47)
    expected = np.insert(table[:, :6], shapes.category_column, 15, axis=1)
    assert_allclose(shapes.data[5], expected, atol=1e-6)
    assert_array_equal(shapes.target[5], table[:, 6])
    assert shapes.parts["table"].tolist() == [47, 48, 49]
    assert shapes.target_names[[4, 49]].tolist() == ["bag_0", "table_2"]
    clouds, _ = fetch_shapenet_part(subset="test", verify=False, return_X_y=True)
    assert [(cloud.shape, cloud.dtype) for cloud in clouds] == [((43, 4), np.float32)] * 2


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("02773838/a-0.txt", b"1 2 3\n", r"a-0\.txt in .* needs 7 numbers"),
        ("02773838/a-0.txt", b"", r"a-0\.txt in .* is empty"),
        ("train_test_split/shuffled_train_file_list.json", b"[]", "lists no shapes"),
        ("train_test_split/shuffled_train_file_list.json", json.dumps(["s/1/b"]), r"lacks 1/b\."),
    ],
)
def test_a_faulty_shape_is_named(server, name, content, message):
    server.content = zipped(lookalikes.shapenet_part() | {f"{lookalikes.SHAPENET}/{name}": content})
    with pytest.raises(ValueError, match=message):
        fetch_shapenet_part(verify=False)


def test_sydney_has_the_folds_objects_upright(server):
    server.content = SYDNEY
    objects = fetch_sydney(channels="intensity")
    assert objects.target.tolist() == ["4wd", "traffic_sign"] * 4
    assert objects.groups.tolist() == [0, 0, 1, 1, 2, 2, 3, 3]
    assert_allclose(objects.data[2][:, :3], points(1) * (4, -2, -1))
    assert_array_equal(objects.data[2][:, 3], 200 + np.arange(40))
    assert fetch_sydney().data[0].shape == (40, 3)


@pytest.mark.parametrize("name", ["objects/4wd.2.7.bin", "folds/fold3.txt"])
def test_sydney_refuses_an_incomplete_fold(server, home, name):
    files = {k: v for k, v in lookalikes.sydney().items() if not k.endswith(name)}
    server.content = tarred(files)
    with pytest.raises(ValueError, match=f"lacks .*{name}"):
        fetch_sydney()
    assert not (home / "sydney/v1").exists()


@pytest.mark.parametrize(
    "options",
    [
        {"n_classes": 20},
        {"subset": "val"},
        {"n_points": 0},
        {"channels": "color"},
        {"random_state": None},
        {"verify": "no"},
    ],
)
def test_bad_arguments_are_refused_before_a_download(server, options):
    with pytest.raises(ValueError, match=f"{next(iter(options))} must be"):
        fetch_modelnet(**options)
    assert server.n_requests == 0
