"""Reads the graphs of two revisions, and says what could not be analysed."""

import posixpath
from collections.abc import Iterator, Sequence, Set
from dataclasses import dataclass, field, replace

from lgcompat.gate.offload import offload
from lgcompat.gate.options import Options, Read
from lgcompat.policy.governing import POLICY_PATHS, policy_of
from lgcompat.policy.model import Policy
from lgcompat.policy.values import suggestion
from lgcompat.reader.files import is_under
from lgcompat.reader.request import Entry, Request
from lgcompat.sources.relevance import JAVASCRIPT, is_test, matters
from lgcompat.sources.revision import Comparison, Revision, changed_paths
from lgcompat_rules.model.finding import Finding, quoted
from lgcompat_rules.model.shape import Graph, Reading, Unread
from lgcompat_rules.obligations import GraphDiff, diffs

NO_GRAPH = (
    "Name it in `langgraph.json`, with `--graph FILE:NAME`, or under `graphs` in "
    "`.github/lgcompat.yml`."
)
IN_SUBMODULE = (
    "Run `lgcompat check --base DIR --head DIR` on two checkouts that hold the submodule, "
    "then accept this finding."
)


@dataclass(frozen=True)
class Sides:
    base: Reading = field(default_factory=lambda: Reading({}))
    head: Reading = field(default_factory=lambda: Reading({}))
    diffs: tuple[GraphDiff, ...] = ()
    unanalysed: tuple[Finding, ...] = ()  # changed code that could not be compared
    notes: tuple[str, ...] = ()


def request_for(policy: Policy, project: str, only: tuple[Entry, ...] = ()) -> Request:
    also = tuple(Entry(id, graph.entry) for id, graph in policy.graphs.items() if graph.entry)
    ignore = frozenset(id for id, graph in policy.graphs.items() if graph.ignore)
    return Request(project, only, also, ignore)


async def live_revision(comparison: Comparison, ref: str | None) -> Revision:
    # Two directories, or a deploy's two commits, already say what is live.
    return await comparison.revision_at(ref) if ref and comparison.revision_at else comparison.base


async def read_sides(base: Revision, head: Revision, policy: Policy, options: Options) -> Sides:
    changed = await offload(changed_paths, base, head)
    before = request_for(policy, options.project, options.graphs)
    after = before
    if any(path.endswith(POLICY_PATHS) for path in changed):
        # Where graphs are is each side's to say. Which to ignore is only the target branch's.
        theirs = await policy_of(head, options.project)
        if isinstance(theirs, Policy):
            after = replace(before, also=request_for(theirs, options.project).also)
    submodules = {p for p in changed & base.files.keys() if base.files[p].kind == "submodule"}
    changed = frozenset(filter(matters, changed)) | submodules
    if not changed and before == after:
        return Sides()
    old = await reader(options)(base, before)
    old = replace(old, graphs={id: _if_unread(g, before, changed) for id, g in old.graphs.items()})
    spared = _out_of_reach(changed, old) if before == after else {}
    if spared and spared.keys() == old.graphs.keys() and changed.isdisjoint(old.unexplained):
        return Sides(old, old, notes=tuple(_notes(old, old)))
    unlisted = tuple((id, graph.entry) for id, graph in old.graphs.items() if not graph.served)
    listed = frozenset((id, graph.place.path) for id, graph in old.graphs.items() if graph.place)
    after = replace(after, lookups=frozenset(old.classes), counterparts=unlisted, listed=listed)
    # Discovered graphs are chosen by comparing them, so those are all read again.
    same = {id: graph for id, graph in spared.items() if graph.served}
    new = await reader(options)(head, replace(after, ignore=after.ignore.union(same)))
    new = replace(new, graphs=same | dict(new.graphs))
    stops = {id: frozenset(graph.interrupt_before) for id, graph in policy.graphs.items()}
    found = await offload(lambda: tuple(diffs(old, new, stops)))
    unanalysed = (*_unanalysed(old, new, changed), *_behind_submodules(old, submodules))
    notes = (*_notes(old, new, unanalysed), *_strays(policy, old, new, options))
    return Sides(old, new, found, unanalysed, notes)


