"""Entries on disk, each signed, so that one which lgcompat did not write is never used."""

import hmac
import os
import secrets
import tempfile
import zlib
from contextlib import suppress
from pathlib import Path

MAX_BYTES = 200_000_000
MAX_ENTRY_BYTES = 20_000_000
_BLOCK_BYTES = 4_096  # the least that a file takes on disk
_SUFFIX = ".lgcompat"  # nothing else is ever deleted, wherever the directory leads
_SIGNATURE_BYTES = _KEY_BYTES = 32


class DiskCache:
    """A cache that cannot be read or written is only empty."""

    def __init__(self, directory: Path, key: bytes) -> None:
        self._directory, self._key = directory, key
        self._grown = False

    def get(self, name: str) -> bytes | None:
        path = self._path(name)
        with suppress(OSError):
            with open(path, "rb", opener=_open_plain_file) as file:
                entry = file.read(MAX_ENTRY_BYTES) or b""
            signature, packed = entry[:_SIGNATURE_BYTES], entry[_SIGNATURE_BYTES:]
            if hmac.compare_digest(signature, self._signature(name, packed)):
                with suppress(OSError):
                    path.touch()
                return zlib.decompress(packed)
        return None

    def put(self, name: str, content: bytes) -> None:
        packed = zlib.compress(content, 1)
        if _SIGNATURE_BYTES + len(packed) <= MAX_ENTRY_BYTES:
            self._grown = True
            with suppress(OSError):
                written = _temporary(self._directory, self._signature(name, packed) + packed)
                written.replace(self._path(name))

    def trim(self) -> None:
        """Deletes the entries that were used least recently, down to the limit."""
        with suppress(OSError):
            listed = os.scandir(self._directory) if self._grown else ()
            files = [file for file in listed if file.name.endswith(_SUFFIX)]
            stats = [(file.stat(follow_symlinks=False), file.path) for file in files]
            total = 0
            for stat, path in sorted(stats, key=lambda pair: -pair[0].st_mtime_ns):
                total += max(stat.st_size, _BLOCK_BYTES)
                if total > MAX_BYTES:
                    with suppress(OSError):
                        os.unlink(path)

    def _path(self, name: str) -> Path:
        stem = hmac.digest(self._key, os.fsencode(name), "sha256").hex()
        return self._directory / f"{stem}{_SUFFIX}"

    def _signature(self, name: str, packed: bytes) -> bytes:
        """The name is signed too, or a genuine entry could be copied over another."""
        return hmac.digest(self._key, self._path(name).name.encode() + packed, "sha256")


def user_cache(owner: str = "") -> DiskCache | None:
    """The key is kept apart from the entries, which CI may restore from anywhere."""
    if os.environ.get("LGCOMPAT_NO_CACHE"):
        return None
    try:
        key = os.fsencode(os.environ.get("LGCOMPAT_CACHE_KEY", "")) or _own_key()
        directory = _directory("XDG_CACHE_HOME", ".cache") / "readings"
        return DiskCache(directory, hmac.digest(key, owner.encode(), "sha256")) if key else None
    except (OSError, RuntimeError):  # no home directory, or one that is read-only
        return None


def _own_key() -> bytes:
    path = _directory("XDG_STATE_HOME", ".local/state") / "cache.key"
    if not path.exists():
        _temporary(path.parent, secrets.token_bytes(_KEY_BYTES)).replace(path)
    key = path.read_bytes()
    return key if len(key) == _KEY_BYTES else b""


def _directory(variable: str, default: str) -> Path:
    # A relative one would lie in the checkout, which a pull request fills.
    named = Path(os.environ.get(variable, ""))
    return (named if named.is_absolute() else Path.home() / default) / "lgcompat"


def _temporary(directory: Path, content: bytes) -> Path:
    """A new file that only its owner can read."""
    directory.mkdir(0o700, parents=True, exist_ok=True)
    with tempfile.NamedTemporaryFile(suffix=_SUFFIX, dir=directory, delete=False) as file:
        file.write(content)
    return Path(file.name)


def _open_plain_file(path: str, flags: int) -> int:
    return os.open(path, flags | os.O_NOFOLLOW | os.O_NONBLOCK)
