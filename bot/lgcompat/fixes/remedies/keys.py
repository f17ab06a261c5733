"""A key that is gone stays declared, and a renamed one is read under both names."""

import re
from collections.abc import Iterator
from dataclasses import replace
from functools import partial

from lgcompat.errors import Refusal
from lgcompat.fixes import edits, renames
from lgcompat.fixes.remedies.classes import allows_none, empty_value, kept_field, require_order
from lgcompat.fixes.remedies.remedy import Problem, Remedy, placed
from lgcompat_rules.diff.transition import Transition
from lgcompat_rules.model.finding import quoted
from lgcompat_rules.model.schema import Class, ClassKind, Field
from lgcompat_rules.model.shape import START, Key, Shape
from lgcompat_rules.simulate.graph_index import GraphIndex
from lgcompat_rules.simulate.node_summary import state_keys
from lgcompat_rules.simulate.run import Run
from lgcompat_rules.simulate.validation import includes
from lgcompat_rules.simulate.values import STATE, options


def helper_name(key: str, kind: ClassKind) -> str:
    word = re.sub(r"\W", "_", key)
    return f"with_{word}" if kind == "typeddict" else f"{word}_of"


def for_removed(problem: Problem) -> Iterator[Remedy]:
    transition = problem.transition
    old = transition.base.shape.keys[problem.subject]
    if old.name in transition.head.shape.keys:
        return
    if old.mark and old.mark.tier == "deprecated":
        raise Refusal("it is already deprecated, so it only has to drain")
    if new := renames.renamed_key(transition, old.name):
        yield from _carried(problem, old, transition.head.shape.keys[new])
        return
    kept = [kept_field(problem, f, into, problem.mark()) for f, into in _schemas(problem, old.name)]
    state = transition.head.classes.get(transition.head.shape.state)
    if not kept and state:  # only a schema that is gone had it
        kept = [
            kept_field(problem, Field(old.name, old.type, place=old.place), state, problem.mark())
        ]
    if kept:
        yield Remedy(
            f"Kept {quoted(old.name)} declared.", edits.Together(problem.files, tuple(kept))
        )


def _schemas(problem: Problem, key: str) -> Iterator[tuple[Field, Class]]:
    """Base's declarations of a key, each with the class of head that has lost it."""
    base, head = problem.transition.base, problem.transition.head
    pairs = {head.shape.state: base.shape.state}
    for node, old in problem.transition.origins.items():
        ours, theirs = head.summaries[node], base.summaries[old]
        pairs.setdefault(ours.node.input, theirs.node.input)
        pairs |= {router.input: router.input for router in ours.routers}
    for ref, old_ref in pairs.items():
        before, after = base.classes.get(old_ref), head.classes.get(ref)
        if after and (field := _field(before, key)) and not _field(after, key):
            yield field, after


def _field(known: Class | None, name: str) -> Field | None:
    return next((field for field in known.fields if field.name == name), None) if known else None


def _carried(problem: Problem, old: Key, new: Key) -> Iterator[Remedy]:
    head = problem.transition.head
    appends = (old.reducer, new.reducer, new.type.name) == ("operator.add", "operator.add", "list")
    if not appends and not old.channel == new.channel == "plain":
        raise Refusal("lgcompat cannot tell how its reducer would join the old value to the new")
    if old.type != new.type and not includes(new.type, old.type):
        raise Refusal(f"its type changes too, and only you can convert it for {quoted(new.name)}")
    readers = renames.readers(head, new.name)
    kinds = [known.kind for known in map(head.input_class, readers) if known]
    if len(set(kinds)) > 1:
        raise Refusal("its readers take different kinds of schema")
    kind = kinds[0] if kinds else "typeddict"
    parts = list(dict.fromkeys(_declarations(problem, old, new)))
    carry = edits.CarryKey(
        problem.files,
        old.name,
        new.name,
        kind,
        helper_name(new.name, kind),
        placed(new.place).path,
        appends,
    )
    summary = (
        f"Kept {quoted(old.name)} declared, and had reads of {quoted(new.name)} fall back on it."
    )
    strict = not appends and _can_be_strict(problem, new.name)
    for edit in (replace(carry, strict=True), carry)[not strict :]:
        holds = partial(_is_carried, edit, head)
        yield Remedy(summary, edits.Together(problem.files, (*parts, edit)), holds)


