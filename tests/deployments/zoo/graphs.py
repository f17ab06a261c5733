"""Small graphs that leave a thread in each of the ways that a store must understand."""

import asyncio
import operator
from typing import Annotated, TypedDict

from langgraph.channels import DeltaChannel, Topic
from langgraph.func import entrypoint, task
from langgraph.graph import START, StateGraph
from langgraph.types import Command, Send, interrupt


class State(TypedDict, total=False):
    order: object
    note: str | None
    log: Annotated[list, operator.add]


def logs(name):
    return lambda state: {"log": [name]}


def asks(*questions):
    return lambda state: {"log": [interrupt(question) for question in questions]}


class Outage(Exception):
    pass


def fails(state):
    raise Outage("the bank is down")


async def lingers(state):
    await asyncio.sleep(600)


def chain(schema=State, **nodes):
    builder = StateGraph(schema).add_sequence(list(nodes.items()))
    return builder.add_edge(START, next(iter(nodes)))


def beside(builder, name, action, **options):
    return builder.add_node(name, action, **options).add_edge(START, name)


approval = chain(draft=logs("draft"), review=asks("amount?", "sure?"), pay=logs("pay")).compile()
twice = chain(first=asks("a?", "b?"), second=asks("c?", "d?")).compile()
plain = chain(draft=logs("draft"), pay=logs("pay")).compile()
stopping = chain(draft=logs("draft"), pay=logs("pay")).compile(interrupt_before=["pay"])
failing = chain(draft=logs("draft"), charge=fails).compile()
slow = chain(draft=logs("draft"), work=lingers).compile()
handled = beside(StateGraph(State), "charge", fails, error_handler=asks("retry?")).compile()

fan_out = (
    StateGraph(State)
    .add_node("item", lambda item: {"log": [interrupt("large?") if item["n"] else "small"]})
    .add_conditional_edges(START, lambda state: [Send("item", {"n": n}) for n in range(2)])
    .compile()
)
parallel = (
    beside(chain(quick=logs("quick"), after=logs("after")), "review", asks("ok?"))
    .add_node("extra", logs("extra"))
    .add_conditional_edges("quick", lambda state: [Send("extra", {})])
    .compile()
)


def joined(**options):
    builder = beside(chain(prepare=logs("prepare"), review=asks("ok?")), "quick", logs("quick"))
    builder.add_node("merge", logs("merge"), **options)
    return builder.add_edge(["quick", "review"], "merge").compile()


join = joined()
deferred_join = joined(defer=True)


def after_join(action):
    builder = beside(beside(StateGraph(State), "left", logs("left")), "right", logs("right"))
    return builder.add_node("merge", action).add_edge(["left", "right"], "merge")


past_join = after_join(asks("ok?")).compile()
stopping_join = after_join(logs("merge")).compile(interrupt_before=["merge"])
failing_join = after_join(fails).compile()
graph_after_join = after_join(past_join).compile()
beside_join = (
    after_join(logs("merge")).add_node("review", asks("ok?")).add_edge("left", "review").compile()
)
wide_join = (
    beside(chain(prepare=logs("prepare"), review=asks("ok?")), "quick", logs("quick"))
    .add_node("check", logs("check"))
    .add_edge("prepare", "check")
    .add_node("merge", logs("merge"))
    .add_edge(["quick", "check", "review"], "merge")
    .compile()
)
deferred = (
    beside(chain(prepare=logs("prepare"), review=asks("ok?")), "quick", logs("quick"))
    .add_node("summary", asks("send?"), defer=True)
    .add_edge("quick", "summary")
    .compile()
)

nested = chain(outer=chain(middle=approval).compile(), last=logs("last")).compile()
remembering = chain(outer=chain(review=asks("ok?")).compile(checkpointer=True)).compile()
two_calls = chain(both=lambda state: approval.invoke(plain.invoke({}))).compile()
built_inside = chain(outer=lambda state: chain(inner=asks("ok?")).compile().invoke({})).compile()
sent_subgraphs = (
    StateGraph(State)
    .add_node("item", approval)
    .add_conditional_edges(START, lambda state: [Send("item", {"order": n}) for n in range(2)])
    .compile()
)
handing_over = (
    chain(outer=chain(inner=lambda state: Command(graph=Command.PARENT, goto="review")).compile())
    .add_node("review", asks("ok?"))
    .compile()
)


class Streams(TypedDict):
    notes: Annotated[list, DeltaChannel(lambda old, new: sum(new, old))]
    events: Annotated[list, Topic(str, accumulate=True)]


streams = chain(
    Streams, write=lambda state: {"notes": ["n"], "events": "e"}, wait=lambda state: interrupt("?")
).compile()


@task
def double(n):
    return n * 2


@task
async def confirm(n):
    return await double(n) + interrupt("confirm?")


@task
def delegate():
    return approval.invoke({})


@entrypoint()
async def workflow(n, *, previous=None):
    n = await double(n) + interrupt("more?")
    return await confirm(n) + (previous or 0)


@entrypoint()
def delegating(_):
    double(1).result()
    return delegate().result()


task_in_node = chain(work=lambda state: {"log": [double(2).result(), interrupt("ok?")]}).compile()
