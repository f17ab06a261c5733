"""The policy of the target branch governs, so that no change can relax its own gate."""

import posixpath
import re
from dataclasses import dataclass

from lgcompat.policy.document import MAX_BYTES, TOO_LARGE, InvalidPolicy
from lgcompat.policy.model import GraphPolicy, Policy, ThreadPolicy
from lgcompat.policy.parse import parse
from lgcompat.sources.revision import Comparison, Revision
from lgcompat_rules.model.finding import quoted
from lgcompat_rules.model.place import Place

POLICY_PATHS = (".github/lgcompat.yml", ".github/lgcompat.yaml")
_ENTRY = re.compile(r"(?<![\w./-])[\w./-]+\.py:\w[\w.]*")


@dataclass(frozen=True)
class PolicyProblem:
    message: str
    place: Place


@dataclass(frozen=True)
class Governing:
    policy: Policy
    note: str = ""  # says so when the defaults stand in for an invalid policy
    broken: PolicyProblem | None = None  # what is wrong with the policy that the change would leave


async def governing(comparison: Comparison, project: str = "") -> Governing:
    at_tip = await policy_of(comparison.base, project)
    at_head = await policy_of(comparison.head, project)
    broken = at_head if isinstance(at_head, PolicyProblem) else None
    if isinstance(at_tip, Policy):
        return Governing(at_tip, "", broken)
    note = (
        f"The target branch's policy is invalid at {quoted(at_tip.place)}, "
        "so this check used the defaults and hides thread ids."
    )
    repaired = at_head if isinstance(at_head, Policy) else Policy()
    stand_in = await _stand_in(repaired, comparison.base, at_tip.place.path, project)
    return Governing(stand_in, note, broken)


async def _stand_in(repaired: Policy, base: Revision, path: str, project: str) -> Policy:
    """The defaults, with all that makes them stricter in the repair or in the invalid text."""

    def exists(entry: str) -> bool:
        return posixpath.normpath(posixpath.join(project, entry.rpartition(":")[0])) in base.files

    graphs = {
        id: GraphPolicy(entry=g.entry if exists(g.entry or "") else None, interrupt_before=stops)
        for id, g in repaired.graphs.items()
        if (stops := g.interrupt_before) or g.entry
    }
    file = base.files[path]
    readable = file.kind == "file" and (file.size or 0) <= MAX_BYTES
    text = (await base.read([path]))[0].decode(errors="replace") if readable else ""
    listed = {posixpath.normpath(graph.entry) for graph in graphs.values() if graph.entry}
    for written in _ENTRY.findall(re.sub("#.*", "", text)):
        graph = GraphPolicy(entry=written)
        entry = (_seen_from(project, graph) if project and path in POLICY_PATHS else graph).entry
        if entry and exists(entry) and (entry := posixpath.normpath(entry)) not in listed:
            graphs.setdefault(re.sub(r"\.py:|/", ".", entry), GraphPolicy(entry=entry))
    return Policy(
        graphs=graphs,
        rules={rule: level for rule, level in repaired.rules.items() if level == "error"},
        require_unreachable=repaired.require_unreachable,
        threads=ThreadPolicy(show_ids="never"),
    )


async def policy_of(revision: Revision, project: str = "") -> Policy | PolicyProblem:
    """The root's policy, or else the project's own. Entries come relative to the project."""
    for directory in dict.fromkeys(("", project)):
        paths = (posixpath.join(directory, path) for path in POLICY_PATHS)
        if found := [path for path in paths if path in revision.files]:
            try:
                policy = parse(await _content(revision, found))
            except InvalidPolicy as invalid:
                return PolicyProblem(invalid.message, Place(found[0], invalid.line))
            if directory == project:
                return policy
            graphs = {id: _seen_from(project, graph) for id, graph in policy.graphs.items()}
            return policy.model_copy(update={"graphs": graphs})
    return Policy()


async def _content(revision: Revision, paths: list[str]) -> bytes:
    file = revision.files[paths[0]]
    if len(paths) > 1:
        raise InvalidPolicy(1, f"There is also a {quoted(paths[1])}: keep one of the two.")
    if file.kind != "file":
        raise InvalidPolicy(1, f"The policy is a {file.kind}: make it a plain file.")
    if (file.size or 0) > MAX_BYTES:
        raise InvalidPolicy(1, TOO_LARGE)
    return (await revision.read(paths))[0]


def _seen_from(project: str, graph: GraphPolicy) -> GraphPolicy:
    """An entry outside the project is another project's."""
    entry = posixpath.normpath(graph.entry or "")
    inside = entry.startswith(f"{project}/")
    return graph.model_copy(update={"entry": entry[len(project) + 1 :] if inside else None})