def _declarations(problem: Problem, old: Key, new: Key) -> Iterator[edits.Edit]:
    base, head = problem.transition.base, problem.transition.head
    # An output schema is not in the shape, but a caller reads a subgraph's result through it.
    named = {
        ref
        for plan in _plans(problem)
        for ref in (plan.shape.state, *(n.input for n in plan.shape.nodes.values()))
    }
    others = [
        (field, after)
        for ref, after in head.classes.items()
        if ref not in named and after.kind == "typeddict" and not _field(after, old.name)
        if (field := _field(base.classes.get(ref), old.name))
    ]
    declared = set()
    for field, into in (*_schemas(problem, old.name), *others):
        beside = _field(into, new.name)
        if beside is None or beside.place in declared:
            continue
        declared.add(beside.place)
        yield kept_field(problem, field, into, problem.mark(new.name), beside)
        if into.kind != "typeddict" and new.channel == "plain":
            yield from _loosened(problem, into, beside)


def _loosened(problem: Problem, schema: Class, field: Field) -> Iterator[edits.Edit]:
    """An older thread lacks the new key, so its class must allow that, and show it."""
    summaries = problem.transition.head.summaries.values()
    updates = (outcome.update for summary in summaries for outcome, _ in summary.outcomes)
    resets = any(None in options(update[field.name]) for update in updates if field.name in update)
    has_value = not field.required and not (field.default_known and field.default is None)
    whole = any(summary.writes_unknown for summary in summaries)
    if (resets or has_value) if schema.kind == "dataclass" else (has_value and whole):
        raise Refusal(f"a node could not tell whether {quoted(field.name)} has been set")
    if field.required:
        require_order(problem, [field])
        widen = not allows_none(field.type)
        yield edits.GiveDefault(
            problem.files, field.name, placed(field.place), schema.kind, "", widen
        )


def _plans(problem: Problem) -> Iterator[GraphIndex]:
    for graph in problem.head.graphs.values():
        if isinstance(graph.shape, Shape):
            yield from GraphIndex(graph.shape, graph.classes).family()


def _can_be_strict(problem: Problem, key: str) -> bool:
    """Whether two different values can only be a mistake.

    They are not if a run's input can bring the value that is read: the next turn of an older
    thread rightly has both. Nor is the old key cleared in a graph with breakpoints, where every
    thread that had it written would be stuck once it is removed.
    """
    head = problem.transition.head
    shared = sum(key in plan.shape.keys for plan in _plans(problem)) > 1
    unseen = any(summary.writes_unknown for summary in head.summaries.values())
    if shared or unseen or head.breakpoints or not renames.readers(head, key):
        return False
    seen, waiting = {START}, [START]
    while waiting:
        summary = head.summaries[node := waiting.pop()]
        writes = node != START and all(key in outcome.update for outcome, _ in summary.outcomes)
        if key in state_keys(frozenset(summary.run.touched) if writes else summary.touched):
            return False
        if not writes:
            waiting += head.successors[node] - seen
            seen |= head.successors[node]
    return True


def _is_carried(edit: edits.CarryKey, before: GraphIndex, fixed: Transition) -> bool:
    after = fixed.head

    def reads_both(run: Run) -> bool:
        keys = state_keys(frozenset(run.touched))
        return edit.new not in keys or edit.old in keys

    updates = [
        outcome.update for summary in after.summaries.values() for outcome, _ in summary.outcomes
    ]
    cleared = all(u.get(edit.old, ...) is None for u in updates if edit.new in u or edit.old in u)
    return (
        all(reads_both(run) for s in after.summaries.values() for run in (s.run, *s.router_runs))
        and (cleared or not edit.strict)
        and after.successors == before.successors
    )


def for_payload(problem: Problem) -> Iterator[Remedy]:
    """For a renamed field of a `Send` payload that no schema declares."""
    transition, node = problem.transition, problem.subject
    for old, new in renames.renamed_payload_keys(transition, node):
        home = placed(transition.head.shape.nodes[node].place).path
        helper = helper_name(new, "typeddict")
        edit = edits.CarryKey(problem.files, old, new, "typeddict", helper, home)
        summary = f"Had {quoted(node)} read {quoted(old)} where a payload has no {quoted(new)}."
        yield Remedy(summary, edit)


def for_missing(problem: Problem) -> Iterator[Remedy]:
    base, head = problem.transition.base, problem.transition.head
    key = head.shape.keys.get(problem.subject)
    if key is None or key.name in base.shape.keys:
        return
    empty = empty_value(key.type)
    if empty is None:
        raise Refusal(f"only you can say what {quoted(key.name)} should be for an older thread")
    reads = (read for summary in head.summaries.values() for read in summary.reads.items())
    places = tuple(place for path, place in reads if place and path == (STATE, key.name))
    edit = edits.ReadWithDefault(problem.files, key.name, empty, places)
    yield Remedy(f"Had a thread without {quoted(key.name)} read it as empty.", edit)
