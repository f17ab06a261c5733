"""Changes that the rules ask a deployment about, though no edit is called for."""

from dataclasses import replace

from lgcompat.fixes.remedies.keys import helper_name
from lgcompat.fixes.remedies.tools import takes_old_argument
from lgcompat.fixes.renames import rolled_back
from lgcompat_rules.diff.switches import outline
from lgcompat_rules.diff.transition import Transition
from lgcompat_rules.model.body import Helper, RunGraph
from lgcompat_rules.model.schema import Class, Field, Type
from lgcompat_rules.model.shape import START
from lgcompat_rules.obligations import Concern
from lgcompat_rules.simulate.node_summary import NodeSummary, label, state_keys
from lgcompat_rules.simulate.validation import includes, parts
from lgcompat_rules.simulate.values import STATE, origin
from lgcompat_rules.simulate.walk import steps


def is_benign(concern: Concern) -> bool:
    transition, change = concern.transition, concern.change
    if takes_old_argument(concern):
        return True
    if concern.rule == "route-changed":
        if _only_takes_back_renames(transition):
            return True
        # A decision on a renamed key looks like another decision.
        return change.speculative and _only_renamed_keys_decide(transition)
    is_reread = concern.rule in ("value-unproven", "key-missing")
    if is_reread and _goes_through_helper(transition, change.subject.removeprefix("payload.")):
        return True
    if concern.rule == "key-missing":
        return _may_be_empty(transition, change.subject)
    if concern.rule == "schema-tightened":
        return change.speculative and _holds_the_same(transition, change.subject.rpartition(".")[2])
    summaries = next(
        (pair for pair in transition.kept if pair[0].node.name == change.subject), None
    )
    if concern.rule == "send-changed" and summaries:
        new = state_keys(frozenset(summaries[1].reads)) - state_keys(summaries[0].touched)
        return bool(new) and new <= _carried(summaries[1])
    if concern.rule in ("interrupt-moved", "call-moved") and summaries and change.speculative:
        # A condition on a renamed key looks like another condition, and a subgraph with an alias
        # like another subgraph.
        disguised = _newly_tested(*summaries) or _calls_alike(transition, *summaries)
        return bool(disguised) and _outline(summaries[0]) == _outline(summaries[1])
    return False


def _only_takes_back_renames(transition: Transition) -> bool:
    """A rollback: new threads go as in base, by the names that base had deprecated."""
    base, head = transition.base, transition.head
    older = {n: rolled_back(n, base.shape.nodes, head.shape.nodes) or n for n in base.summaries}
    routes = {older[n]: {older[m] for m in base.successors[n]} for n in {START, *base.reachable}}
    renamed = any(new != old for new, old in older.items())
    return renamed and routes == {n: head.successors[n] for n in {START, *head.reachable}}


def _goes_through_helper(transition: Transition, key: str) -> bool:
    """All its readers take the new name or else the old, so they get what they got before."""
    base, head = transition.base.shape.keys, transition.head.shape.keys
    mark = head[key].mark if key in head else None
    name = mark.replacement if mark else rolled_back(key, base, head) or key  # that head writes
    readers = [s for s in transition.head.summaries.values() if (STATE, key) in s.touched]
    return bool(readers) and all(name in _carried(summary) for summary in readers)


def _may_be_empty(transition: Transition, key: str) -> bool:
    """A new collection that is read with a default, and then only looped over or looked into."""
    reads = (path for summary in transition.head.summaries.values() for path in summary.reads)
    uses = {path[2:3] for path in reads if path[:2] == (STATE, key)}
    new = transition.head.shape.keys.keys() - transition.base.shape.keys.keys()
    return key in new and uses <= {("for",), (".get",), (".items",), (".keys",), (".values",)}


def _newly_tested(before: NodeSummary, after: NodeSummary) -> set[str]:
    """The keys that this change renames, and that the node decides on."""
    return (_carried(after) - _carried(before)) & after.tested


def _only_renamed_keys_decide(transition: Transition) -> bool:
    def decisions(summary: NodeSummary) -> set[int]:
        return {origin(value) for value in (*summary.run.tests, *summary.choices)}

    base, head = transition.base.summaries, transition.head.summaries
    pairs = [(base[old], head[new]) for new, old in transition.origins.items()]
    changed = [(old, new) for old, new in pairs if decisions(old) != decisions(new)]
    return bool(changed) and all(_newly_tested(old, new) for old, new in changed)


def _carried(summary: NodeSummary) -> set[str]:
    """The keys that it reads through a helper that an earlier edit wrote."""
    bodies = (summary.node.body, *(router.body for router in summary.routers))
    helpers = {step.name for body in bodies for step in steps(body) if isinstance(step, Helper)}
    return {
        key
        for key in state_keys(summary.touched)
        if helpers & {helper_name(key, "typeddict"), helper_name(key, "pydantic")}
    }


def _outline(summary: NodeSummary) -> list[tuple[str, str]]:
    return [(event.kind, label(event)) for event in summary.run.events if event.kind != "raise"]


def _calls_alike(transition: Transition, before: NodeSummary, after: NodeSummary) -> bool:
    """It gives the same inputs, in the same order, to subgraphs that have changed within."""
    pairs = {(id(child.base.shape), id(child.head.shape)) for child in transition.children}
    old, new = ([e for e in s.run.events if e.kind != "raise"] for s in (before, after))
    return before.subgraphs != after.subgraphs and all(
        outline(a) == outline(b)
        and origin(a.value) == origin(b.value)
        and (
            not isinstance(a.step, RunGraph)
            or (isinstance(b.step, RunGraph) and (id(a.step.graph), id(b.step.graph)) in pairs)
        )
        for a, b in zip(old, new, strict=False)
    )


def _holds_the_same(transition: Transition, key: str) -> bool:
    """The classes in a key's type have only moved, or gained fields that have a default."""
    base, head = transition.base, transition.head

    def moved(type: Type) -> Type:
        known = head.classes.get(type.ref) if type.name == "class" else None
        return replace(
            type, args=tuple(map(moved, type.args)), ref=known.ref if known else type.ref
        )

    def accepts(old: Class, new: Class | None) -> bool:
        if new is None or (old.extra, old.validators) != (new.extra, new.validators):
            return False
        before = {field.name: replace(field, type=moved(field.type)) for field in old.fields}
        return set(old.members) <= set(new.members) and all(
            field == before.get(field.name) or not (field.required or _narrows(field, before))
            for field in new.fields
        )

    old, new = base.shape.keys.get(key), head.shape.keys.get(key)
    if old is None or new is None or moved(old.type) != new.type:
        return False
    refs = {part.ref for part in parts(old.type, base.classes) if part.ref in base.classes}
    return all(accepts(base.classes[ref], head.classes.get(ref)) for ref in refs)


def _narrows(field: Field, before: dict[str, Field]) -> bool:
    old = before.get(field.name)
    return old is not None and (old.aliases != field.aliases or not includes(field.type, old.type))
