"""Bytes by key, in a file of bounded size that processes share. SQLite does the locking."""

import warnings
from collections.abc import Callable, Iterable
from contextlib import closing, suppress
from os import PathLike
from os.path import expanduser
from pathlib import Path
from threading import Lock
from typing import Any, Self
from zlib import crc32

from joblib import Memory

from ._parameters import require

# In the working folder, one named as the package is could hide it from imports, or be its source.
_SUBFOLDER = "skpointfeat-rows"
_FILE = "rows.sqlite"
# WAL mode would write everything twice, and does not work on network drives.
_SCHEMA = """
    PRAGMA page_size = 16384;
    PRAGMA auto_vacuum = FULL;
    CREATE TABLE IF NOT EXISTS entries (key BLOB UNIQUE, checksum INTEGER, value BLOB);
"""
_BYTES_IN_USE = """
    SELECT (page_count - freelist_count) * page_size
    FROM pragma_page_count, pragma_freelist_count, pragma_page_size
"""
_DROP_OLDEST = "DELETE FROM entries WHERE rowid = (SELECT min(rowid) FROM entries)"
# A write waits for the disk and holds up every reader, so entries are written many at a time.
_BYTES_IN_WRITE = 2**24
_SECONDS_TO_WAIT = 20


def folder_of(memory: Any) -> Path | None:
    """Read a ``memory`` parameter as the folder to keep a store in, if any."""
    location = memory
    if isinstance(memory, Memory):
        # This is the folder that its ``clear`` empties.
        location = memory.store_backend and memory.store_backend.location
    valid = location is None or (isinstance(location, str | PathLike) and location != "")
    require(valid, "memory", memory, "None, the path of a folder, or a joblib.Memory")
    return None if location is None else Path(expanduser(location), _SUBFOLDER)


class Store:
    """Entries that may be lost but are never wrong. The oldest make way for the newest.

    Use it in a ``with``, from any threads. If the file fails, the store acts as an empty one,
    and warns at the end.
    """

    def __init__(self, folder: Path, most_bytes: float) -> None:
        self._path, self._most_bytes = folder / _FILE, most_bytes
        self._lock = Lock()
        self._unwritten: list[tuple[bytes, int, bytes]] = []
        self._n_bytes = 0
        self._failure: str | None = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._write()
        if self._failure:
            message = f"The cache in {self._path.parent} could not be used: {self._failure}."
            warnings.warn(f"{message} The results are not affected.", stacklevel=2)

    def get(self, keys: Iterable[bytes]) -> dict[bytes, bytes]:
        """Give the entries that there are for some keys."""

        def read(database: Any) -> None:
            database.execute("BEGIN")
            for key in keys:
                query = database.execute("SELECT checksum, value FROM entries WHERE key = ?", [key])
                for checksum, value in query:
                    # SQLite does not notice damage inside a value.
                    if isinstance(value, bytes) and checksum == _checksum(key, value):
                        found[key] = value

        found: dict[bytes, bytes] = {}
        self._attempt(read)
        return found

    def put(self, key: bytes, value: bytes) -> None:
        """Add an entry, by the end of the ``with`` at the latest."""
        with self._lock:
            self._unwritten.append((key, _checksum(key, value), value))
            self._n_bytes += len(value)
            if self._n_bytes >= min(_BYTES_IN_WRITE, self._most_bytes):
                self._write()

    def _write(self) -> None:
        def write(database: Any) -> None:
            database.execute("PRAGMA secure_delete = OFF")
            database.execute("BEGIN IMMEDIATE")
            database.executemany("REPLACE INTO entries VALUES (?, ?, ?)", self._unwritten)
            while database.execute(_BYTES_IN_USE).fetchall()[0][0] > self._most_bytes:
                if not database.execute(_DROP_OLDEST).rowcount:
                    break
            database.execute("COMMIT")

        if self._unwritten:
            self._attempt(write)
        self._unwritten, self._n_bytes = [], 0

    def _attempt(self, work: Callable[[Any], None]) -> None:
        """Connect afresh, so that no connection meets a fork, another thread or a deleted file."""
        import sqlite3  # Some Pythons are built without it, and need it for nothing else.

        if self._failure:
            return
        try:
            self._path.parent.mkdir(parents=True, exist_ok=True)
            database = sqlite3.connect(self._path, timeout=_SECONDS_TO_WAIT, isolation_level=None)
            with closing(database):
                if not database.execute("SELECT 1 FROM sqlite_master").fetchall():
                    database.executescript(_SCHEMA)
                work(database)
        except (OSError, sqlite3.DatabaseError) as error:
            self._failure = str(error)
            # Damage has no subclass. Without the file, the next store starts again.
            if type(error) is sqlite3.DatabaseError:
                with suppress(OSError):
                    self._path.unlink()


def _checksum(key: bytes, value: bytes) -> int:
    return crc32(value, crc32(key))
