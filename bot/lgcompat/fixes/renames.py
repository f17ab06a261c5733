"""The renames that are sure enough to carry a thread's data across, by an edit or by a move."""

from collections.abc import Mapping

from lgcompat_rules.diff.transition import Transition
from lgcompat_rules.model import body as ir
from lgcompat_rules.model.shape import Key, Node
from lgcompat_rules.simulate.graph_index import GraphIndex
from lgcompat_rules.simulate.node_summary import state_keys
from lgcompat_rules.simulate.values import RecordValue, origin
from lgcompat_rules.simulate.walk import steps


def renamed_key(transition: Transition, old: str) -> str | None:
    base, head = transition.base.shape.keys, transition.head.shape.keys
    found = (new for new in head if new not in base and _is_renamed(transition, old, new))
    return rolled_back(old, base, head) or next(found, None)


def rolled_back(
    gone: str, base: Mapping[str, Key | Node], head: Mapping[str, Key | Node]
) -> str | None:
    """The older name that a rollback returns to: base had deprecated it in favour of `gone`."""
    older = (name for name, each in base.items() if each.mark and each.mark.replacement == gone)
    return next((name for name in older if name in head and not head[name].mark), None)


def _is_renamed(transition: Transition, old: str, new: str) -> bool:
    """A value is carried over on the rules' guess and one more sign, or else on two."""
    base, head, origins = transition.base, transition.head, transition.origins
    same_value = any(
        summary.written[new] == base.summaries[origins[node]].written.get(old)
        for node, summary in head.summaries.items()
        if new in summary.written and node in origins
    )
    new_readers = {origins.get(node) for node in readers(head, new)}
    same_reader = not new_readers.isdisjoint(readers(base, old))
    if transition.key_renames.get(old) == new:
        return same_value or same_reader
    return same_value and same_reader and new not in transition.key_renames.values()


def readers(graph: GraphIndex, key: str) -> set[str]:
    return {node for node, summary in graph.summaries.items() if key in state_keys(summary.touched)}


def renamed_payload_keys(transition: Transition, node: str) -> list[tuple[str, str]]:
    """Of the Sends to a node, as base names it. A schema need not declare them."""
    before = _payload(transition.base, node)
    after = _payload(transition.head, transition.renames.get(node, node))
    pairs = ((a, b) for a in before if a not in after for b in after if b not in before)
    return [(old, new) for old, new in pairs if before[old] == after[new]]


def _payload(graph: GraphIndex, node: str) -> dict[str, int]:
    targets = (t for summary in graph.summaries.values() for way, _ in summary.ways for t in way)
    payloads = (t.payload for t in targets if t.node == node and isinstance(t.payload, RecordValue))
    return {str(key): origin(value) for p in payloads for key, value in p.fields.items()}


def renamed_tasks(transition: Transition) -> dict[str, str]:
    before, after = tasks(transition.base), tasks(transition.head)
    gone = [name for name in before if name not in after]
    added = [name for name in after if name not in before]
    # One that does other work under a new name is another task, and must not get saved results.
    pairs = {
        old: new
        for old in gone
        for new in added
        if _is_alike(before[old], after[new], alone=len(gone) == len(added) == 1)
    }
    return pairs if len(set(pairs.values())) == len(pairs) else {}


def tasks(graph: GraphIndex) -> dict[str, ir.RunTask]:
    nodes = graph.shape.nodes.values()
    bodies = (body for node in nodes for body in (node.body, *node.tools.values()))
    return {s.name: s for body in bodies for s in steps(body) if isinstance(s, ir.RunTask)}


def _is_alike(old: ir.RunTask, new: ir.RunTask, alone: bool) -> bool:
    def outside(task: ir.RunTask) -> list[tuple[str, tuple[ir.Term, ...]]]:
        return [(s.name, s.args) for s in steps(task.body) if isinstance(s, ir.Outside)]

    same_effects = bool(outside(old)) and outside(old) == outside(new)
    return old.body == new.body or (alone and old.args == new.args and same_effects)
