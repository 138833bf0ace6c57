"""Getting a data set's archive, and reading files from it without unpacking it."""

import re
import tarfile
import zipfile
import zlib
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from .._extras import import_extra
from .._parameters import check_flag
from ._cache import FORMAT, get_data_home, staged
from ._conventions import PathLike, absolute

_DAMAGE = (EOFError, OSError, tarfile.TarError, zipfile.BadZipFile, zlib.error)


class Remote(NamedTuple):
    """A published archive. ``members`` is a pattern for the files that it must hold."""

    name: str
    url: str
    sha256: str | None
    members: str


def _members(path: Path, remote: Remote, pattern: str) -> Iterator[tuple[str, bytes]]:
    # Whatever the top folder is called. Patterns match no leading dot, which macOS's copies have.
    wanted = re.compile(f"(?:^|/)({pattern})$").search
    if remote.url.endswith(".zip"):
        with zipfile.ZipFile(path) as zipped:
            for match in filter(None, map(wanted, zipped.namelist())):
                yield match[1], zipped.read(match.string)
        return
    with tarfile.open(path) as tar:
        for member in tar:
            if (found := wanted(member.name)) and (file := tar.extractfile(member)):
                yield found[1], file.read()
        # gzip compares its checksum only at the very end.
        tar.fileobj.read(-1)


@dataclass
class Archive:
    """The user's copy of a ``Remote``, downloaded and checked when it is first read."""

    remote: Remote
    data_home: PathLike | None
    download_if_missing: bool
    source: PathLike | None
    verify: bool = True

    def __post_init__(self) -> None:
        check_flag("download_if_missing", self.download_if_missing)
        check_flag("verify", self.verify)
        # Apart, so that other data can never pass for the published set.
        name = self.remote.name + ("" if self.verify else "-unverified")
        self._folder = get_data_home(self.data_home) / name

    def entry(self, name: str) -> Path:
        """Give the place of a cache entry made from this archive."""
        return self._folder / FORMAT / name

    def read(self, pattern: str) -> Iterator[tuple[str, bytes]]:
        """Yield the files whose paths end in ``pattern``: that ending, and the content."""
        return _members(self.path, self.remote, pattern)

    def error(self, problem: str) -> ValueError:
        """Give an error about the archive's contents."""
        return ValueError(f"{self.path} {problem}. Delete or replace it.")

    @cached_property
    def path(self) -> Path:
        """The checked file."""
        source = str(self.source or self.remote.url)
        if not source.startswith(("http://", "https://")):
            return self._checked(absolute(source), source)
        path = self._folder / self.remote.url.rpartition("/")[2]
        if path.exists():
            return self._checked(path, str(path))
        if not self.download_if_missing:
            raise OSError(f"{path} is missing, and download_if_missing is False.")
        pooch = import_extra("pooch", "datasets")
        with staged(path) as draft:
            try:
                pooch.HTTPDownloader(progressbar=True, chunk_size=2**16)(source, draft, None)
            except OSError as error:
                raise OSError(
                    f"Could not download {source}: {error}. Try again, or pass source= with the "
                    f"address of a mirror or the path of your own copy of {path.name}."
                ) from error
            self._checked(draft, source)
        return path

    def _checked(self, path: Path, origin: str) -> Path:
        if not path.is_file():
            raise FileNotFoundError(f"source must be an address or an archive file, got {path}.")
        wrong = f"{origin} is not a whole archive of {self.remote.name}"
        if self.verify and self.remote.sha256:
            found = import_extra("pooch", "datasets").file_hash(str(path))
            if found != self.remote.sha256:
                raise OSError(
                    f"{wrong}: its SHA-256 is {found}, not {self.remote.sha256}. Replace it, or "
                    "pass verify=False if you know that it was repacked."
                )
            return path
        try:
            n_members = sum(1 for _ in _members(path, self.remote, self.remote.members))
        except _DAMAGE as error:
            raise OSError(f"{wrong}: {error}") from error
        if not n_members:
            raise OSError(f"{wrong}: it holds none of that data set's files.")
        return path
