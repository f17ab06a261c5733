"""What the rules about stored values share: the names of things, and the evidence to fetch."""

from __future__ import annotations

from collections.abc import Iterator

from lgcompat_rules.diff.next_turn import may_meet
from lgcompat_rules.diff.readers import Reader, Reread
from lgcompat_rules.diff.transition import Transition
from lgcompat_rules.model.finding import quoted
from lgcompat_rules.model.shape import START
from lgcompat_rules.model.thread import Needs
from lgcompat_rules.simulate.given import SAVED
from lgcompat_rules.simulate.node_summary import state_keys
from lgcompat_rules.simulate.tool_calls import needs_for_calls
from lgcompat_rules.simulate.values import ARGUMENTS, PAYLOAD, PREVIOUS, RESULT, STATE, Path


def rereads_in(transition: Transition) -> Iterator[Reread]:
    """Each belongs to the graph or subgraph of its first new reader, or else to the outermost."""
    root = transition.root
    paired = {id(inner.head) for inner in root.family()}
    for reread in root.rereads.values():
        home = reread.reader.graph if id(reread.reader.graph) in paired else root.head
        if home is transition.head:
            yield reread


def subject_of(root: Path) -> str:
    return f"{PAYLOAD}.{root[1]}" if root[0] == PAYLOAD and root[1:] else str(root[-1])


def described(root: Path) -> str:
    name = quoted(root[-1])
    if root[0] == PAYLOAD:
        return f"{name} in the payload of its `Send`" if root[1:] else "the payload of its `Send`"
    return f"the saved result of {name}" if root[0] == RESULT else name


def reader_of(reader: Reader, capital: bool = True) -> str:
    the = "The" if capital else "the"
    if reader.tool:
        return f"{the} tool {quoted(reader.tool)}"
    return f"{the} first router" if reader.node == START else quoted(reader.node)


def needs_for(transition: Transition, reread: Reread) -> Needs:
    """The value, those that its readers set beside it, and those that decide the way to them."""
    root, sides = reread.root, (transition.root.base, transition.root.head)
    graphs = [index for side in sides for index in side.family()]
    summaries = [summary for index in graphs for summary in index.summaries.values()]
    as_read = (STATE, *root[1:]) if root[0] == PAYLOAD else root
    readers = {s.node.name for s in summaries if as_read in s.touched} | {reread.reader.node}
    touched = frozenset[Path]().union(*(s.touched for s in summaries if s.node.name in readers))
    keys = state_keys(touched | {root}) | transition.root.deciding_keys
    if any(index.shape.kind == "entrypoint" for index in graphs):
        keys |= {START, SAVED}
    saves = any(index.sent_to for index in graphs) or any(s.run.results for s in summaries)
    tools = any(s.node.tools for s in summaries if s.node.name in readers)
    return Needs(
        finished=_outlasts_turn(transition.root, root),
        keys=keys,
        exchanges=saves,
        past=transition.base.has_waits,
    ) | (needs_for_calls(transition.base) if tools or root[0] == ARGUMENTS else Needs())


def _outlasts_turn(transition: Transition, root: Path) -> bool:
    if root[0] != STATE:
        return root[0] == PREVIOUS
    base, key = transition.base, str(root[-1])
    return may_meet(transition.head, key) or (key in base.shape.keys and may_meet(base, key))
