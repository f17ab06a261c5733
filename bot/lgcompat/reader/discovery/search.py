"""The graphs of a project that neither a manifest nor the policy names."""

from __future__ import annotations

from collections.abc import Callable, Container, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace

from lgcompat.reader.discovery import choice, clues
from lgcompat.reader.discovery.choice import Candidate
from lgcompat.reader.discovery.location import Location, home_of, made_up_id
from lgcompat.reader.discovery.scope import scope
from lgcompat.reader.files import Files, Unreadable
from lgcompat.reader.python.source import Sources
from lgcompat.reader.request import Request
from lgcompat.sources.relevance import is_aside
from lgcompat_rules.model.shape import Graph, Unread

Read = Callable[[Location, bool], Candidate]  # with or without bodies

EXAMPLE = "it is among examples or documentation that the application does not import"
THROWAWAY = "a function builds it, runs it and keeps no thread of it"
NOT_FOUND = "it uses LangGraph, but no graph was found in it"

_MAX_HOPS = 5  # functions that pass their arguments on to a factory, one to the next


class Search:
    """Reads each name that may give a graph, and keeps those that can have threads."""

    def __init__(
        self, sources: Sources, request: Request, read: Read, named: Sequence[Candidate]
    ) -> None:
        self._sources, self._request, self._read, self._named = sources, request, read, named
        ids = {candidate.at.id for candidate in named}
        self._counterparts = {id: entry for id, entry in request.counterparts if id not in ids}
        self._wanted = set(self._counterparts.values())
        self._code, examples = scope(sources.files, request)
        self._clues, self._example_clues = clues.of(self._code), clues.of(examples)
        if not self._clues.making and not self._any_real(named):  # the examples are all there is
            self._code |= examples
            self._clues, self._example_clues = clues.of(self._code), clues.of({})
        self._links = dict(_through_links(sources.files, named))
        self.variants: dict[str, frozenset[str]] = {}
        self.candidates = self._candidates()
        self.chosen = self._chosen()

    def graphs(self) -> dict[str, Graph]:
        """By id. A graph of the other side keeps its id, also once a manifest has taken it up."""
        before = {id for id, _ in (*self._request.listed, *self._request.counterparts)}
        before |= self._request.ignore
        newly_named = [c for c in self._named if c.at.id not in before and not c.at.problem]
        found = {c.graph.entry: self.with_aliases(c).graph for c in (*newly_named, *self.chosen)}
        ids = clues.matched(list(found), self._counterparts)
        graphs = {c.graph.id: found[c.graph.entry] for c in self.chosen if c.graph.entry not in ids}
        return graphs | {
            id: replace(found[entry], id=id, served=False) for entry, id in ids.items()
        }

    def with_aliases(self, candidate: Candidate) -> Candidate:
        return choice.with_aliases(candidate, self.candidates)

    def unexplained(self) -> frozenset[str]:
        """Files with LangGraph code that belongs to no graph."""
        known = [*self._named, *self.candidates]
        scripts = clues.javascript(self._sources.files, self._request)
        suspects = [*self._clues.making, *scripts.making]
        if not self._any_real(known):
            suspects += [*self._clues.using, *scripts.using]
        return frozenset(suspects).difference(*(c.graph.files for c in (*known, *self.chosen)))

    def left_out(self, unexplained: Iterable[str]) -> Iterator[tuple[str, str]]:
        covered = [*self._named, *self.chosen]
        reached = frozenset[str]().union(*(c.graph.files for c in covered))
        origins = choice.origins(covered).union(*(c.nested for c in covered))
        for candidate in self.candidates:
            if candidate.is_throwaway and not candidate.origins <= origins:
                origins |= candidate.origins
                yield candidate.graph.id, THROWAWAY
        yield from ((path, NOT_FOUND) for path in sorted(unexplained))
        yield from ((path, EXAMPLE) for path in self._example_clues.making if path not in reached)

    def with_own_saver(self) -> set[str]:
        """The entries that may keep their threads somewhere else than on an Agent Server."""
        saving = choice.origins(c for c in self.candidates if c.saves == "yes")
        return {c.graph.entry for c in self.chosen if c.origins & saving}

    def _any_real(self, graphs: Sequence[Candidate]) -> bool:
        """Whether any of them is more than an example."""
        project = len(self._request.project)
        return any(c.at.path in self._code or not is_aside(c.at.path[project:]) for c in graphs)

    def _candidates(self) -> list[Candidate]:
        results = self._in_files(self._clues.building, frozenset())
        # A factory that is handed its nodes is not a graph. What its callers make of it is.
        heirs = self._subclasses(results)
        results |= self._callers([*results.values()], lambda c: c.is_template, results | heirs)
        variants = self._callers([*results.values()], lambda c: c.has_options, results | heirs)
        known = results | heirs | variants
        variants |= self._callers(
            [c for c in heirs.values() if c.takes_arguments],
            lambda c: c.is_template or c.has_options,
            known,
        )
        variants |= heirs
        # The other methods of a class may first set what its builder reads from `self`.
        for method in [r.at for r in results.values() if r.is_factory and "." in r.at.name]:
            name = frozenset({method.name.rpartition(".")[2]})
            variants |= self._in_files([method.path], name, {*results, *variants})
        results |= {entry: replace(result, variant=True) for entry, result in variants.items()}
        # A file that cannot be read is said once, of the named graph that needs it.
        broken = {
            p for c in self._named if isinstance(c.graph.shape, Unread) for p in c.graph.files
        }
        found = [
            result
            for result in results.values()
            if result.found
            if not (isinstance(result.graph.shape, Unread) and result.at.path in broken)
        ]
        # After `graph.checkpointer = saver` somewhere, any of them may have threads.
        if self._clues.attaching:
            return [_with_checkpointer(c) for c in found]
        return found

    def _callers(
        self, factories: list[Candidate], matters: Callable[[Candidate], bool], skip: Iterable[str]
    ) -> dict[str, Candidate]:
        """Of the factories that matter, and of callers that pass their own arguments on."""
        results: dict[str, Candidate] = {}
        for _ in range(_MAX_HOPS):
            names = frozenset(c.at.name.rpartition(".")[2] for c in factories if matters(c))
            if not names:
                break
            found = self._in_files(clues.callers(self._code, names), names, {*skip, *results})
            results |= found
            factories = [c for c in found.values() if c.takes_arguments]
        return results

    def _subclasses(self, known: dict[str, Candidate]) -> dict[str, Candidate]:
        """For `Base` or `Base.build`, the same of each class that inherits from it."""
        results: dict[str, Candidate] = {}
        waiting = [c for c in known.values() if c.found and c.of_class and "[" not in c.at.name]
        while waiting:
            parent = waiting.pop().at
            base, dot, method = parent.name.partition(".")
            for path in clues.heirs(self._code, frozenset({base})):
                path = self._links.get(path, path)
                for function, heir in self._heirs(path, base):
                    # A function may build the graph itself, or hand out the class or an instance.
                    names = (
                        [function, function + dot + method] if function else [heir + dot + method]
                    )
                    words = parent.factories | {base, *([heir, method] if function else [])}
                    for at in (self._location(path, name, words) for name in names):
                        if at.entry not in known and at.entry not in results:
                            results |= self._with_siblings(at)
                            waiting.append(results[at.entry])
        return {entry: replace(c, subclass=True) for entry, c in results.items() if c.found}

    def _heirs(self, path: str, base: str) -> list[tuple[str, str]]:
        def find() -> list[tuple[str, str]]:
            return list(clues.subclasses(self._sources.get(path), base))

        try:
            return self._sources.recall(("heirs", path, base), find)
        except Unreadable:
            return [("", "graph")]  # reading it says what is wrong with the file

    def _location(self, path: str, name: str, factories: frozenset[str]) -> Location:
        project = self._request.project
        id, home = made_up_id(path, name, project), home_of(self._sources.files, path, project)
        return Location(id, path, name, home, guessed=True, factories=factories)

    def _with_siblings(self, at: Location) -> dict[str, Candidate]:
        """An entry that makes or holds several graphs gives `name[label]` for each further one."""
        results = {at.entry: self._read(at, False)}
        for label in results[at.entry].siblings:
            sibling = self._location(at.path, f"{at.name}[{label}]", at.factories)
            results[sibling.entry] = self._read(sibling, False)
        return results

    def _in_files(
        self, paths: list[str], factories: frozenset[str], skip: Container[str] = ()
    ) -> dict[str, Candidate]:
        results: dict[str, Candidate] = {}
        named = {c.at.entry: c for c in self._named if c.variable}
        for path in (self._links.get(path, path) for path in paths):
            try:
                names = self._names(path, factories)
            except Unreadable:
                names = ["graph"]  # reading it says what is wrong with the file
            for name in dict.fromkeys(names):
                at = self._location(path, name, factories)
                if at.entry not in skip and (at.entry not in named or at.entry in self._wanted):
                    results |= self._with_siblings(at)
        return results

    def _names(self, path: str, factories: frozenset[str]) -> list[str]:
        def find() -> list[str]:
            return list(clues.candidates(self._sources.get(path), factories))

        return self._sources.recall(("names", path, sorted(factories)), find)

    def _chosen(self) -> list[Candidate]:
        named, wanted = self._named, self._wanted
        entries = {c.at.entry for c in named}
        any_handed_out = bool(named) or any(c.handed_out for c in self.candidates)
        lasting = [
            c
            for c in self.candidates
            if c.at.entry in wanted
            or not (c.at.entry in entries or (any_handed_out and c.is_throwaway))
        ]
        before = dict(self._request.variants)
        outermost = choice.outermost(lasting, named, wanted)
        chosen, self.variants = choice.distinct(outermost, named, wanted, before)
        # Only its nodes' bodies show that a graph runs another as a subgraph.
        doubtful = len(chosen) + len(named) > 1 and any(c.at.entry not in wanted for c in chosen)
        if doubtful:
            named = [c if c.bodies else self._read(c.at, True) for c in named]
        whole = doubtful or self._request.bodies  # and the first look may have left gaps
        chosen = [self._read(c.at, True) if whole or c.is_open else c for c in chosen]
        self._named = named
        saving = [c for c in lasting if c.saves == "yes"]
        kept = {c.at.entry for c in choice.outermost([*chosen, *saving], named, wanted)}
        return [c for c in chosen if c.at.entry in kept]


def _with_checkpointer(candidate: Candidate) -> Candidate:
    """A further graph of one function is more often its subgraph, which "yes" would list apart."""
    further = "[" in candidate.at.name and candidate.saves == "no"
    return replace(candidate, saves="maybe" if candidate.is_throwaway or further else "yes")


def _through_links(files: Files, named: Sequence[Candidate]) -> Iterator[tuple[str, str]]:
    """For a file that a named graph reaches by a symbolic link, the path by which it does."""
    for path in sorted({path for c in named for path in c.graph.files}):
        with suppress(Unreadable):
            if (real := files.real(path)) != path:
                yield real, path
