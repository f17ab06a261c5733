"""Puts together each graph's `Runtime`."""

from __future__ import annotations

import posixpath
import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cached_property
from typing import Any, TypeVar

from packaging.utils import canonicalize_name

from lgcompat.errors import Refusal
from lgcompat.reader import libraries
from lgcompat.reader.discovery.location import Location, roots
from lgcompat.reader.discovery.scope import Contents, contents, scope
from lgcompat.reader.files import Unreadable, is_under
from lgcompat.reader.memory import remembered
from lgcompat.reader.python.source import Source, Sources
from lgcompat.reader.request import Request
from lgcompat.reader.runtime import habits, providers, savers, settings
from lgcompat_rules.model.place import Place
from lgcompat_rules.model.runtime import SERVER, Runtime, Saver, StoreNamespace
from lgcompat_rules.model.shape import Graph
from lgcompat_rules.upgrades.tested import is_tracked

T = TypeVar("T")

_CONFIGURATION = (".yaml", ".yml")
_PACKAGE = re.compile(r'(?:name = |\s*)"?([\w.-]+)')


class Runtimes:
    """The graphs of one directory share all but what their own code does."""

    def __init__(self, sources: Sources, request: Request) -> None:
        self._sources, self._request = sources, request
        self._files = sources.files
        self._habits: dict[tuple[object, str], Any] = {}
        self._shared: dict[tuple[str, str | None], tuple[Runtime, frozenset[str]]] = {}

    def added_to(self, graph: Graph, at: Location, modules: Sequence[str]) -> Graph:
        """`modules` are the files whose code the graph runs."""
        key = at.home, at.place.path if at.place else None
        if key not in self._shared:
            code = self._code(at, graph)
            self._files.touched = set()
            runtime = self._read(at, key[1], code)
            self._shared[key] = runtime, frozenset(self._files.touched)
        runtime, files = self._shared[key]
        own = sorted(graph.files & self._files.listing.keys())
        configuration = [path for path in own if path.endswith(_CONFIGURATION)]
        counts, places = _providers(contents(self._files, configuration))
        runtime = replace(
            runtime,
            providers=dict(counts + Counter(runtime.providers)),
            namespaces=tuple(dict.fromkeys(n for path in modules for n in self._namespaces(path))),
            own_threads=habits.own_threads([self._thread_uses(path) for path in modules]),
            places={**places, **runtime.places},
        )
        return replace(graph, runtime=runtime, files=graph.files | files)

    @cached_property
    def _project(self) -> Contents:
        try:
            return scope(self._files, self._request).application
        except Refusal:  # too large to search, so its graphs were named
            return {}

    def _code(self, at: Location, graph: Graph) -> Contents:
        """An application beside the graph's directory may be what gives it a saver."""
        reached = [p for p in sorted(graph.files) if p.endswith(".py") and p in self._files.listing]
        near = {path: text for path, text in self._project.items() if is_under(path, at.home)}
        near |= contents(self._files, reached)
        if at.served or any(savers.may_make(text or b"") for text in near.values()):
            return near
        return near | self._project

    def _read(self, at: Location, manifest: str | None, code: Contents) -> Runtime:
        files = self._files
        versions = libraries.locked(files, at.home, {}, is_tracked)
        pinned = dict(self._pinned(versions, sorted(files.touched & files.listing.keys())))
        env = settings.environment(files, at.home, manifest)
        for path, text in (code | contents(files, [manifest] if manifest else [])).items():
            if text and settings.STRICT.encode() in text:
                env = settings.with_code(env, path, text.decode(errors="replace"))
                files.touched.add(path)
        counts, places = _providers(code)
        handling = {p: text for p, text in code.items() if text and savers.may_handle(text)}
        making = [p for p, text in handling.items() if savers.may_make(text)]
        making += (p for p, text in handling.items() if making and savers.may_change(text))
        where = roots(files, at.home, at.dependencies)
        asked = where, [*dict.fromkeys(making)], env
        found = self._sources.recall(("savers", *asked), lambda: savers.read(self._sources, *asked))
        # A serializer that no known saver takes stands in wherever no saver does.
        found = [saver if saver.kind else replace(saver, kind=SERVER) for saver in found]
        found.append(Saver(SERVER, settings.of_server(files, manifest, env)))
        files.touched |= {*handling, *(path for path in code if providers.named(code[path] or b""))}
        return Runtime(versions, tuple(dict.fromkeys(found)), counts, places=pinned | places)

    def _pinned(self, versions: Mapping[str, str], paths: list[str]) -> Iterator[tuple[str, Place]]:
        """The first line that names each package, in the deepest file that does."""
        for path in sorted(paths, key=lambda p: (p.count("/"), ".lock" in posixpath.basename(p))):
            with suppress(Unreadable):
                lines = _first_lines(self._files.read(path))
                yield from ((name, Place(path, lines[name])) for name in versions if name in lines)

    def _namespaces(self, path: str) -> list[StoreNamespace]:
        return self._habit(path, habits.may_name_namespaces, habits.namespaces)

    def _thread_uses(self, path: str) -> list[habits.Use]:
        return self._habit(path, habits.may_run_threads, habits.thread_uses)

    def _habit(
        self, path: str, hint: Callable[[bytes], bool], find: Callable[[Source], Iterable[T]]
    ) -> list[T]:
        """Most files are ruled out by their text, and the rest are parsed only when they change."""
        if (find, path) not in self._habits:
            found: list[T] = []
            with suppress(Unreadable):
                if hint(self._files.read(path)):
                    work = find.__name__, path
                    found = self._sources.recall(work, lambda: list(find(self._sources.get(path))))
            self._habits[find, path] = found
        return list(self._habits[find, path])


@remembered
def _first_lines(content: bytes) -> dict[str, int]:
    """Of the packages that a file of versions names."""
    lines = content.decode("utf-8-sig", errors="replace").split("\n")
    named = ((_PACKAGE.match(line), number) for number, line in enumerate(lines, 1))
    first = {found[1]: number for found, number in reversed(list(named)) if found}
    return {canonicalize_name(name): first[name] for name in sorted(first, key=lambda n: -first[n])}


def _providers(code: Contents) -> tuple[Counter[str], dict[str, Place]]:
    counts: Counter[str] = Counter()
    places: dict[str, Place] = {}
    for path, text in code.items():
        for name, line in providers.named(text or b""):
            counts[name] += 1
            places.setdefault(name, Place(path, line))
    return counts, places
