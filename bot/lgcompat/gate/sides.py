"""Reads the graphs of two revisions, and pairs them."""

import posixpath
from collections.abc import Iterator, Sequence, Set
from dataclasses import dataclass, field, replace

from lgcompat.errors import Refusal
from lgcompat.gate import coverage
from lgcompat.gate.offload import offload
from lgcompat.gate.options import Options, Read
from lgcompat.gate.unanalysed import NO_GRAPH, behind_submodules, unanalysed, with_unopened_files
from lgcompat.policy.governing import POLICY_PATHS, policy_of
from lgcompat.policy.model import Policy
from lgcompat.policy.values import suggestion
from lgcompat.reader.request import Entry, Request
from lgcompat.report.model import LeftOut
from lgcompat.sources.memory import in_memory
from lgcompat.sources.naming import relevant
from lgcompat.sources.relevance import JAVASCRIPT, is_aside, is_test
from lgcompat.sources.revision import Comparison, Revision, changed_paths
from lgcompat.sources.stores import stores
from lgcompat.sources.submodules import closed_on_both
from lgcompat_rules.model.finding import Finding, quoted
from lgcompat_rules.model.shape import Graph, Reading, Shape
from lgcompat_rules.obligations import GraphDiff, diffs


@dataclass(frozen=True)
class Sides:
    base: Reading = field(default_factory=lambda: Reading({}))
    head: Reading = field(default_factory=lambda: Reading({}))
    diffs: tuple[GraphDiff, ...] = ()
    unanalysed: tuple[Finding, ...] = ()  # changed code that could not be compared
    notes: tuple[str, ...] = ()
    left_out: tuple[LeftOut, ...] = ()
    rehearsed: frozenset[str] = frozenset()  # the graphs to rehearse, even if no rule objects
    revision: Revision = field(default_factory=lambda: in_memory({}))  # base's

    @property
    def covered(self) -> list[str]:
        left = {each.graph for each in self.left_out}
        return [id for id in self.base.graphs if id not in left]


def request_for(policy: Policy, project: str, only: tuple[Entry, ...] = ()) -> Request:
    also = tuple(Entry(id, graph.entry) for id, graph in policy.graphs.items() if graph.entry)
    ignore = frozenset(id for id, graph in policy.graphs.items() if graph.ignore)
    return Request(project, only, also, ignore, policy.search.ignore_paths)


def reader(options: Options) -> Read:
    from lgcompat.reader.worker import read

    return options.read or read


async def live_revision(comparison: Comparison, ref: str | None) -> Revision:
    # Two directories, or a deploy's two commits, already say what is live.
    return await comparison.revision_at(ref) if ref and comparison.revision_at else comparison.base


async def read_sides(base: Revision, head: Revision, policy: Policy, options: Options) -> Sides:
    base, head, submodules = await offload(closed_on_both, base, head)
    changed = await offload(changed_paths, base, head)
    before = after = request_for(policy, options.project, options.graphs)
    if any(path.endswith(POLICY_PATHS) for path in changed):
        # Where graphs are is each side's to say. Which to ignore is only the target branch's.
        theirs = await policy_of(head, options.project)
        if isinstance(theirs, Policy):
            after = replace(before, also=request_for(theirs, options.project).also)
    changed = await relevant(changed, base) | submodules
    if not changed and before == after:
        return Sides(left_out=(coverage.NOTHING_CHANGED,))
    read = reader(options)
    old = await read(base, before)
    graphs = {id: with_unopened_files(graph, before, changed) for id, graph in old.graphs.items()}
    old = new = replace(old, graphs=graphs)
    # A graph may list a directory, and so depend on a file that base does not have.
    adds = any(path not in base.files and not is_test(path) for path in changed)
    spared = _out_of_reach(changed, old) if before == after and not adds else {}
    if spared and await _changes_stores(changed, base, head):
        spared = {}
    reached = not spared or spared.keys() != graphs.keys() or old.unexplained & changed
    if reached:
        new = await _read_head(head, after, old, spared, read)
        old = await _with_overlooked(old, new, base, before, read)

    def compared() -> Sides:
        stops = {id: frozenset(graph.interrupt_before) for id, graph in policy.graphs.items()}
        doubts = (*unanalysed(old, new, changed), *behind_submodules(old, submodules, before))
        notes = (*_notes(old, new, bool(doubts)), *_strays(policy, old, new, options))
        left_out = tuple(coverage.left_out(old, new, head, before))
        found = tuple(diffs(old, new, stops)) if reached else ()
        touched = _touched(old, new, found, changed) if options.rehearse else ()
        return Sides(old, new, found, doubts, notes, left_out, frozenset(touched), base)

    return await offload(compared)


