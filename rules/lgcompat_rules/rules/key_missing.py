from __future__ import annotations

from collections.abc import Iterator
from functools import partial

from lgcompat_rules.change import Change, Harm, Rule
from lgcompat_rules.context import ThreadContext
from lgcompat_rules.diff.readers import Reader, Reread
from lgcompat_rules.diff.transition import Transition
from lgcompat_rules.model.finding import quoted
from lgcompat_rules.rereading import needs_for, reader_of, rereads_in, subject_of
from lgcompat_rules.simulate.given import starts_empty
from lgcompat_rules.simulate.node_summary import NodeSummary
from lgcompat_rules.simulate.tool_calls import message_keys
from lgcompat_rules.simulate.values import PREVIOUS, STATE, Path, root_of


def changes(transition: Transition) -> Iterator[Change]:
    found: dict[Path, tuple[Reader, Path, bool]] = {}
    for node, summary in transition.head.summaries.items():
        for path, place in summary.reads.items():
            if node not in transition.head.sent_to and _is_hazard(transition, node, path):
                tools = (tool for tool, run in summary.stateful_tools.items() if path in run.reads)
                reader = Reader(
                    transition.head, node, place or summary.node.place, min(tools, default="")
                )
                found.setdefault(root_of(path), (reader, path, _tests_type(summary, path[:-1])))
    for root, (reader, path, wary) in found.items():
        yield _change(transition, Reread(root, reader, None), path, speculative=wary)
    for reread in rereads_in(transition):
        if reread.root[0] in (STATE, PREVIOUS) and reread.root not in found:
            yield _change(transition, reread, None, speculative=True)


def _tests_type(summary: NodeSummary, path: Path) -> bool:
    """Code that asks what kind of value it has was probably written for both forms."""
    uses = (use for run in summary.runs for use in run.trace.operations.values())
    return any(use.name == "isinstance" and path in use.sources for use in uses)


def _change(transition: Transition, reread: Reread, read: Path | None, speculative: bool) -> Change:
    """`read` leads to the very part that may be missing, where the code shows one."""
    root, reader = reread.root, reader_of(reread.reader)
    key, name = subject_of(root), quoted(subject_of(root))
    known = key in transition.base.shape.keys
    reshaped = read != root and (known or transition.head.shape.kind == "entrypoint")
    return Change(
        subject=key,
        message=f"{reader} now expects {_expected(reread, read)} older threads may not hold."
        if reshaped
        else f"{reader} now needs {name}, which older threads may not hold.",
        consequence=f"Such a thread would crash on reading {name}.",
        fix=f"Accept the old form of {name} too, or keep the new form under a new key."
        if reshaped
        else f"Read it with `.get()`, and say what a thread without {name} should do.",
        judge=partial(_judge, transition, root),
        place=reread.reader.place,
        needs=needs_for(transition, reread),
        inflow=True,
        speculative=speculative or (known and not reshaped),
        cause=str(reread.cause),
    )


def _expected(reread: Reread, read: Path | None) -> str:
    name, use = quoted(subject_of(reread.root)), reread.reader.operation
    steps = {step for path in (use.sources if use else [read or ()]) for step in path}
    if reread.root[-1] in message_keys(reread.reader.graph):
        if ".tool_calls" in steps:
            name = f"the arguments of the tool calls in {name}"
        elif steps & {".content", ".artifact"}:
            name = f"the results of the tools in {name}"
    if read and isinstance(field := read[-1], str) and field.isidentifier() and field != "for":
        return f"an entry {quoted(field)} in {name}, which"
    return f"{name} in a form that"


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
    talk = after.name in message_keys(head)
    return by_name or not (talk or transition.written_alike(after.name))


def _judge(transition: Transition, root: Path, context: ThreadContext) -> Iterator[Harm]:
    position = context.position
    first_run = context.thread.several_turns is False and not position.finished
    if root == (PREVIOUS,) and first_run and not transition.path:
        return
    for futures in context.futures_through():
        for _, failure in futures.failures:
            if not failure.blames(root, transition.rereads):
                continue
            certain = failure.sure and not failure.hidden
            if not (failure.tool and position.finished):
                yield Harm("crash", certain, lines=() if certain else failure.lines)
            else:
                # The model may never ask for the tool, or first for one that writes the key.
                yield Harm("crash", False, "full" if len(failure.path) > 2 else "review")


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
