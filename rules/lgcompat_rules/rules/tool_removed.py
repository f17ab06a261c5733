from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping
from functools import partial

from lgcompat_rules.change import Change, Harm, Rule
from lgcompat_rules.context import ThreadContext
from lgcompat_rules.diff.transition import Transition
from lgcompat_rules.model import body as ir
from lgcompat_rules.model.finding import quoted
from lgcompat_rules.model.schema import Type
from lgcompat_rules.model.shape import Node
from lgcompat_rules.simulate.graph_index import GraphIndex
from lgcompat_rules.simulate.node_summary import blank_run
from lgcompat_rules.simulate.position import task_at
from lgcompat_rules.simulate.tool_calls import needs_for_calls, open_calls
from lgcompat_rules.simulate.validation import accepts, includes, parts
from lgcompat_rules.simulate.values import STATE

# Whether a call's arguments no longer fit. None when that cannot be told.
Misfit = Callable[[Mapping[object, object]], bool | None]


def changes(transition: Transition) -> Iterator[Change]:
    base, head = transition.base, transition.head
    doubted = bool(transition.doubts("tools") and transition.new_doubts("tools"))
    homes = {tool: node for node in head.shape.nodes.values() for tool in node.tools}
    for node in base.shape.nodes.values():
        now = head.shape.nodes.get(node.name)
        for tool, body in node.tools.items():
            name, misfit = quoted(tool), _always
            home = now if now and tool in now.tools else homes.get(tool)
            moved = bool(home and now and now.tools and home is not now)
            if home is None:
                message = f"The tool {name} is gone." + transition.blame_upgrade(body is None)
                fix = f"Keep {name} in the list of tools until no call to it is open."
            elif moved:
                message = f"The tool {name} is no longer run by {quoted(node.name)}."
                fix = f"Keep {name} in {quoted(node.name)} too, until no call to it waits there."
            else:
                missing = _new_arguments(body, home.tools[tool])
                narrowed = _narrowed(transition, tool, node, home)
                if missing:
                    argument = quoted(min(map(str, missing)))
                    message = f"The tool {name} now needs the argument {argument}."
                    fix = f"Give {argument} a default."
                elif narrowed:
                    argument = quoted(min(narrowed))
                    message = f"The tool {name} now accepts less for {argument}."
                    fix = f"Accept the old values of {argument} too, until no call is open."
                else:
                    continue
                misfit = partial(_misfits, transition, missing, narrowed)
            # A call that has not reached its node yet can still be routed to the tool's new one.
            earlier = (n for n in base.summaries if not moved and node.name in base.ahead([n]))
            yield Change(
                subject=tool,
                message=message,
                consequence="An open call to it would not run, even if it is approved.",
                fix=fix,
                judge=partial(_judge, transition, tool, {node.name, *earlier}, misfit, not doubted),
                place=(now or head.shape).place,
                needs=needs_for_calls(base),
                inflow=True,
                doubt=doubted,
            )


def _always(arguments: Mapping[object, object]) -> bool | None:
    return True


def _new_arguments(before: ir.Body | None, after: ir.Body | None) -> set[object]:
    return set() if before in (None, after) else _arguments(after) - _arguments(before)


def _arguments(body: ir.Body | None) -> set[object]:
    return {path[1] for path in blank_run(body).reads if path[0] == STATE and len(path) == 2}


def _narrowed(
    transition: Transition, tool: str, before: Node, after: Node
) -> dict[str, tuple[Type, Type]]:
    def models(declared: Type, plan: GraphIndex) -> list[object]:
        known = (plan.classes.get(part.ref) for part in parts(declared, plan.classes))
        return [(model.fields, model.members) for model in known if model]

    old = before.arguments.get(tool, {})
    return {
        name: (old[name], new)
        for name, new in after.arguments.get(tool, {}).items()
        if name in old
        if not includes(new, old[name])
        or models(old[name], transition.base) != models(new, transition.head)
    }


def _misfits(
    transition: Transition,
    missing: set[object],
    narrowed: Mapping[str, tuple[Type, Type]],
    arguments: Mapping[object, object],
) -> bool | None:
    verdicts = {
        accepts(new, arguments[name], transition.head.classes)
        for name, (old, new) in narrowed.items()
        if name in arguments and accepts(old, arguments[name], transition.base.classes) is not False
    }
    if missing - arguments.keys() or False in verdicts:
        return True
    return None if None in verdicts else False


def _judge(
    transition: Transition,
    tool: str,
    nodes: set[str],
    misfit: Misfit,
    certain: bool,
    context: ThreadContext,
) -> Iterator[Harm]:
    for position, frame in context.at(transition):
        if not position.shown:
            yield Harm("skipped", certain=False)
        for work in position.works:
            if not work.open or work.node not in nodes:
                continue
            calls = open_calls(frame, transition.base, task_at(frame, work.index))
            if calls is None:
                yield Harm("skipped", certain=False)
            for call in (call for call in calls or () if call.name == tool):
                unfit = misfit(call.args if isinstance(call.args, dict) else {})
                if unfit is not False:
                    yield Harm("skipped", certain and bool(unfit))
    if context.may_be_within(transition):
        yield Harm("skipped", certain=False)


RULE = Rule(
    name="tool-removed",
    summary="A tool is removed, renamed or moved, or its arguments change, while calls are open.",
    breaks="The model's call is stored with the tool's name and arguments. If they no longer "
    "fit, the model gets an error message and the call never runs, whatever a person decided.",
    example="""\
-agent = create_agent(model, tools=[restart_server, delete_volume])
+agent = create_agent(model, tools=[restart_server])""",
    safe_way="Keep the tool, and stop the model from choosing it, until no call to it is open. "
    "Give new arguments a default, and accept the old values of the others.",
    changes=changes,
)
