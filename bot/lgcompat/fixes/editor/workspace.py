"""The files of both sides, as the editor opens them. Only head's are ever changed."""

import posixpath
from collections.abc import Collection, Iterator

import libcst as cst

from lgcompat.errors import Refusal
from lgcompat.fixes.editor.document import Document, Node
from lgcompat.fixes.edits import BASE
from lgcompat.reader.files import ancestors
from lgcompat.reader.limits import MAX_SOURCE_BYTES
from lgcompat.reader.python.source import Sources
from lgcompat_rules.model.finding import quoted
from lgcompat_rules.model.place import Place


class SideSources:
    def __init__(self, sources: Sources, prefix: str) -> None:
        self._sources = sources
        self._prefix = prefix
        self.opened: dict[str, Document] = {}

    def has(self, path: str) -> bool:
        return self._prefix + path in self._sources.files.listing

    def content(self, path: str) -> bytes:
        if not self.has(path):
            raise Refusal(f"{quoted(path)} is gone, or lies behind a symbolic link")
        return self._sources.files.read(self._prefix + path, MAX_SOURCE_BYTES)

    def open(self, path: str) -> Document:
        if path not in self.opened:
            content = self.content(path)
            self.opened[path] = Document(path, content, self._sources.get(self._prefix + path).tree)
        return self.opened[path]

    def mentioning(self, paths: Collection[str], *words: str) -> Iterator[Document]:
        """The Python files among `paths` that hold any of the words."""
        for path in sorted(paths):
            if path.endswith(".py") and self.has(path):
                text = self._sources.get(self._prefix + path).text
                if any(word in text for word in words):
                    yield self.open(path)

    def find(self, place: Place, kind: type[Node]) -> tuple[Document, Node]:
        document = self.open(place.path)
        if found := document.at(kind, place.line):
            return document, found[0]
        raise unfamiliar(place)

    def module(self, importer: str, dotted: str, level: int = 0) -> str | None:
        """The project's file that an import in `importer` leads to."""
        above = list(ancestors(posixpath.dirname(importer)))
        roots = above[level - 1 : level] if level else [*above[::-1], *(f"{d}/src" for d in above)]
        for root in roots:
            stem = posixpath.join(root, *dotted.split(".")).strip("/")
            for path in (f"{stem}/__init__.py".lstrip("/"), f"{stem}.py"):
                if self.has(path):
                    return path
        return None


class Workspace:
    def __init__(self, sources: Sources) -> None:
        self.base = SideSources(sources, BASE)
        self.head = SideSources(sources, "")
        self.written: dict[str, bytes] = {}  # whole files: new ones, and manifests
        self.provided: set[tuple[str, str]] = set()  # the names that this edit adds, by file

    def changes(self) -> dict[str, bytes]:
        edited = {path: d.edited() for path, d in self.head.opened.items() if d.splices}
        return self.written | edited


def unfamiliar(place: Place) -> Refusal:
    return Refusal(f"the code at {quoted(place)} is not in a form that lgcompat can edit")


def place_of(document: Document, node: cst.CSTNode) -> Place:
    return Place(document.path, document.line(node))
