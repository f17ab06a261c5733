from __future__ import annotations

from collections.abc import Iterator
from functools import partial

from lgcompat_rules.change import Change, Harm, Rule
from lgcompat_rules.context import ThreadContext
from lgcompat_rules.diff.transition import Transition
from lgcompat_rules.model.finding import quoted
from lgcompat_rules.model.shape import Node
from lgcompat_rules.simulate.position import task_at
from lgcompat_rules.simulate.tool_calls import needs_for_calls, open_calls


def changes(transition: Transition) -> Iterator[Change]:
    for base, head in transition.kept:
        before, after = base.node.approvals, head.node.approvals
        dropped, added = sorted(before.keys() - after.keys()), sorted(after.keys() - before.keys())
        narrowed = [tool for tool in before if _is_narrowed(tool, base.node, head.node)]
        if not before or not (dropped or added or narrowed):
            continue
        tool = (dropped or added or narrowed)[0]
        how = "no longer needs approval" if dropped else "now needs approval" if added else ""
        yield Change(
            subject=tool,
            message=f"The tool {quoted(tool)} {how or 'allows fewer decisions'}.",
            consequence="The decisions would no longer match the calls that they were asked "
            "about: the run would crash, or make a call that a person rejected.",
            fix="Keep the approval rules as they were until no call awaits a decision.",
            judge=partial(_judge, transition, base.node, head.node),
            place=head.node.place,
            needs=needs_for_calls(transition.base),
            may_block=bool(dropped or added),
            inflow=True,
            speculative=not dropped,
        )


def _is_narrowed(tool: str, before: Node, after: Node) -> bool:
    allowed, allows = before.approvals[tool], after.approvals.get(tool)
    return bool(allows) and (not allowed or not set(allowed) <= set(allows or ()))


def _judge(
    transition: Transition, before: Node, after: Node, context: ThreadContext
) -> Iterator[Harm]:
    certain = not transition.new_doubts("tools")
    for position, frame in context.at(transition):
        if not position.shown:
            yield Harm("skipped", certain=False)
        for work in position.works:
            if work.node != before.name or work.state != "paused":
                continue
            calls = open_calls(frame, position.plan, task_at(frame, work.index))
            asked = [call.name for call in calls or () if call.name in before.approvals]
            asks = [call.name for call in calls or () if call.name in after.approvals]
            if not asked:
                yield Harm("skipped", certain=False)
            elif asked != asks:
                same_number = len(asked) == len(asks)
                yield Harm(
                    "misdelivered" if same_number else "crash" if asks else "skipped", certain
                )
            elif any(_is_narrowed(tool, before, after) for tool in asked):
                yield Harm("crash", certain=False, weight="review")
    if context.may_be_within(transition):
        yield Harm("skipped", certain=False)


RULE = Rule(
    name="approval-changed",
    summary="The tools that need approval change while calls await a decision.",
    breaks="On a resume, the approval middleware works out again which calls need a decision. If "
    "none does any longer, the decision is ignored, so a call that a person rejected runs. If "
    "their number differs from the number of decisions, the run crashes.",
    example="""\
-HumanInTheLoopMiddleware({"restart_server": True, "delete_volume": True})
+HumanInTheLoopMiddleware({"delete_volume": True})""",
    safe_way="Have the open calls decided first, then change the rules.",
    changes=changes,
)
