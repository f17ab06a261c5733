"""Reading every graph of a revision. This runs inside the worker."""

from __future__ import annotations

import dataclasses
import posixpath
from collections.abc import Iterable, Mapping
from contextlib import suppress
from typing import Literal

from lgcompat.errors import Refusal
from lgcompat.reader import libraries
from lgcompat.reader.discovery import choice, manifests, pins
from lgcompat.reader.discovery.choice import Candidate
from lgcompat.reader.discovery.entries import open_entry
from lgcompat.reader.discovery.location import Location, locate, made_up_id, roots
from lgcompat.reader.discovery.search import Search
from lgcompat.reader.files import Unreadable, ancestors, is_under
from lgcompat.reader.graphs.compiled import Compiled, as_graph, is_graph
from lgcompat.reader.graphs.reader import GraphReader
from lgcompat.reader.limits import MEMORY_BYTES
from lgcompat.reader.python.finder import Layout
from lgcompat.reader.python.interpreter import Effort
from lgcompat.reader.python.source import Sources
from lgcompat.reader.python.values import (
    FALSE,
    MISSING,
    NONE,
    TRUE,
    ClassValue,
    Either,
    Unknown,
    Value,
)
from lgcompat.reader.request import Entry, Request
from lgcompat.reader.runtime.reading import Runtimes
from lgcompat.sources.relevance import JAVASCRIPT, matches
from lgcompat_rules.model.place import Place
from lgcompat_rules.model.schema import Class
from lgcompat_rules.model.shape import Graph, Reading, Unread

_SIMPLIFY = "Simplify the code that builds the graph."


