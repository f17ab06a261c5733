"""Supervisors and swarms: graphs whose nodes are whole agents."""

from __future__ import annotations

from collections.abc import Mapping
from typing import NamedTuple

from lgcompat.reader.agents import react
from lgcompat.reader.agents.draft import Draft, Prebuilt
from lgcompat.reader.agents.tools import Toolbox, handoff_name
from lgcompat.reader.graphs.compiled import Compiled
from lgcompat.reader.graphs.reader import GraphReader
from lgcompat.reader.python import values as v
from lgcompat.reader.python.guards import ALWAYS, NEVER, Guard
from lgcompat.reader.python.values import MISSING, Model, Value
from lgcompat_rules.model.body import INPUT, Constant, Method, Return, RunGraph, Var
from lgcompat_rules.model.shape import END, START, Router, Shape


class Teammate(NamedTuple):
    agent: Value
    when: Guard


class Supervisor(Prebuilt):
    def shape(self, reader: GraphReader) -> Shape:
        draft = Draft(reader, self.arguments, "langgraph-supervisor")
        draft.take_state("langgraph.graph.MessagesState", draft.argument(None, "state_schema"))
        team = _team(draft)
        named = draft.argument(None, "supervisor_name")
        name = draft.py.text(named) or "supervisor"
        if named is not MISSING and draft.py.text(named) is None:
            draft.doubt("nodes", draft.py.force(named), "the supervisor's name")
        body = None
        if reader.bodies:
            run = RunGraph("v1", self._supervisor(reader, team), INPUT, draft.site.place)
            body = (run, Return(Var("v1")))
        draft.node(name, body=body, destinations=(*team, END))
        draft.link(START, {name: ALWAYS})
        for member, (agent, when) in team.items():
            draft.node(member, when, agent)
            draft.link(member, {name: when})
        return draft.shape()

    def _supervisor(self, reader: GraphReader, team: Mapping[str, Teammate]) -> Shape:
        draft = Draft(reader, self.arguments)
        box = Toolbox(reader, draft.site)
        box.add_all(draft.argument(None, "tools"))
        prefix = draft.py.text(draft.argument(None, "handoff_tool_prefix"))
        for member in () if box.handoffs else team:
            box.add_handoff(member, None if prefix is None else handoff_name(member, prefix))
        return react.assemble(draft, box)


class Swarm(Prebuilt):
    def shape(self, reader: GraphReader) -> Shape:
        draft = Draft(reader, self.arguments, "langgraph-swarm")
        draft.take_state("langgraph_swarm.SwarmState", draft.argument(None, "state_schema"))
        team = _team(draft)
        for member, (agent, when) in team.items():
            draft.node(member, when, agent, destinations=_handoffs(draft, agent))
        # A finished thread goes back to the agent that spoke last, by its stored name.
        default = draft.py.text(draft.argument(None, "default_active_agent"))
        active = Method(
            INPUT, "get", (Constant("active_agent"), Constant(default)), draft.site.place
        )
        body = (Return(active),) if default and reader.bodies else None
        targets: dict[object, str] = {member: member for member in team}
        draft.routers.append(Router(START, body, targets=targets, place=draft.site.place))
        return draft.shape()


def _team(draft: Draft) -> dict[str, Teammate]:
    py = draft.py
    team: dict[str, Teammate] = {}
    for item in py.items(draft.argument(0, "agents"), draft.site):
        for guard, agent in py.options(item.value):
            if isinstance(agent, v.Made):  # RemoteGraph("id", name=...)
                name = py.text(agent.call.get(None, "name")) or py.text(agent.call.get(0))
            else:
                name = py.text(py.attribute(agent, "name", draft.site))
            if name is None:
                draft.doubt("nodes", agent, "an agent")
            else:
                earlier = team[name].when if name in team else NEVER
                team[name] = Teammate(agent, earlier | (item.when & guard))
    return team


def _handoffs(draft: Draft, agent: Value) -> tuple[str, ...]:
    definition = agent.definition if isinstance(agent, Compiled) else None
    if not isinstance(definition, Prebuilt):
        return ()
    py = draft.py
    tools = definition.arguments.get(1, "tools")
    items = py.items(tools, draft.site) if draft.given(tools) is not NEVER else []
    targets = (py.text(getattr(py.force(item.value), "handoff", MISSING)) for item in items)
    return tuple(filter(None, targets))


MODELS: Mapping[str, Model] = {
    "langgraph_supervisor.create_supervisor": Supervisor,
    "langgraph_swarm.create_swarm": Swarm,
}
