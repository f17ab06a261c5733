"""Writes a first plan from the two versions. What it cannot be sure of stays open."""

import hashlib
import json
import re
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from datetime import date
from typing import NamedTuple

from lgcompat.fixes import renames
from lgcompat.fixes.benign import is_benign
from lgcompat.migrate.plan import FUNCTIONS, RENAMES, Plan
from lgcompat_rules.diff.stored_classes import holders
from lgcompat_rules.diff.switches import outline
from lgcompat_rules.diff.transition import Transition
from lgcompat_rules.model.finding import quoted
from lgcompat_rules.model.place import Place
from lgcompat_rules.model.shape import Join
from lgcompat_rules.obligations import Concern, GraphDiff
from lgcompat_rules.resuming import Routine, edited_routines
from lgcompat_rules.simulate.graph_index import GraphIndex
from lgcompat_rules.simulate.validation import includes
from lgcompat_rules.simulate.values import RESULT, STATE, origin

# A move mends these by following the names in the plan and the two compiled graphs.
FOLLOWS_NAMES = frozenset(
    {"node-removed", "entrypoint-renamed", "key-removed", "join-changed"}
    | {"defer-changed", "breakpoint-loop"}
)
_PARTS = (*RENAMES, "drop", *FUNCTIONS)
_HEADING = """\
# Moves saved threads to the new code. Review each line, and then try it:
#   lgcompat migrate --plan FILE --deployment URL
# A line with no value is open, and a thread that needs it is refused."""
_SAVED = ("__previous__", "__start__")  # an entrypoint's values

Fields = Mapping[tuple[Place | None, str], str]  # new names, by a key's declaration and old name


class PlanLine(NamedTuple):
    part: str  # "" for a remark
    name: str
    value: str = ""
    comment: str = ""

    @property
    def is_open(self) -> bool:
        return bool(self.part) and not self.value


class DraftPlan(NamedTuple):
    text: str
    open: list[PlanLine]
    uncovered: list[Concern]  # breaking changes that no move mends


def draft(
    diffs: Sequence[GraphDiff], may_block: Callable[[Concern], bool], today: date
) -> DraftPlan:
    """Its text is empty when there is nothing to move."""
    body, lines, classes, uncovered = list[str](), list[PlanLine](), dict[str, PlanLine](), []
    fields = _renamed_fields(diffs)
    for diff in diffs:
        concerns = [c for c in diff.concerns if may_block(c) and not is_benign(c)]
        if not concerns or concerns[0].rule == "graph-removed":
            uncovered += concerns
            continue
        found: dict[tuple[str, ...], list[PlanLine]] = {}
        for transition in diff.transition.family():
            named = list(_names(transition, fields))
            for concern in (c for c in concerns if c.transition is transition):
                needed = _needed(concern, named)
                uncovered += [concern] if needed is None else []
                named += needed or ()
            found.setdefault(transition.path, []).extend(named)
        own = [line for some in found.values() for line in some]
        if own:
            classes |= {line.name: line for line in own if line.part == "classes"}
            body += _section(diff.transition.graph, (), found, "  ")
            lines += own
    if not lines:
        return DraftPlan("", [], uncovered)
    body = ["graphs:", *body, *_part("classes", list(classes.values()), "")]
    digest = hashlib.sha256(repr(body).encode()).hexdigest()[:6]
    head = [_HEADING, "version: 1", f"id: {today}-{digest}  # moved threads record it: keep it"]
    remarks = [f"# No move mends {quoted(c.id)}. {c.change.message}" for c in uncovered]
    text = "\n".join([*head, *body, *remarks]) + "\n"
    return DraftPlan(text, [line for line in dict.fromkeys(lines) if line.is_open], uncovered)


def is_planned(concern: Concern, plan: Plan) -> bool:
    """Whether a finished plan has all the lines that a draft would ask for, for this change."""
    own = (entry for entry in plan.entries(*_PARTS) if entry[0][0] == concern.transition.graph)
    named = [PlanLine(part, name, value) for _, part, name, value in own if value]
    named += (PlanLine("classes", old, new) for old, new in plan.classes.items() if new)
    names = {name for line in named for name in line[1:3]}
    if concern.rule == "value-unproven":
        return concern.change.subject.removeprefix("payload.") in names
    if concern.rule == "call-moved" and _keeps_saved_calls(concern, plan):
        return True
    if concern.rule == "call-moved":  # to rename one task says nothing of the others' places
        named = [line for line in named if line.part != "tasks"]
    needed = _needed(concern, named)
    return needed is not None and all(line.name in names for line in needed if line.part)


def _keeps_saved_calls(concern: Concern, plan: Plan) -> bool:
    """Whether each keeps its place, under its new name if any, and stale results are converted."""
    transition = concern.transition
    routines = [r for r in edited_routines(transition) if r.subject == concern.change.subject]
    stale = {root[1] for root in transition.root.staleness.roots if root[0] == RESULT}
    here = (transition.graph, *transition.path)
    converted, renamed = (
        {name: value for at, _, name, value in plan.entries(part) if value and at == here}
        for part in ("results", "tasks")
    )
    if not (routines and (stale or renamed)) or stale - converted.keys() - {*renamed.values()}:
        return False
    return all(_calls_line_up(routine, renamed) for routine in routines)


