from __future__ import annotations

from collections.abc import Iterator
from functools import partial

from lgcompat_rules.change import Change, Harm, Rule
from lgcompat_rules.context import ThreadContext
from lgcompat_rules.diff.transition import Transition
from lgcompat_rules.model.finding import Effect, quoted
from lgcompat_rules.model.shape import Approval, Node
from lgcompat_rules.model.thread import Frame
from lgcompat_rules.simulate.lens import Lens
from lgcompat_rules.simulate.position import task_at
from lgcompat_rules.simulate.run import Run
from lgcompat_rules.simulate.tool_calls import ToolCall, needs_for_calls, open_calls
from lgcompat_rules.simulate.values import ARGUMENTS, stored


def changes(transition: Transition) -> Iterator[Change]:
    for base, head in transition.kept:
        before, after = base.node.approvals, head.node.approvals
        kept = [tool for tool in before if tool in after]
        edits = [
            *((tool, "no longer needs approval") for tool in sorted(before.keys() - after.keys())),
            *((tool, "now needs approval") for tool in sorted(after.keys() - before.keys())),
            *(
                (t, "needs approval under another condition")
                for t in kept
                if before[t].when != after[t].when
            ),
            *(
                (t, f"no longer allows {_dropped(before[t], after[t])}")
                for t in kept
                if _dropped(before[t], after[t])
            ),
        ]
        if not before or not edits:
            continue
        tool, how = edits[0]
        yield Change(
            subject=tool,
            message=f"The tool {quoted(tool)} {how}.",
            consequence="The decisions would no longer match the calls that they were asked "
            "about: the run would crash, or make a call that a person rejected.",
            fix="Keep the approval rules as they were until no call awaits a decision.",
            judge=partial(_judge, transition, base.node, head.node),
            place=head.node.place,
            needs=needs_for_calls(transition.base),
            inflow=True,
            speculative=tool in after,
            reroutes_finished=before.keys() != after.keys(),
        )


def _dropped(before: Approval, after: Approval) -> str:
    """A decision that the person was offered, and that would now be refused."""
    offered = before.decisions or ("approve", "edit", "reject")
    gone = [name for name in offered if after.decisions and name not in after.decisions]
    return f"the decision {quoted(gone[0])}" if gone else ""


def _is_held(call: ToolCall, node: Node, frame: Frame) -> bool | None:
    """None when the condition cannot be computed for this call."""
    approval = node.approvals.get(call.name)
    if approval is None or approval.when is None:
        return approval is not None
    run = Run(Lens(frame)).of(approval.when, stored((ARGUMENTS, call.name), lambda _: call.args))
    truths = {run.truth(value) for value, _ in run.returns}
    return truths.pop() if len(truths) == 1 and not run.failures else None


def _judge(
    transition: Transition, before: Node, after: Node, context: ThreadContext
) -> Iterator[Harm]:
    certain = not transition.new_doubts("tools")
    if context.position.finished and before.approvals.keys() != after.approvals.keys():
        yield Harm("rerouted", certain=False)  # its next turn may be held at other calls
    for position, frame in context.at(transition):
        for work in (w for w in position.works if w.node == before.name and w.state == "paused"):
            calls = open_calls(frame, position.graph, task_at(frame, work.index)) or []
            asked, asks = (
                [_is_held(call, node, frame) for call in calls] for node in (before, after)
            )
            held = [call.name for call, was in zip(calls, asked, strict=True) if was is not False]
            edited = (before.approvals.get(c.name) != after.approvals.get(c.name) for c in calls)
            if not held or (None in (*asked, *asks) and any(edited)):
                yield Harm("skipped", certain=False)
            elif asked != asks:
                same_number = asked.count(True) == asks.count(True)
                effect: Effect = (
                    "misdelivered" if same_number else "crash" if any(asks) else "skipped"
                )
                yield Harm(effect, certain)
            elif any(_dropped(before.approvals[tool], after.approvals[tool]) for tool in held):
                yield Harm("crash", certain=False)  # if that is what the person decides


RULE = Rule(
    name="approval-changed",
    summary="The tools that need approval change while calls await a decision.",
    breaks="On a resume, the approval middleware works out again which calls need a decision. If "
    "none does any longer, the decision is ignored, so a call that a person rejected runs. If "
    "their number differs from the number of decisions, the run crashes. So it does on a "
    "decision that the person was offered and that is no longer allowed. A `when` condition is "
    "computed on each open call.",
    example="""\
-HumanInTheLoopMiddleware({"restart_server": True, "delete_volume": True})
+HumanInTheLoopMiddleware({"delete_volume": True})""",
    safe_way="Have the open calls decided first, then change the rules.",
    changes=changes,
    effect="skipped",
)
