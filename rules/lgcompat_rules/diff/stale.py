"""Which stored things head would not have written as base did.

Only those can harm a thread by their values. With any other, a new thread would fare the same.
"""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass

from lgcompat_rules.model.body import RunGraph
from lgcompat_rules.model.schema import Field, Type
from lgcompat_rules.simulate import data
from lgcompat_rules.simulate.events import HANDED_BACK
from lgcompat_rules.simulate.graph_index import GraphIndex
from lgcompat_rules.simulate.node_summary import NodeSummary, label
from lgcompat_rules.simulate.tool_calls import message_keys
from lgcompat_rules.simulate.validation import Classes, fingerprint, parts
from lgcompat_rules.simulate.values import (
    ABSENT,
    ANSWER,
    ARGUMENTS,
    FINAL,
    MAX_PARTS,
    PAYLOAD,
    PREVIOUS,
    RESULT,
    STATE,
    ListValue,
    OneOf,
    Path,
    RecordValue,
    Sym,
    Text,
    Value,
    constants_in,
    is_scalar,
    options,
    origin,
    parts_of,
    root_of,
    sources,
)

_TOKEN = re.compile(r"\w+|[^\w\s.,:;!?()'\"]")
ANY_KEY: Path = (STATE,)  # where a write goes whose keys are not known
# The parts of a message that the project shapes. LangChain writes the rest.
_MESSAGE_PARTS = frozenset({"content", "text", "artifact", "additional_kwargs"})


@dataclass(frozen=True)
class Stale:
    """The parts of one stored thing that are stale."""

    but: frozenset[str] = frozenset()  # all but the fields of these names
    only: frozenset[str] | None = None  # or only those of these
    moved: frozenset[str] = frozenset()  # the words and signs that only one side writes into it

    def has_moved(self, words: Iterable[str]) -> bool:
        """Whether text beside it, such as a prefix, may have gone between reader and writer."""
        return not self.moved.isdisjoint(_tokens(words))

    def covers(self, path: Path) -> bool:
        names = [step.lstrip(".") for step in path[len(root_of(path)) :] if isinstance(step, str)]
        if self.only is not None:
            return not self.only.isdisjoint(names) and "tool_calls" not in names
        return not (names and names[-1] in self.but)


@dataclass(frozen=True, eq=False)
class Write:
    value: Value
    sent: bool  # its node is given a payload, which its code calls the state
    asks: tuple[str, ...]  # the questions whose answers may have gone into it

    @property
    def identity(self) -> int:
        answered = any(path[0] == ANSWER for path in sources(self.value))
        return hash((origin(self.value), self.asks if answered else ()))

    @property
    def sources(self) -> set[Path]:
        return {stored_path(path, self.sent) for path in sources(self.value)}


Writes = Mapping[Path, list[Write]]


def stored_path(path: Path, sent: bool) -> Path:
    """Where a thread keeps what a body, run on no thread in particular, has read."""
    if path[:1] == HANDED_BACK:
        return (STATE, *path[1:])
    return (PAYLOAD, *path[1:]) if sent and path[0] == STATE else path


def writes_of(graph: GraphIndex) -> Writes:
    """Subgraphs' too. Keys go by name, as a parent and its subgraph share them that way."""
    found: dict[Path, list[Write]] = defaultdict(list)
    for index in graph.family():
        for node, summary in index.summaries.items():
            asks = tuple(label(event) for event in summary.run.events if event.kind == "ask")
            for root, value in _written(summary):
                written = (o for o in options(value) if o is not ABSENT and not _is(o, root))
                found[root] += (Write(option, node in index.sent_to, asks) for option in written)
    return found


def _is(value: Value, root: Path) -> bool:
    return isinstance(value, Sym) and value.path == root and root[0] != PAYLOAD


def _written(summary: NodeSummary) -> Iterator[tuple[Path, Value]]:
    run = summary.run
    for outcome, _ in summary.outcomes:
        yield from (((STATE, key), value) for key, value in outcome.update.items())
    if summary.writes_unknown and summary.node.body:
        yield from ((ANY_KEY, value) for value, _ in run.returns)
    yield from (((STATE, key), value) for key, value in summary.tool_writes.items())
    yield from (((RESULT, name), value) for name, value in run.results.items())
    handed = [(STATE, event.value) for event in run.events if isinstance(event.step, RunGraph)]
    handed += [(PAYLOAD, t.payload) for way, _ in summary.ways for t in way if t.sent]
    for place, whole in handed:
        for option in options(whole):
            fields = option.fields.items() if isinstance(option, RecordValue) else ()
            yield from (((place, name), value) for name, value in fields)
            rest = option.rest if isinstance(option, RecordValue) else option
            if place == PAYLOAD and rest is not None:
                yield (PAYLOAD,), rest
    if summary.shape.kind == "entrypoint":
        for option in (option for value, _ in run.returns for option in options(value)):
            final = isinstance(option, RecordValue) and option.ref == FINAL
            yield (PREVIOUS,), option.fields.get("save") if final else option  # type: ignore[union-attr]