class Session:
    def __init__(self, sources: Sources, request: Request, forgiving: bool = True) -> None:
        self.sources = sources
        self.files = sources.files
        self.layout = Layout(self.files)
        self.request = request
        self.forgiving = forgiving  # a fault in the reader leaves one graph unread
        self._versions: dict[str, tuple[Mapping[str, str], set[str]]] = {}
        self._unreadable: dict[str, str] = {}
        self._located: dict[str, Location] = {}  # by entry

    def read(self) -> Reading:
        request = self.request
        locations = self._locations()
        # An ignored graph is read too, if the search would take it for one that nobody has named.
        named = [
            self._read(at, request.bodies and at.id not in request.ignore)
            for at in locations
            if at.id not in request.ignore
            or not (request.only or matches(at.path, request.unsearched))
        ]
        reading = Reading({c.at.id: c.graph for c in named})
        if not request.only:
            reading = self._with_search(reading, named)
        graphs = {id: graph for id, graph in reading.graphs.items() if id not in request.ignore}
        if request.bodies and request.comparable:
            runtimes = Runtimes(self.sources, self.layout, request)
            graphs = {id: self._with_runtime(graph, runtimes) for id, graph in graphs.items()}
        classes: dict[str, Class] = {}
        for graph in reversed(graphs.values()):
            classes |= graph.classes
        ids = (*(at.id for at in locations), *reading.graphs)
        ignored = {id: "the policy ignores it" for id in ids if id not in graphs}
        return dataclasses.replace(
            reading,
            graphs=graphs,
            classes=classes,
            left_out={**reading.left_out, **ignored},
            unreadable=self._unreadable,
            behind_auth=frozenset(at.id for at in locations if at.behind_auth),
        )

    def _locations(self) -> list[Location]:
        """Of the graphs that a manifest, the policy or the caller names."""
        request = self.request
        paths = manifests.paths(self.files, request.project)
        self._prefetch(paths)
        listed = manifests.locations(self.layout, paths, request.listed)
        if request.only:
            return [self._named(entry, listed) for entry in request.only]
        ids = {location.id for location in listed}
        added = (self._named(entry, listed) for entry in request.also)
        return [*listed, *(location for location in added if location.id not in ids)]

    def _with_search(self, reading: Reading, named: list[Candidate]) -> Reading:
        search = Search(self.sources, self.request, self._read, named)
        found = {id: graph for id, graph in search.graphs().items() if id not in reading.graphs}
        graphs, unexplained = {**reading.graphs, **found}, search.unexplained()
        saving = search.with_own_saver()
        return Reading(
            {id: choice.with_aliases(graph, search.candidates) for id, graph in graphs.items()},
            unexplained=unexplained,
            left_out=dict(search.left_out(unexplained)),
            own_saver=frozenset(id for id, graph in found.items() if graph.entry in saving),
        )

    def _prefetch(self, paths: list[str]) -> None:
        """One batch with the manifests, the locked versions and the code nearest to them."""
        homes = {self.request.project, *map(posixpath.dirname, paths)}
        near = paths[0] if paths else posixpath.join(self.request.project, "")
        self.files.prefetch([*paths, *pins.paths(self.files, homes)], near)

    def _named(self, entry: Entry, listed: list[Location]) -> Location:
        location = locate(self.layout, entry.id or "", entry.target, self.request.project)
        for known in listed:
            if known.entry == location.entry and entry.id in (None, known.id):
                return known
        around = [
            k
            for k in listed
            if is_under(location.path, k.home) and len(k.home) >= len(location.home)
        ]
        return dataclasses.replace(
            location,
            id=entry.id or made_up_id(location.path, location.name, self.request.project),
            dependencies=around[-1].dependencies if around else (),
            behind_auth=any(known.behind_auth for known in around),
        )

    def _read(self, at: Location, bodies: bool) -> Candidate:
        self.files.touched = {at.path, *([at.place.path] if at.place else [])}
        self._located.setdefault(at.entry, at)
        unread = Graph(at.id, at.problem or Unread("", ""), at.entry, at.served, place=at.place)
        result = Candidate(at, unread, found=True)
        try:
            if not at.problem:
                comparable = bodies and self.request.comparable
                result = self._interpret(at, Effort(bodies=bodies, comparable=comparable))
        except Exception as error:
            result.graph = dataclasses.replace(unread, shape=self._forgiven(error, at))
        result.bodies = bodies
        files = frozenset(self.files.touched | self._scripts(at))
        if at.package:
            pin = {at.package: pins.digest(self.files, at.home, at.package)}
            result.graph = dataclasses.replace(result.graph, libraries=pin)
        result.graph = dataclasses.replace(result.graph, files=files)
        return result

    def _with_runtime(self, graph: Graph, runtimes: Runtimes) -> Graph:
        if isinstance(graph.shape, Unread):
            return graph
        at = self._located[graph.entry]
        try:
            return runtimes.added_to(graph, at)
        except Exception as error:
            files = graph.files | self.files.touched
            return dataclasses.replace(graph, shape=self._forgiven(error, at), files=files)

    def _forgiven(self, error: Exception, at: Location) -> Unread:
        expected = isinstance(error, Unreadable | RecursionError | MemoryError)
        if isinstance(error, Refusal) or not (self.forgiving or expected):
            raise error
        return _explained(error, at)

    def _scripts(self, at: Location) -> set[str]:
        """A JavaScript graph's imports are not followed, so all of its package may matter."""
        if not at.path.endswith(JAVASCRIPT):
            return set()
        directories = ancestors(posixpath.dirname(at.path))
        home = next(
            (d for d in directories if posixpath.join(d, "package.json") in self.files.listing),
            at.home,
        )
        return {
            p
            for p in self.files.listing
            if is_under(p, home) and p.endswith((*JAVASCRIPT, "package.json"))
        }

    def _locked(self, home: str) -> Mapping[str, str]:
        if home not in self._versions:
            touched, self.files.touched = self.files.touched, set()
            try:
                locked = libraries.locked(self.files, home, self._unreadable)
                self._versions[home] = locked, self.files.touched
            finally:
                self.files.touched = touched | self.files.touched
        self.files.touched |= self._versions[home][1]
        return self._versions[home][0]

    def _interpret(self, at: Location, effort: Effort) -> Candidate:
        where = [*roots(self.files, at.home, at.dependencies)]
        reader = GraphReader(self.sources, self.layout, where, self._locked(at.home), effort)
        py = reader.py
        opened = open_entry(py, at)
        if py.gave_up and not at.guessed and not is_graph(py, opened.graph):
            return self._interpret(at, dataclasses.replace(effort, patient=True))
        shape = reader.shape(opened.graph) or _no_graph(reader, at, opened.graph, opened.site.place)
        aliases = dict(_looked_up(reader, at, self.request.lookups))
        classes = reader.types.classes()
        graph = Graph(
            at.id,
            shape,
            at.entry,
            at.served,
            libraries=reader.libraries,
            notes=tuple(dict.fromkeys(reader.notes)),
            mark=opened.mark,
            place=at.place or opened.site.place,
            classes=aliases | classes,
        )
        graphs = list(filter(None, (as_graph(option) for _, option in py.options(opened.graph))))
        compiled = [one for one in graphs if isinstance(one, Compiled)]
        return Candidate(
            at,
            graph,
            found=bool(graphs),
            compiled=bool(compiled),
            variable=not opened.called,
            handed_out=opened.handed_out,
            saves=_saves(reader, compiled, opened.called),
            nested=frozenset(reader.nested),
        )


