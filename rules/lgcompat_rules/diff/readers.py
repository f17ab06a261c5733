"""The stored things that head's code reads in another way than base's, for any thread at all."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Hashable, Iterator, Mapping
from dataclasses import dataclass

from lgcompat_rules.diff.proof import Proof, Unproven
from lgcompat_rules.diff.sides import MEASURES, Account, ThreadSides
from lgcompat_rules.diff.stale import ANY_KEY, Stale, Staleness, stored_path
from lgcompat_rules.model.place import Place
from lgcompat_rules.simulate.access import Setting
from lgcompat_rules.simulate.blank_runs import tool_run
from lgcompat_rules.simulate.given import node_input, starts_empty
from lgcompat_rules.simulate.graph_index import GraphIndex
from lgcompat_rules.simulate.lens import Lens
from lgcompat_rules.simulate.lifting import NO_THREAD
from lgcompat_rules.simulate.node_summary import NodeSummary, label
from lgcompat_rules.simulate.operations import OPERATIONS
from lgcompat_rules.simulate.outcome import routes
from lgcompat_rules.simulate.run import Run
from lgcompat_rules.simulate.tool_calls import message_keys
from lgcompat_rules.simulate.trace import Trace, Use
from lgcompat_rules.simulate.validation import kind_of
from lgcompat_rules.simulate.values import (
    ABSENT,
    ARGUMENTS,
    PAYLOAD,
    PREVIOUS,
    RESULT,
    STATE,
    ListValue,
    Path,
    Text,
    Value,
    origin,
    record,
    root_of,
    sources,
    stored,
    unknown,
)

_STORED = (STATE, PAYLOAD, PREVIOUS, ARGUMENTS)


@dataclass(frozen=True, eq=False)
class Reader:
    """Code that does one thing with a stored value."""

    graph: GraphIndex
    node: str
    place: Place | None
    tool: str = ""
    operation: Use | None = None


@dataclass(frozen=True)
class Reread:
    """A stored thing whose every use must be checked against each thread that holds it."""

    root: Path
    reader: Reader  # in head: the first that is new, where there is one
    stale: Stale | None
    feeds: Path | None = None  # the one that the reader reads, if that is only made from this one

    @property
    def cause(self) -> Path:
        return self.feeds or self.root


Trial = tuple[str, frozenset[Path], tuple[int, ...]]  # its name, what it reads and its constants
Readers = dict[Path, dict[Hashable, Reader]]


def rereads(staleness: Staleness, origins: Mapping[str, str]) -> dict[Path, Reread]:
    base, head = staleness.base, staleness.head
    before, after = _readers(base, staleness), _readers(head, staleness)
    found = {}
    for root, readers in after.items():
        stale = staleness.of(root)
        new = [reader for how, reader in readers.items() if how not in before.get(root, ())]
        if root in staleness.talk:
            new = [reader for reader in new if _looks_inside_messages(reader, staleness)]
        elif stale is None:
            known = {_trial(reader) for reader in before.get(root, {}).values()}
            new = [reader for reader in new if _is_worth_trying(_trial(reader), known)]
        else:
            new = new or [
                reader
                for reader in readers.values()
                if _mixes(reader, root, staleness) or _steers(reader, root, base, origins)
            ]
        if (
            new
            and (stale or root != (PAYLOAD,))
            and not _is_never_missed(root, staleness, readers, origins)
        ):
            found[root] = Reread(root, new[0], stale)
    for root in (root for root in staleness.roots if root not in found):
        if reader := _inline_reader(root, staleness):
            found[root] = Reread(root, reader, staleness.of(root))
    # A thread that has yet to write such a value will make it from what it holds.
    waiting = list(found.values())
    for reread in waiting:
        paths = (path for write in staleness.after.get(reread.root, ()) for path in write.sources)
        for root in sorted({root_of(path) for path in paths if staleness.covers(path)}, key=str):
            if root not in found and root in staleness.before:
                found[root] = Reread(root, reread.reader, staleness.of(root), reread.cause)
                waiting.append(found[root])
    return found


def _readers(graph: GraphIndex, staleness: Staleness) -> Readers:
    found: Readers = defaultdict(dict)
    every_key = [root for root in staleness.roots if root[0] == STATE]
    for index in graph.family():
        for node, summary in index.summaries.items():
            for tool, paths, how, place, operation in _uses(summary, staleness):
                sent = node in staleness.receivers and not tool
                roots = {root_of(stored_path(path, sent)) for path in paths}
                if ANY_KEY in roots:
                    roots.update(every_key)
                for root in sorted((root for root in roots if _is_stored(root)), key=str):
                    reader = Reader(index, node, place or summary.node.place, tool, operation)
                    found[root].setdefault(how, reader)
    return found


def _is_stored(root: Path) -> bool:
    return root[0] in _STORED and (len(root) > 1 or root[0] in (PREVIOUS, PAYLOAD))


def _uses(
    summary: NodeSummary, staleness: Staleness
) -> Iterator[tuple[str, frozenset[Path], Hashable, Place | None, Use | None]]:
    """Each with what tells it from any other use, wherever its code has moved."""
    tools = {id(run): tool for tool, run in summary.tool_runs.items()}
    for run in dict.fromkeys((*reversed(summary.runs), *summary.tool_runs.values())):
        tool = tools.get(id(run), "")
        for identity, use in run.trace.operations.items():
            yield tool, use.sources, identity, use.place, use
        for given in Account({"": Trace(outputs=run.trace.outputs)}).given:
            paths = sources(given.value)
            words = given.leaf.words
            worded = words if any(_words_matter(words, path, staleness) for path in paths) else ()
            yield tool, paths, (given.role, origin(given.value), worded), given.use.place, None
        for event in filter(label, run.events):
            for test, truth in event.guards:
                how = origin(test), truth, label(event).partition(" ")[0]
                yield tool, sources(test), how, getattr(event.step, "place", None), None
    for way, guards in summary.ways:
        for test, truth in guards:
            yield "", sources(test), (origin(test), truth, bool(way)), None, None


def _words_matter(words: tuple[str, str], path: Path, staleness: Staleness) -> bool:
    """The words around a number give its unit. Those around text are mostly just wording."""
    root, base = root_of(path), staleness.base
    if (stale := staleness.of(root)) and stale.has_moved(words):
        return True
    key = base.shape.keys.get(str(root[-1])) if root[0] == STATE else None
    if key and (kind_of(key.type) == "str" or key.name in message_keys(base)):
        return False
    writes = staleness.before.get(root, ())
    return not writes or not all(isinstance(write.value, str | Text) for write in writes)


def _trial(reader: Reader) -> Trial | None:
    """An operation that can fail, or miss, on a value that is older than base."""
    use = reader.operation
    if use is None or not (use.name in OPERATIONS or use.name.startswith("validate")):
        return None
    constants = tuple(origin(operand) for operand in use.operands if not sources(operand))
    words = any(isinstance(operand, str | ListValue) for operand in use.operands)
    if use.name in ("is", "isinstance") or (use.name in ("==", "!=") and not words):
        return None
    is_key = use.name in ("item", ".get") and sources(use.operands[0]) == {ANY_KEY}
    name = f"key{use.name}" if is_key else use.name
    return name, use.sources, constants


def _is_worth_trying(trial: Trial | None, known: set[Trial | None]) -> bool:
    if trial is None or trial in known or trial[0] == "keyitem":
        return False
    # A key's first `.get()` cannot fail. One with another default can change a thread's course.
    return trial[0] != "key.get" or any(old and old[0] == trial[0] for old in known)


def _looks_inside_messages(reader: Reader, staleness: Staleness) -> bool:
    """LangChain writes the messages themselves, but the project's tools shape what is in them."""
    paths = reader.operation.sources if reader.operation else ()
    return any(staleness.covers(path) or "args" in path[2:-1] for path in paths)