def _calls_line_up(routine: Routine, renamed: Mapping[str, str]) -> bool:
    """Arguments may differ only for a task that is called once, where they can hide no swap."""
    before, after = (
        [event for event in run.events if event.kind in ("task", "graph")] for run in routine.runs
    )
    outlines = [
        (slot, label, renamed.get(str(name), name), guards)
        for slot, label, name, guards in map(outline, before)
    ]
    if outlines != list(map(outline, after)) or any(event.kind == "graph" for event in before):
        return False
    calls = Counter(name for _, _, name, _ in outlines)
    return all(
        calls[name] == 1 or origin(old.value) == origin(new.value)
        for old, new, (_, _, name, _) in zip(before, after, outlines, strict=True)
    )


def _renamed_fields(diffs: Sequence[GraphDiff]) -> Fields:
    """A graph that only passes a key on shows no sign of its rename, but shares its declaration."""
    return {
        (key.place, key.name): new
        for transition in (each for diff in diffs for each in diff.transition.family())
        for key in transition.base.shape.keys.values()
        if key.place and key.name not in transition.head.shape.keys
        if (new := renames.renamed_key(transition, key.name))
    }


def _names(transition: Transition, fields: Fields) -> Iterator[PlanLine]:
    base, head = transition.base.shape, transition.head.shape
    nodes = {old: _new_node(transition, old) for old in base.nodes if old not in head.nodes}
    for old, new in nodes.items():
        hint = _hint(transition.renames.get(old))
        yield PlanLine("nodes", old, new, "" if new else f"which node takes its threads?{hint}")
    for old in (key for key in base.keys if key not in head.keys):
        yield from _key(transition, old, fields)
    for node in sorted(transition.base.sent_to):
        yield from (PlanLine("keys", *p) for p in renames.renamed_payload_keys(transition, node))
    for join in (join for join in base.joins if join.channel not in transition.head.channels):
        yield _join(join, nodes, transition.head)
    tasks, kept = renames.renamed_tasks(transition), renames.tasks(transition.head)
    for old in (task for task in renames.tasks(transition.base) if task not in kept):
        question = "" if old in tasks else "which task takes its saved results?"
        yield PlanLine("tasks", old, tasks.get(old, ""), question)


def _new_node(transition: Transition, old: str) -> str:
    base, head = transition.base, transition.head
    before = base.shape.nodes[old]
    if before.mark and before.mark.replacement in head.shape.nodes:
        return before.mark.replacement
    if base.shape.kind == head.shape.kind == "entrypoint":
        return transition.renames.get(old, "")
    # An alias that was kept by hand leads nowhere new, and shares its code with the new name.
    retired = old not in base.reachable
    twins = [
        name
        for name, node in head.shape.nodes.items()
        if retired or name not in base.shape.nodes
        if (before.body is not None and node.body == before.body)
        or (before.body is not None and node.function == before.function != "<lambda>")
    ]
    guess = transition.renames.get(old, "")
    if len(twins) == 1 and (retired or twins == [guess]):
        return twins[0]
    if not guess or _neighbours(base, old, transition.renames) != _neighbours(head, guess, {}):
        return ""
    does, will_do = base.summaries[old].side_effects, head.summaries[guess].side_effects
    libraries = before.body is None and head.shape.nodes[guess].body is None
    return guess if guess in twins or (does == will_do and (does or libraries)) else ""


def _neighbours(graph: GraphIndex, node: str, names: Mapping[str, str]) -> list[set[str]]:
    sources = (source for source, following in graph.successors.items() if node in following)
    return [{names.get(n, n) for n in side} for side in (sources, graph.successors[node])]


def _key(transition: Transition, old: str, fields: Fields) -> Iterator[PlanLine]:
    before, keys = transition.base.shape.keys[old], transition.head.shape.keys
    marked = before.mark.replacement if before.mark else ""
    new = marked if marked in keys else renames.renamed_key(transition, old)
    new = new or fields.get((before.place, old), "")
    if new not in keys:
        hint = _hint(transition.key_renames.get(old)) and " Or is it a rename, for `keys`?"
        yield PlanLine("drop", old, "if-empty", f"`always` would discard its values.{hint}")
        return
    yield PlanLine("keys", old, new)
    if not marked and before.type != keys[new].type and not includes(keys[new].type, before.type):
        yield PlanLine("convert", new, "", _function("its type has changed too", "value"))


def _join(join: Join, nodes: dict[str, str], head: GraphIndex) -> PlanLine:
    sources = {nodes.get(source) or source for source in join.sources}
    there = head.joins_into[nodes.get(join.target) or join.target]
    old, new = join.channel.removeprefix("join:"), [j for j in there if set(j.sources) == sources]
    if new:
        return PlanLine("joins", old, new[0].channel.removeprefix("join:"))
    hint = _hint(there[0].channel.removeprefix("join:") if there else None)
    return PlanLine("joins", old, "", f"which join? Its threads would skip any added source.{hint}")