class Staleness:
    def __init__(self, base: GraphIndex, head: GraphIndex) -> None:
        self.base, self.head = base, head
        self.before, self.after = writes_of(base), writes_of(head)
        graphs = (*base.family(), *head.family())
        self.receivers = frozenset(node for graph in graphs for node in graph.sent_to)
        self.talk = {(STATE, key) for index in head.family() for key in message_keys(index)}
        self.same_tools = _same_tools(base, head)
        self._found: dict[Path, Stale] = {}
        self._note_arguments()
        self._note_writers()
        self._note_messages()
        self._spread()

    def of(self, root: Path) -> Stale | None:
        if root in self._found or root[0] != PAYLOAD or len(root) == 1:
            return self._found.get(root)
        # A payload that is not spelt out may be the whole state, or any value at all.
        whole = [write for write in self.before.get((PAYLOAD,), ()) if _is(write.value, ANY_KEY)]
        return self._found.get((STATE, root[1])) if whole else self._found.get((PAYLOAD,))

    def covers(self, path: Path) -> bool:
        stale = self.of(root_of(path))
        return stale is not None and stale.covers(path)

    @property
    def roots(self) -> list[Path]:
        return list(self._found)

    def _rewritten(self, root: Path) -> bool:
        old, new = ({w.identity for w in side.get(root, ())} for side in (self.before, self.after))
        # A new step that works on the value itself is one that older threads may have passed.
        added = (write for write in self.after.get(root, ()) if write.identity not in old)
        reworked = any(root in map(root_of, write.sources) for write in added)
        return bool(new) and (not old or not old <= new or (reworked and root not in self.talk))

    def _note_writers(self) -> None:
        old, new = _declared(self.base), _declared(self.head)
        unseen = self._rewritten(ANY_KEY)
        for root in dict.fromkeys([*self.after, *new]):
            retyped = root in new and old.get(root) != new[root]
            blind = unseen and root in new and root not in self.after
            if root not in (*self.talk, ANY_KEY) and (retyped or blind or self._rewritten(root)):
                self._found[root] = Stale(self._same_fields(root), moved=self._moved(root))

    def _moved(self, root: Path) -> frozenset[str]:
        sides = (side.get(root, ()) for side in (self.before, self.after))
        old, new = (_tokens(constants_in(write.value for write in side)) for side in sides)
        return old ^ new

    def _same_fields(self, root: Path) -> frozenset[str]:
        old, new = (_fields(side.get(root, ())) for side in (self.before, self.after))
        retyped = {name for name, _ in _field_types(self.base) ^ _field_types(self.head)}
        same = (name for name, values in old.items() if values.keys() == new.get(name, {}).keys())
        return frozenset(same) - retyped

    def _note_arguments(self) -> None:
        """A model writes a call as the tool's description tells it to."""
        old, new = _signatures(self.base), _signatures(self.head)
        for tool in old.keys() & new.keys():
            if old[tool] != new[tool]:
                same = frozenset(field.name for field in set(old[tool]) & set(new[tool]))
                self._found[ARGUMENTS, tool] = Stale(same if "" in same else frozenset())

    def _note_messages(self) -> None:
        """Tools put their results there, whether a library's node runs them or the project's."""
        old, new = (_tool_results(side, self.same_tools) for side in (self.base, self.head))
        retooled = any(not old[tool] <= new[tool] for tool in old.keys() & new.keys())
        for root in self.talk:
            if retooled or (root in self.before and self._rewritten(root)):
                self._found[root] = Stale(only=_MESSAGE_PARTS)

    def _spread(self) -> None:
        """What was made from a stale value is stale too."""
        changed = True
        while changed:
            changed = False
            for root in self.before.keys() & self.after.keys() - self.talk - {ANY_KEY}:
                stale = self._inherited(root)
                if stale != self._found.get(root):
                    self._found[root], changed = stale or Stale(), True

    def _inherited(self, root: Path) -> Stale | None:
        writes, known = self.before[root], self._found.get(root)
        origins = {
            root_of(path)
            for write in writes
            for path in write.sources
            if root_of(path) != root and self.covers(path)
        }
        if not origins:
            return known
        fields = _fields(writes)
        kept = known.but if known else frozenset(fields)
        tainted = {
            name for name in kept if any(map(self._is_tainted, fields.get(name, {}).values()))
        }
        if not fields and known is None:  # it picks from the others, or passes them on
            kept = frozenset.intersection(*((self.of(other) or Stale()).but for other in origins))
        moved = (stale.moved for stale in (known, *map(self.of, origins)) if stale)
        return Stale(kept - tainted, moved=frozenset[str]().union(*moved))

    def _is_tainted(self, write: Write) -> bool:
        return any(map(self.covers, write.sources))

    def could_write(self, root: Path, held: object) -> bool:
        """Whether it has a form that head gives. A thread can be older than base."""
        writes = self.after.get(root)
        return not writes or held is None or any(_fits(held, write.value) for write in writes)