def _mixes(reader: Reader, root: Path, staleness: Staleness) -> bool:
    """Unchanged code can still set an old value beside one that head has written."""
    use = reader.operation
    if use is None or use.name.removesuffix(" by") not in MEASURES:
        return False
    key = reader.graph.shape.keys.get(str(root[-1]))
    stale = {root_of(path) for path in use.sources if staleness.covers(path)}
    return root in stale and (len(stale) > 1 or bool(key and key.channel == "reducer"))


def _steers(reader: Reader, root: Path, base: GraphIndex, origins: Mapping[str, str]) -> bool:
    """An unchanged test can lead to branches, or to entries of a table, that have changed."""
    now, name = reader.graph.summaries[reader.node], origins.get(reader.node, reader.node)
    runs = [now.tool_runs[reader.tool]] if reader.tool else now.runs
    tested = {root_of(path) for run in runs for test in run.tests for path in sources(test)}
    as_read = (STATE, *root[1:]) if root[0] == PAYLOAD else root
    twins = (index.summaries[name] for index in base.family() if name in index.summaries)
    return as_read in tested and all(_code(twin) != _code(now) for twin in twins)


def _code(summary: NodeSummary) -> object:
    node = summary.node
    return node.body, node.tools, node.wrappers, [router.body for router in summary.routers]


