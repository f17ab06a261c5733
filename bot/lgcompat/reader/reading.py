"""Reading every graph of a revision. This runs inside the worker."""

from __future__ import annotations

import dataclasses
import posixpath
from collections.abc import Container, Iterable, Mapping
from contextlib import suppress

from lgcompat.errors import Refusal
from lgcompat.reader import libraries
from lgcompat.reader.discovery import choice, discovery, manifests, pins
from lgcompat.reader.discovery.choice import Candidate
from lgcompat.reader.discovery.entries import open_entry
from lgcompat.reader.discovery.location import Location, home_of, locate, made_up_id, roots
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
from lgcompat.sources.relevance import JAVASCRIPT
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

    def read(self) -> Reading:
        request = self.request
        paths = manifests.paths(self.files, request.project)
        self._prefetch(paths)
        listed = manifests.locations(self.layout, paths, request.listed)
        if request.only:
            locations = [self._named(entry, listed) for entry in request.only]
        else:
            added = [self._named(entry, listed) for entry in request.also]
            ids = {location.id for location in listed}
            locations = [*listed, *(location for location in added if location.id not in ids)]
        wanted = [at for at in locations if at.id not in request.ignore]
        graphs = {at.id: self._read(at, request.bodies).graph for at in wanted}
        missing = {id: entry for id, entry in request.counterparts if id not in graphs}
        unexplained: list[str] = []
        if not request.only and (not listed or missing):
            search = discovery.search(self.files, request.project)
            candidates = self._candidates(search.building)
            graphs |= self._discovered(candidates, graphs, missing, everything=not listed)
            if not graphs and not locations and not request.ignore:
                unexplained = search.using + discovery.javascript(self.files, request.project)
            elif not listed:
                explained = {at.path for at in (*locations, *(c.at for c in candidates))}
                explained.update(*(graph.files for graph in graphs.values()))
                unexplained = [path for path in search.making if path not in explained]
        graphs = {id: graph for id, graph in graphs.items() if id not in request.ignore}
        classes: dict[str, Class] = {}
        for graph in reversed(graphs.values()):
            classes |= graph.classes
        return Reading(graphs, classes, frozenset(unexplained))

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
        )

    def _candidates(self, paths: list[str]) -> list[Candidate]:
        results = self._in_files(paths, frozenset())
        # A factory that is handed its nodes is not a graph. What its callers make of it is.
        if templates := frozenset(r.at.name for r in results.values() if r.is_template):
            callers = discovery.callers(self.files, self.request.project, templates)
            results |= self._in_files(callers, templates, skip=results)
        return [result for result in results.values() if result.found]

    def _discovered(
        self,
        candidates: list[Candidate],
        named: Mapping[str, Graph],
        counterparts: dict[str, str],
        everything: bool,
    ) -> dict[str, Graph]:
        known, wanted = list(named.values()) if everything else [], set(counterparts.values())
        chosen = choice.distinct(candidates, known, wanted)
        # Only its nodes' bodies show that a graph runs another as a subgraph.
        if self.request.bodies or len(chosen) > 1:
            chosen = choice.outermost([self._read(c.at, bodies=True) for c in chosen], wanted)
        found = [candidate.graph for candidate in chosen]
        ids = discovery.matched([graph.entry for graph in found], counterparts)
        return {
            (id := ids.get(graph.entry, graph.id)): dataclasses.replace(graph, id=id)
            for graph in found
            if everything or graph.entry in ids
        }

    def _in_files(
        self, paths: list[str], factories: frozenset[str], skip: Container[str] = ()
    ) -> dict[str, Candidate]:
        project, results = self.request.project, {}
        for path in paths:
            home = home_of(self.files, path, project)
            try:
                names = list(discovery.candidates(self.sources.get(path), factories))
            except Unreadable:
                names = ["graph"]  # reading it says what is wrong with the file
            for name in dict.fromkeys(names):
                at = Location(made_up_id(path, name, project), path, name, home, guessed=True)
                if at.entry not in skip:
                    results[at.entry] = self._read(at, bodies=False)
        return results

    def _read(self, at: Location, bodies: bool) -> Candidate:
        self.files.touched = {at.path, *([at.place.path] if at.place else [])}
        unread = Graph(at.id, at.problem or Unread("", ""), at.entry, at.served, place=at.place)
        result = Candidate(at, unread, found=True)
        try:
            if not at.problem:
                comparable = bodies and self.request.comparable
                result = self._interpret(at, Effort(bodies=bodies, comparable=comparable))
        except Refusal:
            raise
        except Exception as error:
            if not self.forgiving and not isinstance(
                error, Unreadable | RecursionError | MemoryError
            ):
                raise
            result.graph = dataclasses.replace(unread, shape=_explained(error, at))
        files = frozenset(self.files.touched | self._scripts(at))
        if at.package:
            pin = {at.package: pins.digest(self.files, at.home, at.package)}
            result.graph = dataclasses.replace(result.graph, libraries=pin)
        result.graph = dataclasses.replace(result.graph, files=files)
        return result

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
                self._versions[home] = libraries.locked(self.files, home), self.files.touched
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
            saves=any(_saves(reader, one) for one in compiled),
            nested=frozenset(reader.nested),
        )


def _saves(reader: GraphReader, graph: Compiled) -> bool:
    saver = reader.py.ready(graph.settings["checkpointer"])
    return saver not in (NONE, TRUE, FALSE) and not isinstance(saver, Either)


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
