from __future__ import annotations

from collections.abc import Iterator
from functools import partial

from lgcompat_rules.change import Change, Harm, Rule
from lgcompat_rules.context import ThreadContext
from lgcompat_rules.diff.transition import Transition
from lgcompat_rules.model.finding import quoted
from lgcompat_rules.model.place import Place
from lgcompat_rules.model.shape import START
from lgcompat_rules.model.thread import Needs
from lgcompat_rules.simulate.given import SAVED, starts_empty
from lgcompat_rules.simulate.graph_index import GraphIndex
from lgcompat_rules.simulate.position import task_at
from lgcompat_rules.simulate.tool_calls import needs_for_calls, open_calls
from lgcompat_rules.simulate.values import PREVIOUS, STATE, Path


def changes(transition: Transition) -> Iterator[Change]:
    found: dict[Path, tuple[str, Path, Place | None]] = {}
    for node, summary in transition.head.summaries.items():
        for path, place in summary.reads.items():
            if node not in transition.head.sent_to and _is_hazard(transition, node, path):
                root = path[:1] if path[0] == PREVIOUS else path[:2]
                found.setdefault(root, (node, path, place or summary.node.place))
    entrypoint = transition.head.shape.kind == "entrypoint"
    for root, (node, path, place) in found.items():
        key = "previous" if root == (PREVIOUS,) else str(root[1])
        name, reader = quoted(key), "The first router" if node == START else quoted(node)
        tools = _tools_reading(transition.head, root)
        if transition.head.summaries[node].stateful_tools.keys() & tools:
            reader = f"The tool {quoted(min(tools))}"
        reshaped = len(path) > len(root) and (entrypoint or key in transition.base.shape.keys)
        yield Change(
            subject=key,
            message=f"{reader} now expects {name} in a form that older threads may not hold."
            if reshaped
            else f"{reader} now needs {name}, which older threads may not hold.",
            consequence=f"Such a thread would crash on reading {name}.",
            fix=f"Accept the old form of {name} too, or keep the new form under a new key."
            if reshaped
            else f"Read it with `.get()`, and say what a thread without {name} should do.",
            judge=partial(_judge, transition, root, tools),
            place=place,
            needs=Needs(
                finished=True,
                keys=transition.deciding_keys | ({START, SAVED} if entrypoint else {key}),
                past=transition.base.has_waits,
            )
            | (needs_for_calls(transition.base) if tools else Needs()),
            inflow=True,
            speculative=key in transition.base.shape.keys and not reshaped,
        )


def _tools_reading(plan: GraphIndex, root: Path) -> set[str]:
    runs = (
        entry for summary in plan.summaries.values() for entry in summary.stateful_tools.items()
    )
    return {tool for tool, run in runs if any(path[:2] == root for path in run.reads)}


def _is_hazard(transition: Transition, node: str, path: Path) -> bool:
    """Whether a thread from base could fail this read, as far as the code alone shows."""
    base, head = transition.base, transition.head
    if path[0] not in (STATE, PREVIOUS) or len(path) < 2:
        return False
    read_in_base = any(path in summary.reads for summary in base.summaries.values())
    if head.shape.kind == "entrypoint":
        return not read_in_base
    before, after = base.shape.keys.get(str(path[1])), head.shape.keys.get(str(path[1]))
    if after is None or after.name in transition.key_renames.values():
        return False  # the removed key's finding covers it
    if len(path) == 2:
        writers = {transition.origins.get(n, n) for n in head.writers.get(after.name, ())}
        same_writers = before is not None and writers == set(base.writers.get(after.name, ()))
        return not starts_empty(after) and not (same_writers and read_in_base)
    if before is None or read_in_base:
        return before is None and not starts_empty(after)
    # The last message's attributes and the like are no promise about what was stored.
    by_name = isinstance(path[-1], str) and not path[-1].startswith(".")
    return by_name or before.type != after.type or not transition.written_alike(after.name)


def _judge(
    transition: Transition, root: Path, tools: set[str], context: ThreadContext
) -> Iterator[Harm]:
    position = context.position
    if not position.shown or context.may_be_within(transition):
        yield Harm("crash", certain=False)
        return
    first_run = context.thread.several_turns is False and not position.finished
    if root == (PREVIOUS,) and first_run and not transition.path:
        return
    # Only an open call counts. The model may never ask for the tool, or first for one that writes.
    called: set[str] = set()
    shown = True
    for inner, frame in context.at(transition) if tools else ():
        for work in (work for work in inner.works if work.open):
            calls = open_calls(frame, inner.plan, task_at(frame, work.index))
            called |= tools if calls is None else {call.name for call in calls}
            shown &= calls is not None
    futures = context.futures()
    for nodes, failure in (*futures.failures, *futures.failures_in(called)):
        if nodes[:-1] == transition.head_path and failure.path[: len(root)] == root:
            certain = failure.sure and not failure.hidden and (shown or not failure.tool)
            yield Harm("crash", certain)


RULE = Rule(
    name="key-missing",
    summary="Code reads a key that older threads lack, or hold in another form.",
    breaks="A thread that has passed the node which writes a new key never gets it, so "
    "`state[key]` raises. Likewise when code expects a new form of a stored value, such as a "
    "dict where a string was, or of an entrypoint's input or `previous`. A reducer adds new "
    "entries to a list or a dict, but the old ones keep their form. The code can be a node, a "
    "router, a dynamic prompt, or a tool to which a call is open.",
    example="""\
 def review(state):
-    return {"approved": True}
+    return {"approved": True, "ledger": "RET"}

 def pay(state):
+    post(state["ledger"])""",
    safe_way="Read new keys with `.get()` and a default that suits older threads. Put a value of "
    "a new form under a new key.",
    changes=changes,
)