def _needed(concern: Concern, named: Sequence[PlanLine]) -> list[PlanLine] | None:
    """The further lines with which a move mends this change. None if it cannot."""
    transition, change, rule = concern.transition, concern.change, concern.rule
    base, head, subject = transition.base, transition.head, change.subject
    parts, names = {line.part for line in named}, {n for line in named for n in line[1:3]}
    key = subject.rpartition(".")[2] if rule == "schema-tightened" else subject
    if rule == "class-changed":
        return list(_class(concern))
    delta = rule == "channel-changed" and base.shape.keys[key].channel == "delta"
    if rule in FOLLOWS_NAMES or delta:
        listed = subject in names or (rule == "join-changed" and "joins" in parts)
        return [] if listed else [PlanLine("", concern.id)]
    if key in names or (rule == "call-moved" and "tasks" in parts):
        return []
    if rule == "key-missing" and key in base.shape.keys and _only_loses_writers(transition, key):
        return []
    rereads = rule in ("key-missing", "value-unproven") and change.speculative
    if rereads and key in base.shape.keys and _only_feeds_stale_values(transition, key):
        return []
    if change.speculative and "keys" in parts and subject in base.shape.nodes:
        return []  # a decision on a renamed key looks like another decision
    if rule == "value-unproven" and subject in renames.tasks(head):
        return [PlanLine("results", subject, "", _function("its form may have changed", "result"))]
    if change.fallback:  # it only repeats, in terms of routes, what other changes do
        return [] if named or transition.children else None
    if rule == "send-changed":
        payload = PlanLine("payloads", subject, "", _function("its Sends have changed", "payload"))
        return [] if renames.renamed_payload_keys(transition, subject) else [payload]
    if rule == "answer-changed":
        return [PlanLine("answers", subject, "", _function("it takes other answers", "answers"))]
    if key in head.shape.keys and key not in base.shape.keys:
        return [PlanLine("fill", key, "", _function("older threads lack it", "state"))]
    if key in head.shape.keys or (key in _SAVED and base.shape.kind == "entrypoint"):
        return [PlanLine("convert", key, "", _function("its form may have changed", "value"))]
    return None


def _only_feeds_stale_values(transition: Transition, key: str) -> bool:
    """It is written as before. What head makes of it has a line of its own."""
    staleness = transition.root.staleness
    writes = (write for root in staleness.roots for write in staleness.after.get(root, ()))
    feeds = any(path[:2] == (STATE, key) for write in writes for path in write.sources)
    return feeds and transition.written_alike(key)


def _only_loses_writers(transition: Transition, key: str) -> bool:
    """As when an alias goes. Its threads move to a node that writes the key too."""
    gone = set(transition.base.writers.get(key, ())) - transition.head.shape.nodes.keys()
    return bool(gone) and transition.written_alike(key)


def _class(concern: Concern) -> Iterator[PlanLine]:
    base, head, change = concern.transition.base, concern.transition.head, concern.change
    for ref, keys in holders(base).items():
        if base.classes[ref].name != change.subject:
            continue
        if ref not in head.classes:
            question = "" if change.replacement else "which class takes its objects?"
            yield PlanLine("classes", ref, change.replacement, question)
            continue
        advice = _function(f"{quoted(change.subject)} has changed", "value")
        held = sorted(keys & head.shape.keys.keys())
        yield from (PlanLine("convert", key, "", advice) for key in held)


def _hint(guess: str | None) -> str:
    return f" Perhaps {quoted(guess)}." if guess else ""


def _function(cause: str, argument: str) -> str:
    return f"{cause}: name a function of the {argument}, as FILE:NAME, or delete this line"


def _section(
    name: str, path: tuple[str, ...], found: dict[tuple[str, ...], list[PlanLine]], indent: str
) -> Iterator[str]:
    lines, inner = found.get(path, []), indent + "  "
    yield f"{indent}{_scalar(name)}:"
    remarks = dict.fromkeys(line.name for line in lines if not line.part)
    yield from (f"{inner}# Moving mends {quoted(finding)} with no entry." for finding in remarks)
    for part in _PARTS:
        yield from _part(part, [line for line in lines if line.part == part], inner)
    deeper = (there for there, some in found.items() if some and there[: len(path)] == path)
    if nodes := sorted({there[len(path)] for there in deeper if there != path}):
        yield f"{inner}subgraphs:"
        for node in nodes:
            yield from _section(node, (*path, node), found, inner + "  ")


def _part(part: str, lines: list[PlanLine], indent: str) -> Iterator[str]:
    if lines:
        yield f"{indent}{part}:"
    for line in {line.name: line for line in lines}.values():
        value = line.value and f" {_scalar(line.value)}"
        comment = line.comment and f"  # {'OPEN: ' * line.is_open}{line.comment}"
        yield f"{indent}  {_scalar(line.name)}:{value}{comment}"


def _scalar(text: str) -> str:
    plain = re.fullmatch(r"[A-Za-z_]([\w.+:/-]*\w)?", text) and text.lower() != "null"
    return text if plain else json.dumps(text, ensure_ascii=not text.isprintable())