def _tokens(texts: Iterable[Value]) -> frozenset[str]:
    found = (_TOKEN.findall(text.casefold()) for text in texts if isinstance(text, str))
    return frozenset(token for tokens in found for token in tokens)


def _declared(graph: GraphIndex) -> dict[Path, set[int]]:
    found: dict[Path, set[int]] = defaultdict(set)
    for index in graph.family():
        for name, key in index.shape.keys.items():
            found[STATE, name].add(fingerprint(key.type, index.classes))
    return dict(found)


def _field_types(graph: GraphIndex) -> set[tuple[str, int]]:
    keys = (key for index in graph.family() for key in index.shape.keys.values())
    refs = {part.ref for key in keys for part in parts(key.type, graph.classes)}
    fields = (field for ref in refs & graph.classes.keys() for field in graph.classes[ref].fields)
    return {(field.name, fingerprint(field.type, graph.classes)) for field in fields}


def _signatures(graph: GraphIndex) -> dict[str, tuple[Field, ...]]:
    """With the tool's own description as a field that has no name."""
    nodes = (node for index in graph.family() for node in index.shape.nodes.values())
    return {
        tool: (*signature.fields, Field("", description=signature.description))
        for node in nodes
        for tool, signature in node.signatures.items()
    }


def _tools(graph: GraphIndex) -> Iterator[tuple[str, NodeSummary]]:
    summaries = (summary for index in graph.family() for summary in index.summaries.values())
    return ((tool, summary) for summary in summaries for tool in summary.tools)


def _same_tools(base: GraphIndex, head: GraphIndex) -> set[str]:
    """Those that run alike wherever either side has them, and so need not be compared."""
    before, after = list(_tools(base)), list(_tools(head))
    bodies = {tool: summary.node.tools[tool] for tool, summary in before}
    edited = {tool for tool, s in (*before, *after) if s.node.tools[tool] != bodies.get(tool)}
    refs = _touched_classes(base.classes, head.classes)
    return {
        tool for tool, s in after if tool not in edited and refs.isdisjoint(s.tools[tool].names)
    }


def _touched_classes(base: Classes, head: Classes) -> set[str]:
    """The refs by which code can come to a class that has changed. A validator may use any."""
    changed = {ref for ref in {*base, *head} if base.get(ref) != head.get(ref)}
    leads = changed.union(ref for ref, known in head.items() if known.validators and changed)
    inside = ((ref, parts(Type("class", ref=ref), head)) for ref in head if changed)
    return changed.union(ref for ref, types in inside if any(t.ref in leads for t in types))


def _tool_results(graph: GraphIndex, but: set[str]) -> dict[str, set[int]]:
    runs = ((tool, summary.tool_run(tool)) for tool, summary in _tools(graph) if tool not in but)
    return {
        tool: {origin(option) for value, _ in run.returns for option in options(value)}
        for tool, run in runs
    }


def _fields(writes: Iterable[Write]) -> dict[str, dict[int, Write]]:
    """By name, what goes into the fields of the dicts and objects in them, at any depth."""
    found: dict[str, dict[int, Write]] = defaultdict(dict)
    for write in writes:
        seen, waiting = set[int](), [write.value]
        while waiting and len(seen) < MAX_PARTS:
            if origin(value := waiting.pop()) in seen:
                continue
            seen.add(origin(value))
            waiting += parts_of(value)
            for name, part in value.fields.items() if isinstance(value, RecordValue) else ():
                field = Write(part, write.sent, write.asks)
                found[str(name)][field.identity] = field
    return found


def _fits(held: object, written: Value) -> bool:
    if isinstance(written, OneOf):
        return any(_fits(held, option) for option in written.options)
    if isinstance(written, RecordValue):
        fields = data.fields_of(held)
        sure = (entry for entry in written.fields.items() if ABSENT not in options(entry[1]))
        whole = all(name in fields and _fits(fields[name], part) for name, part in sure)
        return data.kind(held) in ("dict", "object") and whole
    if isinstance(written, ListValue):
        return isinstance(held, list | set) and all(
            any(_fits(entry, item) for item in written.items) for entry in held if written.items
        )
    if isinstance(written, Text):
        return isinstance(held, str)
    return not is_scalar(written) or data.bare(held) == written