def _touched(
    base: Reading, head: Reading, found: Sequence[GraphDiff], changed: Set[str]
) -> Iterator[str]:
    """A run can open a data file that the reader never saw it name."""
    data = any(not path.endswith((".py", *JAVASCRIPT)) for path in changed)
    concerned = {diff.transition.graph for diff in found if diff.concerns}
    for id in base.graphs.keys() & head.graphs.keys():
        before, after = base.graphs[id], head.graphs[id]
        reached = data or id in concerned or not changed.isdisjoint(before.files | after.files)
        if reached and not before.entry.rpartition(":")[0].endswith(JAVASCRIPT):
            yield id


def _out_of_reach(changed: Set[str], reading: Reading) -> dict[str, Graph]:
    if not all(path.endswith(".py") for path in changed):
        return {}
    return {id: graph for id, graph in reading.graphs.items() if changed.isdisjoint(graph.files)}


async def _changes_stores(changed: Set[str], base: Revision, head: Revision) -> bool:
    """A file that no graph imports can still change the settings of one, or its environment."""
    paths = [p for p in sorted(changed) if p in base.files and not is_aside(p)]
    kept = [path for path in paths if path in head.files]
    try:
        old = dict(zip(paths, await base.read(paths), strict=True))
        new = dict(zip(kept, await head.read(kept), strict=True))
    except Refusal:
        return True
    return await offload(lambda: any(stores(old[p]) != stores(new.get(p, b"")) for p in paths))


async def _read_head(
    head: Revision, request: Request, base: Reading, spared: dict[str, Graph], read: Read
) -> Reading:
    graphs = base.graphs
    # Discovered graphs are chosen by comparing them, so those are all read again.
    same = {id: graph for id, graph in spared.items() if graph.served}
    request = replace(
        request,
        ignore=request.ignore.union(same),
        classes=tuple((id, frozenset(graph.classes)) for id, graph in graphs.items()),
        counterparts=tuple((id, graph.entry) for id, graph in graphs.items() if not graph.served),
        variants=tuple(base.variants.items()),
        listed=frozenset((id, graph.place.path) for id, graph in graphs.items() if graph.place),
    )
    reading = await read(head, request)
    # A graph that has left its manifest is gone from the server, though a search still finds it.
    served = {graph.entry for graph in graphs.values() if graph.served}
    kept = {
        id: graph
        for id, graph in reading.graphs.items()
        if id in graphs or graph.served or graph.entry not in served
    }
    return replace(reading, graphs=same | kept)


async def _with_overlooked(
    old: Reading, new: Reading, base: Revision, request: Request, read: Read
) -> Reading:
    """A graph that only head names may be older than its name, and so have threads."""
    known = {graph.entry for graph in old.graphs.values()}
    entries = tuple(
        Entry(id, posixpath.relpath(f"/{graph.entry}", f"/{request.project}"))
        for id, graph in new.graphs.items()
        if id not in old.graphs and graph.entry not in known and isinstance(graph.shape, Shape)
        if graph.entry.rpartition(":")[0] in base.files
    )
    if not entries:
        return old
    earlier = await read(base, replace(request, only=entries))
    found = {id: graph for id, graph in earlier.graphs.items() if isinstance(graph.shape, Shape)}
    return replace(old, graphs={**old.graphs, **found}, classes={**earlier.classes, **old.classes})


def _strays(policy: Policy, base: Reading, head: Reading, options: Options) -> Iterator[str]:
    known = base.graphs.keys() | head.graphs.keys()
    for id, graph in policy.graphs.items():
        if id not in known and not (graph.ignore or options.graphs or options.project):
            advice = suggestion(id, known, "`lgcompat graph` lists them.")
            yield f"The policy has settings for {quoted(id)}, which is no graph: {advice}"


def _notes(base: Reading, head: Reading, doubted: bool) -> Iterator[str]:
    if not (base.graphs or head.graphs or doubted):
        yield f"No graph was found. {NO_GRAPH}"
    for cause in head.unreadable.values():
        yield f"Some library versions may not be known, since {cause}."
    yield from dict.fromkeys(note for graph in head.graphs.values() for note in graph.notes)
