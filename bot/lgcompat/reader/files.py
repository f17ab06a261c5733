"""A revision's files as the worker sees them: listed at once, fetched in batches on demand."""

from __future__ import annotations

import hashlib
import heapq
import posixpath
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cached_property, wraps
from typing import Any, Concatenate, ParamSpec, TypeVar

from lgcompat.reader.limits import MAX_LINKS, MAX_SEARCHED, MAX_SOURCE_BYTES
from lgcompat.sources.relevance import is_aside, is_vendored
from lgcompat.sources.revision import MAX_FILE_BYTES, File
from lgcompat_rules.model.place import Place
from lgcompat_rules.model.shape import Unread

BATCH = 100  # files in one round trip, which over GitHub is one request

# Takes the paths needed and others worth having, and returns at least the former.
Fetch = Callable[[Sequence[str], Sequence[str]], Mapping[str, bytes]]

# A path, for what is there. Or else the name of a `question`, and its arguments.
Question = str | tuple[Any, ...]

P = ParamSpec("P")
T = TypeVar("T")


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


@dataclass
class Dependencies:
    """What some work depended on."""

    touched: set[str] = field(default_factory=set)  # paths that were read, or looked for
    asked: dict[Question, None] = field(default_factory=dict)  # in order


_QUESTIONS: dict[str, Callable[..., object]] = {}


def question(ask: Callable[Concatenate[Files, P], T]) -> Callable[Concatenate[Files, P], T]:
    """For a function of the files and of plain arguments. It is answered once for a revision.

    Whoever asks depends on its answer alone, and not on each file that went into it.
    """
    name = f"{ask.__module__.rpartition('.')[2]}.{ask.__name__}"
    _QUESTIONS[name] = ask

    @wraps(ask)
    def asking(files: Files, /, *args: P.args, **kwargs: P.kwargs) -> T:
        answer: T = files.answer((name, *args))
        return answer

    return asking


class Files:
    def __init__(self, listing: Mapping[str, File], fetch: Fetch, blobs: dict[str, bytes]) -> None:
        self.listing = listing
        self.touched: set[str] = set()  # read, or looked for
        self._asked: dict[Question, None] = {}
        self._answers: dict[Question, tuple[Any, set[str]]] = {}
        self._lines: dict[Question, str] = {}  # of transcripts
        self.python = sorted(
            path for path, file in listing.items() if path.endswith(".py") and file.kind == "file"
        )
        self._fetch = fetch
        self._blobs = blobs  # by hash, so that one revision's files serve the next
        self.links = {path for path, file in listing.items() if file.kind == "symlink"}
        self._children: dict[str, set[str]] = defaultdict(set)
        for path in listing:
            while path:
                path, _, name = path.rpartition("/")
                seen = path in self._children
                self._children[path].add(name)
                if seen:
                    break

    @contextmanager
    def tracing(self) -> Iterator[Dependencies]:
        """Keeps what the block depends on apart from what the caller does."""
        outer, trace = (self.touched, self._asked), Dependencies()
        self.touched, self._asked = trace.touched, trace.asked
        try:
            yield trace
        finally:
            self.touched, self._asked = outer

    def include(self, trace: Dependencies) -> None:
        self.touched |= trace.touched
        self._asked |= trace.asked

    def answer(self, asked: Question) -> Any:
        if isinstance(asked, str):
            return self.file(asked)
        if asked not in self._answers:
            with self.tracing() as trace:
                self._answers[asked] = _QUESTIONS[asked[0]](self, *asked[1:]), trace.touched
        answer, touched = self._answers[asked]
        self._asked[asked] = None
        self.touched |= touched
        return answer

    def transcript(self, questions: Sequence[Question]) -> str:
        """A digest of them and of their answers. The caller comes to depend on none."""
        lines = self._lines
        with self.tracing():
            for asked in questions:
                if asked not in lines:
                    lines[asked] = ascii((asked, self.answer(asked)))
        return hashlib.sha256("\n".join(map(lines.__getitem__, questions)).encode()).hexdigest()

    def ask_again(self, questions: Iterable[Question]) -> None:
        for asked in questions:
            self.answer(asked)

    def file(self, path: str) -> File | None:
        """What is at this very path. Every read comes through here, and so is traced."""
        self.touched.add(path)
        self._asked[path] = None
        return self.listing.get(path)

    def exists(self, path: str) -> bool:
        self.file(path)
        return self.has(path)

    @question
    def lists(self, path: str) -> bool:
        return path in self.listing

    @question
    def has(self, path: str) -> bool:
        """Like `exists`, for a file whose content does not matter until it is read."""
        try:
            found = self.real(path) in self.listing
        except Unreadable:
            return path in self.links  # reading it will say what is wrong
        if not found:
            self.touched.add(path)
        return found

    @question
    def children(self, directory: str) -> list[str]:
        try:
            return sorted(self._children.get(self.real(directory), ()))
        except Unreadable:
            return []

    def holds(self, directory: str, name: str) -> bool:
        """For a `question`."""
        try:
            return name in self._children.get(self.real(directory), ())
        except Unreadable:
            return False

    @question
    def named(self, name: str) -> list[str]:
        """The files with this name, in any directory."""
        return self._by_name.get(name, [])

    @cached_property
    def suffixes(self) -> set[str]:
        return {f".{name.rpartition('.')[2]}" for name in self._by_name}

    @cached_property
    def _by_name(self) -> dict[str, list[str]]:
        found: dict[str, list[str]] = {}
        for path in sorted(self.listing):
            if self.listing[path].kind == "file" and not is_vendored(path):
                found.setdefault(posixpath.basename(path), []).append(path)
        return found

    @question
    def is_directory(self, path: str) -> bool:
        try:
            return self.real(path) in self._children
        except Unreadable:
            return False

    def real(self, path: str) -> str:
        """Follows symbolic links, which must stay inside the revision."""
        if not self.links:
            return path
        for _ in range(MAX_LINKS):
            link = next((p for p in reversed([*ancestors(path)]) if p in self.links), None)
            if link is None:
                return path
            self.file(link)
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
        self.file(path)
        self.file(real := self.real(path))
        return self.listing[real].blob

    def read(self, path: str, limit: int = MAX_FILE_BYTES) -> bytes:
        real = self.real(path)
        self.file(path)
        file = self.file(real)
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

    @cached_property
    def searched(self) -> list[str]:
        """For a `question`: the application's Python files, as many as one search looks at."""
        return [path for path in self.python if not is_aside(path)][:MAX_SEARCHED]

    def containing(self, paths: Sequence[str], test: Callable[[bytes], object]) -> list[str]:
        """For a `question`. Only what is found counts as touched, and so as a part of a graph."""
        self.prefetch(paths)
        found = []
        with self.tracing():
            for path in paths:
                try:
                    found += [path] if test(self.read(path, MAX_SOURCE_BYTES)) else []
                except Unreadable:
                    found.append(path)
        self.touched.update(found)
        return found

    def prefetch(self, paths: Iterable[str], near: str | None = None) -> None:
        """Gets these in full batches. Room that is left goes to the Python files nearest `near`."""
        wanted = [path for path in dict.fromkeys(paths) if self._lacks(path, MAX_FILE_BYTES)]
        if wanted:
            spare = [] if near is None else self._nearest(near, -len(wanted) % BATCH, set(wanted))
            self._store(self._fetch((), [*wanted, *spare]))

    def _content(self, path: str) -> bytes:
        blob = self.listing[path].blob
        if blob not in self._blobs:
            links = sorted(link for link in self.links if self._lacks(link))
            spare = links[: BATCH // 4] if path in self.links else []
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
