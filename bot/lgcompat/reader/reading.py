"""Reading every graph of a revision. This runs inside the worker."""

from __future__ import annotations

import posixpath
from dataclasses import replace

from lgcompat.errors import Refusal
from lgcompat.reader.discovery import manifests, pins
from lgcompat.reader.discovery.choice import Candidate
from lgcompat.reader.discovery.interpreting import candidate, locked, looked_up
from lgcompat.reader.discovery.location import Location, locate, made_up_id
from lgcompat.reader.discovery.search import Search
from lgcompat.reader.files import Unreadable, ancestors, is_under
from lgcompat.reader.limits import MEMORY_BYTES
from lgcompat.reader.python.interpreter import Effort
from lgcompat.reader.python.source import Sources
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
        self.request = request
        self.forgiving = forgiving  # a fault in the reader leaves one graph unread
        self._unreadable: dict[str, str] = {}
        self._located: dict[str, Location] = {}  # by entry
        self._modules: dict[str, tuple[str, ...]] = {}  # the same

    def read(self) -> Reading:
        request = self.request
        locations = self._locations()
        # An ignored graph is read too, if the search would take it for one that nobody has named.
        # One that the other side has read in full is in the cache that way.
        brief = request.ignore - {id for id, _ in request.listed}
        named = [
            self._read(at, request.bodies and at.id not in brief)
            for at in locations
            if at.id not in request.ignore
            or not (request.only or matches(at.path, request.unsearched))
        ]
        reading = Reading({c.at.id: c.graph for c in named})
        if not request.only:
            reading = self._with_search(named)
        kept = (graph for id, graph in reading.graphs.items() if id not in request.ignore)
        graphs = {graph.id: self._with_lookups(graph) for graph in kept}
        if request.bodies and request.comparable:
            runtimes = Runtimes(self.sources, request)
            graphs = {id: self._with_runtime(graph, runtimes) for id, graph in graphs.items()}
        classes: dict[str, Class] = {}
        for graph in reversed(graphs.values()):
            classes |= graph.classes
        ids = (*(at.id for at in locations), *reading.graphs)
        ignored = {id: "the policy ignores it" for id in ids if id not in graphs}
        return replace(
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
        listed = manifests.locations(self.files, paths, request.listed)
        if request.only:
            return [self._named(entry, listed) for entry in request.only]
        ids = {location.id for location in listed}
        added = (self._named(entry, listed) for entry in request.also)
        return [*listed, *(location for location in added if location.id not in ids)]

    def _with_search(self, named: list[Candidate]) -> Reading:
        search = Search(self.sources, self.request, self._read, named)
        known = [search.with_aliases(c) for c in (*named, *search.chosen)]
        self._modules |= {c.at.entry: c.modules for c in known}
        graphs = {c.at.id: c.graph for c in known[: len(named)]}
        found = {id: graph for id, graph in search.graphs().items() if id not in graphs}
        unexplained, saving = search.unexplained(), search.with_own_saver()
        return Reading(
            graphs | found,
            unexplained=unexplained,
            left_out=dict(search.left_out(unexplained)),
            variants=search.variants,
            own_saver=frozenset(id for id, graph in found.items() if graph.entry in saving),
        )

    def _prefetch(self, paths: list[str]) -> None:
        """One batch with the manifests, the locked versions and the code nearest to them."""
        homes = {self.request.project, *map(posixpath.dirname, paths)}
        near = paths[0] if paths else posixpath.join(self.request.project, "")
        self.files.prefetch([*paths, *pins.paths(self.files, homes)], near)

    def _named(self, entry: Entry, listed: list[Location]) -> Location:
        location = locate(self.files, entry.id or "", entry.target, self.request.project)
        for known in listed:
            if known.entry == location.entry and entry.id in (None, known.id):
                return known
        around = [
            k
            for k in listed
            if is_under(location.path, k.home) and len(k.home) >= len(location.home)
        ]
        return replace(
            location,
            id=entry.id or made_up_id(location.path, location.name, self.request.project),
            dependencies=around[-1].dependencies if around else (),
            behind_auth=any(known.behind_auth for known in around),
        )

    def _read(self, at: Location, bodies: bool) -> Candidate:
        self._located.setdefault(at.entry, at)
        unread = Graph(at.id, at.problem or Unread("", ""), at.entry, at.served, place=at.place)
        result = Candidate(at, unread, found=True)
        with self.files.tracing() as trace:
            try:
                if not at.problem:
                    comparable = bodies and self.request.comparable
                    hasty = at.guessed and not bodies
                    effort = Effort(hasty=hasty, bodies=bodies, comparable=comparable)
                    self._unreadable |= locked(self.files, at.home)[1]
                    result = candidate(self.sources, at, effort)
            except Exception as error:
                result = replace(result, graph=replace(unread, shape=self._forgiven(error, at)))
        if bodies:
            self._modules[at.entry] = result.modules
        own = {at.path, *([at.place.path] if at.place else [])}
        graph = replace(result.graph, files=frozenset(trace.touched | own | self._scripts(at)))
        if at.package:
            pin = {at.package: pins.digest(self.files, at.home, at.package)}
            graph = replace(graph, libraries=pin)
        return replace(result, graph=graph, bodies=bodies)

    def _with_lookups(self, graph: Graph) -> Graph:
        """Adds what the other side's refs would import, where the graph has no such class."""
        own = dict(self.request.classes).get(graph.id, frozenset())
        refs = sorted((self.request.lookups | own) - graph.classes.keys())
        if not refs or isinstance(graph.shape, Unread):
            return graph
        at = self._located[graph.entry]
        with self.files.tracing() as trace:
            try:
                found = looked_up(self.sources, at, refs)
            except Exception as error:
                graph, found = replace(graph, shape=self._forgiven(error, at)), {}
        classes = {ref: graph.classes.get(cls.ref, cls) for ref, cls in found.items()}
        return replace(
            graph, classes=classes | dict(graph.classes), files=graph.files | trace.touched
        )

    def _with_runtime(self, graph: Graph, runtimes: Runtimes) -> Graph:
        if isinstance(graph.shape, Unread):
            return graph
        at = self._located[graph.entry]
        try:
            return runtimes.added_to(graph, at, self._modules[graph.entry])
        except Exception as error:
            files = graph.files | self.files.touched
            return replace(graph, shape=self._forgiven(error, at), files=files)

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


def _explained(error: Exception, at: Location) -> Unread:
    place = at.place or Place(at.path, 1)
    if isinstance(error, Unreadable):
        return replace(error.unread, place=error.unread.place or place)
    if isinstance(error, RecursionError):
        return Unread("its code is nested past the reader's limit", _SIMPLIFY, place)
    if isinstance(error, MemoryError):
        return Unread(
            f"reading it goes past the limit of {MEMORY_BYTES >> 30} GB of memory", _SIMPLIFY, place
        )
    remedy = "Report it as a bug of lgcompat. Meanwhile the policy can ignore this graph."
    return Unread(f"the reader failed on it with {type(error).__name__}", remedy, place)