def reader(options: Options) -> Read:
    from lgcompat.reader.worker import read

    return options.read or read


def _if_unread(graph: Graph, request: Request, changed: frozenset[str]) -> Graph:
    """Its reading stopped short or never began, so it may need files that were not opened."""
    if not isinstance(graph.shape, Unread):
        return graph
    python = {path for path in changed if path.endswith(".py")}
    if request.only or (not graph.served and any(entry.id == graph.id for entry in request.also)):
        return replace(graph, files=graph.files | python)  # after a slip, it could be anywhere
    entry = graph.entry.rpartition(":")[0]
    installed = graph.libraries and not entry.endswith(".py")
    if installed or entry.endswith(JAVASCRIPT):  # its pin or its package is watched instead
        return graph
    home = posixpath.dirname(graph.place.path if graph.place else entry)
    near = {path for path in python if is_under(path, home) and not is_test(path[len(home) :])}
    return replace(graph, files=graph.files | near)


def _out_of_reach(changed: frozenset[str], reading: Reading) -> dict[str, Graph]:
    if not all(path.endswith(".py") for path in changed):
        return {}
    return {id: graph for id, graph in reading.graphs.items() if changed.isdisjoint(graph.files)}


def _unanalysed(base: Reading, head: Reading, changed: frozenset[str]) -> Iterator[Finding]:
    for id, before in base.graphs.items():
        after = head.graphs.get(id)
        if after is None or not _is_touched(before, after, changed):
            continue
        for side, shape in ("", after.shape), (" on the target branch", before.shape):
            if isinstance(shape, Unread):
                reason = f"{quoted(id)} could not be analysed{side}: {shape.reason.rstrip('.')}."
                place = after.place if side else shape.place or after.place
                yield replace(_finding(id, reason, _sentence(shape.remedy)), place=place)
                break
    if touched := sorted(base.unexplained & changed):
        reason = f"{quoted(touched[0])} uses LangGraph, but no graph was found."
        yield _finding(touched[0], reason, NO_GRAPH)


def _behind_submodules(base: Reading, submodules: Set[str]) -> Iterator[Finding]:
    """A graph's files include those that the reader looked for in vain."""
    for id, graph in base.graphs.items():
        used = (at for at in sorted(submodules) for f in graph.files if f.startswith(f"{at}/"))
        if submodule := next(used, None):
            reason = f"{quoted(id)} takes code from the submodule {quoted(submodule)}, which moves."
            yield _finding(id, reason, IN_SUBMODULE)


def _is_touched(before: Graph, after: Graph, changed: frozenset[str]) -> bool:
    alike = isinstance(before.shape, Unread) == isinstance(after.shape, Unread)
    repinned = isinstance(before.shape, Unread) and before.libraries != after.libraries
    return not alike or repinned or not changed.isdisjoint(before.files | after.files)


def _finding(graph: str, message: str, fix: str) -> Finding:
    consequence = "This change touches it, so harm to its threads cannot be ruled out."
    id = f"unresolved:{graph}/source"
    return Finding(id, "unresolved", "error", graph, "source", message, fix, consequence)


def _sentence(text: str) -> str:
    return text[:1].upper() + text[1:].rstrip(".") + "."


def _strays(policy: Policy, base: Reading, head: Reading, options: Options) -> Iterator[str]:
    known = base.graphs.keys() | head.graphs.keys()
    for id, graph in policy.graphs.items():
        if id not in known and not (graph.ignore or options.graphs or options.project):
            advice = suggestion(id, known, "`lgcompat graph` lists them.")
            yield f"The policy has settings for {quoted(id)}, which is no graph: {advice}"


def _notes(base: Reading, head: Reading, said: Sequence[Finding] = ()) -> Iterator[str]:
    if not (base.graphs or head.graphs or said):
        yield f"No graph was found. {NO_GRAPH}"
    for graph in head.graphs.values():
        if isinstance(graph.shape, Unread) and all(f.graph != graph.id for f in said):
            yield f"{quoted(graph.id)} is not analysed: {graph.shape.reason.rstrip('.')}."
    yield from dict.fromkeys(note for graph in head.graphs.values() for note in graph.notes)