def _inline_reader(root: Path, staleness: Staleness) -> Reader | None:
    """A task's result is read by its caller, and a number under a reducer by the reducer."""
    for index in staleness.head.family():
        key = index.shape.keys.get(str(root[-1])) if root[0] == STATE else None
        summed = (
            key and key.channel == "reducer" and kind_of(key.type) not in ("list", "dict", "str")
        )
        for node, summary in index.summaries.items():
            calls = root[0] == RESULT and root[1] in summary.run.results
            writes = key and summed and key.name in summary.written and key.reducer_body is None
            if root in staleness.before and (calls or (writes and "messages" not in str(root))):
                return Reader(index, node, summary.node.place)
    return None


def _is_never_missed(
    root: Path, staleness: Staleness, readers: Mapping[Hashable, Reader], origins: Mapping[str, str]
) -> bool:
    """Whether a key is new, and its readers do without it just what they did before."""
    base, name = staleness.base, str(root[-1])
    if root[0] == STATE:
        known = any(name in index.shape.keys for index in base.family())
    else:
        known = root[0] != PAYLOAD or not staleness.before.keys().isdisjoint([root, (PAYLOAD,)])
    if known:
        return False
    for graph, node in dict.fromkeys((reader.graph, reader.node) for reader in readers.values()):
        old = origins.get(node, node)
        twin = next((index for index in base.family() if old in index.summaries), None)
        if graph.shape.kind == "entrypoint":
            return False
        lens = Lens(NO_THREAD)
        before, expected = _without(root, twin, old, lens) if twin else ([], set[Hashable]())
        after, done = _without(root, graph, node, lens)
        if any(run.failures for run in after):
            return False
        old_account = Account({node: before[0].trace} if before else {})
        skips = len(done) < len(expected)
        sides = ThreadSides(old_account, Account({node: after[0].trace}), lens, skips, strays=False)
        if isinstance(Proof(sides, root, Stale(), absent=True).result(), Unproven):
            return False
    return True


def _without(
    root: Path, graph: GraphIndex, node: str, lens: Lens
) -> tuple[list[Run], set[Hashable]]:
    """The runs of a node's code on a state that lacks a key, and what they may bring about."""
    summary, setting = graph.summaries[node], Setting(graph.classes, watched=None)
    state: dict[str, Value] = {name: stored((STATE, name)) for name in graph.shape.keys}
    if (key := str(root[-1])) in state and root[0] == STATE:
        declared = graph.shape.keys[key]
        empty = {"dict": {}, "int": 0, "str": ""}.get(declared.type.name, [])
        state[key] = stored((STATE, key), lambda _: empty if starts_empty(declared) else ABSENT)
    given, own = node_input(state, graph, node), summary.node
    if root[0] == PAYLOAD:
        given = record({key: stored(root, lambda _: ABSENT)}, rest=stored(root[:1]), path=root[:1])
    runs = [Run(lens, setting).of(body, given) for body in (own.body or (), *own.wrappers)]
    for tool in summary.stateful_tools:
        runs.append(tool_run(Run(lens, setting), own.tools[tool] or (), unknown(ARGUMENTS), given))
    done: set[Hashable] = {id(event.step) for run in runs for event in run.events if label(event)}
    for router in (router for router in summary.routers if router.body):
        run = Run(lens, setting).of(router.body or (), node_input(state, graph, node, router.input))
        done.update(
            way for value, _ in run.returns for way in routes(value, router, graph.shape, run)
        )
        runs.append(run)
    return runs, done
