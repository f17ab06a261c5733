from __future__ import annotations

from collections.abc import Iterator, Mapping
from functools import partial

from lgcompat_rules import body as ir
from lgcompat_rules.change import Change, Harm, Rule
from lgcompat_rules.finding import quoted
from lgcompat_rules.foresight.plan import Plan
from lgcompat_rules.foresight.position import task_at
from lgcompat_rules.foresight.script import blank_run
from lgcompat_rules.foresight.values import STATE
from lgcompat_rules.situation import Situation
from lgcompat_rules.tool_calls import needs_for_calls, open_calls
from lgcompat_rules.transition import Transition


def changes(transition: Transition) -> Iterator[Change]:
    before, after = _tools(transition.base), _tools(transition.head)
    doubted = bool(transition.doubts("tools") and transition.new_doubts("tools"))
    for (node, tool), body in before.items():
        name, now = quoted(tool), transition.head.shape.nodes.get(node)
        homes = [home for home, other in after if other == tool]
        moved = bool(homes) and node not in homes and bool(now and now.tools)
        missing: set[object] | None = None
        if not homes:
            message = f"The tool {name} is gone." + transition.blame_upgrade(body is None)
            fix = f"Keep {name} in the list of tools until no call to it is open."
        elif moved:
            message = f"The tool {name} is no longer run by {quoted(node)}."
            fix = f"Keep {name} among the tools of {quoted(node)} until no call to it waits there."
        elif missing := _new_arguments(body, after[node if node in homes else homes[0], tool]):
            argument = quoted(min(map(str, missing)))
            message = f"The tool {name} now needs the argument {argument}."
            fix = f"Give {argument} a default."
        else:
            continue
        # A call that has not reached its node yet can still be routed to the tool's new one.
        ahead = (n for n in transition.base.scripts if node in transition.base.ahead([n]))
        exposed = frozenset({node, *(() if moved else ahead)})
        yield Change(
            subject=tool,
            message=message,
            consequence="An open call to it would not run, even if it is approved.",
            fix=fix,
            judge=partial(_judge, transition, tool, exposed, missing, not doubted),
            place=(now or transition.head.shape).place,
            needs=needs_for_calls(transition.base),
            inflow=True,
            doubt=doubted,
        )


def _tools(plan: Plan) -> Mapping[tuple[str, str], ir.Body | None]:
    nodes = plan.shape.nodes.values()
    return {(node.name, tool): body for node in nodes for tool, body in node.tools.items()}


def _new_arguments(before: ir.Body | None, after: ir.Body | None) -> set[object]:
    return set() if before in (None, after) else _arguments(after) - _arguments(before)


def _arguments(body: ir.Body | None) -> set[object]:
    return {path[1] for path in blank_run(body).reads if path[0] == STATE and len(path) == 2}


def _judge(
    transition: Transition,
    tool: str,
    exposed: frozenset[str],
    arguments: set[object] | None,
    certain: bool,
    situation: Situation,
) -> Iterator[Harm]:
    plan = transition.base
    for position, frame in situation.at(transition):
        if not position.shown:
            yield Harm("skipped", certain=False)
        for work in position.works:
            if not work.open or work.node not in exposed:
                continue
            calls = open_calls(frame, plan, task_at(frame, work.index))
            if calls is None:
                yield Harm("skipped", certain=False)
            for call in calls or ():
                given = call.args.keys() if isinstance(call.args, dict) else set()
                if call.name == tool and (arguments is None or arguments - given):
                    yield Harm("skipped", certain)
    if situation.may_be_within(transition):
        yield Harm("skipped", certain=False)


RULE = Rule(
    name="tool-removed",
    summary="A tool is removed, renamed or moved, or needs a new argument, while calls are open.",
    breaks="The model's call is stored with the tool's name and arguments. If they no longer "
    "fit, the model gets an error message and the call never runs, whatever a person decided.",
    example="""\
-agent = create_agent(model, tools=[restart_server, delete_volume])
+agent = create_agent(model, tools=[restart_server])""",
    safe_way="Keep the tool, and stop the model from choosing it, until no call to it is open. "
    "Give new arguments a default.",
    changes=changes,
)
