"""A revision's files as the worker sees them: listed at once, fetched in batches on demand."""

from __future__ import annotations

import heapq
import posixpath
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import cached_property

from lgcompat.reader.limits import MAX_LINKS, MAX_SOURCE_BYTES
from lgcompat.sources.relevance import is_aside, is_vendored
from lgcompat.sources.revision import MAX_FILE_BYTES, File
from lgcompat_rules.model.place import Place
from lgcompat_rules.model.shape import Unread

BATCH = 100  # files in one round trip, which over GitHub is one request

# Takes the paths needed and others worth having, and returns at least the former.
Fetch = Callable[[Sequence[str], Sequence[str]], Mapping[str, bytes]]


class Unreadable(Exception):
    """The graph that needs this cannot be read."""

    def __init__(self, reason: str, remedy: str, place: Place | None = None) -> None:
        super().__init__(reason)
        self.unread = Unread(reason, remedy, place)


def ancestors(directory: str) -> Iterator[str]:
    """The directory itself, then each one above it, ending with the root, which is ""."""
    while directory:
        yield directory
        directory = directory.rpartition("/")[0]
    yield ""


def within(directory: str, relative: str) -> str | None:
    """The path from the root, or None if it leads out of the revision."""
    path = posixpath.normpath(posixpath.join(directory, relative))
    if path.startswith(("/", "../")) or path == "..":
        return None
    return "" if path == "." else path


def is_under(path: str, directory: str) -> bool:
    return not directory or path.startswith(f"{directory}/")


class Files:
    def __init__(self, listing: Mapping[str, File], fetch: Fetch, blobs: dict[str, bytes]) -> None:
        self.listing = listing
        self.touched: set[str] = set()  # read, or looked for
        self.python = sorted(
            path for path, file in listing.items() if path.endswith(".py") and file.kind == "file"
        )
        self._fetch = fetch
        self._blobs = blobs  # by hash, so that one revision's files serve the next
        self._links = {path for path, file in listing.items() if file.kind == "symlink"}
        self._children: dict[str, set[str]] = defaultdict(set)
        for path in listing:
            while path:
                path, _, name = path.rpartition("/")
                seen = path in self._children
                self._children[path].add(name)
                if seen:
                    break

    def exists(self, path: str) -> bool:
        self.touched.add(path)
        return self.has(path)

    def has(self, path: str) -> bool:
        """Like `exists`, for a file whose content does not matter until it is read."""
        try:
            found = self.real(path) in self.listing
        except Unreadable:
            return path in self._links  # reading it will say what is wrong
        if not found:
            self.touched.add(path)
        return found

    def children(self, directory: str) -> list[str]:
        try:
            return sorted(self._children.get(self.real(directory), ()))
        except Unreadable:
            return []

    def named(self, name: str) -> list[str]:
        """The files with this name, in any directory."""
        return self._by_name.get(name, [])

    @cached_property
    def _by_name(self) -> dict[str, list[str]]:
        found: dict[str, list[str]] = {}
        for path in sorted(self.listing):
            if self.listing[path].kind == "file" and not is_vendored(path):
                found.setdefault(posixpath.basename(path), []).append(path)
        return found

    def is_directory(self, path: str) -> bool:
        try:
            return self.real(path) in self._children
        except Unreadable:
            return False

    def real(self, path: str) -> str:
        """Follows symbolic links, which must stay inside the revision."""
        if not self._links:
            return path
        for _ in range(MAX_LINKS):
            link = next((p for p in reversed([*ancestors(path)]) if p in self._links), None)
            if link is None:
                return path
            self.touched.add(link)
            target = self._content(link).decode(errors="replace") + path[len(link) :]
            resolved = within(posixpath.dirname(link), target)
            if resolved is None:
                raise Unreadable(
                    f"`{link}` is a symbolic link that leads out of the repository",
                    "Replace the link with the file, or point it inside the repository.",
                    Place(link, 1),
                )
            path = resolved
        raise Unreadable(
            f"`{link}` is in a loop of symbolic links, or a chain of more than {MAX_LINKS}",
            "Point the link at a file.",
            Place(link or path, 1),
        )

    def blob(self, path: str) -> str:
        self.touched.add(path)
        return self.listing[self.real(path)].blob

    def read(self, path: str, limit: int = MAX_FILE_BYTES) -> bytes:
        real = self.real(path)
        self.touched.update((path, real))
        file = self.listing.get(real)
        if file is None or file.kind != "file":
            raise Unreadable(f"`{path}` is not a file of the repository", "Correct the path.")
        if (file.size or 0) <= limit and len(content := self._content(real)) <= limit:
            return content
        raise Unreadable(
            f"`{path}` is larger than the limit of {limit // 1_000_000} MB",
            "Split the file, or move its data out of the graph's imports.",
            Place(path, 1),
        )

    def text(self, path: str) -> str:
        return self.read(path).decode("utf-8-sig", errors="replace")

    def prefetch(self, paths: Iterable[str], near: str | None = None) -> None:
        """Gets these in full batches. Room that is left goes to the Python files nearest `near`."""
        wanted = [path for path in dict.fromkeys(paths) if self._lacks(path, MAX_FILE_BYTES)]
        if wanted:
            spare = [] if near is None else self._nearest(near, -len(wanted) % BATCH, set(wanted))
            self._store(self._fetch((), [*wanted, *spare]))

    def _content(self, path: str) -> bytes:
        blob = self.listing[path].blob
        if blob not in self._blobs:
            links = sorted(link for link in self._links if self._lacks(link))
            spare = links[: BATCH // 4] if path in self._links else []
            spare += self._nearest(path, BATCH - 1 - len(spare), {path})
            self._store(self._fetch([path], [other for other in spare if other != path]))
        return self._blobs[blob]

    def _store(self, contents: Mapping[str, bytes]) -> None:
        self._blobs.update((self.listing[path].blob, data) for path, data in contents.items())

    def _lacks(self, path: str, limit: int = MAX_SOURCE_BYTES) -> bool:
        file = self.listing.get(path)
        if file is None or file.kind == "submodule":
            return False
        return file.blob not in self._blobs and (file.size or 0) <= limit

    def _nearest(self, path: str, count: int, taken: set[str]) -> list[str]:
        def distance(other: str) -> tuple[bool, int, int]:
            shared = posixpath.commonprefix([path, other]).count("/")
            return is_aside(other), -shared, other.count("/")

        others = (other for other in self.python if other not in taken and self._lacks(other))
        return heapq.nsmallest(count, others, key=distance)
