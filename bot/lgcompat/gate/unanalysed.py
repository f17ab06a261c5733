"""Changes that could not be compared. Each is a finding, since silence would read as a pass."""

import posixpath
from collections.abc import Iterator, Set
from dataclasses import replace

from lgcompat.reader.files import is_under
from lgcompat.reader.request import Request
from lgcompat.sources.relevance import JAVASCRIPT, is_aside, is_test, matches
from lgcompat_rules.model.finding import Finding, quoted
from lgcompat_rules.model.place import Place
from lgcompat_rules.model.shape import Graph, Reading, Unread

NO_GRAPH = (
    "Name it in `langgraph.json`, with `--graph FILE:NAME`, or under `graphs` in "
    "`.github/lgcompat.yml`."
)
NOT_A_GRAPH = (
    "If it holds no graph with threads, list it under `search.ignore_paths` in the policy."
)
IN_SUBMODULE = (
    "Run `lgcompat check` in a clone that has both of its commits "
    "(`git submodule update --init`). The App cannot, so accept this finding afterwards."
)


def with_unopened_files(graph: Graph, request: Request, changed: Set[str]) -> Graph:
    """If its reading stopped short or never began, it may need files that were not opened."""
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


def unanalysed(base: Reading, head: Reading, changed: Set[str]) -> Iterator[Finding]:
    for id, before in base.graphs.items():
        after = head.graphs.get(id)
        if after is None or not _is_touched(before, after, changed):
            continue
        for side, shape in ("", after.shape), (" on the target branch", before.shape):
            if isinstance(shape, Unread):
                reason = f"{quoted(id)} could not be analysed{side}: {shape.reason.rstrip('.')}."
                place = after.place if side else shape.place or after.place
                yield _finding(id, reason, _sentence(shape.remedy), place)
                break
    for path in sorted(base.unexplained & changed):
        reason = f"{quoted(path)} uses LangGraph, but no graph was found in it."
        yield _finding(path, reason, f"{NO_GRAPH} {NOT_A_GRAPH}", Place(path, 1))
    yield from _unreadable_versions(base, head, changed)


def _unreadable_versions(base: Reading, head: Reading, changed: Set[str]) -> Iterator[Finding]:
    needed = {path for side in (base, head) for g in side.graphs.values() for path in g.files}
    for path in sorted({*base.unreadable, *head.unreadable} & changed & needed):
        cause, fix = head.unreadable.get(path), "Correct the file."
        if not cause:
            cause = f"{base.unreadable[path]} on the target branch"
            fix = "Compare the versions of LangGraph's libraries by hand, and accept this finding."
        reason = f"The versions that this change installs cannot be compared: {cause}."
        yield _finding(path, reason, fix, Place(path, 1))


def behind_submodules(base: Reading, moved: Set[str], request: Request) -> Iterator[Finding]:
    """`moved` are the submodules whose content is not at hand on both sides."""
    place, unused = Place(".gitmodules", 1), set(moved)
    for id, graph in base.graphs.items():
        # A graph's files include those that the reader looked for in vain.
        used = sorted(at for at in moved if any(is_under(path, at) for path in graph.files))
        if used:
            unused.difference_update(used)
            reason = f"{quoted(id)} takes code from the submodule {quoted(used[0])}, which moves."
            yield _finding(id, reason, IN_SUBMODULE, place)
    for path in sorted(unused):
        if may_hold_graphs(path, request):
            reason = f"The submodule {quoted(path)} moves, and could not be searched for graphs."
            yield _finding(path, reason, f"{IN_SUBMODULE} {NOT_A_GRAPH}", place)


def may_hold_graphs(submodule: str, request: Request) -> bool:
    if is_under(f"{request.project}/", submodule):
        return True
    aside = is_aside(f"{submodule[len(request.project) :]}/")
    searched = is_under(submodule, request.project) and not request.only
    return searched and not aside and not matches(submodule, request.unsearched)


def _is_touched(before: Graph, after: Graph, changed: Set[str]) -> bool:
    alike = isinstance(before.shape, Unread) == isinstance(after.shape, Unread)
    repinned = isinstance(before.shape, Unread) and before.libraries != after.libraries
    return not alike or repinned or not changed.isdisjoint(before.files | after.files)


def _finding(graph: str, message: str, fix: str, place: Place | None) -> Finding:
    consequence = "This change touches it, so harm to its threads cannot be ruled out."
    id = f"unresolved:{graph}/source"
    return Finding(
        id, "unresolved", "error", graph, "source", message, fix, consequence, place=place
    )


def _sentence(text: str) -> str:
    return text[:1].upper() + text[1:].rstrip(".") + "."
