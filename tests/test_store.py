import shutil
import signal
import sqlite3
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest
from joblib import Parallel, delayed

from skpointfeat import _store
from skpointfeat._store import Store

pytestmark = pytest.mark.filterwarnings("error:The cache")


def entries(numbers):
    return {b"%d" % n: b"%9d " % n * 3000 for n in numbers}


def write(folder, numbers, most_bytes=1e9):
    with Store(folder, most_bytes) as store:
        for key, value in entries(numbers).items():
            store.put(key, value)


def read(folder, numbers):
    with Store(folder, 1e9) as store:
        return store.get(entries(numbers))


def size_of(folder):
    return sum(path.stat().st_size for path in folder.iterdir())


def test_the_newest_entries_stay_within_the_bound(tmp_path):
    for first in range(0, 200, 20):
        write(tmp_path, range(first, first + 20), 1e6)
        assert size_of(tmp_path) <= 1e6
    kept = read(tmp_path, range(200))
    assert len(kept) >= 25
    assert kept == entries(range(200 - len(kept), 200))


def test_a_lower_bound_shrinks_the_file(tmp_path):
    write(tmp_path, range(100))
    write(tmp_path, [100], 3e5)
    assert size_of(tmp_path) <= 3e5
    write(tmp_path, [101], 1)
    assert read(tmp_path, range(102)) == {}


def test_a_long_job_writes_as_it_goes(tmp_path):
    with Store(tmp_path, 1e9) as store:
        for key, value in entries(range(600)).items():
            store.put(key, value)
        assert read(tmp_path, [0]) == entries([0])


def churn(folder, worker):
    """Tell whether every read was right, and no failure was met."""
    right = True
    for turn in range(10):
        own = entries(range(5 * turn + worker, 5 * turn + worker + 10))
        with Store(folder, 1e6) as store:
            right &= store.get(own).items() <= own.items()
            for key, value in own.items():
                store.put(key, value)
        right &= store._failure is None
    return right


@pytest.mark.parametrize("workers", ["loky", "threading"])
def test_workers_start_a_store_and_evict_at_once(tmp_path, workers):
    jobs = (delayed(churn)(tmp_path / "new", worker) for worker in range(4))
    assert all(Parallel(2, backend=workers)(jobs))
    assert read(tmp_path / "new", range(60))
    assert size_of(tmp_path / "new") <= 1e6


def test_threads_share_one_store(tmp_path, monkeypatch):
    monkeypatch.setattr(_store, "_BYTES_IN_WRITE", 1e5)
    with Store(tmp_path, 1e9) as store, ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda entry: store.put(*entry), entries(range(100)).items()))
    assert read(tmp_path, range(100)) == entries(range(100))


KILLED_WRITER = """
import os, sqlite3, sys
database = sqlite3.connect(sys.argv[1])
database.execute("PRAGMA cache_size = 1")
database.execute("UPDATE entries SET value = zeroblob(30000)")
os.kill(os.getpid(), 9)
"""


@pytest.mark.skipif(sys.platform == "win32", reason="needs SIGKILL")
def test_a_killed_writer_leaves_the_entries_as_they_were(tmp_path):
    write(tmp_path, range(50))
    (path,) = tmp_path.iterdir()
    before = path.read_bytes()
    assert subprocess.run([sys.executable, "-c", KILLED_WRITER, path]).returncode == -signal.SIGKILL
    assert path.read_bytes() != before
    write(tmp_path, [50])
    assert read(tmp_path, range(51)) == entries(range(51))


def test_a_folder_may_be_deleted_while_in_use(tmp_path):
    write(folder := tmp_path / "cache", [0])
    with Store(folder, 1e9) as store:
        assert store.get(entries([0]))
        store.put(*entries([1]).popitem())
        shutil.rmtree(folder)
    assert read(folder, [0, 1]) == entries([1])


def test_a_damaged_value_is_missing_until_written_again(tmp_path):
    write(tmp_path, range(3))
    (path,) = tmp_path.iterdir()
    path.write_bytes(path.read_bytes().replace(b"    1     ", b"    7     ", 1))
    assert read(tmp_path, range(3)) == entries([0, 2])
    write(tmp_path, [1])
    assert read(tmp_path, range(3)) == entries(range(3))


@pytest.mark.parametrize("damage", [lambda data: data[:40_000], lambda data: b"?" * 1000])
def test_a_damaged_file_is_replaced(tmp_path, damage):
    write(tmp_path, range(10))
    (path,) = tmp_path.iterdir()
    path.write_bytes(damage(path.read_bytes()))
    with pytest.warns(UserWarning, match="could not be used"):
        assert read(tmp_path, range(10)) == {}
    write(tmp_path, [0])
    assert read(tmp_path, [0]) == entries([0])


def test_a_file_that_stays_locked_is_left_alone(tmp_path, monkeypatch):
    monkeypatch.setattr(_store, "_SECONDS_TO_WAIT", 0)
    write(tmp_path, [0])
    holder = sqlite3.connect(next(tmp_path.iterdir()))
    holder.execute("BEGIN EXCLUSIVE")
    with pytest.warns(UserWarning, match="locked"):
        assert read(tmp_path, [0]) == {}
    holder.close()
    assert read(tmp_path, [0]) == entries([0])
