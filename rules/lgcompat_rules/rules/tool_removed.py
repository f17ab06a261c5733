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
    for tool, (node, body) in before.items():
        name = quoted(tool)
        if tool not in after:
            missing: set[object] | None = None
            message = f"The tool {name} is gone." + transition.blame_upgrade(body is None)
            fix = f"Keep {name} in the list of tools until no call to it is open."
        elif missing := _new_arguments(body, after[tool][1]):
            argument = quoted(min(map(str, missing)))
            message = f"The tool {name} now needs the argument {argument}."
            fix = f"Give {argument} a default."
        else:
            continue
        now = transition.head.shape.nodes.get(node)
        yield Change(
            subject=tool,
            message=message,
            consequence="An open call to it would not run, even if it is approved.",
            fix=fix,
            judge=partial(_judge, transition, tool, node, missing, not doubted),
            place=(now or transition.head.shape).place,
            needs=needs_for_calls(transition.base),
            inflow=True,
            doubt=doubted,
        )


def _tools(plan: Plan) -> Mapping[str, tuple[str, ir.Body | None]]:
    nodes = plan.shape.nodes.values()
    return {tool: (node.name, body) for node in nodes for tool, body in node.tools.items()}


def _new_arguments(before: ir.Body | None, after: ir.Body | None) -> set[object]:
    return set() if before in (None, after) else _arguments(after) - _arguments(before)


def _arguments(body: ir.Body | None) -> set[object]:
    return {path[1] for path in blank_run(body).reads if path[0] == STATE and len(path) == 2}


def _judge(
    transition: Transition,
    tool: str,
    node: str,
    arguments: set[object] | None,
    certain: bool,
    situation: Situation,
) -> Iterator[Harm]:
    plan = transition.base
    for position, frame in situation.at(transition):
        if not position.shown:
            yield Harm("skipped", certain=False)
        for work in position.works:
            if not work.open or (work.node != node and node not in plan.ahead([work.node])):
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
    summary="A tool is removed or renamed, or needs a new argument, while calls to it are open.",
    breaks="The model's call is stored with the tool's name and arguments. If they no longer "
    "fit, the model gets an error message and the call never runs, whatever a person decided.",
    example="""\
-agent = create_agent(model, tools=[restart_server, delete_volume])
+agent = create_agent(model, tools=[restart_server])""",
    safe_way="Keep the tool, and stop the model from choosing it, until no call to it is open. "
    "Give new arguments a default.",
    changes=changes,
)
