"""The stored things that head's code reads in another way than base's, for any thread at all."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Hashable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import cache
from weakref import WeakKeyDictionary

from lgcompat_rules.diff.new_keys import is_never_missed
from lgcompat_rules.diff.sides import MEASURES, Account
from lgcompat_rules.diff.stale import ANY_KEY, Stale, Staleness, stored_path
from lgcompat_rules.model.place import Place
from lgcompat_rules.simulate.graph_index import GraphIndex
from lgcompat_rules.simulate.node_summary import NodeSummary, label
from lgcompat_rules.simulate.operations import OPERATIONS
from lgcompat_rules.simulate.run import Run
from lgcompat_rules.simulate.tool_calls import message_keys
from lgcompat_rules.simulate.trace import Trace, Use
from lgcompat_rules.simulate.validation import kind_of
from lgcompat_rules.simulate.values import (
    ARGUMENTS,
    PAYLOAD,
    PREVIOUS,
    RESULT,
    STATE,
    ListValue,
    Path,
    Text,
    origin,
    root_of,
    roots_of,
    sources,
)

_STORED = (STATE, PAYLOAD, PREVIOUS, ARGUMENTS)


@dataclass(slots=True, eq=False)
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
Words = tuple[str, str] | None  # on either side of a value that is handed out
# What is read; what tells this use from any other, wherever its code has moved; and where it is.
Read = tuple[frozenset[Path], Hashable, Words, Place | None, Use | None]
Reads = dict[tuple[frozenset[Path], Hashable, Words], tuple[Place | None, Use | None]]

_reads: WeakKeyDictionary[Run, Reads] = WeakKeyDictionary()  # a run can serve many graphs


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
        nodes = ((reader.graph, reader.node) for reader in readers.values())
        matters = new and (stale or root != (PAYLOAD,)) and not _is_new_tool(root, base)
        if matters and not is_never_missed(root, staleness, nodes, origins):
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


def _is_new_tool(root: Path, base: GraphIndex) -> bool:
    """No call to it can be open."""
    return root[0] == ARGUMENTS and not any(
        root[1] in index.tools or any(doubt.part == "tools" for doubt in index.shape.doubts)
        for index in base.family()
    )


def _readers(graph: GraphIndex, staleness: Staleness) -> Readers:
    found: Readers = defaultdict(dict)
    every_key = [root for root in staleness.roots if root[0] == STATE]

    @cache
    def held_in(read: frozenset[Path], sent: bool) -> list[Path]:
        roots = {stored_path(root, sent) for root in read}
        roots.update(every_key if ANY_KEY in roots else ())
        return sorted(filter(_is_stored, roots), key=str)

    @cache
    def words_matter(words: tuple[str, str], read: frozenset[Path]) -> bool:
        return any(_words_matter(words, root, staleness) for root in read)

    for index in graph.family():
        for node, summary in index.summaries.items():
            for tool, reads in _reads_in(summary, staleness):
                sent = node in staleness.receivers and not tool
                for (read, how, words), (place, operation) in reads.items():
                    identity = how, words if words and words_matter(words, read) else ()
                    reader = Reader(index, node, place or summary.node.place, tool, operation)
                    for root in held_in(read, sent):
                        found[root].setdefault(identity, reader)
    return found


def _is_stored(root: Path) -> bool:
    return root[0] in _STORED and (len(root) > 1 or root[0] in (PREVIOUS, PAYLOAD))


def _reads_in(summary: NodeSummary, staleness: Staleness) -> Iterator[tuple[str, Reads]]:
    """Of each piece of its code, with the name of the tool if it is one."""
    # Any other tool reads nothing but its arguments, and reads them as it always has.
    tools = {
        summary.tool_run(tool): tool
        for tool in summary.tools
        if tool not in staleness.same_tools
        or tool in summary.tools_near_state
        or staleness.of((ARGUMENTS, tool))
    }
    for run in dict.fromkeys((*reversed(summary.runs), *tools)):
        if run not in _reads:
            _reads[run] = _first_of(_uses(run))
        yield tools.get(run, ""), _reads[run]
    tests = ((test, truth, bool(way)) for way, guards in summary.ways for test, truth in guards)
    yield "", _first_of((sources(t), (origin(t), *how), None, None, None) for t, *how in tests)


def _uses(run: Run) -> Iterator[Read]:
    for identity, use in run.trace.operations.items():
        yield use.sources, identity, None, use.place, use
    outputs = {key: use for key, use in run.trace.outputs.items() if use.sources}
    for given in Account({"": Trace(outputs=outputs)}).given:
        how = given.role, origin(given.value)
        yield sources(given.value), how, given.leaf.words, given.use.place, None
    for event in run.events:
        tests = [guard for guard in event.guards if sources(guard[0])]
        if tests and label(event):
            kind, place = label(event).partition(" ")[0], getattr(event.step, "place", None)
            for test, truth in tests:
                yield sources(test), (origin(test), truth, kind), None, place, None


def _first_of(uses: Iterable[Read]) -> Reads:
    found: Reads = {}
    for paths, how, words, place, operation in uses:
        if paths:
            found.setdefault((roots_of(paths), how, words), (place, operation))
    return found


def _words_matter(words: tuple[str, str], root: Path, staleness: Staleness) -> bool:
    """The words around a number give its unit. Those around text are mostly just wording."""
    base = staleness.base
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
    runs = [now.tool_run(reader.tool)] if reader.tool else now.runs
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
