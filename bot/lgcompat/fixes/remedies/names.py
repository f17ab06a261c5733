"""Where a stored name follows from a name in the code, the old one can be pinned for good."""

from collections.abc import Iterator
from functools import partial

from lgcompat.fixes import edits
from lgcompat.fixes.remedies.remedy import Problem, Remedy, placed
from lgcompat.fixes.renames import renamed_tasks
from lgcompat_rules.diff.transition import Transition
from lgcompat_rules.model.finding import quoted
from lgcompat_rules.simulate.graph_index import GraphIndex


def for_node(problem: Problem) -> Iterator[Remedy]:
    transition, old = problem.transition, problem.subject
    base, head = transition.base.shape, transition.head.shape
    before, new = base.nodes[old], transition.renames.get(old, "")
    if now := head.nodes.get(old):
        enum, dot, _ = now.label.partition(".")
        if dot and before.label == old != now.label:
            summary = f"Made {quoted(enum)} spell its members by value, as nodes are stored."
            yield Remedy(summary, edits.SpellByValue(problem.files, enum))
    elif new and head.kind == "agent":
        (was, _, hook), (name, _, same) = old.rpartition("."), new.rpartition(".")
        if was and name and hook == same:
            yield Remedy(_pinned(name, was), edits.PinMiddleware(problem.files, was, name))
    elif new and (before.function, head.nodes[new].function) == (old, new) and new not in head.keys:
        edit = edits.PinNode(problem.files, placed(head.nodes[new].place), old, new)
        yield Remedy(_pinned(new, old), edit, partial(_is_pinned, transition.head, old, new))


def _is_pinned(before: GraphIndex, old: str, new: str, fixed: Transition) -> bool:
    """The graph is the author's, but for that one name."""

    def name(node: str) -> str:
        return old if node == new else node

    after = fixed.head
    routes = {name(node): set(map(name, to)) for node, to in before.successors.items()}
    side_effects = {((name(nodes[0]), *nodes[1:]), label) for nodes, label in before.side_effects}
    return (
        routes == after.successors
        and side_effects == set(after.side_effects)
        and set(map(name, before.shape.interrupt_before)) == after.shape.interrupt_before
        and set(map(name, before.shape.interrupt_after)) == after.shape.interrupt_after
    )


def for_entrypoint(problem: Problem) -> Iterator[Remedy]:
    old, new = problem.subject, problem.concern.change.replacement
    place = placed(problem.transition.head.shape.nodes[new].place)
    yield Remedy(_pinned(new, old), edits.PinEntrypoint(problem.files, place, old, new))


def for_tasks(problem: Problem) -> Iterator[Remedy]:
    if pairs := renamed_tasks(problem.transition):
        pins = tuple(edits.PinTask(problem.files, old, new) for old, new in pairs.items())
        summary = " ".join(_pinned(new, old) for old, new in pairs.items())
        yield Remedy(summary, edits.Together(problem.files, pins))


def _pinned(new: str, old: str) -> str:
    return f"Pinned the stored name of {quoted(new)} to {quoted(old)}."
