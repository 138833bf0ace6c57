"""Small generated data sets in the published layouts, and a loopback server for them."""

import io
import json
import struct
import tarfile
import threading
import zipfile
from contextlib import contextmanager
from functools import partial
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import h5py
import numpy as np

SHAPENET = "shapenetcore_partanno_segmentation_benchmark_v0_normal"
SCAN_ENDINGS = [
    "",
    "_augmented25_norot",
    "_augmented25rot",
    "_augmentedrot",
    "_augmentedrot_scale75",
]


def points(seed, count=40, width=3):
    return np.random.default_rng(seed).random((count, width)).round(3).astype("f4")


def text(table):
    return "".join(" ".join(f"{value:.6f}" for value in row) + "\n" for row in table).encode()


def write(folder, files):
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content)
    return folder


def zipped(files):
    with zipfile.ZipFile(buffer := io.BytesIO(), "w") as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return buffer.getvalue()


def tarred(files):
    with tarfile.open(fileobj=(buffer := io.BytesIO()), mode="w:gz") as archive:
        for name, content in files.items():
            member = tarfile.TarInfo(name)
            member.size = len(content)
            archive.addfile(member, io.BytesIO(content))
    return buffer.getvalue()


def modelnet(n_classes=10):
    """Tetrahedra far from the origin: beds are flat and night stands tall."""
    top = f"ModelNet{n_classes}"
    files = {f"{top}/README.txt": b"Shapes.", f"__MACOSX/{top}/bed/train/._bed_0001.off": b"\0\5"}
    for name, height in {"night_stand": 300, "bed": 1}.items():
        for number in range(6, 0, -1):
            corners = 500 + np.eye(4, 3) * (20 + number, 20, height)
            # Some of the published files lack the break after "OFF".
            header = b"OFF" + b"\n" * (number % 2) + b"4 4 0\n"
            path = f"{top}/{name}/{'train' if number < 5 else 'test'}/{name}_{number:04}.off"
            files[path] = header + text(corners) + b"3 0 1 2\n3 0 3 1\n3 1 3 2\n3 2 3 0\n"
    return files


def part_table(number, first_part):
    table = points(number, 40 + number, 6)
    table[:, 3:] /= np.linalg.norm(table[:, 3:], axis=1, keepdims=True)
    return np.column_stack([table, first_part + (table[:, 1] > 0.5)])


def shapenet_part():
    """Bags and tables, whose parts lie below and above y = 0.5."""
    files = {f"{SHAPENET}/synsetoffset2category.txt": b"Bag\t02773838\nTable\t04379243\n"}
    for subset, numbers in {"train": [1, 0], "val": [2], "test": [3]}.items():
        listed = []
        for synset, first_part in {"04379243": 47, "02773838": 4}.items():
            for number in numbers:
                files[f"{SHAPENET}/{synset}/a-{number}.txt"] = text(part_table(number, first_part))
                listed.append(f"shape_data/{synset}/a-{number}")
        listing = f"{SHAPENET}/train_test_split/shuffled_{subset}_file_list.json"
        files[listing] = json.dumps(listed).encode()
    return files


def sydney():
    """A car and a sign in each fold, and an excavator in none."""
    files = {"objects/excavator.0.1.bin": bytes(34), "scans/scan.1.bin": bytes(1214)}
    for fold in range(4):
        sizes = {f"4wd.{fold}.7.bin": (4, 2, 1), f"traffic_sign.{fold}.7.bin": (0.1, 0.1, 3)}
        files[f"folds/fold{fold}.txt"] = "".join(f"{name}\n" for name in sizes).encode()
        for name, size in sizes.items():
            files[f"objects/{name}"] = b"".join(
                struct.pack("<qBB5fi", 10**15, 200 + row, 63, *xyz, 1.5, 9.5, row)
                for row, xyz in enumerate(points(fold) * size)
            )
    return {f"sydney-urban-objects-dataset/{name}": content for name, content in files.items()}


def s3dis():
    """A room in each area, with a floor, a wall and stairs."""
    files = {}
    for area in range(1, 7):
        files[f"Area_{area}/Area_{area}_alignmentAngle.txt"] = b"office_1 90\n"
        files[f"Area_{area}/office_1/office_1.txt"] = b"Not needed."
        files[f"Area_{area}/office_1/Annotations/._wall_1.txt"] = b"\0\5"
        for name, size in {"floor": (1, 1, 0), "stairs": (1, 1, 1), "wall": (0, 1, 1)}.items():
            table = np.hstack([points(area) * size, np.tile([255, 51, area], (40, 1))])
            files[f"Area_{area}/office_1/Annotations/{name}_1.txt"] = text(table)
    return files


def write_hdf5(path, **arrays):
    path.parent.mkdir(parents=True, exist_ok=True)
    with h5py.File(path, "w") as file:
        file.update(arrays)
    return path


def batch(seed, count=4, width=3):
    return points(seed, 40 * count, width).reshape(count, 40, width)


def pointnet_modelnet(folder):
    names = {"train": ["ply_data_train0.h5", "ply_data_train1.h5"], "test": ["ply_data_test0.h5"]}
    for seed, name in enumerate(names["train"] + names["test"]):
        labels = np.array([[2], [0], [2], [0]], "u1")
        write_hdf5(folder / name, data=batch(seed), normal=batch(seed + 10), label=labels)
    for subset, own in names.items():
        lines = "".join(f"data/modelnet40_ply_hdf5_2048/{name}\n" for name in own)
        (folder / f"{subset}_files.txt").write_text(lines)
    return write(folder, {"shape_names.txt": b"airplane\nbathtub\nbed\n"})


def scanobjectnn(folder):
    """Each file's coordinates are seeded by its variant's place, from OBJ_ONLY to PB_T50_RS."""
    places = [("main_split_nobg", ""), *(("main_split", ending) for ending in SCAN_ENDINGS)]
    for seed, (split, ending) in enumerate(places):
        for prefix, count in {"training": 4, "test": 2}.items():
            path = folder / split / f"{prefix}_objectdataset{ending}.h5"
            labels = np.resize([1, 10], count)
            write_hdf5(path, data=batch(seed, count), label=labels, mask=np.zeros((count, 40)))
    return folder


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        server = self.server
        server.n_requests += 1
        server.before_reply()
        self.send_response(server.status)
        self.send_header("Content-Length", str(len(server.content) + server.n_withheld))
        self.end_headers()
        self.wfile.write(server.content)

    def log_message(self, *_):
        pass


@contextmanager
def serving(content):
    """Give a server that answers every request at its ``url`` with its ``content``."""
    with ThreadingHTTPServer(("127.0.0.1", 0), _Handler) as server:
        server.url = f"http://127.0.0.1:{server.server_port}/download?id=1"
        server.content, server.status, server.n_withheld = content, 200, 0
        server.n_requests, server.before_reply = 0, lambda: None
        threading.Thread(target=partial(server.serve_forever, 0.01), daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()