def _saves(
    reader: GraphReader, graphs: list[Compiled], called: bool
) -> Literal["no", "maybe", "yes"]:
    settings = (reader.py.ready(graph.settings["checkpointer"]) for graph in graphs)
    savers = [saver for saver in settings if saver not in (NONE, TRUE, FALSE)]
    if not savers:
        return "no"
    return "maybe" if called and all(isinstance(saver, Either) for saver in savers) else "yes"


def _no_graph(reader: GraphReader, at: Location, value: Value, place: Place) -> Unread:
    unknown = next((o for _, o in reader.py.options(value) if isinstance(o, Unknown)), None)
    reason = f"`{at.name}` is not a graph, or a function that returns one"
    if unknown:
        reason = reader.doubt("nodes", unknown, unknown.site, f"`{at.name}`").reason
        reason += "" if "limit of" in reason else ", which cannot be followed"
    remedy = (
        "Name the variable or function that builds it, as `entry` under `graphs` in the policy."
    )
    return Unread(reason, remedy, place)


def _looked_up(
    reader: GraphReader, at: Location, refs: Iterable[str]
) -> Iterable[tuple[str, Class]]:
    """The classes that the other side's refs would import on this one."""
    py = reader.py
    for ref in sorted(refs):
        name, _, attribute = ref.partition(":")
        module = py.finder.absolute(name, posixpath.join(posixpath.dirname(at.path), ""))
        if module is None or "." in attribute:
            continue
        with suppress(Unreadable):  # Python could not import it either
            value = py.force(py.export(module, attribute))
            if isinstance(value, ClassValue):
                yield ref, reader.types.describe(value)
            elif value is not MISSING and not _is_undefined(value):
                yield ref, Class(ref, "other", complete=False, place=Place(module.path, 1))


def _is_undefined(value: Value) -> bool:
    return isinstance(value, Unknown) and value.parts[:1] == ("undefined",)


def _explained(error: Exception, at: Location) -> Unread:
    place = at.place or Place(at.path, 1)
    if isinstance(error, Unreadable):
        return dataclasses.replace(error.unread, place=error.unread.place or place)
    if isinstance(error, RecursionError):
        return Unread("its code is nested past the reader's limit", _SIMPLIFY, place)
    if isinstance(error, MemoryError):
        return Unread(
            f"reading it goes past the limit of {MEMORY_BYTES >> 30} GB of memory", _SIMPLIFY, place
        )
    remedy = "Report it as a bug of lgcompat. Meanwhile the policy can ignore this graph."
    return Unread(f"the reader failed on it with {type(error).__name__}", remedy, place)
